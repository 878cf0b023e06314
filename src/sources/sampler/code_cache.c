#include "sources/sampler/code_cache.h"

#include "pmtop/base/hash.h"

/* A file is opened again for each piece. */
#define PIECE_SIZE (UINT64_C(64) << 10)
#define PIECES_MAX 128
#define ADDRESSES_MAX 32768

struct piece {
	uint64_t start;
	bool readable;
	UT_hash_handle hh;
	unsigned char bytes[PIECE_SIZE];
};

struct known_address {
	uint64_t address;
	struct code_facts facts;
	UT_hash_handle hh;
};

struct code_cache {
	struct object *object;
	struct piece *pieces;
	struct known_address *addresses;
	UT_hash_handle hh;
};

static void forget(struct code_cache **cache, struct code_cache *code)
{
	HASH_DEL(*cache, code); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	HASH_FREE(code->pieces);
	HASH_FREE(code->addresses);
	object_unref(code->object);
	free(code);
}

void code_cache_free(struct code_cache **cache)
{
	while (*cache)
		forget(cache, *cache); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

static struct code_cache *code_of(struct code_cache **cache, struct object *object)
{
	struct code_cache *code;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND_PTR(*cache, &object, code);
	if (!code) {
		code = xcalloc(1, sizeof(*code));
		code->object = object_ref(object);
		HASH_ADD_PTR(*cache, object, code);
	}
	return code;
}

/* Pieces are counted from the start of their segment. */
static const struct piece *piece_at(struct code_cache *code, const struct elf_segment *segment,
				    uint64_t distance)
{
	uint64_t start = segment->address + distance;
	struct piece *piece;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, code->pieces, &start, sizeof(start), piece);
	if (piece)
		return piece;
	if (HASH_COUNT(code->pieces) == PIECES_MAX)
		HASH_FREE(code->pieces);
	piece = xcalloc(1, sizeof(*piece));
	piece->start = start;
	piece->readable = !object_read_code(code->object, start, piece->bytes,
					    (size_t)MIN(PIECE_SIZE, segment->size - distance));
	HASH_ADD(hh, code->pieces, start, sizeof(start), piece);
	return piece;
}

bool code_cache_read(struct code_cache **cache, struct object *object, uint64_t offset, void *bytes,
		     size_t size)
{
	bool any = false;

	for (size_t i = 0; i < object->elf.segment_count; i++) {
		const struct elf_segment *segment = &object->elf.segments[i];

		for (uint64_t at = MAX(offset, segment->offset);
		     at - offset < size && at - segment->offset < segment->size;) {
			uint64_t within = (at - segment->offset) % PIECE_SIZE;
			const struct piece *piece = piece_at(code_of(cache, object), segment,
							     at - segment->offset - within);
			size_t length = (size_t)MIN(size - (at - offset), PIECE_SIZE - within);

			if (!piece->readable)
				break;
			memcpy((char *)bytes + (at - offset), piece->bytes + within, length);
			at += length;
			any = true;
		}
	}
	return any;
}

struct code_facts *code_cache_facts(struct code_cache **cache, struct object *object,
				    uint64_t address)
{
	struct code_cache *code = code_of(cache, object);
	struct known_address *known;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, code->addresses, &address, sizeof(address), known);
	if (!known && HASH_COUNT(code->addresses) < ADDRESSES_MAX) {
		known = xcalloc(1, sizeof(*known));
		known->address = address;
		HASH_ADD(hh, code->addresses, address, sizeof(address), known);
	}
	return known ? &known->facts : NULL;
}

void code_cache_sweep(struct code_cache **cache)
{
	struct code_cache *code, *next;

	HASH_ITER(hh, *cache, code, next) {
		if (!code->object->loaded || code->object->late_at ||
		    HASH_COUNT(code->addresses) == ADDRESSES_MAX)
			forget(cache, code);
	}
}
