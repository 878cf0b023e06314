#include "symbols/dwarf/split.h"

#if HAVE_LIBDW

#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/dwarf/package.h"
#include "symbols/dwarf/units.h"

#define OPEN_MAX 128 /* a large .dwo file takes a descriptor */
#define NOTES_MAX 3  /* where one file is missing, thousands may be */
#define OTHER_BUILD 1

struct open_unit {
	struct dwarf_unit *unit; /* NULL if the place is free */
	struct dwarf_file *dwo;	 /* NULL if the unit is of the package, and an allocation */
	uint64_t used_at;
};

struct split_units {
	struct dwarf_context *context;
	struct target_rights *rights; /* NULL if it may open nothing */
	char *object, *debug_file;    /* their paths in that root; the second may be "" */
	struct dwarf_file *package;
	bool sought_package;
	struct open_unit open[OPEN_MAX];
	uint64_t turn;
	unsigned notes;
};

/* The path that says most about why nothing was found. */
struct failure {
	char path[PATH_MAX];
	int error; /* or OTHER_BUILD */
};

struct split_units *split_units_new(struct dwarf_context *context, const struct object_files *files)
{
	struct split_units *self = xcalloc(1, sizeof(*self));

	self->context = context;
	if (files->rights) {
		self->rights = target_rights_ref(files->rights);
		self->object = xstrdup(target_rights_path_in_root(files->rights, files->path));
		self->debug_file = xstrdup(files->debug_path);
	}
	return self;
}

static void close_unit(struct open_unit *open)
{
	if (open->unit && !open->dwo) {
		free(open->unit->scopes.items);
		free(open->unit);
	}
	dwarf_file_free(open->dwo);
	*open = (struct open_unit){ 0 };
}

void split_units_free(struct split_units *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < OPEN_MAX; i++)
		close_unit(&self->open[i]);
	dwarf_file_free(self->package);
	target_rights_unref(self->rights);
	free(self->object);
	free(self->debug_file);
	free(self);
}

static void fail(struct failure *failure, const char *path, int error)
{
	if (failure->error &&
	    (!target_file_is_absent(failure->error) || target_file_is_absent(error)))
		return;
	failure->error = error;
	text_copy(failure->path, sizeof(failure->path), path);
}

static void note(struct split_units *self, struct failure *failure)
{
	const char *why = failure->error == OTHER_BUILD ? "it is of another build"
			  : failure->error == -ENOEXEC	? "it has no split debug information"
							: target_file_problem(failure->error);

	if (self->notes++ < NOTES_MAX)
		refusals_add(self->context->refusals, self->context->object,
			     text_clean(failure->path), why);
}

static struct dwarf_file *open_file(struct split_units *self, const char *path,
				    struct failure *failure)
{
	struct target_file *file;
	struct elf_copy copy = { .fd = -1 };
	int error = target_file_open(self->rights, &(struct target_name){ .path = path }, &file);

	if (!error)
		error = elf_copy_read(&copy, &(struct elf_source){ .file = file },
				      PART_SPLIT_LINES);

	struct dwarf_file *dwarf = error ? NULL : dwarf_file_new(self->context, &copy);

	if (!dwarf)
		fail(failure, path, error ? error : -ENOEXEC);
	elf_copy_free(&copy);
	target_file_close(file);
	return dwarf;
}

static void seek_package(struct split_units *self)
{
	const char *beside[] = { self->object, self->debug_file };
	struct failure failure = { .error = 0 };

	self->sought_package = true;
	for (size_t i = 0; i < ARRAY_SIZE(beside) && *beside[i] && !self->package; i++) {
		AUTO_FREE char *path = xasprintf("%s.dwp", beside[i]);

		self->package = open_file(self, path, &failure);
	}
	if (!self->package && failure.error && !target_file_is_absent(failure.error))
		note(self, &failure);
}

/* In DWARF 5, its tables of offsets come after headers that no attribute tells of. */
static void link_unit(struct dwarf_unit *unit, const struct dwarf_unit *skeleton,
		      struct contribution start)
{
	unsigned length_size = unit->encoding.offset_size == 8 ? 12 : 4;

	unit->skeleton = skeleton;
	unit->low_pc = skeleton ? skeleton->low_pc : 0;
	unit->str_offsets_base =
		start.str_offsets + (unit->encoding.version >= 5 ? length_size + 4 : 0);
	unit->ranges_base = start.rnglists;
	unit->rnglists_base = start.rnglists + length_size + 8;
}

static bool find_in_package(struct split_units *self, const struct dwarf_unit *skeleton,
			    struct open_unit *open)
{
	struct contribution start;
	struct dwarf_unit unit;
	struct die root;

	if (!self->package || !package_find(self->package, skeleton->id, &start) ||
	    !unit_read(&unit, self->package, start.info, start.abbrev, &root) ||
	    unit.id != skeleton->id)
		return false;
	link_unit(&unit, skeleton, start);
	open->unit = xmemdup(&unit, sizeof(unit));
	return true;
}

/* After link-time optimisation, one file can have several units that refer to each other. */
static void try_dwo(struct split_units *self, const char *folder, const char *name,
		    const struct dwarf_unit *skeleton, struct open_unit *open,
		    struct failure *failure)
{
	AUTO_FREE char *path = *name == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	struct dwarf_file *dwo = open->unit ? NULL : open_file(self, path, failure);

	if (!dwo)
		return;
	units_list(dwo, NULL);
	for (size_t i = 0; i < dwo->unit_count; i++) {
		link_unit(&dwo->units[i], NULL, (struct contribution){ 0 });
		if (dwo->units[i].id == skeleton->id)
			*open = (struct open_unit){ .unit = &dwo->units[i], .dwo = dwo };
	}
	if (open->unit) {
		link_unit(open->unit, skeleton, (struct contribution){ 0 });
	} else {
		fail(failure, path, OTHER_BUILD);
		dwarf_file_free(dwo);
	}
}

/* It is where it was compiled, or has been moved with the program. */
static void find_dwo(struct split_units *self, struct dwarf_unit *skeleton, struct open_unit *open)
{
	struct failure failure = { .error = 0 };
	struct die root;

	if (!die_read(skeleton, skeleton->root, &root))
		return;

	const char *slash = strrchr(self->object, '/');
	AUTO_FREE char *name = die_string(&root, AT_DWO_NAME),
		       *compiled_in = die_string(&root, AT_COMP_DIR),
		       *beside = xstrndup(self->object, slash ? (size_t)(slash - self->object) : 0);

	if (!name)
		return;
	if (compiled_in && *compiled_in == '/')
		try_dwo(self, compiled_in, name, skeleton, open, &failure);
	try_dwo(self, beside, name, skeleton, open, &failure);
	if (strchr(name, '/'))
		try_dwo(self, beside, strrchr(name, '/') + 1, skeleton, open, &failure);
	if (!open->unit)
		note(self, &failure);
}

/* Every skeleton can name the same file, so the limit of one file is that of all together. */
static void limit_size(struct split_units *self, const struct open_unit *newest)
{
	uint64_t size = 0;

	for (size_t i = 0; i < OPEN_MAX; i++)
		size += self->open[i].dwo ? self->open[i].dwo->size : 0;
	for (size_t i = 0; size > DEBUG_BYTES_MAX && i < OPEN_MAX; i++)
		if (&self->open[i] != newest)
			close_unit(&self->open[i]);
}

struct dwarf_unit *split_units_find(struct split_units *self, struct dwarf_unit *skeleton)
{
	struct open_unit *open = self->open;

	for (struct open_unit *at = self->open; at < self->open + OPEN_MAX; at++) {
		if (at->unit && at->unit->skeleton == skeleton) {
			at->used_at = ++self->turn;
			return at->unit;
		}
		open = at->used_at < open->used_at ? at : open;
	}
	if (!self->rights)
		return NULL;
	if (!self->sought_package)
		seek_package(self);
	close_unit(open);
	if (!find_in_package(self, skeleton, open))
		find_dwo(self, skeleton, open);
	open->used_at = open->unit ? ++self->turn : 0;
	limit_size(self, open);
	return open->unit;
}

#endif
