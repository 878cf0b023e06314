/* Without BPF: samples the calls that threads are blocked in, at uneven times and bounded cost. */
#ifndef PMTOP_SOURCES_ACCOUNTS_CALL_SAMPLER_H
#define PMTOP_SOURCES_ACCOUNTS_CALL_SAMPLER_H

#include "pmtop/linux/call_report.h"
#include "sources/tasks/process_table.h"

struct call_sampler;

/* It borrows the target. */
struct call_sampler *call_sampler_new(const struct call_target *target,
				      const struct process_table *table, struct call_sink sink);

/* It takes NULL. */
void call_sampler_free(struct call_sampler *self);

/* In a refresh: reports the rest of the interval. Returns false if tasks may have been missed. */
bool call_sampler_read(struct call_sampler *self, const struct process_table *table);

/* Between refreshes. Returns as a source's work() does. */
uint64_t call_sampler_work(struct call_sampler *self);

#endif
