#include "sources/why/descriptors/wait_sets.h"

#include "pmtop/linux/clock.h"
#include "sources/why/descriptors/forget.h"

#define SMALL_SET_MAX 32
#define CHEAP_SET_MAX 1024
#define NESTED_SETS_MAX 16
#define MEMBERS_MAX 131072 /* beyond this, nested sets are left out */

struct set_key {
	pid_t pid;
	pid_t tid;	/* 0 for epoll, whose set is the process's */
	uint64_t place; /* its descriptor or its address */
};

struct wait_set {
	struct set_key key;
	struct set_member *members;
	size_t count;
	size_t identified, weighed, nested; /* how far each has come */
	uint64_t cpu_ns;		    /* of the process, before the set was read */
	uint64_t cost_ns, read_ns, worked_ns, used_ns;
	struct set_weights growing, last;
	UT_hash_handle hh;
};

struct wait_sets {
	struct search_budget *budget;
	struct socket_table *sockets;
	struct wait_set *large;
	struct wait_set small;
};

struct wait_sets *wait_sets_new(struct search_budget *budget, struct socket_table *sockets)
{
	struct wait_sets *self = xcalloc(1, sizeof(*self));

	self->budget = budget;
	self->sockets = sockets;
	return self;
}

static void free_set(struct wait_set *set)
{
	free(set->members);
	free(set);
}

void wait_sets_forget(struct wait_sets *self, uint64_t unused_since_ns)
{
	FORGET_UNUSED(self->large, unused_since_ns, free_set);
}

void wait_sets_free(struct wait_sets *self)
{
	wait_sets_forget(self, UINT64_MAX);
	free(self->small.members);
	free(self);
}

static void add_members(struct wait_set *set, struct awaited_fd *awaited, size_t count)
{
	for (size_t i = 0; i < count; i++)
		APPEND(set->members, set->count, (struct set_member){ .awaited = awaited[i] });
	free(awaited);
}

static void read_set(struct wait_set *set, const struct descriptor_call *call)
{
	struct awaited_fd *awaited = NULL;
	uint64_t began = search_clock();
	size_t count = 0;

	free(set->members);
	set->members = NULL;
	set->count = set->identified = set->weighed = set->nested = 0;
	set->growing = (struct set_weights){
		.readable = descriptor_call_set(call, &awaited, &count),
		.company.is_epoll = call->action == DOES_EPOLL,
	};
	add_members(set, awaited, count);
	set->cost_ns = search_clock() - began;
	set->read_ns = set->worked_ns = clock_now();
}

static bool has_run(const struct wait_set *set, uint64_t *cpu_ns)
{
	return proc_cpu_time(set->key.pid, 0, cpu_ns) || *cpu_ns != set->cpu_ns;
}

static bool is_due(struct wait_sets *self, const struct wait_set *set, uint64_t *cpu_ns)
{
	bool underway = set->identified < set->count || (set->weighed && set->weighed < set->count);

	return !underway && clock_now() >= set->worked_ns + search_rest_ns(set->cost_ns) &&
	       has_run(set, cpu_ns) && search_budget_allows(self->budget);
}

static struct wait_set *keep_if_large(struct wait_sets *self, struct wait_set *set)
{
	if (set != &self->small || set->count <= SMALL_SET_MAX)
		return set;
	set = xmemdup(set, sizeof(*set));
	self->small.members = NULL;
	proc_cpu_time(set->key.pid, 0, &set->cpu_ns);
	HASH_ADD(hh, self->large, key, sizeof(set->key), set);
	return set;
}

/* NULL if it may be large, and there is no time to read it. */
static struct wait_set *set_of(struct wait_sets *self, const struct descriptor_call *call)
{
	struct set_key key = { call->at.pid, call->action == DOES_EPOLL ? 0 : call->at.tid,
			       call->call->arguments[call->action == DOES_SELECT] };
	struct wait_set *set;
	uint64_t cpu_ns = 0;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->large, &key, sizeof(key), set);
	if (!set && search_budget_is_overdrawn(self->budget) &&
	    proc_fd_table_size(call->at.pid, call->at.tid) > CHEAP_SET_MAX)
		return NULL;
	if (!set) {
		set = &self->small;
		set->key = key;
		set->last = (struct set_weights){ 0 };
		read_set(set, call);
		if (set->count > SMALL_SET_MAX)
			search_budget_charge(self->budget, set->cost_ns);
		set = keep_if_large(self, set);
	} else if (is_due(self, set, &cpu_ns)) {
		set->cpu_ns = cpu_ns;
		read_set(set, call);
	}
	set->used_ns = clock_now();
	return set;
}

static struct descriptor place_of(const struct descriptor_call *call,
				  const struct set_member *member)
{
	return (struct descriptor){ call->at.pid, call->at.tid, member->awaited.fd };
}

static void identify(struct wait_set *set, const struct descriptor_call *call)
{
	struct set_member *member = &set->members[set->identified++];
	struct file_id id = member->awaited.id;
	struct awaited_fd *nested = NULL;
	size_t count = 0;

	if (id.inode && id.device == proc_fd_socket_device()) {
		member->file = (struct open_file){ id, FILE_SOCKET, -1 };
		return;
	}
	if (proc_fd_file(place_of(call, member), &member->file) ||
	    (id.inode && id.inode != member->file.id.inode))
		member->file.type = FILE_UNSEEN;
	if (member->file.type == FILE_EPOLL && set->count < MEMBERS_MAX &&
	    set->nested++ < NESTED_SETS_MAX) {
		descriptor_call_epoll(place_of(call, member), &nested, &count);
		set->growing.company.is_epoll = true;
		add_members(set, nested, count);
	}
}

static bool outweighs(const struct candidate *a, const struct candidate *b)
{
	return a->need != b->need ? a->need > b->need : a->precedence > b->precedence;
}

static void add_candidate(struct set_weights *weights, const struct candidate *candidate)
{
	size_t at = weights->candidate_count;

	weights->candidate_count = MIN(at + 1, CANDIDATES_MAX);
	for (; at && outweighs(candidate, &weights->candidates[at - 1]); at--)
		if (at < CANDIDATES_MAX)
			weights->candidates[at] = weights->candidates[at - 1];
	if (at < CANDIDATES_MAX)
		weights->candidates[at] = *candidate;
}

/* Returns false if the budget ran out. */
static bool weigh(struct wait_sets *self, struct wait_set *set, const struct descriptor_call *call)
{
	const struct set_member *member = &set->members[set->weighed];
	struct set_weights *weights = &set->growing;
	struct weight weight =
		need_weigh(self->sockets, place_of(call, member), &member->awaited, &member->file);

	if (weight.unsettled)
		return false;
	set->weighed++;
	weights->company.members += member->file.type != FILE_EPOLL;
	weights->company.serves |= weight.serves;
	weights->company.owed = MAX(weights->company.owed, weight.owed);
	weights->timers += weight.need == NEED_TIME;
	if (weight.listens && !weights->source.file.type)
		weights->source = *member;
	if (weight.need > NEED_TIME)
		add_candidate(weights,
			      &(struct candidate){ *member, weight.need, weight.precedence });
	return true;
}

static bool may_go_on(struct wait_sets *self, const struct wait_set *set, size_t done)
{
	return done < set->count &&
	       (set->count <= SMALL_SET_MAX || search_budget_allows(self->budget));
}

static struct wait_set *work_on(struct wait_sets *self, const struct descriptor_call *call,
				bool weighs)
{
	struct wait_set *set = set_of(self, call);

	if (!set)
		return NULL;

	size_t before = set->identified + set->weighed;
	uint64_t began = search_clock();

	while (may_go_on(self, set, set->identified))
		identify(set, call);
	while (weighs && set->identified == set->count && may_go_on(self, set, set->weighed) &&
	       weigh(self, set, call))
		continue;
	if (set->identified + set->weighed != before) {
		set->cost_ns += search_clock() - began;
		set->worked_ns = clock_now();
	}
	/* A nested set can make a small one large. */
	return keep_if_large(self, set);
}

struct set_weights wait_sets_weigh(struct wait_sets *self, const struct descriptor_call *call)
{
	uint64_t began_ns = clock_now(), cpu_ns;
	struct wait_set *set = work_on(self, call, true);

	if (!set)
		return (struct set_weights){ .stale = true };
	set->growing.whole = set->weighed == set->count;
	if (set->growing.whole || !set->last.whole)
		set->last = set->growing;
	set->last.stale = !set->growing.whole || (set->read_ns < began_ns && has_run(set, &cpu_ns));
	return set->last;
}

bool wait_sets_members(struct wait_sets *self, const struct descriptor_call *call,
		       const struct set_member **members, size_t *count)
{
	const struct wait_set *set = work_on(self, call, false);

	*members = set ? set->members : NULL;
	*count = set ? set->identified : 0;
	return set && set->growing.readable && set->identified == set->count;
}
