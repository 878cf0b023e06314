/*
 * The program's sums only grow, and pmtop reports how much they have since it last looked. So it
 * needs no lock, and a call in progress is split exactly between intervals.
 */
#include "pmtop/linux/bpf/call_counter.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>

#include "linux/bpf/calls_abi.h"
#include "linux/bpf/program.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_calls.h"
#include "pmtop/linux/self.h"
#include "pmtop/linux/system_calls.h"

PROGRAM_DECLARE(calls);

/* The maps' room beyond what the target's threads need now. A file's sum is 8 times as large. */
#define SPARE_THREADS 16384
#define SPARE_CALL_SUMS 65536
#define SPARE_FILE_SUMS 12288

#define POLL_NS (50 * NS_PER_MS)
#define BUSY_POLL_NS (10 * NS_PER_MS)
#define BATCH 256

/* A sum in the kernel's map, as it was last reported. */
struct known_sum {
	struct calls_key key;
	char *name;    /* NULL while it is unknown, and "" for what is not listed */
	bool withheld; /* some of its time has passed while it had no name */
	uint64_t time; /* the program's word */
	struct call_report reported;
	UT_hash_handle hh;
};

struct call_counter {
	const struct call_target *target;
	struct call_sink sink;
	struct program *program;
	int sums, counters;
	size_t sum_size, spare_sums;
	struct known_sum *known;
	uint64_t generation;
	uint64_t added, lost; /* the program's counters, when they were last acted on */
	bool failed;
	uint64_t due;
};

static struct calls_settings settings_for(const struct call_target *target)
{
	struct calls_settings settings = { .files = target->files,
					   .threads = target->threads,
					   .everyone = target->everyone,
					   .descendants = target->root != 0,
					   .held = (__u32)target->root,
					   .uid = self_uid(),
					   .gid = getgid() };

	for (long number = 0; number < CALLS_NUMBERS; number++) {
		for (size_t side = 0; side < ARRAY_SIZE(settings.uses[0]); side++) {
			struct descriptor_use use = system_call_use(number, side);

			settings.uses[number][side] =
				(struct calls_use){ use.place, use.reads, use.writes, 0 };
		}
	}
	return settings;
}

static int watch_existing(const struct call_counter *self, const struct pids *pids)
{
	char nothing;

	for (size_t i = 0; i < pids->count; i++) {
		__u32 wish = self_uid() && proc_calls_denied(pids->items[i]) ? CALLS_REFUSED
									     : CALLS_WANTED;
		int result = program_map_update(program_map(self->program, "wanted"),
						&pids->items[i], &wish);

		if (result)
			return result;
	}

	AUTO_CLOSE int pass = program_iterate(self->program, "on_task");

	if (pass < 0)
		return pass;
	while (read(pass, &nothing, 1) < 0)
		if (errno != EAGAIN && errno != EINTR)
			return -errno;
	return 0;
}

static int start(struct call_counter *self, size_t threads, const struct pids *pids)
{
	/* No thread may be watched before its exit would be seen. */
	static const char *const functions[] = { "on_exit", "on_return", "on_enter",
						 "on_exec", "on_fork",	 "on_task" };
	struct calls_settings settings = settings_for(self->target);

	program_size_map(self->program, "threads", 2 * threads + SPARE_THREADS, 0);
	program_size_map(self->program, "sums", 2 * threads + self->spare_sums, self->sum_size);
	program_size_map(self->program, "wanted", pids->count + 1, 0);

	int result = program_load(self->program, &settings, sizeof(settings));

	result = result ? result : program_run(self->program, "on_start", -1, NULL, 0);
	for (size_t i = 0; !result && i < ARRAY_SIZE(functions); i++)
		result = program_attach(self->program, functions[i]);
	self->sums = program_map(self->program, "sums");
	self->counters = program_map(self->program, "counters");
	return result ? result : watch_existing(self, pids);
}

/* The program knows where these two keep a call's number and arguments. */
static bool knows_registers(void)
{
#if defined(__x86_64__) || defined(__aarch64__)
	return true;
#else
	return false;
#endif
}

struct call_counter *call_counter_new(const struct call_target *target, size_t threads,
				      struct call_sink sink)
{
	if (!knows_registers() || !program_permitted())
		return NULL;

	struct call_counter *self = xcalloc(1, sizeof(*self));

	*self = (struct call_counter){ .target = target,
				       .sink = sink,
				       .program = PROGRAM_OPEN(calls),
				       .sum_size = target->files ? sizeof(struct calls_file_sums)
								 : sizeof(struct calls_sums),
				       .spare_sums =
					       target->files ? SPARE_FILE_SUMS : SPARE_CALL_SUMS };

	struct pids all = { 0 };

	/* The program sees only ids, and a process that is not dumpable may have the caller's. */
	if (target->everyone && self_uid())
		proc_processes(&all);

	bool started =
		self->program && !start(self, threads, target->everyone ? &all : &target->pids);

	free(all.items);
	if (started)
		return self;
	call_counter_free(self);
	return NULL;
}

void call_counter_free(struct call_counter *self)
{
	if (!self)
		return;
	for (struct known_sum *known = self->known; known; known = known->hh.next)
		free(known->name);
	HASH_FREE(self->known);
	program_free(self->program);
	free(self);
}

/* In the words of /proc/PID/fd. The caller frees it. */
static char *name_file(const struct calls_file_sums *file)
{
	char path[sizeof(file->names) + 1] = "";
	size_t length = MIN(file->length, sizeof(file->names));

	/* Each name takes as much room after its slash as it did before its 0. */
	for (size_t at = 0, size; at < length; at += size + 1) {
		size = strnlen(file->names + at, length - at - 1);
		path[length - at - size - 1] = '/';
		memcpy(path + length - at - size, file->names + at, size);
	}
	if (file->magic == SOCKFS_MAGIC)
		return xstrdup(SOCKETS_NAME);
	if (file->path == CALLS_PATH_NONE && file->magic == PIPEFS_MAGIC)
		return xasprintf("pipe:[%llu]", (unsigned long long)file->inode);
	if (file->path == CALLS_PATH_NONE && file->magic == ANON_INODE_FS_MAGIC)
		return xasprintf("anon_inode:%s", path + 1);
	return xasprintf("%s%s%s", file->path == CALLS_PATH_CUT ? "..." : "", *path ? path : "/",
			 file->deleted || file->path == CALLS_PATH_NONE ? " (deleted)" : "");
}

/* Like strace -c, this leaves out the two calls that never return. */
static char *name_call(uint64_t what)
{
	char label[SYSTEM_CALL_LABEL_MAX];
	const char *name = system_call_label((uint32_t)what, what & CALLS_COMPAT, label);

	return xstrdup(text_lists("exit,exit_group,compat_exit,compat_exit_group", name) ? ""
											 : name);
}

static bool is_open(const struct calls_sums *sums)
{
	return sums->time & 1;
}

/* A call that began before the program was loaded is known only to /proc, until it returns. */
static char *name_earlier(const struct call_counter *self, const struct calls_key *key,
			  struct call_report *report)
{
	char name[PATH_MAX];
	struct calls_file_sums again;
	int result = proc_calls_current(self->target, (pid_t)key->pid, (pid_t)key->tid, name);

	report->incomplete = result == -EPERM;
	if (result || program_map_lookup(self->sums, key, &again) || !is_open(&again.sums))
		return NULL;
	return xstrdup(name);
}

static void find_name(const struct call_counter *self, struct known_sum *known,
		      const struct calls_file_sums *value, struct call_report *report)
{
	uint64_t what = value->sums.what;

	report->denied =
		what == CALLS_DENIED && (value->sums.time != known->time || is_open(&value->sums));
	report->incomplete = what == CALLS_UNKNOWN;
	if (known->name || what == CALLS_DENIED || what == CALLS_UNKNOWN)
		return;
	if (what != CALLS_EARLIER)
		known->name = self->target->files ? name_file(value) : name_call(what);
	else if (is_open(&value->sums))
		known->name = name_earlier(self, &known->key, report);
	report->incomplete |=
		known->withheld && known->name && *known->name && what != CALLS_EARLIER;
	known->withheld = !known->name;
}

static uint64_t advance(uint64_t *reported, uint64_t total)
{
	uint64_t gain = subtract_capped(total, *reported);

	*reported += gain;
	return gain;
}

static void report_gain(const struct call_counter *self, struct known_sum *known,
			const struct calls_file_sums *value, uint64_t now)
{
	const struct calls_sums *sums = &value->sums;
	struct call_report *before = &known->reported;
	int64_t twice_ns = (int64_t)(is_open(sums) ? sums->time - 1 + 2 * now : sums->time);
	struct call_report report = {
		.pid = (pid_t)known->key.pid,
		.tid = self->target->threads ? (pid_t)known->key.tid : 0,
		.start_ns = proc_round_start(known->key.start_ns),
		.calls = advance(&before->calls, sums->calls),
		.errors = advance(&before->errors, sums->errors),
		.ns = advance(&before->ns, (uint64_t)MAX(twice_ns, 0) / 2),
		.read_bytes = advance(&before->read_bytes, value->read_bytes),
		.written_bytes = advance(&before->written_bytes, value->written_bytes),
	};

	find_name(self, known, value, &report);
	if (known->name && *known->name && (report.calls || report.ns))
		report.name = known->name;
	if (report.name || report.denied || report.incomplete)
		self->sink.take(self->sink.context, &report);
}

static void take_sum(struct call_counter *self, const struct calls_key *key,
		     const struct calls_file_sums *value, uint64_t now)
{
	struct known_sum *known;

	/* The program is still filling it in. */
	if (!value->sums.time && !value->sums.calls && key->generation + 1 >= self->generation)
		return;
	HASH_FIND(hh, self->known, key, sizeof(*key), known);
	if (!known) {
		known = xcalloc(1, sizeof(*known));
		known->key = *key;
		HASH_ADD(hh, self->known, key, sizeof(*key), known);
	}
	report_gain(self, known, value, now);

	bool at_rest = !is_open(&value->sums) && value->sums.time == known->time &&
		       key->generation + 1 < self->generation;

	known->time = value->sums.time;
	if (!at_rest || program_map_delete(self->sums, key))
		return;
	HASH_DEL(self->known, known);
	free(known->name);
	free(known);
}

static uint64_t read_counter(struct call_counter *self, __u32 which)
{
	uint64_t value = 0;

	self->failed |= program_map_lookup(self->counters, &which, &value) != 0;
	return value;
}

static void take_sums(struct call_counter *self)
{
	AUTO_FREE struct calls_key *keys = xcalloc(BATCH, sizeof(*keys));
	AUTO_FREE char *values = xcalloc(BATCH, self->sum_size);
	struct calls_file_sums value = { 0 };
	uint64_t position = 0;
	int result = 0;

	self->added = read_counter(self, CALLS_ADDED);
	self->generation++;
	program_map_update(self->counters, &(__u32){ CALLS_GENERATION }, &self->generation);
	for (uint64_t now = clock_now(); !result;) {
		uint32_t count = BATCH;

		result = program_map_batch(self->sums, false, &position, keys, values, &count);
		for (size_t i = 0; i < count; i++) {
			memcpy(&value, values + i * self->sum_size, self->sum_size);
			take_sum(self, &keys[i], &value, now);
		}
	}
	self->failed |= result != -ENOENT;
}

bool call_counter_read(struct call_counter *self)
{
	take_sums(self);

	bool lost = advance(&self->lost, read_counter(self, CALLS_LOST));
	bool whole = !read_counter(self, CALLS_MISSING) && !lost && !self->failed;

	self->failed = false;
	return whole;
}

/* A sum is deleted at the second look after its last change, so most of the room must be spare. */
uint64_t call_counter_work(struct call_counter *self)
{
	if (clock_now() < self->due)
		return self->due;

	uint64_t added = read_counter(self, CALLS_ADDED) - self->added;
	bool crowded = added > self->spare_sums / 16 ||
		       (added && HASH_COUNT(self->known) > self->spare_sums / 2);

	if (crowded)
		take_sums(self);
	return self->due = clock_now() + (crowded ? BUSY_POLL_NS : POLL_NS);
}
