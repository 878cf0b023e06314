#include "sources/recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "sources/recording/codec.h"
#include "sources/recording/segments.h"

#define FIRST_FRAME_WITHIN ((off_t)1 << 20)

/* The memory for a frame's rows: this much, and more for each byte that it has in the file. */
#define ROWS_MEMORY ((size_t)16 << 20)
#define ROWS_MEMORY_PER_BYTE 4096

struct reader {
	struct source source;
	struct file_facts facts; /* unused in one that was opened again */
	const char *path;
	struct lines lines;
	struct segments segments; /* found when first needed */
	size_t segment;		  /* the one that it is in */
	json_t *head;		  /* of the last frame's line */
	struct layout *layout;	  /* shared while the set stays the same */
	struct sleepers sleepers; /* the last that were listed in full, or looked for */
	bool listed_sleepers;	  /* the last frame has all of them, from such lists */
	struct known_listings listings;
	char **metrics;
	size_t metric_count;
	bool heads_only;
	char machine[256];
	json_t *header; /* the first line, if it is one */
	struct error warning;
	off_t warned_of; /* the end of the last skipped bytes that were warned of */
};

static uint64_t version_of(const json_t *line)
{
	return json_value_count(json_object_get(line, "version"));
}

static enum line_type type_of(const json_t *line)
{
	return line_type_of(json_object_get(line, "type"));
}

static size_t memory_for_rows(const struct reader *self)
{
	return ROWS_MEMORY +
	       ROWS_MEMORY_PER_BYTE * (size_t)(self->lines.current.end - self->lines.current.start);
}

static struct frame *decode(struct reader *self, const struct parsed_line *line,
			    struct sleepers_change *sleepers, struct error *error)
{
	const json_t *set = json_object_get(line->head, "set");

	if (version_of(line->head) != RECORDING_VERSION || type_of(line->head) != LINE_FRAME) {
		error_fail(error, version_of(line->head) > RECORDING_VERSION
					  ? "it is of a newer version"
					  : "it is not an interval");
		return NULL;
	}

	struct layout *layout = self->layout && json_equal(set, json_object_get(self->head, "set"))
					? layout_ref(self->layout)
					: decode_layout(set, self->metrics, self->metric_count);
	struct frame *frame =
		layout ? decode_frame(line, layout, memory_for_rows(self), sleepers, error) : NULL;

	if (!layout)
		error_fail(error, "its set of events is malformed");
	layout_unref(frame ? self->layout : layout);
	if (frame) {
		json_decref(self->head);
		self->head = json_incref(line->head);
		self->layout = layout;
		frame->position =
			time_segment_position(&self->segments.times[self->segment], frame->time_ns);
	}
	return frame;
}

static void warn_of_gap(struct reader *self, const struct frame *frame)
{
	char time[NUMBER_TEXT];

	error_fail(&self->warning, "%s: %" PRIu64 " interval%s before %s could not be recorded",
		   self->path, frame->missed_intervals, text_plural(frame->missed_intervals),
		   number_local_time(time, frame->time_ns, true));
}

struct detour {
	struct line_address address;
	struct skipped_bytes skipped;
};

/* Goes to the first line at or after a time. Call come_back() either way. */
static bool visit_line(struct reader *self, uint64_t time_ns, struct detour *from,
		       struct parsed_line *line)
{
	*from = (struct detour){ lines_address(&self->lines), self->lines.skipped };
	lines_seek(&self->lines,
		   segments_search(&self->segments.extents[self->segment], &self->lines, time_ns));
	return lines_next(&self->lines) && decode_line(lines_text(&self->lines), line);
}

static void come_back(struct reader *self, const struct detour *from)
{
	lines_seek(&self->lines, from->address);
	lines_next(&self->lines);
	self->lines.skipped = from->skipped;
}

static void fetch_listings(void *context, uint64_t time_ns)
{
	struct reader *self = context;
	struct parsed_line line = { 0 };
	struct detour from;

	if (visit_line(self, time_ns, &from, &line) && line.lists[LIST_LISTINGS].start)
		known_listings_learn(&self->listings, line.lists[LIST_LISTINGS],
				     memory_for_rows(self));
	json_decref(line.head);
	come_back(self, &from);
}

/* Reads the sleepers that the line of this time lists, if it is there, and comes back. */
static void fetch_sleepers(struct reader *self, uint64_t time_ns)
{
	struct detour from;
	struct sleepers_change change = { 0 };
	struct parsed_line line = { 0 };
	struct frame *frame = NULL;
	struct error ignored;

	if (visit_line(self, time_ns, &from, &line) &&
	    json_equal(json_object_get(line.head, "set"), json_object_get(self->head, "set")))
		frame = decode_frame(&line, self->layout, memory_for_rows(self), &change, &ignored);
	sleepers_clear(&self->sleepers);
	if (frame && frame->time_ns == time_ns && line.lists[LIST_SLEEPERS].start &&
	    !change.from_ns)
		sleepers_note(&self->sleepers, frame, &change);
	self->sleepers.time_ns = time_ns;
	frame_unref(frame);
	sleepers_change_free(&change);
	json_decref(line.head);
	come_back(self, &from);
}

static void add_sleepers(struct reader *self, struct frame *frame,
			 const struct sleepers_change *change)
{
	if (!change->from_ns)
		sleepers_note(&self->sleepers, frame, change);
	else if (self->sleepers.time_ns != change->from_ns ||
		 (self->sleepers.layout && self->sleepers.layout != frame->layout))
		fetch_sleepers(self, change->from_ns);
	self->listed_sleepers = sleepers_restore(&self->sleepers, change, frame);
	frame->lacks_sleepers = !self->listed_sleepers;
}

/* Returns the frame on the current line, or NULL if it has none. */
static struct frame *read_line(struct reader *self)
{
	struct json_text text = lines_text(&self->lines);
	struct frame *frame = NULL;
	struct sleepers_change sleepers = { 0 };
	struct parsed_line line;
	struct error error = { 0 };

	if (strspn(text.start, " \t\r\n") >= text.length)
		return NULL;

	bool parsed = decode_line(text, &line);

	for (enum line_list list = 0; self->heads_only && list < LIST_COUNT; list++)
		line.lists[list] = (struct json_text){ "[]", strlen("[]") };
	if (!parsed)
		error_fail(&error, "it is not an interval");
	else if (type_of(line.head) != LINE_HEADER)
		frame = decode(self, &line, &sleepers, &error);
	if (frame && frame->profile && line.lists[LIST_LISTINGS].start && !self->heads_only)
		frame->profile->listings =
			decode_listings(&self->listings, line.lists[LIST_LISTINGS],
					memory_for_rows(self), fetch_listings, self);
	self->listed_sleepers = false;
	if (frame && line.lists[LIST_SLEEPERS].start && !self->heads_only)
		add_sleepers(self, frame, &sleepers);
	sleepers_change_free(&sleepers);
	json_decref(line.head);
	if (error.kind)
		error_fail(&self->warning, "%s: skipped a line in the frame at offset %lld: %s",
			   self->path, (long long)self->lines.current.start, error.text);
	else if (frame && frame->missed_intervals)
		warn_of_gap(self, frame);
	return frame;
}

static void warn_of_skipped_bytes(struct reader *self)
{
	const struct skipped_bytes *skipped = &self->lines.skipped;

	if (!skipped->to || skipped->to == self->warned_of)
		return;
	self->warned_of = skipped->to;
	error_fail(&self->warning, "%s: skipped %lld bytes at offset %lld: %s", self->path,
		   (long long)(skipped->to - skipped->from), (long long)skipped->from,
		   skipped->oversized ? "a frame decodes beyond the limit of 64 MiB"
				      : "a frame is torn or damaged");
}

/* Moves to the next or previous line in the order of playing. */
static bool step_line(struct reader *self, bool forward)
{
	for (;;) {
		const struct segment_extent *extent = &self->segments.extents[self->segment];

		self->lines.skipped = (struct skipped_bytes){ 0 };

		bool found = forward ? lines_next(&self->lines) &&
					       line_address_before(lines_address(&self->lines),
								   extent->end)
				     : lines_previous(&self->lines) &&
					       !line_address_before(lines_address(&self->lines),
								    extent->start);

		warn_of_skipped_bytes(self);
		if (found || self->segment == (forward ? self->segments.span.count - 1 : 0))
			return found;
		self->segment = forward ? self->segment + 1 : self->segment - 1;
		extent = &self->segments.extents[self->segment];
		lines_seek(&self->lines, forward ? extent->start : extent->end);
	}
}

static const struct timespan *find_span(struct reader *self)
{
	if (!self->segments.times) {
		segments_find(&self->segments, &self->lines);
		lines_seek(&self->lines, self->segments.extents[0].start);
	}
	return &self->segments.span;
}

static struct frame *step(struct reader *self, bool forward)
{
	find_span(self);

	struct line_address address = lines_address(&self->lines);
	bool on_line = self->lines.start < self->lines.end;
	size_t segment = self->segment;

	while (step_line(self, forward)) {
		struct frame *frame = read_line(self);

		if (frame)
			return frame;
	}
	self->segment = segment;
	lines_seek(&self->lines, address);
	if (on_line)
		lines_next(&self->lines);
	return NULL;
}

static struct frame *next(struct source *source)
{
	return step((struct reader *)source, true);
}

static struct frame *previous(struct source *source)
{
	return step((struct reader *)source, false);
}

static void seek(struct source *source, uint64_t position)
{
	struct reader *self = (struct reader *)source;
	const struct timespan *span = find_span(self);

	self->segment = timespan_find(span, position);
	self->warned_of = 0;

	const struct time_segment *times = &span->segments[self->segment];
	const struct segment_extent *extent = &self->segments.extents[self->segment];

	lines_seek(&self->lines, position <= times->position
					 ? extent->start
					 : segments_search(extent, &self->lines,
							   time_segment_time(times, position)));
}

/* Says what to do with a file that was unpacked, or edited into another shape. */
static bool refuse(const struct reader *self, const char *start, struct error *error)
{
	if (!self->lines.current.text && *start == '{')
		return error_fail(error,
				  "%s is not a pmtop recording; if it is an unpacked one, compress "
				  "it with zstd",
				  self->path);
	if (text_starts(start, "{\n") || text_starts(start, "{\r\n"))
		return error_fail(error,
				  "%s is not a pmtop recording, which has one object a line; if jq "
				  "wrote it, use jq -c",
				  self->path);
	return error_fail(error, "%s is not a pmtop recording; make one with pmtop -w FILE",
			  self->path);
}

static bool check_start(struct reader *self, int fd, struct error *error)
{
	const char *hostname = "", *kernel = "", *cpu = "";
	struct parsed_line line = { 0 };
	bool oversized = false;
	char first[2] = "";

	if (!zstd_file_after(self->lines.file, 0, FIRST_FRAME_WITHIN, &self->lines.current,
			     &oversized)) {
		if (oversized)
			return error_fail(
				error,
				"%s is not a pmtop recording: its frame decodes beyond the limit "
				"of 64 MiB; compress it in parts, with split -C and zstd",
				self->path);
		return refuse(self, pread(fd, first, 1, 0) == 1 ? first : "", error);
	}

	bool parsed = lines_next(&self->lines) && decode_line(lines_text(&self->lines), &line);
	uint64_t version = parsed && type_of(line.head) != LINE_OTHER ? version_of(line.head) : 0;

	if (!json_unpack(line.head, "{s:{s:s,s:s,s:s}}", "machine", "host", &hostname, "kernel",
			 &kernel, "cpu", &cpu))
		snprintf(self->machine, sizeof(self->machine), "%s, Linux %s, %s", hostname, kernel,
			 cpu);
	self->header = parsed && type_of(line.head) == LINE_HEADER ? json_incref(line.head) : NULL;
	text_clean(self->machine);
	json_decref(line.head);
	if (version > RECORDING_VERSION)
		return error_fail(error,
				  "%s is a recording of version %" PRIu64
				  ", newer than the %d that this pmtop reads; upgrade pmtop",
				  self->path, version, RECORDING_VERSION);
	return version > 0 || refuse(self, self->lines.current.text, error);
}

static void destroy(struct source *source)
{
	struct reader *self = (struct reader *)source;

	for (size_t i = 0; i < self->metric_count; i++)
		free(self->metrics[i]);
	lines_free(&self->lines);
	segments_free(&self->segments);
	sleepers_clear(&self->sleepers);
	known_listings_clear(&self->listings);
	json_decref(self->head);
	layout_unref(self->layout);
	free(self->metrics);
	json_decref(self->header);
	free(self);
}

static struct source *open_again(const struct source *source)
{
	const struct reader *self = (const struct reader *)source;
	struct reader again = { *source, .path = self->path,
				.lines.file = zstd_file_copy(self->lines.file) };

	return again.lines.file ? xmemdup(&again, sizeof(again)) : NULL;
}

static void add_metric(struct source *source, const char *definition)
{
	struct reader *self = (struct reader *)source;

	APPEND(self->metrics, self->metric_count, xstrdup(definition));
	layout_unref(self->layout);
	self->layout = NULL;
}

static struct recorded_target target(const struct source *source, const struct frame *frame)
{
	return decode_target(json_object_get(((const struct reader *)source)->head, "target"),
			     frame);
}

static void skip_rows(struct source *source)
{
	((struct reader *)source)->heads_only = true;
}

static void restore_view(const struct source *source, struct settings *view)
{
	decode_view(((const struct reader *)source)->head, view);
}

static struct recorded_line recorded_line(const struct source *source)
{
	const struct reader *self = (const struct reader *)source;
	struct json_text text = lines_text(&self->lines);

	return (struct recorded_line){ text.start, text.length, self->listed_sleepers };
}

static bool take_warning(struct source *source, struct error *warning)
{
	struct reader *self = (struct reader *)source;

	*warning = self->warning;
	self->warning.kind = ERROR_NONE;
	return warning->kind;
}

static struct reader *open_path(const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0) {
		error_fail(error, "cannot read %s: %s; check the path and its permissions", path,
			   strerror(errno));
		return NULL;
	}

	struct reader *self = xcalloc(1, sizeof(*self));

	self->path = path;
	self->lines.file = zstd_file_new(fd);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		error_fail(
			error,
			"%s is not a regular file, which replay needs to seek in; save it to one",
			path);
	else if (check_start(self, fd, error))
		return self;
	destroy(&self->source);
	return NULL;
}

bool reader_check(const char *path, struct error *error)
{
	struct reader *self = open_path(path, error);

	if (!self)
		return false;
	destroy(&self->source);
	return true;
}

struct source *reader_open(const char *path, struct error *error)
{
	struct reader *self = open_path(path, error);

	if (!self)
		return NULL;

	const json_t *machine = json_object_get(self->header, "machine");

	self->facts = (struct file_facts){
		.span = *find_span(self),
		.machine = self->machine,
		.cpu_id = json_string_value(json_object_get(machine, "cpu")),
		.machine_json = machine,
		.lacks_start = json_is_true(json_object_get(self->header, "excerpt")),
	};
	self->source = (struct source){ .next = next,
					.free = destroy,
					.take_warning = take_warning,
					.file = &self->facts,
					.seek = seek,
					.previous = previous,
					.add_metric = add_metric,
					.open_again = open_again,
					.target = target,
					.skip_rows = skip_rows,
					.restore_view = restore_view,
					.recorded_line = recorded_line,
					.has_totals = true };
	return &self->source;
}
