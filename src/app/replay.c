#include "pmtop/app/replay.h"

#include "pmtop/base/text.h"
#include "pmtop/cli/setup.h"
#include "pmtop/pmu/inventory.h"
#include "pmtop/sys/clock.h"

#define HISTORY_STEPS 60
#define HISTORY_BUDGET_NS (20 * NS_PER_MS)

struct frame *replay_step(struct replay *replay, bool forward)
{
	struct frame *frame = reader_step(replay->reader, forward);

	if (!frame)
		return NULL;
	if (forward && replay->current && replay->settings->sticky && !replay->recorded_sticky)
		frame_keep_exited(frame, replay->current);
	frame_unref(replay->current);
	replay->current = frame;
	/* It may still be being recorded. */
	replay->timeline.span.last = MAX(replay->timeline.span.last, frame->time_ns);
	return frame;
}

static void seek(struct replay *replay, uint64_t time_ns)
{
	reader_seek(replay->reader, time_ns);
	frame_unref(replay->current);
	replay->current = NULL;
}

/* An event that was recorded is spelt right, even if this machine has never heard of it. */
static bool check_metric(const struct eventset *recorded, const char *definition,
			 struct error *error)
{
	struct eventset *set = eventset_copy(recorded);
	bool valid = eventset_define_metric(set, definition, error);

	for (size_t i = recorded->event_count; valid && i < set->event_count; i++)
		valid = inventory_check(set->events[i].spec, error);
	eventset_unref(set);
	return valid;
}

bool replay_add_metric(struct replay *replay, const char *definition, struct error *error)
{
	if (!check_metric(replay->current->layout->set, definition, error))
		return false;
	reader_add_metric(replay->reader, definition);
	return true;
}

static void adopt_view(struct replay *replay, const struct options *options)
{
	struct settings *settings = replay->settings, recorded = *settings;

	reader_view(replay->reader, &recorded);
	replay->recorded_sticky = recorded.sticky;
	if (!options->by_given)
		settings->by = recorded.by == BY_TREE && !options->batch ? BY_PROCESS : recorded.by;
	if (!options->sort_given) {
		text_copy(settings->sort, sizeof(settings->sort), recorded.sort);
		settings->reverse = recorded.reverse || options->reverse_given;
	}
	settings->forest = recorded.forest;
	settings->idle |= recorded.idle;
	settings->selection.cmdline |= recorded.selection.cmdline;
}

static bool check_rows(const struct frame *frame, const struct options *options,
		       struct error *error)
{
	enum row_by by = options->settings->by;
	const char *flag = by == BY_THREAD && !frame->threads		     ? "-H"
			   : by == BY_CPU && !frame->whole_machine	     ? "-a"
			   : by == BY_TREE && frame->total->kind != ROW_TREE ? "-- COMMAND"
									     : NULL;

	return !flag || error_usage(error, "the recording has no rows by %s; record with %s",
				    settings_by_name(by), flag);
}

/* Whether the flags make sense for the frame that the replay is at. */
static bool check_flags(const struct replay *replay, const struct options *options,
			struct error *error)
{
	struct eventset *set = eventset_copy(replay->current->layout->set);
	bool valid = check_rows(replay->current, options, error);

	for (size_t i = 0; valid && i < options->metrics.count; i++)
		valid = (check_metric(set, options->metrics.items[i], error) &&
			 eventset_define_metric(set, options->metrics.items[i], error)) ||
			error_prefix(error, "-m '%.100s': ", options->metrics.items[i]);
	valid = valid && (!options->sort_given || setup_check_sort(set, replay->settings, error));
	eventset_unref(set);
	return valid;
}

bool replay_open(struct replay *replay, const struct options *options, struct error *error)
{
	struct timespan *span = &replay->timeline.span;
	uint64_t from = 0;

	*replay = (struct replay){ .reader = reader_new(options->read_path, error),
				   .settings = options->settings };
	if (!replay->reader)
		return false;
	if (!replay_step(replay, true))
		return reader_warning(replay->reader, error)
			       ? false
			       : error_fail(error, "%s holds no interval; record for longer",
					    options->read_path);
	replay->timeline.machine = reader_machine(replay->reader);
	span->first = span->now = replay->current->time_ns;
	adopt_view(replay, options);

	/* The set may change on the way, so the flags need fit only one end. */
	bool valid = check_flags(replay, options, error);

	seek(replay, UINT64_MAX);
	valid = (replay_step(replay, false) && check_flags(replay, options, error)) || valid;
	for (size_t i = 0; i < options->metrics.count; i++)
		reader_add_metric(replay->reader, options->metrics.items[i]);
	if (!valid || (options->from && !time_spec_parse(options->from, span, &from, error)))
		return false;
	if (from > span->last)
		return error_usage(error, "the recording ends before %s; give an earlier time",
				   options->from);
	seek(replay, from);
	return true;
}

void replay_close(struct replay *replay)
{
	frame_unref(replay->current);
	reader_free(replay->reader);
}

void replay_jump(struct replay *replay, struct tui *tui, uint64_t time_ns)
{
	struct frame *earlier[HISTORY_STEPS];
	uint64_t deadline = clock_now() + HISTORY_BUDGET_NS;
	size_t count = 0;

	time_ns = MIN(time_ns, replay->timeline.span.last);
	seek(replay, time_ns);
	while (count < HISTORY_STEPS && (!count || clock_now() < deadline) &&
	       (earlier[count] = reader_step(replay->reader, false)))
		count++;
	tui_forget(tui);
	while (count--) {
		tui_show(tui, earlier[count]);
		frame_unref(earlier[count]);
	}
	seek(replay, time_ns);
	/* A summary has no rows to show. */
	if ((replay_step(replay, true) && replay->current->exit_status < 0) ||
	    replay_step(replay, false))
		tui_show(tui, replay->current);
}

bool replay_print(struct replay *replay, const struct options *options, struct error *error)
{
	uint64_t left = options->iterations ? options->iterations : UINT64_MAX;
	struct output output;
	struct error other;
	bool good = output_open(&output, options->format, options->output_path, error);

	for (struct frame *frame = NULL; good && left; left -= frame->exit_status < 0) {
		frame = replay_step(replay, true);
		if (reader_warning(replay->reader, &other))
			error_print(&other);
		if (!frame)
			break;

		struct table *table = table_new(frame, replay->settings);

		good = output_table(&output, table, error);
		table_free(table);
	}
	return (output_close(&output, good ? error : &other) && good) || output.closed_by_reader;
}
