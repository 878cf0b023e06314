/* pmtop compare: runs commands in turn, and tells their differences from noise. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "commands/commands.h"
#include "commands/flags/set_setup.h"
#include "commands/gate.h"
#include "commands/report.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/output/comparison_report.h"
#include "pmtop/sources/fixed/one_run.h"

#define DEFAULT_RUNS 10
#define BAR_WIDTH 30
#define BAR_EVERY_NS (100 * NS_PER_MS)

struct session {
	struct comparison comparison;
	struct plan *plan;
	wordexp_t *words; /* by command; unused where they go through the shell */
	size_t split;	  /* how many of them are filled in */
	uint64_t warmup;
	const char *left_orphans;    /* the first command that did; or NULL */
	uint64_t started, bar_drawn; /* the second is 0 until there is a bar */
};

static bool is_for_shell(const char *first_word)
{
	static const char *const own[] = { ":",	    ".",    "!",    "case",   "cd",    "command",
					   "eval",  "exec", "exit", "export", "for",   "if",
					   "read",  "set",  "type", "ulimit", "umask", "unset",
					   "until", "wait", "while" };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (text_equal(first_word, own[i]))
			return true;
	return strchr(first_word, '=');
}

/*
 * A shell costs about a millisecond, so there is none unless a command needs it. Then all get it.
 */
static bool split_commands(struct session *self, struct error *error)
{
	struct comparison *comparison = &self->comparison;

	self->words = xcalloc(comparison->command_count, sizeof(*self->words));
	while (!comparison->through_shell && self->split < comparison->command_count) {
		const char *command = comparison->commands[self->split];
		wordexp_t *words = &self->words[self->split];

		/* wordexp() knows no comments, and would give $$ and $? once for all runs. */
		if (strpbrk(command, "#$") || wordexp(command, words, WRDE_NOCMD)) {
			comparison->through_shell = true;
			continue;
		}
		self->split++;
		if (!words->we_wordc)
			return error_usage(error, "command %zu is empty; check its quotes",
					   self->split);
		comparison->through_shell = is_for_shell(words->we_wordv[0]);
	}
	return true;
}

static void draw_bar(struct session *self, uint64_t done, uint64_t all)
{
	uint64_t now = clock_now();
	char bar[BAR_WIDTH + 1] = "";

	if (now - self->bar_drawn < BAR_EVERY_NS || !isatty(STDERR_FILENO))
		return;
	self->bar_drawn = now;
	memset(bar, '#', BAR_WIDTH * done / all);
	fprintf(stderr, "\r[%-*s] run %" PRIu64 " of %" PRIu64, BAR_WIDTH, bar, done + 1, all);
	if (done)
		fprintf(stderr, ", %.0f s left   ",
			to_seconds(now - self->started) * (double)(all - done) / (double)done);
}

static struct cell exact(uint64_t value)
{
	return (struct cell){ .status = STATUS_OK, .value = (double)value, .coverage = 1 };
}

static bool run_once(struct session *self, size_t command, bool measured, struct error *error)
{
	char sh[] = "sh", flag[] = "-c", *text = xstrdup(self->comparison.commands[command]);
	char *shell[] = { sh, flag, text, NULL };
	struct one_run run;
	bool ran = one_run_count(
		&run, self->plan,
		self->comparison.through_shell ? shell : self->words[command].we_wordv, error);

	free(text);
	if (!ran)
		return false;

	int status = run.summary->exit_status;
	struct cell built_in[] = { [MEASURE_DURATION] = exact(run.summary->span_ns),
				   [MEASURE_USER_TIME] = exact(run.user_ns),
				   [MEASURE_SYSTEM_TIME] = exact(run.system_ns),
				   [MEASURE_PEAK_RSS] = exact(run.peak_rss_bytes) };

	built_in[MEASURE_PEAK_RSS].upper_bound = run.rss_is_bound;
	for (size_t i = MEASURE_USER_TIME; run.summary->usage_caveat && i < MEASURES_BUILT_IN;
	     i++) {
		built_in[i].caveat = run.summary->usage_caveat;
		built_in[i].lower_bound = true;
	}
	if (run.left_orphans && !self->left_orphans)
		self->left_orphans = self->comparison.commands[command];
	if (measured)
		comparison_add(&self->comparison, command, run.summary, built_in);
	frame_unref(run.summary);
	return !status || error_fail(error,
				     "'%.200s' failed with exit status %d, so nothing was "
				     "compared; run it alone to see why, or add '|| true' to it",
				     self->comparison.commands[command], status);
}

/* Each round starts with another command, so that none always follows the same one. */
static bool run_all(struct session *self, struct error *error)
{
	size_t count = self->comparison.command_count;
	uint64_t all = (self->warmup + self->comparison.runs) * count;
	bool good = true;

	self->started = clock_now();
	for (uint64_t done = 0; good && done < all; done++) {
		uint64_t round = done / count;

		draw_bar(self, done, all);
		good = run_once(self, (done + round) % count, round >= self->warmup, error);
	}
	if (self->bar_drawn)
		fprintf(stderr, "\r%79s\r", "");
	return good;
}

static void warn_of_outliers(const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->command_count; i++) {
		size_t outliers = comparison_outliers(comparison, i);

		if (!outliers)
			continue;
		error_warn("%zu of the %zu runs of '%.200s' took far more or less time than the "
			   "rest; stop other work, or raise --warmup",
			   outliers, comparison->runs, comparison->commands[i]);
	}
}

static bool run_and_report(struct session *self, const struct options *options, struct error *error)
{
	struct report report;

	if (!gate_check_limits(&self->comparison, &options->compare.limits, error) ||
	    !split_commands(self, error) || !report_open(&report, options, error))
		return false;

	FILE *file = run_all(self, error) ? report_begin(&report) : NULL;

	if (file)
		(report.json ? comparison_print_json : comparison_print_text)(file,
									      &self->comparison);
	if (!report_close(&report, file, error))
		return false;
	warn_of_outliers(&self->comparison);
	if (self->left_orphans)
		error_warn("'%.200s' left processes running, which were not counted in full and "
			   "may have slowed other runs; make it wait for them",
			   self->left_orphans);
	return gate_passes(&self->comparison, &options->compare.limits, error);
}

static bool check_flags(const struct options *options, struct error *error)
{
	if (options->words.count < 3)
		return error_usage(error, "compare needs two commands or more, each in quotes, as "
					  "in: pmtop compare 'gzip -1 -c f' 'gzip -9 -c f'");
	if (*options->settings->selection.text)
		return error_usage(
			error, "compare has no --filter; for a tracepoint's, use --event-filter");
	if (options->iterations)
		return error_usage(error, "compare has no -n; use --runs");
	if (options->events.count && OPTIONS_GAVE(options, set))
		return error_usage(error, "-e and -S exclude each other; give one of them");
	return options_check_only(options,
				  "events event-filter metric metrics set config tables runs "
				  "warmup fail-above batch format json output",
				  error);
}

bool command_compare(const struct options *given, struct config *config, struct error *error)
{
	struct options options = *given;

	options.batch = true;
	if (!check_flags(&options, error) || !setup_set(&options, config, error))
		return false;

	struct session self = { .plan = plan_new(
					setlist_choose(&config->sets, config->settings.set),
					&(struct probe_options){
						.user_only = config->settings.user_only }),
				.warmup = options.compare.has_warmup ? options.compare.warmup : 1 };

	comparison_init(&self.comparison, self.plan->layout, options.words.items + 1,
			options.words.count - 1,
			options.compare.runs ? options.compare.runs : DEFAULT_RUNS);

	bool good = run_and_report(&self, &options, error);

	while (self.split)
		wordfree(&self.words[--self.split]);
	free(self.words);
	comparison_free(&self.comparison);
	plan_free(self.plan);
	return good;
}
