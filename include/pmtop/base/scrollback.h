/* The most recent output of a program, kept in bounded memory. Zero-initialize the struct. */
#ifndef PMTOP_BASE_SCROLLBACK_H
#define PMTOP_BASE_SCROLLBACK_H

#include "pmtop/base/util.h"

struct scrollback {
	char *bytes;
	size_t length;
	uint64_t dropped; /* bytes that no longer fit */
};

void scrollback_add(struct scrollback *scrollback, const char *bytes, size_t length);
void scrollback_free(struct scrollback *scrollback);

/*
 * Reads the lines from last to first. Start with *end at the scrollback's length. Each call moves
 * *end back by one line and copies that line without its escape sequences. Returns false when no
 * line is left.
 */
bool scrollback_previous(const struct scrollback *scrollback, size_t *end, char *out, size_t size);

#endif
