/* The names of functions and objects, made to fit. */
#ifndef PMTOP_VIEW_PROFILE_SYMBOL_H
#define PMTOP_VIEW_PROFILE_SYMBOL_H

#include "pmtop/model/profile.h"

#define SYMBOL_TEXT 1024
#define INLINED_MARK " (inlined)"

/* The file's name without its folder. */
const char *symbol_object_name(const char *object);

bool symbol_object_is_library(const char *object);

/* Whether the name is one of the standard library of C++ or Rust, or of the compiler. */
bool symbol_is_standard(const char *symbol);

/* The symbol; or for code without one, its object in brackets, as in [libz.so.1]. */
const char *symbol_label(const struct profile_name *name, char out[SYMBOL_TEXT]);

/*
 * Shortens a name that is wider than `columns`: first its template arguments go, then its outer
 * namespaces, and last its end. A name that has an offset loses its start instead.
 */
const char *symbol_shorten(const char *symbol, int columns, char out[SYMBOL_TEXT]);

#endif
