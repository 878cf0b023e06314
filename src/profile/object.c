#include "pmtop/profile/object.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/profile/elf.h"
#include "pmtop/sys/pseudofile.h"
#include "pmtop/sys/self.h"

#define JIT_FILE_MAX ((off_t)1 << 30)

/*
 * Opens the file that is mapped. Its path may now name another file, or be valid only in another
 * mount namespace.
 */
static int open_mapped(const struct object *object, pid_t pid, uint64_t start, uint64_t end)
{
	char paths[4][PATH_MAX + 64];
	struct stat status;

	snprintf(paths[0], sizeof(paths[0]), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start,
		 end);
	snprintf(paths[1], sizeof(paths[1]), "/proc/%d/root%s", pid, object->path);
	snprintf(paths[2], sizeof(paths[2]), "/proc/%d/exe", pid);
	text_copy(paths[3], sizeof(paths[3]), object->path);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = elf_open_regular(paths[i]);

		if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == object->inode)
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

/* Copies pmtop's own vDSO to a file. Every process of the same word size has the same vDSO. */
static int open_own_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0)
		files_write(fd, image,
			    image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
	return fd;
}

static void load_kernel(struct object *object)
{
	FILE *file = fopen("/proc/kallsyms", "re");

	if (file) {
		symtab_read_kallsyms(&object->symbols, file);
		fclose(file);
	}
}

void object_load(struct object *object, pid_t pid, uint64_t start, uint64_t end)
{
	char root[32];
	int fd = -1;

	if (object->loaded)
		return;
	object->loaded = true;
	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	if (object->kind == OBJECT_FILE)
		fd = open_mapped(object, pid, start, end);
	else if (object->kind == OBJECT_VDSO && (start > UINT32_MAX) == (sizeof(void *) > 4))
		fd = open_own_vdso();
	else if (object->kind == OBJECT_KERNEL)
		load_kernel(object);
	if (fd >= 0)
		elf_read_symbols(&object->symbols, fd, root, object->path);
	object_update(object);
}

/* A JIT names its map file after its PID in its own namespace. */
static long inner_pid(pid_t pid)
{
	char path[64], status[4096];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	pseudofile_read(path, status, sizeof(status));

	char *line = strstr(status, "\nNSpid:");

	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return strrchr(line, '\t') ? strtol(strrchr(line, '\t'), NULL, 10) : pid;
}

/* Anyone can write to /tmp, so trust the file only if root or the process's user owns it. */
static FILE *open_jit_file(pid_t pid)
{
	struct stat process = { .st_uid = self_uid() }, status;
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (stat(path, &process) == 0)
		snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%ld.map", pid, inner_pid(pid));
	else
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	if (lstat(path, &status) || !S_ISREG(status.st_mode) ||
	    (status.st_uid && status.st_uid != process.st_uid))
		return NULL;

	int fd = elf_open_regular(path);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

void object_update(struct object *object)
{
	struct stat status;

	if (object->kind != OBJECT_JIT || !object->loaded)
		return;
	if (!object->jit_file)
		object->jit_file = open_jit_file(object->pid);
	if (!object->jit_file || fstat(fileno(object->jit_file), &status) ||
	    status.st_size > JIT_FILE_MAX || status.st_size == object->jit_size)
		return;
	/* A line may have been half written last time, so reread a grown file from its start. */
	if (status.st_size > object->jit_size)
		symtab_free(&object->symbols);
	object->jit_size = status.st_size;
	rewind(object->jit_file);
	symtab_read_jit(&object->symbols, object->jit_file);
}

void object_free(struct object *object)
{
	if (object->jit_file)
		fclose(object->jit_file);
	symtab_free(&object->symbols);
	free(object->path);
	free(object);
}
