#include "pmtop/base/timespan.h"

uint64_t time_segment_position(const struct time_segment *segment, uint64_t time_ns)
{
	return add_capped(segment->position, subtract_capped(time_ns, segment->first_ns));
}

uint64_t time_segment_time(const struct time_segment *segment, uint64_t position)
{
	return add_capped(segment->first_ns, subtract_capped(position, segment->position));
}

static uint64_t end_of(const struct time_segment *segment)
{
	return time_segment_position(segment, segment->last_ns);
}

struct timespan timespan_make(struct time_segment *segments, size_t count)
{
	segments[0].position = segments[0].first_ns;
	for (size_t i = 1; i < count; i++) {
		uint64_t pause_ns = subtract_capped(segments[i].first_ns, segments[i - 1].last_ns);

		segments[i].position =
			add_capped(end_of(&segments[i - 1]),
				   pause_ns ? pause_ns : MAX(segments[i].lead_ns, 1));
	}
	return (struct timespan){ segments[0].position, end_of(&segments[count - 1]), segments,
				  count };
}

size_t timespan_find(const struct timespan *span, uint64_t position)
{
	size_t index = 0;

	while (index + 1 < span->count && end_of(&span->segments[index]) < position)
		index++;
	return index;
}

uint64_t timespan_time_at(const struct timespan *span, uint64_t position)
{
	return time_segment_time(&span->segments[timespan_find(span, position)], position);
}

size_t timespan_part_at(uint64_t first, uint64_t last, uint64_t position, size_t count)
{
	double share = (double)subtract_capped(position, first) /
		       (double)MAX(subtract_capped(last, first), 1);

	return (size_t)MIN(share * (double)count, (double)(count - 1));
}
