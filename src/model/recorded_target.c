#include "pmtop/model/recorded_target.h"

#include <strings.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"

#define TASKS_MAX 4096

/* The first task that was seen with a name. */
struct seen_task {
	struct task *task;
	UT_hash_handle hh;
};

static bool same_filter(const struct recorded_target *a, const struct recorded_target *b)
{
	if (!a->filter || !b->filter)
		return a->filter == b->filter;
	return !strcasecmp(a->filter, b->filter) && a->filter_cmdline == b->filter_cmdline &&
	       a->filter_row_name == b->filter_row_name;
}

static bool equal_but_for_ids(const struct recorded_target *a, const struct recorded_target *b)
{
	if ((a->kind && b->kind && a->kind != b->kind) || !text_equal(a->cpus, b->cpus) ||
	    a->within_cgroup != b->within_cgroup)
		return false;
	return !a->stated || !b->stated ||
	       (a->by_user == b->by_user && a->uid == b->uid && text_equal(a->cgroup, b->cgroup) &&
		same_filter(a, b));
}

static size_t count_ids(const char *ids)
{
	size_t count = ids != NULL;

	for (; ids && *ids; ids++)
		count += *ids == ',';
	return count;
}

bool recorded_target_equal(const struct recorded_target *a, const struct recorded_target *b)
{
	return equal_but_for_ids(a, b) && (!a->stated || !b->stated ||
					   (count_ids(a->pids) == count_ids(b->pids) &&
					    count_ids(a->tids) == count_ids(b->tids)));
}

static bool has_command(const struct recorded_target *self, const char *command)
{
	struct seen_task *seen;

	HASH_FIND_STR(self->tasks, command, seen);
	return seen;
}

static void note_task(struct recorded_target *self, const struct task *fields)
{
	if (HASH_COUNT(self->tasks) == TASKS_MAX || has_command(self, fields->command))
		return;

	struct seen_task *seen = xcalloc(1, sizeof(*seen));

	seen->task = task_new(fields);
	HASH_ADD_KEYPTR(hh, self->tasks, seen->task->command, strlen(seen->task->command), seen);
}

void recorded_target_observe(struct recorded_target *self, const struct frame *frame)
{
	const struct profile *profile = frame->profile;

	self->of_profile = profile;
	self->has_sleepers |= !frame->lacks_sleepers;
	self->most_processes = MAX(self->most_processes, frame->processes);
	for (size_t node = 1; profile && node < profile->node_count;
	     node = profile->nodes[node].end)
		note_task(self,
			  &(struct task){ .command = profile_node_name(profile, node)->symbol });
	for (size_t i = 0; i < frame->row_count; i++) {
		struct task task = task_fields(frame->rows[i]->task);

		self->has_init |= task.pid == 1;
		if (frame->rows[i]->kind == ROW_TASK && (self->tids || task_id(&task) == task.pid))
			note_task(self, &task);
	}
}

static size_t count_shared(const struct recorded_target *a, const struct recorded_target *b)
{
	size_t shared = 0;

	for (const struct seen_task *seen = a->tasks; seen; seen = seen->hh.next)
		shared += has_command(b, seen->task->command);
	return shared;
}

/* A profile has only the programs that ran. */
static bool same_programs(const struct recorded_target *a, const struct recorded_target *b)
{
	size_t shared = count_shared(a, b);

	if (a->of_profile || !a->has_sleepers || !b->has_sleepers)
		return shared || !a->tasks || !b->tasks;
	return shared == HASH_COUNT(a->tasks) && shared == HASH_COUNT(b->tasks);
}

static bool has_ids(const struct recorded_target *self)
{
	return self->pids || self->tids;
}

/* Of one that doesn't state its target: a list of every process would have the first. */
static bool is_narrowed(const struct recorded_target *self)
{
	return !self->stated && self->kind == TARGET_PROCESSES && !self->within_cgroup &&
	       self->has_sleepers && !self->has_init;
}

/* Whether the flags of `stated` could have given what `other` holds. */
static bool could_hold(const struct recorded_target *stated, const struct recorded_target *other,
		       bool same_program)
{
	struct selection selection = { .by_user = stated->by_user,
				       .uid = stated->uid,
				       .cgroup = stated->cgroup,
				       .cmdline = stated->filter_cmdline,
				       .row_name = stated->filter_row_name };

	text_copy(selection.text, sizeof(selection.text), stated->filter ? stated->filter : "");
	for (const struct seen_task *seen = other->tasks; seen && !other->of_profile;
	     seen = seen->hh.next)
		if (!selection_matches(&selection, seen->task))
			return false;
	if (!has_ids(stated))
		return !selection_is_all(&selection) || !is_narrowed(other);
	return other->most_processes <= stated->most_processes &&
	       (same_program || same_programs(stated, other));
}

bool recorded_targets_match(const struct recorded_target *a, const struct recorded_target *b,
			    bool same_program)
{
	if (!recorded_target_equal(a, b))
		return false;
	if (a->stated && b->stated)
		return (text_equal(a->pids, b->pids) && text_equal(a->tids, b->tids)) ||
		       same_program || same_programs(a, b);
	if (a->stated || b->stated)
		return could_hold(a->stated ? a : b, a->stated ? b : a, same_program);
	return is_narrowed(a) == is_narrowed(b) && (!is_narrowed(a) || count_shared(a, b));
}

static void describe_ids(const struct recorded_target *self, char *out, size_t size)
{
	const char *ids = self->tids ? self->tids : self->pids;

	text_append(out, size, " -%c %.40s%s", self->tids ? 't' : 'p', ids,
		    strlen(ids) > 40 ? "..." : "");
	if (self->tasks)
		text_append(out, size, " (%.40s%s)", self->tasks->task->command,
			    HASH_COUNT(self->tasks) > 1 ? " and others" : "");
}

void recorded_target_describe(const struct recorded_target *self, char *out, size_t size)
{
	char flags[400] = "";

	if (self->cpus)
		text_append(flags, sizeof(flags), " -C %.60s", self->cpus);
	else if (self->kind == TARGET_CPUS)
		text_append(flags, sizeof(flags), " -a");
	if (has_ids(self))
		describe_ids(self, flags, sizeof(flags));
	if (self->by_user)
		text_append(flags, sizeof(flags), " -u %u", (unsigned)self->uid);
	if (self->within_cgroup)
		text_append(flags, sizeof(flags), " -G %.120s",
			    self->cgroup ? self->cgroup : "CGROUP");
	if (self->filter)
		text_append(flags, sizeof(flags), "%s%s --filter '%.60s'",
			    self->filter_cmdline ? " -c" : "",
			    self->filter_row_name == NAMED_BY_USER     ? " --by user"
			    : self->filter_row_name == NAMED_BY_CGROUP ? " --by cgroup"
								       : "",
			    self->filter);
	if (self->kind == TARGET_COMMAND)
		text_append(flags, sizeof(flags), " -- COMMAND");
	text_copy(out, size,
		  *flags	      ? flags + 1
		  : is_narrowed(self) ? "some processes"
		  : self->stated      ? "every process"
				      : "running processes");
	text_clean(out);
}

void recorded_target_clear(struct recorded_target *self)
{
	for (struct seen_task *seen = self->tasks; seen; seen = seen->hh.next)
		task_unref(seen->task);
	HASH_FREE(self->tasks);
	free(self->cpus);
	free(self->pids);
	free(self->tids);
	free(self->cgroup);
	free(self->filter);
	*self = (struct recorded_target){ 0 };
}
