/* One object's debug files on their way from a server. Nothing here waits for the network. */
#ifndef PMTOP_SYMBOLS_DOWNLOAD_H
#define PMTOP_SYMBOLS_DOWNLOAD_H

#include <sys/types.h>

#include "pmtop/base/error.h"
#include "pmtop/symbols/debuginfod_client.h"

/* Zero-initialize it. */
struct download {
	struct download_state state;
	pid_t pid;  /* 0 unless it is running */
	int socket; /* then it can be read when there is news */
};

void download_start(struct download *self, const char *build_id);

/* Brings the state up to date. */
void download_follow(struct download *self);

/* Ends one that is not done, with this error. Call it before the struct goes away. */
void download_cancel(struct download *self, int error);

/* An error of the state, or -EINTR or -ETIMEDOUT for one that was cancelled, as "cause; remedy". */
void download_explain(int error, struct error *out);

#endif
