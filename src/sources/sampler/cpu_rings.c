#include "sources/sampler/cpu_rings.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/events/pmu/probe.h"
#include "pmtop/symbols/registers.h"

/* With its header page, what perf_event_mlock_kb gives each CPU by default. */
#define DATA_SIZE ((size_t)512 << 10)
#define STACKS_DATA_SIZE ((size_t)2 << 20) /* tried first; twice that for many events or bursts */
#define ALL_RINGS_MAX ((size_t)64 << 20)

/* As much of each stack is copied as leaves a ring room for this many samples. */
#define SAMPLES_IN_RING 32
#define STACK_SIZE_MIN ((size_t)8 << 10)
#define STACK_SIZE_MAX ((size_t)32 << 10)
#define FULL_SLACK 128 /* about a record without stacks */

static void share_records(struct perf_event_attr *attr)
{
	attr->sample_type |= RECORD_SAMPLE_TYPE;
	attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void cpu_rings_conform(const struct cpu_rings *rings, struct perf_event_attr *attr)
{
	share_records(attr);
	if (!rings->stack_size)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_user = !SAMPLED_REGISTERS;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (SAMPLED_REGISTERS) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = SAMPLED_REGISTERS;
		attr->sample_stack_user = (uint32_t)rings->stack_size;
	}
}

static void stop_watching(struct cpu_rings *rings)
{
	for (size_t i = 0; i < rings->count; i++) {
		perf_close(rings->items[i].watcher);
		rings->items[i].watcher = -1;
	}
}

void cpu_rings_close(struct cpu_rings *rings)
{
	stop_watching(rings);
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

	share_records(&attr.fields);
	attr.fields.watermark = 1;
	attr.fields.wakeup_watermark = (uint32_t)size / 4;
	rings->data_size = size;
	for (size_t i = 0; i < cpus->count; i++) {
		struct cpu_ring ring = { cpus->items[i], perf_open(&attr, 0, cpus->items[i], -1),
					 NULL, -1 };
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

static size_t first_size(bool stacks, bool busy, size_t cpus)
{
	size_t size = !stacks ? DATA_SIZE : busy ? 2 * STACKS_DATA_SIZE : STACKS_DATA_SIZE;

	while (size > DATA_SIZE && size * cpus > ALL_RINGS_MAX)
		size /= 2;
	return size;
}

bool cpu_rings_open(struct cpu_rings *rings, bool stacks, bool busy, struct error *error)
{
	struct cpu_list cpus = cpu_list_online();
	size_t size = first_size(stacks, busy, cpus.count);
	size_t smallest = MAX((size_t)getpagesize(), stacks ? 4 * STACK_SIZE_MIN : 0);
	char limits[REASON_MAX];
	bool mapping = false;
	int result;

	*rings = (struct cpu_rings){ 0 };
	while ((result = open_all(rings, &cpus, size, &mapping)) && mapping && size > smallest) {
		cpu_rings_close(rings);
		size /= 2;
	}
	free(cpus.items);
	if (stacks)
		rings->stack_size =
			MIN(MAX(size / SAMPLES_IN_RING, STACK_SIZE_MIN), STACK_SIZE_MAX);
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
			  "or run: %ssysctl kernel.perf_event_mlock_kb=1024",
			  size >> 10, (int)strcspn(limits, ";"), limits, advice_sudo());
}

/* Only an event on a whole CPU hears of what other processes load. */
bool cpu_rings_watch_kernel(struct cpu_rings *rings)
{
	union perf_attr attr = probe_dummy();

	share_records(&attr.fields);
	attr.fields.ksymbol = 1;
	attr.fields.disabled = 0;
	for (size_t i = 0; i < rings->count; i++) {
		struct cpu_ring *ring = &rings->items[i];

		ring->watcher = perf_open(&attr, -1, ring->cpu, -1);
		if (ring->watcher >= 0 && !perf_redirect(ring->watcher, ring->fd))
			continue;
		stop_watching(rings);
		return false;
	}
	return true;
}

static void copy_out(void *out, const char *data, size_t size, uint64_t position, size_t length)
{
	size_t start = (size_t)(position & (size - 1)), first = MIN(length, size - start);

	memcpy(out, data + start, first);
	memcpy((char *)out + first, data, length - first);
}

static void drain_ring(const struct cpu_rings *rings, struct perf_event_mmap_page *page,
		       struct record_batch *batch)
{
	const char *data = (char *)page + getpagesize();
	size_t size = rings->data_size;
	/* Acquire: the records must not be read before the head that covers them. */
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	struct perf_record record;
	union {
		struct perf_event_header header;
		uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
	} copy;

	/* No record of the loss comes if the target has since moved to another CPU. */
	batch->filled |= head - tail + FULL_SLACK + rings->stack_size > size;
	while (head - tail >= sizeof(copy.header) && head - tail <= size) {
		copy_out(&copy, data, size, tail, sizeof(copy.header));
		if (copy.header.size < sizeof(copy.header) || copy.header.size > head - tail)
			break;

		size_t start = (size_t)(tail & (size - 1));
		bool in_place = start + copy.header.size <= size && start % sizeof(uint64_t) == 0;

		if (!in_place)
			copy_out(&copy, data, size, tail, copy.header.size);
		tail += copy.header.size;
		if (!perf_record_decode(in_place ? (const void *)(data + start) : &copy.header,
					rings->stack_size, &record))
			continue;
		APPEND(batch->records, batch->count, record);
		batch->bytes += sizeof(record) + (record.stacks ? record.stacks->size : 0);
	}
	/* Release: the kernel must not overwrite them before they have been read. */
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
	batch->damaged += tail != head;
}

void cpu_rings_drain(const struct cpu_rings *rings, struct record_batch *batch)
{
	for (size_t i = 0; i < rings->count; i++)
		drain_ring(rings, rings->items[i].map, batch);
}
