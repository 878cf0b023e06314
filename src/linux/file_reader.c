#include "linux/file_reader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/helper.h"
#include "pmtop/linux/proc.h"

#define SLICE_MS 50
#define SLICE_NS (SLICE_MS * NS_PER_MS)
#define BLOCKED_MAX_NS NS_PER_S		/* for one answer */
#define RUNNABLE_MAX_NS (10 * NS_PER_S) /* the same on a machine that has no CPU to spare */
#define SLOW_MAX_NS (2 * NS_PER_S)	/* for all of a mount's slow answers in one period */
#define PERIOD_NS (20 * NS_PER_S)
#define HANGS_OF_A_USER_MAX 3

struct reader {
	pid_t pid; /* 0 for none */
	int socket;
	struct file_request *request;
};

/* A mount that has kept pmtop waiting. */
struct slow_mount {
	int id;
	uint64_t since, blocked_ns;
	struct reader left; /* the one that still waits for it */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these */
static struct reader current;
static struct slow_mount slow[BARRED_MAX];
static size_t slow_count;

union descriptor_message {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* Each message is one byte, with a descriptor unless that is -1. */
static bool send_descriptor(int socket, int fd)
{
	union descriptor_message control = { .room = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = fd < 0 ? NULL : &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(control.room + CMSG_LEN(0), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

static bool receive_descriptor(int socket, int *fd)
{
	union descriptor_message control = { .room = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	bool received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC) == 1;

	*fd = -1;
	if (received && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, control.room + CMSG_LEN(0), sizeof(*fd));
	return received;
}

static _Noreturn void serve(int socket, struct file_request *request)
{
	file_request_prepare();
	for (int fd; receive_descriptor(socket, &fd);) {
		int found = file_request_answer(request, fd);

		close(fd);
		send_descriptor(socket, found);
		close_if_open(&found);
	}
	_exit(0);
}

static void end(struct reader *reader, bool hangs)
{
	if (!reader->pid)
		return;
	helper_end(reader->pid, !hangs);
	close(reader->socket);
	munmap(reader->request, sizeof(*reader->request));
	reader->pid = 0;
}

static int start(struct reader *reader)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;

	struct file_request *request = mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = request == MAP_FAILED ? -ENOMEM : helper_fork(ends[1]);

	if (!pid)
		serve(ends[1], request);
	close(ends[1]);
	if (pid > 0) {
		*reader = (struct reader){ pid, ends[0], request };
		return 0;
	}
	close(ends[0]);
	if (request != MAP_FAILED)
		munmap(request, sizeof(*request));
	return pid;
}

static bool has_answered(const struct reader *reader, int timeout_ms)
{
	return poll(&(struct pollfd){ reader->socket, POLLIN, 0 }, 1, timeout_ms) > 0;
}

static void forget_recovered_mounts(void)
{
	size_t kept = 0;

	for (size_t i = 0; i < slow_count; i++) {
		if (slow[i].left.pid && has_answered(&slow[i].left, 0))
			end(&slow[i].left, false);
		if (slow[i].left.pid || clock_now() < slow[i].since + PERIOD_NS)
			slow[kept++] = slow[i];
	}
	slow_count = kept;
}

/* There is room for one more whenever a question is asked. */
static struct slow_mount *note_slow_mount(int id, uint64_t blocked_ns)
{
	size_t at = 0;

	while (at < slow_count && slow[at].id != id)
		at++;
	if (at == slow_count)
		slow[slow_count++] = (struct slow_mount){ .id = id, .since = clock_now() };
	slow[at].blocked_ns += blocked_ns;
	return &slow[at];
}

/* A user who can mount file systems could otherwise make pmtop wait for one after another. */
static bool may_ask(uid_t uid)
{
	size_t hangs = 0;

	for (size_t i = 0; i < slow_count; i++)
		hangs += slow[i].left.pid && slow[i].left.request->credentials.uid == uid;
	return hangs < HANGS_OF_A_USER_MAX && slow_count < BARRED_MAX;
}

static void write_request(struct file_request *request, const struct file_question *question)
{
	request->question = *question;
	request->credentials = *question->credentials;
	text_copy(request->path, sizeof(request->path), question->path ? question->path : "");
	if (question->addresses)
		memcpy(request->bytes, question->addresses, question->size);
	request->mount = 0;
	request->barred_count = 0;
	for (size_t i = 0; i < slow_count; i++)
		if (slow[i].left.pid || slow[i].blocked_ns >= SLOW_MAX_NS)
			request->barred[request->barred_count++] = slow[i].id;
}

static bool is_runnable(pid_t pid)
{
	struct proc_stat stat;

	return !proc_stat(pid, 0, &stat) && stat.state == 'R';
}

/* Time is counted in slices, so that none passes while pmtop is stopped. */
static bool await_answer(uint64_t *waited_ns)
{
	uint64_t all_ns = 0, blocked_ns = 0, began;
	bool answered;

	do {
		began = clock_now();
		answered = has_answered(&current, SLICE_MS);
		all_ns += MIN(clock_now() - began, SLICE_NS);
		blocked_ns += answered || is_runnable(current.pid) ? 0 : SLICE_NS;
	} while (!answered && blocked_ns < BLOCKED_MAX_NS && all_ns < RUNNABLE_MAX_NS);
	*waited_ns += all_ns;
	if (answered && !blocked_ns)
		return true;

	struct slow_mount *mount = note_slow_mount(current.request->mount, blocked_ns);

	if (!answered) {
		end(&mount->left, true);
		mount->left = current;
		current.pid = 0;
	}
	return answered;
}

static int ask(int fd, const struct file_question *question, struct file_answer *answer)
{
	forget_recovered_mounts();

	int result = !may_ask(question->credentials->uid) ? -ETIME
		     : current.pid			  ? 0
							  : start(&current);

	if (result)
		return result;
	write_request(current.request, question);

	bool sent = send_descriptor(current.socket, fd);

	if (sent && !await_answer(&answer->waited_ns))
		return -ETIME;
	if (!sent || !receive_descriptor(current.socket, &answer->found)) {
		end(&current, false);
		return -EPIPE;
	}
	result = current.request->result;
	answer->status = current.request->status;
	if (result > 0)
		memcpy(answer->bytes, current.request->bytes, (size_t)result);
	return result;
}

int file_reader_ask(int fd, const struct file_question *question, struct file_answer *answer)
{
	answer->found = -1;
	pthread_mutex_lock(&lock);

	int result = ask(fd, question, answer);

	pthread_mutex_unlock(&lock);
	return result;
}

void file_reader_stop(void)
{
	pthread_mutex_lock(&lock);
	forget_recovered_mounts();
	end(&current, false);
	while (slow_count)
		end(&slow[--slow_count].left, true);
	pthread_mutex_unlock(&lock);
}
