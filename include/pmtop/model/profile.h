/* Where a target's samples fell, over some time. Immutable once published. */
#ifndef PMTOP_MODEL_PROFILE_H
#define PMTOP_MODEL_PROFILE_H

#include "pmtop/model/row.h"
#include "pmtop/model/settings.h"
#include "pmtop/model/source_text.h"
#include "pmtop/model/unread_files.h"

/* The tasks to sample. */
struct profile_target {
	struct profile_task {
		pid_t pid, tid;	   /* tid 0 for the whole process */
		uint64_t start_ns; /* 0 to take whichever task has the id */
	} * tasks;
	size_t count; /* without tasks, the target is every process that the selection matches */
	bool descendants;
	bool held;		    /* a command that has yet to exec */
	bool all_cpus;		    /* sample every CPU, or fail */
	struct selection selection; /* samples of other processes are dropped */
	struct task
		*aggregate; /* if not NULL, so are those whose command, user or cgroup is not its */
	enum row_by by;	    /* which of the three */
};

/* How often to sample. If a period is given, the frequency is unused. */
struct profile_rate {
	uint64_t frequency, period;
};

/* What a profile tells apart, besides functions. */
struct profile_detail {
	bool stacks;
	bool by_command; /* a function is listed once for each command that ran it */
	bool by_thread;	 /* the names of threads stand in for those of commands */
	bool off_cpu;	 /* the samples are of context switches, and weigh the nanoseconds until the
			    next run */
	bool no_inline;	 /* inlined functions are no frames */
	bool lines;	 /* the frames keep their addresses, so that their lines can be asked for */
};

/* Whether inlined functions are frames. */
static inline bool profile_inlines(struct profile_detail detail)
{
	return detail.stacks && !detail.no_inline;
}

struct profile_count {
	uint64_t samples;
	uint64_t weight; /* the sum of the periods that they were taken with */
};

/* The same while it is being added up. An event can be the difference of two others. */
struct sample_sum {
	uint64_t samples;
	int64_t weight;
};

struct sample_change {
	int64_t samples, weight;
};

/* What a function's sums have lost, as rare stacks were merged; see stack_pruning.h. */
struct sample_correction {
	struct sample_change own, inclusive;
};

/*
 * Arrays of counts have one for each slot. On a hybrid CPU these are followed by one for each slot
 * and core type, at this index.
 */
static inline size_t profile_core_index(const struct layout *layout, size_t slot, size_t core)
{
	return layout->slot_count + slot * layout->core_count + core;
}

static inline size_t profile_counts_length(const struct layout *layout)
{
	return layout->slot_count * (1 + layout->core_count);
}

#define EVERY_OBJECT "*" /* no object has this name */
#define SYMBOL_UNKNOWN "[unknown]"
#define SYMBOL_CUT "[cut]"	       /* stands for the callers that a stack lacks */
#define SYMBOL_PRUNED "[pruned]"       /* in a recording, stands for callers that it didn't keep */
#define SYMBOL_UNSAMPLED "[unsampled]" /* has the time or the events that no sample stands for */
#define SYMBOL_UNREADABLE "[unreadable]" /* stands for a stack that pmtop may not read */
#define OBJECT_JIT_NAME "[jit]"
#define OBJECT_KERNEL_NAME "[kernel]"

/* A function, or with an object of "" a command or one of the marks above. */
struct profile_name {
	char *symbol, *object;
	bool inlined; /* into the nearest caller that is not; its own samples count as that one's */
};

/* Why a frame's symbol is SYMBOL_UNKNOWN. */
enum unnamed_reason {
	UNNAMED_NONE, /* it has a name, or its recording doesn't say */
	UNNAMED_UNMAPPED,
	UNNAMED_UNOPENED,
	UNNAMED_NO_SYMBOL,
	UNNAMED_NOT_IN_JIT_MAP,
	UNNAMED_GUEST,
	UNNAMED_COUNT
};

/* What is known of a stack's frame besides its function. */
struct frame_source {
	char *file;    /* NULL if it has no line */
	char *inlined; /* the function that the line is in, if that was inlined; or NULL */
	unsigned line;
	uint32_t outer;	  /* in `by_line`, the name of the frame that it was inlined into; or 0 */
	uint64_t address; /* by its file's headers, and for a caller within the call; or 0 */
	enum unnamed_reason unnamed;
	struct source_text *text; /* of the file, if the lines of one object were asked for */
};

/*
 * A node of the call tree: one function, reached by one stack. Node 0 is the root, and its children
 * are commands. A node is followed by its subtree, and siblings are in the order of their names.
 */
struct profile_node {
	uint32_t name; /* an index into the profile's names */
	uint32_t depth, parent;
	uint32_t end; /* the index after its subtree */
};

struct profile_correction {
	uint32_t command, name; /* indexes into the profile's names */
	struct sample_correction *changes;
};

/* It borrows all but its counts from frames of the profile's `by_line`. */
struct profile_line {
	const char *file; /* NULL for the samples that have no line */
	unsigned line;
	const char *inlined;
	struct profile_count *counts;
	const struct source_text *source;
	/* For a line of a library's inlined code, the user's own that led to it. Otherwise NULL. */
	const char *own_file;
	unsigned own_line;
	const char *own_inlined;
	const struct source_text *own_source;
};

/* The samples that ended at one instruction. */
struct profile_address {
	uint64_t address;
	struct profile_count *counts;
};

struct profile_object {
	char *path;
	char *build_id; /* in hex; NULL if it has none, or several versions were sampled */
};

/* The debug files that a server might have. */
struct debug_fetches {
	size_t lacking;	       /* hot objects that have no debug information, and a build id */
	size_t pending;	       /* of those, the ones that are being fetched */
	uint64_t bytes, total; /* of the download in progress; the total is 0 if unknown */
};

struct profile_function {
	uint32_t name;
	const char *symbol, *object; /* borrowed from that name */
	const char *command;	     /* NULL unless the profile is by command */
	struct profile_count *counts;
	struct profile_count *inclusive; /* with all that it called; NULL without stacks */
	struct profile_line *lines;	 /* hottest first, if they were asked for */
	size_t line_count;
	bool has_lines;
	bool inlined; /* then it has only inclusive counts, and `counts` are 0 */
	struct profile_address *addresses; /* in order; it has them whenever it has lines */
	size_t address_count;
};

struct profile {
	struct layout *layout;
	struct profile_detail detail;
	uint64_t span_ns, cpu_ns;
	uint64_t target_ns,
		sampled_ns;   /* the target's CPU time, and what the samples stand for; or 0 */
	uint64_t children_ns; /* of its child processes, where those are not sampled */
	uint64_t lost, throttled;
	unsigned backoffs; /* times the rate was lowered after loss or throttling */
	struct profile_rate rate;
	size_t rings;
	bool ended;	   /* the target has exited */
	bool raced;	   /* some threads may have been missed */
	int exit_status;   /* of a launched command, or -1 */
	size_t lead;	   /* the event to rank by */
	struct row *total; /* the counts of the events that were sampled */
	struct profile_count *totals;
	struct profile_function *functions; /* sorted by the lead event, hottest first */
	size_t count;
	struct profile_name *names;
	struct frame_source *sources; /* for each name */
	size_t name_count;
	char **texts; /* all that the names and their sources borrow, also those of `by_line` */
	size_t text_count;
	struct profile_node *nodes;
	size_t node_count;
	struct sample_sum *node_sums;		/* see profile_node_self() */
	struct profile_count *node_counts;	/* see profile_node_inclusive() */
	struct profile_correction *corrections; /* the functions have had them, and the nodes not */
	size_t correction_count;
	/*
	 * If lines were asked for, the same stacks with a name for each address of a function. Each
	 * function that is inlined at an address has a node of its own, with that same address. It
	 * lists no functions.
	 */
	struct profile *by_line;
	struct profile_object *objects; /* those that have frames, and are files; by path */
	size_t object_count;
	struct listings *listings; /* the instructions that were asked for; or NULL */
	struct debug_fetches fetches;
	bool lacks_inlined; /* some debug information is still being read */
	struct unread_files unread;
};

static inline const struct sample_sum *profile_node_self(const struct profile *profile, size_t node)
{
	return profile->node_sums + node * profile_counts_length(profile->layout);
}

static inline struct profile_count *profile_node_inclusive(const struct profile *profile,
							   size_t node)
{
	return profile->node_counts + node * profile_counts_length(profile->layout);
}

static inline const struct profile_name *profile_node_name(const struct profile *profile,
							   size_t node)
{
	return &profile->names[profile->nodes[node].name];
}

/* The stacks in the most detail that the profile has. */
static inline const struct profile *profile_stacks(const struct profile *profile)
{
	return profile->by_line ? profile->by_line : profile;
}

void sample_sum_add(struct sample_sum *sum, struct sample_sum more);
void sample_sums_add(struct sample_sum *sums, const struct sample_sum *more, size_t length);

/* Whether any of them has samples or weight. */
bool sample_sums_any(const struct sample_sum *sums, size_t length);

struct sample_change sample_sum_difference(struct sample_sum a, struct sample_sum b);
void sample_sum_change(struct sample_sum *sum, struct sample_change change);
void sample_change_add(struct sample_change *change, struct sample_change more);

/* A difference that has come out below 0 gives 0. */
struct profile_count sample_sum_finish(struct sample_sum sum);

/* The same for an array. The caller frees the result. */
struct profile_count *sample_sums_finish(const struct sample_sum *sums, size_t length);

/* The share of an event's weight that is under a mark such as SYMBOL_CUT. NaN without samples. */
double profile_share_under(const struct profile *profile, const char *mark, size_t event);

/* A clock counts in both modes whatever it is asked, but is not sampled in both. */
enum scope profile_scope(const struct profile *profile, const struct layout_event *event);

/* NULL if the profile has no such file. */
const struct profile_object *profile_find_object(const struct profile *profile, const char *path);

/* Copies the text. One that is there already with another build id loses its own. */
void profile_add_object(struct profile *profile, const char *path, const char *build_id);
void profile_free_objects(struct profile *profile);

/* Frees what stack_report() has given it. */
void profile_free_stacks(struct profile *profile);
void profile_free(struct profile *profile);

#endif
