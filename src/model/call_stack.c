#include "pmtop/model/call_stack.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct call_stack *call_stack_new(void)
{
	return call_stack_ref(xcalloc(1, sizeof(struct call_stack)));
}

void call_stack_add(struct call_stack *stack, const char *symbol, const char *object,
		    const char *file, unsigned line)
{
	APPEND(stack->frames, stack->count,
	       (struct named_frame){ xstrdup(symbol), xstrdup(object), xstrdup(file), line,
				     false });
}

struct call_stack *call_stack_ref(struct call_stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

void call_stack_unref(struct call_stack *stack)
{
	if (!stack || --stack->references)
		return;
	for (size_t i = 0; i < stack->count; i++) {
		free(stack->frames[i].symbol);
		free(stack->frames[i].object);
		free(stack->frames[i].file);
	}
	free(stack->frames);
	free(stack);
}

bool call_stack_equal(const struct call_stack *a, const struct call_stack *b)
{
	if (a == b || !a || !b)
		return a == b;
	for (size_t i = 0; a->count == b->count && i < a->count; i++) {
		const struct named_frame *x = &a->frames[i], *y = &b->frames[i];

		if (x->line != y->line || x->inlined != y->inlined ||
		    !text_equal(x->symbol, y->symbol) || !text_equal(x->object, y->object) ||
		    !text_equal(x->file, y->file))
			return false;
	}
	return a->count == b->count && a->cut == b->cut;
}
