#include "pmtop/linux/proc_fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#ifndef STATX_TYPE /* musl before 1.2.5 */
#include <linux/stat.h>
#endif

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define LINK_MAX_LENGTH 4096
#define MAPS_MAX 8192
#define PROC_PID_INIT_INO 0xEFFFFFFCU
#define PTS_MAJOR 136

static const char *path_of(char path[TASK_PATH_MAX], struct descriptor at, const char *folder)
{
	char name[24];

	snprintf(name, sizeof(name), "%s/%d", folder, at.fd);
	return proc_file_path(path, at.pid, at.tid, name);
}

/* Plain stat() would wait for the server of NFS or FUSE. */
static int cached_status(int folder, const char *path, struct statx *status)
{
	*status = (struct statx){ 0 };
	return syscall(SYS_statx, folder, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, status)
		       ? -errno
		       : 0;
}

static bool is_terminal_master(const struct statx *status)
{
	return S_ISCHR(status->stx_mode) && status->stx_rdev_major == 5 &&
	       status->stx_rdev_minor == 2;
}

static struct file_id id_of(const struct statx *status)
{
	return is_terminal_master(status)
		       ? TERMINAL_MASTERS
		       : (struct file_id){ makedev(status->stx_dev_major, status->stx_dev_minor),
					   status->stx_ino };
}

static void describe_device(const struct statx *status, struct open_file *file)
{
	/* Consoles, /dev/tty, pseudo-terminals, and serial ports: USB, others, a hypervisor's. */
	static const unsigned terminals[] = { 4, 5, PTS_MAJOR, 166, 188, 204, 229 };
	struct stat own;

	file->type = FILE_DEVICE;
	for (size_t i = 0; i < ARRAY_SIZE(terminals); i++)
		if (status->stx_rdev_major == terminals[i])
			file->type =
				is_terminal_master(status) ? FILE_TERMINAL_MASTER : FILE_TERMINAL;
	if (status->stx_rdev_major == PTS_MAJOR && !stat("/dev/pts", &own) &&
	    own.st_dev == file->id.device)
		file->terminal = (int)status->stx_rdev_minor;
}

static enum file_type type_by_name(const char *path)
{
	char name[32] = "";

	if (readlink(path, name, sizeof(name) - 1) < 0)
		return FILE_UNSEEN;
	return *name == '/'		     ? FILE_STORED
	       : strstr(name, "[eventpoll]") ? FILE_EPOLL
	       : strstr(name, "[timerfd]")   ? FILE_TIMER
	       : strstr(name, "pidfd")	     ? FILE_PIDFD
					     : FILE_EVENTS;
}

int proc_fd_file(struct descriptor at, struct open_file *file)
{
	char path[TASK_PATH_MAX];
	struct statx status;
	int result = cached_status(AT_FDCWD, path_of(path, at, "fd"), &status);

	*file = (struct open_file){ .id = id_of(&status), .terminal = -1 };
	if (result) {
		/* FUSE refuses all but its own user, even root. */
		file->type = result == -EACCES ? type_by_name(path) : FILE_UNSEEN;
		return file->type ? 0 : result;
	}
	if (S_ISCHR(status.stx_mode))
		describe_device(&status, file);
	else
		file->type = S_ISSOCK(status.stx_mode)	 ? FILE_SOCKET
			     : S_ISFIFO(status.stx_mode) ? FILE_PIPE
							 : type_by_name(path);
	return file->type ? 0 : -ENOENT;
}

char *proc_fd_name(struct descriptor at)
{
	char path[TASK_PATH_MAX], name[LINK_MAX_LENGTH];
	ssize_t length = readlink(path_of(path, at, "fd"), name, sizeof(name));

	return length > 0 ? text_clean(xstrndup(name, (size_t)length)) : NULL;
}

char *proc_fd_info(struct descriptor at, size_t limit)
{
	char path[TASK_PATH_MAX];
	AUTO_CLOSE int fd = open(path_of(path, at, "fdinfo"), O_RDONLY | O_CLOEXEC);
	size_t used = 0, size = MIN(limit, 4096);

	if (fd < 0)
		return NULL;

	char *text = xresize(NULL, size + 1, 1);

	for (ssize_t got; used < limit && (got = read(fd, text + used, size - used)) > 0;) {
		used += (size_t)got;
		if (used == size) {
			size = MIN(4 * size, limit);
			text = xresize(text, size + 1, 1);
		}
	}
	while (used && text[used - 1] != '\n')
		used--;
	text[used] = '\0';
	return text;
}

int64_t proc_fd_number(struct descriptor at, const char *key)
{
	AUTO_FREE char *text = proc_fd_info(at, 512);
	const char *found = text ? strstr(text, key) : NULL;

	return found ? strtoll(found + strlen(key), NULL, 10) : -1;
}

/* The mode of the link itself says how the file was opened. */
static unsigned access_of(int folder, const char *path)
{
	struct stat link;

	if (fstatat(folder, path, &link, AT_SYMLINK_NOFOLLOW))
		return 0;
	return (link.st_mode & S_IRUSR ? FD_READS : 0U) | (link.st_mode & S_IWUSR ? FD_WRITES : 0U);
}

unsigned proc_fd_access(struct descriptor at)
{
	char path[TASK_PATH_MAX];

	return access_of(AT_FDCWD, path_of(path, at, "fd"));
}

void proc_fd_protocol(struct descriptor at, char *name, size_t size)
{
	char path[TASK_PATH_MAX];
	struct statx status;
	/* By now it may be a file, whose server would be asked. O_PATH pins only the name. */
	AUTO_CLOSE int pinned = open(path_of(path, at, "fd"), O_PATH | O_CLOEXEC);

	memset(name, 0, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
	if (pinned >= 0 && !cached_status(AT_FDCWD, path, &status) &&
	    id_of(&status).device == proc_fd_socket_device() &&
	    getxattr(path, "system.sockprotoname", name, size - 1) < 0)
		*name = '\0';
}

uint64_t proc_fd_socket_device(void)
{
	static _Thread_local uint64_t device;
	struct stat status;
	AUTO_CLOSE int fd = device ? -1 : socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && !fstat(fd, &status))
		device = status.st_dev;
	return device;
}

bool proc_fd_may_be_shared(struct descriptor a, struct descriptor b)
{
	return syscall(SYS_kcmp, a.tid ? a.tid : a.pid, b.tid ? b.tid : b.pid, KCMP_FILE,
		       (long)a.fd, (long)b.fd) <= 0;
}

static int list_one(int folder, const char *name, struct listed_fd **items, size_t *count)
{
	struct statx status;
	int result = cached_status(folder, name, &status);

	if (!result)
		APPEND(*items, *count,
		       (struct listed_fd){ id_of(&status), (int)strtol(name, NULL, 10),
					   S_ISFIFO(status.stx_mode) ? access_of(folder, name)
								     : FD_READS | FD_WRITES });
	return result;
}

int proc_fd_list(struct descriptor from, size_t limit, struct listed_fd **items, size_t *count)
{
	/* readdir() would have the kernel make entries for a thousand descriptors at a time. */
	_Alignas(struct dirent) char batch[4096];
	char path[TASK_PATH_MAX];
	AUTO_CLOSE int folder = open(proc_file_path(path, from.pid, from.tid, "fd"),
				     O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int next = from.fd;
	bool refused = false;

	/* The first two places are those of "." and "..". */
	if (folder < 0 || lseek(folder, (off_t)from.fd + 2, SEEK_SET) < 0)
		return proc_file_failure();
	for (size_t seen = 0; seen < limit;) {
		long got = syscall(SYS_getdents64, folder, batch, sizeof(batch));

		if (got <= 0)
			return refused && !*count ? -EACCES : 0;
		for (long at = 0; at < got; seen++) {
			const char *name = batch + at + offsetof(struct dirent, d_name);
			unsigned short length;

			memcpy(&length, batch + at + offsetof(struct dirent, d_reclen),
			       sizeof(length));
			refused |= list_one(folder, name, items, count) == -EACCES;
			next = (int)strtol(name, NULL, 10) + 1;
			at += length;
		}
	}
	return next;
}

uint64_t proc_fd_table_size(pid_t pid, pid_t tid)
{
	char text[1024];

	proc_file_read(pid, tid, "status", text, sizeof(text), NULL);
	return proc_file_count(text, "\nFDSize");
}

char *proc_mapped_file(pid_t pid, pid_t tid, uint64_t address)
{
	FILE *maps = proc_file_open(pid, tid, "maps");
	char *name = NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	for (int i = 0; maps && i < MAPS_MAX && getline(&line, &size, maps) > 0; i++) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (end <= address)
			continue;
		rest = strchr(rest, '/');
		if (start <= address && rest)
			name = text_clean(xstrndup(rest, strcspn(rest, "\n")));
		break;
	}
	if (maps)
		fclose(maps);
	return name;
}

uid_t proc_user_of(pid_t pid)
{
	char path[TASK_PATH_MAX];
	struct stat status;

	return stat(proc_file_path(path, pid, 0, ""), &status) ? (uid_t)-1 : status.st_uid;
}

bool proc_fd_is_hidden(pid_t pid)
{
	char path[TASK_PATH_MAX], name[8];

	return readlink(proc_file_path(path, pid, 0, "cwd"), name, sizeof(name)) < 0 &&
	       errno == EACCES;
}

bool proc_shares_mounts(pid_t pid)
{
	char path[TASK_PATH_MAX];
	struct stat own, other;

	return !stat("/proc/self/ns/mnt", &own) &&
	       !stat(proc_file_path(path, pid, 0, "ns/mnt"), &other) && own.st_ino == other.st_ino;
}

bool proc_is_nested(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino != PROC_PID_INIT_INO;
}
