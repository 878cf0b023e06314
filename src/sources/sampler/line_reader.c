#include "sources/sampler/line_reader.h"

#include "pmtop/base/alloc.h"
#include "pmtop/symbols/job_thread.h"

struct questions {
	struct line_question {
		uint64_t address;
		struct frame_source source;
	} * items;
	size_t count;
};

struct line_job {
	struct object *object;
	struct refusals refusals;
	struct questions questions;
};

struct line_reader {
	struct job_thread *thread;
	struct questions asked, answered; /* those before the job, and those after it */
	size_t taken;
};

static void answer_all(void *data)
{
	struct line_job *job = data;

	for (size_t i = 0; i < job->questions.count; i++)
		job->questions.items[i].source =
			object_find_line(job->object, job->questions.items[i].address, true);
}

static void free_questions(struct questions *questions)
{
	while (questions->count)
		frame_source_free(&questions->items[--questions->count].source);
	free(questions->items);
}

static void free_job(void *data)
{
	struct line_job *job = data;

	free_questions(&job->questions);
	object_unref(job->object);
	refusals_free(&job->refusals);
	free(job);
}

struct line_reader *line_reader_new(const struct object *object)
{
	struct line_reader *self = xcalloc(1, sizeof(*self));
	struct line_job *job = xcalloc(1, sizeof(*job));

	job->object = object_copy(object, &job->refusals);
	self->thread = job_thread_new(answer_all, free_job, job);
	return self;
}

void line_reader_free(struct line_reader *self)
{
	job_thread_free(self->thread);
	free_questions(&self->asked);
	free_questions(&self->answered);
	free(self);
}

/* Gives a job that has ended the questions since it began. Returns whether there were any. */
static bool advance(struct line_reader *self, uint64_t wait_ns)
{
	struct line_job *job = job_thread_wait(self->thread, wait_ns);

	if (!job)
		return false;
	for (size_t i = 0; i < job->questions.count; i++)
		APPEND(self->answered.items, self->answered.count, job->questions.items[i]);
	free(job->questions.items);
	job->questions = self->asked;
	self->asked = (struct questions){ 0 };
	if (!job->questions.count)
		return false;
	job_thread_start(self->thread);
	return true;
}

void line_reader_ask(struct line_reader *self, uint64_t address)
{
	APPEND(self->asked.items, self->asked.count, (struct line_question){ .address = address });
	advance(self, 0);
}

void line_reader_wait(struct line_reader *self, uint64_t ns)
{
	while (advance(self, ns))
		continue;
}

bool line_reader_take(struct line_reader *self, struct frame_source *source)
{
	if (self->taken == self->answered.count)
		return false;
	*source = self->answered.items[self->taken].source;
	self->answered.items[self->taken++].source = (struct frame_source){ 0 };
	if (self->taken == self->answered.count)
		self->taken = self->answered.count = 0;
	return true;
}
