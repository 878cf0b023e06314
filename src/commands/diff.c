/* pmtop diff: what changed between two recordings. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/report.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/model/profile_sum.h"
#include "pmtop/output/difference_report.h"
#include "pmtop/view/table/table_total.h"

/* Adds up one file. */
struct side_sink {
	struct sink sink;
	struct recorded *side;
	struct settings settings;
	struct table_total tables;
	struct profile_sum profiles;
	uint64_t counted_ns; /* the time that is in `tables` */
	uint64_t added, left_out, summaries;
};

/* A file that was rotated ends with the summary too, but lacks the first intervals. */
static bool covers(uint64_t counted_ns, const struct frame *summary)
{
	return counted_ns && summary->span_ns <= counted_ns + counted_ns / 100 + 100 * NS_PER_MS;
}

/* The first frame gives the target. Runs that were appended may have had another. */
static bool has_same_target(struct recorded *self, const struct engine *engine, bool is_first)
{
	struct recorded_target target = engine_target(engine);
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

/* Only frames of the same kind, target and events as the first are added. */
static bool add(struct sink *sink, struct run *run, struct frame *frame)
{
	struct side_sink *self = (struct side_sink *)sink;
	struct recorded *side = self->side;
	struct table_total *tables = &self->tables;

	side->whole_run = frame->profile
				  ? frame->profile->ended
				  : frame_is_summary(frame) && covers(self->counted_ns, frame);
	self->summaries += frame_is_summary(frame);
	if (frame_is_summary(frame))
		return true;

	bool fits =
		has_same_target(side, run->engine, !self->added) &&
		(frame->profile
			 ? !self->counted_ns && add_profile(&self->profiles, frame->profile)
			 : (self->counted_ns || !self->added) && table_total_fits(tables, frame));

	if (fits)
		recorded_target_observe(&side->target, frame);
	if (fits && !frame->profile) {
		self->counted_ns = add_capped(self->counted_ns, frame->span_ns);
		table_total_add(tables, frame, &self->settings);
		short_lives_add(&side->short_lives, frame, self->settings.by);
	}
	self->added += fits;
	self->left_out += !fits;
	return true;
}

static void add_up(struct side_sink *self, struct run *run)
{
	const struct file_facts *file = engine_file(run->engine);
	struct recorded *side = self->side;

	run_feed(run, &self->sink);
	if (self->left_out)
		error_warn("%s: left out %" PRIu64
			   " interval%s of other events or targets; cut the part to "
			   "compare with -r, --from, --to and -w",
			   run->options->read_path, self->left_out, text_plural(self->left_out));
	side->whole_run &= !self->left_out && self->summaries <= 1 && !file->lacks_start;
	side->cpu = xstrdup(file->cpu_id);
	side->table = table_total_finish(&self->tables, &self->settings);
	side->profile = profile_sum_report(&self->profiles, false);
	profile_sum_clear(&self->profiles);
}

static bool read_side(struct recorded *side, const struct run *given, const char *path,
		      struct error *error)
{
	struct options options = *given->options;
	struct settings as_recorded = *options.settings;
	struct side_sink self = { { .take = add }, side, .settings = as_recorded };
	struct run run = run_make(&options, given->config);

	self.profiles.figures.detail.no_inline = options.no_inline;
	options.read_path = path;
	options.settings = &as_recorded;
	options.batch = options.total = true;
	self.settings.by = OPTIONS_GAVE(&options, by) ? self.settings.by : BY_COMMAND;
	self.settings.idle = self.settings.forest = self.settings.tree_on_top = false;

	bool opened = run_open_file(&run, &(struct engine_options){ .pass_through = true }, error);

	if (opened)
		add_up(&self, &run);
	run_close(&run);
	return opened && (side->table || side->profile ||
			  error_fail(error, "%s holds no interval; record for longer", path));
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
	char note[sizeof(error->text)];

	if (sides[BEFORE].profile && sides[AFTER].profile && OPTIONS_GAVE(options, by))
		return error_usage(error, "profiles are matched by function; drop --by");

	bool good = difference_init(&difference, sides, sort, error) &&
		    report_open(&report, options, error);

	if (good) {
		FILE *file = destination_begin(&report.destination);

		(report.json ? difference_print_json : difference_print_text)(file, &difference);
		good = report_close(&report, file, error);
	}
	/* A table on the terminal has just ended with the notes. */
	if (good && (report.json || !options_prints_to_stdout(options) || !isatty(STDOUT_FILENO)))
		for (size_t i = 0; difference_note(&difference, i, note, sizeof(note)); i++)
			error_warn("%s", note);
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
	return true;
}

bool command_diff(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	struct recorded sides[SIDE_COUNT] = { 0 };
	bool good = check_flags(options, error) &&
		    read_side(&sides[BEFORE], run, options->words.items[1], error) &&
		    read_side(&sides[AFTER], run, options->words.items[2], error) &&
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
