/* The socket at the other end of a socket, and which of the two is the client. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_SOCKET_PEERS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_SOCKET_PEERS_H

#include "sources/why/descriptors/socket_table.h"

/* All take a socket that has been found. */
enum socket_role socket_role(struct socket_table *table, struct known_socket *socket);
enum request socket_request(struct socket_table *table, struct known_socket *socket);
struct socket_peer socket_peer(struct socket_table *table, struct known_socket *socket);

/* The Unix socket of that name whose queue holds up this one's connect or send. */
struct socket_peer socket_peer_named(struct socket_table *table, struct known_socket *socket,
				     const char *name);

#endif
