#include "pmtop/linux/system_calls.h"

#include <sys/syscall.h>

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
