/* Printing at each refresh. */
#include <signal.h>

#include "pmtop/app/run.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/signals.h"

struct batch {
	struct run *run;
	struct output output;
	bool failed;
	size_t set_steps; /* asked for by SIGUSR1, and taken when the interval ends */
	struct error *error;
};

/* Waits out an interval. Returns false if the run ends first. */
static bool wait_until(struct batch *batch, uint64_t deadline)
{
	struct run *run = batch->run;
	struct signal_event event;

	do {
		bool more = run->source->prepare(run->source,
						 MIN(deadline, clock_now() + 20 * NS_PER_MS));
		uint64_t wake = more ? 0
				: run->child.pid && run->request.members
					? clock_now() + RUN_TREE_POLL_NS
					: deadline;

		if (!signals_wait(run->signals, MIN(wake, deadline), &event))
			continue;
		if (event.number == SIGUSR1 && !run->child.pid)
			batch->set_steps++;
		else if (!run_handle_signal(run, &event))
			return false;
	} while (clock_now() < deadline);
	return true;
}

static bool change_set(struct batch *batch)
{
	struct run *run = batch->run;
	struct config *config = run->config;
	size_t index = (size_t)setlist_find(&config->sets, config->settings.set) + batch->set_steps;

	batch->set_steps = 0;
	text_copy(config->settings.set, sizeof(config->settings.set),
		  config->sets.items[index % config->sets.count]->name);
	run_update_request(run);
	return run->source->configure(run->source, &run->request, batch->error) &&
	       run_begin(run, batch->error);
}

static void print(struct batch *batch, struct table *table)
{
	if (!batch->failed)
		batch->failed = !output_table(&batch->output, table, batch->error);
	table_free(table);
}

static bool any_alive(const struct frame *frame, const struct selection *selection)
{
	for (size_t i = 0; i < frame->row_count; i++)
		if (!frame->rows[i]->exited &&
		    selection_names(selection, frame->rows[i]->task->pid))
			return true;
	return false;
}

static void refresh_until_done(struct batch *batch)
{
	struct run *run = batch->run;
	const struct settings *settings = &run->config->settings;
	uint64_t left = run->options->iterations ? run->options->iterations : UINT64_MAX;
	uint64_t deadline = clock_now() + settings->interval_ns;

	for (bool going = true; going;
	     deadline = run_next_deadline(deadline, settings->interval_ns)) {
		if (batch->set_steps) {
			batch->failed = !change_set(batch);
			deadline = clock_now() + settings->interval_ns;
		}
		if (batch->failed && !run->child.pid)
			return;
		going = wait_until(batch, deadline);
		if (run->ending_signal)
			return;

		struct frame *frame = run_sample(run, NULL, settings);

		if (left) {
			print(batch, table_new(frame, settings));
			left--;
		}
		/* A command is waited for, in silence, whatever becomes of the output. */
		if (!run->child.pid)
			going = left && !batch->failed && !run->recording_failure.kind &&
				(!settings->selection.pid_count ||
				 any_alive(frame, &settings->selection));
	}
}

bool batch_run(struct run *run, struct error *error)
{
	struct batch batch = { .run = run, .error = error };
	struct error closing;

	if (run->options->read_path)
		return replay_print(&run->replay, run->options, error);
	if (!output_open(&batch.output, run->options->format, run->options->output_path, error))
		return false;
	batch.failed = !run_begin(run, error);
	if (!batch.failed) {
		refresh_until_done(&batch);
		if (run->child.pid)
			print(&batch, run_summarize(run));
	}
	if (!output_close(&batch.output, batch.failed ? &closing : error))
		batch.failed = true;
	if (batch.output.closed_by_reader && !run->child.pid)
		run->ending_signal = SIGPIPE;
	return !batch.failed || batch.output.closed_by_reader;
}
