#include "sources/why/explain.h"

#include <errno.h>
#include <sys/wait.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/self.h"
#include "pmtop/model/wait_reason.h"
#include "sources/why/java.h"

#define ID_IS_PIDFD 3 /* for waitid(); older headers lack it */

static const char *call_name(const struct watched_thread *thread)
{
	return thread->call_error ? NULL : system_call_name(&thread->call);
}

bool explain_is_in_call(const struct watched_thread *thread, const char *names)
{
	return call_name(thread) && text_lists(names, call_name(thread));
}

bool explain_is_polling(const struct watched_thread *thread)
{
	const char *name = call_name(thread);

	return (name && (strstr(name, "poll") || strstr(name, "select"))) ||
	       thread->reason == WAIT_POLL;
}

/* The kernel's function, or where that is not known, the system call in the form of one. */
static void name_site(const struct watched_thread *thread, char site[WAIT_FUNCTION_MAX])
{
	text_copy(site, WAIT_FUNCTION_MAX, thread->function);
	if (!*site && call_name(thread))
		snprintf(site, WAIT_FUNCTION_MAX, "sys_%s", call_name(thread));
}

static enum wait_reason reason_of(struct watch *watch, const char *site)
{
	struct known_reason *known;

	HASH_FIND_STR(watch->reasons, site, known);
	if (!known) {
		known = xcalloc(1, sizeof(*known));
		text_copy(known->site, sizeof(known->site), site);
		known->reason = wait_reason_of_function(site);
		HASH_ADD_STR(watch->reasons, site, known);
	}
	return known->reason;
}

unsigned explain_access_gaps(const struct watched_thread *thread)
{
	if (thread->call_error != -EPERM)
		return 0;
	return self_uid() && thread->process->uid != self_uid() ? WHY_GAP_OTHER_USER
								: WHY_GAP_PTRACE;
}

static bool explain_stop(const struct watched_thread *thread, enum wait_reason reason,
			 struct thread_wait *wait)
{
	struct proc_relations relations;

	if (thread->state == 't' && !proc_relations(thread->tid, &relations)) {
		wait->link = WHY_LINK_TRACER;
		wait->other_tid = relations.tracer;
		wait->what.gaps = relations.tracer ? 0 : WHY_GAP_OUTSIDE;
	} else if (thread->state != 'T' && thread->state != 't') {
		/* The freezer of cgroup v1 leaves a thread in the function that it slept in. */
		bool may_be_frozen = reason == WAIT_STOPPED ||
				     (thread->state == 'D' && reason != WAIT_DISK) ||
				     (!*thread->function && thread->call_error);

		if (!may_be_frozen ||
		    !(wait->what.object = proc_frozen_cgroup(thread->process->pid, thread->tid)))
			return false;
		wait->what.on = WHY_ON_CGROUP;
	}
	wait->what.kind = WHY_STOPPED;
	return true;
}

static pid_t find_owner(struct watch *watch, struct watched_thread *thread,
			const struct futex_owner *futex)
{
	const struct thread_wait *last = &thread->wait;
	const struct watched_thread *owner =
		watched_inner_thread(watch, thread->process, futex->inner_tid);

	if (owner || !futex->shared || futex->on == WHY_ON_THREAD)
		return owner ? owner->tid : 0;
	if (last->futex.address == futex->address && last->futex.inner_tid == futex->inner_tid &&
	    watched_thread(watch, last->other_tid))
		return last->other_tid;
	return proc_find_sharing_thread(thread->process->pid, futex->address, futex->inner_tid);
}

/*
 * For a wait on a condition variable or a semaphore. Where there is no other thread to hand out
 * work, it is not that of a pool's worker.
 */
static void explain_unowned(const struct watch *watch, const struct watched_thread *thread,
			    bool shared, bool timed, struct thread_wait *wait)
{
	bool is_alone = !thread->process->is_threaded;

	if (is_alone && !shared)
		wait->what.kind = timed ? WHY_SLEEP : WHY_UNKNOWN;
	else if (is_alone && thread->is_target && watch->target_count == 1)
		wait->needs_waker = true;
	else
		wait->what.kind = WHY_IDLE;
}

static void explain_futex(struct watch *watch, struct watched_thread *thread,
			  struct thread_wait *wait)
{
	const struct futex_owner *futex = &wait->futex;

	wait->futex =
		futex_owner_read(&watch->memory, thread->process->pid, thread->tid, &thread->call);
	wait->what.on = futex->on;
	wait->other_tid = futex->inner_tid ? find_owner(watch, thread, futex) : 0;
	if (futex->on == WHY_ON_THREAD) {
		wait->what.kind = WHY_CHILD;
		wait->link = WHY_LINK_THREAD;
		wait->what.object = wait->other_tid ? xasprintf("%d", wait->other_tid) : NULL;
	} else if (futex->stall == STALL_YES) {
		bool has_same_owner = watched_is_still(thread) &&
				      futex->inner_tid == thread->wait.futex.inner_tid;

		wait->what.kind = WHY_LOCK;
		wait->link = WHY_LINK_HOLDER;
		wait->needs_waker = !futex->inner_tid && !futex->notes_owner;
		if (futex->inner_tid && !wait->other_tid && has_same_owner && !futex->shared)
			wait->what.gaps = WHY_GAP_HOLDER_GONE;
	} else if (java_awaits_monitor(watch, thread)) {
		wait->what.kind = WHY_LOCK;
		wait->needs_waker = true;
		/* The futex is the thread's own, and says nothing of the monitor. */
		wait->what.on = WHY_ON_NOTHING;
		wait->futex.address = 0;
	} else if (futex->stall == STALL_NO || futex->timed) {
		explain_unowned(watch, thread, futex->shared, futex->timed, wait);
	} else {
		wait->needs_waker = true;
	}
}

/* The child that a call names, in pmtop's namespace; 0 for any, and -1 if it is not found. */
static pid_t awaited_child(const struct watched_thread *thread)
{
	const struct watched_process *process = thread->process;
	const uint64_t *arguments = thread->call.arguments;
	bool by_id = explain_is_in_call(thread, "waitid");
	struct proc_relations relations;
	struct pids children;

	if (by_id && arguments[0] == ID_IS_PIDFD) {
		pid_t child = proc_pidfd_process(process->pid, thread->tid, (uint32_t)arguments[1]);

		return child ? child : -1;
	}

	pid_t inner = explain_is_in_call(thread, "wait4") ? (pid_t)arguments[0]
		      : by_id && arguments[0] == P_PID	  ? (pid_t)arguments[1]
							  : 0;
	bool is_vfork = thread->state == 'D';
	pid_t found = -1;

	if (!is_vfork && (inner <= 0 || !process->nested))
		return MAX(inner, 0);
	proc_children(process->pid, is_vfork ? thread->tid : 0, &children);
	for (size_t i = children.count; found < 0 && i--;)
		if (is_vfork || (!proc_relations(children.items[i], &relations) &&
				 relations.inner_tid == inner))
			found = children.items[i];
	free(children.items);
	return found;
}

static void explain_child(const struct watched_thread *thread, struct thread_wait *wait)
{
	wait->what.kind = WHY_CHILD;
	wait->what.on = WHY_ON_CHILD;
	wait->link = WHY_LINK_CHILD;
	wait->child = awaited_child(thread);
}

/* It is idle unless one of them has work. */
static void await_any_child(struct thread_wait *wait)
{
	free(wait->what.object);
	wait->what = (struct descriptor_wait){ WHY_CHILD, WHY_ON_CHILD, .may_be_idle = true };
	wait->link = WHY_LINK_CHILD;
}

/* Shells and supervisors wait for SIGCHLD so. Among several threads, it is a signal handler's. */
static void explain_signal_wait(const struct watched_thread *thread, const char *site,
				struct thread_wait *wait)
{
	wait->what.kind = WHY_IDLE;
	if (!thread->process->is_threaded && !strstr(site, "pause"))
		await_any_child(wait);
}

/*
 * Programs such as make hear of a child's end through a signal, or a pipe to themselves. A server
 * has another reason to wait, unless it is the command whose whole run is watched.
 */
static bool may_await_child(const struct watched_thread *thread, const struct descriptor_wait *what)
{
	const struct watched_process *process = thread->process;
	struct pids children;

	if (what->kind != WHY_IDLE || what->incomplete || thread->tid != process->pid ||
	    what->on == WHY_ON_TERMINAL ||
	    (!process->launched && (process->is_threaded || what->on == WHY_ON_SOCKET)))
		return false;
	proc_children(process->pid, 0, &children);
	free(children.items);
	return children.count;
}

static bool explain_descriptors(struct watch *watch, const struct watched_thread *thread,
				struct thread_wait *wait)
{
	struct descriptor_wait what = { 0 };

	if (thread->call_error ||
	    !descriptors_explain(watch->descriptors, thread->process->pid, thread->tid,
				 thread->state, thread->function, &thread->call,
				 thread->client_asked_ns, &what))
		return false;
	wait->what = what;
	wait->link = what.kind == WHY_LOCK    ? WHY_LINK_HOLDER
		     : what.kind == WHY_CHILD ? WHY_LINK_CHILD
					      : WHY_LINK_PEER;
	wait->child = what.kind == WHY_CHILD ? what.others[0] : 0;
	wait->needs_waker =
		what.kind == WHY_UNKNOWN && !what.gaps && !what.incomplete && thread->state != 'D';
	if (may_await_child(thread, &what))
		await_any_child(wait);
	return true;
}

/* For a wait that is on no futex, child or descriptor, or of which only the site is known. */
static void explain_site(struct watch *watch, struct watched_thread *thread, const char *site,
			 enum wait_reason reason, struct thread_wait *wait)
{
	bool is_aio = wait_function_is_aio(site), is_stuck = thread->state == 'D';
	enum why_kind *kind = &wait->what.kind;

	if (is_aio || wait_function_is_io_uring(site)) {
		enum stall stall =
			async_io_judge(&thread->io, thread->process->pid, thread->tid, is_aio);

		*kind = stall == STALL_YES ? WHY_DISK : stall ? WHY_UNKNOWN : WHY_IDLE;
	} else if (strstr(site, "_semtimedop") || strstr(site, "_semop") ||
		   strstr(site, "msgrcv") || strstr(site, "mq_timedreceive") ||
		   text_equal(site, "wq_sleep")) {
		explain_unowned(watch, thread, true, false, wait);
	} else if (reason == WAIT_DISK && is_stuck) {
		*kind = WHY_DISK;
	} else if (reason == WAIT_LOCK && !strstr(site, "futex")) {
		*kind = WHY_LOCK;
		wait->needs_waker = true;
		wait->what.gaps = explain_access_gaps(thread);
	} else if (reason == WAIT_SLEEP && !is_stuck) {
		*kind = strstr(site, "signalfd") ? WHY_IDLE : WHY_SLEEP;
	} else if (strstr(site, "accept") || text_equal(site, "io_wq_worker") ||
		   text_equal(site, "io_sq_thread") ||
		   (!is_stuck && proc_thread_is_kernel(thread->process->pid, thread->tid))) {
		*kind = WHY_IDLE;
	} else {
		wait->what.gaps = explain_access_gaps(thread);
		wait->needs_waker = !is_stuck && !wait->what.gaps;
	}
}

static void explain_sleep(struct watch *watch, struct watched_thread *thread,
			  struct thread_wait *wait)
{
	char site[WAIT_FUNCTION_MAX];

	name_site(thread, site);

	enum wait_reason reason = thread->reason = reason_of(watch, site);

	if (explain_stop(thread, reason, wait))
		return;
	if (thread->state == 'I')
		wait->what.kind = WHY_IDLE;
	else if (reason == WAIT_MEMORY && (thread->state == 'D' || strstr(site, "userfault")))
		wait->what.kind = WHY_MEMORY;
	else if (!thread->call_error && thread->call.number >= 0 &&
		 (explain_is_in_call(thread, "futex") || strstr(site, "futex")))
		explain_futex(watch, thread, wait);
	else if (reason == WAIT_CHILD || explain_is_in_call(thread, "wait4,waitid,vfork"))
		explain_child(thread, wait);
	else if (reason == WAIT_SLEEP && (strstr(site, "sigsuspend") || strstr(site, "pause") ||
					  strstr(site, "sigtimedwait")))
		explain_signal_wait(thread, site, wait);
	else if (!explain_descriptors(watch, thread, wait))
		explain_site(watch, thread, site, reason, wait);
}

void explain_wait(struct watch *watch, struct watched_thread *thread)
{
	struct thread_wait wait = { .what.kind = thread->state == 'R' ? WHY_RUNNING : WHY_UNKNOWN };

	thread->reason = WAIT_OTHER;
	if (thread->state != 'R')
		explain_sleep(watch, thread, &wait);
	if (wait.other_tid != thread->wait.other_tid ||
	    wait.what.others[0] != thread->wait.what.others[0])
		thread->still_since = thread->sampled_at;
	free(thread->wait.what.object);
	thread->wait = wait;
	thread->explained_at = thread->sampled_at;
}

bool explain_has_same_owner(struct watch *watch, const struct watched_thread *thread)
{
	struct futex_owner now =
		futex_owner_read(&watch->memory, thread->process->pid, thread->tid, &thread->call);

	return now.inner_tid == thread->wait.futex.inner_tid;
}
