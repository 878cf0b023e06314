#include "pmtop/profile/command_names.h"

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/proc.h"

struct shared_name {
	UT_hash_handle hh;
	char text[PROC_NAME_MAX];
};

/* It outlasts its process, whose samples may not have been read yet, until the PID is reused. */
struct process_name {
	pid_t pid;
	const char *text;
	UT_hash_handle hh;
};

void command_names_free(struct command_names *self)
{
	HASH_FREE(self->by_pid);
	HASH_FREE(self->names);
}

static const char *share(struct command_names *self, const char *text)
{
	struct shared_name *name;

	HASH_FIND_STR(self->names, text, name);
	if (!name) {
		name = xcalloc(1, sizeof(*name));
		text_copy(name->text, sizeof(name->text), text);
		HASH_ADD_STR(self->names, text, name);
	}
	return name->text;
}

static struct process_name *process_of(struct command_names *self, pid_t pid)
{
	struct process_name *process;

	HASH_FIND(hh, self->by_pid, &pid, sizeof(pid), process);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD(hh, self->by_pid, pid, sizeof(pid), process);
	}
	return process;
}

void command_names_follow(struct command_names *self, const struct perf_record *record)
{
	if (record->kind == RECORD_FORK)
		process_of(self, record->pid)->text = command_names_find(self, record->parent);
	else if (record->kind == RECORD_EXEC || record->kind == RECORD_RENAME)
		process_of(self, record->pid)->text = share(self, record->command);
}

const char *command_names_find(struct command_names *self, pid_t pid)
{
	struct process_name *process = process_of(self, pid);
	struct proc_stat stat;

	if (!process->text)
		process->text = share(self, proc_stat(pid, 0, &stat) ? "[unknown]" : stat.name);
	return process->text;
}
