#include "pmtop/linux/descriptor_calls.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/proc_thread.h"

#define SET_MAX 131072
#define EPOLL_LINE_LENGTH 96

/* These have one number on every architecture, and old headers lack them. */
#define NUMBER_OF_OPENAT2 437
#define NUMBER_OF_EPOLL_PWAIT2 441

#define NONE (-1)

static const struct known_call {
	long number;
	enum descriptor_action action;
	int fd, out_fd; /* which arguments those are */
} calls[] = {
	{ SYS_read, DOES_READ, 0, NONE },
	{ SYS_readv, DOES_READ, 0, NONE },
	{ SYS_pread64, DOES_READ, 0, NONE },
	{ SYS_preadv, DOES_READ, 0, NONE },
	{ SYS_preadv2, DOES_READ, 0, NONE },
	{ SYS_recvfrom, DOES_READ, 0, NONE },
	{ SYS_recvmsg, DOES_READ, 0, NONE },
	{ SYS_recvmmsg, DOES_READ, 0, NONE },
	{ SYS_accept4, DOES_READ, 0, NONE },
	{ SYS_getdents64, DOES_READ, 0, NONE },
	{ SYS_write, DOES_WRITE, 0, NONE },
	{ SYS_writev, DOES_WRITE, 0, NONE },
	{ SYS_pwrite64, DOES_WRITE, 0, NONE },
	{ SYS_pwritev, DOES_WRITE, 0, NONE },
	{ SYS_pwritev2, DOES_WRITE, 0, NONE },
	{ SYS_sendto, DOES_WRITE, 0, NONE },
	{ SYS_sendmsg, DOES_WRITE, 0, NONE },
	{ SYS_sendmmsg, DOES_WRITE, 0, NONE },
	{ SYS_vmsplice, DOES_EITHER, 0, NONE },
	{ SYS_connect, DOES_CONNECT, 0, NONE },
	{ SYS_sendfile, DOES_COPY, 1, 0 },
	{ SYS_splice, DOES_COPY, 0, 2 },
	{ SYS_tee, DOES_COPY, 0, 1 },
	{ SYS_copy_file_range, DOES_COPY, 0, 2 },
	{ SYS_fsync, DOES_SYNC, 0, NONE },
	{ SYS_fdatasync, DOES_SYNC, 0, NONE },
	{ SYS_syncfs, DOES_SYNC, 0, NONE },
#ifdef SYS_sync_file_range
	{ SYS_sync_file_range, DOES_SYNC, 0, NONE },
#endif
	{ SYS_fallocate, DOES_CONTROL, 0, NONE },
	{ SYS_ftruncate, DOES_CONTROL, 0, NONE },
	{ SYS_readahead, DOES_CONTROL, 0, NONE },
	{ SYS_ioctl, DOES_CONTROL, 0, NONE },
	{ SYS_msync, DOES_MSYNC, NONE, NONE },
	{ SYS_openat, DOES_OPEN, NONE, NONE },
	{ NUMBER_OF_OPENAT2, DOES_OPEN, NONE, NONE },
	{ SYS_flock, DOES_LOCK, 0, NONE },
	{ SYS_fcntl, DOES_LOCK, 0, NONE },
	{ SYS_ppoll, DOES_POLL, NONE, NONE },
	{ SYS_pselect6, DOES_SELECT, NONE, NONE },
	{ SYS_epoll_pwait, DOES_EPOLL, 0, NONE },
	{ NUMBER_OF_EPOLL_PWAIT2, DOES_EPOLL, 0, NONE },
#ifdef __LP64__
	{ SYS_accept, DOES_READ, 0, NONE },
#endif
#ifdef __x86_64__
	{ SYS_open, DOES_OPEN, NONE, NONE },
	{ SYS_poll, DOES_POLL, NONE, NONE },
	{ SYS_select, DOES_SELECT, NONE, NONE },
	{ SYS_epoll_wait, DOES_EPOLL, 0, NONE },
#endif
};

static int fd_argument(const struct system_call *call, int index)
{
	return index == NONE ? -1 : (int)call->arguments[index];
}

bool descriptor_call_decode(pid_t pid, pid_t tid, const struct system_call *call,
			    const char *function, struct descriptor_call *decoded)
{
	/* A poll that was stopped and continued has lost its number, but not its arguments. */
	long number = call->number == SYS_restart_syscall && strstr(function, "poll")
			      ? SYS_ppoll
			      : call->number;
	int command = (int)call->arguments[1];

	if (system_call_is_32_bit(call) != (sizeof(long) == 4) ||
	    (number == SYS_fcntl && command != F_SETLKW && command != F_OFD_SETLKW))
		return false;
	for (const struct known_call *known = calls; known < calls + ARRAY_SIZE(calls); known++) {
		if (known->number != number)
			continue;
		*decoded = (struct descriptor_call){ known->action,
						     { pid, tid, fd_argument(call, known->fd) },
						     fd_argument(call, known->out_fd),
						     call };
		return true;
	}
	return false;
}

bool descriptor_call_is_opaque(const struct system_call *call, const char *function)
{
	return system_call_is_32_bit(call) != (sizeof(long) == 4) ||
	       call->number == SYS_io_uring_enter ||
	       (call->number == SYS_restart_syscall && !*function);
}

bool descriptor_call_is_endless(const struct descriptor_call *call)
{
	long number = call->call->number;
	uint64_t timeout = call->call->arguments[call->action == DOES_POLL    ? 2
						 : call->action == DOES_EPOLL ? 3
									      : 4];
	bool is_pointer = call->action == DOES_SELECT || number == SYS_ppoll ||
			  number == NUMBER_OF_EPOLL_PWAIT2;

	return is_pointer ? !timeout : (int)timeout < 0;
}

static bool copy_in(const struct descriptor_call *call, uint64_t address, void *out, size_t size)
{
	return address && proc_thread_memory(call->at.pid, call->at.tid, address, out, size);
}

/* poll and epoll use the same bits. */
static unsigned access_of_events(unsigned events)
{
	return (events & (EPOLLIN | EPOLLRDNORM) ? FD_READS : 0U) |
	       (events & (EPOLLOUT | EPOLLWRNORM) ? FD_WRITES : 0U);
}

static bool read_poll(const struct descriptor_call *call, struct awaited_fd **items, size_t *count)
{
	size_t length = MIN((uint32_t)call->call->arguments[1], SET_MAX);
	AUTO_FREE struct pollfd *set = xcalloc(length + 1, sizeof(*set));

	if (length && !copy_in(call, call->call->arguments[0], set, length * sizeof(*set)))
		return false;
	for (size_t i = 0; i < length; i++)
		if (set[i].fd >= 0)
			APPEND(*items, *count,
			       (struct awaited_fd){
				       .fd = set[i].fd,
				       .access = access_of_events((uint16_t)set[i].events) });
	return true;
}

static bool read_select(const struct descriptor_call *call, struct awaited_fd **items,
			size_t *count)
{
	const size_t bits = CHAR_BIT * sizeof(long);
	const uint64_t *arguments = call->call->arguments;
	size_t length = MIN((uint32_t)arguments[0], SET_MAX), words = (length + bits - 1) / bits;
	AUTO_FREE unsigned long *sets = xcalloc(3 * words + 1, sizeof(long));

	/* To read, to write, and for exceptions. */
	for (size_t i = 0; words && i < 3; i++)
		if (arguments[1 + i] &&
		    !copy_in(call, arguments[1 + i], sets + i * words, words * sizeof(long)))
			return false;
	for (size_t fd = 0; fd < length; fd++) {
		unsigned in = 0;

		for (size_t i = 0; i < 3; i++)
			in |= (unsigned)(sets[i * words + fd / bits] >> fd % bits & 1) << i;
		if (in)
			APPEND(*items, *count,
			       (struct awaited_fd){ .fd = (int)fd,
						    .access = in & (FD_READS | FD_WRITES) });
	}
	return true;
}

static uint64_t value_after(const char *line, const char *key, int base)
{
	const char *found = strstr(line, key);

	return found ? strtoull(found + strlen(key), NULL, base) : 0;
}

bool descriptor_call_epoll(struct descriptor at, struct awaited_fd **items, size_t *count)
{
	AUTO_FREE char *text = proc_fd_info(at, SET_MAX * EPOLL_LINE_LENGTH);
	char *rest = text;

	for (const char *line; *count < SET_MAX && (line = strsep(&rest, "\n"));) {
		if (!text_starts(line, "tfd:"))
			continue;

		unsigned events = (unsigned)value_after(line, "events:", 16);
		/* This is in the kernel's own encoding. */
		unsigned device = (unsigned)value_after(line, "sdev:", 16);
		struct file_id id = { makedev(device >> 20, device & 0xfffff),
				      value_after(line, " ino:", 16) };

		APPEND(*items, *count,
		       (struct awaited_fd){ (int)value_after(line, "tfd:", 10),
					    access_of_events(events), events & EPOLLET, id });
	}
	return text;
}

bool descriptor_call_set(const struct descriptor_call *call, struct awaited_fd **items,
			 size_t *count)
{
	return call->action == DOES_POLL     ? read_poll(call, items, count)
	       : call->action == DOES_SELECT ? read_select(call, items, count)
					     : descriptor_call_epoll(call->at, items, count);
}

void descriptor_call_lock(const struct descriptor_call *call, struct file_lock *wanted)
{
	const uint64_t *arguments = call->call->arguments;
	struct flock asked;

	*wanted = (struct file_lock){ .kind = FILE_LOCK_FLOCK, .writes = true, .last = INT64_MAX };
	if (call->call->number == SYS_flock) {
		wanted->writes = arguments[1] & LOCK_EX;
		return;
	}
	wanted->kind = (int)arguments[1] == F_SETLKW ? FILE_LOCK_POSIX : FILE_LOCK_OFD;
	wanted->range_unknown = true;
	if (!copy_in(call, arguments[2], &asked, sizeof(asked)))
		return;
	wanted->writes = asked.l_type != F_RDLCK;

	/* The file's end may have moved since the call was made. */
	int64_t origin = asked.l_whence == SEEK_SET   ? 0
			 : asked.l_whence == SEEK_CUR ? proc_fd_number(call->at, "pos:")
						      : -1;
	int64_t start, end;

	if (origin < 0 || __builtin_add_overflow(origin, asked.l_start, &start) ||
	    __builtin_add_overflow(start, asked.l_len, &end) || MIN(start, end) < 0)
		return;
	wanted->range_unknown = false;
	wanted->first = MIN(start, end);
	wanted->last = asked.l_len ? MAX(start, end) - 1 : INT64_MAX;
}

bool descriptor_call_address(const struct descriptor_call *call, char name[SOCKET_NAME_MAX])
{
	const uint64_t *arguments = call->call->arguments;
	const size_t head = offsetof(struct sockaddr_un, sun_path);
	long number = call->call->number;
	uint64_t place = 0;
	size_t length = 0;
	struct sockaddr_un address;
	struct msghdr message;

	if (number == SYS_connect || number == SYS_sendto) {
		place = arguments[number == SYS_connect ? 1 : 4];
		length = (uint32_t)arguments[number == SYS_connect ? 2 : 5];
	} else if ((number == SYS_sendmsg || number == SYS_sendmmsg) &&
		   copy_in(call, arguments[1], &message, sizeof(message))) {
		place = (uintptr_t)message.msg_name;
		length = message.msg_namelen;
	}
	if (length <= head || length > sizeof(address) || !copy_in(call, place, &address, length) ||
	    address.sun_family != AF_UNIX)
		return false;
	socket_name_copy(name, address.sun_path, length - head);
	return true;
}

char *descriptor_call_path(const struct descriptor_call *call, bool *writes)
{
	long number = call->call->number;
	const uint64_t *arguments =
		call->call->arguments + (number == SYS_openat || number == NUMBER_OF_OPENAT2);
	uint64_t flags = arguments[1];
	char path[PATH_MAX];

	if ((number == NUMBER_OF_OPENAT2 && !copy_in(call, arguments[1], &flags, sizeof(flags))) ||
	    !copy_in(call, arguments[0], path, sizeof(path)))
		return NULL;
	*writes = flags & (O_WRONLY | O_RDWR);
	return text_clean(xstrndup(path, strnlen(path, sizeof(path))));
}
