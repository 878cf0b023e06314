#include "pmtop/view/aggregate.h"

#include <stdio.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"

#define CONTAINER_ID_LENGTH 64
#define LEDGER_MAX 65536 /* beyond it, the oldest group's totals start over */

bool aggregate_applies(const struct frame *frame, enum row_by by)
{
	return by == BY_PROCESS ? frame->threads : by >= BY_COMMAND && by <= BY_CGROUP;
}

static bool is_nobody(const struct row *row)
{
	return row->kind >= ROW_CPU;
}

const char *aggregate_key(const struct row *row, enum row_by by)
{
	const struct task *task = row->task;

	if (is_nobody(row) || (by != BY_USER && by != BY_CGROUP))
		return task->command;
	return by == BY_USER ? task->user : task->cgroup ? task->cgroup : "[unknown]";
}

/* A task can't join the idle row by taking its name. */
static int compare_keys(const struct row *a, const struct row *b, enum row_by by)
{
	if (is_nobody(a) || is_nobody(b))
		return COMPARE(a->kind, b->kind);
	return by == BY_PROCESS ? COMPARE(a->task->pid, b->task->pid)
				: strcmp(aggregate_key(a, by), aggregate_key(b, by));
}

bool aggregate_contains(const struct row *group, const struct row *row, enum row_by by)
{
	return compare_keys(group, row, by) == 0;
}

static int compare_rows(const void *left, const void *right, void *by)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	int order = compare_keys(a, b, *(enum row_by *)by);

	return order ? order
	       : a->task->pid != b->task->pid
		       ? COMPARE(a->task->pid, b->task->pid)
		       : COMPARE(a->task->tid != a->task->pid, b->task->tid != b->task->pid);
}

void aggregate_cgroup_label(const char *path, char *out, size_t size)
{
	bool container = false;

	text_copy(out, size, path);
	for (size_t length; (length = strcspn(path += strspn(path, "/"), "/")); path += length) {
		char part[256];

		text_copy(part, MIN(length + 1, sizeof(part)), path);

		/* docker-ID.scope, cri-containerd-ID.scope, or the id alone. */
		const char *id = strrchr(part, '-') ? strrchr(part, '-') + 1 : part;

		if (strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH) {
			snprintf(out, size, "%.12s", id);
			container = true;
		} else if (!container && (text_ends(part, ".service") ||
					  text_ends(part, ".scope") || text_ends(part, ".slice"))) {
			text_copy(out, size, part);
		}
	}
}

static struct task *group_task(const struct row *first, enum row_by by)
{
	struct task fields = { .command = aggregate_key(first, by) };
	char label[512];

	if (by == BY_PROCESS) {
		fields = task_fields(first->task);
		fields.tid = 0;
	} else if (by == BY_USER) {
		fields.user = fields.command;
		fields.uid = first->task->uid;
	} else if (by == BY_CGROUP) {
		fields.cgroup = fields.command;
		aggregate_cgroup_label(fields.cgroup, label, sizeof(label));
		fields.command = label;
	}
	return task_new(&fields);
}

static struct row *sum_members(const struct layout *layout, struct row *const *members,
			       size_t count, enum row_by by)
{
	struct task *task = group_task(members[0], by);
	struct row_sum sum;
	bool exited = by == BY_PROCESS;

	row_sum_start(&sum, layout, by == BY_PROCESS ? ROW_TASK : ROW_SUM, task);
	task_unref(task);
	for (size_t i = 0; i < count; i++) {
		row_sum_add(&sum, members[i]);
		exited &= members[i]->exited;
	}
	sum.row->exited = exited;
	sum.row->state = members[0]->state;
	return row_sum_finish(&sum);
}

struct row **aggregate_rows(const struct layout *layout, struct row *const *rows, size_t count,
			    enum row_by by, size_t *group_count)
{
	struct row **sorted = xmemdup(rows, count * sizeof(struct row *)), **groups = NULL;

	*group_count = 0;
	qsort_r(sorted, count, sizeof(struct row *), compare_rows, &by);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && compare_keys(sorted[first], sorted[end], by) == 0)
			end++;
		APPEND(groups, *group_count,
		       is_nobody(sorted[first])
			       ? row_ref(sorted[first])
			       : sum_members(layout, sorted + first, end - first, by));
	}
	free(sorted);
	return groups;
}

struct ledger_entry {
	UT_hash_handle hh;
	uint64_t totals[]; /* and then the key */
};

void ledger_free(struct ledger *ledger)
{
	HASH_FREE(ledger->entries);
	layout_unref(ledger->layout);
	ledger->layout = NULL;
}

void ledger_account(struct ledger *ledger, struct layout *layout, struct row *group, enum row_by by)
{
	const char *key = aggregate_key(group, by);
	struct ledger_entry *entry;
	size_t length = strlen(key);

	if (ledger->layout != layout) {
		ledger_free(ledger);
		ledger->layout = layout_ref(layout);
	}
	HASH_FIND(hh, ledger->entries, key, length, entry);
	if (!entry && HASH_COUNT(ledger->entries) == LEDGER_MAX) {
		struct ledger_entry *oldest = ledger->entries;

		HASH_DEL(ledger->entries, oldest);
		free(oldest);
	}
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry) + group->slot_count * sizeof(uint64_t) + length);
		key = memcpy(entry->totals + group->slot_count, key, length);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it can't follow uthash's deletion */
		HASH_ADD_KEYPTR(hh, ledger->entries, key, length, entry);
	}
	row_account(group, entry->totals);
}
