#include "sources/recording/segments.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/recording/key_table.h"

/*
 * Frames without "ordered_since_ns" can't show that those between them are in order. A small file
 * of those is read whole, and a large one at this many places, and more closely where they
 * disagree.
 */
#define SMALL_FILE ((off_t)2 << 20)
#define PROBES 256

/* What a frame's line says about its time. */
struct stamp {
	struct line_address address;
	off_t zstd_end;
	bool ends_frame; /* it is its zstd frame's last line */
	uint64_t time_ns, span_ns, ordered_bytes, ordered_since_ns;
	/* The first header that was passed on the way to it, if any. */
	bool after_header;
	struct line_address header;
};

struct found_segment {
	struct time_segment times;
	struct segment_extent extent;
	uint64_t file_ns; /* the first time after its header */
	bool starts_file;
};

enum line_type line_type_of(const json_t *type)
{
	const char *name = json_string_value(type);

	if (text_equal(name, "header"))
		return LINE_HEADER;
	return text_equal(name, "interval") || text_equal(name, "summary") ? LINE_FRAME
									   : LINE_OTHER;
}

static uint64_t count_in(const struct json_item *item)
{
	json_auto_t *value = json_item_parse(item);

	return json_value_count(value);
}

static enum line_type type_in(const struct json_item *item)
{
	json_auto_t *value = json_item_parse(item);

	return line_type_of(value);
}

static enum line_type read_stamp(struct json_text text, struct stamp *stamp)
{
	struct json_split split = json_split_start(text, '{');
	enum line_type type = LINE_OTHER;
	struct json_item item;

	stamp->time_ns = stamp->span_ns = stamp->ordered_bytes = stamp->ordered_since_ns = 0;
	/* pmtop writes all of these keys before the view. */
	while (json_split_next(&split, &item) &&
	       !(type && stamp->time_ns && json_item_is(&item, "view"))) {
		if (json_item_is(&item, "type"))
			type = type_in(&item);
		else if (json_item_is(&item, "time_ns"))
			stamp->time_ns = count_in(&item);
		else if (json_item_is(&item, "span_ns"))
			stamp->span_ns = count_in(&item);
		else if (json_item_is(&item, "ordered_bytes"))
			stamp->ordered_bytes = count_in(&item);
		else if (json_item_is(&item, "ordered_since_ns"))
			stamp->ordered_since_ns = count_in(&item);
	}
	return type == LINE_FRAME && !stamp->time_ns ? LINE_OTHER : type;
}

/* Moves on to the next frame's line. */
static bool next_stamp(struct lines *lines, struct stamp *stamp)
{
	for (stamp->after_header = false; lines_next(lines);) {
		enum line_type type = read_stamp(lines_text(lines), stamp);

		stamp->address = lines_address(lines);
		stamp->zstd_end = lines->current.end;
		stamp->ends_frame = lines->end == lines->current.length;
		if (type == LINE_FRAME)
			return true;
		if (type == LINE_HEADER && !stamp->after_header) {
			stamp->after_header = true;
			stamp->header = stamp->address;
		}
	}
	return false;
}

static bool stamp_at(struct lines *lines, off_t offset, struct stamp *stamp)
{
	lines_seek(lines, (struct line_address){ offset, 0 });
	return next_stamp(lines, stamp);
}

/* Whether all frames from `from` to `to` can be taken to be of one segment. */
static bool can_skip(const struct stamp *from, const struct stamp *to, off_t file_size)
{
	off_t distance = to->address.zstd_start - from->address.zstd_start;

	if (to->after_header || to->time_ns < from->time_ns ||
	    from->ordered_since_ns != to->ordered_since_ns)
		return false;
	if (from->ordered_since_ns)
		return to->ordered_bytes - from->ordered_bytes == (uint64_t)distance;

	double frames = (double)distance / (double)(from->zstd_end - from->address.zstd_start);

	/* Much more time than those bytes could hold means that another file lies between. */
	return file_size > SMALL_FILE && distance <= file_size / PROBES &&
	       (double)(to->time_ns - from->time_ns) <= 4 * frames * (double)from->span_ns;
}

/*
 * Moves `at` as far as can be skipped, in steps that double until one fails, and then halve. Leaves
 * `lines` after it.
 */
static void skip_ahead(struct lines *lines, struct stamp *at, off_t file_size)
{
	off_t least = at->zstd_end - at->address.zstd_start, step = least;
	struct stamp probe;

	for (bool growing = true; step >= least; step = growing ? step * 2 : step / 2) {
		bool skips = stamp_at(lines, at->zstd_end + step, &probe) && probe.ends_frame &&
			     can_skip(at, &probe, file_size);

		if (skips)
			*at = probe;
		growing &= skips;
	}
	lines_seek(lines, (struct line_address){ at->zstd_end, 0 });
}

static struct found_segment *list_segments(struct lines *lines, size_t *count)
{
	off_t size = zstd_file_size(lines->file);
	struct found_segment *found = NULL;
	struct stamp last = { 0 }, now;

	lines_seek(lines, (struct line_address){ 0 });
	for (*count = 0; next_stamp(lines, &now); last = now) {
		if (!*count || now.after_header || now.time_ns < last.time_ns) {
			struct line_address start = !*count	       ? (struct line_address){ 0 }
						    : now.after_header ? now.header
								       : now.address;
			bool starts_file = !*count || now.after_header;
			uint64_t file_ns = starts_file ? now.time_ns : found[*count - 1].file_ns;

			if (*count)
				found[*count - 1].extent.end = start;
			APPEND(found, *count,
			       (struct found_segment){
				       { .first_ns = now.time_ns, .lead_ns = now.span_ns },
				       { start, LINES_END },
				       file_ns,
				       starts_file });
		} else if (last.ends_frame && now.ends_frame && can_skip(&last, &now, size)) {
			skip_ahead(lines, &now, size);
		}
		found[*count - 1].times.last_ns = now.time_ns;
	}
	if (!*count)
		APPEND(found, *count, (struct found_segment){ .extent.end = LINES_END });
	return found;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct found_segment *a = left, *b = right;

	return line_address_before(b->extent.start, a->extent.start) -
	       line_address_before(a->extent.start, b->extent.start);
}

static int compare_times(const void *left, const void *right)
{
	const struct found_segment *a = left, *b = right;

	return a->file_ns != b->file_ns ? COMPARE(a->file_ns, b->file_ns) : compare_addresses(a, b);
}

/* Files whose times overlap are not parts of one history, so their order is the user's. */
static void order_files(struct found_segment *found, size_t count)
{
	bool overlap = false;

	sort_array(found, count, sizeof(*found), compare_times);
	for (size_t i = 1; i < count; i++)
		overlap |= found[i].starts_file &&
			   found[i].times.first_ns < found[i - 1].times.last_ns;
	if (overlap)
		sort_array(found, count, sizeof(*found), compare_addresses);
}

void segments_find(struct segments *self, struct lines *lines)
{
	size_t count;
	AUTO_FREE struct found_segment *found = list_segments(lines, &count);

	order_files(found, count);
	self->times = xcalloc(count, sizeof(*self->times));
	self->extents = xcalloc(count, sizeof(*self->extents));
	for (size_t i = 0; i < count; i++) {
		self->times[i] = found[i].times;
		self->extents[i] = found[i].extent;
	}
	self->span = timespan_make(self->times, count);
}

/* Bisects the file itself: any offset leads to the next zstd frame. */
struct line_address segments_search(const struct segment_extent *extent, struct lines *lines,
				    uint64_t time_ns)
{
	struct line_address low = extent->start;
	off_t high = MIN(extent->end.zstd_start, zstd_file_size(lines->file));
	struct stamp stamp;

	while (high - low.zstd_start > 1) {
		off_t middle = low.zstd_start + (high - low.zstd_start) / 2;

		if (stamp_at(lines, middle, &stamp) && stamp.address.zstd_start < high &&
		    stamp.time_ns < time_ns)
			low = stamp.address;
		else
			high = middle;
	}
	lines_seek(lines, low);
	while (next_stamp(lines, &stamp) && line_address_before(stamp.address, extent->end))
		if (stamp.time_ns >= time_ns)
			return stamp.address;
	return extent->end;
}

void segments_free(struct segments *self)
{
	free(self->times);
	free(self->extents);
}
