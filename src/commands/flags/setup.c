#include "commands/flags/setup.h"

#include <string.h>
#include <unistd.h>

#include "commands/flags/unused_flags.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_mounts.h"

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
					  "process %d is hidden: /proc is mounted with hidepid; %s",
					  pid, advice_gain_privilege("run: sudo pmtop"));
		if (!process && visible)
			return error_fail(
				error,
				"%d is a thread; give it with -t, or its process's PID with -H",
				pid);
		if (!process || proc_stat_has_exited(&stat, false))
			return error_fail(error, "no running process has PID %d; check it with ps",
					  pid);
	}
	return true;
}

static bool add_processes_of_threads(struct options *options, struct error *error)
{
	struct selection *selection = &options->settings->selection;

	for (size_t i = 0; i < selection->tid_count; i++) {
		pid_t pid = proc_process_of(selection->tids[i]);

		if (!pid)
			return error_fail(error,
					  "no running thread has TID %d; check it with ps -eL",
					  selection->tids[i]);
		if (!selection_names(selection, pid))
			APPEND(options->pids.items, options->pids.count, pid);
		selection->pids = options->pids.items;
		selection->pid_count = options->pids.count;
	}
	return true;
}

bool setup_check_tasks(struct options *options, struct error *error)
{
	if (options->pids.count && options->tids.count)
		return error_usage(error, "-p and -t exclude each other; give one of them");
	return options->read_path || (add_processes_of_threads(options, error) &&
				      check_pids(&options->settings->selection, error));
}

/* perf stat's --filter is for tracepoints. A command line may have < or & too, but hardly ==. */
static bool looks_like_event_filter(const struct options *options)
{
	const char *text = options->settings->selection.text;

	text += strspn(text, "( ");

	size_t field = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
	const char *test = text + field + strspn(text + field, " ");

	return field && (text_starts(test, "==") || text_starts(test, "!=") ||
			 (options->events.count && *test && strchr("<>~&", *test)));
}

static bool check_combination(const struct options *options, struct error *error)
{
	const struct settings *settings = options->settings;
	const struct recorder_options *record = &options->record;
	bool live = !options->read_path;
	const struct option_rule rules[] = {
		{ options->command && (options->pids.count || options->tids.count),
		  "-p or -t and a command exclude each other; give one of them, or use: pmtop "
		  "stat" },
		{ options->tids.count && !options->profile && settings->by != BY_THREAD,
		  "the rows of -t are threads; drop --by, or use -p" },
		{ options->cpus.count && options->profile,
		  "a profile can't be narrowed to CPUs; drop -C, and choose tasks with -p, -t or "
		  "-G" },
		{ looks_like_event_filter(options),
		  "--filter chooses tasks by name; for a tracepoint's filter, use --event-filter" },
		{ options->rate.frequency && options->rate.period,
		  "-F and --period exclude each other; give one of them" },
		{ options->profile && live && !options->command && !options->all_cpus &&
			  !options->cgroup_given && selection_is_all(&settings->selection),
		  "--profile needs a target; add -p PID, -t, -u, -G, --filter, -a or -- COMMAND" },
		{ options->profile && !options->format->profile,
		  "a profile has no such format; use table, json, folded or pprof" },
		{ options->off_cpu && !options->profile,
		  "--off-cpu is for profiles; add --profile" },
		{ options->off_cpu && (options->events.count || options->metrics.count ||
				       options->metric_names.count || options->lines ||
				       OPTIONS_GAVE(options, set)),
		  "--off-cpu samples only context switches; drop -e, -m, -M, -S and --lines" },
		{ live && !options->profile && (options->call_graph || options->lines),
		  "-g, --lines and the formats folded and pprof are for profiles; add --profile" },
		{ live && !options->profile && options->assembly,
		  "--asm is for profiles; add --profile, or on the screen press p and then A" },
		{ live && !options->profile && options->batch && options->no_inline,
		  "--no-inline is for stacks; add --profile -g, or use: pmtop why" },
		{ !options->profile && options->batch && OPTIONS_GAVE(options, debuginfod),
		  "--debuginfod is for profiles; add --profile" },
		{ options->off_cpu && options->assembly,
		  "--off-cpu samples no instructions; drop --asm or --off-cpu" },
		{ options->lines && options->format == &format_folded,
		  "folded stacks hold no source lines; drop --lines, or use table, json or pprof" },
		{ options->assembly && !options->format->interval,
		  "folded and pprof hold no instructions; drop --asm, or use table or json" },
		{ options->format->is_binary && isatty(STDOUT_FILENO) &&
			  options_prints_to_stdout(options),
		  "pprof is a binary format; add -o FILE" },
		{ live && settings->by == BY_TREE && !options->command,
		  "--by tree needs a command; add: -- COMMAND" },
		{ settings->by == BY_TREE && options->all_cpus,
		  "-a has no tree rows; drop -a, or use --by command" },
		{ live && settings->by == BY_CPU && !options->all_cpus,
		  "--by cpu needs whole-machine counting; add -a" },
		{ files_are_same(options->read_path, record->path),
		  "-w names the recording that is being read; choose another name" },
		{ options->total && options->format == &format_prometheus,
		  "Prometheus's counters are totals already; drop --total" },
		{ options->syscalls && options->profile,
		  "a profile has no rows to list system calls for; drop --syscalls or --profile" },
		{ options->syscalls && options->format == &format_prometheus,
		  "Prometheus's format has no system calls; drop --syscalls, or use csv or json" },
		{ !record->path && (record->append || record->max_size),
		  "--append and --max-size need a recording; add -w FILE" },
		{ record->keep && !record->max_size, "--keep needs rotation; add --max-size" },
		{ files_are_same(options->output_path, live ? record->path : options->read_path),
		  "-o would overwrite the recording; choose another name" },
	};

	return options_check_rules(rules, ARRAY_SIZE(rules), error);
}

bool setup_settings(struct options *options, struct error *error)
{
	struct settings *settings = options->settings;

	options->batch |= !isatty(STDOUT_FILENO);
	if (!check_combination(options, error))
		return false;
	if (!options->read_path)
		unused_flags_warn(options, options->profile);
	if (options->cgroup_given) {
		settings->selection.cgroup = options->cgroup;
		if (!cgroup_mounts_resolve(options->cgroup_given, options->cgroup,
					   sizeof(options->cgroup)) &&
		    !options->read_path)
			return error_fail(
				error,
				"no cgroup is called %s; list them with: pmtop --by cgroup -j -n1",
				options->cgroup);
	}
	if (!OPTIONS_GAVE(options, by) && options->command && options->batch && !options->all_cpus)
		settings->by = BY_TREE;
	else if (!OPTIONS_GAVE(options, by) && options->format == &format_prometheus)
		settings->by = BY_COMMAND;
	if (options->batch)
		settings->idle = OPTIONS_GAVE(options, idle);
	else
		settings->tree_on_top = true;
	options->record.keep = MAX(options->record.keep, 1);
	return setup_check_tasks(options, error);
}
