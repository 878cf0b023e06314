#include "pmtop/app/event_prober.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/pmu/inventory.h"

struct event_prober {
	const struct config *config;
	struct catalog catalog;
	pthread_t thread;
	sem_t asked;
	atomic_bool ready, stop;
	int wake;
};

static void *work(void *argument)
{
	struct event_prober *self = argument;
	struct pmus pmus;

	pmus_read(&pmus);
	inventory_read(&pmus, &self->catalog);
	config_describe_events(self->config, &self->catalog);
	self->ready = true;
	eventfd_write(self->wake, 1);
	while (!self->stop) {
		sem_wait(&self->asked);
		for (size_t i = 0; i < self->catalog.count && !self->stop; i++) {
			struct catalog_entry *entry = &self->catalog.entries[i];

			if (entry->wanted && entry->status == STATUS_PENDING) {
				inventory_try(&pmus, entry);
				eventfd_write(self->wake, 1);
			}
		}
	}
	pmus_free(&pmus);
	return NULL;
}

struct event_prober *event_prober_start(const struct config *config, int wake)
{
	struct event_prober *self = xcalloc(1, sizeof(*self));

	self->config = config;
	self->wake = wake;
	sem_init(&self->asked, 0, 0);
	if (pthread_create(&self->thread, NULL, work, self) == 0)
		return self;
	free(self);
	return NULL;
}

void event_prober_stop(struct event_prober *self)
{
	if (!self)
		return;
	self->stop = true;
	sem_post(&self->asked);
	pthread_join(self->thread, NULL);
	catalog_free(&self->catalog);
	free(self);
}

struct catalog *event_prober_catalog(struct event_prober *self)
{
	if (!self || !self->ready)
		return NULL;
	sem_post(&self->asked);
	return &self->catalog;
}
