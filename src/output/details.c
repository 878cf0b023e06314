#include "output/details.h"

#include <math.h>

#include "pmtop/base/alloc.h"
#include "pmtop/view/table/wait_summary.h"
#include "pmtop/view/why/cause.h"

static json_t *sites_json(const struct frame *frame, const struct row *row)
{
	size_t count;
	AUTO_FREE struct wait_site *sites = wait_summary_sites(frame, row, &count);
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

static void put_waits(json_t *object, const struct table *table, const struct row *row)
{
	const struct waits *waits = row->waits;
	char cause[CAPTION_MAX];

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

/* The seconds for each reason, without those of idle threads. */
static void put_wait_figures(FILE *file, const struct table *table, const struct row *row,
			     figure_printer *print)
{
	if (!(table->frame->layout->accounts & ACCOUNT_BIT(ACCOUNT_BLOCKED)))
		return;

	size_t count;
	AUTO_FREE struct wait_site *sites = wait_summary_sites(table->frame, row, &count);
	struct cell cells[WAIT_REASON_COUNT + 1] = { 0 }; /* the last is of an unknown reason */

	for (const struct wait_site *site = sites; site < sites + count; site++) {
		struct cell *cell = &cells[wait_reason_is_known(site->reason, site->function)
						   ? site->reason
						   : WAIT_REASON_COUNT];

		cell->value += to_seconds(site->ns);
		cell->caveat = site->sampled ? CAVEAT_SAMPLED : cell->caveat;
	}
	for (enum wait_reason reason = 0; reason <= WAIT_REASON_COUNT; reason++) {
		char name[32];

		cells[reason].status = STATUS_OK;
		cells[reason].coverage = NAN;
		snprintf(name, sizeof(name), "wait_%s_seconds",
			 reason < WAIT_REASON_COUNT ? wait_reason_name(reason) : "unknown");
		if (cells[reason].value > 0)
			print(file, table, row, name, cells[reason]);
	}
}

/* Either may be NULL. Pressure needs neither, as its numbers are columns in model/field.c. */
static const struct {
	void (*put_json)(json_t *object, const struct table *table, const struct row *row);
	void (*put_figures)(FILE *file, const struct table *table, const struct row *row,
			    figure_printer *print);
} printers[DETAIL_COUNT] = {
	[DETAIL_WAITS] = { put_waits, put_wait_figures },
};

void details_put_json(json_t *object, const struct table *table, const struct row *row)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++)
		if (row->details[i] && printers[i].put_json)
			printers[i].put_json(object, table, row);
}

void details_put_figures(FILE *file, const struct table *table, const struct row *row,
			 figure_printer *print)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++)
		if (row->details[i] && printers[i].put_figures)
			printers[i].put_figures(file, table, row, print);
}
