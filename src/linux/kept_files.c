#include "pmtop/linux/kept_files.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/hash.h"

#define REFRESHES_A_SWEEP 4

/* In the first refreshes the files of every thread are read, though most never are again. */
#define REFRESHES_UNKEPT 2

/* The kernel holds a page for each, so this is 32 MiB. */
#define KEPT_MAX 8192

static const char *const names[] = { [KEPT_STAT] = "stat",
				     [KEPT_STATM] = "statm",
				     [KEPT_SCHED] = "sched",
				     [KEPT_SCHEDSTAT] = "schedstat",
				     [KEPT_WCHAN] = "wchan" };

struct kept {
	struct kept_key {
		pid_t pid, tid;
		enum kept_file file;
	} key;
	int fd;	   /* -1 until it is read a second time */
	bool used; /* since the last sweep */
	UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept *files;

/* Each refresh reads them in the same order, so the one after the last is likely to be next. */
static struct kept *likely;

/* The kernel gives out the lowest free number, so one of this or more means that few are left. */
static size_t scarce_from;
static unsigned sources; /* that have started and not stopped */
static uint64_t refreshes;

static void forget(struct kept *kept)
{
	if (kept == likely)
		likely = NULL;
	close_if_open(&kept->fd);
	HASH_DEL(files, kept); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	free(kept);
}

/* Returns the file's entry if it has been asked for before. */
static struct kept *find_or_note(const struct kept_key *key)
{
	struct kept *kept = likely;

	if (!kept || memcmp(&kept->key, key, sizeof(*key)) != 0)
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): by bytes */
		HASH_FIND(hh, files, key, sizeof(*key), kept);
	if (kept) {
		likely = kept->hh.next;
		__builtin_prefetch(likely);
	}
	if (kept || !scarce_from || refreshes <= REFRESHES_UNKEPT || HASH_COUNT(files) >= KEPT_MAX)
		return kept;
	kept = xmemdup(&(struct kept){ .key = *key, .fd = -1, .used = true }, sizeof(*kept));
	HASH_ADD(hh, files, key, sizeof(*key), kept);
	return NULL;
}

static bool read_kept(struct kept *kept, char *out, size_t size, uid_t *owner)
{
	char path[TASK_PATH_MAX];
	struct stat status;

	if (kept->fd < 0 || owner)
		proc_file_path(path, kept->key.pid, kept->key.tid, names[kept->key.file]);
	if (kept->fd < 0)
		kept->fd = open(path, O_RDONLY | O_CLOEXEC);

	ssize_t got = kept->fd < 0 ? -1 : pread(kept->fd, out, size - 1, 0);

	/* The kernel updates the file's owner only on a path lookup, so fstat() would not do. */
	if (got <= 0 || (owner && stat(path, &status)))
		return false;
	out[got] = '\0';
	if (owner)
		*owner = status.st_uid;
	kept->used = true;
	return true;
}

int kept_file_read(pid_t pid, pid_t tid, enum kept_file file, char *out, size_t size, uid_t *owner)
{
	pthread_mutex_lock(&lock);

	struct kept *kept = find_or_note(&(struct kept_key){ pid, tid, file });
	bool done = kept && read_kept(kept, out, size, owner);

	/* If it failed, its task has gone, and the id may be another's by now. */
	if (kept && (!done || (size_t)kept->fd >= scarce_from))
		forget(kept);
	pthread_mutex_unlock(&lock);
	return done ? 0 : proc_file_read(pid, tid, names[file], out, size, owner);
}

static void forget_all(void)
{
	while (files)
		forget(files); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

void kept_files_start(size_t descriptor_limit)
{
	pthread_mutex_lock(&lock);
	sources++;
	scarce_from = descriptor_limit - descriptor_limit / 4;
	pthread_mutex_unlock(&lock);
}

void kept_files_stop(void)
{
	pthread_mutex_lock(&lock);
	if (!--sources) {
		scarce_from = 0;
		forget_all();
	}
	pthread_mutex_unlock(&lock);
}

void kept_files_make_way(int fd)
{
	pthread_mutex_lock(&lock);
	if ((size_t)fd >= scarce_from)
		forget_all();
	pthread_mutex_unlock(&lock);
}

void kept_files_sweep(void)
{
	struct kept *kept, *next;

	pthread_mutex_lock(&lock);
	if (++refreshes % REFRESHES_A_SWEEP == 0)
		HASH_ITER(hh, files, kept, next) {
			if (kept->used)
				kept->used = false;
			else
				forget(kept);
		}
	pthread_mutex_unlock(&lock);
}
