#include "pmtop/linux/sleeper.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_thread.h"

/* A thread has no wchan until it has left its run queue, which can take a while on a busy CPU. */
#define LOOKS_MAX 200

struct sleeper {
	pthread_mutex_t mutex;
	atomic_int tid;
};

static void *sleep_on_mutex(void *argument)
{
	struct sleeper *self = argument;

	self->tid = gettid();
	pthread_mutex_lock(&self->mutex);
	pthread_mutex_unlock(&self->mutex);
	return NULL;
}

static struct sleeper_sight look(const struct sleeper *self)
{
	struct sleeper_sight seen = { 0 };
	struct system_call call;
	char function[64];
	pid_t pid = getpid(), tid = self->tid, copy = 0;

	proc_thread_wchan(pid, tid, function, sizeof(function));
	seen.wchan = strstr(function, "futex");
	proc_thread_stack_top(pid, tid, function, sizeof(function));
	seen.stack = strstr(function, "futex");
	seen.call = !proc_thread_call(pid, tid, false, &call) &&
		    call.arguments[0] - (uintptr_t)&self->mutex < sizeof(self->mutex);
	proc_thread_memory(pid, tid, (uintptr_t)&self->tid, &copy, sizeof(copy));
	seen.memory = copy == tid;
	return seen;
}

struct sleeper_sight sleeper_try(void)
{
	struct sleeper self = { .mutex = PTHREAD_MUTEX_INITIALIZER };
	struct sleeper_sight seen = { 0 };
	pthread_t thread;

	pthread_mutex_lock(&self.mutex);

	bool started = pthread_create(&thread, NULL, sleep_on_mutex, &self) == 0;

	for (int looks = 0; started && !seen.wchan && looks < LOOKS_MAX; looks += self.tid != 0) {
		clock_pause(NS_PER_MS);
		seen = self.tid ? look(&self) : seen;
	}
	pthread_mutex_unlock(&self.mutex);
	if (started)
		pthread_join(thread, NULL);
	return seen;
}
