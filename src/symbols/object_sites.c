/* The name and the unwind rule at each address of an object that has been asked about. */
#include <inttypes.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/symbols/demangle.h"
#include "pmtop/symbols/object.h"
#include "symbols/object_reading.h"
#include "symbols/runtimes/go_rules.h"

#define START_CODE_MAX 96
#define SITES_MIN 256
#define SITES_MAX 65536

/* The demangler doesn't know what follows an @, as in name@plt. */
static char *readable_name(const char *name)
{
	AUTO_FREE char *mangled = xstrndup(name, strcspn(name, "@")), *plain = demangle(mangled);

	return xasprintf("%s%s", plain ? plain : mangled, text_ends(name, "@plt") ? "@plt" : "");
}

/* Returns the function's symbol, if it has one. */
static const struct symbol *find_function(struct object *object, uint64_t address,
					  struct code_range *bounds)
{
	const struct symbol *symbol = symtab_find(&object->elf.symbols, address);

	if (!symbol || (symbol->is_label && object->elf.has_loose_labels)) {
		*bounds = cfi_function(object_need_cfi(object), address);
		if (!symbol || bounds->start > symbol->start)
			return NULL;
	}
	*bounds = (struct code_range){ symbol->start, symbol->size };
	return symbol;
}

struct code_range object_find_function(struct object *object, uint64_t address)
{
	struct code_range bounds;

	find_function(object, address, &bounds);
	return bounds;
}

/* See model/offset_name.h. */
static struct stack_frame *name_by_offset(const struct object *object, uint64_t start)
{
	const char *path = object->file.path, *slash = strrchr(path, '/'),
		   *file = object->elf.soname ? object->elf.soname
			   : slash	      ? slash + 1
					      : path;
	AUTO_FREE char *text = xasprintf("%s+0x%" PRIx64, file, start);
	struct stack_frame *name = stack_frame_intern(object->frames, text, path);

	name->source.unnamed = UNNAMED_NO_SYMBOL;
	return name;
}

static struct stack_frame *name_at(struct object *object, uint64_t address)
{
	struct code_range bounds;
	const struct symbol *symbol = find_function(object, address, &bounds);

	if (!symbol && bounds.size)
		return name_by_offset(object, bounds.start);
	if (!symbol && HAVE_LIBDW)
		return stack_frame_unnamed(object->frames, object->file.path,
					   object->error ? UNNAMED_UNOPENED : UNNAMED_NO_SYMBOL);

	AUTO_FREE char *text =
		symbol ? readable_name(symbol->name) : xasprintf("+0x%" PRIx64, address);

	return stack_frame_intern(object->frames, text, object->file.path);
}

static struct code_site *place_of(struct code_site *sites, size_t room, uint64_t address)
{
	size_t at = (size_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> 40);

	while (sites[at & (room - 1)].name && sites[at & (room - 1)].address != address)
		at++;
	return &sites[at & (room - 1)];
}

static void make_room(struct object *object)
{
	if (object->site_room == SITES_MAX)
		object_forget_sites(object);

	size_t room = MAX(object->site_room * 2, SITES_MIN);
	struct code_site *sites = xcalloc(room, sizeof(*sites));

	for (size_t i = 0; i < object->site_room; i++)
		if (object->sites[i].name)
			*place_of(sites, room, object->sites[i].address) = object->sites[i];
	free(object->sites);
	object->sites = sites;
	object->site_room = room;
}

/* Start-up code often has no unwind information, or symbol. It is only a few instructions long. */
static struct unwind_rule rule_at(const struct object *object, uint64_t address)
{
	const struct symbol *symbol =
		object->elf.go ? symtab_find(&object->elf.symbols, address) : NULL;
	struct unwind_rule rule = go_rule(object->elf.go, address, symbol ? symbol->name : "");

	if (rule.kind == UNWIND_NONE && object->unwinds)
		rule = cfi_rule(object->cfi, address);
	if (rule.kind == UNWIND_NONE && object->elf.entry &&
	    address - object->elf.entry < START_CODE_MAX)
		rule.kind = UNWIND_OUTERMOST;
	return rule;
}

const struct code_site *object_describe(struct object *object, uint64_t address)
{
	if (object->site_count >= object->site_room / 4 * 3)
		make_room(object);

	struct code_site *site = place_of(object->sites, object->site_room, address);

	if (!site->name) {
		*site = (struct code_site){ address, name_at(object, address),
					    rule_at(object, address) };
		object->site_count++;
	}
	return site;
}

/* GCC numbers the static variables of functions, as in lock.0. */
char *object_name_variable(const struct object *object, uint64_t address)
{
	const struct symbol *symbol = symtab_find(&object->elf.variables, address);

	if (!symbol)
		return NULL;

	AUTO_FREE char *name = text_clean(readable_name(symbol->name));
	char *dot = strrchr(name, '.');

	if (dot && dot > name && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
	return address == symbol->start ? xstrdup(name)
					: xasprintf("%s+0x%" PRIx64, name, address - symbol->start);
}
