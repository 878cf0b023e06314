#include "pmtop/symbols/runtimes/jit_map.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/code_digest.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/pseudofile.h"
#include "pmtop/linux/target_file.h"
#include "pmtop/model/profile.h"
#include "symbols/runtimes/jit_ranges.h"
#include "symbols/runtimes/unnamed_code.h"

#define FILE_MAX (UINT64_C(1) << 30)
#define BUFFER_SIZE ((size_t)64 << 10)
#define LINE_BYTES_MAX 4096
#define TAIL_SIZE 64
/* A map that takes this long to read, time after time, gets only a part of the profiler's time. */
#define LONG_READ_NS (250 * NS_PER_MS)
#define PAUSE_PER_READ 10
/* A JIT that keeps its file current has named its code by then. */
#define AWAIT_NS NS_PER_S

/* Start times are in ticks, and file times are coarse too. */
#define START_SLACK_NS (50 * NS_PER_MS)
/* A file's time is that of the last tick, and the kernel makes up for ticks once five are missed.
 */
#define FILE_TIME_TICKS 7

struct jit_map {
	struct stack_frames *frames;
	struct refusals *refusals;
	struct target_rights *rights; /* NULL if the process's /tmp can't be reached */
	char path[40];
	uint64_t started_ns; /* wall time; an older file is that of an earlier process with this PID
			      */
	struct stat status;  /* of the file as it was last read */
	off_t read_until;
	uint64_t paused_until;
	char tail[TAIL_SIZE]; /* the bytes before that, to tell a file that was rewritten */
	struct jit_ranges ranges;
	struct jit_ranges earlier_ranges; /* while a file that was rewritten is being read */
	uint64_t looked_at; /* when the file was last known to have no more lines, by clock_now() */
	uint64_t written_by; /* when those that are being read had been written */
	struct unnamed_code unnamed;
	int check_error; /* why that could not be watched */
	pid_t pid;
};

/* A JIT names its file after its PID in its own namespace. */
static long inner_pid_of(pid_t pid)
{
	char path[64], status[4096];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	pseudofile_read(path, status, sizeof(status));

	char *line = strstr(status, "\nNSpid:");

	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return strrchr(line, '\t') ? strtol(strrchr(line, '\t'), NULL, 10) : pid;
}

struct jit_map *jit_map_new(struct stack_frames *frames, struct refusals *refusals, pid_t pid,
			    pid_t tid, uint64_t since_ns)
{
	struct jit_map *self = xcalloc(1, sizeof(*self));
	struct proc_stat stat;
	long inner_pid = inner_pid_of(pid);
	bool has_root;

	self->frames = frames;
	self->refusals = refusals;
	self->pid = pid;
	self->unnamed.unknown =
		stack_frame_unnamed(frames, OBJECT_JIT_NAME, UNNAMED_NOT_IN_JIT_MAP);
	self->unnamed.memory = code_digest_open(tid);
	/* A process that is gone already was sampled a moment ago. */
	self->started_ns = proc_stat(pid, 0, &stat)
				   ? subtract_capped(clock_wall(), NS_PER_S)
				   : clock_wall() - clock_since_boot() + stat.start_ns;
	self->started_ns = since_ns ? since_ns : subtract_capped(self->started_ns, START_SLACK_NS);
	self->rights = target_rights_read(tid, &has_root);
	if (!has_root && inner_pid != pid) {
		target_rights_unref(self->rights);
		self->rights = NULL;
	}
	snprintf(self->path, sizeof(self->path), "/tmp/perf-%ld.map", inner_pid);
	jit_map_update(self);
	return self;
}

void jit_map_free(struct jit_map *self)
{
	if (!self)
		return;
	self->paused_until = 0;
	jit_map_update(self);
	unnamed_code_free(&self->unnamed);
	jit_ranges_free(&self->ranges);
	target_rights_unref(self->rights);
	free(self);
}

static bool take_hexadecimal(char **at, uint64_t *value)
{
	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, at, 16);

	size_t blanks = strspn(*at, " \t");

	*at += blanks;
	return blanks;
}

/*
 * Returns how many bytes the line has, or 0 if it is still being written. An overlong one is cut.
 */
static size_t next_line(FILE *file, char line[LINE_BYTES_MAX])
{
	size_t length = 0, bytes = 1;
	int next;

	for (; (next = getc_unlocked(file)) != EOF && next != '\n'; bytes++)
		if (length + 1 < LINE_BYTES_MAX && next != '\r')
			line[length++] = (char)next;
	line[length] = '\0';
	return next == EOF ? 0 : bytes;
}

void jit_map_parse(struct jit_map *self, FILE *file)
{
	char line[LINE_BYTES_MAX];

	for (size_t bytes; (bytes = next_line(file, line)); self->read_until += (off_t)bytes) {
		char *at = line;
		uint64_t start, size;

		if (take_hexadecimal(&at, &start) && take_hexadecimal(&at, &size) &&
		    start + size > start && *at)
			jit_ranges_add(
				&self->ranges,
				&(struct jit_line){ start, start + size, at, self->written_by },
				&self->earlier_ranges);
	}
}

struct stream {
	struct target_file *file;
	off_t at;
	int error;
};

static ssize_t read_stream(void *cookie, char *bytes, size_t size)
{
	struct stream *stream = cookie;

	size = (size_t)MIN(size, subtract_capped((uint64_t)stream->file->status.st_size,
						 (uint64_t)stream->at));
	if (!stream->error)
		stream->error = target_file_read(stream->file, bytes, size, (uint64_t)stream->at);
	stream->at += (off_t)size;
	return stream->error ? 0 : (ssize_t)size;
}

static int parse_rest(struct jit_map *self, struct target_file *file)
{
	struct stream stream = { file, self->read_until, 0 };
	FILE *lines = fopencookie(&stream, "r", (cookie_io_functions_t){ .read = read_stream });
	char buffer[BUFFER_SIZE];

	if (!lines)
		return -ENOMEM;
	setvbuf(lines, buffer, _IOFBF, sizeof(buffer));
	jit_map_parse(self, lines);
	fclose(lines);
	return stream.error;
}

/* A file that has become shorter gives a tail that matches no other. */
static int read_tail(struct target_file *file, off_t until, char tail[TAIL_SIZE])
{
	size_t size = (size_t)MIN(until, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);

	int error = target_file_read(file, tail, size, (uint64_t)until - size);

	if (error)
		memset(tail, '\n', TAIL_SIZE);
	return error == -ESTALE ? 0 : error;
}

/* The wall clock may have been set since, but new lines are no older than the last look. */
static uint64_t time_of_last_write(const struct jit_map *self, const struct stat *status)
{
	struct timespec tick;
	uint64_t wall = clock_wall(), now = clock_now();

	if (clock_getres(CLOCK_REALTIME_COARSE, &tick))
		return now;

	uint64_t age = subtract_capped(wall, add_capped(timespec_ns(status->st_ctim),
							FILE_TIME_TICKS * timespec_ns(tick)));

	return MAX(subtract_capped(now, age), self->looked_at);
}

static int read_file(struct jit_map *self, struct target_file *file)
{
	const struct stat *status = &file->status;
	char tail[TAIL_SIZE];
	int error = read_tail(file, self->read_until, tail);

	if (error)
		return error;
	if (status->st_ino != self->status.st_ino || status->st_size == self->status.st_size ||
	    memcmp(tail, self->tail, TAIL_SIZE) != 0) {
		self->earlier_ranges = self->ranges;
		self->ranges = (struct jit_ranges){ 0 };
		self->read_until = 0;
	}
	self->written_by = time_of_last_write(self, status);
	error = parse_rest(self, file);
	self->status = *status;
	self->status.st_size = error ? self->read_until : status->st_size;
	read_tail(file, self->read_until, self->tail);
	jit_ranges_free(&self->earlier_ranges);
	return error;
}

static struct jit_range *range_at(struct jit_map *self, uint64_t address, uint64_t time)
{
	struct jit_range *range = jit_ranges_find(&self->ranges, address);

	if (!range || time >= range->valid_until)
		return NULL;
	if (!range->name)
		range->name = stack_frame_intern(self->frames, range->text, OBJECT_JIT_NAME);
	range->is_in_use = true;
	return range;
}

static void check_unnamed(struct jit_map *self, bool all)
{
	int error = self->rights ? unnamed_code_check(&self->unnamed, self->rights, all) : 0;

	self->check_error = error ? error : self->check_error;
}

static void note_unchecked(const struct jit_map *self)
{
	char path[32], why[256];

	snprintf(path, sizeof(path), "/proc/%d/mem", self->pid);
	snprintf(why, sizeof(why),
		 "%s; code that its JIT replaced before it wrote its map may have the newer code's "
		 "name",
		 strerror(-self->check_error));
	refusals_add(self->refusals, OBJECT_JIT_NAME, path, why);
}

static void name_awaited(struct jit_map *self)
{
	uint64_t now = clock_now();
	struct awaited *awaited, *next;
	bool is_unchecked = false;

	HASH_ITER(hh, self->unnamed.by_address, awaited, next) {
		struct jit_range *range = range_at(self, awaited->address, now);

		if (range && !range->valid_from && now <= awaited->until) {
			stack_frame_set_meaning(awaited->placeholder, range->name);
			range->changed_at = MAX(range->changed_at, awaited->changed_at);
			is_unchecked |= self->check_error && awaited->until == UINT64_MAX;
		}
		if (range || now > awaited->until)
			unnamed_code_remove(&self->unnamed, awaited);
	}
	if (is_unchecked)
		note_unchecked(self);
}

void jit_map_stop_awaiting(struct jit_map *self, uint64_t start, uint64_t end)
{
	struct awaited *awaited, *next;

	HASH_ITER(hh, self->unnamed.by_address, awaited, next)
		if (awaited->address >= start && awaited->address < end)
			unnamed_code_remove(&self->unnamed, awaited);
}

static void note_limit(const struct jit_map *self)
{
	AUTO_FREE char *part = xasprintf("the oldest part of %s", self->path);

	refusals_add(self->refusals, OBJECT_JIT_NAME, part,
		     "the limit is " JIT_RANGES_MAX_TEXT " names");
}

static bool has_news(const struct jit_map *self, const struct stat *status)
{
	uint64_t modified_ns = timespec_ns(status->st_mtim);

	return modified_ns >= self->started_ns &&
	       (status->st_size != self->status.st_size ||
		modified_ns != timespec_ns(self->status.st_mtim));
}

/* Returns why it was not read, or NULL. One that is being rewritten is read at the next update. */
static const char *take_news(struct jit_map *self, struct target_file *file)
{
	uint64_t began = clock_now();

	/* Anyone can write to /tmp. */
	if (file->status.st_uid && file->status.st_uid != self->rights->real_uid)
		return "it belongs to neither root nor its process's user";
	if ((uint64_t)file->status.st_size > target_file_allowance(file, FILE_MAX))
		return target_file_problem(-EFBIG);
	if (began < self->paused_until)
		return "it changes faster than it can be read, so names are late";

	bool is_first = !self->status.st_ino;
	int error = read_file(self, file);
	uint64_t took = clock_now() - began;

	if (!is_first && took > LONG_READ_NS)
		self->paused_until = began + PAUSE_PER_READ * took;
	check_unnamed(self, true);
	name_awaited(self);
	if (self->ranges.has_dropped)
		note_limit(self);
	return error && error != -ESTALE ? target_file_problem(error) : NULL;
}

void jit_map_update(struct jit_map *self)
{
	struct target_name name = { .path = self->path, .grows = true };
	struct target_file *file = NULL;
	uint64_t began = clock_now();
	int error = self->rights ? target_file_open(self->rights, &name, &file) : -ENOENT;
	const char *why = file && has_news(self, &file->status)	   ? take_news(self, file)
			  : error && !target_file_is_absent(error) ? target_file_problem(error)
								   : NULL;

	if (why)
		refusals_add(self->refusals, OBJECT_JIT_NAME, self->path, why);
	else
		self->looked_at = began;
	target_file_close(file);
	check_unnamed(self, false);
}

struct stack_frame *jit_map_name(struct jit_map *self, uint64_t address, uint64_t time)
{
	const struct jit_range *range = range_at(self, address, time);

	if (range)
		return time >= MAX(range->valid_from, range->changed_at) ? range->name
									 : self->unnamed.unknown;
	return unnamed_code_add(&self->unnamed, address, time,
				self->ranges.count ? clock_now() + AWAIT_NS : UINT64_MAX);
}
