#include "sources/accounts/task_account.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/proc.h"
#include "pmtop/model/cgroup_row.h"
#include "pmtop/model/field.h"
#include "sources/accounts/running_threads.h"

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

/* With fewer clock ticks than this, user and system time are marked as estimates. */
#define TICKS_SOLID_NS (50 * NS_PER_MS)

/* The unit of the times in /proc/PID/stat. After less, reading them would seldom tell more. */
#define TICK_NS (10 * NS_PER_MS)

struct reader {
	const struct account_context *context;
	struct task_entry *entry;
	struct row *row;
	struct reading results[ACCOUNT_COUNT]; /* only the counts, statuses and caveats */
	struct waits *waits;
	struct throttle throttle;
	bool throttle_read;
	uint64_t threads_cpu_ns;
	uint64_t exit_user_ns, exit_system_ns;
	size_t threads, sleepers,
		on_futex; /* all that were read; those that slept; those of them on a futex */
	bool baseline;	  /* it is read for the first time, and is not new */
	bool brief;	  /* its details were left unread */
	bool incomplete;
	bool stall_sampled;
};

static void set_results(struct reader *self, unsigned accounts, enum status status,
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
static bool was_not_throttled(const struct reader *self, uint64_t queued_ns)
{
	const struct task_account *account = self->entry ? self->entry->account : NULL;
	bool little = queued_ns < self->context->span_ns / CGROUP_SHARE_MIN;

	return account && self->brief && (little || queued_ns < 2 * account->cgroup_queued_ns) &&
	       quotas_were_kept(self->context->quotas, &account->cgroup,
				little ? CGROUP_AGE_MAX : QUEUED_CGROUP_AGE_MAX);
}

static void read_throttle(struct reader *self, pid_t tid, uint64_t queued_ns)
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

static void add_throttling(struct reader *self, pid_t tid, uint64_t queued_ns)
{
	const struct throttle *throttle = &self->throttle;

	if (!self->baseline && queued_ns < self->context->span_ns / THROTTLE_SHARE_MIN)
		return;
	if (!self->throttle_read && was_not_throttled(self, queued_ns)) {
		set_results(self, ACCOUNT_BIT(ACCOUNT_THROTTLED), STATUS_OK, CAVEAT_QUOTA_SHARE);
		return;
	}
	if (!self->throttle_read)
		read_throttle(self, tid, queued_ns);
	set_results(self, ACCOUNT_BIT(ACCOUNT_THROTTLED), throttle->status,
		    throttle->ns ? CAVEAT_QUOTA_SHARE : CAVEAT_NONE);
	self->results[ACCOUNT_THROTTLED].count += MIN(queued_ns, throttle->ns);
	if (throttle->ns)
		waits_set_throttler(self->waits, throttle->cgroup, throttle->quota.quota_us,
				    throttle->quota.period_us);
}

static void add_blocked(struct reader *self, struct thread_account *thread, const struct wait *wait)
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

static void add_waiting(struct reader *self, struct thread_account *thread,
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
		set_results(self, ACCOUNT_BIT(ACCOUNT_QUEUED) | ACCOUNT_BIT(ACCOUNT_BLOCKED),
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

static void add_gain(struct reader *self, struct thread_account *thread,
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
		set_results(self, ACCOUNTS_IO, STATUS_DENIED, CAVEAT_NONE);
	if (self->waits)
		add_waiting(self, thread, gain);
}

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((const struct thread_account *)a)->tid,
		       ((const struct thread_account *)b)->tid);
}

struct thread_account *task_account_find(const struct task_entry *entry, pid_t tid)
{
	const struct task_account *account = entry ? entry->account : NULL;

	return account ? bsearch(&(struct thread_account){ .tid = tid }, account->threads,
				 account->count, sizeof(*account->threads), compare_threads)
		       : NULL;
}

static bool is_exit_before(const void *item, const void *key)
{
	const struct thread_exit *exit = item;
	const struct task *task = key;

	return exit->pid < task->pid || (exit->pid == task->pid && exit->tid < task->tid);
}

/* The exits of the row's threads. */
static struct thread_exits find_exits(const struct thread_exits *all, const struct task *task)
{
	size_t first = bisect(all->items, all->count, sizeof(*all->items), task, is_exit_before);
	size_t end = first;

	while (end < all->count && all->items[end].pid == task->pid &&
	       (!task->tid || all->items[end].tid == task->tid))
		end++;
	return (struct thread_exits){ end > first ? all->items + first : NULL, end - first,
				      all->complete };
}

static void add_exits(struct reader *self, const struct thread_exits *exits)
{
	for (size_t i = 0; i < exits->count; i++) {
		const struct thread_exit *exit = &exits->items[i];
		struct thread_account unseen = { 0 },
				      *thread = task_account_find(self->entry, exit->tid);
		struct thread_gain gain;

		self->row->from_bpf = true;
		self->exit_user_ns += exit->user_ns;
		self->exit_system_ns += exit->system_ns;
		self->incomplete |= !thread && !exit->born;
		if (!thread && !exit->born)
			continue;
		thread = thread ? thread : &unseen;
		thread->missing = true;
		thread_account_exit(thread, &exit->totals, exit->wall_ns, &gain);
		add_gain(self, thread, &gain);
	}
}

static bool is_among(const struct thread_exits *exits, pid_t tid)
{
	for (size_t i = 0; i < exits->count; i++)
		if (exits->items[i].tid == tid)
			return true;
	return false;
}

/* Gives the entry an account for each thread that it has now, and keeps the others' for now. */
static void add_new_threads(struct task_entry *entry, bool ran, const struct thread_exits *exits)
{
	size_t old = entry->account->count, count = old;
	struct pids tids = { 0 };

	if (task_is_gone(entry))
		return;
	if (entry->tid || (entry->details.threads == 1 && !entry->stale))
		APPEND(tids.items, tids.count, task_id(entry->task));
	else if (ran)
		proc_threads(entry->pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (task_account_find(entry, tids.items[i]))
			continue;
		entry->account = xresize(entry->account, 1,
					 sizeof(*entry->account) +
						 (count + 1) * sizeof(struct thread_account));
		entry->account->threads[count++] =
			(struct thread_account){ .tid = tids.items[i],
						 .exited = is_among(exits, tids.items[i]) };
	}
	free(tids.items);
	entry->account->count = count;
	if (count > old)
		sort_array(entry->account->threads, count, sizeof(struct thread_account),
			   compare_threads);
}

/* Returns whether to keep its account. The record of its exit may come in the next interval. */
static bool read_thread(struct reader *self, struct thread_account *thread,
			const struct thread_reading *reading)
{
	struct thread_gain gain;
	bool was_missing = thread->missing;

	thread->missing = task_is_gone(self->entry) || !thread_account_read(thread, reading, &gain);
	if (!thread->missing)
		add_gain(self, thread, &gain);
	else if (!thread->exited && !was_missing)
		self->incomplete = true;
	return !thread->missing ||
	       (self->context->exits.complete && !thread->exited && !was_missing);
}

/* A thread that started and exited between two refreshes shows only in its process's CPU time. */
static void look_for_unseen_threads(struct reader *self)
{
	struct task_account *account = self->entry->account;
	uint64_t cpu_ns;

	if (self->entry->tid || self->context->exits.complete)
		return;
	if (self->baseline) {
		if (account->count > 1 && !proc_cpu_time(self->entry->pid, 0, &cpu_ns))
			account->ahead_ns = (int64_t)subtract_capped(cpu_ns, self->entry->cpu_ns);
		return;
	}
	account->ahead_ns += (int64_t)self->threads_cpu_ns - (int64_t)self->row->cpu_ns;
	self->incomplete |=
		self->context->births &&
		cpu_time_beyond((uint64_t)MAX(-account->ahead_ns, 0), 0, self->context->span_ns);
	account->ahead_ns = MAX(account->ahead_ns, 0);
}

static void read_threads(struct reader *self, const struct thread_exits *exits)
{
	const struct account_context *context = self->context;
	struct task_entry *entry = self->entry;
	size_t kept = 0;
	bool all_found = self->row->ran && !self->row->cpu_unknown && !exits->count &&
			 !task_has_exited(entry) &&
			 running_threads_read(entry, context->states, context->has_clocks);

	if (!all_found)
		add_new_threads(entry, self->row->ran || self->baseline, exits);

	/* A process's clock also has the time of threads that came and went. */
	bool alone = entry->account->count == 1 && !exits->count && self->row->ran;
	bool own_clock = alone && !self->row->cpu_unknown &&
			 (entry->tid || !context->births || context->exits.complete);
	struct thread_reading reading = {
		.sites = context->sites,
		.pid = entry->pid,
		.accounts = context->accounts,
		.span_ns = context->span_ns,
		.since_boot_ns = context->since_boot_ns,
		.recheck = context->recheck,
		.slept = all_found || (!self->row->ran && !task_has_exited(entry)),
		.brief = self->brief && !self->waits->denied,
		.ends_interval = entry->pid == context->root && task_has_exited(entry),
		.stat = alone && !entry->stale ? &entry->details : NULL,
		.cpu_ns = own_clock ? &self->row->cpu_ns : NULL
	};

	for (size_t i = 0; i < entry->account->count; i++) {
		struct thread_account *thread = &entry->account->threads[i];

		thread->samples.launched = entry->in_tree;

		bool keep = is_among(exits, thread->tid) ? !task_is_gone(entry)
							 : read_thread(self, thread, &reading);

		thread->latest = (struct latest_times){ 0 };
		if (keep && kept < i)
			entry->account->threads[kept] = *thread;
		kept += keep;
	}
	entry->account->count = kept;
	if (all_found)
		entry->account->clock_ns = 0;
	else
		running_threads_learn(entry);
	look_for_unseen_threads(self);
}

/* The kernel's user and system times are in whole ticks, so they only give the proportion. */
static void divide_cpu_time(struct reader *self, uint64_t user_ns, uint64_t system_ns,
			    bool of_interval)
{
	const unsigned both = ACCOUNT_BIT(ACCOUNT_USER_TIME) | ACCOUNT_BIT(ACCOUNT_SYSTEM_TIME);
	uint64_t cpu_ns = self->row->cpu_ns, ticks_ns = user_ns + system_ns;
	uint64_t in_kernel_ns =
		ticks_ns ? MIN((uint64_t)((double)cpu_ns * (double)system_ns / (double)ticks_ns),
			       cpu_ns)
			 : 0;

	self->results[ACCOUNT_USER_TIME].count = cpu_ns - in_kernel_ns;
	self->results[ACCOUNT_SYSTEM_TIME].count = in_kernel_ns;
	set_results(self, both, self->row->cpu_unknown ? STATUS_LOST : STATUS_OK,
		    cpu_ns && (!of_interval || ticks_ns < TICKS_SOLID_NS) ? CAVEAT_TICKS
									  : CAVEAT_NONE);
}

static void read_cpu_time(struct reader *self)
{
	const struct task_entry *entry = self->entry;
	struct task_account *account = entry->account;
	struct proc_stat stat = entry->details;

	if (self->baseline)
		proc_stat(entry->pid, entry->tid, &stat);

	uint64_t user_ns = subtract_capped(stat.user_ns, account->user_ns),
		 system_ns = subtract_capped(stat.system_ns, account->system_ns);

	if (task_is_gone(entry) && self->row->from_bpf)
		divide_cpu_time(self, self->exit_user_ns, self->exit_system_ns, false);
	else if (user_ns || system_ns)
		divide_cpu_time(self, user_ns, system_ns, !entry->stale && !account->unsplit_ns);
	else
		divide_cpu_time(self, account->user_ns, account->system_ns, false);
	account->user_ns += user_ns;
	account->system_ns += system_ns;
	account->unsplit_ns = entry->stale ? account->unsplit_ns + self->row->cpu_ns : 0;
}

static void read_rss(struct reader *self)
{
	uint64_t bytes = field_number(field_find("rss"), self->row),
		 before = self->entry->account->rss_bytes;

	self->results[ACCOUNT_RSS_GAINED].count = subtract_capped(bytes, before);
	self->results[ACCOUNT_RSS_LOST].count = subtract_capped(before, bytes);
	self->entry->account->rss_bytes = bytes;
}

static void read_entry(struct reader *self, const struct thread_exits *exits)
{
	struct task_entry *entry = self->entry;

	self->baseline = !entry->account && !task_is_new(entry) && !exits->count;
	if (!entry->account)
		entry->account = xcalloc(1, sizeof(*entry->account));
	if (self->context->accounts & ACCOUNTS_BY_THREAD)
		read_threads(self, exits);
	if (self->context->accounts &
	    (ACCOUNT_BIT(ACCOUNT_USER_TIME) | ACCOUNT_BIT(ACCOUNT_SYSTEM_TIME)))
		read_cpu_time(self);
	if (self->context->accounts & ACCOUNTS_RSS)
		read_rss(self);
}

static void store_results(const struct reader *self)
{
	const struct layout *layout = self->context->layout;
	struct row *row = self->row;

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		enum account account = layout_account(layout, slot);
		const struct reading *result = &self->results[account];

		if (!account || account == ACCOUNT_DURATION)
			continue;
		row->readings[slot] = (struct reading){ .status = result->status };
		if (result->status == STATUS_OK) {
			row->readings[slot] = reading_make(result->count, row->cpu_ns, row->cpu_ns);
			row->readings[slot].caveat = result->caveat;
		}
	}
}

static void store_waits(struct reader *self)
{
	struct row *row = self->row;

	waits_unref(row->waits);
	row->waits = NULL;
	if (!self->waits || self->results[ACCOUNT_BLOCKED].status != STATUS_OK) {
		waits_unref(self->waits);
		return;
	}
	row->waits = self->waits;
	row->waits->queued_ns = self->results[ACCOUNT_QUEUED].count;
	row->waits->throttled_ns = self->results[ACCOUNT_THROTTLED].count;
	row->waits->incomplete = self->incomplete;
	waits_sort(row->waits);
	/* If all its threads sleep on futexes, none of them can wake another. */
	row->stuck = !row->ran && self->threads &&
		     (self->sleepers < self->threads ||
		      (!row->task->tid && self->on_futex == self->threads));
}

/* The files of a process that is protected from tracing are root's, and so are a zombie's. */
static bool is_denied(const struct account_context *context, const struct task_entry *entry,
		      const struct row *row)
{
	return !context->sees_others &&
	       (row->task->uid != context->uid ||
		(entry && entry->owner_known && entry->details.owner != context->uid &&
		 entry->details.state == 'S'));
}

bool task_account_needs_details(const struct account_context *context,
				const struct task_entry *entry, const struct row *row)
{
	return !row->ran || !entry->account || entry->life != LIFE_LIVE || entry->changed ||
	       entry->account->unsplit_ns + row->cpu_ns >= TICK_NS ||
	       is_denied(context, entry, row);
}

bool task_account_sleeps_on(const struct task_entry *entry)
{
	const struct task_account *account = entry->account;

	for (size_t i = 0; account && i < account->count; i++)
		if (!sleep_samples_still_hold(&account->threads[i].samples, entry->pid,
					      account->threads[i].tid))
			return false;
	return account;
}

bool task_account_saw_exit(const struct task_entry *entry)
{
	const struct thread_account *first = task_account_find(entry, task_id(entry->task));

	return !first || first->exited || first->missing;
}

bool task_account_read(const struct account_context *context, struct task_entry *entry,
		       struct row *row)
{
	struct reader self = { context, entry, row,
			       .waits = context->accounts & ACCOUNTS_WAITING ? waits_new() : NULL };
	struct thread_exits exits = find_exits(&context->exits, row->task);

	for (enum account account = 0; account < ACCOUNT_COUNT; account++)
		self.results[account].status = STATUS_OK;
	self.brief = context->brief && entry && entry->stale;
	if (self.waits)
		self.waits->denied = is_denied(context, entry, row);
	add_exits(&self, &exits);
	if (entry)
		read_entry(&self, &exits);
	else
		divide_cpu_time(&self, self.exit_user_ns, self.exit_system_ns, true);
	if (self.baseline)
		set_results(&self, ~0U, task_is_gone(entry) ? STATUS_LOST : STATUS_PENDING,
			    CAVEAT_NONE);
	set_results(&self, ACCOUNTS_BY_THREAD,
		    self.threads  ? STATUS_OK
		    : row->exited ? STATUS_LOST
				  : STATUS_PENDING,
		    self.incomplete ? CAVEAT_THREADS : CAVEAT_NONE);
	if (row->task->tid)
		set_results(&self, ACCOUNTS_RSS, STATUS_UNSUPPORTED, CAVEAT_NONE);
	store_results(&self);
	store_waits(&self);
	return row->waits && !row->ran && self.sleepers == self.threads && !self.incomplete;
}
