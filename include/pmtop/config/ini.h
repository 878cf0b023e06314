/* INI text, through inih, as people really save it. */
#ifndef PMTOP_CONFIG_INI_H
#define PMTOP_CONFIG_INI_H

#include "pmtop/base/error.h"

#define INI_SIZE_MAX ((size_t)1 << 20)

/* Sections and keys are "word" or "word name". The word is in lower case; a name may be "". */
struct ini_entry {
	int line;
	const char *section, *section_name;
	const char *key, *key_name; /* NULL for the section's own line */
	const char *value;
};

typedef bool ini_visitor(void *context, const struct ini_entry *entry, struct error *error);

/* Stops at the first failure, and puts the path and the line before its cause. */
bool ini_read(const char *path, const char *text, size_t length, ini_visitor *visit, void *context,
	      struct error *error);

#endif
