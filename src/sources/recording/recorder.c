#include "pmtop/sources/recording/recorder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/recording/codec.h"
#include "sources/recording/record_file.h"
#include "sources/recording/zstd_file.h"

#define COMPRESSION_LEVEL 1

struct recorder {
	struct recorder_options options;
	ZSTD_CCtx *encoder;
	struct record_file file;
	bool has_header; /* of this run */
	bool has_frames; /* of any run */
	bool misplaced;	 /* the file has been moved, and no new one can be made */
	bool oversized;	 /* the last rotation failed */
	/* The last lines that are in order of time: where they start, and their first and last
	 * times. */
	uint64_t ordered_from, ordered_since_ns, last_ns;
	struct sleepers sleepers;	/* as they were last listed in full among those lines */
	struct sleepers_change change;	/* of the line that is being written */
	struct known_listings listings; /* that those lines have */
	uint64_t missed, all_missed;	/* frames: since the last one that was written, and ever */
	struct error failure, warning;
};

struct compressed {
	char *bytes; /* NULL for a line that is too long for a reader to accept */
	size_t size;
};

/* Takes over the line. */
static struct compressed compress_line(struct recorder *self, char *line, size_t length)
{
	size_t bound = ZSTD_compressBound(length);
	char *bytes = length <= ZSTD_FRAME_TEXT_MAX ? xresize(NULL, bound, 1) : NULL;
	size_t size = bytes ? ZSTD_compress2(self->encoder, bytes, bound, line, length) : 0;

	free(line);
	if (!ZSTD_isError(size))
		return (struct compressed){ bytes, size };
	free(bytes);
	return (struct compressed){ 0 };
}

/* Takes over the bytes. */
static bool append(struct recorder *self, struct compressed line, struct error *error)
{
	bool written = line.bytes ? record_file_append(&self->file, line.bytes, line.size, error)
				  : error_fail(error,
					       "cannot record to %s: an interval is over the limit "
					       "of 64 MiB; record fewer tasks or events",
					       self->file.path);

	free(line.bytes);
	return written;
}

static json_t *describe_machine(const struct recorder_options *options)
{
	struct utsname system = { 0 };

	if (!options->cpu_id)
		return json_deep_copy(options->machine);
	uname(&system);
	return json_pack("{s:s,s:s,s:s,s:s,s:i}", "host", text_clean(system.nodename), "kernel",
			 text_clean(system.release), "architecture", text_clean(system.machine),
			 "cpu", options->cpu_id, "cpus", (int)sysconf(_SC_NPROCESSORS_ONLN));
}

static bool write_header(struct recorder *self, struct error *error)
{
	size_t length;
	char *line;
	FILE *file = xmemstream(&line, &length);
	json_t *header = json_pack("{s:s,s:s,s:i,s:s,s:o*,s:o*}", "type", "header", "format",
				   "pmtop-recording", "version", RECORDING_VERSION, "pmtop",
				   PACKAGE_VERSION, "machine", describe_machine(&self->options),
				   "excerpt", self->options.lacks_start ? json_true() : NULL);

	value_print(file, "", header, 0);
	fputc('\n', file);
	fclose(file);
	self->has_frames = self->file.size;
	self->ordered_since_ns = 0;
	self->has_header = append(self, compress_line(self, line, length), error);
	return self->has_header;
}

static bool open_file(struct recorder *self, bool append, struct error *error)
{
	if (!record_file_open(&self->file, append, error))
		return false;
	self->has_header = self->misplaced = false;
	return true;
}

struct recorder *recorder_new(const struct recorder_options *options, struct error *error)
{
	struct recorder *self = xcalloc(1, sizeof(*self));

	*self = (struct recorder){ .options = *options,
				   .encoder = ZSTD_createCCtx(),
				   .file = { .path = options->path, .fd = -1 } };
	ZSTD_CCtx_setParameter(self->encoder, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(self->encoder, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	if ((!options->max_size ||
	     record_file_may_rotate(&self->file, options->keep, options->append, error)) &&
	    open_file(self, options->append, error) && write_header(self, error))
		return self;
	recorder_free(self);
	return NULL;
}

void recorder_free(struct recorder *self)
{
	if (!self)
		return;
	if (!self->has_frames && !self->options.append)
		record_file_remove(&self->file);
	record_file_drop_lone_header(&self->file);
	record_file_close(&self->file);
	sleepers_clear(&self->sleepers);
	sleepers_change_free(&self->change);
	known_listings_clear(&self->listings);
	ZSTD_freeCCtx(self->encoder);
	free(self);
}

/* Makes sure that there is a file with a header, whatever has been done to the last one. */
static bool prepare_file(struct recorder *self, struct error *error)
{
	const char *path = self->file.path;
	bool was_open = self->file.fd >= 0;
	enum record_file_state state = record_file_check(&self->file);

	if (state == RECORD_FILE_INTACT) {
		self->misplaced = false;
	} else if (state == RECORD_FILE_RESIZED) {
		error_fail(&self->warning,
			   "%s was truncated or written to by another program; the recording goes "
			   "on at its end",
			   path);
		self->has_header = false;
	} else if (open_file(self, true, error)) {
		if (was_open)
			error_fail(&self->warning,
				   "%s was removed or renamed; the recording goes on in a new file "
				   "of that name",
				   path);
	} else if (state == RECORD_FILE_GONE) {
		return false;
	} else if (!self->misplaced) {
		self->misplaced = true;
		self->warning = *error;
		error_prefix(&self->warning,
			     "the recording was moved, and goes on under its new name: ");
	}
	return self->has_header || write_header(self, error);
}

static const struct listings *listings_in(const struct frame *frame)
{
	return frame->profile ? frame->profile->listings : NULL;
}

static void note_written(struct recorder *self, const struct frame *frame)
{
	sleepers_note(&self->sleepers, frame, &self->change);
	known_listings_note(&self->listings, listings_in(frame), frame->time_ns);
	self->has_frames = true;
}

/* `sleepers` selects those to list apart from the rows; it is NULL for no such list. */
static struct line_place next_place(struct recorder *self, const struct frame *frame,
				    const struct selection *sleepers)
{
	uint64_t time_ns = frame->time_ns;

	/* The clock can be set back. */
	if (!self->ordered_since_ns || time_ns < self->last_ns) {
		self->ordered_from = self->file.size;
		self->ordered_since_ns = time_ns;
		sleepers_clear(&self->sleepers);
		known_listings_clear(&self->listings);
	}
	self->last_ns = time_ns;
	sleepers_change_free(&self->change);
	if (sleepers)
		self->change = sleepers_compare(&self->sleepers, frame, sleepers);
	return (struct line_place){ self->missed,	    self->file.size - self->ordered_from,
				    self->ordered_since_ns, sleepers ? &self->change : NULL,
				    self->options.target,   listings_in(frame),
				    &self->listings };
}

static struct compressed compress_frame(struct recorder *self, const struct frame *frame,
					const struct settings *view)
{
	bool apart = !rows_have_sleepers(view) && !frame->profile && !frame_is_summary(frame);
	struct line_place place = next_place(self, frame, apart ? &view->selection : NULL);
	size_t length;
	char *line;
	FILE *file = xmemstream(&line, &length);

	encode_frame(file, frame, view, &place);
	fclose(file);
	return compress_line(self, line, length);
}

/* If it fails, a file that is too large is better than a gap. */
static bool rotate(struct recorder *self)
{
	struct error error;
	bool rotated =
		!self->misplaced && record_file_rotate(&self->file, self->options.keep, &error);

	if (!rotated && !self->misplaced && !self->oversized) {
		self->warning = error;
		error_prefix(&self->warning, "the recording grows past --max-size: ");
	}
	self->oversized = !rotated;
	return rotated;
}

static bool write_frame(struct recorder *self, const struct frame *frame,
			const struct settings *view, struct error *error)
{
	if (!prepare_file(self, error))
		return false;

	uint64_t size = self->file.size;
	struct compressed line = compress_frame(self, frame, view);

	/* That takes long enough for the file to be truncated meanwhile, and lose its header. */
	if (!prepare_file(self, error)) {
		free(line.bytes);
		return false;
	}
	if (self->file.size != size) {
		free(line.bytes);
		line = compress_frame(self, frame, view);
	}

	bool full = self->options.max_size && self->has_frames &&
		    self->file.size + line.size > self->options.max_size;

	if (!full || !rotate(self))
		return append(self, line, error);
	free(line.bytes);
	return prepare_file(self, error) && append(self, compress_frame(self, frame, view), error);
}

bool recorder_write(struct recorder *self, const struct frame *frame, const struct settings *view)
{
	struct error error;

	if (write_frame(self, frame, view, &error)) {
		if (self->missed)
			error_fail(&self->warning,
				   "recording to %s again, after a gap of %" PRIu64 " interval%s",
				   self->file.path, self->missed, text_plural(self->missed));
		note_written(self, frame);
		self->missed = 0;
		return true;
	}
	if (!self->missed || self->options.repeat_warnings ||
	    !text_equal(error.text, self->failure.text)) {
		self->warning = self->failure = error;
		error_prefix(&self->warning, "trying again at each refresh: ");
	}
	self->missed++;
	self->all_missed++;
	return false;
}

bool recorder_copy(struct recorder *self, struct json_text line, const struct frame *frame,
		   bool list_sleepers, struct error *error)
{
	if (!prepare_file(self, error))
		return false;

	struct line_place place =
		next_place(self, frame, list_sleepers ? &(struct selection){ 0 } : NULL);
	size_t length;
	char *text;
	FILE *file = xmemstream(&text, &length);

	encode_copy(file, line, &place);
	fclose(file);
	if (!append(self, compress_line(self, text, length), error))
		return false;
	note_written(self, frame);
	return true;
}

bool recorder_take_warning(struct recorder *self, struct error *warning)
{
	*warning = self->warning;
	self->warning.kind = ERROR_NONE;
	return warning->kind;
}

bool recorder_check_complete(const struct recorder *self, struct error *error)
{
	if (!self->all_missed)
		return true;
	*error = self->failure;
	return error_prefix(error, "%" PRIu64 " interval%s lost: ", self->all_missed,
			    self->all_missed == 1 ? " was" : "s were");
}
