#include "sources/why/descriptors/upstreams.h"

#include "pmtop/base/text.h"

/* A proxy passes a request on within this long. */
#define PROMPT_NS (30 * NS_PER_MS)

static bool is_earlier(const struct descriptor_wait *request, uint64_t client_asked_ns)
{
	return request->asked_ns > ASKED_SOMETIME &&
	       request->asked_ns + ASKED_ERROR_NS < client_asked_ns;
}

/* How far a request is from the client's; the most where either has no time. */
static uint64_t delay_of(const struct descriptor_wait *request, uint64_t client_asked_ns)
{
	if (request->asked_ns <= ASKED_SOMETIME || client_asked_ns <= ASKED_SOMETIME)
		return UINT64_MAX;
	return time_apart(request->asked_ns, client_asked_ns);
}

static bool lead_alike(const struct descriptor_wait *a, const struct descriptor_wait *b)
{
	return (a->object && b->object && text_equal(a->object, b->object)) ||
	       (a->other_count && a->others[0] == b->others[0]);
}

enum upstream upstreams_match(const struct descriptor_wait *requests, size_t count, bool is_cut,
			      uint64_t client_asked_ns, size_t *chosen)
{
	size_t best = count;

	for (size_t i = 0; i < count; i++)
		if (!is_earlier(&requests[i], client_asked_ns) &&
		    (best == count || delay_of(&requests[i], client_asked_ns) <
					      delay_of(&requests[best], client_asked_ns)))
			best = i;
	if (best == count && !(is_cut && count))
		return UPSTREAM_NONE;

	/* The client's own is out of sight, but a loop that asks only one server has asked that. */
	bool is_unseen = best == count;

	*chosen = is_unseen ? 0 : best;

	bool is_prompt = !is_unseen && delay_of(&requests[best], client_asked_ns) <= PROMPT_NS;

	for (size_t i = 0; i < count; i++)
		if (i != *chosen && !lead_alike(&requests[i], &requests[*chosen]) &&
		    (is_unseen || !is_earlier(&requests[i], client_asked_ns)) &&
		    (!is_prompt || delay_of(&requests[i], client_asked_ns) <= PROMPT_NS))
			return UPSTREAM_SEVERAL;
	return UPSTREAM_OWN;
}
