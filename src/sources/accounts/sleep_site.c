#include "sources/accounts/sleep_site.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"

/* In a key: the reason is the one that the function's name gives. */
#define BY_NAME WAIT_REASON_COUNT

/* One name or one blank proves nothing: either can come from a kernel of the other kind. */
#define WCHAN_PROVEN 16

struct known_site {
	struct sleep_site key, site;
	UT_hash_handle hh;
};

void sleep_sites_free(struct sleep_sites *sites)
{
	HASH_FREE(sites->by_key);
	sites->last_found = NULL;
}

static const struct sleep_site *find_site(struct sleep_sites *sites, const char *function,
					  enum wait_reason reason, enum stall stall)
{
	struct known_site *known = sites->last_found;

	/* Threads that follow each other often sleep in one place. */
	if (known && known->key.reason == reason && known->key.stall == stall &&
	    text_equal(known->key.function, function))
		return &known->site;

	struct sleep_site key = { .reason = reason, .stall = stall };

	text_copy(key.function, sizeof(key.function), function);
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, sites->by_key, &key, sizeof(key), known);
	sites->last_found = known;
	if (known)
		return &known->site;
	known = xcalloc(1, sizeof(*known));
	known->key = known->site = key;
	if (reason == BY_NAME)
		known->site.reason = wait_reason_of_function(function);
	HASH_ADD(hh, sites->by_key, key, sizeof(key), known);
	return &known->site;
}

static char state_of(struct sleeping_thread *thread)
{
	struct proc_stat stat;

	if (!thread->state && !proc_stat(thread->pid, thread->tid, &stat))
		thread->state = stat.state;
	return thread->state;
}

static bool sleeps_lightly(struct sleeping_thread *thread)
{
	return state_of(thread) == 'S' || thread->state == 'I';
}

static int read_call(const struct sleeping_thread *thread, struct system_call *call)
{
	return proc_thread_call(thread->pid, thread->tid, thread->launched, call);
}

/* For a kernel that has no wchan. Returns 0 or a failure of proc_thread_call(). */
static int read_substitute(const struct sleeping_thread *thread, char function[WAIT_FUNCTION_MAX])
{
	struct system_call call;

	proc_thread_stack_top(thread->pid, thread->tid, function, WAIT_FUNCTION_MAX);
	if (*function)
		return 0;

	int result = read_call(thread, &call);

	/* A kernel thread has no user stack, and makes no calls. */
	if (result || !call.sp)
		return result ? result : -EPERM;
	if (call.number < 0)
		text_copy(function, WAIT_FUNCTION_MAX, thread->state == 'D' ? "page_fault" : "");
	else if (system_call_name(&call))
		snprintf(function, WAIT_FUNCTION_MAX, "sys_%s", system_call_name(&call));
	else
		snprintf(function, WAIT_FUNCTION_MAX, "sys_%ld", call.number);
	return 0;
}

/* Returns -EAGAIN if the thread is not asleep, and -EPERM if nothing that would tell may be read.
 */
static int read_function(struct sleep_sites *sites, struct sleeping_thread *thread,
			 char function[WAIT_FUNCTION_MAX])
{
	proc_thread_wchan(thread->pid, thread->tid, function, WAIT_FUNCTION_MAX);
	if (*function) {
		sites->wchan_score = MIN(sites->wchan_score + 1, WCHAN_PROVEN);
		return 0;
	}
	if (sites->wchan_score == WCHAN_PROVEN)
		return thread->state ? 0 : -EAGAIN;
	if (!state_of(thread) || thread->state == 'R')
		return -EAGAIN;

	int result = read_substitute(thread, function);

	sites->wchan_score -= *function && sites->wchan_score;
	return result == -EPERM && sites->wchan_score ? 0 : result;
}

/* Each of the judge_ functions returns false if the thread has left the site meanwhile. */
static bool judge_lock(struct sleep_sites *sites, const struct sleeping_thread *thread,
		       struct sleep_site *site)
{
	struct system_call call;

	/* Idle threads wait on futexes and semaphores too. */
	if (!strstr(site->function, "futex")) {
		site->stall =
			strstr(site->function, "_semtimedop") || strstr(site->function, "_semop")
				? STALL_NO
				: STALL_YES;
		return true;
	}

	int result = read_call(thread, &call);

	if (result) {
		site->stall = result == -EPERM ? STALL_DENIED : STALL_UNKNOWN;
		return result != -EAGAIN;
	}

	const char *name = system_call_name(&call);

	if (call.number < 0 ||
	    (name && !text_equal(name, "futex") && !text_equal(name, "restart_syscall")))
		return false;
	site->stall = futex_wait_judge(&sites->memory, thread->pid, thread->tid, &call);
	return true;
}

/*
 * A wait for a disk or for memory can't be interrupted, but for a userfaultfd's. A thread that can
 * be, or that the kernel calls idle, is waiting for work.
 */
static bool judge_resource(struct sleep_sites *sites, struct sleeping_thread *thread,
			   struct sleep_site *site)
{
	char again[WAIT_FUNCTION_MAX];

	site->stall = STALL_YES;
	if (!sleeps_lightly(thread) || text_equal(site->function, "handle_userfault"))
		return true;
	/* That state may have been another sleep's. */
	thread->state = 0;
	if (read_function(sites, thread, again) || !text_equal(again, site->function))
		return false;
	if (sleeps_lightly(thread)) {
		site->reason = WAIT_OTHER;
		site->stall = STALL_NO;
	}
	return thread->state != 'R';
}

/* For a function that many kinds of file share. */
static enum wait_reason reason_of_file(struct sleeping_thread *thread)
{
	struct system_call call;
	char file[32];

	if (read_call(thread, &call))
		return WAIT_OTHER;
	proc_thread_file(thread->pid, thread->tid, (uint32_t)call.arguments[0], file, sizeof(file));

	const char *name = system_call_name(&call);

	if (!system_call_transfers(&call))
		return text_starts(file, "socket:") && (name || system_call_is_32_bit(&call))
			       ? WAIT_NETWORK
			       : WAIT_OTHER;
	return text_starts(file, "socket:")		 ? WAIT_NETWORK
	       : text_starts(file, "pipe:")		 ? WAIT_PIPE
	       : text_starts(file, "anon_inode:")	 ? WAIT_POLL
	       : *file == '/' && state_of(thread) == 'D' ? WAIT_DISK
							 : WAIT_OTHER;
}

/* Some drivers' threads idle in an uninterruptible sleep, and others are held up in one. */
static void judge_state(struct sleeping_thread *thread, struct sleep_site *site)
{
	if (state_of(thread) == 'T' || thread->state == 't') {
		site->reason = WAIT_STOPPED;
		site->stall = STALL_YES;
	} else if (thread->state == 'D' && !proc_thread_is_kernel(thread->pid, thread->tid)) {
		site->stall = STALL_YES;
	} else if (thread->state == 'D' && site->reason != WAIT_SLEEP && !site->stall) {
		site->stall = STALL_UNKNOWN;
	}
}

static bool judge(struct sleep_sites *sites, struct sleeping_thread *thread,
		  struct sleep_site *site)
{
	const char *function = site->function;
	bool by_call = text_starts(function, "sys_");

	if (by_call && (thread->state == 'T' || thread->state == 't'))
		site->reason = WAIT_STOPPED;
	switch (site->reason) {
	case WAIT_STOPPED:
		site->stall = STALL_YES;
		return true;
	case WAIT_LOCK:
		return judge_lock(sites, thread, site);
	case WAIT_DISK:
	case WAIT_MEMORY:
		return judge_resource(sites, thread, site);
	case WAIT_POLL:
		if (wait_function_is_aio(function) || wait_function_is_io_uring(function))
			site->stall = async_io_judge(thread->io, thread->pid, thread->tid,
						     wait_function_is_aio(function));
		site->reason = site->stall == STALL_YES ? WAIT_DISK : WAIT_POLL;
		return true;
	case WAIT_OTHER:
		if (by_call || text_equal(function, "wait_woken"))
			site->reason = reason_of_file(thread);
		/* A call that was stopped and continued doesn't say which it is. */
		if (text_equal(function, "sys_restart_syscall") ||
		    (by_call && strchr("0123456789", function[4])))
			site->stall = STALL_UNKNOWN;
		judge_state(thread, site);
		return true;
	default:
		/* Drivers make a caller wait in msleep() and usleep_range(). */
		if (site->reason == WAIT_NETWORK || text_starts(function, "msleep") ||
		    text_starts(function, "usleep"))
			judge_state(thread, site);
		return true;
	}
}

static const struct sleep_site *judge_from(struct sleep_sites *sites,
					   struct sleeping_thread *thread, const char *function,
					   enum stall stall)
{
	const struct sleep_site *named = find_site(sites, function, BY_NAME, stall);
	struct sleep_site site = *named;

	if (!judge(sites, thread, &site))
		return NULL;
	return site.reason == named->reason && site.stall == named->stall
		       ? named
		       : find_site(sites, function, site.reason, site.stall);
}

const struct sleep_site *sleep_site_read(struct sleep_sites *sites, struct sleeping_thread *thread)
{
	char function[WAIT_FUNCTION_MAX] = "";
	int result = thread->state == 'R' ? -EAGAIN : read_function(sites, thread, function);

	if (result && result != -EPERM)
		return NULL;
	return judge_from(sites, thread, function, result ? STALL_DENIED : STALL_NO);
}

const struct sleep_site *sleep_site_judge(struct sleep_sites *sites, struct sleeping_thread *thread,
					  const char *function)
{
	return judge_from(sites, thread, function, STALL_NO);
}
