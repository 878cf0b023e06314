/*
 * peers STEP...: takes those steps on descriptors that it has inherited, and then exits.
 *
 *   ready                  prints that
 *   spin, sleep, stop      for ever
 *   away                   waits for ever on an eventfd, as PostgreSQL does on its latch
 *   read:FD, write:FD      once
 *   fill:FD, stream:FD     writes for ever, at once or slowly
 *   ask:FD, answer:FD      for ever, with a long think before each answer
 *   poll:SET               reads whatever comes, for ever. SET is as in 3,4w,10-20, where w waits
 *                          to write. Likewise ppoll, select, pselect, epoll, edge and nested
 *   accept:FD              the connection replaces the listener
 *   connect:FD:ADDRESS     a port on 127.0.0.1, a path, or @name. Likewise sendto
 *   splice:IN:OUT, sendfile:IN:OUT, open:MODE:PATH
 *   flock:FD:MODE          MODE is r or w
 *   posix:FD:MODE:START:LENGTH, ofd:FD:MODE:START:LENGTH, lockf:FD:START:LENGTH
 *   fsync:FD               writes and syncs for ever. Likewise fdatasync, sync_file_range and msync
 *   timer                  reads a timerfd
 *   move:FROM:TO           dup2() and close()
 *   leave                  a child takes the other steps, prints its PID, and the parent exits
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#define SET_MAX 20000
#define NAMED __attribute__((noinline))
#define IS(name) (!strcmp(step, name))

static char block[1 << 16];
static struct pollfd set[SET_MAX];
static int set_size;

static long check(long result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return result;
}

#define CHECK(call) check(call, #call)

static char *word(char **rest)
{
	char *found = strsep(rest, ":");

	CHECK(found ? 0 : -1);
	return found;
}

static int number(char **rest)
{
	return atoi(word(rest));
}

NAMED static void spin(void)
{
	for (volatile unsigned long turns = 0;;)
		turns++;
}

NAMED static void take(int fd)
{
	if (!CHECK(read(fd, block, sizeof(block))))
		exit(0);
}

static void parse_set(char *text)
{
	for (char *item; (item = strsep(&text, ",")) && *item;) {
		int first = (int)strtol(item, &item, 10);
		int last = *item == '-' ? (int)strtol(item + 1, &item, 10) : first;

		for (int fd = first; fd <= last && set_size < SET_MAX; fd++)
			set[set_size++] = (struct pollfd){ fd, *item == 'w' ? POLLOUT : POLLIN, 0 };
	}
}

static void serve(const struct pollfd *member)
{
	if (member->events == POLLIN)
		take(member->fd);
	else
		while (write(member->fd, block, 4096) > 0)
			continue;
}

static void wait_in_poll(bool masked)
{
	CHECK(masked ? ppoll(set, (nfds_t)set_size, NULL, NULL) : poll(set, (nfds_t)set_size, -1));
	for (int i = 0; i < set_size; i++)
		if (set[i].revents)
			serve(&set[i]);
}

static void wait_in_select(bool masked)
{
	fd_set sets[2] = { 0 };

	for (int i = 0; i < set_size; i++)
		FD_SET(set[i].fd, &sets[set[i].events == POLLOUT]);
	CHECK(masked ? pselect(FD_SETSIZE, sets, sets + 1, NULL, NULL, NULL)
		     : select(FD_SETSIZE, sets, sets + 1, NULL, NULL));
	for (int i = 0; i < set_size; i++)
		if (FD_ISSET(set[i].fd, &sets[set[i].events == POLLOUT]))
			serve(&set[i]);
}

/* With `edge`, sockets are in the set for both directions, as in nginx and Go. */
static void wait_in_epoll(bool edge, bool nested)
{
	int inner = (int)CHECK(epoll_create1(0)), outer = (int)CHECK(epoll_create1(0));
	struct epoll_event event = { .events = EPOLLIN };

	CHECK(epoll_ctl(outer, EPOLL_CTL_ADD, inner, &event));
	for (int i = 0; i < set_size; i++) {
		event.events = edge ? EPOLLIN | EPOLLOUT | EPOLLET : (unsigned)set[i].events;
		event.data.ptr = &set[i];
		CHECK(epoll_ctl(inner, EPOLL_CTL_ADD, set[i].fd, &event));
	}
	for (;;) {
		if (nested)
			CHECK(epoll_wait(outer, &event, 1, -1));
		CHECK(epoll_wait(inner, &event, 1, -1));

		const struct pollfd *member = event.data.ptr;

		if (event.events & (unsigned)member->events)
			serve(member);
	}
}

NAMED static void wait_in_set(const char *step, char *text)
{
	parse_set(text);
	for (int i = 0; i < set_size; i++)
		if (set[i].events == POLLOUT)
			CHECK(fcntl(set[i].fd, F_SETFL, O_NONBLOCK));
	for (;;)
		if (IS("poll") || IS("ppoll"))
			wait_in_poll(IS("ppoll"));
		else if (IS("select") || IS("pselect"))
			wait_in_select(IS("pselect"));
		else
			wait_in_epoll(IS("edge"), IS("nested"));
}

static void reach(int fd, const char *address, bool connects)
{
	struct sockaddr_in port = { .sin_family = AF_INET,
				    .sin_port = htons((uint16_t)atoi(address)),
				    .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_un path = { .sun_family = AF_UNIX };
	const void *to = port.sin_port ? (void *)&port : (void *)&path;
	socklen_t size = port.sin_port ? sizeof(port)
				       : offsetof(struct sockaddr_un, sun_path) + strlen(address);

	strncpy(path.sun_path, address, sizeof(path.sun_path) - 1);
	if (*address == '@')
		*path.sun_path = '\0';
	if (connects) {
		CHECK(connect(fd, to, size));
		return;
	}
	for (;;)
		CHECK(sendto(fd, block, 1, 0, to, size));
}

NAMED static void lock_file(const char *step, int fd, char *rest)
{
	bool writes = IS("lockf") || *word(&rest) == 'w';
	struct flock range = { .l_type = writes ? F_WRLCK : F_RDLCK };

	if (IS("flock")) {
		CHECK(flock(fd, writes ? LOCK_EX : LOCK_SH));
		return;
	}
	range.l_start = number(&rest);
	range.l_len = number(&rest);
	if (IS("lockf"))
		CHECK(lseek(fd, range.l_start, SEEK_SET));
	CHECK(IS("lockf") ? lockf(fd, F_LOCK, range.l_len)
			  : fcntl(fd, IS("ofd") ? F_OFD_SETLKW : F_SETLKW, &range));
}

static void sync_file(const char *step, int fd)
{
	CHECK(pwrite(fd, block, sizeof(block), 0));

	char *mapped = mmap(NULL, sizeof(block), PROT_WRITE, MAP_SHARED, fd, 0);

	for (CHECK(mapped == MAP_FAILED ? -1 : 0);;) {
		++*mapped;
		CHECK(IS("fsync")	? fsync(fd)
		      : IS("fdatasync") ? fdatasync(fd)
		      : IS("msync")	? msync(mapped, sizeof(block), MS_SYNC)
					: sync_file_range(fd, 0, 0,
							  SYNC_FILE_RANGE_WRITE |
								  SYNC_FILE_RANGE_WAIT_AFTER));
	}
}

static void move(int from, int to)
{
	CHECK(dup2(from, to));
	close(from);
}

static void use_descriptor(const char *step, int fd, char *rest)
{
	int other = rest ? atoi(rest) : -1;

	if (IS("read"))
		take(fd);
	else if (IS("write"))
		CHECK(write(fd, "?", 1));
	else if (IS("accept"))
		move((int)CHECK(accept(fd, NULL, NULL)), fd);
	else if (IS("move"))
		move(fd, other);
	else if (rest && (IS("connect") || IS("sendto")))
		reach(fd, rest, IS("connect"));
	else if (strstr(step, "sync"))
		sync_file(step, fd);
	else if (strstr(step, "lock") || IS("posix") || IS("ofd"))
		lock_file(step, fd, rest);
	else
		for (;;) {
			if (IS("answer"))
				take(fd);
			if (IS("answer") || IS("stream"))
				usleep(IS("stream") ? 10000 : 100000);
			CHECK(IS("splice")     ? splice(fd, NULL, other, NULL, sizeof(block), 0)
			      : IS("sendfile") ? sendfile(other, fd, &(off_t){ 0 }, sizeof(block))
					       : write(fd, block, IS("fill") ? sizeof(block) : 1));
			if (IS("ask"))
				take(fd);
		}
}

static void take_step(char *rest)
{
	const char *step = word(&rest);

	if (IS("ready")) {
		puts("ready");
	} else if (IS("spin")) {
		spin();
	} else if (IS("sleep")) {
		sleep(1000);
	} else if (IS("stop")) {
		raise(SIGSTOP);
	} else if (IS("away")) {
		set[set_size++] = (struct pollfd){ (int)CHECK(eventfd(0, 0)), POLLIN, 0 };
		wait_in_epoll(false, false);
	} else if (IS("timer")) {
		take((int)CHECK(timerfd_create(CLOCK_MONOTONIC, 0)));
	} else if (IS("leave")) {
		if (CHECK(fork()))
			exit(0);
		printf("%d\n", getpid());
	} else if (IS("open")) {
		int mode = *word(&rest) == 'w' ? O_WRONLY : O_RDONLY;

		CHECK(open(word(&rest), mode));
	} else if (strstr(step, "poll") || strstr(step, "select") || IS("edge") || IS("nested")) {
		wait_in_set(step, rest);
	} else {
		int fd = number(&rest);

		use_descriptor(step, fd, rest);
	}
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (int i = 1; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
