#include "pmtop/profile/object.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/profile.h"
#include "pmtop/profile/demangle.h"

#define START_CODE_MAX 96
#define SITES_MIN 256
#define SITES_MAX 65536

struct object *object_new(enum object_kind kind, const struct mapped_file *file,
			  struct function_names *names, bool unwinds)
{
	struct object *object = xcalloc(1, sizeof(*object));

	*object = (struct object){ .kind = kind,
				   .file = *file,
				   .fd = -1,
				   .references = 1,
				   .names = names,
				   .unwinds = unwinds };
	object->file.path = xstrdup(file->path);
	return object;
}

struct object *object_ref(struct object *object)
{
	object->references++;
	return object;
}

static void forget_sites(struct object *object)
{
	for (size_t i = 0; i < object->site_room; i++)
		function_name_unref(object->sites[i].name);
	free(object->sites);
	object->sites = NULL;
	object->site_count = object->site_room = 0;
}

void object_close_file(struct object *object)
{
	if (object->fd >= 0)
		close(object->fd);
	object->fd = -1;
}

void object_unload_lines(struct object *object)
{
	source_lines_free(object->lines);
	object->lines = NULL;
	object->has_read_lines = false;
}

void object_unload(struct object *object)
{
	object_close_file(object);
	object_unload_lines(object);
	forget_sites(object);
	elf_file_free(&object->elf);
	cfi_free(object->cfi);
	object->cfi = NULL;
	object->loaded = false;
}

void object_unref(struct object *object)
{
	if (!object || --object->references)
		return;
	object_unload(object);
	free(object->file.path);
	free(object);
}

static int open_file(struct object *object)
{
	int held = object->fd;

	if (object->kind == OBJECT_VDSO)
		return (object->user.start > UINT32_MAX) == (sizeof(void *) > 4)
			       ? mapped_file_open_vdso()
			       : -1;
	if (held >= 0 && file_has_version(held, &object->version)) {
		object->fd = -1;
		return held;
	}
	object_close_file(object);
	return mapped_file_reopen(&object->file, &object->user, &object->version);
}

static const char *root_of(const struct object *object, char root[32])
{
	snprintf(root, 32, "/proc/%d/root", object->user.tid);
	return root;
}

static void load_kernel(struct object *object)
{
	FILE *file = fopen("/proc/kallsyms", "re");

	if (file) {
		char buffer[32768]; /* the default for /proc is 1 KiB */

		setvbuf(file, buffer, _IOFBF, sizeof(buffer));
		symtab_read_kallsyms(&object->elf.symbols, file);
		fclose(file);
	}
}

void object_load(struct object *object)
{
	char root[32];

	if (object->loaded)
		return;
	object->loaded = true;
	if (object->kind == OBJECT_KERNEL)
		load_kernel(object);

	int fd = open_file(object);

	if (fd < 0)
		return;
	elf_file_read(&object->elf, fd, root_of(object, root), object->file.path);
	object->cfi = object->unwinds ? cfi_read(fd) : NULL;
	close(fd);
}

/* The demangler doesn't know what follows an @, as in name@plt. */
static char *readable_name(const char *name)
{
	char *mangled = xstrndup(name, strcspn(name, "@")), *plain = demangle(mangled);
	char *readable =
		xasprintf("%s%s", plain ? plain : mangled, text_ends(name, "@plt") ? "@plt" : "");

	free(mangled);
	free(plain);
	return readable;
}

static struct function_name *name_at(const struct object *object, uint64_t address)
{
	const struct symbol *symbol = symtab_find(&object->elf.symbols, address);
	char *text = symbol ? readable_name(symbol->name)
		     : !elf_supported() && object->kind != OBJECT_KERNEL
			     ? xasprintf("+0x%" PRIx64, address)
			     : xstrdup(SYMBOL_UNKNOWN);
	struct function_name *name = function_name_intern(object->names, text, object->file.path);

	free(text);
	return name;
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
		forget_sites(object);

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
	struct unwind_rule rule = cfi_rule(object->cfi, address);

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

struct source_line object_find_line(struct object *object, uint64_t address)
{
	char root[32];
	int fd = object->has_read_lines ? -1 : open_file(object);

	object->has_read_lines = true;
	if (fd >= 0) {
		object->lines = source_lines_read(fd, root_of(object, root), object->file.path);
		close(fd);
	}
	return source_lines_find(object->lines, address);
}
