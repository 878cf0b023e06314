#include "pmtop/engine/worker.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

struct worker {
	struct engine *engine;
	struct worker_options options;
	pthread_t thread;
	bool has_thread;
	unsigned first_generation;
	atomic_bool stop;

	pthread_mutex_t lock; /* guards the rest */
	/* An eventfd that wakes the thread for urgent orders. The thread closes it as it ends. */
	int interrupt;
	struct orders orders;
	struct move *moves;
	size_t move_count;
	struct update update;
};

static void report_failure(struct worker *self, const struct error *error)
{
	pthread_mutex_lock(&self->lock);
	self->update.failure = *error;
	pthread_mutex_unlock(&self->lock);
	eventfd_write(self->options.wake, 1);
}

/* A frame that the screen has not taken yet is replaced. The history still has it. */
static void report_frame(struct worker *self, struct frame *frame, bool ends_interval)
{
	bool at_end = !frame || frame_is_summary(frame);
	struct frame_queue queue = engine_take_frames(self->engine);
	struct update *update = &self->update;
	struct error warning;
	bool warns = engine_take_warning(self->engine, &warning);

	pthread_mutex_lock(&self->lock);
	if (!at_end) {
		frame_unref(update->frame);
		update->frame = frame_ref(frame);
		table_free(update->table);
		update->table = engine_take_table(self->engine);
	}
	frame_queue_join(&update->queue, &queue);
	update->intervals += ends_interval;
	update->has_lasted = engine_has_lasted(self->engine);
	update->at_end |= at_end;
	if (warns)
		update->warning = warning;

	pthread_mutex_unlock(&self->lock);
	eventfd_write(self->options.wake, 1);
}

static void make_move(struct worker *self, const struct move *move)
{
	struct engine *engine = self->engine;

	if (move->metric)
		engine_add_metric(engine, move->metric);
	report_frame(self,
		     move->kind == MOVE_FORWARD ? engine_next(engine)
		     : move->kind == MOVE_BACK	? engine_step_back(engine)
						: engine_seek(engine, move->position),
		     false);
}

/* Makes the moves too. `taken` is the thread's own copy. Returns false if the thread is to end. */
static bool take_orders(struct worker *self, struct orders *taken)
{
	unsigned generation = taken->request.generation;
	struct error error;

	pthread_mutex_lock(&self->lock);

	AUTO_FREE struct move *moves = self->moves;
	size_t move_count = self->move_count;

	self->moves = NULL;
	self->move_count = 0;
	orders_copy(taken, &self->orders);
	pthread_mutex_unlock(&self->lock);
	if (self->stop)
		return false;
	if (!engine_configure(self->engine, taken, &error)) {
		report_failure(self, &error);
		return false;
	}
	/* Counting starts over, and until it has, the screen shows the list of tasks. */
	if (generation != taken->request.generation)
		report_frame(self, engine_next(self->engine), false);
	for (size_t i = 0; i < move_count; i++)
		make_move(self, &moves[i]);
	return true;
}

static void interrupt(struct worker *self)
{
	pthread_mutex_lock(&self->lock);
	if (self->interrupt >= 0)
		eventfd_write(self->interrupt, 1);
	pthread_mutex_unlock(&self->lock);
}

static void clean_up(struct worker *self)
{
	pthread_mutex_lock(&self->lock);
	if (self->interrupt >= 0)
		close(self->interrupt);
	self->interrupt = -1;
	pthread_mutex_unlock(&self->lock);
	if (!self->options.owns_engine)
		return;
	engine_free(self->engine);
	/* Symbols take megabytes, which would stay resident below what was allocated since. */
	alloc_trim();
}

static void *thread_main(void *argument)
{
	struct worker *self = argument;
	struct orders taken = { .request.generation = self->first_generation };
	eventfd_t count;

	worker_free(self->options.earlier);
	while (take_orders(self, &taken)) {
		if (engine_is_due(self->engine))
			report_frame(self, engine_next(self->engine), true);
		if (engine_wait(self->engine, self->interrupt))
			eventfd_read(self->interrupt, &count);
	}
	orders_free(&taken);
	clean_up(self);
	return NULL;
}

struct worker *worker_start(struct engine *engine, const struct orders *orders,
			    const struct worker_options *options)
{
	struct worker *self = xcalloc(1, sizeof(*self));

	self->engine = engine;
	self->options = *options;
	self->first_generation = orders->request.generation;
	self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	orders_copy(&self->orders, orders);
	self->interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	int cause = self->interrupt < 0 ? errno
					: pthread_create(&self->thread, NULL, thread_main, self);
	struct error error;

	self->has_thread = !cause;
	if (self->has_thread)
		return self;
	error_fail(&error, "cannot start a thread: %s; check ulimit -u and ulimit -n",
		   strerror(cause));
	report_failure(self, &error);
	worker_free(options->earlier);
	clean_up(self);
	return self;
}

void worker_stop(struct worker *self)
{
	self->stop = true;
	interrupt(self);
}

void worker_free(struct worker *self)
{
	if (!self)
		return;
	worker_stop(self);
	if (!self->options.owns_engine)
		engine_abandon(self->engine);
	if (self->has_thread)
		pthread_join(self->thread, NULL);
	free(self->moves);
	orders_free(&self->orders);
	frame_unref(self->update.frame);
	table_free(self->update.table);
	frame_queue_clear(&self->update.queue);
	free(self);
}

void worker_order(struct worker *self, const struct orders *orders)
{
	const struct orders *before = &self->orders;

	pthread_mutex_lock(&self->lock);

	bool urgent = !orders_same_request(orders, before) || orders->paused != before->paused ||
		      orders->settings.interval_ns != before->settings.interval_ns;

	orders_copy(&self->orders, orders);
	pthread_mutex_unlock(&self->lock);
	if (urgent)
		interrupt(self);
}

void worker_move(struct worker *self, struct move move)
{
	pthread_mutex_lock(&self->lock);
	APPEND(self->moves, self->move_count, move);
	pthread_mutex_unlock(&self->lock);
	interrupt(self);
}

struct update worker_take(struct worker *self)
{
	pthread_mutex_lock(&self->lock);

	struct update update = self->update;

	self->update = (struct update){ 0 };
	pthread_mutex_unlock(&self->lock);
	return update;
}
