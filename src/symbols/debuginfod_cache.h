/* libdebuginfod's cache, as the process of symbols/debuginfod_client.h sees it. */
#ifndef PMTOP_SYMBOLS_DEBUGINFOD_CACHE_H
#define PMTOP_SYMBOLS_DEBUGINFOD_CACHE_H

#include <limits.h>

#include "pmtop/base/util.h"

/*
 * Gives up all privilege, makes the folder that the environment asks for, and points the library at
 * it. Root becomes the user whose folder it is in. Returns 0, -EPERM or -EROFS.
 */
int debuginfod_cache_enter(char folder[PATH_MAX]);

/* Finds the file that this process is downloading to. */
bool debuginfod_cache_find_partial(const char *folder, char path[PATH_MAX]);

#endif
