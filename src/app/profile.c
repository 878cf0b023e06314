/* --profile: sampling in batch. Nothing is counted beside it, as that would take its counters. */
#include <signal.h>
#include <stdlib.h>

#include "pmtop/app/run.h"
#include "pmtop/app/sampling.h"
#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"

static struct profile_target target_of(const struct run *run)
{
	const struct selection *selection = &run->config->settings.selection;
	struct profile_target target = { .descendants = run->child.pid, .held = run->child.pid };

	for (size_t i = 0; i < (target.held ? 1 : selection->pid_count); i++)
		APPEND(target.tasks, target.count,
		       (struct profile_task){ .pid = target.held ? run->child.pid
								 : selection->pids[i] });
	return target;
}

static struct profile *gather(struct run *run, struct profiler *profiler)
{
	uint64_t interval_ns = run->config->settings.interval_ns,
		 iterations = run->options->iterations;
	uint64_t deadline = iterations && iterations < INT64_MAX / interval_ns
				    ? clock_now() + iterations * interval_ns
				    : UINT64_MAX;
	struct signal_event event;

	do
		profiler_gather(profiler, run->signals, deadline);
	while ((!signals_wait(run->signals, 0, &event) || run_handle_signal(run, &event)) &&
	       clock_now() < deadline && (run->child.pid || profiler_target_alive(profiler)));
	/* Ctrl-C is how a profile without -n is meant to end. */
	if (run->ending_signal == SIGINT)
		run->ending_signal = 0;
	return profiler_report(profiler);
}

bool profile_run(struct run *run, struct error *error)
{
	struct profiler_options options = sampling_options(run->options, run->config);
	struct profile_target target = target_of(run);
	struct profiler *profiler = profiler_new(&target, &options, error);
	struct output output = { 0 };
	struct signal_event event;
	struct error closing;
	bool good = profiler &&
		    output_open(&output, run->options->format, run->options->output_path, error) &&
		    run_release(run, error);
	struct profile *profile = good ? gather(run, profiler) : NULL;

	profiler_free(profiler);
	free(target.tasks);
	if (profile && run->child.pid) {
		while (!child_poll(&run->child))
			if (signals_wait(run->signals, UINT64_MAX, &event))
				run_handle_signal(run, &event);
		profile->exit_status = run->child.status;
	}
	good = good && (output_profile(&output, profile, error) || output.closed_by_reader);
	profile_free(profile);
	return output_close(&output, good ? error : &closing) && good;
}
