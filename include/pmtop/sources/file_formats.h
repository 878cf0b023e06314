/* The kinds of file that pmtop reads. Each is a source that can seek. */
#ifndef PMTOP_SOURCES_FILE_FORMATS_H
#define PMTOP_SOURCES_FILE_FORMATS_H

#include "pmtop/model/source.h"

/* The source starts before the first frame, and borrows the path. Returns NULL on failure. */
struct source *source_open_file(const char *path, struct error *error);

#endif
