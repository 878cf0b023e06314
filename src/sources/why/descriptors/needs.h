/*
 * What a wait on one descriptor means: work, or something that the thread needs from the other end.
 * Weighing it is cheap, and is done for every member of a set. Only a few are then followed.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_NEEDS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_NEEDS_H

#include "pmtop/linux/descriptor_calls.h"
#include "sources/why/descriptors/socket_table.h"

/* In order of the evidence that the thread is held up. */
enum need {
	NEED_WORK,
	NEED_TIME,
	NEED_MORE,    /* it has had its answer, or is on datagrams, where nothing shows */
	NEED_INPUT,   /* a pipe, a socket pair or a pidfd */
	NEED_UNCLEAR, /* this and the next two are as in enum request */
	NEED_LIKELY,
	NEED_STREAM,
	NEED_ROOM,
	NEED_ANSWER
};

struct weight {
	enum need need;
	uint32_t precedence; /* among equal needs: the oldest request, or the latest answer */
	bool unsettled;
	bool serves;  /* work comes through it: a listener, an accepted connection, a terminal */
	bool listens; /* and it is the one to name as the source of that */
	enum request owed; /* on an accepted connection */
	struct known_socket *socket;
};

/* What the other members of a set say about one. */
struct company {
	size_t members;
	bool is_epoll; /* which keeps members that nothing is expected of */
	bool serves;
	enum request owed;
};

struct weight need_weigh(struct socket_table *sockets, struct descriptor at,
			 const struct awaited_fd *awaited, const struct open_file *file);

/* Whether the thread waits for little else than the member in question. */
static inline bool company_is_slight(const struct company *company)
{
	return !company->serves && (company->members == 1 || !company->is_epoll);
}

enum bearing {
	BEARS_NOT,
	BEARS_IF_IGNORED, /* only if the server no longer waits on the connection */
	BEARS
};

/* Whether a need can be what holds the thread up, in that company. */
enum bearing need_bearing(enum need need, const struct company *company);

#endif
