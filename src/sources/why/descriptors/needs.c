#include "sources/why/descriptors/needs.h"

#include "sources/why/descriptors/socket_peers.h"

static enum need need_of_client(struct socket_table *sockets, struct known_socket *socket)
{
	static const enum need needs[] = {
		[REQUEST_ANSWERED] = NEED_MORE,	  [REQUEST_STREAMED] = NEED_STREAM,
		[REQUEST_UNCLEAR] = NEED_UNCLEAR, [REQUEST_LIKELY] = NEED_LIKELY,
		[REQUEST_OPEN] = NEED_ANSWER,
	};

	return socket->facts.datagrams ? NEED_MORE : needs[socket_request(sockets, socket)];
}

static void weigh_socket(struct socket_table *sockets, const struct awaited_fd *awaited,
			 struct weight *weight)
{
	struct known_socket *socket = weight->socket;
	const struct socket_facts *facts = &socket->facts;
	enum socket_role role = socket_role(sockets, socket);
	/* With input at hand, it sleeps for something else. */
	bool reads = awaited->access & FD_READS && !(awaited->edge_triggered && facts->unread);

	weight->serves = role == ROLE_SERVER;
	weight->listens = weight->serves && (facts->state == SOCKET_LISTENING || facts->datagrams);
	if (facts->state == SOCKET_LISTENING)
		return;
	if (weight->serves && !facts->datagrams)
		weight->owed = socket_request(sockets, socket);
	if (facts->state == SOCKET_SYN_SENT)
		weight->need = NEED_ANSWER;
	else if (awaited->access & FD_WRITES && (!awaited->edge_triggered || facts->full))
		weight->need = NEED_ROOM;
	else if (reads && !weight->serves)
		weight->need = role == ROLE_CLIENT ? need_of_client(sockets, socket) : NEED_INPUT;
	weight->precedence = weight->need == NEED_MORE ? UINT32_MAX - facts->traffic.received_ms_ago
						       : facts->traffic.sent_ms_ago;
}

struct weight need_weigh(struct socket_table *sockets, struct descriptor at,
			 const struct awaited_fd *awaited, const struct open_file *file)
{
	bool reads = awaited->access & FD_READS;
	/* Nothing shows how full a pipe or a terminal is, but that the thread sleeps. */
	bool writes = awaited->access & FD_WRITES && !awaited->edge_triggered;
	struct weight weight = { 0 };

	switch (file->type) {
	case FILE_SOCKET:
		weight.socket = socket_table_find(sockets, at, file->id.inode);
		weight.unsettled = weight.socket->result == SEARCH_UNSETTLED;
		if (weight.socket->result == SEARCH_FOUND)
			weigh_socket(sockets, awaited, &weight);
		else if (writes && !weight.unsettled)
			weight.need = NEED_ROOM;
		break;
	case FILE_PIPE:
		/* Some event loops ask for both, of either end. */
		if (awaited->access == (FD_READS | FD_WRITES)) {
			reads = proc_fd_access(at) & FD_READS;
			writes &= !reads;
		}
		weight.need = writes ? NEED_ROOM : reads ? NEED_INPUT : NEED_WORK;
		break;
	case FILE_TERMINAL:
		weight.need = writes ? NEED_ROOM : NEED_WORK;
		weight.serves = weight.listens = reads;
		break;
	case FILE_TIMER:
		weight.need = NEED_TIME;
		break;
	case FILE_PIDFD:
		weight.need = NEED_INPUT;
		break;
	default:
		break;
	}
	return weight;
}

/* A server with no request in hand is idle, whatever else it keeps open. */
enum bearing need_bearing(enum need need, const struct company *company)
{
	bool owes = company->owed == REQUEST_OPEN;
	bool may_owe = !company->serves || company->owed >= REQUEST_LIKELY;

	switch (need) {
	case NEED_WORK:
	case NEED_TIME:
		return BEARS_NOT;
	case NEED_MORE:
		return company_is_slight(company) ? BEARS : owes ? BEARS_IF_IGNORED : BEARS_NOT;
	case NEED_INPUT:
		return !company->serves || owes ? BEARS : BEARS_NOT;
	case NEED_UNCLEAR:
		return company_is_slight(company) || owes ? BEARS
		       : may_owe			  ? BEARS_IF_IGNORED
							  : BEARS_NOT;
	case NEED_LIKELY:
		return may_owe ? BEARS : BEARS_NOT;
	default:
		return BEARS;
	}
}
