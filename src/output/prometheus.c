/* Prometheus's text format, for node_exporter's textfile collector. */
#include <inttypes.h>
#include <string.h>

#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/output/output.h"

#define KEYS_MAX 200
#define RETIRED_MAX                                                                                \
	4096 /* keys that have no series now, but keep their totals in case they return */

/* A key with no task left gives up its place to a live one at once, and to any other after this. */
#define RETIRE_AFTER_NS (3600 * NS_PER_S)

/* How many intervals added something other than a whole count to a series, for one status. */
struct mark {
	const char *status;
	uint64_t intervals;
};

struct marks {
	struct mark *items;
	size_t count;
};

struct counter {
	char *event;
	enum scope scope;
	bool counted; /* ever */
	double total;
	struct accumulator interval; /* for its coverage */
	bool lacks_unknown_share;    /* in that interval */
	struct marks marks;
};

/* All the series of one row's key. */
struct family {
	char *labels;
	double cpu_seconds;
	struct marks cpu_marks;
	struct counter *counters;
	size_t count;
	uint64_t ran_round, alive_round; /* the last intervals in which it ran, and had a task */
	uint64_t ran_ns;
	UT_hash_handle hh;
};

struct state {
	struct family *families, *retired;
	struct family machine;
	uint64_t round;
	bool alive_known, full; /* in this interval */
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
	char *labels, number[16] = "other", unit[CGROUP_LABEL_MAX];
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
		put_label(file, "unit", cgroup_label(key, unit));
	}
	fclose(file);
	return labels;
}

static void clear_family(struct family *family)
{
	for (size_t i = 0; i < family->count; i++) {
		free(family->counters[i].event);
		free(family->counters[i].marks.items);
	}
	free(family->cpu_marks.items);
	free(family->counters);
	free(family->labels);
}

static struct family *find(struct family *families, const char *labels)
{
	struct family *family;

	HASH_FIND(hh, families, labels, strlen(labels), family);
	return family;
}

static void put_in(struct family **families, struct family *family)
{
	HASH_ADD_KEYPTR(hh, *families, family->labels, strlen(family->labels), family);
}

static struct family *take_out(struct family **families, struct family *family)
{
	HASH_DEL(*families, family); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	return family;
}

static void drop_oldest(struct family **families)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash has moved the head on */
	struct family *oldest = take_out(families, *families);

	clear_family(oldest);
	free(oldest);
}

static void mark_alive(struct state *state, const struct row *row, enum row_by by)
{
	AUTO_FREE char *labels = labels_of(row, by);
	struct family *family = find(state->families, labels);

	if (family)
		family->alive_round = state->round;
}

static void mark_all_alive(struct state *state, const struct table *table)
{
	const struct frame *frame = table->frame;
	bool cpus = table->settings.by == BY_CPU;

	mark_alive(state, NULL, table->settings.by);
	for (size_t i = 0; i < (cpus ? frame->cpu_count : frame->row_count); i++) {
		const struct row *row = cpus ? frame->cpus[i] : frame->rows[i];

		if (!row->exited || row->ran)
			mark_alive(state, row, table->settings.by);
	}
	for (size_t i = 0; table->settings.by == BY_CGROUP && i < frame->cgroups.count; i++)
		mark_alive(state, frame->cgroups.items[i], BY_CGROUP);
	state->alive_known = true;
}

/* Returns the key that has been dead for longest, or NULL. Its last counts have been written. */
static struct family *longest_dead(const struct state *state)
{
	struct family *found = NULL;

	for (struct family *family = state->families; family; family = family->hh.next)
		if (family->alive_round != state->round && family->ran_round != state->round &&
		    (!found || family->ran_round < found->ran_round))
			found = family;
	return found;
}

static void retire(struct state *state, struct family *family, enum row_by by)
{
	put_in(&state->retired, take_out(&state->families, family));
	/* A command can come back, but a PID that does is another process's. */
	if (HASH_COUNT(state->retired) > (row_by_kinds[by].aggregate ? RETIRED_MAX : 0))
		drop_oldest(&state->retired);
}

/* Whether its task has exited or, for an aggregate, all of its tasks have. */
static bool is_over(const struct row *row)
{
	return row->exited || row->state == 'X';
}

static bool make_room(struct state *state, const struct table *table, const struct row *row)
{
	if (HASH_COUNT(state->families) < KEYS_MAX)
		return true;
	if (!state->alive_known)
		mark_all_alive(state, table);

	struct family *dead = state->full ? NULL : longest_dead(state);

	state->full = !dead;
	if (!dead || (is_over(row) && dead->ran_ns + RETIRE_AFTER_NS > table->frame->time_ns))
		return false;
	retire(state, dead, table->settings.by);
	return true;
}

/* Without a row, or without room for its key, returns the "other" series. */
static struct family *family_of(struct state *state, const struct table *table,
				const struct row *row)
{
	AUTO_FREE char *labels = labels_of(row, table->settings.by);
	struct family *family = find(state->families, labels);

	if (!family && (!row || make_room(state, table, row))) {
		family = find(state->retired, labels);
		if (family) {
			take_out(&state->retired, family);
		} else {
			family = xcalloc(1, sizeof(*family));
			family->labels = xstrdup(labels);
		}
		put_in(&state->families, family);
	}
	return family ? family : family_of(state, table, NULL);
}

static void add_mark(struct marks *marks, const struct cell *cell)
{
	const char *status = cell_status_name(cell);
	size_t at = 0;

	if (text_equal(status, status_name(STATUS_OK)) || cell->status == STATUS_IDLE ||
	    cell->status == STATUS_UNSUPPORTED)
		return;
	while (at < marks->count && !text_equal(marks->items[at].status, status))
		at++;
	if (at == marks->count)
		APPEND(marks->items, marks->count, (struct mark){ .status = status });
	marks->items[at].intervals++;
}

/* An event that was never counted gets no series, as that would read 0. */
static void add_events(struct family *family, const struct frame *frame, const struct row *row)
{
	const struct layout *layout = frame->layout;

	for (size_t i = 0; i < layout->set->event_count; i++) {
		const struct layout_event *event = &layout->events[i];
		struct reading reading = frame_reading(frame, row, event->slot);
		size_t at = 0;

		while (at < family->count &&
		       (family->counters[at].scope != event->scope ||
			!text_equal(family->counters[at].event, layout->set->events[i].name)))
			at++;
		if (at == family->count && reading.status != STATUS_IDLE &&
		    reading.status != STATUS_UNSUPPORTED)
			APPEND(family->counters, family->count,
			       (struct counter){ .event = xstrdup(layout->set->events[i].name),
						 .scope = event->scope });
		if (at == family->count)
			continue;

		struct counter *counter = &family->counters[at];
		struct cell cell = cell_of_event(frame, row, event->slot);

		counter->counted |= reading.status == STATUS_OK;
		counter->total += counter->counted ? layout_value(event, reading.count) : 0;
		counter->lacks_unknown_share |= !cell_has_coverage(&cell);
		accumulator_add(&counter->interval, &reading);
		add_mark(&counter->marks, &cell);
	}
}

/* A row of which nothing is known gets no series, as that would read 0. */
static bool has_figures(const struct row *row)
{
	return row_is_active(row) && row->kind != ROW_IDLE &&
	       !(row->cpu_unknown && !row->cpu_ns && row_uncounted(row));
}

/* Wall time passes for a key whose tasks all sleep. It gets no new series for that. */
static void add_sleepers(struct state *state, const struct table *shown)
{
	struct settings settings = shown->settings;

	settings.idle = true;

	struct table *table = table_new(shown->frame, &settings);

	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->lines[i].row;
		AUTO_FREE char *labels =
			row_is_active(row) || is_over(row) ? NULL : labels_of(row, settings.by);
		struct family *family = labels ? find(state->families, labels) : NULL;

		if (family)
			add_events(family, table->frame, row);
	}
	table_free(table);
}

static void add_table(struct state *state, const struct table *table)
{
	state->round++;
	state->alive_known = state->full = false;
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->lines[i].row;
		struct family *family = has_figures(row) ? family_of(state, table, row) : NULL;

		if (!family)
			continue;
		family->ran_round = state->round;
		family->ran_ns = table->frame->time_ns;
		family->cpu_seconds += to_seconds(row->cpu_ns);
		add_mark(&family->cpu_marks, (struct cell[]){ cell_of_cpu(table->frame, row) });
		add_events(family, table->frame, row);
	}
	if (table->frame->layout->accounts &
	    (ACCOUNT_BIT(ACCOUNT_BLOCKED) | ACCOUNT_BIT(ACCOUNT_DURATION)))
		add_sleepers(state, table);
	if (table->frame->machine)
		add_events(&state->machine, table->frame, table->frame->machine);
}

static void put_heading(FILE *file, const char *name, const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		text_ends(name, "_total") ? "counter" : "gauge");
}

static void start_series(FILE *file, const char *name, const struct family *family,
			 const char *event)
{
	fprintf(file, "%s{%s%s", name, family->labels ? family->labels : "",
		family->labels ? "," : "");
	put_label(file, "event", event);
}

static void put_totals(FILE *file, const char *name, const struct family *family)
{
	for (const struct counter *counter = family->counters;
	     counter < family->counters + family->count; counter++) {
		if (!counter->counted)
			continue;
		start_series(file, name, family, counter->event);
		fprintf(file, ",scope=\"%s\"} %.17g\n", scope_name(counter->scope), counter->total);
	}
}

static void put_coverage(FILE *file, struct family *family)
{
	for (struct counter *counter = family->counters; counter < family->counters + family->count;
	     counter++) {
		struct reading reading = accumulator_finish(&counter->interval);

		if (counter->counted && status_has_coverage(reading.status) &&
		    !counter->lacks_unknown_share) {
			start_series(file, "pmtop_coverage_ratio", family, counter->event);
			fprintf(file, "} %.6g\n", reading_coverage(&reading));
		}
		counter->interval = (struct accumulator){ 0 };
		counter->lacks_unknown_share = false;
	}
}

/* The heading comes before the first, so that a file without marks has no word of them. */
static void put_marks(FILE *file, const struct family *family, const char *event,
		      const struct marks *marks, bool *any)
{
	for (const struct mark *mark = marks->items; mark < marks->items + marks->count; mark++) {
		if (!*any)
			put_heading(
				file, "pmtop_inexact_intervals_total",
				"Refreshes at which a count was missing, a bound or approximate.");
		*any = true;
		start_series(file, "pmtop_inexact_intervals_total", family, event);
		fprintf(file, ",status=\"%s\"} %" PRIu64 "\n", mark->status, mark->intervals);
	}
}

static void put_family_marks(FILE *file, const struct family *family, bool *any)
{
	put_marks(file, family, "cpu_seconds", &family->cpu_marks, any);
	for (size_t i = 0; i < family->count; i++)
		put_marks(file, family, family->counters[i].event, &family->counters[i].marks, any);
}

static void write_interval(struct output *output, const struct table *table)
{
	struct state *state = output->state =
		output->state ? output->state : xcalloc(1, sizeof(*state));
	FILE *file = output->file;
	bool any_marks = false;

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
	for (const struct family *family = state->families; family; family = family->hh.next)
		put_family_marks(file, family, &any_marks);
	put_family_marks(file, &state->machine, &any_marks);
	if (state->machine.count)
		put_heading(file, "pmtop_machine_events_total",
			    "Machine-wide events since pmtop started, in their own units.");
	put_totals(file, "pmtop_machine_events_total", &state->machine);
	put_heading(file, "pmtop_uncounted_processes",
		    "Processes that ran without counters in the last interval.");
	fprintf(file, "pmtop_uncounted_processes %zu\n", table->frame->uncounted);
	if (!output->all_missed)
		return;
	put_heading(file, "pmtop_missed_writes_total",
		    "Refreshes at which this file could not be written.");
	fprintf(file, "pmtop_missed_writes_total %" PRIu64 "\n", output->all_missed);
}

static void free_state(void *context)
{
	struct state *state = context;

	while (state->families)
		drop_oldest(&state->families);
	while (state->retired)
		drop_oldest(&state->retired);
	clear_family(&state->machine);
	free(state);
}

const struct format format_prometheus = { .name = "prometheus",
					  .for_programs = true,
					  .replaces_file = true,
					  .interval = write_interval,
					  .free_state = free_state };
