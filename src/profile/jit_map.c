#include "pmtop/profile/jit_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/profile.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/proc.h"
#include "pmtop/sys/pseudofile.h"
#include "pmtop/sys/self.h"

#define FILE_MAX ((off_t)1 << 30)
#define LINE_BYTES_MAX 4096
#define RANGES_MAX 500000
#define AWAITED_MAX 32768
#define TAIL_SIZE 64
/* A JIT that keeps its file current has named its code by then. */
#define AWAIT_NS NS_PER_S

/* Start times are in ticks, and file times are coarse too. */
#define START_SLACK_NS (50 * NS_PER_MS)

struct range {
	uint64_t start, end;
	uint64_t valid_from;	    /* until this time, other code may have been there */
	struct function_name *name; /* NULL until it is sampled */
	char text[];
};

struct awaited {
	uint64_t address, until;
	struct function_name *placeholder;
	UT_hash_handle hh;
};

struct jit_map {
	struct function_names *names;
	struct function_name *unknown;
	int folder; /* the process's /tmp, which can't be reached once it has exited; or -1 */
	char file_name[32];
	uid_t owner;
	uint64_t started_ns; /* wall time; an older file is that of an earlier process with this PID
			      */
	struct stat status;  /* of the file as it was last read */
	off_t read_until;
	char tail[TAIL_SIZE]; /* the bytes before that, to tell a file that was rewritten */
	void *ranges;	      /* a tree of tsearch() */
	size_t range_count;
	void *earlier_ranges; /* while a file that was rewritten is being read */
	struct awaited *awaited;
};

/* A JIT names its file after its PID in its own namespace. Also finds its real user. */
static long read_status(struct jit_map *self, pid_t pid)
{
	char path[64], status[4096];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	pseudofile_read(path, status, sizeof(status));

	char *user = strstr(status, "\nUid:"), *line = strstr(status, "\nNSpid:");

	self->owner = user ? (uid_t)strtoul(user + strlen("\nUid:"), NULL, 10) : self_uid();
	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return strrchr(line, '\t') ? strtol(strrchr(line, '\t'), NULL, 10) : pid;
}

struct jit_map *jit_map_new(struct function_names *names, pid_t pid, pid_t tid, uint64_t since_ns)
{
	struct jit_map *self = xcalloc(1, sizeof(*self));
	struct proc_stat stat;
	char path[64];
	long inner_pid = read_status(self, pid);

	self->names = names;
	self->unknown = function_name_intern(names, SYMBOL_UNKNOWN, OBJECT_JIT_NAME);
	/* A process that is gone already was sampled a moment ago. */
	self->started_ns = proc_stat(pid, 0, &stat)
				   ? subtract_capped(clock_wall(), NS_PER_S)
				   : clock_wall() - clock_since_boot() + stat.start_ns;
	self->started_ns = since_ns ? since_ns : subtract_capped(self->started_ns, START_SLACK_NS);
	snprintf(path, sizeof(path), "/proc/%d/root/tmp", tid);
	self->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (self->folder < 0 && inner_pid == pid)
		self->folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	snprintf(self->file_name, sizeof(self->file_name), "perf-%ld.map", inner_pid);
	jit_map_update(self);
	return self;
}

static void free_range(void *range)
{
	function_name_unref(((struct range *)range)->name);
	free(range);
}

static void stop_awaiting(struct jit_map *self, struct awaited *awaited)
{
	HASH_DEL(self->awaited, awaited); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	function_name_unref(awaited->placeholder);
	free(awaited);
}

void jit_map_free(struct jit_map *self)
{
	if (!self)
		return;
	jit_map_update(self);
	for (struct awaited *awaited = self->awaited; awaited; awaited = awaited->hh.next)
		function_name_unref(awaited->placeholder);
	HASH_FREE(self->awaited);
	tdestroy(self->ranges, free_range);
	function_name_unref(self->unknown);
	if (self->folder >= 0)
		close(self->folder);
	free(self);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct range *find_overlap(void *const *tree, uint64_t start, uint64_t end)
{
	struct range **found =
		tfind(&(struct range){ .start = start, .end = end }, tree, compare_ranges);

	return found ? *found : NULL;
}

/* The file has no times, so all that is known of a replacement is that it has happened by now. */
static uint64_t valid_from(const struct range *old, const char *text)
{
	return !old ? 0 : text_equal(old->text, text) ? old->valid_from : clock_now();
}

static void add_range(struct jit_map *self, uint64_t start, uint64_t end, const char *text)
{
	uint64_t since = valid_from(find_overlap(&self->earlier_ranges, start, end), text);

	for (struct range *old; (old = find_overlap(&self->ranges, start, end));
	     self->range_count--) {
		since = MAX(since, valid_from(old, text));
		tdelete(old, &self->ranges, compare_ranges);
		free_range(old);
	}
	if (self->range_count == RANGES_MAX)
		return;

	struct range *range = xcalloc(1, sizeof(*range) + strlen(text) + 1);

	range->start = start;
	range->end = end;
	range->valid_from = since;
	text_copy(range->text, strlen(text) + 1, text);
	if (tsearch(range, &self->ranges, compare_ranges))
		self->range_count++;
	else
		free(range);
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

static void parse_line(struct jit_map *self, char *at)
{
	uint64_t start, size;

	if (take_hexadecimal(&at, &start) && take_hexadecimal(&at, &size) && start + size > start &&
	    *at)
		add_range(self, start, start + size, at);
}

void jit_map_parse(struct jit_map *self, FILE *file)
{
	char line[LINE_BYTES_MAX];

	for (size_t bytes; (bytes = next_line(file, line)); self->read_until += (off_t)bytes)
		parse_line(self, line);
}

/* Anyone can write to /tmp, so trust the file only if root or the process's user owns it. */
static bool is_trusted(const struct jit_map *self, const struct stat *status)
{
	return S_ISREG(status->st_mode) && (!status->st_uid || status->st_uid == self->owner) &&
	       status->st_size <= FILE_MAX && timespec_ns(status->st_mtim) >= self->started_ns;
}

static void read_tail(int fd, off_t until, char tail[TAIL_SIZE])
{
	size_t size = (size_t)MIN(until, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);
	if (pread(fd, tail, size, until - (off_t)size) < 0)
		*tail = '\n';
}

static void read_file(struct jit_map *self, FILE *file, const struct stat *status)
{
	char tail[TAIL_SIZE];

	read_tail(fileno(file), self->read_until, tail);
	if (status->st_ino != self->status.st_ino || status->st_size == self->status.st_size ||
	    memcmp(tail, self->tail, TAIL_SIZE) != 0) {
		self->earlier_ranges = self->ranges;
		self->ranges = NULL;
		self->range_count = 0;
		self->read_until = 0;
	}
	self->status = *status;
	if (fseeko(file, self->read_until, SEEK_SET) == 0)
		jit_map_parse(self, file);
	read_tail(fileno(file), self->read_until, self->tail);
	tdestroy(self->earlier_ranges, free_range);
	self->earlier_ranges = NULL;
}

static struct range *range_at(struct jit_map *self, uint64_t address)
{
	struct range *range =
		address == UINT64_MAX ? NULL : find_overlap(&self->ranges, address, address + 1);

	if (range && !range->name)
		range->name = function_name_intern(self->names, range->text, OBJECT_JIT_NAME);
	return range;
}

static void name_awaited(struct jit_map *self)
{
	uint64_t now = clock_now();
	struct awaited *awaited, *next;

	HASH_ITER(hh, self->awaited, awaited, next) {
		const struct range *range = range_at(self, awaited->address);

		if (range && !range->valid_from && now <= awaited->until)
			function_name_set_meaning(awaited->placeholder, range->name);
		if (range || now > awaited->until)
			stop_awaiting(self, awaited);
	}
}

void jit_map_stop_awaiting(struct jit_map *self, uint64_t start, uint64_t end)
{
	struct awaited *awaited, *next;

	HASH_ITER(hh, self->awaited, awaited, next)
		if (awaited->address >= start && awaited->address < end)
			stop_awaiting(self, awaited);
}

void jit_map_update(struct jit_map *self)
{
	struct stat status;

	if (fstatat(self->folder, self->file_name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !is_trusted(self, &status) ||
	    (status.st_size == self->status.st_size &&
	     timespec_ns(status.st_mtim) == timespec_ns(self->status.st_mtim)))
		return;

	int fd = openat(self->folder, self->file_name,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	FILE *file = fd >= 0 && !fstat(fd, &status) && is_trusted(self, &status) ? fdopen(fd, "r")
										 : NULL;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return;
	}
	read_file(self, file, &status);
	fclose(file);
	name_awaited(self);
}

struct function_name *jit_map_name(struct jit_map *self, uint64_t address, uint64_t time)
{
	const struct range *range = range_at(self, address);
	struct awaited *awaited;

	if (range)
		return time >= range->valid_from ? range->name : self->unknown;

	HASH_FIND(hh, self->awaited, &address, sizeof(address), awaited);
	if (awaited || HASH_COUNT(self->awaited) == AWAITED_MAX)
		return awaited ? awaited->placeholder : self->unknown;
	awaited = xcalloc(1, sizeof(*awaited));
	awaited->address = address;
	awaited->until = self->range_count ? clock_now() + AWAIT_NS : UINT64_MAX;
	awaited->placeholder = function_name_placeholder(self->unknown);
	HASH_ADD(hh, self->awaited, address, sizeof(address), awaited);
	return awaited->placeholder;
}
