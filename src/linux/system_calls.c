#include "pmtop/linux/system_calls.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "system_call_names.h"

#define CALL(name)                                                                                 \
	{                                                                                          \
		SYS_##name, #name, false                                                           \
	}
#define TRANSFER(name)                                                                             \
	{                                                                                          \
		SYS_##name, #name, true                                                            \
	}

static const struct known_call {
	long number;
	const char *name;
	bool transfers;
} calls[] = {
	TRANSFER(read),
	TRANSFER(readv),
	TRANSFER(pread64),
	TRANSFER(preadv),
	TRANSFER(preadv2),
	TRANSFER(write),
	TRANSFER(writev),
	TRANSFER(pwrite64),
	TRANSFER(pwritev),
	TRANSFER(pwritev2),
	TRANSFER(sendfile),
	TRANSFER(getdents64),
	CALL(futex),
	CALL(flock),
	CALL(fcntl),
	CALL(epoll_pwait),
	CALL(ppoll),
	CALL(pselect6),
	CALL(io_getevents),
	CALL(io_pgetevents),
	CALL(io_uring_enter),
	CALL(nanosleep),
	CALL(clock_nanosleep),
	CALL(rt_sigsuspend),
	CALL(rt_sigtimedwait),
	CALL(wait4),
	CALL(waitid),
	CALL(clone),
	CALL(clone3),
	CALL(fsync),
	CALL(fdatasync),
	CALL(msync),
	CALL(sync),
	CALL(syncfs),
	CALL(accept4),
	CALL(connect),
	CALL(recvfrom),
	CALL(recvmsg),
	CALL(recvmmsg),
	CALL(sendto),
	CALL(sendmsg),
	CALL(sendmmsg),
	CALL(openat),
	CALL(ioctl),
	CALL(restart_syscall),
#ifdef __LP64__
	CALL(accept),
	CALL(semop),
	CALL(semtimedop),
#endif
#ifdef __x86_64__
	CALL(epoll_wait),
	CALL(poll),
	CALL(select),
	CALL(pause),
	CALL(vfork),
	CALL(sync_file_range),
#endif
};

static const struct known_call *find(const struct system_call *call)
{
	if (system_call_is_32_bit(call) != (sizeof(long) == 4))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == call->number)
			return &calls[i];
	return NULL;
}

const char *system_call_name(const struct system_call *call)
{
	const struct known_call *known = find(call);

	return known ? known->name : NULL;
}

bool system_call_transfers(const struct system_call *call)
{
	const struct known_call *known = find(call);

	return known && known->transfers;
}

const char *system_call_label(uint32_t number, bool compat, char out[SYSTEM_CALL_LABEL_MAX])
{
	const struct named_call *call = compat ? compat_calls : native_calls;
	const char *prefix = compat ? "compat_" : "";

	while (call->name && call->number != number)
		call++;
	if (call->name)
		snprintf(out, SYSTEM_CALL_LABEL_MAX, "%s%s", prefix, call->name);
	else
		snprintf(out, SYSTEM_CALL_LABEL_MAX, "%ssyscall_%d", prefix, (int)number);
	return out;
}

struct descriptor_use system_call_use(long number, size_t side)
{
	const struct descriptor_use none = { 0 }, from = { 1, .reads = true },
				    to = { 1, .writes = true };

	switch (number) {
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_recvfrom:
	case SYS_recvmsg:
		return side ? none : from;
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
		return side ? none : to;
	case SYS_sendfile:
		return side ? (struct descriptor_use){ 2, .reads = true } : to;
	case SYS_splice:
	case SYS_copy_file_range:
		return side ? (struct descriptor_use){ 3, .writes = true } : from;
	case SYS_fsync:
	case SYS_fdatasync:
#ifdef SYS_sync_file_range
	case SYS_sync_file_range:
#endif
	case SYS_fallocate:
	case SYS_ftruncate:
	case SYS_flock:
		return side ? none : (struct descriptor_use){ .place = 1 };
	default:
		return none;
	}
}
