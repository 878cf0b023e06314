#include "pmtop/linux/file_request.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/pseudofile.h"

#define LINKS_MAX 40
#define DEPTH_MAX 128
#define CONFIGFS_MAGIC 0x62656570

/* Where these three exist, those without the 32 take ids of 16 bits. */
#ifdef SYS_setgroups32
#define SET_GROUPS SYS_setgroups32
#else
#define SET_GROUPS SYS_setgroups
#endif

static struct __user_cap_header_struct version = { _LINUX_CAPABILITY_VERSION_3, 0 };
static struct __user_cap_data_struct own_capabilities[_LINUX_CAPABILITY_U32S_3];
static struct credentials own, wanted;
static bool has_taken_any;

/* The reader has not become the user, as it has no right to, and so goes by modes as well. */
static bool checks_modes;

bool credentials_equal(const struct credentials *a, const struct credentials *b)
{
	return a->uid == b->uid && a->gid == b->gid && a->capabilities == b->capabilities &&
	       a->group_count == b->group_count &&
	       memcmp(a->groups, b->groups, a->group_count * sizeof(*a->groups)) == 0;
}

void file_request_prepare(void)
{
	int count = getgroups(USER_GROUPS_MAX, own.groups);

	own.uid = geteuid();
	own.gid = getegid();
	own.group_count = (size_t)MAX(count, 0);
	syscall(SYS_capget, &version, own_capabilities);
}

static bool set_effective(uint32_t capabilities)
{
	struct __user_cap_data_struct sets[] = { own_capabilities[0], own_capabilities[1] };

	sets[0].effective &= capabilities;
	sets[1].effective = 0;
	return syscall(SYS_capset, &version, sets) == 0;
}

static bool set_groups(const struct credentials *user)
{
	static bool changed;
	bool set = syscall(SET_GROUPS, user->group_count, user->groups) == 0;

	changed |= set;
	return set || (!changed && user->group_count == own.group_count &&
		       memcmp(user->groups, own.groups, own.group_count * sizeof(gid_t)) == 0);
}

/* Only the ids for files change, so the user can neither signal nor trace the reader. */
static void become(const struct credentials *user)
{
	if (has_taken_any && credentials_equal(user, &wanted))
		return;
	has_taken_any = true;
	wanted = *user;
	set_effective(UINT32_MAX);

	bool became = set_groups(user);

	setfsgid(user->gid);
	setfsuid(user->uid);
	became &=
		(gid_t)setfsgid(user->gid) == user->gid && (uid_t)setfsuid(user->uid) == user->uid;
	checks_modes = !set_effective(user->capabilities) || !became;
}

/* `access` is S_IROTH or S_IXOTH. */
static bool mode_allows(const struct stat *status, mode_t access)
{
	bool in_group = status->st_gid == wanted.gid;

	if (!checks_modes || wanted.capabilities)
		return true;
	for (size_t i = 0; i < wanted.group_count; i++)
		in_group |= status->st_gid == wanted.groups[i];
	return status->st_mode & access << (status->st_uid == wanted.uid ? 6 : in_group ? 3 : 0);
}

int file_request_mount_of(int fd)
{
	char path[64], text[256];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	pseudofile_read(path, text, sizeof(text));

	const char *line = strstr(text, "mnt_id:");

	return line ? (int)strtol(line + strlen("mnt_id:"), NULL, 10) : 0;
}

/* The first question to a descriptor's file system. It leaves the answer in the request. */
static int examine(struct file_request *request, int fd)
{
	int mount = file_request_mount_of(fd);

	/* Older kernels hide that from a reader that has changed its user. The user then stands in.
	 */
	mount = mount ? mount : (int)~wanted.uid;
	for (size_t i = 0; i < request->barred_count; i++)
		if (request->barred[i] == mount)
			return -ETIME;
	request->mount = mount;
	return fstat(fd, &request->status) ? -errno : 0;
}

/* A path is followed a name at a time, so that neither a link nor .. leads out of the root. */
struct walk {
	struct file_request *request;
	int files[DEPTH_MAX]; /* the root, and all below it down to where the walk has got */
	size_t depth;
	char *rest; /* in the request's path */
	unsigned links;
};

static void go_up_to(struct walk *self, size_t depth)
{
	while (self->depth > depth)
		close(self->files[self->depth--]);
}

static int follow_link(struct walk *self)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(self->files[self->depth], "", target, sizeof(target));

	if (length <= 0 || ++self->links > LINKS_MAX)
		return length < 0 ? -errno : -ELOOP;
	if ((size_t)length + strlen(self->rest) >= PATH_MAX)
		return -ENAMETOOLONG;
	memmove(self->request->path + length, self->rest, strlen(self->rest) + 1);
	self->rest = memcpy(self->request->path, target, (size_t)length);
	go_up_to(self, *target == '/' ? 0 : self->depth - 1);
	return examine(self->request, self->files[self->depth]);
}

/* O_DIRECTORY mounts a folder that is mounted on demand. It fails for a link. */
static int go_down(struct walk *self, const char *name)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, folder = self->files[self->depth];

	if (self->depth + 1 == DEPTH_MAX)
		return -ENAMETOOLONG;

	int fd = openat(folder, name, flags | (*self->rest ? O_DIRECTORY : 0));

	if (fd < 0 && errno == ENOTDIR)
		fd = openat(folder, name, flags);
	if (fd < 0)
		return -errno;
	self->files[++self->depth] = fd;

	int result = examine(self->request, fd);

	return !result && S_ISLNK(self->request->status.st_mode) &&
			       (*self->rest || !self->request->question.no_last_link)
		       ? follow_link(self)
		       : result;
}

static int take_step(struct walk *self)
{
	size_t length = strcspn(self->rest, "/");
	char name[NAME_MAX + 1] = "";

	if (!S_ISDIR(self->request->status.st_mode))
		return -ENOTDIR;
	if (!mode_allows(&self->request->status, S_IXOTH))
		return -EACCES;
	if (length > NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(name, self->rest, length);
	self->rest += MAX(length, 1);
	if (!length || strcmp(name, ".") == 0)
		return 0;
	if (strcmp(name, "..") != 0)
		return go_down(self, name);
	go_up_to(self, self->depth ? self->depth - 1 : 0);
	return examine(self->request, self->files[self->depth]);
}

/* Returns a descriptor, or an error. */
static int find(struct file_request *request, int root)
{
	struct walk walk = { .request = request, .files = { root }, .rest = request->path };
	int result = 0;

	while (!result && *walk.rest)
		result = take_step(&walk);
	if (!result)
		result = walk.depth ? walk.files[walk.depth--] : -ENODEV;
	go_up_to(&walk, 0);
	return result;
}

/* The kernel's own files pass for regular, but reading one can block or use up what it gives. */
static bool is_kernel_file(int fd)
{
	static const uint32_t kinds[] = { PROC_SUPER_MAGIC,	SYSFS_MAGIC,	     DEBUGFS_MAGIC,
					  TRACEFS_MAGIC,	SECURITYFS_MAGIC,    SELINUX_MAGIC,
					  CGROUP_SUPER_MAGIC,	CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,
					  EFIVARFS_MAGIC,	PSTOREFS_MAGIC,	     NSFS_MAGIC,
					  SMACK_MAGIC,		CONFIGFS_MAGIC,	     BINFMTFS_MAGIC,
					  RDTGROUP_SUPER_MAGIC, XENFS_SUPER_MAGIC,   AAFS_MAGIC };
	struct statfs system;

	if (fstatfs(fd, &system))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if ((uint32_t)system.f_type == kinds[i])
			return true;
	return false;
}

/* On overlayfs, stat() and a mapping can give two inodes for one file. */
static uint64_t inode_when_mapped(struct file_request *request, int fd)
{
	void *map = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	char start[32];

	if (map == MAP_FAILED)
		return 0;
	pseudofile_read("/proc/self/maps", request->bytes + 1, sizeof(request->bytes) - 1);
	munmap(map, 1);
	*request->bytes = '\n';
	snprintf(start, sizeof(start), "\n%08lx-", (unsigned long)map);

	/* start-end rwxp offset major:minor inode path */
	const char *line = strstr(request->bytes, start), *device = line ? strchr(line, ':') : NULL;

	return device ? strtoull(strchrnul(device, ' '), NULL, 10) : 0;
}

static int read_open_file(struct file_request *request, int fd)
{
	const struct file_question *question = &request->question;

	if (question->inode && request->status.st_ino != question->inode &&
	    inode_when_mapped(request, fd) != question->inode)
		return -ENOENT;

	ssize_t got = pread(fd, request->bytes, question->size, (off_t)question->offset);

	return got < 0 || fstat(fd, &request->status) ? -errno : (int)got;
}

/* The file is opened through its descriptor, so it is the one that was found to be regular. */
static int read_file(struct file_request *request, int found)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	char path[64];

	if (!S_ISREG(request->status.st_mode) || is_kernel_file(found))
		return -ENODEV;
	if (!mode_allows(&request->status, S_IROTH))
		return -EACCES;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);

	AUTO_CLOSE int fd = open(path, flags);

	if (fd < 0)
		return errno == EWOULDBLOCK ? -ETIME : -errno;
	return read_open_file(request, fd);
}

static int digest_code(struct file_request *request, int memory)
{
	for (size_t at = 0; at < request->question.size; at += sizeof(uint64_t)) {
		uint64_t word, code[2];

		memcpy(&word, request->bytes + at, sizeof(word));
		if (pread(memory, code, sizeof(code), (off_t)(word - word % sizeof(code))) ==
		    sizeof(code))
			word = MAX(code[0] ^ code[1] * UINT64_C(0x9e3779b97f4a7c15), 1);
		else
			word = 0;
		memcpy(request->bytes + at, &word, sizeof(word));
	}
	return (int)request->question.size;
}

int file_request_answer(struct file_request *request, int fd)
{
	become(&request->credentials);
	request->result = examine(request, fd);
	if (request->result)
		return -1;
	if (!request->question.path) {
		request->result =
			(request->question.addresses ? digest_code : read_file)(request, fd);
		return -1;
	}

	int found = find(request, fd);

	request->result = found < 0 ? found : read_file(request, found);
	return MAX(found, -1);
}
