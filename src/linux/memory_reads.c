/*
 * cmdlines_read() and proc_thread_memory(), which read other processes' memory. That takes the
 * process's mmap lock and may fault a page in, and either can last for ever, as on a hung network
 * file system. So a thread does the reading, and is left behind if it stalls.
 */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/uio.h>
#include <time.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/cmdlines.h"
#include "pmtop/linux/proc_thread.h"

#define STALL_NS (150 * NS_PER_MS)
#define STALLS_IN_A_CALL_MAX 3
#define STALLED_MAX 256
#define MEMORY_READ_MAX (128 << 10) /* the longest command line that ps shows */

struct memory_read {
	pid_t pid;
	/* The reader calls it with a copy of this struct, and MEMORY_READ_MAX bytes to work in. */
	void *(*read)(const struct memory_read *item, char *buffer);
	pid_t tid; /* these three are only for `read` */
	uint64_t address;
	size_t size;
	void *result; /* what `read` allocated; left as it was if that stalled */
};

struct reader {
	pthread_cond_t changed;
	struct memory_read *next, *end; /* what is left to read */
	size_t place;			/* once it has been left behind: its place in `stalled` */
	char buffer[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all of these, and the readers */
static struct reader *current;
static pid_t stalled[STALLED_MAX]; /* processes that a reader still waits for; 0 in a free place */

static size_t find_stalled(pid_t pid)
{
	size_t place = 0;

	while (place < STALLED_MAX && stalled[place] != pid)
		place++;
	return place;
}

/* Called with the lock held, which it gives up while it reads. */
static void read_next(struct reader *self)
{
	struct memory_read item = *self->next;
	bool skip = find_stalled(item.pid) < STALLED_MAX;

	pthread_mutex_unlock(&lock);

	void *result = skip ? NULL : item.read(&item, self->buffer);

	pthread_mutex_lock(&lock);
	if (self == current)
		self->next++->result = result;
	else
		free(result);
	if (self->next == self->end)
		pthread_cond_broadcast(&self->changed);
}

static void *serve(void *argument)
{
	struct reader *self = argument;

	pthread_mutex_lock(&lock);
	while (self == current) {
		if (self->next == self->end)
			pthread_cond_wait(&self->changed, &lock);
		else
			read_next(self);
	}
	stalled[self->place] = 0;
	pthread_mutex_unlock(&lock);
	pthread_cond_destroy(&self->changed);
	free(self);
	return NULL;
}

static bool start_reader(void)
{
	pthread_condattr_t attributes;
	pthread_t thread;

	if (find_stalled(0) == STALLED_MAX)
		return false;
	current = xresize(NULL, 1, sizeof(*current) + MEMORY_READ_MAX);
	current->next = current->end = NULL;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&current->changed, &attributes);
	if (pthread_create(&thread, NULL, serve, current) == 0)
		return pthread_detach(thread) == 0;
	free(current);
	current = NULL;
	return false;
}

/* Returns false if the reader has made no progress for a while. */
static bool await_progress(void)
{
	const struct memory_read *before = current->next;
	struct timespec limit;

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += (limit.tv_nsec + (long)STALL_NS) / (long)NS_PER_S;
	limit.tv_nsec = (limit.tv_nsec + (long)STALL_NS) % (long)NS_PER_S;
	return pthread_cond_timedwait(&current->changed, &lock, &limit) != ETIMEDOUT ||
	       current->next != before;
}

/* Waits about a second at most for processes that stall, and skips them until they go on. */
static void read_all(struct memory_read *items, size_t count)
{
	static pthread_mutex_t one_caller = PTHREAD_MUTEX_INITIALIZER;
	size_t done = 0;

	pthread_mutex_lock(&one_caller);
	pthread_mutex_lock(&lock);
	for (int stalls = 0;
	     done < count && stalls < STALLS_IN_A_CALL_MAX && (current || start_reader());
	     stalls++) {
		current->next = items + done;
		current->end = items + count;
		pthread_cond_broadcast(&current->changed);
		while (current->next != current->end && await_progress())
			continue;
		done = (size_t)(current->next - items);
		if (done < count) {
			current->place = find_stalled(0);
			stalled[current->place] = items[done++].pid;
			current = NULL;
		}
	}
	pthread_mutex_unlock(&lock);
	pthread_mutex_unlock(&one_caller);
}

static void *read_cmdline(const struct memory_read *item, char *buffer)
{
	char path[TASK_PATH_MAX];
	AUTO_CLOSE int fd =
		open(proc_file_path(path, item->pid, 0, "cmdline"), O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, buffer, MEMORY_READ_MAX);

	while (length > 0 && (!buffer[length - 1] || buffer[length - 1] == ' '))
		length--;
	for (ssize_t i = 0; i < length; i++)
		if (!buffer[i] || buffer[i] == '\n')
			buffer[i] = ' ';
	return length < 0 ? NULL : xstrndup(buffer, (size_t)length);
}

void cmdlines_read(struct cmdline *items, size_t count)
{
	AUTO_FREE struct memory_read *reads = xcalloc(count, sizeof(*reads));

	for (size_t i = 0; i < count; i++)
		reads[i] = (struct memory_read){ .pid = items[i].pid, .read = read_cmdline };
	read_all(reads, count);
	for (size_t i = 0; i < count; i++)
		items[i].text = reads[i].result;
}

static void *copy_memory(const struct memory_read *item, UNUSED char *buffer)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	AUTO_FREE char *bytes = xcalloc(item->size, 1);
	bool any = false;

	for (size_t done = 0, size; done < item->size; done += size) {
		uint64_t address = item->address + done;

		size = MIN(item->size - done, page - address % page);
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's */
		struct iovec from = { (void *)(uintptr_t)address, size };

		any |= process_vm_readv(item->tid, &(struct iovec){ bytes + done, size }, 1, &from,
					1, 0) > 0;
	}
	return any ? xmemdup(bytes, item->size) : NULL;
}

bool proc_thread_memory(pid_t pid, pid_t tid, uint64_t address, void *out, size_t size)
{
	struct memory_read item = {
		.pid = pid, .tid = tid, .address = address, .size = size, .read = copy_memory
	};

	read_all(&item, 1);
	if (!item.result)
		return false;
	memcpy(out, item.result, size);
	free(item.result);
	return true;
}

struct memory_run {
	size_t size;
	char bytes[];
};

/* The kernel promises a partial read only in whole pieces, so each page is one. */
static void *copy_run(const struct memory_read *item, UNUSED char *buffer)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	struct memory_run *run = xresize(NULL, 1, sizeof(*run) + item->size);
	AUTO_FREE struct iovec *pieces = NULL;
	size_t count = 0;

	for (size_t done = 0; done < item->size && count < IOV_MAX;
	     done += pieces[count - 1].iov_len) {
		uint64_t address = item->address + done;

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's */
		void *start = (void *)(uintptr_t)address;

		APPEND(pieces, count,
		       (struct iovec){ start, MIN(item->size - done, page - address % page) });
	}

	ssize_t size = process_vm_readv(item->tid, &(struct iovec){ run->bytes, item->size }, 1,
					pieces, count, 0);

	run->size = (size_t)MAX(size, 0);
	return run;
}

char *proc_thread_memory_run(pid_t pid, pid_t tid, uint64_t address, size_t *size)
{
	struct memory_read item = {
		.pid = pid, .tid = tid, .address = address, .size = *size, .read = copy_run
	};

	read_all(&item, 1);

	AUTO_FREE struct memory_run *run = item.result;

	*size = run ? run->size : 0;
	return *size ? xmemdup(run->bytes, *size) : NULL;
}
