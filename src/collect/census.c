#include "pmtop/collect/census.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"

#define RESCAN_ROUNDS 64 /* for ids given out of turn, as checkpoint and restore does */
#define PATROL_SIZE 2
#define START_SLACK_NS (50 * NS_PER_MS) /* start times are in whole ticks */

void census_end_interval(struct census *census, uint64_t since_boot_ns)
{
	census->interval_start_ns = since_boot_ns;
	census->births = census->unsure = false;
}

void census_init(struct census *census, pid_t root)
{
	*census = (struct census){ .root = root };
}

void census_free(struct census *census)
{
	for (size_t i = 0; i < census->count; i++)
		watch_free(census->items[i]);
	free(census->items);
	free(census->recheck.items);
	free(census->doubtful.items);
}

/* The index of the first process with a higher id. */
static size_t after(const struct census *census, pid_t pid)
{
	size_t low = 0, high = census->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (census->items[middle]->pid <= pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct watch *census_find(const struct census *census, pid_t pid)
{
	size_t index = after(census, pid);
	struct watch *watch = index ? census->items[index - 1] : NULL;

	return watch && watch->pid == pid && !watch->gone ? watch : NULL;
}

struct watch *census_find_started(const struct census *census, pid_t pid, uint64_t start_ns)
{
	struct watch *latest = NULL;

	for (size_t i = after(census, pid); i-- && census->items[i]->pid == pid;) {
		if (census->items[i]->task->start_ns == start_ns)
			return census->items[i];
		latest = latest ? latest : census->items[i];
	}
	return latest;
}

static void select_one(const struct census *census, struct watch *watch)
{
	bool selected = (!census->root || watch->in_tree) &&
			selection_matches(&census->selection, watch->task);

	if (selected != watch->selected)
		watch->settled = false;
	watch->selected = selected;
}

static void found(const struct procinfo *info, void *context)
{
	struct census *census = context;
	struct watch *watch = census_find(census, info->pid);
	struct task fields = { .pid = info->pid,
			       .ppid = info->stat.ppid,
			       .uid = info->uid,
			       .start_ns = info->stat.start_ns,
			       .command = info->stat.name,
			       .user = procinfo_user_name(info->uid),
			       .cmdline = info->cmdline,
			       .cgroup = info->cgroup };

	if (watch && watch->task->start_ns == fields.start_ns) {
		if (info->stat.state != 'Z')
			watch_set_task(watch, &fields);
		select_one(census, watch);
		return;
	}
	if (watch)
		watch_refresh(watch);
	watch = watch_new(&fields, &info->stat);
	watch->newborn =
		census->listed && fields.start_ns + START_SLACK_NS >= census->interval_start_ns;
	/* Found late, it may have run in this interval. */
	watch->unclocked = census->listed && !watch->newborn;
	watch->reported = watch->ended && !watch->newborn;
	watch->in_tree = !census->listed && watch->pid == census->root;
	if (watch->in_tree)
		census->reaper = fields.ppid;
	if (!watch->newborn)
		proc_cpu_time(watch->pid, 0, &watch->cpu_ns);
	select_one(census, watch);

	size_t index = after(census, watch->pid);

	census->items = xgrow(census->items, census->count, sizeof(struct watch *));
	memmove(census->items + index + 1, census->items + index,
		(census->count++ - index) * sizeof(struct watch *));
	census->items[index] = watch;
}

static int describe(struct census *census, const pid_t *pids, size_t count)
{
	return procinfo_read(&(struct procinfo_query){ pids, count, census->cmdline, census->cgroup,
						       found, census });
}

/* With -p or a launched command, nothing else that exists at the start is ever wanted. */
static int describe_everything(struct census *census)
{
	if (census->root && !census->listed)
		return describe(census, &census->root, 1);
	return describe(census, census->selection.pid_count ? census->selection.pids : NULL,
			census->selection.pid_count);
}

static void doubt(struct census *census, const struct watch *watch)
{
	APPEND(census->doubtful.items, census->doubtful.count, watch->pid);
}

bool census_configure(struct census *census, const struct request *request, struct error *error)
{
	bool wants_more =
		(request->cmdline && !census->cmdline) || (request->cgroup && !census->cgroup);

	census->selection = request->selection;
	census->cmdline = request->cmdline;
	census->cgroup = request->cgroup;
	census->follow_cgroup = request->follow_cgroup;
	if (!census->listed) {
		if (!proc_usable())
			return error_fail(error, "/proc is missing, or is another PID namespace's; "
						 "run: mount -t proc proc /proc");

		census_end_interval(census, clock_since_boot());

		int result = proc_machine(&census->machine);

		if (result || (result = describe_everything(census)))
			return error_fail(error,
					  "cannot read /proc: %s; check ulimit -n and the mount",
					  strerror(-result));
		census->listed = true;

		return true;
	}
	for (size_t i = 0; i < census->count; i++) {
		select_one(census, census->items[i]);
		if (wants_more)
			doubt(census, census->items[i]);
	}
	census_settle(census);
	return true;
}

/* A process is of the tree if its parent is, or if pmtop has adopted it. */
static void adopt(struct census *census)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < census->count; i++) {
			struct watch *watch = census->items[i];
			const struct watch *parent = census_find(census, watch->task->ppid);
			const struct watch *root = census_find(census, census->root);

			if (watch->in_tree ||
			    (root && watch->task->start_ns < root->task->start_ns) ||
			    !(watch->task->ppid == census->reaper || (parent && parent->in_tree)))
				continue;
			grew = watch->in_tree = true;
			select_one(census, watch);
		}
	}
}

static void consider(struct census *census, pid_t pid, struct pids *unknown)
{
	uint64_t cpu_ns;

	/* The clock answers for processes only, which sets threads and dead ids aside cheaply. */
	if (!census_find(census, pid) && !proc_cpu_time(pid, 0, &cpu_ns))
		APPEND(unknown->items, unknown->count, pid);
}

static void consider_listed(struct census *census, struct pids *unknown)
{
	struct pids all;

	proc_processes(&all);
	for (size_t i = 0; i < all.count; i++)
		consider(census, all.items[i], unknown);
	free(all.items);
}

/*
 * Ids are given out in order, so the newborn are among those between the last one then and the last
 * one now. Each is tried twice, because a process gets its id a moment before it can be seen.
 */
static void consider_range(struct census *census, pid_t first, pid_t last, struct pids *unknown)
{
	struct pids earlier = census->recheck;

	census->recheck = (struct pids){ 0 };
	for (size_t i = 0; i < earlier.count; i++)
		consider(census, earlier.items[i], unknown);
	free(earlier.items);
	for (pid_t pid = first; pid <= last; pid++) {
		struct watch *known = census_find(census, pid);

		if (known)
			watch_refresh(known);
		consider(census, pid, unknown);
		APPEND(census->recheck.items, census->recheck.count, pid);
	}
}

void census_discover(struct census *census)
{
	struct proc_machine before = census->machine, now;
	struct pids unknown = { 0 };

	if (proc_machine(&now))
		return;
	census->machine = now;
	census->births |= now.last_pid != before.last_pid;

	/* Beyond this, reading the directory is cheaper, and the ids may have wrapped. */
	size_t many = MAX(census->count, 256);
	bool scattered = now.last_pid < before.last_pid ||
			 (size_t)(now.last_pid - before.last_pid) > many ||
			 now.forks - before.forks > many;

	census->unsure |= scattered;
	if (census->selection.pid_count)
		return;
	if (scattered || (!census->root && ++census->rounds % RESCAN_ROUNDS == 0))
		consider_listed(census, &unknown);
	if (scattered)
		before.last_pid = MAX(now.last_pid - 16, 0);
	consider_range(census, before.last_pid + 1, now.last_pid, &unknown);
	if (unknown.count)
		describe(census, unknown.items, unknown.count);
	if (unknown.count && census->root)
		adopt(census);
	free(unknown.items);
}

void census_refresh(struct census *census, struct watch *watch)
{

	bool changed = watch_refresh(watch);

	if (watch->tid)
		return;
	/* A new process is often about to exec, or to move to its cgroup. */
	if (changed || (!watch->ended && (census->cmdline || census->cgroup) &&
			(watch->young || census->follow_cgroup)))
		doubt(census, watch);
	watch->young = watch->newborn;
}

void census_settle(struct census *census)
{
	if (census->doubtful.count)
		describe(census, census->doubtful.items, census->doubtful.count);
	census->doubtful.count = 0;
}

void census_patrol(struct census *census)
{
	for (size_t i = 0; i < MIN(PATROL_SIZE, census->count); i++) {
		struct watch *watch = census->items[census->turn++ % census->count];

		watch->young = true;
		census_refresh(census, watch);
	}
}

void census_sweep(struct census *census)
{
	size_t kept = 0;

	for (size_t i = 0; i < census->count; i++) {
		struct watch *watch = census->items[i];

		if (!watch->gone || !watch->reported) {
			census->items[kept++] = watch;
			continue;
		}
		/* It may have been found gone because another process has its id. */
		APPEND(census->recheck.items, census->recheck.count, watch->pid);
		watch_free(watch);
	}
	census->count = kept;
}
