/*
 * pmtop reads DWARF itself. libdw needs whole sections in memory, opens .dwo files by itself, reads
 * no .dwp file before 0.191, and mixes the lines of dropped code with those of live code.
 */
#include "pmtop/symbols/source_lines.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#if HAVE_LIBDW

#include <errno.h>
#include <libelf.h>

#include "symbols/dwarf/functions.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/split.h"
#include "symbols/dwarf/units.h"

/* Each part is read when it is first needed. */
struct unit_index {
	struct line_table *lines;
	struct functions *functions;
	bool is_split; /* its functions are in another file, and that has not failed to open */
};

struct source_lines {
	struct dwarf_context context;
	struct dwarf_file *file;
	struct spans code;	    /* of the file's units */
	struct unit_index *indexes; /* one for each of those */
	struct split_units *split;
};

static void read_alt(struct source_lines *self, struct object_files *files,
		     const struct elf_bytes *link)
{
	size_t refused = files->refusals->count;
	struct elf_copy copy;

	if (debug_file_copy_alt(files, link, &copy) &&
	    (self->file->alt = dwarf_file_new(&self->context, &copy)))
		units_list(self->file->alt, NULL);
	else if (link->data && files->refusals->count == refused)
		object_files_refuse(files, text_clean(link->data), -ENOENT);
	/* dwz -5 links in DWARF's own way, to a file that has no build id. */
	if (self->file->sections[DEBUG_SUP])
		context_fail(&self->context, -ENOTSUP);
	elf_copy_free(&copy);
}

static bool read_units(struct source_lines *self, struct object_files *files, struct elf_copy *copy)
{
	self->context.code_start = copy->code_start;
	self->context.code_end = copy->code_end;
	if (!copy->debug[DEBUG_INFO])
		return false;
	self->file = dwarf_file_new(&self->context, copy);
	units_list(self->file, &self->code);
	if (!self->code.count) {
		dwarf_file_free(self->file);
		self->file = NULL;
		return false;
	}
	spans_sort(&self->code);
	self->indexes = xcalloc(self->file->unit_count, sizeof(*self->indexes));
	self->split = split_units_new(&self->context, files);
	read_alt(self, files, &copy->alt_link);
	return true;
}

struct source_lines *source_lines_read(struct object_files *files)
{
	struct elf_copy own, debug = { .fd = -1 };
	struct source_lines *self = xcalloc(1, sizeof(*self));

	self->context = (struct dwarf_context){ .object = xstrdup(files->path),
						.refusals = files->refusals };
	elf_version(EV_CURRENT);
	if (object_files_copy(files, PART_LINES, &own) && !read_units(self, files, &own) &&
	    debug_file_copy(files, &own, PART_LINES, &debug))
		read_units(self, files, &debug);
	elf_copy_free(&debug);
	elf_copy_free(&own);
	files->is_late |= self->context.is_late;
	if (self->file)
		return self;
	source_lines_free(self);
	return NULL;
}

void source_lines_free(struct source_lines *self)
{
	if (!self)
		return;
	for (size_t i = 0; self->file && i < self->file->unit_count; i++) {
		line_table_free(self->indexes[i].lines);
		functions_free(self->indexes[i].functions);
	}
	split_units_free(self->split);
	dwarf_file_free(self->file);
	free(self->indexes);
	free(self->code.items);
	free(self->context.object);
	free(self);
}

static struct line_match find_line(struct source_lines *self, size_t number, uint64_t address)
{
	struct dwarf_unit *unit = &self->file->units[number];
	struct unit_index *index = &self->indexes[number];
	struct die root;

	if (!index->lines) {
		if (!die_read(unit, unit->root, &root))
			root = (struct die){ .unit = unit };
		index->lines = line_table_read(&root);
		index->is_split = root.values[AT_DWO_NAME].kind;
	}
	return line_table_find(index->lines, address);
}

/* Without its split unit, a skeleton may have some inlined calls of its own. */
static size_t find_calls(struct source_lines *self, size_t number, uint64_t address,
			 struct inlined_call *calls, size_t room)
{
	struct dwarf_unit *unit = &self->file->units[number];
	struct unit_index *index = &self->indexes[number];
	struct dwarf_unit *split = index->is_split ? split_units_find(self->split, unit) : NULL;

	if (index->is_split && !split) {
		functions_free(index->functions);
		*index = (struct unit_index){ .lines = index->lines };
	}
	if (!index->functions)
		index->functions = functions_read(split ? split : unit);
	return functions_find(index->functions, split ? split : unit, address, calls, room);
}

/*
 * Every unit that has a copy of a template may claim the one that the linker kept, which is the
 * first. If their code starts on other lines, it is of several functions that were folded.
 */
static bool find_unit(struct source_lines *self, uint64_t address, size_t *number,
		      struct source_line *line)
{
	struct found_spans units = spans_find(&self->code, address);

	if (!units.first)
		return false;

	struct line_match first = find_line(self, units.first->item, address),
			  last = units.last == units.first
					 ? first
					 : find_line(self, units.last->item, address);
	bool takes_last = last.is_covered && !first.is_covered;

	*number = (takes_last ? units.last : units.first)->item;
	*line = takes_last ? last.line : first.line;
	return !first.is_folded && !last.is_folded &&
	       (!first.is_covered || !last.is_covered ||
		source_line_equal(first.opening, last.opening));
}

static void add_frame(struct source_frames *frames, const char *function, struct source_line line)
{
	APPEND(frames->items, frames->count,
	       (struct source_frame){ xstrdup(function), xstrdup(line.path), line.number });
}

/* A call that has no name is no frame. Its line stays, as it would without any inlined calls. */
struct source_frames source_lines_frames(struct source_lines *self, uint64_t address)
{
	struct source_frames frames = { 0 };
	struct inlined_call calls[INLINED_MAX];
	struct source_line line;
	size_t unit;

	if (!self || !find_unit(self, address, &unit, &line))
		return frames;
	for (size_t i = find_calls(self, unit, address, calls, INLINED_MAX); i--;) {
		bool has_room = i < INLINED_MAX - 1;

		if (calls[i].function && has_room)
			add_frame(&frames, calls[i].function, line);
		if (calls[i].function || !has_room)
			line = line_table_line(self->indexes[unit].lines, calls[i].file,
					       calls[i].line);
	}
	if (frames.count || line.path)
		add_frame(&frames, NULL, line);
	return frames;
}

bool source_lines_is_late(const struct source_lines *self)
{
	return self && self->context.is_late;
}

#else

struct source_lines *source_lines_read(UNUSED struct object_files *files)
{
	return NULL;
}

void source_lines_free(UNUSED struct source_lines *self)
{
}

struct source_frames source_lines_frames(UNUSED struct source_lines *self, UNUSED uint64_t address)
{
	return (struct source_frames){ 0 };
}

bool source_lines_is_late(UNUSED const struct source_lines *self)
{
	return false;
}

#endif
