#include "pmtop/view/why/step_stack.h"

#include <fnmatch.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/model/offset_name.h"

#define NAME_COLUMNS 40
#define SEPARATOR " > "
#define ELLIPSIS "..."

const char *step_frame_label(const struct named_frame *frame, char out[SYMBOL_TEXT])
{
	return symbol_label(&(struct profile_name){ frame->symbol, frame->object, frame->inlined },
			    out);
}

static bool matches_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0))
		patterns++;
	return *patterns;
}

/* A static program has the C library in it, mostly without lines. */
static bool is_static_libc(const struct named_frame *frame)
{
	static const char *const families[] = { "__*", "_IO_*", "pthread_*", "sem_*wait*", NULL };

	return !frame->file &&
	       (matches_any(frame->symbol, families) ||
		text_lists("clone,clone3,start_thread,execute_native_thread_routine,syscall,sleep,"
			   "usleep,nanosleep,clock_nanosleep,pause,sigsuspend,sigwait,sigtimedwait,"
			   "read,readv,pread,pread64,write,writev,pwrite,pwrite64,recv,recvfrom,"
			   "recvmsg,send,sendto,sendmsg,accept,accept4,connect,poll,ppoll,select,"
			   "pselect,epoll_wait,epoll_pwait,wait,wait4,waitpid,waitid,flock,fcntl,"
			   "fcntl64,lockf,fsync,fdatasync,open,open64,fgets,fread,fwrite,fflush",
			   frame->symbol));
}

/* The compiler inlines a lambda into the template that calls it, whose lines are then its own. */
static bool holds_lambda(const struct named_frame *frame)
{
	static const char *const callers[] = { "std::*::_M_run*", "std::*::_M_invoke*", NULL };

	return frame->file && !strstr(frame->file, "/include/") &&
	       matches_any(frame->symbol, callers);
}

/* A program has the code that starts it, and inlines parts of its language's library. */
static bool is_system(const struct named_frame *frame)
{
	static const char *const objects[] = { "libc.so*",    "libc-*.so", "libc.musl*",
					       "libpthread*", "ld-*",	   "libstdc++*",
					       "libc++*.so*", "libgcc_s*", "\\[kernel\\]",
					       "\\[vdso\\]",  "",	   NULL };
	static const char *const symbols[] = { "_start", "__libc_*", "std::*", NULL };

	return matches_any(symbol_object_name(frame->object), objects) || is_static_libc(frame) ||
	       (matches_any(frame->symbol, symbols) && !holds_lambda(frame)) ||
	       (frame->inlined && symbol_is_standard(frame->symbol)) ||
	       (frame->file && source_is_library(frame->file));
}

const struct named_frame *step_own_frame(const struct why_step *step)
{
	const struct named_frame *own = NULL;

	for (size_t i = 0; step->stack && i < step->stack->count; i++) {
		const struct named_frame *frame = &step->stack->frames[i];

		if (!is_system(frame) && !lacks_symbol(frame->symbol, frame->object) &&
		    (frame->file || !own || !own->file))
			own = frame;
	}
	return own;
}

/*
 * The frames from `first` up to `end`. A run of frames with one label is shown once, and a
 * library's inlined code only as the last. Addresses would tell the reader no more than their
 * object.
 */
static void join(const struct call_stack *stack, size_t first, size_t end, bool lacks_callers,
		 char out[CAPTION_MAX])
{
	char label[SYMBOL_TEXT], name[SYMBOL_TEXT], previous[SYMBOL_TEXT] = "";
	char unknown[] = SYMBOL_UNKNOWN;

	text_copy(out, CAPTION_MAX, lacks_callers ? ELLIPSIS : "");
	for (size_t i = first; i < end; i++) {
		struct named_frame frame = stack->frames[i];

		if (frame.inlined && i + 1 < end && is_system(&frame))
			continue;
		if (is_offset_name(frame.symbol, frame.object))
			frame.symbol = unknown;

		const char *shown =
			symbol_shorten(step_frame_label(&frame, label), NAME_COLUMNS, name);

		if (!text_equal(shown, previous))
			text_append(out, CAPTION_MAX, "%s%s%s", *out ? SEPARATOR : "", shown,
				    frame.inlined ? INLINED_MARK : "");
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
	if (first == end) {
		first = 0;
	} else {
		while (end > first + 2 && is_system(&stack->frames[end - 1]) &&
		       is_system(&stack->frames[end - 2]))
			end--;
	}
	if (end - first < 2)
		return false;

	/* No more than this can fit, however deep the stack is. */
	size_t shown = MAX(first, subtract_capped(end, (size_t)MAX(columns, 2)));

	do
		join(stack, shown, end, stack->cut || shown > first, out);
	while (text_width(out) > MIN(columns, CAPTION_MAX / 4) && ++shown + 1 < end);
	return true;
}
