#include "pmtop/accounts/sleep_samples.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/proc.h"
#include "pmtop/sys/proc_thread.h"

/* An interval with fewer samples than this also uses that many of the earlier ones. */
#define SAMPLES_MIN 4

/* Keep sampling a thread that was blocked this long, if no sample has yet caught it asleep. */
#define UNEXPLAINED_MIN_NS (20 * NS_PER_MS)

/* What tells sites apart, besides the function. */
enum detail {
	DETAIL_NONE,
	DETAIL_MUTEX,
	DETAIL_SOCKET,
	DETAIL_UNINTERRUPTIBLE,
	DETAIL_STOPPED
};

struct known_site {
	struct site_key {
		char function[WAIT_FUNCTION_MAX];
		enum detail detail;
	} key;
	struct sleep_site site;
	UT_hash_handle hh;
};

void sleep_sites_free(struct sleep_sites *sites)
{
	HASH_FREE(sites->by_key);
}

/* Idle threads wait on futexes and semaphores too. */
static bool is_stall(const struct site_key *key, enum wait_reason reason)
{
	if (reason == WAIT_LOCK)
		return key->detail == DETAIL_MUTEX ||
		       !(strstr(key->function, "futex") || strstr(key->function, "semtimedop"));
	return reason == WAIT_DISK || reason == WAIT_MEMORY || reason == WAIT_STOPPED ||
	       key->detail == DETAIL_UNINTERRUPTIBLE;
}

static const struct sleep_site *find_site(struct sleep_sites *sites, const char *function,
					  enum detail detail)
{
	struct site_key key = { .detail = detail };
	struct known_site *known;

	text_copy(key.function, sizeof(key.function), function);
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, sites->by_key, &key, sizeof(key), known);
	if (known)
		return &known->site;
	known = xcalloc(1, sizeof(*known));
	known->key = key;
	memcpy(known->site.function, key.function, sizeof(key.function));
	known->site.reason = detail == DETAIL_SOCKET	? WAIT_NETWORK
			     : detail == DETAIL_STOPPED ? WAIT_STOPPED
							: wait_reason_of_function(function);
	known->site.stalled = is_stall(&key, known->site.reason);
	HASH_ADD(hh, sites->by_key, key, sizeof(key), known);
	return &known->site;
}

static enum detail read_detail(const struct sleep_site *plain, pid_t pid, pid_t tid, char state)
{
	struct proc_stat stat = { .state = state };

	if (plain->reason == WAIT_LOCK && strstr(plain->function, "futex"))
		return proc_thread_awaits_mutex(pid, tid) ? DETAIL_MUTEX : DETAIL_NONE;
	/* Sockets and terminals share this function. */
	if (text_equal(plain->function, "wait_woken"))
		return proc_thread_awaits_socket(pid, tid) ? DETAIL_SOCKET : DETAIL_NONE;
	if (plain->stalled || plain->reason == WAIT_POLL || plain->reason == WAIT_SLEEP ||
	    plain->reason == WAIT_PIPE || plain->reason == WAIT_CHILD)
		return DETAIL_NONE;
	if (!state)
		proc_stat(pid, tid, &stat);
	return stat.state == 'D'			? DETAIL_UNINTERRUPTIBLE
	       : stat.state == 'T' || stat.state == 't' ? DETAIL_STOPPED
							: DETAIL_NONE;
}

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

void sleep_samples_take(struct sleep_samples *self, struct sleep_sites *sites, pid_t pid, pid_t tid,
			char state)
{
	char function[WAIT_FUNCTION_MAX] = "";

	self->unchanged++;
	if (state == 'R' || proc_thread_wchan(pid, tid, function, sizeof(function)) ||
	    (!*function && !state))
		return;

	const struct sleep_site *site = find_site(sites, function, DETAIL_NONE);
	enum detail detail = read_detail(site, pid, tid, state);

	/* Since Linux 6.12 a thread can stay on its run queue for a while, and has no function
	 * then. */
	if (!*function && !detail && self->last && *self->last->function)
		return;
	site = detail ? find_site(sites, function, detail) : site;
	self->unchanged = site == self->last ? self->unchanged : 0;
	self->varied |= self->last && *self->last->function && site != self->last;
	self->last = site;
	count_sample(self, site);
}

bool sleep_samples_still_hold(const struct sleep_samples *self, pid_t pid, pid_t tid)
{
	char function[WAIT_FUNCTION_MAX];

	return self->last && *self->last->function &&
	       !proc_thread_wchan(pid, tid, function, sizeof(function)) &&
	       text_equal(function, self->last->function);
}

static uint64_t add_part(struct waits *waits, struct wait wait, const struct sleep_site *site)
{
	if (site) {
		memcpy(wait.function, site->function, sizeof(wait.function));
		wait.reason = site->reason;
		wait.activity = site->stalled ? ACTIVITY_STALLED : wait.activity;
	}
	if (wait.ns)
		waits_add(waits, &wait);
	return wait.activity == ACTIVITY_STALLED ? wait.ns : 0;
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

uint64_t sleep_samples_divide(struct sleep_samples *self, const struct wait *thread,
			      struct waits *waits)
{
	float sum = weigh(self);
	uint64_t stalled_ns = 0, left_ns = thread->ns;

	/* A thread that has not run has not changed what it sleeps in. */
	if (thread->activity == ACTIVITY_SLEPT || sum <= 0) {
		memset(self->counts, 0, sizeof(self->counts));
		self->unchanged =
			thread->ns >= UNEXPLAINED_MIN_NS && !self->last ? 0 : self->unchanged;
		return add_part(waits, *thread, self->last);
	}
	for (const struct sleep_count *count = self->counts; count < self->counts + SLEEP_SITES_MAX;
	     count++) {
		struct wait part = *thread;

		part.ns = MIN((uint64_t)((double)thread->ns * (double)(count->earlier / sum) + 0.5),
			      left_ns);
		left_ns -= part.ns;
		stalled_ns += add_part(waits, part, count->site);
	}
	return stalled_ns;
}
