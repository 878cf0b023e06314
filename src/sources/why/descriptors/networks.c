#include "sources/why/descriptors/networks.h"

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_net.h"

#define ADDRESSES_VALID_NS NS_PER_S
#define SURVEY_VALID_NS (100 * NS_PER_MS)

static void end_listing(struct network *network)
{
	if (network->listing.file)
		fclose(network->listing.file);
	memset(&network->listing, 0, sizeof(network->listing));
}

static void let_go(struct network *network)
{
	end_listing(network);
	socket_diag_close(&network->diag);
	network->diag_tried = false;
}

static void drop(struct networks *self, struct network *network)
{
	HASH_DEL(self->all, network); /* NOLINT(clang-analyzer-unix.Malloc) */
	let_go(network);
	free(network->addresses);
	free(network);
}

void networks_clear(struct networks *self)
{
	while (self->all)
		drop(self, self->all); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(self->pending.items);
}

void networks_forget(struct networks *self, uint64_t unused_since_ns)
{
	struct network *network, *next;

	HASH_ITER(hh, self->all, network, next) {
		if (network->used_ns >= unused_since_ns)
			continue;
		if (network->seen_ns < self->surveyed_ns)
			drop(self, network);
		else
			let_go(network);
	}
}

struct network *networks_by_id(struct networks *self, uint64_t id)
{
	struct network *network;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->all, &id, sizeof(id), network);
	return network;
}

struct network *networks_of_task(struct networks *self, pid_t pid, pid_t tid)
{
	uint64_t id = proc_net_id(pid, tid);
	struct network *network = networks_by_id(self, id);

	if (!id)
		return NULL;
	if (!network) {
		network = xcalloc(1, sizeof(*network));
		network->id = id;
		network->diag = (struct socket_diag){ -1, -1 };
		HASH_ADD(hh, self->all, id, sizeof(id), network);
	}
	network->pid = pid;
	network->tid = tid;
	network->seen_ns = clock_now();
	return network;
}

struct network *networks_own(struct networks *self)
{
	return networks_of_task(self, getpid(), 0);
}

bool networks_survey(struct networks *self)
{
	if (clock_now() < self->valid_until_ns)
		return true;
	if (!search_budget_allows(self->budget))
		return false;

	uint64_t began = search_clock();

	if (!self->pending.count) {
		free(self->pending.items);
		self->began_ns = clock_now();
		self->cost_ns = 0;
		proc_processes(&self->pending);
	}
	/* Each is left with its oldest process, which is the likeliest to last. */
	while (self->pending.count && search_budget_allows(self->budget))
		networks_of_task(self, self->pending.items[--self->pending.count], 0);
	self->cost_ns += search_clock() - began;
	if (self->pending.count)
		return false;
	self->surveyed_ns = self->began_ns;
	self->valid_until_ns = clock_now() + MAX(SURVEY_VALID_NS, search_rest_ns(self->cost_ns));
	return true;
}

/* What was opened through a task is the namespace's only if the task is still there. */
static bool task_is_in(const struct network *network)
{
	return proc_net_id(network->pid, network->tid) == network->id;
}

const struct socket_diag *network_diag(struct network *network, enum socket_protocol protocol)
{
	network->used_ns = clock_now();
	if (!network->diag_tried) {
		bool own = network->id == proc_net_id(getpid(), 0);

		socket_diag_open(&network->diag, own ? 0 : network->pid, network->tid);
		network->diag_tried = own || task_is_in(network);
		if (!network->diag_tried)
			socket_diag_close(&network->diag);
	}
	return network->diag.lookups < 0 || network->diag_lacks[protocol] ? NULL : &network->diag;
}

static void begin_listing(struct network *network, enum socket_protocol protocol)
{
	const struct socket_diag *diag = network_diag(network, protocol);
	uint64_t now = clock_now();

	if (!diag || socket_diag_list(diag, protocol)) {
		network->listing.file = proc_net_list(network->pid, network->tid, protocol);
		if (!network->listing.file || !task_is_in(network)) {
			end_listing(network);
			network->listed_ns[protocol] = now;
			return;
		}
	}
	network->listing.began_ns = now;
	network->listing.protocol = protocol;
}

static void continue_listing(struct network *network, socket_visitor *visit, void *context)
{
	enum socket_protocol protocol = network->listing.protocol;
	int result = network->listing.file
			     ? proc_net_next(network->listing.file, protocol, visit, context)
			     : socket_diag_next(&network->diag, protocol, visit, context);

	if (result > 0)
		return;
	/* The kernel may have been built without that part of sock_diag. */
	if (result < 0)
		network->diag_lacks[protocol] = true;
	else
		network->listed_ns[protocol] = network->listing.began_ns;
	network->cost_ns[protocol] = network->listing.cost_ns;
	end_listing(network);
}

bool network_list(struct network *network, struct search_budget *budget,
		  enum socket_protocol protocol, uint64_t since_ns, socket_visitor *visit,
		  void *context)
{
	network->used_ns = clock_now();
	while (network->listed_ns[protocol] < since_ns && search_budget_allows(budget)) {
		uint64_t began = search_clock();

		if (network->listing.began_ns)
			continue_listing(network, visit, context);
		else
			begin_listing(network, protocol);
		if (network->listing.began_ns)
			network->listing.cost_ns += search_clock() - began;
	}
	return network->listed_ns[protocol] >= since_ns;
}

bool network_has_address(struct network *network, const struct in6_addr *address)
{
	if (clock_now() >= network->addresses_ns + ADDRESSES_VALID_NS) {
		size_t count;
		AUTO_FREE struct in6_addr *read =
			proc_net_addresses(network->pid, network->tid, &count);

		if (task_is_in(network)) {
			free(network->addresses);
			network->addresses = read;
			network->address_count = count;
			network->addresses_ns = clock_now();
			read = NULL;
		}
	}
	for (size_t i = 0; i < network->address_count; i++)
		if (address_equal(&network->addresses[i], address))
			return true;
	return false;
}
