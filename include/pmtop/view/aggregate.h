/* Rows that are sums of tasks: by command, user or cgroup, and processes from their threads. */
#ifndef PMTOP_VIEW_AGGREGATE_H
#define PMTOP_VIEW_AGGREGATE_H

#include "pmtop/model/frame.h"
#include "pmtop/model/settings.h"

/* Whether a frame's rows must be summed to give rows of this kind. */
bool aggregate_applies(const struct frame *frame, enum row_by by);

/* One row for each group among these rows, in order of their keys. The caller takes them all. */
struct row **aggregate_rows(const struct layout *layout, struct row *const *rows, size_t count,
			    enum row_by by, size_t *group_count);

/* Whether a task's row is part of a group's. */
bool aggregate_contains(const struct row *group, const struct row *row, enum row_by by);

/* A cgroup's container, or else its systemd unit, or else its path. */
void aggregate_cgroup_label(const char *path, char *out, size_t size);

/* Keeps groups' totals, which would otherwise fall as their tasks exit. Start from all zeros. */
struct ledger {
	struct ledger_entry *entries;
	struct layout *layout;
};

/* Adds a group's interval, and stores the totals in its row. */
void ledger_account(struct ledger *ledger, struct layout *layout, struct row *group,
		    enum row_by by);
void ledger_free(struct ledger *ledger);

/* What a row is grouped by, as text. */
const char *aggregate_key(const struct row *row, enum row_by by);

#endif
