#include "commands/interactive/event_prober.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/events/pmu/inventory.h"
#include "pmtop/events/pmu/metric_library.h"

struct event_prober {
	const struct config *config;
	struct catalog catalog;
	pthread_t thread;
	sem_t asked;
	atomic_bool ready, stop;
	int wake;
	struct setlist sets;  /* as they were at the start, as the main thread edits the others */
	pthread_mutex_t lock; /* guards the next */
	struct eventset *set; /* the one being counted */
};

/* Whether a metric can be counted is settled at the first try, and its cost anew for each set. */
static void try_metric(const struct event_prober *self, struct catalog_entry *entry,
		       const struct eventset *set)
{
	struct metric_cost cost = metric_library_cost(&self->sets, set, entry->name, true);

	entry->coverage = cost.refusal.kind ? 0 : cost.coverage;
	entry->cost_for = set;
	if (entry->status != STATUS_PENDING)
		return;
	entry->reason = cost.refusal.kind ? xstrdup(cost.refusal.text) : NULL;
	entry->status = cost.refusal.kind ? STATUS_UNSUPPORTED : STATUS_OK;
}

static void try_wanted(struct event_prober *self, const struct pmus *pmus)
{
	pthread_mutex_lock(&self->lock);

	struct eventset *set = eventset_ref(self->set);

	pthread_mutex_unlock(&self->lock);
	for (size_t i = 0; i < self->catalog.count && !self->stop; i++) {
		struct catalog_entry *entry = &self->catalog.entries[i];
		bool event = catalog_is_event(entry);

		if (!entry->wanted ||
		    (event ? entry->status != STATUS_PENDING : entry->cost_for == set))
			continue;
		if (event)
			inventory_try(pmus, entry);
		else
			try_metric(self, entry, set);
		eventfd_write(self->wake, 1);
	}
	eventset_unref(set);
}

static void *work(void *argument)
{
	struct event_prober *self = argument;
	struct pmus pmus;

	pmus_read(&pmus);
	inventory_read(&pmus, &self->catalog);
	config_describe_events(self->config, &self->catalog);
	metric_library_list(&self->sets, &self->catalog, &(struct error){ 0 });
	self->ready = true;
	eventfd_write(self->wake, 1);
	while (!self->stop) {
		sem_wait(&self->asked);
		try_wanted(self, &pmus);
	}
	pmus_free(&pmus);
	return NULL;
}

static void destroy(struct event_prober *self)
{
	catalog_free(&self->catalog);
	setlist_free(&self->sets);
	eventset_unref(self->set);
	free(self);
}

struct event_prober *event_prober_start(const struct config *config, int wake)
{
	struct event_prober *self = xcalloc(1, sizeof(*self));

	self->config = config;
	self->wake = wake;
	sem_init(&self->asked, 0, 0);
	pthread_mutex_init(&self->lock, NULL);
	for (size_t i = 0; i < config->sets.count; i++)
		setlist_put(&self->sets, eventset_ref(config->sets.items[i]));
	self->set = eventset_ref(setlist_choose(&config->sets, config->settings.set));
	if (pthread_create(&self->thread, NULL, work, self) == 0)
		return self;
	destroy(self);
	return NULL;
}

void event_prober_stop(struct event_prober *self)
{
	if (!self)
		return;
	self->stop = true;
	sem_post(&self->asked);
	pthread_join(self->thread, NULL);
	destroy(self);
}

struct catalog *event_prober_catalog(struct event_prober *self, struct eventset *set)
{
	if (!self || !self->ready)
		return NULL;
	pthread_mutex_lock(&self->lock);
	eventset_ref(set);
	eventset_unref(self->set);
	self->set = set;
	pthread_mutex_unlock(&self->lock);
	sem_post(&self->asked);
	return &self->catalog;
}
