#include "sources/why/descriptors/socket_table.h"

#include "pmtop/linux/clock.h"

#define SOCKETS_MAX 131072 /* beyond this, only listeners and those asked for are kept */
#define LISTING_VALID_NS (50 * NS_PER_MS)
#define FAILURE_VALID_NS NS_PER_S
#define UNIX_PERIOD_NS (100 * NS_PER_MS)
#define UNIX_LOOKUPS_MAX_NS (3 * NS_PER_MS) /* in a period; then one listing is cheaper */

void socket_table_clear(struct socket_table *self)
{
	HASH_FREE(self->sockets);
	free(self->listeners);
	networks_clear(&self->networks);
}

static bool is_listener(const struct known_socket *socket)
{
	return socket->facts.state == SOCKET_LISTENING;
}

bool socket_is_listed(const struct known_socket *socket, const struct network *network)
{
	return network && socket->result == SEARCH_FOUND && socket->network == network->id &&
	       socket->read_ns >= network->listed_ns[socket->facts.protocol];
}

void socket_table_forget(struct socket_table *self, uint64_t unused_since_ns)
{
	struct known_socket *socket, *next;

	networks_forget(&self->networks, unused_since_ns);
	free(self->listeners);
	self->listeners = NULL;
	self->listener_count = 0;
	HASH_ITER(hh, self->sockets, socket, next) {
		const struct network *network = networks_by_id(&self->networks, socket->network);

		if (socket->used_ns < unused_since_ns &&
		    !(socket->was_listed && socket_is_listed(socket, network))) {
			HASH_DEL(self->sockets, socket); /* NOLINT(clang-analyzer-unix.Malloc) */
			free(socket);
		} else if (is_listener(socket)) {
			APPEND(self->listeners, self->listener_count, socket);
		}
	}
}

struct known_socket *socket_table_recall(const struct socket_table *self, uint64_t inode)
{
	struct known_socket *socket;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->sockets, &inode, sizeof(inode), socket);
	return socket;
}

static struct known_socket *entry_of(struct socket_table *self, uint64_t inode)
{
	struct known_socket *socket = socket_table_recall(self, inode);

	if (!socket) {
		socket = xcalloc(1, sizeof(*socket));
		socket->inode = inode;
		socket->facts.protocol = SOCKET_PROTOCOL_COUNT;
		HASH_ADD(hh, self->sockets, inode, sizeof(inode), socket);
	}
	return socket;
}

static void store(struct socket_table *self, struct known_socket *socket,
		  const struct network *network, const struct socket_facts *facts)
{
	bool same = endpoint_equal(&facts->local, &socket->facts.local) &&
		    endpoint_equal(&facts->remote, &socket->facts.remote);

	if (facts->state == SOCKET_LISTENING && !is_listener(socket))
		APPEND(self->listeners, self->listener_count, socket);
	/* A socket can be connected again, to something else. */
	if (!same) {
		socket->role = ROLE_UNKNOWN;
		socket->listener = socket->peer_network = socket->peer_inode = 0;
		socket->peer_is_remote = false;
		socket->history = (struct tcp_history){ 0 };
	}
	/* A listing says less than the lookup before it. */
	if (!same || facts->traffic.known || !socket->facts.traffic.known ||
	    socket->result != SEARCH_FOUND)
		socket->facts = *facts;
	socket->result = SEARCH_FOUND;
	socket->network = network->id;
	socket->read_ns = clock_now();
}

struct listing {
	struct socket_table *table;
	const struct network *network;
};

static void take_listed(void *context, const struct socket_facts *facts, const uint32_t *queued,
			size_t queued_count)
{
	const struct listing *listing = context;
	struct socket_table *self = listing->table;

	if (facts->inode &&
	    (HASH_COUNT(self->sockets) < SOCKETS_MAX || facts->state == SOCKET_LISTENING ||
	     socket_table_recall(self, facts->inode))) {
		struct known_socket *socket = entry_of(self, facts->inode);

		store(self, socket, listing->network, facts);
		socket->was_listed = true;
	}
	for (size_t i = 0; i < queued_count; i++) {
		struct known_socket *client = queued[i] ? entry_of(self, queued[i]) : NULL;

		if (client)
			client->listener = facts->inode;
	}
}

bool socket_table_list(struct socket_table *self, struct network *network,
		       enum socket_protocol protocol, uint64_t since_ns)
{
	return network_list(network, self->networks.budget, protocol, since_ns, take_listed,
			    &(struct listing){ self, network });
}

bool socket_table_list_recent(struct socket_table *self, struct network *network,
			      enum socket_protocol protocol)
{
	uint64_t valid_ns = MAX(LISTING_VALID_NS, search_rest_ns(network->cost_ns[protocol]));
	uint64_t last_ns = network->listed_ns[protocol];

	return socket_table_list(self, network, protocol,
				 last_ns + (!last_ns || clock_now() >= last_ns + valid_ns));
}

/* Unsettled if an exact lookup is not to be had. */
static enum search_result look_up(struct socket_table *self, struct known_socket *socket,
				  struct network *network)
{
	const struct socket_facts *old = &socket->facts;
	const struct socket_diag *diag = network_diag(network, old->protocol);
	uint64_t began = clock_now();
	struct socket_facts facts;
	int result;

	if (began >= self->unix_period_end_ns) {
		self->unix_period_end_ns = began + UNIX_PERIOD_NS;
		self->unix_lookups_ns = 0;
	}
	if (diag && old->protocol == SOCKET_UNIX && self->unix_lookups_ns < UNIX_LOOKUPS_MAX_NS) {
		uint64_t cpu_ns = search_clock();

		result = socket_diag_unix(diag, socket->inode, &facts);
		cpu_ns = search_clock() - cpu_ns;
		self->unix_lookups_ns += cpu_ns;
		socket->valid_until_ns = began + 4 * search_rest_ns(cpu_ns);
		/* Only a listing tells a missing socket from a kernel without this sock_diag. */
		if (result && !network->listed_ns[SOCKET_UNIX])
			return SEARCH_UNSETTLED;
	} else if (diag && socket->result == SEARCH_FOUND && old->remote.port) {
		result = socket_diag_inet(diag, socket_is_tcp(old->protocol), &old->local,
					  &old->remote, old->interface, &facts);
	} else {
		return SEARCH_UNSETTLED;
	}
	if (result || facts.inode != socket->inode)
		return SEARCH_FAILED;
	store(self, socket, network, &facts);
	return SEARCH_FOUND;
}

/* Returns false if it is no longer where it was. */
static bool refresh(struct socket_table *self, struct known_socket *socket)
{
	struct network *network = networks_by_id(&self->networks, socket->network);

	if (!network || is_listener(socket) || socket->used_ns < socket->valid_until_ns)
		return network;

	enum search_result result = look_up(self, socket, network);

	if (result != SEARCH_UNSETTLED)
		return result == SEARCH_FOUND;
	socket_table_list_recent(self, network, socket->facts.protocol);
	return socket_is_listed(socket, network);
}

static enum search_result search_in(struct socket_table *self, struct known_socket *socket,
				    struct network *network)
{
	enum search_result result = network ? look_up(self, socket, network) : SEARCH_FAILED;

	if (result != SEARCH_UNSETTLED)
		return result;

	bool listed = socket_table_list(self, network, socket->facts.protocol, socket->asked_ns);

	if (socket->result != SEARCH_FOUND)
		return listed ? SEARCH_FAILED : SEARCH_UNSETTLED;
	if (socket_is_tcp(socket->facts.protocol))
		look_up(self, socket, network);
	return SEARCH_FOUND;
}

/*
 * A socket stays in the namespace where it was made: a service may have been handed one, and both
 * ends of a Unix connection are in the client's.
 */
static enum search_result search(struct socket_table *self, struct known_socket *socket,
				 struct network *first)
{
	enum search_result result = search_in(self, socket, first);

	if (result == SEARCH_FAILED)
		result = search_in(self, socket, networks_own(&self->networks));
	if (result != SEARCH_FAILED || socket->facts.protocol != SOCKET_UNIX)
		return result;
	if (!networks_survey(&self->networks))
		return SEARCH_UNSETTLED;
	networks_for_each(&self->networks, network)
		if (result == SEARCH_FAILED)
			result = search_in(self, socket, network);
	return result;
}

/* Returns whether it must be searched for. */
static bool is_lost(struct socket_table *self, struct known_socket *socket)
{
	socket->used_ns = clock_now();
	if (socket->result == SEARCH_FOUND && refresh(self, socket))
		return false;
	if (socket->result == SEARCH_FAILED &&
	    socket->used_ns < socket->asked_ns + FAILURE_VALID_NS)
		return false;
	if (socket->result != SEARCH_UNSETTLED || !socket->asked_ns)
		socket->asked_ns = socket->used_ns;
	socket->result = SEARCH_UNSETTLED;
	return true;
}

struct known_socket *socket_table_find(struct socket_table *self, struct descriptor at,
				       uint64_t inode)
{
	struct known_socket *socket = entry_of(self, inode);
	char name[32];

	if (is_lost(self, socket)) {
		if (socket->facts.protocol == SOCKET_PROTOCOL_COUNT) {
			proc_fd_protocol(at, name, sizeof(name));
			socket->facts.protocol = socket_protocol_named(name);
		}
		socket->result =
			socket->facts.protocol == SOCKET_PROTOCOL_COUNT
				? SEARCH_FAILED
				: search(self, socket,
					 networks_of_task(&self->networks, at.pid, at.tid));
	}
	if (!socket->asked_ns)
		socket->asked_ns = socket->used_ns;
	return socket;
}

struct known_socket *socket_table_find_unix(struct socket_table *self, uint64_t network,
					    uint64_t inode)
{
	struct known_socket *socket = entry_of(self, inode);

	socket->facts.protocol = SOCKET_UNIX;
	if (is_lost(self, socket))
		socket->result = search(self, socket, networks_by_id(&self->networks, network));
	return socket;
}
