/* The tasks that a word of the command line stands for. */
#ifndef PMTOP_COMMANDS_FLAGS_NAMED_TASKS_H
#define PMTOP_COMMANDS_FLAGS_NAMED_TASKS_H

#include "commands/flags/options.h"

/*
 * Adds to the options' -p or -t: the ids of a word that has only those, or else every process of
 * exactly that name, oldest first. Fails if there is none.
 */
bool named_tasks_add(struct options *options, const char *word, struct error *error);

#endif
