#include "pmtop/view/table/column.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/generic.h"
#include "pmtop/view/table/wait_summary.h"

#define LABEL_WIDTH_MAX 24
#define NAME_WIDTH_MAX 60 /* where only the whole name tells two columns apart */
#define SPARE_PRIORITY 750
#define UNIT_NAME_WIDTH 24 /* the names of services are longer than those of commands */

static struct cell words(const char *text)
{
	return (struct cell){ .status = STATUS_OK, .value = NAN, .text = text ? text : "" };
}

static struct cell get_id(const struct field *field, const struct row *row)
{
	uint64_t id = field_number(field, row);
	struct cell cell = id ? cell_of_number((double)id) : cell_of_status(STATUS_OK);

	if (row->kind == ROW_TREE && id)
		cell.text = "tree";
	return cell;
}

static struct cell get_count(const struct field *field, const struct row *row)
{
	uint64_t count = field_number(field, row);

	if (row->stale && field_is_from_stat(field))
		return cell_of_status(STATUS_PENDING);

	bool is_rss = field->read && field->style == STYLE_BYTES;
	/* A cgroup's own files give its RSS with its memory. */
	bool lacks_sleepers = field->read && row->lacks_sleepers && !(is_rss && row->memory_bytes);

	if (count || (row->task->pid && !field->zero_is_unknown))
		return (struct cell){ .status = STATUS_OK,
				      .value = (double)count,
				      .lower_bound = lacks_sleepers,
				      .upper_bound = is_rss && row->rss_summed && !lacks_sleepers };
	return cell_of_status(row->task->pid && !row->exited ? STATUS_UNSUPPORTED : STATUS_OK);
}

static struct cell get_field(const struct cell_source *source)
{
	static const char states[] = "R\0S\0D\0T\0t\0Z\0X\0I\0P\0";
	const struct field *field = source->column->field;
	const struct row *row = source->row;

	switch (field->type) {
	case FIELD_ID:
		return get_id(field, row);
	case FIELD_TEXT:
	case FIELD_CMDLINE:
		return words(field_text(field, row));
	case FIELD_COMMAND:
		return words(task_title(row->task, source->settings->selection.cmdline));
	case FIELD_STATE:
		return row->stale ? cell_of_status(STATUS_PENDING)
				  : words(memchr(states, row->state, sizeof(states)));
	case FIELD_CPU_TIME:
		return cell_of_cpu(source->frame, row);
	case FIELD_CPU_SECONDS:
		return cell_of_cpu_seconds(source->frame, row);
	case FIELD_TASKS:
		return row_is_pseudo(row) || !source->frame->span_ns
			       ? cell_of_status(STATUS_OK)
			       : cell_of_number((double)row->tasks);
	case FIELD_PRESSURE:
		return cell_of_pressure(source->frame, row->pressure, (enum resource)field->offset);
	case FIELD_WAIT:
		return wait_summary_cell(source->frame, row);
	case FIELD_COVERAGE:
		return cell_of_coverage(source->frame, row);
	default:
		/* Nothing was read of a task that was found only once it had exited. */
		if (frame_is_total(source->frame) && field->read && row->exited &&
		    !field_number(field, row))
			return cell_of_status(STATUS_OK);
		return get_count(field, row);
	}
}

static struct cell get_event(const struct cell_source *source)
{
	struct cell cell = cell_of_event(source->frame, source->row,
					 source->frame->layout->events[source->column->index].slot);

	if (frame_is_total(source->frame))
		cell.value *= to_seconds(source->frame->span_ns);
	return cell;
}

static struct cell get_metric(const struct cell_source *source)
{
	const struct metric *metric = &source->frame->layout->set->metrics[source->column->index];

	return cell_of_metric(source->frame, source->row, metric, source->column->slots);
}

static void set_label(struct column *column, const char *text, int width_max, const char *suffix)
{
	int width = text_fit(column->label, sizeof(column->label) - 32, text, width_max);

	text_append(column->label, sizeof(column->label), "%s", suffix);
	column->width = MAX(width + text_width(suffix), (int)strlen(cell_sign(STATUS_STARVED)));
}

const char *column_event_help(const struct set_event *event)
{
	const struct generic_event *generic = generic_find(event->spec);

	return appearance_help(&event->look) || !generic ? appearance_help(&event->look)
							 : generic->help;
}

static struct column event_column(const struct layout *layout, size_t index, bool total)
{
	const struct set_event *event = &layout->set->events[index];
	const struct generic_event *generic =
		text_equal(event->name, event->spec) ? generic_find(event->spec) : NULL;
	const char *unit = layout->events[index].unit;
	struct column column = { .name = event->name,
				 .help = column_event_help(event),
				 .style = total && layout->events[index].scale == 0 ? STYLE_COUNT
										    : STYLE_RATE,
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
	else if (!event->look.label && text_starts(event->name, UPROBE_PREFIX))
		text_copy(label, sizeof(label), strrchr(event->name, ':') + 1);
	else
		text_copy(label, sizeof(label),
			  event->look.label ? event->look.label : event->name);
	if (generic_is_time(event->spec) && !strcasestr(label, "-ns"))
		unit = "ns";
	snprintf(suffix, sizeof(suffix), "%s%s%s", *unit ? " " : "", unit, total ? "" : "/s");
	set_label(&column, label, LABEL_WIDTH_MAX, suffix);
	return column;
}

static const char *label_of(const struct metric *metric)
{
	return appearance_label(&metric->look) ? appearance_label(&metric->look) : metric->name;
}

/* Whether another metric on view would have the same heading. */
static bool label_is_shared(const struct eventset *set, const struct metric *metric)
{
	for (const struct metric *other = set->metrics; other < set->metrics + set->metric_count;
	     other++)
		if (other != metric && !other->look.hidden &&
		    !strncmp(label_of(other), label_of(metric), LABEL_WIDTH_MAX))
			return true;
	return false;
}

static struct column metric_column(const struct layout *layout, size_t index)
{
	const struct metric *metric = &layout->set->metrics[index];
	struct column column = {
		.name = metric->name,
		.help = metric->unsupported		 ? metric->unsupported
			: appearance_help(&metric->look) ? appearance_help(&metric->look)
							 : metric->text,
		.style = metric_is_percent(metric) ? STYLE_PERCENT : STYLE_RATIO,
		/* The user's metrics come last, but must not be the first to be dropped. */
		.priority = appearance_label(&metric->look) && !metric->words ? 100 + (int)index
									      : 99 - (int)index,
		.get = get_metric,
		.kind = COLUMN_METRIC,
		.hidden = metric->look.hidden,
		.index = index,
		.slots = xcalloc(layout->set->event_count, sizeof(size_t))
	};

	char suffix[32] = "";

	if (metric->unit)
		snprintf(suffix, sizeof(suffix), metric_is_percent(metric) ? "%%" : " %.20s",
			 metric->unit);
	text_clean(suffix);
	layout_choose_slots(layout, formula_events(metric->formula), column.slots);
	if (label_is_shared(layout->set, metric))
		set_label(&column, metric->name, NAME_WIDTH_MAX, suffix);
	else
		set_label(&column, label_of(metric), LABEL_WIDTH_MAX, suffix);
	for (const char *word = metric->words; word; word = strchr(word + 1, ','))
		column.width = MIN(MAX(column.width, (int)strcspn(word + (*word == ','), ",") + 1),
				   LABEL_WIDTH_MAX);
	return column;
}

static void add_field(struct columns *columns, const struct field *field, const char *heading)
{
	struct column column = { .name = field->name,
				 .help = field->help,
				 .style = field->style,
				 .width = field->width,
				 .priority = field->priority,
				 .ascending = field->ascending,
				 .get = get_field,
				 .kind = COLUMN_FIELD,
				 .field = field };

	text_copy(column.label, sizeof(column.label), heading ? heading : field->heading);
	APPEND(columns->items, columns->count, column);
}

static bool set_uses_name(const struct eventset *set, const char *name)
{
	return name &&
	       (eventset_find_event(set, name) >= 0 || eventset_find_metric(set, name) >= 0);
}

/* An event or a metric of the same name takes a field's place, unless every table needs that. */
static bool is_replaced(const struct field *field, const struct eventset *set)
{
	return field->position != LAST_COLUMN && field->type != FIELD_CPU_TIME &&
	       (set_uses_name(set, field->name) || set_uses_name(set, field->csv_name));
}

/* With no counters to share, the coverage is nearly always 100. */
static bool has_only_accounts(const struct layout *layout)
{
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (!layout->events[i].account)
			return false;
	return true;
}

static void add_fields(struct columns *columns, const struct layout *layout, enum row_by by,
		       enum field_position position, bool total)
{
	fields_for_each(field) {
		if (!field->name || field->position != position || !field_applies(field, by) ||
		    (field->type == FIELD_CPU_SECONDS && !total) ||
		    (field->accounts && !(field->accounts & layout->accounts)) ||
		    is_replaced(field, layout->set))
			continue;
		add_field(columns, field,
			  position == LAST_COLUMN ? row_by_kinds[by].heading : NULL);
		if (position == LAST_COLUMN && by == BY_CGROUP)
			columns->items[columns->count - 1].width = UNIT_NAME_WIDTH;
		if (field->type == FIELD_COVERAGE && has_only_accounts(layout))
			columns->items[columns->count - 1].priority = SPARE_PRIORITY;
	}
}

static void build(struct columns *columns, const struct layout *layout, enum row_by by, bool total)
{
	*columns = (struct columns){ 0 };
	add_fields(columns, layout, by, BEFORE_SET, total);
	for (size_t i = 0; i < layout->set->event_count; i++)
		APPEND(columns->items, columns->count, event_column(layout, i, total));
	for (size_t i = 0; i < layout->set->metric_count; i++)
		APPEND(columns->items, columns->count, metric_column(layout, i));
	add_fields(columns, layout, by, AFTER_SET, total);
	add_fields(columns, layout, by, LAST_COLUMN, total);
}

void columns_build(struct columns *columns, const struct layout *layout, enum row_by by)
{
	build(columns, layout, by, false);
}

void columns_build_totals(struct columns *columns, const struct layout *layout, enum row_by by)
{
	build(columns, layout, by, true);
}

void columns_build_fields(struct columns *columns)
{
	static const enum field_position positions[] = { BEFORE_SET, AFTER_SET, LAST_COLUMN };

	*columns = (struct columns){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++)
		fields_for_each(field)
			if (field->name && field->position == positions[i])
				add_field(columns, field, NULL);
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

	/* An aggregate's key is in its last column, whatever that is called. */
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

bool column_is_figure(const struct column *column, const struct layout *layout)
{
	if (column->kind == COLUMN_METRIC)
		return !layout->set->metrics[column->index].words;
	if (column->kind == COLUMN_EVENT)
		return !layout->events[column->index].machine_wide;
	return column->field->type == FIELD_CPU_TIME;
}

double column_plotted(const struct cell_source *source)
{
	struct cell cell = source->column->get(source);

	return cell.status == STATUS_IDLE && source->column->kind == COLUMN_EVENT ? 0 : cell.value;
}
