#include "sources/why/descriptors/inet_peers.h"

#define TICK_MAX_MS 10

static struct socket_peer placed(enum peer_place place)
{
	return (struct socket_peer){ .place = place };
}

static struct socket_peer peer_at(enum peer_place place, const struct socket_facts *facts)
{
	return (struct socket_peer){ place, facts->inode, facts->user, NULL };
}

bool inet_serves(const struct socket_facts *bound, const struct endpoint *endpoint)
{
	const struct in6_addr *address = &bound->local.address;

	return bound->local.port == endpoint->port &&
	       (address_equal(address, &endpoint->address) ||
		(address_is_any(address) &&
		 (!IN6_IS_ADDR_V4MAPPED(address) || IN6_IS_ADDR_V4MAPPED(&endpoint->address))));
}

/* An IPv6 socket can have IPv4 addresses too. */
static bool list_families(struct socket_table *table, struct network *network,
			  const struct known_socket *socket)
{
	bool tcp = socket_is_tcp(socket->facts.protocol);

	return socket_table_list(table, network, tcp ? SOCKET_TCP4 : SOCKET_UDP4,
				 socket->asked_ns) &&
	       socket_table_list(table, network, tcp ? SOCKET_TCP6 : SOCKET_UDP6, socket->asked_ns);
}

static bool joins(const struct socket_facts *facts, const struct endpoint *local,
		  const struct endpoint *remote)
{
	return endpoint_equal(&facts->local, local) && endpoint_equal(&facts->remote, remote) &&
	       facts->state != SOCKET_TIME_WAIT;
}

static bool look_up(const struct socket_diag *diag, const struct socket_facts *own, bool reversed,
		    struct socket_facts *found)
{
	const struct endpoint *local = reversed ? &own->remote : &own->local;
	const struct endpoint *remote = reversed ? &own->local : &own->remote;

	return !socket_diag_inet(diag, true, local, remote, own->interface, found) &&
	       joins(found, local, remote);
}

static const struct known_socket *find_listed(const struct socket_table *table,
					      const struct network *network,
					      const struct socket_facts *own, bool reversed)
{
	const struct endpoint *local = reversed ? &own->remote : &own->local;
	const struct endpoint *remote = reversed ? &own->local : &own->remote;

	for (const struct known_socket *other = table->sockets; other; other = other->hh.next)
		if (joins(&other->facts, local, remote) && socket_is_tcp(other->facts.protocol) &&
		    socket_is_listed(other, network))
			return other;
	return NULL;
}

/* The TCP socket in a namespace that has this one's addresses, or those the other way round. */
static enum search_result find_in(struct socket_table *table, struct network *network,
				  const struct known_socket *socket, bool reversed,
				  struct socket_facts *found)
{
	const struct socket_facts *own = &socket->facts;
	const struct socket_diag *diag = network_diag(network, own->protocol);
	const struct known_socket *other =
		reversed ? socket_table_recall(table, socket->peer_inode) : socket;

	if (diag)
		return look_up(diag, own, reversed, found) ? SEARCH_FOUND : SEARCH_FAILED;
	if (!other || !socket_is_listed(other, network)) {
		if (!list_families(table, network, socket))
			return SEARCH_UNSETTLED;
		other = find_listed(table, network, own, reversed);
	}
	/* /proc shows it only once it has been accepted, which may be later. */
	if (!other && reversed && socket_table_list_recent(table, network, SOCKET_TCP4) &&
	    socket_table_list_recent(table, network, SOCKET_TCP6))
		other = find_listed(table, network, own, reversed);
	if (other)
		*found = other->facts;
	return other ? SEARCH_FOUND : SEARCH_FAILED;
}

bool inet_peer_at_hand(struct socket_table *table, const struct known_socket *socket,
		       struct socket_facts *peer)
{
	struct network *network = networks_by_id(
		&table->networks, socket->peer_network ? socket->peer_network : socket->network);
	const struct socket_diag *diag = network && !socket->peer_is_remote
						 ? network_diag(network, socket->facts.protocol)
						 : NULL;

	return diag && look_up(diag, &socket->facts, true, peer);
}

/* With SO_REUSEPORT a port has several listeners, and only their queues tell them apart. */
static struct socket_peer find_listener(struct socket_table *table, struct network *network,
					struct known_socket *socket)
{
	const struct known_socket *found = socket_table_recall(table, socket->listener);
	size_t count = 0;

	if (found && socket_is_listed(found, network))
		return peer_at(PEER_QUEUED, &found->facts);
	if (!list_families(table, network, socket))
		return placed(PEER_UNSETTLED);
	for (size_t i = 0; i < table->listener_count; i++) {
		const struct known_socket *listener = table->listeners[i];

		if (socket_is_tcp(listener->facts.protocol) && listener->facts.unread &&
		    socket_is_listed(listener, network) &&
		    inet_serves(&listener->facts, &socket->facts.remote)) {
			found = listener;
			count++;
		}
	}
	if (count != 1)
		return placed(PEER_UNKNOWN);
	socket->listener = found->inode;
	return peer_at(PEER_QUEUED, &found->facts);
}

static struct socket_peer take_peer(struct socket_table *table, struct network *network,
				    struct known_socket *socket, const struct socket_facts *peer)
{
	socket->peer_network = network->id;
	socket->peer_inode = peer->inode;
	if (peer->inode)
		return peer_at(PEER_LOCAL, peer);
	/* In any other state it has been closed. */
	return peer->state == SOCKET_ESTABLISHED || peer->state == SOCKET_SYN_RECEIVED ||
			       peer->state == SOCKET_CLOSE_WAIT
		       ? find_listener(table, network, socket)
		       : placed(PEER_UNKNOWN);
}

/* Whether `to` can have got what `from` had had acknowledged. A SYN counts as a byte of that. */
static bool got_all_acked(const struct socket_facts *from, const struct socket_facts *to)
{
	return from->traffic.bytes_acked <= to->traffic.bytes_received + 1;
}

/* Whether `from` can have sent what `to` had got. A FIN counts as a byte of that. */
static bool sent_all_got(const struct socket_facts *from, const struct socket_facts *to)
{
	return to->traffic.bytes_received <=
	       from->traffic.bytes_sent + (to->state != SOCKET_ESTABLISHED);
}

/* Whether a socket's counts fit those of the peer, which was read between `before` and `after`. */
static bool counts_fit(const struct socket_facts *before, const struct socket_facts *peer,
		       const struct socket_facts *after)
{
	const struct tcp_traffic *first = &before->traffic, *last = &after->traffic;
	uint32_t slack = 2 * TICK_MAX_MS + last->round_trip_us / 1000;
	uint32_t arrived = peer->traffic.received_ms_ago;
	bool rests = first->bytes_sent && first->bytes_sent == last->bytes_sent &&
		     !before->written && !last->retransmissions;

	if (!first->known || !peer->traffic.known || !last->known)
		return true;
	return got_all_acked(before, peer) && sent_all_got(after, peer) &&
	       got_all_acked(peer, after) && sent_all_got(peer, before) &&
	       (!rests ||
		(first->sent_ms_ago <= arrived + slack && arrived <= last->sent_ms_ago + slack));
}

/* Whether the sockets with these addresses in two namespaces can be one connection's ends. */
static enum search_result pair_up(struct socket_table *table, const struct known_socket *socket,
				  struct network *near, struct network *far,
				  struct socket_facts *peer)
{
	struct socket_facts before, after;
	enum search_result result = find_in(table, near, socket, false, &before);

	if (result == SEARCH_FOUND)
		result = find_in(table, far, socket, true, peer);
	if (result == SEARCH_FOUND)
		result = find_in(table, near, socket, false, &after);
	return result == SEARCH_FOUND && !counts_fit(&before, peer, &after) ? SEARCH_FAILED
									    : result;
}

/* Addresses are unique only within a namespace, so a peer is taken only if it has no rival. */
static struct socket_peer find_elsewhere(struct socket_table *table, struct network *own,
					 struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;
	struct network *far = NULL;
	struct socket_facts peer, other;
	size_t with_address = 0, fitting = 0;
	bool unsettled = !networks_survey(&table->networks);

	networks_for_each(&table->networks, network) {
		if (unsettled || !search_budget_allows(table->networks.budget))
			return placed(PEER_UNSETTLED);
		if (network == own || !network_has_address(network, &facts->remote.address))
			continue;
		with_address++;

		enum search_result result = socket_is_tcp(facts->protocol)
						    ? pair_up(table, socket, own, network, &other)
						    : SEARCH_FAILED;

		unsettled = result == SEARCH_UNSETTLED;
		if (result == SEARCH_FOUND) {
			far = network;
			peer = other;
			fitting++;
		}
	}
	networks_for_each(&table->networks, network) {
		if (!far || network == own || !network_has_address(network, &facts->local.address))
			continue;

		enum search_result result = pair_up(table, socket, network, far, &other);

		unsettled |= result == SEARCH_UNSETTLED;
		fitting += result == SEARCH_FOUND;
	}
	if (unsettled)
		return placed(PEER_UNSETTLED);
	socket->peer_is_remote = !with_address;
	return fitting == 1 ? take_peer(table, far, socket, &peer)
			    : placed(with_address ? PEER_UNKNOWN : PEER_REMOTE);
}

static struct socket_peer find_udp_receiver(struct socket_table *table, struct network *network,
					    const struct known_socket *socket)
{
	const struct socket_facts *own = &socket->facts;
	const struct socket_diag *diag = network_diag(network, own->protocol);
	struct socket_facts found;
	size_t count = 0;

	if (diag)
		return socket_diag_inet(diag, false, &own->remote, &own->local, own->interface,
					&found)
			       ? placed(PEER_UNKNOWN)
			       : peer_at(PEER_LOCAL, &found);
	if (!list_families(table, network, socket))
		return placed(PEER_UNSETTLED);
	for (const struct known_socket *other = table->sockets; other; other = other->hh.next) {
		const struct socket_facts *facts = &other->facts;

		if (facts->datagrams && inet_serves(facts, &own->remote) &&
		    (!facts->remote.port || endpoint_equal(&facts->remote, &own->local)) &&
		    socket_is_listed(other, network)) {
			found = *facts;
			count++;
		}
	}
	return count == 1 ? peer_at(PEER_LOCAL, &found) : placed(PEER_UNKNOWN);
}

struct socket_peer inet_peer(struct socket_table *table, struct known_socket *socket)
{
	const struct socket_facts *facts = &socket->facts;
	struct network *own = networks_by_id(&table->networks, socket->network);
	struct network *far = networks_by_id(&table->networks, socket->peer_network);
	struct socket_facts peer;

	if (!own || !facts->remote.port || socket->peer_is_remote)
		return placed(socket->peer_is_remote ? PEER_REMOTE : PEER_UNKNOWN);
	if (!far && !address_is_loopback(&facts->remote.address) &&
	    !address_equal(&facts->remote.address, &facts->local.address) &&
	    !network_has_address(own, &facts->remote.address))
		return find_elsewhere(table, own, socket);
	if (!socket_is_tcp(facts->protocol))
		return find_udp_receiver(table, own, socket);
	far = far ? far : own;

	enum search_result result = find_in(table, far, socket, true, &peer);

	if (result != SEARCH_FAILED)
		return result == SEARCH_FOUND ? take_peer(table, far, socket, &peer)
					      : placed(PEER_UNSETTLED);
	/* A listener whose queue is full drops the handshake, and /proc shows no queued socket. */
	return socket->role == ROLE_SERVER ? placed(PEER_UNKNOWN)
					   : find_listener(table, far, socket);
}
