#include "pmtop/events/status.h"

#include "pmtop/base/advice.h"

static const struct {
	const char *name, *reason;
	const char *root_reason; /* where that differs */
} statuses[STATUS_COUNT] = {
	[STATUS_UNSUPPORTED] = { "unsupported", .reason = "this machine can't count it" },
	[STATUS_DENIED] = { "denied", "the task is another user's, or protected; run: sudo pmtop",
			    "the task is protected; " ADVICE_ROOT_REFUSED },
	[STATUS_IDLE] = { "idle", .reason = "the task did not run" },
	[STATUS_OVER_BUDGET] = { "over-budget",
				 .reason = "out of file descriptors; raise ulimit -Hn, or "
					   "narrow with -p or -u" },
	[STATUS_PENDING] = { "pending", .reason = "not attached yet" },
	[STATUS_UNSEEN] = { "unseen",
			    "the tasks came and went between refreshes; run: sudo pmtop -a",
			    "the tasks came and went between refreshes; run: pmtop -a" },
	[STATUS_LOST] = { "lost",
			  .reason = "the read failed, or the kernel detached the counter at a "
				    "setuid exec" },
	[STATUS_STARVED] = { "starved",
			     .reason = "the event had a hardware counter for too little of the "
				       "task's time; count fewer events, or check for other "
				       "programs that hold counters: pmtop doctor" },
	[STATUS_OK] = { "ok", .reason = "counted" },
};

const char *status_name(enum status status)
{
	return statuses[status].name;
}

const char *status_reason(enum status status)
{
	return advice_is_for_root() && statuses[status].root_reason ? statuses[status].root_reason
								    : statuses[status].reason;
}

enum status status_first(enum status a, enum status b)
{
	return MIN(a, b);
}

enum status status_last(enum status a, enum status b)
{
	return MAX(a, b);
}
