#include "sources/sampler/debug_fetch.h"

#include <errno.h>

#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/signals.h"
#include "pmtop/linux/wait.h"
#include "pmtop/model/debug_fetches.h"
#include "pmtop/symbols/download.h"

#define HOT_SHARE 0.01
#define LOOK_EVERY_NS (400 * NS_PER_MS) /* in a program's first moments, anything is hot */
#define RUNNING_MAX 4
#define FETCHES_MAX 256 /* a program can make up any number of build ids */

#define WAIT_SECONDS 30
#define WAIT_SECONDS_MAX 86400
#define WAIT_STEP_NS (50 * NS_PER_MS)
#define BRIEF_WAIT_NS (250 * NS_PER_MS) /* for what is in the cache */

#define NAMES_TEXT 160

struct fetch {
	char *build_id;
	char *path; /* of the first object that had it */
	struct download download;
};

struct debug_fetch {
	struct profile_builder *builder;
	bool allowed;
	uint64_t looked_at;
	struct fetch *items;
	size_t count;
};

struct debug_fetch *debug_fetch_new(struct profile_builder *builder)
{
	return xmemdup(&(struct debug_fetch){ .builder = builder, .looked_at = clock_now() },
		       sizeof(struct debug_fetch));
}

static void cancel_all(struct debug_fetch *self, int error)
{
	for (size_t i = 0; i < self->count; i++)
		download_cancel(&self->items[i].download, error);
}

void debug_fetch_free(struct debug_fetch *self)
{
	if (!self)
		return;
	cancel_all(self, -EINTR);
	for (size_t i = 0; i < self->count; i++) {
		free(self->items[i].build_id);
		free(self->items[i].path);
	}
	free(self->items);
	free(self);
}

void debug_fetch_allow(struct debug_fetch *self, bool allowed)
{
	self->allowed = allowed;
	if (!allowed)
		cancel_all(self, -EINTR);
}

static bool lacks_debug_file(const struct sampled_object *item)
{
	return item->build_id && !item->has_debug_info && !item->object->fetched &&
	       !item->object->file.is_vdso;
}

static const struct fetch *fetch_of(const struct debug_fetch *self,
				    const struct sampled_object *item)
{
	for (size_t i = 0; i < self->count; i++)
		if (text_equal(self->items[i].build_id, item->build_id))
			return &self->items[i];
	return NULL;
}

/* Counts the hot objects that no server has been asked about, or with `adds` queues them. */
static size_t find_hot(struct debug_fetch *self, bool adds)
{
	bool weighed = false;
	size_t count = 0;

	for (const struct sampled_object *item = self->builder->objects.items;
	     item && self->count < FETCHES_MAX; item = item->hh.next) {
		if (!lacks_debug_file(item) || fetch_of(self, item))
			continue;
		if (!weighed)
			profile_builder_weigh_objects(self->builder);
		weighed = true;
		count += item->share >= HOT_SHARE;
		if (adds && item->share >= HOT_SHARE)
			APPEND(self->items, self->count,
			       (struct fetch){ .build_id = xstrdup(item->build_id),
					       .path = xstrdup(item->path) });
	}
	return count;
}

/* The total is unknown if that of any is. */
static struct debug_fetches progress_of(const struct debug_fetch *self)
{
	struct debug_fetches sum = { 0 };
	bool lacks_total = false;

	for (size_t i = 0; i < self->count; i++) {
		const struct download_state *state = &self->items[i].download.state;

		if (state->done)
			continue;
		sum.pending++;
		sum.bytes = add_capped(sum.bytes, state->bytes);
		sum.total = add_capped(sum.total, state->total);
		lacks_total |= !state->total;
	}
	sum.total = lacks_total ? 0 : sum.total;
	return sum;
}

/* Returns how many are running, and their sockets. */
static size_t advance(struct debug_fetch *self, int sockets[RUNNING_MAX])
{
	size_t running = 0;

	/* They start in order, so those that run come before those that wait. */
	for (size_t i = 0; i < self->count && running < RUNNING_MAX; i++) {
		struct download *download = &self->items[i].download;

		if (!download->pid && !download->state.done)
			download_start(download, self->items[i].build_id);
		download_follow(download);
		if (download->pid)
			sockets[running++] = download->socket;
	}
	return running;
}

static uint64_t longest_wait_ns(void)
{
	const char *text = getenv("DEBUGINFOD_MAXTIME");
	uint64_t seconds;

	if (!text || !number_parse_unsigned(text, &seconds))
		seconds = WAIT_SECONDS;
	return (seconds ? MIN(seconds, WAIT_SECONDS_MAX) : WAIT_SECONDS_MAX) * NS_PER_S;
}

/* Writes over the line before, which was that wide. Returns the new one's width. */
static int show(const char *line, int width)
{
	if (width || *line)
		fprintf(stderr, "\r%-*s\r", width, line);
	return (int)strlen(line);
}

static void wait_for_all(struct debug_fetch *self)
{
	const uint64_t began = clock_now();
	uint64_t deadline = began + longest_wait_ns();
	bool is_told_to_end = false;
	int sockets[RUNNING_MAX], width = 0;

	for (size_t running; (running = advance(self, sockets)) && clock_now() < deadline;) {
		struct debug_fetches progress = progress_of(self);
		char text[FETCHES_TEXT];

		if (!is_told_to_end && (is_told_to_end = signals_ask_to_end()))
			deadline = began + BRIEF_WAIT_NS;
		debug_fetches_progress(&progress, text);

		AUTO_FREE char *line = xasprintf("pmtop: %s; Ctrl-C skips that", text);

		if (clock_now() > began + BRIEF_WAIT_NS && tcgetpgrp(STDERR_FILENO) == getpgrp())
			width = show(line, width);
		wait_readable(-1, sockets, running, MIN(clock_now() + WAIT_STEP_NS, deadline));
	}
	show("", width);
	cancel_all(self, is_told_to_end ? -EINTR : -ETIMEDOUT);
}

static void rename_objects(struct debug_fetch *self)
{
	for (const struct sampled_object *item = self->builder->objects.items; item;
	     item = item->hh.next) {
		const struct fetch *fetch = lacks_debug_file(item) ? fetch_of(self, item) : NULL;

		if (fetch && fetch->download.state.done && *fetch->download.state.path) {
			item->object->fetched = xstrdup(fetch->download.state.path);
			profile_builder_rename(self->builder, item->object);
		}
	}
}

void debug_fetch_work(struct debug_fetch *self, bool waits)
{
	int sockets[RUNNING_MAX];

	if (!self->allowed)
		return;
	if (waits || clock_now() >= self->looked_at + LOOK_EVERY_NS) {
		find_hot(self, true);
		self->looked_at = clock_now();
	}
	if (waits)
		wait_for_all(self);
	else
		advance(self, sockets);
	rename_objects(self);
}

static bool has_object(const struct profile *profile, const char *path)
{
	for (size_t i = 0; i < profile->object_count; i++)
		if (text_equal(profile->objects[i].path, path))
			return true;
	return false;
}

static bool have_same_outcome(const struct download_state *a, const struct download_state *b)
{
	return a->done == b->done && (!a->done || (a->error == b->error && !*a->path == !*b->path));
}

/* One note is for all the objects that have fared like this. */
static void add_note(const struct debug_fetch *self, const struct download_state *state,
		     struct profile *profile)
{
	char names[NAMES_TEXT] = "", note[UNREAD_NOTE_SIZE] = "";
	struct error why;

	for (const struct fetch *fetch = self->items; fetch < self->items + self->count; fetch++) {
		const char *slash = strrchr(fetch->path, '/');

		if (have_same_outcome(&fetch->download.state, state) &&
		    has_object(profile, fetch->path))
			text_append_item(names, sizeof(names), slash ? slash + 1 : fetch->path);
	}
	if (!*names)
		return;
	if (state->done) {
		download_explain(state->error, &why);
		text_append(note, sizeof(note), "no %s file was fetched for %s: %s",
			    *state->path ? "dwz" : "debug", names, why.text);
	} else {
		text_append(note, sizeof(note),
			    "samples of %s lack its names while its debug file is being fetched",
			    names);
	}
	unread_files_add(&profile->unread, note);
}

void debug_fetch_report(struct debug_fetch *self, struct profile *profile)
{
	profile->fetches = progress_of(self);
	profile->fetches.lacking = profile->fetches.pending +
				   (CAN_FETCH && !self->allowed ? find_hot(self, false) : 0);
	for (size_t i = 0; i < self->count; i++) {
		const struct download_state *state = &self->items[i].download.state;

		if (!state->done || state->error)
			add_note(self, state, profile);
	}
}
