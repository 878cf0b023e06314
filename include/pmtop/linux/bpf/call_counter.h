/* Counts every system call of some tasks, with calls.bpf.c. */
#ifndef PMTOP_LINUX_BPF_CALL_COUNTER_H
#define PMTOP_LINUX_BPF_CALL_COUNTER_H

#include "pmtop/linux/call_report.h"

struct call_counter;

/*
 * Returns NULL where BPF can't be used. It borrows the target. `threads` is how many that has now.
 * A caller who is not root gets only their own tasks' calls.
 */
struct call_counter *call_counter_new(const struct call_target *target, size_t threads,
				      struct call_sink sink);

/* It takes NULL. */
void call_counter_free(struct call_counter *self);

/*
 * Reports all that has happened up to now. Returns false if calls have been lost since the last
 * time, whose is not known.
 */
bool call_counter_read(struct call_counter *self);

/* Makes reports early where the kernel's map would fill up. Returns when to call it again. */
uint64_t call_counter_work(struct call_counter *self);

#endif
