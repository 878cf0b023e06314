/* From the flags of pmtop stat to the lines of its report, and the cgroups that they need. */
#ifndef PMTOP_COMMANDS_FLAGS_STAT_SETUP_H
#define PMTOP_COMMANDS_FLAGS_STAT_SETUP_H

#include "commands/flags/options.h"
#include "pmtop/output/stat_report.h"

struct stat_setup {
	struct stat_layout layout;
	struct strings cgroups; /* each once. NULL among them stands for every task */
	char *title;
};

/* `set` is the one that the flags made. Free the setup even if this fails. */
bool stat_setup_open(struct stat_setup *setup, const struct options *options,
		     const struct eventset *set, struct error *error);
void stat_setup_free(struct stat_setup *setup);

#endif
