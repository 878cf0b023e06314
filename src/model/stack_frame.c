#include "pmtop/model/stack_frame.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define PART_MAX 4096

/* A frame's text is these, each with its NUL. That of a function ends after the object. */
enum {
	PART_SYMBOL,
	PART_OBJECT,
	PART_FILE,
	PART_INLINED,
	PART_LINE,
	PART_COUNT
};

static char *next_part(const char *part)
{
	return strchr(part, '\0') + 1;
}

static struct stack_frame *intern(struct stack_frames *table, const char *const *parts,
				  size_t count)
{
	char text[PART_COUNT * PART_MAX];
	struct stack_frame *frame;
	size_t length = 0;

	for (size_t i = 0; i < count; i++) {
		text_copy(text + length, PART_MAX, parts[i] ? parts[i] : "");
		length += strlen(text_clean(text + length)) + 1;
	}
	HASH_FIND(hh, table->by_text, text, length, frame);
	if (!frame) {
		frame = xcalloc(1, sizeof(*frame) + length);
		frame->symbol = memcpy(frame->text, text, length);
		frame->object = next_part(frame->symbol);
		frame->table = table;
		HASH_ADD_KEYPTR(hh, table->by_text, frame->text, length, frame);
	}
	return stack_frame_ref(frame);
}

struct stack_frame *stack_frame_intern(struct stack_frames *table, const char *symbol,
				       const char *object)
{
	return intern(table, (const char *[]){ symbol, object }, PART_FILE);
}

struct stack_frame *stack_frame_ref(struct stack_frame *frame)
{
	frame->references++;
	return frame;
}

struct stack_frame *stack_frame_unnamed(struct stack_frames *table, const char *object,
					enum unnamed_reason reason)
{
	struct stack_frame *frame = stack_frame_intern(table, SYMBOL_UNKNOWN, object);

	frame->source.unnamed = reason;
	return frame;
}

struct stack_frame *stack_frame_at(struct stack_frame *function, const struct frame_source *source)
{
	char line[16];
	const char *parts[] = { function->symbol, function->object, source->file, source->inlined,
				line };

	if (source->unnamed)
		function->source.unnamed = source->unnamed;
	if (!source->file)
		return stack_frame_ref(function);
	snprintf(line, sizeof(line), "%u", source->line);

	struct stack_frame *frame = intern(function->table, parts, PART_COUNT);

	if (!frame->function) {
		char *file = next_part(frame->object), *inlined = next_part(file);

		frame->function = stack_frame_ref(function);
		frame->source = (struct frame_source){ .file = file,
						       .line = source->line,
						       .inlined = *inlined ? inlined : NULL };
	}
	return frame;
}

struct stack_frame *stack_frame_placeholder(struct stack_frame *meaning)
{
	struct stack_frame *frame = xcalloc(1, sizeof(*frame));

	frame->meaning = stack_frame_ref(meaning);
	return stack_frame_ref(frame);
}

void stack_frame_set_meaning(struct stack_frame *placeholder, struct stack_frame *meaning)
{
	struct stack_frame *old = placeholder->meaning;

	placeholder->meaning = stack_frame_ref(meaning);
	stack_frame_unref(old);
}

void stack_frame_unref(struct stack_frame *frame)
{
	if (!frame || --frame->references)
		return;
	if (frame->table)
		HASH_DEL(frame->table->by_text, frame); /* NOLINT(clang-analyzer-unix.Malloc) */
	stack_frame_unref(frame->meaning);
	stack_frame_unref(frame->function);
	source_text_unref(frame->source.text);
	free(frame);
}
