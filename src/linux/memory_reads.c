#include "linux/memory_reads.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "pmtop/base/alloc.h"

#define STALL_NS (150 * NS_PER_MS)
#define STALLS_IN_A_CALL_MAX 3
#define STALLED_MAX 256

struct helper {
	pthread_cond_t changed;
	struct memory_read *next, *end; /* what is left to read */
	size_t place;			/* once it has been left behind: its place in `stalled` */
	char buffer[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all of these, and the helpers */
static struct helper *current;
static pid_t stalled[STALLED_MAX]; /* processes that a helper still waits for; 0 in a free place */

static size_t find_stalled(pid_t pid)
{
	size_t place = 0;

	while (place < STALLED_MAX && stalled[place] != pid)
		place++;
	return place;
}

/* Called with the lock held, which it gives up while it reads. */
static void read_next(struct helper *self)
{
	struct memory_read item = *self->next;
	bool skip = find_stalled(item.pid) < STALLED_MAX;

	pthread_mutex_unlock(&lock);

	void *result = skip ? NULL : item.read(&item, self->buffer);

	pthread_mutex_lock(&lock);
	if (self == current)
		self->next++->result = result;
	else
		free(result);
	if (self->next == self->end)
		pthread_cond_broadcast(&self->changed);
}

static void *help(void *argument)
{
	struct helper *self = argument;

	pthread_mutex_lock(&lock);
	while (self == current) {
		if (self->next == self->end)
			pthread_cond_wait(&self->changed, &lock);
		else
			read_next(self);
	}
	stalled[self->place] = 0;
	pthread_mutex_unlock(&lock);
	pthread_cond_destroy(&self->changed);
	free(self);
	return NULL;
}

static bool start_helper(void)
{
	pthread_condattr_t attributes;
	pthread_t thread;

	if (find_stalled(0) == STALLED_MAX)
		return false;
	current = xresize(NULL, 1, sizeof(*current) + MEMORY_READ_MAX);
	current->next = current->end = NULL;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&current->changed, &attributes);
	if (pthread_create(&thread, NULL, help, current) == 0)
		return pthread_detach(thread) == 0;
	free(current);
	current = NULL;
	return false;
}

/* Returns false if the helper has made no progress for a while. */
static bool await_progress(void)
{
	const struct memory_read *before = current->next;
	struct timespec limit;

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += (limit.tv_nsec + (long)STALL_NS) / (long)NS_PER_S;
	limit.tv_nsec = (limit.tv_nsec + (long)STALL_NS) % (long)NS_PER_S;
	return pthread_cond_timedwait(&current->changed, &lock, &limit) != ETIMEDOUT ||
	       current->next != before;
}

void memory_reads_run(struct memory_read *items, size_t count)
{
	static pthread_mutex_t one_caller = PTHREAD_MUTEX_INITIALIZER;
	size_t done = 0;

	pthread_mutex_lock(&one_caller);
	pthread_mutex_lock(&lock);
	for (int stalls = 0;
	     done < count && stalls < STALLS_IN_A_CALL_MAX && (current || start_helper());
	     stalls++) {
		current->next = items + done;
		current->end = items + count;
		pthread_cond_broadcast(&current->changed);
		while (current->next != current->end && await_progress())
			continue;
		done = (size_t)(current->next - items);
		if (done < count) {
			current->place = find_stalled(0);
			stalled[current->place] = items[done++].pid;
			current = NULL;
		}
	}
	pthread_mutex_unlock(&lock);
	pthread_mutex_unlock(&one_caller);
}
