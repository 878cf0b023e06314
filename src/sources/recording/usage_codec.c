/* The machine's usage in a recording. */
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "sources/recording/codec.h"

/* The percentages are left out unless they are known. */
#define KEYS_BEFORE_PERCENTS 2

static const struct key cpu_keys[] = {
	KEY("number", AS_COUNT, cpu_usage, number),
	KEY("core type", AS_COUNT, cpu_usage, core_type),
	KEY("user", AS_COUNT, cpu_usage, percent[CPU_USER]),
	KEY("system", AS_COUNT, cpu_usage, percent[CPU_SYSTEM]),
	KEY("steal", AS_COUNT, cpu_usage, percent[CPU_STEAL]),
	{ 0 },
};

static const struct key memory_keys[] = {
	KEY("total", AS_COUNT, machine_usage, memory_bytes),
	KEY("available", AS_COUNT, machine_usage, available_bytes),
	{ 0 },
};

static json_t *encode_memory(const void *usage)
{
	return keys_encode_array(memory_keys, usage, ALL_KEYS(memory_keys));
}

static bool decode_memory(const json_t *array, void *usage)
{
	return keys_decode_array(array, memory_keys, usage, ALL_KEYS(memory_keys));
}

static const struct key usage_keys[] = {
	KEY("ticks", AS_COUNTS, machine_usage, ticks),
	CUSTOM_KEY("memory", memory, 0),
	KEY("pressure", AS_PRESSURE, machine_usage, pressure),
	KEY("core_types", AS_LABELS, machine_usage, core_labels),
	{ 0 },
};

static const char cpus_key[] = "by_cpu";

json_t *encode_usage(const struct machine_usage *usage)
{
	if (!usage)
		return NULL;

	json_t *object = keys_encode(json_object(), usage_keys, usage), *cpus = json_array();

	for (const struct cpu_usage *cpu = usage->cpus; cpu < usage->cpus + usage->cpu_count; cpu++)
		json_array_append_new(cpus, keys_encode_array(cpu_keys, cpu,
							      cpu->known ? ALL_KEYS(cpu_keys)
									 : KEYS_BEFORE_PERCENTS));
	key_put(object, cpus_key, cpus);
	return object;
}

static bool decode_cpu(const json_t *array, struct cpu_usage *cpu)
{
	cpu->known = json_array_size(array) > KEYS_BEFORE_PERCENTS;
	return keys_decode_array(array, cpu_keys, cpu,
				 cpu->known ? ALL_KEYS(cpu_keys) : KEYS_BEFORE_PERCENTS) &&
	       cpu->core_type < CORE_TYPES_MAX &&
	       cpu->percent[CPU_USER] + cpu->percent[CPU_SYSTEM] + cpu->percent[CPU_STEAL] <= 100;
}

struct machine_usage *decode_usage(const json_t *json)
{
	const json_t *cpus = json_object_get(json, cpus_key);
	struct machine_usage *usage = xcalloc(1, machine_usage_size(json_array_size(cpus)));
	bool valid = json_array_size(cpus) && !keys_decode(json, usage_keys, usage) &&
		     usage->available_bytes <= usage->memory_bytes;

	for (size_t state = 0; state < CPU_STATE_COUNT; state++)
		valid &= usage->ticks[state] <= UINT32_MAX;
	for (; valid && usage->cpu_count < json_array_size(cpus); usage->cpu_count++)
		valid = decode_cpu(json_array_get(cpus, usage->cpu_count),
				   &usage->cpus[usage->cpu_count]);
	if (valid)
		return usage;
	free(usage);
	return NULL;
}
