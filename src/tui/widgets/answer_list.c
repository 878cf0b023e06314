#include "tui/widgets/answer_list.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/why/answer.h"
#include "tui/widgets/paint.h"

/* An answer may shrink by this much before what is below it moves up. */
#define SLACK_LINES 2

/* 0 if they are different things. The thread that stands for a finding of several may change. */
static int likeness(const struct answer_key *a, const struct answer_key *b)
{
	bool same_wait = a->kind == b->kind && text_equal(a->object, b->object);

	if (a->id != b->id && (a->depth || b->depth || !same_wait))
		return 0;
	return 1 + 16 * (!a->depth == !b->depth) + 8 * (a->depth ? a->id == b->id : same_wait) +
	       4 * (a->finding_id == b->finding_id) + 2 * (a->depth == b->depth) + same_wait;
}

const struct answer_item *answer_list_selected(const struct answer_list *self)
{
	const struct answer_item *best = NULL;
	int most = 0;

	for (size_t i = 0; self->selection.id && i < self->count; i++) {
		int score = likeness(&self->items[i].key, &self->selection);

		if (score > most)
			best = &self->items[i];
		most = MAX(most, score);
	}
	return best;
}

static bool is_item(const struct answer_line *line)
{
	return line->step && (line->role == ANSWER_FINDING || line->role == ANSWER_STEP);
}

static void list_items(struct answer_list *self, const struct answer *answer)
{
	struct answer_key key = { 0 };

	answer_list_clear(self);
	for (size_t i = 0; i < answer->count; i++) {
		const struct answer_line *line = &answer->lines[i];

		if (!is_item(line))
			continue;
		key.id = task_id(line->step->task);
		key.depth = line->role == ANSWER_STEP ? key.depth + 1 : 0;
		key.finding_id = key.depth ? key.finding_id : key.id;
		key.kind = line->step->kind;
		text_copy(key.object, sizeof(key.object),
			  line->step->object ? line->step->object : "");
		APPEND(self->items, self->count, (struct answer_item){ key, .step = line->step });
	}
}

/* Only a root cause has a colour, and only that of the first finding is bold too. */
static unsigned attributes_of(const struct answer_line *line, const struct why_step *finding,
			      bool in_first)
{
	unsigned weight = in_first ? ATTR_BOLD : ATTR_PLAIN;

	if (!is_item(line))
		return line->is_cause && in_first ? ATTR_PLAIN : ATTR_DIM;
	if (finding->kind == WHY_DEADLOCK)
		return line->step == finding ? ATTR_FAULT | ATTR_BOLD : ATTR_FAULT;
	if (!line->is_cause)
		return ATTR_PLAIN;
	if (finding->kind == WHY_IDLE)
		return ATTR_GOOD;
	return weight | (in_first && finding->kind != WHY_RUNNING ? ATTR_WARN : ATTR_ACCENT);
}

static void draw_line(struct list *list, const struct answer_line *line, unsigned attributes)
{
	unsigned highlight = attributes & ATTR_REVERSE;
	int room = MAX(paint_width() - line->indent, 8);

	for (const char *text = line->text; *text;) {
		list_add_line(list);
		if (text == line->text && line->role == ANSWER_STEP) {
			paint_pad_to(highlight, line->indent - 3);
			paint_text(highlight ? highlight : ATTR_DIM, paint_glyph("└→", "->"));
		} else if (text == line->text) {
			paint_text(highlight | (is_item(line) ? ATTR_BOLD : ATTR_DIM), line->lead);
		}
		paint_pad_to(highlight, line->indent);
		text = paint_words(attributes, text, room);
		paint_pad_to(highlight, paint_width());
	}
}

static void keep_height(struct answer_list *self, struct list *list, size_t start)
{
	size_t used = list->count - start;

	self->height = MIN(MAX(self->height, used), used + SLACK_LINES);
	while (list->count < start + self->height)
		list_add_line(list);
}

void answer_list_draw(struct answer_list *self, struct list *list, const struct frame *frame,
		      const char *heading)
{
	struct answer answer = answer_make(frame, paint_width());
	const struct why_step *finding = &frame->why->findings[0].step;
	size_t start = list->count, findings = 0;

	list_items(self, &answer);

	const struct answer_item *selected = answer_list_selected(self);
	struct answer_item *item = self->items;

	list_add_paragraph(list, 0, ATTR_BOLD, heading);
	for (size_t i = 0; i < answer.count; i++) {
		const struct answer_line *line = &answer.lines[i];
		size_t first = list->count;

		finding = line->role == ANSWER_FINDING ? line->step : finding;
		findings += line->role == ANSWER_FINDING;
		draw_line(list, line,
			  is_item(line) && item == selected
				  ? ATTR_REVERSE
				  : attributes_of(line, finding, findings == 1));
		if (is_item(line)) {
			item->first = first;
			item++->end = list->count;
		}
	}
	keep_height(self, list, start);
	answer_free(&answer);
}

void answer_list_clear(struct answer_list *self)
{
	free(self->items);
	self->items = NULL;
	self->count = 0;
}

static void select_item(struct answer_list *self, struct list *list, const struct answer_item *item)
{
	self->selection = item->key;
	list->first = MAX(list->first, subtract_capped(item->end, list->height));
	list->first = MIN(list->first, item->first);
}

static const struct answer_item *item_at(const struct answer_list *self, size_t line)
{
	for (size_t i = 0; i < self->count; i++)
		if (line >= self->items[i].first && line < self->items[i].end)
			return &self->items[i];
	return NULL;
}

bool answer_list_clicked_again(const struct answer_list *self, const struct list *list,
			       const struct input *input)
{
	const struct answer_item *clicked = item_at(self, list_clicked(list, input));

	return clicked && clicked == answer_list_selected(self);
}

/* The item that the input selects, or NULL. */
static const struct answer_item *choose(const struct answer_list *self, const struct list *list,
					const struct input *input)
{
	const struct answer_item *selected = answer_list_selected(self);

	if (input->key == K_UP)
		return selected && selected != self->items ? selected - 1 : NULL;
	for (size_t i = 0; input->key == K_DOWN && i < self->count; i++)
		if (selected ? &self->items[i] > selected : self->items[i].first >= list->first)
			return &self->items[i];
	return item_at(self, list_clicked(list, input));
}

bool answer_list_move(struct answer_list *self, struct list *list, const struct input *input)
{
	const struct answer_item *chosen = choose(self, list, input);
	const struct answer_item *selected = answer_list_selected(self);

	if (chosen) {
		select_item(self, list, chosen);
		return true;
	}
	if (!list_scroll(list, input) && input->key != K_CLICK)
		return false;
	/* Enter must not act on what can't be seen. */
	if (!selected || selected->end <= list->first ||
	    selected->first >= list->first + list->height || input->key == K_UP ||
	    input->key == K_HOME || input->key == K_CLICK)
		self->selection.id = 0;
	return true;
}
