/* The words of pmtop why, for findings that a live test can't be sure to get. */
#include "pmtop/view/why/answer.h"

#include "pmtop/view/why/step_stack.h"
#include "unit.h"

static struct task client = { .pid = 1, .tid = 1, .command = "client" };
static struct task proxy = { .pid = 2, .tid = 2, .command = "proxy" };
static struct task server = { .pid = 3, .tid = 3, .command = "server" };
static struct task worker = { .pid = 3, .tid = 4, .command = "server" };

static void assert_chain_says(struct why_step *chain, size_t length, const char *expected)
{
	struct finding finding = { { &client, .kind = WHY_PEER },
				   .chain = chain,
				   .chain_length = length,
				   .chain_share = 1 };
	char text[CAPTION_MAX];

	assert_string_equal(answer_sentence(&(struct why){ .task = &client }, &finding, text),
			    expected);
}

static void a_waiter_that_has_its_peers_cpu_closes_no_cycle(UNUSED void **state)
{
	struct why_step chain[] = { { &server, .link = WHY_LINK_PEER, .kind = WHY_QUEUED },
				    { &client, .link = WHY_LINK_NEIGHBOUR, .kind = WHY_RUNNING } };

	assert_chain_says(chain, ARRAY_SIZE(chain),
			  "waits for an answer; at the other end is server (3), which is queued "
			  "for a CPU; the CPU goes to client (1), which runs");
}

static void a_thread_has_its_process_after_steps_that_are_left_out(UNUSED void **state)
{
	struct task cache = { .pid = 5, .tid = 5, .command = "cache" };
	struct why_step chain[] = { { &proxy, .link = WHY_LINK_PEER, .kind = WHY_PEER },
				    { &cache, .link = WHY_LINK_PEER, .kind = WHY_PEER },
				    { &server, .link = WHY_LINK_PEER, .kind = WHY_LOCK },
				    { &worker, .link = WHY_LINK_HOLDER, .kind = WHY_RUNNING } };

	assert_chain_says(chain, ARRAY_SIZE(chain),
			  "waits for an answer; at the other end is proxy (2), which waits for an "
			  "answer; and in the end, held by thread 4 of server (3), which runs");
}

static void a_target_of_which_nothing_was_seen_is_not_called_idle(UNUSED void **state)
{
	struct finding unknown = { .step.task = &client };
	struct why why = { &client, .span_ns = NS_PER_S, .findings = &unknown, .count = 1 };
	char text[CAPTION_MAX];

	answer_heading(&why, text);
	assert_string_equal(text, "client (1) over 1.00 s:");
}

static void a_stack_ends_in_its_callback_or_at_its_last_call_to_libc(UNUSED void **state)
{
	struct why_step step = { .stack = call_stack_new() };
	char text[CAPTION_MAX];

	call_stack_add(step.stack, "main", "/bin/p", "p.c", 9);
	call_stack_add(step.stack, "qsort", "/lib/libc.so.6", NULL, 0);
	call_stack_add(step.stack, "compare", "/bin/p", "p.c", 3);
	assert_true(step_stack_describe(&step, 80, text));
	assert_string_equal(text, "main > qsort > compare");
	call_stack_add(step.stack, "sleep", "/lib/libc.so.6", NULL, 0);
	call_stack_add(step.stack, "nanosleep", "/lib/libc.so.6", NULL, 0);
	assert_true(step_stack_describe(&step, 80, text));
	assert_string_equal(text, "main > qsort > compare > sleep");
	why_step_clear(&step);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_waiter_that_has_its_peers_cpu_closes_no_cycle),
		cmocka_unit_test(a_thread_has_its_process_after_steps_that_are_left_out),
		cmocka_unit_test(a_target_of_which_nothing_was_seen_is_not_called_idle),
		cmocka_unit_test(a_stack_ends_in_its_callback_or_at_its_last_call_to_libc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
