/* The latest part of a program's output, in bounded memory. Start from all zeros. */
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
 * Steps *end, which starts at the length, back over one line, and copies it cleaned of escape
 * sequences. Returns false at the top.
 */
bool scrollback_previous(const struct scrollback *scrollback, size_t *end, char *out, size_t size);

#endif
