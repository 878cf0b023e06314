#include "sources/sampler/line_lookup.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define SWEEP_EVERY 32768 /* new addresses */

struct sampled_address {
	struct address_key {
		struct stack_frame *function;
		struct object *object;
		uint64_t address;
	} key;
	struct stack_frame *placeholder;
	bool looked_up;
	UT_hash_handle hh;
};

static void forget(struct line_lookup *self, struct sampled_address *at)
{
	HASH_DEL(self->addresses, at); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	object_unref(at->key.object);
	stack_frame_unref(at->placeholder);
	free(at);
}

static void change_object(struct line_lookup *self, struct object *object)
{
	if (object == self->open)
		return;
	if (self->open)
		object_unload_lines(self->open);
	object_unref(self->open);
	self->open = object ? object_ref(object) : NULL;
}

void line_lookup_free(struct line_lookup *self)
{
	change_object(self, NULL);
	source_files_clear(&self->sources);
	while (self->addresses)
		forget(self, self->addresses); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

/* Forgets the addresses that no stack has any more. */
static void sweep(struct line_lookup *self)
{
	struct sampled_address *at, *next;

	HASH_ITER(hh, self->addresses, at, next) {
		if (at->placeholder->references == 1)
			forget(self, at);
	}
	self->kept = HASH_COUNT(self->addresses);
}

struct stack_frame *line_lookup_defer(struct line_lookup *self, struct stack_frame *function,
				      struct object *object, uint64_t address)
{
	struct address_key key = { function, object, address };
	struct sampled_address *at;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->addresses, &key, sizeof(key), at);
	if (at)
		return at->placeholder;
	if (HASH_COUNT(self->addresses) >= self->kept + SWEEP_EVERY)
		sweep(self);
	at = xcalloc(1, sizeof(*at));
	at->key = key;
	at->placeholder = stack_frame_placeholder(function);
	at->placeholder->function = stack_frame_ref(function);
	object_ref(object);
	HASH_ADD(hh, self->addresses, key, sizeof(key), at);
	return at->placeholder;
}

static void look_up(struct line_lookup *self, struct sampled_address *at)
{
	change_object(self, at->key.object);

	struct frame_source source = object_find_line(at->key.object, at->key.address);
	struct stack_frame *frame = stack_frame_at(at->key.function, &source);

	stack_frame_set_meaning(at->placeholder, frame);
	stack_frame_unref(frame);
	at->looked_up = source.file || !at->key.object->late_at;
	frame_source_free(&source);
}

static int compare_objects(const struct sampled_address *a, const struct sampled_address *b)
{
	return COMPARE((uintptr_t)a->key.object, (uintptr_t)b->key.object);
}

void line_lookup_resolve(struct line_lookup *self, const char *object)
{
	bool every = text_equal(object, EVERY_OBJECT);

	for (struct sampled_address *at = self->addresses; at; at = at->hh.next) {
		source_text_unref(at->placeholder->meaning->source.text);
		at->placeholder->meaning->source.text = NULL;
	}
	if (!*object) {
		change_object(self, NULL);
		source_files_clear(&self->sources);
		return;
	}
	HASH_SORT(self->addresses, compare_objects);
	for (struct sampled_address *at = self->addresses; at; at = at->hh.next) {
		if (!every && !text_equal(at->key.function->object, object))
			continue;
		if (!at->looked_up)
			look_up(self, at);

		struct frame_source *source = &at->placeholder->meaning->source;

		if (!every && source->file && !source->text)
			source->text = source_text_ref(
				source_files_find(&self->sources, at->key.object, source->file));
	}
}
