#include "pmtop/model/task.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct task task_fields(struct task *task)
{
	struct task fields = { 0 };

	COPY_FROM_MEMBER(&fields, task, pid);
	fields.cmdline_owner = task->cmdline_owner ? task->cmdline_owner : task;
	return fields;
}

struct task *task_new(const struct task *fields)
{
	struct task *owner = fields->cmdline_owner;
	bool shared = fields->cmdline && owner && fields->cmdline == owner->cmdline;
	const char *texts[] = { fields->command, fields->user, shared ? NULL : fields->cmdline,
				fields->cgroup };
	size_t size = sizeof(struct task);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		size += texts[i] ? strlen(texts[i]) + 1 : 0;

	struct task *task = xcalloc(1, size);
	char *next = (char *)(task + 1);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (texts[i]) {
			size_t length = strlen(texts[i]) + 1;

			texts[i] = text_clean(memcpy(next, texts[i], length));
			next += length;
		}
	}
	*task = *fields;
	task->references = 1;
	task->command = texts[0] ? texts[0] : "";
	task->user = texts[1] ? texts[1] : "";
	task->cmdline = shared ? fields->cmdline : texts[2];
	task->cmdline_owner = shared ? task_ref(owner) : NULL;
	task->cgroup = texts[3];
	return task;
}

struct task *task_ref(struct task *task)
{
	task->references++;
	return task;
}

void task_unref(struct task *task)
{
	if (!task || --task->references)
		return;
	task_unref(task->cmdline_owner);
	free(task);
}

const char *task_title(const struct task *task, bool cmdline)
{
	return cmdline && task->cmdline ? task->cmdline : task->command;
}
