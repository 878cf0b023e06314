#include "pmtop/symbols/job_thread.h"

#include <pthread.h>

#include "pmtop/base/alloc.h"

struct job_thread {
	void (*job)(void *data), (*free_data)(void *data);
	void *data;
	pthread_t thread;
	bool joinable;
	uint64_t started_at; /* by CLOCK_MONOTONIC */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t finished;
	bool running, abandoned;
};

struct job_thread *job_thread_new(void (*job)(void *data), void (*free_data)(void *data),
				  void *data)
{
	struct job_thread *self = xcalloc(1, sizeof(*self));
	pthread_condattr_t attributes;

	*self = (struct job_thread){ job, free_data, data, .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&self->finished, &attributes);
	return self;
}

static void destroy(struct job_thread *self)
{
	self->free_data(self->data);
	pthread_cond_destroy(&self->finished);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

static void *run(void *argument)
{
	struct job_thread *self = argument;

	self->job(self->data);
	pthread_mutex_lock(&self->lock);

	bool abandoned = self->abandoned;

	self->running = false;
	pthread_cond_signal(&self->finished);
	pthread_mutex_unlock(&self->lock);
	if (abandoned)
		destroy(self);
	return NULL;
}

static void join(struct job_thread *self)
{
	if (self->joinable)
		pthread_join(self->thread, NULL);
	self->joinable = false;
}

void job_thread_free(struct job_thread *self)
{
	if (!self)
		return;
	pthread_mutex_lock(&self->lock);

	bool running = self->abandoned = self->running;

	if (running)
		pthread_detach(self->thread);
	pthread_mutex_unlock(&self->lock);
	if (!running) {
		join(self);
		destroy(self);
	}
}

void job_thread_start(struct job_thread *self)
{
	struct timespec now;

	join(self);
	clock_gettime(CLOCK_MONOTONIC, &now);
	self->started_at = timespec_ns(now);
	self->running = true;
	self->joinable = !pthread_create(&self->thread, NULL, run, self);
	if (!self->joinable) {
		self->job(self->data);
		self->running = false;
	}
}

void *job_thread_wait(struct job_thread *self, uint64_t ns)
{
	uint64_t until = self->started_at + ns;
	struct timespec limit = { (time_t)(until / NS_PER_S), (long)(until % NS_PER_S) };

	pthread_mutex_lock(&self->lock);
	while (ns && self->running && !pthread_cond_timedwait(&self->finished, &self->lock, &limit))
		continue;

	void *data = self->running ? NULL : self->data;

	pthread_mutex_unlock(&self->lock);
	return data;
}
