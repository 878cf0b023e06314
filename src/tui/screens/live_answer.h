/* The top of a row's details: what pmtop why says of it now, from a side engine. Start from zeros.
 */
#ifndef PMTOP_TUI_SCREENS_LIVE_ANSWER_H
#define PMTOP_TUI_SCREENS_LIVE_ANSWER_H

#include "tui/subject.h"
#include "tui/widgets/answer_list.h"

struct live_answer {
	struct answer_list list;
	struct frame *frame; /* the last answer, or NULL */
	uint64_t time_ns;    /* of the table's frame that it was last shown with */

	bool watching;		    /* the side engine is this one's */
	bool counts;		    /* and may use hardware counters */
	struct profile_task *tasks; /* that it watches */
	size_t count;
};

/*
 * Starts the side engine if need be. Where there is no answer of the time that is shown, it draws
 * the sentence about the row's figures.
 */
void live_answer_draw(struct live_answer *self, struct tui *tui, struct list *list,
		      const struct row *wanted, const struct subject *subject);

/* The last answer is kept, to be shown until the next drawing has brought a new one. */
void live_answer_stop(struct live_answer *self, struct tui *tui);
void live_answer_free(struct live_answer *self);

/* A new row that only names the task of a step; or NULL if that is `wanted` itself. */
struct row *live_answer_row_of(const struct live_answer *self, const struct why_step *step,
			       const struct row *wanted);

#endif
