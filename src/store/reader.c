#include "pmtop/store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/store/codec.h"
#include "pmtop/store/zstd_file.h"

#define FIRST_FRAME_WITHIN ((off_t)1 << 20)

struct reader {
	const char *path;
	struct zstd_file *file;
	struct zstd_frame current;
	size_t line, line_end; /* in the zstd frame. They are equal between two lines */
	json_t *json;	       /* of the last frame */
	struct layout *layout; /* shared while the set stays the same */
	char **metrics;
	size_t metric_count;
	char machine[256];
	struct error warning;
	off_t warned_up_to;
};

static void enter(struct reader *self, struct zstd_frame zstd_frame, bool at_start)
{
	free(self->current.text);
	self->current = zstd_frame;
	self->line = self->line_end = at_start ? 0 : zstd_frame.length;
}

static void warn_of_gap(struct reader *self, off_t from, off_t to, bool oversized)
{
	if (from >= to || to <= self->warned_up_to)
		return;
	self->warned_up_to = to;
	error_fail(&self->warning, "%s: skipped %lld bytes at offset %lld: %s", self->path,
		   (long long)(to - from), (long long)from,
		   oversized ? "a frame decodes beyond the limit of 64 MiB"
			     : "a frame is torn or damaged");
}

static bool next_line(struct reader *self)
{
	while (self->line_end >= self->current.length) {
		off_t size = zstd_file_size(self->file);
		struct zstd_frame zstd_frame;
		bool oversized = false, found = zstd_file_after(self->file, self->current.end, size,
								&zstd_frame, &oversized);

		warn_of_gap(self, self->current.end, found ? zstd_frame.start : size, oversized);
		if (!found)
			return false;
		enter(self, zstd_frame, true);
	}

	const char *newline = memchr(self->current.text + self->line_end, '\n',
				     self->current.length - self->line_end);

	self->line = self->line_end;
	self->line_end =
		newline ? (size_t)(newline + 1 - self->current.text) : self->current.length;
	return true;
}

static bool previous_line(struct reader *self)
{
	struct zstd_frame zstd_frame;

	while (!self->line) {
		if (!zstd_file_before(self->file, self->current.start, &zstd_frame))
			return false;
		enter(self, zstd_frame, false);
	}

	const char *newline = memrchr(self->current.text, '\n', self->line - 1);

	self->line_end = self->line;
	self->line = newline ? (size_t)(newline + 1 - self->current.text) : 0;
	return true;
}

static json_t *parse_line(const struct reader *self)
{
	return json_loadb(self->current.text + self->line, self->line_end - self->line, 0, NULL);
}

static json_int_t version_of(const json_t *line)
{
	return json_integer_value(json_object_get(line, "version"));
}

static bool is_type(const json_t *line, const char *type)
{
	return text_equal(json_string_value(json_object_get(line, "type")), type);
}

static bool holds_frame(const json_t *line)
{
	return is_type(line, "interval") || is_type(line, "summary");
}

/* Takes over the line. */
static struct frame *to_frame(struct reader *self, json_t *line)
{
	const json_t *set = json_object_get(line, "set");
	struct layout *layout = NULL;

	if (version_of(line) == RECORDING_VERSION && holds_frame(line))
		layout = self->layout && json_equal(set, json_object_get(self->json, "set"))
				 ? layout_ref(self->layout)
				 : decode_layout(set, self->metrics, self->metric_count);

	struct frame *frame = layout ? decode_frame(line, layout) : NULL;

	if (!frame && !is_type(line, "header"))
		error_fail(&self->warning, "%s: skipped a line in the frame at offset %lld: %s",
			   self->path, (long long)self->current.start,
			   version_of(line) > RECORDING_VERSION ? "it is of a newer version"
								: "it is not an interval");
	json_decref(frame ? self->json : line);
	layout_unref(frame ? self->layout : layout);
	if (frame) {
		self->json = line;
		self->layout = layout;
	}
	return frame;
}

struct frame *reader_step(struct reader *self, bool forward)
{
	off_t start = self->current.start;
	size_t line = self->line, line_end = self->line_end;
	bool placed = self->current.text, ignored;
	struct zstd_frame zstd_frame;

	while (forward ? next_line(self) : previous_line(self)) {
		struct frame *frame = to_frame(self, parse_line(self));

		if (frame)
			return frame;
	}
	if (!placed) {
		enter(self, (struct zstd_frame){ .start = start, .end = start }, true);
	} else if (zstd_file_after(self->file, start, start + 1, &zstd_frame, &ignored)) {
		enter(self, zstd_frame, true);
		self->line = MIN(line, zstd_frame.length);
		self->line_end = MIN(line_end, zstd_frame.length);
	}
	return NULL;
}

static void stand_at(struct reader *self, off_t offset)
{
	enter(self, (struct zstd_frame){ .start = offset, .end = offset }, true);
}

/* Moves on to the next frame's line, and gives its time. */
static bool next_time(struct reader *self, uint64_t *time_ns)
{
	for (bool found = false; next_line(self);) {
		json_t *line = parse_line(self);

		found = holds_frame(line);
		*time_ns = (uint64_t)json_integer_value(json_object_get(line, "time_ns"));
		json_decref(line);
		if (found)
			return true;
	}
	return false;
}

/* Bisects the file itself: any offset leads to the next zstd frame. */
void reader_seek(struct reader *self, uint64_t time_ns)
{
	struct error warning = self->warning;
	off_t low = 0, high = zstd_file_size(self->file), warned_up_to = self->warned_up_to;
	uint64_t found_ns;

	while (time_ns && high - low > 1) {
		off_t middle = low + (high - low) / 2;

		stand_at(self, middle);
		if (next_time(self, &found_ns) && self->current.start < high && found_ns < time_ns)
			low = self->current.start;
		else
			high = middle;
	}
	stand_at(self, low);
	while (time_ns) {
		bool found = next_time(self, &found_ns);

		if (!found || found_ns >= time_ns) {
			self->line = self->line_end = found ? self->line : self->line_end;
			break;
		}
	}
	self->warning = warning;
	self->warned_up_to = warned_up_to;
}

static bool check_start(struct reader *self, struct error *error)
{
	const char *host = "", *kernel = "", *cpu = "";
	struct zstd_frame zstd_frame;
	bool oversized = false;

	if (!zstd_file_after(self->file, 0, FIRST_FRAME_WITHIN, &zstd_frame, &oversized))
		return error_fail(
			error, "%s is not a pmtop recording%s; make one with pmtop -w FILE",
			self->path,
			oversized ? ": its frame decodes beyond the limit of 64 MiB" : "");
	enter(self, zstd_frame, true);

	json_t *line = next_line(self) ? parse_line(self) : NULL;
	json_int_t version = is_type(line, "header") || holds_frame(line) ? version_of(line) : 0;

	if (!json_unpack(line, "{s:{s:s,s:s,s:s}}", "machine", "host", &host, "kernel", &kernel,
			 "cpu", &cpu))
		snprintf(self->machine, sizeof(self->machine), "%s, Linux %s, %s", host, kernel,
			 cpu);
	text_clean(self->machine);
	json_decref(line);
	stand_at(self, 0);
	if (version > RECORDING_VERSION)
		return error_fail(error,
				  "%s is a recording of version %lld, newer than the %d that this "
				  "pmtop reads; upgrade pmtop",
				  self->path, (long long)version, RECORDING_VERSION);
	return version > 0 ||
	       error_fail(error, "%s is not a pmtop recording; make one with pmtop -w FILE",
			  self->path);
}

struct reader *reader_new(const char *path, struct error *error)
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
	self->file = zstd_file_new(fd);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		error_fail(
			error,
			"%s is not a regular file, which replay needs to seek in; save it to one",
			path);
	else if (check_start(self, error))
		return self;
	reader_free(self);
	return NULL;
}

void reader_free(struct reader *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->metric_count; i++)
		free(self->metrics[i]);
	zstd_file_free(self->file);
	json_decref(self->json);
	layout_unref(self->layout);
	free(self->current.text);
	free(self->metrics);
	free(self);
}

const char *reader_machine(const struct reader *self)
{
	return self->machine;
}

void reader_add_metric(struct reader *self, const char *definition)
{
	APPEND(self->metrics, self->metric_count, xstrdup(definition));
	layout_unref(self->layout);
	self->layout = NULL;
}

void reader_view(const struct reader *self, struct settings *view)
{
	decode_view(self->json, view);
}

bool reader_warning(struct reader *self, struct error *warning)
{
	*warning = self->warning;
	self->warning.kind = ERROR_NONE;
	return warning->kind;
}
