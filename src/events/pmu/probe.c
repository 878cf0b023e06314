#include "pmtop/events/pmu/probe.h"

#include <errno.h>

#include "events/pmu/topdown.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/trial.h"
#include "pmtop/linux/cgroup_mounts.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"

#define PROBE_SAMPLE_PERIOD 100000000

union perf_attr probe_dummy(void)
{
	union perf_attr attr = PERF_ATTR_ZERO;

	attr.fields = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_DUMMY,
						.exclude_kernel = 1,
						.exclude_hv = 1 };
	return attr;
}

int probe_open(const union perf_attr *attr, pid_t tid, int cpu)
{
	union perf_attr disabled = *attr;

	disabled.fields.disabled = 1;

	int fd = perf_open(&disabled, tid, cpu, -1);

	perf_close(fd);
	return MIN(fd, 0);
}

static void refuse(struct probe *probe, const char *reason)
{
	probe->result.status = STATUS_UNSUPPORTED;
	text_copy(probe->result.reason, sizeof(probe->result.reason), reason);
}

static enum proc_counter proc_fallback(const struct encoding *encoding)
{
	const struct perf_event_attr *attr = &encoding->variants[0].attr.fields;

	if (perf_is_clock(attr))
		return PROC_CPU_TIME;
	if (attr->type != PERF_TYPE_SOFTWARE)
		return PROC_NONE;
	if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		return PROC_SWITCHES;
	if (attr->config == PERF_COUNT_SW_CPU_MIGRATIONS && proc_has_migrations())
		return PROC_MIGRATIONS;
	/* /proc doesn't separate faults in user mode from those in kernel mode. */
	if (encoding->scoped)
		return PROC_NONE;
	if (attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN)
		return PROC_MINOR_FAULTS;
	if (attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ)
		return PROC_MAJOR_FAULTS;
	return attr->config == PERF_COUNT_SW_PAGE_FAULTS ? PROC_FAULTS : PROC_NONE;
}

static int open_variant(const struct variant *variant)
{
	if (variant->pmu && variant->pmu->machine_wide)
		return probe_open(&variant->attr, -1,
				  variant->pmu->cpus.count ? variant->pmu->cpus.items[0] : 0);
	if (!variant->under_slots)
		return probe_open(&variant->attr, 0, -1);

	union perf_attr slots = variant->attr;

	slots.fields.config = SLOTS_CONFIG;
	slots.fields.disabled = 1;

	int leader = perf_open(&slots, 0, -1, -1);
	int member = leader < 0 ? leader : perf_open(&variant->attr, 0, -1, leader);

	perf_close(member);
	perf_close(leader);
	return MIN(member, 0);
}

static int open_in_scope(const struct pmus *pmus, const struct encoding *encoding,
			 struct variant *variant, bool user_only, struct probe *probe)
{
	struct perf_event_attr *attr = &variant->attr.fields;
	bool may_exclude_kernel =
		!encoding->scoped && !encoding->kernel_only &&
		(encoding->class == CLASS_CORE || encoding->class == CLASS_SOFTWARE);

	if (encoding->kernel_only)
		attr->exclude_kernel = 0;
	if (may_exclude_kernel && user_only)
		attr->exclude_kernel = attr->exclude_hv = 1;

	int result = open_variant(variant);

	if ((result == -EACCES || result == -EPERM) && may_exclude_kernel && !user_only) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		result = open_variant(variant);
		probe->restricted = result != -EACCES && result != -EPERM;
	}
	if (result == -ENOENT && encode_native(pmus, variant))
		result = open_variant(variant);
	/* Some core PMUs require exclude_guest, and most other PMUs reject it. */
	if ((result == -EINVAL || result == -EOPNOTSUPP) &&
	    (attr->exclude_guest || (encoding->class == CLASS_CORE && !encoding->guests_chosen))) {
		attr->exclude_guest = !attr->exclude_guest;
		result = open_variant(variant);
		probe->host_only |= !result && attr->exclude_guest;
	}
	return result;
}

/* Returns whether the variant can be counted. If not, the probe's result says why. */
static bool try_variant(const struct pmus *pmus, const struct encoding *encoding,
			struct variant *variant, const struct probe_options *options,
			struct probe *probe)
{
	int result = open_in_scope(pmus, encoding, variant, options->user_only, probe);

	if (options->sampling && (result == -EINVAL || result == -EOPNOTSUPP))
		refuse(probe, "its PMU can't sample it; count it without profiling");
	else if (result)
		diagnose_refusal(pmus, encoding->class, variant, result, &probe->result);
	else if (encoding->class == CLASS_CORE &&
		 trial_never_counts(pmus, variant, options->nonzero))
		refuse(probe,
		       "it opens, but counted nothing in a trial, so the hypervisor filters it or "
		       "the CPU lacks it; use a VM with a full PMU, or bare metal");
	else
		return true;
	return false;
}

/* Like try_variant(), but uses ordinary events in place of Intel's PERF_METRICS if they work. */
static bool choose_variant(const struct pmus *pmus, const struct encoding *encoding,
			   struct variant *variant, const struct probe_options *options,
			   struct probe *probe)
{
	struct variant ordinary = *variant;
	struct probe_options strict = *options;

	if (variant->pmu && variant->pmu->offline) {
		probe->offline++;
		if (probe->result.status == STATUS_OK)
			diagnose_refusal(pmus, encoding->class, variant, -ENODEV, &probe->result);
		return false;
	}
	probe->slots |= variant->under_slots;
	if (!variant->pmu || !topdown_use_ordinary_events(&ordinary))
		return try_variant(pmus, encoding, variant, options, probe);
	probe->slots = strict.nonzero = true;
	if (try_variant(pmus, encoding, &ordinary, &strict, probe)) {
		*variant = ordinary;
		return true;
	}

	struct probe_result first = probe->result;
	char text[64];
	bool works = pmu_read(variant->pmu->name, "events", "slots", text, sizeof(text)) &&
		     try_variant(pmus, encoding, variant, &strict, probe);

	probe->result = first;
	return works;
}

static enum scope scope_of(const struct perf_event_attr *attr)
{
	/* The clock events count time in the kernel too, whatever their exclude flags say. */
	if (perf_is_clock(attr) || attr->exclude_user == attr->exclude_kernel)
		return SCOPE_ALL;
	return attr->exclude_kernel ? SCOPE_USER : SCOPE_KERNEL;
}

/* Why it can't be read; or NULL. */
static const char *account_obstacle(enum account account, const struct probe_options *options)
{
	if (options->sampling)
		return "the kernel only adds it up, so it can't be sampled; "
		       "for where threads wait, use --off-cpu";
	if (options->cpus && account != ACCOUNT_DURATION)
		return "the kernel keeps it for tasks, and not by CPU; count without -C and -A";
	if (ACCOUNT_BIT(account) & ACCOUNTS_BY_THREAD && !proc_thread_has("schedstat"))
		return "/proc has no schedstat files; boot a kernel with CONFIG_SCHED_INFO";
	if (ACCOUNT_BIT(account) & ACCOUNTS_IO && !proc_thread_has("io"))
		return "/proc has no io files; boot a kernel with CONFIG_TASK_IO_ACCOUNTING";
	if (account == ACCOUNT_THROTTLED && !cgroup_mount_find("cpu") && !cgroup_mount_find(NULL))
		return "no cgroup file system is mounted; mount one at /sys/fs/cgroup";
	return NULL;
}

void probe_event(const struct pmus *pmus, struct encoding *encoding,
		 const struct probe_options *options, struct probe *probe)
{
	size_t opened = 0;

	*probe = (struct probe){ .result = encoding->open_error };
	if (encoding->account) {
		const char *obstacle = account_obstacle(encoding->account, options);

		if (obstacle)
			refuse(probe, obstacle);
		return;
	}
	if (encoding->class == CLASS_MACHINE && !options->machine &&
	    probe->result.status == STATUS_OK)
		refuse(probe, "its PMU counts for the whole machine, not per task; use -a");
	if (probe->result.status != STATUS_OK)
		return;
	for (size_t i = 0; options->sampling && i < encoding->count; i++)
		encoding->variants[i].attr.fields.sample_period = PROBE_SAMPLE_PERIOD;
	for (size_t i = 0; i < encoding->count; i++)
		if (choose_variant(pmus, encoding, &encoding->variants[i], options, probe))
			encoding->variants[opened++] = encoding->variants[i];
	if (!opened) {
		probe->proc =
			options->sampling || options->machine ? PROC_NONE : proc_fallback(encoding);
		probe->restricted = false;
		return;
	}
	encoding->count = opened;
	probe->result = (struct probe_result){ .status = STATUS_OK };
	probe->scope = scope_of(&encoding->variants[0].attr.fields);
}

void probe_spec(const struct pmus *pmus, const char *spec, const struct probe_options *options,
		struct encoding *encoding, struct probe *probe)
{
	struct error error;

	*probe = (struct probe){ 0 };
	if (encode_event(pmus, spec, encoding, &error))
		probe_event(pmus, encoding, options, probe);
	else
		refuse(probe, error.text);
}
