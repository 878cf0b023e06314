#include "sources/accounts/sleep_samples.h"

#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/proc_thread.h"

/* An interval with fewer samples than this also uses that many of the earlier ones. */
#define SAMPLES_MIN 4

/* Keep sampling a thread that was blocked this long, if no sample has yet caught it asleep. */
#define UNEXPLAINED_MIN_NS (20 * NS_PER_MS)

/* A site that has no place yet takes that of the rarest. */
static void count_sample(struct sleep_samples *self, const struct sleep_site *site)
{
	struct sleep_count *place = self->counts;

	for (struct sleep_count *count = self->counts;
	     count < self->counts + SLEEP_SITES_MAX && place->site != site; count++)
		if (count->site == site ||
		    count->now + count->earlier / 2 < place->now + place->earlier / 2)
			place = count;
	if (place->site != site)
		*place = (struct sleep_count){ .site = site };
	place->now++;
}

static void add_sample(struct sleep_samples *self, const struct sleep_site *site)
{
	self->unchanged++;
	/* Since Linux 6.12 a thread can stay on its run queue for a while, and has no function
	 * then. */
	if (!site ||
	    (!*site->function && site->stall != STALL_YES && self->last && *self->last->function))
		return;
	self->unchanged = site == self->last ? self->unchanged : 0;
	if (self->last && *self->last->function && site != self->last)
		self->changes = site->stall != STALL_NO || self->last->stall != STALL_NO
					? SLEEP_CHANGES_MAX
					: (uint8_t)MIN(self->changes + 1, SLEEP_CHANGES_MAX);
	self->last = site;
	count_sample(self, site);
}

void sleep_samples_take(struct sleep_samples *self, struct sleep_sites *sites, pid_t pid, pid_t tid,
			char state)
{
	struct sleeping_thread thread = { pid, tid, state, self->launched, &self->io };

	add_sample(self, sleep_site_read(sites, &thread));
}

char sleep_samples_take_idle(struct sleep_samples *self, struct sleep_sites *sites, pid_t pid,
			     pid_t tid, const char *function, bool *taken)
{
	/* On some kernels a stack starts elsewhere than wchan, so only a name from that will do. */
	bool known =
		function && *function && self->last && text_equal(function, self->last->function);
	struct sleeping_thread thread = { pid, tid, known ? 'S' : 0, self->launched, &self->io };
	const struct sleep_site *site = known ? sleep_site_judge(sites, &thread, function)
					      : sleep_site_read(sites, &thread);

	*taken = site && *site->function;
	if (!*taken)
		return 0;
	add_sample(self, site);
	if (site->stall == STALL_YES ||
	    (thread.state && thread.state != 'S' && thread.state != 'I'))
		return 0;
	return thread.state == 'I' ? 'I' : 'S';
}

bool sleep_samples_still_hold(const struct sleep_samples *self, pid_t pid, pid_t tid)
{
	char function[WAIT_FUNCTION_MAX];

	return self->last && *self->last->function && self->last->stall != STALL_UNKNOWN &&
	       !proc_thread_wchan(pid, tid, function, sizeof(function)) &&
	       text_equal(function, self->last->function);
}

static void add_part(struct waits *waits, struct wait wait, const struct sleep_site *site,
		     uint64_t ns[STALL_COUNT])
{
	if (site) {
		memcpy(wait.function, site->function, sizeof(wait.function));
		wait.reason = site->reason;
		wait.activity = site->stall == STALL_YES ? ACTIVITY_STALLED : wait.activity;
		waits->denied |= wait.ns && site->stall == STALL_DENIED && !*site->function;
		ns[site->stall] += wait.ns;
	}
	if (wait.ns)
		waits_add(waits, &wait);
}

/* Turns the counts into weights, which are the earlier ones of the next interval. Returns their
 * sum. */
static float weigh(struct sleep_samples *self)
{
	float now = 0, sum = 0;

	for (size_t i = 0; i < SLEEP_SITES_MAX; i++)
		now += self->counts[i].now;
	for (struct sleep_count *count = self->counts; count < self->counts + SLEEP_SITES_MAX;
	     count++) {
		count->earlier = count->now + (now < SAMPLES_MIN ? count->earlier : 0);
		count->now = 0;
		sum += count->earlier;
	}
	if (sum <= SAMPLES_MIN)
		return sum;
	for (size_t i = 0; i < SLEEP_SITES_MAX; i++)
		self->counts[i].earlier *= SAMPLES_MIN / sum;
	return SAMPLES_MIN;
}

void sleep_samples_divide(struct sleep_samples *self, const struct wait *thread,
			  struct waits *waits, uint64_t ns[STALL_COUNT])
{
	float sum = thread->activity == ACTIVITY_SLEPT ? 0 : weigh(self);
	uint64_t left_ns = thread->ns;

	/* A thread that has not run has not changed what it sleeps in. */
	if (sum <= 0) {
		memset(self->counts, 0, sizeof(self->counts));
		self->unchanged =
			thread->ns >= UNEXPLAINED_MIN_NS && !self->last ? 0 : self->unchanged;
		add_part(waits, *thread, self->last, ns);
		return;
	}
	for (const struct sleep_count *count = self->counts; count < self->counts + SLEEP_SITES_MAX;
	     count++) {
		struct wait part = *thread;

		part.ns = MIN((uint64_t)((double)thread->ns * (double)(count->earlier / sum) + 0.5),
			      left_ns);
		left_ns -= part.ns;
		add_part(waits, part, count->site, ns);
	}
}
