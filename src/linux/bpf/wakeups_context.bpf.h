/*
 * The part of wakeups.bpf.c that tells whether a CPU works for its current task, or has only
 * interrupted it. BPF can't read the kernel's own count on every x86 kernel, so this follows the
 * tracepoints around each kind of handler.
 *
 * A packet for this machine is received in a softirq of the task that sent it. That softirq may
 * also receive other packets, so the sender's is followed by its address.
 */

/* The kinds nest in each other. Each has a byte, as an interrupt can come between two writes. */
struct cpu_context {
	__u8 in_interrupt, in_timer, in_softirq;
	__u8 in_sent_packet;
	__u64 sender, sent_packet; /* the last that a task caused to be queued here */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_context);
} contexts SEC(".maps");

static __always_inline struct cpu_context *own_context(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&contexts, &zero);
}

static __always_inline int context_works_for(const struct cpu_context *cpu, __u64 current)
{
	return !cpu->in_interrupt && !cpu->in_timer &&
	       (!cpu->in_softirq || (cpu->in_sent_packet && cpu->sender == current));
}

static __always_inline int works_for(const struct task_struct *current)
{
	const struct cpu_context *cpu = own_context();

	return cpu && context_works_for(cpu, (__u64)current);
}

#define HANDLER(name, statement)                                                                   \
	SEC("raw_tp") int name(struct bpf_raw_tracepoint_args *context __attribute__((unused)))    \
	{                                                                                          \
		struct cpu_context *cpu = own_context();                                           \
                                                                                                   \
		if (cpu)                                                                           \
			(statement);                                                               \
		return 0;                                                                          \
	}

static __always_inline void note_queued_packet(struct cpu_context *cpu, __u64 packet)
{
	__u64 current = bpf_get_current_task();

	if (context_works_for(cpu, current)) {
		cpu->sender = current;
		cpu->sent_packet = packet;
	} else if (cpu->sent_packet == packet) {
		cpu->sent_packet = 0;
	}
}

static __always_inline void leave_softirq(struct cpu_context *cpu, __u32 vector)
{
	const __u32 net_rx_softirq = 3;

	if (vector == net_rx_softirq)
		cpu->sent_packet = 0;
	cpu->in_softirq = cpu->in_sent_packet = 0;
}

HANDLER(on_interrupt, cpu->in_interrupt = 1)
HANDLER(on_interrupt_end, cpu->in_interrupt = 0)
HANDLER(on_timer, cpu->in_timer = 1)
HANDLER(on_timer_end, cpu->in_timer = 0)
HANDLER(on_softirq, (cpu->in_softirq = 1, cpu->in_sent_packet = 0))
HANDLER(on_softirq_end, leave_softirq(cpu, context->args[0]))
HANDLER(on_packet_queued, note_queued_packet(cpu, context->args[0]))
HANDLER(on_packet, cpu->in_sent_packet = context->args[0] == cpu->sent_packet)
