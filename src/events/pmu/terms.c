#include "events/pmu/terms.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "events/pmu/builtin.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/cpu_id.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/tables.h"
#include "pmtop/events/pmu/vendor.h"

#define TERMS_MAX 64

struct term {
	const char *name, *value; /* the value is NULL without '=' */
	bool used;
};

struct encoder {
	const struct pmus *pmus;
	struct variant variant;
	struct encoding *encoding;
	struct term terms[TERMS_MAX];
	size_t count;
	struct error *error;
};

static bool is_attribute_file(const char *name)
{
	return text_ends(name, ".scale") || text_ends(name, ".unit") ||
	       text_ends(name, ".per-pkg") || text_ends(name, ".snapshot");
}

void terms_list(const struct pmu *pmu, const char *folder, struct names *names)
{
	char path[PATH_MAX];
	size_t kept = 0;

	snprintf(path, sizeof(path), PMU_ROOT "/%s/%s", pmu->name, folder);
	pseudofile_list(path, names);
	for (size_t i = 0; i < names->count; i++) {
		if (is_attribute_file(names->items[i]))
			free(names->items[i]);
		else
			names->items[kept++] = names->items[i];
	}
	names->count = kept;
}

bool terms_find_alias(const struct pmu *pmu, const char *name, char *out, size_t size)
{
	struct names aliases;

	*out = '\0';
	terms_list(pmu, "events", &aliases);
	for (size_t i = 0; i < aliases.count; i++)
		if (strcasecmp(aliases.items[i], name) == 0)
			text_copy(out, size, aliases.items[i]);
	names_free(&aliases);
	return *out;
}

static const char *join_names(const struct pmu *pmu, const char *folder, char *out, size_t size)
{
	struct names names;

	terms_list(pmu, folder, &names);
	*out = '\0';
	for (size_t i = 0; i < names.count; i++) {
		bool room = strlen(out) + strlen(names.items[i]) + 8 < size;

		text_append(out, size, "%s%s", i ? ", " : "", room ? names.items[i] : "...");
		if (!room)
			break;
	}
	names_free(&names);
	return *out ? out : "none";
}

static __u64 *config_word(union perf_attr *attr, const char *name)
{
	__u64 *words[] = { &attr->fields.config, &attr->fields.config1, &attr->fields.config2,
			   &attr->config3 };

	if (!text_starts(name, "config") ||
	    (name[6] && (name[6] < '1' || name[6] > '3' || name[7])))
		return NULL;
	return words[name[6] ? name[6] - '0' : 0];
}

/* A format such as config:0-7,32-35 spreads a value over bits, low ones first. */
static bool set_field(struct encoder *encoder, const char *name, char *format, uint64_t value)
{
	char *ranges = format;
	__u64 *word = config_word(&encoder->variant.attr, strsep(&ranges, ":"));
	struct cpu_list bits = cpu_list_parse(ranges ? ranges : "");
	uint64_t mask = 0, rest = value;

	for (size_t i = 0; i < bits.count; i++)
		mask |= bits.items[i] < 64 ? UINT64_C(1) << bits.items[i] : 0;
	free(bits.items);
	/* NOLINTBEGIN(clang-analyzer-core.NullDereference): it takes `word` for a part of `encoder`
	 */
	if (!word || !mask)
		return error_usage(encoder->error,
				   "the kernel describes term '%s' in a form that pmtop doesn't "
				   "know; use config=",
				   name);
	/* NOLINTEND(clang-analyzer-core.NullDereference) */
	*word &= ~mask;
	for (uint64_t bit = 1; bit; bit <<= 1) {
		if (mask & bit) {
			*word |= rest & 1 ? bit : 0;
			rest >>= 1;
		}
	}
	return !rest || error_usage(encoder->error,
				    "0x%" PRIx64
				    " is too big for term '%s'; its largest value is 0x%" PRIx64,
				    value, name, UINT64_MAX >> (64 - __builtin_popcountll(mask)));
}

/*
 * A trace sink's id goes in the low half of config2. The name is checked here, because the kernel
 * would reject a bad sink only later, at mmap.
 */
static bool set_sink(struct encoder *encoder, const char *name)
{
	const struct pmu *pmu = encoder->variant.pmu;
	__u64 *word = &encoder->variant.attr.fields.config2;
	char text[400];

	if (!pmu_read(pmu->name, "sinks", name, text, sizeof(text)))
		return error_usage(encoder->error, "PMU %s has no sink '%s'; its sinks: %s",
				   pmu->name, name, join_names(pmu, "sinks", text, sizeof(text)));
	*word = (*word & ~(__u64)UINT32_MAX) | (strtoull(text, NULL, 16) & UINT32_MAX);
	return true;
}

bool terms_is_for_perf(const char *name)
{
	return text_lists("name,period,freq,time,call-graph,stack-size,max-stack,nr,inherit,"
			  "overwrite,no-overwrite,metric-id",
			  name);
}

/* Without a PMU in sysfs an event can't be counted, but it can still be explained. */
static bool read_format(const struct pmu *pmu, const char *term, char *out, size_t size)
{
	static const char *const usual[][2] = {
		{ "event", "config:0-7,32-35" }, { "umask", "config:8-15,40-47" },
		{ "edge", "config:18" },	 { "any", "config:21" },
		{ "inv", "config:23" },		 { "cmask", "config:24-31" },
		{ "eq", "config:36" },		 { "offcore_rsp", "config1:0-63" },
		{ "ldlat", "config1:0-15" },	 { "frontend", "config1:0-23" }
	};
	char id[CPU_ID_MAX];

	if (*pmu->name)
		return pmu_read(pmu->name, "format", term, out, size);
	cpu_read_id(id);
	*out = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (text_equal(term, usual[i][0]))
			text_copy(out, size, cpu_id_midr(id) && !i ? "config:0-15" : usual[i][1]);
	return *out;
}

static bool apply_term(struct encoder *encoder, const struct term *term)
{
	const struct pmu *pmu = encoder->variant.pmu;
	__u64 *word = config_word(&encoder->variant.attr, term->name);
	char format[256], aliases[400];
	uint64_t value = 1;

	if (*term->name == '@')
		return set_sink(encoder, term->name + 1);
	if (terms_is_for_perf(term->name))
		return true;
	if (!word && !read_format(pmu, term->name, format, sizeof(format)))
		return error_usage(encoder->error,
				   "PMU %s has no term or event '%s'; its terms: %s, config, "
				   "config1, config2, config3, name; its events: %s",
				   pmu->name, term->name,
				   join_names(pmu, "format", format, sizeof(format)),
				   join_names(pmu, "events", aliases, sizeof(aliases)));
	if (term->value && !number_parse_unsigned(term->value, &value))
		return error_usage(encoder->error,
				   "term '%s' needs a number, not '%s'; write, say, %s=0x1f",
				   term->name, term->value, term->name);
	if (!word)
		return set_field(encoder, term->name, format, value);
	*word = value;
	return true;
}

static bool split_terms(char *text, struct term *terms, size_t *count, struct error *error)
{
	for (char *rest = *text_trim(text) ? text : NULL; rest;) {
		char *value = strsep(&rest, ",");
		const char *name = text_trim(strsep(&value, "="));

		if (*count == TERMS_MAX || !*name)
			return error_usage(
				error, "a term is empty, or there are over %d; check the commas",
				TERMS_MAX);
		terms[(*count)++] = (struct term){ name, value ? text_trim(value) : NULL, false };
	}
	return true;
}

static bool has_term(const struct encoder *encoder, const char *name)
{
	for (size_t i = 0; i < encoder->count; i++)
		if (text_equal(encoder->terms[i].name, name))
			return true;
	return false;
}

static bool read_attribute(const struct pmu *pmu, const char *alias, const char *suffix, char *out,
			   size_t size)
{
	char file[NAME_MAX + 16];

	snprintf(file, sizeof(file), "%s.%s", alias, suffix);
	return pmu_read(pmu->name, "events", file, out, size);
}

/* Applies the terms that an event stands for. Only an alias can leave values to the user, as "?".
 */
static bool apply_definition(struct encoder *encoder, char *text, const char *alias)
{
	struct term terms[TERMS_MAX];
	size_t count = 0;
	bool valid = split_terms(text, terms, &count, encoder->error);

	for (size_t i = 0; valid && i < count; i++) {
		if (!alias || !text_equal(terms[i].value, "?"))
			valid = apply_term(encoder, &terms[i]);
		else if (!has_term(encoder, terms[i].name))
			valid = error_usage(encoder->error,
					    "event '%s' needs a value for '%s'; add ,%s=N", alias,
					    terms[i].name, terms[i].name);
	}
	return valid;
}

static bool apply_alias(struct encoder *encoder, const char *alias)
{
	const struct pmu *pmu = encoder->variant.pmu;
	struct encoding *encoding = encoder->encoding;
	char text[1024];
	double scale;

	if (read_attribute(pmu, alias, "scale", text, sizeof(text)) &&
	    number_parse_real(text_trim(text), &scale) && scale > 0)
		encoding->scale = scale;
	read_attribute(pmu, alias, "unit", encoding->unit, sizeof(encoding->unit));
	text_clean(encoding->unit);
	if (!pmu_read(pmu->name, "events", alias, text, sizeof(text)))
		return error_usage(encoder->error,
				   "cannot read %s/%s/ in sysfs; check that /sys is mounted",
				   pmu->name, alias);
	return apply_definition(encoder, text, alias);
}

/* Sets *found if the vendor's tables have an event of that name for the PMU. */
static bool apply_table_event(struct encoder *encoder, const char *name, bool *found)
{
	const struct vendor_event *events;
	size_t event_count;
	char text[1024] = "";
	bool valid = tables_find_event(name, &events, &event_count, encoder->error);

	for (size_t i = 0; i < event_count; i++)
		if (pmu_is_named(encoder->variant.pmu, events[i].pmu))
			text_copy(text, sizeof(text), events[i].terms);
	*found = *text;
	return valid && apply_definition(encoder, text, NULL);
}

/*
 * Applies a term if it names a whole event. That can be one of the PMU's aliases or a raw code, or
 * a vendor's event, and on a core PMU also a generic event.
 */
static bool apply_event(struct encoder *encoder, struct term *term)
{
	const struct pmu *pmu = encoder->variant.pmu;
	struct perf_event_attr *attr = &encoder->variant.attr.fields;
	const char *name =
		term->value && text_equal(term->name, "event") ? term->value : term->name;
	char text[NAME_MAX + 1];

	if ((term->value && name == term->name) || *name == '@' || (*name >= '0' && *name <= '9') ||
	    terms_is_for_perf(name) || config_word(&encoder->variant.attr, name) ||
	    read_format(pmu, name, text, sizeof(text)))
		return true;
	term->used = true;
	if (terms_find_alias(pmu, name, text, sizeof(text)))
		return apply_alias(encoder, text);

	bool builtin = encode_builtin(name, attr), in_tables = false;

	if (!builtin && !apply_table_event(encoder, name, &in_tables))
		return false;
	if (in_tables)
		return true;
	if (builtin ? attr->type == PERF_TYPE_RAW || (pmu->core && attr->type != PERF_TYPE_SOFTWARE)
		    : pmu->core && vendor_encode(name, &encoder->variant.attr))
		encode_bind(encoder->pmus, pmu, attr);
	else
		term->used = false;
	return true;
}

bool terms_encode(const struct pmus *pmus, const struct pmu *pmu, const char *terms,
		  struct encoding *encoding, struct error *error)
{
	struct encoder encoder = {
		.pmus = pmus, .variant.pmu = pmu, .encoding = encoding, .error = error
	};
	AUTO_FREE char *copy = xstrdup(terms);
	bool valid = split_terms(copy, encoder.terms, &encoder.count, error);

	encoder.variant.attr.fields.type = pmu->type;
	/*
	 * Event names are applied first, so that other terms override them in whatever order they
	 * come.
	 */
	for (size_t i = 0; valid && i < encoder.count; i++)
		valid = apply_event(&encoder, &encoder.terms[i]);
	for (size_t i = 0; valid && i < encoder.count; i++)
		valid = encoder.terms[i].used || apply_term(&encoder, &encoder.terms[i]);
	if (valid)
		APPEND(encoding->variants, encoding->count, encoder.variant);
	return valid;
}
