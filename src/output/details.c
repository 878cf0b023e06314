#include "output/details.h"

#include <math.h>

#include "output/json_write.h"
#include "pmtop/base/alloc.h"
#include "pmtop/view/table/call_lines.h"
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

static const char *const figure_names[] = { [CALL_SECONDS] = "seconds",
					    [CALL_CALLS] = "calls",
					    [CALL_ERRORS] = "errors",
					    [CALL_READ_BYTES] = "read_bytes",
					    [CALL_WRITTEN_BYTES] = "written_bytes" };

static enum call_figure last_figure(enum row_detail detail)
{
	return detail == DETAIL_FILES ? CALL_WRITTEN_BYTES : CALL_ERRORS;
}

/* How good the list is as a whole. One that is empty for want of seeing has no value. */
static struct cell judge_calls(const struct call_list *list)
{
	if (!list->count && (list->denied || list->incomplete))
		return cell_of_status(list->denied ? STATUS_DENIED : STATUS_UNSEEN);
	return call_lines_cell(list, &(struct call_sum){ .ns = 1 }, CALL_SECONDS);
}

static json_t *call_json(const struct call_list *list, const struct call_sum *item,
			 enum row_detail detail)
{
	json_t *object = json_pack("{s:s}", "name", item->name);
	struct cell marks = judge_calls(list);

	for (enum call_figure figure = 0; figure <= last_figure(detail); figure++) {
		double value = call_lines_cell(list, item, figure).value;

		json_put(object, figure_names[figure],
			 figure == CALL_SECONDS || isnan(value)
				 ? json_real(value)
				 : json_integer((json_int_t)MIN(value, 0x1p62)));
	}
	if (cell_is_approximate(&marks))
		json_put_marks(object, &marks);
	return object;
}

static void put_calls(json_t *object, const struct row *row, enum row_detail detail)
{
	const struct call_list *list = row->details[detail];
	struct cell marks = judge_calls(list);
	json_t *array = marks.status == STATUS_OK ? json_array() : NULL;
	bool files = detail == DETAIL_FILES;

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, call_json(list, &list->items[i], detail));
	json_put(object, files ? "files" : "syscalls", array);
	json_put(object, files ? "files_accuracy" : "syscalls_accuracy",
		 json_pack("{s:s,s:s,s:s*}", "status", cell_status_name(&marks), "source",
			   list->sampled ? "proc" : "bpf", "reason",
			   marks.status != STATUS_OK || cell_is_approximate(&marks)
				   ? call_lines_note(row, detail)
				   : NULL));
}

static void put_syscalls(json_t *object, UNUSED const struct table *table, const struct row *row)
{
	put_calls(object, row, DETAIL_SYSCALLS);
}

static void put_files(json_t *object, UNUSED const struct table *table, const struct row *row)
{
	put_calls(object, row, DETAIL_FILES);
}

/* As in syscall_errors:openat. A list that could not be had is one line with its status. */
static void put_call_figures(FILE *file, const struct table *table, const struct row *row,
			     figure_printer *print, enum row_detail detail)
{
	const struct call_list *list = row->details[detail];
	bool files = detail == DETAIL_FILES;

	if (judge_calls(list).status != STATUS_OK)
		print(file, table, row, files ? "files" : "syscalls", judge_calls(list));
	for (size_t i = 0; i < list->count; i++) {
		for (enum call_figure figure = 0; figure <= last_figure(detail); figure++) {
			AUTO_FREE char *name = xasprintf("%s_%s:%s", files ? "file" : "syscall",
							 figure_names[figure], list->items[i].name);
			struct cell cell = call_lines_cell(list, &list->items[i], figure);

			cell.coverage = NAN;
			print(file, table, row, name, cell);
		}
	}
}

static void put_syscall_figures(FILE *file, const struct table *table, const struct row *row,
				figure_printer *print)
{
	put_call_figures(file, table, row, print, DETAIL_SYSCALLS);
}

static void put_file_figures(FILE *file, const struct table *table, const struct row *row,
			     figure_printer *print)
{
	put_call_figures(file, table, row, print, DETAIL_FILES);
}

/* Either may be NULL. Pressure needs neither, as its numbers are columns in model/field.c. */
static const struct {
	void (*put_json)(json_t *object, const struct table *table, const struct row *row);
	void (*put_figures)(FILE *file, const struct table *table, const struct row *row,
			    figure_printer *print);
} printers[DETAIL_COUNT] = {
	[DETAIL_WAITS] = { put_waits, put_wait_figures },
	[DETAIL_SYSCALLS] = { put_syscalls, put_syscall_figures },
	[DETAIL_FILES] = { put_files, put_file_figures },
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
