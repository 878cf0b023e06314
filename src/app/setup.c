#include "pmtop/app/setup.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/eventlist.h"
#include "pmtop/pmu/inventory.h"
#include "pmtop/sys/cgroups.h"
#include "pmtop/sys/proc.h"

static bool check_pids(const struct selection *selection, struct error *error)
{
	for (size_t i = 0; i < selection->pid_count; i++) {
		pid_t pid = selection->pids[i];
		struct proc_stat stat;
		uint64_t cpu_ns;
		bool process = proc_cpu_time(pid, 0, &cpu_ns) == 0,
		     visible = proc_stat(pid, 0, &stat) == 0;

		if (process && !visible)
			return error_fail(error,
					  "process %d is hidden: /proc is mounted with hidepid; "
					  "run: sudo pmtop",
					  pid);
		if (!process && visible)
			return error_fail(error, "%d is a thread; give its process's PID, and -H",
					  pid);
		if (!process || (stat.state == 'Z' && stat.threads <= 1))
			return error_fail(error, "no running process has PID %d; check it with ps",
					  pid);
	}
	return true;
}

bool setup_settings(struct options *options, struct error *error)
{
	struct settings *settings = options->settings;

	options->batch |= !isatty(STDOUT_FILENO);
	if (options->command && settings->selection.pid_count)
		return error_usage(error, "-p and a command exclude each other; give one of them");
	if (options->events.count && options->set_given)
		return error_usage(error, "-e and -S exclude each other; give one of them");
	if (options->rate.frequency && options->rate.period)
		return error_usage(error, "-F and --period exclude each other; give one of them");
	if (options->profile && !options->command && !settings->selection.pid_count)
		return error_usage(error, "--profile needs a target; add -p PID, or -- COMMAND");
	if (options->profile && !options->format->profile)
		return error_usage(error, "a profile has no %s form; use table or json",
				   options->format->name);
	if (settings->by == BY_TREE && !options->command)
		return error_usage(error, "--by tree needs a command; add: -- COMMAND");
	if (settings->by == BY_TREE && options->all_cpus)
		return error_usage(error, "-a has no tree rows; drop -a, or use --by command");
	if (settings->by == BY_CPU && !options->all_cpus)
		return error_usage(error, "--by cpu needs whole-machine counting; add -a");
	if (options->profile && options->all_cpus)
		return error_usage(error, "--profile samples only -p or a command; drop -a");
	if (options->cgroup_given) {
		settings->selection.cgroup = options->cgroup;
		if (!cgroups_resolve(options->cgroup_given, options->cgroup,
				     sizeof(options->cgroup)))
			return error_fail(
				error,
				"no cgroup is called %s; list them with: pmtop --by cgroup -j -n1",
				options->cgroup);
	}
	if (options->command && options->batch && !options->by_given && !options->all_cpus)
		settings->by = BY_TREE;
	if (options->batch)
		settings->idle = options->idle;
	else
		settings->tree_on_top = true;
	return check_pids(&settings->selection, error);
}

static bool add_adhoc_set(const struct options *options, struct config *config, struct error *error)
{
	struct eventset *set = eventset_new("custom");

	setlist_put(&config->sets, set);
	text_copy(config->settings.set, sizeof(config->settings.set), set->name);
	for (size_t i = 0; i < options->events.count; i++)
		if (!eventlist_parse(set, options->events.items[i], error))
			return error_prefix(error, "-e %.200s: ", options->events.items[i]);
	return true;
}

static bool add_metrics(const struct options *options, struct eventset *set, struct error *error)
{
	for (size_t i = 0; i < options->metrics.count; i++) {
		const char *text = options->metrics.items[i];

		if (!eventset_define_metric(set, text, error))
			return error_prefix(error, "-m '%.100s', at character %zu: ", text,
					    error->offset + 1);
	}
	return true;
}

/* IPC where it can be counted. Elsewhere a software set, with a line on why. */
static void choose_default(struct config *config)
{
	static const char *const needed[] = { "cycles", "instructions" };
	struct probe probe = { .verdict.status = STATUS_OK };
	struct pmus pmus;

	pmus_read(&pmus);
	for (size_t i = 0; i < ARRAY_SIZE(needed) && probe.verdict.status == STATUS_OK; i++) {
		struct encoding encoding;
		probe_spec(&pmus, needed[i], &(struct probe_options){ 0 }, &encoding, &probe);
		encoding_free(&encoding);
	}
	pmus_free(&pmus);
	text_copy(config->settings.set, sizeof(config->settings.set),
		  probe.verdict.status == STATUS_OK ? "ipc" : "sched");
	if (probe.verdict.status != STATUS_OK)
		setlist_choose(&config->sets, "sched")->excuse =
			xasprintf("No IPC: %s", probe.verdict.reason);
}

static bool check_sort(struct eventset *set, const struct settings *settings, struct error *error)
{
	struct layout *layout = layout_provisional(set);
	struct columns columns;
	char known[512] = "";

	columns_build(&columns, layout, settings->by);
	for (size_t i = 0; i < columns.count; i++)
		text_append(known, sizeof(known), "%s%s", i ? ", " : "", columns.items[i].name);

	bool found = columns_find(&columns, settings->sort);

	columns_free(&columns);
	layout_unref(layout);
	return found || error_usage(error, "set %s has no column '%.100s'; sort by one of %s",
				    set->name, settings->sort, known);
}

bool setup_set(const struct options *options, struct config *config, struct error *error)
{
	struct settings *settings = &config->settings;
	char known[512] = "";

	if (options->events.count && !add_adhoc_set(options, config, error))
		return false;

	bool chosen = settings->set[0] || options->set_given;

	if (!chosen)
		choose_default(config);

	int index = setlist_find(&config->sets, settings->set);

	for (size_t i = 0; i < config->sets.count; i++)
		text_append(known, sizeof(known), "%s%s", i ? ", " : "",
			    config->sets.items[i]->name);
	if (index < 0)
		return error_usage(error, "no set is called '%s'%s; choose from %s", settings->set,
				   options->set_given ? "" : ", which the configuration starts in",
				   known);

	struct eventset *set = config->sets.items[index];
	/* A script that sorts by IPC should run on a machine without it too. */
	bool excused = !chosen && text_equal(settings->sort, "ipc");

	if (!add_metrics(options, set, error) || !inventory_check_set(set, error))
		return false;
	config_complete_set(config, set);
	return (!options->sort_given || excused || check_sort(set, settings, error));
}
