/* day FILE FRAMES: writes a recording of 100 active rows a second, with counts that vary. */
#include <stdio.h>
#include <stdlib.h>

#include "pmtop/events/eventlist.h"
#include "pmtop/model/field.h"
#include "pmtop/sources/recording/recorder.h"

#define ROWS 100

static struct row *make_row(struct layout *layout, int index, uint64_t *totals)
{
	char name[32], cmdline[96];

	snprintf(name, sizeof(name), "worker-%d", index % 17);
	snprintf(cmdline, sizeof(cmdline), "/usr/bin/%s --config /etc/worker/%d.conf", name, index);

	struct task *task = task_new(&(struct task){ .pid = 1000 + 7 * index,
						     .ppid = 1,
						     .uid = 33,
						     .start_ns = (uint64_t)index * 130 * NS_PER_MS,
						     .command = name,
						     .user = "www-data",
						     .cmdline = cmdline,
						     .cgroup = "/system.slice/worker.service" });
	struct row *row = row_new(layout, ROW_TASK, task, STATUS_OK);

	task_unref(task);
	row->ran = true;
	row->state = 'S';
	field_set_number(field_find("rss"), row, (uint64_t)(5000 + index * 31) * 4096);
	row->cpu_ns = 1 + (uint64_t)random() % (100 * NS_PER_MS);
	for (size_t slot = 0; slot < row->slot_count; slot++)
		row->readings[slot] =
			reading_make((uint64_t)random() % (slot == 3 ? row->cpu_ns : 2000),
				     row->cpu_ns + 1234, row->cpu_ns + 1234);
	for (size_t slot = 0; slot < row->slot_count; slot++)
		row->readings[slot].total = totals[slot] += row->readings[slot].count;
	return row;
}

int main(int argc, char **argv)
{
	static uint64_t totals[ROWS][4];
	struct error error;
	struct eventset *set = eventset_new("sched");
	struct recorder *recorder =
		argc == 3 ? recorder_new(&(struct recorder_options){ .path = argv[1],
								     .cpu_id = "synthetic" },
					 &error)
			  : NULL;
	bool good = recorder &&
		    eventlist_parse(set, "context-switches,cpu-migrations,page-faults,task-clock",
				    &error);
	struct layout *layout = layout_provisional(set);

	for (size_t i = 0; i < set->event_count; i++)
		layout->events[i].status = STATUS_OK;
	for (long number = 0; good && number < strtol(argv[2], NULL, 10); number++) {
		struct frame *frame = frame_new(layout);

		frame->span_ns = NS_PER_S;
		frame->time_ns = (uint64_t)(1800000000 + number) * NS_PER_S;
		for (int i = 0; i < ROWS; i++)
			frame_add(frame, make_row(layout, i, totals[i]));
		frame_finish(frame);
		good = recorder_write(recorder, frame, &(struct settings){ 0 });
		frame_unref(frame);
	}
	recorder_free(recorder);
	layout_unref(layout);
	eventset_unref(set);
	return !good;
}
