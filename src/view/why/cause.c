#include "pmtop/view/why/cause.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/view/table/wait_summary.h"

/* An interval shorter than this is no evidence. */
#define SPAN_MIN_NS (80 * NS_PER_MS)

struct evidence {
	const struct table *table;
	const struct row *row;
	struct wait_summary summary;
	bool has_waits;
};

const char *cause_name_preemptor(const struct row *row, const struct task *task,
				 char out[CAPTION_MAX])
{
	if (!task->pid)
		text_copy(out, CAPTION_MAX, "tasks outside this PID namespace");
	else if (task->pid == row->task->pid)
		text_copy(out, CAPTION_MAX, "its process's threads");
	else
		snprintf(out, CAPTION_MAX, "%s (%d)", task->command, task->pid);
	return out;
}

/* NaN if the name stands for no number that can be trusted. */
static double find_number(const struct evidence *self, const char *name)
{
	const struct wait_summary *summary = &self->summary;
	const struct waits *waits = self->row->waits;
	const struct {
		const char *name;
		double value;
	} figures[] = {
		{ "running", summary->running },
		{ "queued", summary->queued },
		{ "throttled", summary->throttled },
		{ "blocked", summary->blocked },
		{ "waiting", summary->waiting },
		{ "stalled", summary->stalled ? summary->waiting : 0 },
		{ "limit", waits && waits->period_us
				   ? 100 * (double)waits->quota_us / (double)waits->period_us
				   : NAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		if (strcasecmp(name, figures[i].name) == 0)
			return self->has_waits ? figures[i].value : NAN;

	const struct column *column = columns_find(&self->table->columns, name);
	struct cell cell =
		column ? table_cell(self->table, column, self->row) : (struct cell){ .value = NAN };

	return cell.weak || (cell.lower_bound && column->kind != COLUMN_FIELD) ? NAN : cell.value;
}

/* Each of the next two leaves `out` empty if the name stands for no such text. */
static void name_main_wait(const struct evidence *self, const char *name, char out[CAPTION_MAX])
{
	const struct wait *wait = self->summary.main;

	if (!wait || !wait_reason_is_known(wait->reason, wait->function))
		return;
	if (strcasecmp(name, "reason") == 0)
		text_copy(out, CAPTION_MAX, wait_reason_phrase(wait->reason));
	else if (strcasecmp(name, "function") == 0)
		text_copy(out, CAPTION_MAX, wait->function);
	else if (strcasecmp(name, "thread") == 0 && wait->tid &&
		 wait->tid != task_id(self->row->task))
		snprintf(out, CAPTION_MAX, "%s (%d)", wait->name, wait->tid);
}

static void name_culprit(const struct row *row, const char *name, char out[CAPTION_MAX])
{
	const struct waits *waits = row->waits;

	if (strcasecmp(name, "cgroup") == 0 && waits->throttler)
		text_copy(out, CAPTION_MAX, waits->throttler->cgroup);
	else if (strcasecmp(name, "neighbour") == 0 && waits->preemptor_count &&
		 waits->preemptors[0].ns >
			 subtract_capped(waits->queued_ns, waits->throttled_ns) / 2)
		cause_name_preemptor(row, waits->preemptors[0].task, out);
}

static bool append_value(const struct evidence *self, const char *name, char out[CAPTION_MAX])
{
	char text[CAPTION_MAX] = "";

	if (self->has_waits) {
		name_main_wait(self, name, text);
		name_culprit(self->row, name, text);
	}

	double value = *text ? NAN : find_number(self, name);

	if (!isnan(value))
		snprintf(text, sizeof(text), fabs(value) >= 9.95 ? "%.0f" : "%.2g", value);
	text_append(out, CAPTION_MAX, "%s", text);
	return *text;
}

/* Returns false if a value is missing outside brackets. */
static bool expand(const struct evidence *self, const char *text, char out[CAPTION_MAX])
{
	size_t bracket = NO_INDEX; /* where in `out` the open bracket is */

	*out = '\0';
	while (*text) {
		size_t length = *text == '{'	      ? strcspn(text, "}") + 1
				: strchr("[]", *text) ? 1
						      : strcspn(text, "{[]");
		char name[CAUSE_NAME_MAX];

		snprintf(name, sizeof(name), "%.*s", (int)subtract_capped(length, 2), text + 1);
		if (*text == '[' || *text == ']') {
			bracket = *text == '[' ? strlen(out) : NO_INDEX;
		} else if (*text != '{') {
			text_append(out, CAPTION_MAX, "%.*s", (int)length, text);
		} else if (!append_value(self, name, out)) {
			if (bracket == NO_INDEX)
				return false;
			out[bracket] = '\0';
			length = strcspn(text, "]");
		}
		text += length;
	}
	/* It may have been cut within a character. */
	return *text_clean(out);
}

static bool holds(const struct evidence *self, const struct cause_rule *rule)
{
	for (size_t i = 0; i < rule->condition_count; i++) {
		const struct cause_condition *condition = &rule->conditions[i];
		double value = find_number(self, condition->name);
		double limit = *condition->limit_name ? find_number(self, condition->limit_name)
						      : condition->limit;

		if (!(condition->direction > 0 ? value > limit : value < limit))
			return false;
	}
	return true;
}

bool cause_describe(const struct table *table, const struct row *row, char out[CAPTION_MAX])
{
	const struct cause_rules *rules = table->settings.causes;
	struct evidence evidence = { .table = table, .row = row };
	bool solid =
		table->frame->span_ns >= SPAN_MIN_NS && !row->cpu_unknown && !row_is_pseudo(row);

	evidence.has_waits =
		wait_summary_make(table->frame, row, &evidence.summary) && !row->waits->incomplete;
	for (size_t i = 0; solid && rules && i < rules->count; i++)
		if (holds(&evidence, &rules->items[i]) &&
		    expand(&evidence, rules->items[i].text, out))
			return true;
	*out = '\0';
	return false;
}
