#include "pmtop/linux/bpf/accounting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "linux/bpf/btf_subset.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/privilege.h"

#define BATCH 256
#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* Generated from accounting.bpf.c. */
extern const char accounting_object[];
extern const unsigned long accounting_object_size;

struct accounting {
	struct bpf_object *object;
	struct bpf_link *links[4];
	int events, cpus, tasks[2], waits[2], removed_cgroups, command;
	size_t counters, task_size;
	char *batch;
};

bool accounting_available(struct error *error)
{
	return access(KERNEL_BTF, R_OK) == 0 ||
	       error_fail(error, "-a needs the kernel's BTF, and /sys/kernel/btf/vmlinux is "
				 "missing; boot a kernel with CONFIG_DEBUG_INFO_BTF, or drop -a");
}

static bool explain_failure(int result, struct error *error)
{
	if (result == -EPERM)
		return error_fail(
			error,
			"-a needs CAP_BPF and CAP_PERFMON, with no seccomp filter "
			"or lockdown against BPF, and before Linux 5.11 a ulimit -l of 64 MiB; %s",
			advice_gain_privilege("run: sudo pmtop -a"));
	return error_fail(
		error,
		"the kernel refused the BPF program of -a (%s); it needs Linux 5.10, "
		"BPF_EVENTS and free descriptors, and LIBBPF_LOG_LEVEL=warn shows its log",
		strerror(-result));
}

static struct bpf_map *map_named(const struct accounting *accounting, const char *name)
{
	return bpf_object__find_map_by_name(accounting->object, name);
}

static struct bpf_program *program_named(const struct accounting *accounting, const char *name)
{
	return bpf_object__find_program_by_name(accounting->object, name);
}

static int load(struct accounting *accounting, const struct accounting_settings *settings,
		size_t cpus, size_t tasks)
{
	struct bpf_map *sides[] = { map_named(accounting, "tasks0"),
				    map_named(accounting, "tasks1") };
	struct bpf_map *waits[] = { map_named(accounting, "waits0"),
				    map_named(accounting, "waits1") };

	bpf_map__set_max_entries(map_named(accounting, "events"),
				 (__u32)cpus * ACCOUNTING_EVENTS(settings->counters));
	bpf_map__set_max_entries(map_named(accounting, "cpus"), (__u32)cpus);
	bpf_program__set_autoload(program_named(accounting, "on_move"), settings->by_cgroup);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		bpf_map__set_max_entries(sides[i], (__u32)tasks);
		bpf_map__set_value_size(sides[i], (__u32)accounting->task_size);
		bpf_map__set_max_entries(waits[i], settings->exits ? (__u32)tasks : 1);
	}

	int result = bpf_map__set_initial_value(map_named(accounting, ".rodata"), settings,
						sizeof(*settings));

	if (result || (result = bpf_object__load(accounting->object)))
		return result;
	accounting->events = bpf_map__fd(map_named(accounting, "events"));
	accounting->cpus = bpf_map__fd(map_named(accounting, "cpus"));
	accounting->removed_cgroups = bpf_map__fd(map_named(accounting, "removed_cgroups"));
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		accounting->tasks[i] = bpf_map__fd(sides[i]);
		accounting->waits[i] = bpf_map__fd(waits[i]);
	}
	accounting->command = bpf_program__fd(program_named(accounting, "on_command"));
	return 0;
}

/* Runs the BPF program on_command() on a CPU, or on the caller's CPU if `cpu` is -1. */
static int command(const struct accounting *accounting, int cpu,
		   enum accounting_operation operation, unsigned side)
{
	__u64 arguments[] = { operation, side };
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = arguments;
	options.ctx_size_in = sizeof(arguments);
	options.flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU;
	options.cpu = (__u32)MAX(cpu, 0);

	privilege_raise();

	int result = bpf_prog_test_run_opts(accounting->command, &options);

	privilege_lower();

	return result ? result : options.retval ? -EIO : 0;
}

static struct bpf_object *open_with(const void *image, const char *btf_path)
{
	struct bpf_object_open_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.btf_custom_path = btf_path;
	return bpf_object__open_mem(image, accounting_object_size, &options);
}

/* libbpf reads the file `btf` only when it loads the program, so it can be filled in later. */
static struct bpf_object *open_program(const void *image, int btf)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", btf);

	struct bpf_object *object = open_with(image, path);

	if (!object || btf_subset_write(KERNEL_BTF, bpf_object__btf(object), btf))
		return object;
	bpf_object__close(object);
	return open_with(image, NULL);
}

struct accounting *accounting_new(struct accounting_settings *settings, size_t cpus, size_t tasks,
				  struct error *error)
{
	if (!accounting_available(error))
		return NULL;

	struct accounting *accounting = xcalloc(1, sizeof(*accounting));
	/* libelf needs it aligned. */
	AUTO_FREE void *image = xmemdup(accounting_object, accounting_object_size);
	AUTO_CLOSE int btf = memfd_create("btf", MFD_CLOEXEC);

	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	accounting->counters = settings->counters;
	accounting->task_size = offsetof(struct accounting_task, sums.counters) +
				settings->counters * sizeof(struct accounting_counter);
	/* Entries are shorter than the struct, so leave room to read the last as a whole one. */
	accounting->batch =
		xcalloc(1, BATCH * accounting->task_size + sizeof(struct accounting_task));
	accounting->object = open_program(image, btf);

	privilege_raise();

	int result = accounting->object ? load(accounting, settings, cpus, tasks) : -errno;

	privilege_lower();

	if (!result && !(result = command(accounting, -1, ACCOUNTING_LEARN, 0)))
		return accounting;
	explain_failure(result, error);
	accounting_free(accounting);
	if (result != -EINVAL || settings->own_clocks)
		return NULL;
	settings->own_clocks = true;
	return accounting_new(settings, cpus, tasks, error);
}

bool accounting_attach(struct accounting *accounting, struct error *error)
{
	static const char *const programs[] = { "on_exit", "on_rmdir", "on_move", "on_switch" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		const struct bpf_program *program = program_named(accounting, programs[i]);

		if (!bpf_program__autoload(program))
			continue;
		privilege_raise();
		accounting->links[i] = bpf_program__attach(program);
		privilege_lower();
		/* A kernel without cgroups lacks that tracepoint. */
		if (!accounting->links[i] && !text_equal(programs[i], "on_rmdir"))
			return explain_failure(-errno, error);
	}
	return true;
}

void accounting_free(struct accounting *accounting)
{
	if (!accounting)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(accounting->links); i++)
		bpf_link__destroy(accounting->links[i]);
	bpf_object__close(accounting->object);
	free(accounting->batch);
	free(accounting);
}

int accounting_set_counter(struct accounting *accounting, int cpu, size_t counter, int fd)
{
	__u32 index = (__u32)((size_t)cpu * ACCOUNTING_EVENTS(accounting->counters) + counter);

	privilege_raise();

	int result = fd < 0 ? bpf_map_delete_elem(accounting->events, &index)
			    : bpf_map_update_elem(accounting->events, &index, &fd, BPF_ANY);

	privilege_lower();
	return result;
}

int accounting_run(struct accounting *accounting, int cpu, enum accounting_operation operation,
		   unsigned side, struct accounting_cpu *state)
{
	int result = command(accounting, cpu, operation, side);
	privilege_raise();

	int found = bpf_map_lookup_elem(accounting->cpus, &cpu, state);

	if (result == -ENXIO && !found) {
		state->side = side;
		memcpy(state->published, state->live, sizeof(state->published));
		bpf_map_update_elem(accounting->cpus, &cpu, state, BPF_ANY);
	}
	privilege_lower();
	return found ? found : result;
}

/*
 * Takes up to BATCH entries out of a map. `position` is 0 at first. Returns -ENOENT with the last.
 */
static int take_batch(int map, uint64_t *position, void *keys, void *values, __u32 *count)
{
	__u32 from = (__u32)*position, next = 0;

	*count = BATCH;
	privilege_raise();

	int result = bpf_map_lookup_and_delete_batch(map, *position ? &from : NULL, &next, keys,
						     values, count, NULL);

	privilege_lower();
	*position = next;
	*count = !result || result == -ENOENT ? *count : 0;
	return result;
}

int accounting_drain(struct accounting *accounting, unsigned side,
		     void (*take)(const struct accounting_task *task, void *context), void *context)
{
	struct accounting_key keys[BATCH];
	int result = 0;
	__u32 count;

	for (uint64_t position = 0; !result;) {
		result = take_batch(accounting->tasks[side], &position, keys, accounting->batch,
				    &count);
		for (size_t i = 0; i < count; i++)
			take((const void *)(accounting->batch + i * accounting->task_size),
			     context);
	}
	return result == -ENOENT ? 0 : result;
}

int accounting_drain_waits(struct accounting *accounting, unsigned side,
			   accounting_wait_taker *take, void *context)
{
	struct accounting_wait_key keys[BATCH];
	struct accounting_wait waits[BATCH];
	int result = 0;
	__u32 count;

	for (uint64_t position = 0; !result;) {
		result = take_batch(accounting->waits[side], &position, keys, waits, &count);
		for (size_t i = 0; i < count; i++)
			take(&keys[i], &waits[i], context);
	}
	return result == -ENOENT ? 0 : result;
}

bool accounting_find_removed_cgroup(struct accounting *accounting, bool v1, uint64_t id,
				    struct accounting_removed_cgroup *cgroup)
{
	struct accounting_cgroup_key key = { v1, id };

	privilege_raise();

	int result = bpf_map_lookup_elem(accounting->removed_cgroups, &key, cgroup);

	privilege_lower();
	return result == 0;
}

#else

bool accounting_available(struct error *error)
{
	return error_fail(
		error, "this pmtop was built without libbpf 1.0 or later, which -a needs; install "
		       "such a libbpf-dev and clang, and build it again");
}

struct accounting *accounting_new(UNUSED struct accounting_settings *settings, UNUSED size_t cpus,
				  UNUSED size_t tasks, struct error *error)
{
	accounting_available(error);
	return NULL;
}

/* accounting_new() always fails in this build, so the functions below are never called. */
bool accounting_attach(UNUSED struct accounting *accounting, struct error *error)
{
	return accounting_available(error);
}

void accounting_free(UNUSED struct accounting *accounting)
{
}

int accounting_set_counter(UNUSED struct accounting *accounting, UNUSED int cpu,
			   UNUSED size_t counter, UNUSED int fd)
{
	return -ENOSYS;
}

int accounting_run(UNUSED struct accounting *accounting, UNUSED int cpu,
		   UNUSED enum accounting_operation operation, UNUSED unsigned side,
		   UNUSED struct accounting_cpu *state)
{
	return -ENOSYS;
}

int accounting_drain(UNUSED struct accounting *accounting, UNUSED unsigned side,
		     UNUSED void (*take)(const struct accounting_task *task, void *context),
		     UNUSED void *context)
{
	return -ENOSYS;
}

int accounting_drain_waits(UNUSED struct accounting *accounting, UNUSED unsigned side,
			   UNUSED accounting_wait_taker *take, UNUSED void *context)
{
	return -ENOSYS;
}

bool accounting_find_removed_cgroup(UNUSED struct accounting *accounting, UNUSED bool v1,
				    UNUSED uint64_t id,
				    UNUSED struct accounting_removed_cgroup *cgroup)
{
	return false;
}

#endif
