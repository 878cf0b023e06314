#include "pmtop/engine/engine.h"

#include <stdlib.h>

#include "engine/totals.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/wait.h"
#include "pmtop/model/profile_sum.h"

/* How long a source may work before the engine looks for keys and signals again. */
#define WORK_SLICE_NS (10 * NS_PER_MS)

/* How much history a seek reads: a chart's worth, unless that takes too long. */
#define SEEK_HISTORY_FRAMES 60
#define SEEK_HISTORY_NS (20 * NS_PER_MS)

struct engine {
	struct source *source;
	struct engine_options options;
	struct orders orders;
	bool configured, begun;

	uint64_t interval_start; /* these two are times of clock_now() */
	uint64_t deadline;	 /* of the interval; before the first, of attaching */
	bool due;
	uint64_t end; /* of the duration; 0 until the first interval, and UINT64_MAX for none */
	uint64_t replayed_ns; /* in place of that, for a file */
	bool has_lasted;

	struct frame *last;
	struct table *table; /* of that frame, or NULL */
	struct totals totals;
	struct frame_queue queue;

	/* The sum of a recording's profiles between two positions. */
	struct profile_sum range;
	uint64_t range_first, range_last;
	atomic_bool abandoned; /* ends a long sum early */
};

struct engine *engine_new(struct source *source, const struct engine_options *options)
{
	struct engine *self = xcalloc(1, sizeof(*self));

	self->source = source;
	self->options = *options;
	return self;
}

void engine_free(struct engine *self)
{
	if (!self)
		return;
	self->source->free(self->source);
	orders_free(&self->orders);
	frame_unref(self->last);
	table_free(self->table);
	totals_clear(&self->totals, false);
	frame_queue_clear(&self->queue);
	profile_sum_clear(&self->range);
	usage_meter_free(self->options.meter);
	free(self);
}

static uint64_t after(uint64_t time, uint64_t limit_ns)
{
	return limit_ns ? time + limit_ns : UINT64_MAX;
}

/* The last interval may be a little longer than the rest, so that no sliver follows it. */
static void set_deadline(struct engine *self, uint64_t deadline)
{
	uint64_t slack_ns = MIN(self->orders.settings.interval_ns, self->options.duration_ns) / 10;

	self->deadline = !self->has_lasted && add_capped(deadline, slack_ns) >= self->end
				 ? self->end
				 : deadline;
}

bool engine_configure(struct engine *self, const struct orders *orders, struct error *error)
{
	struct source *source = self->source;
	bool first = !self->configured;
	bool restart = first || orders->request.generation != self->orders.request.generation;
	bool new_request = first || !orders_same_request(orders, &self->orders);
	bool new_interval = orders->settings.interval_ns != self->orders.settings.interval_ns;

	orders_copy(&self->orders, orders);
	self->configured = true;
	if (new_request && source->configure &&
	    !source->configure(source, &self->orders.request, error))
		return false;
	if (restart) {
		self->begun = self->due = false;
		self->deadline = after(clock_now(), self->options.attach_limit_ns);
	} else if (self->begun && new_interval) {
		set_deadline(self,
			     MAX(add_capped(self->interval_start, orders->settings.interval_ns),
				 clock_now()));
	}
	return true;
}

static uint64_t work(const struct engine *self, uint64_t deadline)
{
	return self->source->work ? self->source->work(self->source, deadline) : WORK_DONE;
}

static void start_first_interval(struct engine *self)
{
	if (self->source->begin)
		self->source->begin(self->source);
	if (self->options.meter)
		free(usage_meter_read(self->options.meter));
	self->begun = true;
	self->interval_start = clock_now();
	if (!self->end)
		self->end = after(self->interval_start,
				  self->source->file ? 0 : self->options.duration_ns);
	set_deadline(self, MIN(add_capped(self->interval_start, self->orders.settings.interval_ns),
			       after(self->interval_start, self->options.first_interval_ns)));
}

void engine_begin(struct engine *self)
{
	while (work(self, UINT64_MAX) == WORK_LEFT)
		continue;
	start_first_interval(self);
}

/* Intervals follow a fixed schedule, which restarts when one ends early or very late. */
static void start_next_interval(struct engine *self)
{
	uint64_t now = clock_now(), interval_ns = self->orders.settings.interval_ns;
	bool on_time = now >= self->deadline && now - self->deadline <= interval_ns / 2;

	set_deadline(self, add_capped(on_time ? self->deadline : now, interval_ns));
	self->interval_start = now;
	self->due = false;
}

static bool is_paused(const struct engine *self)
{
	return self->orders.paused && self->source->file;
}

bool engine_is_due(const struct engine *self)
{
	return self->due && !is_paused(self);
}

bool engine_wait(struct engine *self, int interrupt)
{
	struct source *source = self->source;

	while (!engine_is_due(self)) {
		uint64_t again = work(self, MIN(self->deadline, clock_now() + WORK_SLICE_NS));

		if (!self->begun && (again != WORK_LEFT || clock_now() >= self->deadline)) {
			start_first_interval(self);
			continue;
		}

		bool early = self->begun && source->is_due_now && source->is_due_now(source);
		uint64_t wake = early		  ? 0
				: is_paused(self) ? UINT64_MAX
						  : MIN(again, self->deadline);
		bool interrupted = wait_readable(interrupt, source->descriptors,
						 source->descriptor_count, wake);

		self->due = early || (self->begun && clock_now() >= self->deadline);
		if (interrupted)
			return true;
	}
	return false;
}

/* Finding the rows on the screen takes their table, which is kept for the screen to show. */
static void read_visible_details(struct engine *self, struct frame *frame)
{
	const struct viewport *viewport = &self->orders.viewport;
	struct table *table = table_new_steady(frame, &self->orders.settings, viewport->order);
	size_t count;
	AUTO_FREE size_t *rows = table_visible_rows(table, viewport, &count);

	self->source->read_details(self->source, frame, rows, count);
	table->settings_version = viewport->settings_version;
	self->table = table;
	if (!table_update_visible(table, rows, count))
		table_free(engine_take_table(self));
}

static struct settings recorded_view(const struct engine *self)
{
	struct settings view = self->orders.settings;

	view.selection = self->options.recorded_selection;
	view.selection.cmdline = self->orders.settings.selection.cmdline;
	/* A replay starts with this view, and shows the sleepers only if they were asked for. */
	view.idle = self->options.record_idle ||
		    (view.selection.pid_count && row_by_kinds[view.by].single_task);
	return view;
}

static void finish_frame(struct engine *self, struct frame *frame)
{
	const struct settings *settings = &self->orders.settings;
	struct settings view = recorded_view(self);
	bool counts_interval = frame->kind == FRAME_INTERVAL && frame->span_ns;
	size_t own_rows = frame->row_count;

	table_free(engine_take_table(self));
	if (frame->details_unread)
		read_visible_details(self, frame);
	if (counts_interval)
		totals_add_rows(&self->totals, frame, self->source->has_totals);
	if (settings->sticky && self->last && !frame_is_summary(frame) && !frame->has_kept_rows)
		frame_keep_exited(frame, self->last);
	if (frame->row_count != own_rows)
		table_free(engine_take_table(self));
	if (counts_interval)
		totals_finish_frame(
			&self->totals, frame,
			&(struct aggregate_views){
				.shown = settings,
				.interactive = self->options.for_history,
				.recorded = self->options.recorder ? &view.selection : NULL,
				.replaying = self->source->has_totals });
	if (self->options.recorder && frame->span_ns)
		recorder_write(self->options.recorder, frame, &view);
	if (counts_interval && self->options.for_history)
		frame_queue_add(&self->queue, frame);
}

/* Makes the last changes to a frame, after which it may be shared. Takes over the reference. */
static struct frame *publish(struct engine *self, struct frame *frame)
{
	if (!self->options.pass_through || !self->source->has_totals)
		finish_frame(self, frame);
	frame_unref(self->last);
	self->last = frame;
	return frame;
}

static void clear_range(struct engine *self)
{
	profile_sum_clear(&self->range);
	self->range_first = self->range_last = 0;
}

/*
 * Replaces the profile of the frame that was just read with the sum from there to the start of the
 * range, which may be earlier or later.
 */
static struct frame *add_up_range(struct engine *self, struct frame *frame)
{
	struct source *source = self->source;
	uint64_t mark = self->orders.range_start;
	uint64_t first = MIN(mark, frame->position), last = MAX(mark, frame->position);

	if (!frame->profile || !mark || !source->file)
		return frame;
	/* Playing on only lengthens the range, so what has been added up is kept. */
	if (first != self->range_first || last < self->range_last)
		clear_range(self);
	source->seek(source, self->range_last ? self->range_last : first);
	for (bool more = true; more && !self->abandoned;) {
		struct frame *added = source->next(source);

		more = added && added->position <= last;
		if (more && added->profile && added->position > self->range_last)
			profile_sum_add(&self->range, added->profile);
		frame_unref(added);
	}
	self->range_first = first;
	self->range_last = last;
	source->seek(source, frame->position);
	frame_unref(source->next(source));

	struct profile *sum = profile_sum_report(&self->range, false);

	if (sum) {
		profile_free(frame->profile);
		frame->profile = sum;
	}
	return frame;
}

void engine_abandon(struct engine *self)
{
	self->abandoned = true;
}

bool engine_has_lasted(const struct engine *self)
{
	return self->has_lasted;
}

struct frame *engine_next(struct engine *self)
{
	self->has_lasted |= self->end && clock_now() >= self->end;

	struct frame *frame = self->source->next(self->source);

	if (frame && self->source->file && self->options.duration_ns && !frame_is_summary(frame)) {
		self->replayed_ns = add_capped(self->replayed_ns, frame->span_ns);
		self->has_lasted =
			self->replayed_ns + frame->span_ns / 10 >= self->options.duration_ns;
	}
	if (frame && self->options.meter)
		frame->usage = usage_meter_read(self->options.meter);
	if (self->begun)
		start_next_interval(self);
	return frame ? publish(self, add_up_range(self, frame)) : NULL;
}

struct frame *engine_summarize(struct engine *self)
{
	struct frame *summary = self->source->summarize(self->source);

	summary->elapsed_ns = summary->span_ns;
	row_carry_totals(summary->total, NULL);
	return publish(self, summary);
}

static void read_history_before(struct engine *self, uint64_t position)
{
	struct frame *earlier[SEEK_HISTORY_FRAMES];
	uint64_t deadline = clock_now() + SEEK_HISTORY_NS;
	size_t count = 0;

	self->source->seek(self->source, position);
	while (count < ARRAY_SIZE(earlier) && (!count || clock_now() < deadline)) {
		struct frame *frame = self->source->previous(self->source);

		if (!frame)
			break;
		if (frame_is_summary(frame))
			frame_unref(frame);
		else
			earlier[count++] = frame;
		/* Profiles have no history. */
		if (count && earlier[count - 1]->profile)
			break;
	}
	while (count)
		publish(self, earlier[--count]);
}

struct frame *engine_seek(struct engine *self, uint64_t position)
{
	struct source *source = self->source;

	frame_unref(self->last);
	self->last = NULL;
	totals_clear(&self->totals, true);
	frame_queue_clear(&self->queue);
	self->queue.restart = true;
	read_history_before(self, position);
	source->seek(source, position);

	struct frame *frame = source->next(source);

	start_next_interval(self);
	if (frame && !frame_is_summary(frame))
		return publish(self, add_up_range(self, frame));
	/* A summary has no rows to show, so stay on the interval before it. */
	frame_unref(frame);
	frame_unref(source->previous(source));
	return self->last;
}

struct frame *engine_step_back(struct engine *self)
{
	struct frame *earlier = self->source->previous(self->source);
	struct frame *frame =
		earlier && !frame_is_summary(earlier) ? engine_seek(self, earlier->position) : NULL;

	frame_unref(earlier);
	return frame;
}

const struct file_facts *engine_file(const struct engine *self)
{
	return self->source->file;
}

void engine_skip_to(struct engine *self, uint64_t position)
{
	self->source->seek(self->source, position);
}

struct frame *engine_peek(struct engine *self, bool last)
{
	engine_skip_to(self, last ? UINT64_MAX : 0);
	return (last ? self->source->previous : self->source->next)(self->source);
}

struct engine *engine_open_again(const struct engine *self)
{
	struct source *source = self->source->open_again(self->source);

	return source ? engine_new(source, &(struct engine_options){ .pass_through = true }) : NULL;
}

void engine_skip_rows(struct engine *self)
{
	if (self->source->skip_rows)
		self->source->skip_rows(self->source);
}

void engine_restore_view(const struct engine *self, struct settings *view)
{
	if (self->source->restore_view)
		self->source->restore_view(self->source, view);
}

struct recorded_target engine_target(const struct engine *self)
{
	return self->source->target(self->source, self->last);
}

bool engine_copy(const struct engine *self, struct recorder *recorder, struct error *error)
{
	if (self->source->recorded_line) {
		struct recorded_line line = self->source->recorded_line(self->source);

		return recorder_copy(recorder, (struct json_text){ line.text, line.length },
				     self->last, line.lists_sleepers, error);
	}

	struct settings view = recorded_view(self);

	return recorder_write(recorder, self->last, &view) ||
	       recorder_check_complete(recorder, error);
}

void engine_add_metric(struct engine *self, const char *definition)
{
	self->source->add_metric(self->source, definition);
	clear_range(self);
}

struct frame_queue engine_take_frames(struct engine *self)
{
	struct frame_queue queue = self->queue;

	self->queue = (struct frame_queue){ 0 };
	return queue;
}

struct table *engine_take_table(struct engine *self)
{
	struct table *table = self->table;

	self->table = NULL;
	return table;
}

bool engine_take_warning(struct engine *self, struct error *warning)
{
	return (self->options.recorder && recorder_take_warning(self->options.recorder, warning)) ||
	       (self->source->take_warning && self->source->take_warning(self->source, warning));
}
