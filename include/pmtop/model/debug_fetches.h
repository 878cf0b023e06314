/* The debuginfod servers, and how far a profile's fetches have got, in words. */
#ifndef PMTOP_MODEL_DEBUG_FETCHES_H
#define PMTOP_MODEL_DEBUG_FETCHES_H

#include "pmtop/model/profile.h"

#define CAN_FETCH (HAVE_DEBUGINFOD && HAVE_LIBDW)

#define SERVERS_TEXT 200
#define FETCHES_TEXT 128

/* Those of DEBUGINFOD_URLS, safe to print and without passwords. Returns whether there are any. */
bool debug_fetches_servers(char out[SERVERS_TEXT]);

/* The remedy for having none. */
const char *debug_fetches_server_advice(void);

/* As "fetching 2 debug files, 1.20M of 30.5M bytes". Returns whether any is being fetched. */
bool debug_fetches_progress(const struct debug_fetches *self, char out[FETCHES_TEXT]);

/* Whether there is a hot object that no server has been asked about. */
static inline bool debug_fetches_may_help(const struct debug_fetches *self)
{
	return self->lacking > self->pending;
}

#endif
