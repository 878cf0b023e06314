/*
 * Counts and times the system calls of the watched threads, by call or by file. A call of any other
 * thread costs one lookup at each of its ends.
 */
#include <linux/bpf.h>
#include <linux/magic.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "linux/bpf/calls_abi.h"

/* The kernel lets only programs under a GPL-compatible licence read its memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct cred {
	struct {
		__u32 val;
	} uid, euid, suid, gid, egid, sgid;
};
struct task_struct {
	struct {
		__u32 status;
	} thread_info;
	unsigned flags;
	__u64 start_boottime;
	struct task_struct *group_leader, *real_parent;
	struct cred *real_cred;
	struct {
		struct {
			unsigned long sig[1];
		} signal;
	} pending;
};
struct linux_binprm {
	unsigned secureexec : 1;
};
struct pt_regs___x86 {
	unsigned long di, si, dx, orig_ax;
};
struct pt_regs___arm64 {
	__u64 regs[3], pstate, orig_x0;
	int syscallno;
};
#pragma clang attribute pop

struct task_iteration {
	void *meta;
	struct task_struct *task;
};

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000
#define TS_COMPAT 0x2
#define PSR_MODE32_BIT 0x10
#define SIGKILL_BIT (1 << 8)
#define ERRNO_MAX 4095
#define ANCESTORS_MAX 32

const volatile struct calls_settings settings = { 0 };

#include "calls_files.bpf.h"
#include "pid_namespace.bpf.h"

enum state {
	OUTSIDE, /* of any call */
	IN_CALL,
	EARLIER, /* it has neither entered nor left one since it was first watched */
	NEWBORN, /* it has yet to return from its parent's call */
	HELD,
	DENIED
};

struct open_sum {
	struct calls_key key;
	__u8 open, lost, reads, writes;
};

struct thread {
	struct open_sum sides[2];
	__u64 start_ns;
	__u64 held_ns, held_call; /* of a held thread's last call, which may be its exec */
	void *cred;		  /* those that were checked last */
	__u32 pid, tid;
	__u32 state;
};

/* By the task's address, as an exec can change its id. The loader sets the sizes of the hashes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(void *));
	__uint(value_size, sizeof(struct thread));
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct calls_key));
	__uint(value_size, sizeof(struct calls_sums));
} sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} wanted SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CALLS_COUNTERS);
	__type(key, __u32);
	__type(value, __u64);
} counters SEC(".maps");

static struct calls_file_sums empty_sums;

static __always_inline void count(__u32 which, __s64 step)
{
	__u64 *counter = bpf_map_lookup_elem(&counters, &which);

	if (counter)
		__sync_fetch_and_add(counter, step);
}

static __always_inline int is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax);
}

/* A 32-bit call has other numbers. On x86, a 64-bit program can make one too. */
static __always_inline __u64 call_of(void *registers, __u32 number)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pt_regs___arm64 *arm64 = registers;
	int compat = is_x86() ? BPF_CORE_READ(task, thread_info.status) & TS_COMPAT
			      : BPF_CORE_READ(arm64, pstate) & PSR_MODE32_BIT;

	return number | (compat ? CALLS_COMPAT : 0);
}

static __always_inline __u32 number_in(void *registers)
{
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm64 = registers;

	return is_x86() ? BPF_CORE_READ(x86, orig_ax) : BPF_CORE_READ(arm64, syscallno);
}

static __always_inline __u32 argument_in(void *registers, __u32 place)
{
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm64 = registers;

	if (is_x86())
		return place == 1   ? BPF_CORE_READ(x86, di)
		       : place == 2 ? BPF_CORE_READ(x86, si)
				    : BPF_CORE_READ(x86, dx);
	return place == 1   ? BPF_CORE_READ(arm64, orig_x0)
	       : place == 2 ? BPF_CORE_READ(arm64, regs[1])
			    : BPF_CORE_READ(arm64, regs[2]);
}

static __always_inline void describe(struct calls_sums *sum, __u64 what, struct file *file)
{
	if (settings.files && file)
		name_file((void *)sum, file);
	sum->what = what;
}

/* `file` may be NULL. A side that is open already is CALLS_EARLIER, and only gets its name. */
static __always_inline void open_sum(struct thread *thread, __u32 side, __u64 what,
				     struct file *file, __u64 now)
{
	struct open_sum *open = &thread->sides[side];
	__u32 which = CALLS_GENERATION;
	__u64 *generation = bpf_map_lookup_elem(&counters, &which);
	struct calls_sums *sum;

	if (open->open || open->lost || !generation) {
		sum = bpf_map_lookup_elem(&sums, &open->key);
		if (sum)
			describe(sum, what, file);
		return;
	}
	open->key = (struct calls_key){ thread->start_ns, what,	       thread->pid,
					thread->tid,	  *generation, side };
	sum = bpf_map_lookup_elem(&sums, &open->key);
	if (!sum) {
		bpf_map_update_elem(&sums, &open->key, &empty_sums, BPF_NOEXIST);
		sum = bpf_map_lookup_elem(&sums, &open->key);
		if (!sum) {
			count(CALLS_LOST, 1);
			count(CALLS_MISSING, 1);
			open->lost = 1;
			return;
		}
		count(CALLS_ADDED, 1);
		describe(sum, what, file);
	}
	sum->time += 1 - 2 * now;
	open->open = 1;
}

static __always_inline void close_sum(struct open_sum *open, int returned, long result, __u64 now)
{
	struct calls_sums *sum = open->open ? bpf_map_lookup_elem(&sums, &open->key) : 0;

	if (open->lost) {
		count(CALLS_LOST, 1);
		count(CALLS_MISSING, -1);
	}
	if (sum) {
		struct calls_file_sums *of_file = (void *)sum;

		sum->calls += returned;
		sum->errors += returned && result < 0 && result >= -ERRNO_MAX;
		if (settings.files && result > 0) {
			of_file->read_bytes += open->reads ? result : 0;
			of_file->written_bytes += open->writes ? result : 0;
		}
		sum->time += 2 * now - 1;
	}
	open->open = open->lost = 0;
}

static __always_inline void end_call(struct thread *thread, int returned, long result, __u64 now)
{
	close_sum(&thread->sides[0], returned, result, now);
	if (settings.files)
		close_sum(&thread->sides[1], returned, result, now);
	thread->state = OUTSIDE;
}

static __always_inline void open_file(struct thread *thread, __u32 side, void *registers,
				      __u64 call, __u64 now)
{
	/* The verifier of Linux 6.1 and before forgets a bound while its number is on the stack. */
	asm volatile("" : "+r"(call));

	const volatile struct calls_use *use = &settings.uses[call % CALLS_NUMBERS][side];
	struct file *file = use->descriptor ? file_of(argument_in(registers, use->descriptor)) : 0;

	if (!file)
		return;
	thread->sides[side].reads = use->reads;
	thread->sides[side].writes = use->writes;
	open_sum(thread, side, hash_file(file), file, now);
}

static __always_inline void begin_call(struct thread *thread, void *registers, __u64 call,
				       __u64 now)
{
	if (!settings.files) {
		open_sum(thread, 0, call, 0, now);
	} else if (call >= CALLS_NUMBERS) {
		open_sum(thread, 0, CALLS_UNKNOWN, 0, now);
	} else {
		open_file(thread, 0, registers, call, now);
		open_file(thread, 1, registers, call, now);
	}
	thread->state = IN_CALL;
}

static __always_inline int is_callers(struct thread *thread, struct task_struct *task)
{
	if (!settings.uid)
		return 1;

	struct cred *cred = BPF_CORE_READ(task, real_cred);

	if (cred == thread->cred)
		return 1;
	if (BPF_CORE_READ(cred, uid.val) != settings.uid ||
	    BPF_CORE_READ(cred, euid.val) != settings.uid ||
	    BPF_CORE_READ(cred, suid.val) != settings.uid ||
	    BPF_CORE_READ(cred, gid.val) != settings.gid ||
	    BPF_CORE_READ(cred, egid.val) != settings.gid ||
	    BPF_CORE_READ(cred, sgid.val) != settings.gid)
		return 0;
	thread->cred = cred;
	return 1;
}

/* It lasts until the next exec, as a program that gives up other ids still holds their files. */
static __always_inline void deny(struct thread *thread, __u64 now)
{
	open_sum(thread, 0, CALLS_DENIED, 0, now);
	thread->state = DENIED;
}

static __always_inline void identify(struct thread *thread, struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct task_struct *owner = settings.threads ? task : leader;

	thread->pid = visible_id(leader);
	thread->tid = visible_id(task);
	thread->start_ns = BPF_CORE_READ(owner, start_boottime);
	thread->cred = 0;
}

/* Of two that race to do this, the one that deletes the thread ends its call. */
static __always_inline void forget(struct task_struct *task)
{
	struct thread *found = bpf_map_lookup_elem(&threads, &task);

	if (!found)
		return;

	struct thread thread = *found;

	if (!bpf_map_delete_elem(&threads, &task))
		end_call(&thread, 0, 0, bpf_ktime_get_ns());
}

static __always_inline void watch(struct task_struct *task, enum state state)
{
	struct thread thread;
	__u64 now = bpf_ktime_get_ns();

	__builtin_memset(&thread, 0, sizeof(thread));
	thread.state = state;
	identify(&thread, task);
	if (!thread.pid || BPF_CORE_READ(task, flags) & (PF_KTHREAD | PF_EXITING))
		return;
	if (state == DENIED || !is_callers(&thread, task))
		deny(&thread, now);
	else if (state == EARLIER)
		open_sum(&thread, 0, CALLS_EARLIER, 0, now);
	if (!bpf_map_update_elem(&threads, &task, &thread, BPF_NOEXIST))
		return;
	end_call(&thread, 0, 0, now);
	if (!bpf_map_lookup_elem(&threads, &task)) {
		count(CALLS_LOST, 1);
		count(CALLS_MISSING, 1);
	}
}

SEC("raw_tp/sys_enter")
int on_enter(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread || thread->state == DENIED)
		return 0;

	void *registers = (void *)context->args[0];
	__u64 call = call_of(registers, context->args[1]), now = bpf_ktime_get_ns();

	if (thread->state == HELD) {
		thread->held_call = call;
		thread->held_ns = now;
		return 0;
	}
	/* The kernel skips a function that another task on this CPU was preempted in. */
	if (thread->state == IN_CALL)
		count(CALLS_LOST, 1);
	if (thread->state != OUTSIDE)
		end_call(thread, 0, 0, now);
	if (is_callers(thread, task))
		begin_call(thread, registers, call, now);
	else
		deny(thread, now);
	return 0;
}

SEC("raw_tp/sys_exit")
int on_return(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread || thread->state == DENIED || thread->state == HELD)
		return 0;

	void *registers = (void *)context->args[0];
	long result = (long)context->args[1];
	__u64 now = bpf_ktime_get_ns();

	/* It began before the thread was watched, or seccomp refused it before its tracepoint. */
	if (thread->state != IN_CALL && thread->state != NEWBORN && (int)number_in(registers) >= 0)
		begin_call(thread, registers, call_of(registers, number_in(registers)), now);

	/* A thread that is being killed never sees the result. */
	int killed = result < 0 && BPF_CORE_READ(task, pending.signal.sig[0]) & SIGKILL_BIT;

	end_call(thread, !killed, result, now);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[0], *child = (void *)context->args[1];
	struct thread *parent = bpf_map_lookup_elem(&threads, &task);
	enum state state = parent && parent->state == DENIED ? DENIED : NEWBORN;

	if (!settings.everyone &&
	    !(parent && (settings.descendants || BPF_CORE_READ(child, group_leader) != child)))
		return 0;
	forget(child);
	watch(child, state);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	struct linux_binprm *program = (void *)context->args[2];
	struct task_struct *task = (void *)bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	__u64 now = bpf_ktime_get_ns();

	/* The kernel's own threads start programs too. */
	if (!thread && settings.everyone)
		watch(task, NEWBORN);
	if (!thread)
		return 0;
	identify(thread, task);
	if (thread->state == HELD) {
		if (!settings.files && thread->held_ns)
			open_sum(thread, 0, thread->held_call, 0, thread->held_ns);
		thread->state = IN_CALL;
	} else if (thread->state == DENIED) {
		end_call(thread, 0, 0, now);
		thread->state = NEWBORN;
	}
	if (!is_callers(thread, task) ||
	    (settings.uid && BPF_CORE_READ_BITFIELD_PROBED(program, secureexec))) {
		end_call(thread, 1, 0, now);
		deny(thread, now);
	}
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
	forget((void *)bpf_get_current_task());
	return 0;
}

/*
 * Descendants that pmtop has not seen yet are wanted too, unless it must check that its caller may
 * see their files.
 */
static __always_inline enum calls_wish wish_for(struct task_struct *task)
{
	int inherited = settings.descendants && !(settings.uid && settings.files);

	for (int i = 0; i < (inherited ? ANCESTORS_MAX : 1); i++) {
		__u32 pid = visible_id(BPF_CORE_READ(task, group_leader));
		__u32 *wish = bpf_map_lookup_elem(&wanted, &pid);

		if (!pid || wish)
			return wish ? *wish : CALLS_UNWANTED;
		task = BPF_CORE_READ(task, real_parent);
	}
	return settings.everyone ? CALLS_WANTED : CALLS_UNWANTED;
}

/* pmtop runs this once, for the threads that exist already. */
SEC("iter/task")
int on_task(struct task_iteration *context)
{
	struct task_struct *task = context->task;
	enum calls_wish wish = task ? wish_for(task) : CALLS_UNWANTED;

	if (wish == CALLS_UNWANTED || bpf_map_lookup_elem(&threads, &task))
		return 0;

	int held = visible_id(task) == settings.held && BPF_CORE_READ(task, flags) & PF_FORKNOEXEC;

	watch(task, held ? HELD : wish == CALLS_REFUSED ? DENIED : EARLIER);
	if (BPF_CORE_READ(task, flags) & PF_EXITING)
		forget(task);
	return 0;
}

SEC("raw_tp")
int on_start(void)
{
	learn_namespace();
	learn_root();
	return 0;
}
