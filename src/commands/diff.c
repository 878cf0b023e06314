/* pmtop diff: what changed between two recordings. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/flags/replay_setup.h"
#include "commands/report.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/model/profile_sum.h"
#include "pmtop/output/difference_report.h"
#include "pmtop/sources/recording/target_codec.h"
#include "pmtop/view/table/table_total.h"

/* A file that was rotated ends with the summary too, but lacks the first intervals. */
static bool covers(const struct table_total *tables, const struct frame *summary)
{
	return tables->frames.head &&
	       summary->span_ns <= tables->frames.head->span_ns +
					   tables->frames.head->span_ns / 100 + 100 * NS_PER_MS;
}

/* The first frame gives the target. Runs that were appended may have had another. */
static bool has_same_target(struct recorded *self, const struct reader *reader,
			    const struct frame *frame, bool is_first)
{
	struct recorded_target target = decode_target(reader_target(reader), frame);
	bool same = is_first || recorded_target_equal(&self->target, &target);

	if (is_first)
		self->target = target;
	else
		recorded_target_clear(&target);
	return same;
}

static bool add_profile(struct profile_sum *sum, const struct profile *profile)
{
	return (!sum->figures.layout ||
		sum->figures.layout->user_only == profile->layout->user_only) &&
	       profile_sum_add(sum, profile);
}

/* Adds up the frames that are of the same kind, target and events as the first. */
static void add_up(struct recorded *self, struct reader *reader, const struct settings *settings,
		   const char *path)
{
	struct table_total tables = { 0 };
	struct profile_sum profiles = { 0 };
	uint64_t added = 0, left_out = 0, runs = 0;
	struct error warning;

	for (struct frame *frame; (frame = reader_step(reader, true)); frame_unref(frame)) {
		if (reader_warning(reader, &warning))
			error_print(&warning);
		self->whole_run = frame->profile
					  ? frame->profile->ended
					  : frame_is_summary(frame) && covers(&tables, frame);
		runs += frame_is_summary(frame);
		if (frame_is_summary(frame))
			continue;

		bool fits = has_same_target(self, reader, frame, !added) &&
			    (frame->profile
				     ? !tables.frames.head && add_profile(&profiles, frame->profile)
				     : (tables.frames.head || !added) &&
					       table_total_fits(&tables, frame));

		if (fits)
			recorded_target_observe(&self->target, frame);
		if (fits && !frame->profile) {
			table_total_add(&tables, frame, settings);
			short_lives_add(&self->short_lives, frame, settings->by);
		}
		added += fits;
		left_out += !fits;
	}
	if (reader_warning(reader, &warning))
		error_print(&warning);
	if (left_out)
		error_warn("%s: left out %" PRIu64
			   " interval%s of other events or targets; cut the part to "
			   "compare with -r, --from, --to and -w",
			   path, left_out, text_plural(left_out));
	self->whole_run &= !left_out && runs <= 1 &&
			   !json_is_true(json_object_get(reader_header(reader), "excerpt"));
	self->cpu = xstrdup(json_string_value(
		json_object_get(json_object_get(reader_header(reader), "machine"), "cpu")));
	self->table = table_total_finish(&tables, settings);
	self->profile = profile_sum_report(&profiles, false);
	profile_sum_clear(&profiles);
}

static bool read_recording(struct recorded *self, const struct options *given, const char *path,
			   struct error *error)
{
	struct settings settings = *given->settings, as_recorded = settings;
	struct options options = *given;
	struct replay_setup replay;

	options.read_path = path;
	options.settings = &as_recorded;
	options.total = true;
	settings.by = OPTIONS_GAVE(given, by) ? settings.by : BY_COMMAND;
	settings.idle = settings.forest = settings.tree_on_top = false;

	bool opened = replay_setup_open(&replay, &options, error);

	if (opened)
		add_up(self, replay.reader, &settings, path);
	reader_free(replay.reader);
	return opened && (self->table || self->profile ||
			  error_fail(error, "%s holds no interval; record for longer", path));
}

static void warn_of_notes(const struct difference *difference)
{
	struct error note;

	for (size_t i = 0; difference_note(difference, i, note.text, sizeof(note.text)); i++)
		error_warn("%s", note.text);
}

static void warn_of_unstated(const struct recorded sides[SIDE_COUNT], const struct options *options)
{
	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		if (!sides[side].target.stated && sides[side].target.kind != TARGET_COMMAND)
			error_warn(
				"%s does not say whether -p, -t, -u or --filter narrowed it, and "
				"is taken to be like the other; if it isn't, record it again",
				options->words.items[1 + side]);
}

static bool print(const struct recorded sides[SIDE_COUNT], const struct options *options,
		  struct error *error)
{
	const char *sort = OPTIONS_GAVE(options, sort) ? options->settings->sort : NULL;
	struct difference difference;
	struct report report;

	if (sides[BEFORE].profile && sides[AFTER].profile && OPTIONS_GAVE(options, by))
		return error_usage(error, "profiles are matched by function; drop --by");

	bool good = difference_init(&difference, sides, sort, error) &&
		    report_open(&report, options, error);

	if (good) {
		FILE *file = report_begin(&report);

		(report.json ? difference_print_json : difference_print_text)(file, &difference);
		good = report_close(&report, file, error);
	}
	/* A table on the terminal has just ended with them. */
	if (good && (report.json || !options_prints_to_stdout(options) || !isatty(STDOUT_FILENO)))
		warn_of_notes(&difference);
	if (good && !*difference.unlike)
		warn_of_unstated(sides, options);
	difference_free(&difference);
	return good;
}

static bool check_flags(const struct options *options, struct error *error)
{
	enum row_by by = options->settings->by;

	if (options->words.count != 3)
		return error_usage(error,
				   "diff needs two recordings, as in: pmtop diff BEFORE AFTER");
	if (OPTIONS_GAVE(options, by) && by != BY_COMMAND && by != BY_USER && by != BY_CGROUP)
		return error_usage(
			error,
			"diff matches rows --by command, user or cgroup; choose one of those");
	if (files_are_same(options->output_path, options->words.items[1]) ||
	    files_are_same(options->output_path, options->words.items[2]))
		return error_usage(error, "-o would overwrite a recording; choose another name");
	if (options->from || options->to || options->iterations || options->cgroup_given ||
	    !selection_is_all(&options->settings->selection))
		return error_usage(error, "diff takes all of each recording; to compare parts, cut "
					  "them first with -r, --from, --to and -w");
	return options_check_only(options, "by metric sort config batch format json output", error);
}

bool command_diff(const struct options *options, UNUSED const struct config *config,
		  struct error *error)
{
	struct recorded sides[SIDE_COUNT] = { 0 };
	bool good = check_flags(options, error) &&
		    read_recording(&sides[BEFORE], options, options->words.items[1], error) &&
		    read_recording(&sides[AFTER], options, options->words.items[2], error) &&
		    print(sides, options, error);

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		table_free(sides[side].table);
		profile_free(sides[side].profile);
		free(sides[side].cpu);
		recorded_target_clear(&sides[side].target);
		short_lives_clear(&sides[side].short_lives);
	}
	return good;
}
