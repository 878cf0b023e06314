#include "pmtop/tasks/cgroup_table.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/model/field.h"
#include "pmtop/sys/cgroup_usage.h"

/* Memory is costly to read, so for a cgroup that slept it is read only this often. */
#define MEMORY_EVERY 16

struct cgroup_entry {
	struct task *name; /* holds the path */
	enum cgroup_version version;
	bool populated; /* when the version was chosen */
	bool readable, gain_known, is_leaf;
	uint64_t total_ns, gain_ns; /* with the cgroups below it */
	uint64_t below_ns;	    /* the part of the gain that belongs to those */
	struct cgroup_memory memory;
	/* The last rounds in which its account was read, its memory was, and it was given a row. */
	uint64_t read_round, memory_round, row_round;
	UT_hash_handle hh;
};

static struct cgroup_entry *find(const struct cgroup_table *table, const char *path, size_t length)
{
	struct cgroup_entry *entry;

	HASH_FIND(hh, table->by_path, path, length, entry);
	return entry;
}

static struct cgroup_entry *add(struct cgroup_table *table, const char *path)
{
	struct cgroup_entry *entry = xcalloc(1, sizeof(*entry));

	entry->name = task_new(&(struct task){ .cgroup = path });
	HASH_ADD_KEYPTR(hh, table->by_path, entry->name->cgroup, strlen(entry->name->cgroup),
			entry);
	return entry;
}

static void read_account(const struct cgroup_table *table, struct cgroup_entry *entry)
{
	uint64_t before = entry->total_ns;

	if (entry->read_round == table->round)
		return;
	entry->read_round = table->round;
	entry->gain_known = entry->readable;
	entry->readable = entry->version != CGROUP_NONE &&
			  !cgroup_usage_cpu(entry->version, entry->name->cgroup, &entry->total_ns);
	entry->gain_known &= entry->readable;
	/* An account that has gone back is that of a new cgroup with the same name. */
	entry->gain_ns = entry->total_ns >= before ? entry->total_ns - before : entry->total_ns;
}

/* A child that its parent's last listing lacked is new, so all its time is in this interval. */
static struct cgroup_entry *child_of(struct cgroup_table *table, const struct cgroup_entry *parent,
				     const char *name, bool listed_before)
{
	char *path = text_clean(
		xasprintf("%s/%s", parent->name->cgroup[1] ? parent->name->cgroup : "", name));
	struct cgroup_entry *child = find(table, path, strlen(path));

	if (!child) {
		child = add(table, path);
		child->version = parent->version;
		child->populated = true;
		child->readable = listed_before;
	}
	free(path);
	return child;
}

static void add_row(struct cgroup_table *table, struct cgroup_entry *entry, bool descend)
{
	bool listed_before = entry->row_round + 1 == table->round && entry->readable;
	struct names children = { 0 };

	read_account(table, entry);
	entry->row_round = table->round;
	entry->below_ns = 0;
	if (entry->readable)
		cgroup_usage_children(entry->version, entry->name->cgroup, &children);
	entry->is_leaf = !children.count;
	for (size_t i = 0; i < children.count; i++) {
		struct cgroup_entry *child =
			child_of(table, entry, children.items[i], listed_before);

		read_account(table, child);
		entry->below_ns += child->gain_known ? child->gain_ns : 0;
		entry->gain_known &= child->gain_known || !child->readable;
		if (descend)
			add_row(table, child, true);
	}
	names_free(&children);
}

/* Tasks of an empty cgroup may be on their way to any hierarchy, so it is looked for again. */
static struct cgroup_entry *locate(struct cgroup_table *table, const char *path, bool may_be_empty)
{
	struct cgroup_entry *entry = find(table, path, strlen(path));

	if (!entry)
		entry = add(table, path);
	if (!entry->populated && entry->row_round != table->round) {
		enum cgroup_version version = cgroup_usage_locate(path, &entry->populated);

		version = entry->populated || may_be_empty ? version : CGROUP_NONE;
		entry->readable &= version == entry->version;
		entry->version = version;
	}
	return entry;
}

/*
 * The time of a cgroup that has been removed stays in its parent's account. What the rows of its
 * tasks hold must not be counted there again.
 */
static void leave_out_of_parent(const struct cgroup_table *table, const struct row *row)
{
	const char *path = row->task->cgroup;
	struct cgroup_entry *entry = find(table, path, strlen(path));

	if (entry && entry->read_round == table->round && entry->readable)
		return;
	for (size_t length = strlen(path); length-- > 0;) {
		entry = path[length] == '/' ? find(table, path, MAX(length, 1)) : NULL;
		if (entry && entry->read_round == table->round && entry->readable) {
			entry->below_ns += row->cpu_ns;
			return;
		}
	}
}

static struct row *make_row(const struct cgroup_table *table, struct cgroup_entry *entry,
			    const struct layout *layout)
{
	struct row *row = row_new(layout, ROW_CGROUP, entry->name, STATUS_IDLE);

	row->cpu_unknown = !entry->gain_known;
	row->cpu_ns = entry->gain_known ? subtract_capped(entry->gain_ns, entry->below_ns) : 0;
	row->ran = row->cpu_ns || row->cpu_unknown;
	if (row->ran || table->round >= entry->memory_round + MEMORY_EVERY) {
		entry->memory_round = table->round;
		/* A cgroup's memory includes that of those below it, which have rows of their own.
		 */
		if (!entry->is_leaf || cgroup_usage_memory(entry->name->cgroup, &entry->memory))
			entry->memory = (struct cgroup_memory){ 0 };
	}
	row->memory_bytes = entry->memory.charged;
	field_set_number(field_find("rss"), row, entry->memory.resident);
	return row;
}

static void drop(struct cgroup_table *table, struct cgroup_entry *entry)
{
	HASH_DEL(table->by_path, entry); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	task_unref(entry->name);
	free(entry);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(struct row *const *)a)->task->cgroup,
		      (*(struct row *const *)b)->task->cgroup);
}

static void add_cgroups_of_tasks(struct cgroup_table *table, const struct frame *frame)
{
	const char *last = NULL;

	for (size_t i = 0; i < frame->row_count; i++) {
		const char *path = frame->rows[i]->task->cgroup;
		struct cgroup_entry *entry =
			path && !text_equal(path, last) ? locate(table, path, false) : NULL;

		if (entry && entry->row_round != table->round)
			add_row(table, entry, false);
		last = path;
	}
}

void cgroup_table_read(struct cgroup_table *table, struct frame *frame,
		       const struct selection *selection)
{
	struct cgroup_entry *entry, *next;

	table->round++;
	if (selection->cgroup)
		add_row(table, locate(table, selection->cgroup, true), true);
	add_cgroups_of_tasks(table, frame);
	for (size_t i = 0; i < frame->row_count; i++)
		if (frame->rows[i]->cpu_ns && frame->rows[i]->task->cgroup)
			leave_out_of_parent(table, frame->rows[i]);
	HASH_ITER(hh, table->by_path, entry, next) {
		if (entry->read_round != table->round)
			drop(table, entry);
		else if (entry->row_round == table->round && entry->readable &&
			 selection_matches(selection, entry->name))
			APPEND(frame->cgroups.items, frame->cgroups.count,
			       make_row(table, entry, frame->layout));
	}
	sort_array(frame->cgroups.items, frame->cgroups.count, sizeof(struct row *), compare_paths);
}

void cgroup_table_clear(struct cgroup_table *table)
{
	struct cgroup_entry *entry, *next;

	HASH_ITER(hh, table->by_path, entry, next)
		drop(table, entry);
}
