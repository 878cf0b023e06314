/* The screen that shows where one row's time goes, and who has its CPU. */
#include <stdio.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/table/wait_summary.h"
#include "pmtop/view/why/cause.h"
#include "tui/screens/screens.h"
#include "tui/subject.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/header.h"
#include "tui/widgets/paint.h"

#define NAME_WIDTH 12
#define BAR_WIDTH 20
#define TASK_WIDTH 26

struct wait_view {
	struct list *list;
	const struct frame *frame;
	const struct row *row;
	struct wait_summary summary;
};

/* On the scale of CPU%. */
static void draw_share(const struct wait_view *self, unsigned attributes, uint64_t ns,
		       struct cell marks)
{
	marks.status = STATUS_OK;
	marks.value = 100 * (double)ns / (double)self->frame->span_ns;
	marks.lower_bound |= self->row->waits->incomplete;
	paint_cell(attributes, &marks, STYLE_PERCENT, 7);
	paint_spaces(attributes, 2);
}

static void draw_time(const struct wait_view *self, unsigned attributes, uint64_t ns, bool estimate)
{
	draw_share(self, attributes, ns, (struct cell){ .estimate = estimate });
}

static void draw_heading(struct wait_view *self, const char *first, int width, const char *rest)
{
	list_add_line(self->list);
	list_add_line(self->list);
	paint_field(ATTR_UNDERLINE, first, -width);
	paint_format(ATTR_UNDERLINE, "%7s  %s", "TIME%", rest);
}

static void draw_state(struct wait_view *self, const char *name, uint64_t ns, double percent,
		       bool estimate)
{
	list_add_line(self->list);
	paint_field(ATTR_BOLD, name, -NAME_WIDTH);
	draw_time(self, ATTR_PLAIN, ns, estimate);
	bar_draw_filled(ATTR_ACCENT, percent, BAR_WIDTH);
	paint_spaces(ATTR_PLAIN, 2);
}

static void draw_states(struct wait_view *self)
{
	const struct wait_summary *summary = &self->summary;
	const struct waits *waits = self->row->waits;
	uint64_t blocked_ns = 0;

	for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
		blocked_ns = add_capped(blocked_ns, summary->reason_ns[reason]);
	draw_heading(self, "STATE", NAME_WIDTH, "(one thread is 100)");
	draw_state(self, "running", self->row->cpu_ns, summary->running,
		   self->row->cpu_lower_bound);
	draw_state(self, "queued", subtract_capped(waits->queued_ns, waits->throttled_ns),
		   summary->queued, waits->throttled_ns);
	if (waits->throttler) {
		draw_state(self, "throttled", waits->throttled_ns, summary->throttled, true);
		paint_format(ATTR_WARN, "quota of %g ms in %g ms", (double)waits->quota_us / 1000,
			     (double)waits->period_us / 1000);
		list_add_paragraph(self->list, 4, ATTR_WARN, waits->throttler->cgroup);
	}
	draw_state(self, "blocked", blocked_ns, summary->blocked, false);
	if (summary->idle_ns) {
		list_add_line(self->list);
		paint_field(ATTR_DIM, "idle threads", -NAME_WIDTH);
		draw_time(self, ATTR_DIM, summary->idle_ns, false);
	}
}

static void draw_preemptors(struct wait_view *self)
{
	const struct waits *waits = self->row->waits;
	char name[CAPTION_MAX];

	if (waits->preemptor_count)
		draw_heading(self, "QUEUED BEHIND", TASK_WIDTH, "CGROUP");
	for (const struct preemptor *item = waits->preemptors;
	     item < waits->preemptors + waits->preemptor_count; item++) {
		list_add_line(self->list);
		paint_field(ATTR_BOLD,
			    item->task->pid ? cause_name_preemptor(self->row, item->task, name)
					    : item->task->command,
			    -TASK_WIDTH);
		draw_share(self, ATTR_PLAIN, item->ns,
			   (struct cell){ .lower_bound = waits->preemptors_incomplete });
		paint_text(ATTR_PLAIN, item->task->cgroup ? item->task->cgroup : "");
	}
	if (!frame_has_preemptors(self->frame) && self->summary.queued >= 5) {
		list_add_line(self->list);
		list_add_paragraph(self->list, 0, ATTR_DIM,
				   advice_is_for_root()
					   ? "To see who has its CPU, run: pmtop -a -S wait"
					   : "To see who has its CPU, run: sudo pmtop -a -S wait");
	}
}

static void draw_threads(struct wait_view *self, const struct wait_site *site, bool idle)
{
	const struct waits *waits = self->row->waits;

	for (const struct wait *wait = waits->items; wait < waits->items + waits->count; wait++) {
		unsigned attributes = idle ? ATTR_DIM : ATTR_PLAIN;
		char name[64];

		if ((wait->activity < self->summary.level) != idle ||
		    wait->reason != site->reason || !text_equal(wait->function, site->function))
			continue;
		if (wait->tid)
			snprintf(name, sizeof(name), "  %s (%d)", wait->name, wait->tid);
		else
			snprintf(name, sizeof(name), "  %u other thread%s", wait->threads,
				 text_plural(wait->threads));
		list_add_line(self->list);
		paint_field(attributes, name, -TASK_WIDTH);
		draw_time(self, attributes, row_wait_ns(self->row, wait, self->frame->span_ns),
			  self->row->ran && wait->activity != ACTIVITY_SLEPT);
		paint_text(ATTR_DIM, idle ? "idle, and not in the sum" : "");
	}
}

static void draw_sites(struct wait_view *self)
{
	size_t count;
	AUTO_FREE struct wait_site *sites = wait_summary_sites(self->frame, self->row, &count);

	if (count)
		draw_heading(self, "BLOCKED ON", TASK_WIDTH, "KERNEL FUNCTION");
	for (const struct wait_site *site = sites; site < sites + count; site++) {
		unsigned attributes = site->ns ? ATTR_BOLD : ATTR_DIM;
		bool known = wait_reason_is_known(site->reason, site->function);

		list_add_line(self->list);
		paint_field(
			attributes,
			known ? wait_reason_name(site->reason)
			      : cell_sign(self->row->waits->denied ? STATUS_DENIED : STATUS_UNSEEN),
			-TASK_WIDTH);
		draw_time(self, attributes, site->ns, site->sampled);
		paint_text(attributes & ATTR_DIM,
			   known ? site->function
			   : self->row->waits->denied
				   ? advice_gain_privilege(
					     "another user's task, or protected; run: sudo pmtop")
				   : "no sample has found it asleep yet");
		draw_threads(self, site, false);
		draw_threads(self, site, true);
	}
}

static const char *why_no_waits(const struct tui *tui, const struct subject *subject)
{
	const struct row *row = subject->row;
	bool in_set = subject->table->frame->layout->accounts & ACCOUNTS_WAITING;

	if (!row)
		return subject->absence;
	if (row_is_pseudo(row) || row->kind == ROW_CPU)
		return "Only tasks wait, and this row stands for none.";
	if (tui->replay)
		return in_set ? "This interval has no waits for the row."
			      : "This interval has no waits; record with -S wait.";
	if (!in_set && (!row->task->pid || row->kind == ROW_TREE))
		return "A sum of processes has waits only in the wait set; Tab changes the set.";
	return row->exited   ? "It exited before its waits could be read."
	       : tui->paused ? "This interval has no waits; Space goes on."
			     : "Its waits come with the next full interval.";
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct subject subject = subject_find(tui, screen->subject);
	const struct row *row = subject.row;
	struct wait_view self = { .list = &screen->list,
				  .frame = subject.table->frame,
				  .row = row };
	char cause[CAPTION_MAX];

	list_begin(self.list, header_draw(tui, true));
	list_add_line(self.list);
	subject_draw_title("Waits", (row ? row : screen->subject)->task);
	if (row && wait_summary_make(self.frame, row, &self.summary)) {
		cause_describe(subject.table, row, cause);
		list_add_paragraph(self.list, 0, ATTR_BOLD | ATTR_ACCENT, cause);
		list_add_paragraph(
			self.list, 0, ATTR_WARN,
			row->waits->incomplete
				? "Threads came or went unseen; to have their time too, use -a."
				: "");
		draw_states(&self);
		draw_preemptors(&self);
		draw_sites(&self);
	} else {
		list_add_paragraph(self.list, 4, ATTR_WARN, why_no_waits(tui, &subject));
	}
	subject_release(&subject);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	return header_mouse(tui, input) || list_scroll(&screen->list, input);
}

static void open_screen(struct tui *tui, struct row *row)
{
	if (row)
		screen_open(tui, &waits_screen, row);
}

const struct screen_type waits_screen = {
	.open = open_screen,
	.draw = draw,
	.key = key,
	.shows_waits = true,
	.shows_figures = true,
	.hints = "Esc back  ←→ set  Up/Down scroll  Enter details  O off-CPU stacks  p profile  "
		 "y syscalls  q quit",
	.replay_hints = "Esc back  Up/Down scroll  [] step  n spike  Enter details  q quit",
};
