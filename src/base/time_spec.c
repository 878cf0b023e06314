#include "pmtop/base/time_spec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmtop/base/text.h"

static bool parse_relative(const char *text, const struct timespan *span, uint64_t *time_ns)
{
	static const char units[] = "smhd";
	static const double seconds[] = { 1, 60, 3600, 86400 };
	char *end;
	double value = strtod(text, &end), target;
	const char *unit = *end ? strchr(units, *end) : units;

	if (end == text || !isfinite(value) || (*end && end[1]))
		return false;
	if (*end == '%')
		target = (double)subtract_capped(span->last, span->first) * value / 100;
	else if (unit && (*text == '+' || *text == '-'))
		target = (double)subtract_capped(span->now, span->first) +
			 value * seconds[unit - units] * 1e9;
	else
		return false;
	*time_ns = *end == '%' && value == 100
			   ? span->last
			   : add_capped(span->first, (uint64_t)fmin(fmax(target, 0), 1e18));
	return true;
}

/* A time without a date means its first occurrence in the recording. */
static bool parse_absolute(const char *text, const struct timespan *span, uint64_t *time_ns)
{
	static const char *const forms[] = { "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S",
					     "%Y-%m-%d %H:%M",	  "%Y-%m-%dT%H:%M",
					     "%H:%M:%S",	  "%H:%M" };
	time_t first = (time_t)(span->first / NS_PER_S);
	bool utc = text_ends(text, "Z");

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct tm parts;

		(utc ? gmtime_r : localtime_r)(&first, &parts);
		parts.tm_sec = 0;

		char *end = strptime(text, forms[i], &parts);
		double fraction = end && *end == '.' ? strtod(end, &end) : 0;

		if (!end || strcmp(end, utc ? "Z" : "") != 0 || fraction >= 1)
			continue;
		parts.tm_isdst = -1;

		time_t found = (utc ? timegm : mktime)(&parts);

		if (forms[i][1] == 'H' && found < first &&
		    found + 86400 <= (time_t)(span->last / NS_PER_S))
			found += 86400;
		*time_ns = (uint64_t)MIN(MAX(found, 0), INT64_MAX / (time_t)NS_PER_S) * NS_PER_S +
			   (uint64_t)llround(fraction * 1e3) * NS_PER_MS;
		return true;
	}
	return false;
}

bool time_spec_parse(const char *text, const struct timespan *span, uint64_t *time_ns,
		     struct error *error)
{
	return parse_relative(text, span, time_ns) || parse_absolute(text, span, time_ns) ||
	       error_usage(error,
			   "'%s' is no time; write 03:00, 2026-12-25 03:00:15, +90s, -5m or 50%%",
			   text);
}
