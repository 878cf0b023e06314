/* The arguments of the system calls that sleep on descriptors. */
#ifndef PMTOP_LINUX_DESCRIPTOR_CALLS_H
#define PMTOP_LINUX_DESCRIPTOR_CALLS_H

#include "pmtop/linux/file_locks.h"
#include "pmtop/linux/sockets.h"
#include "pmtop/linux/system_calls.h"

enum descriptor_action {
	DOES_READ, /* or accept */
	DOES_WRITE,
	DOES_EITHER, /* as the descriptor was opened */
	DOES_CONNECT,
	DOES_COPY, /* from fd to out_fd */
	DOES_SYNC,
	DOES_CONTROL, /* anything else that can wait for a disk */
	DOES_MSYNC,
	DOES_OPEN,
	DOES_LOCK,
	DOES_POLL,
	DOES_SELECT,
	DOES_EPOLL
};

struct descriptor_call {
	enum descriptor_action action;
	struct descriptor at; /* its fd is -1 if the call has no single one */
	int out_fd;
	const struct system_call *call;
};

/* False if the call is on no descriptor. `function` is the thread's wchan, or "". */
bool descriptor_call_decode(pid_t pid, pid_t tid, const struct system_call *call,
			    const char *function, struct descriptor_call *decoded);

/* Whether a call that could not be decoded may wait on descriptors all the same. */
bool descriptor_call_is_opaque(const struct system_call *call, const char *function);

/* Whether poll, select or epoll has no timeout. */
bool descriptor_call_is_endless(const struct descriptor_call *call);

/* A descriptor that is waited on. */
struct awaited_fd {
	int fd;
	unsigned access;
	bool edge_triggered; /* so it may be ready all the while */
	struct file_id id;   /* only epoll tells it; the fd may be another file's by now */
};

/* Appends the set of poll, select or epoll. False if it can't be read. */
bool descriptor_call_set(const struct descriptor_call *call, struct awaited_fd **items,
			 size_t *count);

/* Appends the members of an epoll set. */
bool descriptor_call_epoll(struct descriptor at, struct awaited_fd **items, size_t *count);

void descriptor_call_lock(const struct descriptor_call *call, struct file_lock *wanted);

/* The Unix socket that connect, sendto or sendmsg names. False if it names none. */
bool descriptor_call_address(const struct descriptor_call *call, char name[SOCKET_NAME_MAX]);

/* The path that is opened, safe to print; or NULL. The caller frees it. */
char *descriptor_call_path(const struct descriptor_call *call, bool *writes);

#endif
