/* What pmtop assumes of perf_event. Linked twice: with the kernel, and with the scripted one. */
#include <errno.h>

#include "pmtop/events/pmu/group.h"
#include "pmtop/events/pmu/probe.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "unit.h"

#define NO_SUCH_PID 0x3ffffff

static union perf_attr members[2];
static struct group group = { .members = members, .count = 2 };

static void need_perf(void)
{
	members[0] = members[1] = probe_dummy();
	members[1].fields.config = PERF_COUNT_SW_TASK_CLOCK;
	if (probe_open(&members[0], 0, -1)) {
		print_message("perf_event is forbidden to this user\n");
		skip();
	}
}

static void a_group_reads_as_times_then_members(UNUSED void **state)
{
	uint64_t words[GROUP_WORDS_MAX];
	int fds[2];

	need_perf();
	assert_int_equal(group_open(&group, 0, -1, GROUP_THREADS, fds), 0);
	clock_spin(NS_PER_MS);
	assert_int_equal(perf_read(fds[0], words, ARRAY_SIZE(words)), GROUP_WORDS + 2);
	assert_int_equal(words[GROUP_WORD_COUNT], 2);
	assert_true(words[GROUP_WORD_ENABLED] > 0);
	assert_int_equal(words[GROUP_WORD_RUNNING], words[GROUP_WORD_ENABLED]);
	assert_int_equal(words[GROUP_WORDS], 0);
	assert_true(words[GROUP_WORDS + 1] > 0);
	assert_int_equal(perf_read(fds[0], words, GROUP_WORDS + 1), -ENOSPC);
	group_close(fds, 2);
}

static void a_group_that_waits_for_exec_counts_nothing(UNUSED void **state)
{
	uint64_t words[GROUP_WORDS_MAX];
	int fds[2];

	need_perf();
	assert_int_equal(group_open(&group, 0, -1, GROUP_TREE, fds), 0);
	clock_spin(NS_PER_MS);
	assert_int_equal(perf_read(fds[0], words, ARRAY_SIZE(words)), GROUP_WORDS + 2);
	assert_int_equal(words[GROUP_WORD_ENABLED] + words[GROUP_WORDS + 1], 0);
	group_close(fds, 2);
}

static void a_missing_task_is_esrch_everywhere(UNUSED void **state)
{
	struct proc_stat stat;
	struct pids tids;
	uint64_t ns;

	assert_int_equal(proc_cpu_time(NO_SUCH_PID, 0, &ns), -ESRCH);
	assert_int_equal(proc_stat(NO_SUCH_PID, 0, &stat), -ESRCH);
	assert_int_equal(proc_threads(NO_SUCH_PID, &tids), -ESRCH);
	need_perf();
	assert_int_equal(probe_open(&members[0], NO_SUCH_PID, -1), -ESRCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_group_reads_as_times_then_members),
		cmocka_unit_test(a_group_that_waits_for_exec_counts_nothing),
		cmocka_unit_test(a_missing_task_is_esrch_everywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
