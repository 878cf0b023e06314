#include "pmtop/base/time_spec.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "pmtop/base/quantity.h"
#include "pmtop/base/text.h"

#define SECONDS_MAX (INT64_MAX / (int64_t)NS_PER_S - 1)
#define DAY_S 86400
#define ZONE_MAX_S (14 * 3600)

/* A time as it was written. */
struct calendar_time {
	struct tm parts;
	uint64_t fraction_ns;
	bool has_date, has_zone;
	long zone_s; /* east of UTC */
};

/* The best of the times that the text could mean. */
struct search {
	const struct timespan *span;
	uint64_t earliest_ns, latest_ns; /* in the recording */
	bool found;
	uint64_t time_ns, distance_ns; /* how far it is outside the recording */
	size_t segment;		       /* the first that has it, or the number of segments */
};

static uint64_t move_by(uint64_t position, double ns)
{
	uint64_t distance = (uint64_t)fmin(fabs(ns), 1e18);

	return ns < 0 ? subtract_capped(position, distance) : add_capped(position, distance);
}

static bool parse_relative(const char *text, const struct timespan *span,
			   const struct time_origins *origins, uint64_t *position)
{
	double value;

	if (quantity_parse_percent(text, &value))
		*position = value == 100 ? span->last
					 : move_by(span->first, (double)(span->last - span->first) *
									value / 100);
	else if ((*text == '+' || *text == '-') && quantity_parse_duration(text, NS_PER_S, &value))
		*position = move_by(*text == '+' ? origins->forward : origins->backward, value);
	else
		return false;
	*position = MAX(*position, span->first);
	return true;
}

static const char *parse_fraction(const char *text, uint64_t *ns)
{
	*ns = 0;
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	text++;
	for (uint64_t unit = NS_PER_S / 10; isdigit((unsigned char)*text); unit /= 10)
		*ns += unit * (uint64_t)(*text++ - '0');
	return text;
}

static bool parse_zone(const char *text, struct calendar_time *time)
{
	struct tm zone = { 0 };

	text += strspn(text, " ");
	time->has_zone = *text;
	if (!*text || strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0 ||
	    strcasecmp(text, "GMT") == 0)
		return true;

	const char *end = strptime(text, "%z", &zone);

	time->zone_s = zone.tm_gmtoff;
	return end && !*end && labs(time->zone_s) <= ZONE_MAX_S;
}

static bool parse_calendar(const char *text, struct calendar_time *time)
{
	static const char *const forms[] = {
		"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
		"%Y-%m-%d",	     "%H:%M:%S",	  "%H:%M"
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		*time = (struct calendar_time){ .has_date = forms[i][1] == 'Y' };

		const char *end = strptime(text, forms[i], &time->parts);

		if (end && text_ends(forms[i], "%S"))
			end = parse_fraction(end, &time->fraction_ns);
		if (end && parse_zone(end, time))
			return !time->has_date || time->parts.tm_year >= 70;
	}
	return false;
}

static void consider(struct search *search, uint64_t time_ns)
{
	uint64_t distance_ns = subtract_capped(search->earliest_ns, time_ns) +
			       subtract_capped(time_ns, search->latest_ns);
	size_t index = 0;

	for (; index < search->span->count; index++) {
		const struct time_segment *segment = &search->span->segments[index];

		/* People leave out the fraction of a second. */
		if (time_ns <= segment->last_ns &&
		    add_capped(time_ns, MAX(segment->lead_ns, NS_PER_S)) > segment->first_ns)
			break;
	}

	int order = !search->found	       ? -1
		    : index != search->segment ? COMPARE(index, search->segment)
		    : index == search->span->count && distance_ns != search->distance_ns
			    ? COMPARE(distance_ns, search->distance_ns)
			    : COMPARE(time_ns, search->time_ns);

	if (order < 0) {
		search->found = true;
		search->time_ns = time_ns;
		search->distance_ns = distance_ns;
		search->segment = index;
	}
}

static uint64_t to_ns(int64_t seconds, uint64_t fraction_ns)
{
	return (uint64_t)MIN(MAX(seconds, 0), SECONDS_MAX) * NS_PER_S + fraction_ns;
}

static bool same_parts(const struct tm *a, const struct tm *b)
{
	return a->tm_year == b->tm_year && a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday &&
	       a->tm_hour == b->tm_hour && a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

/*
 * A local time can happen twice, or never. libc moves a time that never happens to one that does.
 */
static void consider_dated(struct search *search, const struct calendar_time *time)
{
	for (int summer = 0; summer <= !time->has_zone; summer++) {
		struct tm parts = time->parts;

		parts.tm_isdst = summer;

		time_t seconds = time->has_zone ? timegm(&parts) - time->zone_s : mktime(&parts);

		if (same_parts(&parts, &time->parts))
			consider(search, to_ns(seconds, time->fraction_ns));
	}
}

/* `time` keeps the last day that was tried, as many segments can be of one day. */
static void consider_on_day(struct search *search, struct calendar_time *time, uint64_t day_ns)
{
	time_t seconds = (time_t)(day_ns / NS_PER_S) + time->zone_s;
	struct tm day;

	(time->has_zone ? gmtime_r : localtime_r)(&seconds, &day);
	if (day.tm_year == time->parts.tm_year && day.tm_mon == time->parts.tm_mon &&
	    day.tm_mday == time->parts.tm_mday)
		return;
	time->parts.tm_year = day.tm_year;
	time->parts.tm_mon = day.tm_mon;
	time->parts.tm_mday = day.tm_mday;
	consider_dated(search, time);
}

/* Tries the first days of each segment, in steps of half a day, as a day can be 23 hours long. */
static void consider_undated(struct search *search, const struct calendar_time *written)
{
	struct calendar_time time = *written;

	for (size_t i = 0; i < search->span->count; i++) {
		const struct time_segment *segment = &search->span->segments[i];

		for (uint64_t step = 0; step <= 4; step++)
			consider_on_day(
				search, &time,
				MIN(add_capped(segment->first_ns, step * DAY_S / 2 * NS_PER_S),
				    segment->last_ns));
	}
}

/* A time in no segment leads to the first segment that starts after it. */
static uint64_t position_of(const struct search *search)
{
	const struct timespan *span = search->span;

	if (search->segment < span->count)
		return time_segment_position(&span->segments[search->segment], search->time_ns);
	for (size_t i = 0; i < span->count; i++)
		if (span->segments[i].first_ns > search->time_ns)
			return span->segments[i].position;
	return time_segment_position(&span->segments[span->count - 1], search->time_ns);
}

static struct search start_search(const struct timespan *span)
{
	struct search search = { .span = span, .earliest_ns = UINT64_MAX };

	for (size_t i = 0; i < span->count; i++) {
		search.earliest_ns = MIN(search.earliest_ns, span->segments[i].first_ns);
		search.latest_ns = MAX(search.latest_ns, span->segments[i].last_ns);
	}
	return search;
}

static bool consider_epoch(struct search *search, const char *text)
{
	uint64_t fraction_ns;
	char *end;

	if (*text != '@' || !isdigit((unsigned char)text[1]))
		return false;

	int64_t seconds = strtoll(text + 1, &end, 10);

	if (*parse_fraction(end, &fraction_ns))
		return false;
	consider(search, to_ns(seconds, fraction_ns));
	return true;
}

bool time_spec_parse(const char *text, const struct timespan *span,
		     const struct time_origins *origins, uint64_t *position, struct error *error)
{
	struct search search = start_search(span);
	struct calendar_time time;
	char copy[128];

	text_copy(copy, sizeof(copy), text);
	text = text_trim(copy);
	if (parse_relative(text, span, origins, position))
		return true;
	if (parse_calendar(text, &time))
		(time.has_date ? consider_dated : consider_undated)(&search, &time);
	else if (!consider_epoch(&search, text))
		return error_usage(error,
				   "'%s' is no time%s; write 03:00, 2026-12-25 03:00:15, "
				   "@1798167600, +90s, -5m or 50%%",
				   text, quantity_remark(text));
	if (!search.found)
		return error_usage(error,
				   "there is no such time as '%s': it is not in the calendar, or "
				   "the clocks skipped it; check the date and the time zone",
				   text);
	*position = position_of(&search);
	return true;
}
