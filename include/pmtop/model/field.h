/*
 * The facts about a row that don't come from its event set, such as its PID or its memory. One
 * table of them drives columns, sorting, summing, JSON, CSV and recordings.
 */
#ifndef PMTOP_MODEL_FIELD_H
#define PMTOP_MODEL_FIELD_H

#include "pmtop/base/proc_stat.h"
#include "pmtop/model/row.h"
#include "pmtop/model/settings.h"

/* How a number is written for people. */
enum cell_style {
	STYLE_TEXT,
	STYLE_WHOLE,
	STYLE_PERCENT,
	STYLE_RATIO,
	STYLE_RATE,
	STYLE_COUNT,
	STYLE_SECONDS,
	STYLE_BYTES
};

enum field_type {
	FIELD_COUNT,	   /* uint64_t */
	FIELD_ID,	   /* int */
	FIELD_UID,	   /* uid_t */
	FIELD_FLAG,	   /* bool */
	FIELD_TEXT,	   /* const char * */
	FIELD_COMMAND,	   /* text. Its column shows the command line instead, with -c */
	FIELD_CMDLINE,	   /* text. JSON has it only with -c */
	FIELD_STATE,	   /* char */
	FIELD_START,	   /* nanoseconds since boot, shown as a date */
	FIELD_CPU_TIME,	   /* nanoseconds, shown as a share of the interval */
	FIELD_CPU_SECONDS, /* the same, shown in seconds. Only a total has it */
	FIELD_TASKS,	   /* a count that only sums of tasks have */
	FIELD_PRESSURE,	   /* a part of the row's pressure. Its offset is an enum resource */
	FIELD_WAIT,	   /* not stored, but worked out from the row's waits */
	FIELD_COVERAGE	   /* not stored, but worked out from the row's readings */
};

enum field_sum {
	SUM_NONE,
	SUM_ADD,
	SUM_PER_PROCESS, /* added once for a process, as each of its threads reports the same */
	SUM_ANY
};

/* Where a column stands in relation to the events and metrics. */
enum field_position {
	BEFORE_SET,
	AFTER_SET,
	LAST_COLUMN
};

struct field {
	/* Its column. `name` is what --sort takes, or NULL if it has no column. */
	const char *name, *heading, *help;
	enum cell_style style;
	int width;
	int priority; /* on a narrow screen, the highest numbers are dropped first */
	bool ascending;
	enum field_position position;
	unsigned rows;	   /* a BY_BIT() for each kind of row that shows it; 0 for all */
	unsigned accounts; /* unless 0, only a set that has one of these accounts shows it */

	/* Its value comes from `read`, or else lies at `offset` in the row or in the row's task. */
	enum field_type type;
	uint64_t (*read)(const struct proc_stat *stat);
	size_t offset;
	bool in_task;
	bool from_stat; /* implied by `read`: it is out of date in a stale row */
	enum field_sum sum;
	bool zero_is_unknown; /* as where a recording lacks it. JSON and CSV then leave it out */

	/* Each is NULL where the field is left out. */
	const char *json_key, *csv_name, *recording_key;
};

extern const struct field field_table[];
extern const size_t field_count;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define fields_for_each(field)                                                                     \
	for (const struct field *field = field_table; field < field_table + field_count; field++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* By its column's name. NULL if there is none. */
const struct field *field_find(const char *name);

bool field_is_text(const struct field *field);
bool field_is_from_stat(const struct field *field);
bool field_applies(const struct field *field, enum row_by by);

uint64_t field_number(const struct field *field, const struct row *row);

/* May be NULL. */
const char *field_text(const struct field *field, const struct row *row);

/* `owner` is a struct task if the field is in_task, and otherwise a struct row. */
void field_set_number(const struct field *field, void *owner, uint64_t number);
void field_set_text(const struct field *field, void *owner, const char *text);

/* Calls every field's reader. */
struct stat_values fields_read(const struct proc_stat *stat);

/* Adds a row to a sum, by each field's rule. */
void fields_add(struct row *sum, const struct row *row, bool first_of_process);

#endif
