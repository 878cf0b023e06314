#include "pmtop/pmu/encode.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/generic.h"
#include "pmtop/pmu/vendor.h"

#define MODIFIERS "ukhHGIpPSDWe"

/* Cuts modifiers off the end of `name`, and adds them to `out`. */
static void cut_modifiers(char *name, char *out, size_t size)
{
	for (char *colon; (colon = strrchr(name, ':'));) {
		if (!colon[1] || colon[1 + strspn(colon + 1, MODIFIERS)])
			return;
		text_append(out, size, "%s", colon + 1);
		*colon = '\0';
	}
}

/* P, S, D, W and e ask for scheduling that the planner decides for itself. */
static void apply_modifiers(const char *modifiers, struct perf_event_attr *attr)
{
	unsigned precision = 0;

	if (strpbrk(modifiers, "ukh")) {
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	if (strpbrk(modifiers, "HG")) {
		attr->exclude_host = !strchr(modifiers, 'H');
		attr->exclude_guest = !strchr(modifiers, 'G');
	}
	attr->exclude_idle = strchr(modifiers, 'I') != NULL;
	for (const char *at = modifiers; *at; at++)
		precision += *at == 'p';
	attr->precise_ip = MIN(precision, 3) & 3;
}

static bool parse_raw(const char *name, uint64_t *config)
{
	const char *digits = name + (text_starts(name, "r0x") ? 3 : 1);

	if (*name != 'r' || !*digits || strlen(digits) > 16 ||
	    digits[strspn(digits, "0123456789abcdefABCDEF")])
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

static bool encode_builtin(const char *name, struct perf_event_attr *attr)
{
	const struct generic_event *generic = strchr(name, ':') ? NULL : generic_find(name);
	uint64_t config = generic ? generic->config : 0;

	if (generic)
		attr->type = generic->type;
	else if (generic_find_cache(name, &config))
		attr->type = PERF_TYPE_HW_CACHE;
	else if (parse_raw(name, &config))
		attr->type = PERF_TYPE_RAW;
	else
		return false;
	attr->config = config;
	return true;
}

static bool encode_name(const struct pmus *pmus, const char *name, struct encoding *encoding,
			struct error *error)
{
	struct variant variant = { .pmu = pmus->cores ? &pmus->items[0] : NULL };

	if (!encode_builtin(name, &variant.attr.fields) && !vendor_encode(name, &variant.attr))
		return error_usage(error, "no event is called '%s'; see pmtop(1) for the names",
				   name);
	encoding->class =
		variant.attr.fields.type == PERF_TYPE_SOFTWARE ? CLASS_SOFTWARE : CLASS_CORE;
	APPEND(encoding->variants, encoding->count, variant);
	return true;
}

bool encode_event(const struct pmus *pmus, const char *spec, struct encoding *encoding,
		  struct error *error)
{
	char *name = xstrdup(spec);
	char modifiers[64] = "";

	*encoding = (struct encoding){ 0 };
	cut_modifiers(name, modifiers, sizeof(modifiers));

	bool encoded = encode_name(pmus, name, encoding, error);

	for (size_t i = 0; i < encoding->count; i++) {
		struct perf_event_attr *attr = &encoding->variants[i].attr.fields;

		/* As perf does. Some core PMUs insist on it, and the other PMUs refuse it. */
		attr->exclude_guest = encoding->class == CLASS_CORE;
		apply_modifiers(modifiers, attr);
		encoding->scoped |=
			strpbrk(modifiers, "ukh") || attr->exclude_user || attr->exclude_kernel;
	}
	free(name);
	return encoded;
}

void encoding_free(struct encoding *encoding)
{
	free(encoding->variants);
	*encoding = (struct encoding){ 0 };
}

bool encode_check(const struct eventset *set, struct error *error)
{
	struct pmus pmus;
	bool valid = true;

	pmus_read(&pmus);
	for (size_t i = 0; valid && i < set->event_count; i++) {
		struct encoding encoding;

		valid = encode_event(&pmus, set->events[i].spec, &encoding, error);
		encoding_free(&encoding);
	}
	pmus_free(&pmus);
	return valid;
}
