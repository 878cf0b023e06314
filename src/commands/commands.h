/* The table of commands. A command is a file with one of these functions, and a row. */
#ifndef PMTOP_COMMANDS_COMMANDS_H
#define PMTOP_COMMANDS_COMMANDS_H

#include "commands/run.h"

struct command {
	const char *name; /* its word; or for one that flags choose, what messages call it */
	const char *usage, *purpose; /* for --help */
	bool (*run)(struct run *run, struct error *error);
	/* The flags that it takes: long names with commas between them, and whole sections. */
	const char *flags;
	unsigned sections; /* a bit for each of enum help_section */
	bool launches;	   /* it takes -- COMMAND */
	bool reads_files;  /* so this machine's constants have no place in its formulas */

	/* For one whose flags are not pmtop's. It must be the first word. */
	bool (*parse)(struct options *options, int argc, char **argv, struct error *error);
	void (*print_help)(FILE *file);
};

/* The command that this word names; or NULL. */
const struct command *commands_find(const char *word);

/* The command that these options ask for. Fails if there is none, or it doesn't take them all. */
const struct command *commands_choose(const struct options *options, struct error *error);

void commands_print_help(FILE *file);

bool command_watch(struct run *run, struct error *error);
bool command_replay(struct run *run, struct error *error);
bool command_excerpt(struct run *run, struct error *error);
bool command_why(struct run *run, struct error *error);
bool command_stat(struct run *run, struct error *error);
bool command_compare(struct run *run, struct error *error);
bool command_diff(struct run *run, struct error *error);
bool command_list(struct run *run, struct error *error);
bool command_explain(struct run *run, struct error *error);
bool command_doctor(struct run *run, struct error *error);

#endif
