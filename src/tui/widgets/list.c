#include "tui/widgets/list.h"

#include <limits.h>

#include "pmtop/view/table/order.h"
#include "tui/widgets/paint.h"

#define WHEEL_STEPS 3

void list_show(struct list *self, size_t count, int top, int height)
{
	self->count = count;
	self->top = top;
	self->height = (size_t)MAX(height, 0);
	if (self->selected != NO_INDEX)
		self->selected = MIN(self->selected, subtract_capped(count, 1));
	self->first = order_scroll(self->first, self->height, count, self->selected);
}

bool list_start_line(const struct list *self, size_t item)
{
	bool in_sight = item >= self->first && item < MIN(self->count, self->first + self->height);

	paint_line(in_sight ? self->top + (int)(item - self->first) : -1);
	return in_sight;
}

unsigned list_highlight(const struct list *self, size_t item)
{
	return item == self->selected ? ATTR_REVERSE : ATTR_PLAIN;
}

size_t list_clicked(const struct list *self, const struct input *input)
{
	size_t line = (size_t)(input->line - self->top);

	return input->key == K_CLICK && line < self->height ? self->first + line : NO_INDEX;
}

int list_steps(const struct list *self, int key)
{
	int page = MAX(self->whole_pages ? (int)self->height : paint_height() / 2, 1);
	int steps = key == K_UP || key == K_DOWN	       ? 1
		    : key == K_WHEEL_UP || key == K_WHEEL_DOWN ? WHEEL_STEPS
		    : key == K_PAGE_UP || key == K_PAGE_DOWN   ? page
		    : key == K_HOME || key == K_END	       ? INT_MAX
							       : 0;

	return key == K_UP || key == K_WHEEL_UP || key == K_PAGE_UP || key == K_HOME ? -steps
										     : steps;
}

static bool move(size_t *position, int steps, size_t last)
{
	if (steps < 0)
		*position = subtract_capped(*position, (size_t)-steps);
	else if (steps)
		*position = MIN(*position + (size_t)steps, last);
	return steps;
}

bool list_select(struct list *self, size_t count, const struct input *input)
{
	size_t clicked = list_clicked(self, input), last = subtract_capped(count, 1);

	if (clicked == NO_INDEX)
		return move(&self->selected, list_steps(self, input->key), last);
	self->selected = MIN(clicked, last);
	return true;
}

void list_begin(struct list *self, int top)
{
	self->count = 0;
	self->top = top;
	self->height = (size_t)MAX(paint_height() - 1 - top, 0);
}

void list_add_line(struct list *self)
{
	list_start_line(self, self->count++);
}

void list_add_paragraph(struct list *self, int indent, unsigned attributes, const char *text)
{
	for (int room = MAX(paint_width() - indent, 8); text && *text;) {
		list_add_line(self);
		paint_spaces(ATTR_PLAIN, indent);
		text = paint_words(attributes, text, room);
	}
}

bool list_scroll(struct list *self, const struct input *input)
{
	return move(&self->first, list_steps(self, input->key),
		    subtract_capped(self->count, self->height));
}
