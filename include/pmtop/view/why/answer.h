/* A process's findings as a few plain lines, for print and for the screen. */
#ifndef PMTOP_VIEW_WHY_ANSWER_H
#define PMTOP_VIEW_WHY_ANSWER_H

#include "pmtop/model/frame.h"
#include "pmtop/view/table/caption.h"

enum answer_role {
	ANSWER_FINDING,
	ANSWER_STEP,   /* a task of the chain */
	ANSWER_DETAIL, /* of the line above: its stack, or its counts */
	ANSWER_NOTE,   /* what is not known, and what would show it */
};

struct answer_line {
	enum answer_role role;
	char lead[16]; /* a share or an arrow in ASCII, to go in the indent; or "" */
	int indent;    /* of the text, and of what is wrapped */
	char *text;
	const struct why_step *step; /* the one that it is about; NULL for a note */
	bool is_cause;		     /* that is the end of its finding's chain */
};

struct answer {
	struct answer_line *lines;
	size_t count;
};

/* Of a FRAME_WHY, which must outlive it. Lines are not wrapped, but stacks fit `width`. */
struct answer answer_make(const struct frame *frame, int width);
void answer_free(struct answer *answer);

/* What was watched, and for how long. */
void answer_heading(const struct why *why, char out[CAPTION_MAX]);

/* A whole finding, with its root cause. Returns `out`. */
const char *answer_sentence(const struct why *why, const struct finding *finding,
			    char out[CAPTION_MAX]);

#endif
