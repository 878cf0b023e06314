/*
 * The scripted kernel's system calls. The fact "calls PID N" has a process make N writes to one
 * file for each second of CPU time, and a tenth as many opens, which fail. Only root sees them.
 */
#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/bpf/call_counter.h"
#include "pmtop/linux/proc_calls.h"
#include "pmtop/linux/self.h"
#include "script.h"

struct call_counter {
	const struct call_target *target;
	struct call_sink sink;
	double read_at;
};

struct call_counter *call_counter_new(const struct call_target *target, UNUSED size_t threads,
				      struct call_sink sink)
{
	struct call_counter counter = { target, sink, script_now() };

	return self_uid() ? NULL : xmemdup(&counter, sizeof(counter));
}

void call_counter_free(struct call_counter *self)
{
	free(self);
}

static bool is_watched(const struct call_target *target, const struct script_task *task)
{
	bool watched =
		target->everyone || (target->root && script_descends(task, target->root, true));

	for (size_t i = 0; i < target->pids.count; i++)
		watched |= target->pids.items[i] == task->process;
	return watched;
}

static void report(const struct call_counter *self, const struct script_task *task, uint64_t calls)
{
	const struct call_target *target = self->target;
	struct call_report made = { .pid = task->pid,
				    .tid = target->threads ? task->pid : 0,
				    .start_ns =
					    (uint64_t)((double)SCRIPT_EPOCH_NS + task->born * 1e9),
				    .name = target->files ? "/var/lib/journal" : "write",
				    .calls = calls,
				    .ns = calls * 20 * NS_PER_US,
				    .written_bytes = target->files ? calls * 4096 : 0 };

	self->sink.take(self->sink.context, &made);
	made.name = "openat";
	made.calls = made.errors = calls / 10;
	made.ns = made.calls * 50 * NS_PER_US;
	if (!target->files)
		self->sink.take(self->sink.context, &made);
}

bool call_counter_read(struct call_counter *self)
{
	for (size_t i = 0; i < script()->task_count; i++) {
		const struct script_task *task = &script()->tasks[i];
		const double *rate = script_fact("calls", 1, task->pid, 0, 0);
		uint64_t ns =
			script_cpu_ns(task, script_now()) - script_cpu_ns(task, self->read_at);

		if (rate && ns && is_watched(self->target, task))
			report(self, task, (uint64_t)llround(*rate * to_seconds(ns)));
	}
	self->read_at = script_now();
	return true;
}

uint64_t call_counter_work(UNUSED struct call_counter *self)
{
	return UINT64_MAX;
}

/* No sample finds a task in a call, or with a file open. */
int proc_calls_current(UNUSED const struct call_target *target, UNUSED pid_t pid, UNUSED pid_t tid,
		       char name[PATH_MAX])
{
	*name = '\0';
	return 0;
}

bool proc_calls_denied(pid_t pid)
{
	const struct script_task *task = script_task(pid);

	return self_uid() && task && task->uid != self_uid();
}

struct pids proc_calls_children(UNUSED pid_t pid, UNUSED pid_t tid)
{
	return (struct pids){ 0 };
}

int proc_calls_bytes(UNUSED pid_t pid, UNUSED pid_t tid, uint64_t *read_bytes,
		     uint64_t *written_bytes)
{
	*read_bytes = *written_bytes = 0;
	return 0;
}

struct open_files proc_calls_open_files(UNUSED pid_t pid)
{
	return (struct open_files){ 0 };
}

void open_files_free(UNUSED struct open_files *files)
{
}
