#include "pmtop/model/row.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

_Static_assert(offsetof(struct row, readings) - offsetof(struct row, details) ==
		       sizeof(((struct row *)0)->details),
	       "each member among a row's details needs a name in enum row_detail");

size_t row_size(size_t slot_count, size_t core_count)
{
	return sizeof(struct row) +
	       slot_count * (sizeof(struct reading) + core_count * sizeof(struct core_share));
}

struct row *row_allocate(size_t slot_count, size_t core_count, enum row_kind kind,
			 struct task *task)
{
	struct row *row = xcalloc(1, row_size(slot_count, core_count));

	row->references = 1;
	row->kind = kind;
	row->task = task_ref(task);
	row->slot_count = (uint16_t)slot_count;
	row->core_count = (uint16_t)core_count;
	return row;
}

struct row *row_new(const struct layout *layout, enum row_kind kind, struct task *task,
		    enum status status)
{
	struct row *row = row_allocate(layout->slot_count, layout->core_count, kind, task);

	for (size_t slot = 0; slot < layout->slot_count; slot++)
		row->readings[slot].status =
			layout_account(layout, slot) == ACCOUNT_DURATION
				? STATUS_IDLE
				: status_first(status,
					       layout->events[layout->slots[slot].event].status);
	return row;
}

struct row *row_new_remainder(const struct layout *layout, enum status status)
{
	struct task *name = task_new(&(struct task){ .command = "[remainder]" });
	struct row *row = row_new(layout, ROW_REMAINDER, name, status);

	task_unref(name);
	row->ran = true;
	return row;
}

struct row *row_copy(const struct row *row)
{
	struct row *copy = row_allocate(row->slot_count, row->core_count, row->kind, row->task);

	COPY_FROM_MEMBER(copy, row, kind);
	memcpy(copy->readings, row->readings,
	       row_size(row->slot_count, row->core_count) - sizeof(*row));
	row_share_details(copy);
	return copy;
}

struct row *row_ref(struct row *row)
{
	row->references++;
	return row;
}

void row_unref(struct row *row)
{
	if (!row || --row->references)
		return;
	task_unref(row->task);
	row_clear_details(row);
	free(row);
}

void row_set_task(struct row *row, struct task *task)
{
	struct task *old = row->task;

	row->task = task_ref(task);
	task_unref(old);
}

void row_set_pressure(struct row *row, const struct pressure *pressure)
{
	free(row->pressure);
	row->pressure = pressure && pressure->known ? xmemdup(pressure, sizeof(*pressure)) : NULL;
}

bool row_share_details(struct row *copy)
{
	bool any = false;

	for (enum row_detail i = 0; i < DETAIL_COUNT; i++) {
		if (copy->details[i]) {
			copy->details[i] = detail_types[i].share(copy->details[i]);
			any = true;
		}
	}
	return any;
}

void row_clear_details(struct row *row)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++) {
		if (row->details[i])
			detail_types[i].release(row->details[i]);
		row->details[i] = NULL;
	}
}

size_t row_details_size(const struct row *row)
{
	size_t size = 0;

	for (enum row_detail i = 0; i < DETAIL_COUNT; i++)
		size += row->details[i] ? detail_types[i].size(row->details[i]) : 0;
	return size;
}

static bool leaves_gap(const struct row *row, const struct detail_type *type, bool over_time)
{
	if (row_is_pseudo(row))
		return false;
	return type->on_demand ? row->ran || !row->exited : row->ran && !over_time;
}

unsigned row_add_details(struct row *sum, const struct row *row, uint64_t span_ns, bool over_time)
{
	unsigned lacking = 0;

	for (enum row_detail i = 0; i < DETAIL_COUNT; i++) {
		if (!row->details[i])
			lacking |= (unsigned)leaves_gap(row, &detail_types[i], over_time) << i;
		else if (over_time || detail_types[i].of_tasks)
			sum->details[i] = detail_types[i].add(sum->details[i], row->details[i],
							      row->sleepers ? span_ns : 0);
	}
	return lacking;
}

void row_finish_details(struct row *sum, size_t intervals, unsigned lacking)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++)
		if (sum->details[i] && detail_types[i].finish)
			detail_types[i].finish(sum->details[i], intervals, lacking >> i & 1);
}

void row_unshare_details(struct row *copy)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++) {
		void *shared = copy->details[i];

		if (shared) {
			copy->details[i] = detail_types[i].add(NULL, shared, 0);
			detail_types[i].release(shared);
		}
	}
}

struct reading row_reading(const struct layout *layout, const struct row *row, size_t slot,
			   struct interval interval)
{
	enum account account = layout->accounts ? layout_account(layout, slot) : ACCOUNT_NONE;
	struct reading reading = row->readings[slot];

	if (account == ACCOUNT_DURATION) {
		reading =
			(struct reading){ .raw = interval.span_ns,
					  .count = interval.span_ns,
					  .total = interval.elapsed_ns,
					  .status = interval.span_ns ? STATUS_OK : STATUS_PENDING };
	} else if (account == ACCOUNT_BLOCKED && row->sleepers) {
		reading.raw = reading.count = multiply_capped(row->sleepers, interval.span_ns);
		reading.total = add_capped(
			reading.total,
			multiply_capped(row->sleepers, subtract_capped(interval.elapsed_ns,
								       row->asleep_since_ns)));
	}
	if (reading.caveat && caveat_is_lower_bound(reading.caveat) && reading.enabled_ns)
		reading.missed_ns =
			MAX(reading.missed_ns, subtract_capped(row->cpu_ns, reading.enabled_ns));
	return reading;
}

void row_copy_slot(struct row *row, const struct row *from, size_t slot)
{
	row->readings[slot] = from->readings[slot];
	memcpy(row_shares(row, slot), row_shares(from, slot),
	       row->core_count * sizeof(struct core_share));
}

void core_share_add(struct core_share *sum, const struct core_share *added)
{
	sum->raw = add_capped(sum->raw, added->raw);
	sum->running_ns = add_capped(sum->running_ns, added->running_ns);
	sum->enabled_ns = add_capped(sum->enabled_ns, added->enabled_ns);
}

struct core_share core_shares_estimate(const struct core_share *shares, size_t core_count,
				       unsigned types, uint64_t *count)
{
	struct core_share sum = { 0 };
	uint64_t known = 0, known_ns = 0;

	for (size_t core = 0; core < core_count; core++) {
		const struct core_share *share = &shares[core];
		struct reading part =
			reading_make(share->raw, share->enabled_ns, share->running_ns);

		if (!(types >> core & 1))
			continue;
		core_share_add(&sum, share);
		known = add_capped(known, part.count);
		known_ns = add_capped(known_ns,
				      part.status == STATUS_OK ? part.enabled_ns : part.running_ns);
	}
	/* Where the event was starved on a core type, assume the same rate as on the others. */
	*count = reading_scale(known, sum.enabled_ns, known_ns);
	return sum;
}

void row_store_sum(struct row *row, size_t slot, const struct accumulator *accumulator)
{
	struct reading *reading = &row->readings[slot];
	uint64_t count;

	*reading = accumulator_finish(accumulator);
	if (!row->core_count || reading->status != STATUS_OK || !accumulator->pool_enabled_ns)
		return;

	/*
	 * The accumulator pooled briefly running tasks regardless of core type. The shares keep the
	 * types apart, so estimate from those.
	 */
	struct core_share sum =
		core_shares_estimate(row_shares(row, slot), row->core_count, ~0U, &count);

	if (sum.enabled_ns)
		reading->count =
			accumulator->one_core_type
				? count
				: reading_scale(count, reading->enabled_ns, sum.enabled_ns);
}

void row_mark_unrecorded_sleep(const struct layout *layout, struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (layout_account(layout, slot) == ACCOUNT_BLOCKED &&
		    row->readings[slot].status == STATUS_OK)
			row->readings[slot].caveat = CAVEAT_UNRECORDED;
	if (row->syscalls)
		row->syscalls->incomplete = true;
	if (row->files)
		row->files->incomplete = true;
}

void row_mark_counters_held(struct row *row)
{
	for (struct reading *reading = row->readings; reading < row->readings + row->slot_count;
	     reading++)
		if (!reading->caveat &&
		    reading->running_ns < reading->enabled_ns - reading->enabled_ns / 100)
			reading->caveat = CAVEAT_COUNTERS_HELD;
}

void row_set_status(struct row *row, size_t slot, enum status status)
{
	struct reading *reading = &row->readings[slot];

	*reading = (struct reading){ .status = status_first(reading->status, status),
				     .total = reading->total };
}

const char *row_kind_name(enum row_kind kind)
{
	static const char *const names[ROW_KIND_COUNT] = {
		[ROW_TASK] = "task",	 [ROW_TREE] = "tree",		[ROW_SUM] = "sum",
		[ROW_CGROUP] = "cgroup", [ROW_REMAINDER] = "remainder", [ROW_CPU] = "cpu",
		[ROW_IDLE] = "idle",	 [ROW_OUTSIDE] = "outside"
	};

	return names[kind];
}

bool row_is_pseudo(const struct row *row)
{
	return row->kind == ROW_IDLE || row->kind == ROW_OUTSIDE || row->kind == ROW_REMAINDER;
}

bool row_has_status(const struct row *row, enum status status)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (row->readings[slot].status == status)
			return true;
	return false;
}

bool row_uncounted(const struct row *row)
{
	for (size_t slot = 0; row->ran && slot < row->slot_count; slot++)
		if (reading_has_count(&row->readings[slot]) ||
		    row->readings[slot].status == STATUS_STARVED)
			return false;
	return row->ran;
}

bool row_is_incomplete(const struct row *row)
{
	for (const struct reading *reading = row->readings;
	     row->ran && reading < row->readings + row->slot_count; reading++)
		if (reading_has_count(reading) ? caveat_is_lower_bound(reading->caveat)
					       : reading->status != STATUS_UNSUPPORTED)
			return true;
	return row->ran && (row->cpu_unknown || row->cpu_lower_bound);
}

bool row_same(const struct row *a, const struct row *b)
{
	const struct task *x = a->task, *y = b->task;

	if (a->kind != b->kind || x->pid != y->pid || x->tid != y->tid ||
	    x->start_ns != y->start_ns)
		return false;
	return x->pid || (text_equal(x->command, y->command) && text_equal(x->user, y->user) &&
			  text_equal(x->cgroup, y->cgroup));
}

void row_list_free(struct row_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		row_unref(list->items[i]);
	free(list->items);
	*list = (struct row_list){ 0 };
}
