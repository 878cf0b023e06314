#include "commands/config/save.h"

#include <string.h>
#include <strings.h>

#include "commands/config/set_section.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"

/* What becomes of one line of the old text. */
struct edit {
	bool dropped;
	const struct ini_entry *replacement;
	const struct ini_section *append; /* its unplaced entries follow this line */
};

static bool same_key(const struct ini_entry *a, const struct ini_entry *b)
{
	return text_equal(a->key, b->key) && strcasecmp(a->name, b->name) == 0;
}

/* The network is used in later runs only if the user writes that into the file. */
static bool is_left_alone(const char *key)
{
	return text_equal(key, "debuginfod");
}

/* A section for some other CPU, or built on a template, is left alone, and overridden. */
static bool editable(const struct ini_section *section)
{
	for (size_t i = 0; i < section->count; i++)
		if (ini_is_condition(&section->entries[i]) ||
		    text_equal(section->entries[i].key, "use"))
			return false;
	return true;
}

/*
 * Sets `line` to 0 in each wanted entry that has a place in the old text. Returns whether the old
 * text has the section.
 */
static bool plan_edits(const struct ini_section *old, size_t count, struct ini_section *wanted,
		       struct edit *edits)
{
	const struct ini_section *section = NULL;

	for (size_t i = 0; i < count; i++)
		if (text_equal(old[i].kind, wanted->kind) &&
		    strcasecmp(old[i].name, wanted->name) == 0)
			section = &old[i];
	if (!section || !editable(section))
		return false;
	for (size_t i = 0; i < section->count; i++) {
		const struct ini_entry *entry = &section->entries[i];
		struct edit *edit = &edits[entry->line];

		edit->dropped = !is_left_alone(entry->key);
		for (size_t w = 0; edit->dropped && w < wanted->count; w++) {
			struct ini_entry *candidate = &wanted->entries[w];

			if (candidate->line && same_key(entry, candidate)) {
				candidate->line = 0;
				edit->dropped = false;
				edit->replacement = text_equal(entry->value, candidate->value)
							    ? NULL
							    : candidate;
			}
		}
	}
	edits[section->count ? section->entries[section->count - 1].line : section->line].append =
		wanted;
	return true;
}

static void put_entry(FILE *file, const struct ini_entry *entry)
{
	fprintf(file, "%s%s%s =%s%s", entry->key, *entry->name ? " " : "", entry->name,
		*entry->value ? " " : "", entry->value);
}

static void put_unplaced(FILE *file, const struct ini_section *section, const char *ending)
{
	for (size_t i = 0; i < section->count; i++) {
		if (section->entries[i].line) {
			put_entry(file, &section->entries[i]);
			fputs(ending, file);
		}
	}
}

static void put_line(FILE *file, const char *line, size_t length, const struct edit *edit,
		     const char *ending)
{
	size_t comment = ini_comment_start(line, length);
	bool rewritten = edit->dropped || edit->replacement;

	if (edit->replacement) {
		fprintf(file, "%.*s", (int)strspn(line, " \t"), line);
		put_entry(file, edit->replacement);
		fputs(comment < length ? " " : "", file);
	}
	fwrite(line + (rewritten ? comment : 0), 1, rewritten ? length - comment : length, file);
	if (!edit->dropped || comment < length)
		fputs(ending, file);
	if (edit->append)
		put_unplaced(file, edit->append, ending);
}

static char *rewrite(const char *text, size_t length, const struct ini_section *old,
		     size_t old_count, struct ini_section *wanted, size_t wanted_count)
{
	const char *ending = strstr(text, "\r\n") ? "\r\n" : "\n";
	AUTO_FREE struct edit *edits = xcalloc(length + 2, sizeof(*edits));
	bool present[2];
	char *merged;
	size_t size, step;
	FILE *file = xmemstream(&merged, &size);

	for (size_t i = 0; i < wanted_count; i++)
		present[i] = plan_edits(old, old_count, &wanted[i], edits);
	for (int line = 1; *text; line++, text += step)
		put_line(file, text, ini_line_length(text, &step), &edits[line], ending);
	for (size_t i = 0; i < wanted_count; i++) {
		if (present[i])
			continue;
		fprintf(file, "%s[%s%s%s]%s", ftell(file) ? ending : "", wanted[i].kind,
			*wanted[i].name ? " " : "", wanted[i].name, ending);
		put_unplaced(file, &wanted[i], ending);
	}
	fclose(file);
	return merged;
}

char *save_set_text(const struct eventset *set)
{
	char *text;
	size_t size;
	FILE *file = xmemstream(&text, &size);

	set_section_write(set, file);
	fclose(file);
	return text;
}

static void put_settings(const struct settings *settings, FILE *file)
{
	struct settings saved = *settings;
	char text[SETTING_TEXT_MAX];

	fputs("[settings]\n", file);
	/* The file must also suit a later run without -a or a command. */
	if (row_by_kinds[saved.by].needs_flag)
		saved.by = BY_PROCESS;
	settings_for_each(setting)
		if (setting->config_key && !is_left_alone(setting->config_key) &&
		    (*saved.tables || setting->offset != offsetof(struct settings, tables)))
			fprintf(file, "%s = %s\n", setting->config_key,
				setting_format(setting, &saved, text));
}

char *save_merge(const char *path, const char *text, size_t length, const struct settings *settings,
		 const struct eventset *set, struct error *error)
{
	struct ini_section *old, *wanted = NULL;
	size_t old_count, wanted_count = 0, size;
	AUTO_FREE char *fresh = NULL;
	char *merged = NULL;
	FILE *file = xmemstream(&fresh, &size);

	put_settings(settings, file);
	if (set)
		set_section_write(set, file);
	fclose(file);
	if (ini_read(path, text, length, &old, &old_count, error) &&
	    ini_read("the new text", fresh, size, &wanted, &wanted_count, error))
		merged = rewrite(text, length, old, old_count, wanted, MIN(wanted_count, 2));
	ini_free_sections(old, old_count);
	ini_free_sections(wanted, wanted_count);
	return merged;
}
