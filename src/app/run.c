#include "pmtop/app/run.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/text.h"
#include "pmtop/percpu/percpu.h"
#include "pmtop/pertask/pertask.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/signals.h"

bool run_update_request(struct run *run)
{
	const struct settings *settings = &run->config->settings;
	const struct setlist *sets = &run->config->sets;
	struct request before = run->request, *request = &run->request;

	request->set = eventset_ref(setlist_choose(sets, settings->set));
	request->user_only = settings->user_only;
	request->threads = settings->by == BY_THREAD;
	request->generation += request->set != before.set ||
			       request->user_only != before.user_only ||
			       request->threads != before.threads;
	eventset_unref(before.set);
	request->selection = settings->selection;
	/* On the screen a filter comes and goes at each key, and totals should outlast it. */
	if (!run->options->batch || request->threads)
		request->selection.text[0] = '\0';
	request->members = settings->by != BY_TREE;
	/* A recording must serve views that nobody has asked for yet. */
	request->follow_cgroup = settings->by == BY_CGROUP || settings->selection.cgroup;
	request->cmdline = settings->selection.cmdline || run->recorder;
	request->cgroup = request->follow_cgroup || run->recorder;
	request->all_details =
		run->options->batch || run->recorder || table_needs_all_details(settings);
	return request->generation != before.generation || request->members != before.members ||
	       request->cmdline != before.cmdline ||
	       request->follow_cgroup != before.follow_cgroup ||
	       request->all_details != before.all_details ||
	       request->selection.by_user != before.selection.by_user ||
	       request->selection.uid != before.selection.uid;
}

static enum child_output choose_output(const struct options *options)
{
	if (!options->batch)
		return CHILD_OUTPUT_CAPTURED;
	if (options->format->for_programs &&
	    (!options->output_path || text_equal(options->output_path, "-")))
		return CHILD_OUTPUT_TO_STDERR;
	return CHILD_SHARES_OUTPUT;
}

bool run_open(struct run *run, const struct options *options, struct config *config,
	      struct error *error)
{
	*run = (struct run){ .options = options, .config = config, .signals = -1 };
	if (options->command &&
	    !child_start(&run->child, options->command, choose_output(options), error))
		return false;
	if (options->read_path && !replay_open(&run->replay, options, error))
		return false;
	/* A printed replay waits for nothing, so signals may simply end it. */
	if (options->read_path && options->batch)
		return true;
	run->signals = signals_open(!options->batch, error);
	if (run->signals < 0 || options->profile || options->read_path)
		return run->signals >= 0;
	if (options->record.path) {
		struct recorder_options record = options->record;

		cpu_read_id(run->cpu_id);
		record.cpu_id = run->cpu_id;
		run->recorder = recorder_new(&record, error);
		if (!run->recorder)
			return false;
	}
	run->source = (options->all_cpus ? percpu_new : pertask_new)(options->command ? &run->child
										      : NULL);
	run_update_request(run);
	return run->source->configure(run->source, &run->request, error);
}

void run_close(struct run *run)
{
	if (run->child.pid > 0)
		child_reap(&run->child);
	if (run->source)
		run->source->free(run->source);
	recorder_free(run->recorder);
	replay_close(&run->replay);
	frame_unref(run->last);
	eventset_unref(run->request.set);
	if (run->signals >= 0)
		close(run->signals);
}

bool run_begin(struct run *run, struct error *error)
{
	while (run->source->prepare(run->source, UINT64_MAX))
		continue;
	run->source->begin(run->source);
	return run_release(run, error);
}

bool run_release(struct run *run, struct error *error)
{
	if (!run->child.pid || child_release(&run->child, error))
		return true;
	run->exec_status = run->child.status;
	return false;
}

bool run_handle_signal(struct run *run, const struct signal_event *event)
{
	if (event->number == SIGCHLD)
		return !run->child.pid || !child_poll(&run->child);
	if (!run->child.pid)
		run->ending_signal = event->number;
	else if (!event->from_terminal || !run->options->batch)
		child_signal(&run->child, event->number);
	return !run->ending_signal;
}

static void record(struct run *run, const struct frame *frame, const struct settings *settings)
{
	struct settings view = *settings;

	if (!run->recorder || !frame->span_ns || run->recording_failure.kind)
		return;
	/* Sleepers would be most of the file. What is typed on the screen only narrows the screen.
	 */
	view.idle = run->options->idle || (view.selection.pid_count && view.by < BY_COMMAND);
	if (!run->options->batch)
		view.selection.text[0] = '\0';
	recorder_write(run->recorder, frame, &view, &run->recording_failure);
}

struct frame *run_sample(struct run *run, const struct focus *focus,
			 const struct settings *settings)
{
	struct frame *frame = run->source->sample(run->source, focus);

	if (settings->sticky && run->last)
		frame_keep_exited(frame, run->last);
	record(run, frame, settings);
	frame_unref(run->last);
	run->last = frame;
	return frame;
}

struct table *run_summarize(struct run *run)
{
	child_reap(&run->child);

	struct frame *summary = run->source->summarize(run->source);
	struct table *table = table_new(summary, &run->config->settings);

	record(run, summary, &run->config->settings);
	frame_unref(summary);
	return table;
}

uint64_t run_next_deadline(uint64_t previous, uint64_t interval_ns)
{
	uint64_t now = clock_now();

	return (now > previous + interval_ns / 2 ? now : previous) + interval_ns;
}
