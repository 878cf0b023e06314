#include "pmtop/model/settings.h"

const struct row_by_kind row_by_kinds[BY_COUNT] = {
	[BY_PROCESS] = { "process", .single_task = true, .next = BY_COMMAND },
	[BY_THREAD] = { "thread", .single_task = true, .next = BY_COMMAND },
	[BY_TREE] = { "tree", .single_task = true, .needs_flag = true, .next = BY_COMMAND },
	[BY_COMMAND] = { "command", .aggregate = true, .next = BY_USER },
	[BY_USER] = { "user", "USER", .aggregate = true, .row_name = NAMED_BY_USER,
		      .next = BY_CGROUP },
	[BY_CGROUP] = { "cgroup", "CGROUP", .aggregate = true, .row_name = NAMED_BY_CGROUP,
			.next = BY_CPU },
	[BY_CPU] = { "cpu", "CPU", .needs_flag = true, .next = BY_PROCESS },
};

struct selection settings_selection(const struct settings *settings)
{
	struct selection selection = settings->selection;

	selection.row_name = row_by_kinds[settings->by].row_name;
	return selection;
}

bool settings_choose_same_rows(const struct settings *a, const struct settings *b)
{
	return a->by == b->by && selection_equal(&a->selection, &b->selection);
}
