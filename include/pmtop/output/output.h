/* Tables written out, in one of several formats. */
#ifndef PMTOP_OUTPUT_OUTPUT_H
#define PMTOP_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "pmtop/model/aggregate.h"
#include "pmtop/output/destination.h"
#include "pmtop/view/profile/function_list.h"
#include "pmtop/view/table/table.h"

#define JSON_SCHEMA 1

struct output;

/* How a profile is printed. */
struct profile_print {
	struct function_order order;
	bool lines, assembly; /* a profile may have more than was asked for, as for a recording */
	uint64_t start_ns;    /* the wall time at which it began */
};

struct format {
	const char *name;
	bool for_programs; /* nothing else may share its stream */
	bool is_binary;
	bool replaces_file; /* each interval is a whole file */
	/* NULL in a format of stacks, which only a profile has. */
	void (*interval)(struct output *output, const struct table *table);
	/* The table's frame is the whole run of a launched command. The rest may be NULL. */
	void (*summary)(struct output *output, const struct table *table);
	void (*profile)(struct output *output, const struct profile *profile,
			const struct profile_print *print);
	void (*free_state)(void *state);
};

struct output {
	const struct format *format;
	FILE *file;		    /* what the format prints to */
	size_t written;		    /* tables so far */
	struct layout *remarked_on; /* of the last table; or NULL */
	unsigned explained; /* a bit for each status that a table has given the reason for */
	uint64_t missed;    /* intervals since the last table that could not be written */
	uint64_t all_missed;
	bool closed_by_reader;
	void *state; /* the format's own */
	/* Private. */
	struct destination destination;
	bool keeps_going, warned_file_replaced;
	int failure; /* of the last table; as in base/safe_path.h */
	struct error warning;
};

extern const struct format format_text, format_json, format_csv, format_prometheus, format_folded,
	format_pprof;

const struct format *output_find_format(const char *name, struct error *error);

/*
 * With `recording`, the output never holds the run up: intervals that can't be written now are left
 * out, and the next table says how many.
 */
bool output_open(struct output *output, const struct format *format, const char *path,
		 bool recording, struct error *error);

/*
 * Writes an interval or a summary. When recording, and for a file that each table replaces, a
 * failure that may pass is only a warning.
 */
bool output_table(struct output *output, const struct table *table, struct error *error);

/* Takes a problem that did not end the output, if there is a new one. */
bool output_take_warning(struct output *output, struct error *warning);
bool output_profile(struct output *output, const struct profile *profile,
		    const struct profile_print *print, struct error *error);

/* For a run that succeeded: if it printed nothing, an earlier run's file must not pass for its. */
bool output_drop_earlier(struct output *output, struct error *error);

/* Also fails if the output still lacks an interval. */
bool output_close(struct output *output, struct error *error);

#endif
