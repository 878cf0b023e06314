#include "commands/flags/named_tasks.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cmdlines.h"
#include "pmtop/linux/procinfo.h"

struct search {
	const char *name;
	struct procinfo *found;
	size_t count;
	char similar[PROC_NAME_MAX]; /* a name that contains it, in any case; or "" */
};

/* The kernel keeps only the start of a long name. The rest is in the command line. */
static bool has_name(const struct procinfo *process, const char *name)
{
	if (text_equal(process->stat.name, name))
		return true;
	if (strlen(process->stat.name) != TASK_NAME_MAX || !text_starts(name, process->stat.name))
		return false;

	struct cmdline cmdline = { .pid = process->pid };

	cmdlines_read(&cmdline, 1);

	AUTO_FREE char *text = cmdline.text;

	return text && strstr(text, name);
}

static void consider(const struct procinfo *process, void *context)
{
	struct search *search = context;

	if (process->pid == getpid() || proc_stat_has_exited(&process->stat, false))
		return;
	if (has_name(process, search->name))
		APPEND(search->found, search->count, *process);
	else if (strcasestr(process->stat.name, search->name))
		text_copy(search->similar, sizeof(search->similar), process->stat.name);
}

static int compare_ages(const void *a, const void *b)
{
	const struct procinfo *x = a, *y = b;

	return x->stat.start_ns != y->stat.start_ns ? COMPARE(x->stat.start_ns, y->stat.start_ns)
						    : COMPARE(x->pid, y->pid);
}

static bool add_by_name(struct pids *pids, const char *name, struct error *error)
{
	struct search search = { .name = name };

	procinfo_read(&(struct procinfo_query){ .found = consider, .context = &search });
	sort_array(search.found, search.count, sizeof(*search.found), compare_ages);
	for (size_t i = 0; i < search.count; i++)
		APPEND(pids->items, pids->count, search.found[i].pid);
	free(search.found);
	if (search.count)
		return true;
	if (*name && *search.similar)
		return error_fail(error, "no process is called '%.200s'; did you mean '%s'?", name,
				  search.similar);
	return error_fail(error,
			  "no process is called '%.200s'; give a name that ps -e shows, or to run "
			  "a command, put -- before it",
			  name);
}

bool named_tasks_add(struct options *options, const char *word, struct error *error)
{
	uint64_t id;
	bool is_thread = number_parse_unsigned(word, &id) && id <= INT32_MAX &&
			 proc_process_of((pid_t)id) && proc_process_of((pid_t)id) != (pid_t)id;
	bool added = word[strspn(word, "0123456789, \t\r\n")] || !*word
			     ? add_by_name(&options->pids, word, error)
			     : options_apply(options, is_thread ? "tid" : "pid", word, error);

	options_apply_implications(options);
	return added;
}
