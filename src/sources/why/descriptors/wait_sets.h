/*
 * The sets of poll, select and epoll. A small one is read afresh at each call. A large one is
 * weighed a part at a time, and again only once its process has run.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_WAIT_SETS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_WAIT_SETS_H

#include "sources/why/descriptors/needs.h"

#define CANDIDATES_MAX 16

struct set_member {
	struct awaited_fd awaited;
	struct open_file file;
};

struct candidate {
	struct set_member member;
	enum need need;
	uint32_t precedence;
};

struct set_weights {
	bool readable;
	bool whole; /* every member has been weighed */
	bool stale; /* the process may have run since */
	struct company company;
	size_t timers;
	struct candidate candidates[CANDIDATES_MAX]; /* the greatest need first */
	size_t candidate_count;
	struct set_member source; /* of its work; its file is unseen if it has none */
};

struct wait_sets;

struct wait_sets *wait_sets_new(struct search_budget *budget, struct socket_table *sockets);
void wait_sets_free(struct wait_sets *self);
void wait_sets_forget(struct wait_sets *self, uint64_t unused_since_ns);

static inline bool call_is_on_set(const struct descriptor_call *call)
{
	return call->action == DOES_POLL || call->action == DOES_SELECT ||
	       call->action == DOES_EPOLL;
}

struct set_weights wait_sets_weigh(struct wait_sets *self, const struct descriptor_call *call);

/* The members, with those of nested sets, until the next call. False if they are not all known. */
bool wait_sets_members(struct wait_sets *self, const struct descriptor_call *call,
		       const struct set_member **members, size_t *count);

#endif
