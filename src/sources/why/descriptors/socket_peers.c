#include "sources/why/descriptors/socket_peers.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "sources/why/descriptors/inet_peers.h"

#define EPHEMERAL_PORT_MIN 32768

static enum socket_role tcp_role(const struct socket_table *table,
				 const struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;
	const struct tcp_traffic *traffic = &facts->traffic;

	if (facts->state == SOCKET_SYN_SENT)
		return ROLE_CLIENT;
	/* Only the side that connected counts its SYN as a byte that was acknowledged. */
	if (traffic->known &&
	    (facts->state == SOCKET_ESTABLISHED || facts->state == SOCKET_CLOSE_WAIT) &&
	    !facts->written && !traffic->retransmissions &&
	    traffic->bytes_acked - traffic->bytes_sent <= 1)
		return traffic->bytes_acked > traffic->bytes_sent ? ROLE_CLIENT : ROLE_SERVER;
	for (size_t i = 0; i < table->listener_count; i++)
		if (table->listeners[i]->network == socket->network &&
		    inet_serves(&table->listeners[i]->facts, &facts->local))
			return ROLE_SERVER;
	/* The listener may have been closed. */
	return facts->local.port < EPHEMERAL_PORT_MIN && facts->remote.port >= EPHEMERAL_PORT_MIN
		       ? ROLE_SERVER
		       : ROLE_CLIENT;
}

/* Only its name and user are wanted, and those stay as they are. */
static const struct known_socket *unix_peer(struct socket_table *table,
					    const struct known_socket *socket)
{
	const struct known_socket *peer = socket_table_recall(table, socket->facts.peer);

	return peer && peer->result == SEARCH_FOUND
		       ? peer
		       : socket_table_find_unix(table, socket->network, socket->facts.peer);
}

/* An accepted socket has its listener's name. A client seldom has one. */
static enum socket_role unix_role(struct socket_table *table, const struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;

	if (!facts->peer_known)
		return *facts->name ? ROLE_SERVER : ROLE_UNKNOWN;
	if (!facts->peer)
		return ROLE_CLIENT;

	const struct known_socket *peer = unix_peer(table, socket);
	struct network *network = networks_by_id(&table->networks, socket->network);

	if (peer->result != SEARCH_FOUND)
		return ROLE_UNKNOWN;
	if (!*peer->facts.name)
		return *facts->name ? ROLE_SERVER : ROLE_PAIR;
	if (!*facts->name || facts->datagrams)
		return ROLE_CLIENT;
	if (!network || !socket_table_list(table, network, SOCKET_UNIX, socket->asked_ns))
		return ROLE_UNKNOWN;
	for (size_t i = 0; i < table->listener_count; i++)
		if (text_equal(table->listeners[i]->facts.name, facts->name))
			return ROLE_SERVER;
	return ROLE_CLIENT;
}

enum socket_role socket_role(struct socket_table *table, struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;

	/* A datagram socket can connect at any time. */
	if (socket->role && !facts->datagrams)
		return socket->role;
	socket->role = facts->state == SOCKET_LISTENING ? ROLE_SERVER
		       : facts->protocol == SOCKET_UNIX ? unix_role(table, socket)
		       : socket_is_tcp(facts->protocol) ? tcp_role(table, socket)
		       : facts->remote.port		? ROLE_CLIENT
							: ROLE_SERVER;
	return socket->role;
}

enum request socket_request(struct socket_table *table, struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;
	bool is_client = socket_role(table, socket) == ROLE_CLIENT;
	struct socket_facts peer;

	/* A Unix socket keeps no times. All that shows is a request that has not been read. */
	if (facts->protocol == SOCKET_UNIX)
		return (is_client ? facts->written || (facts->peer_known && !facts->peer)
				  : facts->unread)
			       ? REQUEST_OPEN
			       : REQUEST_LIKELY;
	if (facts->state == (is_client ? SOCKET_FIN_WAIT_2 : SOCKET_CLOSE_WAIT))
		return REQUEST_OPEN;

	bool has_peer = tcp_request_needs_peer(&socket->history, facts) &&
			inet_peer_at_hand(table, socket, &peer);

	if (has_peer && is_client && !peer.inode)
		return REQUEST_OPEN;
	return tcp_request_judge(&socket->history, facts, is_client, has_peer ? &peer : NULL,
				 clock_now());
}

static struct socket_peer peer_of(enum peer_place place, const struct known_socket *peer)
{
	return (struct socket_peer){ place, peer->inode, peer->facts.user, peer->facts.name };
}

/* Lists a namespace's Unix sockets, and then the others', until `pick` finds one. */
static struct socket_peer search_unix(
	struct socket_table *table, struct known_socket *socket, const char *name,
	const struct known_socket *(*pick)(const struct socket_table *, const struct known_socket *,
					   const struct network *, const char *))
{
	struct network *own = networks_by_id(&table->networks, socket->network);
	const struct known_socket *found = NULL;

	if (own && !socket_table_list(table, own, SOCKET_UNIX, socket->asked_ns))
		return (struct socket_peer){ .place = PEER_UNSETTLED };
	if (own && (found = pick(table, socket, own, name)))
		return peer_of(PEER_QUEUED, found);
	if (!networks_survey(&table->networks))
		return (struct socket_peer){ .place = PEER_UNSETTLED };
	networks_for_each(&table->networks, network) {
		if (!socket_table_list(table, network, SOCKET_UNIX, socket->asked_ns))
			return (struct socket_peer){ .place = PEER_UNSETTLED };
		if ((found = pick(table, socket, network, name)))
			return peer_of(PEER_QUEUED, found);
	}
	return (struct socket_peer){ .place = PEER_UNKNOWN };
}

static const struct known_socket *pick_listener(const struct socket_table *table,
						const struct known_socket *socket,
						UNUSED const struct network *network,
						UNUSED const char *name)
{
	return socket_table_recall(table, socket->listener);
}

struct socket_peer socket_peer(struct socket_table *table, struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;

	if (facts->protocol != SOCKET_UNIX)
		return inet_peer(table, socket);
	if (!facts->peer_known)
		return (struct socket_peer){ .place = facts->state == SOCKET_ESTABLISHED
							      ? PEER_HIDDEN
							      : PEER_UNKNOWN };
	if (!facts->peer)
		return search_unix(table, socket, NULL, pick_listener);

	const struct known_socket *peer = unix_peer(table, socket);

	return peer->result == SEARCH_FOUND
		       ? peer_of(PEER_LOCAL, peer)
		       : (struct socket_peer){ PEER_LOCAL, facts->peer, UNKNOWN_USER, NULL };
}

/* A path can be bound again after it was unlinked, so the queue must be the full one too. */
static const struct known_socket *pick_named(const struct socket_table *table,
					     const struct known_socket *socket,
					     const struct network *network, const char *name)
{
	const struct known_socket *found = NULL;
	size_t count = 0;

	if (*name != '/' && network->id != socket->network)
		return NULL;
	for (const struct known_socket *other = table->sockets; other; other = other->hh.next) {
		const struct socket_facts *facts = &other->facts;
		bool full = socket->facts.datagrams
				    ? facts->datagrams && facts->unread
				    : facts->state == SOCKET_LISTENING && facts->full;

		if (full && text_equal(facts->name, name) && socket_is_listed(other, network)) {
			found = other;
			count++;
		}
	}
	return count == 1 ? found : NULL;
}

struct socket_peer socket_peer_named(struct socket_table *table, struct known_socket *socket,
				     const char *name)
{
	struct network *own = networks_by_id(&table->networks, socket->network);

	if (own)
		socket_table_list_recent(table, own, SOCKET_UNIX);
	return search_unix(table, socket, name, pick_named);
}
