/* The tasks that are watched: the target's, and those that were found behind their waits. */
#ifndef PMTOP_SOURCES_WHY_WATCHED_H
#define PMTOP_SOURCES_WHY_WATCHED_H

#include "pmtop/base/hash.h"
#include "pmtop/linux/proc_relations.h"
#include "pmtop/linux/proc_thread.h"
#include "sources/accounts/async_io.h"
#include "sources/accounts/futex_wait.h"
#include "sources/sampler/task_stacks.h"
#include "sources/why/descriptors.h"
#include "sources/why/recent.h"
#include "sources/why/run_queue.h"
#include "sources/why/running_counts.h"

/* What a sample found, without regard to who waits for the thread, or to what the others do. */
struct thread_wait {
	struct descriptor_wait what; /* for every kind of wait; see `link` for its `others` */
	enum why_link link;
	pid_t other_tid;	  /* the very thread that is behind it; or 0 */
	pid_t child;		  /* the very child; or 0 for any */
	struct futex_owner futex; /* if it is on one */
	bool needs_waker;	  /* nothing else would tell who is behind it */
};

/* From the kernel's accounts. The rest of `watched` is the time that the thread was blocked. */
struct thread_times {
	struct recent watched, running, queued, throttled;
};

struct watched_process {
	pid_t pid, ppid;
	uid_t uid;
	uint64_t start_ns;
	char command[PROC_NAME_MAX];
	bool nested;	      /* in a PID namespace below pmtop's */
	bool is_target;	      /* it has threads that are */
	bool is_whole_target; /* all are, also those that have yet to start */
	bool launched;	      /* it descends from pmtop */
	bool is_zombie, gone;
	uint64_t seen_at; /* these times are of clock_now() */
	uint64_t listed_at, moved_at, clock_read_at;
	uint64_t round; /* in which its threads were last gone through */

	struct watched_thread **threads; /* in no order, and with some that are gone */
	size_t count, live_count, gone_count;
	bool is_threaded; /* by the kernel's count, as not all of its threads may be listed */
	size_t next_active, next_still; /* where the turns of its threads go on */

	uint64_t cpu_ns; /* its clock, which includes threads that came and went unseen */
	struct recent running, watched;
	bool on_cpu_sampled;
	unsigned sampling_gaps;
	bool wakers_watched, wakers_refused;
	bool owes_answer;
	uint64_t owes_read_at;
	bool has_no_way_in; /* for way_in.h, as of that round */
	uint64_t way_in_round;
	UT_hash_handle hh;
};

struct watched_thread {
	struct watched_process *process;
	pid_t tid, inner_tid; /* the second is 0 until it is needed */
	uint64_t start_ns;
	char name[PROC_NAME_MAX];
	bool is_target, gone;
	uint64_t listed_at;   /* it has been there since about then */
	struct recent merged; /* how many threads that have gone it is the sum of; or 0 */

	/* Its last sample. */
	uint64_t round, sampled_at; /* 0 before the first */
	uint64_t still_since;	    /* the first sample that found it in this very wait */
	uint64_t explained_at;
	char state;
	char function[WAIT_FUNCTION_MAX];
	enum wait_reason reason; /* by that, or else by the call */
	struct system_call call;
	int call_error; /* of proc_thread_call() */
	struct thread_wait wait;
	struct async_io io;
	struct call_stack *stack;
	bool stack_read;
	uint64_t parked_sp; /* for java.h: where it was last found parked */
	bool parked_on_monitor;

	struct thread_totals totals;
	uint64_t accounted_at;	  /* when those were read; or 0 */
	bool has_start;		  /* they were read before its first sample */
	uint64_t ran_at;	  /* when they last moved; or 0 */
	uint64_t blocked_ns;	  /* in all the time that it was watched */
	uint64_t early_queued_ns; /* of a wait for a CPU that the kernel has yet to add */
	uint64_t unexplained_ns;  /* queued since run_queue_explain() was last asked */
	uint64_t unblamed_ns;	  /* queued since it last named a quota or a neighbour */
	uint64_t first_voluntary; /* switches, when it was first found runnable */
	bool was_runnable;
	struct thread_times times;
	struct why_step queue, throttle; /* what run_queue_explain() last said of each */
	struct waker neighbour;		 /* the last that it named. Its `ns` fades while none is */
	struct why_step neighbour_step;	 /* who that is; it has no task before it is known */

	/* Evidence from the chains that it was on. */
	uint64_t awaited_at; /* when it last held a lock that another waited for */
	pid_t awaited_by;    /* and which thread that was */
	uint64_t served_end; /* the last socket or pipe that it was found to await for a peer */
	uint64_t client_asked_ns; /* of the last client whose chain led to it; or 0 */
	uint64_t chain_mark;	  /* of the last chain */
	uint64_t waker_for;	  /* the key of the wait of which `waker` is wanted */
	bool awaits_waker;	  /* the last sample found it in that wait */
	bool is_newly_woken;	  /* `woke` is due */
	struct waker waker;	  /* its `ns` is its lead over the others */
	struct why_step woke;	  /* what that did just afterwards; it has no task before then */

	/* For tally.h. */
	struct tally_share {
		struct tally_entry *entry;
		struct recent time, merged;
	} * shares;
	size_t share_count, last_share;
	uint64_t tallied_at;
	UT_hash_handle hh;
};

struct watch {
	struct watched_process *processes;
	struct watched_thread *threads; /* those that are not gone */
	struct watched_process **targets;
	size_t target_count;
	uint64_t round;	     /* in each, a thread is sampled once at most */
	uint64_t chains;     /* how many have been followed */
	uint64_t started_at; /* when the watch began */
	struct lock_memory memory;
	/* Matching a function's name takes longer than all the rest of a sample. */
	struct known_reason {
		char site[WAIT_FUNCTION_MAX];
		enum wait_reason reason;
		UT_hash_handle hh;
	} * reasons;

	struct descriptors *descriptors;
	struct task_stacks *stacks;
	struct wakers *wakers;
	struct run_queue *run_queue;
	struct running_counts *counts;
};

/* Each of these two starts to watch the task if need be, and gives NULL if it doesn't exist. */
struct watched_process *watched_process(struct watch *watch, pid_t pid);
struct watched_thread *watched_thread(struct watch *watch, pid_t tid);

/* These two find a task even if it is gone; or give NULL if it has been forgotten. */
struct watched_process *watched_find_process(const struct watch *watch, pid_t pid);
struct watched_thread *watched_find(const struct watch *watch, const struct task *task);

/* The thread of this process that it knows by that id; or NULL. */
struct watched_thread *watched_inner_thread(struct watch *watch, struct watched_process *process,
					    pid_t inner_tid);

/* Adds the threads that are new. */
void watched_list_threads(struct watch *watch, struct watched_process *process);

void watched_end_thread(struct watch *watch, struct watched_thread *thread);
void watched_end_process(struct watch *watch, struct watched_process *process);

/* Frees the thread at an index of its process, and puts the last one there. */
void watched_remove_thread(struct watch *watch, struct watched_process *process, size_t index);

/* Forgets the tasks that are no targets and that have not been seen since a time. */
void watched_forget(struct watch *watch, uint64_t before);

/* Forgets the oldest part of all times. */
void watched_age(struct watch *watch);

/* Frees all the tasks, and the reasons. */
void watched_clear(struct watch *watch);

/* A step that only says who it is. Without a thread, it is the process. */
struct why_step watched_step(const struct watched_process *process,
			     const struct watched_thread *thread);

/* Whether two samples have found it in one and the same wait. */
static inline bool watched_is_still(const struct watched_thread *thread)
{
	return thread->sampled_at > thread->still_since;
}

#endif
