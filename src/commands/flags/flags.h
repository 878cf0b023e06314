/* Reads a command line's flags with getopt_long(). A long flag must be written in full. */
#ifndef PMTOP_COMMANDS_FLAGS_FLAGS_H
#define PMTOP_COMMANDS_FLAGS_FLAGS_H

#include "pmtop/base/error.h"

struct flag_name {
	const char *name;
	char letter; /* or 0 */
	bool takes_value;
	size_t index; /* for the caller. Several names may have the same */
};

#define FLAG_WORD SIZE_MAX /* the index of a word that is no flag */

struct flag_reader {
	const struct flag_name *names;
	size_t count;
	bool stops_at_word; /* the flags end at the first word that is none */
	bool (*apply)(void *context, size_t index, const char *value, struct error *error);
	/* Sets the error for a flag that is unknown, or lacks its value. */
	bool (*refuse)(void *context, const char *flag, bool lacks_value, struct error *error);
	void *context;
};

/* Returns the index of the first word that was not read, or -1 on failure. */
int flags_read(const struct flag_reader *reader, int argc, char **argv, struct error *error);

#endif
