/* The scripted kernel's perf_event: a PMU with a number of counters, shared fairly. */
#include "pmtop/linux/perf.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmtop/linux/self.h"
#include "script.h"

#define EVENTS 32768

static struct event {
	bool open, enabled;
	struct perf_event_attr attr;
	const struct script_task *task;
	int leader;
	double since, disabled_at;
} events[EVENTS];
static int highest;

static const struct script_task self = { .share = 1, .exits = INFINITY, .sleeps = INFINITY };

static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

/* The type of the core PMU that it counts on. */
static uint32_t pmu_of(const struct perf_event_attr *attr)
{
	bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return !generic		    ? attr->type
	       : attr->config >> 32 ? (uint32_t)(attr->config >> 32)
				    : PERF_TYPE_RAW;
}

/* How many counters a group needs or, if `leader` is -1, all the task's groups on that PMU. */
static int demand(const struct script_task *task, uint32_t pmu, int leader)
{
	int count = 0;

	for (int fd = 0; fd <= highest; fd++)
		count += events[fd].open && events[fd].task == task &&
			 is_hardware(&events[fd].attr) && pmu_of(&events[fd].attr) == pmu &&
			 (leader < 0 || events[fd].leader == leader);
	return count;
}

static int check(const struct perf_event_attr *attr, const struct script_task *task, int leader)
{
	const double *refusal = script_fact("refuse", 2, attr->type, (double)attr->config, 0);
	const double *for_task = task ? script_fact("open-error", 1, task->pid, 0, 0) : NULL;
	double paranoid = self_uid() ? script_value("paranoid", 2) : -1;

	if (paranoid > 2 || (paranoid > 1 && !attr->exclude_kernel))
		return -EACCES;
	if (attr->inherit_thread && script_value("before-5.13", 0))
		return -EINVAL;
	if (!task || script_now() >= task->exits)
		return -ESRCH;
	if (refusal || for_task)
		return -(int)(refusal ? *refusal : *for_task);
	if (!is_hardware(attr))
		return 0;
	if (!script_value("counters", 0))
		return -ENOENT;
	if (script_value("host-only", 0) && !attr->exclude_guest)
		return -EOPNOTSUPP;
	if (script_value("slots-lead", 0) == attr->type && (attr->config & 0xf0ff) == 0x8000 &&
	    (leader < 0 || events[leader].attr.config != 0x400))
		return -EINVAL;
	/* As on x86, a group is checked against an empty PMU. */
	if (leader >= 0 && (pmu_of(attr) != pmu_of(&events[leader].attr) ||
			    demand(task, pmu_of(attr), leader) >= script_value("counters", 0)))
		return -EINVAL;
	return 0;
}

static void check_leaks(void)
{
	for (int fd = 0; fd <= highest; fd++) {
		if (events[fd].open) {
			fputs("scripted kernel: an event was never closed\n", stderr);
			abort();
		}
	}
}

int perf_open(const union perf_attr *attr, pid_t tid, UNUSED int cpu, int leader)
{
	const struct script_task *task = tid > 0 ? script_task(tid) : &self;
	int result = script_call(), fd = 3;

	if (result || (result = check(&attr->fields, task, leader)))
		return result;
	while (events[fd].open)
		fd++;
	if (fd >= script_value("nofile", EVENTS - 1))
		return -EMFILE;
	if (!highest)
		atexit(check_leaks);
	highest = MAX(highest, fd);
	events[fd] = (struct event){ true, !attr->fields.disabled,   attr->fields,
				     task, leader < 0 ? fd : leader, script_now(),
				     0 };
	return fd;
}

static double running_share(int leader)
{
	const struct event *event = &events[leader];
	uint32_t pmu = pmu_of(&event->attr);
	double available = script_value("counters", 0) - script_value("watchdog", 0);
	const double *on_core = script_fact("core-share", 2, event->task->pid, pmu, 0);
	const double *share = script_fact("running-share", 1, event->task->pid, 0, 0);

	if (!is_hardware(&event->attr))
		return 1;
	if (demand(event->task, pmu, leader) > available ||
	    script_fact("starve", 1, event->task->pid, 0, 0))
		return 0;
	return (share ? *share : fmin(1, available / demand(event->task, pmu, -1))) *
	       (on_core ? *on_core : 1);
}

/* Events per second. On pmtop itself, every hardware event counts unless it is filtered. */
static double rate_of(const struct event *event, const struct script_task *task)
{
	const double *rate =
		script_fact("rate", 3, task->pid, event->attr.type, (double)event->attr.config);

	if (script_fact("filter", 2, event->attr.type, (double)event->attr.config, 0))
		return 0;
	return rate ? *rate : event->task == &self && is_hardware(&event->attr) ? 1e9 : 0;
}

static bool has_inherited(const struct event *leader, const struct script_task *task)
{
	return leader->attr.inherit && task != leader->task && task->born > leader->since &&
	       script_descends(task, leader->task->pid, !leader->attr.inherit_thread);
}

static uint64_t enabled_on(const struct event *leader, const struct script_task *task, double until)
{
	return leader->enabled ? script_cpu_ns(task, until) - script_cpu_ns(task, leader->since)
			       : 0;
}

/* The sum over the event's task and those that inherited it: of CPU time, or of `member`'s rate
 * times that. */
static double sum_over_tasks(const struct event *leader, const struct event *member, double until)
{
	double sum = (double)enabled_on(leader, leader->task, until) *
		     (member ? rate_of(member, leader->task) : 1);

	for (size_t i = 0; script()->has_families && i < script()->task_count; i++) {
		const struct script_task *task = &script()->tasks[i];

		if (has_inherited(leader, task))
			sum += (double)enabled_on(leader, task, until) *
			       (member ? rate_of(member, task) : 1);
	}
	return sum;
}

int perf_read(int fd, uint64_t *words, size_t count)
{
	const struct event *leader = &events[fd];
	const double *failure = script_fact("read-error", 1, leader->task->pid, 0, 0);
	const double *detached = script_fact("detach", 1, leader->task->pid, 0, 0);
	double until = detached && *detached > leader->since ? fmin(*detached, script_now())
							     : script_now();
	size_t used = 3;
	int result = script_call();

	if (result)
		return result;
	if (failure && script_now() >= failure[1] && script_now() < failure[2])
		return -(int)failure[0];
	words[1] = (uint64_t)sum_over_tasks(leader, NULL, until);
	words[2] = (uint64_t)llround((double)words[1] * running_share(fd));
	/*
	 * Members are listed in descriptor order. As descriptors are reused, that is only roughly
	 * the order in which they were opened.
	 */
	for (int member = fd; member <= highest; member++) {
		const struct event *event = &events[member];

		if (!event->open || event->leader != fd)
			continue;
		if (used == count)
			return -ENOSPC;
		if (event->attr.type == PERF_TYPE_SOFTWARE &&
		    event->attr.config == PERF_COUNT_SW_TASK_CLOCK)
			words[used++] = words[2];
		else
			words[used++] =
				(uint64_t)llround(sum_over_tasks(leader, event, until) /
						  (double)MAX(words[1], 1) * to_seconds(words[2]));
	}
	words[0] = used - 3;
	return (int)used;
}

int perf_enable(int fd)
{
	int result = script_call();

	events[fd].enabled = !result;
	events[fd].since = script_now() -
			   (events[fd].disabled_at ? events[fd].disabled_at - events[fd].since : 0);
	return result;
}

void script_exec(const struct script_task *task)
{
	for (int fd = 0; fd <= highest; fd++)
		if (events[fd].open && events[fd].task == task && events[fd].attr.enable_on_exec)
			perf_enable(fd);
}

int perf_disable(int fd)
{
	events[fd].disabled_at = script_now();
	return script_call();
}

void perf_close(int fd)
{
	if (fd < 0)
		return;
	if (!events[fd].open) {
		fputs("scripted kernel: an event was closed twice\n", stderr);
		abort();
	}
	events[fd].open = false;
}

/* Rings can be set up, or refused, but nothing is ever written to them. */
int perf_id(int fd, uint64_t *id)
{
	*id = (uint64_t)fd;
	return script_call();
}

int perf_redirect(UNUSED int fd, UNUSED int ring_fd)
{
	return script_call();
}

int perf_set_period(UNUSED int fd, UNUSED uint64_t period)
{
	return script_call();
}

int perf_map(UNUSED int fd, size_t data_size, void **map)
{
	int result = script_call();

	if (!result && (double)data_size > script_value("largest-ring", INFINITY))
		result = -ENOMEM;
	*map = result ? NULL : calloc(1, (size_t)getpagesize() + data_size);
	return result;
}

void perf_unmap(void *map, UNUSED size_t data_size)
{
	free(map);
}
