#include "pmtop/symbols/demangle.h"

#include "pmtop/base/util.h"

#if HAVE_DEMANGLER

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#define PLAIN_MAX 4096

struct plain_name {
	char text[PLAIN_MAX];
	size_t length;
	jmp_buf full;
};

/* A name can refer to its own parts, and so double in length with every few characters. */
static void append(const char *piece, size_t length, void *context)
{
	struct plain_name *plain = context;
	size_t taken = MIN(length, PLAIN_MAX - plain->length);

	memcpy(plain->text + plain->length, piece, taken);
	plain->length += taken;
	if (taken < length)
		longjmp(plain->full, 1);
}

static bool demangle_into(const char *name, struct plain_name *plain)
{
	if (setjmp(plain->full))
		return true;
	/* Rust's older mangled names are also valid C++ ones, so try Rust first. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, plain))
		return true;
	plain->length = 0;
	return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, plain);
}

char *demangle(const char *name)
{
	struct plain_name plain = { .length = 0 };

	return demangle_into(name, &plain) ? strndup(plain.text, plain.length) : NULL;
}

#else

char *demangle(UNUSED const char *name)
{
	return NULL;
}

#endif
