/* Writes the wire format of protocol buffers. */
#ifndef PMTOP_OUTPUT_PROTOBUF_H
#define PMTOP_OUTPUT_PROTOBUF_H

#include <stdint.h>
#include <stdio.h>

/* Start from all zeros. The caller frees the bytes. */
struct message {
	unsigned char *bytes;
	size_t size;
};

/* An item of a packed list. */
void protobuf_varint(struct message *message, uint64_t value);

void protobuf_number(struct message *message, unsigned field, uint64_t value);
void protobuf_bytes(struct message *message, unsigned field, const void *bytes, size_t size);

/* Empties the inner one. */
void protobuf_message(struct message *message, unsigned field, struct message *inner);

void protobuf_write_gzip(FILE *file, const struct message *message);

#endif
