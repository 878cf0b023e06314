#include "pmtop/profile/demangle.h"

#include "pmtop/base/util.h"

#if HAVE_DEMANGLER

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

char *demangle(const char *name)
{
	/* Rust's older mangled names are also valid C++ ones, so try Rust first. */
	char *plain = rust_demangle(name, DMGL_NO_OPTS);

	return plain ? plain : cplus_demangle_v3(name, DMGL_NO_OPTS);
}

#else

char *demangle(UNUSED const char *name)
{
	return NULL;
}

#endif
