#include "symbols/dwarf/names.h"

#if HAVE_LIBDW

#include <dwarf.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/symbols/demangle.h"
#include "symbols/dwarf/units.h"

#define ORIGINS_MAX 8
#define NESTING_MAX 32

/* What an entry and its origins say. */
struct declaration {
	struct die die; /* the last of them, which is in the scope that it belongs to */
	char *name, *linkage_name, *demangled;
	bool is_external;
};

struct open_scope {
	uint64_t offset;
	size_t depth;
	bool has_functions;
};

static bool is_scope(unsigned tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

/* An entry doesn't know its parent. A scope's span leaves out its own offset. */
static void index_scopes(struct dwarf_unit *unit)
{
	struct die_walk walk = die_walk_from(unit, unit->root);
	struct open_scope open[NESTING_MAX];
	size_t count = 0;

	for (bool goes_on = true; goes_on;) {
		goes_on = die_walk_next(&walk);
		while (count && (!goes_on || open[count - 1].depth >= walk.depth))
			if (open[--count].has_functions)
				spans_add(&unit->scopes, unit->file->context,
					  open[count].offset + 1, goes_on ? walk.offset : unit->end,
					  count);
		if (!goes_on || !is_scope(walk.abbreviation->tag))
			continue;
		for (size_t i = 0; walk.abbreviation->tag == DW_TAG_subprogram && i < count; i++)
			open[i].has_functions = true;
		if (walk.abbreviation->has_children && count < NESTING_MAX)
			open[count++] = (struct open_scope){ walk.offset, walk.depth, false };
	}
	spans_sort(&unit->scopes);
	unit->has_scopes = true;
}

static bool read_scope(const struct die *die, struct die *scope)
{
	if (!die->unit->has_scopes)
		index_scopes(die->unit);

	const struct span *inner = spans_find(&die->unit->scopes, die->offset).last;

	return inner && die_read(die->unit, inner->start - 1, scope);
}

/* A mangled name says all, and so ends the search. */
static struct declaration read_declaration(const struct die *die)
{
	struct declaration self = { .die = *die };
	struct die origin;

	for (int i = 0; i < ORIGINS_MAX; i++) {
		if (!self.linkage_name && self.die.tag == DW_TAG_subprogram &&
		    (self.linkage_name = die_string(&self.die, AT_LINKAGE_NAME)) &&
		    (self.demangled = demangle(self.linkage_name)))
			break;
		self.name = self.name ? self.name : die_string(&self.die, AT_NAME);
		self.is_external |= self.die.values[AT_EXTERNAL].number != 0;
		if (!units_follow(self.die.unit, self.die.values[AT_ORIGIN], &origin))
			break;
		self.die = origin;
	}
	return self;
}

static const char *stand_in(unsigned tag, const char *member)
{
	if (tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	return text_starts(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/*
 * GCC gives no linkage name to what only one unit can see. `member` is the name of what was found
 * in this entry, or "". Returns NULL for a function that has no name.
 */
static char *name_of(const struct die *die, const char *member, bool is_c, unsigned depth)
{
	struct declaration found = read_declaration(die);
	AUTO_FREE char *own = found.name, *linkage_name = found.linkage_name;
	struct die scope;

	if (found.demangled)
		return found.demangled;
	/* In C it is a label for the assembler, such as glibc's __GI_memchr. */
	if (linkage_name && !(is_c && own))
		return xstrdup(linkage_name);
	if (!own && die->tag == DW_TAG_subprogram)
		return NULL;

	const char *name = own ? own : stand_in(die->tag, member);

	if (is_c || depth == NESTING_MAX || !read_scope(&found.die, &scope))
		return xstrdup(name);
	/* What others can call without a linkage name is extern "C". */
	if (found.is_external && scope.tag == DW_TAG_namespace && !strchr(name, '<'))
		return xstrdup(name);

	AUTO_FREE char *outer = name_of(&scope, name, false, depth + 1);

	return outer ? xasprintf("%.2048s::%.2048s", outer, name) : xstrdup(name);
}

char *names_of_function(struct dwarf_unit *unit, struct value reference)
{
	struct die die;
	char *name = units_follow(unit, reference, &die) && die.tag == DW_TAG_subprogram
			     ? name_of(&die, "", unit->is_c, 0)
			     : NULL;

	if (name && *name)
		return text_clean(name);
	free(name);
	return NULL;
}

#endif
