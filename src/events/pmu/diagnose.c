#include "pmtop/events/pmu/diagnose.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/self.h"

PRINTF_LIKE(3)
static void set_result(struct probe_result *result, enum status status, const char *format, ...)
{
	va_list arguments;

	result->status = status;
	va_start(arguments, format);
	vsnprintf(result->reason, sizeof(result->reason), format, arguments);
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

/* One line on why a machine has no core PMU. */
static const char *diagnose_no_pmu(void)
{
	if (file_contains("/proc/cpuinfo", " hypervisor"))
		return "this VM has no PMU; enable its virtual PMU, or use bare metal";
	return "this machine has no PMU driver; in a VM, enable its virtual PMU";
}

static void diagnose_permission(const struct variant *variant, int open_error,
				struct probe_result *result)
{
	const struct perf_event_attr *attr = &variant->attr.fields;
	int paranoid = diagnose_paranoid();
	bool admin = self_capable(CAP_SYS_ADMIN), perfmon = self_capable(CAP_PERFMON);
	/* perf_event ignores capabilities that are held only in a user namespace. */
	bool in_user_namespace =
		(admin || perfmon) && !file_contains("/proc/self/uid_map", " 4294967295");

	if (in_user_namespace)
		admin = perfmon = false;
	if (open_error != -EACCES && file_contains("/proc/self/status", "Seccomp:\t2"))
		set_result(
			result, STATUS_DENIED,
			"a seccomp filter blocks perf_event; start the container with: docker run "
			"--cap-add PERFMON");
	else if (variant->attr.uprobe_path[0] && !admin)
		set_result(result, STATUS_DENIED, "a uprobe needs root; %s",
			   advice_gain_privilege("run: sudo pmtop"));
	else if (paranoid > 2 && !admin)
		set_result(result, STATUS_DENIED,
			   "perf_event_paranoid is %d%s; run: %ssysctl "
			   "kernel.perf_event_paranoid=%d",
			   paranoid, perfmon ? ", where CAP_PERFMON is not enough" : "",
			   advice_sudo(), attr->exclude_kernel ? 2 : 1);
	else if (paranoid > 1 && !attr->exclude_kernel && !admin && !perfmon)
		set_result(result, STATUS_DENIED,
			   "perf_event_paranoid is 2, so kernel mode needs CAP_PERFMON; run: "
			   "%ssysctl kernel.perf_event_paranoid=1",
			   advice_sudo());
	else if (!admin && !perfmon)
		set_result(result, STATUS_DENIED, "it needs CAP_PERFMON%s; %s",
			   in_user_namespace ? " outside this user namespace" : "",
			   advice_gain_privilege("run: sudo pmtop"));
	else
		set_result(result, STATUS_DENIED,
			   "the kernel refuses it even to a privileged user (%s); check lockdown, "
			   "SELinux and AppArmor in: %sdmesg",
			   strerror(-open_error), advice_sudo());
}

/* By errno. */
static const char *const unsupported_reasons[] = {
	[ENOENT] = "this CPU or kernel has no such event; see: pmtop list events",
	[ENODEV] = "its PMU is absent, or its CPUs are offline; see: lscpu",
	[EOPNOTSUPP] = "its PMU lacks a feature that it asks for; drop its modifiers",
	[EINVAL] = "its PMU rejects this encoding; check its terms and modifiers",
	[EBADMSG] = ("the kernel refuses its filter; check that against the fields in "
		     "/sys/kernel/tracing/events/SYSTEM/EVENT/format"),
	[ENOSPC] = "its PMU has no slot left; stop debuggers and other counting tools",
	[EBUSY] = "another program holds its PMU exclusively; stop that program",
	[E2BIG] = "this kernel is too old for one of its fields; drop config3",
};

void diagnose_refusal(const struct pmus *pmus, enum event_class class,
		      const struct variant *variant, int open_error, struct probe_result *result)
{
	bool forbidden = open_error == -EACCES || open_error == -EPERM;

	if (open_error == -ENOSYS && diagnose_paranoid() == INT_MIN)
		set_result(result, STATUS_UNSUPPORTED,
			   "this kernel has no perf_event; boot one with CONFIG_PERF_EVENTS");
	/*
	 * The kernel checks permission first, so a permission error can hide that there is no PMU.
	 */
	else if (class == CLASS_CORE && !pmus->cores)
		set_result(result, STATUS_UNSUPPORTED, "%s", diagnose_no_pmu());
	else if (forbidden || open_error == -ENOSYS)
		diagnose_permission(variant, open_error, result);
	else if (open_error == -EMFILE || open_error == -ENFILE)
		set_result(result, STATUS_OVER_BUDGET, "%s", status_reason(STATUS_OVER_BUDGET));
	else if ((size_t)-open_error < ARRAY_SIZE(unsupported_reasons) &&
		 unsupported_reasons[-open_error])
		set_result(result, STATUS_UNSUPPORTED, "%s", unsupported_reasons[-open_error]);
	else
		set_result(result, STATUS_LOST, "the kernel failed to open it (%s); see: %sdmesg",
			   strerror(-open_error), advice_sudo());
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
			 " KiB (ulimit -l)",
			 allowance_kb, limit_kb);
	if (!enough)
		text_append(out, size, "; run: %ssysctl kernel.perf_event_mlock_kb=516",
			    advice_sudo());
	return enough;
}
