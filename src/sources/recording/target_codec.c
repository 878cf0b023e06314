/* The key "target" of a recording's lines: which tasks were watched. */

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/recording/codec.h"
#include "sources/recording/upgrade.h"

static const char *const kinds[TARGET_KIND_COUNT] = {
	[TARGET_PROCESSES] = "processes", [TARGET_COMMAND] = "command", [TARGET_CPUS] = "cpus"
};

static const char *const row_names[] = { [NAMED_BY_USER] = "user", [NAMED_BY_CGROUP] = "cgroup" };

ENUM_NAMES(kind_names, kinds[value], TARGET_KIND_COUNT, TARGET_UNKNOWN);
ENUM_NAMES(filter_names, row_names[value], ARRAY_SIZE(row_names), NAMED_BY_TASK);

/* Root's is written too, though it is 0. */
static json_t *encode_uid(const void *owner)
{
	const struct recorded_target *target = owner;

	return target->by_user ? json_integer(target->uid) : NULL;
}

static bool decode_uid(const json_t *json, void *owner)
{
	struct recorded_target *target = owner;

	target->by_user = true;
	target->uid = (uid_t)json_value_count(json);
	return json_value_is_count(json);
}

static const struct key target_keys[] = {
	ENUM_KEY("kind", kind_names, recorded_target, kind),
	KEY("pids", AS_TEXT, recorded_target, pids),
	KEY("tids", AS_TEXT, recorded_target, tids),
	CUSTOM_KEY("uid", uid, 0),
	KEY("cgroup", AS_TEXT, recorded_target, cgroup),
	KEY("filter", AS_TEXT, recorded_target, filter),
	KEY("filter_command_line", AS_FLAG, recorded_target, filter_cmdline),
	ENUM_KEY("filter_by", filter_names, recorded_target, filter_row_name),
	{ 0 },
};

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/* In rising order. NULL if there are none. */
static char *join(const int *numbers, size_t count)
{
	char *text = NULL;
	size_t length;

	if (!count)
		return NULL;

	AUTO_FREE int *sorted = xmemdup(numbers, count * sizeof(*numbers));
	FILE *file = xmemstream(&text, &length);

	sort_array(sorted, count, sizeof(*sorted), compare_numbers);
	for (size_t i = 0; i < count; i++)
		fprintf(file, "%s%d", i ? "," : "", sorted[i]);
	fclose(file);
	return text;
}

static char *clean_copy(const char *text)
{
	return text && *text ? text_clean(xstrdup(text)) : NULL;
}

json_t *encode_target(enum target_kind kind, const struct selection *selection)
{
	bool filtered = *selection->text;
	struct recorded_target target = {
		.kind = kind,
		.pids = join(selection->pids, selection->tid_count ? 0 : selection->pid_count),
		.tids = join(selection->tids, selection->tid_count),
		.by_user = selection->by_user,
		.uid = selection->uid,
		.cgroup = clean_copy(selection->cgroup),
		.filter = clean_copy(selection->text),
		.filter_cmdline = filtered && selection->cmdline,
		.filter_row_name = filtered ? selection->row_name : NAMED_BY_TASK,
	};
	json_t *json = kind ? keys_encode(json_object(), target_keys, &target) : NULL;

	recorded_target_clear(&target);
	return json;
}

static char *list_cpus(const struct frame *frame)
{
	AUTO_FREE int *cpus = xcalloc(frame->cpu_count + 1, sizeof(*cpus));

	for (size_t i = 0; i < frame->cpu_count; i++)
		cpus[i] = frame->cpus[i]->cpu;
	return join(cpus, frame->cpu_count);
}

struct recorded_target decode_target(const json_t *json, const struct frame *frame)
{
	struct recorded_target target = { .stated = true };

	if (keys_decode(json, target_keys, &target) || !target.kind) {
		recorded_target_clear(&target);
		target = (struct recorded_target){ .kind = upgrade_target_kind(frame) };
	}
	target.cpus = frame->some_cpus ? list_cpus(frame) : NULL;
	target.within_cgroup = frame->within_cgroup;
	return target;
}
