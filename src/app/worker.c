#include "pmtop/app/worker.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"

#define SLICE_NS (10 * NS_PER_MS)	    /* of attaching, between looks at the orders */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS) /* so that numbers appear soon */
#define PREPARE_MAX_NS NS_PER_S		    /* after this, sleepers are attached on the way */

struct orders {
	struct request request;
	struct settings settings;
	struct viewport viewport;
	bool reconfigure, stop;
};

struct worker {
	struct run *run;
	pthread_t thread;
	int wake;

	pthread_mutex_t lock; /* guards this block */
	pthread_cond_t changed;
	struct orders posted;
	bool urgent; /* the posted orders can't wait for the next refresh */
	struct frame *ready;
	struct error failure;

	struct orders orders; /* the thread's own copy */
	bool begun;
	uint64_t due, sampled_at;
};

static void release_orders(struct orders *orders)
{
	eventset_unref(orders->request.set);
	row_unref(orders->viewport.followed);
}

static void copy_orders(struct orders *to, const struct orders *from)
{
	eventset_ref(from->request.set);
	if (from->viewport.followed)
		row_ref(from->viewport.followed);
	release_orders(to);
	*to = *from;
}

static size_t find_visible(struct frame *frame, size_t *rows, void *context)
{
	const struct orders *orders = context;
	const struct viewport *viewport = &orders->viewport;
	struct table *table = table_new(frame, &orders->settings);
	size_t first = table_scroll(table, viewport->first, viewport->height,
				    table_find(table, viewport->followed));
	size_t count = 0;

	for (size_t i = first; i < MIN(table->count, first + viewport->height) && count < FOCUS_MAX;
	     i++)
		if (table->lines[i].index != NO_INDEX)
			rows[count++] = table->lines[i].index;
	table_free(table);
	return count;
}

static void publish(struct worker *worker)
{
	struct focus focus = { find_visible, &worker->orders };
	struct frame *frame = frame_ref(run_sample(worker->run, &focus, &worker->orders.settings));

	pthread_mutex_lock(&worker->lock);

	struct frame *missed = worker->ready;

	worker->ready = frame;
	worker->failure = worker->run->recording_failure;
	pthread_mutex_unlock(&worker->lock);
	eventfd_write(worker->wake, 1);
	frame_unref(missed);
}

static void fail(struct worker *worker, const struct error *error)
{
	pthread_mutex_lock(&worker->lock);
	worker->failure = *error;
	pthread_mutex_unlock(&worker->lock);
	eventfd_write(worker->wake, 1);
}

/* Waits for the deadline or for urgent orders, and takes the latest. */
static void await_orders(struct worker *worker, uint64_t deadline)
{
	struct timespec until = { (time_t)(deadline / NS_PER_S), (long)(deadline % NS_PER_S) };

	pthread_mutex_lock(&worker->lock);
	while (deadline && !worker->urgent &&
	       pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &until) ==
		       0)
		continue;
	copy_orders(&worker->orders, &worker->posted);
	worker->urgent = worker->posted.reconfigure = false;
	pthread_mutex_unlock(&worker->lock);
}

static void start_interval(struct worker *worker)
{
	worker->begun = true;
	worker->sampled_at = clock_now();
	worker->due =
		worker->sampled_at + MIN(worker->orders.settings.interval_ns, FIRST_INTERVAL_NS);
}

/* Returns when to be called again. */
static uint64_t step(struct worker *worker)
{
	struct source *source = worker->run->source;

	if (worker->begun && clock_now() >= worker->due) {
		worker->sampled_at = clock_now();
		publish(worker);
		worker->due = run_next_deadline(worker->due, worker->orders.settings.interval_ns);
	}

	bool more = source->prepare(source, clock_now() + SLICE_NS);

	if (!worker->begun && (!more || clock_now() >= worker->due)) {
		source->begin(source);
		start_interval(worker);
		return 0;
	}
	return more			? 0
	       : worker->run->child.pid ? MIN(worker->due, clock_now() + RUN_TREE_POLL_NS)
					: worker->due;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	const struct orders *orders = &worker->orders;
	struct source *source = worker->run->source;
	struct error error;

	for (uint64_t deadline = 0;; deadline = step(worker)) {
		unsigned generation = orders->request.generation;
		uint64_t interval_ns = orders->settings.interval_ns;

		await_orders(worker, deadline);
		if (orders->stop)
			return NULL;
		if (orders->reconfigure && !source->configure(source, &orders->request, &error)) {
			fail(worker, &error);
			return NULL;
		}
		if (generation != orders->request.generation) {
			worker->begun = false;
			worker->due = clock_now() + PREPARE_MAX_NS;
			publish(worker);
		} else if (worker->begun && interval_ns != orders->settings.interval_ns) {
			worker->due =
				MAX(worker->sampled_at + orders->settings.interval_ns, clock_now());
		}
	}
}

void worker_update(struct worker *worker, const struct viewport *viewport, bool reconfigure)
{
	struct orders orders = { worker->run->request, worker->run->config->settings, *viewport,
				 reconfigure, false };

	pthread_mutex_lock(&worker->lock);
	orders.reconfigure |= worker->posted.reconfigure;
	worker->urgent |=
		reconfigure || orders.settings.interval_ns != worker->posted.settings.interval_ns;
	copy_orders(&worker->posted, &orders);
	if (worker->urgent)
		pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

static void destroy(struct worker *worker)
{
	release_orders(&worker->posted);
	release_orders(&worker->orders);
	frame_unref(worker->ready);
	free(worker);
}

struct worker *worker_start(struct run *run, bool begun, int wake, struct error *error)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	*worker = (struct worker){ .run = run,
				   .wake = wake,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER,
				   .due = clock_now() + PREPARE_MAX_NS };
	worker_update(worker, &(struct viewport){ 0 }, false);
	copy_orders(&worker->orders, &worker->posted);
	if (begun)
		start_interval(worker);

	int cause = pthread_create(&worker->thread, NULL, work, worker);

	if (!cause)
		return worker;
	error_fail(error, "cannot start a thread: %s; check ulimit -u", strerror(cause));
	destroy(worker);
	return NULL;
}

void worker_stop(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->urgent = worker->posted.stop = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	destroy(worker);
}

bool worker_take(struct worker *worker, struct frame **frame, struct error *error)
{
	pthread_mutex_lock(&worker->lock);

	bool failed = worker->failure.kind != ERROR_NONE;

	*frame = worker->ready;
	worker->ready = NULL;
	if (failed)
		*error = worker->failure;
	pthread_mutex_unlock(&worker->lock);
	return !failed;
}
