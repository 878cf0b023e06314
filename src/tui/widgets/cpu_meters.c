#include "tui/widgets/cpu_meters.h"

#include <stdio.h>

#include "tui/widgets/paint.h"

/* A bar has its CPU's number before it, and its percentage and a gap after it. */
#define NUMBER_WIDTH 3
#define BAR_EXTRA (NUMBER_WIDTH + 1 + 5 + 1)
#define BAR_METER_MIN (BAR_EXTRA + 6)
#define BAR_METER_MAX (BAR_EXTRA + 40)
#define GROUP 8 /* compact meters stand in groups of so many */

const struct bar_part cpu_meter_parts[CPU_BUSY_STATES] = {
	[CPU_USER] = { "user", ATTR_GOOD, TEXTURE_SOLID },
	[CPU_SYSTEM] = { "system", ATTR_FAULT, TEXTURE_SMALL },
	[CPU_STEAL] = { "steal", ATTR_MATCH, TEXTURE_CROSS }
};

static size_t count_of_type(const struct machine_usage *usage, size_t type)
{
	size_t count = 0;

	for (size_t i = 0; i < usage->cpu_count; i++)
		count += usage->cpus[i].core_type == type;
	return count;
}

static int lines_of_type(const struct machine_usage *usage, size_t type, size_t cpus_per_line)
{
	return (int)((count_of_type(usage, type) + cpus_per_line - 1) / cpus_per_line);
}

static int lines_needed(const struct machine_usage *usage, size_t cpus_per_line)
{
	int lines = 0;

	for (size_t type = 0; type < CORE_TYPES_MAX; type++)
		lines += lines_of_type(usage, type, cpus_per_line);
	return lines;
}

struct cpu_meters cpu_meters_as_bars(const struct machine_usage *usage, int width, int lines)
{
	int room = width - METER_LABEL_WIDTH + 1;

	for (int across = 1; across * BAR_METER_MIN <= room; across++)
		if (lines_needed(usage, (size_t)across) <= lines)
			return (struct cpu_meters){ lines_needed(usage, (size_t)across),
						    MIN(room / across, BAR_METER_MAX),
						    (size_t)across, 1 };
	return (struct cpu_meters){ 0 };
}

struct cpu_meters cpu_meters_compact(const struct machine_usage *usage, int width, int lines,
				     size_t per_meter)
{
	size_t groups = (size_t)MAX((width - METER_LABEL_WIDTH + 1) / (GROUP + 1), 1);
	int needed = lines_needed(usage, groups * GROUP * per_meter);

	/* Lines of equal length are easier to read. */
	while (groups > 1 && lines_needed(usage, (groups - 1) * GROUP * per_meter) == needed)
		groups--;
	return (struct cpu_meters){ needed <= lines ? needed : 0, 1, groups * GROUP, per_meter };
}

static int busy_percent(const struct cpu_usage *cpu)
{
	return cpu->percent[CPU_USER] + cpu->percent[CPU_SYSTEM] + cpu->percent[CPU_STEAL];
}

static void draw_bar(const struct cpu_usage *cpu, int width)
{
	double shares[CPU_BUSY_STATES];

	for (size_t state = 0; state < CPU_BUSY_STATES; state++)
		shares[state] = cpu->percent[state];
	paint_format(ATTR_DIM, "%*d ", NUMBER_WIDTH, cpu->number);
	bar_draw(cpu_meter_parts, shares, CPU_BUSY_STATES, width - BAR_EXTRA - (cpu->number > 999),
		 0);
	if (cpu->known)
		paint_format(ATTR_PLAIN, "%4d%% ", busy_percent(cpu));
	else
		paint_format(ATTR_DIM, "%5s ", "-");
}

/* It has the colour of its largest part. */
static void draw_compact(const struct cpu_usage *cpu)
{
	size_t largest = CPU_USER;

	for (size_t state = 0; state < CPU_BUSY_STATES; state++)
		largest = cpu->percent[state] > cpu->percent[largest] ? state : largest;
	paint_level(busy_percent(cpu) < 3 ? ATTR_DIM : cpu_meter_parts[largest].attributes,
		    cpu->known ? 1 + (busy_percent(cpu) * 6 + 50) / 100 : 0);
}

static void draw_label(const struct cpu_meters *meters, const char *core_type,
		       const struct cpu_usage *first, bool starts_type)
{
	char label[32] = "";

	if (meters->width == 1 && !(*core_type && starts_type))
		snprintf(label, sizeof(label), "CPU %d", first->number);
	else if (starts_type)
		snprintf(label, sizeof(label), "%s", *core_type ? core_type : "CPU");
	paint_field(ATTR_BOLD, label,
		    -METER_LABEL_WIDTH + (meters->width > 1 ? NUMBER_WIDTH - 1 : 0));
}

void cpu_meters_draw_line(const struct cpu_meters *meters, const struct machine_usage *usage,
			  int line)
{
	size_t per_line = meters->per_line * meters->per_meter, type = 0;
	const struct cpu_usage *busiest = NULL;

	while (type + 1 < CORE_TYPES_MAX && line >= lines_of_type(usage, type, per_line))
		line -= lines_of_type(usage, type++, per_line);

	size_t first = (size_t)line * per_line, seen = 0;
	size_t end = MIN(first + per_line, count_of_type(usage, type));

	for (const struct cpu_usage *cpu = usage->cpus; seen < end; cpu++) {
		if (cpu->core_type != type || seen++ < first)
			continue;
		if (seen == first + 1)
			draw_label(meters, usage->core_labels[type], cpu, !line);
		if (!busiest || busy_percent(cpu) > busy_percent(busiest))
			busiest = cpu;
		if ((seen - first) % meters->per_meter && seen < end)
			continue;
		if (meters->width > 1)
			draw_bar(busiest, meters->width);
		else
			draw_compact(busiest);
		if (meters->width == 1 && (seen - first) % (GROUP * meters->per_meter) == 0)
			paint_spaces(ATTR_PLAIN, 1);
		busiest = NULL;
	}
}
