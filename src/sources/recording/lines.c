#include "sources/recording/lines.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"

static void enter(struct lines *self, struct zstd_frame frame, size_t offset)
{
	free(self->current.text);
	self->current = frame;
	self->start = self->end = MIN(offset, frame.length);
}

void lines_free(struct lines *self)
{
	free(self->current.text);
	zstd_file_free(self->file);
}

bool lines_next(struct lines *self)
{
	while (self->end >= self->current.length) {
		off_t from = self->current.end, size = zstd_file_size(self->file);
		struct zstd_frame frame;
		bool oversized = false,
		     found = zstd_file_after(self->file, from, size, &frame, &oversized);

		if (from < (found ? frame.start : size))
			self->skipped = (struct skipped_bytes){ from, found ? frame.start : size,
								oversized };
		if (!found)
			return false;
		enter(self, frame, 0);
	}

	const char *newline =
		memchr(self->current.text + self->end, '\n', self->current.length - self->end);

	self->start = self->end;
	self->end = newline ? (size_t)(newline + 1 - self->current.text) : self->current.length;
	return true;
}

bool lines_previous(struct lines *self)
{
	struct zstd_frame frame;

	while (!self->start) {
		if (!zstd_file_before(self->file, self->current.start, &frame))
			return false;
		enter(self, frame, SIZE_MAX);
	}

	const char *newline = memrchr(self->current.text, '\n', self->start - 1);

	self->end = self->start;
	self->start = newline ? (size_t)(newline + 1 - self->current.text) : 0;
	return true;
}

struct json_text lines_text(const struct lines *self)
{
	const char *start = self->current.text + self->start;
	size_t mark = text_byte_order_mark(start);

	return (struct json_text){ start + mark, self->end - self->start - mark };
}

struct line_address lines_address(const struct lines *self)
{
	return (struct line_address){ self->current.start, self->start };
}

void lines_seek(struct lines *self, struct line_address address)
{
	off_t at = MIN(address.zstd_start, zstd_file_size(self->file));
	struct zstd_frame frame = { .start = at, .end = at };
	bool ignored;

	if (self->current.text && self->current.start == at) {
		self->start = self->end = MIN(address.offset, self->current.length);
		return;
	}
	if (address.offset)
		zstd_file_after(self->file, at, at + 1, &frame, &ignored);
	enter(self, frame, address.offset);
}

bool line_address_before(struct line_address a, struct line_address b)
{
	return a.zstd_start < b.zstd_start || (a.zstd_start == b.zstd_start && a.offset < b.offset);
}
