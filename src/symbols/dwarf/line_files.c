#include "symbols/dwarf/line_files.h"

#if HAVE_LIBDW

#include <dwarf.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

static void add(const struct line_files *self, struct line_entries *entries, struct cursor *cursor,
		struct line_entry entry)
{
	if (context_spend(self->unit->file->context, sizeof(entry)))
		APPEND(entries->items, entries->count, entry);
	else
		cursor_fail(cursor);
}

/* Up to DWARF 4. They count from 1, and folder 0 is where the unit was compiled. */
static void read_list(struct line_files *self, struct line_entries *entries, struct cursor *cursor)
{
	add(self, entries, cursor, (struct line_entry){ 0 });
	for (uint64_t at = cursor->at; cursor_skip_string(cursor); at = cursor->at) {
		struct line_entry entry = { .name = { VALUE_STRING_HERE, at } };

		if (entries == &self->files) {
			entry.folder = cursor_uleb128(cursor);
			cursor_uleb128(cursor); /* its time, and then its size */
			cursor_uleb128(cursor);
		}
		add(self, entries, cursor, entry);
	}
}

static void read_table(struct line_files *self, struct line_entries *entries, struct cursor *cursor,
		       struct encoding encoding)
{
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
	size_t columns = cursor_byte(cursor);

	for (size_t i = 0; i < columns; i++) {
		contents[i] = cursor_uleb128(cursor);
		forms[i] = cursor_uleb128(cursor);
	}
	for (uint64_t left = cursor_uleb128(cursor); left && !cursor->failed; left--) {
		struct line_entry entry = { 0 };

		for (size_t i = 0; i < columns; i++) {
			struct value value = value_read(cursor, (unsigned)forms[i], encoding);

			if (contents[i] == DW_LNCT_path)
				entry.name = value;
			else if (contents[i] == DW_LNCT_directory_index)
				entry.folder = value.number;
		}
		add(self, entries, cursor, entry);
	}
}

void line_files_read(struct line_files *self, struct cursor *cursor, struct encoding encoding)
{
	if (encoding.version < 5) {
		read_list(self, &self->folders, cursor);
		read_list(self, &self->files, cursor);
	} else {
		read_table(self, &self->folders, cursor, encoding);
		read_table(self, &self->files, cursor, encoding);
	}
}

void line_files_free(struct line_files *self)
{
	for (size_t i = 0; i < self->files.count; i++)
		free(self->files.items[i].path);
	free(self->files.items);
	free(self->folders.items);
	free(self->compiled_in);
}

static char *join(const char *folder, const char *name)
{
	if (*name == '/' || !folder || !*folder || text_equal(folder, "."))
		return xstrdup(name);
	return xasprintf("%s%s%s", folder, text_ends(folder, "/") ? "" : "/", name);
}

static char *make_path(const struct line_files *self, const struct line_entry *file)
{
	if (file->folder >= self->folders.count)
		return NULL;

	struct value of_folder = self->folders.items[file->folder].name;
	AUTO_FREE char *name = unit_string(self->unit, DEBUG_LINE, file->name),
		       *folder = unit_string(self->unit, DEBUG_LINE, of_folder);

	if (!name || !*name || (of_folder.kind && !folder))
		return NULL;

	AUTO_FREE char *inside = join(text_equal(folder, self->compiled_in) ? NULL : folder, name);

	return text_clean(join(self->compiled_in, inside));
}

const char *line_files_path(struct line_files *self, uint64_t index)
{
	if (index >= self->files.count)
		return NULL;

	struct line_entry *file = &self->files.items[index];

	if (!file->path && (file->path = make_path(self, file)) &&
	    !context_spend(self->unit->file->context, strlen(file->path)))
		xreplace(&file->path, NULL);
	return file->path;
}

#endif
