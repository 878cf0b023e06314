/*
 * The part of accounting.bpf.c that reads a CPU's clock and counters. advance() adds their
 * increase to `sums`. If that is NULL, it only saves their current values.
 */

/* The add is atomic because threads of one process can be charged on several CPUs at once. */
static __always_inline void add_increase(__u64 *sum, __u64 *last, __u64 now)
{
	if (sum && now > *last)
		__sync_fetch_and_add(sum, now - *last);
	*last = now;
}

/* Negative if it fails, as for the counters of another core type. */
static __always_inline __s64 read_value(__u32 number, __u32 place)
{
	return bpf_perf_event_read(&events, number * ACCOUNTING_EVENTS(settings.counters) + place);
}

static __always_inline __s64 read_own_enabled_time(__u32 number)
{
	return settings.own_clocks ? read_value(number, ACCOUNTING_EVENTS(settings.counters) - 1)
				   : 0;
}

static __always_inline int read_leader(__u32 number, __u32 counter, __s64 own_enabled_ns,
				       struct bpf_perf_event_value *now)
{
	if (!settings.own_clocks)
		return (int)bpf_perf_event_read_value(
			&events, number * ACCOUNTING_EVENTS(settings.counters) + counter, now,
			sizeof(*now));
	now->counter = read_value(number, counter);
	now->enabled = own_enabled_ns;
	now->running = read_value(number, counter + settings.counters);
	return (__s64)(now->counter | now->enabled | now->running) < 0;
}

static __always_inline void advance_value(struct accounting_cpu *cpu, __u32 number, __u32 counter,
					  struct accounting_sums *sums)
{
	__s64 value = settings.switches >> counter & 1 ? (__s64)cpu->switches
						       : read_value(number, counter);

	if (value >= 0)
		add_increase(sums ? &sums->counters[counter].value : 0,
			     &cpu->live[ACCOUNTING_CPU].counters[counter].value, value);
}

/* Software groups always run, so their times, and the values of their clocks, are the CPU time. */
static __always_inline void advance_software(struct accounting_cpu *cpu, __u32 number,
					     struct accounting_sums *sums)
{
	__u32 wanted = settings.software & ~settings.clocks;

	/* Unrolled, so that the verifier can remove all but the reads of this set. */
#pragma unroll
	for (__u32 i = 0; i < ACCOUNTING_COUNTERS_MAX; i++) {
		if (!(wanted >> i))
			return;
		if (wanted >> i & 1)
			advance_value(cpu, number, i, sums);
	}
}

/* Their own times are needed once an interval, to see whether they have stopped. */
static __always_inline void save_software_times(struct accounting_cpu *cpu, __u32 number)
{
	struct accounting_counter *last = cpu->live[ACCOUNTING_CPU].counters;
	struct bpf_perf_event_value now;

	for (__u32 i = 0; i < ACCOUNTING_COUNTERS_MAX && i < settings.counters; i++)
		if ((settings.software & settings.leaders) >> i & 1 &&
		    !read_leader(number, i, read_own_enabled_time(number), &now))
			last[i].enabled_ns = now.enabled;
}

static __always_inline void advance_hardware(struct accounting_cpu *cpu, __u32 number,
					     struct accounting_sums *sums)
{
	struct accounting_counter *last = cpu->live[ACCOUNTING_CPU].counters;
	struct bpf_perf_event_value now;

	if (!(settings.leaders & ~settings.software))
		return;

	__s64 own_enabled_ns = read_own_enabled_time(number);

	for (__u32 i = 0; i < ACCOUNTING_COUNTERS_MAX && i < settings.counters; i++) {
		if (settings.software >> i & 1)
			continue;
		if (!(settings.leaders >> i & 1)) {
			advance_value(cpu, number, i, sums);
		} else if (!read_leader(number, i, own_enabled_ns, &now)) {
			add_increase(sums ? &sums->counters[i].value : 0, &last[i].value,
				     now.counter);
			add_increase(sums ? &sums->counters[i].enabled_ns : 0, &last[i].enabled_ns,
				     now.enabled);
			add_increase(sums ? &sums->counters[i].running_ns : 0, &last[i].running_ns,
				     now.running);
		}
	}
}

static __always_inline void advance(struct accounting_cpu *cpu, __u32 number,
				    struct accounting_sums *sums)
{
	add_increase(sums ? &sums->cpu_ns : 0, &cpu->live[ACCOUNTING_CPU].cpu_ns,
		     bpf_ktime_get_ns());
	advance_software(cpu, number, sums);
	advance_hardware(cpu, number, sums);
}
