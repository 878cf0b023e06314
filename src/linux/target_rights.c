#include "pmtop/linux/target_rights.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "linux/file_reader.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/pseudofile.h"

#define NOBODY 65534
#define STATUS_MAX 16384
#define READING_CAPABILITIES (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list and the references */
static struct target_rights *all;

static const char *path_in(char out[64], const char *task, const char *name)
{
	snprintf(out, 64, "%s/%s", task, name);
	return out;
}

static const char *field_of(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? line + strlen(key) : "";
}

/* The fourth id of a line is the one that file systems go by. */
static unsigned file_system_id(const char *ids)
{
	unsigned long id = NOBODY;
	char *end;

	for (int i = 0; i < 4 && *ids; i++, ids = end)
		id = strtoul(ids, &end, 10);
	return (unsigned)id;
}

static void read_groups(struct credentials *credentials, const char *list)
{
	for (char *end; credentials->group_count < USER_GROUPS_MAX; list = end) {
		list += strspn(list, " \t");
		if (*list < '0' || *list > '9')
			return;
		credentials->groups[credentials->group_count++] = (gid_t)strtoul(list, &end, 10);
	}
}

/* Anyone can have every capability in a user namespace of their own. */
static bool shares_user_namespace(const char *task)
{
	struct stat own, other;
	char path[64];

	return stat("/proc/self/ns/user", &own) ||
	       (!stat(path_in(path, task, "ns/user"), &other) && other.st_ino == own.st_ino);
}

static bool read_credentials(struct target_rights *self, const char *task)
{
	char path[64], status[STATUS_MAX];

	if (pseudofile_read(path_in(path, task, "status"), status, sizeof(status)) || !*status)
		return false;
	self->real_uid = (uid_t)strtoul(field_of(status, "\nUid:"), NULL, 10);
	self->credentials.uid = file_system_id(field_of(status, "\nUid:"));
	self->credentials.gid = file_system_id(field_of(status, "\nGid:"));
	read_groups(&self->credentials, field_of(status, "\nGroups:"));

	uint32_t capabilities =
		strtoull(field_of(status, "\nCapEff:"), NULL, 16) & READING_CAPABILITIES;

	self->credentials.capabilities =
		capabilities && shares_user_namespace(task) ? capabilities : 0;
	return true;
}

/* None of this asks the root's file system, which may never answer. */
static bool open_root(struct target_rights *self, const char *task)
{
	char path[64], target[PATH_MAX] = "";

	self->root = open(path_in(path, task, "root"), O_PATH | O_CLOEXEC);
	if (self->root < 0)
		return false;
	self->root_mount = file_request_mount_of(self->root);
	self->root_path = xstrdup(readlink(path, target, sizeof(target) - 1) > 0 ? target : "/");
	self->mounts = open(path_in(path, task, "ns/mnt"), O_RDONLY | O_CLOEXEC);
	return true;
}

static void open_own_root(struct target_rights *self)
{
	self->root = open("/", O_PATH | O_CLOEXEC);
	self->root_mount = file_request_mount_of(self->root);
	self->root_path = xstrdup("/");
	self->mounts = -1;
}

static void destroy(struct target_rights *self)
{
	close_if_open(&self->root);
	close_if_open(&self->mounts);
	free(self->root_path);
	free(self);
}

static bool are_equal(const struct target_rights *a, const struct target_rights *b)
{
	return a->root_mount == b->root_mount && text_equal(a->root_path, b->root_path) &&
	       a->real_uid == b->real_uid && credentials_equal(&a->credentials, &b->credentials);
}

/* Takes over `made`. */
static struct target_rights *intern(struct target_rights *made)
{
	pthread_mutex_lock(&lock);

	struct target_rights *found = all;

	while (found && !are_equal(found, made))
		found = found->next;
	if (found) {
		destroy(made);
	} else {
		LL_PREPEND(all, made);
		found = made;
	}
	found->references++;
	pthread_mutex_unlock(&lock);
	return found;
}

struct target_rights *target_rights_read(pid_t tid, bool *has_root)
{
	struct target_rights *self = xcalloc(1, sizeof(*self));
	char task[32];

	snprintf(task, sizeof(task), "/proc/%d", tid);
	*has_root = open_root(self, task);
	if (!*has_root)
		open_own_root(self);
	if (!read_credentials(self, task) && !read_credentials(self, "/proc/thread-self"))
		self->real_uid = self->credentials.uid = self->credentials.gid = NOBODY;
	return intern(self);
}

struct target_rights *target_rights_in_own_root(const struct target_rights *self)
{
	struct target_rights *moved = xcalloc(1, sizeof(*moved));

	moved->credentials = self->credentials;
	moved->real_uid = self->real_uid;
	open_own_root(moved);
	return intern(moved);
}

static int copy_descriptor(int fd)
{
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

struct target_rights *target_rights_of_author(struct target_rights *self, const struct stat *file)
{
	uid_t uid = self->credentials.uid, author = file->st_mode & S_IWOTH ? NOBODY : file->st_uid;

	if (!author || author == uid || (uid && uid == getuid()))
		return target_rights_ref(self);

	struct target_rights *less = xcalloc(1, sizeof(*less));

	less->real_uid = less->credentials.uid = uid ? NOBODY : author;
	less->credentials.gid = NOBODY;
	less->root = copy_descriptor(self->root);
	less->mounts = copy_descriptor(self->mounts);
	less->root_mount = self->root_mount;
	less->root_path = xstrdup(self->root_path);
	return intern(less);
}

const char *target_rights_path_in_root(const struct target_rights *self, const char *path)
{
	size_t length = strlen(self->root_path);

	return !strncmp(path, self->root_path, length) && path[length] == '/' ? path + length
									      : path;
}

struct target_rights *target_rights_ref(struct target_rights *self)
{
	pthread_mutex_lock(&lock);
	self->references++;
	pthread_mutex_unlock(&lock);
	return self;
}

/* No file can be read without rights, so the reader goes with the last of them. */
void target_rights_unref(struct target_rights *self)
{
	pthread_mutex_lock(&lock);
	if (self && !--self->references) {
		LL_DELETE(all, self);
		destroy(self);
		if (!all)
			file_reader_stop();
	}
	pthread_mutex_unlock(&lock);
}
