#include "sources/why/descriptors/owed_answers.h"

#include "pmtop/linux/clock.h"
#include "sources/why/descriptors/awaited_files.h"
#include "sources/why/descriptors/forget.h"
#include "sources/why/descriptors/other_ends.h"
#include "sources/why/descriptors/socket_peers.h"

#define SOCKETS_FREE_OF_CHARGE 8
#define OWNERS_MAX 8
#define CLIENTS_LOOKED_UP_MAX 32
#define RIVAL_VALID_NS (200 * NS_PER_MS)

struct server {
	pid_t pid;
	bool owes;
	size_t next; /* the socket to begin with */
	uint64_t valid_until_ns, used_ns;
	struct awaited_files awaited;
	uint64_t awaited_until_ns;
	pid_t client; /* for which the next two were found */
	bool has_rival;
	uint64_t rival_until_ns;
	UT_hash_handle hh;
};

static void free_server(struct server *server)
{
	free(server->awaited.keys);
	free(server);
}

void owed_answers_forget(struct owed_answers *self, uint64_t unused_since_ns)
{
	FORGET_UNUSED(self->servers, unused_since_ns, free_server);
}

static struct server *server_of(struct owed_answers *self, pid_t pid)
{
	struct server *server;

	HASH_FIND_INT(self->servers, &pid, server);
	if (!server) {
		server = xcalloc(1, sizeof(*server));
		server->pid = pid;
		HASH_ADD_INT(self->servers, pid, server);
	}
	server->used_ns = clock_now();
	return server;
}

enum awaiting owed_answers_awaits(struct owed_answers *self, pid_t pid, uint64_t key)
{
	struct server *server = server_of(self, pid);

	if (server->used_ns >= server->awaited_until_ns) {
		uint64_t began = search_clock();

		free(server->awaited.keys);
		server->awaited = awaited_files_of(self->sets, self->budget, pid);
		server->awaited_until_ns = clock_now() + search_rest_ns(search_clock() - began);
	}
	return awaited_files_have(&server->awaited, key) ? AWAITING_YES
	       : server->awaited.partial		 ? AWAITING_UNKNOWN
							 : AWAITING_NO;
}

/* Whether any process but `except` waits on a socket. `if_none` is for one with no such owner. */
static enum awaiting owners_await(struct owed_answers *self, uint64_t inode, pid_t except,
				  enum awaiting if_none)
{
	struct owners owners =
		file_owners_find(self->owners, socket_id(inode), FD_READS, OWNERS_MAX);
	enum awaiting awaiting = AWAITING_NO;
	bool any = false;

	for (size_t i = 0; i < owners.count && awaiting != AWAITING_YES; i++) {
		if (owners.items[i].pid == except)
			continue;

		enum awaiting one =
			owed_answers_awaits(self, owners.items[i].pid, file_key(socket_id(inode)));

		awaiting = MAX(awaiting, one);
		any = true;
	}
	free(owners.items);
	return any ? awaiting : if_none;
}

/* Of a socket that no thread of the process is known to wait on. */
static bool is_owed(struct owed_answers *self, struct descriptor at, uint64_t inode, bool partial)
{
	struct known_socket *socket = socket_table_find(self->sockets, at, inode);
	const struct socket_facts *facts = &socket->facts;

	if (socket->result != SEARCH_FOUND || facts->datagrams ||
	    facts->state == SOCKET_LISTENING || socket_role(self->sockets, socket) != ROLE_SERVER)
		return false;

	enum request request = socket_request(self->sockets, socket);

	/* It may be another process that serves the connection, or a client that has gone. */
	if (request == REQUEST_ANSWERED || (partial && request != REQUEST_OPEN) ||
	    owners_await(self, inode, at.pid, AWAITING_NO) != AWAITING_NO)
		return false;
	if (request == REQUEST_OPEN && facts->state != SOCKET_CLOSE_WAIT)
		return true;

	struct socket_peer peer = socket_peer(self->sockets, socket);

	if (peer.place == PEER_LOCAL)
		return owners_await(self, peer.inode, 0, AWAITING_UNKNOWN) != AWAITING_NO;
	return facts->state == SOCKET_ESTABLISHED &&
	       (peer.place == PEER_REMOTE || peer.place == PEER_HIDDEN);
}

/* The caller frees the result. */
static struct listed_fd *sockets_of(struct owed_answers *self, pid_t pid, size_t *count)
{
	size_t listed_count;
	const struct listed_fd *listed = file_owners_files(self->owners, pid, &listed_count);
	struct listed_fd *sockets = NULL;

	*count = 0;
	for (size_t i = 0; i < listed_count; i++)
		if (listed[i].id.device == proc_fd_socket_device())
			APPEND(sockets, *count, listed[i]);
	return sockets;
}

static bool check(struct owed_answers *self, struct server *server)
{
	size_t count, looked_up = 0;
	AUTO_FREE struct listed_fd *sockets = sockets_of(self, server->pid, &count);
	bool owes = false;

	if (!count)
		return false;

	struct awaited_files awaited = awaited_files_of(self->sets, self->budget, server->pid);

	for (size_t i = 0; i < count && !owes; i++) {
		const struct listed_fd *socket = &sockets[server->next % count];

		if (!awaited_files_have(&awaited, file_key(socket->id))) {
			if (looked_up++ >= SOCKETS_FREE_OF_CHARGE &&
			    !search_budget_allows(self->budget))
				break;
			owes = is_owed(self, (struct descriptor){ server->pid, 0, socket->fd },
				       socket->id.inode, awaited.partial);
		}
		server->next += !owes;
	}
	free(awaited.keys);
	return owes;
}

bool owed_answers_any(struct owed_answers *self, pid_t pid)
{
	struct server *server = server_of(self, pid);

	if (server->used_ns >= server->valid_until_ns) {
		uint64_t began = search_clock();

		server->owes = check(self, server);
		server->valid_until_ns = clock_now() + search_rest_ns(search_clock() - began);
	}
	return server->owes;
}

static bool is_owner(struct owed_answers *self, pid_t pid, uint64_t inode)
{
	struct owners owners =
		file_owners_find(self->owners, socket_id(inode), FD_READS, OWNERS_MAX);
	bool found = owners_include(&owners, pid);

	free(owners.items);
	return found;
}

/* Whether a server's socket may have brought it work from another process than `client`. */
static bool is_rival(struct owed_answers *self, struct known_socket *socket, pid_t client)
{
	const struct socket_facts *facts = &socket->facts;

	if (socket->result != SEARCH_FOUND)
		return socket->result == SEARCH_UNSETTLED;
	if (facts->datagrams || facts->state == SOCKET_LISTENING)
		return false;
	/* The work for a client goes on when that has gone. */
	if (facts->protocol == SOCKET_UNIX && facts->peer_known && !facts->peer)
		return *facts->name;
	if (socket_role(self->sockets, socket) != ROLE_SERVER)
		return false;

	enum request request = socket_request(self->sockets, socket);

	if (request == REQUEST_ANSWERED)
		return false;

	struct socket_peer peer = socket_peer(self->sockets, socket);

	/* A client that keeps its connection for later doesn't wait on it. */
	return peer.place != PEER_LOCAL ||
	       (!is_owner(self, client, peer.inode) &&
		(request == REQUEST_OPEN ||
		 owners_await(self, peer.inode, 0, AWAITING_UNKNOWN) != AWAITING_NO));
}

static bool find_rival(struct owed_answers *self, struct server *server, uint64_t key)
{
	bool is_awaited = owed_answers_awaits(self, server->pid, key) == AWAITING_YES;
	size_t count, looked_up = 0;
	AUTO_FREE struct listed_fd *sockets = sockets_of(self, server->pid, &count);

	for (size_t i = 0; i < count; i++) {
		struct descriptor at = { server->pid, 0, sockets[i].fd };
		uint64_t other = file_key(sockets[i].id);

		/* A client from which it has turned away goes before those that it waits on. */
		if (other == key || (!is_awaited && awaited_files_have(&server->awaited, other)))
			continue;
		/* Among so many, one may well be. */
		if (looked_up++ == CLIENTS_LOOKED_UP_MAX ||
		    is_rival(self, socket_table_find(self->sockets, at, sockets[i].id.inode),
			     server->client))
			return true;
	}
	return false;
}

bool owed_answers_has_rival(struct owed_answers *self, pid_t pid, pid_t client, uint64_t key)
{
	struct server *server = server_of(self, pid);

	if (server->used_ns >= server->rival_until_ns || client != server->client) {
		uint64_t began = search_clock();

		server->client = client;
		server->has_rival = find_rival(self, server, key);
		server->rival_until_ns = clock_now() + MAX(server->has_rival ? RIVAL_VALID_NS : 0,
							   search_rest_ns(search_clock() - began));
	}
	return server->has_rival;
}
