#include "sources/accounts/row_account.h"

#include <string.h>

/*
 * A thread that was queued for less than this share of the interval is taken not to be throttled.
 */
#define THROTTLE_SHARE_MIN 1000

/*
 * A stale row is taken to stay in its cgroup for some intervals, and is marked. They are fewer if
 * it was queued for this share of the time.
 */
#define CGROUP_SHARE_MIN 20
#define CGROUP_AGE_MAX 64
#define QUEUED_CGROUP_AGE_MAX 8

/* See ACTIVITY_WOKE. */
#define WORK_SHARE_MIN 200

void row_account_mark(struct row_account *self, unsigned accounts, enum status status,
		      enum caveat caveat)
{
	for (enum account account = 0; account < ACCOUNT_COUNT; account++) {
		if (accounts & ACCOUNT_BIT(account)) {
			self->results[account].status =
				status_first(self->results[account].status, status);
			self->results[account].caveat =
				caveat ? caveat : self->results[account].caveat;
		}
	}
}

/* A move to a cgroup whose quota runs out would show as a jump in its queued time. */
static bool was_not_throttled(const struct row_account *self, uint64_t queued_ns)
{
	const struct task_account *account = self->entry ? self->entry->account : NULL;
	bool little = queued_ns < self->context->span_ns / CGROUP_SHARE_MIN;

	return account && self->brief && (little || queued_ns < 2 * account->cgroup_queued_ns) &&
	       quotas_were_kept(self->context->quotas, &account->cgroup,
				little ? CGROUP_AGE_MAX : QUEUED_CGROUP_AGE_MAX);
}

static void read_throttle(struct row_account *self, pid_t tid, uint64_t queued_ns)
{
	struct last_cgroup found;

	self->throttle =
		quotas_read_noting(self->context->quotas, self->row->task->pid, tid, &found);
	self->throttle_read = true;
	if (self->entry && self->entry->account) {
		self->entry->account->cgroup = found;
		self->entry->account->cgroup_queued_ns = self->baseline ? 0 : queued_ns;
	}
}

static void add_throttling(struct row_account *self, pid_t tid, uint64_t queued_ns)
{
	const struct throttle *throttle = &self->throttle;

	if (!self->baseline && queued_ns < self->context->span_ns / THROTTLE_SHARE_MIN)
		return;
	if (!self->throttle_read && was_not_throttled(self, queued_ns)) {
		row_account_mark(self, ACCOUNT_BIT(ACCOUNT_THROTTLED), STATUS_OK,
				 CAVEAT_QUOTA_SHARE);
		return;
	}
	if (!self->throttle_read)
		read_throttle(self, tid, queued_ns);
	row_account_mark(self, ACCOUNT_BIT(ACCOUNT_THROTTLED), throttle->status,
			 throttle->ns ? CAVEAT_QUOTA_SHARE : CAVEAT_NONE);
	self->results[ACCOUNT_THROTTLED].count += MIN(queued_ns, throttle->ns);
	if (throttle->ns)
		waits_set_throttler(self->waits, throttle->cgroup, throttle->quota.quota_us,
				    throttle->quota.period_us);
}

static void add_blocked(struct row_account *self, struct thread_account *thread,
			const struct wait *wait)
{
	uint64_t ns[STALL_COUNT] = { 0 }, notable_ns = self->context->span_ns / WORK_SHARE_MIN;
	struct reading *stalled = &self->results[ACCOUNT_STALLED];
	enum caveat caveat = CAVEAT_NONE;

	sleep_samples_divide(&thread->samples, wait, self->waits, ns);
	self->results[ACCOUNT_BLOCKED].count += wait->ns;
	stalled->count += ns[STALL_YES];
	/* A stall that samples found may be too long as well as too short. */
	self->stall_sampled |= ns[STALL_YES] && wait->activity != ACTIVITY_SLEPT;
	if (ns[STALL_DENIED] > notable_ns || (self->waits->denied && wait->ns > notable_ns))
		caveat = CAVEAT_STALLS_DENIED;
	else if (ns[STALL_UNKNOWN] > notable_ns)
		caveat = CAVEAT_STALLS_UNKNOWN;
	else if (wait->activity != ACTIVITY_SLEPT && wait->ns > notable_ns)
		caveat = CAVEAT_SAMPLED;
	stalled->caveat = caveat_merge(stalled->caveat, caveat);
	if (self->stall_sampled)
		stalled->caveat = CAVEAT_SAMPLED;
}

static void add_waiting(struct row_account *self, struct thread_account *thread,
			const struct thread_gain *gain)
{
	bool worked = gain->totals.cpu_ns + gain->totals.queued_ns >=
		      self->context->span_ns / WORK_SHARE_MIN;
	struct wait wait = { .activity = worked	     ? ACTIVITY_WORKED
					 : gain->ran ? ACTIVITY_WOKE
						     : ACTIVITY_SLEPT,
			     .tid = thread->tid,
			     .threads = 1,
			     .ns = gain->blocked_ns };

	thread->worked = gain->totals.cpu_ns >= self->context->span_ns / WORK_SHARE_MIN;
	/* Only a row's details list its threads, and opening those makes it no longer stale. */
	if (self->brief && !gain->ran && !thread_account_is_held_up(thread))
		wait.tid = 0;
	else
		memcpy(wait.name, thread->name, sizeof(wait.name));

	add_blocked(self, thread, &wait);
	self->results[ACCOUNT_QUEUED].count += gain->totals.queued_ns;
	if (gain->still_queued)
		row_account_mark(self, ACCOUNT_BIT(ACCOUNT_QUEUED) | ACCOUNT_BIT(ACCOUNT_BLOCKED),
				 STATUS_OK, CAVEAT_STILL_QUEUED);
	/* The quota of a thread that has exited is known only if another thread shares it. */
	if (!thread->missing)
		add_throttling(self, thread->tid, gain->totals.queued_ns);
	else if (gain->totals.queued_ns >= self->context->span_ns / THROTTLE_SHARE_MIN)
		add_throttling(self, 0, gain->totals.queued_ns);
	if (thread->exited || gain->ran || thread_account_is_held_up(thread))
		return;
	self->sleepers++;
	self->on_futex += thread->samples.last && strstr(thread->samples.last->function, "futex");
}

void row_account_add(struct row_account *self, struct thread_account *thread,
		     const struct thread_gain *gain)
{
	self->threads += !thread->exited || gain->ran;
	self->threads_cpu_ns += gain->totals.cpu_ns;
	self->incomplete |= gain->incomplete;
	self->results[ACCOUNT_VOLUNTARY].count += gain->totals.voluntary;
	self->results[ACCOUNT_INVOLUNTARY].count += gain->totals.involuntary;
	self->results[ACCOUNT_READ_BYTES].count += gain->totals.read_bytes;
	self->results[ACCOUNT_WRITE_BYTES].count += gain->totals.write_bytes;
	if (thread->io_denied)
		row_account_mark(self, ACCOUNTS_IO, STATUS_DENIED, CAVEAT_NONE);
	if (self->waits)
		add_waiting(self, thread, gain);
}
