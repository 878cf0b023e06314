#include "pmtop/view/compare/short_lives.h"

#include "pmtop/base/hash.h"
#include "pmtop/model/aggregate.h"

#define NEGLIGIBLE 50 /* under one part in this many changes no mark */

struct short_lived {
	UT_hash_handle hh;
	char key[];
};

static bool has_key(const struct short_lives *self, const char *key)
{
	struct short_lived *found;

	HASH_FIND_STR(self->keys, key, found);
	return found;
}

/* It was seen at no more than one refresh before the one that found it gone. */
static bool was_short(const struct frame *frame, const struct row *row)
{
	uint64_t born_ns = add_capped(frame->boot_ns, row->task->start_ns);

	return row->kind == ROW_TASK && row->exited &&
	       !(frame->total->kind == ROW_TREE && row->task->pid == frame->total->task->pid) &&
	       subtract_capped(frame->time_ns, born_ns) / 2 < frame->span_ns;
}

void short_lives_add(struct short_lives *self, const struct frame *frame, enum row_by by)
{
	for (size_t i = 0; !frame->whole_machine && i < frame->row_count; i++) {
		const char *key = aggregate_key(frame->rows[i], by);

		if (!was_short(frame, frame->rows[i]) || has_key(self, key))
			continue;

		struct short_lived *item = xcalloc(1, sizeof(*item) + strlen(key) + 1);

		memcpy(item->key, key, strlen(key) + 1);
		HASH_ADD_STR(self->keys, key, item);
	}
}

/* The row of a cgroup holds all of its time. */
static uint64_t unseen_ns(const struct table *table)
{
	return table->settings.by == BY_CGROUP ? 0
	       : table->remainder	       ? table->remainder->cpu_ns
					       : table->frame->unseen_ns;
}

bool short_lives_could_hide(const struct table *table, const struct row *row)
{
	return !row_is_pseudo(row) && unseen_ns(table) > row->cpu_ns / 2;
}

enum shortfall short_lives_shortfall(const struct short_lives *self, const struct table *table,
				     const struct row *row)
{
	const struct frame *frame = table->frame;
	bool is_measured = frame->whole_machine || frame->total->kind == ROW_TREE;

	if (row == frame->total)
		return !is_measured && MAX(frame->unseen_ns, table->cgroups_unseen_ns) >
					       row->cpu_ns / NEGLIGIBLE
			       ? SHORTFALL_LIKELY
			       : SHORTFALL_NONE;
	if (row_is_pseudo(row) || table->settings.by == BY_CGROUP)
		return SHORTFALL_NONE;

	bool has_short = has_key(self, aggregate_key(row, table->settings.by));

	if (unseen_ns(table) > row->cpu_ns / NEGLIGIBLE)
		return has_short ? SHORTFALL_LIKELY : SHORTFALL_POSSIBLE;
	/* Elsewhere the time in no row is known only when it is large. */
	return has_short && !is_measured ? SHORTFALL_POSSIBLE : SHORTFALL_NONE;
}

void short_lives_clear(struct short_lives *self)
{
	HASH_FREE(self->keys);
}
