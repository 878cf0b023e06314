#include "output/protobuf.h"

#include <stdlib.h>
#include <zlib.h>

#include "pmtop/base/alloc.h"

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2
};

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

void protobuf_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		APPEND(message->bytes, message->size, (unsigned char)(value | 0x80));
	APPEND(message->bytes, message->size, (unsigned char)value);
}

void protobuf_number(struct message *message, unsigned field, uint64_t value)
{
	protobuf_varint(message, field << 3 | WIRE_NUMBER);
	protobuf_varint(message, value);
}

void protobuf_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
	protobuf_varint(message, field << 3 | WIRE_BYTES);
	protobuf_varint(message, size);
	for (size_t i = 0; i < size; i++)
		APPEND(message->bytes, message->size, ((const unsigned char *)bytes)[i]);
}

void protobuf_message(struct message *message, unsigned field, struct message *inner)
{
	protobuf_bytes(message, field, inner->bytes, inner->size);
	free(inner->bytes);
	*inner = (struct message){ 0 };
}

void protobuf_write_gzip(FILE *file, const struct message *message)
{
	z_stream stream = { .next_in = message->bytes, .avail_in = (uInt)message->size };
	unsigned char bytes[16384];
	int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	/* It fails only for lack of memory, which ends pmtop everywhere else too. */
	if (result != Z_OK)
		abort();
	while (result == Z_OK) {
		stream.next_out = bytes;
		stream.avail_out = sizeof(bytes);
		result = deflate(&stream, Z_FINISH);
		fwrite(bytes, 1, sizeof(bytes) - stream.avail_out, file);
	}
	deflateEnd(&stream);
}
