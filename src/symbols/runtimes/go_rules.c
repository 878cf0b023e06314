#include "symbols/runtimes/go_rules.h"

#include "pmtop/base/text.h"

#define FRAME_SIZE_MAX (1 << 30)

/* mcall and morestack leave the goroutine, which may since have moved or run on. */
static bool is_outermost(const struct go_function *function, const char *name)
{
	return function->flags & GO_TOP_FRAME ||
	       text_lists("runtime.goexit,runtime.mstart,runtime.rt0_go,runtime.sigtramp,"
			  "runtime.mcall,runtime.morestack",
			  name);
}

static bool switches_stacks(const struct go_table *table, const struct go_function *function,
			    const char *name)
{
	return function->flags & GO_WRITES_SP ||
	       (table->module.format == GO_1_16 &&
		text_lists(
			"runtime.systemstack,runtime.asmcgocall,runtime.cgocallback,runtime.gogo,"
			"runtime.jmpdefer,runtime.clone,runtime.nanotime1,runtime.walltime1,"
			"runtime.callCgoMmap,runtime.callCgoMunmap,runtime.callCgoSigaction,"
			"runtime.sigfwd",
			name));
}

/* A signal handler makes it look as if the interrupted code had called these. */
static bool is_injected(const char *name)
{
	return text_lists("runtime.asyncPreempt,runtime.sigpanic,runtime.sigpanic0", name);
}

#ifdef __aarch64__

#define INJECTED_FRAME_SIZE 16

/* The return address is at the bottom of the frame, and the frame pointer below that. */
static struct unwind_rule simple_rule(int32_t size, UNUSED bool is_new, bool injected)
{
	int32_t whole = size + (injected ? INJECTED_FRAME_SIZE : 0);

	if (-whole - 8 < INT16_MIN)
		return (struct unwind_rule){ .kind = UNWIND_SWITCH, .keeps_fp = true };
	return (struct unwind_rule){ .kind = UNWIND_SIMPLE,
				     .cfa_offset = whole,
				     .return_offset = (int16_t)(size ? -whole : NOT_SAVED),
				     .fp_offset = (int16_t)(size ? -whole - 8 : NOT_SAVED),
				     .keeps_fp = size > 0,
				     .is_injected = injected };
}

#else

/* Before Go 1.21, the frame pointer is saved only by the instruction after the frame is made. */
static struct unwind_rule simple_rule(int32_t size, bool is_new, bool injected)
{
	return (struct unwind_rule){ .kind = UNWIND_SIMPLE,
				     .cfa_offset = size + 8,
				     .return_offset = -8,
				     .fp_offset = size && !is_new ? -16 : NOT_SAVED,
				     .keeps_fp = size && !is_new,
				     .is_injected = injected };
}

#endif

struct unwind_rule go_rule(const struct go_table *table, uint64_t address, const char *name)
{
	struct go_function function;
	size_t steps = GO_STEPS_MAX;

	if (!go_table_find(table, address, &function) || !table->is_for_this_cpu)
		return (struct unwind_rule){ .kind = UNWIND_NONE };

	struct go_run run = go_run_before(&function, function.frame_sizes);
	bool is_new = go_run_next(&run, table, &steps) && run.end == address;

	if (!go_run_seek(&run, table, address, &steps) || run.value < 0 ||
	    run.value > FRAME_SIZE_MAX)
		return (struct unwind_rule){ .kind = UNWIND_NONE };
	if (is_outermost(&function, name))
		return (struct unwind_rule){ .kind = UNWIND_OUTERMOST };
	if (switches_stacks(table, &function, name))
		return (struct unwind_rule){ .kind = UNWIND_SWITCH,
					     .keeps_fp = run.value && !is_new };
	return simple_rule(run.value, is_new, is_injected(name));
}
