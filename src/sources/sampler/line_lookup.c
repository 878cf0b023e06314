#include "sources/sampler/line_lookup.h"

#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/symbols/job_thread.h"
#include "sources/sampler/line_reader.h"

#define SWEEP_EVERY 32768 /* new addresses */
#define FILE_MAX (UINT64_C(16) << 20)
#define ALL_FILES_MAX (UINT64_C(128) << 20) /* as they are held, with a pointer for each line */

#define SMALL_OBJECT_SIZE (UINT64_C(4) << 20)
#define LARGE_OBJECT_WAIT_NS (50 * NS_PER_MS)
#define READER_IDLE_NS (60 * NS_PER_S)

struct object_lines {
	struct object *object;
	struct line_reader *reader;
	struct sampled_address *first_asked, *last_asked;
	uint64_t asked_at;
};

struct source_file {
	struct object *object;
	char *path;
	struct source_text *text;
	bool is_late;
};

struct sampled_address {
	struct address_key {
		struct stack_frame *function;
		struct object *object;
		uint64_t address;
	} key;
	struct stack_frame *placeholder;
	bool looked_up, is_asked;
	struct sampled_address *next_asked;
	UT_hash_handle hh, by_placeholder;
};

static void forget(struct line_lookup *self, struct sampled_address *at)
{
	HASH_DEL(self->addresses, at); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	HASH_DELETE(by_placeholder, self->by_placeholder, at);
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

static void forget_files(struct line_lookup *self)
{
	change_object(self, NULL);
	for (size_t i = 0; i < self->file_count; i++) {
		object_unref(self->files[i].object);
		free(self->files[i].path);
		source_text_unref(self->files[i].text);
	}
	free(self->files);
	self->files = NULL;
	self->file_bytes = self->file_count = 0;
}

static void close_reader(struct line_lookup *self, size_t index)
{
	line_reader_free(self->readers[index].reader);
	object_unref(self->readers[index].object);
	self->readers[index] = self->readers[--self->reader_count];
}

void line_lookup_free(struct line_lookup *self)
{
	while (self->reader_count)
		close_reader(self, 0);
	free(self->readers);
	forget_files(self);
	while (self->addresses)
		forget(self, self->addresses); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

/* Forgets the addresses that no stack has any more. */
static void sweep(struct line_lookup *self)
{
	struct sampled_address *at, *next;

	HASH_ITER(hh, self->addresses, at, next) {
		if (at->placeholder->references == 1 && !at->is_asked)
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
	HASH_ADD(by_placeholder, self->by_placeholder, placeholder, sizeof(void *), at);
	return at->placeholder;
}

/* Takes over the source. */
static void set_line(struct sampled_address *at, struct frame_source source)
{
	struct stack_frame *frame = stack_frame_at(at->key.function, &source);

	stack_frame_set_meaning(at->placeholder, frame);
	stack_frame_unref(frame);
	at->looked_up = source.file || !at->key.object->late_at;
	frame_source_free(&source);
}

static struct object_lines *reader_of(struct line_lookup *self, struct object *object)
{
	for (size_t i = 0; i < self->reader_count; i++)
		if (self->readers[i].object == object)
			return &self->readers[i];
	APPEND(self->readers, self->reader_count,
	       (struct object_lines){ .object = object_ref(object),
				      .reader = line_reader_new(object) });
	return &self->readers[self->reader_count - 1];
}

bool line_lookup_ask(struct line_lookup *self, struct stack_frame *frame)
{
	struct sampled_address *at;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(by_placeholder, self->by_placeholder, &frame, sizeof(void *), at);
	if (!at || at->looked_up || at->is_asked)
		return at && at->is_asked;

	struct object_lines *lines = reader_of(self, at->key.object);

	*(lines->first_asked ? &lines->last_asked->next_asked : &lines->first_asked) = at;
	lines->last_asked = at;
	lines->asked_at = clock_now();
	at->next_asked = NULL;
	at->is_asked = true;
	line_reader_ask(lines->reader, at->key.address);
	return true;
}

void line_lookup_collect(struct line_lookup *self, bool waits)
{
	struct frame_source source;

	for (size_t i = self->reader_count; i--;) {
		struct object_lines *lines = &self->readers[i];
		uint64_t wait_ns = lines->object->version.size < SMALL_OBJECT_SIZE
					   ? BRIEF_JOB_WAIT_NS
					   : LARGE_OBJECT_WAIT_NS;

		line_reader_wait(lines->reader, waits ? wait_ns : 0);
		while (lines->first_asked && line_reader_take(lines->reader, &source)) {
			set_line(lines->first_asked, source);
			lines->first_asked->is_asked = false;
			lines->first_asked = lines->first_asked->next_asked;
		}
		if (!lines->first_asked && clock_now() > lines->asked_at + READER_IDLE_NS)
			close_reader(self, i);
	}
}

static void look_up(struct line_lookup *self, struct sampled_address *at)
{
	change_object(self, at->key.object);
	set_line(at, object_find_line(at->key.object, at->key.address, false));
}

static int read_text(struct line_lookup *self, struct target_file *file, struct source_file *source)
{
	uint64_t size = (uint64_t)file->status.st_size, held = size,
		 room = ALL_FILES_MAX - self->file_bytes;

	if (size > target_file_allowance(file, MIN(FILE_MAX, room)))
		return -EFBIG;

	AUTO_FREE char *bytes = xcalloc((size_t)size + 1, 1);
	int error = target_file_read(file, bytes, (size_t)size, 0);
	bool changed = timespec_ns(file->status.st_mtim) > source->object->version.modified_ns;

	for (size_t i = 0; i < size; i++)
		held += bytes[i] == '\n' || bytes[i] == '\t' ? sizeof(char *) : 0;
	if (error || held > room)
		return error ? error : -EFBIG;
	self->file_bytes += held;
	source->text =
		source_text_new(bytes, (size_t)size, changed ? "changed since the build" : NULL);
	return 0;
}

/* A relative path is of the folder that the program was built in, which is unknown. */
static void read_source(struct line_lookup *self, struct source_file *source)
{
	struct target_rights *rights = source->object->rights_for_names;
	struct target_name name = { .path = source->path };
	struct target_file *file = NULL;
	int error = *name.path == '/' && rights ? target_file_open(rights, &name, &file) : -ENOENT;

	source_text_unref(source->text);
	if (error || (error = read_text(self, file, source)))
		source->text = source_text_new("", 0, target_file_problem(error));
	source->is_late = error == -ETIME;
	target_file_close(file);
}

/* Reads a file that an object names, the first time. */
static struct source_text *find_text(struct line_lookup *self, struct object *object,
				     const char *path)
{
	size_t at = 0;

	while (at < self->file_count &&
	       (self->files[at].object != object || !text_equal(self->files[at].path, path)))
		at++;
	if (at == self->file_count)
		APPEND(self->files, self->file_count,
		       (struct source_file){ .object = object_ref(object), .path = xstrdup(path) });
	if (!self->files[at].text || self->files[at].is_late)
		read_source(self, &self->files[at]);
	return self->files[at].text;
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
		forget_files(self);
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
			source->text =
				source_text_ref(find_text(self, at->key.object, source->file));
	}
}
