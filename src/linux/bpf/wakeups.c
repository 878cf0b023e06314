#include "pmtop/linux/bpf/wakeups.h"

#include <errno.h>

#include "linux/bpf/program.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"

#define BATCH 256

PROGRAM_DECLARE(wakeups);

struct wakeups {
	struct program *program;
	int watches, sums;
	size_t watch_counts[WAKEUPS_KIND_COUNT];
	bool has_waking; /* it and the other hooks have been attached, or tried */
	int waking_result;
};

/* The end of a handler comes before its start, so that no CPU is left inside one. */
static const struct hook {
	const char *function, *tracepoint;
	bool optional; /* only x86 has it, or only a kernel with networking */
} waking_hooks[] = {
	{ "on_interrupt_end", "irq_handler_exit", false },
	{ "on_interrupt", "irq_handler_entry", false },
	{ "on_interrupt_end", "call_function_exit", true },
	{ "on_interrupt", "call_function_entry", true },
	{ "on_interrupt_end", "call_function_single_exit", true },
	{ "on_interrupt", "call_function_single_entry", true },
	{ "on_interrupt_end", "irq_work_exit", true },
	{ "on_interrupt", "irq_work_entry", true },
	{ "on_timer_end", "hrtimer_expire_exit", false },
	{ "on_timer", "hrtimer_expire_entry", false },
	{ "on_softirq_end", "softirq_exit", false },
	{ "on_softirq", "softirq_entry", false },
	{ "on_packet", "netif_receive_skb", true },
	{ "on_packet_queued", "netif_rx", true },
	{ "on_change", "sched_process_exit", false },
	{ "on_change", "sched_process_exec", false },
	{ "on_waking", "sched_waking", false },
};

static int announce_watches(const struct wakeups *self)
{
	uint64_t follows_queues = self->watch_counts[WAKEUPS_QUEUED] > 0;

	return program_run(self->program, "on_command", -1, &follows_queues, 1);
}

struct wakeups *wakeups_new(void)
{
	struct wakeups *self = xcalloc(1, sizeof(*self));

	self->program = program_permitted() ? PROGRAM_OPEN(wakeups) : NULL;
	if (!self->program || program_load(self->program, NULL, 0) || announce_watches(self) ||
	    program_attach(self->program, "on_switch")) {
		wakeups_free(self);
		return NULL;
	}
	self->watches = program_map(self->program, "watches");
	self->sums = program_map(self->program, "sums");
	return self;
}

void wakeups_free(struct wakeups *self)
{
	if (self)
		program_free(self->program);
	free(self);
}

static int attach_waking(struct program *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(waking_hooks); i++) {
		const struct hook *hook = &waking_hooks[i];
		int result = program_attach_to(program, hook->function, hook->tracepoint);

		if (result && !(result == -ENOENT && hook->optional))
			return result;
	}
	return 0;
}

bool wakeups_watch(struct wakeups *self, struct wakeups_watch watch)
{
	if (watch.kind == WAKEUPS_BLOCKED) {
		if (!self->has_waking)
			self->waking_result = attach_waking(self->program);
		self->has_waking = true;
		if (self->waking_result)
			return false;
	}

	uint64_t now = clock_now();

	if (program_map_update(self->watches, &watch, &now))
		return false;
	self->watch_counts[watch.kind]++;
	return !announce_watches(self);
}

void wakeups_forget(struct wakeups *self, struct wakeups_watch watch)
{
	if (program_map_delete(self->watches, &watch))
		return;
	self->watch_counts[watch.kind]--;
	announce_watches(self);
}

void wakeups_drain(struct wakeups *self, wakeups_taker *take, void *context)
{
	struct wakeups_key keys[BATCH];
	struct wakeups_sum sums[BATCH];
	int result = 0;

	for (uint64_t position = 0; !result;) {
		uint32_t count = BATCH;

		result = program_map_batch(self->sums, true, &position, keys, sums, &count);
		for (size_t i = 0; i < count; i++)
			take(&keys[i], &sums[i], context);
	}
}
