#include "tui/screens/live_answer.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/view/why/answer.h"
#include "pmtop/view/why/cause.h"
#include "tui/widgets/paint.h"

/* One answer for more processes than this would cost much, and say little. */
#define MEMBERS_MAX 64

static bool may_need_counters(const struct eventset *set)
{
	for (size_t i = 0; i < set->event_count; i++) {
		const struct generic_event *event = generic_find(set->events[i].spec);

		if (!event || (!event->account && event->type != PERF_TYPE_SOFTWARE))
			return true;
	}
	return false;
}

static void add_task(struct profile_target *target, const struct task *task)
{
	APPEND(target->tasks, target->count,
	       (struct profile_task){ task->pid, task->tid, task->start_ns });
}

/* It has no tasks if the row is none to watch. */
static struct profile_target target_of(const struct tui *tui, const struct row *row)
{
	struct profile_target target = { 0 };

	if (row->kind == ROW_TASK || row->kind == ROW_TREE)
		add_task(&target, row->task);
	for (size_t i = 0; row->kind == ROW_SUM && i < tui->latest->row_count; i++) {
		const struct row *member = tui->latest->rows[i];

		if (member->kind == ROW_TASK && !member->exited &&
		    aggregate_contains(row, member, &tui->table->settings))
			add_task(&target, member->task);
	}
	target.count = target.count > MEMBERS_MAX ? 0 : target.count;
	return target;
}

static bool watches(const struct live_answer *self, const struct profile_target *target)
{
	bool same = self->count == target->count;

	for (size_t i = 0; same && i < self->count; i++)
		same = self->tasks[i].pid == target->tasks[i].pid &&
		       self->tasks[i].start_ns == target->tasks[i].start_ns;
	return same;
}

/* Starting over forgets what has been seen, so members that come and go must wait for that. */
static bool may_change_members(const struct live_answer *self, const struct tui *tui)
{
	const struct frame *frame = tui->backend->sides[SIDE_WHY].frame;

	return !self->watching ||
	       (frame && (frame->why->exited || frame->why->span_ns >= WHY_WINDOW_NS * 3 / 4));
}

static void watch(struct live_answer *self, struct tui *tui, const struct row *row)
{
	struct side_request request = { .target = target_of(tui, row),
					.counts = !may_need_counters(tui_current_set(tui)) };
	bool changes = !watches(self, &request.target) && may_change_members(self, tui);

	if (self->watching && !changes && self->counts == request.counts) {
		free(request.target.tasks);
		return;
	}
	live_answer_stop(self, tui);
	free(self->tasks);
	self->tasks = request.target.tasks;
	self->count = request.target.count;
	self->counts = request.counts;
	self->watching = self->count &&
			 (row->kind == ROW_SUM || tui->backend->signal(row->task, 0, NULL)) &&
			 tui->backend->start_side(tui->backend, SIDE_WHY, &request, NULL);
}

static void update(struct live_answer *self, struct tui *tui, const struct row *row)
{
	const struct side_result *side = &tui->backend->sides[SIDE_WHY];

	watch(self, tui, row);
	if (!self->watching || side->frame || side->failure.kind) {
		frame_unref(self->frame);
		self->frame = self->watching && side->frame ? frame_ref(side->frame) : NULL;
	}
	self->time_ns = tui->table->frame->time_ns;
}

/* Whether a rule can only say what an answer says too. */
static bool is_answered(const struct cause_rule *rule, const struct subject *subject)
{
	static const char *const waits[] = { "quota", "queued", "stalled", "blocked" };
	const struct column *ipc = columns_find(&subject->table->columns, "ipc");

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (strcasecmp(rule->name, waits[i]) == 0)
			return true;
	return strcasecmp(rule->name, "running") == 0 &&
	       (!ipc || table_cell(subject->table, ipc, subject->row).status != STATUS_OK);
}

/* What the table's counters, or the user's own rules, add to an answer. */
static void describe_rest(const struct subject *subject, char out[CAPTION_MAX])
{
	const struct cause_rules *all = subject->table->settings.causes;
	struct table table = *subject->table;
	struct cause_rules rest = { 0 };

	for (size_t i = 0; all && i < all->count; i++)
		if (!is_answered(&all->items[i], subject))
			APPEND(rest.items, rest.count, all->items[i]);
	table.settings.causes = &rest;
	cause_describe(&table, subject->row, out);
	free(rest.items);
}

static void draw_answer(struct live_answer *self, struct list *list, const struct row *wanted,
			const struct subject *subject)
{
	char heading[CAPTION_MAX] = "", text[CAPTION_MAX];

	answer_heading(self->frame->why, text);
	if (wanted->task->tid)
		snprintf(heading, sizeof(heading), "Thread %d of ", wanted->task->tid);
	text_append(heading, sizeof(heading), "%s", text);
	answer_list_draw(&self->list, list, self->frame, heading);
	*text = '\0';
	if (subject->row)
		describe_rest(subject, text);
	list_add_line(list);
	list_add_paragraph(list, 0, ATTR_ACCENT, text);
}

void live_answer_draw(struct live_answer *self, struct tui *tui, struct list *list,
		      const struct row *wanted, const struct subject *subject)
{
	const struct error *failure = &tui->backend->sides[SIDE_WHY].failure;
	bool live = !tui->replay && !tui->paused;
	char cause[CAPTION_MAX] = "";

	answer_list_clear(&self->list);
	if (live)
		update(self, tui, wanted);
	/* A pause holds the answer still, and it belongs to no other interval. */
	if (self->frame && self->time_ns == tui->table->frame->time_ns) {
		draw_answer(self, list, wanted, subject);
		return;
	}
	if (live && self->watching && !failure->kind) {
		list_add_paragraph(list, 0, ATTR_DIM, "Watching it, to see where its time goes...");
		/* The room of the shortest answer. */
		list_add_line(list);
		list_add_line(list);
		return;
	}
	list_add_paragraph(list, 0, ATTR_FAULT, live && self->watching ? failure->text : NULL);
	if (subject->row)
		cause_describe(subject->table, subject->row, cause);
	list_add_paragraph(list, 0, ATTR_BOLD | ATTR_ACCENT,
			   *cause || frame_is_total(subject->table->frame) ? cause : " ");
}

void live_answer_stop(struct live_answer *self, struct tui *tui)
{
	if (self->watching)
		tui->backend->stop_side(tui->backend, SIDE_WHY);
	self->watching = false;
}

void live_answer_free(struct live_answer *self)
{
	answer_list_clear(&self->list);
	frame_unref(self->frame);
	free(self->tasks);
}

/* Where the answer names a main thread by its process, the step goes to all of that. */
struct row *live_answer_row_of(const struct live_answer *self, const struct why_step *step,
			       const struct row *wanted)
{
	struct task fields = task_fields(step->task);
	bool is_own = wanted->kind == ROW_TASK && wanted->task->pid == fields.pid;

	fields.tid = task_id(step->task);
	if (is_own &&
	    (wanted->task->tid ? wanted->task->tid == fields.tid
			       : fields.tid == fields.pid && self->frame->why->threads == 1))
		return NULL;
	if (!is_own && fields.tid == fields.pid)
		fields.tid = 0;

	struct task *task = task_new(&fields);
	struct row *row = row_allocate(0, 0, ROW_TASK, task);

	task_unref(task);
	return row;
}
