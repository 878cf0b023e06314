#include "sources/sampler/line_reader.h"

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/symbols/job_thread.h"

struct line_job {
	struct object *object;
	struct refusals refusals;
	struct line_batch batch;
};

struct line_reader {
	struct job_thread *thread;
	struct line_job *job; /* the thread's, while that runs */
	uint64_t started_at;
};

static void answer_all(void *data)
{
	struct line_job *job = data;

	for (size_t i = 0; i < job->batch.count; i++)
		job->batch.items[i].frames =
			object_find_frames(job->object, job->batch.items[i].address);
	job->batch.is_late = job->object->late_at;
}

void line_batch_free(struct line_batch *batch)
{
	while (batch->count)
		source_frames_free(&batch->items[--batch->count].frames);
	free(batch->items);
	*batch = (struct line_batch){ 0 };
}

static void free_job(void *data)
{
	struct line_job *job = data;

	line_batch_free(&job->batch);
	object_unref(job->object);
	refusals_free(&job->refusals);
	free(job);
}

struct line_reader *line_reader_new(const struct object *object)
{
	struct line_reader *self = xcalloc(1, sizeof(*self));

	self->job = xcalloc(1, sizeof(*self->job));
	self->job->object = object_copy(object, &self->job->refusals);
	self->thread = job_thread_new(answer_all, free_job, self->job);
	return self;
}

void line_reader_free(struct line_reader *self)
{
	if (self)
		job_thread_free(self->thread);
	free(self);
}

void line_reader_start(struct line_reader *self, struct line_batch batch)
{
	self->job->batch = batch;
	self->started_at = clock_now();
	job_thread_start(self->thread);
}

bool line_reader_finish(struct line_reader *self, uint64_t wait_ns, struct line_batch *batch,
			struct refusals *refusals)
{
	if (!job_thread_wait(self->thread, wait_ns ? clock_now() - self->started_at + wait_ns : 0))
		return false;
	*batch = self->job->batch;
	self->job->batch = (struct line_batch){ 0 };
	if (refusals)
		refusals_move(refusals, &self->job->refusals);
	return true;
}
