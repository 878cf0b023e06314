#include "pmtop/model/stack_frame.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define PART_MAX 4096

/* The text of a place. That of a function is its symbol, its object and a mark if it is inlined. */
struct place_key {
	uint64_t address, line;
	struct stack_frame *function, *outer;
	struct stack_frame *file, *inlined; /* these two are there for their symbols; or NULL */
};

static struct stack_frame *intern(struct stack_frames *table, const char *symbol,
				  const char *object, bool inlined)
{
	const char *parts[] = { symbol, object };
	char text[ARRAY_SIZE(parts) * PART_MAX + 1];
	struct stack_frame *frame;
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		text_copy(text + length, PART_MAX, parts[i] ? parts[i] : "");
		length += strlen(text_clean(text + length)) + 1;
	}
	if (inlined)
		text[length++] = '\0';
	HASH_FIND(hh, table->by_text, text, length, frame);
	if (!frame) {
		frame = xcalloc(1, sizeof(*frame) + length);
		frame->symbol = memcpy(frame->text, text, length);
		frame->object = strchr(frame->symbol, '\0') + 1;
		frame->inlined = inlined;
		frame->table = table;
		HASH_ADD_KEYPTR(hh, table->by_text, frame->text, length, frame);
	}
	return stack_frame_ref(frame);
}

struct stack_frame *stack_frame_intern(struct stack_frames *table, const char *symbol,
				       const char *object)
{
	return intern(table, symbol, object, false);
}

struct stack_frame *stack_frame_intern_inlined(struct stack_frames *table, const char *symbol,
					       const char *object)
{
	return intern(table, symbol, object, true);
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

static void release(const struct place_key *key)
{
	stack_frame_unref(key->function);
	stack_frame_unref(key->outer);
	stack_frame_unref(key->file);
	stack_frame_unref(key->inlined);
}

/* Takes over the references of the key, which has yet to get its line. */
static struct stack_frame *intern_place(struct place_key key, const struct frame_source *source)
{
	struct stack_frames *table = key.function->table;
	struct stack_frame *frame;

	key.address = source->address;
	key.file = source->file ? stack_frame_intern(table, source->file, "") : NULL;
	key.line = source->file ? source->line : 0;
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, table->by_place, &key, sizeof(key), frame);
	if (frame) {
		release(&key);
		return stack_frame_ref(frame);
	}
	frame = xcalloc(1, sizeof(*frame) + sizeof(key));
	*frame =
		(struct stack_frame){ .symbol = key.function->symbol,
				      .object = key.function->object,
				      .source = { .file = key.file ? key.file->text : NULL,
						  .inlined = key.inlined ? key.inlined->text : NULL,
						  .line = (unsigned)key.line,
						  .address = key.address },
				      .function = key.function,
				      .outer = key.outer,
				      .inlined = key.function->inlined,
				      .table = table };
	memcpy(frame->text, &key, sizeof(key));
	HASH_ADD_KEYPTR(hh, table->by_place, frame->text, sizeof(key), frame);
	return stack_frame_ref(frame);
}

struct stack_frame *stack_frame_at(struct stack_frame *function, const struct frame_source *source)
{
	struct place_key key = { .function = stack_frame_ref(function) };

	if (source->unnamed)
		function->source.unnamed = source->unnamed;
	if (!source->file && !source->address)
		return function;
	/* Older recordings have only this name, and not where it was inlined. */
	if (source->inlined && *source->inlined)
		key.inlined = intern(function->table, source->inlined, function->object, true);
	return intern_place(key, source);
}

struct stack_frame *stack_frame_inside(struct stack_frame *outer, const struct frame_source *source)
{
	struct stack_frame *function = intern(outer->table, source->inlined, outer->object, true);

	return intern_place((struct place_key){ .function = function,
						.outer = stack_frame_ref(outer),
						.inlined = stack_frame_ref(function) },
			    source);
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
	if (!frame->table) {
		stack_frame_unref(frame->meaning);
		stack_frame_unref(frame->function);
	} else if (frame->function) {
		struct place_key key;

		HASH_DEL(frame->table->by_place, frame); /* NOLINT(clang-analyzer-unix.Malloc) */
		release(memcpy(&key, frame->text, sizeof(key)));
	} else {
		HASH_DEL(frame->table->by_text, frame); /* NOLINT(clang-analyzer-unix.Malloc) */
	}
	source_text_unref(frame->source.text);
	free(frame);
}

struct stack_frame *stack_frame_own(struct stack_frame *frame)
{
	frame = stack_frame_meaning(frame);
	for (struct stack_frame *own = frame; frame->outer && own; own = own->outer)
		if (own->source.file && !source_is_library(own->source.file))
			return own;
	return frame;
}
