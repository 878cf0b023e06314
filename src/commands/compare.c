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
#include "pmtop/sources/fixed/stat_source.h"

#define DEFAULT_RUNS 10
#define BAR_WIDTH 30
#define BAR_EVERY_NS (100 * NS_PER_MS)

/* More than the copy of pmtop touches on its way to the exec. */
#define BEFORE_EXEC_BYTES ((uint64_t)512 << 10)

struct compare_sink {
	struct sink sink;
	struct comparison comparison;
	struct run *run;
	wordexp_t *words; /* by command; unused where they go through the shell */
	size_t split;	  /* how many of them are filled in */
	uint64_t warmup;
	size_t command;		     /* the one that is running */
	bool measured;		     /* its run is no warm-up */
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
static bool split_commands(struct compare_sink *self, struct error *error)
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

static void draw_bar(struct compare_sink *self, uint64_t done, uint64_t all)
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

/* The kernel's peak goes on across an exec, and so starts at what the fork shared with pmtop. */
static bool may_be_own(uint64_t peak_rss_bytes)
{
	struct proc_stat own;

	return proc_stat(getpid(), 0, &own) || peak_rss_bytes < own.rss_bytes + BEFORE_EXEC_BYTES;
}

static bool add_run(struct sink *sink, struct run *run, UNUSED struct frame *interval)
{
	struct compare_sink *self = (struct compare_sink *)sink;
	const struct frame *summary = engine_summarize(run->engine);
	const struct child_usage *used = &run->child.usage;
	struct cell built_in[] = {
		[MEASURE_DURATION] = cell_of_number((double)summary->span_ns),
		[MEASURE_USER_TIME] = cell_of_number((double)used->user_ns),
		[MEASURE_SYSTEM_TIME] =
			cell_of_number((double)subtract_capped(used->cpu_ns, used->user_ns)),
		[MEASURE_PEAK_RSS] = cell_of_number((double)used->peak_rss_bytes),
	};

	built_in[MEASURE_PEAK_RSS].upper_bound = may_be_own(used->peak_rss_bytes);
	for (size_t i = MEASURE_USER_TIME; summary->usage_caveat && i < MEASURES_BUILT_IN; i++) {
		built_in[i].caveat = summary->usage_caveat;
		built_in[i].lower_bound = true;
	}
	if (self->measured)
		comparison_add(&self->comparison, self->command, summary, built_in);
	return false;
}

/* Starts a command, held before its exec, and opens the counters on it. */
static bool hold(struct run *run, char *const argv[], struct error *error)
{
	return child_start(&run->child, argv, CHILD_OUTPUT_DISCARDED, error) &&
	       run_count_anew(run, error);
}

static bool run_once(struct compare_sink *self, struct error *error)
{
	const char *command = self->comparison.commands[self->command];
	AUTO_FREE char *text = xstrdup(command);
	char sh[] = "sh", flag[] = "-c", *shell[] = { sh, flag, text, NULL };
	struct run *run = self->run;

	if (!hold(run, self->comparison.through_shell ? shell : self->words[self->command].we_wordv,
		  error) ||
	    !run_begin(run, error))
		return false;
	run_feed(run, &self->sink);
	if (run->child.left_orphans && !self->left_orphans)
		self->left_orphans = command;
	return !run->child.status ||
	       error_fail(error,
			  "'%.200s' failed with exit status %d, so nothing was "
			  "compared; run it alone to see why, or add '|| true' to it",
			  command, run->child.status);
}

/* Each round starts with another command, so that none always follows the same one. */
static bool run_all(struct compare_sink *self, struct error *error)
{
	size_t count = self->comparison.command_count;
	uint64_t all = (self->warmup + self->comparison.runs) * count;
	bool good = true;

	self->started = clock_now();
	for (uint64_t done = 0; good && done < all; done++) {
		uint64_t round = done / count;

		draw_bar(self, done, all);
		self->command = (done + round) % count;
		self->measured = round >= self->warmup;
		good = run_once(self, error);
	}
	if (self->bar_drawn)
		fprintf(stderr, "\r%79s\r", "");
	return good;
}

static void warn_of_outliers(const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->command_count; i++) {
		size_t outliers = comparison_outliers(comparison, i);

		if (outliers)
			error_warn("%zu of the %zu runs of '%.200s' took far more or less time "
				   "than the "
				   "rest; stop other work, or raise --warmup",
				   outliers, comparison->runs, comparison->commands[i]);
	}
}

static bool run_and_report(struct compare_sink *self, const struct options *options,
			   struct error *error)
{
	struct report report;

	if (!gate_check_limits(&self->comparison, &options->compare.limits, error) ||
	    !split_commands(self, error) || !report_open(&report, options, error))
		return false;

	FILE *file = run_all(self, error) ? destination_begin(&report.destination) : NULL;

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

/* The first frame is of a command that is never released. Its layout says what is measured. */
static bool start_comparison(struct sink *sink, struct run *run, struct frame *frame)
{
	const struct options *options = run->options;

	comparison_init(&((struct compare_sink *)sink)->comparison, frame->layout,
			options->words.items + 1, options->words.count - 1,
			options->compare.runs ? options->compare.runs : DEFAULT_RUNS);
	sink->take = add_run;
	return false;
}

bool command_compare(struct run *run, struct error *error)
{
	struct options *options = run->options;
	struct compare_sink self = { { .take = start_comparison },
				     .run = run,
				     .warmup = options->compare.has_warmup ? options->compare.warmup
									   : 1 };
	char name[] = "true", *argv[] = { name, NULL };

	options->batch = true;
	if (options->words.count < 3)
		return error_usage(error, "compare needs two commands or more, each in quotes, as "
					  "in: pmtop compare 'gzip -1 -c f' 'gzip -9 -c f'");
	run->engine = engine_new(
		stat_source_new(&(struct stat_target){ .child = &run->child, .read_once = true }),
		&(struct engine_options){ .pass_through = true });
	if (!setup_set(options, run->config, error) || !hold(run, argv, error))
		return false;
	run_feed(run, &self.sink);

	bool good = run_and_report(&self, options, error);

	while (self.split)
		wordfree(&self.words[--self.split]);
	free(self.words);
	comparison_free(&self.comparison);
	return good;
}
