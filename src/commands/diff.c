/* pmtop diff: what changed between two recordings. */
#include <inttypes.h>

#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/cli/replay_setup.h"
#include "pmtop/commands/commands.h"
#include "pmtop/commands/report.h"
#include "pmtop/model/profile_sum.h"
#include "pmtop/output/difference.h"
#include "pmtop/view/table_total.h"

/* All of one recording. It has either a table or a profile. */
struct recorded {
	struct table *table;
	struct profile *profile;
	bool whole_run; /* of a command or a target, to its end */
};

/* A file that was rotated ends with the summary too, but lacks the first intervals. */
static bool covers(const struct table_total *tables, const struct frame *summary)
{
	return tables->frame && summary->span_ns <= tables->frame->span_ns +
							    tables->frame->span_ns / 100 +
							    100 * NS_PER_MS;
}

/* Adds up the frames that are of the same kind and events as the first. */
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

		bool fits = frame->profile
				    ? !tables.frame && profile_sum_add(&profiles, frame->profile)
				    : (tables.frame || !added) && table_total_fits(&tables, frame);

		if (fits && !frame->profile)
			table_total_add(&tables, frame, settings);
		added += fits;
		left_out += !fits;
	}
	if (reader_warning(reader, &warning))
		error_print(&warning);
	if (left_out)
		error_warn("%s: left out %" PRIu64 " interval%s of other events; cut the part to "
			   "compare with -r, --from, --to and -w",
			   path, left_out, text_plural(left_out));
	self->whole_run &= !left_out && runs <= 1 &&
			   !json_is_true(json_object_get(reader_header(reader), "excerpt"));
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

static bool print(const struct recorded *before, const struct recorded *after,
		  const struct options *options, struct error *error)
{
	const char *sort = OPTIONS_GAVE(options, sort) ? options->settings->sort : NULL;
	bool per_second = !before->whole_run || !after->whole_run;
	struct difference difference;
	struct report report;

	if (!before->table != !after->table)
		return error_usage(error, "only one of the recordings is a profile; record both "
					  "with --profile, or neither");

	if (before->profile && OPTIONS_GAVE(options, by))
		return error_usage(error, "profiles are matched by function; drop --by");

	bool good =
		(before->table
			 ? difference_of_tables(&difference,
						(struct table *[]){ before->table, after->table },
						per_second, sort, error)
			 : difference_of_profiles(
				   &difference,
				   (struct profile *[]){ before->profile, after->profile },
				   per_second, sort, error)) &&
		report_open(&report, options, error);

	if (good) {
		FILE *file = report_begin(&report);

		(report.json ? difference_print_json : difference_print_text)(file, &difference);
		good = report_close(&report, file, error);
	}
	if (good && *difference.left_out)
		error_warn("not compared, as the recordings did not both count them in the same "
			   "modes: %s; "
			   "record both with the same flags, as the same user",
			   difference.left_out);
	if (good && before->table &&
	    before->table->frame->whole_machine != after->table->frame->whole_machine)
		error_warn("only one recording was made with -a, so it has tasks that the other "
			   "lacks; "
			   "record both with the same flags");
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
		    print(&sides[BEFORE], &sides[AFTER], options, error);

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		table_free(sides[side].table);
		profile_free(sides[side].profile);
	}
	return good;
}
