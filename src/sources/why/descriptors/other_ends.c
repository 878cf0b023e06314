#include "sources/why/descriptors/other_ends.h"

#include "pmtop/base/text.h"
#include "sources/why/descriptors/likely_owners.h"
#include "sources/why/descriptors/socket_peers.h"

#define OWNERS_MAX 64
#define TERMINAL_MASTERS_MAX 512

static const struct socket_facts *facts_of(const struct lead *lead)
{
	const struct known_socket *socket = lead->weight.socket;

	return socket && socket->result == SEARCH_FOUND ? &socket->facts : NULL;
}

static void name_object(const struct lead *lead, const char *peer_name,
			struct descriptor_wait *wait)
{
	static const enum why_object objects[FILE_EVENTS + 1] = {
		[FILE_SOCKET] = WHY_ON_SOCKET,
		[FILE_PIPE] = WHY_ON_PIPE,
		[FILE_STORED] = WHY_ON_FILE,
		[FILE_TERMINAL] = WHY_ON_TERMINAL,
		[FILE_TERMINAL_MASTER] = WHY_ON_TERMINAL,
		[FILE_DEVICE] = WHY_ON_FILE,
	};
	const struct socket_facts *facts = facts_of(lead);
	const char *name = lead->address ? lead->address : peer_name;

	if (facts && (!name || !*name || (lead->weight.serves && !lead->address)))
		name = facts->name;
	wait->on = objects[lead->file.type];
	if (facts && facts->protocol != SOCKET_UNIX)
		wait->object = endpoint_text(facts->remote.port ? &facts->remote : &facts->local);
	else if (name && *name)
		wait->object = text_clean(xstrdup(name));
	else if (wait->on)
		wait->object = proc_fd_name(lead->at);
}

void other_ends_name_source(const struct lead *lead, struct descriptor_wait *wait)
{
	wait->kind = WHY_IDLE;
	name_object(lead, NULL, wait);
}

/*
 * Whether a pipe or a socket pair only wakes the thread: its own process writes to it, or it is a
 * worker's line to its parent, or a server's to anyone but a child.
 */
static bool only_wakes(const struct lead *lead, const struct owners *owners,
		       const struct descriptor_wait *wait)
{
	pid_t pid = lead->at.pid;
	bool among_others = lead->company.members > 1;

	if (owners_include(owners, pid))
		return among_others ||
		       (owners->settled && wait->other_count == 1 && wait->others[0] == pid);
	if (!among_others || lead->at.fd == STDIN_FILENO)
		return false;
	if (lead->company.serves)
		return !wait->other_count || parent_of(wait->others[0]) != pid;
	return owners_include(owners, parent_of(pid));
}

static void name_owners(struct file_owners *index, const struct lead *lead, struct file_id id,
			uid_t user, struct descriptor_wait *wait)
{
	struct owners owners =
		file_owners_find(index, id, wait->writes ? FD_READS : FD_WRITES, OWNERS_MAX);

	likely_owners_name(&owners, lead->at.pid, wait);
	wait->other_end = file_key(id);
	wait->incomplete = !owners.settled;
	if (lead->weight.need == NEED_INPUT && only_wakes(lead, &owners, wait))
		wait->kind = WHY_IDLE;
	/* Until all are known, the one in hand may be the shell. */
	if (!owners.settled)
		wait->other_count = 0;
	else if (!owners.count)
		wait->gaps = file_owners_gap(index, user);
	free(owners.items);
}

/* A client may acknowledge the parts of a stream, so its last words need not be its request. */
static uint64_t time_of_request(const struct lead *lead)
{
	const struct socket_facts *facts = facts_of(lead);

	if (!facts || !facts->traffic.known || !facts->traffic.bytes_sent ||
	    lead->weight.need == NEED_STREAM)
		return ASKED_SOMETIME;
	return MAX(subtract_capped(lead->weight.socket->read_ns,
				   facts->traffic.sent_ms_ago * NS_PER_MS),
		   ASKED_SOMETIME);
}

static void follow_socket(struct socket_table *sockets, struct file_owners *owners,
			  const struct lead *lead, struct descriptor_wait *wait)
{
	struct known_socket *socket = lead->weight.socket;
	const struct socket_facts *facts = facts_of(lead);
	struct socket_peer peer = !facts ? (struct socket_peer){ .place = PEER_UNKNOWN }
				  : lead->address
					  ? socket_peer_named(sockets, socket, lead->address)
					  : socket_peer(sockets, socket);

	name_object(lead, peer.name, wait);
	wait->asked_ns = wait->writes ? 0 : time_of_request(lead);
	wait->incomplete = peer.place == PEER_UNSETTLED;
	wait->may_be_idle &= peer.place != PEER_QUEUED && peer.place != PEER_REMOTE;
	if (peer.place == PEER_LOCAL || peer.place == PEER_QUEUED)
		name_owners(owners, lead, socket_id(peer.inode), peer.user, wait);
	else if (peer.place == PEER_HIDDEN)
		wait->gaps = WHY_GAP_OTHER_USER;
	else if (facts && peer.place == PEER_REMOTE && facts->traffic.known)
		wait->remote = (struct why_remote){ true, facts->traffic.round_trip_us * NS_PER_US,
						    facts->traffic.retransmissions };
	/* What stands for a socket pair's other end, where that is hidden, could be anyone's. */
	if (lead->weight.need == NEED_INPUT && !wait->other_count && lead->company.serves)
		wait->kind = WHY_IDLE;
}

/* Each mount of /dev/pts numbers its terminals from 0, so only pmtop's own is followed. */
static void follow_terminal(struct file_owners *index, const struct lead *lead,
			    struct descriptor_wait *wait)
{
	if (lead->file.terminal < 0)
		return;

	struct owners owners =
		file_owners_find(index, TERMINAL_MASTERS, FD_READS, TERMINAL_MASTERS_MAX);
	size_t kept = 0;

	for (size_t i = 0; i < owners.count; i++)
		if (proc_fd_number(owners.items[i], "tty-index:") == lead->file.terminal &&
		    proc_shares_mounts(owners.items[i].pid))
			owners.items[kept++] = owners.items[i];
	owners.count = kept;
	likely_owners_name(&owners, lead->at.pid, wait);
	wait->incomplete = !owners.settled;
	if (owners.settled && !kept)
		wait->gaps = file_owners_gap(index, UNKNOWN_USER);
	free(owners.items);
}

static void follow_pidfd(const struct lead *lead, struct descriptor_wait *wait)
{
	pid_t pid = (pid_t)proc_fd_number(lead->at, "\nPid:");

	wait->may_be_idle = false;
	if (pid > 0 && pid != getpid())
		wait->others[wait->other_count++] = pid;
	if (!pid)
		wait->gaps = WHY_GAP_OUTSIDE;
	if (pid > 0 && parent_of(pid) == lead->at.pid) {
		wait->kind = WHY_CHILD;
		wait->on = WHY_ON_CHILD;
		wait->object = xasprintf("%d", pid);
	} else if (lead->company.members > 1) {
		wait->kind = WHY_IDLE;
	}
}

void other_ends_follow(struct socket_table *sockets, struct file_owners *owners,
		       const struct lead *lead, struct descriptor_wait *wait)
{
	wait->kind = WHY_PEER;
	wait->writes = lead->weight.need == NEED_ROOM;
	wait->may_be_idle = lead->weight.need < NEED_ROOM;
	if (lead->file.type != FILE_SOCKET)
		name_object(lead, NULL, wait);
	if (lead->file.type == FILE_SOCKET)
		follow_socket(sockets, owners, lead, wait);
	else if (lead->file.type == FILE_PIPE)
		name_owners(owners, lead, lead->file.id, UNKNOWN_USER, wait);
	else if (lead->file.type == FILE_PIDFD)
		follow_pidfd(lead, wait);
	else
		follow_terminal(owners, lead, wait);
	if (wait->kind == WHY_IDLE)
		*wait = (struct descriptor_wait){ .kind = WHY_IDLE,
						  .on = wait->on,
						  .object = wait->object,
						  .incomplete = wait->incomplete };
}
