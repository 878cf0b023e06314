#include "script.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"

static struct script loaded;
static unsigned long calls;

static void read_line(char *line)
{
	char *rest = line;
	const char *word = strsep(&rest, " ");

	if (!rest)
		return;
	if (text_equal(word, "root")) {
		text_copy(loaded.root, sizeof(loaded.root), text_trim(rest));
	} else if (text_equal(word, "task")) {
		struct script_task *task = &loaded.tasks[loaded.task_count++];
		double *times[] = { &task->share, &task->born, &task->exits, &task->wakes,
				    &task->sleeps };

		task->pid = (pid_t)strtol(rest, &rest, 10);
		task->uid = (uid_t)strtol(rest, &rest, 10);
		for (size_t i = 0; i < ARRAY_SIZE(times); i++)
			*times[i] = strtod(rest, &rest);
		text_copy(task->name, sizeof(task->name), text_trim(rest));
	} else {
		struct script_fact *fact = &loaded.facts[loaded.fact_count++];

		text_copy(fact->word, sizeof(fact->word), word);
		for (size_t i = 0; i < ARRAY_SIZE(fact->numbers); i++)
			fact->numbers[i] = strtod(rest, &rest);
	}
}

static void link_families(void)
{
	for (struct script_task *task = loaded.tasks; task < loaded.tasks + loaded.task_count;
	     task++) {
		const double *process = script_fact("thread", 1, task->pid, 0, 0),
			     *parent = script_fact("parent", 1, task->pid, 0, 0),
			     *reaped = script_fact("reaped", 1, task->pid, 0, 0);

		task->process = process ? (pid_t)*process : task->pid;
		task->parent = parent ? (pid_t)*parent : 1;
		task->reaped = reaped ? *reaped : task->exits;
		loaded.has_families |= process || parent;
	}
}

static void report_calls(void)
{
	if (script_value("report-calls", 0))
		fprintf(stderr, "calls=%lu\n", calls);
}

struct script *script(void)
{
	const char *path = loaded.now_ns ? NULL : getenv("PMTOP_SCRIPT");
	FILE *file = path ? fopen(path, "re") : NULL;
	char line[1024];

	if (!loaded.now_ns)
		loaded.now_ns = SCRIPT_EPOCH_NS;
	if (file) {
		while (fgets(line, sizeof(line), file))
			read_line(line);
		fclose(file);
		link_families();
		atexit(report_calls);
	}
	return &loaded;
}

double script_now(void)
{
	return to_seconds(script()->now_ns - SCRIPT_EPOCH_NS);
}

const double *script_fact(const char *word, size_t count, double a, double b, double c)
{
	for (size_t i = 0; i < script()->fact_count; i++) {
		const double *numbers = loaded.facts[i].numbers;

		if (text_equal(loaded.facts[i].word, word) && (count < 1 || numbers[0] == a) &&
		    (count < 2 || numbers[1] == b) && (count < 3 || numbers[2] == c))
			return numbers + count;
	}
	return NULL;
}

double script_value(const char *word, double otherwise)
{
	const double *value = script_fact(word, 0, 0, 0, 0);

	return value ? *value : otherwise;
}

struct script_task *script_task(pid_t pid)
{
	double now = script_now();

	for (size_t i = 0; i < loaded.task_count; i++)
		if (loaded.tasks[i].pid == pid && loaded.tasks[i].born <= now &&
		    now < loaded.tasks[i].reaped)
			return &loaded.tasks[i];
	return NULL;
}

uint64_t script_cpu_ns(const struct script_task *task, double until)
{
	double awake = fmin(until, fmin(task->sleeps, task->exits)) - fmax(task->born, task->wakes);

	return (uint64_t)llround(fmax(awake, 0) * task->share * 1e9);
}

bool script_descends(const struct script_task *task, pid_t process, bool children)
{
	if (task->process == process)
		return true;
	for (size_t i = 0; children && i < loaded.task_count; i++)
		if (loaded.tasks[i].pid ==
		    (task->pid == task->process ? task->parent : task->process))
			return script_descends(&loaded.tasks[i], process, true);
	return false;
}

uint64_t script_family_cpu_ns(pid_t process, bool children)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < loaded.task_count; i++)
		if (script_descends(&loaded.tasks[i], process, children))
			ns += script_cpu_ns(&loaded.tasks[i], script_now());
	return ns;
}

int script_cgroup_at(pid_t process, double time)
{
	int cgroup = -1;

	for (const struct script_fact *fact = loaded.facts; fact < loaded.facts + loaded.fact_count;
	     fact++)
		if (text_equal(fact->word, "move") && fact->numbers[0] == process &&
		    fact->numbers[1] <= time)
			cgroup = (int)fact->numbers[2];
	return cgroup;
}

int script_call(void)
{
	const double *cause = script_fact("fail-call", 1, (double)++calls, 0, 0);

	return cause ? -(int)*cause : 0;
}
