/*
 * The process that fetches one object's debug file, and dwz's part of it, into the cache that all
 * users of libdebuginfod share. Only it talks to a server, and it has no capability. It is pmtop's
 * own program, started under another name by symbols/download.h.
 */
#ifndef PMTOP_SYMBOLS_DEBUGINFOD_CLIENT_H
#define PMTOP_SYMBOLS_DEBUGINFOD_CLIENT_H

#include <limits.h>

#include "pmtop/base/util.h"

#define DEBUGINFOD_CLIENT_NAME "pmtop-fetch"

/*
 * Each message of the client. Its error is one of libdebuginfod's, or:
 *   ELIBACC  the library is not installed
 *   EBADMSG  the file is not the debug file of that build id, and has been removed
 *   EROFS    the cache can't be written
 *   EPERM    it could not give up its privilege
 */
struct download_state {
	uint64_t bytes, total; /* the total is 0 if unknown */
	bool done;
	int error;	     /* negative. With a path, it is about dwz's file */
	char path[PATH_MAX]; /* of the debug file, once that has been checked; or "" */
};

/* Returns only if the arguments are not those of such a process. */
void debuginfod_client_run(int argc, char **argv);

/* It loads the library, which takes megabytes. */
bool debuginfod_client_is_installed(void);

#endif
