#include "pmtop/sources/recording/target_codec.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/recording/json_values.h"

static const char *const kinds[TARGET_KIND_COUNT] = {
	[TARGET_PROCESSES] = "processes", [TARGET_COMMAND] = "command", [TARGET_CPUS] = "cpus"
};

static const char *const row_names[] = { [NAMED_BY_USER] = "user", [NAMED_BY_CGROUP] = "cgroup" };

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/* Sorts them. NULL if there are none. */
static char *join(int *numbers, size_t count)
{
	char *text = NULL;
	size_t length;

	if (!count)
		return NULL;

	FILE *file = xmemstream(&text, &length);

	sort_array(numbers, count, sizeof(*numbers), compare_numbers);
	for (size_t i = 0; i < count; i++)
		fprintf(file, "%s%d", i ? "," : "", numbers[i]);
	fclose(file);
	return text;
}

/* Takes over the text, which may be NULL. */
static json_t *take_text(char *text)
{
	json_t *json = text && *text ? json_string(text_clean(text)) : NULL;

	free(text);
	return json;
}

static json_t *encode_ids(const pid_t *ids, size_t count)
{
	int *copy = count ? xmemdup(ids, count * sizeof(*ids)) : NULL;
	json_t *json = take_text(join(copy, count));

	free(copy);
	return json;
}

json_t *encode_target(enum target_kind kind, const struct selection *selection)
{
	bool filtered = *selection->text;

	if (!kind)
		return NULL;
	return json_pack(
		"{s:s,s:o*,s:o*,s:o*,s:o*,s:o*,s:o*,s:s*}", "kind", kinds[kind], "pids",
		encode_ids(selection->pids, selection->tid_count ? 0 : selection->pid_count),
		"tids", encode_ids(selection->tids, selection->tid_count), "uid",
		selection->by_user ? json_integer(selection->uid) : NULL, "cgroup",
		take_text(xstrdup(selection->cgroup)), "filter",
		take_text(xstrdup(selection->text)), "filter_command_line",
		filtered && selection->cmdline ? json_true() : NULL, "filter_by",
		filtered ? row_names[selection->row_name] : NULL);
}

static const char *get_text(const json_t *json, const char *key)
{
	return json_string_value(json_object_get(json, key));
}

static char *copy_text(const json_t *json, const char *key)
{
	char *text = xstrdup(get_text(json, key));

	return text ? text_clean(text) : NULL;
}

static char *list_cpus(const struct frame *frame)
{
	int *cpus = xcalloc(frame->cpu_count + 1, sizeof(*cpus));

	for (size_t i = 0; i < frame->cpu_count; i++)
		cpus[i] = frame->cpus[i]->cpu;

	char *text = join(cpus, frame->cpu_count);

	free(cpus);
	return text;
}

static enum target_kind kind_of(const struct frame *frame)
{
	return frame->profile			? TARGET_UNKNOWN
	       : frame->whole_machine		? TARGET_CPUS
	       : frame->total->kind == ROW_TREE ? TARGET_COMMAND
						: TARGET_PROCESSES;
}

struct recorded_target decode_target(const json_t *json, const struct frame *frame)
{
	struct recorded_target target = { .kind = kind_of(frame),
					  .cpus = frame->some_cpus ? list_cpus(frame) : NULL,
					  .within_cgroup = frame->within_cgroup };
	enum target_kind kind = TARGET_PROCESSES;

	while (kind < TARGET_KIND_COUNT && !text_equal(get_text(json, "kind"), kinds[kind]))
		kind++;
	if (kind == TARGET_KIND_COUNT)
		return target;
	target.kind = kind;
	target.stated = true;
	target.pids = copy_text(json, "pids");
	target.tids = copy_text(json, "tids");
	target.cgroup = copy_text(json, "cgroup");
	target.filter = copy_text(json, "filter");
	target.filter_cmdline = json_is_true(json_object_get(json, "filter_command_line"));
	target.by_user = json_object_get(json, "uid");
	target.uid = (uid_t)json_value_count(json_object_get(json, "uid"));
	for (enum row_name name = NAMED_BY_USER; name < ARRAY_SIZE(row_names); name++)
		if (text_equal(get_text(json, "filter_by"), row_names[name]))
			target.filter_row_name = name;
	return target;
}
