#include "sources/accounts/thread_account.h"

#include <errno.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/proc.h"

/* An error of less than this share of the interval gets no mark. */
#define NOTABLE_SHARE 50

#define HALF_A_TICK_NS (5 * NS_PER_MS) /* start times are rounded down to whole ticks */

bool thread_account_is_held_up(const struct thread_account *self)
{
	return !self->exited && (self->state == 'R' ||
				 (self->samples.last && self->samples.last->stall == STALL_YES));
}

static struct thread_totals subtract(const struct thread_totals *now,
				     const struct thread_totals *before)
{
	return (struct thread_totals){
		.cpu_ns = subtract_capped(now->cpu_ns, before->cpu_ns),
		.queued_ns = subtract_capped(now->queued_ns, before->queued_ns),
		.timeslices = subtract_capped(now->timeslices, before->timeslices),
		.voluntary = subtract_capped(now->voluntary, before->voluntary),
		.involuntary = subtract_capped(now->involuntary, before->involuntary),
		.read_bytes = subtract_capped(now->read_bytes, before->read_bytes),
		.write_bytes = subtract_capped(now->write_bytes, before->write_bytes),
	};
}

/*
 * The kernel adds a wait for a CPU only when it ends. But a thread that has not gone to sleep was
 * queued whenever it did not run, so that time is given out early, and taken off when it is added.
 */
static void divide_time(struct thread_account *self, uint64_t wall_ns, bool stayed_runnable,
			struct thread_gain *gain)
{
	uint64_t off_ns = subtract_capped(wall_ns, gain->totals.cpu_ns);
	uint64_t added_ns = subtract_capped(gain->totals.queued_ns, self->early_queued_ns);
	uint64_t queued_ns = stayed_runnable ? off_ns : MIN(added_ns, off_ns);
	uint64_t early_ns =
		subtract_capped(self->early_queued_ns + queued_ns, gain->totals.queued_ns);

	/* Time that a hypervisor took is never added, and must not build up. */
	self->early_queued_ns = !stayed_runnable ? 0 : gain->ran ? MIN(early_ns, off_ns) : early_ns;
	gain->still_queued = added_ns > queued_ns + wall_ns / NOTABLE_SHARE;
	gain->totals.queued_ns = queued_ns;
	gain->blocked_ns = off_ns - queued_ns;
}

void thread_account_exit(struct thread_account *self, const struct thread_totals *totals,
			 uint64_t wall_ns, struct thread_gain *gain)
{
	*gain = (struct thread_gain){ .totals = subtract(totals, &self->totals), .ran = true };
	divide_time(self, wall_ns, false, gain);
	self->totals = *totals;
	self->exited = true;
}

static bool read_counts(struct thread_account *self, const struct thread_reading *reading,
			char state, struct thread_totals *now)
{
	int io = reading->accounts & ACCOUNTS_IO ? proc_thread_io(reading->pid, self->tid, now) : 0;

	self->io_denied = io == -EACCES || io == -EPERM;
	if (io && !self->io_denied)
		return false;
	if (self->io_denied) {
		now->read_bytes = self->totals.read_bytes;
		now->write_bytes = self->totals.write_bytes;
	}
	/* Its voluntary switches tell whether a runnable thread has slept in between. */
	return !(reading->accounts & ACCOUNTS_SWITCHES ||
		 (reading->accounts & ACCOUNTS_WAITING && state == 'R')) ||
	       !proc_thread_switches(reading->pid, self->tid, now);
}

/* How much of the interval the thread was alive. Sets gain->incomplete if that is not known. */
static uint64_t wall_time(const struct thread_account *self, const struct thread_reading *reading,
			  const struct proc_stat *stat, struct thread_gain *gain)
{
	uint64_t busy_ns = gain->totals.cpu_ns + gain->totals.queued_ns;
	uint64_t age_ns = subtract_capped(reading->since_boot_ns, stat->start_ns + HALF_A_TICK_NS);

	gain->incomplete = self->exited && !reading->ends_interval;
	if (gain->incomplete)
		return MIN(busy_ns, reading->span_ns);
	return self->state ? reading->span_ns : MIN(MAX(age_ns, busy_ns), reading->span_ns);
}

static void take_gain(struct thread_account *self, const struct thread_reading *reading,
		      const struct proc_stat *stat, struct thread_gain *gain)
{
	bool was_runnable = self->state == 'R' || !self->state, is_runnable = stat->state == 'R';
	bool stayed_runnable = was_runnable && is_runnable && !gain->totals.voluntary;
	uint64_t mean_wait_ns = gain->totals.queued_ns / MAX(gain->totals.timeslices, 1);

	if (reading->cpu_ns)
		gain->totals.cpu_ns = *reading->cpu_ns;
	divide_time(self, wall_time(self, reading, stat, gain), stayed_runnable, gain);
	if (!stayed_runnable && (is_runnable || self->state == 'R'))
		gain->still_queued |= !gain->ran || mean_wait_ns > reading->span_ns / NOTABLE_SHARE;
}

/*
 * A thread is looked at once more after it has stopped running, when it has settled in its sleep.
 */
static bool sleeps_on(const struct thread_account *self, const struct thread_reading *reading)
{
	if (self->ran || !self->state || self->exited)
		return !self->ran && self->state;
	return !thread_account_is_held_up(self) &&
	       (!reading->recheck ||
		sleep_samples_still_hold(&self->samples, reading->pid, self->tid));
}

/* What was found of a lock holds until the thread runs, which spares reading its memory again. */
static bool stays_on_lock(const struct thread_account *self, const struct thread_reading *reading,
			  char state, const struct thread_gain *gain)
{
	const struct sleep_site *last = self->samples.last;

	return !gain->ran && !self->ran && state == self->state && last &&
	       last->reason == WAIT_LOCK &&
	       sleep_samples_still_hold(&self->samples, reading->pid, self->tid);
}

static bool read_times(const struct thread_account *self, const struct thread_reading *reading,
		       bool asleep, struct thread_totals *now)
{
	if (!self->latest.known)
		return (asleep && reading->slept) ||
		       !proc_thread_schedstat(reading->pid, self->tid, now);
	now->cpu_ns = self->latest.cpu_ns;
	now->queued_ns = self->latest.queued_ns;
	now->timeslices = self->latest.timeslices;
	return true;
}

/* Of a known thread in an idle sleep, only the state is filled in. That takes a sample. */
static bool read_stat(struct thread_account *self, const struct thread_reading *reading, bool ran,
		      struct proc_stat *stat, bool *sampled)
{
	*stat = reading->stat ? *reading->stat : (struct proc_stat){ 0 };
	if (!reading->stat && reading->brief && ran && self->state && !self->exited)
		stat->state = sleep_samples_take_idle(&self->samples, reading->sites, reading->pid,
						      self->tid, self->latest.function, sampled);
	if (!reading->stat && stat->state)
		return true;
	if (!reading->stat && proc_stat(reading->pid, self->tid, stat))
		return false;
	text_copy(self->name, sizeof(self->name), stat->name);
	text_clean(self->name);
	return true;
}

bool thread_account_read(struct thread_account *self, const struct thread_reading *reading,
			 struct thread_gain *gain)
{
	struct thread_totals now = self->totals;
	struct proc_stat stat;
	bool asleep = sleeps_on(self, reading), sampled = false;

	*gain = (struct thread_gain){ 0 };
	if (!read_times(self, reading, asleep, &now))
		return false;
	gain->ran = now.cpu_ns != self->totals.cpu_ns || now.timeslices != self->totals.timeslices;
	if (asleep && !gain->ran) {
		gain->blocked_ns = self->exited ? 0 : reading->span_ns;
		return true;
	}
	if (!read_stat(self, reading, gain->ran, &stat, &sampled) ||
	    !read_counts(self, reading, stat.state, &now))
		return false;

	bool had_exited = self->exited;

	self->exited = proc_stat_has_exited(&stat, true);
	gain->totals = subtract(&now, &self->totals);
	/* A thread that calls exec takes over the leader's id, and brings its own totals. */
	if (had_exited || now.cpu_ns < self->totals.cpu_ns)
		*gain = (struct thread_gain){ .incomplete = !self->exited };
	else
		take_gain(self, reading, &stat, gain);
	if (reading->accounts & ACCOUNTS_WAITING && !self->exited && !sampled &&
	    !stays_on_lock(self, reading, stat.state, gain))
		sleep_samples_take(&self->samples, reading->sites, reading->pid, self->tid,
				   stat.state);
	self->state = stat.state;
	self->ran = gain->ran;
	self->totals = now;
	return true;
}
