#include "pmtop/model/field.h"

#include <assert.h>

#include "pmtop/base/text.h"

#define IN_TASK(member) .in_task = true, .offset = offsetof(struct task, member)
#define IN_ROW(member) .offset = offsetof(struct row, member)
#define PRESSURE(name, heading, what, resource)                                                    \
	{                                                                                          \
		name "_pressure", heading,                                                         \
			"Share of the time in which some task of the cgroup waited for " what,     \
			STYLE_PERCENT, .width = 7, .priority = 150 + (resource),                   \
				       .position = AFTER_SET, .rows = BY_BIT(BY_CGROUP),           \
				       .accounts = ACCOUNTS_WAITING, .type = FIELD_PRESSURE,       \
				       .offset = (resource), .json_key = name "_pressure_percent", \
				       .csv_name = name "_pressure_percent"                        \
	}
#define SINGLE_TASKS (BY_BIT(BY_PROCESS) | BY_BIT(BY_THREAD) | BY_BIT(BY_TREE))

static uint64_t read_rss(const struct proc_stat *stat)
{
	return stat->rss_bytes;
}

static uint64_t read_threads(const struct proc_stat *stat)
{
	return stat->threads;
}

/* Columns and JSON keys come in this order. */
/* clang-format off */
const struct field field_table[] = {
	{ "pid", "PID", "Process id", STYLE_WHOLE, .width = 7, .priority = 1, .ascending = true,
	  .rows = SINGLE_TASKS, .type = FIELD_ID, IN_TASK(pid),
	  .json_key = "pid", .recording_key = "pid" },
	{ "tid", "TID", "Thread id", STYLE_WHOLE, .width = 7, .ascending = true,
	  .rows = BY_BIT(BY_THREAD), .type = FIELD_ID, IN_TASK(tid),
	  .json_key = "tid", .recording_key = "tid" },
	{ .rows = SINGLE_TASKS, .type = FIELD_ID, IN_TASK(ppid),
	  .json_key = "ppid", .recording_key = "ppid" },
	{ .rows = SINGLE_TASKS, .type = FIELD_START, IN_TASK(start_ns),
	  .json_key = "started", .recording_key = "start_ns" },
	{ "command", "COMMAND", "Name, or command line", STYLE_TEXT, .width = 12, .ascending = true,
	  .position = LAST_COLUMN, .type = FIELD_COMMAND, IN_TASK(command), .from_stat = true,
	  .json_key = "command", .recording_key = "command" },
	{ .rows = SINGLE_TASKS, .type = FIELD_CMDLINE, IN_TASK(cmdline),
	  .json_key = "cmdline", .recording_key = "cmdline" },
	{ .rows = SINGLE_TASKS, .type = FIELD_UID, IN_TASK(uid),
	  .json_key = "uid", .recording_key = "uid" },
	{ "user", "USER", "Effective user", STYLE_TEXT, .width = 8, .priority = 500,
	  .ascending = true, .rows = SINGLE_TASKS, .type = FIELD_TEXT, IN_TASK(user),
	  .from_stat = true, .json_key = "user", .recording_key = "user" },
	{ .type = FIELD_TEXT, IN_TASK(cgroup), .recording_key = "cgroup" },
	{ "state", "S", "State: R running, S sleeping, D in I/O, T stopped, Z or X exited",
	  STYLE_TEXT, .width = 1, .priority = 700, .ascending = true, .rows = SINGLE_TASKS,
	  .type = FIELD_STATE, IN_ROW(state), .from_stat = true,
	  .json_key = "state", .recording_key = "state" },
	{ "rss", "RSS", "Resident memory", STYLE_BYTES, .width = 5, .priority = 600,
	  .rows = ~BY_BIT(BY_CPU), .read = read_rss, .sum = SUM_PER_PROCESS,
	  .json_key = "rss_bytes", .recording_key = "rss_bytes" },
	{ "memory", "MEM", "Memory charged to the cgroup, with its page cache", STYLE_BYTES,
	  .width = 5, .priority = 650, .rows = BY_BIT(BY_CGROUP), IN_ROW(memory_bytes),
	  .zero_is_unknown = true, .json_key = "memory_bytes", .csv_name = "memory_bytes",
	  .recording_key = "memory_bytes" },
	{ "threads", "THR", "Threads of the process", STYLE_WHOLE, .width = 4, .priority = 800,
	  .rows = ~(BY_BIT(BY_THREAD) | BY_BIT(BY_CPU)), .read = read_threads,
	  .sum = SUM_PER_PROCESS, .zero_is_unknown = true,
	  .json_key = "thread_count", .csv_name = "thread_count", .recording_key = "thread_count" },
	{ "tasks", "TASKS", "Processes of the row that ran", STYLE_WHOLE, .width = 7, .priority = 3,
	  .rows = ~SINGLE_TASKS, .type = FIELD_TASKS, IN_ROW(tasks),
	  .json_key = "tasks", .recording_key = "tasks" },
	{ "cpu", "CPU%", "CPU time, as a share of one CPU", STYLE_PERCENT, .width = 5, .priority = 2,
	  .type = FIELD_CPU_TIME, IN_ROW(cpu_ns), .sum = SUM_ADD,
	  .json_key = "cpu_percent", .csv_name = "cpu_percent", .recording_key = "cpu_ns" },
	{ "cpu_seconds", "TIME(s)", "With --total: CPU time, in seconds", STYLE_SECONDS, .width = 8,
	  .type = FIELD_CPU_SECONDS, IN_ROW(cpu_ns),
	  .json_key = "cpu_seconds", .csv_name = "cpu_seconds" },
	{ "wait", "WAIT", "What its threads wait for most, leaving out idle ones", STYLE_TEXT,
	  .width = 8, .priority = 5, .ascending = true, .position = AFTER_SET,
	  .rows = ~BY_BIT(BY_CPU), .accounts = ACCOUNT_BIT(ACCOUNT_BLOCKED), .type = FIELD_WAIT },
	PRESSURE("cpu", "PSI-CPU", "a CPU", RESOURCE_CPU),
	PRESSURE("memory", "PSI-MEM", "memory", RESOURCE_MEMORY),
	PRESSURE("io", "PSI-IO", "I/O", RESOURCE_IO),
	{ "coverage", "COV%", "The least share of the CPU time in which an event was counted",
	  STYLE_WHOLE, .width = 4, .priority = 4, .position = AFTER_SET, .type = FIELD_COVERAGE },
	{ .type = FIELD_FLAG, IN_ROW(exited), .json_key = "exited", .recording_key = "exited" },
	{ .type = FIELD_FLAG, IN_ROW(partial), .sum = SUM_ANY,
	  .json_key = "partial", .recording_key = "partial" },
	{ .type = FIELD_FLAG, IN_ROW(ran), .sum = SUM_ANY, .recording_key = "ran" },
	{ .type = FIELD_FLAG, IN_ROW(stuck), .sum = SUM_ANY, .recording_key = "stuck" },
	{ .type = FIELD_FLAG, IN_ROW(from_bpf), .recording_key = "from_bpf" },
	{ .type = FIELD_FLAG, IN_ROW(stale), .sum = SUM_ANY, .recording_key = "stale" },
	{ .type = FIELD_FLAG, IN_ROW(moved), .sum = SUM_ANY, .recording_key = "moved" },
	{ .type = FIELD_FLAG, IN_ROW(cpu_unknown), .recording_key = "cpu_unknown" },
	{ .type = FIELD_FLAG, IN_ROW(cpu_lower_bound), .sum = SUM_ANY, .zero_is_unknown = true,
	  .json_key = "cpu_approximate", .recording_key = "cpu_lower_bound" },
	{ .type = FIELD_FLAG, IN_ROW(rss_summed), .sum = SUM_ANY, .zero_is_unknown = true,
	  .json_key = "rss_approximate", .recording_key = "rss_summed" },
	{ .type = FIELD_FLAG, IN_ROW(lacks_sleepers), .zero_is_unknown = true,
	  .json_key = "lacks_sleepers" },
	{ .type = FIELD_ID, IN_ROW(cpu), .recording_key = "cpu" },
};
/* clang-format on */

const size_t field_count = ARRAY_SIZE(field_table);

const struct field *field_find(const char *name)
{
	fields_for_each(field)
		if (text_equal(field->name, name))
			return field;
	return NULL;
}

bool field_is_text(const struct field *field)
{
	return field->type == FIELD_TEXT || field->type == FIELD_COMMAND ||
	       field->type == FIELD_CMDLINE;
}

bool field_is_from_stat(const struct field *field)
{
	return field->read || field->from_stat;
}

bool field_applies(const struct field *field, enum row_by by)
{
	return !field->rows || field->rows & BY_BIT(by);
}

/* Fields that have a reader take the places of struct stat_values in turn. */
static size_t offset_of(const struct field *field)
{
	size_t index = 0;

	if (!field->read)
		return field->offset;
	for (const struct field *earlier = field_table; earlier < field; earlier++)
		index += earlier->read != NULL;
	return offsetof(struct row, stat.items) + index * sizeof(uint64_t);
}

static const void *value_in(const struct field *field, const struct row *row)
{
	return (field->in_task ? (const char *)row->task : (const char *)row) + offset_of(field);
}

uint64_t field_number(const struct field *field, const struct row *row)
{
	const void *value = value_in(field, row);

	switch (field->type) {
	case FIELD_ID:
		return (uint64_t) * (const int *)value;
	case FIELD_UID:
		return *(const uid_t *)value;
	case FIELD_FLAG:
		return *(const bool *)value;
	case FIELD_STATE:
		return *(const unsigned char *)value;
	default:
		return *(const uint64_t *)value;
	}
}

const char *field_text(const struct field *field, const struct row *row)
{
	return *(const char *const *)value_in(field, row);
}

void field_set_number(const struct field *field, void *owner, uint64_t number)
{
	void *value = (char *)owner + offset_of(field);

	switch (field->type) {
	case FIELD_ID:
		*(int *)value = (int)MIN(number, INT32_MAX);
		break;
	case FIELD_UID:
		*(uid_t *)value = (uid_t)number;
		break;
	case FIELD_FLAG:
		*(bool *)value = number;
		break;
	case FIELD_STATE:
		*(char *)value = (char)number;
		break;
	default:
		*(uint64_t *)value = number;
	}
}

void field_set_text(const struct field *field, void *owner, const char *text)
{
	void *value = (char *)owner + offset_of(field);

	*(const char **)value = text;
}

struct stat_values fields_read(const struct proc_stat *stat)
{
	struct stat_values values = { 0 };
	size_t count = 0;

	fields_for_each(field) {
		if (field->read) {
			assert(count < ARRAY_SIZE(values.items));
			values.items[count++] = field->read(stat);
		}
	}
	return values;
}

void fields_add(struct row *sum, const struct row *row, bool first_of_process)
{
	size_t count = 0;

	fields_for_each(field) {
		size_t index =
			count; /* among the values from stat; offset_of() would search for it */

		count += field->read != NULL;
		if (field->sum == SUM_NONE || (field->sum == SUM_PER_PROCESS && !first_of_process))
			continue;

		uint64_t added = field->read ? row->stat.items[index] : field_number(field, row);

		if (added && field->read) {
			sum->rss_summed |= field->read == read_rss && sum->stat.items[index];
			sum->stat.items[index] = add_capped(sum->stat.items[index], added);
		} else if (added) {
			field_set_number(field, sum, add_capped(field_number(field, sum), added));
		}
	}
}
