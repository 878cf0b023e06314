#include "sources/sampler/line_reader.h"

#include <pthread.h>

#include "pmtop/base/alloc.h"

struct line_reader {
	struct object *object; /* these two are the thread's while it runs */
	struct refusals refusals;
	pthread_t thread;
	bool joinable;
	uint64_t started_at; /* by CLOCK_MONOTONIC */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t finished;
	bool running, abandoned;
	struct line_question {
		uint64_t address;
		struct frame_source source;
	} * questions;
	size_t count, answered, taken;
};

struct line_reader *line_reader_new(const struct object *object)
{
	struct line_reader *self = xcalloc(1, sizeof(*self));
	pthread_condattr_t attributes;

	self->object = object_copy_for_lines(object, &self->refusals);
	pthread_mutex_init(&self->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&self->finished, &attributes);
	return self;
}

static void destroy(struct line_reader *self)
{
	while (self->taken < self->answered)
		frame_source_free(&self->questions[self->taken++].source);
	free(self->questions);
	object_unref(self->object);
	refusals_free(&self->refusals);
	pthread_cond_destroy(&self->finished);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

static void *answer_all(void *argument)
{
	struct line_reader *self = argument;

	pthread_mutex_lock(&self->lock);
	while (self->answered < self->count && !self->abandoned) {
		uint64_t address = self->questions[self->answered].address;

		pthread_mutex_unlock(&self->lock);

		struct frame_source source = object_find_line(self->object, address, true);

		pthread_mutex_lock(&self->lock);
		self->questions[self->answered++].source = source;
	}

	bool abandoned = self->abandoned;

	self->running = false;
	pthread_cond_signal(&self->finished);
	pthread_mutex_unlock(&self->lock);
	if (abandoned)
		destroy(self);
	return NULL;
}

static void join(struct line_reader *self)
{
	if (self->joinable)
		pthread_join(self->thread, NULL);
	self->joinable = false;
}

void line_reader_free(struct line_reader *self)
{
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

void line_reader_ask(struct line_reader *self, uint64_t address)
{
	struct timespec now;

	pthread_mutex_lock(&self->lock);
	if (self->taken == self->count)
		self->count = self->answered = self->taken = 0;
	APPEND(self->questions, self->count, (struct line_question){ .address = address });

	bool starts = !self->running;

	self->running = true;
	pthread_mutex_unlock(&self->lock);
	if (!starts)
		return;
	join(self);
	clock_gettime(CLOCK_MONOTONIC, &now);
	self->started_at = timespec_ns(now);
	self->joinable = !pthread_create(&self->thread, NULL, answer_all, self);
	if (!self->joinable)
		answer_all(self); /* NOLINT(clang-analyzer-unix.Malloc): it is not abandoned */
}

void line_reader_wait(struct line_reader *self, uint64_t ns)
{
	uint64_t until = self->started_at + ns;
	struct timespec limit = { (time_t)(until / NS_PER_S), (long)(until % NS_PER_S) };

	pthread_mutex_lock(&self->lock);
	while (self->running && !pthread_cond_timedwait(&self->finished, &self->lock, &limit))
		continue;
	pthread_mutex_unlock(&self->lock);
}

bool line_reader_take(struct line_reader *self, struct frame_source *source)
{
	pthread_mutex_lock(&self->lock);

	bool any = self->taken < self->answered;

	if (any)
		*source = self->questions[self->taken++].source;
	pthread_mutex_unlock(&self->lock);
	return any;
}
