#include "pmtop/profile/cpu_rings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/pmu/probe.h"
#include "pmtop/profile/ring_buffer.h"
#include "pmtop/sys/clock.h"

/* With its header page, what perf_event_mlock_kb gives each CPU by default. */
#define DATA_SIZE_MAX ((size_t)512 << 10)

#define FULL_SLACK 128 /* about a record */

void cpu_rings_conform(struct perf_event_attr *attr)
{
	attr->sample_type |= RECORD_SAMPLE_TYPE;
	attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void cpu_rings_close(struct cpu_rings *rings)
{
	for (size_t i = 0; i < rings->count; i++) {
		perf_unmap(rings->items[i].map, rings->data_size);
		perf_close(rings->items[i].fd);
	}
	free(rings->items);
	*rings = (struct cpu_rings){ 0 };
}

/* Returns 0 or -errno, with *mapping set if it was mmap that failed. */
static int open_all(struct cpu_rings *rings, const struct cpu_list *cpus, size_t size,
		    bool *mapping)
{
	union perf_attr attr = probe_dummy();

	cpu_rings_conform(&attr.fields);
	attr.fields.watermark = 1;
	attr.fields.wakeup_watermark = (uint32_t)size / 4;
	rings->data_size = size;
	for (size_t i = 0; i < cpus->count; i++) {
		struct cpu_ring ring = { cpus->items[i], perf_open(&attr, 0, cpus->items[i], -1),
					 NULL };
		int result = ring.fd < 0 ? ring.fd : perf_map(ring.fd, size, &ring.map);

		*mapping = ring.fd >= 0;
		if (result) {
			perf_close(ring.fd);
			return result;
		}
		APPEND(rings->items, rings->count, ring);
	}
	return cpus->count ? 0 : -ENODEV;
}

bool cpu_rings_open(struct cpu_rings *rings, struct error *error)
{
	struct cpu_list cpus = cpu_list_online();
	size_t size = DATA_SIZE_MAX;
	char limits[REASON_MAX];
	bool mapping = false;
	int result;

	*rings = (struct cpu_rings){ 0 };
	while ((result = open_all(rings, &cpus, size, &mapping)) && mapping &&
	       size > (size_t)getpagesize()) {
		cpu_rings_close(rings);
		size /= 2;
	}
	free(cpus.items);
	if (!result)
		return true;
	if (!mapping)
		return error_fail(error,
				  "cannot open a sample ring: %s; check ulimit -n and /sys, and "
				  "see: pmtop doctor",
				  strerror(-result));
	if (result != -EPERM)
		return error_fail(
			error,
			"cannot map a sample ring of even %zu KiB: %s; the address space (ulimit "
			"-v), vm.max_map_count or the memory cgroup is at its limit",
			size >> 10, strerror(-result));
	diagnose_locked_memory(limits, sizeof(limits));
	return error_fail(error,
			  "cannot lock a sample ring of even %zu KiB a CPU: %.*s; raise ulimit -l, "
			  "or run: sudo sysctl kernel.perf_event_mlock_kb=1024",
			  size >> 10, (int)strcspn(limits, ";"), limits);
}

struct batch {
	struct perf_record *records;
	size_t count;
};

static void keep(const struct perf_event_header *header, void *context)
{
	struct batch *batch = context;
	struct perf_record record;

	if (perf_record_decode(header, &record))
		APPEND(batch->records, batch->count, record);
}

void cpu_rings_drain(struct cpu_rings *rings, struct perf_record **records, size_t *count)
{
	struct batch batch = { *records, *count };

	for (size_t i = 0; i < rings->count; i++) {
		struct perf_event_mmap_page *page = rings->items[i].map;
		uint64_t used =
			__atomic_load_n(&page->data_head, __ATOMIC_RELAXED) - page->data_tail;

		/* No record of the loss comes if the target has since moved to another CPU. */
		rings->filled |= used + FULL_SLACK > rings->data_size;
		rings->damaged += !ring_buffer_drain(page, (char *)page + getpagesize(),
						     rings->data_size, keep, &batch);
	}
	*records = batch.records;
	*count = batch.count;
}
