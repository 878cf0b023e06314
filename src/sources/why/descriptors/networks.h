/* The machine's network namespaces, and the best way that this user has to look into each. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_NETWORKS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_NETWORKS_H

#include "pmtop/base/hash.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/socket_diag.h"
#include "sources/why/descriptors/search_budget.h"

struct network {
	uint64_t id;
	/* When the last whole listing of each protocol began, and what it cost. */
	uint64_t listed_ns[SOCKET_PROTOCOL_COUNT], cost_ns[SOCKET_PROTOCOL_COUNT];

	/* Private. */
	pid_t pid, tid; /* a task in it */
	uint64_t used_ns, seen_ns;
	struct socket_diag diag;
	bool diag_tried, diag_lacks[SOCKET_PROTOCOL_COUNT];
	struct {
		uint64_t began_ns, cost_ns; /* 0 if there is none */
		enum socket_protocol protocol;
		FILE *file; /* NULL if it is sock_diag's */
	} listing;
	struct in6_addr *addresses;
	size_t address_count;
	uint64_t addresses_ns;
	UT_hash_handle hh;
};

/* Zero-initialize it, but for the budget. */
struct networks {
	struct search_budget *budget;
	struct network *all;
	struct pids pending;
	uint64_t began_ns, cost_ns, surveyed_ns, valid_until_ns;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable */
#define networks_for_each(networks, each)                                                          \
	for (struct network *each = (networks)->all; each; each = each->hh.next)
/* NOLINTEND(bugprone-macro-parentheses) */

void networks_clear(struct networks *self);

/* Lets go of namespaces, which an open netlink socket would keep alive. */
void networks_forget(struct networks *self, uint64_t unused_since_ns);

/* Each may give NULL. */
struct network *networks_of_task(struct networks *self, pid_t pid, pid_t tid);
struct network *networks_own(struct networks *self);
struct network *networks_by_id(struct networks *self, uint64_t id);

/* Finds the namespace of every process. False until that is done. */
bool networks_survey(struct networks *self);

/* NULL if only /proc shows those sockets. */
const struct socket_diag *network_diag(struct network *network, enum socket_protocol protocol);

/* Whether the budget sufficed to have a whole listing that began at `since_ns` or later. */
bool network_list(struct network *network, struct search_budget *budget,
		  enum socket_protocol protocol, uint64_t since_ns, socket_visitor *visit,
		  void *context);

bool network_has_address(struct network *network, const struct in6_addr *address);

#endif
