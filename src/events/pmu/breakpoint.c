#include "events/pmu/breakpoint.h"

#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"

/* The defaults are perf's: reads and writes, of four bytes. */
bool breakpoint_encode(const char *name, struct perf_event_attr *attr, struct error *error)
{
	char *copy = xstrdup(name + strlen(BREAKPOINT_PREFIX)), *access = copy;
	char *length = strsep(&access, ":");
	const char *address = strsep(&length, "/"), *kinds = access ? access : "rw";
	uint64_t at = 0, bytes = strchr(kinds, 'x') ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	bool valid = number_parse_unsigned(address, &at) && *kinds &&
		     !kinds[strspn(kinds, "rwx")] &&
		     (!length || (number_parse_unsigned(length, &bytes) && bytes && bytes <= 8));

	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = at;
	attr->bp_len = bytes;
	attr->bp_type = (strchr(kinds, 'r') ? HW_BREAKPOINT_R : 0U) |
			(strchr(kinds, 'w') ? HW_BREAKPOINT_W : 0U) |
			(strchr(kinds, 'x') ? HW_BREAKPOINT_X : 0U);
	free(copy);
	return valid || error_usage(error,
				    "'%s' is no breakpoint; write mem:ADDRESS[/LENGTH][:rwx], as "
				    "in mem:0x404028/8:w",
				    name);
}
