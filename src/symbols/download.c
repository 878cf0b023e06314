#include "pmtop/symbols/download.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/helper.h"
#include "pmtop/model/debug_fetches.h"

#define TIDYING_MS 200
#define MESSAGES_MAX 256 /* more than a socket holds */

static void fail(struct download *self, int error)
{
	if (!self->state.done)
		self->state.error = error;
	self->state.done = true;
}

void download_start(struct download *self, const char *build_id)
{
	AUTO_FREE char *id = xstrdup(build_id);
	char name[] = DEBUGINFOD_CLIENT_NAME, servers[SERVERS_TEXT];
	int ends[2];

	if (!CAN_FETCH || !debug_fetches_servers(servers)) {
		fail(self, CAN_FETCH ? -ENOSYS : -ENOTSUP);
		return;
	}
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		fail(self, -EAGAIN);
		return;
	}

	pid_t pid = helper_run_self((char *[]){ name, id, NULL }, ends[1]);

	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		fail(self, -EAGAIN);
		return;
	}
	self->pid = pid;
	self->socket = ends[0];
}

/* The client sees the channel close, removes what it has half written, and exits. */
void download_cancel(struct download *self, int error)
{
	fail(self, error);
	if (!self->pid)
		return;
	shutdown(self->socket, SHUT_WR);
	poll(&(struct pollfd){ self->socket, 0, 0 }, 1, TIDYING_MS);
	close(self->socket);
	helper_end(self->pid, true);
	self->pid = 0;
}

void download_follow(struct download *self)
{
	struct download_state news;

	for (int i = 0; self->pid && i < MESSAGES_MAX; i++) {
		ssize_t got = recv(self->socket, &news, sizeof(news), MSG_DONTWAIT);

		if (got < 0 && errno == EAGAIN)
			return;
		news.path[sizeof(news.path) - 1] = '\0';
		if (got == sizeof(news))
			self->state = news;
		if (got != sizeof(news) || news.done)
			download_cancel(self, -ECHILD);
	}
}

static const char *problem_of(int error)
{
	switch (-error) {
	case ENOENT:
		return "no server has it; install its debug symbols, or add to DEBUGINFOD_URLS and "
		       "wait 10 minutes";
	case EBADMSG:
		return "the server sent a wrong or damaged file, which was removed; check "
		       "DEBUGINFOD_URLS";
	case EFBIG:
		return "it is over 2 GiB, DEBUGINFOD_MAXSIZE or ulimit -f; raise those, or install "
		       "its debug symbols";
	case ETIME:
		return "the server is too slow; raise DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME";
	case ETIMEDOUT:
		return "the server is too slow; to wait longer, set DEBUGINFOD_MAXTIME in seconds";
	case EINTR:
		return "pmtop was told to end first; let it run longer";
	case EROFS:
	case EIO:
	case ENOSPC:
	case EDQUOT:
	case EACCES:
		return "the cache can't be written; make room, or set DEBUGINFOD_CACHE_PATH";
	case EPERM:
		return "root could not become the cache's owner; set DEBUGINFOD_CACHE_PATH";
	case ELIBACC:
		return "libdebuginfod is not installed; install it (Debian: libdebuginfod1)";
	case ENOTSUP:
		return "this pmtop was built without libdebuginfod; install libdebuginfod-dev, and "
		       "build it again";
	case EAGAIN:
		return "no process could be started for that; check ulimit -u and ulimit -n";
	case ECHILD:
		return "the process that fetched it has died; try: debuginfod-find debuginfo FILE";
	default:
		return NULL;
	}
}

void download_explain(int error, struct error *out)
{
	char servers[SERVERS_TEXT];

	if (problem_of(error))
		error_fail(out, "%s", problem_of(error));
	else if (!debug_fetches_servers(servers))
		error_fail(out, "no server is known; %s", debug_fetches_server_advice());
	else
		error_fail(out, "cannot reach %s: %s; check DEBUGINFOD_URLS and the network",
			   servers, error < 0 ? strerror(-error) : "no reason given");
}
