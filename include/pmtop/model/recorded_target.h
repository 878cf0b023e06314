/* What a recording watched, and whether two of them watched the same. */
#ifndef PMTOP_MODEL_RECORDED_TARGET_H
#define PMTOP_MODEL_RECORDED_TARGET_H

#include "pmtop/model/frame.h"

enum target_kind {
	TARGET_UNKNOWN, /* of a profile that doesn't state its target */
	TARGET_PROCESSES,
	TARGET_COMMAND,
	TARGET_CPUS,
	TARGET_KIND_COUNT
};

/* It owns its text, which is NULL for a flag that was not given. */
struct recorded_target {
	enum target_kind kind;
	char *cpus; /* like the ids, in order and with commas between them */
	bool within_cgroup;
	bool stated; /* or else the next four lines are not known */
	char *pids, *tids, *cgroup, *filter;
	bool filter_cmdline, by_user;
	enum row_name filter_row_name;
	uid_t uid;
	/* Private: what its frames have shown. */
	struct seen_task *tasks;
	size_t most_processes;
	bool of_profile, has_sleepers, has_init;
};

/* Whether the flags were the same, as far as both say. */
bool recorded_target_equal(const struct recorded_target *a, const struct recorded_target *b);

/* Notes which programs a frame has. */
void recorded_target_observe(struct recorded_target *self, const struct frame *frame);

/*
 * Whether the two can be compared. Other ids can, if they are as many and of the same programs, as
 * after a restart; `same_program` says so of two whose names differ.
 */
bool recorded_targets_match(const struct recorded_target *a, const struct recorded_target *b,
			    bool same_program);

void recorded_target_describe(const struct recorded_target *self, char *out, size_t size);
void recorded_target_clear(struct recorded_target *self);

#endif
