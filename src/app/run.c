#include "pmtop/app/run.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/percpu/percpu.h"
#include "pmtop/pertask/pertask.h"
#include "pmtop/pmu/sysfs.h"
#include "pmtop/profile/profile_source.h"
#include "pmtop/settings/setting.h"
#include "pmtop/stat/stat_source.h"
#include "pmtop/store/replay.h"
#include "pmtop/sys/forced_exit.h"
#include "pmtop/sys/wait.h"
#include "pmtop/tui/terminal.h"

/* On the screen, numbers should appear soon, even where attaching every sleeper takes long. */
#define SCREEN_FIRST_INTERVAL_NS (250 * NS_PER_MS)
#define SCREEN_ATTACH_LIMIT_NS NS_PER_S

/* The tasks that the source must count. The view may show fewer. */
static struct selection counted_selection(const struct run *run)
{
	struct selection selection = settings_selection(&run->config->settings);
	const struct selection *recorded = &run->recorded_selection;

	/*
	 * On the screen, the filter changes with every key typed, and totals should outlast that.
	 * With threads, it applies to their names, and the source knows only those of processes.
	 */
	if (!run->options->batch || run->config->settings.by == BY_THREAD)
		selection.text[0] = '\0';
	if (run->recorder && (!recorded->by_user || recorded->uid != selection.uid))
		selection.by_user = false;
	return selection;
}

/* On the screen or in a replay, the same frames can be shown by task. */
static bool shows_only_cgroups(const struct run *run)
{
	const struct settings *settings = &run->config->settings;
	struct selection selection = settings_selection(settings);

	selection.cgroup = NULL;
	return run->options->batch && !run->recorder && settings->by == BY_CGROUP &&
	       !settings->sticky && selection_is_all(&selection);
}

static void update_request(struct run *run, struct request *request)
{
	const struct settings *settings = &run->config->settings;
	struct eventset *set = setlist_choose(&run->config->sets, settings->set);
	bool threads = settings->by == BY_THREAD;

	request->generation += set != request->set ||
			       settings_need_restart(settings, &run->orders.settings) ||
			       threads != request->threads;
	request->set = set;
	request->user_only = settings->user_only;
	request->threads = threads;
	request->selection = counted_selection(run);
	request->members = settings->by != BY_TREE;
	text_copy(request->lines_of, sizeof(request->lines_of),
		  run->options->lines ? EVERY_OBJECT : "");

	/*
	 * A recording may be replayed with any flags, so it needs everything. A filter finds names
	 * over 15 bytes long in command lines, and the screen shows them where it has room.
	 */
	request->cmdline = settings->selection.cmdline || *settings->selection.text ||
			   run->recorder || !run->options->batch;
	request->cgroup_usage =
		settings->by == BY_CGROUP || settings->selection.cgroup || run->recorder;
	request->only_cgroups = shows_only_cgroups(run);
	/* The totals of cgroups go on once they have been shown. */
	request->cgroup |= request->cgroup_usage;
	request->all_details =
		run->options->batch || run->recorder || table_needs_all_details(set, settings);
}

/* A replay is printed without pause. A profile that is not recorded has one long interval. */
static uint64_t batch_interval(const struct options *options)
{
	uint64_t interval_ns = options->settings->interval_ns, count = options->iterations;

	if (options->read_path)
		return 0;
	if (options->profile && !options->record.path)
		return count && count < INT64_MAX / interval_ns ? count * interval_ns : INT64_MAX;
	return interval_ns;
}

void run_update_orders(struct run *run)
{
	struct orders orders = run->orders;

	orders.settings = run->config->settings;
	if (run->options->batch)
		orders.settings.interval_ns = batch_interval(run->options);
	if (!run->options->read_path)
		update_request(run, &orders.request);
	orders_copy(&run->orders, &orders);
}

static enum child_output choose_output(const struct options *options)
{
	if (!options->batch)
		return CHILD_OUTPUT_CAPTURED;
	if (!options->stat.given && options->format->for_programs &&
	    options_prints_to_stdout(options))
		return CHILD_OUTPUT_TO_STDERR;
	return CHILD_SHARES_OUTPUT;
}

bool run_splits_profile(const struct run *run)
{
	return run->config->settings.by == BY_COMMAND && OPTIONS_GAVE(run->options, by);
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
		&target,
		&(struct profiler_options){ .exact_set = options->events.count,
					    .rate = options->rate,
					    .detail = { .stacks = options->call_graph,
							.by_command = run_splits_profile(run),
							.off_cpu = options->off_cpu,
							.lines = options->lines },
					    .by_interval = run->recorder });
}

static struct source *new_stat_source(struct run *run, const struct child *child,
				      struct error *error)
{
	const struct options *options = run->options;
	const struct selection *tasks = &options->settings->selection;

	if (!stat_setup_open(&run->stat, options,
			     setlist_choose(&run->config->sets, options->settings->set), error))
		return NULL;
	return stat_source_new(&(struct stat_target){ .cpus = options->cpus,
						      .by_cpu = options->stat.by_cpu,
						      .cgroups = run->stat.cgroups.items,
						      .cgroup_count = run->stat.cgroups.count,
						      .tasks = *tasks,
						      .no_inherit = options->stat.no_inherit,
						      .child = child });
}

/* Nothing is counted beside --profile, as that would compete for its counters. */
static struct source *new_source(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	const struct child *child = options->command ? &run->child : NULL;

	if (options->stat.given)
		return new_stat_source(run, child, error);
	if (options->profile && !options->read_path)
		return new_profile_source(run);
	if (!options->read_path)
		return options->all_cpus
			       ? percpu_new(child, options->cpus.count ? &options->cpus : NULL)
			       : pertask_new(child);
	if (replay_setup_open(&run->replay, options, error))
		return replay_new(run->replay.reader);
	reader_free(run->replay.reader);
	return NULL;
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

static bool open_engine(struct run *run, struct error *error)
{
	struct source *source = new_source(run, error);
	bool screen = !run->options->batch;

	if (!source)
		return false;
	run->engine = engine_new(
		source,
		&(struct engine_options){
			.first_interval_ns = screen && !source->seek ? SCREEN_FIRST_INTERVAL_NS : 0,
			.attach_limit_ns = screen ? SCREEN_ATTACH_LIMIT_NS : 0,
			.for_history = screen,
			.meter = !source->seek && (screen || run->recorder) ? new_meter() : NULL,
			.recorder = run->recorder,
			.recorded_selection = run->recorded_selection,
			.record_idle = OPTIONS_GAVE(run->options, idle) });
	run_update_orders(run);
	return engine_configure(run->engine, &run->orders, error);
}

/* As in: pmtop -- gzip -c f > z.gz */
static void warn_of_shared_output(const struct options *options)
{
	struct stat status;

	if (options->stat.given || choose_output(options) != CHILD_SHARES_OUTPUT ||
	    !options_prints_to_stdout(options) || fstat(STDOUT_FILENO, &status) ||
	    S_ISCHR(status.st_mode))
		return;
	error_warn("the report goes to standard output, among the command's own; to keep "
		   "them apart, use -o FILE, or: pmtop stat");
}

bool run_open(struct run *run, const struct options *options, struct config *config,
	      struct error *error)
{
	*run = (struct run){ .options = options, .config = config, .signals = -1 };
	if (options->command &&
	    !child_start(&run->child, options->command, choose_output(options), error))
		return false;
	/* A printed replay has nothing to tidy up, so signals may simply end it. */
	if (!options->read_path || !options->batch) {
		run->signals = signals_open(!options->batch, error);
		if (run->signals < 0)
			return false;
		forced_exit_start(options->command ? &run->child : NULL,
				  options->batch ? NULL : terminal_restore_modes);
	}
	return (!options->record.path || open_recorder(run, error)) && open_engine(run, error);
}

void run_close(struct run *run)
{
	if (run->child.pid > 0)
		child_reap(&run->child);
	forced_exit_forget_child();
	engine_free(run->engine);
	recorder_free(run->recorder);
	orders_free(&run->orders);
	stat_setup_free(&run->stat);
	if (run->signals >= 0)
		close(run->signals);
}

bool run_begin(struct run *run, struct error *error)
{
	if (run->child.pid)
		child_await_ready(&run->child);
	engine_begin(run->engine);
	if (run->child.pid)
		warn_of_shared_output(run->options);
	if (!run->child.pid || child_release(&run->child, error))
		return true;
	run->exec_status = run->child.status;
	return false;
}

bool run_repeat(struct run *run, struct error *error)
{
	run->orders.request.generation++;
	return child_start(&run->child, run->options->command, choose_output(run->options),
			   error) &&
	       engine_configure(run->engine, &run->orders, error);
}

bool run_handle_signal(struct run *run, const struct signal_event *event)
{
	if (event->number == SIGCHLD)
		return !run->child.pid || !child_poll(&run->child);
	if (run->termination != SIGTERM &&
	    (event->number == SIGTERM || event->number == SIGHUP || event->number == SIGINT))
		run->termination = event->number;
	if (!run->child.pid)
		run->ending_signal = event->number;
	else if (!event->from_terminal || !run->options->batch)
		child_signal(&run->child, event->number);
	return !run->ending_signal;
}

bool run_wait(struct run *run)
{
	struct signal_event event;

	while (engine_wait(run->engine, run->signals))
		if (signals_read(run->signals, &event) && !run_handle_signal(run, &event))
			return false;
	return true;
}

void run_wait_for_command(struct run *run)
{
	struct signal_event event;

	while (run->child.pid && !child_poll(&run->child))
		if (wait_readable(run->signals, NULL, 0, UINT64_MAX) &&
		    signals_read(run->signals, &event))
			run_handle_signal(run, &event);
}

/* A command may take SIGHUP or SIGINT as no request to end, and so does a profile SIGINT. */
void run_limit_ending(const struct run *run)
{
	bool ended_by_it =
		run->child.pid ? run->child.status == 128 + run->termination : run->ending_signal;

	if (run->termination == SIGTERM || (run->termination && ended_by_it))
		forced_exit_schedule(run->termination);
}

struct table *run_summarize(struct run *run)
{
	child_reap(&run->child);
	return table_new(engine_summarize(run->engine), &run->config->settings);
}
