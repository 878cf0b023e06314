/* Parses INI text, with any line endings, indentation, no-break spaces or byte order mark. */
#ifndef PMTOP_COMMANDS_CONFIG_INI_H
#define PMTOP_COMMANDS_CONFIG_INI_H

#include "pmtop/base/error.h"

#define INI_SIZE_MAX ((size_t)1 << 20)
#define INI_ENTRIES_MAX 20000

/* "key name = value". The key is in lower case, the name may be "", and all text is clean. */
struct ini_entry {
	int line;
	char *key, *name, *value;
};

/* "[kind name]", likewise. */
struct ini_section {
	int line;
	char *kind, *name;
	struct ini_entry *entries;
	size_t count;
};

/* An error starts with the path and the line. Free the sections either way. */
bool ini_read(const char *path, const char *text, size_t length, struct ini_section **sections,
	      size_t *count, struct error *error);

/* Whether it is one of the keys that limit a section to some machines. */
bool ini_is_condition(const struct ini_entry *entry);

void ini_free_entries(struct ini_entry *entries, size_t count);
void ini_free_sections(struct ini_section *sections, size_t count);

/* How much of `text` is its first line: without its ending, and with it. */
size_t ini_line_length(const char *text, size_t *with_ending);

/* Where a line's comment starts: at a # or ; after white space. Its length if it has none. */
size_t ini_comment_start(const char *line, size_t length);

#endif
