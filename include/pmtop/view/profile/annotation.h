/* A function's instructions with their samples, and with rows for its loops and source lines. */
#ifndef PMTOP_VIEW_PROFILE_ANNOTATION_H
#define PMTOP_VIEW_PROFILE_ANNOTATION_H

#include "pmtop/model/listing.h"
#include "pmtop/model/profile.h"

#define GUTTER_TEXT (LOOP_DEPTH_MAX * 3 + 1)

struct annotated_row {
	enum {
		ANNOTATED_INSTRUCTION,
		ANNOTATED_LINE, /* these three come before their first instruction */
		ANNOTATED_LOOP,
		ANNOTATED_OVERLOAD,
		ANNOTATED_REST /* samples at no instruction that is known; it has no listing */
	} kind;
	const struct listing *listing;
	const struct listed_instruction *instruction;
	uint32_t loop;		      /* the innermost that it is in, or starts */
	struct profile_count *counts; /* of an instruction, a loop or the rest; NULL for none */
};

/* It borrows from the profile. */
struct annotation {
	const char *problem; /* why it has no rows; or NULL */
	bool is_absent;	     /* then that is only because the profile wasn't given them */
	struct annotated_row *rows;
	size_t count;
	int gutter_width, address_width;
};

struct annotation annotation_of(const struct profile *profile,
				const struct profile_function *function);
void annotation_free(struct annotation *self);

bool annotation_is_wanted(const struct profile *profile, const struct profile_function *function);

/* The brackets of the loops that a row is in. */
const char *annotation_gutter(const struct annotation *self, const struct annotated_row *row,
			      char out[GUTTER_TEXT]);

static inline const struct listed_line *annotated_line(const struct annotated_row *row)
{
	return &row->listing->lines[row->instruction->line];
}

/* The text of a line without its indent, or "". */
const char *annotation_source(const struct listed_line *line);

/* Says how far an event's samples may be from their cause. */
const char *annotation_skid(const struct profile *profile, size_t event);

#endif
