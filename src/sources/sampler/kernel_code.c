#include "sources/sampler/kernel_code.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/model/profile.h"
#include "pmtop/symbols/demangle.h"
#include "pmtop/symbols/job_thread.h"
#include "pmtop/symbols/symtab.h"

#define CHANGES_MAX 4096
#define CACHE_SIZE 8192
#define REREAD_PAUSE_NS NS_PER_S

/* Generated code that has come or gone. */
struct change {
	uint64_t start, size, time;
	struct stack_frame *name;
	bool came;
};

/* From /proc/modules. */
struct modules {
	struct module {
		uint64_t start, size;
		char name[64];
		uint64_t valid_from; /* other code may have been there until then */
	} * items;
	size_t count;
	uint64_t read_at;
};

struct kallsyms {
	struct symtab symbols;
	uint64_t read_at;
};

struct kernel_code {
	struct stack_frames *frames;
	struct stack_frame *unknown;
	struct symtab symbols;
	uint64_t read_at;		 /* 0 until they are read */
	uint64_t image_start, image_end; /* of the code that the kernel started with */
	struct modules modules;
	struct job_thread *reader; /* of a struct kallsyms; or NULL */

	bool is_told; /* records tell of each change */
	struct change *changes;
	size_t change_count;
	uint64_t missed_at; /* when changes were last lost or dropped */

	struct cached_name {
		const struct symbol *symbol;
		struct stack_frame *name;
	} cache[CACHE_SIZE];
};

struct stack_frame *kernel_code_name_symbol(const struct kernel_code *self, const char *symbol)
{
	AUTO_FREE char *plain = demangle(symbol);

	return stack_frame_intern(self->frames, plain ? plain : symbol, OBJECT_KERNEL_NAME);
}

struct kernel_code *kernel_code_new(struct stack_frames *frames)
{
	struct kernel_code *self = xcalloc(1, sizeof(*self));

	self->frames = frames;
	self->unknown = stack_frame_unnamed(frames, OBJECT_KERNEL_NAME, UNNAMED_NO_SYMBOL);
	return self;
}

static void forget_symbols(struct kernel_code *self)
{
	for (size_t i = 0; self->read_at && i < CACHE_SIZE; i++) {
		stack_frame_unref(self->cache[i].name);
		self->cache[i] = (struct cached_name){ 0 };
	}
	symtab_free(&self->symbols);
}

static void drop_changes(struct kernel_code *self, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		self->missed_at = MAX(self->missed_at, self->changes[i].time);
		stack_frame_unref(self->changes[i].name);
	}
	self->change_count -= count;
	if (count)
		memmove(self->changes, self->changes + count,
			self->change_count * sizeof(*self->changes));
}

void kernel_code_free(struct kernel_code *self)
{
	job_thread_free(self->reader);
	drop_changes(self, self->change_count);
	forget_symbols(self);
	free(self->modules.items);
	stack_frame_unref(self->unknown);
	free(self->changes);
	free(self);
}

void kernel_code_expect_records(struct kernel_code *self, uint64_t since)
{
	self->is_told = true;
	self->missed_at = since;
}

void kernel_code_note(struct kernel_code *self, const struct perf_record *record)
{
	if (record->kind == RECORD_LOST)
		self->missed_at = MAX(self->missed_at, record->time);
	if (record->kind != RECORD_KERNEL_LOAD && record->kind != RECORD_KERNEL_UNLOAD)
		return;
	if (self->change_count == CHANGES_MAX)
		drop_changes(self, CHANGES_MAX / 2);
	APPEND(self->changes, self->change_count,
	       (struct change){ record->address, record->length, record->time,
				kernel_code_name_symbol(self, record->path),
				record->kind == RECORD_KERNEL_LOAD });
}

/* A size includes the module's data, which can be elsewhere, so the nearest start decides. */
static const struct module *find_module(const struct modules *modules, uint64_t address)
{
	const struct module *found = NULL;

	for (size_t i = 0; i < modules->count; i++) {
		const struct module *at = &modules->items[i];

		if (address - at->start < at->size && (!found || at->start > found->start))
			found = at;
	}
	return found;
}

/* name size users dependents state address */
static bool parse_module(char *line, struct module *module)
{
	char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	if (!size || !address)
		return false;
	*module = (struct module){ .start = strtoull(address, NULL, 16),
				   .size = strtoull(size, NULL, 10) };
	*size = '\0';
	text_copy(module->name, sizeof(module->name), line);
	return module->start;
}

/* Returns whether any has come or gone. */
static bool update_modules(struct modules *modules)
{
	struct modules before = *modules;
	struct module module;
	FILE *file = fopen("/proc/modules", "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0, kept = 0;

	*modules = (struct modules){ .read_at = clock_now() };
	while (file && getline(&line, &size, file) > 0) {
		if (!parse_module(line, &module))
			continue;

		const struct module *old = find_module(&before, module.start);
		bool same = old && old->start == module.start && text_equal(old->name, module.name);

		module.valid_from = same ? old->valid_from : old ? modules->read_at : 0;
		kept += same;
		APPEND(modules->items, modules->count, module);
	}
	if (file)
		fclose(file);
	free(before.items);
	return kept != before.count || kept != modules->count;
}

static void read_kallsyms(void *data)
{
	struct kallsyms *kallsyms = data;
	FILE *file = fopen("/proc/kallsyms", "re");
	char buffer[32768]; /* the default for /proc is 1 KiB */

	kallsyms->read_at = clock_now();
	if (!file)
		return;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	symtab_read_kallsyms(&kallsyms->symbols, file);
	fclose(file);
}

static void free_kallsyms(void *data)
{
	symtab_free(&((struct kallsyms *)data)->symbols);
	free(data);
}

static void take_symbols(struct kernel_code *self, struct kallsyms *from)
{
	forget_symbols(self);
	self->symbols = from->symbols;
	from->symbols = (struct symtab){ 0 };
	self->read_at = from->read_at;
	self->image_start = self->image_end = 0;
	for (size_t i = 0; i < self->symbols.count; i++) {
		const struct symbol *symbol = &self->symbols.items[i];

		if (!symbol->is_loaded) {
			self->image_start = self->image_start ? self->image_start : symbol->start;
			self->image_end = symbol->start;
		}
	}
}

static void read_symbols(struct kernel_code *self)
{
	struct kallsyms kallsyms = { 0 };

	read_kallsyms(&kallsyms);
	take_symbols(self, &kallsyms);
}

void kernel_code_load(struct kernel_code *self)
{
	if (self->read_at)
		return;
	update_modules(&self->modules);
	read_symbols(self);
}

bool kernel_code_prepare(struct kernel_code *self)
{
	if (!self->read_at && !self->reader) {
		update_modules(&self->modules);
		self->reader = job_thread_new(read_kallsyms, free_kallsyms,
					      xcalloc(1, sizeof(struct kallsyms)));
		job_thread_start(self->reader);
	}
	return self->read_at;
}

bool kernel_code_collect(struct kernel_code *self, bool waits)
{
	struct kallsyms *kallsyms =
		self->reader ? job_thread_wait(self->reader, waits ? BRIEF_JOB_WAIT_NS : 0) : NULL;

	if (!kallsyms)
		return false;
	take_symbols(self, kallsyms);
	job_thread_free(self->reader);
	self->reader = NULL;
	return true;
}

static struct stack_frame *name_of(struct kernel_code *self, const struct symbol *symbol)
{
	if (!symbol)
		return self->unknown;

	struct cached_name *cached =
		&self->cache[(size_t)(symbol - self->symbols.items) % CACHE_SIZE];

	if (cached->symbol != symbol) {
		stack_frame_unref(cached->name);
		*cached =
			(struct cached_name){ symbol, kernel_code_name_symbol(self, symbol->name) };
	}
	return cached->name;
}

/* The last change at an address before a time tells what was there, or else the first after it. */
static struct stack_frame *name_by_changes(const struct kernel_code *self, uint64_t address,
					   uint64_t time)
{
	const struct change *before = NULL, *after = NULL;

	for (size_t i = 0; i < self->change_count; i++) {
		const struct change *change = &self->changes[i];

		if (address - change->start >= change->size)
			continue;
		if (change->time <= time && (!before || change->time > before->time))
			before = change;
		if (change->time > time && (!after || change->time < after->time))
			after = change;
	}
	if (before && before->came && before->time > self->missed_at)
		return before->name;
	if (after && time > self->missed_at)
		return after->came ? self->unknown : after->name;
	return NULL;
}

/* No record tells of a module, so the list is read again for a sample that is newer than it. */
static struct stack_frame *name_loaded_code(struct kernel_code *self, uint64_t address,
					    uint64_t time)
{
	struct stack_frame *name = name_by_changes(self, address, time);

	if (name)
		return name;
	if (time > self->modules.read_at && update_modules(&self->modules))
		read_symbols(self);

	const struct module *module = find_module(&self->modules, address);

	if (!module && self->is_told && self->read_at < self->missed_at &&
	    clock_now() > self->read_at + REREAD_PAUSE_NS)
		read_symbols(self);

	const struct symbol *symbol = symtab_find(&self->symbols, address);

	if (!symbol || !symbol->is_loaded || module != find_module(&self->modules, symbol->start))
		return self->unknown;
	if (module ? time < module->valid_from
		   : !self->is_told || MIN(time, self->read_at) < self->missed_at)
		return self->unknown;
	return name_of(self, symbol);
}

struct stack_frame *kernel_code_name(struct kernel_code *self, uint64_t address, uint64_t time)
{
	kernel_code_load(self);
	return address >= self->image_start && address < self->image_end
		       ? name_of(self, symtab_find(&self->symbols, address))
		       : name_loaded_code(self, address, time);
}
