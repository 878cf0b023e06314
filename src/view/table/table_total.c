#include "pmtop/view/table/table_total.h"

#include <inttypes.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/hash.h"
#include "pmtop/model/aggregate.h"

struct line_total {
	struct row_total total;
	size_t processes; /* of an aggregate: how many different ones ran */
	UT_hash_handle hh;
	char key[];
};

/* The caller frees it. */
static char *key_of(const struct row *row, enum row_by by)
{
	const struct task *task = row->task;

	if (row->kind == ROW_CPU || row_is_pseudo(row))
		return xasprintf("%s %d", row_kind_name(row->kind),
				 row->kind == ROW_CPU ? row->cpu : 0);

	if (row_by_kinds[by].single_task)
		return xasprintf("%s %d %d %" PRIu64, row_kind_name(row->kind), task->pid,
				 task->tid, task->start_ns);
	return xasprintf("sum %s", aggregate_key(row, by));
}

static struct line_total *find_line(struct table_total *self, const struct row *row, enum row_by by)
{
	AUTO_FREE char *key = key_of(row, by);
	struct line_total *line;

	HASH_FIND_STR(self->lines, key, line);
	if (!line) {
		line = xcalloc(1, sizeof(*line) + strlen(key) + 1);
		memcpy(line->key, key, strlen(key) + 1);
		HASH_ADD_STR(self->lines, key, line);
	}
	return line;
}

/* A process counts once, however many intervals it ran in. */
static void count_process(struct table_total *self, const struct frame *frame,
			  const struct row *row, const struct settings *settings)
{
	/* A tree's processes need no counters of their own. */
	bool uncounted = frame->uncounted && row_uncounted(row);
	struct selection selection = settings_selection(settings);
	struct tallied_process *process = process_tally_see(&self->processes, row);

	if (row->ran)
		process_tally_count(process, &self->frames.head->ran);
	if (uncounted)
		process_tally_count(process, &self->frames.head->uncounted);
	if (!row->ran || row_by_kinds[settings->by].single_task || settings->by == BY_CPU ||
	    !selection_matches(&selection, row->task))
		return;
	process_tally_count(process, &find_line(self, row, settings->by)->processes);
}

bool table_total_fits(const struct table_total *self, const struct frame *frame)
{
	return !self->frames.head || self->frames.head->layout == frame->layout;
}

void table_total_add(struct table_total *self, struct frame *frame, const struct settings *settings)
{
	struct settings with_sleepers = *settings;

	/* A task that runs in any interval has been waiting in the others. */
	with_sleepers.idle = true;

	struct table *table = table_new(frame, &with_sleepers);

	frame_total_add(&self->frames, frame);
	self->cgroups_unseen_ns = add_capped(self->cgroups_unseen_ns, table->cgroups_unseen_ns);
	for (size_t i = 0; i < table->count; i++)
		row_total_add(&find_line(self, table->lines[i].row, settings->by)->total, frame,
			      table->lines[i].row);
	for (size_t i = 0; i < frame->row_count; i++)
		if (frame->rows[i]->kind == ROW_TASK)
			count_process(self, frame, frame->rows[i], settings);
	process_tally_end_frame(&self->processes, frame);
	table_free(table);
}

struct table *table_total_so_far(const struct table_total *self, const struct settings *settings)
{
	struct row_list rows = { 0 };

	if (!self->frames.head)
		return NULL;

	struct frame *frame = frame_total_so_far(&self->frames);

	for (const struct line_total *line = self->lines; line; line = line->hh.next) {
		struct row *row = row_total_so_far(&line->total);

		if (row && row->kind == ROW_SUM)
			row->tasks = line->processes;
		if (row && frame->lacks_sleepers &&
		    line->total.intervals < self->frames.all.intervals)
			row_mark_unrecorded_sleep(frame->layout, row);
		if (row)
			APPEND(rows.items, rows.count, row);
	}
	frame->processes = MAX(frame->processes, self->processes.count);

	struct table *table = table_of_totals(frame, settings, rows, self->cgroups_unseen_ns);

	frame_unref(frame);
	return table;
}

void table_total_clear(struct table_total *self)
{
	for (struct line_total *line = self->lines; line; line = line->hh.next)
		row_total_clear(&line->total);
	frame_total_clear(&self->frames);
	HASH_FREE(self->lines);
	process_tally_clear(&self->processes);
	*self = (struct table_total){ 0 };
}

struct table *table_total_finish(struct table_total *self, const struct settings *settings)
{
	struct table *table = table_total_so_far(self, settings);

	table_total_clear(self);
	return table;
}
