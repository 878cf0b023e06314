#include "symbols/runtimes/go_table.h"

#include "pmtop/base/alloc.h"

#define VARINT_BITS_MAX 35
#define NO_FUNCDATA UINT32_MAX
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3

/* The 32-bit fields of runtime._func, after its address. Go 1.20 adds one before the last. */
enum {
	FIELD_NAME,
	FIELD_FRAME_SIZES = 3,
	FIELD_FILES,
	FIELD_LINES,
	FIELD_PCDATA_COUNT,
	FIELD_UNIT,
	FIELD_BYTES /* a kind, the flags, padding, and the count of funcdata */
};

/* Go 1.16 has pointers where later versions have 32-bit offsets. */
static size_t reference_size(const struct go_table *self)
{
	return self->module.format == GO_1_16 ? self->module.word : sizeof(uint32_t);
}

/* The index has each function's address and the offset of its record, and then the end. */
static uint64_t index_at(const struct go_table *self, size_t index)
{
	size_t size = reference_size(self);

	return go_bytes_number(&self->sections[GO_FUNCTIONS], index * size, size);
}

static uint64_t start_of(const struct go_table *self, size_t index)
{
	return self->module.text + index_at(self, 2 * index);
}

/* The ends differ if a linker has put code of its own between parts of a very large program. */
static bool is_in_order(const struct go_table *self)
{
	const struct go_module *module = &self->module;
	size_t count = module->function_count;

	if (count >= self->sections[GO_FUNCTIONS].size / (2 * reference_size(self)) ||
	    start_of(self, 0) != module->code.start ||
	    start_of(self, count) != module->code.start + module->code.size)
		return false;
	for (size_t i = 0; i < count; i++)
		if (start_of(self, i) > start_of(self, i + 1))
			return false;
	return true;
}

struct go_table *go_table_read(struct go_image *image, bool lines)
{
	struct go_table *self = xcalloc(1, sizeof(*self));
	bool whole = go_module_find(&self->module, image);

	for (enum go_section i = 0; whole && i < GO_SECTION_COUNT; i++) {
		if (!lines && (i == GO_UNITS || i == GO_FILES))
			continue;
		self->sections[i] = go_image_read(image, self->module.sections[i]);
		whole = self->sections[i].data;
	}
	if (whole && is_in_order(self))
		return self;
	go_table_free(self);
	return NULL;
}

void go_table_drop(struct go_table *self, enum go_section section)
{
	free(self->sections[section].data);
	self->sections[section] = (struct go_bytes){ 0 };
}

void go_table_free(struct go_table *self)
{
	if (!self)
		return;
	for (enum go_section i = 0; i < GO_SECTION_COUNT; i++)
		go_table_drop(self, i);
	free(self->trees.data);
	free(self);
}

static uint32_t field_at(const struct go_table *self, uint64_t fields, uint64_t index)
{
	return (uint32_t)go_bytes_number(&self->sections[GO_FUNCTIONS],
					 fields + index * sizeof(uint32_t), sizeof(uint32_t));
}

static void find_tree(const struct go_table *self, uint64_t funcdata, struct go_function *function)
{
	const struct go_bytes *records = &self->sections[GO_FUNCTIONS];
	size_t size = reference_size(self);

	funcdata += -(records->address + funcdata) % size;
	function->tree = go_bytes_number(records, funcdata + FUNCDATA_INLINE_TREE * size, size);
	function->has_tree = function->tree != (self->module.format == GO_1_16 ? 0 : NO_FUNCDATA);
}

struct go_function go_table_function(const struct go_table *self, size_t index)
{
	uint64_t start = start_of(self, index),
		 fields = index_at(self, 2 * index + 1) + reference_size(self);
	size_t last = FIELD_BYTES + (self->module.format == GO_1_20);
	uint32_t pcdata_count = field_at(self, fields, FIELD_PCDATA_COUNT),
		 packed = field_at(self, fields, last);
	uint8_t bytes[sizeof(packed)];

	memcpy(bytes, &packed, sizeof(bytes));

	struct go_function function = { .code = { start, start_of(self, index + 1) - start },
					.name = field_at(self, fields, FIELD_NAME),
					.unit = field_at(self, fields, FIELD_UNIT),
					.frame_sizes = field_at(self, fields, FIELD_FRAME_SIZES),
					.files = field_at(self, fields, FIELD_FILES),
					.lines = field_at(self, fields, FIELD_LINES),
					.flags = bytes[1] };

	if (pcdata_count > PCDATA_INLINE_INDEX)
		function.inlined_calls = field_at(self, fields, last + 1 + PCDATA_INLINE_INDEX);
	if (bytes[3] > FUNCDATA_INLINE_TREE)
		find_tree(self, fields + (last + 1 + pcdata_count) * sizeof(uint32_t), &function);
	return function;
}

bool go_table_find(const struct go_table *self, uint64_t address, struct go_function *function)
{
	if (!self || !code_range_has(self->module.code, address))
		return false;

	size_t low = 0;

	for (size_t high = self->module.function_count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		*(start_of(self, middle) <= address ? &low : &high) = middle;
	}
	*function = go_table_function(self, low);
	return true;
}

const char *go_table_text(const struct go_table *self, enum go_section section, uint64_t offset)
{
	const struct go_bytes *bytes = &self->sections[section];

	return offset < bytes->size && bytes->data[offset] ? (const char *)bytes->data + offset
							   : NULL;
}

static bool take_varint(const struct go_bytes *bytes, size_t *at, uint32_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < VARINT_BITS_MAX && *at < bytes->size; shift += 7) {
		unsigned char byte = bytes->data[(*at)++];

		*number |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

struct go_run go_run_before(const struct go_function *function, uint32_t values)
{
	return (struct go_run){ function->code.start, function->code.start, -1, values };
}

/* A run is its change of value, in zigzag form, and its length. Only the first may change by 0. */
bool go_run_next(struct go_run *run, const struct go_table *table, size_t *steps)
{
	const struct go_bytes *values = &table->sections[GO_VALUES];
	uint32_t change, length;

	if (!run->next || !*steps || !take_varint(values, &run->next, &change) ||
	    (!change && run->end > run->start) || !take_varint(values, &run->next, &length)) {
		run->next = 0;
		return false;
	}
	--*steps;
	run->value = (int32_t)((uint32_t)run->value + (change & 1 ? ~(change >> 1) : change >> 1));
	run->start = run->end;
	run->end += (uint64_t)length * table->module.quantum;
	return true;
}

bool go_run_seek(struct go_run *run, const struct go_table *table, uint64_t address, size_t *steps)
{
	while (run->end <= address)
		if (!go_run_next(run, table, steps))
			return false;
	return true;
}

/*
 * Frame sizes end where the function does. C functions that Go's linker has taken in have none, so
 * they are labels.
 */
bool go_table_add_symbols(const struct go_table *self, struct symtab *symbols, uint64_t name_room)
{
	size_t steps = GO_STEPS_MAX + 4 * self->sections[GO_FUNCTIONS].size;

	for (size_t i = 0; i < self->module.function_count; i++) {
		struct go_function function = go_table_function(self, i);
		struct go_run run = go_run_before(&function, function.frame_sizes);
		const char *name = go_table_text(self, GO_NAMES, function.name);

		while (go_run_next(&run, self, &steps))
			continue;
		if (!steps || symtab_is_full(symbols) || symtab_name_bytes(symbols) > name_room)
			return false;

		uint64_t size = function.frame_sizes
					? MIN(run.end - function.code.start, function.code.size)
					: function.code.size;

		if (name && size)
			symtab_add(symbols,
				   (struct symbol){ .start = function.code.start,
						    .size = size,
						    .is_label = !function.frame_sizes },
				   name);
	}
	return true;
}
