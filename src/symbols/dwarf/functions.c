#include "symbols/dwarf/functions.h"

#if HAVE_LIBDW

#include <dwarf.h>

#include "pmtop/base/hash.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/ranges.h"

#define NESTING_MAX 1024

struct call {
	uint64_t origin; /* see pack() */
	uint32_t file, line;
	uint32_t caller; /* 1 more than the index of the call that it is in; or 0 */
	uint32_t level;	 /* how many it is in */
};

struct body {
	struct call *calls;
	size_t count;
	struct spans code;
};

struct function {
	uint64_t offset;
	struct body *body; /* NULL until it is needed */
};

struct known_name {
	uint64_t origin;
	UT_hash_handle hh;
	char text[]; /* "" if it can't be read */
};

struct functions {
	struct function *items;
	size_t count;
	struct spans code;
	struct known_name *names;
};

static uint64_t pack(struct value reference)
{
	return reference.number << 8 | reference.kind;
}

static struct value unpack(uint64_t origin)
{
	return (struct value){ (enum value_kind)(origin & 0xff), origin >> 8 };
}

/* One function can be inside another, as a lambda is, so no entry can be skipped. */
struct functions *functions_read(struct dwarf_unit *unit)
{
	struct functions *self = xcalloc(1, sizeof(*self));
	struct die_walk walk = die_walk_from(unit, unit->root);
	struct die die;

	while (die_walk_next(&walk)) {
		size_t before = self->code.count;

		if (walk.abbreviation->tag == DW_TAG_subprogram && walk.abbreviation->has_code &&
		    die_walk_read(&walk, &die))
			ranges_add(&self->code, &die, self->count);
		if (self->code.count > before)
			APPEND(self->items, self->count, (struct function){ walk.offset, NULL });
	}
	spans_sort(&self->code);
	return self;
}

void functions_free(struct functions *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->count; i++) {
		struct body *body = self->items[i].body;

		if (body) {
			free(body->calls);
			free(body->code.items);
			free(body);
		}
	}
	HASH_FREE(self->names);
	free(self->items);
	free(self->code.items);
	free(self);
}

static void add_call(struct body *body, const struct die *die, uint32_t caller, size_t level)
{
	uint64_t line = die->values[AT_CALL_FILE].kind ? die->values[AT_CALL_LINE].number : 0;

	ranges_add(&body->code, die, body->count);
	APPEND(body->calls, body->count,
	       (struct call){ pack(die->values[AT_ORIGIN]),
			      (uint32_t)MIN(die->values[AT_CALL_FILE].number, UINT32_MAX),
			      line <= INT32_MAX ? (uint32_t)line : 0, caller, (uint32_t)level });
}

static struct body *read_body(struct dwarf_unit *unit, uint64_t offset)
{
	struct body *body = xcalloc(1, sizeof(*body));
	struct die_walk walk = die_walk_from(unit, offset);
	struct {
		size_t depth;
		uint32_t call;
	} open[NESTING_MAX];
	size_t level = 0, nested_at = SIZE_MAX; /* the depth of a function inside this one */
	struct die die;

	for (uint64_t last = offset;
	     die_walk_next(&walk) && context_spend(unit->file->context, walk.offset - last);
	     last = walk.offset) {
		if (walk.depth > nested_at)
			continue;
		nested_at = walk.depth && walk.abbreviation->tag == DW_TAG_subprogram ? walk.depth
										      : SIZE_MAX;
		while (level && open[level - 1].depth >= walk.depth)
			level--;
		if (walk.abbreviation->tag != DW_TAG_inlined_subroutine || level == NESTING_MAX)
			continue;
		if (!die_walk_read(&walk, &die) ||
		    !context_spend(unit->file->context, sizeof(struct call)))
			break;
		add_call(body, &die, level ? open[level - 1].call : 0, level);
		open[level].depth = walk.depth;
		open[level++].call = (uint32_t)body->count;
	}
	spans_sort(&body->code);
	return body;
}

static const char *name_of(struct functions *self, struct dwarf_unit *unit, uint64_t origin)
{
	struct known_name *known;

	HASH_FIND(hh, self->names, &origin, sizeof(origin), known);
	if (!known) {
		AUTO_FREE char *name = names_of_function(unit, unpack(origin));
		size_t length = name ? strlen(name) : 0;

		if (!context_spend(unit->file->context, sizeof(*known) + length))
			return NULL;
		known = xcalloc(1, sizeof(*known) + length + 1);
		known->origin = origin;
		memcpy(known->text, name ? name : "", length + 1);
		HASH_ADD(hh, self->names, origin, sizeof(origin), known);
	}
	return *known->text ? known->text : NULL;
}

size_t functions_find(struct functions *self, struct dwarf_unit *unit, uint64_t address,
		      struct inlined_call *calls, size_t room)
{
	struct found_spans found = spans_find(&self->code, address);

	/* Of two that overlap in part, one was dropped, and nothing tells which. */
	if (!found.first || found.first->start != found.last->start ||
	    found.first->end != found.last->end)
		return 0;

	struct function *function = &self->items[found.first->item];

	if (!function->body)
		function->body = read_body(unit, function->offset);

	const struct body *body = function->body;
	const struct span *inner = spans_find(&body->code, address).last;

	for (uint32_t at = inner ? inner->item + 1 : 0; at; at = body->calls[at - 1].caller) {
		const struct call *call = &body->calls[at - 1];

		if (call->level < room)
			calls[call->level] =
				(struct inlined_call){ name_of(self, unit, call->origin),
						       call->file, call->line };
	}
	return inner ? MIN(body->calls[inner->item].level + 1, room) : 0;
}

#endif
