/* What a user chooses with flags and keys. A plain value: copy it freely. */
#ifndef PMTOP_MODEL_SETTINGS_H
#define PMTOP_MODEL_SETTINGS_H

#include "pmtop/base/error.h"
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

struct settings {
	char set[64];		    /* "" for the default */
	char sort[COLUMN_NAME_MAX]; /* "", or a column that the set lacks, gives the set's own */
	bool reverse;
	enum row_by by;
	bool forest;	  /* processes under their parents */
	bool idle;	  /* show the rows that did not run */
	bool tree_on_top; /* show a launched tree's total above its processes */
	bool sticky;
	bool user_only;
	uint64_t interval_ns;
	struct selection selection;
};

/* Both explain a wrong value. `unit_ns` is what the number counts. */
bool settings_parse_interval(const char *text, uint64_t unit_ns, uint64_t *ns, struct error *error);
bool settings_parse_by(const char *text, enum row_by *by, struct error *error);

const char *settings_by_name(enum row_by by);

/* Whether such rows exist only in some kinds of run. */
bool settings_by_needs_flag(enum row_by by);

#endif
