#include "output/json_waits.h"

#include <stdlib.h>

#include "pmtop/view/table/wait_summary.h"
#include "pmtop/view/why/cause.h"

static json_t *sites_json(const struct frame *frame, const struct row *row)
{
	size_t count;
	struct wait_site *sites = wait_summary_sites(frame, row, &count);
	json_t *array = json_array();

	for (const struct wait_site *site = sites; site < sites + count; site++)
		json_array_append_new(
			array,
			json_pack("{s:s,s:s?,s:f,s:f,s:b,s:o*}", "reason",
				  wait_reason_name(site->reason), "kernel",
				  *site->function ? site->function : NULL, "seconds",
				  to_seconds(site->ns), "idle_seconds", to_seconds(site->idle_ns),
				  "approximate", site->sampled, "denied",
				  row->waits->denied && !*site->function ? json_true() : NULL));
	free(sites);
	return array;
}

static json_t *preemptors_json(const struct waits *waits)
{
	json_t *array = json_array();

	for (size_t i = 0; i < waits->preemptor_count; i++) {
		const struct task *task = waits->preemptors[i].task;

		json_array_append_new(array,
				      json_pack("{s:i,s:s,s:s?,s:f}", "pid", task->pid, "command",
						task->command, "cgroup", task->cgroup, "seconds",
						to_seconds(waits->preemptors[i].ns)));
	}
	return array;
}

void json_waits_put(json_t *object, const struct table *table, const struct row *row)
{
	const struct waits *waits = row->waits;
	char cause[CAPTION_MAX];

	if (!waits)
		return;
	json_object_set_new(object, "waits", sites_json(table->frame, row));
	if (frame_has_preemptors(table->frame))
		json_object_set_new(object, "preempted_by", preemptors_json(waits));
	if (waits->throttler)
		json_object_set_new(object, "throttled_by",
				    json_pack("{s:s?,s:I,s:I}", "cgroup", waits->throttler->cgroup,
					      "quota_us", (json_int_t)waits->quota_us, "period_us",
					      (json_int_t)waits->period_us));
	json_object_set_new(object, "cause",
			    cause_describe(table, row, cause) ? json_string(cause) : json_null());
}

json_t *json_waits_pressure(const struct frame *frame)
{
	json_t *object = json_object();

	for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
		char key[32];

		snprintf(key, sizeof(key), "%s_percent", resource_name(i));
		json_object_set_new(object, key,
				    json_real(cell_of_pressure(frame, &frame->pressure, i).value));
	}
	return object;
}
