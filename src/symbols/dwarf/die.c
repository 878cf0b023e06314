#include "symbols/dwarf/die.h"

#if HAVE_LIBDW

#include <errno.h>

struct die_walk die_walk_from(struct dwarf_unit *unit, uint64_t offset)
{
	struct dwarf_file *file = unit->file;
	struct die_walk walk = { .unit = unit,
				 .cursor = cursor_at(file->sections[DEBUG_INFO], offset),
				 .table = abbreviations_at(&file->abbreviations, file->context,
							   cursor_at(file->sections[DEBUG_ABBREV],
								     unit->abbreviations),
							   unit->encoding) };

	cursor_limit(&walk.cursor, unit->end - offset);
	if (!walk.table || offset < unit->root)
		cursor_fail(&walk.cursor);
	return walk;
}

/* `values` may be NULL. */
static bool read_values(struct die_walk *walk, struct value *values)
{
	const struct abbreviation *abbreviation = walk->abbreviation;
	struct cursor *cursor = &walk->cursor;

	walk->has_read_values = true;
	if (!values && abbreviation->size >= 0) {
		cursor_skip(cursor, (uint64_t)abbreviation->size);
		return true;
	}
	for (size_t i = 0; i < abbreviation->count; i++) {
		const struct attribute_form *form = &walk->table->forms[abbreviation->first + i];
		bool is_wanted = values && form->attribute;

		if (!is_wanted && form->size >= 0) {
			cursor_skip(cursor, (uint64_t)form->size);
			continue;
		}

		struct value value = value_read(cursor, form->form, walk->unit->encoding);

		if (!value.kind)
			return dwarf_file_fail(walk->unit->file, -ENOTSUP);
		if (is_wanted)
			values[form->attribute] =
				form->size ? value : (struct value){ value.kind, form->constant };
	}
	return true;
}

bool die_walk_next(struct die_walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	uint64_t code = 0;

	if (walk->abbreviation) {
		if (!walk->has_read_values && !read_values(walk, NULL))
			return false;
		walk->depth += walk->abbreviation->has_children;
		/* A null ends each list of children, but a unit may leave out its last ones. */
		while (walk->depth && cursor->at < cursor->end) {
			walk->offset = cursor->at;
			if ((code = cursor_uleb128(cursor)))
				break;
			walk->depth--;
		}
		if (!code && !cursor->failed)
			return false;
	} else {
		walk->offset = cursor->at;
		code = cursor_uleb128(cursor);
	}
	walk->abbreviation = cursor->failed ? NULL : abbreviations_find(walk->table, code);
	walk->has_read_values = false;
	return walk->abbreviation || dwarf_file_fail(walk->unit->file, -ENOEXEC);
}

bool die_walk_read(struct die_walk *walk, struct die *die)
{
	*die = (struct die){ .unit = walk->unit,
			     .offset = walk->offset,
			     .tag = walk->abbreviation->tag };
	return read_values(walk, die->values) &&
	       (!walk->cursor.failed || dwarf_file_fail(walk->unit->file, -ENOEXEC));
}

/* A damaged entry counts too, as a string without an end is read up to that of the unit. */
bool die_read(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	struct dwarf_context *context = unit->file->context;

	if (!context_spend(context, 1))
		return false;

	struct die_walk walk = die_walk_from(unit, offset);
	bool is_read = die_walk_next(&walk) && die_walk_read(&walk, die);
	uint64_t reached = walk.cursor.failed ? walk.cursor.failed_at : walk.cursor.at;

	return context_spend(context, subtract_capped(reached, offset)) && is_read;
}

char *die_string(const struct die *die, enum attribute attribute)
{
	return unit_string(die->unit, DEBUG_INFO, die->values[attribute]);
}

#endif
