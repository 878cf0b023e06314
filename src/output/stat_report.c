#include "pmtop/output/stat_report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "output/json.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/generic.h"
#include "pmtop/view/compare/stat_ratio.h"

#define INTERVALS_PER_HEADING 25

struct printer {
	FILE *file;
	const struct stat_layout *layout;
	const struct stat_mean *mean;
	bool interval;
};

/* The columns of one line. Those that don't apply are empty. */
struct fields {
	char time[NUMBER_TEXT], cpu[NUMBER_TEXT], count[NUMBER_TEXT];
	const char *unit, *event, *cgroup;
	char error[NUMBER_TEXT], running[NUMBER_TEXT], coverage[NUMBER_TEXT];
	char metric[NUMBER_TEXT], metric_unit[128];
	bool percent, scaled;
};

static void put_separated(const struct printer *self, const struct fields *fields)
{
	const struct {
		bool shown;
		const char *text;
	} columns[] = {
		{ self->interval, fields->time },
		{ *fields->cpu, fields->cpu },
		{ true, fields->count },
		{ true, fields->unit },
		{ true, fields->event },
		{ self->layout->by_cgroup, fields->cgroup },
		{ self->layout->repeated, fields->error },
		{ true, fields->running },
		{ true, fields->coverage },
		{ true, fields->metric },
	};

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (columns[i].shown)
			fprintf(self->file, "%s%s", columns[i].text, self->layout->separator);
	fprintf(self->file, "%s\n", fields->metric_unit);
}

static void put_aligned(const struct printer *self, const struct fields *fields)
{
	AUTO_FREE char *line = xasprintf(
		"%s%s%-*s%18s %-4s %-32s%s%-*s %c %8s%s %-23s%s%s%s%s%s%s", fields->time,
		self->interval ? " " : "", *fields->cpu ? 11 : 0, fields->cpu, fields->count,
		fields->unit, fields->event, self->layout->by_cgroup ? " " : "",
		self->layout->by_cgroup ? 16 : 0, fields->cgroup, *fields->metric ? '#' : ' ',
		fields->metric, fields->percent ? "%" : "", fields->metric_unit,
		*fields->error ? "  ( +- " : "", fields->error, *fields->error ? " )" : "",
		fields->scaled ? "  (" : "", fields->scaled ? fields->coverage : "",
		fields->scaled ? "%)" : "");
	int length = (int)strlen(line);

	while (length && line[length - 1] == ' ')
		length--;
	fprintf(self->file, "%.*s\n", length, line);
}

static void put_fields(const struct printer *self, const struct fields *fields)
{
	(self->layout->separator ? put_separated : put_aligned)(self, fields);
}

static void format_count(const struct printer *self, const struct layout *layout, size_t index,
			 const struct reading *reading, struct fields *fields)
{
	const struct layout_event *event = &layout->events[index];
	const char *spec = layout->set->events[index].spec;
	bool clock = generic_is_clock(spec), fraction = clock || event->scale != 0;
	double value = layout_value(event, reading->count) / (clock ? NS_PER_MS : 1);
	uint64_t hundredths = (uint64_t)llround(fmin(value, 9e16) * 100),
		 whole = fraction ? hundredths / 100 : reading->count;

	fields->unit = clock ? "msec" : generic_is_time(spec) ? "ns" : event->unit;
	if (!reading_has_count(reading))
		text_copy(fields->count, NUMBER_TEXT,
			  reading->status == STATUS_UNSUPPORTED ? "<not supported>"
								: "<not counted>");
	else if (self->layout->thousands)
		number_grouped(fields->count, whole);
	else
		snprintf(fields->count, NUMBER_TEXT, "%" PRIu64, whole);
	if (reading_has_count(reading) && fraction)
		text_append(fields->count, NUMBER_TEXT, ".%02u", (unsigned)(hundredths % 100));
}

/* As it was written, without its filter, and with :u if kernel mode was left out unasked. */
static char *event_name(const struct layout *layout, size_t index)
{
	const char *spec = layout->set->events[index].spec,
		   *filter = strstr(spec, EVENT_FILTER_JOINT);
	AUTO_FREE char *bare = xstrndup(spec, filter ? (size_t)(filter - spec) : strlen(spec));
	AUTO_FREE char *key = eventlist_key(bare);
	const char *suffix = !layout->events[index].restricted ? ""
			     : text_ends(key, "/")	       ? "u"
							       : ":u";

	return text_clean(xasprintf("%s%s", key, suffix));
}

/* A metric goes with the first line that has one of its events. */
static bool has_metric(const struct printer *self, const struct stat_line *line,
		       const struct metric *metric)
{
	struct mask events = formula_events(metric->formula);
	const struct stat_line *first = self->layout->lines;

	while (first < line && !(text_equal(first->cgroup, line->cgroup) &&
				 (!mask_any(events) || mask_has(events, first->event))))
		first++;
	return !metric->automatic && !metric->look.hidden && first == line &&
	       (!mask_any(events) || mask_has(events, line->event));
}

static void format_metric(const struct frame *frame, const struct metric *metric,
			  struct fields *fields)
{
	size_t slots[EVENTS_MAX];

	layout_choose_slots(frame->layout, formula_events(metric->formula), slots);

	struct cell cell = cell_of_metric(frame, frame->total, metric, slots);

	if (cell.text)
		snprintf(fields->metric, NUMBER_TEXT, "%.*s", (int)cell.text_length, cell.text);
	else if (isnan(cell.value))
		text_copy(fields->metric, NUMBER_TEXT, "nan");
	else
		snprintf(fields->metric, NUMBER_TEXT,
			 fabs(cell.value) < 0.1 && cell.value != 0 ? "%.2g" : "%.2f", cell.value);
	snprintf(fields->metric_unit, sizeof(fields->metric_unit), "%s%s%s",
		 metric->unit ? metric->unit : "", metric->unit ? "  " : "", metric->name);
}

/* Further metrics get lines of their own, whose counts are empty. */
static void put_with_metrics(const struct printer *self, const struct frame *frame,
			     const struct stat_line *line, struct fields *fields)
{
	const struct eventset *set = frame->layout->set;
	struct stat_ratio ratio;
	bool any = false;

	for (size_t i = 0; i < set->metric_count; i++) {
		if (!has_metric(self, line, &set->metrics[i]))
			continue;
		format_metric(frame, &set->metrics[i], fields);
		put_fields(self, fields);
		*fields->count = *fields->error = *fields->running = *fields->coverage = '\0';
		fields->unit = fields->event = fields->cgroup = "";
		fields->scaled = false;
		any = true;
	}
	if (any)
		return;
	if (stat_ratio_of(frame, line->event, &ratio)) {
		snprintf(fields->metric, NUMBER_TEXT, "%.*f", ratio.decimals, ratio.value);
		text_copy(fields->metric_unit, sizeof(fields->metric_unit), ratio.unit);
		fields->percent = ratio.percent;
	}
	put_fields(self, fields);
}

static void put_line(const struct printer *self, const struct stat_part *part,
		     const struct stat_line *line)
{
	const struct frame *frame = part->frame;
	const struct layout_event *event = &frame->layout->events[line->event];
	struct reading reading = frame_reading(frame, frame->total, event->slot);
	double coverage = status_has_coverage(reading.status) ? reading_coverage(&reading) : 1;
	AUTO_FREE char *name = event_name(frame->layout, line->event);
	struct fields fields = { .event = name,
				 .cgroup = line->cgroup ? frame->total->task->cgroup : "",
				 .scaled = !cell_is_exact(coverage) };

	if (self->interval)
		snprintf(fields.time, NUMBER_TEXT, "%16.9f", to_seconds(frame->elapsed_ns));
	if (frame->total->cpu >= 0 && event->machine_wide)
		text_copy(fields.cpu, NUMBER_TEXT, "all");
	else if (frame->total->cpu >= 0)
		snprintf(fields.cpu, NUMBER_TEXT, "CPU%d", frame->total->cpu);
	format_count(self, frame->layout, line->event, &reading, &fields);
	if (self->layout->repeated && (self->layout->separator || reading.count))
		snprintf(fields.error, NUMBER_TEXT, "%*.2f%%", self->layout->separator ? 0 : 5,
			 stat_mean_error(self->mean, &part->spreads[line->event]));
	snprintf(fields.running, NUMBER_TEXT, "%" PRIu64,
		 event->account == ACCOUNT_DURATION ? reading.count : reading.running_ns);
	snprintf(fields.coverage, NUMBER_TEXT, "%.2f", fields.scaled ? 100 * coverage : 100);
	put_with_metrics(self, frame, line, &fields);
}

/* A line is printed for each CPU, unless its event has one count for all. */
static bool is_of_line(const struct printer *self, size_t index, const struct stat_line *line)
{
	const struct frame *frame = self->mean->parts[index].frame;
	const struct layout_event *event = &frame->layout->events[line->event];
	bool first_cpu = frame->total->cpu == self->mean->parts[0].frame->total->cpu;

	if (event->machine_wide)
		return !index;
	return text_equal(frame->total->task->cgroup, line->cgroup) &&
	       (first_cpu || event->account != ACCOUNT_DURATION);
}

/* Why an event's count is missing or inexact in some part; or NULL. */
static const char *remark_on(const struct printer *self, const struct stat_line *line)
{
	for (size_t i = 0; i < self->mean->part_count; i++) {
		const struct frame *frame = self->mean->parts[i].frame;
		size_t slot = frame->layout->events[line->event].slot;
		struct reading reading = frame_reading(frame, frame->total, slot);
		bool unsupported = reading.status == STATUS_UNSUPPORTED;
		/* Where it is read by programs, or printed over and over, little is added. */
		bool terse = self->layout->separator || (self->interval && self->layout->printed);
		bool matters = reading.status == STATUS_OK
				       ? !terse || caveat_is_lower_bound(reading.caveat)
				       : reading.status != STATUS_IDLE && !(terse && unsupported);

		if (is_of_line(self, i, line) && matters &&
		    reading_reason(frame->layout, slot, &reading))
			return reading_reason(frame->layout, slot, &reading);
	}
	return NULL;
}

/* Comments, one for all the events that share a reason. */
static void put_remarks(const struct printer *self)
{
	const struct layout *layout = self->mean->last->layout;
	const struct stat_line *lines = self->layout->lines,
			       *end = lines + self->layout->line_count;
	struct mask told = { 0 };

	for (const struct stat_line *line = lines; line < end; line++) {
		const char *remark = mask_has(told, line->event) ? NULL : remark_on(self, line);

		for (const struct stat_line *same = line; remark && same < end; same++) {
			if (!mask_has(told, same->event) &&
			    text_equal(remark, remark_on(self, same))) {
				fprintf(self->file, "%s%s", same == line ? "# " : " ",
					layout->set->events[same->event].name);
				mask_add(&told, same->event);
			}
		}
		if (remark)
			fprintf(self->file, ": %s\n", remark);
	}
	for (size_t i = 0; !self->layout->printed && i < layout->set->metric_count; i++)
		if (layout->set->metrics[i].unsupported && !layout->set->metrics[i].automatic)
			fprintf(self->file, "# %s: %s\n", layout->set->metrics[i].name,
				layout->set->metrics[i].unsupported);
}

static void put_heading(const struct printer *self)
{
	bool by_cpu = self->mean->parts[0].frame->total->cpu >= 0;

	if (self->interval && self->layout->printed % INTERVALS_PER_HEADING == 0)
		fprintf(self->file, "#%15s %-*s%18s unit events\n", "time", by_cpu ? 11 : 0,
			by_cpu ? "CPU" : "", "counts");
	if (self->interval)
		return;
	fprintf(self->file, "\n Performance counter stats for %s", self->layout->title);
	if (self->mean->runs > 1)
		fprintf(self->file, " (%zu runs)", self->mean->runs);
	fputs(":\n\n", self->file);
}

static void put_times(const struct printer *self, const struct stat_usage *usage)
{
	double seconds = self->mean->span_ns.mean / NS_PER_S,
	       error = stat_mean_error(self->mean, &self->mean->span_ns);

	fputs(self->layout->line_count ? "\n" : "", self->file);
	if (self->mean->runs > 1)
		fprintf(self->file, "%18.6f +- %.6f seconds time elapsed  ( +- %5.2f%% )\n\n",
			seconds, seconds * error / 100, error);
	else
		fprintf(self->file, "%18.9f seconds time elapsed\n\n", seconds);
	if (!usage || self->mean->runs > 1)
		return;
	fprintf(self->file, "%18.9f seconds user\n%18.9f seconds sys\n\n",
		to_seconds(usage->user_ns), to_seconds(usage->system_ns));
	if (self->mean->last->usage_caveat)
		fprintf(self->file, "# user sys: %s\n",
			caveat_reason(self->mean->last->usage_caveat));
}

void stat_print(FILE *file, struct stat_layout *layout, const struct stat_mean *mean,
		const struct stat_usage *usage)
{
	struct printer self = { file, layout, mean, !frame_is_summary(mean->last) };

	if (layout->json) {
		json_print_stat(file, mean);
		return;
	}
	if (!layout->separator)
		put_heading(&self);
	for (const struct stat_line *line = layout->lines;
	     line < layout->lines + layout->line_count; line++)
		for (size_t i = 0; i < mean->part_count; i++)
			if (is_of_line(&self, i, line))
				put_line(&self, &mean->parts[i], line);
	if (!layout->separator && !self.interval)
		put_times(&self, usage);
	put_remarks(&self);
	layout->printed += self.interval;
}
