#include "sources/why/descriptors/owed_answers.h"

#include "pmtop/linux/clock.h"
#include "sources/why/descriptors/awaited_files.h"
#include "sources/why/descriptors/forget.h"
#include "sources/why/descriptors/other_ends.h"
#include "sources/why/descriptors/socket_peers.h"

#define SOCKETS_FREE_OF_CHARGE 8
#define OWNERS_MAX 8
#define CLIENTS_LOOKED_UP_MAX 32
#define CLIENTS_VALID_NS (200 * NS_PER_MS)

struct server {
	pid_t pid;
	bool owes;
	size_t next; /* the socket to begin with */
	uint64_t valid_until_ns, used_ns;
	struct awaited_files awaited;
	uint64_t awaited_until_ns;
	size_t clients, ignored_clients; /* that may have asked; only the first few are counted */
	bool counted_awaited; /* they were counted while it waited on the client in question */
	uint64_t clients_until_ns;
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

static bool check(struct owed_answers *self, struct server *server)
{
	size_t listed_count, count = 0, looked_up = 0;
	const struct listed_fd *listed =
		file_owners_files(self->owners, server->pid, &listed_count);
	AUTO_FREE struct listed_fd *sockets = NULL;
	bool owes = false;

	for (size_t i = 0; i < listed_count; i++)
		if (listed[i].id.device == proc_fd_socket_device())
			APPEND(sockets, count, listed[i]);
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

static void count_clients(struct owed_answers *self, struct server *server)
{
	size_t count, looked_up = 0;
	const struct listed_fd *listed = file_owners_files(self->owners, server->pid, &count);

	server->clients = server->ignored_clients = 0;
	for (size_t i = 0; i < count && server->ignored_clients < 2; i++) {
		if (listed[i].id.device != proc_fd_socket_device())
			continue;
		/* Among so many, some are clients. */
		if (looked_up++ == CLIENTS_LOOKED_UP_MAX) {
			server->clients += 2;
			return;
		}

		struct known_socket *socket = socket_table_find(
			self->sockets, (struct descriptor){ server->pid, 0, listed[i].fd },
			listed[i].id.inode);

		if (socket->result != SEARCH_FOUND || socket->facts.datagrams ||
		    socket->facts.state != SOCKET_ESTABLISHED ||
		    socket_role(self->sockets, socket) != ROLE_SERVER ||
		    socket_request(self->sockets, socket) == REQUEST_ANSWERED)
			continue;
		server->clients++;
		server->ignored_clients +=
			!awaited_files_have(&server->awaited, file_key(listed[i].id));
	}
}

bool owed_answers_has_rival(struct owed_answers *self, pid_t pid, uint64_t key)
{
	bool is_awaited = owed_answers_awaits(self, pid, key) == AWAITING_YES;
	struct server *server = server_of(self, pid);

	if (server->used_ns >= server->clients_until_ns) {
		uint64_t began = search_clock();

		count_clients(self, server);
		server->counted_awaited = is_awaited;
		server->clients_until_ns =
			clock_now() + MAX(CLIENTS_VALID_NS, search_rest_ns(search_clock() - began));
	}
	return (is_awaited || server->counted_awaited ? server->clients : server->ignored_clients) >
	       1;
}
