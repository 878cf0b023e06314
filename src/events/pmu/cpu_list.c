#include "pmtop/events/pmu/cpu_list.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/pseudofile.h"

#define CPUS_MAX 8192

struct cpu_list cpu_list_parse(const char *text)
{
	struct cpu_list list = { 0 };

	for (char *end; isdigit((unsigned char)*text); text = end + (*end == ',')) {
		long first = strtol(text, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		for (long cpu = first; cpu <= last && cpu < CPUS_MAX; cpu++)
			APPEND(list.items, list.count, (int)cpu);
	}
	return list;
}

struct cpu_list cpu_list_read(const char *which)
{
	AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/%s", which);
	char text[4096];

	pseudofile_read(path, text, sizeof(text));
	return cpu_list_parse(text);
}

struct cpu_list cpu_list_online(void)
{
	return cpu_list_read("online");
}

size_t cpu_possible_count(void)
{
	struct cpu_list cpus = cpu_list_read("possible");
	size_t count = cpus.count ? (size_t)cpus.items[cpus.count - 1] + 1 : 1;

	free(cpus.items);
	return count;
}

bool cpu_list_has(const struct cpu_list *list, int cpu)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == cpu)
			return true;
	return false;
}

static bool choose_range(char *range, const struct cpu_list *online, bool *chosen,
			 struct error *error)
{
	const char *from = text_trim(strsep(&range, "-")), *to = range ? text_trim(range) : from;
	uint64_t first, last;

	if (!number_parse_unsigned(from, &first) || !number_parse_unsigned(to, &last) ||
	    last < first)
		return error_usage(error, "that is no list of CPUs; write one such as 0-3,8");
	for (uint64_t cpu = first; cpu <= last; cpu++) {
		if (cpu >= CPUS_MAX || !cpu_list_has(online, (int)cpu))
			return error_usage(error, "CPU %" PRIu64 " is not online; see: lscpu", cpu);
		chosen[cpu] = true;
	}
	return true;
}

bool cpu_list_choose(struct cpu_list *chosen, const char *text, struct error *error)
{
	struct cpu_list online = cpu_list_online();
	char *copy = xstrdup(text), *rest = copy;
	bool wanted[CPUS_MAX] = { false }, valid = true;

	for (size_t i = 0; i < chosen->count; i++)
		wanted[chosen->items[i]] = true;
	while (valid && rest)
		valid = choose_range(strsep(&rest, ","), &online, wanted, error) ||
			error_prefix(error, "-C '%.100s': ", text);
	chosen->count = 0;
	for (int cpu = 0; cpu < CPUS_MAX; cpu++)
		if (wanted[cpu])
			APPEND(chosen->items, chosen->count, cpu);
	free(copy);
	free(online.items);
	return valid;
}
