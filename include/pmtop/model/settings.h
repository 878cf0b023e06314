/* What a user chooses with flags and keys: a plain value. model/setting.c describes each. */
#ifndef PMTOP_MODEL_SETTINGS_H
#define PMTOP_MODEL_SETTINGS_H

#include "pmtop/model/cause_rules.h"
#include "pmtop/model/selection.h"

#define COLUMN_NAME_MAX 1088 /* an event's spelling can name its column */

enum row_by {
	BY_PROCESS,
	BY_THREAD,
	BY_TREE,
	BY_COMMAND,
	BY_USER,
	BY_CGROUP,
	BY_CPU,
	BY_COUNT
};

#define BY_BIT(by) (1U << (by))

/* What is particular to each value of --by. */
struct row_by_kind {
	const char *name;
	const char *heading; /* of the last column, where that is not the command */
	bool single_task;    /* a row is one process, thread or launched tree */
	bool aggregate;	     /* a row is a sum of tasks that have the same key */
	bool needs_flag;     /* such rows exist only with -a, or with a command */
	enum row_name row_name;
	enum row_by next; /* what the g key changes to */
};

extern const struct row_by_kind row_by_kinds[BY_COUNT];

struct settings {
	char set[64];		    /* "" for the default */
	char sort[COLUMN_NAME_MAX]; /* "", or a column that the set lacks, gives the set's own */
	bool reverse;
	enum row_by by;
	bool forest;	  /* processes under their parents */
	bool idle;	  /* show the rows that did not run */
	bool tree_on_top; /* show a launched tree's total above its processes */
	bool sticky;
	bool fold_header; /* leave the machine's CPUs, memory and graph out of the screen */
	bool user_only;
	bool debuginfod; /* debug files may be fetched from DEBUGINFOD_URLS */
	uint64_t interval_ns;
	char tables[1024]; /* the folder of the vendor's tables; "" to ask perf */
	struct selection selection;
	const struct cause_rules *causes; /* borrowed from the configuration; may be NULL */
};

/* The selection, as it applies to the kind of row that is shown. */
struct selection settings_selection(const struct settings *settings);

/* Whether both select the same tasks, and group them alike. */
bool settings_choose_same_rows(const struct settings *a, const struct settings *b);

#endif
