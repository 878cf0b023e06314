#include "engine/background.h"

#include <sys/eventfd.h>

#include "pmtop/linux/clock.h"

#define REPORT_EVERY_NS (250 * NS_PER_MS)

static void *thread_main(void *argument)
{
	struct background *self = argument;
	uint64_t due = clock_now() + REPORT_EVERY_NS;

	for (bool more = true; more && !self->stop;) {
		more = self->step(self->context);
		if (more && clock_now() < due)
			continue;
		if (self->report)
			self->report(self->context, !more);
		eventfd_write(self->wake, 1);
		due = clock_now() + REPORT_EVERY_NS;
	}
	return NULL;
}

void background_start(struct background *self)
{
	self->stop = false;
	self->started = pthread_create(&self->thread, NULL, thread_main, self) == 0;
}

void background_stop(struct background *self)
{
	self->stop = true;
	if (self->started)
		pthread_join(self->thread, NULL);
	self->started = false;
}
