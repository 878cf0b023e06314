/* The screen with the source lines of one function. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/view/profile/line_list.h"
#include "pmtop/view/profile/symbol.h"
#include "tui/screens/profile_state.h"
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

#define CONTEXT_LINES 2
#define SHARE_WIDTH 6
#define HOT_PERCENT 10
#define INLINED_WIDTH 40

struct source_screen {
	struct screen screen;
	struct profile_name function;
	bool placed; /* it has been scrolled to the hottest line */
};

/* Goes through all rows of the listing, and draws those that are on the screen. */
struct listing {
	const struct profile_function *function;
	struct list *list;
	size_t hottest_row;
	size_t slot;
	uint64_t whole, hottest;   /* weights */
	const char *heading_above; /* the path of the last file whose heading is scrolled away */
	const char *problem_above;
	bool has_unread_file, is_recorded;
};

static const char *text_of(const struct source_text *file, unsigned line)
{
	return file && line && line <= file->line_count ? file->lines[line - 1] : "";
}

static void draw_context(struct listing *listing, const struct source_text *file, unsigned first,
			 unsigned end)
{
	for (unsigned line = MAX(first, 1); file && line < end && line <= file->line_count;
	     line++) {
		list_add_line(listing->list);
		paint_format(ATTR_DIM, "%*s %6u  %s", SHARE_WIDTH, "", line, text_of(file, line));
	}
}

static const char *why_no_line(const struct listing *listing)
{
	if (*listing->function->object != '/')
		return "pmtop has lines only for code in files";
	if (listing->has_unread_file)
		return "a file was not read: see the note above";
	if (listing->is_recorded && listing->list->count == 1)
		return "no line was recorded: the program had no debug information";
	return listing->list->count > 1
		       ? "no line is known"
		       : "no debug information: install its debug symbols, or build with -g";
}

static void draw_line(struct listing *listing, const struct source_text *file,
		      const struct profile_line *line)
{
	uint64_t weight = line->counts[listing->slot].weight;
	struct cell cell = cell_of_number(
		listing->whole ? 100 * (double)weight / (double)listing->whole : NAN);
	unsigned attributes = cell.value >= HOT_PERCENT ? ATTR_WARN | ATTR_BOLD : ATTR_PLAIN;

	if (weight > listing->hottest) {
		listing->hottest = weight;
		listing->hottest_row = listing->list->count;
	}
	list_add_line(listing->list);
	paint_cell(attributes, &cell, STYLE_PERCENT, SHARE_WIDTH);
	if (line->file)
		paint_format(attributes, " %6u  %s", line->line, text_of(file, line->line));
	else
		paint_format(ATTR_DIM, "         %s", why_no_line(listing));
}

static void draw_heading(struct listing *listing, const struct profile_line *line)
{
	const char *path = line->file, *inlined = line->inlined;
	const char *problem = line->source ? line->source->problem : NULL;
	char remark[96] = "", name[SYMBOL_TEXT];

	if (listing->list->count < listing->list->first) {
		listing->heading_above = path;
		listing->problem_above = problem;
	}
	list_add_line(listing->list);
	if (inlined)
		paint_format(ATTR_ACCENT | ATTR_BOLD, "inlined %s  ",
			     symbol_shorten(inlined, INLINED_WIDTH, name));
	if (problem)
		snprintf(remark, sizeof(remark), " (%s)", problem);
	while (text_width(path) + text_width(remark) > paint_width() - paint_column() &&
	       strchr(path, '/'))
		path = strchr(path, '/') + 1;
	paint_text(ATTR_ACCENT, path);
	paint_text(ATTR_WARN, remark);
}

static bool in_one_part(const struct profile_line *a, const struct profile_line *b)
{
	return text_equal(a->file, b->file) && text_equal(a->inlined, b->inlined);
}

static void draw_lines(struct listing *listing, const struct line_list *lines)
{
	unsigned drawn_until = 0;

	for (size_t i = 0; i < lines->count; i++) {
		const struct profile_line *line = &lines->items[i],
					  *next = i + 1 < lines->count ? line + 1 : NULL;
		const struct source_text *file = line->source;
		unsigned first = (unsigned)subtract_capped(line->line, CONTEXT_LINES);

		if (!line->file) {
			draw_line(listing, NULL, line);
			continue;
		}
		if (!i || !text_equal(line->file, line[-1].file))
			drawn_until = 0;
		if (!i || !in_one_part(line, line - 1))
			draw_heading(listing, line);
		else if (first > drawn_until && file && file->line_count)
			list_add_line(listing->list);
		draw_context(listing, file, MAX(first, drawn_until), line->line);
		draw_line(listing, file, line);
		drawn_until = line->line + 1 + CONTEXT_LINES;
		if (next && text_equal(line->file, next->file))
			drawn_until = MIN(drawn_until, next->line);
		draw_context(listing, file, line->line + 1, drawn_until);
	}
}

static void draw_listing(const struct tui *tui, struct source_screen *self,
			 const struct profile_function *function, const struct line_list *lines,
			 int top)
{
	size_t slot = profile_shown(tui)->layout->events[profile_event(tui)].slot;
	struct list *list = &self->screen.list;
	struct listing listing = { .function = function,
				   .list = list,
				   .slot = slot,
				   .is_recorded = tui->replay,
				   .has_unread_file = unread_files_mention(
					   &profile_shown(tui)->unread, function->object) };

	for (size_t i = 0; i < lines->count; i++)
		listing.whole = add_capped(listing.whole, lines->items[i].counts[slot].weight);
	list_begin(list, top);
	draw_lines(&listing, lines);
	paint_line(top - 1);
	paint_format(ATTR_UNDERLINE | ATTR_BOLD, "%*s %6s  %s, by %s", SHARE_WIDTH, "SELF%", "LINE",
		     listing.heading_above ? symbol_object_name(listing.heading_above) : "SOURCE",
		     profile_shown(tui)->layout->set->events[profile_event(tui)].name);
	if (listing.problem_above)
		paint_format(ATTR_UNDERLINE | ATTR_WARN, " (%s)", listing.problem_above);
	if (tui->replay)
		paint_text(ATTR_UNDERLINE | ATTR_WARN, " (a replay reads no source files)");
	paint_spaces(ATTR_UNDERLINE, paint_width() - paint_column());
	if (self->placed)
		return;
	self->placed = true;
	list->first = MIN(subtract_capped(listing.hottest_row, list->height / 2),
			  subtract_capped(list->count, list->height));
	draw_listing(tui, self, function, lines, top);
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct source_screen *self = (struct source_screen *)screen;
	int line = profile_draw_header(tui);
	const struct profile *profile = profile_shown(tui);
	const struct profile_function *function = profile_find_function(profile, &self->function);

	bool is_read = function && function->has_lines;
	struct line_list lines =
		is_read ? line_list_of(profile, function) : (struct line_list){ 0 };

	line += profile_draw_subject(&self->function, line);
	paint_line(line);
	if (lines.count)
		draw_listing(tui, self, function, &lines, line + 1);
	else
		paint_text(ATTR_DIM,
			   !function ? "It has no samples here."
			   : is_read ? "It has no samples of its own, only in its callees."
			   : tui->replay
				   ? "The recording has no source lines; record the profile again."
				   : "Reading the debug information");
	line_list_free(&lines);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	if (input->key != 'a')
		return list_scroll(&screen->list, input) || profile_key(tui, input);
	screen_pop(tui);
	return true;
}

static void close_source(struct tui *tui, struct screen *screen)
{
	tui->lines_of = NULL;
	tui_send_orders(tui);
	profile_name_free(&((struct source_screen *)screen)->function);
}

static const struct screen_type source_screen = {
	.size = sizeof(struct source_screen),
	.draw = draw,
	.key = key,
	.close = close_source,
	.hints = "? help  Up/Down scroll  <> event  Esc back",
};

void source_view_open(struct tui *tui, const struct profile_name *function)
{
	struct source_screen *self = (struct source_screen *)screen_push(tui, &source_screen);

	profile_name_set(&self->function, function);
	if (tui->replay)
		return;
	/* The lines come with the next profile. */
	tui->profile->paused = false;
	tui->lines_of = self->function.object;
	tui_send_orders(tui);
}
