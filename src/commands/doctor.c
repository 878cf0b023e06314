/* pmtop doctor: what works here, what doesn't, and the command that fixes it. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "commands/commands.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/plan.h"
#include "pmtop/events/pmu/tables.h"
#include "pmtop/events/pmu/tracepoint.h"
#include "pmtop/events/pmu/vendor.h"
#include "pmtop/linux/proc_thread.h"
#include "pmtop/linux/procinfo.h"
#include "pmtop/linux/self.h"
#include "pmtop/linux/sleeper.h"
#include "pmtop/model/debug_fetches.h"
#include "pmtop/sources/percpu/percpu.h"
#include "pmtop/symbols/debuginfod_client.h"
#include "pmtop/symbols/disassembler.h"

#define DESCRIPTORS_A_THREAD 6 /* the ipc set */
#define MOUNTS_MAX ((size_t)1 << 20)

/* A text of the form "cause; remedy" is printed on two lines. */
PRINTF_LIKE(3) static void report(bool good, const char *topic, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	char *remedy = good ? NULL : strstr(text, "; ");

	if (remedy)
		*remedy = '\0';
	printf("%-4s%-18s%s\n", good ? "ok" : "NO", topic, text);
	if (remedy)
		printf("%22s%s\n", "fix: ", remedy + 2);
}

static bool check_event(const struct pmus *pmus, const char *topic, const char *spec,
			const char *good)
{
	struct encoding encoding;
	struct probe probe;

	probe_spec(pmus, spec, &(struct probe_options){ 0 }, &encoding, &probe);
	encoding_free(&encoding);

	bool opens = probe.result.status == STATUS_OK;

	report(opens, topic, "%s", opens ? good : probe.result.reason);
	return opens;
}

static void check_counting(const struct pmus *pmus)
{
	char text[256], cpu[CPU_ID_MAX];

	snprintf(text, sizeof(text), "allowed, at perf_event_paranoid %d", diagnose_paranoid());
	if (check_event(pmus, "perf_event", "page-faults:u", text))
		check_event(pmus, "kernel mode", "page-faults:k", "can be counted");
	cpu_read_id(cpu);
	snprintf(text, sizeof(text), "CPU %s, with PMU", cpu);
	for (size_t i = 0; i < pmus->cores; i++)
		text_append(text, sizeof(text), "%s %s", i ? " and" : "", pmus->items[i].name);
	check_event(pmus, "hardware events", "cycles", text);
	if (vendor_model())
		report(true, "vendor events", "libpfm4 knows this CPU as %s", vendor_model());
	else if (!vendor_is_installed())
		report(false, "vendor events",
		       "libpfm4 is not installed as a shared library; install it");
	else
		report(false, "vendor events",
		       "libpfm4 doesn't know CPU %s; use the vendor tables, generic names, rNNNN "
		       "or pmu/terms/",
		       cpu);
}

static void check_tables(void)
{
	struct error error;
	const struct vendor_tables *tables = tables_get(&error);

	if (tables && tables->source)
		report(true, "vendor tables", "%zu events and %zu metrics from %s",
		       tables->event_count, tables->metric_count, tables->source);
	else
		report(false, "vendor tables", "%s", error.text);
}

static void check_tracepoints(void)
{
	uint64_t id;
	int result = tracepoint_find("sched:sched_switch", &id);
	bool readable = !result || result == -ENOENT;

	report(readable, "tracepoints", "%s",
	       readable ? "tracefs can be read" : tracepoint_reason(result));
}

static bool proc_hides_tasks(void)
{
	AUTO_FREE char *mounts = xcalloc(MOUNTS_MAX, 1);
	char *rest = mounts;
	bool hides = false;

	pseudofile_read("/proc/self/mounts", mounts, MOUNTS_MAX);
	/* The last mount on a path hides the earlier ones. */
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, " /proc proc "))
			hides = strstr(line, "hidepid=");
	/* Its gid= option, or a capability, may exempt this user. */
	return hides && proc_stat(1, 0, &(struct proc_stat){ 0 }) != 0;
}

static void check_visibility(void)
{
	bool others = diagnose_may_watch_others(), hidden = proc_hides_tasks();

	if (others)
		report(true, "other users", "their tasks can be watched");
	else
		report(false, "other users",
		       "another user's task needs CAP_PERFMON, which pmtop lacks; %s",
		       advice_gain_privilege("run: sudo pmtop, or once: sudo setcap "
					     "cap_perfmon=ep $(command -v pmtop)"));
	if (hidden)
		report(false, "/proc",
		       "hidepid hides other users' processes; run: %smount -o remount,hidepid=0 "
		       "/proc",
		       advice_sudo());
	else
		report(true, "/proc", "lists every process");
}

static void check_task(pid_t pid)
{
	union perf_attr dummy = probe_dummy();
	int result = probe_open(&dummy, pid, -1);
	struct proc_stat stat = { .owner = self_uid() };
	char topic[32];

	snprintf(topic, sizeof(topic), "process %d", pid);
	proc_stat(pid, 0, &stat);
	if (!result)
		report(true, topic, "can be counted");
	else if (result == -ESRCH)
		report(false, topic, "is not running; check the PID with ps");
	else if (probe_open(&dummy, 0, -1))
		report(false, topic, "nothing can be counted; see perf_event above");
	else if (advice_is_for_root())
		report(false, topic, "is protected from tracing; " ADVICE_ROOT_REFUSED);
	else
		report(false, topic,
		       "is another user's task, or protected from tracing (its files are %s's); "
		       "run: sudo pmtop -p %d",
		       procinfo_user_name(stat.owner), pid);
}

static void check_watchdog(const struct pmus *pmus)
{
	if (pmus->cores && cpu_watchdog_on())
		report(false, "NMI watchdog",
		       "holds a counter, so large groups are split; run: %ssysctl "
		       "kernel.nmi_watchdog=0",
		       advice_sudo());
	else
		report(true, "NMI watchdog", "holds no counter");
}

static void check_other_programs(const struct pmus *pmus)
{
	size_t held = trial_counters_held(pmus, TRIAL_FLEXIBLE_PATIENT);

	if (held)
		report(false, "other programs",
		       "their CPU-wide events hold %zu hardware counter%s, which no task's events "
		       "can use; stop them (perf stat -a, or a monitoring agent), or take turns "
		       "with them: %spmtop -a",
		       held, text_plural(held), advice_sudo());
	else
		report(true, "other programs", "hold no hardware counter CPU-wide");
}

/* The set's events must count too, which a hypervisor may prevent. */
static void check_topdown(struct eventset *set)
{
	struct plan *plan = eventset_find_metric(set, "bottleneck") >= 0
				    ? plan_new(set, &(struct probe_options){ 0 })
				    : NULL;
	size_t missing = 0;

	while (plan && missing < set->event_count &&
	       plan->layout->events[missing].status == STATUS_OK)
		missing++;
	if (!plan)
		report(false, "top-down", "%s",
		       set->note ? set->note : "the set has been redefined");
	else if (missing < set->event_count)
		report(false, "top-down", "needs %s: %s", set->events[missing].name,
		       plan->layout->events[missing].reason);
	else
		report(true, "top-down", "level 1 is known for this CPU");
	plan_free(plan);
}

static void count_threads(const struct procinfo *info, void *threads)
{
	if (info->uid == self_uid() || diagnose_may_watch_others())
		*(size_t *)threads += info->stat.threads;
}

static void check_descriptors(void)
{
	size_t limit = self_raise_descriptor_limit(), threads = 0;

	procinfo_read(&(struct procinfo_query){ .found = count_threads, .context = &threads });

	size_t needed = threads * DESCRIPTORS_A_THREAD * 4 / 3 + 256;

	if (limit >= needed)
		report(true, "descriptors", "the limit of %zu covers all %zu threads", limit,
		       threads);
	else
		report(false, "descriptors",
		       "the descriptor limit of %zu is too low for %zu threads; run: %sprlimit "
		       "--pid $$ --nofile=%zu",
		       limit, threads, advice_sudo(), MAX(2 * needed, 65536));
}

static void check_locked_memory(void)
{
	char text[REASON_MAX];
	bool enough = diagnose_locked_memory(text, sizeof(text));

	report(enough, "locked memory", "%s", text);
}

static void check_waits(void)
{
	bool known = proc_thread_has("schedstat");

	report(known, "waits", "%s",
	       known ? "queued and blocked time can be read"
		     : "this kernel keeps no scheduler statistics; use one built with "
		       "CONFIG_SCHED_INFO");
}

static void check_reasons(void)
{
	struct sleeper_sight seen = sleeper_try();
	const char *remedy = advice_gain_privilege("run: sudo pmtop");

	if (seen.wchan)
		report(true, "wait reasons", "can be read from wchan");
	else if (seen.stack || seen.call)
		report(true, "wait reasons", "this kernel has no wchan, so they come from %s",
		       seen.stack ? "kernel stacks" : "system calls");
	else
		report(false, "wait reasons",
		       "this kernel has no wchan, and stacks and system calls may not be read; %s",
		       remedy);
	if (seen.call && seen.memory)
		report(true, "contended locks", "can be told from idle waits");
	else
		report(false, "contended locks",
		       "look like idle waits, as tasks' %s may not be read (see "
		       "kernel.yama.ptrace_scope); %s",
		       seen.call ? "memory" : "system calls", remedy);
}

static void check_build(void)
{
#if HAVE_LIBDW
	report(true, "function names", "profiles have names, stacks and source lines");
#else
	report(false, "function names",
	       "this pmtop was built without libdw, so profiles show only offsets; install "
	       "libdw-dev, and build it again");
#endif
#if !HAVE_DEMANGLER
	report(false, "demangling",
	       "this pmtop was built without libiberty, so C++ and Rust names are mangled; "
	       "install libiberty-dev, and build it again");
#endif
}

static void check_assembly(void)
{
	const char *problem = HAVE_LIBDW ? disassembler_problem()
					 : "this pmtop was built without libdw; install libdw-dev, "
					   "and build it again";

	if (problem)
		report(false, "assembly", "profiles show no instructions, as %s", problem);
	else
		report(true, "assembly", "profiles show instructions, through capstone");
}

/* It asks no server. */
static void check_debuginfod(void)
{
	char servers[SERVERS_TEXT];

	if (!CAN_FETCH)
		report(false, "debuginfod",
		       "this pmtop was built without libdebuginfod or libdw, so it can't fetch "
		       "names "
		       "for stripped code; install libdebuginfod-dev and libdw-dev, and build it "
		       "again");
	else if (!debuginfod_client_is_installed())
		report(false, "debuginfod",
		       "libdebuginfod is not installed, so names for stripped code can't be "
		       "fetched; "
		       "install it (Debian: libdebuginfod1)");
	else if (!debug_fetches_servers(servers))
		report(false, "debuginfod",
		       "no server is known, so names for stripped code can't be fetched; %s",
		       debug_fetches_server_advice());
	else
		report(true, "debuginfod", "--debuginfod fetches debug files from %s", servers);
}

static void check_whole_machine(void)
{
	struct error error;
	bool works = percpu_check(&error);

	report(works, "whole machine", "%s", works ? "-a works" : error.text);
}

bool command_doctor(struct run *run, struct error *error)
{
	const struct selection *selection = &run->config->settings.selection;
	struct pmus pmus;

	if (run->options->words.count > 1)
		return error_usage(error,
				   "doctor takes no argument; to check a process, give -p PID");
	pmus_read(&pmus);
	check_counting(&pmus);
	check_tables();
	check_topdown(setlist_choose(&run->config->sets, "topdown"));
	check_watchdog(&pmus);
	if (pmus.cores)
		check_other_programs(&pmus);
	check_tracepoints();
	check_waits();
	check_reasons();
	check_visibility();
	for (size_t i = 0; i < selection->pid_count; i++)
		check_task(selection->pids[i]);
	check_descriptors();
	check_locked_memory();
	check_build();
	check_assembly();
	check_debuginfod();
	check_whole_machine();
	pmus_free(&pmus);
	return true;
}
