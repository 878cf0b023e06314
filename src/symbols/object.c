#include "pmtop/symbols/object.h"

#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/symbols/job_thread.h"
#include "symbols/object_reading.h"
#include "symbols/runtimes/go_frames.h"
#include "symbols/runtimes/go_program.h"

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

void object_forget_sites(struct object *object)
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
	go_table_free(object->go_lines);
	object->go_lines = NULL;
	object->has_read_lines = object->has_read_go_lines = false;
}

void object_unload(struct object *object)
{
	job_thread_free(object->loader);
	object->loader = NULL;
	object_close_file(object);
	object_unload_lines(object);
	object_forget_sites(object);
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

bool object_start_reading(struct object *object, struct object_files *files)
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

void object_finish_reading(struct object *object, const struct object_files *files)
{
	target_file_close(files->source.file);
	if (files->is_late)
		object->late_at = clock_now();
}

static void read_cfi(struct object *object, struct object_files *files)
{
	struct elf_copy copy = { .fd = -1 };

	if (!object->elf.is_all_go && object_files_copy(files, PART_FRAMES, &copy))
		object->cfi = cfi_read(copy.fd);
	elf_copy_free(&copy);
	object->has_read_cfi = true;
}

struct cfi *object_need_cfi(struct object *object)
{
	struct object_files files;

	if (!object->has_read_cfi) {
		if (object_start_reading(object, &files))
			read_cfi(object, &files);
		object_finish_reading(object, &files);
		object->has_read_cfi = true;
	}
	return object->cfi;
}

/*
 * Without stacks, unwind tables serve only to bound functions that have no symbol. A large file's
 * are read when the first of those is met, which is too late if the file is gone by then.
 */
static void load(struct object *object)
{
	struct object_files files;

	if (object_start_reading(object, &files)) {
		elf_file_read(&object->elf, &files, object->reads_variables);
		if (object->unwinds || object->version.size < SMALL_FILE_SIZE)
			read_cfi(object, &files);
	} else {
		object->has_read_cfi = true;
	}
	object_finish_reading(object, &files);
	if (!object->unwinds) {
		go_table_free(object->elf.go);
		object->elf.go = NULL;
	}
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
		if (object_start_reading(object, &files))
			object->lines = source_lines_read(&files);
		object_finish_reading(object, &files);
		object->has_read_lines = true;
	}
}

static void read_go_lines(struct object *object)
{
	struct object_files files;

	if (!object->has_read_go_lines) {
		if (object_start_reading(object, &files))
			object->go_lines = go_program_read_lines(&files);
		object_finish_reading(object, &files);
		object->has_read_go_lines = true;
	}
}

/* Go's table says as much as its DWARF, which is several times larger, and packed. */
struct source_frames object_find_frames(struct object *object, uint64_t address)
{
	struct source_frames frames;

	read_go_lines(object);
	if (go_frames_find(object->go_lines, address, &frames))
		return frames;
	read_lines(object);
	frames = source_lines_frames(object->lines, address);
	if (!object->late_at && source_lines_is_late(object->lines))
		object->late_at = clock_now();
	return frames;
}

int object_read_code(struct object *object, uint64_t address, void *bytes, size_t size)
{
	struct object_files files;

	if (!elf_file_segment(&object->elf, address, size))
		return -ENOENT;

	int error = object_start_reading(object, &files)
			    ? elf_file_read_at(&object->elf, &files.source, address, bytes, size)
			    : -ENOENT;

	object_finish_reading(object, &files);
	return error;
}
