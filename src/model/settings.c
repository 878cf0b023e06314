#include "pmtop/model/settings.h"

#include <strings.h>

#include "pmtop/base/number.h"
#include "pmtop/base/text.h"

static const char *const by_names[BY_COUNT] = { "process", "thread", "tree", "command",
						"user",	   "cgroup", "cpu" };

bool settings_parse_interval(const char *text, uint64_t unit_ns, uint64_t *ns, struct error *error)
{
	double value;

	if (!number_parse_real(text, &value) || value * (double)unit_ns < 49.999e6 ||
	    value * (double)unit_ns > 3600e9)
		return error_usage(error, "'%s' is no interval; give %s", text,
				   unit_ns == NS_PER_S ? "0.05 to 3600 seconds"
						       : "50 to 3600000 milliseconds");
	*ns = (uint64_t)(value * (double)unit_ns + 0.5);
	return true;
}

bool settings_parse_by(const char *text, enum row_by *by, struct error *error)
{
	char known[128] = "";

	for (enum row_by kind = 0; kind < BY_COUNT; kind++) {
		if (strcasecmp(text, by_names[kind]) == 0) {
			*by = kind;
			return true;
		}
		text_append(known, sizeof(known), "%s%s", kind ? ", " : "", by_names[kind]);
	}
	return error_usage(error, "rows can't be by '%s'; choose from %s", text, known);
}

const char *settings_by_name(enum row_by by)
{
	return by_names[by];
}

bool settings_by_needs_flag(enum row_by by)
{
	return by == BY_TREE || by == BY_CPU;
}
