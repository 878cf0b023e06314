#include "sources/accounts/task_account.h"

#include "pmtop/base/alloc.h"
#include "pmtop/linux/proc.h"
#include "pmtop/model/field.h"
#include "sources/accounts/row_threads.h"

/* With fewer clock ticks than this, user and system time are marked as estimates. */
#define TICKS_SOLID_NS (50 * NS_PER_MS)

/* The unit of the times in /proc/PID/stat. After less, reading them would seldom tell more. */
#define TICK_NS (10 * NS_PER_MS)

/* The kernel's user and system times are in whole ticks, so they only give the proportion. */
static void divide_cpu_time(struct row_account *self, uint64_t user_ns, uint64_t system_ns,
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
	row_account_mark(self, both, self->row->cpu_unknown ? STATUS_LOST : STATUS_OK,
			 cpu_ns && (!of_interval || ticks_ns < TICKS_SOLID_NS) ? CAVEAT_TICKS
									       : CAVEAT_NONE);
}

static void read_cpu_time(struct row_account *self)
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

static void read_rss(struct row_account *self)
{
	uint64_t bytes = field_number(field_find("rss"), self->row),
		 before = self->entry->account->rss_bytes;

	self->results[ACCOUNT_RSS_GAINED].count = subtract_capped(bytes, before);
	self->results[ACCOUNT_RSS_LOST].count = subtract_capped(before, bytes);
	self->entry->account->rss_bytes = bytes;
}

static void read_entry(struct row_account *self, const struct thread_exits *exits)
{
	struct task_entry *entry = self->entry;

	self->baseline = !entry->account && !task_is_new(entry) && !exits->count;
	if (!entry->account)
		entry->account = xcalloc(1, sizeof(*entry->account));
	if (self->context->accounts & ACCOUNTS_BY_THREAD)
		row_threads_read(self, exits);
	if (self->context->accounts &
	    (ACCOUNT_BIT(ACCOUNT_USER_TIME) | ACCOUNT_BIT(ACCOUNT_SYSTEM_TIME)))
		read_cpu_time(self);
	if (self->context->accounts & ACCOUNTS_RSS)
		read_rss(self);
}

static void store_results(const struct row_account *self)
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

static void store_waits(struct row_account *self)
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
	const struct thread_account *first = row_threads_find(entry, task_id(entry->task));

	return !first || first->exited || first->missing;
}

bool task_account_read(const struct account_context *context, struct task_entry *entry,
		       struct row *row)
{
	struct row_account self = { context, entry, row,
				    .waits = context->accounts & ACCOUNTS_WAITING ? waits_new()
										  : NULL };
	struct thread_exits exits = row_threads_find_exits(&context->exits, row->task);

	for (enum account account = 0; account < ACCOUNT_COUNT; account++)
		self.results[account].status = STATUS_OK;
	self.brief = context->brief && entry && entry->stale;
	if (self.waits)
		self.waits->denied = is_denied(context, entry, row);
	row_threads_add_exits(&self, &exits);
	if (entry)
		read_entry(&self, &exits);
	else
		divide_cpu_time(&self, self.exit_user_ns, self.exit_system_ns, true);
	if (self.baseline)
		row_account_mark(&self, ~0U, task_is_gone(entry) ? STATUS_LOST : STATUS_PENDING,
				 CAVEAT_NONE);
	row_account_mark(&self, ACCOUNTS_BY_THREAD,
			 self.threads  ? STATUS_OK
			 : row->exited ? STATUS_LOST
				       : STATUS_PENDING,
			 self.incomplete ? CAVEAT_THREADS : CAVEAT_NONE);
	if (row->task->tid)
		row_account_mark(&self, ACCOUNTS_RSS, STATUS_UNSUPPORTED, CAVEAT_NONE);
	store_results(&self);
	store_waits(&self);
	return row->waits && !row->ran && self.sleepers == self.threads && !self.incomplete;
}
