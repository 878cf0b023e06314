/*
 * Demangles C++ and Rust names. It is a separate file, as libiberty's header clashes with
 * base/alloc.h.
 */
#ifndef PMTOP_SYMBOLS_DEMANGLE_H
#define PMTOP_SYMBOLS_DEMANGLE_H

/* The name as its author wrote it, which the caller frees; or NULL if it isn't mangled. */
char *demangle(const char *name);

#endif
