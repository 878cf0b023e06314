#include "pmtop/output/writer.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"

#define WAITING_MAX ((size_t)2 << 20)

struct piece {
	char *text;
	size_t length;
	struct piece *prev, *next;
};

struct writer {
	int fd;
	pthread_t thread;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct piece *queue;
	size_t waiting; /* bytes in the queue */
	int result;
	bool finishing;
};

/* Returns NULL at the end. */
static struct piece *take(struct writer *self, int result)
{
	pthread_mutex_lock(&self->lock);
	self->result = result;
	while (!self->queue && !self->finishing)
		pthread_cond_wait(&self->changed, &self->lock);

	struct piece *piece = self->queue;

	if (piece) {
		DL_DELETE(self->queue, piece);
		self->waiting -= piece->length;
	}
	pthread_mutex_unlock(&self->lock);
	return piece;
}

static void *write_pieces(void *argument)
{
	struct writer *self = argument;
	int result = 0;

	for (struct piece *piece; (piece = take(self, result));) {
		if (!result)
			result = files_write(self->fd, piece->text, piece->length);
		free(piece->text);
		free(piece);
	}
	return NULL;
}

struct writer *writer_start(int fd)
{
	struct writer *self = xcalloc(1, sizeof(*self));

	*self = (struct writer){ .fd = fd,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	if (pthread_create(&self->thread, NULL, write_pieces, self) == 0)
		return self;
	free(self);
	return NULL;
}

bool writer_is_behind(struct writer *self)
{
	pthread_mutex_lock(&self->lock);

	bool behind = self->waiting > WAITING_MAX;

	pthread_mutex_unlock(&self->lock);
	return behind;
}

int writer_add(struct writer *self, char *text, size_t length)
{
	struct piece *piece = xcalloc(1, sizeof(*piece));

	piece->text = text;
	piece->length = length;
	pthread_mutex_lock(&self->lock);
	DL_APPEND(self->queue, piece);
	self->waiting += length;

	int result = self->result;

	pthread_cond_signal(&self->changed);
	pthread_mutex_unlock(&self->lock);
	return result;
}

int writer_finish(struct writer *self)
{
	pthread_mutex_lock(&self->lock);
	self->finishing = true;
	pthread_cond_signal(&self->changed);
	pthread_mutex_unlock(&self->lock);
	pthread_join(self->thread, NULL);

	int result = self->result;

	free(self);
	return result;
}
