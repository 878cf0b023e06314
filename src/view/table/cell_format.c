/* The functions of view/table/cell.h that write a cell for people. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/view/table/cell.h"

const char *cell_sign(enum status status)
{
	static const char *const signs[STATUS_COUNT][2] = {
		[STATUS_UNSUPPORTED] = { "n/a", "n/a" },
		[STATUS_DENIED] = { "denied", "denied" },
		[STATUS_IDLE] = { ".", "·" },
		[STATUS_OVER_BUDGET] = { "no-fd", "no-fd" },
		[STATUS_PENDING] = { "...", "…" },
		[STATUS_UNSEEN] = { "unseen", "unseen" },
		[STATUS_LOST] = { "lost", "lost" },
		[STATUS_STARVED] = { "no-ctr", "no-ctr" },
		[STATUS_OK] = { "-", "-" }, /* counted, but a divisor was 0 */
	};

	return signs[status][text_unicode()];
}

/* A bound has a digit less, to make room for its mark, and is rounded so that it stays one. */
static const char *format_bytes(char out[NUMBER_TEXT], const struct cell *cell)
{
	double (*round_off)(double) = cell->upper_bound ? ceil : floor;
	bool marked = cell->lower_bound || cell->upper_bound;
	const char *unit = "KMGTPE";
	double bytes = cell->value;

	for (bytes /= 1024; bytes >= 999.5 && unit[1]; unit++)
		bytes /= 1024;
	if (marked)
		bytes = bytes <= 9.9 ? round_off(bytes * 10) / 10 : round_off(bytes);
	number_fixed(out, bytes, bytes > 0 && bytes < (marked ? 9.95 : 99.95) ? 1 : 0);
	text_copy(out + strlen(out), 2, unit);
	return out;
}

/* A mark takes the place of a digit, in the styles that have narrow columns. */
static const char *format_number(char out[NUMBER_TEXT], const struct cell *cell,
				 enum cell_style style)
{
	bool marked = cell->lower_bound || cell->upper_bound;
	double value = cell->value;

	switch (style) {
	case STYLE_PERCENT:
		return number_fixed(out, value, marked && value >= 99.95 ? 0 : 1);
	case STYLE_RATIO:
		return value != 0 && fabs(value) < 0.005
			       ? number_compact(out, value)
			       : number_fixed(out, value, fabs(value) < 99.995 ? 2 : 1);
	case STYLE_COUNT:
		return value < 999.5 ? number_fixed(out, value, 0) : number_compact(out, value);
	case STYLE_RATE:
		return number_compact(out, value);
	case STYLE_SECONDS:
		snprintf(out, NUMBER_TEXT, value > 0 && value < 0.0005 ? "%.6f" : "%.3f", value);
		return out;
	case STYLE_BYTES:
		return format_bytes(out, cell);
	default:
		if (fabs(value) < 9999)
			return number_fixed(out, value, 0);
		snprintf(out, NUMBER_TEXT, "%.0f", value);
		return out;
	}
}

const char *cell_format(const struct cell *cell, enum cell_style style, char out[NUMBER_TEXT])
{
	char number[NUMBER_TEXT];

	if (cell->text && !cell->text_length)
		return cell->text;
	if (isnan(cell->value))
		return cell_sign(cell->status);
	text_copy(out, NUMBER_TEXT, cell_mark(cell));

	size_t used = strlen(out), room = NUMBER_TEXT - used;

	if (cell->text)
		text_copy(out + used, MIN(room, cell->text_length + 1), cell->text);
	else
		text_copy(out + used, room, format_number(number, cell, style));
	return out;
}

const char *cell_count(const struct layout *layout, size_t index, uint64_t count,
		       char out[NUMBER_TEXT])
{
	const struct layout_event *event = &layout->events[index];

	if (generic_is_time(layout->set->events[index].spec)) {
		number_grouped(out, count / NS_PER_MS);
		text_append(out, NUMBER_TEXT, ".%03u ms",
			    (unsigned)(count % NS_PER_MS / NS_PER_US));
		return out;
	}
	if (event->scale != 0)
		number_compact(out, layout_value(event, count));
	else
		number_grouped(out, count);
	text_append(out, NUMBER_TEXT, "%s%s", *event->unit ? " " : "", event->unit);
	return out;
}

const char *cell_time(const struct cell *cell, char out[NUMBER_TEXT])
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = cell->value;
	size_t unit = 0;

	if (isnan(value))
		return cell_sign(cell->status);
	for (; unit + 1 < ARRAY_SIZE(units) && fabs(value) >= 999.5; unit++)
		value /= 1000;
	snprintf(out, NUMBER_TEXT, "%s%.*f %s", cell_mark(cell),
		 !unit || value >= 99.95 ? 0
		 : value >= 9.995	 ? 1
					 : 2,
		 value, units[unit]);
	return out;
}
