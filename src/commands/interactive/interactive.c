#include "commands/interactive/interactive.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "commands/interactive/screen_backend.h"
#include "pmtop/linux/clock.h"
#include "pmtop/tui/terminal.h"
#include "pmtop/tui/tui.h"

#define OUTPUT_PAINT_NS (50 * NS_PER_MS)
#define OUTPUT_READS_MAX 32 /* at one time, so that a flood can't keep the keys waiting */

enum {
	POLL_KEYS,
	POLL_SIGNALS,
	POLL_WAKE,
	POLL_OUTPUT,
	POLL_COUNT
};

struct interactive {
	struct run *run;
	struct screen_backend backend;
	struct tui *tui;
	uint64_t intervals; /* so far, for -n */
	bool done;
	bool asked_to_end; /* the command has had its SIGTERM */
};

static void suspend(const struct run *run)
{
	terminal_suspend();
	/* In a session of its own, the command would ignore SIGTSTP. */
	if (run->child.pid)
		child_signal(&run->child, SIGSTOP);
	signals_raise(SIGTSTP);
	if (run->child.pid)
		child_signal(&run->child, SIGCONT);
}

static void handle_signal(struct interactive *self, const struct signal_event *event)
{
	if (event->number == SIGTSTP)
		suspend(self->run);
	if (event->number == SIGTSTP || event->number == SIGCONT || event->number == SIGWINCH)
		terminal_reset();
	else
		self->done |= !run_handle_signal(self->run, event);
}

/* Ends pmtop, or first the launched command. */
static void quit(struct interactive *self)
{
	const struct child *child = &self->run->child;

	self->done |= !child->pid;
	if (child->pid) {
		child_signal(child, self->asked_to_end ? SIGKILL : SIGTERM);
		child_signal(child, SIGCONT);
	}
	self->asked_to_end = true;
}

/* Returns false at the end of the output. */
static bool read_output(struct interactive *self)
{
	char bytes[65536];

	for (int i = 0; i < OUTPUT_READS_MAX; i++) {
		ssize_t got = read(self->run->child.output, bytes, sizeof(bytes));

		if (got <= 0)
			return got < 0 && errno == EAGAIN;
		scrollback_add(&self->backend.output, bytes, (size_t)got);
	}
	return true;
}

/* Returns false if counting has failed. */
static bool take_update(struct interactive *self, struct error *error)
{
	struct timespan *span = &self->backend.replay.tui.span;
	uint64_t iterations = self->run->options->iterations;
	eventfd_t count;

	eventfd_read(self->backend.wake, &count);
	side_engines_take(&self->backend.sides);

	struct update update = worker_take(self->backend.worker);

	tui_remember(self->tui, &update.queue);
	if (update.frame) {
		/* A recording may still be growing while it is replayed. */
		span->last = MAX(span->last, update.frame->position);
		tui_show(self->tui, update.frame, update.table);
		frame_unref(update.frame);
	}
	if (update.at_end)
		tui_pause(self->tui);
	if (update.warning.kind)
		tui_warn(self->tui, &update.warning);
	self->intervals += update.intervals;
	self->done |= update.has_lasted || (iterations && self->intervals >= iterations);
	if (update.failure.kind)
		*error = update.failure;
	return !update.failure.kind;
}

static bool loop(struct interactive *self, struct error *error)
{
	struct run *run = self->run;
	struct pollfd watched[POLL_COUNT] = {
		[POLL_KEYS] = { terminal_input(), POLLIN, 0 },
		[POLL_SIGNALS] = { run->signals, POLLIN, 0 },
		[POLL_WAKE] = { self->backend.wake, POLLIN, 0 },
		[POLL_OUTPUT] = { run->child.pid ? run->child.output : -1, POLLIN, 0 },
	};
	uint64_t painted_at = 0;
	bool changed = true, output_waits = false;
	struct signal_event event;

	while (!self->done) {
		if (changed || (output_waits && clock_now() >= painted_at + OUTPUT_PAINT_NS)) {
			tui_draw(self->tui);
			painted_at = clock_now();
			output_waits = false;
		}
		if (poll(watched, POLL_COUNT,
			 output_waits ? (int)(OUTPUT_PAINT_NS / NS_PER_MS) : -1) < 0 &&
		    errno != EINTR)
			return error_fail(error, "cannot wait for keys: %s; raise ulimit -n",
					  strerror(errno));
		/* A hangup brings no SIGHUP if that is ignored, or on another terminal. */
		if (watched[POLL_KEYS].revents & (POLLHUP | POLLERR | POLLNVAL)) {
			run_handle_signal(run, &(struct signal_event){ .number = SIGHUP });
			return true;
		}
		changed = watched[POLL_WAKE].revents || watched[POLL_SIGNALS].revents;
		if (watched[POLL_SIGNALS].revents && signals_read(run->signals, &event))
			handle_signal(self, &event);
		/* Keys come first, as they are meant for the frame that has been drawn. */
		if (watched[POLL_KEYS].revents)
			changed |= tui_read_keys(self->tui);
		if (watched[POLL_WAKE].revents && !take_update(self, error))
			return false;
		while (tui_take_quit(self->tui))
			quit(self);
		if (watched[POLL_OUTPUT].revents && !read_output(self))
			watched[POLL_OUTPUT].fd = -1;
		output_waits |= watched[POLL_OUTPUT].revents && tui_shows_output(self->tui);
	}
	return true;
}

/* After -n refreshes or a failure, the command goes on without the screen. */
static void await_command(struct interactive *self)
{
	struct run *run = self->run;
	struct pollfd watched[] = { { run->signals, POLLIN, 0 }, { run->child.output, POLLIN, 0 } };
	struct signal_event event;

	while (!child_poll(&run->child)) {
		poll(watched, ARRAY_SIZE(watched), -1);
		if (watched[1].revents && !read_output(self))
			watched[1].fd = -1;
		if (!signals_read(run->signals, &event))
			continue;
		if (event.number == SIGTSTP)
			signals_raise(SIGTSTP);
		else if (event.number != SIGCONT && event.number != SIGWINCH)
			run_handle_signal(run, &event);
	}
	read_output(self);
}

static void print_summary(struct interactive *self)
{
	const struct scrollback *captured = &self->backend.output;
	struct output output;
	struct error ignored; /* the terminal may have hung up */

	/* The last part of an interval belongs in the summary too. */
	engine_next(self->run->engine);

	struct table *table = run_summarize(self->run);

	if (captured->dropped)
		printf("pmtop: the first %" PRIu64
		       " bytes of output were not kept; use -b to get all\n",
		       captured->dropped);
	if (captured->length) {
		fwrite(captured->bytes, 1, captured->length, stdout);
		fputs(captured->bytes[captured->length - 1] == '\n' ? "\n" : "\n\n", stdout);
	}
	if (output_open(&output, &format_text, NULL, false, &ignored))
		output_table(&output, table, &ignored);
	table_free(table);
}

/* Shows the first frame, and then hands the engine to a worker. */
static bool start(struct interactive *self, struct error *error)
{
	struct run *run = self->run;
	struct frame *first;

	if (self->backend.tui.replay) {
		engine_begin(run->engine);
		first = engine_seek(run->engine, MAX(run->replay.from, run->replay.span.first));
	} else {
		first = engine_next(run->engine);
	}
	if (!first)
		return error_fail(error, "the recording has changed; open it again");

	struct frame_queue queue = engine_take_frames(run->engine);

	self->tui = tui_new(&self->backend.tui, first);
	tui_remember(self->tui, &queue);
	/* This comes before counting, which would compete for the counters. */
	if (!self->backend.tui.replay)
		screen_backend_try_sets(&self->backend, run->config->sets.items,
					run->config->sets.count);
	if (run->child.pid && !run_begin(run, error))
		return false;
	self->backend.worker = worker_start(run->engine, &run->orders,
					    &(struct worker_options){ .wake = self->backend.wake });
	self->backend.replay.worker = self->backend.worker;
	return true;
}

bool interactive_run(struct run *run, struct error *error)
{
	struct interactive self = { .run = run };
	int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake < 0)
		return error_fail(error, "cannot open a descriptor: %s; raise ulimit -n",
				  strerror(errno));
	screen_backend_init(&self.backend, run, wake);

	bool started = terminal_open(error) && start(&self, error);
	bool good = started && loop(&self, error);

	if (!run->child.pid || run->child.ended)
		run_limit_ending(run);
	if (self.tui)
		tui_free(self.tui);
	terminal_close();
	screen_backend_stop(&self.backend);
	if (started && run->child.pid) {
		await_command(&self);
		run_limit_ending(run);
		print_summary(&self);
	}
	scrollback_free(&self.backend.output);
	close(wake);
	return good;
}
