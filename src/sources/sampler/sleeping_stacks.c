#include "sources/sampler/sleeping_stacks.h"

#include <errno.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"

#define FIRST_COPY_SIZE ((size_t)32 << 10)
#define DEEP_COPY_SIZE ((size_t)1 << 20)

/*
 * How old mappings may get, and how old when they bound a copy or a stack leads out of them. Many
 * take long to read.
 */
#define MAPS_AGE_NS (2 * NS_PER_S)
#define DOUBTED_MAPS_AGE_NS (20 * NS_PER_MS)
#define MAPS_COST_FACTOR 20

struct maps_reading {
	uint64_t at, cost_ns;
};

struct address_space {
	pid_t pid;
	pid_t tid;	/* a thread that was there lately */
	uint64_t stack; /* as in struct proc_stat */
	struct mappings *mappings;
	struct address_ranges ranges;
	struct maps_reading of_mappings, of_ranges;
	UT_hash_handle hh;
};

static void forget(struct sleeping_stacks *self, struct address_space *space)
{
	HASH_DEL(self->by_pid, space); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	mappings_unref(space->mappings);
	free(space->ranges.items);
	free(space);
}

static void name_copies(const struct stack_snapshot *self, struct stack_namer *namer,
			struct named_stack *stack)
{
	struct stack_copy other = { self->other.address, self->other.bytes, self->other.size,
				    self->other.is_full, NULL };
	struct stack_copy copy = { self->own.address, self->own.bytes, self->own.size,
				   self->own.is_full, &other };

	stack_namer_name_asleep(namer, &self->thread, self->mappings, &self->call, &copy,
				self->copied_at, stack);
}

void stack_snapshot_clear(struct stack_snapshot *self)
{
	mappings_unref(self->mappings);
	free(self->own.bytes);
	free(self->other.bytes);
	*self = (struct stack_snapshot){ 0 };
}

void sleeping_stacks_free(struct sleeping_stacks *self)
{
	stack_snapshot_clear(&self->last);
	while (self->by_pid)
		forget(self, self->by_pid); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

static bool is_older_than(struct maps_reading reading, uint64_t age_ns)
{
	return clock_now() > reading.at + age_ns + MAPS_COST_FACTOR * reading.cost_ns;
}

static struct maps_reading reading_since(uint64_t start)
{
	uint64_t now = clock_now();

	return (struct maps_reading){ now, now - start };
}

void sleeping_stacks_sweep(struct sleeping_stacks *self)
{
	struct address_space *space, *next;

	stack_snapshot_clear(&self->last);
	HASH_ITER(hh, self->by_pid, space, next) {
		if (is_older_than(space->of_mappings, MAPS_AGE_NS))
			forget(self, space);
	}
}

static void read_maps(struct sleeping_stacks *self, struct address_space *space)
{
	uint64_t before = clock_now();

	mappings_unref(space->mappings);
	space->mappings = mappings_read(&self->namer->processes->objects, space->pid, space->tid);
	space->of_mappings = reading_since(before);
}

static struct address_space *get_space(struct sleeping_stacks *self, pid_t pid)
{
	struct address_space *space;

	HASH_FIND_INT(self->by_pid, &pid, space);
	if (!space) {
		space = xcalloc(1, sizeof(*space));
		space->pid = pid;
		HASH_ADD_INT(self->by_pid, pid, space);
	}
	return space;
}

/* The same with its mappings. Returns NULL if the thread has exited. */
static struct address_space *find_space(struct sleeping_stacks *self, pid_t pid, pid_t tid)
{
	struct proc_stat stat;

	if (proc_stat(pid, tid, &stat) || proc_stat_has_exited(&stat, true))
		return NULL;

	struct address_space *space = get_space(self, pid);

	space->tid = tid;
	if (!space->mappings || space->stack != stat.stack ||
	    is_older_than(space->of_mappings, MAPS_AGE_NS))
		read_maps(self, space);
	space->stack = stat.stack;
	return space;
}

/* What would block the reading of the mappings makes this fail, so it comes first. */
static bool can_read(pid_t pid, pid_t tid, uint64_t address)
{
	char byte;

	return proc_thread_memory(pid, tid, address, &byte, 1);
}

/* To read on beyond the stack's mapping could page a file in, or raise a userfaultfd's event. */
static struct copied_memory copy_stack(struct sleeping_stacks *self,
				       const struct profile_task *thread, uint64_t sp, size_t size)
{
	struct address_space *space = get_space(self, thread->pid);
	struct copied_memory copy = { .address = sp };

	if (!address_ranges_room(&space->ranges, sp) ||
	    is_older_than(space->of_ranges, DOUBTED_MAPS_AGE_NS)) {
		if (!can_read(thread->pid, thread->tid, sp))
			return copy;

		uint64_t before = clock_now();

		free(space->ranges.items);
		space->ranges = address_ranges_read(thread->pid, thread->tid);
		space->of_ranges = reading_since(before);
	}
	copy.size = (size_t)MIN(size, address_ranges_room(&space->ranges, sp));
	copy.bytes = proc_thread_memory_run(thread->pid, thread->tid, sp, &copy.size);
	copy.size = copy.bytes ? copy.size : 0;
	copy.is_full = copy.size == size;
	return copy;
}

static bool is_still_in(pid_t pid, pid_t tid, const struct system_call *call)
{
	struct system_call now;

	/* That it could be read once shows that Yama allows it. */
	return !proc_thread_call(pid, tid, true, &now) && now.number == call->number &&
	       now.sp == call->sp && now.pc == call->pc &&
	       memcmp(now.arguments, call->arguments, sizeof(now.arguments)) == 0;
}

/* The first is copied again, as the thread may have left its call and come back. */
static bool add_other_stack(struct stack_snapshot *self, uint64_t address)
{
	const struct profile_task *thread = &self->thread;
	struct copied_memory own = copy_stack(self->reader, thread, self->call.sp, self->own.size),
			     other = copy_stack(self->reader, thread, address, FIRST_COPY_SIZE);
	uint64_t copied_at = clock_now();

	if (!own.bytes || !other.bytes || !is_still_in(thread->pid, thread->tid, &self->call)) {
		free(own.bytes);
		free(other.bytes);
		return false;
	}
	free(self->own.bytes);
	own.is_full &= self->own.is_full;
	self->own = own;
	self->other = other;
	self->copied_at = copied_at;
	return true;
}

void stack_snapshot_name(struct stack_snapshot *self, struct stack_namer *namer,
			 struct named_stack *stack)
{
	name_copies(self, namer, stack);
	if (stack->cut && stack->goes_on && !self->other.bytes &&
	    add_other_stack(self, stack->goes_on)) {
		size_t effort = stack->effort;

		named_stack_free(stack);
		name_copies(self, namer, stack);
		stack->effort += effort;
	}
}

static void name_last(struct sleeping_stacks *self, const struct address_space *space,
		      struct named_stack *stack)
{
	mappings_unref(self->last.mappings);
	self->last.mappings = mappings_ref(space->mappings);
	named_stack_free(stack);
	stack_snapshot_name(&self->last, self->namer, stack);
}

static int read_stack(struct sleeping_stacks *self, const struct profile_task *thread,
		      const struct system_call *call, size_t size, struct named_stack *stack)
{
	struct copied_memory own = copy_stack(self, thread, call->sp, size);
	uint64_t copied_at = clock_now();
	int result = !is_still_in(thread->pid, thread->tid, call) ? -EAGAIN
		     : own.bytes				  ? 0
								  : -EPERM;
	struct address_space *space = result ? NULL : find_space(self, thread->pid, thread->tid);

	if (!space) {
		free(own.bytes);
		return result ? result : -EAGAIN;
	}
	stack_snapshot_clear(&self->last);
	self->last = (struct stack_snapshot){
		.reader = self, .thread = *thread, .call = *call, .own = own, .copied_at = copied_at
	};
	name_last(self, space, stack);
	/* Of one that is early, it is not known yet whether it leads out of them. */
	if (stack->cut && (stack->unmapped || stack->is_early) &&
	    is_older_than(space->of_mappings, DOUBTED_MAPS_AGE_NS)) {
		read_maps(self, space);
		name_last(self, space, stack);
	}
	return 0;
}

int sleeping_stacks_read(struct sleeping_stacks *self, pid_t pid, pid_t tid,
			 const struct system_call *call, struct named_stack *stack)
{
	struct profile_task thread = { .pid = pid, .tid = tid };

	stack->count = 0;

	int result = read_stack(self, &thread, call, FIRST_COPY_SIZE, stack);

	if (!result && stack->cut && self->last.own.is_full)
		read_stack(self, &thread, call, DEEP_COPY_SIZE, stack);
	return result;
}

struct mappings *sleeping_stacks_mappings(struct sleeping_stacks *self, pid_t pid, uint64_t address,
					  pid_t *tid)
{
	struct pids tids = { 0 };
	bool readable = can_read(pid, *tid = pid, address);

	/* The main thread may have exited. */
	if (!readable && !proc_threads(pid, &tids) && tids.count > 1)
		readable = can_read(pid, *tid = tids.items[*tids.items == pid], address);
	free(tids.items);

	const struct address_space *space = readable ? find_space(self, pid, *tid) : NULL;

	return space ? space->mappings : NULL;
}
