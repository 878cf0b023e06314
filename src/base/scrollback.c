#include "pmtop/base/scrollback.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define CAPACITY ((size_t)8 << 20)

void scrollback_add(struct scrollback *scrollback, const char *bytes, size_t length)
{
	if (!scrollback->bytes)
		scrollback->bytes = xresize(NULL, CAPACITY, 1);
	length = MIN(length, CAPACITY / 2);
	if (scrollback->length + length > CAPACITY) {
		scrollback->length -= CAPACITY / 2;
		scrollback->dropped += CAPACITY / 2;
		memmove(scrollback->bytes, scrollback->bytes + CAPACITY / 2, scrollback->length);
	}
	memcpy(scrollback->bytes + scrollback->length, bytes, length);
	scrollback->length += length;
}

void scrollback_free(struct scrollback *scrollback)
{
	free(scrollback->bytes);
	*scrollback = (struct scrollback){ 0 };
}

static void copy_plain(const char *at, const char *end, char *out, size_t size)
{
	size_t used = 0;

	for (; at < end && used + 1 < size; at++) {
		if (*at == '\033' && at + 1 < end && at[1] == '[') {
			for (at += 2; at < end && (*at < '@' || *at > '~');)
				at++;
		} else if (*at == '\r') {
			used = at + 1 < end ? 0 : used;
		} else if (*at == '\t') {
			do
				out[used++] = ' ';
			while (used % 8 && used + 1 < size);
		} else if (*at) {
			out[used++] = *at;
		}
	}
	out[used] = '\0';
	text_clean(out);
}

bool scrollback_previous(const struct scrollback *scrollback, size_t *end, char *out, size_t size)
{
	if (!*end)
		return false;

	size_t stop = *end - (scrollback->bytes[*end - 1] == '\n');
	const char *newline = memrchr(scrollback->bytes, '\n', stop);

	*end = newline ? (size_t)(newline + 1 - scrollback->bytes) : 0;
	copy_plain(scrollback->bytes + *end, scrollback->bytes + stop, out, size);
	return true;
}
