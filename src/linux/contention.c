#include "pmtop/linux/contention.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "linux/cgroup_file.h"
#include "pmtop/linux/pseudofile.h"

int contention_throttling(const char *path, struct cgroup_throttling *throttling)
{
	const struct cgroup_mount *v1 = cgroup_mount_find("cpu");
	char text[1024];
	int result = cgroup_file_read(v1 ? v1 : cgroup_mount_find(NULL), path, "cpu.stat", text,
				      sizeof(text));

	throttling->periods = cgroup_file_value(text, "nr_throttled");
	throttling->ns = v1 ? cgroup_file_value(text, "throttled_time")
			    : cgroup_file_value(text, "throttled_usec") * NS_PER_US;
	return result;
}

struct cgroup_quota contention_quota(const char *path)
{
	const struct cgroup_mount *v1 = cgroup_mount_find("cpu");
	char text[64], *period;

	/* No limit is -1 in v1, and "max" in v2. */
	cgroup_file_read(v1 ? v1 : cgroup_mount_find(NULL), path,
			 v1 ? "cpu.cfs_quota_us" : "cpu.max", text, sizeof(text));

	long long quota = strtoll(text, &period, 10);

	if (v1) {
		cgroup_file_read(v1, path, "cpu.cfs_period_us", text, sizeof(text));
		period = text;
	}
	return quota > 0 ? (struct cgroup_quota){ (uint64_t)quota, strtoull(period, NULL, 10) }
			 : (struct cgroup_quota){ 0 };
}

/* Each file starts with: some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS */
struct pressure contention_pressure(const char *path)
{
	struct pressure pressure = { .known = true };

	for (enum resource i = 0; pressure.known && i < RESOURCE_COUNT; i++) {
		char name[32], text[256];

		snprintf(name, sizeof(name), path ? "%s.pressure" : "/proc/pressure/%s",
			 resource_name(i));
		if (path)
			cgroup_file_read(cgroup_mount_find(NULL), path, name, text, sizeof(text));
		else
			pseudofile_read(name, text, sizeof(text));

		const char *total = strstr(text, "total=");

		pressure.known = total;
		pressure.some_ns[i] =
			total ? strtoull(total + strlen("total="), NULL, 10) * NS_PER_US : 0;
	}
	return pressure;
}
