#include "sources/fixed/proc_events.h"

#include "pmtop/linux/cgroup_mounts.h"
#include "pmtop/model/row_sum.h"
#include "pmtop/sources/pertask/pertask.h"

static bool is_from_proc(const struct layout_event *event)
{
	return event->from_proc && event->account != ACCOUNT_DURATION;
}

bool proc_events_open(struct proc_events *self, const struct stat_target *target,
		      const struct layout *layout, struct error *error)
{
	*self = (struct proc_events){ .set = eventset_new(""), .target = target };
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (is_from_proc(&layout->events[i]))
			eventset_add_event(self->set, layout->set->events[i].name,
					   layout->set->events[i].spec, error);
	if (!self->set->event_count || target->read_once)
		return true;
	self->source = pertask_new(stat_target_is_command(target) ? target->child : NULL);
	return self->source->configure(self->source,
				       &(struct request){ .set = self->set,
							  .threads = target->tasks.tid_count,
							  .selection = target->tasks,
							  .cgroup = target->cpus.count,
							  .all_details = true },
				       error);
}

void proc_events_close(struct proc_events *self)
{
	if (self->source)
		self->source->free(self->source);
	eventset_unref(self->set);
	*self = (struct proc_events){ 0 };
}

uint64_t proc_events_work(struct proc_events *self, uint64_t deadline)
{
	return self->source ? self->source->work(self->source, deadline) : WORK_DONE;
}

void proc_events_begin(struct proc_events *self)
{
	if (self->source)
		self->source->begin(self->source);
}

/* The sum of the tasks that a part counts. */
static struct row *add_up(const struct proc_events *self, const struct frame *tasks,
			  const struct row *part)
{
	struct selection selection = self->target->tasks;
	char path[PATH_MAX];

	if (stat_target_is_command(self->target))
		return row_ref(tasks->total);
	if (part->task->cgroup && cgroup_mounts_resolve(part->task->cgroup, path, sizeof(path)))
		selection.cgroup = path;

	struct row_sum sum =
		row_sum_start(tasks->layout, frame_interval(tasks), ROW_SUM, part->task);

	for (size_t i = 0; i < tasks->row_count; i++)
		if (selection_matches(&selection, tasks->rows[i]->task))
			row_sum_add(&sum, tasks->rows[i]);
	return row_sum_finish(&sum);
}

/* Only the tasks that are there at a reading are seen, where perf_event follows new ones too. */
static bool may_have_missed_tasks(const struct stat_target *target, const struct row *part,
				  const struct row *seen)
{
	return target->cpus.count || (!stat_target_is_command(target) &&
				      part->cpu_ns > seen->cpu_ns + seen->cpu_ns / 16 + NS_PER_MS);
}

/* Takes over the reference to `tasks`. */
static void copy_readings(const struct proc_events *self, struct frame *tasks, struct frame *frame)
{
	const struct layout *layout = frame->layout;

	for (size_t i = 0; i < frame->parts.count; i++) {
		struct row *part = frame->parts.items[i], *seen = add_up(self, tasks, part);

		for (size_t own = 0; own < self->set->event_count; own++) {
			int event = eventset_find_event(layout->set, self->set->events[own].name);
			struct reading *reading = &part->readings[layout->events[event].slot];

			*reading = frame_reading(tasks, seen, tasks->layout->events[own].slot);
			if (may_have_missed_tasks(self->target, part, seen))
				reading_mark_unseen(reading);
			/* /proc can't leave out a command's children, as -i asks. */
			if (self->target->no_inherit && stat_target_is_command(self->target) &&
			    !layout->events[event].account)
				*reading = (struct reading){ .status = STATUS_DENIED };
		}
		if (part->cpu_unknown && !self->target->cpus.count) {
			part->cpu_unknown = seen->cpu_unknown;
			part->cpu_ns = seen->cpu_ns;
		}
		row_unref(seen);
	}
	frame_unref(tasks);
}

void proc_events_next(struct proc_events *self, struct frame *frame)
{
	/* A command that has been reaped is no longer in /proc. */
	for (size_t i = 0; self->target->read_once && i < frame->layout->set->event_count; i++)
		if (is_from_proc(&frame->layout->events[i]))
			row_set_status(frame->total, frame->layout->events[i].slot, STATUS_UNSEEN);
	if (self->source)
		copy_readings(self, self->source->next(self->source), frame);
}

void proc_events_summarize(struct proc_events *self, struct frame *frame)
{
	if (self->source)
		copy_readings(self, self->source->summarize(self->source), frame);
}
