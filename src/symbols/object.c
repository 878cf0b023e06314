#include "pmtop/symbols/object.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/model/profile.h"
#include "pmtop/symbols/demangle.h"
#include "pmtop/symbols/job_thread.h"

#define START_CODE_MAX 96
#define SITES_MIN 256
#define SITES_MAX 65536
#define SMALL_FILE_SIZE (UINT64_C(1) << 20)
#define LARGE_FILE_SIZE (UINT64_C(32) << 20)
#define LARGE_FILE_WAIT_NS (150 * NS_PER_MS)

struct object *object_new(const struct mapped_file *file, struct stack_frames *frames, bool unwinds)
{
	struct object *object = xcalloc(1, sizeof(*object));

	*object = (struct object){
		.file = *file, .references = 1, .frames = frames, .unwinds = unwinds
	};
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
		stack_frame_unref(object->sites[i].name);
	free(object->sites);
	object->sites = NULL;
	object->site_count = object->site_room = 0;
}

void object_close_file(struct object *object)
{
	target_file_close(object->held);
	object->held = NULL;
}

void object_unload_lines(struct object *object)
{
	source_lines_free(object->lines);
	object->lines = NULL;
	object->has_read_lines = false;
}

void object_unload(struct object *object)
{
	job_thread_free(object->loader);
	object->loader = NULL;
	object_close_file(object);
	object_unload_lines(object);
	forget_sites(object);
	elf_file_free(&object->elf);
	cfi_free(object->cfi);
	object->cfi = NULL;
	object->loaded = object->has_read_cfi = false;
	object->late_at = 0;
}

void object_unref(struct object *object)
{
	if (!object || --object->references)
		return;
	object_unload(object);
	target_rights_unref(object->rights);
	target_rights_unref(object->rights_for_names);
	free(object->file.path);
	free(object->fetched);
	free(object);
}

/*
 * The rights were read after the file was mapped. Unless it was still mapped then, they may be of a
 * setuid program that the process has run since, or pmtop's own in place of a process that is gone.
 */
void object_identify(struct object *object, const struct target_file *file, bool still_mapped)
{
	object->version = file_version_of(file);
	object->error = 0;
	if (object->rights_for_names && !still_mapped)
		return;
	target_rights_unref(object->rights_for_names);
	object->rights_for_names = still_mapped
					   ? target_rights_ref(object->rights)
					   : target_rights_of_author(object->rights, &file->status);
}

static int open_file(struct object *object, struct target_file **file)
{
	bool still_mapped;

	if (object->version.size)
		return mapped_file_open(&object->file, &object->user, object->rights,
					&object->version, file, &still_mapped);
	if (object->error == -ETIME &&
	    !(object->error = mapped_file_open(&object->file, &object->user, object->rights, NULL,
					       file, &still_mapped)))
		object_identify(object, *file, still_mapped);
	return *file || object->error ? object->error : -ENOENT;
}

/* Returns whether there is anything to read. Call finish_reading() either way. */
static bool start_reading(struct object *object, struct object_files *files)
{
	*files = (struct object_files){ .source.file = object->held,
					.path = object->file.path,
					.fetched = object->fetched,
					.refusals = object->refusals };
	object->held = NULL;
	if (!HAVE_LIBDW)
		return false;
	if (object->file.is_vdso) {
		files->source = mapped_file_vdso();
		files->rights = object->rights;
		return (object->user.start > UINT32_MAX) == (sizeof(void *) > 4);
	}

	int error = files->source.file ? 0 : open_file(object, &files->source.file);

	if (error)
		object_files_refuse(files, files->path, error);
	files->rights = object->rights_for_names;
	return !error;
}

static void finish_reading(struct object *object, const struct object_files *files)
{
	target_file_close(files->source.file);
	if (files->is_late)
		object->late_at = clock_now();
}

static void read_cfi(struct object *object, struct object_files *files)
{
	struct elf_copy copy;

	if (object_files_copy(files, PART_FRAMES, &copy))
		object->cfi = cfi_read(copy.fd);
	elf_copy_free(&copy);
	object->has_read_cfi = true;
}

/*
 * Without stacks, unwind tables serve only to bound functions that have no symbol. A large file's
 * are read when the first of those is met, which is too late if the file is gone by then.
 */
static void load(struct object *object)
{
	struct object_files files;

	if (start_reading(object, &files)) {
		elf_file_read(&object->elf, &files, object->reads_variables);
		if (object->unwinds || object->version.size < SMALL_FILE_SIZE)
			read_cfi(object, &files);
	} else {
		object->has_read_cfi = true;
	}
	finish_reading(object, &files);
	object->loaded = true;
}

struct load_job {
	struct object *copy;
	struct refusals refusals;
};

static void load_copy(void *data)
{
	load(((struct load_job *)data)->copy);
}

static void free_job(void *data)
{
	struct load_job *job = data;

	object_unref(job->copy);
	refusals_free(&job->refusals);
	free(job);
}

void object_load(struct object *object)
{
	if (!object->loads_in_background) {
		load(object);
	} else if (!object->loader) {
		struct load_job *job = xcalloc(1, sizeof(*job));

		job->copy = object_copy(object, &job->refusals);
		job->copy->held = object->held;
		object->held = NULL;
		object->loader = job_thread_new(load_copy, free_job, job);
		job_thread_start(object->loader);
	}
}

bool object_collect(struct object *object, bool waits)
{
	uint64_t wait_ns =
		object->version.size < LARGE_FILE_SIZE ? BRIEF_JOB_WAIT_NS : LARGE_FILE_WAIT_NS;
	struct load_job *job =
		object->loader ? job_thread_wait(object->loader, waits ? wait_ns : 0) : NULL;

	if (!job)
		return false;

	struct object found = *job->copy;

	job->copy->elf = (struct elf_file){ 0 };
	job->copy->cfi = NULL;
	/* A file that was too slow to be identified may have been opened since. */
	if (!object->version.size) {
		job->copy->rights_for_names = object->rights_for_names;
		object->rights_for_names = found.rights_for_names;
		object->version = found.version;
		object->error = found.error;
	}
	object_unload(object);
	object->elf = found.elf;
	object->cfi = found.cfi;
	object->has_read_cfi = found.has_read_cfi;
	object->late_at = found.late_at;
	object->loaded = true;
	return true;
}

/* The demangler doesn't know what follows an @, as in name@plt. */
static char *readable_name(const char *name)
{
	AUTO_FREE char *mangled = xstrndup(name, strcspn(name, "@")), *plain = demangle(mangled);

	return xasprintf("%s%s", plain ? plain : mangled, text_ends(name, "@plt") ? "@plt" : "");
}

static struct code_range function_by_cfi(struct object *object, uint64_t address)
{
	struct object_files files;

	if (!object->has_read_cfi) {
		if (start_reading(object, &files))
			read_cfi(object, &files);
		finish_reading(object, &files);
		object->has_read_cfi = true;
	}
	return cfi_function(object->cfi, address);
}

/* Returns the function's symbol, if it has one. */
static const struct symbol *find_function(struct object *object, uint64_t address,
					  struct code_range *bounds)
{
	const struct symbol *symbol = symtab_find(&object->elf.symbols, address);

	if (!symbol || (symbol->is_label && object->elf.has_loose_labels)) {
		*bounds = function_by_cfi(object, address);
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
	struct unwind_rule rule = cfi_rule(object->unwinds ? object->cfi : NULL, address);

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

struct object *object_copy(const struct object *object, struct refusals *refusals)
{
	struct object *copy = object_new(&object->file, NULL, object->unwinds);

	copy->reads_variables = object->reads_variables;
	copy->fetched = xstrdup(object->fetched);
	copy->user = object->user;
	copy->version = object->version;
	copy->error = object->error;
	copy->refusals = refusals;
	copy->rights = target_rights_ref(object->rights);
	if (object->rights_for_names)
		copy->rights_for_names = target_rights_ref(object->rights_for_names);
	return copy;
}

static void read_lines(struct object *object)
{
	struct object_files files;

	if (!object->has_read_lines) {
		if (start_reading(object, &files))
			object->lines = source_lines_read(&files);
		finish_reading(object, &files);
		object->has_read_lines = true;
	}
}

struct frame_source object_find_line(struct object *object, uint64_t address, bool own_code)
{
	read_lines(object);
	return source_lines_find(object->lines, address, own_code);
}

struct source_frames object_find_frames(struct object *object, uint64_t address)
{
	read_lines(object);
	return source_lines_frames(object->lines, address);
}

int object_read_code(struct object *object, uint64_t address, void *bytes, size_t size)
{
	const struct elf_segment *segment = object->elf.segments,
				 *end = segment + object->elf.segment_count;
	struct object_files files;

	while (segment < end && (address - segment->address > segment->size ||
				 size > segment->size - (address - segment->address)))
		segment++;
	if (segment == end)
		return -ENOENT;

	uint64_t offset = address - segment->address + segment->offset;
	int error = start_reading(object, &files) ? 0 : -ENOENT;

	if (!error && files.source.file)
		error = target_file_read(files.source.file, bytes, size, offset);
	else if (!error && offset <= files.source.size && size <= files.source.size - offset)
		memcpy(bytes, (const char *)files.source.image + offset, size);
	else
		error = -ENOENT;
	finish_reading(object, &files);
	return error;
}
