/* pmtop without a subcommand: counts or samples, on the screen or in print. */
#include <sys/stat.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/flags/set_setup.h"
#include "commands/flags/setup.h"
#include "commands/interactive/interactive.h"
#include "commands/print.h"
#include "pmtop/base/alloc.h"
#include "pmtop/sources/percpu/percpu.h"
#include "pmtop/sources/pertask/pertask.h"
#include "pmtop/sources/sampler/profile_source.h"
#include "pmtop/tui/terminal.h"

/* On the screen, numbers should appear soon, even where attaching every sleeper takes long. */
#define SCREEN_FIRST_INTERVAL_NS (250 * NS_PER_MS)
#define SCREEN_ATTACH_LIMIT_NS NS_PER_S

static enum child_output choose_output(const struct options *options)
{
	if (!options->batch)
		return CHILD_OUTPUT_CAPTURED;
	if (options->format->for_programs && options_prints_to_stdout(options))
		return CHILD_OUTPUT_TO_STDERR;
	return CHILD_SHARES_OUTPUT;
}

static bool open_recorder(struct run *run, struct error *error)
{
	struct recorder_options record = run->options->record;

	run->recorded_selection = settings_selection(&run->config->settings);
	/* On the screen, --filter is only the first text of the / key. */
	if (!run->options->batch)
		run->recorded_selection.text[0] = '\0';
	cpu_read_id(run->cpu_id);
	record.cpu_id = run->cpu_id;
	record.target = run->options->all_cpus	? TARGET_CPUS
			: run->options->command ? TARGET_COMMAND
						: TARGET_PROCESSES;
	record.repeat_warnings = !run->options->batch;
	run->recorder = recorder_new(&record, error);
	return run->recorder;
}

static struct usage_meter *new_meter(void)
{
	struct usage_meter *meter = usage_meter_new();
	struct pmus pmus;

	pmus_read(&pmus);
	for (size_t i = 0; pmus.cores > 1 && i < pmus.cores; i++)
		usage_meter_add_core_type(meter, pmus.items[i].name, pmus.items[i].cpus.items,
					  pmus.items[i].cpus.count);
	pmus_free(&pmus);
	return meter;
}

static struct source *new_profile_source(const struct run *run)
{
	const struct options *options = run->options;
	const struct selection *selection = &run->config->settings.selection;
	struct profile_target target = { .descendants = run->child.pid,
					 .held = run->child.pid,
					 .all_cpus = options->all_cpus,
					 .selection = *selection };

	if (target.held)
		APPEND(target.tasks, target.count, (struct profile_task){ .pid = run->child.pid });
	for (size_t i = 0; i < selection->tid_count; i++)
		APPEND(target.tasks, target.count,
		       (struct profile_task){ .pid = proc_process_of(selection->tids[i]),
					      .tid = selection->tids[i] });
	for (size_t i = 0; !selection->tid_count && i < selection->pid_count; i++)
		APPEND(target.tasks, target.count,
		       (struct profile_task){ .pid = selection->pids[i] });
	/* Only those are sampled anyway. */
	if (!target.all_cpus)
		target.selection.pid_count = target.selection.tid_count = 0;
	return profile_source_new(
		&target, &(struct profiler_options){
				 .exact_set = options->events.count,
				 .rate = options->rate,
				 .detail = { .stacks = options->call_graph,
					     .by_command = run_splits_profile(run),
					     .by_thread = run_splits_profile(run) &&
							  run->config->settings.by == BY_THREAD,
					     .off_cpu = options->off_cpu,
					     .no_inline = options->no_inline,
					     .lines = run_needs_lines(run) },
				 .by_interval = run->recorder,
				 .is_printed = true });
}

/* Nothing is counted beside --profile, as that would compete for its counters. */
static struct source *new_source(const struct run *run)
{
	const struct options *options = run->options;
	const struct child *child = options->command ? &run->child : NULL;

	if (options->profile)
		return new_profile_source(run);
	return options->all_cpus ? percpu_new(child, options->cpus.count ? &options->cpus : NULL)
				 : pertask_new(child);
}

static bool open_engine(struct run *run, struct error *error)
{
	bool screen = !run->options->batch;
	struct engine_options options = {
		.first_interval_ns = screen ? SCREEN_FIRST_INTERVAL_NS : 0,
		.attach_limit_ns = screen ? SCREEN_ATTACH_LIMIT_NS : 0,
		.for_history = screen,
		.meter = screen || run->recorder ? new_meter() : NULL,
		.recorder = run->recorder,
		.recorded_selection = run->recorded_selection,
		.record_idle = OPTIONS_GAVE(run->options, idle),
	};

	return run_open_source(run, new_source(run), &options, error);
}

/* As in: pmtop -- gzip -c f > z.gz */
static void warn_of_shared_output(const struct options *options)
{
	struct stat status;

	if (!options->command || choose_output(options) != CHILD_SHARES_OUTPUT ||
	    !options_prints_to_stdout(options) || fstat(STDOUT_FILENO, &status) ||
	    S_ISCHR(status.st_mode))
		return;
	error_warn("the report goes to standard output, among the command's own; to keep "
		   "them apart, use -o FILE, or: pmtop stat");
}

bool command_watch(struct run *run, struct error *error)
{
	struct options *options = run->options;

	/* The command must run wherever it would without pmtop, as in an editor's shell window. */
	if (options->command && !options->batch && !terminal_is_usable())
		options->batch = true;
	if (!setup_settings(options, error) || !setup_set(options, run->config, error) ||
	    !run_launch(run, choose_output(options), error) ||
	    (options->record.path && !open_recorder(run, error)) || !open_engine(run, error))
		return false;
	warn_of_shared_output(options);
	return (options->batch ? print_run : interactive_run)(run, error) &&
	       (!run->recorder || recorder_check_complete(run->recorder, error));
}
