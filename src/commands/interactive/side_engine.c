#include "commands/interactive/side_engine.h"

/* The first frame comes soon, and later ones at least this often, whatever -d says. */
#define FIRST_INTERVAL_NS (200 * NS_PER_MS)
#define INTERVAL_MAX_NS NS_PER_S

void side_engine_start(struct side_engine *self, struct source *source, const struct orders *orders,
		       int wake)
{
	struct engine *engine = engine_new(
		source, &(struct engine_options){ .first_interval_ns = FIRST_INTERVAL_NS });

	orders_copy(&self->orders, orders);
	self->orders.settings.interval_ns = MIN(orders->settings.interval_ns, INTERVAL_MAX_NS);
	frame_unref(self->frame);
	self->frame = NULL;
	self->failure.kind = ERROR_NONE;
	/*
	 * The earlier one holds counters, or rings that count against the limit on locked memory.
	 */
	self->worker = worker_start(
		engine, &self->orders,
		&(struct worker_options){ wake, .owns_engine = true, .earlier = self->worker });
}

struct frame *side_engine_latest(struct side_engine *self, struct error *failure)
{
	struct update update = worker_take(self->worker);

	if (update.frame) {
		frame_unref(self->frame);
		self->frame = update.frame;
	}
	if (update.failure.kind)
		self->failure = update.failure;
	*failure = self->failure;
	return self->frame;
}

void side_engine_free(struct side_engine *self)
{
	worker_free(self->worker);
	orders_free(&self->orders);
	frame_unref(self->frame);
}
