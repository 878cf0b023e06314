/*
 * A file format that only the tests have. After the word "toy", each line is one second in which
 * one process ran: its PID, its name, and its counts of cycles and instructions.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/source.h"

#define START_NS (1800000000 * NS_PER_S)
#define LINES_MAX 64

struct toy {
	struct source source;
	struct file_facts facts;
	struct time_segment times;
	struct layout *layout;
	struct toy_line {
		pid_t pid;
		char name[16];
		uint64_t counts[2];
	} lines[LINES_MAX];
	size_t count;
	size_t ahead,
		behind; /* the line that `next` reads, and 1 past the one that `previous` does */
	const char *path;
};

static struct source *toy_open(const char *path, struct error *error);

static uint64_t toy_time(size_t line)
{
	return START_NS + (line + 1) * NS_PER_S;
}

static struct frame *toy_read(struct toy *self, size_t index)
{
	const struct toy_line *line = &self->lines[index];
	struct task *task =
		task_new(&(struct task){ .pid = line->pid, .command = line->name, .user = "toy" });
	struct row *row = row_new(self->layout, ROW_TASK, task, STATUS_OK);
	struct frame *frame = frame_new(self->layout);

	row->ran = true;
	row->cpu_ns = NS_PER_S / 2;
	for (size_t slot = 0; slot < ARRAY_SIZE(line->counts); slot++)
		row->readings[slot] = reading_make(line->counts[slot], row->cpu_ns, row->cpu_ns);
	task_unref(task);
	frame->time_ns = frame->position = toy_time(index);
	frame->span_ns = NS_PER_S;
	frame_add(frame, row);
	frame_finish(frame);
	self->behind = index;
	self->ahead = index + 1;
	return frame;
}

static struct frame *toy_next(struct source *source)
{
	struct toy *self = (struct toy *)source;

	return self->ahead < self->count ? toy_read(self, self->ahead) : NULL;
}

static struct frame *toy_previous(struct source *source)
{
	struct toy *self = (struct toy *)source;

	return self->behind ? toy_read(self, self->behind - 1) : NULL;
}

static void toy_seek(struct source *source, uint64_t position)
{
	struct toy *self = (struct toy *)source;

	for (self->ahead = 0; self->ahead < self->count && toy_time(self->ahead) < position;)
		self->ahead++;
	self->behind = self->ahead;
}

/* Events beyond the file's two, which a formula may name, stay without a count. */
static void toy_add_metric(struct source *source, const char *definition)
{
	struct toy *self = (struct toy *)source;
	struct eventset *set =
		self->layout ? eventset_copy(self->layout->set) : eventset_new("toy");
	struct error ignored;

	eventset_define_metric(set, definition, &ignored);
	layout_unref(self->layout);
	self->layout = layout_provisional(set);
	self->layout->events[0].status = self->layout->events[1].status = STATUS_OK;
	eventset_unref(set);
}

static struct source *toy_open_again(const struct source *source)
{
	return toy_open(((const struct toy *)source)->path, &(struct error){ 0 });
}

static struct recorded_target toy_target(UNUSED const struct source *source,
					 UNUSED const struct frame *frame)
{
	return (struct recorded_target){ .kind = TARGET_PROCESSES, .stated = true };
}

static void toy_free(struct source *source)
{
	layout_unref(((struct toy *)source)->layout);
	free(source);
}

static bool toy_parse(FILE *file, struct toy_line *line)
{
	/* NOLINTNEXTLINE(cert-err34-c): the tests' numbers are in range */
	return fscanf(file, "%d %15s %" SCNu64 " %" SCNu64, &line->pid, line->name,
		      &line->counts[0], &line->counts[1]) == 4;
}

static struct source *toy_open(const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file) {
		error_fail(error, "cannot read %s; check the path", path);
		return NULL;
	}

	struct toy *self = xcalloc(1, sizeof(*self));

	fseek(file, sizeof("toy"), SEEK_SET);
	while (self->count < LINES_MAX && toy_parse(file, &self->lines[self->count]))
		self->count++;
	fclose(file);
	self->path = path;
	self->times = (struct time_segment){ toy_time(0), toy_time(self->count - 1),
					     .lead_ns = NS_PER_S };
	self->facts = (struct file_facts){ timespan_make(&self->times, 1), .machine = "a toy" };
	self->source = (struct source){ .next = toy_next,
					.free = toy_free,
					.file = &self->facts,
					.seek = toy_seek,
					.previous = toy_previous,
					.add_metric = toy_add_metric,
					.open_again = toy_open_again,
					.target = toy_target };
	toy_add_metric(&self->source, "cpi = cycles / instructions");
	return &self->source;
}
