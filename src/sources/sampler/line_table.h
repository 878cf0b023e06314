/* Samples by address, which become source lines only when those are asked for. */
#ifndef PMTOP_SOURCES_SAMPLER_LINE_TABLE_H
#define PMTOP_SOURCES_SAMPLER_LINE_TABLE_H

#include "sources/sampler/source_files.h"
#include "sources/sampler/stack_namer.h"

/* Set the first three, and zero the rest. */
struct line_table {
	struct function_names *names;
	size_t length; /* of an array of sums */
	bool by_command;
	struct address_sums *by_address;
	struct object *open; /* the one object whose debug information is in memory, or NULL */
	struct source_files sources;
};

void line_table_free(struct line_table *table);

/* The sums of a stack's leaf, or NULL if that is in no file. A full table drops its rarest. */
struct sample_sum *line_table_sums(struct line_table *table, const struct named_stack *stack);

/*
 * Gives the functions of an object, or of EVERY_OBJECT, their lines. Samples that the table lacks
 * come last, with no file. The lines of a single object get their text too.
 */
void line_table_report(struct line_table *table, struct profile *profile, const char *object);

#endif
