/* The tables that keep a long profile small, and the names that it shows. */
#include <locale.h>
#include <stdio.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/stack_pruning.h"
#include "pmtop/model/stack_report.h"
#include "pmtop/view/profile/symbol.h"
#include "sources/sampler/hot_paths.h"
#include "sources/sampler/profile_builder.h"
#include "unit.h"

#define RARE_STACKS 200000
#define FUNCTIONS 50
#define DEPTH 12

static void add_sample(struct stack_table *table, struct stack_frame *const *names, size_t count)
{
	uint32_t node = 0;

	stack_pruning_make_room(table);
	for (size_t i = 0; i < count; i++)
		node = stack_table_child(table, node, names[i]);
	sample_sum_add(stack_table_sums(table, node), (struct sample_sum){ 1, 1000 });
}

static void pruning_keeps_hot_stacks_and_each_functions_own_samples(UNUSED void **state)
{
	struct stack_frames frames = { 0 };
	struct stack_frame *functions[FUNCTIONS], *stack[DEPTH];
	int64_t own[FUNCTIONS] = { 0 };
	struct stack_table table;
	unsigned seed = 1;
	uint32_t hot = 0;
	char symbol[16];

	for (int i = 0; i < FUNCTIONS; i++) {
		snprintf(symbol, sizeof(symbol), "%d", i);
		functions[i] = stack_frame_intern(&frames, symbol, "/x");
	}
	stack_table_init(&table, &frames, 1);
	for (int round = 0; round < RARE_STACKS; round++) {
		int leaf = 0;

		for (size_t i = 0; i < DEPTH; i++)
			stack[i] = functions[leaf = rand_r(&seed) % FUNCTIONS];
		add_sample(&table, stack, DEPTH);
		add_sample(&table, functions, DEPTH);
		own[leaf]++;
		own[DEPTH - 1]++;
		assert_true(table.count <= table.node_max + DEPTH);
	}
	for (size_t i = 0; i < DEPTH; i++)
		hot = stack_table_child(&table, hot, functions[i]);
	assert_int_equal(stack_table_sums(&table, hot)->samples, RARE_STACKS);
	for (size_t node = 1; node < table.count; node++)
		own[strtol(table.nodes[node].frame->symbol, NULL, 10)] -=
			stack_table_sums(&table, node)->weight / 1000;
	for (int i = 0; i < FUNCTIONS; i++) {
		assert_int_equal(own[i], 0);
		stack_frame_unref(functions[i]);
	}
	stack_table_free(&table);
	assert_null(frames.by_text);
}

/* There are too many leaves to keep a stack for each. */
static void pruning_changes_no_functions_sums_and_biases_no_stack(UNUSED void **state)
{
	enum {
		MANY = 20000,
		COMMAND = MANY
	};
	static struct stack_frame *functions[MANY + 1];
	static uint64_t own[MANY + 1], inclusive[MANY + 1];
	struct stack_frames frames = { 0 };
	struct layout_event event = { 0 };
	struct profile *profile = xcalloc(1, sizeof(*profile));
	struct stack_table table;
	uint64_t in_tree = 0;
	unsigned seed = 1;
	char symbol[16];

	for (int i = 0; i <= MANY; i++) {
		snprintf(symbol, sizeof(symbol), "%d", i);
		functions[i] = stack_frame_intern(&frames, symbol, "/x");
	}
	stack_table_init(&table, &frames, 1);
	for (int round = 0; round < RARE_STACKS / 2; round++) {
		int outer = 4 + rand_r(&seed) % (MANY - 4), middle = rand_r(&seed) % 4,
		    leaf = 4 + rand_r(&seed) % (MANY - 4);

		add_sample(&table,
			   (struct stack_frame *[]){ functions[COMMAND], functions[outer],
						     functions[middle], functions[outer],
						     functions[leaf] },
			   5);
		own[leaf]++;
		inclusive[leaf] += leaf != outer;
		inclusive[outer]++;
		inclusive[middle]++;
		inclusive[COMMAND]++;
	}
	profile->layout = &(struct layout){ .events = &event, .slot_count = 1 };
	profile->detail.stacks = true;
	stack_report(&table, profile, "");
	for (size_t i = 0; i < profile->count; i++) {
		long function = strtol(profile->functions[i].symbol, NULL, 10);

		assert_int_equal(profile->functions[i].counts->samples, own[function]);
		assert_int_equal(profile->functions[i].inclusive->weight,
				 1000 * inclusive[function]);
	}
	assert_int_equal(profile->totals->samples, RARE_STACKS / 2);
	for (size_t node = 1; node < profile->node_count; node++)
		if (text_equal(profile_node_name(profile, node)->symbol, "0"))
			in_tree += profile_node_inclusive(profile, node)->samples;
	assert_in_range(in_tree, inclusive[0] * 9 / 10, inclusive[0] * 11 / 10);
	profile->layout = NULL;
	profile_free(profile);
	stack_table_free(&table);
	for (int i = 0; i <= MANY; i++)
		stack_frame_unref(functions[i]);
	assert_null(frames.by_text);
}

static struct profile *new_profile(void)
{
	struct eventset *set = eventset_new("test");
	struct profile *profile = xcalloc(1, sizeof(*profile));
	struct error error;

	assert_int_equal(eventset_add_event(set, "cpu-clock", "cpu-clock", &error), 0);
	profile->layout = layout_new(set);
	layout_add_slot(profile->layout, 0, 0);
	eventset_unref(set);
	return profile;
}

/* Returns the samples of a function's line, or for 0 those that have none. */
static uint64_t samples_at(const struct profile_function *function, unsigned line)
{
	for (size_t i = 0; i < function->line_count; i++)
		if (function->lines[i].line == line)
			return function->lines[i].counts->samples;
	return 0;
}

static void add_at_line(struct stack_table *table, struct stack_frame *const *callers,
			struct stack_frame *function, unsigned line)
{
	char file[] = "/x.c";
	struct stack_frame *leaf =
		stack_frame_at(function, &(struct frame_source){ .file = file, .line = line });

	add_sample(table, (struct stack_frame *[]){ callers[0], callers[1], leaf }, 3);
	stack_frame_unref(leaf);
}

/* The leaf calls itself in a third of the stacks. One line is hot from the start, and one later. */
static void too_many_lines_cost_only_the_rarest_and_change_no_stack(UNUSED void **state)
{
	enum {
		HOT = RARE_STACKS + 1,
		LATE,
		ROUNDS = RARE_STACKS / 3 * 3,
		LATE_ROUNDS = 60000
	};
	struct stack_frames frames = { 0 };
	struct stack_frame *command = stack_frame_intern(&frames, "command", ""),
			   *caller = stack_frame_intern(&frames, "caller", "/x"),
			   *leaf = stack_frame_intern(&frames, "leaf", "/x");
	struct profile *profile = new_profile();
	struct stack_table table;
	uint64_t in_lines = 0;

	stack_table_init(&table, &frames, 1);
	for (unsigned i = 1; i <= ROUNDS; i++) {
		struct stack_frame *callers[] = { command, i % 3 ? caller : leaf };

		add_at_line(&table, callers, leaf, i);
		add_at_line(&table, callers, leaf, i > ROUNDS - LATE_ROUNDS ? LATE : HOT);
		assert_true(table.count + HASH_COUNT(table.corrections) < 2 * table.node_max);
	}
	profile->detail.stacks = true;
	stack_report(&table, profile, EVERY_OBJECT);

	const struct profile_function *top = profile->functions;

	assert_int_equal(top->counts->samples, 2 * ROUNDS);
	assert_int_equal(top->inclusive->samples, 2 * ROUNDS);
	assert_int_equal(profile->node_count, 6);
	assert_string_equal(profile_node_name(profile, 2)->symbol, "caller");
	assert_int_equal(profile_node_inclusive(profile, 2)->samples, 2 * ROUNDS / 3 * 2);
	assert_int_equal(samples_at(top, HOT), ROUNDS - LATE_ROUNDS);
	assert_int_equal(samples_at(top, LATE), LATE_ROUNDS);
	assert_int_equal(samples_at(top, 1), 0);
	assert_int_equal(samples_at(top, ROUNDS), 1);
	for (size_t i = 0; i < top->line_count; i++)
		in_lines += top->lines[i].counts->samples;
	assert_int_equal(in_lines, 2 * ROUNDS);
	profile_free(profile);
	stack_table_free(&table);
	stack_frame_unref(command);
	stack_frame_unref(caller);
	stack_frame_unref(leaf);
	assert_null(frames.by_text);
}

static struct stack_frame *new_place(struct stack_frame *real, struct stack_frame *inlined,
				     uint64_t address)
{
	char file[] = "/x.c";
	struct frame_source source = { .file = file, .line = 1, .address = address };
	struct stack_frame *outer = stack_frame_at(real, &source);

	source.inlined = inlined->text;

	struct stack_frame *frame = stack_frame_inside(outer, &source);

	stack_frame_unref(outer);
	return frame;
}

enum {
	PLACED_FUNCTIONS = 40
};

struct known_sums {
	uint64_t own[PLACED_FUNCTIONS], inclusive[2][PLACED_FUNCTIONS]; /* real, and inlined */
};

static void assert_known_sums(const struct profile *profile, const struct known_sums *known)
{
	assert_int_equal(profile->count, (profile->detail.no_inline ? 1 : 2) * PLACED_FUNCTIONS);
	for (const struct profile_function *at = profile->functions;
	     at < profile->functions + profile->count; at++) {
		long index = strtol(at->symbol, NULL, 10);
		uint64_t at_addresses = 0;

		for (size_t i = 0; i < at->address_count; i++)
			at_addresses += at->addresses[i].counts->samples;
		assert_int_equal(at->counts->samples, at->inlined ? 0 : known->own[index]);
		assert_int_equal(at->inclusive->samples, known->inclusive[at->inlined][index]);
		assert_int_equal(at_addresses, at->counts->samples);
	}
}

/* Every function is both called and inlined, and many are twice on a stack. */
static void pruning_and_sums_change_no_inlined_functions_share(UNUSED void **state)
{
	struct stack_frames frames = { 0 };
	struct stack_frame *functions[PLACED_FUNCTIONS],
		*stack[5] = { stack_frame_intern(&frames, "command", "") };
	struct profile *profile = new_profile();
	struct known_sums known = { 0 };
	struct stack_table table;
	uint64_t in_tree = 0;
	unsigned seed = 1;
	char symbol[16];

	for (int i = 0; i < PLACED_FUNCTIONS; i++) {
		snprintf(symbol, sizeof(symbol), "%d", i);
		functions[i] = stack_frame_intern(&frames, symbol, "/x");
	}
	stack_table_init(&table, &frames, 1);
	table.node_max = 8192;
	for (int round = 0; round < 20000; round++) {
		bool seen[2][PLACED_FUNCTIONS] = { 0 };
		int real = 0;

		for (size_t depth = 1; depth < ARRAY_SIZE(stack); depth++) {
			int inlined = rand_r(&seed) % PLACED_FUNCTIONS;

			real = rand_r(&seed) % PLACED_FUNCTIONS;
			stack[depth] = new_place(functions[real], functions[inlined],
						 1 + (uint64_t)real * PLACED_FUNCTIONS +
							 (uint64_t)inlined);
			known.inclusive[0][real] += !seen[0][real];
			known.inclusive[1][inlined] += !seen[1][inlined];
			seen[0][real] = seen[1][inlined] = true;
		}
		known.own[real]++;
		add_sample(&table, stack, ARRAY_SIZE(stack));
		assert_true(table.count < 2 * table.node_max);
		for (size_t depth = 1; depth < ARRAY_SIZE(stack); depth++)
			stack_frame_unref(stack[depth]);
	}
	profile->detail.stacks = true;
	stack_report(&table, profile, EVERY_OBJECT);
	assert_true(profile->correction_count);
	assert_known_sums(profile, &known);
	for (size_t node = 1; node < profile->node_count; node++)
		if (profile->nodes[node].depth == 3 && profile_node_name(profile, node)->inlined &&
		    strtol(profile_node_name(profile, node)->symbol, NULL, 10) % 2)
			in_tree += profile_node_inclusive(profile, node)->samples;
	assert_in_range(in_tree, 9000, 11000);
	stack_report_again(profile);
	assert_known_sums(profile, &known);
	profile->detail.no_inline = true;
	stack_report_again(profile);
	assert_known_sums(profile, &known);
	profile_free(profile);
	stack_table_free(&table);
	stack_frame_unref(stack[0]);
	for (int i = 0; i < PLACED_FUNCTIONS; i++)
		stack_frame_unref(functions[i]);
	assert_null(frames.by_text);
}

static void addresses_that_no_stack_has_are_forgotten(UNUSED void **state)
{
	struct stack_frames frames = { 0 };
	struct line_lookup lookup = { 0 };
	char path[] = "/x";
	struct stack_frame *function = stack_frame_intern(&frames, "f", path);
	struct object *object = object_new(&(struct mapped_file){ .path = path }, &frames, false);
	struct stack_frame *held = stack_frame_ref(line_lookup_defer(&lookup, function, object, 0));

	for (uint64_t address = 1; address <= RARE_STACKS; address++)
		line_lookup_defer(&lookup, function, object, address);
	assert_ptr_equal(line_lookup_defer(&lookup, function, object, 0), held);
	assert_in_range(object->references, 2, RARE_STACKS / 4);
	line_lookup_free(&lookup);
	object_unref(object);
	stack_frame_unref(held);
	stack_frame_unref(function);
	assert_null(frames.by_text);
}

static void assert_function(const struct profile_function *function, const char *command,
			    const char *object, uint64_t samples, uint64_t weight)
{
	assert_string_equal(function->command, command);
	assert_string_equal(function->object, object);
	assert_int_equal(function->counts->samples, samples);
	assert_int_equal(function->counts->weight, weight);
}

/* The child has its parent's code until its exec. Each sample weighs ten times the one before. */
static void records_from_memory_make_a_profile(UNUSED void **state)
{
	enum {
		PARENT = 0x40000000, /* no process has such an id */
		CHILD
	};
	char shell[] = "/no/shell", tool[] = "/no/tool";
	const struct perf_record records[] = {
		{ .kind = RECORD_EXEC, .pid = PARENT, .command = "shell" },
		{ .kind = RECORD_MAP, .pid = PARENT, .length = 0x1000, .inode = 1, .path = shell },
		{ .kind = RECORD_SAMPLE, .pid = PARENT, .address = 0x10 },
		{ .kind = RECORD_FORK, .pid = CHILD, .parent = PARENT },
		{ .kind = RECORD_SAMPLE, .pid = CHILD, .address = 0x10 },
		{ .kind = RECORD_EXEC, .pid = CHILD, .command = "tool" },
		{ .kind = RECORD_SAMPLE, .pid = CHILD, .address = 0x10 },
		{ .kind = RECORD_LOST, .lost = 7 },
		{ .kind = RECORD_MAP, .pid = CHILD, .length = 0x1000, .inode = 2, .path = tool },
		{ .kind = RECORD_SAMPLE, .pid = CHILD, .address = 0x10 },
	};
	struct profile *profile = new_profile(), *next = new_profile();
	struct profile_target target = { 0 };
	struct sample_sum weight = { 1, 1 };
	struct profile_builder builder;

	profile_builder_init(&builder, &target, (struct profile_detail){ .by_command = true }, 1);
	for (size_t i = ARRAY_SIZE(records); i--;)
		profile_builder_preview(&builder, &records[i]);
	for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
		if (records[i].kind != RECORD_SAMPLE) {
			profile_builder_add(&builder, &records[i], 0);
			continue;
		}
		weight.weight *= 10;
		assert_true(profile_builder_add_sample(&builder, &records[i], &weight));
	}
	profile_builder_report(&builder, profile, &(struct sample_sum){ 0, 5 }, "");
	assert_int_equal(builder.lost, 7);
	assert_int_equal(profile->count, 4);
	assert_function(&profile->functions[0], "tool", tool, 1, 10000);
	assert_function(&profile->functions[1], "tool", SYMBOL_UNKNOWN, 1, 1000);
	assert_int_equal(profile->sources[profile->functions[1].name].unnamed, UNNAMED_UNMAPPED);
	assert_function(&profile->functions[2], "shell", shell, 2, 110);
	assert_function(&profile->functions[3], SYMBOL_UNSAMPLED, "", 0, 5);
	profile_builder_close(&builder);
	profile_builder_forget_closed(&builder);
	profile_builder_report(&builder, next, &(struct sample_sum){ 0 }, "");
	assert_int_equal(next->count + builder.lost, 0);
	profile_builder_free(&builder);
	assert_null(builder.frames.by_text);
	profile_free(profile);
	profile_free(next);
}

static void long_names_keep_their_function(UNUSED void **state)
{
	static const struct {
		const char *symbol;
		int columns;
		const char *shortened;
	} cases[] = {
		{ "std::vector<int>::size", 22, "std::vector<int>::size" },
		{ "std::map<int, std::pair<a, b> >::find", 30, "std::map<>::find" },
		{ "std::map<int, std::pair<a, b> >::find", 12, "map<>::find" },
		{ "v8::(anonymous namespace)::Invoke", 20, "v8::Invoke" },
		{ "std::basic_ostream<char>::operator<<", 30, "basic_ostream<>::operator<<" },
		{ "<alloc::vec::Vec<T> as core::ops::Drop>::drop", 30, "alloc::vec::Vec<>::drop" },
		{ "int java.lang.String.indexOf(int, int)", 20, "String.indexOf()" },
		{ "a_very_long_function", 8, "a_very_…" },
	};
	char out[SYMBOL_TEXT];

	setlocale(LC_CTYPE, "C.UTF-8");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(symbol_shorten(cases[i].symbol, cases[i].columns, out),
				    cases[i].shortened);
}

static void a_kernel_function_is_not_hidden_by_a_marker(UNUSED void **state)
{
	char text[] = "1000 t __schedule\n1000 T __sched_text_start\n1ff0 T __pfx_next\n"
		      "2000 T next\n2000 t alias\n3000 t in_module\t[xfs]\n";
	FILE *file = fmemopen(text, sizeof(text), "r");
	struct symtab table = { 0 };

	symtab_read_kallsyms(&table, file);
	assert_string_equal(symtab_find(&table, 0x1010)->name, "__schedule");
	assert_string_equal(symtab_find(&table, 0x2010)->name, "next");
	assert_string_equal(symtab_find(&table, 0x3010)->name, "in_module");
	symtab_free(&table);
	fclose(file);
}

/* Three in four samples are in the first function, until the last hundred. */
static void hot_paths_stay_bounded_and_keep_their_shares(UNUSED void **state)
{
	const uint64_t count = 200000;
	struct stack_frames frames = { 0 };
	struct stack_frame *leaves[] = { stack_frame_intern(&frames, "often", "/a"),
					 stack_frame_intern(&frames, "lately", "/a") };
	struct hot_paths paths = { .lines = &(struct line_lookup){ 0 } };

	for (uint64_t time = 0; time < count; time++) {
		struct path_sample *sample = xcalloc(1, sizeof(*sample) + sizeof(*leaves));

		*sample = (struct path_sample){
			.pid = 7, .tid = 8, .time = time, .ns = 1, .count = 1
		};
		sample->frames[0] = stack_frame_ref(leaves[time % 4 == 0 || time >= count - 100]);
		hot_paths_add(&paths, sample);
		assert_true(paths.count < 20000);
	}

	struct hot_path all = hot_paths_find(&paths, 7, 0, 0),
			half = hot_paths_find(&paths, 7, 8, count / 2),
			recent = hot_paths_find(&paths, 7, 8, count - 100);

	assert_ptr_equal(all.sample->frames[0], leaves[0]);
	assert_int_equal(all.all_ns, count);
	assert_in_range(all.leaf_ns, 72 * count / 100, 78 * count / 100);
	assert_in_range(half.all_ns, 49 * count / 100, 51 * count / 100);
	assert_ptr_equal(recent.sample->frames[0], leaves[1]);
	assert_int_equal(recent.leaf_ns, 100);
	assert_null(hot_paths_find(&paths, 7, 9, 0).sample);
	hot_paths_free(&paths);
	stack_frame_unref(leaves[0]);
	stack_frame_unref(leaves[1]);
	assert_null(frames.by_text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pruning_keeps_hot_stacks_and_each_functions_own_samples),
		cmocka_unit_test(pruning_changes_no_functions_sums_and_biases_no_stack),
		cmocka_unit_test(too_many_lines_cost_only_the_rarest_and_change_no_stack),
		cmocka_unit_test(pruning_and_sums_change_no_inlined_functions_share),
		cmocka_unit_test(addresses_that_no_stack_has_are_forgotten),
		cmocka_unit_test(records_from_memory_make_a_profile),
		cmocka_unit_test(hot_paths_stay_bounded_and_keep_their_shares),
		cmocka_unit_test(long_names_keep_their_function),
		cmocka_unit_test(a_kernel_function_is_not_hidden_by_a_marker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
