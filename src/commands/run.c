#include "commands/run.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/linux/forced_exit.h"
#include "pmtop/linux/wait.h"
#include "pmtop/tui/terminal.h"

/* On the screen, numbers should appear soon, even where attaching every sleeper takes long. */
#define SCREEN_FIRST_INTERVAL_NS (250 * NS_PER_MS)
#define SCREEN_ATTACH_LIMIT_NS NS_PER_S

static enum child_output choose_output(const struct options *options)
{
	if (!options->batch)
		return CHILD_OUTPUT_CAPTURED;
	if (!options->stat.given && options->format->for_programs &&
	    options_prints_to_stdout(options))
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

static bool open_engine(struct run *run, struct error *error)
{
	struct source *source = run_new_source(run, error);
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

/*
 * SIGTERM always limits the time that is left. SIGHUP and SIGINT do only if they ended the run: a
 * command may survive them, and SIGINT is how a profile normally ends.
 */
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
