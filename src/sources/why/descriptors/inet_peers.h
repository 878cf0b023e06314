/* The other end of a TCP or UDP socket, in whichever network namespace it is. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_INET_PEERS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_INET_PEERS_H

#include "sources/why/descriptors/socket_table.h"

struct socket_peer inet_peer(struct socket_table *table, struct known_socket *socket);

/* The peer of a TCP socket, if one lookup gives it. */
bool inet_peer_at_hand(struct socket_table *table, const struct known_socket *socket,
		       struct socket_facts *peer);

/* Whether a socket that is bound so takes what is sent to that endpoint. */
bool inet_serves(const struct socket_facts *bound, const struct endpoint *endpoint);

#endif
