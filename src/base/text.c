#include "pmtop/base/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#define INVALID UINT32_MAX

/* Returns the length in bytes of the first character. For a bad one, returns 1 with INVALID. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	*code = INVALID;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 1;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t value = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (bytes[i] & 0x3fU);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 1;
	*code = value;
	return length;
}

static bool harmful(uint32_t code)
{
	return code == INVALID || code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *text_clean(char *text)
{
	char *out = text;

	for (const char *in = text; *in;) {
		if (*in >= ' ' && *in <= '~') {
			*out++ = *in++;
			continue;
		}

		uint32_t code;
		size_t length = decode(in, &code);

		if (harmful(code)) {
			*out++ = '?';
		} else {
			memmove(out, in, length);
			out += length;
		}
		in += length;
	}
	*out = '\0';
	return text;
}

bool text_unicode(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

uint32_t text_next(const char **text, int *columns)
{
	uint32_t code;

	*text += decode(*text, &code);
	*columns = 1;
	if (harmful(code))
		return '?';
	if (code < 0x80)
		return code;

	int width = text_unicode() ? wcwidth((wchar_t)code) : -1;

	if (width < 0)
		return '?';
	*columns = width;
	return code;
}

int text_width(const char *text)
{
	int total = 0;

	for (int columns = 1; *text; total += columns, columns = 1) {
		if ((unsigned char)*text < 0x80)
			text++;
		else
			text_next(&text, &columns);
	}
	return total;
}

int text_fit(char *out, size_t size, const char *text, int columns)
{
	size_t used = 0;
	int total = 0;

	while (*text) {
		const char *start = text;
		int width;
		bool replaced = text_next(&text, &width) == '?';
		size_t length = replaced ? 1 : (size_t)(text - start);

		if (total + width > columns || used + length >= size)
			break;
		memcpy(out + used, replaced ? "?" : start, length);
		used += length;
		total += width;
	}
	out[used] = '\0';
	return total;
}

void text_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(out + used, size - used, format, arguments);
	va_end(arguments);
}

void text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memmove(out, text, length);
	out[length] = '\0';
}

void text_append_item(char *out, size_t size, const char *item)
{
	text_append(out, size, "%s%s", *out ? ", " : "", item);
}

char *text_lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
	return text;
}

size_t text_byte_order_mark(const char *text)
{
	return text_starts(text, "\xef\xbb\xbf") ? 3 : 0;
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

bool text_lists(const char *list, const char *item)
{
	for (size_t length = 0; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (length == strlen(item) && strncmp(list, item, length) == 0)
			return true;
	}
	return false;
}
