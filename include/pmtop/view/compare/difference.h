/* Two totals side by side, matched by command, user, cgroup or function. */
#ifndef PMTOP_VIEW_COMPARE_DIFFERENCE_H
#define PMTOP_VIEW_COMPARE_DIFFERENCE_H

#include "pmtop/model/recorded_target.h"
#include "pmtop/view/compare/like_measure.h"
#include "pmtop/view/compare/measure.h"
#include "pmtop/view/compare/short_lives.h"

/* All of one recording. It has either a table or a profile. */
struct recorded {
	struct table *table;
	struct profile *profile;
	bool whole_run; /* of a command or a target, to its end */
	char *cpu;	/* the id of the machine's; or NULL */
	struct recorded_target target;
	struct short_lives short_lives;
};

struct difference_line {
	char *name;
	const char *objects[SIDE_COUNT]; /* of a function; or NULL */
	struct cell *cells[SIDE_COUNT];	 /* by measure; NULL on the side that lacks the line */
	bool may_be_unseen;		 /* there, among processes that were too short */
	bool inlined[SIDE_COUNT];	 /* some of a function's samples are in inlined copies */
	double change;			 /* of the first measure; NaN if it is not known */
};

struct left_out {
	const char *name;
	enum unlike why;
};

/* It borrows from what it was made of. */
struct difference {
	const char *key;   /* what the lines are matched by */
	bool per_second;   /* counts and times are, because the recordings are not of whole runs */
	char unlike[1000]; /* why no value may be compared with the other side's; or "" */
	bool adds_up_offset_names; /* of builds that differ, or aren't known to be one */
	uint64_t span_ns[SIDE_COUNT];
	struct measure *measures; /* those that are alike in both, with the one to sort by first */
	size_t measure_count;
	struct left_out *left_out; /* the others */
	size_t left_out_count;
	struct difference_line all, *lines; /* the largest change first */
	size_t count;
};

/*
 * `sort` may be NULL. It fails if the two are of different kinds, or have no such measure in
 * common. Free it even then.
 */
bool difference_init(struct difference *self, const struct recorded sides[SIDE_COUNT],
		     const char *sort, struct error *error);
void difference_free(struct difference *self);

/* Gives the sentences on what was not compared, by number, until it returns false. */
bool difference_note(const struct difference *self, size_t number, char *out, size_t size);

/* A function's file after, or else before. */
static inline const char *difference_object(const struct difference_line *line)
{
	return line->objects[line->objects[AFTER] ? AFTER : BEFORE];
}

#endif
