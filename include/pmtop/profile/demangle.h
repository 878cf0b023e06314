/* C++ and Rust names, through libiberty, whose header clashes with base/alloc.h. */
#ifndef PMTOP_PROFILE_DEMANGLE_H
#define PMTOP_PROFILE_DEMANGLE_H

/* The name as its author wrote it, which the caller frees; or NULL if it isn't mangled. */
char *demangle(const char *name);

#endif
