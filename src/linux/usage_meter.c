#include "pmtop/linux/usage_meter.h"

#include <ctype.h>
#include <stdlib.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/contention.h"
#include "pmtop/linux/pseudofile.h"

#define STAT_SIZE_MAX (4 << 20)

struct cpu_ticks {
	uint64_t ticks[CPU_STATE_COUNT];
	unsigned read_in; /* the number of the reading that they are from, or 0 */
	uint8_t core_type;
};

struct usage_meter {
	struct cpu_ticks *cpus; /* by number */
	size_t cpu_count;
	unsigned readings;
	struct pressure pressure;
	char core_labels[CORE_TYPES_MAX][CORE_LABEL_SIZE];
	uint8_t core_types;
	char *text; /* of /proc/stat */
	size_t size;
};

struct usage_meter *usage_meter_new(void)
{
	return xmemdup(&(struct usage_meter){ .readings = 1, .size = 4096 },
		       sizeof(struct usage_meter));
}

void usage_meter_free(struct usage_meter *self)
{
	if (!self)
		return;
	free(self->cpus);
	free(self->text);
	free(self);
}

static struct cpu_ticks *ticks_of(struct usage_meter *self, uint16_t cpu)
{
	while (self->cpu_count <= cpu)
		APPEND(self->cpus, self->cpu_count, (struct cpu_ticks){ 0 });
	return &self->cpus[cpu];
}

/* Arm's PMUs have names such as armv8_cortex_a53, or only a number as in armv8_pmuv3_1. */
static void label_core_type(const char *pmu, char label[CORE_LABEL_SIZE])
{
	const char *last = strrchr(pmu, '_') ? strrchr(pmu, '_') + 1 : pmu;

	snprintf(label, CORE_LABEL_SIZE, "%s%s", isdigit((unsigned char)*last) ? "type " : "",
		 text_equal(pmu, "cpu_core")	   ? "P-core"
		 : text_equal(pmu, "cpu_atom")	   ? "E-core"
		 : text_equal(pmu, "cpu_lowpower") ? "LP-core"
						   : last);
	text_clean(label);
}

void usage_meter_add_core_type(struct usage_meter *self, const char *pmu, const int *cpus,
			       size_t count)
{
	if (self->core_types == CORE_TYPES_MAX)
		return;
	for (size_t i = 0; i < count; i++)
		ticks_of(self, (uint16_t)cpus[i])->core_type = self->core_types;
	label_core_type(pmu, self->core_labels[self->core_types++]);
}

/* The lines of the CPUs come first, and only they are needed. */
static bool read_stat(struct usage_meter *self)
{
	for (; self->size <= STAT_SIZE_MAX; self->size *= 2) {
		self->text = xresize(self->text, self->size, 1);
		if (pseudofile_read("/proc/stat", self->text, self->size))
			return false;
		if (strstr(self->text, "\nintr") || strlen(self->text) + 2 < self->size)
			return true;
	}
	return false;
}

/* `line` is what follows "cpu". */
static struct cpu_usage read_cpu(struct usage_meter *self, char *line, struct machine_usage *usage)
{
	static const enum cpu_state columns[] = { CPU_USER,   CPU_USER,	  CPU_SYSTEM, CPU_IDLE,
						  CPU_IOWAIT, CPU_SYSTEM, CPU_SYSTEM, CPU_STEAL };
	struct cpu_usage cpu = { .number = (uint16_t)strtoul(line, &line, 10) };
	struct cpu_ticks *kept = ticks_of(self, cpu.number);
	uint64_t now[CPU_STATE_COUNT] = { 0 }, gained[CPU_STATE_COUNT] = { 0 }, all = 0, below = 0;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		now[columns[i]] += strtoull(line, &line, 10);
	/* The kernel can move time from iowait to idle afterwards, so a count may fall. */
	for (size_t state = 0; kept->read_in == self->readings && state < CPU_STATE_COUNT;
	     state++) {
		gained[state] = subtract_capped(now[state], kept->ticks[state]);
		usage->ticks[state] += gained[state];
		all += gained[state];
	}
	/* Rounding the running sum keeps the parts from adding up to over 100. */
	for (size_t state = 0, sum = 0; all && state < CPU_BUSY_STATES; state++) {
		below += gained[state];
		cpu.percent[state] = (uint8_t)((100 * below + all / 2) / all - sum);
		sum += cpu.percent[state];
	}
	memcpy(kept->ticks, now, sizeof(now));
	kept->read_in = self->readings + 1;
	cpu.known = all;
	cpu.core_type = kept->core_type;
	return cpu;
}

static void read_memory(struct machine_usage *usage)
{
	char text[256]; /* both are among the first lines */

	pseudofile_read("/proc/meminfo", text, sizeof(text));
	if (!strstr(text, "MemAvailable"))
		return;
	usage->memory_bytes = 1024 * proc_file_count(text, "MemTotal");
	usage->available_bytes = 1024 * proc_file_count(text, "MemAvailable");
}

static char *next_cpu_line(char *text)
{
	text = strstr(text, "\ncpu");
	return text ? text + strlen("\ncpu") : NULL;
}

struct machine_usage *usage_meter_read(struct usage_meter *self)
{
	struct pressure before = self->pressure;
	struct machine_usage *usage = NULL;
	size_t count = 0;

	self->pressure = contention_pressure(NULL);
	for (char *line = read_stat(self) ? next_cpu_line(self->text) : NULL; line;
	     line = next_cpu_line(line))
		count++;
	if (count) {
		usage = xcalloc(1, machine_usage_size(count));
		for (char *line = self->text; (line = next_cpu_line(line));)
			usage->cpus[usage->cpu_count++] = read_cpu(self, line, usage);
		read_memory(usage);
		usage->pressure = pressure_since(&self->pressure, &before);
		memcpy(usage->core_labels, self->core_labels, sizeof(usage->core_labels));
	}
	self->readings++;
	return usage;
}
