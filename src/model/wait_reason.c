#include "pmtop/model/wait_reason.h"

#include <fnmatch.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/base/util.h"

#define PATTERNS_MAX 40

/*
 * The functions' names differ from one kernel to the next, so they are matched by patterns. The
 * first reason that has a match wins: a file system's own locks are waits for its disk.
 */
static const struct {
	enum wait_reason reason;
	const char *patterns[PATTERNS_MAX];
} functions[] = {
	{ WAIT_STOPPED,
	  { "do_signal_stop", "ptrace_stop", "do_freezer_trap", "*refrigerator", "get_signal" } },
	{ WAIT_POLL,
	  { "ep_poll", "do_epoll_*", "*poll_schedule_timeout", "do_poll", "do_sys_poll",
	    "do_select", "core_sys_select", "eventfd_read", "inotify_read", "sys_epoll_*",
	    "sys_*poll", "sys_*select*" } },
	{ WAIT_SLEEP,
	  { "*nanosleep*", "*sys_pause", "*sigsuspend", "msleep*", "usleep_range*", "*sigtimedwait",
	    "timerfd_read*", "signalfd_*" } },
	{ WAIT_CHILD,
	  { "do_wait", "kernel_wait*", "kernel_clone", "_do_fork", "wait_for_vfork_done",
	    "sys_wait*", "sys_clone*", "sys_vfork" } },
	{ WAIT_PIPE,
	  { "*pipe_read", "*pipe_write", "pipe_wait*", "wait_for_partner", "fifo_*",
	    "?pipe_prep" } },
	{ WAIT_MEMORY,
	  { "*reclaim*", "*over_high", "mem_cgroup_*", "handle_userfault", "*migration_entry_wait*",
	    "*swap*", "*compact_*", "*alloc_pages*", "shrink_*", "congestion_wait",
	    "*oom_kill*" } },
	{ WAIT_DISK,
	  { "io_schedule*",
	    "*folio_wait_*",
	    "*folio_lock*",
	    "wait_on_page_*",
	    "__lock_page*",
	    "*filemap_*",
	    "*wait_on_buffer",
	    "__lock_buffer",
	    "*_dio_*",
	    "dio_*",
	    "*direct_IO*",
	    "submit_bio*",
	    "bio_await*",
	    "blk_*",
	    "blkdev_*",
	    "rq_qos_wait",
	    "wbt_wait",
	    "balance_dirty_pages*",
	    "wb_wait_for_completion",
	    "*jbd2_*",
	    "wait_transaction_locked",
	    "do_get_write_access",
	    "*ext4_*",
	    "xfs_*",
	    "xlog_*",
	    "btrfs_*",
	    "f2fs_*",
	    "md_*",
	    "*sync_dirty_buffer",
	    "mmb_sync",
	    "*fsync*",
	    "sys_*sync",
	    "sys_sync*" } },
	{ WAIT_NETWORK,
	  { "sk_*", "sock_*", "*skb_*", "inet_*", "__inet_*", "tcp_*", "udp_*", "unix_*",
	    "netlink_*", "rpc_*", "nfs*", "sys_accept*", "sys_connect", "sys_recv*", "sys_sendto",
	    "sys_send*msg" } },
	{ WAIT_LOCK,
	  { "*futex*", "*mutex*", "rwsem_*", "percpu_rwsem_*", "locks_*", "*flock_*",
	    "posix_lock_*", "fcntl_setlk*", "*semtimedop", "down", "down_*", "__down*",
	    "*lock_sock", "sys_flock", "sys_fcntl", "sys_semop" } },
};

static const struct {
	const char *name, *phrase;
} reasons[WAIT_REASON_COUNT] = {
	[WAIT_OTHER] = { "other", "in the kernel" },
	[WAIT_LOCK] = { "lock", "on a lock or condition" },
	[WAIT_DISK] = { "disk", "on a disk" },
	[WAIT_MEMORY] = { "memory", "for memory" },
	[WAIT_NETWORK] = { "network", "on a socket" },
	[WAIT_PIPE] = { "pipe", "on a pipe" },
	[WAIT_POLL] = { "poll", "waiting for input or a wake-up" },
	[WAIT_SLEEP] = { "sleep", "in a sleep" },
	[WAIT_CHILD] = { "child", "for a child process" },
	[WAIT_STOPPED] = { "stopped", "by a stop signal, a debugger or the freezer" },
};

const char *wait_reason_name(enum wait_reason reason)
{
	return reasons[reason].name;
}

const char *wait_reason_phrase(enum wait_reason reason)
{
	return reasons[reason].phrase;
}

bool wait_function_is_aio(const char *function)
{
	const char *io = strstr(function, "io_");

	return text_equal(function, "read_events") || (io && strstr(io, "getevents"));
}

bool wait_function_is_io_uring(const char *function)
{
	return strstr(function, "io_cqring_wait") || strstr(function, "io_uring_enter");
}

enum wait_reason wait_reason_of_function(const char *function)
{
	/* Kernel threads that have nothing to do sleep in their main functions. */
	if (text_starts(function, "kswapd") || text_starts(function, "kcompactd") ||
	    text_equal(function, "md_thread"))
		return WAIT_OTHER;
	if (wait_function_is_aio(function) || wait_function_is_io_uring(function))
		return WAIT_POLL;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		for (const char *const *pattern = functions[i].patterns; *pattern; pattern++)
			if (fnmatch(*pattern, function, 0) == 0)
				return functions[i].reason;
	return WAIT_OTHER;
}
