/*
 * For a BPF program: each CPU's latest time slices, which tell who was in the way of a task that
 * was queued. The program defines struct slice, with `ns` and a task's `id`; SLICE_IDLE, the id
 * for an idle CPU; and a task_struct that has sched_info.
 */

#define SLICES 16 /* a power of 2 */

struct slices {
	__u64 switched_ns; /* when the running task got the CPU */
	__u64 mean_ns;	   /* of the latest slices, if the program keeps that */
	__u32 newest;
	struct slice items[SLICES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct slices);
} slices SEC(".maps");

static __always_inline void add_slice(struct slices *ring, struct slice slice, __u64 now_ns)
{
	ring->switched_ns = now_ns;
	ring->items[++ring->newest & (SLICES - 1)] = slice;
}

static __always_inline const struct slice *slice_at(const struct slices *ring, __u32 age)
{
	return &ring->items[(ring->newest - age) & (SLICES - 1)];
}

/* How long `next` was queued. The scheduler's clock is not BPF's, so this goes by prev's slice. */
static __always_inline __s64 time_queued(struct task_struct *prev, __u64 ran_ns,
					 struct task_struct *next)
{
	__u64 queued_at = BPF_CORE_READ(next, sched_info.last_queued);
	__u64 switched_at = BPF_CORE_READ(prev, sched_info.last_arrival) + ran_ns;

	return queued_at ? (__s64)(switched_at - queued_at) : 0;
}

/*
 * By how many 256ths to multiply the slices, to divide a wait among them. If they don't reach back
 * far enough, the earlier ones are taken to be like them. But a task was not in this queue while
 * the CPU was idle: until then it was throttled, or on another CPU.
 */
static __always_inline __u64 scale_for(const struct slices *ring, __u64 waited_ns)
{
	__u64 known_ns = 0;
	__u32 idle = 0;

	for (__u32 age = 0; age < SLICES; age++) {
		known_ns += ring->items[age].ns;
		idle |= ring->items[age].id == SLICE_IDLE;
	}
	return !idle && known_ns && known_ns < waited_ns ? (waited_ns << 8) / known_ns : 256;
}
