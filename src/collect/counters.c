#include "pmtop/collect/counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/collect/deltas.h"
#include "pmtop/sys/clock.h"

/* A group can't be read while a thread's copy of it is being built or torn down. */
#define RETRIES 60
#define RETRIES_AT_ONCE 10
#define RETRY_PAUSE_NS (300 * NS_PER_US)

struct counters {
	const struct plan *plan;
	size_t threads;
	size_t descriptors; /* a thread; kept here so that closing needs no plan */
	int *fds;
	uint64_t *last; /* each thread's words, as last read */
};

struct counters *counters_new(const struct plan *plan)
{
	struct counters *counters = xcalloc(1, sizeof(*counters));

	counters->plan = plan;
	counters->descriptors = plan->descriptors;
	return counters;
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	group_close(counters->fds, counters_descriptors(counters));
	free(counters->fds);
	free(counters->last);
	free(counters);
}

size_t counters_descriptors(const struct counters *counters)
{
	return counters ? counters->threads * counters->descriptors : 0;
}

int counters_add(struct counters *counters, pid_t tid, enum group_mode mode)
{
	const struct plan *plan = counters->plan;
	size_t words = deltas_words(plan), opened = 0;

	counters->fds =
		xresize(counters->fds, counters->threads + 1, plan->descriptors * sizeof(int));
	counters->last = xresize(counters->last, counters->threads + 1, words * sizeof(uint64_t));
	memset(counters->last + counters->threads * words, 0, words * sizeof(uint64_t));

	int *fds = counters->fds + counters_descriptors(counters);

	for (size_t g = 0; g < plan->group_count; g++) {
		int result = group_open(&plan->groups[g], tid, -1, mode, fds + opened);

		if (result) {
			group_close(fds, opened);
			return result;
		}
		opened += plan->groups[g].count;
	}
	counters->threads++;
	return 0;
}

enum status counters_status(int result)
{
	switch (-result) {
	case 0:
		return STATUS_OK;
	case EACCES:
	case EPERM:
		return STATUS_DENIED;
	case EMFILE:
	case ENFILE:
		return STATUS_OVER_BUDGET;
	case ESRCH:
		return STATUS_PENDING;
	default:
		return STATUS_LOST;
	}
}

static bool read_group(int leader, uint64_t *words, size_t count)
{
	int got = perf_read(leader, words, count);

	for (int retry = 0; got == -ECHILD && retry < RETRIES; retry++) {
		if (retry >= RETRIES_AT_ONCE)
			clock_pause(RETRY_PAUSE_NS);
		got = perf_read(leader, words, count);
	}
	return got == (int)count;
}

static bool read_all(const struct counters *counters, uint64_t *words)
{
	const int *leader = counters->fds;

	for (size_t thread = 0; thread < counters->threads; thread++) {
		for (size_t g = 0; g < counters->plan->group_count; g++) {
			size_t members = counters->plan->groups[g].count;

			if (!read_group(*leader, words, GROUP_WORDS + members))
				return false;
			leader += members;
			words += GROUP_WORDS + members;
		}
	}
	return true;
}

bool counters_read(struct counters *counters, struct row *row, uint64_t *cpu_ns)
{
	const struct plan *plan = counters->plan;
	size_t words = deltas_words(plan), total = counters->threads * words;
	uint64_t *now = xresize(NULL, total, sizeof(*now));

	if (!read_all(counters, now)) {
		free(now);
		return false;
	}

	struct tally *tallies = xcalloc(row->slot_count, sizeof(*tallies));

	/* RESET would leave the times and the dead threads' counts standing, so subtract. */
	for (size_t i = 0; i < total; i++) {
		uint64_t delta = subtract_capped(now[i], counters->last[i]);

		counters->last[i] += delta;
		now[i] = delta;
	}
	*cpu_ns = 0;
	for (size_t thread = 0; thread < counters->threads; thread++)
		*cpu_ns += deltas_tally(plan, now + thread * words, tallies, row);
	deltas_store(plan, tallies, row);
	free(tallies);
	free(now);
	return true;
}
