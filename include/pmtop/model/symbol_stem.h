/* A function's name without what changes from one build or run to the next. */
#ifndef PMTOP_MODEL_SYMBOL_STEM_H
#define PMTOP_MODEL_SYMBOL_STEM_H

/* Without the suffixes of a compiler's copies and parts, and Rust's hash. The caller frees it. */
char *symbol_stem(const char *symbol);

/*
 * For JIT code: without V8's mark of the tier, and without the place in the source, unless the
 * function has no name. Sets *file to that source, or NULL. The caller frees both.
 */
char *symbol_stem_of_jit(const char *symbol, char **file);

#endif
