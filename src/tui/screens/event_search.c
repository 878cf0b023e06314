/* The screen that searches this machine's events, and adds them to the set or removes them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

#define FIRST_LINE 3
#define FOOTER_LINES 3

struct events_screen {
	struct screen screen;
	struct prompt search;
	double coverage_before; /* in percent, before the last change to the set; or 0 */
};

struct choice {
	const char *name;
	struct catalog_entry *entry; /* NULL for what is in the set, or only typed */
	int event;		     /* its index in the set, or -1 */
	int metric;		     /* likewise */
};

struct choices {
	struct choice *items;
	size_t count;
};

static void add_choice(struct choices *choices, const struct eventset *set, const char *name,
		       struct catalog_entry *entry)
{
	bool is_event = !entry || catalog_is_event(entry);

	APPEND(choices->items, choices->count,
	       (struct choice){ name, entry, is_event ? eventset_find_event(set, name) : -1,
				is_event ? -1 : eventset_find_metric(set, name) });
}

/* With no search, the set's own events come first. With one, the closest names do. */
static struct choices find_choices(const struct tui *tui, const char *text)
{
	struct catalog *catalog = tui->backend->catalog(tui->backend);
	const struct eventset *set = tui_current_set(tui);
	struct choices choices = { 0 };

	for (size_t i = 0; i < set->event_count; i++)
		if (!*text || strcasecmp(set->events[i].name, text) == 0)
			add_choice(&choices, set, set->events[i].name, NULL);
	for (int closeness = 3; catalog && closeness; closeness--) {
		for (struct catalog_entry *entry = catalog->entries;
		     entry < catalog->entries + catalog->count; entry++) {
			int close = strcasecmp(entry->name, text) == 0 ? 3
				    : strcasestr(entry->name, text)    ? 2
								       : 1;
			bool listed = (!*text || close == 3) && catalog_is_event(entry) &&
				      eventset_find_event(set, entry->name) >= 0;

			entry->wanted = false;
			if (close == closeness && !listed && catalog_matches(entry, text))
				add_choice(&choices, set, entry->name, entry);
		}
	}
	if (!choices.count)
		add_choice(&choices, set, text, NULL);
	return choices;
}

/* What is known of a choice. Returns its status. */
static enum status describe(const struct tui *tui, const struct choice *choice, const char **help,
			    const char **reason)
{
	const struct layout *layout = tui->latest->layout;

	*help = choice->entry ? choice->entry->help : "Enter adds it as typed";
	*reason = NULL;
	if (choice->event >= 0 && layout->set == tui_current_set(tui)) {
		const struct set_event *event = &layout->set->events[choice->event];

		*help = column_event_help(event) ? column_event_help(event)
			: choice->entry		 ? *help
						 : event->spec;
		*reason = layout->events[choice->event].reason;
		return layout->events[choice->event].status;
	}
	if (!choice->entry)
		return STATUS_PENDING;
	choice->entry->wanted = true;

	enum status status = (enum status)choice->entry->status;

	*reason = status == STATUS_PENDING ? NULL : choice->entry->reason;
	return status;
}

static void draw_choice(const struct tui *tui, const struct choice *choice, bool selected)
{
	unsigned base = selected ? ATTR_REVERSE : ATTR_PLAIN;
	const char *help, *reason;
	enum status status = describe(tui, choice, &help, &reason);

	char effect[16] = "opens";

	if (choice->entry && !catalog_is_event(choice->entry)) {
		int coverage = choice->entry->cost_for == tui_current_set(tui)
				       ? choice->entry->coverage
				       : 0;

		snprintf(effect, sizeof(effect), "%s%d%%",
			 coverage < 100 ? paint_glyph("≥", ">") : "", coverage);
		if (!coverage)
			text_copy(effect, sizeof(effect), choice->entry->kind);
	}
	paint_text(base | ATTR_BOLD, choice->event >= 0 || choice->metric >= 0 ? "[x] " : "[ ] ");
	paint_field(
		base, choice->name,
		-MAX(paint_width() * 2 / 5, MIN(text_width(choice->name) + 1, paint_width() - 12)));
	paint_field(base | (selected		  ? ATTR_PLAIN
			    : status == STATUS_OK ? ATTR_GOOD
						  : ATTR_DIM),
		    status == STATUS_OK ? effect : cell_sign(status), -7);
	paint_field(base, help, -MAX(paint_width() - paint_column(), 0));
	if (selected)
		paint_wrapped(reason ? ATTR_WARN : ATTR_PLAIN, reason ? reason : help,
			      paint_height() - FOOTER_LINES, 2);
}

static void draw_coverage(const struct tui *tui, const struct events_screen *self)
{
	const struct layout *layout = tui->latest->layout;
	struct cell coverage = cell_of_coverage(tui->latest, tui->latest->total);
	char number[NUMBER_TEXT];

	paint_format(ATTR_BOLD, "Set %s: ", layout->set->name);
	paint_format(ATTR_PLAIN, "%zu event%s, coverage %s%s", layout->set->event_count,
		     text_plural(layout->set->event_count),
		     cell_format(&coverage, STYLE_WHOLE, number), isnan(coverage.value) ? "" : "%");
	if (self->coverage_before > 0)
		paint_format(ATTR_PLAIN, " (was %.0f%%)", self->coverage_before);
	if (tui->latest->multiplexing.counters)
		paint_format(ATTR_WARN, "; %zu groups share %zu counters",
			     tui->latest->multiplexing.groups, tui->latest->multiplexing.counters);
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct events_screen *self = (struct events_screen *)screen;
	struct choices choices = find_choices(tui, self->search.text);

	list_show(&screen->list, choices.count, FIRST_LINE,
		  MAX(paint_height() - FIRST_LINE - FOOTER_LINES, 1));
	paint_line(0);
	draw_coverage(tui, self);
	paint_line(1);
	prompt_draw(&self->search);
	list_for_each(i, &screen->list)
		draw_choice(tui, &choices.items[i], i == screen->list.selected);
	free(choices.items);
	/* Drawing marked the entries on the screen as wanted; this call has them probed. */
	tui->backend->catalog(tui->backend);
}

static void toggle(struct tui *tui, struct events_screen *self, const struct choice *choice)
{
	const struct eventset *current = tui_current_set(tui);
	struct eventset *set = choice->event >= 0 ? eventset_without(current, (size_t)choice->event)
			       : choice->metric >= 0
				       ? eventset_without_metric(current, (size_t)choice->metric)
				       : eventset_copy(current);
	bool removes = choice->event >= 0 || choice->metric >= 0;
	const char *metrics =
		!removes && choice->entry && !catalog_is_event(choice->entry) ? choice->name : NULL;
	double coverage = cell_of_coverage(tui->latest, tui->latest->total).value;
	char message[sizeof(tui->message)];
	struct error error;

	snprintf(message, sizeof(message), "%s %s", removes ? "Removed" : "Added", choice->name);
	for (size_t i = 0; i < current->metric_count; i++)
		if ((int)i != choice->metric &&
		    eventset_find_metric(set, current->metrics[i].name) < 0)
			text_append(message, sizeof(message), ", and %s", current->metrics[i].name);
	if (!set->event_count) {
		tui_say(tui, "A set needs an event; add another first.");
	} else if ((!removes && !metrics && !eventlist_parse(set, choice->name, &error)) ||
		   !tui_replace_set(tui, set, metrics, &error)) {
		tui_complain(tui, &error);
	} else if (choice->metric >= 0 && eventset_find_metric(set, choice->name) >= 0) {
		tui_say(tui, "%s comes with its events; remove one of those.", choice->name);
	} else {
		self->coverage_before = coverage;
		tui_say(tui, "%s.", message);
	}
	eventset_unref(set);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct events_screen *self = (struct events_screen *)screen;
	struct choices choices = find_choices(tui, self->search.text);

	if (input->key == K_ENTER)
		toggle(tui, self, &choices.items[MIN(screen->list.selected, choices.count - 1)]);
	else if (!list_select(&screen->list, choices.count, input) &&
		 prompt_edit(&self->search, input->key))
		screen->list.selected = 0;
	free(choices.items);
	return input->key != K_ESCAPE && input->key != K_F1 && input->key != K_F10;
}

static const struct screen_type events_screen = {
	.size = sizeof(struct events_screen),
	.draw = draw,
	.key = key,
	.takes_text = true,
	.hints = "Enter add or remove  Ctrl-U clear  % coverage with that metric  Esc back",
};

void events_open(struct tui *tui, UNUSED int unused)
{
	struct events_screen *self = (struct events_screen *)screen_open(tui, &events_screen, NULL);

	self->search = (struct prompt){ .label = "Search, or type an event:" };
	self->screen.list.whole_pages = true;
}
