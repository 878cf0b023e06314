/*
 * A meter for each CPU: a bar where there is room, and otherwise one character. Each core type of a
 * hybrid CPU has its own lines.
 */
#ifndef PMTOP_TUI_WIDGETS_CPU_METERS_H
#define PMTOP_TUI_WIDGETS_CPU_METERS_H

#include "pmtop/base/machine_usage.h"
#include "tui/widgets/bar.h"

#define METER_LABEL_WIDTH 9

extern const struct bar_part cpu_meter_parts[CPU_BUSY_STATES];

struct cpu_meters {
	int lines;	  /* 0 if they don't fit */
	int width;	  /* of one meter, with the gap after it */
	size_t per_line;  /* meters */
	size_t per_meter; /* CPUs. A meter for several shows the busiest */
};

/* How they would be laid out in that much room. */
struct cpu_meters cpu_meters_as_bars(const struct machine_usage *usage, int width, int lines);
struct cpu_meters cpu_meters_compact(const struct machine_usage *usage, int width, int lines,
				     size_t per_meter);

void cpu_meters_draw_line(const struct cpu_meters *meters, const struct machine_usage *usage,
			  int line);

#endif
