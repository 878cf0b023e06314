#include "pmtop/view/table/call_lines.h"

#include <stdio.h>

#include "pmtop/base/text.h"

struct cell call_lines_cell(const struct call_list *list, const struct call_sum *item,
			    enum call_figure figure)
{
	const double values[] = { [CALL_SECONDS] = to_seconds(item->ns),
				  [CALL_CALLS] = (double)item->calls,
				  [CALL_ERRORS] = (double)item->errors,
				  [CALL_READ_BYTES] = (double)item->read_bytes,
				  [CALL_WRITTEN_BYTES] = (double)item->written_bytes };
	struct cell cell = cell_of_number(values[figure]);

	if (list->sampled && (figure == CALL_CALLS || figure == CALL_ERRORS || cell.value == 0))
		return cell_of_status(STATUS_UNSEEN);
	cell.estimate = list->sampled;
	cell.caveat = list->sampled ? CAVEAT_SAMPLED : CAVEAT_NONE;
	cell.lower_bound = !list->sampled && (list->incomplete || list->denied);
	return cell;
}

static void put_columns(struct call_line *line, const char *seconds, const char *calls,
			const char *errors, const char *last, const char *written)
{
	snprintf(line->figures, sizeof(line->figures), "%10s %9s %7s %9s", seconds, calls, errors,
		 last);
	if (written)
		text_append(line->figures, sizeof(line->figures), " %9s", written);
	text_append(line->figures, sizeof(line->figures), "  ");
}

struct call_line call_lines_heading(enum row_detail detail)
{
	bool files = detail == DETAIL_FILES;
	struct call_line line = { .name = files ? "FILE" : "SYSCALL" };

	put_columns(&line, "TIME", "CALLS", "ERRORS", files ? "READ" : "AVERAGE",
		    files ? "WRITTEN" : NULL);
	return line;
}

size_t call_lines_count(const struct row *row, enum row_detail detail)
{
	const struct call_list *list = row->details[detail];

	return list ? list->count : 0;
}

static const char *format_time(struct cell seconds, char out[NUMBER_TEXT])
{
	seconds.value *= 1e9;
	return cell_time(&seconds, out);
}

static const char *format_bytes(struct cell bytes, char out[NUMBER_TEXT])
{
	return cell_format(&bytes, bytes.value < 1000 ? STYLE_WHOLE : STYLE_BYTES, out);
}

static const char *format_average(const struct call_list *list, const struct call_sum *item,
				  char out[NUMBER_TEXT])
{
	if (list->sampled)
		return cell_sign(STATUS_UNSEEN);
	return format_time(
		cell_of_number(item->calls ? to_seconds(item->ns) / (double)item->calls : NAN),
		out);
}

struct call_line call_lines_get(const struct row *row, enum row_detail detail, size_t index)
{
	const struct call_list *list = row->details[detail];
	const struct call_sum *item = &list->items[index];
	struct cell calls = call_lines_cell(list, item, CALL_CALLS),
		    errors = call_lines_cell(list, item, CALL_ERRORS);
	struct call_line line = { .name = item->name };
	bool files = detail == DETAIL_FILES;
	char texts[5][NUMBER_TEXT];
	double all_ns = 0;

	for (size_t i = 0; i < list->count; i++)
		all_ns += (double)list->items[i].ns;
	line.share = all_ns > 0 ? (double)item->ns / all_ns : 0;
	put_columns(&line, format_time(call_lines_cell(list, item, CALL_SECONDS), texts[0]),
		    cell_format(&calls, STYLE_WHOLE, texts[1]),
		    cell_format(&errors, STYLE_WHOLE, texts[2]),
		    files ? format_bytes(call_lines_cell(list, item, CALL_READ_BYTES), texts[3])
			  : format_average(list, item, texts[3]),
		    files ? format_bytes(call_lines_cell(list, item, CALL_WRITTEN_BYTES), texts[4])
			  : NULL);
	return line;
}

#define NEEDS_BPF "; counting every call takes root and BPF"

static const char *note_on_none(const struct call_list *list, bool files)
{
	if (list->denied)
		return "denied: seeing its calls takes the right to trace it; run pmtop as root";
	if (list->sampled)
		return files ? "no sample found it reading or writing a file" NEEDS_BPF
			     : "no sample found it blocked in a system call" NEEDS_BPF;
	if (list->incomplete)
		return "unseen: its calls were not seen for all of this interval";
	return files ? "it read and wrote no file" : "it made no system calls";
}

const char *call_lines_note(const struct row *row, enum row_detail detail)
{
	const struct call_list *list = row->details[detail];
	bool files = detail == DETAIL_FILES;

	if (!list)
		return files ? "its files were not read in this interval"
			     : "its system calls were not read in this interval";
	if (!list->count)
		return note_on_none(list, files);
	if (list->sampled && (list->incomplete || list->denied))
		return "sampled, and some tasks were missed or denied" NEEDS_BPF;
	if (list->sampled)
		return files ? "sampled: bytes are by the file's position, and time is that spent "
			       "blocked" NEEDS_BPF
			     : "sampled: only time spent blocked is seen" NEEDS_BPF;
	if (list->denied)
		return "at least: it lacks the calls of tasks with other rights; run pmtop as root";
	if (!list->incomplete)
		return NULL;
	return list->count > CALL_LIST_MAX
		       ? "at least: there were too many names, and some are in " CALL_LIST_REST
		       : "at least: some calls were not seen";
}
