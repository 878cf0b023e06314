#include "linux/bpf/program.h"

#include <errno.h>
#include <sys/mman.h>

#include "pmtop/base/alloc.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "linux/bpf/btf_subset.h"
#include "pmtop/linux/privilege.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* The value of a call that is made with privilege. */
#define RAISED(call)                                                                               \
	__extension__({                                                                            \
		privilege_raise();                                                                 \
		__auto_type raised_result = (call);                                                \
		privilege_lower();                                                                 \
		raised_result;                                                                     \
	})

struct program {
	void *image; /* a copy, as libelf needs it aligned */
	int btf;     /* the subset of the kernel's */
	struct bpf_object *object;
	struct attachment {
		const struct bpf_program *function;
		struct bpf_link *link;
	} * attachments;
	size_t attachment_count;
};

int program_support(void)
{
	return access(KERNEL_BTF, R_OK) == 0 ? 0 : -ENOENT;
}

bool program_permitted(void)
{
	return privilege_has(CAP_SYS_ADMIN) ||
	       (privilege_has(CAP_BPF) && privilege_has(CAP_PERFMON));
}

static struct bpf_object *open_object(const void *image, size_t size, const char *btf_path)
{
	struct bpf_object_open_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.btf_custom_path = btf_path;
	return bpf_object__open_mem(image, size, &options);
}

struct program *program_open(const void *image, size_t size)
{
	int result = program_support();
	char path[32];

	if (result) {
		errno = -result;
		return NULL;
	}
	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);

	struct program *self = xcalloc(1, sizeof(*self));

	self->image = xmemdup(image, size);
	/* libbpf reads this file only when it loads the program, so it can be filled in later. */
	self->btf = memfd_create("btf", MFD_CLOEXEC);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", self->btf);
	self->object = open_object(self->image, size, path);
	if (self->object &&
	    !btf_subset_write(KERNEL_BTF, bpf_object__btf(self->object), self->btf)) {
		bpf_object__close(self->object);
		self->object = open_object(self->image, size, NULL);
	}
	if (self->object)
		return self;
	result = errno;
	program_free(self);
	errno = result;
	return NULL;
}

void program_free(struct program *self)
{
	if (!self)
		return;
	for (size_t i = self->attachment_count; i--;)
		bpf_link__destroy(self->attachments[i].link);
	bpf_object__close(self->object);
	close_if_open(&self->btf);
	free(self->attachments);
	free(self->image);
	free(self);
}

static struct bpf_map *map_named(const struct program *self, const char *name)
{
	return bpf_object__find_map_by_name(self->object, name);
}

static struct bpf_program *function_named(const struct program *self, const char *name)
{
	return bpf_object__find_program_by_name(self->object, name);
}

void program_size_map(struct program *self, const char *map, size_t entries, size_t value_size)
{
	bpf_map__set_max_entries(map_named(self, map), (__u32)entries);
	if (value_size)
		bpf_map__set_value_size(map_named(self, map), (__u32)value_size);
}

void program_leave_out(struct program *self, const char *function)
{
	bpf_program__set_autoload(function_named(self, function), false);
}

int program_load(struct program *self, const void *constants, size_t size)
{
	int result = 0;

	if (constants)
		result = bpf_map__set_initial_value(map_named(self, ".rodata"), constants, size);
	if (!result)
		result = RAISED(bpf_object__load(self->object));
	close_if_open(&self->btf);
	self->btf = -1;
	return result;
}

static int keep(struct program *self, const struct bpf_program *function, struct bpf_link *link)
{
	if (!link)
		return -errno;
	APPEND(self->attachments, self->attachment_count, (struct attachment){ function, link });
	return 0;
}

int program_attach(struct program *self, const char *function)
{
	const struct bpf_program *found = function_named(self, function);

	if (!bpf_program__autoload(found))
		return 0;
	return keep(self, found, RAISED(bpf_program__attach(found)));
}

int program_attach_to(struct program *self, const char *function, const char *tracepoint)
{
	const struct bpf_program *found = function_named(self, function);

	return keep(self, found, RAISED(bpf_program__attach_raw_tracepoint(found, tracepoint)));
}

int program_iterate(const struct program *self, const char *function)
{
	for (size_t i = 0; i < self->attachment_count; i++)
		if (self->attachments[i].function == function_named(self, function))
			return RAISED(bpf_iter_create(bpf_link__fd(self->attachments[i].link)));
	return -ENOENT;
}

int program_run(const struct program *self, const char *function, int cpu,
		const uint64_t *arguments, size_t count)
{
	int fd = bpf_program__fd(function_named(self, function));
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = arguments;
	options.ctx_size_in = (__u32)(count * sizeof(*arguments));
	options.flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU;
	options.cpu = (__u32)MAX(cpu, 0);

	int result = RAISED(bpf_prog_test_run_opts(fd, &options));

	return result ? result : options.retval ? -EIO : 0;
}

int program_map(const struct program *self, const char *map)
{
	return bpf_map__fd(map_named(self, map));
}

int program_map_lookup(int map, const void *key, void *value)
{
	return RAISED(bpf_map_lookup_elem(map, key, value));
}

int program_map_update(int map, const void *key, const void *value)
{
	return RAISED(bpf_map_update_elem(map, key, value, BPF_ANY));
}

int program_map_delete(int map, const void *key)
{
	return RAISED(bpf_map_delete_elem(map, key));
}

int program_map_batch(int map, bool take, uint64_t *position, void *keys, void *values,
		      uint32_t *count)
{
	__u32 from = (__u32)*position, next = 0;
	int result = RAISED((take ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
		map, *position ? &from : NULL, &next, keys, values, count, NULL));

	*position = next;
	if (result && result != -ENOENT)
		*count = 0;
	return result;
}

#else

int program_support(void)
{
	return -ENOSYS;
}

bool program_permitted(void)
{
	return false;
}

struct program *program_open(UNUSED const void *image, UNUSED size_t size)
{
	errno = ENOSYS;
	return NULL;
}

void program_free(UNUSED struct program *self)
{
}

/* No program can be opened in this build, so the functions below are never called. */
void program_size_map(UNUSED struct program *self, UNUSED const char *map, UNUSED size_t entries,
		      UNUSED size_t value_size)
{
}

void program_leave_out(UNUSED struct program *self, UNUSED const char *function)
{
}

int program_load(UNUSED struct program *self, UNUSED const void *constants, UNUSED size_t size)
{
	return -ENOSYS;
}

int program_attach(UNUSED struct program *self, UNUSED const char *function)
{
	return -ENOSYS;
}

int program_attach_to(UNUSED struct program *self, UNUSED const char *function,
		      UNUSED const char *tracepoint)
{
	return -ENOSYS;
}

int program_iterate(UNUSED const struct program *self, UNUSED const char *function)
{
	return -ENOSYS;
}

int program_run(UNUSED const struct program *self, UNUSED const char *function, UNUSED int cpu,
		UNUSED const uint64_t *arguments, UNUSED size_t count)
{
	return -ENOSYS;
}

int program_map(UNUSED const struct program *self, UNUSED const char *map)
{
	return -ENOSYS;
}

int program_map_lookup(UNUSED int map, UNUSED const void *key, UNUSED void *value)
{
	return -ENOSYS;
}

int program_map_update(UNUSED int map, UNUSED const void *key, UNUSED const void *value)
{
	return -ENOSYS;
}

int program_map_delete(UNUSED int map, UNUSED const void *key)
{
	return -ENOSYS;
}

int program_map_batch(UNUSED int map, UNUSED bool take, UNUSED uint64_t *position,
		      UNUSED void *keys, UNUSED void *values, uint32_t *count)
{
	*count = 0;
	return -ENOSYS;
}

#endif
