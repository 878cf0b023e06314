#include "pmtop/linux/file_locks.h"

#include <sys/sysmacros.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/pseudofile.h"

#define LOCKS_TEXT_MAX (256 << 10)

/* As in "1: POSIX  ADVISORY  WRITE 12 08:01:345 0 EOF". A waiter has "->" before its kind. */
static bool parse(char *line, struct file_lock *lock)
{
	static const char *const kinds[] = {
		[FILE_LOCK_FLOCK] = "FLOCK", [FILE_LOCK_POSIX] = "POSIX", [FILE_LOCK_OFD] = "OFDLCK"
	};
	char *words[8], *rest;
	size_t kind = 0;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!(words[i] = strtok_r(i ? NULL : line, " \t", &rest)))
			return false;
	while (kind < ARRAY_SIZE(kinds) && !text_equal(words[1], kinds[kind]))
		kind++;

	unsigned high = (unsigned)strtoul(words[5], &rest, 16);
	unsigned low = (unsigned)strtoul(rest + (*rest == ':'), &rest, 16);

	*lock = (struct file_lock){
		.kind = (enum file_lock_kind)kind,
		.writes = text_equal(words[3], "WRITE"),
		.taker = (pid_t)strtol(words[4], NULL, 10),
		.file = { makedev(high, low), strtoull(rest + (*rest == ':'), NULL, 10) },
		.first = strtoll(words[6], NULL, 10),
		.last = text_equal(words[7], "EOF") ? INT64_MAX : strtoll(words[7], NULL, 10),
	};
	return kind < ARRAY_SIZE(kinds);
}

static struct file_locks parse_lines(char *text, const char *prefix)
{
	struct file_locks locks = { 0 };
	struct file_lock lock;

	for (char *line; (line = strsep(&text, "\n"));)
		if (text_starts(line, prefix) && parse(line + strlen(prefix), &lock))
			APPEND(locks.items, locks.count, lock);
	return locks;
}

struct file_locks file_locks_of(struct descriptor at)
{
	AUTO_FREE char *text = proc_fd_info(at, LOCKS_TEXT_MAX);

	return parse_lines(text, "lock:");
}

struct file_locks file_locks_of_machine(void)
{
	AUTO_FREE char *text = xresize(NULL, LOCKS_TEXT_MAX, 1);

	pseudofile_read("/proc/locks", text, LOCKS_TEXT_MAX);

	char *last = strrchr(text, '\n');

	/* That line may be cut. */
	if (last && strlen(text) >= LOCKS_TEXT_MAX - 2)
		*last = '\0';
	return parse_lines(text, "");
}

bool file_locks_conflict(const struct file_lock *a, const struct file_lock *b)
{
	return (a->kind == FILE_LOCK_FLOCK) == (b->kind == FILE_LOCK_FLOCK) &&
	       (a->writes || b->writes) && a->first <= b->last && b->first <= a->last;
}
