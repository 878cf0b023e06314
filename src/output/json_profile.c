#include "output/json_profile.h"

#include "output/assembly.h"
#include "output/json_write.h"
#include "pmtop/base/alloc.h"
#include "pmtop/view/profile/line_list.h"
#include "pmtop/view/profile/profile_caption.h"

/* `inclusive` may be NULL. */
static json_t *shares_json(const struct profile *profile, const struct columns *columns,
			   const struct profile_count *counts,
			   const struct profile_count *inclusive)
{
	json_t *events = json_object();

	for (const struct column *column = columns->items; column < columns->items + columns->count;
	     column++) {
		if (column->kind != COLUMN_EVENT || column->inclusive)
			continue;

		json_t *event = json_object();

		json_put_count(event, "samples",
			       counts[profile->layout->events[column->index].slot].samples);
		json_put(event, "share",
			 json_real(function_list_cell_of(profile, column, counts).value / 100));
		if (inclusive)
			json_put(event, "inclusive_share",
				 json_real(function_list_cell_of(profile, column, inclusive).value /
					   100));
		json_put(events, column->name, event);
	}
	return events;
}

static json_t *lines_json(const struct profile *profile, const struct columns *columns,
			  const struct profile_function *function, size_t event)
{
	size_t count = function->inlined ? 0 : function->line_count;
	AUTO_FREE const struct profile_line **sorted =
		lines_hottest_first(function->lines, count, profile->layout->events[event].slot);
	json_t *lines = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct profile_line *line = sorted[i];

		json_array_append_new(
			lines,
			json_pack("{s:s?,s:o?,s:s*,s:s*,s:o*,s:s*,s:o}", "file", line->file, "line",
				  line->file ? json_integer(line->line) : NULL, "inlined",
				  line->inlined, "own_file", line->own_file, "own_line",
				  line->own_file ? json_integer(line->own_line) : NULL,
				  "own_inlined", line->own_inlined, "events",
				  shares_json(profile, columns, line->counts, NULL)));
	}
	return lines;
}

static json_t *function_json(const struct profile *profile, const struct columns *columns,
			     const struct profile_function *function,
			     const struct profile_print *print)
{
	json_t *metrics = json_object();

	for (const struct column *column = columns->items; column < columns->items + columns->count;
	     column++) {
		if (column->kind != COLUMN_METRIC)
			continue;

		struct cell cell = function_list_cell(profile, column, function);

		json_put(metrics, column->name,
			 json_pack("{s:o?,s:b,s:o*,s:s*}", "value",
				   function->inlined ? NULL : json_real(cell.value), "few_samples",
				   cell.weak, "approximate", cell.caveat ? json_true() : NULL,
				   "reason", cell.caveat ? caveat_reason(cell.caveat) : NULL));
	}

	json_t *object =
		json_pack("{s:s,s:s,s:o*,s:s*,s:o,s:o}", "symbol", function->symbol, "object",
			  function->object, "inlined", function->inlined ? json_true() : NULL,
			  "command", function->command, "events",
			  shares_json(profile, columns, function->counts, function->inclusive),
			  "metrics", metrics);

	if (print->lines && profile->by_line)
		json_put(object, "lines",
			 lines_json(profile, columns, function,
				    function_list_event(profile, &print->order)));
	if (print->assembly)
		assembly_put_json(object, profile, columns, function);
	return object;
}

static void put_omissions(json_t *line, const struct profile *profile, size_t event)
{
	json_t *notes = json_array();
	char note[CAPTION_MAX];

	if (profile->detail.stacks)
		json_put(line, "truncated",
			 json_real(profile_share_under(profile, SYMBOL_CUT, event)));
	if (profile_caption_unsampled_ns(profile))
		json_put(line, "unsampled_cpu_seconds",
			 json_real(to_seconds(profile_caption_unsampled_ns(profile))));
	if (profile->children_ns)
		json_put(line, "children_cpu_seconds", json_real(to_seconds(profile->children_ns)));
	for (size_t i = 0; profile_caption_note(profile, i, note); i++)
		json_array_append_new(notes, json_string(note));
	json_put(line, "notes", notes);
}

static json_t *sampled_event_json(const struct profile *profile, const struct layout_event *event)
{
	const struct reading *reading = &profile->total->readings[event->slot];
	json_t *object = json_pack("{s:s,s:I,s:s}", "status", status_name(reading->status),
				   "samples", (json_int_t)profile->totals[event->slot].samples,
				   "scope", scope_name(profile_scope(profile, event)));

	json_put(object, "coverage",
		 status_has_coverage(reading->status) ? json_real(reading_coverage(reading))
						      : NULL);
	if (reading->status != STATUS_OK)
		json_put(object, "reason",
			 json_string(reading_reason(profile->layout, event->slot, reading)));
	return object;
}

void json_print_profile(struct output *output, const struct profile *profile,
			const struct profile_print *print)
{
	const struct function_order *order = &print->order;
	AUTO_FREE const struct profile_function **sorted = function_list_sort(profile, order);
	const struct layout *layout = profile->layout;
	json_t *line = json_pack("{s:s,s:i,s:f}", "type", "profile", "schema", JSON_SCHEMA,
				 "seconds", to_seconds(profile->span_ns));
	json_t *events = json_object();
	struct columns columns;

	json_put(line, "cpu_seconds",
		 profile->total->cpu_unknown
			 ? NULL
			 : json_real(to_seconds(MAX(profile->cpu_ns, profile->target_ns))));
	json_put_count(line, "lost", profile->lost);
	json_put_count(line, "throttled", profile->throttled);
	json_put_count(line, profile->rate.period ? "period" : "frequency",
		       profile->rate.period ? profile->rate.period : profile->rate.frequency);
	json_put_count(line, "backoffs", profile->backoffs);
	json_put_count(line, "rings", profile->rings);
	if (profile->detail.off_cpu)
		json_put(line, "off_cpu_seconds", json_real(to_seconds(profile->totals[0].weight)));
	if (profile->raced)
		json_put(line, "approximate", json_true());
	if (profile->exit_status >= 0)
		json_put(line, "exit_status", json_integer(profile->exit_status));
	for (size_t i = 0; i < layout->set->event_count; i++)
		json_put(events, layout->set->events[i].name,
			 sampled_event_json(profile, &layout->events[i]));
	if (print->assembly)
		assembly_put_skid(events, profile);
	json_put(line, "events", events);
	put_omissions(line, profile, function_list_event(profile, order));
	fputc('{', output->file);
	json_print(output->file, line, JSON_EMBED);
	fputs(",\"functions\":[", output->file);
	function_list_columns(profile, profile->lead, &columns, true);
	for (size_t i = 0; i < profile->count; i++) {
		fputs(i ? "," : "", output->file);
		json_print(output->file, function_json(profile, &columns, sorted[i], print), 0);
	}
	columns_free(&columns);
	fputs("]}\n", output->file);
}
