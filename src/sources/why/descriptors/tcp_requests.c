#include "sources/why/descriptors/tcp_requests.h"

#define DELAYED_ACK_MAX_MS 250 /* a later one answers a keep-alive probe */
#define ONE_WAY_PAUSE_MS 200
#define STREAM_PAUSE_MAX_MS 2000
#define FIRST_LOOKS 2 /* a member of a set is weighed, and at once again to be followed */
#define STREAM_PARTS_MIN 2
#define STREAM_SEGMENTS_MIN 4
#define STREAM_LENGTH_MIN_MS 50

/* What one side has said. */
struct speech {
	uint64_t bytes;
	uint32_t segments, ms_ago;
	uint32_t acks; /* segments without data, since the handshake */
};

static bool is_tie(const struct tcp_traffic *traffic)
{
	return traffic->sent_ms_ago == traffic->received_ms_ago;
}

bool tcp_request_needs_peer(const struct tcp_history *history, const struct socket_facts *own)
{
	return own->traffic.known && (history->one_way || is_tie(&own->traffic));
}

/* Data carries its own acknowledgement, so one that came later was for this side's last words. */
static bool spoke_last(const struct socket_facts *side)
{
	const struct tcp_traffic *traffic = &side->traffic;

	return side->written ||
	       (traffic->known && traffic->acked_ms_ago < traffic->received_ms_ago &&
		traffic->received_ms_ago - traffic->acked_ms_ago <= DELAYED_ACK_MAX_MS);
}

/*
 * The side that got the last word has had to acknowledge it by a bare ACK. The other could do that
 * with its data.
 */
static enum request judge_by_acks(const struct tcp_history *history, bool sees_both,
				  struct speech asked, struct speech answered)
{
	uint32_t by_client = asked.acks - history->client_acks;
	uint32_t by_server = answered.acks - history->server_acks;

	if (!by_server)
		return REQUEST_ANSWERED;
	if (!by_client && sees_both)
		return REQUEST_OPEN;
	if (history->known && history->request >= REQUEST_LIKELY && by_server >= by_client)
		return REQUEST_LIKELY;
	return by_server > by_client || asked.segments > answered.segments ? REQUEST_LIKELY
									   : REQUEST_UNCLEAR;
}

/* On one machine, an answer and the next request often fall in one tick of the kernel's clock. */
static enum request break_tie(const struct tcp_history *history, const struct socket_facts *client,
			      const struct socket_facts *server, struct speech asked,
			      struct speech answered)
{
	bool asked_more = asked.bytes != history->asked_bytes;
	bool answered_more = answered.bytes != history->answered_bytes;

	if (history->known && asked_more != answered_more)
		return asked_more ? REQUEST_OPEN : REQUEST_ANSWERED;
	if ((client && spoke_last(client)) || (server && server->unread))
		return REQUEST_OPEN;
	if ((server && spoke_last(server)) || (client && client->unread))
		return REQUEST_ANSWERED;
	if (history->known && !asked_more)
		return history->request;

	enum request request = judge_by_acks(history, client && server, asked, answered);

	/* A client's socket is the one to say whether its request has been acknowledged. */
	return !client && request == REQUEST_ANSWERED ? REQUEST_UNCLEAR : request;
}

/* Notes a side that has spoken twice in a row. */
static void remember(struct tcp_history *history, enum request request, struct speech asked,
		     struct speech answered, uint64_t now_ms)
{
	bool asked_more = asked.bytes != history->asked_bytes;
	bool answered_more = answered.bytes != history->answered_bytes;
	uint64_t asked_ms = now_ms - asked.ms_ago;

	if (answered_more)
		history->one_way = false;
	else if (asked_more && history->known && history->request == REQUEST_OPEN)
		history->one_way |= asked_ms >= history->asked_ms + ONE_WAY_PAUSE_MS;
	if (asked_more || answered.ms_ago > STREAM_PAUSE_MAX_MS)
		history->parts = 0;
	else if (answered_more && history->known && history->request == REQUEST_ANSWERED)
		history->parts++;
	history->known = true;
	history->looks += history->looks <= FIRST_LOOKS;
	history->request = request;
	history->asked_bytes = asked.bytes;
	history->answered_bytes = answered.bytes;
	history->asked_ms = asked_ms;
	history->client_acks = asked.acks;
	history->server_acks = answered.acks;
}

/* Before an answer has been seen to grow, a late and recent one in many segments stands for that.
 */
static bool is_streamed(const struct tcp_history *history, struct speech asked,
			struct speech answered)
{
	return history->parts >= STREAM_PARTS_MIN ||
	       ((history->looks <= FIRST_LOOKS || history->parts) &&
		answered.segments >= asked.segments + STREAM_SEGMENTS_MIN &&
		answered.ms_ago <= STREAM_PAUSE_MAX_MS / 2 &&
		asked.ms_ago >= answered.ms_ago + STREAM_LENGTH_MIN_MS);
}

enum request tcp_request_judge(struct tcp_history *history, const struct socket_facts *own,
			       bool is_client, const struct socket_facts *peer, uint64_t now_ns)
{
	const struct tcp_traffic *traffic = &own->traffic;
	const struct socket_facts *client = is_client ? own : peer,
				  *server = is_client ? peer : own;
	struct speech sent = { traffic->bytes_sent, traffic->segments_sent, traffic->sent_ms_ago,
			       traffic->acks_sent };
	struct speech received = { traffic->bytes_received, traffic->segments_received,
				   traffic->received_ms_ago, traffic->acks_received };
	struct speech asked = is_client ? sent : received, answered = is_client ? received : sent;

	/* A server's socket doesn't count its own SYN-ACK. */
	asked.acks -= MIN(asked.acks, 2);
	answered.acks -= MIN(answered.acks, is_client ? 1U : 0U);
	if (!traffic->known)
		return (is_client ? own->written : own->unread) ? REQUEST_OPEN : REQUEST_UNCLEAR;
	/* The server may be the first to speak. */
	if (!asked.bytes && !answered.bytes)
		return own->written ? REQUEST_OPEN : REQUEST_LIKELY;

	enum request request = !answered.bytes ? REQUEST_OPEN
			       : !asked.bytes  ? REQUEST_ANSWERED
			       : is_tie(traffic)
				       ? break_tie(history, client, server, asked, answered)
			       : asked.ms_ago < answered.ms_ago ? REQUEST_OPEN
								: REQUEST_ANSWERED;

	remember(history, request, asked, answered, now_ns / NS_PER_MS);
	if (server && server->unread)
		return REQUEST_OPEN;
	if (request == REQUEST_OPEN && history->one_way)
		return REQUEST_LIKELY;
	return request == REQUEST_ANSWERED && is_streamed(history, asked, answered)
		       ? REQUEST_STREAMED
		       : request;
}
