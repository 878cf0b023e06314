/*
 * Where a process's time goes, on what, and because of whom. Immutable once published, and all its
 * text is safe to print. It holds facts; view/why/ makes the sentences.
 */
#ifndef PMTOP_MODEL_WHY_H
#define PMTOP_MODEL_WHY_H

#include "pmtop/model/call_stack.h"
#include "pmtop/model/row.h"

/* What a thread does. doc/formats.md defines each. */
enum why_kind {
	WHY_UNKNOWN,
	WHY_RUNNING,
	WHY_QUEUED,
	WHY_THROTTLED,
	WHY_LOCK,
	WHY_DEADLOCK,
	WHY_PEER,
	WHY_CHILD,
	WHY_DISK,
	WHY_MEMORY,
	WHY_SLEEP,
	WHY_STOPPED,
	WHY_IDLE,
	WHY_KIND_COUNT
};

/* What it waits on. Beside each is its name, where it has one. */
enum why_object {
	WHY_ON_NOTHING,
	WHY_ON_MUTEX,	  /* the variable, as "accounts+0x28", or else the address */
	WHY_ON_RWLOCK,	  /* the same */
	WHY_ON_FUTEX,	  /* the same; one with no owner, such as a condition variable */
	WHY_ON_FILE_LOCK, /* the path */
	WHY_ON_SOCKET,	  /* the peer's address, as "127.0.0.1:8080", or a Unix socket's path */
	WHY_ON_PIPE,	  /* "pipe:[12]", or a FIFO's path */
	WHY_ON_TERMINAL,  /* the path */
	WHY_ON_FILE,	  /* the path of a file or a device */
	WHY_ON_CHILD,	  /* its PID */
	WHY_ON_THREAD,	  /* its TID */
	WHY_ON_CGROUP,	  /* its path */
	WHY_ON_CPU,	  /* its number */
	WHY_OBJECT_COUNT
};

/* The evidence that a task is behind the step before it. */
enum why_link {
	WHY_LINK_NONE,
	WHY_LINK_HOLDER,
	WHY_LINK_PEER,
	WHY_LINK_CHILD,
	WHY_LINK_THREAD, /* it is joined, or is the only thread of that process that works */
	WHY_LINK_WAKER,
	WHY_LINK_NEIGHBOUR, /* it had the CPU */
	WHY_LINK_TRACER,
	WHY_LINK_COUNT
};

/* Why something is not known of a step. */
enum why_gap {
	WHY_GAP_OTHER_USER = 1 << 0, /* the task, or the one behind it, is another user's */
	WHY_GAP_PTRACE = 1 << 1,     /* its system call and memory may not be read, as under Yama */
	WHY_GAP_SAMPLING = 1 << 2,   /* it runs, and may not be sampled */
	WHY_GAP_WAKERS = 1 << 3,     /* only BPF would name who ends the wait, and it is refused */
	WHY_GAP_NOT_WOKEN = 1 << 4,  /* the wait has no holder, and nobody has ended it yet */
	WHY_GAP_OUTSIDE = 1 << 5,    /* the task behind it is outside this PID namespace */
	WHY_GAP_HOLDER_GONE = 1 << 6, /* the lock is held by a thread that has exited */
	WHY_GAP_NEIGHBOURS = 1 << 7,  /* only privilege would show who had the CPU */
	WHY_GAP_KERNEL = 1 << 8,      /* it runs in the kernel, whose code may not be sampled */
	WHY_GAP_TOO_SHORT = 1 << 9,   /* the watch ended before all threads and symbols were read */
	WHY_GAP_SHARED_SERVER = 1 << 10, /* its peer may be at work for another client */
	WHY_GAP_UPSTREAMS = 1 << 11, /* it has asked several servers, one of them for this client */
	WHY_GAP_NO_WAY_IN = 1 << 12, /* each thread waits for another, on what names no holder */
	WHY_GAP_MAY_BE_HELD = 1 << 13, /* its server may hold a request of it, or have none */
};

/* The other end of a TCP connection, when that is on another machine. */
struct why_remote {
	bool known;
	uint64_t round_trip_ns;
	uint64_t retransmissions; /* since the connection was made */
};

/* What one thread does. It has a reference to, or a copy of, all that it points to. */
struct why_step {
	struct task *task;  /* with the process's command. Its tid is 0 if the thread is unknown */
	char *thread_name;  /* NULL if that is the command too */
	enum why_link link; /* WHY_LINK_NONE in a finding's own step */
	enum why_kind kind;
	enum why_object on;
	char *object;			  /* the name of that; or NULL */
	bool writes;			  /* it waits for room to write, not for an answer */
	char function[WAIT_FUNCTION_MAX]; /* of the kernel, in which it sleeps; or "" */
	struct why_remote remote;
	uint64_t quota_us, period_us; /* of the cgroup that throttles it; or 0 */
	struct call_stack *stack;     /* the commonest, or if it runs the hottest; or NULL */
	double stack_share;	      /* if it runs: of its samples, those in that stack's leaf */
	struct row *counts; /* if it runs: its process's, in the frame's layout; or NULL */
	unsigned gaps;	    /* of enum why_gap */
};

struct finding {
	struct why_step step; /* of the thread that spent the most time so */
	size_t threads;	      /* how many did */
	uint64_t ns;	      /* summed over them */
	double share;	      /* of the time of the threads that are not idle; for WHY_IDLE, 1 */
	/* From the task behind the wait to the root cause. A deadlock's ends with its cycle. */
	struct why_step *chain;
	size_t chain_length;
	double chain_share; /* of this finding's time, the part that led to that root */
};

struct why {
	struct task *task; /* the target's first process, or the launched command */
	size_t processes;  /* of the target */
	uint64_t span_ns;
	size_t threads;	  /* that were seen */
	uint64_t idle_ns; /* summed over them, as is the next */
	uint64_t busy_ns; /* the rest of their time, which shares are of */
	bool exited;
	int exit_status;	  /* of a launched command that has exited; or -1 */
	struct finding *findings; /* the most important first. There is always one */
	size_t count;
};

const char *why_kind_name(enum why_kind kind);

struct why_step why_step_copy(const struct why_step *step);
void why_step_clear(struct why_step *step);

/* It takes NULL. */
void why_free(struct why *why);

#endif
