/* Tables written out, in one of several formats. */
#ifndef PMTOP_OUTPUT_OUTPUT_H
#define PMTOP_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "pmtop/model/aggregate.h"
#include "pmtop/view/function_list.h"
#include "pmtop/view/table.h"

struct output;

struct format {
	const char *name;
	bool for_programs;  /* nothing else may share its stream */
	bool replaces_file; /* each interval is a whole file */
	void (*interval)(struct output *output, const struct table *table);
	/* The table's frame is the whole run of a launched command. The rest may be NULL. */
	void (*summary)(struct output *output, const struct table *table);
	void (*profile)(struct output *output, const struct profile *profile,
			const struct profile_function *const *sorted);
	void (*free_state)(void *state);
};

struct output {
	const struct format *format;
	const char *path; /* NULL for standard output */
	FILE *file;
	size_t written;	    /* tables so far */
	unsigned explained; /* a bit for each status that a table has given the reason for */
	bool closed_by_reader;
	void *state; /* the format's own */
};

extern const struct format format_text, format_json, format_csv, format_prometheus;

const struct format *output_find_format(const char *name, struct error *error);

bool output_open(struct output *output, const struct format *format, const char *path,
		 struct error *error);

/* Writes an interval or a summary, and flushes. */
bool output_table(struct output *output, const struct table *table, struct error *error);

bool output_profile(struct output *output, const struct profile *profile,
		    const struct function_order *order, struct error *error);
bool output_close(struct output *output, struct error *error);

#endif
