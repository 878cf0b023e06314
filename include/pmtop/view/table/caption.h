/* The sentences around a table, which the screen and the text output share. */
#ifndef PMTOP_VIEW_TABLE_CAPTION_H
#define PMTOP_VIEW_TABLE_CAPTION_H

#include "pmtop/view/table/table.h"

#define CAPTION_MAX 1600

/* "412 processes, 9 ran, all counted" */
void caption_counts(const struct table *table, char out[CAPTION_MAX]);

/* The machine's CPU time that is in none of the table's rows; 0 unless it is large. */
uint64_t caption_unseen_ns(const struct table *table);

/* Which modes are counted. */
const char *caption_scope(const struct layout *layout);

/*
 * Gives the note with this number, of those about the whole machine. Returns false past the last.
 */
bool caption_note(const struct table *table, size_t number, char out[CAPTION_MAX]);

/* The most important reason why a row's numbers are missing or inexact; "" if they aren't. */
void caption_row(const struct frame *frame, const struct row *row, char out[CAPTION_MAX]);

/* How an event is counted, where that isn't perf_event in both modes; or "". */
const char *caption_origin(const struct layout_event *event);

/* The machine-wide events, as "power/energy-pkg/ 31.2 Joules/s"; or "". */
void caption_machine(const struct frame *frame, char out[CAPTION_MAX]);

/* What a column means, how it is worked out, and when it is coloured. */
void caption_column(const struct table *table, const struct column *column, char out[CAPTION_MAX]);

#endif
