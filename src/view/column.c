#include "pmtop/view/column.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/generic.h"

#define LABEL_WIDTH_MAX 24
#define ONLY(by) (1U << (by))
#define SINGLE_TASKS (ONLY(BY_PROCESS) | ONLY(BY_THREAD) | ONLY(BY_TREE))

static struct cell number(double value)
{
	return (struct cell){ .status = STATUS_OK, .value = value };
}

static struct cell words(const char *text)
{
	return (struct cell){ .status = STATUS_OK, .value = NAN, .text = text ? text : "" };
}

static struct cell get_pid(const struct cell_source *source)
{
	struct cell cell = number(source->row->task->pid ? (double)source->row->task->pid : NAN);

	if (source->row->kind == ROW_TREE)
		cell.text = "tree";
	return cell;
}

static struct cell get_tid(const struct cell_source *source)
{
	return number(source->row->task->tid ? (double)source->row->task->tid : NAN);
}

static struct cell get_tasks(const struct cell_source *source)
{
	return number(source->row->kind > ROW_CPU || !source->frame->span_ns
			      ? NAN
			      : (double)source->row->tasks);
}

static struct cell get_user(const struct cell_source *source)
{
	return words(source->row->task->user);
}

static struct cell unless_stale(const struct cell_source *source, struct cell cell)
{
	return source->row->stale ? (struct cell){ .status = STATUS_PENDING, .value = NAN } : cell;
}

static struct cell get_state(const struct cell_source *source)
{
	static const char states[] = "R\0S\0D\0T\0t\0Z\0X\0I\0P\0";

	return unless_stale(source, words(memchr(states, source->row->state, sizeof(states))));
}

static struct cell get_rss(const struct cell_source *source)
{
	return unless_stale(source, number(source->row->task->pid || source->row->rss_bytes
						   ? (double)source->row->rss_bytes
						   : NAN));
}

static struct cell get_cpu(const struct cell_source *source)
{
	return cell_of_cpu(source->frame, source->row);
}

static struct cell get_coverage(const struct cell_source *source)
{
	return cell_of_coverage(source->row);
}

static struct cell get_command(const struct cell_source *source)
{
	return words(task_title(source->row->task, source->settings->selection.cmdline));
}

static struct cell get_event(const struct cell_source *source)
{
	return cell_of_event(source->frame, source->row,
			     source->frame->layout->events[source->column->index].slot);
}

static struct cell get_metric(const struct cell_source *source)
{
	const struct metric *metric = &source->frame->layout->set->metrics[source->column->index];

	return cell_of_metric(source->frame, source->row, metric, source->column->slots);
}

/* A set's own columns go before coverage. */
static const struct column fixed[] = {
	{ "pid", "PID", "Process id", STYLE_WHOLE, 7, 1, true, SINGLE_TASKS, .get = get_pid },
	{ "tid", "TID", "Thread id", STYLE_WHOLE, 7, 0, true, ONLY(BY_THREAD), .get = get_tid },
	{ "user", "USER", "Effective user", STYLE_TEXT, 8, 500, true, SINGLE_TASKS,
	  .get = get_user },
	{ "state", "S", "State: R running, S sleeping, D in I/O, T stopped, Z or X exited",
	  STYLE_TEXT, 1, 700, true, SINGLE_TASKS, .get = get_state },
	{ "rss", "RSS", "Resident memory", STYLE_BYTES, 5, 600, false, ~ONLY(BY_CPU),
	  .get = get_rss },
	{ "tasks", "TASKS", "Processes of the group that ran", STYLE_WHOLE, 7, 3, false,
	  ~SINGLE_TASKS, .get = get_tasks },
	{ "cpu", "CPU%", "CPU time, as a share of one CPU", STYLE_PERCENT, 5, 2, .get = get_cpu },
	{ "coverage", "COV%", "The least share of the CPU time in which an event was counted",
	  STYLE_WHOLE, 4, 4, .get = get_coverage },
	{ "command", "COMMAND", "Name, or command line", STYLE_TEXT, 12, 0, true,
	  .get = get_command },
};

const struct column *columns_fixed(size_t *count)
{
	*count = ARRAY_SIZE(fixed);
	return fixed;
}

static void set_label(struct column *column, const char *text, const char *suffix)
{
	int width = text_fit(column->label, sizeof(column->label) - 32, text, LABEL_WIDTH_MAX);

	text_append(column->label, sizeof(column->label), "%s", suffix);
	column->width = MAX(width + text_width(suffix), (int)strlen(cell_sign(STATUS_STARVED)));
}

const char *column_event_help(const struct set_event *event)
{
	const struct generic_event *generic = generic_find(event->spec);

	return appearance_help(&event->look) || !generic ? appearance_help(&event->look)
							 : generic->help;
}

static struct column event_column(const struct layout *layout, size_t index)
{
	const struct set_event *event = &layout->set->events[index];
	const struct generic_event *generic =
		text_equal(event->name, event->spec) ? generic_find(event->spec) : NULL;
	const char *unit = layout->events[index].unit;
	struct column column = { .name = event->name,
				 .help = column_event_help(event),
				 .style = STYLE_RATE,
				 .priority = 200 + (int)index,
				 .get = get_event,
				 .kind = COLUMN_EVENT,
				 .hidden = event->look.hidden || layout->events[index].machine_wide,
				 .index = index };
	char label[64], suffix[32];

	if (generic && !event->look.label)
		snprintf(label, sizeof(label), "%s%s",
			 event->look.stock_label ? event->look.stock_label : generic->label,
			 strchrnul(event->spec, ':'));
	else
		text_copy(label, sizeof(label),
			  event->look.label ? event->look.label : event->name);
	snprintf(suffix, sizeof(suffix), "%s%s/s", *unit ? " " : "", unit);
	set_label(&column, label, suffix);
	return column;
}

static struct column metric_column(const struct layout *layout, size_t index)
{
	const struct metric *metric = &layout->set->metrics[index];
	struct column column = {
		.name = metric->name,
		.help = appearance_help(&metric->look) ? appearance_help(&metric->look)
						       : metric->text,
		.style = text_ends(metric->name, "percent") ? STYLE_PERCENT : STYLE_RATIO,
		/* The user's own come last and must not be the first to go. */
		.priority = appearance_label(&metric->look) && !metric->words ? 100 + (int)index
									      : 99 - (int)index,
		.get = get_metric,
		.kind = COLUMN_METRIC,
		.hidden = metric->look.hidden,
		.index = index,
		.slots = xcalloc(layout->set->event_count, sizeof(size_t))
	};

	layout_choose_slots(layout, formula_events(metric->formula), column.slots);
	set_label(&column,
		  appearance_label(&metric->look) ? appearance_label(&metric->look) : metric->name,
		  "");
	for (const char *word = metric->words; word; word = strchr(word + 1, ','))
		column.width = MIN(MAX(column.width, (int)strcspn(word + (*word == ','), ",") + 1),
				   LABEL_WIDTH_MAX);
	return column;
}

void columns_build(struct columns *columns, const struct layout *layout, enum row_by by)
{
	*columns = (struct columns){ 0 };
	for (const struct column *column = fixed; column < fixed + ARRAY_SIZE(fixed); column++) {
		for (size_t i = 0; column->get == get_coverage && i < layout->set->event_count; i++)
			APPEND(columns->items, columns->count, event_column(layout, i));
		for (size_t i = 0; column->get == get_coverage && i < layout->set->metric_count;
		     i++)
			APPEND(columns->items, columns->count, metric_column(layout, i));
		if (!column->rows || column->rows & ONLY(by))
			APPEND(columns->items, columns->count, *column);
	}
	if (by > BY_COMMAND)
		text_copy(columns->items[columns->count - 1].label, sizeof(fixed->label),
			  by == BY_USER	    ? "USER"
			  : by == BY_CGROUP ? "CGROUP"
					    : "CPU");
}

void columns_free(struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		free(columns->items[i].slots);
	free(columns->items);
	*columns = (struct columns){ 0 };
}

const struct column *columns_find(const struct columns *columns, const char *name)
{
	const struct column *similar = NULL;

	/* A group's key is in its last column, whatever that is called. */
	if (name && strcasecmp(name, columns->items[columns->count - 1].label) == 0)
		similar = &columns->items[columns->count - 1];

	for (size_t i = 0; name && i < columns->count; i++) {
		if (strcmp(columns->items[i].name, name) == 0)
			return &columns->items[i];
		if (strcasecmp(columns->items[i].name, name) == 0)
			similar = &columns->items[i];
	}
	return similar;
}
