/* pmtop stat: counts a fixed target, and reports as perf stat does. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/flags/set_setup.h"
#include "commands/flags/setup.h"
#include "commands/flags/stat_setup.h"
#include "pmtop/base/safe_path.h"
#include "pmtop/sources/fixed/stat_source.h"

struct stat_sink {
	struct sink sink;
	struct run *run;
	struct stat_setup setup;
	const struct stat_options *flags;
	struct destination destination;
	int failure;	    /* of the first piece that could not be written */
	uint64_t intervals; /* of this run of the command */
	bool prints;	    /* each of them; otherwise there is only one */
	struct stat_mean runs;
};

/* As perf does, so that the runs in a file can be told apart. */
static void note_start(struct destination *destination)
{
	time_t now = time(NULL);
	char text[32];

	snprintf(destination->heading, sizeof(destination->heading), "# started on %s\n",
		 ctime_r(&now, text));
}

/* Leaves `mean` empty. */
static void print(struct stat_sink *self, struct stat_mean *mean)
{
	const struct run *run = self->run;
	const struct child_usage *used = &run->child.usage;
	struct stat_usage usage = { used->user_ns, subtract_capped(used->cpu_ns, used->user_ns) };
	bool counts_command = !run->options->all_cpus && !run->options->pids.count;
	FILE *piece = destination_begin(&self->destination);

	stat_mean_finish(mean);
	stat_print(piece, &self->setup.layout, mean, counts_command ? &usage : NULL);

	int result = destination_end(&self->destination, piece, false, &(bool){ false });

	self->failure = self->failure ? self->failure : result;
	stat_mean_clear(mean);
}

/* It comes before the counters are read, so that they have the tasks' last work. */
static bool note_exits(UNUSED struct sink *sink, struct run *run)
{
	run->ended |= !run->child.pid && stat_target_has_exited(&(struct stat_target){
						 .tasks = run->config->settings.selection });
	return true;
}

static bool print_interval(struct sink *sink, struct run *run, struct frame *frame)
{
	struct stat_sink *self = (struct stat_sink *)sink;
	struct stat_mean interval = { 0 };

	if (!self->prints)
		return false;
	stat_mean_add(&interval, frame);
	print(self, &interval);
	return ++self->intervals != self->flags->interval_count &&
	       (!self->failure || run->child.pid);
}

/* Counts in intervals of this length, or for 0 in one that lasts until the run ends. */
static void count(struct stat_sink *self, uint64_t ms, bool prints)
{
	struct error ignored; /* only a new request can fail */

	self->run->orders.settings.interval_ns = ms ? ms * NS_PER_MS : INT64_MAX;
	engine_configure(self->run->engine, &self->run->orders, &ignored);
	self->prints = prints;
	self->intervals = 0;
	run_feed(self->run, &self->sink);
}

/* A command that outlasts --timeout or --interval-count is ended, which is no failure of it. */
static void end_command(struct run *run)
{
	bool outlasted = !child_poll(&run->child);

	if (outlasted)
		child_signal(&run->child, SIGTERM);
	run_wait_for_command(run);
	child_reap(&run->child);
	if (outlasted && !run->termination && run->child.status == 128 + SIGTERM)
		run->child.status = 0;
}

static bool run_once(struct stat_sink *self, struct error *error)
{
	const struct stat_options *flags = self->flags;
	struct run *run = self->run;

	if (!run_begin(run, error))
		return false;
	if (flags->delay_ms) {
		count(self, flags->delay_ms, false);
		engine_begin(run->engine);
	}
	count(self, flags->interval_ms ? flags->interval_ms : flags->timeout_ms,
	      flags->interval_ms);
	if (run->child.pid)
		end_command(run);
	if (!flags->interval_ms || flags->summary)
		stat_mean_add(&self->runs, engine_summarize(run->engine));
	return true;
}

/*
 * As in perf, a run that fails doesn't stop the rest. Its status is the one that pmtop ends with.
 */
static bool run_all(struct stat_sink *self, struct error *error)
{
	struct run *run = self->run;
	int failed_with = 0;

	for (uint64_t done = 1;; done++) {
		if (!run_once(self, error))
			return false;
		failed_with = run->child.status ? run->child.status : failed_with;

		bool last = done == self->flags->runs || run->termination || self->failure;

		if (last) {
			run->child.status = failed_with;
			run_expect_interrupt(run);
			run_limit_ending(run);
		}
		if (self->runs.runs && (last || !self->flags->runs)) {
			self->runs.last->exit_status = run->child.status;
			print(self, &self->runs);
		}
		if (last)
			return true;
		if (!child_start(&run->child, run->options->command, CHILD_SHARES_OUTPUT, error) ||
		    !run_count_anew(run, error))
			return false;
	}
}

static bool run_and_report(struct stat_sink *self, struct error *error)
{
	const struct options *options = self->run->options;

	if (!destination_open(&self->destination, options->output_path,
			      &(struct destination_options){
				      .appends = self->flags->appends,
				      .descriptor = self->flags->descriptor
							    ? (int)self->flags->descriptor
							    : STDERR_FILENO },
			      error))
		return false;
	if (self->destination.path && !self->setup.layout.json)
		note_start(&self->destination);

	bool ran = run_all(self, error);
	int closed = destination_close(&self->destination);

	stat_mean_clear(&self->runs);
	return ran && (!(self->failure || closed) ||
		       safe_path_explain(error, "write",
					 options->output_path ? options->output_path : "the report",
					 self->failure ? self->failure : closed));
}

static struct source *new_source(const struct run *run, const struct stat_setup *setup)
{
	const struct options *options = run->options;

	return stat_source_new(
		&(struct stat_target){ .cpus = options->cpus,
				       .by_cpu = options->stat.by_cpu,
				       .cgroups = setup->cgroups.items,
				       .cgroup_count = setup->cgroups.count,
				       .tasks = options->settings->selection,
				       .no_inherit = options->stat.no_inherit,
				       .child = options->command ? &run->child : NULL });
}

bool command_stat(struct run *run, struct error *error)
{
	struct options *options = run->options;
	struct config *config = run->config;
	struct stat_sink self = { { print_interval, note_exits },
				  .run = run,
				  .flags = &options->stat };
	bool good = setup_check_tasks(options, error) && setup_set(options, config, error) &&
		    run_launch(run, CHILD_SHARES_OUTPUT, error) &&
		    stat_setup_open(&self.setup, options,
				    setlist_choose(&config->sets, config->settings.set), error) &&
		    run_open_source(run, new_source(run, &self.setup),
				    &(struct engine_options){ 0 }, error) &&
		    run_and_report(&self, error);

	/* The source borrows the setup's cgroups. */
	engine_free(run->engine);
	run->engine = NULL;
	stat_setup_free(&self.setup);
	return good;
}
