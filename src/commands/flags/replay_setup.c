#include "commands/flags/replay_setup.h"

#include "commands/flags/set_setup.h"
#include "commands/flags/unused_flags.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/event_check.h"

bool replay_setup_check_metric(const struct eventset *recorded, const char *definition,
			       struct error *error)
{
	struct eventset *set = eventset_copy(recorded);
	bool valid = eventset_define_metric(set, definition, error);

	/* An event that was recorded is spelt right, even if this machine has never heard of it. */
	for (size_t i = recorded->event_count; valid && i < set->event_count; i++)
		valid = event_check(set->events[i].spec, error);
	eventset_unref(set);
	return valid;
}

static void adopt_view(const struct engine *engine, const struct options *options)
{
	struct settings *settings = options->settings, recorded = *settings;

	engine_restore_view(engine, &recorded);
	settings->sticky |= recorded.sticky;
	/* Prometheus has a default of its own. */
	if (!OPTIONS_GAVE(options, by) && options->format != &format_prometheus)
		settings->by = recorded.by == BY_TREE && !options->batch ? BY_PROCESS : recorded.by;
	if (!OPTIONS_GAVE(options, sort)) {
		text_copy(settings->sort, sizeof(settings->sort), recorded.sort);
		settings->reverse = recorded.reverse || OPTIONS_GAVE(options, reverse);
		settings->forest = recorded.forest;
	}
	/* On the screen, i shows the sleepers of a recording that lists them apart. */
	settings->idle = recorded.idle || OPTIONS_GAVE(options, idle) ||
			 (settings->idle && !row_by_kinds[recorded.by].single_task);
	settings->selection.cmdline |= recorded.selection.cmdline;
}

static bool check_rows(const struct frame *frame, enum row_by by, struct error *error)
{
	const char *flag = by == BY_THREAD && !frame->threads		     ? "-H"
			   : by == BY_CPU && !frame->whole_machine	     ? "-a"
			   : by == BY_TREE && frame->total->kind != ROW_TREE ? "-- COMMAND"
									     : NULL;

	return !flag || error_usage(error, "the recording has no rows by %s; record with %s",
				    row_by_kinds[by].name, flag);
}

static bool wants_profiles(const struct options *options)
{
	return options->profile || options->call_graph || options->lines || options->assembly ||
	       options->no_inline;
}

static bool has_syscalls(const struct frame *frame)
{
	for (size_t i = 0; i < frame->row_count; i++)
		if (frame->rows[i]->syscalls)
			return true;
	return frame->total && frame->total->syscalls;
}

static bool check_kind(const struct frame *frame, const struct options *options,
		       struct error *error)
{
	if (options->syscalls && !has_syscalls(frame))
		return error_usage(
			error, "the recording has no system calls; record with --syscalls -w FILE");
	if (!frame->profile)
		return wants_profiles(options) ? error_usage(error, "the recording has no profile; "
								    "record with --profile -w FILE")
					       : check_rows(frame, options->settings->by, error);
	if (!options->format->profile)
		return error_usage(
			error,
			"the recording is a profile; use the format table, json, folded or pprof");
	if (OPTIONS_GAVE(options, by) && options->settings->by == BY_THREAD &&
	    !frame->profile->detail.by_thread)
		return error_usage(error, "the recording has no names of threads; record with "
					  "--profile -H, or use --by command");
	if (OPTIONS_GAVE(options, by) && options->settings->by == BY_COMMAND &&
	    frame->profile->detail.by_thread)
		return error_usage(error, "the recording has the names of threads in place of "
					  "commands; use -H, or record without it");
	return (selection_is_all(&options->settings->selection)) ||
	       error_usage(error, "a recorded profile can't be narrowed; drop -p, -u, -G and "
				  "--filter, and use --by command");
}

static bool check_flags(const struct frame *frame, const struct options *options,
			struct error *error)
{
	struct eventset *set = eventset_copy(frame->layout->set);
	bool valid = check_kind(frame, options, error);

	for (size_t i = 0; valid && i < options->metrics.count; i++)
		valid = (replay_setup_check_metric(set, options->metrics.items[i], error) &&
			 eventset_define_metric(set, options->metrics.items[i], error)) ||
			error_prefix(error, "-m '%.100s': ", options->metrics.items[i]);
	valid = valid && (!OPTIONS_GAVE(options, sort) ||
			  (frame->profile ? setup_check_profile_sort(options, set, error)
					  : setup_check_sort(set, options, error)));
	eventset_unref(set);
	return valid;
}

/* The set may change during a recording, so the flags need to fit only its first or last frame. */
static bool check_ends(struct replay_setup *setup, struct engine *engine,
		       const struct options *options, struct error *error)
{
	struct frame *first = engine_peek(engine, false);

	if (!first)
		return !engine_take_warning(engine, error) &&
		       error_fail(error, "%s holds no interval; record for longer",
				  options->read_path);
	setup->of_profiles =
		wants_profiles(options) || (first->profile && options->format->profile);
	if (!first->profile)
		adopt_view(engine, options);

	struct frame *last = engine_peek(engine, true);
	bool valid = check_flags(first, options, error);
	struct error repeated;

	valid = (last && check_flags(last, options, error)) || valid;
	/* The replay itself warns of what it skips. */
	engine_take_warning(engine, &repeated);
	frame_unref(first);
	frame_unref(last);
	return valid;
}

/* In --to, +5m counts from the start of the replay. */
static bool parse_end(struct replay_setup *setup, const struct options *options,
		      struct error *error)
{
	setup->to = UINT64_MAX;
	return !options->to ||
	       (time_spec_parse(options->to, &setup->span,
				&(struct time_origins){ MAX(setup->from, setup->span.first),
							setup->span.last },
				&setup->to, error) &&
		(setup->to >= MAX(setup->from, setup->span.first) ||
		 error_usage(error, "the replay starts after %s; give a later time", options->to)));
}

bool replay_setup_open(struct replay_setup *setup, struct engine *engine,
		       const struct options *options, struct error *error)
{
	*setup = (struct replay_setup){ .span = engine_file(engine)->span };
	if (!check_ends(setup, engine, options, error) ||
	    (options->from &&
	     !time_spec_parse(options->from, &setup->span,
			      &(struct time_origins){ setup->span.first, setup->span.last },
			      &setup->from, error)))
		return false;
	if (setup->from > setup->span.last)
		return error_usage(error, "the recording ends before %s; give an earlier time",
				   options->from);
	if (!parse_end(setup, options, error))
		return false;
	if (!options->words.count)
		unused_flags_warn(options, setup->of_profiles);
	for (size_t i = 0; i < options->metrics.count; i++)
		engine_add_metric(engine, options->metrics.items[i]);
	engine_skip_to(engine, setup->from);
	return true;
}
