#include "pmtop/events/generic.h"

#include <linux/perf_event.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/text.h"

#define HARDWARE(name) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name
#define SOFTWARE(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name
#define ACCOUNTED(name) .account = ACCOUNT_##name

const struct generic_event generic_events[] = {
	{ "cycles", "cpu-cycles", "CYCLES", "Core clock cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, "INSTR", "Instructions retired", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, "CREFS", "Cache accesses", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, "CMISS", "Cache misses", HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", "BRANCH", "Branches retired",
	  HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, "BRMISS", "Mispredicted branches", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, "BUSCYC", "Bus cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", "FESTALL",
	  "Cycles in which the front end stalled", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", "BESTALL",
	  "Cycles in which the back end stalled", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, "REFCYC", "Cycles at the fixed reference rate",
	  HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, "CLOCK", "Nanoseconds on a CPU, by the CPU's timer",
	  SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, "TASK-NS", "Nanoseconds on a CPU", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", "FAULTS", "Page faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches", "cs", "CSW", "Context switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", "MIGR", "Moves to another CPU",
	  SOFTWARE(CPU_MIGRATIONS) },
	{ "minor-faults", NULL, "MINFLT", "Page faults served from memory",
	  SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, "MAJFLT", "Page faults that waited for storage",
	  SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, "ALIGN", "Unaligned accesses that the kernel fixed",
	  SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, "EMUL", "Instructions that the kernel emulated",
	  SOFTWARE(EMULATION_FAULTS) },
	{ "cgroup-switches", NULL, "CGSW", "Context switches to another cgroup",
	  .type = PERF_TYPE_SOFTWARE, .config = GENERIC_CGROUP_SWITCHES },
	{ "dummy", NULL, "DUMMY", "Counts nothing", SOFTWARE(DUMMY) },
	{ "queued-time", NULL, "QUEUE-NS", "Nanoseconds runnable, and waiting for a CPU",
	  ACCOUNTED(QUEUED) },
	{ "blocked-time", NULL, "BLOCK-NS", "Nanoseconds neither running nor runnable",
	  ACCOUNTED(BLOCKED) },
	{ "throttled-time", NULL, "THROT-NS",
	  "The part of queued-time that is due to the cgroup's CPU quota", ACCOUNTED(THROTTLED) },
	{ "stalled-time", NULL, "STALL-NS",
	  "The part of blocked-time on a mutex, a disk or memory, or stopped", ACCOUNTED(STALLED) },
	{ "voluntary-switches", NULL, "VCSW", "Context switches to wait for something",
	  ACCOUNTED(VOLUNTARY) },
	{ "involuntary-switches", NULL, "ICSW", "Context switches by preemption",
	  ACCOUNTED(INVOLUNTARY) },
	{ "read-bytes", NULL, "READ-B", "Bytes read from storage", ACCOUNTED(READ_BYTES) },
	{ "write-bytes", NULL, "WRITE-B", "Bytes written to storage, or to the page cache for it",
	  ACCOUNTED(WRITE_BYTES) },
	{ "user_time", NULL, "USER-NS", "Nanoseconds on a CPU in user mode", ACCOUNTED(USER_TIME) },
	{ "system_time", NULL, "SYS-NS", "Nanoseconds on a CPU in kernel mode",
	  ACCOUNTED(SYSTEM_TIME) },
	{ "duration_time", NULL, "WALL-NS", "Nanoseconds of wall time", ACCOUNTED(DURATION) },
	{ "rss-gained", NULL, "RSS+", "Bytes by which a process's resident memory grew",
	  ACCOUNTED(RSS_GAINED) },
	{ "rss-lost", NULL, "RSS-", "Bytes by which a process's resident memory shrank",
	  ACCOUNTED(RSS_LOST) },
};

const size_t generic_event_count = ARRAY_SIZE(generic_events);

const struct generic_event *generic_find(const char *spec)
{
	size_t length = strcspn(spec, ":");

	for (size_t i = 0; i < generic_event_count; i++) {
		const char *names[] = { generic_events[i].name, generic_events[i].alias };

		for (size_t n = 0; n < 2 && names[n]; n++)
			if (strlen(names[n]) == length && strncasecmp(spec, names[n], length) == 0)
				return &generic_events[i];
	}
	return NULL;
}

enum account generic_account(const char *spec)
{
	const struct generic_event *event = generic_find(spec);

	return event ? event->account : ACCOUNT_NONE;
}

bool generic_same(const char *a, const char *b)
{
	const struct generic_event *event = generic_find(a);

	return event && event == generic_find(b) && text_equal(strchr(a, ':'), strchr(b, ':'));
}

bool generic_measures_time(const char *spec)
{
	const struct generic_event *event = generic_find(spec);

	return event && text_lists("cycles,cpu-clock,task-clock", event->name);
}

/* Each line holds the spellings of one value, in the order of the kernel's enums. */
#define SPELLINGS 5

static const char *const caches[][SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static const char *const operations[][SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static const char *const results[][SPELLINGS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Steps over one word and its hyphen. Returns the word's value, or -1. */
static int take_word(const char **at, const char *const words[][SPELLINGS], size_t count)
{
	for (size_t value = 0; value < count; value++) {
		for (size_t n = 0; n < SPELLINGS && words[value][n]; n++) {
			size_t length = strlen(words[value][n]);
			const char *end = *at + strnlen(*at, length);

			if (strncasecmp(*at, words[value][n], length) == 0 &&
			    (!*end || (*end == '-' && end[1]))) {
				*at = end + (*end == '-');
				return (int)value;
			}
		}
	}
	return -1;
}

bool generic_find_cache(const char *name, uint64_t *config)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));

	if (operation < 0)
		operation = take_word(&name, operations, ARRAY_SIZE(operations));
	*config = (uint64_t)(MAX(cache, 0) | MAX(operation, 0) << 8 | MAX(result, 0) << 16);
	return cache >= 0 && !*name;
}

bool generic_is_clock(const char *spec)
{
	return !strncasecmp(spec, "cpu-clock", strlen("cpu-clock")) ||
	       !strncasecmp(spec, "task-clock", strlen("task-clock"));
}

bool generic_is_time(const char *spec)
{
	const struct generic_event *event = generic_find(spec);

	return event && (text_ends(event->name, "time") || generic_is_clock(spec));
}
