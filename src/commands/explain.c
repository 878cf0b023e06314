/* pmtop explain [-j] EVENT */
#include <inttypes.h>
#include <jansson.h>

#include "commands/commands.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/generic.h"
#include "pmtop/events/pmu/event_check.h"

static const char *pmu_name(const struct variant *variant)
{
	return variant->pmu					   ? variant->pmu->name
	       : variant->attr.fields.type == PERF_TYPE_SOFTWARE   ? "software"
	       : variant->attr.fields.type == PERF_TYPE_TRACEPOINT ? "tracepoint"
								   : "cpu";
}

static json_t *hexadecimal(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

static json_t *attrs_json(const struct encoding *encoding)
{
	json_t *attrs = json_array();

	for (const struct variant *variant = encoding->variants;
	     variant < encoding->variants + encoding->count; variant++) {
		const struct perf_event_attr *attr = &variant->attr.fields;

		json_array_append_new(
			attrs,
			json_pack("{s:s,s:I,s:o,s:o,s:o,s:o,s:b,s:b,s:b,s:i}", "pmu",
				  pmu_name(variant), "type", (json_int_t)attr->type, "config",
				  hexadecimal(attr->config), "config1", hexadecimal(attr->config1),
				  "config2", hexadecimal(attr->config2), "config3",
				  hexadecimal(variant->attr.config3), "exclude_user",
				  (int)attr->exclude_user, "exclude_kernel",
				  (int)attr->exclude_kernel, "exclude_hv", (int)attr->exclude_hv,
				  "precise_ip", (int)attr->precise_ip));
	}
	return attrs;
}

static json_t *examine(const struct pmus *pmus, const struct set_event *event)
{
	const struct generic_event *generic = generic_find(event->spec);
	const char *help = appearance_help(&event->look);
	struct encoding encoding;
	struct probe probe = { 0 };
	struct error ignored; /* the spelling has been checked */

	encode_event(pmus, event->spec, &encoding, &ignored);

	/* Take the attributes as written, before probing narrows the scope or drops a PMU. */
	json_t *attrs = attrs_json(&encoding);

	probe_event(pmus, &encoding, &(struct probe_options){ 0 }, &probe);

	bool counted = probe.result.status == STATUS_OK || probe.proc;
	const char *reason = probe.result.reason;

	if (probe.restricted)
		snprintf(probe.result.reason, sizeof(probe.result.reason),
			 "kernel mode needs privilege; run: %ssysctl kernel.perf_event_paranoid=1",
			 advice_sudo());
	char note[REASON_MAX + 64];

	if (probe.proc) {
		snprintf(note, sizeof(note), "taken from /proc, as %s", reason);
		reason = note;
	} else if (counted && probe.slots && !probe.restricted) {
		reason = encoding.variants[0].under_slots
				 ? caveat_reason(CAVEAT_PERF_METRICS)
				 : "counted with ordinary events instead, as these stay exact for "
				   "a task that sleeps";
	} else if (counted && encoding.scoped && probe.scope == SCOPE_ALL) {
		reason = "user mode alone can't be told apart for it, so both modes are counted";
	}

	json_t *report =
		json_pack("{s:s,s:s,s:s*,s:s*,s:s*,s:s*,s:o*,s:s*,s:o}", "event", event->spec,
			  "status", status_name(counted ? STATUS_OK : probe.result.status),
			  "reason", *reason ? reason : NULL, "description",
			  help	    ? help
			  : generic ? generic->help
				    : NULL,
			  "scope", counted ? scope_name(probe.scope) : NULL, "source",
			  !counted			   ? NULL
			  : probe.proc || encoding.account ? "proc"
							   : "perf",
			  "scale", encoding.scale != 0 ? json_real(encoding.scale) : NULL, "unit",
			  *encoding.unit ? encoding.unit : NULL, "attrs", attrs);

	encoding_free(&encoding);
	return report;
}

static void print_value(const json_t *value)
{
	if (json_is_string(value))
		fputs(json_string_value(value), stdout);
	else
		json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
}

static void print_for_people(json_t *report)
{
	const char *key;
	json_t *value, *attr;
	size_t index;

	json_object_foreach(report, key, value) {
		if (json_is_array(value))
			continue;
		printf("%-12s", key);
		print_value(value);
		putchar('\n');
	}
	json_array_foreach(json_object_get(report, "attrs"), index, attr) {
		printf("%-11s", "encoding");
		json_object_foreach(attr, key, value) {
			bool unset = json_is_false(value) ||
				     text_equal(json_string_value(value), "0x0") ||
				     (json_is_integer(value) && !json_integer_value(value));

			if (unset && !text_equal(key, "type") && !text_equal(key, "config"))
				continue;
			printf(" %s=", key);
			print_value(value);
		}
		putchar('\n');
	}
}

bool command_explain(struct run *run, struct error *error)
{
	const struct options *options = run->options;

	if (options->words.count != 2)
		return error_usage(error,
				   "explain takes one event; write, say: pmtop explain cycles");
	if (options->format != &format_text && options->format != &format_json)
		return error_usage(error, "explain has no format %s; use table or json",
				   options->format->name);

	struct eventset *set = eventset_new("");
	bool valid =
		eventlist_parse(set, options->words.items[1], error) && event_check_set(set, error);
	struct pmus pmus;

	pmus_read(&pmus);
	config_complete_set(run->config, set);
	for (size_t i = 0; valid && i < set->event_count; i++) {
		json_auto_t *report = examine(&pmus, &set->events[i]);

		if (options->format == &format_json) {
			json_dumpf(report, stdout, JSON_COMPACT);
			putchar('\n');
		} else {
			fputs(i ? "\n" : "", stdout);
			print_for_people(report);
		}
	}
	pmus_free(&pmus);
	eventset_unref(set);
	return valid;
}
