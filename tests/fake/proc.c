/* The scripted kernel's /proc, and libproc2 on top of it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/bpf/thread_states.h"
#include "pmtop/linux/cmdlines.h"
#include "pmtop/linux/proc_thread.h"
#include "pmtop/linux/procinfo.h"
#include "pmtop/linux/sleeper.h"
#include "script.h"

#define ON_DISK 2 /* see proc_thread_wchan() */
#define SWITCHES_A_SECOND 100

static int find(pid_t pid, const struct script_task **task)
{
	int result = script_call();

	*task = script_task(pid);
	return result ? result : *task ? 0 : -ESRCH;
}

int proc_processes(struct pids *pids)
{
	int result = script_call();

	*pids = (struct pids){ 0 };
	for (size_t i = 0; !result && i < script()->task_count; i++)
		if (script_task(script()->tasks[i].process) == &script()->tasks[i])
			APPEND(pids->items, pids->count, script()->tasks[i].pid);
	return result;
}

static bool is_live_thread(const struct script_task *thread, pid_t process)
{
	return thread->process == process && thread->pid != process &&
	       script_task(thread->pid) == thread;
}

/* Tasks are scripted in the order of their ids. */
int proc_threads(pid_t pid, struct pids *tids)
{
	const struct script_task *task;
	int result = find(pid, &task);

	*tids = (struct pids){ 0 };
	if (!result)
		APPEND(tids->items, tids->count, pid);
	for (size_t i = 0; !result && script()->has_families && i < script()->task_count; i++)
		if (is_live_thread(&script()->tasks[i], pid))
			APPEND(tids->items, tids->count, script()->tasks[i].pid);
	return result;
}

static void add_family(const struct script_task *task, struct proc_stat *stat)
{
	const uint64_t tick_ns = 10 * NS_PER_MS;

	for (const struct script_task *other = script()->tasks;
	     other < script()->tasks + script()->task_count; other++) {
		stat->threads += is_live_thread(other, task->process);
		if (other->parent == task->process && other->reaped <= script_now()) {
			stat->child_cpu_ns += script_family_cpu_ns(other->pid, true);
			stat->child_faults++;
		}
	}
	stat->child_cpu_ns -= stat->child_cpu_ns % tick_ns;
}

static struct proc_stat stat_of(const struct script_task *task)
{
	const double *rate = script_fact("rate", 3, task->pid, 1, 2);
	const double *exec = script_fact("exec", 1, task->pid, 0, 0);
	const double *site = script_fact("sleeps-in", 1, task->pid, 0, 0);
	struct proc_stat stat = {
		.state = script_now() >= task->exits ? 'Z'
			 : site && *site == ON_DISK  ? 'D'
						     : 'S',
		.ppid = task->parent,
		.threads = 1,
		.owner = task->uid,
		.rss_bytes = (uint64_t)task->pid << 20,
		.start_ns = (uint64_t)((double)SCRIPT_EPOCH_NS + task->born * 1e9),
		.minor_faults =
			rate ? (uint64_t)(*rate * to_seconds(script_cpu_ns(task, script_now())) +
					  0.5)
			     : 0
	};

	text_copy(stat.name, sizeof(stat.name), task->name);
	text_clean(stat.name);
	if (exec && script_now() >= *exec)
		snprintf(stat.name, sizeof(stat.name), "new%.0f", exec[1]);
	if (script()->has_families)
		add_family(task, &stat);
	return stat;
}

int proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	const struct script_task *task;
	int result = find(tid ? tid : pid, &task);

	*stat = result ? (struct proc_stat){ 0 } : stat_of(task);
	return result;
}

int proc_stat_again(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	return proc_stat(pid, tid, stat);
}

int proc_cpu_time(pid_t pid, pid_t tid, uint64_t *ns)
{
	const struct script_task *task;
	int result = find(tid ? tid : pid, &task);

	if (result || task->process != pid)
		return result ? result : -ESRCH;
	*ns = tid || !script()->has_families ? script_cpu_ns(task, script_now())
					     : script_family_cpu_ns(pid, false);
	return 0;
}

int proc_sched(pid_t pid, pid_t tid, struct proc_sched *sched)
{
	*sched = (struct proc_sched){ .threads = 1 };

	int result = proc_cpu_time(pid, tid, &sched->cpu_ns);

	sched->switches = sched->cpu_ns * SWITCHES_A_SECOND / NS_PER_S;
	return result;
}

int proc_machine(struct proc_machine *machine)
{
	double newest = -1e9;

	*machine = (struct proc_machine){ .load = 1 };
	for (size_t i = 0; i < script()->task_count; i++) {
		const struct script_task *task = &script()->tasks[i];

		machine->busy_ns += script_cpu_ns(task, script_now());
		machine->forks += task->born <= script_now();
		if (task->born <= script_now() && task->born >= newest) {
			newest = task->born;
			machine->last_pid = task->pid;
		}
	}
	return script_call();
}

bool proc_has_migrations(void)
{
	return true;
}

bool proc_usable(void)
{
	return !script_call();
}

int procinfo_read(const struct procinfo_query *query)
{
	int result = script_call();

	for (size_t i = 0; !result && i < (query->pids ? query->count : script()->task_count);
	     i++) {
		const struct script_task *task =
			script_task(query->pids ? query->pids[i] : script()->tasks[i].pid);

		if (task && task->pid == task->process)
			query->found(&(struct procinfo){ task->pid, task->uid, stat_of(task) },
				     query->context);
	}
	return result;
}

void cmdlines_read(struct cmdline *items, size_t count)
{
	const struct script_task *task;

	for (size_t i = 0; i < count; i++)
		if (!find(items[i].pid, &task))
			items[i].text = xstrdup(task->name);
}

char *proc_cgroup(pid_t pid, UNUSED pid_t tid)
{
	const struct script_task *task;
	int cgroup = script_cgroup_at(pid, script_now());

	if (find(pid, &task))
		return NULL;
	return cgroup > 0 ? xasprintf("/svc/%d", cgroup) : xstrdup(cgroup ? "/" : "/svc");
}

pid_t proc_process_of(pid_t tid)
{
	const struct script_task *task;

	return find(tid, &task) ? 0 : tid;
}

char *proc_cgroup_v2(pid_t pid)
{
	return proc_cgroup(pid, 0);
}

const char *procinfo_user_name(uid_t uid)
{
	return uid ? "user" : "root";
}

bool procinfo_find_user(const char *text, uid_t *uid)
{
	uint64_t number = 0;
	bool found = number_parse_unsigned(text, &number);

	*uid = (uid_t)number;
	return found;
}

uint64_t proc_round_start(uint64_t start_ns)
{
	return start_ns;
}

/* Without these, the counters of every thread are read. */
int proc_clock_open(UNUSED pid_t pid, UNUSED pid_t tid)
{
	return -ENOSYS;
}

int proc_clock_read(UNUSED int fd, uint64_t *ns)
{
	*ns = 0;
	return -EBADF;
}

void proc_clock_close(UNUSED int fd)
{
}

bool proc_thread_has(const char *file)
{
	return !text_equal(file, "schedstat") || !script_value("no-schedstat", 0);
}

/* The fact "queued TID N" makes a thread wait for a CPU N times as long as it runs. */
int proc_thread_schedstat(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	const double *queued = script_fact("queued", 1, tid, 0, 0);
	int result = proc_cpu_time(pid, tid, &totals->cpu_ns);

	totals->queued_ns = queued ? (uint64_t)(*queued * (double)totals->cpu_ns) : 0;
	totals->timeslices = totals->cpu_ns * SWITCHES_A_SECOND / NS_PER_S;
	return result;
}

int proc_thread_switches(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	uint64_t cpu_ns = 0;
	int result = proc_cpu_time(pid, tid, &cpu_ns);

	totals->voluntary = cpu_ns * SWITCHES_A_SECOND / NS_PER_S;
	totals->involuntary = 0;
	return result;
}

/* The fact "writes TID N" gives the bytes for each second of CPU time. */
int proc_thread_io(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	const double *writes = script_fact("writes", 1, tid, 0, 0);
	uint64_t cpu_ns = 0;
	int result = proc_cpu_time(pid, tid, &cpu_ns);

	totals->read_bytes = 0;
	totals->write_bytes = writes ? (uint64_t)(*writes * to_seconds(cpu_ns) + 0.5) : 0;
	return result;
}

/* The fact "sleeps-in TID N" chooses one of these. */
int proc_thread_wchan(UNUSED pid_t pid, pid_t tid, char *function, size_t size)
{
	static const char *const functions[] = { "hrtimer_nanosleep", "futex_wait_queue",
						 "io_schedule", "ep_poll", "do_semtimedop" };
	const double *chosen = script_fact("sleeps-in", 1, tid, 0, 0);
	const struct script_task *task;
	int result = find(tid, &task);

	text_copy(function, size, result ? "" : functions[chosen ? (size_t)*chosen : 0]);
	return result;
}

int proc_thread_stack_top(UNUSED pid_t pid, UNUSED pid_t tid, char *function, UNUSED size_t size)
{
	*function = '\0';
	return -EACCES;
}

/* A futex waits for 0, or for what the fact "futex-value TID N" says. Memory can't be read. */
int proc_thread_call(UNUSED pid_t pid, pid_t tid, UNUSED bool descendant, struct system_call *call)
{
	const double *value = script_fact("futex-value", 1, tid, 0, 0);

	*call = (struct system_call){ .arguments[2] = value ? (uint64_t)*value : 0 };
	return script_value("yama", 0) ? -EPERM : 0;
}

void proc_thread_file(UNUSED pid_t pid, UNUSED pid_t tid, UNUSED uint32_t fd, char *target,
		      UNUSED size_t size)
{
	*target = '\0';
}

bool proc_thread_is_kernel(UNUSED pid_t pid, UNUSED pid_t tid)
{
	return false;
}

bool proc_thread_is_glibcs(UNUSED pid_t tid)
{
	return true;
}

bool proc_thread_memory(UNUSED pid_t pid, UNUSED pid_t tid, UNUSED uint64_t address,
			UNUSED void *out, UNUSED size_t size)
{
	return false;
}

char *proc_thread_memory_run(UNUSED pid_t pid, UNUSED pid_t tid, UNUSED uint64_t address,
			     size_t *size)
{
	*size = 0;
	return NULL;
}

/* There is no BPF iterator, so each thread's files are read. */
bool thread_states_read(struct thread_states *self)
{
	self->refused = true;
	return false;
}

void thread_states_free(UNUSED struct thread_states *self)
{
}

const struct thread_state *thread_states_find(UNUSED const struct thread_states *self,
					      UNUSED pid_t pid, UNUSED pid_t tid)
{
	return NULL;
}

struct sleeper_sight sleeper_try(void)
{
	bool traced = !script_value("yama", 0);

	return (struct sleeper_sight){ .wchan = true, .call = traced, .memory = traced };
}

char *proc_thread_cpu_cgroup(pid_t pid, pid_t tid)
{
	return proc_cgroup(pid, tid);
}
