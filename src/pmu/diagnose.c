#include "pmtop/pmu/diagnose.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/sys/self.h"

PRINTF_LIKE(3)
static void conclude(struct probe_result *probe_result, enum status status, const char *format, ...)
{
	va_list arguments;

	probe_result->status = status;
	va_start(arguments, format);
	vsnprintf(probe_result->reason, sizeof(probe_result->reason), format, arguments);
	va_end(arguments);
}

static bool file_contains(const char *path, const char *text)
{
	char content[8192];

	return pseudofile_read(path, content, sizeof(content)) == 0 && strstr(content, text);
}

int diagnose_paranoid(void)
{
	char text[32];

	if (pseudofile_read("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text)))
		return INT_MIN;
	return (int)strtol(text, NULL, 10);
}

bool diagnose_may_watch_others(void)
{
	return self_capable(CAP_PERFMON) || self_capable(CAP_SYS_ADMIN) ||
	       self_capable(CAP_SYS_PTRACE);
}

const char *diagnose_no_pmu(void)
{
	if (file_contains("/proc/cpuinfo", " hypervisor"))
		return "this VM has no PMU; enable its virtual PMU, or use bare metal";
	return "this machine has no PMU driver; in a VM, enable its virtual PMU";
}

static void diagnose_permission(const struct perf_event_attr *attr, int refusal,
				struct probe_result *probe_result)
{
	int paranoid = diagnose_paranoid();
	bool admin = self_capable(CAP_SYS_ADMIN), perfmon = self_capable(CAP_PERFMON);
	/* Capabilities held in a user namespace count for nothing here. */
	bool contained = (admin || perfmon) && !file_contains("/proc/self/uid_map", " 4294967295");

	if (contained)
		admin = perfmon = false;
	if (refusal != -EACCES && file_contains("/proc/self/status", "Seccomp:\t2"))
		conclude(probe_result, STATUS_DENIED,
			 "a seccomp filter blocks perf_event; start the container with: docker run "
			 "--cap-add PERFMON");
	else if (paranoid > 2 && !admin)
		conclude(probe_result, STATUS_DENIED,
			 "perf_event_paranoid is %d%s; run: sudo sysctl "
			 "kernel.perf_event_paranoid=%d",
			 paranoid, perfmon ? ", where CAP_PERFMON is not enough" : "",
			 attr->exclude_kernel ? 2 : 1);
	else if (paranoid > 1 && !attr->exclude_kernel && !admin && !perfmon)
		conclude(probe_result, STATUS_DENIED,
			 "perf_event_paranoid is 2, so kernel mode needs CAP_PERFMON; run: sudo "
			 "sysctl kernel.perf_event_paranoid=1");
	else if (!admin && !perfmon)
		conclude(probe_result, STATUS_DENIED, "it needs CAP_PERFMON%s; run: sudo pmtop",
			 contained ? " outside this user namespace" : "");
	else
		conclude(probe_result, STATUS_DENIED,
			 "the kernel refuses it even to a privileged user (%s); check lockdown, "
			 "SELinux and AppArmor in: sudo dmesg",
			 strerror(-refusal));
}

static const char *unsupported_reason(int refusal)
{
	switch (-refusal) {
	case ENOENT:
		return "this CPU or kernel has no such event; see: pmtop list events";
	case ENODEV:
		return "its PMU is absent, or its CPUs are offline; see: lscpu";
	case EOPNOTSUPP:
		return "its PMU lacks a feature that it asks for; drop its modifiers";
	case EINVAL:
		return "its PMU rejects this encoding; check its terms and modifiers";
	case ENOSPC:
		return "its PMU has no slot left; stop debuggers and other counting tools";
	case EBUSY:
		return "another program holds its PMU exclusively; stop that program";
	case E2BIG:
		return "this kernel is too old for one of its fields; drop config3";
	default:
		return NULL;
	}
}

void diagnose_refusal(const struct pmus *pmus, enum event_class class,
		      const struct variant *variant, int refusal, struct probe_result *probe_result)
{
	bool forbidden = refusal == -EACCES || refusal == -EPERM;

	if (refusal == -ENOSYS && diagnose_paranoid() == INT_MIN)
		conclude(probe_result, STATUS_UNSUPPORTED,
			 "this kernel has no perf_event; boot one with CONFIG_PERF_EVENTS");
	/* Permission is checked first, so a refusal hides that there is nothing to permit. */
	else if (class == CLASS_CORE && !pmus->cores)
		conclude(probe_result, STATUS_UNSUPPORTED, "%s", diagnose_no_pmu());
	else if (forbidden || refusal == -ENOSYS)
		diagnose_permission(&variant->attr.fields, refusal, probe_result);
	else if (refusal == -EMFILE || refusal == -ENFILE)
		conclude(probe_result, STATUS_OVER_BUDGET, "%s", status_reason(STATUS_OVER_BUDGET));
	else if (unsupported_reason(refusal))
		conclude(probe_result, STATUS_UNSUPPORTED, "%s", unsupported_reason(refusal));
	else
		conclude(probe_result, STATUS_LOST,
			 "the kernel failed to open it (%s); see: sudo dmesg", strerror(-refusal));
}

bool diagnose_locked_memory(char *out, size_t size)
{
	const uint64_t wanted_kb = 68; /* a ring of 64 KiB, and its header */
	struct cpu_list cpus = cpu_list_online();
	char text[32];

	pseudofile_read("/proc/sys/kernel/perf_event_mlock_kb", text, sizeof(text));

	uint64_t allowance_kb = strtoull(text, NULL, 10),
		 limit_kb = self_locked_memory_limit() >> 10;
	bool exempt = self_capable(CAP_IPC_LOCK) || diagnose_paranoid() == -1;
	bool enough = exempt || allowance_kb * cpus.count + limit_kb >= wanted_kb * cpus.count;

	free(cpus.items);
	if (exempt)
		text_copy(out, size, "no limit applies to sample rings");
	else
		snprintf(out, size,
			 "the locked-memory limit is %" PRIu64
			 " KiB a CPU (perf_event_mlock_kb, for all your programs) plus %" PRIu64
			 " KiB (ulimit -l)%s",
			 allowance_kb, limit_kb,
			 enough ? "" : "; run: sudo sysctl kernel.perf_event_mlock_kb=516");
	return enough;
}
