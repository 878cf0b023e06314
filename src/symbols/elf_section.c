#include "symbols/elf_section.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "pmtop/base/alloc.h"

#define INPUT_SIZE ((size_t)64 << 10)
#define PLAIN_BLOCKS_MIN 8
#define PLAIN_BLOCKS_MAX 256
#define BLOCKS_PER_CHECKPOINT 8 /* a checkpoint takes 40 KiB */

struct unpacker {
	z_stream zlib;
	ZSTD_DStream *zstd;
	/* Copies of zlib's state, to go back to. zstd has none, so all its blocks are kept. */
	z_stream **checkpoints;
	size_t checkpoint_count;
	size_t next;	/* the block that it gives next */
	uint64_t taken; /* of the packed bytes, those in `input` included */
	ZSTD_inBuffer input;
	uint8_t buffer[INPUT_SIZE];
};

static size_t block_count(const struct elf_section *self)
{
	return (size_t)((self->place.size + SECTION_BLOCK_SIZE - 1) / SECTION_BLOCK_SIZE);
}

static size_t block_size(const struct elf_section *self, size_t index)
{
	return (size_t)MIN(self->place.size - index * SECTION_BLOCK_SIZE, SECTION_BLOCK_SIZE);
}

struct elf_section *elf_section_new(struct target_file *file, const void *image,
				    struct section_place place)
{
	struct elf_section *self = xcalloc(1, sizeof(*self));

	*self = (struct elf_section){ .place = place,
				      .error = place.packing == PACKING_UNKNOWN ? -ENOTSUP : 0,
				      .file = file ? target_file_ref(file) : NULL,
				      .image = image };
	self->blocks = xcalloc(block_count(self), sizeof(*self->blocks));
	return self;
}

static void stop_reading(struct elf_section *self)
{
	struct unpacker *unpacker = self->unpacker;

	if (unpacker) {
		for (size_t i = 0; i < unpacker->checkpoint_count; i++) {
			inflateEnd(unpacker->checkpoints[i]);
			free(unpacker->checkpoints[i]);
		}
		free(unpacker->checkpoints);
		inflateEnd(&unpacker->zlib);
		ZSTD_freeDStream(unpacker->zstd);
		free(unpacker);
	}
	target_file_close(self->file);
	self->unpacker = NULL;
	self->file = NULL;
	self->image = NULL;
}

void elf_section_free(struct elf_section *self)
{
	if (!self)
		return;
	stop_reading(self);
	for (size_t i = 0; i < self->kept_count; i++)
		free(self->blocks[self->kept[i]]);
	free(self->blocks);
	free(self->kept);
	free(self);
}

static int read_stored(struct elf_section *self, void *bytes, size_t size, uint64_t offset)
{
	if (self->file)
		return target_file_read(self->file, bytes, size, self->place.offset + offset);
	memcpy(bytes, self->image + self->place.offset + offset, size);
	return 0;
}

/* A plain block is cheap to read again, and a packed one is not. */
static size_t kept_max(const struct elf_section *self)
{
	if (self->is_scattered || self->place.packing == PACKING_ZSTD)
		return SIZE_MAX;
	if (self->is_skimmed)
		return 1;
	if (self->place.packing == PACKING_NONE)
		return MIN(MAX(block_count(self) / 4, PLAIN_BLOCKS_MIN), PLAIN_BLOCKS_MAX);
	return SIZE_MAX;
}

/* It takes the place of the oldest, if no more may be kept. */
static void keep(struct elf_section *self, size_t index, uint8_t *block)
{
	self->blocks[index] = block;
	if (self->kept_count < kept_max(self)) {
		APPEND(self->kept, self->kept_count, index);
		return;
	}

	size_t *oldest = &self->kept[self->turn++ % self->kept_count];

	free(self->blocks[*oldest]);
	self->blocks[*oldest] = NULL;
	*oldest = index;
}

static int start_unpacking(struct elf_section *self)
{
	struct unpacker *unpacker = self->unpacker = xcalloc(1, sizeof(*unpacker));

	if (self->place.packing == PACKING_ZSTD)
		return (unpacker->zstd = ZSTD_createDStream()) ? 0 : -ENOMEM;
	/* The checksum comes at the end, after the blocks have been used. */
	return inflateInit(&unpacker->zlib) || inflateValidate(&unpacker->zlib, 0) ? -ENOMEM : 0;
}

static int save_checkpoint(struct unpacker *self)
{
	if (self->zstd || self->next != self->checkpoint_count * BLOCKS_PER_CHECKPOINT)
		return 0;

	z_stream *copy = xcalloc(1, sizeof(*copy));

	if (inflateCopy(copy, &self->zlib)) {
		free(copy);
		return -ENOMEM;
	}
	self->checkpoints = xgrow(self->checkpoints, self->checkpoint_count, sizeof(z_stream *));
	self->checkpoints[self->checkpoint_count++] = copy;
	return 0;
}

/* Goes to the last checkpoint before a block, unless it is nearer already. */
static int approach(struct unpacker *self, size_t index)
{
	if (!self->checkpoint_count)
		return 0;

	size_t nearest = MIN(index / BLOCKS_PER_CHECKPOINT, self->checkpoint_count - 1);

	if (self->next <= index && self->next >= nearest * BLOCKS_PER_CHECKPOINT)
		return 0;
	inflateEnd(&self->zlib);
	self->next = nearest * BLOCKS_PER_CHECKPOINT;
	self->taken = self->checkpoints[nearest]->total_in;
	self->input = (ZSTD_inBuffer){ 0 };
	return inflateCopy(&self->zlib, self->checkpoints[nearest]) ? -ENOMEM : 0;
}

static bool unpack_some(struct unpacker *self, ZSTD_outBuffer *out)
{
	if (self->zstd)
		return !ZSTD_isError(ZSTD_decompressStream(self->zstd, out, &self->input));
	self->zlib.next_in = self->buffer + self->input.pos;
	self->zlib.avail_in = (uInt)(self->input.size - self->input.pos);
	self->zlib.next_out = (Bytef *)out->dst + out->pos;
	self->zlib.avail_out = (uInt)(out->size - out->pos);

	int result = inflate(&self->zlib, Z_NO_FLUSH);

	self->input.pos = self->input.size - self->zlib.avail_in;
	out->pos = out->size - self->zlib.avail_out;
	return result == Z_OK || result == Z_STREAM_END;
}

static int unpack_next(struct elf_section *section, ZSTD_outBuffer out)
{
	struct unpacker *self = section->unpacker;
	int error = save_checkpoint(self);

	while (!error && out.pos < out.size) {
		if (self->input.pos == self->input.size) {
			size_t size = (size_t)MIN(section->place.stored - self->taken, INPUT_SIZE);

			self->input = (ZSTD_inBuffer){ self->buffer, size, 0 };
			error = read_stored(section, self->buffer, size, self->taken);
			self->taken += size;
		}

		size_t before = self->input.pos + out.pos;

		if (!error && (!unpack_some(self, &out) || self->input.pos + out.pos == before))
			error = -ENOEXEC;
	}
	self->next++;
	return error;
}

static int load_packed(struct elf_section *self, size_t wanted)
{
	int error = self->unpacker ? approach(self->unpacker, wanted) : start_unpacking(self);
	bool keeps_all = self->is_scattered || self->place.packing == PACKING_ZSTD;

	while (!error && self->unpacker->next <= wanted) {
		size_t index = self->unpacker->next, size = block_size(self, index);
		uint8_t *block = xresize(NULL, size, 1);

		error = unpack_next(self, (ZSTD_outBuffer){ block, size, 0 });
		if (!error && !self->blocks[index] && (keeps_all || index == wanted))
			keep(self, index, block);
		else
			free(block);
	}
	return error;
}

static int load_plain(struct elf_section *self, size_t index)
{
	uint8_t *block = xresize(NULL, block_size(self, index), 1);
	int error = read_stored(self, block, block_size(self, index), index * SECTION_BLOCK_SIZE);

	if (error)
		free(block);
	else
		keep(self, index, block);
	return error;
}

const uint8_t *elf_section_block(struct elf_section *self, uint64_t offset)
{
	size_t index = (size_t)(offset / SECTION_BLOCK_SIZE);

	if (!self->blocks[index] && !self->error)
		self->error = self->place.packing == PACKING_NONE ? load_plain(self, index)
								  : load_packed(self, index);
	return self->blocks[index];
}

void elf_section_read_whole(struct elf_section *self)
{
	self->is_scattered = true;
	for (uint64_t at = 0; at < self->place.size; at += SECTION_BLOCK_SIZE)
		elf_section_block(self, at);
	stop_reading(self);
}
