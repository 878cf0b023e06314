/*
 * What pmtop why says, as lines of a list of text. Its findings and the steps of their chains can
 * be selected, and the selection follows them from one answer to the next. Start from all zeros.
 */
#ifndef PMTOP_TUI_WIDGETS_ANSWER_LIST_H
#define PMTOP_TUI_WIDGETS_ANSWER_LIST_H

#include "pmtop/model/frame.h"
#include "tui/widgets/list.h"

/* What tells a finding or a step from the others, in any answer. */
struct answer_key {
	pid_t id, finding_id; /* of its thread, and of its finding's; 0 for none */
	size_t depth;	      /* 0 for a finding */
	enum why_kind kind;
	char object[64];
};

struct answer_item {
	struct answer_key key;
	const struct why_step *step;
	size_t first, end; /* its lines in the list */
};

struct answer_list {
	struct answer_item *items; /* as last drawn */
	size_t count;
	struct answer_key selection;
	size_t height;
};

/* The frame is a FRAME_WHY, which must last until the next call or until answer_list_clear(). */
void answer_list_draw(struct answer_list *self, struct list *list, const struct frame *frame,
		      const char *heading);

/* Frees the items, and keeps the selection. */
void answer_list_clear(struct answer_list *self);

/* NULL if nothing is selected, or if what was selected is not in this answer. */
const struct answer_item *answer_list_selected(const struct answer_list *self);

/* Whether the input is a click on the selected item. */
bool answer_list_clicked_again(const struct answer_list *self, const struct list *list,
			       const struct input *input);

/* Moves the selection, or past its ends scrolls the list. Returns false for other input. */
bool answer_list_move(struct answer_list *self, struct list *list, const struct input *input);

#endif
