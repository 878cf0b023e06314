#include "pmtop/pertask/usage.h"

int64_t usage_count(const struct child_usage *usage, const struct plan *plan, size_t slot)
{
	const struct {
		enum proc_counter counter;
		enum account account;
		uint64_t count;
	} known[] = {
		{ PROC_CPU_TIME, 0, usage->cpu_ns },
		{ PROC_FAULTS, 0, usage->minor_faults + usage->major_faults },
		{ PROC_MINOR_FAULTS, 0, usage->minor_faults },
		{ PROC_MAJOR_FAULTS, 0, usage->major_faults },
		{ PROC_SWITCHES, 0, usage->voluntary + usage->involuntary },
		{ 0, ACCOUNT_VOLUNTARY, usage->voluntary },
		{ 0, ACCOUNT_INVOLUNTARY, usage->involuntary },
		{ 0, ACCOUNT_READ_BYTES, usage->read_bytes },
		{ 0, ACCOUNT_WRITE_BYTES, usage->write_bytes },
		{ 0, ACCOUNT_USER_TIME, usage->user_ns },
		{ 0, ACCOUNT_SYSTEM_TIME, usage->cpu_ns - usage->user_ns },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].counter == plan->procs[slot] &&
		    known[i].account == layout_account(plan->layout, slot))
			return (int64_t)known[i].count;
	return -1;
}
