#include "pmtop/sys/credit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "pmtop/sys/privilege.h"

#define BATCH 256

/* Generated from credit.bpf.c. */
extern const char credit_object[];
extern const unsigned long credit_object_size;

struct credit {
	struct bpf_object *object;
	struct bpf_link *links[2];
	int events, cpus, tasks[2], command;
	size_t counters, task_size;
	char *batch;
};

bool credit_available(struct error *error)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0 ||
	       error_fail(error, "-a needs the kernel's BTF, and /sys/kernel/btf/vmlinux is "
				 "missing; boot a kernel with CONFIG_DEBUG_INFO_BTF, or drop -a");
}

static bool refused(int result, struct error *error)
{
	if (result == -EPERM)
		return error_fail(error, "-a needs CAP_BPF and CAP_PERFMON, with no seccomp filter "
					 "or lockdown against BPF; run: sudo pmtop -a");
	return error_fail(
		error,
		"the kernel refused the BPF program of -a (%s); it needs Linux 5.10, "
		"BPF_EVENTS and free descriptors, and LIBBPF_LOG_LEVEL=warn shows its log",
		strerror(-result));
}

static struct bpf_map *map_named(const struct credit *credit, const char *name)
{
	return bpf_object__find_map_by_name(credit->object, name);
}

static int load(struct credit *credit, const struct credit_settings *settings, size_t cpus,
		size_t tasks)
{
	struct bpf_map *sides[] = { map_named(credit, "tasks0"), map_named(credit, "tasks1") };

	bpf_map__set_max_entries(map_named(credit, "events"),
				 (__u32)cpus * CREDIT_EVENTS(settings->counters));
	bpf_map__set_max_entries(map_named(credit, "cpus"), (__u32)cpus);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		bpf_map__set_max_entries(sides[i], (__u32)tasks);
		bpf_map__set_value_size(sides[i], (__u32)credit->task_size);
	}

	int result = bpf_map__set_initial_value(map_named(credit, ".rodata"), settings,
						sizeof(*settings));

	if (result || (result = bpf_object__load(credit->object)))
		return result;
	credit->events = bpf_map__fd(map_named(credit, "events"));
	credit->cpus = bpf_map__fd(map_named(credit, "cpus"));
	credit->tasks[0] = bpf_map__fd(sides[0]);
	credit->tasks[1] = bpf_map__fd(sides[1]);
	credit->command =
		bpf_program__fd(bpf_object__find_program_by_name(credit->object, "on_command"));
	return 0;
}

/* On the caller's CPU if `cpu` is -1. */
static int command(const struct credit *credit, int cpu, enum credit_operation operation,
		   unsigned side)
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

	int result = bpf_prog_test_run_opts(credit->command, &options);

	privilege_lower();

	return result ? result : options.retval ? -EIO : 0;
}

struct credit *credit_new(struct credit_settings *settings, size_t cpus, size_t tasks,
			  struct error *error)
{
	if (!credit_available(error))
		return NULL;

	struct credit *credit = xcalloc(1, sizeof(*credit));
	void *image = xmemdup(credit_object, credit_object_size); /* aligned, as libelf wants */

	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	credit->counters = settings->counters;
	credit->task_size = offsetof(struct credit_task, sums.counters) +
			    settings->counters * sizeof(struct credit_counter);
	/* The last entry is handed out as a whole struct. */
	credit->batch = xcalloc(1, BATCH * credit->task_size + sizeof(struct credit_task));
	credit->object = bpf_object__open_mem(image, credit_object_size, NULL);

	privilege_raise();

	int result = credit->object ? load(credit, settings, cpus, tasks) : -errno;

	privilege_lower();

	free(image);
	if (!result && !(result = command(credit, -1, CREDIT_LEARN, 0)))
		return credit;
	refused(result, error);
	credit_free(credit);
	if (result != -EINVAL || settings->own_clocks)
		return NULL;
	settings->own_clocks = true;
	return credit_new(settings, cpus, tasks, error);
}

bool credit_attach(struct credit *credit, struct error *error)
{
	static const char *const programs[] = { "on_exit", "on_switch" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		privilege_raise();
		credit->links[i] = bpf_program__attach(
			bpf_object__find_program_by_name(credit->object, programs[i]));
		privilege_lower();
		if (!credit->links[i])
			return refused(-errno, error);
	}
	return true;
}

void credit_free(struct credit *credit)
{
	if (!credit)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(credit->links); i++)
		bpf_link__destroy(credit->links[i]);
	bpf_object__close(credit->object);
	free(credit->batch);
	free(credit);
}

int credit_set_counter(struct credit *credit, int cpu, size_t counter, int fd)
{
	__u32 index = (__u32)((size_t)cpu * CREDIT_EVENTS(credit->counters) + counter);

	privilege_raise();

	int result = fd < 0 ? bpf_map_delete_elem(credit->events, &index)
			    : bpf_map_update_elem(credit->events, &index, &fd, BPF_ANY);

	privilege_lower();
	return result;
}

int credit_run(struct credit *credit, int cpu, enum credit_operation operation, unsigned side,
	       struct credit_cpu *state)
{
	int result = command(credit, cpu, operation, side);
	privilege_raise();

	int found = bpf_map_lookup_elem(credit->cpus, &cpu, state);

	if (result == -ENXIO && !found) {
		state->side = side;
		memcpy(state->published, state->live, sizeof(state->published));
		bpf_map_update_elem(credit->cpus, &cpu, state, BPF_ANY);
	}
	privilege_lower();
	return found ? found : result;
}

int credit_drain(struct credit *credit, unsigned side,
		 void (*take)(const struct credit_task *task, void *context), void *context)
{
	struct credit_key keys[BATCH];
	__u32 position;
	int result = 0;

	for (__u32 *from = NULL; !result; from = &position) {
		__u32 count = BATCH;

		privilege_raise();
		result = bpf_map_lookup_and_delete_batch(credit->tasks[side], from, &position, keys,
							 credit->batch, &count, NULL);
		privilege_lower();
		for (size_t i = 0; (!result || result == -ENOENT) && i < count; i++)
			take((const void *)(credit->batch + i * credit->task_size), context);
	}
	return result == -ENOENT ? 0 : result;
}

#else

bool credit_available(struct error *error)
{
	return error_fail(error, "this pmtop was built without libbpf, which -a needs; install "
				 "libbpf-dev and clang, and build it again");
}

struct credit *credit_new(UNUSED struct credit_settings *settings, UNUSED size_t cpus,
			  UNUSED size_t tasks, struct error *error)
{
	credit_available(error);
	return NULL;
}

/* With no credit to pass, nothing can call the rest. */
bool credit_attach(UNUSED struct credit *credit, struct error *error)
{
	return credit_available(error);
}

void credit_free(UNUSED struct credit *credit)
{
}

int credit_set_counter(UNUSED struct credit *credit, UNUSED int cpu, UNUSED size_t counter,
		       UNUSED int fd)
{
	return -ENOSYS;
}

int credit_run(UNUSED struct credit *credit, UNUSED int cpu, UNUSED enum credit_operation operation,
	       UNUSED unsigned side, UNUSED struct credit_cpu *state)
{
	return -ENOSYS;
}

int credit_drain(UNUSED struct credit *credit, UNUSED unsigned side,
		 UNUSED void (*take)(const struct credit_task *task, void *context),
		 UNUSED void *context)
{
	return -ENOSYS;
}

#endif
