#include "sources/recording/usage_codec.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/recording/json_values.h"
#include "sources/recording/waits_codec.h"

/* A CPU is an array of these, and then its percentages if they are known. */
enum {
	NUMBER,
	CORE_TYPE,
	PERCENTS
};

static json_t *encode_cpu(const struct cpu_usage *cpu)
{
	json_t *array = json_pack("[i,i]", cpu->number, cpu->core_type);

	for (size_t state = 0; cpu->known && state < CPU_BUSY_STATES; state++)
		json_array_append_new(array, json_integer(cpu->percent[state]));
	return array;
}

json_t *encode_usage(const struct machine_usage *usage)
{
	json_t *ticks = json_array(), *cpus = json_array(), *labels = json_array();

	for (size_t state = 0; state < CPU_STATE_COUNT; state++)
		json_array_append_new(ticks, json_integer((json_int_t)usage->ticks[state]));
	for (size_t i = 0; i < usage->cpu_count; i++)
		json_array_append_new(cpus, encode_cpu(&usage->cpus[i]));
	for (size_t i = 0; i < CORE_TYPES_MAX && *usage->core_labels[i]; i++)
		json_array_append_new(labels, json_string(usage->core_labels[i]));
	return json_pack("{s:o,s:[I,I],s:o*,s:o,s:o}", "ticks", ticks, "memory",
			 (json_int_t)usage->memory_bytes, (json_int_t)usage->available_bytes,
			 "pressure",
			 usage->pressure.known ? encode_pressure(&usage->pressure) : NULL,
			 "core_types", labels, "by_cpu", cpus);
}

/* Clears *valid unless the item is a count within the limit. */
static uint64_t count_at(const json_t *array, size_t index, uint64_t limit, bool *valid)
{
	const json_t *item = json_array_get(array, index);

	*valid &= json_value_is_count(item) && json_value_count(item) <= limit;
	return MIN(json_value_count(item), limit);
}

static struct cpu_usage decode_cpu(const json_t *array, bool *valid)
{
	struct cpu_usage cpu = { .number = (uint16_t)count_at(array, NUMBER, UINT16_MAX, valid),
				 .core_type = (uint8_t)count_at(array, CORE_TYPE,
								CORE_TYPES_MAX - 1, valid),
				 .known = json_array_size(array) > PERCENTS };

	for (size_t state = 0, left = 100; cpu.known && state < CPU_BUSY_STATES; state++) {
		cpu.percent[state] = (uint8_t)count_at(array, PERCENTS + state, left, valid);
		left -= cpu.percent[state];
	}
	return cpu;
}

struct machine_usage *decode_usage(const json_t *json)
{
	const json_t *cpus = json_object_get(json, "by_cpu"),
		     *memory = json_object_get(json, "memory");
	const json_t *pressure = json_object_get(json, "pressure");
	struct machine_usage *usage = xcalloc(1, machine_usage_size(json_array_size(cpus)));
	bool valid = json_array_size(cpus);

	for (size_t state = 0; state < CPU_STATE_COUNT; state++)
		usage->ticks[state] =
			count_at(json_object_get(json, "ticks"), state, UINT32_MAX, &valid);
	usage->memory_bytes = count_at(memory, 0, INT64_MAX, &valid);
	usage->available_bytes = count_at(memory, 1, usage->memory_bytes, &valid);
	usage->pressure.known = pressure;
	for (size_t i = 0; pressure && i < RESOURCE_COUNT; i++)
		usage->pressure.some_ns[i] = count_at(pressure, i, INT64_MAX, &valid);
	for (size_t i = 0; i < CORE_TYPES_MAX; i++) {
		const char *label =
			json_string_value(json_array_get(json_object_get(json, "core_types"), i));

		text_copy(usage->core_labels[i], CORE_LABEL_SIZE, label ? label : "");
		text_clean(usage->core_labels[i]);
	}
	for (; usage->cpu_count < json_array_size(cpus); usage->cpu_count++)
		usage->cpus[usage->cpu_count] =
			decode_cpu(json_array_get(cpus, usage->cpu_count), &valid);
	if (valid)
		return usage;
	free(usage);
	return NULL;
}
