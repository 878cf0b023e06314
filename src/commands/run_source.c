/* The part of run.h that chooses the source. */
#include "commands/run.h"
#include "pmtop/base/alloc.h"
#include "pmtop/sources/fixed/stat_source.h"
#include "pmtop/sources/percpu/percpu.h"
#include "pmtop/sources/pertask/pertask.h"
#include "pmtop/sources/recording/replay.h"
#include "pmtop/sources/sampler/profile_source.h"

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
struct source *run_new_source(struct run *run, struct error *error)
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
