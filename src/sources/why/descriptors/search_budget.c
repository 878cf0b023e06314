#include "sources/why/descriptors/search_budget.h"

#include "pmtop/linux/clock.h"

#define BURST_NS (120 * NS_PER_MS)
#define CALL_MAX_NS (20 * NS_PER_MS)
#define CALL_MIN_NS (2 * NS_PER_MS)
#define WALL_TIME_DIVISOR 5

uint64_t search_clock(void)
{
	struct timespec used = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return timespec_ns(used);
}

static void earn(struct search_budget *self)
{
	uint64_t now = clock_now();

	self->used_ns =
		subtract_capped(self->used_ns, (now - self->earned_at_ns) / WALL_TIME_DIVISOR);
	self->earned_at_ns = now;
}

void search_budget_charge(struct search_budget *self, uint64_t cost_ns)
{
	earn(self);
	if (!self->began_cpu_ns)
		self->used_ns += cost_ns;
}

bool search_budget_is_overdrawn(struct search_budget *self)
{
	earn(self);
	return self->used_ns > BURST_NS;
}

bool search_budget_allows(struct search_budget *self)
{
	if (self->began_cpu_ns)
		return search_clock() - self->began_cpu_ns <
		       MIN(CALL_MAX_NS, subtract_capped(BURST_NS, self->used_ns));

	earn(self);
	if (self->used_ns + CALL_MIN_NS > BURST_NS)
		return false;
	self->began_cpu_ns = search_clock();
	return true;
}

void search_budget_end_call(struct search_budget *self)
{
	if (self->began_cpu_ns)
		self->used_ns += search_clock() - self->began_cpu_ns;
	self->began_cpu_ns = 0;
}
