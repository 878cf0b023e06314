/*
 * Sockets by their inode. The kernel finds a TCP or UDP socket only by its addresses, so a listing
 * gives those once, and exact lookups keep it up to date from then on.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_SOCKET_TABLE_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_SOCKET_TABLE_H

#include "pmtop/linux/proc_fd.h"
#include "sources/why/descriptors/networks.h"
#include "sources/why/descriptors/tcp_requests.h"

enum search_result {
	SEARCH_UNSETTLED, /* the budget ran out */
	SEARCH_FOUND,
	SEARCH_FAILED
};

enum socket_role {
	ROLE_UNKNOWN,
	ROLE_CLIENT, /* it connected */
	ROLE_SERVER, /* it was accepted */
	ROLE_PAIR
};

enum peer_place {
	PEER_UNSETTLED, /* the budget ran out */
	PEER_UNKNOWN,	/* it may be on this machine, but nothing says which socket it is */
	PEER_HIDDEN,	/* only privilege would say */
	PEER_LOCAL,
	PEER_QUEUED, /* it has not been accepted, and the listener stands for it */
	PEER_REMOTE
};

struct socket_peer {
	enum peer_place place;
	uint64_t inode; /* if it is local or queued, as are the next two */
	uid_t user;
	const char *name; /* of a Unix socket; or NULL */
};

/* It lasts until socket_table_forget(). */
struct known_socket {
	uint64_t inode;
	enum search_result result;
	struct socket_facts facts; /* if it was found; the protocol in any case */
	uint64_t network;
	uint64_t asked_ns, read_ns, used_ns, valid_until_ns;
	bool was_listed;
	uint64_t listener; /* in whose queue its peer was; or 0 */

	/* What socket_peers.c has worked out. */
	enum socket_role role;
	uint64_t peer_network, peer_inode;
	bool peer_is_remote;
	struct tcp_history history;
	UT_hash_handle hh;
};

/* Zero-initialize it, but for the budget in `networks`. */
struct socket_table {
	struct networks networks;
	struct known_socket *sockets;
	struct known_socket **listeners;
	size_t listener_count;
	uint64_t unix_lookups_ns, unix_period_end_ns;
};

void socket_table_clear(struct socket_table *self);
void socket_table_forget(struct socket_table *self, uint64_t unused_since_ns);

/* The socket behind a descriptor, as it is now. */
struct known_socket *socket_table_find(struct socket_table *self, struct descriptor at,
				       uint64_t inode);

/* A Unix socket, looked for in that namespace first. */
struct known_socket *socket_table_find_unix(struct socket_table *self, uint64_t network,
					    uint64_t inode);

/* As it was last seen; or NULL. */
struct known_socket *socket_table_recall(const struct socket_table *self, uint64_t inode);

/* Takes in a listing that began at `since_ns` or later. False if the budget ran out. */
bool socket_table_list(struct socket_table *self, struct network *network,
		       enum socket_protocol protocol, uint64_t since_ns);

/* The same, with one that is as recent as its cost allows. */
bool socket_table_list_recent(struct socket_table *self, struct network *network,
			      enum socket_protocol protocol);

/* Whether the latest listing of that namespace had it. */
bool socket_is_listed(const struct known_socket *socket, const struct network *network);

#endif
