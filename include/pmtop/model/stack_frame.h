/*
 * The frames of stacks, interned so that equal frames have one address. They are counted, and go
 * with their last user. Only one thread uses a table. Zero-initialize it.
 */
#ifndef PMTOP_MODEL_STACK_FRAME_H
#define PMTOP_MODEL_STACK_FRAME_H

#include "pmtop/base/hash.h"
#include "pmtop/model/profile.h"

struct stack_frames {
	struct stack_frame *by_text, *by_place;
};

/*
 * A function, or a place in one. One frame stands for all the functions that have code at a place:
 * it is that of the innermost, and leads through `outer` to the real one.
 */
struct stack_frame {
	const char *symbol, *object; /* safe to print */
	struct frame_source source;
	/* Of a place, or a placeholder for one: its function. Otherwise NULL. */
	struct stack_frame *function;
	struct stack_frame *outer; /* of a place in an inlined function: where that was inlined */
	/* What a placeholder stands for, which may change; it has no text. Otherwise NULL. */
	struct stack_frame *meaning;
	void *owner;   /* for whoever made a placeholder */
	uint32_t mark; /* for the caller that is walking over frames; 0 otherwise */
	bool inlined;
	size_t references;
	/* Private. */
	struct stack_frames *table;
	UT_hash_handle hh;
	char text[];
};

/* Each of these gives the caller a reference. */
struct stack_frame *stack_frame_intern(struct stack_frames *table, const char *symbol,
				       const char *object);
struct stack_frame *stack_frame_intern_inlined(struct stack_frames *table, const char *symbol,
					       const char *object);
struct stack_frame *stack_frame_ref(struct stack_frame *frame);

/* An object has one frame for all its code that has no name, which keeps the latest reason. */
struct stack_frame *stack_frame_unnamed(struct stack_frames *table, const char *object,
					enum unnamed_reason reason);

/* A place in a real function, or that itself if the source has no file and no address. */
struct stack_frame *stack_frame_at(struct stack_frame *function, const struct frame_source *source);

/* A place in the function `source->inlined`, where that was inlined at `outer`. */
struct stack_frame *stack_frame_inside(struct stack_frame *outer,
				       const struct frame_source *source);

/* For code whose name or line may be learnt after it was sampled. */
struct stack_frame *stack_frame_placeholder(struct stack_frame *meaning);

void stack_frame_set_meaning(struct stack_frame *placeholder, struct stack_frame *meaning);
void stack_frame_unref(struct stack_frame *frame);

/* Of the frames at a place, the innermost whose line is not a library's; or else the innermost. */
struct stack_frame *stack_frame_own(struct stack_frame *frame);

static inline struct stack_frame *stack_frame_meaning(struct stack_frame *frame)
{
	return frame->meaning ? frame->meaning : frame;
}

static inline struct stack_frame *stack_frame_function(struct stack_frame *frame)
{
	return frame->function ? frame->function : frame;
}

/* The function that is not inlined. */
static inline struct stack_frame *stack_frame_real(struct stack_frame *frame)
{
	frame = stack_frame_meaning(frame);
	while (frame->outer)
		frame = frame->outer;
	return stack_frame_function(frame);
}

#endif
