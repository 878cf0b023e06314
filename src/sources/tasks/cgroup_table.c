#include "sources/tasks/cgroup_table.h"

#include <string.h>

#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_usage.h"
#include "pmtop/linux/contention.h"
#include "pmtop/model/cgroup_row.h"
#include "pmtop/model/field.h"

/* Memory is costly to read, so for a cgroup that slept it is read only this often. */
#define MEMORY_EVERY 16

struct cgroup_entry {
	struct task *name; /* holds the path */
	enum cgroup_version version;
	bool populated; /* when the version was chosen */
	char *v2_path;	/* of a v1 cgroup's tasks, whose time is in that cgroup too; or NULL */
	struct cgroup_cpu cpu;
	struct cgroup_memory memory;
	struct pressure pressure;
	uint64_t pressure_round;
	/*
	 * The last rounds in which its CPU time was read, its memory was, and it was given a row.
	 */
	uint64_t read_round, memory_round, row_round;

	/* The rest is about this interval. */
	bool readable, was_readable;
	bool recreated;	  /* the time of the earlier cgroup with this path is lost */
	uint64_t gain_ns; /* with the cgroups below it */
	bool own_known;
	uint64_t own_ns;     /* without those */
	uint64_t tasks_ns;   /* of the tasks that were seen in it */
	uint64_t settled_ns; /* of those that were there from start to end */
	UT_hash_handle hh;
};

static struct cgroup_entry *find(const struct cgroup_table *table, const char *path, size_t length)
{
	struct cgroup_entry *entry;

	HASH_FIND(hh, table->by_path, path, length, entry);
	return entry;
}

/* Returns NULL unless the cgroup has been read in this interval. */
static struct cgroup_entry *find_read(const struct cgroup_table *table, const char *path,
				      size_t length)
{
	struct cgroup_entry *entry = find(table, path, length);

	return entry && entry->read_round == table->round && entry->readable ? entry : NULL;
}

static struct cgroup_entry *add(struct cgroup_table *table, const char *path)
{
	struct cgroup_entry *entry = xcalloc(1, sizeof(*entry));

	entry->name = task_new(&(struct task){ .cgroup = path });
	HASH_ADD_KEYPTR(hh, table->by_path, entry->name->cgroup, strlen(entry->name->cgroup),
			entry);
	return entry;
}

static void drop(struct cgroup_table *table, struct cgroup_entry *entry)
{
	HASH_DEL(table->by_path, entry); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	task_unref(entry->name);
	free(entry->v2_path);
	free(entry);
}

static void set_version(struct cgroup_entry *entry, enum cgroup_version version)
{
	entry->readable &= version == entry->version;
	entry->version = version;
}

static void read_cpu(const struct cgroup_table *table, struct cgroup_entry *entry)
{
	struct cgroup_cpu before = entry->cpu;

	if (entry->read_round == table->round)
		return;
	entry->read_round = table->round;
	entry->was_readable = entry->readable;
	entry->readable = entry->version != CGROUP_NONE &&
			  !cgroup_usage_cpu(entry->version, entry->name->cgroup, &entry->cpu);
	entry->recreated = before.id && entry->cpu.id != before.id;
	entry->own_known = entry->readable && entry->was_readable;
	entry->gain_ns = entry->own_known
				 ? subtract_capped(entry->cpu.ns, entry->recreated ? 0 : before.ns)
				 : 0;
	entry->own_ns = entry->gain_ns;
	entry->tasks_ns = entry->settled_ns = 0;
}

/* A child that its parent's last listing lacked is new, so all its time is in this interval. */
static struct cgroup_entry *child_of(struct cgroup_table *table, const struct cgroup_entry *parent,
				     const char *name, bool listed_before)
{
	AUTO_FREE char *path = text_clean(
		xasprintf("%s/%s", parent->name->cgroup[1] ? parent->name->cgroup : "", name));
	struct cgroup_entry *child = find(table, path, strlen(path));

	if (!child) {
		child = add(table, path);
		child->version = parent->version;
		child->readable = listed_before;
	}
	if (!child->populated && child->read_round != table->round)
		set_version(child, parent->version);
	return child;
}

static void want_row(struct cgroup_table *table, struct cgroup_entry *entry, bool descend)
{
	struct names children = { 0 };

	read_cpu(table, entry);

	bool listed_before = entry->row_round + 1 == table->round && entry->was_readable;

	entry->row_round = table->round;
	if (entry->readable && entry->cpu.has_children)
		cgroup_usage_children(entry->version, entry->name->cgroup, &children);
	for (size_t i = 0; i < children.count; i++) {
		struct cgroup_entry *child =
			child_of(table, entry, children.items[i], listed_before);

		read_cpu(table, child);
		entry->own_ns = subtract_capped(entry->own_ns, child->gain_ns);
		entry->own_known &= child->was_readable || !child->readable;
		if (descend)
			want_row(table, child, true);
	}
	names_free(&children);
}

/* Tasks of an empty cgroup may be on their way to any hierarchy, so it is looked for again. */
static struct cgroup_entry *locate(struct cgroup_table *table, const char *path, bool may_be_empty)
{
	struct cgroup_entry *entry = find(table, path, strlen(path));

	if (!entry)
		entry = add(table, path);
	if (!entry->populated && entry->read_round != table->round) {
		enum cgroup_version version = cgroup_usage_locate(path, &entry->populated);

		set_version(entry, entry->populated || may_be_empty ? version : CGROUP_NONE);
	}
	return entry;
}

static void want_cgroups_of_tasks(struct cgroup_table *table, const struct frame *frame)
{
	const char *last = NULL;

	for (size_t i = 0; i < frame->row_count; i++) {
		const struct task *task = frame->rows[i]->task;
		struct cgroup_entry *entry = task->cgroup && !text_equal(task->cgroup, last)
						     ? locate(table, task->cgroup, false)
						     : NULL;

		if (entry && entry->row_round != table->round)
			want_row(table, entry, false);
		if (entry && entry->version == CGROUP_V1 && !entry->v2_path)
			entry->v2_path = proc_cgroup_v2(task->pid);
		last = task->cgroup;
	}
}

/* The time of a cgroup that has been removed stays in its parent's, but has the task's row. */
static void add_task(const struct cgroup_table *table, const char *path, uint64_t cpu_ns,
		     bool settled)
{
	size_t length = strlen(path);
	struct cgroup_entry *entry = find_read(table, path, length);

	if (entry) {
		entry->tasks_ns += cpu_ns;
		entry->settled_ns += settled ? cpu_ns : 0;
		return;
	}
	while (!entry && length-- > 0)
		entry = path[length] == '/' ? find_read(table, path, MAX(length, 1)) : NULL;
	if (entry)
		entry->own_ns = subtract_capped(entry->own_ns, cpu_ns);
}

static void add_tasks(const struct cgroup_table *table, const struct frame *frame,
		      const struct process_table *processes)
{
	for (size_t i = 0; i < frame->row_count; i++) {
		const struct row *row = frame->rows[i];

		if (!row->cpu_ns || !row->task->cgroup)
			continue;

		const struct task_entry *process = process_table_find(processes, row->task->pid);

		add_task(table, row->task->cgroup, row->cpu_ns,
			 process && process->life == LIFE_LIVE && !process->moved &&
				 !row->cpu_unknown);
	}
	for (size_t i = 0; i < processes->count; i++) {
		const struct task_entry *process = processes->items[i];
		const char *path = process->task->cgroup;
		struct cgroup_entry *entry =
			!process->selected && path && process->last_ran == processes->round
				? find_read(table, path, strlen(path))
				: NULL;

		if (entry)
			entry->tasks_ns += process->last_used_ns;
	}
}

/*
 * A process's threads can be in cgroups beside its leader's, as libvirt puts them. A row is of
 * whole processes, so their time is taken from those.
 */
static void gather_threads(const struct cgroup_table *table, struct cgroup_entry *entry,
			   uint64_t span_ns)
{
	uint64_t elsewhere_ns = cpu_time_beyond(entry->settled_ns, entry->own_ns, span_ns);
	AUTO_FREE char *parent = xstrdup(entry->name->cgroup);

	*strrchr(parent, '/') = '\0';
	entry->own_ns += elsewhere_ns;
	for (struct cgroup_entry *other = table->by_path; other && elsewhere_ns;
	     other = other->hh.next) {
		uint64_t taken_ns =
			cgroup_is_within(other->name->cgroup, parent)
				? MIN(elsewhere_ns, subtract_capped(other->own_ns, other->tasks_ns))
				: 0;

		other->own_ns -= taken_ns;
		elsewhere_ns -= taken_ns;
	}
}

/* Makes sure that no time is in two rows. */
static void settle_overlaps(const struct cgroup_table *table, uint64_t span_ns)
{
	for (struct cgroup_entry *entry = table->by_path; entry; entry = entry->hh.next) {
		if (entry->row_round != table->round || !entry->own_known)
			continue;

		struct cgroup_entry *v2 =
			entry->v2_path ? find_read(table, entry->v2_path, strlen(entry->v2_path))
				       : NULL;

		if (v2 && v2->version == CGROUP_V2)
			v2->own_ns = subtract_capped(v2->own_ns, entry->own_ns);
		if (entry->recreated)
			entry->own_ns = MAX(entry->own_ns, entry->tasks_ns);
		else if (entry->settled_ns > entry->own_ns)
			gather_threads(table, entry, span_ns);
	}
}

static void add_memory(const struct cgroup_table *table, struct cgroup_entry *entry,
		       struct row *row)
{
	if (row->ran || table->round >= entry->memory_round + MEMORY_EVERY) {
		entry->memory_round = table->round;
		/*
		 * A cgroup's memory includes that of those below it, which have rows of their own.
		 */
		if (entry->cpu.has_children ||
		    cgroup_usage_memory(entry->name->cgroup, &entry->memory))
			entry->memory = (struct cgroup_memory){ 0 };
	}
	row->memory_bytes = entry->memory.charged;
	field_set_number(field_find("rss"), row, entry->memory.resident);
}

static void add_pressure(const struct cgroup_table *table, struct cgroup_entry *entry,
			 struct row *row)
{
	struct pressure before = entry->pressure;

	before.known &= entry->pressure_round + 1 == table->round && !entry->recreated;
	entry->pressure = contention_pressure(entry->name->cgroup);
	entry->pressure_round = table->round;
	row_set_pressure(row, (struct pressure[]){ pressure_since(&entry->pressure, &before) });
}

/* Where only some of its tasks are selected, a row says no more than that time was unseen. */
static void add_row(const struct cgroup_table *table, struct cgroup_entry *entry,
		    struct frame *frame, bool selected)
{
	bool unseen =
		entry->own_known && cpu_time_beyond(entry->own_ns, entry->tasks_ns, frame->span_ns);

	if (selected ? !entry->readable && !entry->was_readable : !unseen)
		return;

	struct row *row = row_new(frame->layout, ROW_CGROUP, entry->name, STATUS_IDLE);

	row->partial = unseen;
	row->cpu_unknown = !entry->own_known || !selected;
	row->cpu_lower_bound = entry->recreated && !row->cpu_unknown;
	row->cpu_ns = row->cpu_unknown ? 0 : entry->own_ns;
	row->ran = row->cpu_ns || row->cpu_unknown;
	if (selected && entry->readable)
		add_memory(table, entry, row);
	if (selected && entry->version == CGROUP_V2 && frame->layout->accounts & ACCOUNTS_WAITING)
		add_pressure(table, entry, row);
	APPEND(frame->cgroups.items, frame->cgroups.count, row);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(struct row *const *)a)->task->cgroup,
		      (*(struct row *const *)b)->task->cgroup);
}

void cgroup_table_read(struct cgroup_table *table, struct frame *frame,
		       const struct process_table *processes)
{
	const struct selection *selection = &processes->selection;
	struct cgroup_entry *entry, *next;

	table->round++;
	if (selection->cgroup)
		want_row(table, locate(table, selection->cgroup, true), true);
	want_cgroups_of_tasks(table, frame);
	HASH_ITER(hh, table->by_path, entry, next)
		if (entry->read_round != table->round)
			drop(table, entry);
	if (!frame->whole_machine) {
		add_tasks(table, frame, processes);
		settle_overlaps(table, frame->span_ns);
	}
	for (entry = table->by_path; entry; entry = entry->hh.next)
		if (entry->row_round == table->round)
			add_row(table, entry, frame, selection_matches(selection, entry->name));
	sort_array(frame->cgroups.items, frame->cgroups.count, sizeof(struct row *), compare_paths);
}

void cgroup_table_clear(struct cgroup_table *table)
{
	while (table->by_path)
		drop(table, table->by_path); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}
