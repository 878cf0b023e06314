/* What the kernel tells any user about a socket, through sock_diag or in /proc/PID/net. */
#ifndef PMTOP_LINUX_SOCKETS_H
#define PMTOP_LINUX_SOCKETS_H

#include <netinet/in.h>
#include <sys/types.h>

#include "pmtop/base/util.h"

#define SOCKET_NAME_MAX 109
#define UNKNOWN_USER ((uid_t)(-1))

/* The kernel lists each of these by itself. */
enum socket_protocol {
	SOCKET_TCP4,
	SOCKET_TCP6,
	SOCKET_UDP4,
	SOCKET_UDP6,
	SOCKET_UNIX,
	SOCKET_PROTOCOL_COUNT /* also stands for any other */
};

/* TCP's states, by the kernel's numbers. The other protocols borrow some. */
enum socket_state {
	SOCKET_ESTABLISHED = 1,
	SOCKET_SYN_SENT,
	SOCKET_SYN_RECEIVED,
	SOCKET_FIN_WAIT_1,
	SOCKET_FIN_WAIT_2,
	SOCKET_TIME_WAIT,
	SOCKET_CLOSED,
	SOCKET_CLOSE_WAIT,
	SOCKET_LAST_ACK,
	SOCKET_LISTENING
};

struct endpoint {
	struct in6_addr address; /* IPv4 is mapped */
	uint16_t port;
};

/* From tcp_info. The times are in whole clock ticks. */
struct tcp_traffic {
	bool known;
	uint32_t sent_ms_ago, received_ms_ago, acked_ms_ago;
	uint32_t segments_sent, segments_received; /* with data */
	uint32_t acks_sent, acks_received;	   /* without, and with the handshake's */
	uint32_t retransmissions, round_trip_us;
	uint64_t bytes_sent, bytes_acked, bytes_received;
};

struct socket_facts {
	enum socket_protocol protocol;
	enum socket_state state;
	uint64_t inode; /* 0 if no process has it, as before accept() */
	uid_t user;
	uint32_t unread;  /* bytes; of a listener, connections */
	uint32_t written; /* not 0 while the peer has not acknowledged, or on Unix read, all */
	bool full;	  /* a write would wait; of a listener, a connect */

	struct endpoint local, remote;
	uint32_t interface;
	struct tcp_traffic traffic; /* only a lookup gives this */

	bool datagrams;
	char name[SOCKET_NAME_MAX]; /* not cleaned; an abstract one starts with @ */
	bool peer_known;	    /* it is connected, and sock_diag has told to what */
	uint64_t peer;
};

/* Takes each socket of a listing. `queued` has the clients in a Unix listener's queue. */
typedef void socket_visitor(void *context, const struct socket_facts *facts, const uint32_t *queued,
			    size_t queued_count);

static inline bool socket_is_tcp(enum socket_protocol protocol)
{
	return protocol == SOCKET_TCP4 || protocol == SOCKET_TCP6;
}

/* By the name that proc_fd_protocol() gives. */
enum socket_protocol socket_protocol_named(const char *name);

/* From the bytes of sun_path. */
void socket_name_copy(char name[SOCKET_NAME_MAX], const char *path, size_t length);

struct in6_addr address_of_ipv4(uint32_t in_network_order);
bool address_equal(const struct in6_addr *a, const struct in6_addr *b);
bool address_is_any(const struct in6_addr *address);
bool address_is_loopback(const struct in6_addr *address);

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);

/* As "127.0.0.1:80" or "[::1]:80". The caller frees it. */
char *endpoint_text(const struct endpoint *endpoint);

#endif
