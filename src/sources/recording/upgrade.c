#include "sources/recording/upgrade.h"

#include "sources/recording/key_table.h"

/* These were once keys of the set. */
static const struct key multiplexing_keys[] = {
	KEY("hardware_groups", AS_INT, multiplexing, groups),
	KEY("counters", AS_INT, multiplexing, counters),
	KEY("counters_held", AS_FLAG, multiplexing, held),
	{ 0 },
};

void upgrade_frame(const json_t *line, struct frame *frame)
{
	if (!frame->multiplexing.groups)
		keys_decode(json_object_get(line, "set"), multiplexing_keys, &frame->multiplexing);

	/* With --sticky, an exited row was once repeated in every later line. */
	frame->has_kept_rows =
		json_is_true(json_object_get(json_object_get(line, "view"), "sticky")) &&
		!json_is_true(json_object_get(line, "exited_once"));
}

enum target_kind upgrade_target_kind(const struct frame *frame)
{
	return frame->profile			? TARGET_UNKNOWN
	       : frame->whole_machine		? TARGET_CPUS
	       : frame->total->kind == ROW_TREE ? TARGET_COMMAND
						: TARGET_PROCESSES;
}
