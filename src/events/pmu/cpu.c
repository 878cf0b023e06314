#include "pmtop/events/pmu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/pseudofile.h"

static const char *field(const char *cpuinfo, const char *key)
{
	const char *line = strstr(cpuinfo, key), *colon = line ? strchr(line, ':') : NULL;

	return colon ? colon + 1 + strspn(colon + 1, " ") : "";
}

static unsigned long number(const char *cpuinfo, const char *key)
{
	return strtoul(field(cpuinfo, key), NULL, 0);
}

void cpu_read_id(char out[CPU_ID_MAX])
{
	char text[4096];

	pseudofile_read("/proc/cpuinfo", text, sizeof(text));

	const char *vendor = field(text, "vendor_id");

	if (*vendor)
		snprintf(out, CPU_ID_MAX, "%.*s-%lu-%lX-%lX", (int)strcspn(vendor, "\n"), vendor,
			 number(text, "cpu family"), number(text, "\nmodel\t"),
			 number(text, "\nstepping"));
	else if (*field(text, "CPU implementer"))
		snprintf(out, CPU_ID_MAX, "0x%02lx-0x%03lx-r%lup%lu",
			 number(text, "CPU implementer"), number(text, "CPU part"),
			 number(text, "CPU variant"), number(text, "CPU revision"));
	else
		text_copy(out, CPU_ID_MAX, "unknown");
	text_clean(out);
}

static bool switch_is_on(const char *path)
{
	char text[16];

	return !pseudofile_read(path, text, sizeof(text)) && *text == '1';
}

bool cpu_smt_active(void)
{
	return switch_is_on("/sys/devices/system/cpu/smt/active");
}

bool cpu_watchdog_on(void)
{
	return switch_is_on("/proc/sys/kernel/nmi_watchdog");
}
