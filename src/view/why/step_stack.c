#include "pmtop/view/why/step_stack.h"

#include <fnmatch.h>

#include "pmtop/base/text.h"

#define NAME_COLUMNS 40
#define SEPARATOR " > "
#define ELLIPSIS "..."

const char *step_frame_label(const struct named_frame *frame, char out[SYMBOL_TEXT])
{
	return symbol_label(&(struct profile_name){ frame->symbol, frame->object }, out);
}

static bool matches_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0))
		patterns++;
	return *patterns;
}

/* A static program has the C library in it, and inlines parts of C++'s. */
static bool is_system(const struct named_frame *frame)
{
	static const char *const objects[] = { "libc.so*",    "libc-*.so", "libc.musl*",
					       "libpthread*", "ld-*",	   "libstdc++*",
					       "libc++*.so*", "libgcc_s*", "\\[kernel\\]",
					       "\\[vdso\\]",  "",	   NULL };
	static const char *const symbols[] = { "_start", "__libc_*", "std::*", NULL };

	return matches_any(symbol_object_name(frame->object), objects) ||
	       matches_any(frame->symbol, symbols) ||
	       (frame->file && text_starts(frame->file, "/usr/include/"));
}

const struct named_frame *step_own_frame(const struct why_step *step)
{
	const struct named_frame *own = NULL;

	for (size_t i = 0; step->stack && i < step->stack->count; i++) {
		const struct named_frame *frame = &step->stack->frames[i];

		if (!is_system(frame) && !text_equal(frame->symbol, SYMBOL_UNKNOWN) &&
		    (frame->file || !own || !own->file))
			own = frame;
	}
	return own;
}

/* The frames from `first` up to `end`. A run of frames with one label is shown once. */
static void join(const struct call_stack *stack, size_t first, size_t end, bool lacks_callers,
		 char out[CAPTION_MAX])
{
	char label[SYMBOL_TEXT], name[SYMBOL_TEXT], previous[SYMBOL_TEXT] = "";

	text_copy(out, CAPTION_MAX, lacks_callers ? ELLIPSIS : "");
	for (size_t i = first; i < end; i++) {
		const char *shown = symbol_shorten(step_frame_label(&stack->frames[i], label),
						   NAME_COLUMNS, name);

		if (!text_equal(shown, previous))
			text_append(out, CAPTION_MAX, "%s%s", *out ? SEPARATOR : "", shown);
		text_copy(previous, sizeof(previous), shown);
	}
}

bool step_stack_describe(const struct why_step *step, int columns, char out[CAPTION_MAX])
{
	const struct call_stack *stack = step->stack;
	size_t first = 0, end = stack ? stack->count : 0;

	/* What starts every thread goes, and so does the inside of the last call to the system. */
	if (end > 1 && text_starts(stack->frames[1].symbol, "__libc_start_"))
		first = 1; /* a stripped program's _start has no name */
	while (first < end && is_system(&stack->frames[first]))
		first++;
	if (first == end)
		first = 0;
	while (end > first + 2 && is_system(&stack->frames[end - 2]))
		end--;
	if (end - first < 2)
		return false;

	/* No more than this can fit, however deep the stack is. */
	size_t shown = MAX(first, subtract_capped(end, (size_t)MAX(columns, 2)));

	do
		join(stack, shown, end, stack->cut || shown > first, out);
	while (text_width(out) > MIN(columns, CAPTION_MAX / 4) && ++shown + 1 < end);
	return true;
}
