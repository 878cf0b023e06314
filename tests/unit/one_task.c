/*
 * one-task PID TID INTERVALS: counts cycles as the top-down tree does, on the scripted kernel.
 * Prints each second's status, count, caveat and whether the task has exited.
 */
#include "pmtop/sources/fixed/one_task.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmtop/linux/clock.h"

static void print(const struct row *row)
{
	const struct reading *reading = &row->readings[0];

	printf("%s,%" PRIu64 ",%s,%s\n", status_name(reading->status), reading->count,
	       caveat_name(reading->caveat), row->exited ? "exited" : "");
}

int main(UNUSED int argc, char **argv)
{
	struct task *task = task_new(&(struct task){ .pid = (pid_t)strtol(argv[1], NULL, 10),
						     .tid = (pid_t)strtol(argv[2], NULL, 10) });
	struct source *source = one_task_new(task);
	struct request request = { .set = eventset_new("") };
	struct error error;

	task_unref(task);
	eventset_add_event(request.set, "cycles", "cycles", &error);

	bool attached = source->configure(source, &request, &error);

	if (attached)
		source->begin(source);
	for (long left = strtol(argv[3], NULL, 10); attached && left; left--) {
		clock_pause(NS_PER_S);

		struct frame *frame = source->next(source);

		print(frame->total);
		frame_unref(frame);
	}
	source->free(source);
	eventset_unref(request.set);
	return !attached;
}
