/* Whether a TCP connection has a request outstanding, judged by who spoke last. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_TCP_REQUESTS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_TCP_REQUESTS_H

#include "pmtop/linux/sockets.h"

/* In order of how likely the client is to be waiting for a first answer. */
enum request {
	REQUEST_ANSWERED,
	REQUEST_STREAMED, /* the answer is still coming */
	REQUEST_UNCLEAR,  /* both spoke in one clock tick, and nothing says in which order */
	REQUEST_LIKELY,
	REQUEST_OPEN
};

/* What earlier looks at a connection saw. Zero-initialize it. */
struct tcp_history {
	bool known;
	unsigned looks; /* only the first few are counted */
	enum request request;
	uint64_t asked_bytes, answered_bytes;
	uint32_t client_acks, server_acks;
	uint64_t asked_ms; /* when the client last spoke */
	bool one_way;	   /* the client goes on speaking without an answer */
	unsigned parts;	   /* of the answer, that have come after its first */
};

/* Whether the peer's socket would help to tell. */
bool tcp_request_needs_peer(const struct tcp_history *history, const struct socket_facts *own);

/* `peer` may be NULL. */
enum request tcp_request_judge(struct tcp_history *history, const struct socket_facts *own,
			       bool is_client, const struct socket_facts *peer, uint64_t now_ns);

#endif
