#include "events/pmu/topdown.h"

#include <strings.h>

#include "pmtop/base/cpu_id.h"

/* From Intel's perfmon tables. They are the same on every performance core since Ice Lake. */
enum {
	TOPDOWN_SLOTS_P = 0x01a4,
	UOPS_RETIRED_SLOTS = 0x02c2,
	IDQ_UOPS_NOT_DELIVERED_CORE = 0x019c,
	TOPDOWN_BACKEND_BOUND_SLOTS = 0x02a4,
};

static const struct {
	const char *name;
	uint64_t config;
	uint64_t ordinary, subtracted[SUBTRACTED_MAX];
} level_1[] = {
	{ "slots", SLOTS_CONFIG, TOPDOWN_SLOTS_P, { 0 } },
	{ "topdown-retiring", 0x8000, UOPS_RETIRED_SLOTS, { 0 } },
	/* Not every core has an event for this, so it is all slots minus the other three kinds. */
	{ "topdown-bad-spec",
	  0x8100,
	  TOPDOWN_SLOTS_P,
	  { UOPS_RETIRED_SLOTS, IDQ_UOPS_NOT_DELIVERED_CORE, TOPDOWN_BACKEND_BOUND_SLOTS } },
	{ "topdown-fe-bound", 0x8200, IDQ_UOPS_NOT_DELIVERED_CORE, { 0 } },
	{ "topdown-be-bound", 0x8300, TOPDOWN_BACKEND_BOUND_SLOTS, { 0 } },
};

/* Ice Lake, Tiger Lake, Rocket Lake, and Sapphire, Emerald and Granite Rapids. */
static bool model_has_slots(void)
{
	static const char models[] = "GenuineIntel-6-(6A|6C|7D|7E|8C|8D|A7|8F|CF|AD|AE)";
	char id[CPU_ID_MAX];
	bool matches;

	cpu_read_id(id);
	return cpu_id_match(models, id, &matches) && matches;
}

bool topdown_encode(const char *name, uint64_t *config)
{
	for (size_t i = 0; i < ARRAY_SIZE(level_1); i++) {
		if (strcasecmp(name, level_1[i].name) == 0) {
			*config = level_1[i].config;
			return model_has_slots();
		}
	}
	return false;
}

static bool has_slots(const struct variant *variant)
{
	const struct pmu *pmu = variant->pmu;
	char text[64];

	return pmu && pmu->core && variant->attr.fields.type == pmu->type &&
	       (pmu_read(pmu->name, "events", "slots", text, sizeof(text)) || model_has_slots());
}

bool topdown_is_perf_metric(const struct variant *variant)
{
	/* PERF_METRICS events have event code 0 and a unit mask from 0x80 to 0x8f. */
	return (variant->attr.fields.config & 0xf0ff) == 0x8000 && has_slots(variant);
}

bool topdown_use_ordinary_events(struct variant *variant)
{
	for (size_t i = 0; i < ARRAY_SIZE(level_1); i++) {
		if (variant->attr.fields.config != level_1[i].config || !has_slots(variant))
			continue;
		variant->attr.fields.config = level_1[i].ordinary;
		for (size_t s = 0; s < SUBTRACTED_MAX && level_1[i].subtracted[s]; s++)
			variant->subtracted[variant->subtracted_count++] = level_1[i].subtracted[s];
		variant->under_slots = false;
		return true;
	}
	return false;
}
