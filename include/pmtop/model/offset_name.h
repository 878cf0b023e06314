/*
 * A function that has no symbol is named after its file and its start, as in liblzma.so.5+0x15a20.
 * Such a name holds only for one build.
 */
#ifndef PMTOP_MODEL_OFFSET_NAME_H
#define PMTOP_MODEL_OFFSET_NAME_H

#include <string.h>

#include "pmtop/model/profile.h"

static inline bool is_offset_name(const char *symbol, const char *object)
{
	const char *plus = strrchr(symbol, '+');

	return plus && plus > symbol && *object && strcmp(object, OBJECT_JIT_NAME) != 0 &&
	       strncmp(plus, "+0x", 3) == 0 && plus[3] &&
	       !plus[3 + strspn(plus + 3, "0123456789abcdef")];
}

/* Whether it is code that a symbol table would name, were there one. */
static inline bool lacks_symbol(const char *symbol, const char *object)
{
	return is_offset_name(symbol, object) || (*object && strcmp(symbol, SYMBOL_UNKNOWN) == 0);
}

#endif
