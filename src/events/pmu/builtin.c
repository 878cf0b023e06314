#include "events/pmu/builtin.h"

#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"

static bool parse_raw(const char *name, uint64_t *config)
{
	const char *digits = name + (text_starts(name, "r0x") ? 3 : 1);

	if (*name != 'r' || !*digits || strlen(digits) > 16 ||
	    digits[strspn(digits, "0123456789abcdefABCDEF")])
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

bool encode_builtin(const char *name, struct perf_event_attr *attr)
{
	const struct generic_event *generic = strchr(name, ':') ? NULL : generic_find(name);
	uint64_t config = generic ? generic->config : 0;

	if (generic && generic->account)
		return false;
	if (generic)
		attr->type = generic->type;
	else if (generic_find_cache(name, &config))
		attr->type = PERF_TYPE_HW_CACHE;
	else if (parse_raw(name, &config))
		attr->type = PERF_TYPE_RAW;
	else
		return false;
	attr->config = config;
	return true;
}

bool builtin_is_generic_hardware(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

void encode_bind(const struct pmus *pmus, const struct pmu *pmu, struct perf_event_attr *attr)
{
	if (!builtin_is_generic_hardware(attr))
		attr->type = pmu->type;
	else if (pmus->cores > 1)
		attr->config |= (uint64_t)pmu->type << 32;
}

bool builtin_is(const struct perf_event_attr *attr, const char *name)
{
	struct perf_event_attr named;

	return encode_builtin(name, &named) && named.type == attr->type &&
	       named.config == (attr->config & UINT32_MAX);
}

/* The defaults are perf's: reads and writes, of four bytes. */
bool encode_breakpoint(const char *name, struct perf_event_attr *attr, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(name + strlen(BREAKPOINT_PREFIX));
	char *access = copy, *length = strsep(&access, ":");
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
	return valid || error_usage(error,
				    "'%s' is no breakpoint; write mem:ADDRESS[/LENGTH][:rwx], as "
				    "in mem:0x404028/8:w",
				    name);
}
