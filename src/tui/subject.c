#include "tui/subject.h"

#include "tui/widgets/paint.h"

static bool has_process(const struct frame *frame, pid_t pid)
{
	for (size_t i = 0; i < frame->row_count; i++)
		if (frame->rows[i]->task->pid == pid)
			return true;
	return false;
}

/* A process that is younger than a thread has only reused the id of the thread's own. */
static bool stands_for(const struct task *task, const struct task *wanted)
{
	if (task->pid != wanted->pid)
		return false;
	return task->tid == wanted->tid ? task->start_ns == wanted->start_ns
					: !task->tid && task->start_ns <= wanted->start_ns;
}

static void find_in_own_table(struct subject *self, struct frame *frame, const struct task *wanted)
{
	struct settings settings = self->table->settings;

	settings.by = frame->threads && wanted->tid ? BY_THREAD : BY_PROCESS;
	settings.selection = (struct selection){ .pids = &wanted->pid, .pid_count = 1 };
	settings.forest = settings.tree_on_top = false;
	settings.idle = true;
	self->table = self->own_table = table_new(frame, &settings);
	for (size_t i = 0; !self->row && i < self->table->count; i++) {
		struct row *row = self->table->lines[i].row;

		if (row->kind == ROW_TASK && stands_for(row->task, wanted))
			self->row = row_ref(row);
	}
}

static bool is_live_task(const struct tui *tui, const struct row *row)
{
	return row && row->kind == ROW_TASK && !tui->replay;
}

struct subject subject_find(const struct tui *tui, const struct row *wanted)
{
	const struct side_result *side = &tui->backend->sides[SIDE_PROCESS];
	struct subject self = { .absence = "This row is gone. Esc goes back.",
				.table = tui->table,
				.history = tui->history };
	struct frame *frame = tui->table->frame;

	if (!is_live_task(tui, wanted) || row_by_kinds[tui->table->settings.by].single_task)
		self.row = table_row_in(tui->table, frame, wanted);
	if (self.row || !is_live_task(tui, wanted))
		return self;
	if (tui->counted_apart != wanted->task->pid) {
		find_in_own_table(&self, frame, wanted->task);
	} else if (tui->paused) {
		self.absence =
			"The table leaves it out, so it is counted only live; Space goes on.";
	} else if (side->frame) {
		self.history = side->history;
		find_in_own_table(&self, side->frame, wanted->task);
	} else {
		self.absence = side->failure.kind ? side->failure.text : "";
	}
	return self;
}

void subject_release(struct subject *self)
{
	row_unref(self->row);
	table_free(self->own_table);
}

void subject_keep_counted(struct tui *tui, struct row *row)
{
	struct tui_backend *backend = tui->backend;
	pid_t pid = is_live_task(tui, row) && !has_process(tui->latest, row->task->pid)
			    ? row->task->pid
			    : 0;

	if (pid == tui->counted_apart)
		return;
	tui->counted_apart = pid && backend->signal(row->task, 0, NULL) ? pid : 0;
	if (tui->counted_apart)
		backend->start_side(backend, SIDE_PROCESS, &(struct side_request){ .row = row },
				    NULL);
	else
		backend->stop_side(backend, SIDE_PROCESS);
}

bool subject_is_off_table(const struct tui *tui, const struct row *row)
{
	return is_live_task(tui, row) && !tui->counted_apart &&
	       !(tui_selected_row(tui) && row_same(row, tui_selected_row(tui)));
}

void subject_draw_title(const char *what, const struct task *task)
{
	paint_format(ATTR_BOLD, "%s of %s", what, task->command);
	if (task->pid)
		paint_format(ATTR_BOLD, " (%d)", task_id(task));
}
