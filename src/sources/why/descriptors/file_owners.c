#include "sources/why/descriptors/file_owners.h"

#include <errno.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/self.h"
#include "pmtop/model/why.h"
#include "sources/why/descriptors/forget.h"

#define PASS_PERIOD_NS (100 * NS_PER_MS)
#define FDS_IN_A_STEP 128
#define FDS_IN_A_VISIT 512 /* so that one process with many doesn't hold up a pass */
#define FDS_OF_A_PROCESS_MAX 262144

struct listing {
	struct listed_fd *items;
	size_t count;
	uint64_t at_ns, cpu_ns; /* when it was begun or last confirmed, and the process's clock */
};

struct process {
	pid_t pid, tid;
	bool hidden;
	uid_t user;	      /* if it is hidden */
	struct listing whole; /* sorted by file */
	struct listing part;  /* the next one, while it is being read */
	int next_fd;
	uint64_t pass; /* the last that listed it */
	UT_hash_handle hh;
};

struct question {
	struct file_id id;
	uint64_t asked_ns, used_ns;
	bool had_owner;
	UT_hash_handle hh;
};

struct file_owners {
	struct search_budget *budget;
	struct process *processes;
	struct question *questions;
	struct pids pending; /* the pass takes the newest first */
	uint64_t pass, pass_began_ns, pass_cost_ns;
	uint64_t read_ns; /* every process has been read since then */
	uint64_t next_pass_ns;
};

bool owners_include(const struct owners *owners, pid_t pid)
{
	for (size_t i = 0; i < owners->count; i++)
		if (owners->items[i].pid == pid)
			return true;
	return false;
}

struct file_owners *file_owners_new(struct search_budget *budget)
{
	struct file_owners *self = xcalloc(1, sizeof(*self));

	self->budget = budget;
	return self;
}

static void drop_unlisted(struct file_owners *self)
{
	struct process *process, *next;

	HASH_ITER(hh, self->processes, process, next) {
		if (process->pass == self->pass)
			continue;
		HASH_DEL(self->processes, process); /* NOLINT(clang-analyzer-unix.Malloc) */
		free(process->whole.items);
		free(process->part.items);
		free(process);
	}
}

void file_owners_free(struct file_owners *self)
{
	self->pass++;
	drop_unlisted(self);
	HASH_FREE(self->questions);
	free(self->pending.items);
	free(self);
}

void file_owners_forget(struct file_owners *self, uint64_t unused_since_ns)
{
	FORGET_UNUSED(self->questions, unused_since_ns, free);
}

static struct process *process_of(struct file_owners *self, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(self->processes, &pid, process);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(self->processes, pid, process);
	}
	process->pass = self->pass;
	return process;
}

static int compare_files(const void *a, const void *b)
{
	const struct file_id *first = a, *second = b;

	return first->inode != second->inode ? COMPARE(first->inode, second->inode)
					     : COMPARE(first->device, second->device);
}

static bool is_before(const void *item, const void *key)
{
	return compare_files(item, key) < 0;
}

static int list_some(struct process *process)
{
	return proc_fd_list((struct descriptor){ process->pid, process->tid, process->next_fd },
			    FDS_IN_A_STEP, &process->part.items, &process->part.count);
}

/* A leader that has exited has no descriptors, though its other threads may. */
static int list_past_leader(struct process *process, int result)
{
	struct proc_stat stat;
	struct pids threads;

	if (proc_stat(process->pid, 0, &stat) || stat.state != 'Z')
		return result;
	proc_threads(process->pid, &threads);
	for (size_t i = 0; i < threads.count; i++)
		if (threads.items[i] != process->pid)
			process->tid = threads.items[i];
	free(threads.items);
	return process->tid ? list_some(process) : 0;
}

/* Returns whether there is more to read. */
static bool read_on(struct process *process)
{
	if (!process->next_fd) {
		process->part.at_ns = clock_now();
		if (!proc_cpu_time(process->pid, 0, &process->part.cpu_ns) &&
		    process->whole.at_ns && process->part.cpu_ns == process->whole.cpu_ns) {
			process->whole.at_ns = process->part.at_ns;
			return false;
		}
		process->tid = 0;
	}

	int result = list_some(process);

	if (result <= 0 && !process->part.count)
		result = list_past_leader(process, result);
	process->next_fd = process->part.count < FDS_OF_A_PROCESS_MAX ? MAX(result, 0) : 0;
	if (process->next_fd)
		return true;
	process->hidden = result == -EACCES || result == -EPERM;
	if (process->hidden)
		process->user = proc_user_of(process->pid);
	free(process->whole.items);
	process->whole = process->part;
	process->part = (struct listing){ 0 };
	sort_array(process->whole.items, process->whole.count, sizeof(struct listed_fd),
		   compare_files);
	return false;
}

static void end_pass(struct file_owners *self)
{
	self->read_ns = self->pass_began_ns;
	for (const struct process *process = self->processes; process; process = process->hh.next)
		if (process->pass == self->pass)
			self->read_ns = MIN(self->read_ns, process->whole.at_ns);
	drop_unlisted(self);
	self->next_pass_ns = clock_now() + MAX(PASS_PERIOD_NS, search_rest_ns(self->pass_cost_ns));
}

/* Goes on with the pass over all processes, or begins one. Returns whether it has ended. */
static bool run_pass(struct file_owners *self)
{
	if (!search_budget_allows(self->budget))
		return false;

	uint64_t began = search_clock();

	if (!self->pending.count) {
		free(self->pending.items);
		self->pass++;
		self->pass_began_ns = clock_now();
		self->pass_cost_ns = 0;
		proc_processes(&self->pending);
	}
	while (self->pending.count && search_budget_allows(self->budget)) {
		struct process *process =
			process_of(self, self->pending.items[--self->pending.count]);
		size_t steps = MAX(FDS_IN_A_VISIT, HASH_COUNT(self->processes)) / FDS_IN_A_STEP;

		while (read_on(process) && --steps && search_budget_allows(self->budget))
			continue;
	}
	self->pass_cost_ns += search_clock() - began;
	if (!self->pending.count)
		end_pass(self);
	return !self->pending.count;
}

struct search {
	struct file_id id;
	unsigned access;
	size_t limit;
	struct owners found;
};

static void consider(struct search *search, const struct process *process,
		     const struct listed_fd *listed)
{
	struct descriptor at = { process->pid, process->tid, listed->fd };
	struct open_file file;

	if (!file_id_equal(listed->id, search->id) || !(listed->access & search->access) ||
	    search->found.count == search->limit || proc_fd_file(at, &file) ||
	    !file_id_equal(file.id, search->id))
		return;
	/* Both ends of a pipe are one file. */
	if (file.type != FILE_PIPE || proc_fd_access(at) & search->access)
		APPEND(search->found.items, search->found.count, at);
}

static void look_up(const struct file_owners *self, struct search *search)
{
	free(search->found.items);
	search->found = (struct owners){ 0 };
	for (const struct process *process = self->processes; process; process = process->hh.next) {
		const struct listing *whole = &process->whole;

		for (size_t i = 0; i < process->part.count; i++)
			if (process->part.items[i].id.inode == search->id.inode)
				consider(search, process, &process->part.items[i]);
		for (size_t i = bisect(whole->items, whole->count, sizeof(*whole->items),
				       &search->id, is_before);
		     i < whole->count && file_id_equal(whole->items[i].id, search->id); i++)
			if (whole->items[i].fd >= process->next_fd)
				consider(search, process, &whole->items[i]);
	}
}

static struct question *question_about(struct file_owners *self, struct file_id id)
{
	struct question *question;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->questions, &id, sizeof(id), question);
	if (!question) {
		question = xcalloc(1, sizeof(*question));
		question->id = id;
		question->asked_ns = clock_now();
		HASH_ADD(hh, self->questions, id, sizeof(id), question);
	}
	question->used_ns = clock_now();
	return question;
}

void file_owners_doubt(struct file_owners *self, struct file_id id)
{
	struct question *question = question_about(self, id);

	if (self->read_ns >= question->asked_ns)
		question->asked_ns = question->used_ns;
}

static int compare_descriptors(const void *a, const void *b)
{
	const struct descriptor *first = a, *second = b;

	return first->pid != second->pid ? COMPARE(first->pid, second->pid)
					 : COMPARE(first->fd, second->fd);
}

struct owners file_owners_find(struct file_owners *self, struct file_id id, unsigned access,
			       size_t limit)
{
	struct search search = { id, access, limit, { 0 } };
	struct question *question = question_about(self, id);
	bool is_socket = id.device == proc_fd_socket_device();

	if (self->pending.count || question->used_ns >= self->next_pass_ns)
		run_pass(self);
	for (bool more = true; more;) {
		look_up(self, &search);
		/* Its last owner may have handed it on. */
		if (!search.found.count && question->had_owner)
			file_owners_doubt(self, id);
		question->had_owner = search.found.count;
		/* A socket is seldom shared, so its first owner will do. */
		search.found.settled =
			self->read_ns >= question->asked_ns || (is_socket && search.found.count);
		more = !search.found.settled && run_pass(self);
	}
	sort_array(search.found.items, search.found.count, sizeof(struct descriptor),
		   compare_descriptors);
	return search.found;
}

const struct listed_fd *file_owners_files(struct file_owners *self, pid_t pid, size_t *count)
{
	struct process *process = process_of(self, pid);

	if (!process->next_fd || search_budget_allows(self->budget))
		while (read_on(process) && search_budget_allows(self->budget))
			continue;
	*count = process->whole.count;
	return process->whole.items;
}

unsigned file_owners_gap(const struct file_owners *self, uid_t user)
{
	bool known = user != (uid_t)-1;

	if (known && self_uid() && user != self_uid())
		return WHY_GAP_OTHER_USER;
	for (const struct process *process = self->processes; process; process = process->hh.next)
		if (process->hidden && (!known || process->user == user))
			return WHY_GAP_OTHER_USER;
	/* Otherwise /proc may be mounted with hidepid. */
	return proc_is_nested() ? WHY_GAP_OUTSIDE : self_uid() ? WHY_GAP_OTHER_USER : 0;
}
