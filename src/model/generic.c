#include "pmtop/model/generic.h"

#include <linux/perf_event.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/text.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

const struct generic_event generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CYCLES", "Core clock cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "INSTR", "Instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "CREFS", "Cache accesses" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "CMISS", "Cache misses" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "BRANCH",
	  "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "BRMISS", "Mispredicted branches" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "BUSCYC", "Bus cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "FESTALL", "Cycles in which the front end stalled" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "BESTALL", "Cycles in which the back end stalled" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "REFCYC",
	  "Cycles at the fixed reference rate" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "CLOCK",
	  "Nanoseconds on a CPU, by the CPU's timer" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "TASK-NS", "Nanoseconds on a CPU" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "FAULTS", "Page faults" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "CSW", "Context switches" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "MIGR",
	  "Moves to another CPU" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "MINFLT",
	  "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "MAJFLT",
	  "Page faults that waited for storage" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "ALIGN",
	  "Unaligned accesses that the kernel fixed" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "EMUL",
	  "Instructions that the kernel emulated" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "CGSW",
	  "Context switches to another cgroup" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "DUMMY", "Counts nothing" },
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

bool generic_measures_time(const char *spec)
{
	const struct generic_event *event = generic_find(spec);

	if (!event)
		return false;
	if (event->type == PERF_TYPE_SOFTWARE)
		return event->config == PERF_COUNT_SW_CPU_CLOCK ||
		       event->config == PERF_COUNT_SW_TASK_CLOCK;
	return event->config == PERF_COUNT_HW_CPU_CYCLES;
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
	return text_starts(spec, "cpu-clock") || text_starts(spec, "task-clock");
}
