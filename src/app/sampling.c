#include "pmtop/app/sampling.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"

#define FIRST_REPORT_NS (200 * NS_PER_MS)
#define LOOK_NS (30 * NS_PER_MS) /* between looks at the orders */

struct sampling {
	struct profile_target target;
	struct profiler_options options;
	uint64_t interval_ns;
	int wake;
	struct sampling *earlier;
	pthread_t thread;
	bool threaded;
	atomic_bool stop, failed;
	atomic_int rate_steps;
	struct error failure; /* set before `failed` */
	struct profile *_Atomic fresh;
	struct profile *shown;
};

struct profiler_options sampling_options(const struct options *options, const struct config *config)
{
	struct eventset *set = setlist_choose(&config->sets, config->settings.set);

	return (struct profiler_options){ set, options->events.count && options->batch,
					  config->settings.user_only, options->rate };
}

static void sample_until_stopped(struct sampling *self, struct profiler *profiler)
{
	uint64_t due = clock_now() + FIRST_REPORT_NS;

	while (!self->stop) {
		profiler_gather(profiler, -1, MIN(due, clock_now() + LOOK_NS));
		for (int steps = atomic_exchange(&self->rate_steps, 0); steps;
		     steps += steps > 0 ? -1 : 1) {
			profiler_change_rate(profiler, steps > 0);
			due = 0;
		}
		if (clock_now() >= due) {
			profile_free(atomic_exchange(&self->fresh, profiler_report(profiler)));
			eventfd_write(self->wake, 1);
			due = clock_now() + self->interval_ns;
		}
	}
}

static void *work(void *argument)
{
	struct sampling *self = argument;

	/* Its rings would count against the same limit on locked memory. */
	sampling_free(self->earlier);

	struct profiler *profiler =
		self->stop ? NULL : profiler_new(&self->target, &self->options, &self->failure);

	self->failed = !profiler;
	if (profiler)
		sample_until_stopped(self, profiler);
	profiler_free(profiler);
	eventfd_write(self->wake, 1);
	return NULL;
}

struct sampling *sampling_start(const struct profile_target *target,
				const struct profiler_options *options, uint64_t interval_ns,
				int wake, struct sampling *earlier)
{
	struct sampling *self = xcalloc(1, sizeof(*self));

	*self = (struct sampling){ .target = *target,
				   .options = *options,
				   .interval_ns = MIN(interval_ns, NS_PER_S),
				   .wake = wake,
				   .earlier = earlier };
	eventset_ref(options->set);
	self->threaded = pthread_create(&self->thread, NULL, work, self) == 0;
	if (!self->threaded) {
		self->failed =
			!error_fail(&self->failure, "cannot start a thread; check ulimit -u");
		sampling_free(earlier);
	}
	return self;
}

void sampling_change_rate(struct sampling *self, bool faster)
{
	self->rate_steps += faster ? 1 : -1;
}

struct profile *sampling_latest(struct sampling *self, struct error *error)
{
	struct profile *fresh = atomic_exchange(&self->fresh, NULL);

	if (fresh) {
		profile_free(self->shown);
		self->shown = fresh;
	}
	if (self->failed)
		*error = self->failure;
	return self->shown;
}

void sampling_stop(struct sampling *self)
{
	self->stop = true;
}

void sampling_free(struct sampling *self)
{
	if (!self)
		return;
	sampling_stop(self);
	if (self->threaded)
		pthread_join(self->thread, NULL);
	profile_free(self->fresh);
	profile_free(self->shown);
	eventset_unref(self->options.set);
	free(self->target.tasks);
	free(self);
}
