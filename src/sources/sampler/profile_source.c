#include "pmtop/sources/sampler/profile_source.h"

#include <limits.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/sources/sampler/profiler.h"

struct profile_source {
	struct source source;
	struct profile_target target;
	struct profiler_options options;
	struct profiler *profiler; /* NULL until the first request */
	int rate_steps;		   /* those that have been made */
	int descriptor;
	char lines_of[PATH_MAX];
	bool changed; /* the rate or the lines have, since the last frame */
	bool end_reported;
};

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct profile_source *self = (struct profile_source *)source;

	if (!self->profiler) {
		self->options.set = request->set;
		self->options.user_only = request->user_only;
		self->profiler = profiler_new(&self->target, &self->options, error);
		if (!self->profiler)
			return false;
		self->descriptor = profiler_descriptor(self->profiler);
		source->descriptors = &self->descriptor;
		source->descriptor_count = 1;
	} else if (*request->lines_of && !text_equal(request->lines_of, self->lines_of)) {
		self->changed = true;
	}
	text_copy(self->lines_of, sizeof(self->lines_of), request->lines_of);
	while (self->rate_steps != request->rate_steps) {
		bool faster = request->rate_steps > self->rate_steps;

		profiler_change_rate(self->profiler, faster);
		self->rate_steps += faster ? 1 : -1;
		self->changed = true;
	}
	return true;
}

static uint64_t work(struct source *source, UNUSED uint64_t deadline)
{
	return profiler_work(((struct profile_source *)source)->profiler);
}

/* The end of a held command is known by its SIGCHLD instead. */
static bool is_due_now(struct source *source)
{
	const struct profile_source *self = (struct profile_source *)source;

	return self->changed || (!self->target.held && !self->end_reported &&
				 !profiler_target_alive(self->profiler));
}

static struct frame *next(struct source *source)
{
	struct profile_source *self = (struct profile_source *)source;
	struct profile *profile = profiler_report(self->profiler, self->lines_of);
	struct frame *frame = frame_new(profile->layout);

	frame->kind = FRAME_PROFILE;
	frame->profile = profile;
	frame->total = row_ref(profile->total);
	frame->time_ns = clock_wall();
	frame->span_ns = profile->span_ns;
	self->changed = false;
	self->end_reported = profile->ended;
	return frame;
}

static void destroy(struct source *source)
{
	struct profile_source *self = (struct profile_source *)source;

	profiler_free(self->profiler);
	task_unref(self->target.aggregate);
	free(self->target.tasks);
	free(self);
}

struct source *profile_source_new(const struct profile_target *target,
				  const struct profiler_options *options)
{
	struct profile_source *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ .configure = configure,
					.work = work,
					.next = next,
					.free = destroy,
					.is_due_now = is_due_now };
	self->target = *target;
	self->options = *options;
	return &self->source;
}
