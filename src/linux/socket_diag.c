#include "pmtop/linux/socket_diag.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"

#define REPLY_MAX 32768
#define ALIGNED(size) (((size_t)(size) + 3) & ~(size_t)3)

struct opening {
	int namespace;
	struct socket_diag *diag;
};

static void open_here(struct socket_diag *self)
{
	self->lookups = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	self->listings = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* In a thread of its own, as the way back may be barred. */
static void *open_there(void *argument)
{
	const struct opening *opening = argument;

	if (!setns(opening->namespace, CLONE_NEWNET))
		open_here(opening->diag);
	return NULL;
}

bool socket_diag_open(struct socket_diag *self, pid_t pid, pid_t tid)
{
	char path[TASK_PATH_MAX];
	AUTO_CLOSE int namespace =
		pid ? open(proc_file_path(path, pid, tid, "ns/net"), O_RDONLY | O_CLOEXEC) : -1;
	struct opening opening = { namespace, self };
	pthread_t thread;

	*self = (struct socket_diag){ -1, -1 };
	if (!pid)
		open_here(self);
	else if (namespace >= 0 && !pthread_create(&thread, NULL, open_there, &opening))
		pthread_join(thread, NULL);
	if (self->lookups < 0 || self->listings < 0)
		socket_diag_close(self);
	return self->lookups >= 0;
}

void socket_diag_close(struct socket_diag *self)
{
	close_if_open(&self->lookups);
	close_if_open(&self->listings);
	*self = (struct socket_diag){ -1, -1 };
}

static int ask(int fd, const void *request, size_t size, bool all)
{
	struct {
		struct nlmsghdr header;
		char body[sizeof(struct inet_diag_req_v2)];
	} message = { .header = { .nlmsg_len = (uint32_t)(sizeof(struct nlmsghdr) + size),
				  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				  .nlmsg_flags = NLM_F_REQUEST | (all ? NLM_F_DUMP : 0) } };

	memcpy(message.body, request, size);
	return send(fd, &message, message.header.nlmsg_len, MSG_DONTWAIT) < 0 ? -errno : 0;
}

struct bytes {
	const char *data;
	size_t size;
};

static struct bytes attribute(struct bytes all, unsigned type)
{
	struct nlattr head;

	for (size_t at = 0; at + sizeof(head) <= all.size; at += ALIGNED(head.nla_len)) {
		memcpy(&head, all.data + at, sizeof(head));
		if (head.nla_len < sizeof(head) || head.nla_len > all.size - at)
			break;
		if (head.nla_type == type)
			return (struct bytes){ all.data + at + sizeof(head),
					       head.nla_len - sizeof(head) };
	}
	return (struct bytes){ "", 0 };
}

/* Leaves alone what the kernel doesn't give. Returns whether it gave any. */
static bool copy_attribute(struct bytes all, unsigned type, void *out, size_t size)
{
	struct bytes found = attribute(all, type);

	memcpy(out, found.data, MIN(size, found.size));
	return found.size;
}

/* Copies the fixed part of a reply, and returns its attributes. */
static struct bytes split(struct bytes body, void *head, size_t size)
{
	size = MIN(size, body.size);
	memcpy(head, body.data, size);
	return (struct bytes){ body.data + size, body.size - size };
}

static struct endpoint endpoint_of(int family, const uint32_t *address, uint16_t port)
{
	struct endpoint endpoint = { address_of_ipv4(address[0]), ntohs(port) };

	if (family == AF_INET6)
		memcpy(&endpoint.address, address, sizeof(endpoint.address));
	return endpoint;
}

static struct tcp_traffic traffic_of(const struct tcp_info *info)
{
	return (struct tcp_traffic){
		.known = true,
		.sent_ms_ago = info->tcpi_last_data_sent,
		.received_ms_ago = info->tcpi_last_data_recv,
		.acked_ms_ago = info->tcpi_last_ack_recv,
		.segments_sent = info->tcpi_data_segs_out,
		.segments_received = info->tcpi_data_segs_in,
		.acks_sent = info->tcpi_segs_out - info->tcpi_data_segs_out,
		.acks_received = info->tcpi_segs_in - info->tcpi_data_segs_in,
		.retransmissions = info->tcpi_total_retrans,
		.round_trip_us = info->tcpi_rtt,
		.bytes_sent = info->tcpi_bytes_sent - info->tcpi_bytes_retrans,
		.bytes_acked = info->tcpi_bytes_acked,
		.bytes_received = info->tcpi_bytes_received,
	};
}

static void visit_inet(struct bytes body, bool tcp, socket_visitor *visit, void *context)
{
	struct inet_diag_msg head = { 0 };
	struct tcp_info info = { 0 };
	struct bytes rest = split(body, &head, sizeof(head));
	bool six = head.idiag_family == AF_INET6;
	struct socket_facts facts = {
		.protocol =
			tcp ? (six ? SOCKET_TCP6 : SOCKET_TCP4) : (six ? SOCKET_UDP6 : SOCKET_UDP4),
		.state = head.idiag_state,
		.inode = head.idiag_inode,
		.user = head.idiag_uid,
		.unread = head.idiag_rqueue,
		.written = head.idiag_wqueue,
		.local = endpoint_of(head.idiag_family, head.id.idiag_src, head.id.idiag_sport),
		.remote = endpoint_of(head.idiag_family, head.id.idiag_dst, head.id.idiag_dport),
		.interface = head.id.idiag_if,
		.datagrams = !tcp,
	};

	if (tcp && copy_attribute(rest, INET_DIAG_INFO, &info, sizeof(info)))
		facts.traffic = traffic_of(&info);
	facts.full = facts.state == SOCKET_LISTENING ? facts.unread > facts.written
						     : info.tcpi_notsent_bytes > 0;
	visit(context, &facts, NULL, 0);
}

static void visit_unix(struct bytes body, socket_visitor *visit, void *context)
{
	struct unix_diag_msg head = { 0 };
	struct unix_diag_rqlen queues = { 0 };
	uint32_t peer = 0, memory[SK_MEMINFO_VARS] = { 0 };
	struct bytes rest = split(body, &head, sizeof(head));
	struct bytes name = attribute(rest, UNIX_DIAG_NAME);
	struct bytes queued = attribute(rest, UNIX_DIAG_ICONS);
	struct socket_facts facts = { .protocol = SOCKET_UNIX,
				      .state = head.udiag_state,
				      .inode = head.udiag_ino,
				      .user = UNKNOWN_USER,
				      .datagrams = head.udiag_type == SOCK_DGRAM };

	socket_name_copy(facts.name, name.data, name.size);
	copy_attribute(rest, UNIX_DIAG_UID, &facts.user, sizeof(facts.user));
	copy_attribute(rest, UNIX_DIAG_RQLEN, &queues, sizeof(queues));
	copy_attribute(rest, UNIX_DIAG_MEMINFO, memory, sizeof(memory));
	facts.peer_known = copy_attribute(rest, UNIX_DIAG_PEER, &peer, sizeof(peer));
	facts.peer = peer;
	facts.unread = queues.udiag_rqueue;
	facts.written = queues.udiag_wqueue;
	/* It polls as writable until a quarter of its buffer is in use. */
	facts.full = facts.state == SOCKET_LISTENING
			     ? facts.unread > facts.written
			     : memory[SK_MEMINFO_WMEM_ALLOC] > memory[SK_MEMINFO_SNDBUF] / 4;
	visit(context, &facts, queued.size ? (const void *)queued.data : NULL,
	      queued.size / sizeof(uint32_t));
}

/* The kernel answers within the request, or within the read before, so this never waits. */
static int receive(int fd, enum socket_protocol protocol, socket_visitor *visit, void *context)
{
	_Alignas(struct nlmsghdr) char reply[REPLY_MAX];
	ssize_t got = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);
	struct nlmsghdr header;

	if (got <= 0)
		return got ? -errno : -EIO;
	for (size_t at = 0; at + sizeof(header) <= (size_t)got; at += ALIGNED(header.nlmsg_len)) {
		memcpy(&header, reply + at, sizeof(header));
		if (header.nlmsg_len < sizeof(header) || header.nlmsg_len > (size_t)got - at)
			return -EIO;

		struct bytes body = { reply + at + sizeof(header),
				      header.nlmsg_len - sizeof(header) };
		int error = 0;

		if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
			split(body, &error, sizeof(error));
			return MIN(error, 0);
		}
		if (protocol == SOCKET_UNIX)
			visit_unix(body, visit, context);
		else
			visit_inet(body, socket_is_tcp(protocol), visit, context);
	}
	return 1;
}

static void keep(void *context, const struct socket_facts *facts, UNUSED const uint32_t *queued,
		 UNUSED size_t queued_count)
{
	*(struct socket_facts *)context = *facts;
}

static int look_up(const struct socket_diag *self, enum socket_protocol protocol,
		   const void *request, size_t size, struct socket_facts *facts)
{
	int result = ask(self->lookups, request, size, false);

	if (!result)
		result = receive(self->lookups, protocol, keep, facts);
	return result > 0 ? 0 : result ? result : -ENOENT;
}

static struct unix_diag_req unix_request(uint64_t inode)
{
	return (struct unix_diag_req){
		.sdiag_family = AF_UNIX,
		.udiag_states = ~0U,
		.udiag_ino = (uint32_t)inode,
		.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN |
			      UDIAG_SHOW_MEMINFO | UDIAG_SHOW_UID | (inode ? 0 : UDIAG_SHOW_ICONS),
		.udiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
}

int socket_diag_unix(const struct socket_diag *self, uint64_t inode, struct socket_facts *facts)
{
	struct unix_diag_req request = unix_request(inode);

	return look_up(self, SOCKET_UNIX, &request, sizeof(request), facts);
}

int socket_diag_inet(const struct socket_diag *self, bool tcp, const struct endpoint *local,
		     const struct endpoint *remote, uint32_t interface, struct socket_facts *facts)
{
	/* For UDP, the kernel takes the two the other way round. */
	const struct endpoint *source = tcp ? local : remote, *destination = tcp ? remote : local;
	size_t skipped = IN6_IS_ADDR_V4MAPPED(&local->address) ? 12 : 0;
	struct inet_diag_req_v2 request = {
		.sdiag_family = skipped ? AF_INET : AF_INET6,
		.sdiag_protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP,
		.idiag_ext = 1 << (INET_DIAG_INFO - 1),
		.idiag_states = ~0U,
		.id = { .idiag_sport = htons(source->port),
			.idiag_dport = htons(destination->port),
			.idiag_if = interface,
			.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};

	memcpy(request.id.idiag_src, source->address.s6_addr + skipped, 16 - skipped);
	memcpy(request.id.idiag_dst, destination->address.s6_addr + skipped, 16 - skipped);
	return look_up(self, tcp ? SOCKET_TCP4 : SOCKET_UDP4, &request, sizeof(request), facts);
}

int socket_diag_list(const struct socket_diag *self, enum socket_protocol protocol)
{
	struct unix_diag_req of_unix = unix_request(0);
	struct inet_diag_req_v2 of_inet = {
		.sdiag_family =
			protocol == SOCKET_TCP4 || protocol == SOCKET_UDP4 ? AF_INET : AF_INET6,
		.sdiag_protocol = socket_is_tcp(protocol) ? IPPROTO_TCP : IPPROTO_UDP,
		.idiag_states = ((2U << SOCKET_LISTENING) - 1) &
				~(1U << SOCKET_TIME_WAIT | 1U << SOCKET_SYN_RECEIVED),
	};

	return protocol == SOCKET_UNIX ? ask(self->listings, &of_unix, sizeof(of_unix), true)
				       : ask(self->listings, &of_inet, sizeof(of_inet), true);
}

int socket_diag_next(const struct socket_diag *self, enum socket_protocol protocol,
		     socket_visitor *visit, void *context)
{
	return receive(self->listings, protocol, visit, context);
}
