/* Prometheus's text format, for node_exporter's textfile collector. */
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/output/output.h"

#define KEYS_MAX 200
#define RETIRE_AFTER_NS (3600 * NS_PER_S) /* unseen for this long, a key may give up its place */

struct counter {
	char *event;
	enum scope scope;
	double total;
	struct accumulator interval; /* for its coverage */
};

/* All the series of one row's key. */
struct family {
	char *labels;
	double cpu_seconds;
	struct counter *counters;
	size_t count;
	uint64_t seen_ns;
	UT_hash_handle hh;
};

struct state {
	struct family *families;
	struct family machine;
};

static void put_label(FILE *file, const char *name, const char *value)
{
	fprintf(file, "%s=\"", name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			fputc('\\', file);
		fputc(*value, file);
	}
	fputc('"', file);
}

/*
 * Returns a row's labels, or those of the "other" series if `row` is NULL. The caller frees them.
 */
static char *labels_of(const struct row *row, enum row_by by)
{
	const char *key = row ? aggregate_key(row, by) : "other";
	char *labels, number[16] = "other";
	size_t size;
	FILE *file = xmemstream(&labels, &size);

	if (row)
		snprintf(number, sizeof(number), "%d",
			 by == BY_CPU	   ? row->cpu
			 : by == BY_THREAD ? row->task->tid
					   : row->task->pid);
	if (by == BY_PROCESS || by == BY_THREAD) {
		put_label(file, by == BY_THREAD ? "tid" : "pid", number);
		fputc(',', file);
	}
	put_label(file, row_by_kinds[by].single_task ? "command" : row_by_kinds[by].name,
		  by == BY_CPU ? number : key);
	if (by == BY_CGROUP) {
		fputc(',', file);
		put_label(file, "unit", row ? row->task->command : key);
	}
	fclose(file);
	return labels;
}

static void clear_family(struct family *family)
{
	for (size_t i = 0; i < family->count; i++)
		free(family->counters[i].event);
	free(family->counters);
	free(family->labels);
}

static bool has_room(struct state *state, uint64_t now_ns)
{
	struct family *oldest = state->families;

	if (HASH_COUNT(state->families) < KEYS_MAX)
		return true;
	for (struct family *family = state->families; family; family = family->hh.next)
		if (family->seen_ns < oldest->seen_ns)
			oldest = family;
	if (oldest->seen_ns + RETIRE_AFTER_NS > now_ns)
		return false;
	HASH_DEL(state->families, oldest);
	clear_family(oldest);
	free(oldest);
	return true;
}

static struct family *family_of(struct state *state, const struct table *table,
				const struct row *row)
{
	char *labels = labels_of(row, table->settings.by);
	struct family *family;

	HASH_FIND(hh, state->families, labels, strlen(labels), family);
	if (!family && (!row || has_room(state, table->frame->time_ns))) {
		family = xcalloc(1, sizeof(*family));
		family->labels = xstrdup(labels);
		HASH_ADD_KEYPTR(hh, state->families, family->labels, strlen(labels), family);
	}
	free(labels);
	return family || !row ? family : family_of(state, table, NULL);
}

/* An event that was never counted gets no series, as that would read 0. */
static void add_events(struct family *family, const struct layout *layout, const struct row *row)
{
	for (size_t i = 0; i < layout->set->event_count; i++) {
		const struct layout_event *event = &layout->events[i];
		const struct reading *reading = &row->readings[event->slot];
		size_t at = 0;

		while (at < family->count &&
		       (family->counters[at].scope != event->scope ||
			!text_equal(family->counters[at].event, layout->set->events[i].name)))
			at++;
		if (at == family->count && reading->status == STATUS_OK)
			APPEND(family->counters, family->count,
			       (struct counter){ .event = xstrdup(layout->set->events[i].name),
						 .scope = event->scope });
		if (at < family->count) {
			family->counters[at].total += layout_value(event, reading->count);
			accumulator_add(&family->counters[at].interval, reading);
		}
	}
}

static void add_table(struct state *state, const struct table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->lines[i].row;
		struct family *family =
			row->ran && row->kind != ROW_IDLE ? family_of(state, table, row) : NULL;

		if (!family)
			continue;
		family->seen_ns = table->frame->time_ns;
		family->cpu_seconds += to_seconds(row->cpu_ns);
		add_events(family, table->frame->layout, row);
	}
	if (table->frame->machine)
		add_events(&state->machine, table->frame->layout, table->frame->machine);
}

static void put_heading(FILE *file, const char *name, const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		text_ends(name, "_total") ? "counter" : "gauge");
}

static void start_sample(FILE *file, const char *name, const struct family *family,
			 const struct counter *counter)
{
	fprintf(file, "%s{%s%s", name, family->labels ? family->labels : "",
		family->labels ? "," : "");
	put_label(file, "event", counter->event);
}

static void put_totals(FILE *file, const char *name, const struct family *family)
{
	for (const struct counter *counter = family->counters;
	     counter < family->counters + family->count; counter++) {
		start_sample(file, name, family, counter);
		fprintf(file, ",scope=\"%s\"} %.17g\n", scope_name(counter->scope), counter->total);
	}
}

static void put_coverage(FILE *file, struct family *family)
{
	for (struct counter *counter = family->counters; counter < family->counters + family->count;
	     counter++) {
		struct reading reading = accumulator_finish(&counter->interval);

		counter->interval = (struct accumulator){ 0 };
		if (status_has_coverage(reading.status)) {
			start_sample(file, "pmtop_coverage_ratio", family, counter);
			fprintf(file, "} %.6g\n", reading_coverage(&reading));
		}
	}
}

static void write_interval(struct output *output, const struct table *table)
{
	struct state *state = output->state =
		output->state ? output->state : xcalloc(1, sizeof(*state));
	FILE *file = output->file;

	add_table(state, table);
	put_heading(file, "pmtop_events_total",
		    "Events since pmtop started, estimated where counters were shared.");
	for (const struct family *family = state->families; family; family = family->hh.next)
		put_totals(file, "pmtop_events_total", family);
	put_heading(file, "pmtop_cpu_seconds_total", "CPU time since pmtop started.");
	for (const struct family *family = state->families; family; family = family->hh.next)
		fprintf(file, "pmtop_cpu_seconds_total{%s} %.9f\n", family->labels,
			family->cpu_seconds);
	put_heading(file, "pmtop_coverage_ratio",
		    "Share of the last interval's CPU time in which the event was counted.");
	for (struct family *family = state->families; family; family = family->hh.next)
		put_coverage(file, family);
	if (state->machine.count)
		put_heading(file, "pmtop_machine_events_total",
			    "Machine-wide events since pmtop started, in their own units.");
	put_totals(file, "pmtop_machine_events_total", &state->machine);
	put_heading(file, "pmtop_uncounted_processes",
		    "Processes that ran without counters in the last interval.");
	fprintf(file, "pmtop_uncounted_processes %zu\n", table->frame->uncounted);
}

static void free_state(void *context)
{
	struct state *state = context;

	for (struct family *family = state->families; family; family = family->hh.next)
		clear_family(family);
	HASH_FREE(state->families);
	clear_family(&state->machine);
	free(state);
}

const struct format format_prometheus = { .name = "prometheus",
					  .for_programs = true,
					  .replaces_file = true,
					  .interval = write_interval,
					  .free_state = free_state };
