/* Puts settings and a set into a configuration's text, disturbing as little of it as it can. */
#ifndef PMTOP_COMMANDS_CONFIG_SAVE_H
#define PMTOP_COMMANDS_CONFIG_SAVE_H

#include "commands/config/config.h"

/*
 * Returns the new text, or NULL if the old can't be read. `set` may be NULL. Lines that still hold,
 * comments, other sections and the line endings all stay as they are.
 */
char *save_merge(const char *path, const char *text, size_t length, const struct settings *settings,
		 const struct eventset *set, struct error *error);

/* A set's section, as it would be saved. The caller frees it. */
char *save_set_text(const struct eventset *set);

#endif
