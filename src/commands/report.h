/* Where why, compare and diff print: standard output, or the file of -o. */
#ifndef PMTOP_COMMANDS_REPORT_H
#define PMTOP_COMMANDS_REPORT_H

#include "commands/flags/options.h"

struct report {
	struct destination destination;
	bool json;
};

/* Refuses the formats that are neither a table nor JSON. */
bool report_open(struct report *report, const struct options *options, struct error *error);

/* `piece` is from destination_begin(), or NULL where there is nothing to print and `error` is kept.
 */
bool report_close(struct report *report, FILE *piece, struct error *error);

#endif
