/* The part of run.h that turns the options and settings into the engine's orders. */
#include "commands/run.h"
#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"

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
	request->syscalls = run->options->syscalls;
	request->files = run->options->batch && run->options->format != &format_prometheus;
	request->members = settings->by != BY_TREE;
	text_copy(request->lines_of, sizeof(request->lines_of),
		  run_needs_lines(run) ? EVERY_OBJECT : "");
	text_copy(request->assembly_of, sizeof(request->assembly_of),
		  run->options->assembly ? EVERY_OBJECT : "");
	request->debuginfod = settings->debuginfod;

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
	if (options->in_one_interval)
		return INT64_MAX;
	if (options->profile && !options->record.path)
		return count && count < INT64_MAX / interval_ns ? count * interval_ns : INT64_MAX;
	return interval_ns;
}

bool run_splits_profile(const struct run *run)
{
	enum row_by by = run->config->settings.by;

	return (by == BY_COMMAND || by == BY_THREAD) && OPTIONS_GAVE(run->options, by);
}

bool run_needs_lines(const struct run *run)
{
	const struct options *options = run->options;

	return options->lines || options->assembly || options->format == &format_pprof ||
	       run->recorder;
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
