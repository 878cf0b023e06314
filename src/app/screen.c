/* The event loop of the interactive screen. */
#include "pmtop/app/screen.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pmtop/sys/clock.h"
#include "pmtop/sys/signals.h"
#include "pmtop/tui/terminal.h"

#define OUTPUT_PAINT_NS (50 * NS_PER_MS)
#define OUTPUT_READS_MAX 32 /* at one time, so that a flood can't keep the keys waiting */

enum {
	WATCH_KEYS,
	WATCH_SIGNALS,
	WATCH_WAKE,
	WATCH_OUTPUT,
	WATCH_COUNT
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

/* Returns false at the end of the output. */
static bool read_output(struct interactive *self)
{
	char bytes[65536];

	for (int i = 0; i < OUTPUT_READS_MAX; i++) {
		ssize_t got = read(self->run->child.output, bytes, sizeof(bytes));

		if (got <= 0)
			return got < 0 && errno == EAGAIN;
		scrollback_add(&self->output, bytes, (size_t)got);
	}
	return true;
}

static bool take_frame(struct interactive *self, uint64_t *refreshes, struct error *error)
{
	struct frame *frame;
	eventfd_t count;

	eventfd_read(self->wake, &count);

	bool working = worker_take(self->worker, &frame, error);

	if (frame) {
		tui_show(self->tui, frame);
		if (frame->span_ns && ++*refreshes == self->run->options->iterations)
			self->done = true;
	}
	frame_unref(frame);
	return working;
}

/* Plays a replay on. Returns how many milliseconds poll() may wait for that. */
static int play(struct interactive *self, uint64_t *refreshes, bool *changed)
{
	uint64_t interval_ns = self->run->config->settings.interval_ns;

	if (!self->host.timeline || tui_paused(self->tui))
		return -1;
	if (clock_now() >= self->frame_shown_at + interval_ns) {
		host_step(self, true);
		self->done = ++*refreshes == self->run->options->iterations;
		*changed = true;
	}
	return self->done ? 0
			  : (int)(subtract_capped(self->frame_shown_at + interval_ns, clock_now()) /
				  NS_PER_MS) +
				    1;
}

static bool loop(struct interactive *self, struct error *error)
{
	struct run *run = self->run;
	struct pollfd watched[WATCH_COUNT] = {
		[WATCH_KEYS] = { terminal_input(), POLLIN, 0 },
		[WATCH_SIGNALS] = { run->signals, POLLIN, 0 },
		[WATCH_WAKE] = { self->wake, POLLIN, 0 },
		[WATCH_OUTPUT] = { run->child.pid ? run->child.output : -1, POLLIN, 0 },
	};
	uint64_t refreshes = 0, painted_at = 0;
	bool changed = true, output_waits = false;
	struct signal_event event;

	while (!self->done) {
		int timeout = play(self, &refreshes, &changed);

		if (changed || (output_waits && clock_now() >= painted_at + OUTPUT_PAINT_NS)) {
			tui_draw(self->tui);
			painted_at = clock_now();
			output_waits = false;
		}
		if (poll(watched, WATCH_COUNT,
			 output_waits ? (int)(OUTPUT_PAINT_NS / NS_PER_MS) : timeout) < 0 &&
		    errno != EINTR)
			return error_fail(error, "cannot wait for keys: %s; raise ulimit -n",
					  strerror(errno));
		/* No SIGHUP comes where it is ignored, or the terminal isn't the controlling one.
		 */
		if (watched[WATCH_KEYS].revents & (POLLHUP | POLLERR | POLLNVAL)) {
			run_handle_signal(run, &(struct signal_event){ .number = SIGHUP });
			return true;
		}
		changed = watched[WATCH_WAKE].revents || watched[WATCH_SIGNALS].revents;
		if (watched[WATCH_SIGNALS].revents && signals_wait(run->signals, 0, &event))
			handle_signal(self, &event);
		if (watched[WATCH_WAKE].revents && !take_frame(self, &refreshes, error))
			return false;
		if (watched[WATCH_KEYS].revents)
			changed |= tui_read_keys(self->tui);
		if (watched[WATCH_OUTPUT].revents && !read_output(self))
			watched[WATCH_OUTPUT].fd = -1;
		output_waits |= watched[WATCH_OUTPUT].revents && tui_shows_output(self->tui);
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
		if (!signals_wait(run->signals, 0, &event))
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
	const struct scrollback *captured = &self->output;
	struct output output;
	struct error ignored; /* the terminal may have hung up */

	run_sample(self->run, NULL, &self->run->config->settings);

	struct table *table = run_summarize(self->run);

	if (captured->dropped)
		printf("pmtop: the first %" PRIu64
		       " bytes of output were not kept; use -b to get all\n",
		       captured->dropped);
	if (captured->length) {
		fwrite(captured->bytes, 1, captured->length, stdout);
		fputs(captured->bytes[captured->length - 1] == '\n' ? "\n" : "\n\n", stdout);
	}
	if (output_open(&output, &format_text, NULL, &ignored))
		output_table(&output, table, &ignored);
	table_free(table);
}

static bool show_replay(struct interactive *self, struct error *error)
{
	struct replay *replay = &self->run->replay;

	if (!replay_step(replay, true) && !replay_step(replay, false))
		return error_fail(error, "the recording has changed; open it again");
	self->tui = tui_new(&self->host, replay->current);
	self->host.jump(self, replay->current->time_ns);
	return loop(self, error);
}

/* *started is set once a launched command runs. */
static bool show_live(struct interactive *self, bool *started, struct error *error)
{
	struct run *run = self->run;

	self->tui = tui_new(&self->host, run_sample(run, NULL, &run->config->settings));
	if (run->child.pid && !run_begin(run, error))
		return false;
	*started = run->child.pid;
	self->worker = worker_start(run, *started, self->wake, error);
	return self->worker && loop(self, error);
}

bool screen_run(struct run *run, struct error *error)
{
	struct interactive self = { .run = run, .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	bool started = false;

	if (self.wake < 0)
		return error_fail(error, "cannot open a descriptor: %s; raise ulimit -n",
				  strerror(errno));
	host_init(&self);

	bool good =
		terminal_open(error) && (self.host.timeline ? show_replay(&self, error)
							    : show_live(&self, &started, error));
	if (self.tui)
		tui_free(self.tui);
	terminal_close();
	worker_stop(self.worker);
	event_prober_stop(self.event_prober);
	sampling_free(self.sampling);
	if (started) {
		await_command(&self);
		print_summary(&self);
	}
	scrollback_free(&self.output);
	close(self.wake);
	return good;
}
