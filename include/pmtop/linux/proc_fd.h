/*
 * What /proc says of another process's descriptors. No file is opened, and no file system's server
 * is asked. Failures are negative errno values.
 */
#ifndef PMTOP_LINUX_PROC_FD_H
#define PMTOP_LINUX_PROC_FD_H

#include <sys/types.h>

#include "pmtop/base/util.h"

struct descriptor {
	pid_t pid, tid; /* a tid of 0 stands for the process's leader */
	int fd;
};

struct file_id {
	uint64_t device, inode;
};

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return a.inode == b.inode && a.device == b.device;
}

enum file_type {
	FILE_UNSEEN,
	FILE_SOCKET,
	FILE_PIPE,   /* or a FIFO */
	FILE_STORED, /* a regular file, a directory or a block device */
	FILE_TERMINAL,
	FILE_TERMINAL_MASTER,
	FILE_DEVICE,
	FILE_EPOLL,
	FILE_TIMER,
	FILE_PIDFD,
	FILE_EVENTS /* eventfd, signalfd, inotify and the like */
};

struct open_file {
	struct file_id id; /* every terminal's master has TERMINAL_MASTERS */
	enum file_type type;
	int terminal; /* N, if it is /dev/pts/N of pmtop's own /dev/pts; or -1 */
};

#define TERMINAL_MASTERS ((struct file_id){ 0, 1 })

int proc_fd_file(struct descriptor at, struct open_file *file);

/* Its path, or a name such as "pipe:[12]"; safe to print, or NULL. The caller frees it. */
char *proc_fd_name(struct descriptor at);

/* Up to `limit` bytes of its fdinfo, in whole lines; or NULL. The caller frees it. */
char *proc_fd_info(struct descriptor at, size_t limit);

/* A number in the first lines of its fdinfo, after a key such as "Pid:"; or -1. */
int64_t proc_fd_number(struct descriptor at, const char *key);

enum fd_access {
	FD_READS = 1,
	FD_WRITES = 2
};

unsigned proc_fd_access(struct descriptor at);

/* The kernel's name for a socket's protocol, such as "TCPv6"; or "". */
void proc_fd_protocol(struct descriptor at, char *name, size_t size);

/* The device of every socket. */
uint64_t proc_fd_socket_device(void);

/* False only if two descriptors are known to come from different calls of open(). */
bool proc_fd_may_be_shared(struct descriptor a, struct descriptor b);

struct listed_fd {
	struct file_id id;
	int fd;
	unsigned access; /* of a pipe's end; both for anything else */
};

/*
 * Appends about `limit` of a process's descriptors, from `from.fd` on. Returns the descriptor to go
 * on from, or 0 after the last.
 */
int proc_fd_list(struct descriptor from, size_t limit, struct listed_fd **items, size_t *count);

/* More than its highest descriptor. */
uint64_t proc_fd_table_size(pid_t pid, pid_t tid);

/* The path of the file that is mapped at an address, as proc_fd_name() gives it. */
char *proc_mapped_file(pid_t pid, pid_t tid, uint64_t address);

/* The effective user of a process, even of one that is not dumpable. */
uid_t proc_user_of(pid_t pid);

/* Whether the process exists, and its descriptors may not be read. */
bool proc_fd_is_hidden(pid_t pid);

bool proc_shares_mounts(pid_t pid);

/* Whether there are processes outside pmtop's PID namespace. */
bool proc_is_nested(void);

#endif
