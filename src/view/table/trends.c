#include "pmtop/view/table/trends.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"

/* Sums need whole frames. So that a key is answered quickly, a trend ends after this many rows. */
#define ROWS_READ_MAX 60000

static double value_of(const struct table *table, const struct frame *frame,
		       const struct column *column, const struct row *row)
{
	return row ? column_plotted(&(struct cell_source){ frame, &table->settings, column, row })
		   : NAN;
}

/* The frame that many intervals before the table's, if it has the same columns; or NULL. */
static const struct frame *head_before(const struct table *table, const struct history *history,
				       size_t age)
{
	const struct frame *head = history_head(history, age);

	return head && head->layout == table->frame->layout ? head : NULL;
}

void trend_of_total(const struct table *table, const struct history *history,
		    const struct column *column, double *values, size_t length)
{
	size_t age = history_age_of(history, table->frame);

	if (length)
		values[0] = value_of(table, table->frame, column, table->frame->total);
	for (size_t i = 1; i < length; i++) {
		const struct frame *head = head_before(table, history, age + i);

		values[i] = head ? value_of(table, head, column, head->total) : NAN;
	}
}

uint64_t trend_span_ns(const struct table *table, const struct history *history, size_t length)
{
	size_t age = history_age_of(history, table->frame);
	uint64_t span_ns = 0;

	for (size_t i = 0; i < length; i++) {
		const struct frame *head = head_before(table, history, age + i);

		/* The first interval is a short one. */
		span_ns += head && head_before(table, history, age + i + 1) ? head->span_ns
			   : table->frame->position			    ? table->frame->span_ns
						    : table->settings.interval_ns;
	}
	return span_ns;
}

void trends_free(struct trends *self)
{
	for (size_t i = 0; i < self->count; i++)
		row_unref(self->items[i].key.row);
	free(self->items);
	frame_unref(self->frame);
	*self = (struct trends){ 0 };
}

/* By how many intervals the table is newer than what is kept; TREND_MAX if that is of no use. */
static size_t intervals_passed(const struct trends *self, const struct table *table,
			       const struct history *history)
{
	if (!self->frame || self->frame->layout != table->frame->layout ||
	    self->by != table->settings.by ||
	    !selection_equal(&self->selection, &table->settings.selection))
		return TREND_MAX;

	size_t then = history_age_of(history, self->frame);
	size_t now = history_age_of(history, table->frame);

	return then >= now && then < history_count(history) ? then - now : TREND_MAX;
}

/* Starts a trend with what is kept of it. Returns how many of the newest values it lacks. */
static size_t reuse(const struct trends *self, struct trend *trend, size_t passed, size_t length)
{
	for (size_t i = 0; passed < length && i < self->count; i++) {
		const struct trend *old = &self->items[i];

		if (old->key.column == trend->key.column && old->known + passed >= length &&
		    row_same(old->key.row, trend->key.row)) {
			memcpy(trend->values + passed, old->values,
			       (length - passed) * sizeof(double));
			return passed;
		}
	}
	for (size_t i = 0; i < length; i++)
		trend->values[i] = NAN;
	return length;
}

/* The processes whose rows are lacking; or NULL if some row is not one of a process. */
static pid_t *lacking_pids(const struct trends *self, const size_t *lacking, size_t *count)
{
	pid_t *pids = xcalloc(self->count + 1, sizeof(*pids));

	*count = 0;
	for (size_t i = 0; i < self->count; i++) {
		const struct row *row = self->items[i].key.row;
		size_t at = 0;

		if (lacking[i] <= 1 || row->kind == ROW_TREE)
			continue;
		if (row->kind != ROW_TASK) {
			free(pids);
			return NULL;
		}
		while (at < *count && pids[at] != row->task->pid)
			at++;
		if (at == *count)
			pids[(*count)++] = row->task->pid;
	}
	return pids;
}

static void read_frame(struct trends *self, const struct table *table, const struct frame *frame,
		       size_t age, const size_t *lacking)
{
	const struct row *found_for = NULL;
	struct row *row = NULL;

	for (size_t i = 0; i < self->count; i++) {
		struct trend *trend = &self->items[i];

		if (age >= lacking[i])
			continue;
		if (found_for != trend->key.row) {
			row_unref(row);
			found_for = trend->key.row;
			row = age ? table_row_in(table, frame, found_for) : row_ref(trend->key.row);
		}
		trend->values[age] =
			value_of(table, frame, &table->columns.items[trend->key.column], row);
	}
	row_unref(row);
}

static void read_history(struct trends *self, const struct table *table,
			 const struct history *history, const size_t *lacking, size_t most)
{
	struct history_reader *reader = history_reader_new(history);
	size_t first = history_age_of(history, table->frame), pid_count, rows_read = 0;
	AUTO_FREE pid_t *pids = lacking_pids(self, lacking, &pid_count);

	for (size_t age = 1; age < most && rows_read < ROWS_READ_MAX; age++) {
		struct frame *frame = head_before(table, history, first + age)
					      ? history_read(reader, first + age, pids, pid_count)
					      : NULL;

		if (!frame)
			break;
		read_frame(self, table, frame, age, lacking);
		rows_read += frame->row_count;
		frame_unref(frame);
	}
	history_reader_free(reader);
}

void trends_update(struct trends *self, const struct table *table, const struct history *history,
		   const struct trend_key *keys, size_t count, size_t length)
{
	struct trends next = { xresize(NULL, count + 1, sizeof(struct trend)), count,
			       frame_ref(table->frame), table->settings.by,
			       table->settings.selection };
	size_t passed = intervals_passed(self, table, history), most = 0;
	AUTO_FREE size_t *lacking = xcalloc(count + 1, sizeof(*lacking));

	length = MIN(length, TREND_MAX);
	for (size_t i = 0; i < count; i++) {
		next.items[i].key = (struct trend_key){ row_ref(keys[i].row), keys[i].column };
		next.items[i].known = length;
		lacking[i] = reuse(self, &next.items[i], passed, length);
		most = MAX(most, lacking[i]);
	}
	trends_free(self);
	*self = next;
	read_frame(self, table, table->frame, 0, lacking);
	if (most > 1)
		read_history(self, table, history, lacking, most);
}
