#include "sources/sampler/sleeping_stacks.h"

#include <errno.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"

#define FIRST_COPY_SIZE ((size_t)32 << 10)
#define DEEP_COPY_SIZE ((size_t)1 << 20)

/* How old mappings may get, and how old when a stack leads out of them. Many take long to read. */
#define MAPS_AGE_NS (2 * NS_PER_S)
#define DOUBTED_MAPS_AGE_NS (20 * NS_PER_MS)
#define MAPS_COST_FACTOR 20

struct address_space {
	pid_t pid;
	pid_t tid;	/* a thread that was there lately */
	uint64_t stack; /* as in struct proc_stat */
	struct mappings *mappings;
	uint64_t read_at, cost_ns;
	UT_hash_handle hh;
};

static void forget(struct sleeping_stacks *self, struct address_space *space)
{
	HASH_DEL(self->by_pid, space); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	mappings_unref(space->mappings);
	free(space);
}

void sleeping_stacks_free(struct sleeping_stacks *self)
{
	while (self->by_pid)
		forget(self, self->by_pid); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

static bool is_older_than(const struct address_space *space, uint64_t age_ns)
{
	return clock_now() > space->read_at + age_ns + MAPS_COST_FACTOR * space->cost_ns;
}

void sleeping_stacks_sweep(struct sleeping_stacks *self)
{
	struct address_space *space, *next;

	HASH_ITER(hh, self->by_pid, space, next) {
		if (is_older_than(space, MAPS_AGE_NS))
			forget(self, space);
	}
}

static void read_maps(struct sleeping_stacks *self, struct address_space *space)
{
	uint64_t before = clock_now();

	mappings_unref(space->mappings);
	space->mappings = mappings_read(&self->namer->processes->objects, space->pid, space->tid);
	space->read_at = clock_now();
	space->cost_ns = space->read_at - before;
}

/* Returns NULL if the thread has exited. */
static struct address_space *find_space(struct sleeping_stacks *self, pid_t pid, pid_t tid)
{
	struct address_space *space;
	struct proc_stat stat;

	if (proc_stat(pid, tid, &stat) || proc_stat_has_exited(&stat, true))
		return NULL;
	HASH_FIND_INT(self->by_pid, &pid, space);
	if (!space) {
		space = xcalloc(1, sizeof(*space));
		space->pid = pid;
		HASH_ADD_INT(self->by_pid, pid, space);
	}
	space->tid = tid;
	if (!space->mappings || space->stack != stat.stack || is_older_than(space, MAPS_AGE_NS))
		read_maps(self, space);
	space->stack = stat.stack;
	return space;
}

static bool is_still_in(pid_t pid, pid_t tid, const struct system_call *call)
{
	struct system_call now;

	/* That it could be read once shows that Yama allows it. */
	return !proc_thread_call(pid, tid, true, &now) && now.number == call->number &&
	       now.sp == call->sp && now.pc == call->pc &&
	       memcmp(now.arguments, call->arguments, sizeof(now.arguments)) == 0;
}

/* The memory is read first. What would block the reading of the mappings makes that fail. */
static int read_stack(struct sleeping_stacks *self, const struct profile_task *thread,
		      const struct system_call *call, size_t *size, struct named_stack *stack)
{
	AUTO_FREE char *bytes = proc_thread_memory_run(thread->pid, thread->tid, call->sp, size);
	struct stack_copy copy = { call->sp, bytes, *size };
	struct address_space *space;

	self->copied_at = clock_now();
	if (!is_still_in(thread->pid, thread->tid, call))
		return -EAGAIN;
	if (!bytes)
		return -EPERM;
	if (!(space = find_space(self, thread->pid, thread->tid)))
		return -EAGAIN;
	named_stack_free(stack);
	stack_namer_name_asleep(self->namer, thread, space->mappings, call, &copy, stack);
	if (stack->cut && is_older_than(space, DOUBTED_MAPS_AGE_NS) && stack->unmapped) {
		named_stack_free(stack);
		read_maps(self, space);
		stack_namer_name_asleep(self->namer, thread, space->mappings, call, &copy, stack);
	}
	return 0;
}

int sleeping_stacks_read(struct sleeping_stacks *self, pid_t pid, pid_t tid,
			 const struct system_call *call, struct named_stack *stack)
{
	struct profile_task thread = { .pid = pid, .tid = tid };
	size_t size = FIRST_COPY_SIZE, deep_size = DEEP_COPY_SIZE;

	stack->count = 0;

	int result = read_stack(self, &thread, call, &size, stack);

	if (!result && stack->cut && size == FIRST_COPY_SIZE)
		read_stack(self, &thread, call, &deep_size, stack);
	return result;
}

static struct address_space *find_space_through(struct sleeping_stacks *self, pid_t pid, pid_t tid,
						uint64_t address)
{
	char byte;

	return proc_thread_memory(pid, tid, address, &byte, 1) ? find_space(self, pid, tid) : NULL;
}

/* A file's data follows its code, at the distance that its headers give. */
char *sleeping_stacks_name_variable(struct sleeping_stacks *self, pid_t pid, uint64_t address)
{
	struct address_space *space = find_space_through(self, pid, pid, address);
	struct pids tids = { 0 };

	/* The main thread may have exited. */
	if (!space && !proc_threads(pid, &tids) && tids.count > 1)
		space = find_space_through(self, pid, tids.items[*tids.items == pid], address);
	free(tids.items);

	const struct mapping *code =
		space ? mappings_find_file_before(space->mappings, address) : NULL;

	if (!code)
		return NULL;
	mapping_load(code, space->tid);

	uint64_t start = mapping_file_address(code, code->start);

	return start == UINT64_MAX
		       ? NULL
		       : object_name_variable(code->object, start + address - code->start);
}
