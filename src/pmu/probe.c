#include "pmtop/pmu/probe.h"

#include <errno.h>

#include "pmtop/base/text.h"
#include "pmtop/sys/proc.h"

union perf_attr probe_dummy(void)
{
	union perf_attr attr = { .config3 = 0 };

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

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

/* These happen in the kernel, so in user mode they would read a false 0. */
static bool needs_kernel(const struct perf_event_attr *attr)
{
	return is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(attr, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static enum proc_counter stand_in(const struct encoding *encoding)
{
	const struct perf_event_attr *attr = &encoding->variants[0].attr.fields;

	if (is_clock(attr))
		return PROC_CPU_TIME;
	if (is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return PROC_SWITCHES;
	if (is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) && proc_has_migrations())
		return PROC_MIGRATIONS;
	/* /proc can't tell the modes apart. */
	if (encoding->scoped)
		return PROC_NONE;
	if (is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN))
		return PROC_MINOR_FAULTS;
	if (is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return PROC_MAJOR_FAULTS;
	return is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ? PROC_FAULTS : PROC_NONE;
}

static int open_in_scope(const struct encoding *encoding, struct variant *variant, bool user_only,
			 struct probe *probe)
{
	struct perf_event_attr *attr = &variant->attr.fields;
	bool may_narrow =
		!encoding->scoped && !needs_kernel(attr) && encoding->class != CLASS_OTHER;

	if (needs_kernel(attr))
		attr->exclude_kernel = 0;
	if (may_narrow && user_only)
		attr->exclude_kernel = attr->exclude_hv = 1;

	int result = probe_open(&variant->attr, 0, -1);

	if ((result == -EACCES || result == -EPERM) && may_narrow && !user_only) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		result = probe_open(&variant->attr, 0, -1);
		probe->restricted = result == 0;
	}
	if (result == -EINVAL && attr->exclude_guest) {
		attr->exclude_guest = 0;
		result = probe_open(&variant->attr, 0, -1);
	}
	return result;
}

static enum scope scope_of(const struct perf_event_attr *attr)
{
	/* The clocks run on in the kernel, whatever they are told. */
	if (is_clock(attr) || attr->exclude_user == attr->exclude_kernel)
		return SCOPE_ALL;
	return attr->exclude_kernel ? SCOPE_USER : SCOPE_KERNEL;
}

void probe_event(const struct pmus *pmus, struct encoding *encoding, bool user_only,
		 struct probe *probe)
{
	size_t opened = 0;

	*probe = (struct probe){ 0 };
	for (size_t i = 0; i < encoding->count; i++) {
		struct variant *variant = &encoding->variants[i];
		int result = open_in_scope(encoding, variant, user_only, probe);

		if (result)
			diagnose_refusal(pmus, encoding->class, variant, result, &probe->verdict);
		else
			encoding->variants[opened++] = *variant;
	}
	if (!opened) {
		probe->proc = stand_in(encoding);
		return;
	}
	encoding->count = opened;
	probe->verdict = (struct verdict){ .status = STATUS_OK };
	probe->scope = scope_of(&encoding->variants[0].attr.fields);
}
