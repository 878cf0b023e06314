/* What the files that make up an object share. */
#ifndef PMTOP_SYMBOLS_OBJECT_READING_H
#define PMTOP_SYMBOLS_OBJECT_READING_H

#include "pmtop/symbols/cfi.h"
#include "pmtop/symbols/debug_file.h"

struct object;

/* Returns whether there is anything to read. Call object_finish_reading() either way. */
bool object_start_reading(struct object *object, struct object_files *files);
void object_finish_reading(struct object *object, const struct object_files *files);

/* Reads it if that has not been tried. NULL if there is none. */
struct cfi *object_need_cfi(struct object *object);

void object_forget_sites(struct object *object);

#endif
