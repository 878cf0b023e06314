#include "sources/sampler/ring_reader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "pmtop/base/alloc.h"

#define BATCH_BYTES ((size_t)1 << 20)
/* Beyond this the rings are left to fill, and the kernel counts what it loses. */
#define WAITING_BYTES_MAX ((size_t)64 << 20)

struct ring_reader {
	const struct cpu_rings *rings;
	pthread_t thread;
	int timeout_ms;
	int stop, ready;      /* eventfds */
	pthread_mutex_t lock; /* guards the batch, and the rings' tails */
	struct record_batch batch;
};

static void drain(struct ring_reader *self)
{
	pthread_mutex_lock(&self->lock);
	if (self->batch.bytes < WAITING_BYTES_MAX)
		cpu_rings_drain(self->rings, &self->batch);
	if (self->batch.bytes >= BATCH_BYTES)
		eventfd_write(self->ready, 1);
	pthread_mutex_unlock(&self->lock);
}

static void *read_rings(void *argument)
{
	struct ring_reader *self = argument;
	size_t count = self->rings->count;
	AUTO_FREE struct pollfd *watched = xcalloc(count + 1, sizeof(*watched));

	for (size_t i = 0; i <= count; i++)
		watched[i] = (struct pollfd){ i < count ? self->rings->items[i].fd : self->stop,
					      POLLIN, 0 };
	while ((poll(watched, count + 1, self->timeout_ms) >= 0 || errno == EINTR) &&
	       !watched[count].revents) {
		for (size_t i = 0; i < count; i++)
			if (watched[i].revents & ~POLLIN)
				watched[i].fd = -1;
		drain(self);
	}
	return NULL;
}

static void destroy(struct ring_reader *self)
{
	record_batch_free(&self->batch);
	close_if_open(&self->stop);
	close_if_open(&self->ready);
	free(self);
}

struct ring_reader *ring_reader_start(const struct cpu_rings *rings, int timeout_ms,
				      struct error *error)
{
	struct ring_reader *self = xcalloc(1, sizeof(*self));

	*self = (struct ring_reader){ .rings = rings,
				      .timeout_ms = timeout_ms,
				      .stop = eventfd(0, EFD_CLOEXEC),
				      .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				      .lock = PTHREAD_MUTEX_INITIALIZER };

	int cause = self->stop < 0 || self->ready < 0
			    ? errno
			    : pthread_create(&self->thread, NULL, read_rings, self);

	if (!cause)
		return self;
	error_fail(error, "cannot start a thread: %s; check ulimit -u and ulimit -n",
		   strerror(cause));
	destroy(self);
	return NULL;
}

void ring_reader_stop(struct ring_reader *self)
{
	if (!self)
		return;
	eventfd_write(self->stop, 1);
	pthread_join(self->thread, NULL);
	destroy(self);
}

int ring_reader_descriptor(const struct ring_reader *self)
{
	return self->ready;
}

struct record_batch ring_reader_take(struct ring_reader *self)
{
	eventfd_t count;

	pthread_mutex_lock(&self->lock);
	cpu_rings_drain(self->rings, &self->batch);

	struct record_batch batch = self->batch;

	self->batch = (struct record_batch){ 0 };
	eventfd_read(self->ready, &count);
	pthread_mutex_unlock(&self->lock);
	return batch;
}
