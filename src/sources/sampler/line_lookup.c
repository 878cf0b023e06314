#include "sources/sampler/line_lookup.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/symbols/job_thread.h"
#include "sources/sampler/line_reader.h"

#define SWEEP_EVERY 32768 /* new addresses */
#define RECENT_BITS 13
#define LOADING_MAX 4 /* objects whose debug information is being read at once */

#define SMALL_OBJECT_SIZE (UINT64_C(4) << 20)
#define LARGE_OBJECT_WAIT_NS (50 * NS_PER_MS)
#define READER_IDLE_NS (60 * NS_PER_S)
#define UNMAPPED_READER_IDLE_NS (250 * NS_PER_MS) /* of a small program that no longer runs */

struct object_lines {
	struct object *object;
	struct line_reader *reader; /* NULL until it is this one's turn */
	struct line_batch asked;    /* since the reader's batch began */
	bool is_busy, has_answered;
	uint64_t started_at;
};

enum address_state {
	UNASKED,
	ASKED,
	ANSWERED,
	ANSWERED_LATE /* it is worth asking again */
};

/* The placeholder's function differs from the key's once the object has been named again. */
struct sampled_address {
	struct address_key {
		struct stack_frame *function;
		uint64_t address;
		/* Copies of one build are one, if they are read with the same rights. */
		const void *rights_or_object;
		uint64_t size, checksum;
	} key;
	struct object *object; /* the copy that was sampled last */
	struct stack_frame *placeholder;
	enum address_state state;
	bool has_debug_info; /* the object may have been unloaded since */
	UT_hash_handle hh;
};

static struct sampled_address **recent_at(const struct line_lookup *self, uint64_t address)
{
	return &self->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
}

static void forget(struct line_lookup *self, struct sampled_address *at)
{
	*recent_at(self, at->key.address) = NULL;
	if (self->first_new == at)
		self->first_new = at->hh.next;
	HASH_DEL(self->addresses, at); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	object_unref(at->object);
	stack_frame_unref(at->key.function);
	at->placeholder->owner = NULL;
	stack_frame_unref(at->placeholder);
	free(at);
}

static void close_reader(struct line_lookup *self, size_t index)
{
	line_reader_free(self->readers[index].reader);
	line_batch_free(&self->readers[index].asked);
	object_unref(self->readers[index].object);
	self->readers[index] = self->readers[--self->reader_count];
}

void line_lookup_free(struct line_lookup *self)
{
	while (self->reader_count)
		close_reader(self, 0);
	free(self->readers);
	source_files_clear(&self->files);
	while (self->addresses)
		forget(self, self->addresses); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	free(self->recent);
}

/* Forgets the addresses that no stack has any more. */
static void sweep(struct line_lookup *self)
{
	struct sampled_address *at, *next;

	HASH_ITER(hh, self->addresses, at, next) {
		if (at->placeholder->references == 1 && at->state != ASKED)
			forget(self, at);
	}
	self->kept = HASH_COUNT(self->addresses); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

/* A debug file may have been too slow to be found. */
static bool may_have_debug_info(const struct object *object)
{
	return object->elf.has_debug_info || (object->late_at && object->elf.segment_count);
}

/* The earlier copy may have been gone before it was read. */
static void change_copy(struct sampled_address *at, struct object *object)
{
	object_unref(at->object);
	at->object = object_ref(object);
	at->has_debug_info |= may_have_debug_info(object);
	if (at->state == ANSWERED && at->has_debug_info && !at->placeholder->meaning->source.file)
		at->state = ANSWERED_LATE;
}

static struct sampled_address *find_or_add(struct line_lookup *self, struct address_key key,
					   struct object *object)
{
	struct stack_frame *function = key.function;
	struct sampled_address *at;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->addresses, &key, sizeof(key), at);
	if (at && at->object != object)
		change_copy(at, object);
	if (at)
		return at;
	if (HASH_COUNT(self->addresses) >= self->kept + SWEEP_EVERY)
		sweep(self);
	at = xcalloc(1, sizeof(*at));
	at->key = key;
	at->has_debug_info = may_have_debug_info(object);
	at->placeholder = stack_frame_placeholder(stack_frame_ref(function));
	at->placeholder->function = stack_frame_ref(function);
	at->placeholder->owner = at;
	at->object = object_ref(object);
	HASH_ADD(hh, self->addresses, key, sizeof(key), at);
	if (!self->first_new)
		self->first_new = at;
	return at;
}

struct stack_frame *line_lookup_defer(struct line_lookup *self, struct stack_frame *function,
				      struct object *object, uint64_t address)
{
	struct address_key key = { function, address,
				   object->elf.build_id ? (void *)object->rights : object,
				   object->version.size, object->version.checksum };

	if (!self->recent)
		self->recent = xcalloc((size_t)1 << RECENT_BITS, sizeof(struct sampled_address *));

	struct sampled_address **recent = recent_at(self, address);

	if (!*recent || (*recent)->object != object ||
	    memcmp(&(*recent)->key, &key, sizeof(key)) != 0)
		*recent = find_or_add(self, key, object);
	return (*recent)->placeholder;
}

static struct frame_source source_of(const struct source_frame *frame, uint64_t address)
{
	return (struct frame_source){ .file = frame->line ? frame->file : NULL,
				      .inlined = frame->function,
				      .line = frame->line,
				      .address = address };
}

static void answer(struct sampled_address *at, struct source_frames frames)
{
	struct source_frame real =
		frames.count ? frames.items[--frames.count] : (struct source_frame){ 0 };
	struct frame_source source = source_of(&real, at->key.address);
	struct stack_frame *frame = stack_frame_at(at->placeholder->function, &source);

	while (frames.count) {
		struct stack_frame *outer = frame;

		source = source_of(&frames.items[--frames.count], at->key.address);
		frame = stack_frame_inside(outer, &source);
		stack_frame_unref(outer);
	}
	stack_frame_set_meaning(at->placeholder, frame);
	stack_frame_unref(frame);
	at->state = ANSWERED;
}

static struct object_lines *reader_of(struct line_lookup *self, struct object *object)
{
	for (size_t i = 0; i < self->reader_count; i++)
		if (self->readers[i].object == object)
			return &self->readers[i];
	APPEND(self->readers, self->reader_count,
	       (struct object_lines){ .object = object_ref(object) });
	return &self->readers[self->reader_count - 1];
}

static void ask(struct line_lookup *self, struct sampled_address *at)
{
	if (!at->has_debug_info) {
		answer(at, (struct source_frames){ 0 });
		return;
	}

	struct line_batch *asked = &reader_of(self, at->object)->asked;

	APPEND(asked->items, asked->count,
	       (struct line_question){ .address = at->key.address, .owner = at });
	at->state = ASKED;
}

static void start_readers(struct line_lookup *self)
{
	size_t loading = 0;

	for (size_t i = 0; i < self->reader_count; i++)
		loading += self->readers[i].is_busy && !self->readers[i].has_answered;
	for (size_t i = 0; i < self->reader_count; i++) {
		struct object_lines *lines = &self->readers[i];

		if (lines->is_busy || !lines->asked.count ||
		    (!lines->reader && loading++ >= LOADING_MAX))
			continue;
		if (!lines->reader)
			lines->reader = line_reader_new(lines->object);
		line_reader_start(lines->reader, lines->asked);
		lines->asked = (struct line_batch){ 0 };
		lines->is_busy = true;
		lines->started_at = clock_now();
	}
}

bool line_lookup_ask(struct line_lookup *self, struct stack_frame *frame)
{
	struct sampled_address *at = frame->owner;

	if (at && at->state == UNASKED) {
		ask(self, at);
		line_lookup_collect(self, false);
	}
	return at && at->state == ASKED;
}

void line_lookup_ask_new(struct line_lookup *self)
{
	for (; self->first_new; self->first_new = self->first_new->hh.next)
		if (self->first_new->state == UNASKED && self->first_new->has_debug_info)
			ask(self, self->first_new);
}

static bool is_of(const struct sampled_address *at, const char *object)
{
	return text_equal(at->key.function->object, object);
}

void line_lookup_ask_all(struct line_lookup *self, const char *object, bool inlined)
{
	bool every = text_equal(object, EVERY_OBJECT);

	for (struct sampled_address *at = self->addresses; at; at = at->hh.next)
		if ((at->state == UNASKED || at->state == ANSWERED_LATE) &&
		    at->placeholder->references > 1 &&
		    (every || (inlined && at->has_debug_info) || (*object && is_of(at, object))))
			ask(self, at);
}

/* Returns whether its reader had finished a batch by then. */
static bool take_answers(struct object_lines *lines, uint64_t deadline)
{
	struct line_batch batch;

	if (!lines->is_busy ||
	    !line_reader_finish(lines->reader, subtract_capped(deadline, clock_now()), &batch,
				lines->object->refusals))
		return false;
	for (size_t i = 0; i < batch.count; i++) {
		struct sampled_address *at = batch.items[i].owner;

		answer(at, batch.items[i].frames);
		if (batch.is_late && !batch.items[i].frames.count)
			at->state = ANSWERED_LATE;
	}
	if (batch.is_late) {
		line_reader_free(lines->reader);
		lines->reader = NULL;
	}
	lines->is_busy = false;
	lines->has_answered = !batch.is_late;
	line_batch_free(&batch);
	return true;
}

static bool is_idle(const struct object_lines *lines)
{
	return !lines->is_busy && !lines->asked.count;
}

/* A library or a large program keeps its reader, as the next process may well need it. */
static bool has_expired(const struct object_lines *lines)
{
	const struct object *object = lines->object;
	bool is_kept =
		object->mappings || object->elf.soname || object->version.size >= SMALL_OBJECT_SIZE;

	return !object->loaded ||
	       clock_now() >
		       lines->started_at + (is_kept ? READER_IDLE_NS : UNMAPPED_READER_IDLE_NS);
}

/* It waits until a deadline; or, with `quick`, until each batch has had its time. */
static bool collect(struct line_lookup *self, uint64_t deadline, bool quick)
{
	bool has_all = true;

	for (bool any = true; any;) {
		any = false;
		start_readers(self);
		for (size_t i = 0; i < self->reader_count; i++) {
			struct object_lines *lines = &self->readers[i];
			uint64_t wait_ns = lines->object->version.size < SMALL_OBJECT_SIZE
						   ? BRIEF_JOB_WAIT_NS
						   : LARGE_OBJECT_WAIT_NS;

			any |= take_answers(lines, quick ? lines->started_at + wait_ns : deadline);
		}
	}
	for (size_t i = self->reader_count; i--;)
		if (!is_idle(&self->readers[i]))
			has_all = false;
		else if (has_expired(&self->readers[i]))
			close_reader(self, i);
	return has_all;
}

void line_lookup_collect(struct line_lookup *self, bool waits)
{
	collect(self, 0, waits);
}

bool line_lookup_wait(struct line_lookup *self, uint64_t ns)
{
	return collect(self, clock_now() + ns, false);
}

bool line_lookup_is_loading(const struct line_lookup *self, const char *object)
{
	for (size_t i = 0; i < self->reader_count; i++)
		if (!is_idle(&self->readers[i]) && !self->readers[i].has_answered &&
		    (text_equal(object, EVERY_OBJECT) ||
		     text_equal(object, self->readers[i].object->file.path)))
			return true;
	return false;
}

void line_lookup_close_idle(struct line_lookup *self)
{
	for (size_t i = self->reader_count; i--;)
		if (is_idle(&self->readers[i]))
			close_reader(self, i);
}

/* A file that had a problem may only have been slow. */
static void set_text(struct line_lookup *self, struct stack_frame *frame, struct object *object)
{
	struct frame_source *source = &frame->source;

	if (object && source->text && !source->text->problem)
		return;
	source_text_unref(source->text);
	source->text =
		object && source->file
			? source_text_ref(source_files_find(&self->files, object, source->file))
			: NULL;
}

void line_lookup_read_text(struct line_lookup *self, const char *object)
{
	bool reads = *object && !text_equal(object, EVERY_OBJECT);

	if (!reads && !self->files.count)
		return;
	for (struct sampled_address *at = self->addresses; at; at = at->hh.next)
		for (struct stack_frame *frame = at->placeholder->meaning; frame;
		     frame = frame->outer)
			set_text(self, frame, reads && is_of(at, object) ? at->object : NULL);
	if (!reads)
		source_files_clear(&self->files);
}

/* The mark of a function that has a new name is its index here, plus 1. */
struct new_names {
	struct new_name {
		struct stack_frame *before, *after;
	} * items;
	size_t count;
};

static struct stack_frame *new_name_of(void *context, struct stack_frame *function)
{
	const struct new_names *names = context;

	return function->mark ? names->items[function->mark - 1].after : NULL;
}

static void rename_address(struct sampled_address *at, struct new_names *names)
{
	struct stack_frame *before = at->placeholder->function,
			   *after = object_describe(at->object, at->key.address)->name;

	if (text_equal(after->symbol, SYMBOL_UNKNOWN))
		after = before;
	if (after != before && !before->mark && !text_equal(before->symbol, SYMBOL_UNKNOWN)) {
		APPEND(names->items, names->count,
		       (struct new_name){ stack_frame_ref(before), stack_frame_ref(after) });
		before->mark = (uint32_t)names->count;
	}
	at->placeholder->function = stack_frame_ref(after);
	stack_frame_set_meaning(at->placeholder, after);
	stack_frame_unref(before);
	at->has_debug_info = may_have_debug_info(at->object);
	at->state = UNASKED;
}

void line_lookup_rename(struct line_lookup *self, struct object *object, struct stack_table *table)
{
	struct new_names names = { 0 };

	close_reader(self, (size_t)(reader_of(self, object) - self->readers));
	for (struct sampled_address *at = self->addresses; at; at = at->hh.next)
		if (at->object == object)
			rename_address(at, &names);
	self->first_new = self->addresses;
	if (names.count)
		stack_table_move_corrections(table, new_name_of, &names);
	for (size_t i = 0; i < names.count; i++) {
		names.items[i].before->mark = 0;
		stack_frame_unref(names.items[i].before);
		stack_frame_unref(names.items[i].after);
	}
	free(names.items);
}
