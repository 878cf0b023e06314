#include "pmtop/linux/bpf/accounting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "linux/bpf/program.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define BATCH 256

PROGRAM_DECLARE(accounting);

struct accounting {
	struct program *program;
	int events, cpus, tasks[2], waits[2], removed_cgroups, blame_rule;
	struct accounting_blame blame;
	size_t counters, task_size;
	char *drained;
	struct place {
		uint64_t ids, start_ns;
		size_t index;
	} * order;
	size_t capacity; /* of those two */
};

bool accounting_available(struct error *error)
{
	int result = program_support();

	if (result == -ENOSYS)
		return error_fail(
			error,
			"this pmtop was built without libbpf 1.0 or later, which -a needs; install "
			"such a libbpf-dev and clang, and build it again");
	return !result ||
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

static int load(struct accounting *accounting, const struct accounting_settings *settings,
		size_t cpus, size_t tasks)
{
	static const char *const sides[] = { "tasks0", "tasks1" };
	static const char *const waits[] = { "waits0", "waits1" };
	struct program *program = accounting->program;

	program_size_map(program, "events", cpus * ACCOUNTING_EVENTS(settings->counters), 0);
	program_size_map(program, "cpus", cpus, 0);
	if (!settings->by_cgroup)
		program_leave_out(program, "on_move");
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		program_size_map(program, sides[i], tasks, accounting->task_size);
		program_size_map(program, waits[i], settings->exits ? tasks : 1, 0);
	}

	int result = program_load(program, settings, sizeof(*settings));

	if (result)
		return result;
	accounting->events = program_map(program, "events");
	accounting->cpus = program_map(program, "cpus");
	accounting->blame_rule = program_map(program, "blame_rule");
	accounting->removed_cgroups = program_map(program, "removed_cgroups");
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		accounting->tasks[i] = program_map(program, sides[i]);
		accounting->waits[i] = program_map(program, waits[i]);
	}
	return 0;
}

/* Runs the BPF program on_command() on a CPU, or on the caller's CPU if `cpu` is -1. */
static int command(const struct accounting *accounting, int cpu,
		   enum accounting_operation operation, unsigned side)
{
	uint64_t arguments[] = { operation, side };

	return program_run(accounting->program, "on_command", cpu, arguments,
			   ARRAY_SIZE(arguments));
}

struct accounting *accounting_new(struct accounting_settings *settings, size_t cpus, size_t tasks,
				  struct error *error)
{
	if (!accounting_available(error))
		return NULL;

	struct accounting *accounting = xcalloc(1, sizeof(*accounting));

	accounting->counters = settings->counters;
	accounting->task_size = offsetof(struct accounting_task, sums.counters) +
				settings->counters * sizeof(struct accounting_counter);
	accounting->program = PROGRAM_OPEN(accounting);

	int result = accounting->program ? load(accounting, settings, cpus, tasks) : -errno;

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
	static const char *const functions[] = { "on_exit", "on_rmdir", "on_move", "on_switch" };

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		int result = program_attach(accounting->program, functions[i]);

		/* A kernel without cgroups lacks that tracepoint. */
		if (result && !text_equal(functions[i], "on_rmdir"))
			return explain_failure(result, error);
	}
	return true;
}

void accounting_free(struct accounting *accounting)
{
	if (!accounting)
		return;
	program_free(accounting->program);
	free(accounting->drained);
	free(accounting->order);
	free(accounting);
}

int accounting_set_counter(struct accounting *accounting, int cpu, size_t counter, int fd)
{
	__u32 index = (__u32)((size_t)cpu * ACCOUNTING_EVENTS(accounting->counters) + counter);

	return fd < 0 ? program_map_delete(accounting->events, &index)
		      : program_map_update(accounting->events, &index, &fd);
}

int accounting_run(struct accounting *accounting, int cpu, enum accounting_operation operation,
		   unsigned side, struct accounting_cpu *state)
{
	int result = command(accounting, cpu, operation, side);
	int found = program_map_lookup(accounting->cpus, &cpu, state);

	if (result == -ENXIO && !found) {
		state->side = side;
		memcpy(state->published, state->live, sizeof(state->published));
		program_map_update(accounting->cpus, &cpu, state);
	}
	return found ? found : result;
}

void accounting_blame_after(struct accounting *accounting, uint64_t ns)
{
	uint32_t zero = 0;

	if (!ns && !accounting->blame.after_ns)
		return;
	accounting->blame = (struct accounting_blame){ accounting->blame.interval + 1, ns };
	program_map_update(accounting->blame_rule, &zero, &accounting->blame);
}

/* Takes up to BATCH entries out of a map. */
static int take_batch(int map, uint64_t *position, void *keys, void *values, uint32_t *count)
{
	*count = BATCH;
	return program_map_batch(map, true, position, keys, values, count);
}

static const struct accounting_task *task_at(const struct accounting *accounting, size_t index)
{
	return (const void *)(accounting->drained + index * accounting->task_size);
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return a->ids != b->ids ? COMPARE(a->ids, b->ids) : COMPARE(a->start_ns, b->start_ns);
}

static void make_room(struct accounting *accounting, size_t count)
{
	if (count <= accounting->capacity)
		return;
	accounting->capacity = count;
	/* Entries are shorter than the struct, so leave room to read the last as a whole one. */
	accounting->drained =
		xresize(accounting->drained, 1,
			count * accounting->task_size + sizeof(struct accounting_task));
	accounting->order = xresize(accounting->order, count, sizeof(*accounting->order));
}

int accounting_drain(struct accounting *accounting, unsigned side, size_t *count)
{
	struct accounting_key keys[BATCH];
	int result = 0;
	uint32_t taken;

	*count = 0;
	for (uint64_t position = 0; !result; *count += taken) {
		make_room(accounting, *count + BATCH);
		result = take_batch(accounting->tasks[side], &position, keys,
				    accounting->drained + *count * accounting->task_size, &taken);
		for (size_t i = *count; i < *count + taken; i++) {
			const struct accounting_identity *who = &task_at(accounting, i)->who;

			accounting->order[i] = (struct place){ (uint64_t)who->pid << 32 | who->tid,
							       who->start_ns, i };
		}
	}
	sort_array(accounting->order, *count, sizeof(*accounting->order), compare_places);
	return result == -ENOENT ? 0 : result;
}

const struct accounting_task *accounting_drained(const struct accounting *accounting, size_t index)
{
	return task_at(accounting, accounting->order[index].index);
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

	return !program_map_lookup(accounting->removed_cgroups, &key, cgroup);
}
