#include "commands/run.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/forced_exit.h"
#include "pmtop/linux/wait.h"
#include "pmtop/sources/file_formats.h"
#include "pmtop/tui/terminal.h"

struct run run_make(struct options *options, struct config *config)
{
	return (struct run){ options, config, .signals = -1, .replay.to = UINT64_MAX };
}

bool run_launch(struct run *run, enum child_output output, struct error *error)
{
	const struct options *options = run->options;

	if (options->command && !child_start(&run->child, options->command, output, error))
		return false;
	run->signals = signals_open(!options->batch, error);
	if (run->signals >= 0)
		forced_exit_start(options->command ? &run->child : NULL,
				  options->batch ? NULL : terminal_restore_modes);
	return run->signals >= 0;
}

static bool configure(struct run *run, struct error *error)
{
	run_update_orders(run);
	return engine_configure(run->engine, &run->orders, error);
}

static void open_engine(struct run *run, struct source *source, struct engine_options options)
{
	options.duration_ns = run->options->duration_ns;
	run->engine = engine_new(source, &options);
}

bool run_open_source(struct run *run, struct source *source, const struct engine_options *options,
		     struct error *error)
{
	open_engine(run, source, *options);
	return configure(run, error);
}

bool run_open_file(struct run *run, const struct engine_options *options, struct error *error)
{
	struct source *source = source_open_file(run->options->read_path, error);

	if (!source)
		return false;
	open_engine(run, source, *options);
	return replay_setup_open(&run->replay, run->engine, run->options, error) &&
	       configure(run, error);
}

void run_close(struct run *run)
{
	if (run->warnings)
		writer_finish(run->warnings);
	if (run->child.pid > 0)
		child_reap(&run->child);
	forced_exit_forget_child();
	engine_free(run->engine);
	recorder_free(run->recorder);
	orders_free(&run->orders);
	if (run->signals >= 0)
		close(run->signals);
}

bool run_begin(struct run *run, struct error *error)
{
	run->ended = false;
	if (run->child.pid)
		child_await_ready(&run->child);
	engine_begin(run->engine);
	if (!run->child.pid || child_release(&run->child, error))
		return true;
	run->exec_status = run->child.status;
	return false;
}

bool run_count_anew(struct run *run, struct error *error)
{
	run->orders.request.generation++;
	return configure(run, error);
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

void run_expect_interrupt(struct run *run)
{
	if (run->ending_signal == SIGINT)
		run->ending_signal = 0;
}

/* Standard error may go to the same stopped reader as the output. */
void run_warn(struct run *run, const struct error *warning)
{
	if (run->recorder && !run->warnings)
		run->warnings = writer_start(STDERR_FILENO);
	if (!run->warnings) {
		error_print(warning);
	} else if (!writer_is_behind(run->warnings)) {
		char *line = xasprintf("pmtop: %s\n", warning->text);

		writer_add(run->warnings, line, strlen(line));
	}
}

static void wait_for_frame(struct run *run)
{
	struct signal_event event;

	/* With no signals to pass on, pmtop sleeps through the command's run, as one interval. */
	if (run->child.pid && run->signals < 0) {
		child_reap(&run->child);
		run->ended = true;
	}
	while (!run->ended && engine_wait(run->engine, run->signals)) {
		if (!signals_read(run->signals, &event))
			continue;
		if (event.number == SIGUSR1 && run->steps_sets)
			run->set_steps++;
		else
			run->ended = !run_handle_signal(run, &event);
	}
}

void run_feed(struct run *run, struct sink *sink)
{
	struct error warning;
	struct frame *frame;

	do {
		wait_for_frame(run);
		if (sink->before_read && !sink->before_read(sink, run))
			return;
		frame = engine_next(run->engine);
		if (engine_take_warning(run->engine, &warning))
			run_warn(run, &warning);
	} while (frame && frame->position <= run->replay.to && sink->take(sink, run, frame) &&
		 !run->ended);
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
