#include "events/pmu/builtin.h"

#include <stdlib.h>
#include <string.h>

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
