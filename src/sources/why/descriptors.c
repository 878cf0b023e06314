#include "sources/why/descriptors.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_thread.h"
#include "sources/why/descriptors/awaited_files.h"
#include "sources/why/descriptors/lock_holders.h"
#include "sources/why/descriptors/other_ends.h"
#include "sources/why/descriptors/owed_answers.h"
#include "sources/why/descriptors/upstreams.h"

#define FORGET_AFTER_NS (3 * NS_PER_S)

struct descriptors {
	struct search_budget budget;
	struct socket_table sockets;
	struct file_owners *owners;
	struct wait_sets *sets;
	struct lock_holders locks;
	struct owed_answers answers;
	uint64_t forgot_ns;
};

/* A thread's sleep. */
struct sleep {
	struct descriptor_call call;
	char state;
	const char *function;
};

struct descriptors *descriptors_new(void)
{
	struct descriptors *self = xcalloc(1, sizeof(*self));

	self->sockets.networks.budget = &self->budget;
	self->owners = file_owners_new(&self->budget);
	self->sets = wait_sets_new(&self->budget, &self->sockets);
	self->locks = (struct lock_holders){ .budget = &self->budget, .owners = self->owners };
	self->answers = (struct owed_answers){ &self->budget, &self->sockets, self->owners,
					       self->sets, NULL };
	return self;
}

void descriptors_free(struct descriptors *self)
{
	if (!self)
		return;
	owed_answers_forget(&self->answers, UINT64_MAX);
	lock_holders_forget(&self->locks, UINT64_MAX);
	wait_sets_free(self->sets);
	file_owners_free(self->owners);
	socket_table_clear(&self->sockets);
	free(self);
}

/* Drops what has not been used since the last time. */
static void end_call(struct descriptors *self)
{
	uint64_t now = clock_now();

	if (now >= self->forgot_ns + FORGET_AFTER_NS) {
		owed_answers_forget(&self->answers, self->forgot_ns);
		lock_holders_forget(&self->locks, self->forgot_ns);
		wait_sets_forget(self->sets, self->forgot_ns);
		file_owners_forget(self->owners, self->forgot_ns);
		socket_table_forget(&self->sockets, self->forgot_ns);
		self->forgot_ns = now;
	}
	search_budget_end_call(&self->budget);
}

static struct lead lead_of(struct descriptors *self, struct descriptor thread,
			   const struct set_member *member, struct company company)
{
	struct descriptor at = { thread.pid, thread.tid, member->awaited.fd };

	return (struct lead){ at, member->file,
			      need_weigh(&self->sockets, at, &member->awaited, &member->file),
			      company, NULL };
}

/* An idle server waits on each of its connections. One that doesn't has the client's request. */
static void follow(struct descriptors *self, const struct lead *lead, struct descriptor_wait *wait)
{
	enum need need = lead->weight.need;
	bool only_so = need_bearing(need, &lead->company) == BEARS_IF_IGNORED;
	/* While an answer keeps coming, a server that runs is taken to be at work on it. */
	enum awaiting at_most = need == NEED_STREAM ? AWAITING_UNKNOWN : AWAITING_NO;

	other_ends_follow(&self->sockets, self->owners, lead, wait);

	const struct known_socket *socket = lead->weight.socket;
	bool has_server = wait->other_count && socket && !socket->facts.datagrams;
	bool ignored = has_server && (only_so || (need >= NEED_UNCLEAR && need <= NEED_STREAM));

	for (size_t i = 0; ignored && i < wait->other_count; i++)
		ignored = owed_answers_awaits(&self->answers, wait->others[i], wait->other_end) <=
			  at_most;
	bool is_unix = has_server && socket->facts.protocol == SOCKET_UNIX && need == NEED_LIKELY;

	wait->shows_no_request = wait->may_be_idle && has_server && !only_so &&
				 (is_unix || need == NEED_MORE || need == NEED_UNCLEAR);
	wait->may_have_asked = wait->may_be_idle && is_unix && lead->company.members == 1;
	wait->may_be_idle &= !ignored;
	if (only_so && !ignored)
		wait->kind = WHY_IDLE;
}

/* Whether nothing speaks for a wait but that it is in the set. */
static bool is_doubtful(struct descriptors *self, const struct descriptor_wait *wait)
{
	return wait->may_be_idle &&
	       (!wait->other_count || owed_answers_awaits(&self->answers, wait->others[0],
							  wait->other_end) == AWAITING_YES);
}

/* Returns false if it doesn't hold the thread up. Of a large set, it was weighed earlier. */
static bool follow_candidate(struct descriptors *self, const struct descriptor_call *call,
			     const struct set_weights *weights, const struct candidate *candidate,
			     struct descriptor_wait *one)
{
	struct open_file now;

	/* A pooled connection may have been given a request since. */
	if (!weights->stale && !need_bearing(candidate->need, &weights->company))
		return false;

	struct lead lead = lead_of(self, call->at, &candidate->member, weights->company);

	if (!need_bearing(lead.weight.need, &lead.company) || proc_fd_file(lead.at, &now) ||
	    !file_id_equal(now.id, lead.file.id))
		return false;
	follow(self, &lead, one);
	one->is_to_client = lead.weight.serves;

	bool unseen = one->may_be_idle && !one->other_count && !one->incomplete;

	if (one->kind != WHY_IDLE &&
	    !(unseen && lead.weight.need < NEED_STREAM && !company_is_slight(&lead.company)))
		return true;
	free(one->object);
	return false;
}

/* Leaves the old wait in `other`, for the caller to free. */
static void replace_wait(struct descriptor_wait *wait, struct descriptor_wait *other)
{
	struct descriptor_wait old = *wait;

	*wait = *other;
	*other = old;
}

/* Returns false if no member holds the thread up. */
static bool follow_candidates(struct descriptors *self, const struct descriptor_call *call,
			      const struct set_weights *weights, struct descriptor_wait *wait)
{
	bool found = false, incomplete = false;

	for (size_t i = 0; i < weights->candidate_count; i++) {
		struct descriptor_wait one = { 0 };
		bool bears = follow_candidate(self, call, weights, &weights->candidates[i], &one);

		incomplete |= one.incomplete;
		if (!bears)
			continue;

		bool sure = weights->candidate_count == 1 || !is_doubtful(self, &one);

		if (sure || !found)
			replace_wait(wait, &one);
		free(one.object);
		found = true;
		if (sure)
			return true;
	}
	wait->incomplete = incomplete;
	return found;
}

/* Replaces an event loop's wait by the one that it has for a client, if that can be told. */
static void follow_for_client(struct descriptors *self, const struct descriptor_call *call,
			      const struct set_weights *weights, uint64_t client_asked_ns,
			      struct descriptor_wait *wait)
{
	struct descriptor_wait requests[CANDIDATES_MAX];
	size_t count = 0, chosen = 0;

	for (size_t i = 0; i < weights->candidate_count; i++) {
		struct descriptor_wait one = { 0 };

		if (!follow_candidate(self, call, weights, &weights->candidates[i], &one))
			continue;
		if (one.is_to_client || (count && is_doubtful(self, &one)))
			free(one.object);
		else
			requests[count++] = one;
	}
	wait->upstream =
		upstreams_match(requests, count, weights->candidate_count == CANDIDATES_MAX,
				client_asked_ns, &chosen);
	for (size_t i = 0; i < count; i++) {
		if (i == chosen && wait->upstream == UPSTREAM_OWN)
			replace_wait(wait, &requests[i]);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): each request has its own object */
		free(requests[i].object);
	}
}

static void explain_set(struct descriptors *self, const struct descriptor_call *call,
			uint64_t client_asked_ns, struct descriptor_wait *wait)
{
	struct set_weights weights = wait_sets_weigh(self->sets, call);

	if (!weights.readable) {
		wait->incomplete = weights.stale;
		wait->gaps = weights.stale ? 0 : WHY_GAP_PTRACE;
		return;
	}

	bool serves = weights.company.serves;

	/* Until all are weighed, it may yet turn out to be a server. */
	weights.company.serves |= !weights.whole;
	if (follow_candidates(self, call, &weights, wait)) {
		if (serves && client_asked_ns)
			follow_for_client(self, call, &weights, client_asked_ns, wait);
		wait->serves_others = serves;
		wait->incomplete |= weights.stale;
		return;
	}
	wait->incomplete |= weights.stale;
	if (!weights.whole)
		return;
	wait->kind = weights.timers == weights.company.members &&
				     (weights.timers || !descriptor_call_is_endless(call))
			     ? WHY_SLEEP
			     : WHY_IDLE;
	if (weights.source.file.type) {
		struct lead lead = lead_of(self, call->at, &weights.source, weights.company);

		other_ends_name_source(&lead, wait);
	}
}

static bool waits_for_storage(const struct sleep *sleep)
{
	/* A wait for FUSE can be interrupted. */
	return sleep->state == 'D' || sleep->call.action == DOES_SYNC ||
	       text_equal(sleep->function, "request_wait_answer") ||
	       strstr(sleep->function, "fuse_");
}

static void explain_stored(const struct sleep *sleep, struct descriptor at,
			   struct descriptor_wait *wait)
{
	wait->on = WHY_ON_FILE;
	wait->object = proc_fd_name(at);
	/* Such as /proc/kmsg and trace_pipe. */
	if (wait->object && sleep->state != 'D' &&
	    (text_starts(wait->object, "/proc/") || text_starts(wait->object, "/sys/")))
		wait->kind = WHY_IDLE;
	else if (waits_for_storage(sleep))
		wait->kind = WHY_DISK;
}

/* Whether nothing is known of a socket, not even that it is one for the kernel's events. */
static bool is_obscure(const struct lead *lead)
{
	char protocol[32];

	if (!lead->weight.socket || lead->weight.socket->result == SEARCH_FOUND)
		return false;
	proc_fd_protocol(lead->at, protocol, sizeof(protocol));
	return !text_lists("NETLINK,PACKET,RAW,RAWv6", protocol);
}

/* Returns false if the file is nothing that such a call waits for. */
static bool explain_one(struct descriptors *self, const struct sleep *sleep,
			const struct set_member *member, struct descriptor_wait *wait)
{
	enum descriptor_action action = sleep->call.action;
	enum file_type type = member->file.type;
	struct descriptor at = { sleep->call.at.pid, sleep->call.at.tid, member->awaited.fd };
	char address[SOCKET_NAME_MAX];

	if (type == FILE_STORED) {
		explain_stored(sleep, at, wait);
		return true;
	}
	if (action == DOES_SYNC || action == DOES_CONTROL)
		return false;

	struct lead lead = lead_of(self, at, member, (struct company){ .members = 1 });

	if (type == FILE_SOCKET && descriptor_call_address(&sleep->call, address))
		lead.address = address;
	if (action == DOES_CONNECT && !lead.weight.unsettled)
		lead.weight.need = NEED_ANSWER;
	if (lead.weight.need > NEED_TIME) {
		follow(self, &lead, wait);
		return true;
	}
	other_ends_name_source(&lead, wait);
	wait->incomplete = lead.weight.unsettled;
	if (lead.weight.need == NEED_TIME)
		wait->kind = WHY_SLEEP;
	else if (is_obscure(&lead) || member->awaited.access == FD_WRITES ||
		 (type == FILE_DEVICE && sleep->state == 'D'))
		wait->kind = WHY_UNKNOWN;
	return true;
}

/* Which side of splice, sendfile and their kin it sleeps on. */
static bool copy_awaits_output(struct descriptors *self, const struct sleep *sleep,
			       const struct open_file *in, const struct open_file *out)
{
	const char *function = sleep->function;
	struct descriptor at = sleep->call.at;
	bool for_room = strstr(function, "writable") || strstr(function, "opipe") ||
			strstr(function, "for_space");

	if (in->type == FILE_STORED && out->type == FILE_STORED)
		return strstr(function, "dirty") || strstr(function, "write");
	if (in->type == FILE_STORED || out->type == FILE_STORED)
		return (out->type == FILE_STORED) == waits_for_storage(sleep);
	if (out->type == FILE_SOCKET) {
		at.fd = sleep->call.out_fd;
		return !strstr(function, "pipe") &&
		       socket_table_find(&self->sockets, at, out->id.inode)->facts.full;
	}
	return for_room || (in->type == FILE_SOCKET &&
			    socket_table_find(&self->sockets, at, in->id.inode)->facts.unread);
}

static bool explain_descriptor(struct descriptors *self, const struct sleep *sleep,
			       struct descriptor_wait *wait)
{
	const struct descriptor_call *call = &sleep->call;
	struct descriptor out_at = { call->at.pid, call->at.tid, call->out_fd };
	struct set_member member = { .awaited = { .fd = call->at.fd, .access = FD_READS } };
	struct open_file out;

	if (proc_fd_file(call->at, &member.file))
		return false;
	if (call->action == DOES_LOCK) {
		lock_holders_find(&self->locks, call, &member.file, wait);
		return true;
	}
	if (call->action == DOES_WRITE ||
	    (call->action == DOES_EITHER && proc_fd_access(call->at) & FD_WRITES))
		member.awaited.access = FD_WRITES;
	if (call->action == DOES_COPY && !proc_fd_file(out_at, &out) &&
	    copy_awaits_output(self, sleep, &member.file, &out))
		member = (struct set_member){ { .fd = out_at.fd, .access = FD_WRITES }, out };
	return explain_one(self, sleep, &member, wait);
}

/* A FIFO that is being opened has no other end yet. */
static void explain_open(const struct sleep *sleep, struct descriptor_wait *wait)
{
	bool is_fifo = wait_reason_of_function(sleep->function) == WAIT_PIPE, writes = false;

	wait->object = descriptor_call_path(&sleep->call, &writes);
	wait->kind = is_fifo ? WHY_PEER : waits_for_storage(sleep) ? WHY_DISK : WHY_UNKNOWN;
	wait->on = is_fifo ? WHY_ON_PIPE : WHY_ON_FILE;
	wait->writes = is_fifo && writes;
}

bool descriptors_explain(struct descriptors *self, pid_t pid, pid_t tid, char state,
			 const char *function, const struct system_call *call,
			 uint64_t client_asked_ns, struct descriptor_wait *wait)
{
	struct sleep sleep = { .state = state, .function = function };
	bool explained = true;

	*wait = (struct descriptor_wait){ 0 };
	if (!descriptor_call_decode(pid, tid, call, function, &sleep.call))
		return false;
	if (call_is_on_set(&sleep.call))
		explain_set(self, &sleep.call, client_asked_ns, wait);
	else if (sleep.call.action == DOES_OPEN)
		explain_open(&sleep, wait);
	else if (sleep.call.action == DOES_MSYNC)
		*wait = (struct descriptor_wait){ .kind = WHY_DISK,
						  .on = WHY_ON_FILE,
						  .object = proc_mapped_file(pid, tid,
									     call->arguments[0]) };
	else
		explained = explain_descriptor(self, &sleep, wait);
	end_call(self);
	return explained;
}

bool descriptors_awaits(struct descriptors *self, pid_t pid, pid_t tid,
			const struct system_call *call, uint64_t other_end)
{
	char function[WAIT_FUNCTION_MAX];
	struct descriptor_call decoded;

	proc_thread_wchan(pid, tid, function, sizeof(function));

	bool awaits = other_end && descriptor_call_decode(pid, tid, call, function, &decoded) &&
		      call_awaits(self->sets, &decoded, other_end);

	end_call(self);
	return awaits;
}

bool descriptors_has_rival(struct descriptors *self, pid_t server, pid_t client, uint64_t other_end)
{
	bool has_rival = owed_answers_has_rival(&self->answers, server, client, other_end);

	end_call(self);
	return has_rival;
}

bool descriptors_owes_answer(struct descriptors *self, pid_t pid)
{
	bool owes = owed_answers_any(&self->answers, pid);

	end_call(self);
	return owes;
}
