#include "symbols/dwarf/line_table.h"

#if HAVE_LIBDW

#include <dwarf.h>
#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/dwarf/line_files.h"

struct line_row {
	uint32_t distance; /* from the start of its sequence */
	uint32_t file, line;
};

/* A run of code. Sequences are kept apart, as those of dropped code can lie over live ones. */
struct sequence {
	uint64_t offset; /* of its program */
	struct line_row first;
	struct line_row *rows; /* NULL until they are needed */
	size_t count;
};

struct line_table {
	struct dwarf_file *file;
	struct line_files files;
	uint64_t end;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	uint8_t operands[UINT8_MAX]; /* how many each standard opcode has */
	struct sequence *sequences;
	size_t count;
	struct spans code;
};

/* The registers of the machine that runs the program. */
struct line_state {
	uint64_t address;
	uint32_t file, line;
	bool has_ended;
};

static const struct line_state first_state = { .file = 1, .line = 1 };

static void run_extended(struct cursor *cursor, struct line_state *state)
{
	uint64_t size = cursor_uleb128(cursor);
	uint8_t opcode = size ? cursor_byte(cursor) : 0;

	state->has_ended = opcode == DW_LNE_end_sequence;
	if (opcode == DW_LNE_set_address && size - 1 <= sizeof(state->address))
		state->address = cursor_number(cursor, (unsigned)size - 1);
	else if (size)
		cursor_skip(cursor, size - 1);
}

static void advance(const struct line_table *self, struct line_state *state, uint64_t instructions)
{
	state->address += instructions * self->instruction_size;
}

/* Runs up to the next row. Returns false at the end of the table. */
static bool next_row(const struct line_table *self, struct cursor *cursor, struct line_state *state)
{
	while (cursor->at < cursor->end) {
		unsigned opcode = cursor_byte(cursor), special = opcode - self->opcode_base;

		if (opcode >= self->opcode_base) {
			advance(self, state, special / self->line_range);
			state->line += (uint32_t)self->line_base + special % self->line_range;
			return true;
		}
		switch (opcode) {
		case 0:
			run_extended(cursor, state);
			if (state->has_ended)
				return true;
			break;
		case DW_LNS_copy:
			return true;
		case DW_LNS_advance_pc:
			advance(self, state, cursor_uleb128(cursor));
			break;
		case DW_LNS_advance_line:
			state->line += (uint32_t)cursor_leb128(cursor, true);
			break;
		case DW_LNS_set_file:
			state->file = (uint32_t)cursor_uleb128(cursor);
			break;
		case DW_LNS_const_add_pc:
			advance(self, state, (255U - self->opcode_base) / self->line_range);
			break;
		case DW_LNS_fixed_advance_pc:
			state->address += cursor_number(cursor, 2);
			break;
		default:
			for (unsigned i = 0; i < self->operands[opcode]; i++)
				cursor_uleb128(cursor);
		}
	}
	return false;
}

static bool index_sequence(struct line_table *self, struct cursor *cursor)
{
	struct dwarf_context *context = self->file->context;
	struct sequence sequence = { .offset = cursor->at };
	struct line_state state = first_state;
	bool is_in_order = true;

	if (!next_row(self, cursor, &state))
		return false;

	uint64_t start = state.address;

	sequence.first = (struct line_row){ 0, state.file, state.line };
	for (uint64_t last = start; !state.has_ended; last = state.address) {
		if (!next_row(self, cursor, &state))
			return false;
		is_in_order &= state.address >= last;
	}
	if (!is_in_order || !context_is_live(context, start, state.address) ||
	    state.address - start > UINT32_MAX)
		return true;
	if (!context_spend(context, sizeof(sequence)) ||
	    !spans_add(&self->code, context, start, state.address, self->count))
		return false;
	APPEND(self->sequences, self->count, sequence);
	return true;
}

/* Leaves the cursor at the program. */
static int read_header(struct line_table *self, struct cursor *cursor, struct encoding encoding)
{
	encoding.offset_size = cursor_enter(cursor);

	uint64_t version = cursor_number(cursor, 2);

	encoding.version = (uint8_t)version;
	if (version < 2 || version > 5)
		return cursor->failed ? -ENOEXEC : -ENOTSUP;
	cursor_skip(cursor, version == 5 ? 2 : 0); /* the sizes of addresses and segments */

	uint64_t size = cursor_number(cursor, encoding.offset_size), start = cursor->at;

	self->instruction_size = cursor_byte(cursor);
	if (version >= 4 && cursor_byte(cursor) > 1) /* operations in an instruction */
		return -ENOTSUP;
	cursor_skip(cursor, 1); /* whether rows start statements */
	self->line_base = (int8_t)cursor_byte(cursor);
	self->line_range = cursor_byte(cursor);
	self->opcode_base = cursor_byte(cursor);
	for (unsigned i = 1; i < self->opcode_base; i++)
		self->operands[i] = cursor_byte(cursor);
	line_files_read(&self->files, cursor, encoding);
	cursor_skip(cursor, size - (cursor->at - start));
	self->end = cursor->end;
	return cursor->failed || !self->line_range || !self->opcode_base ? -ENOEXEC : 0;
}

struct line_table *line_table_read(const struct die *root)
{
	struct line_table *self = xcalloc(1, sizeof(*self));
	struct dwarf_file *file = self->file = root->unit->file;
	struct value offset = root->values[AT_STMT_LIST];
	struct cursor cursor = cursor_at(file->sections[DEBUG_LINE], offset.number);

	self->files.unit = root->unit;
	self->files.compiled_in = die_string(root, AT_COMP_DIR);
	if (!offset.kind)
		return self;

	int error = read_header(self, &cursor, root->unit->encoding);

	if (!error && context_spend(file->context, cursor.end - offset.number))
		while (index_sequence(self, &cursor))
			continue;
	if (error || cursor.failed)
		dwarf_file_fail(file, error ? error : -ENOEXEC);
	spans_sort(&self->code);
	return self;
}

void line_table_free(struct line_table *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->count; i++)
		free(self->sequences[i].rows);
	free(self->sequences);
	free(self->code.items);
	line_files_free(&self->files);
	free(self);
}

/* Of several rows at one address, the last is that of the instruction. */
static void read_rows(struct line_table *self, struct sequence *sequence, uint64_t start)
{
	struct cursor cursor = cursor_at(self->file->sections[DEBUG_LINE], sequence->offset);
	struct line_state state = first_state;

	cursor_limit(&cursor, self->end - sequence->offset);
	while (next_row(self, &cursor, &state) && !state.has_ended) {
		struct line_row row = { (uint32_t)(state.address - start), state.file, state.line };
		struct line_row *last =
			sequence->count ? &sequence->rows[sequence->count - 1] : NULL;

		if (last && last->distance == row.distance)
			*last = row;
		else if (last && last->file == row.file && last->line == row.line)
			continue;
		else if (context_spend(self->file->context, sizeof(row)))
			APPEND(sequence->rows, sequence->count, row);
		else
			break;
	}
	if (cursor.failed)
		dwarf_file_fail(self->file, -ENOEXEC);
	sequence->count = state.has_ended ? sequence->count : 0;
	sequence->rows = xresize(sequence->rows, sequence->count, sizeof(*sequence->rows));
}

struct source_line line_table_line(struct line_table *self, uint32_t file, uint32_t line)
{
	const char *path = line && line <= INT32_MAX ? line_files_path(&self->files, file) : NULL;

	return (struct source_line){ path, path ? line : 0 };
}

static const char *file_name(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

bool source_line_equal(struct source_line a, struct source_line b)
{
	return a.number == b.number && text_equal(file_name(a.path), file_name(b.path));
}

static struct source_line opening_of(struct line_table *self, const struct span *span)
{
	const struct line_row *first = &self->sequences[span->item].first;

	return line_table_line(self, first->file, first->line);
}

static bool starts_by(const void *row, const void *distance)
{
	return ((const struct line_row *)row)->distance <= *(const uint64_t *)distance;
}

struct line_match line_table_find(struct line_table *self, uint64_t address)
{
	struct found_spans found = spans_find(&self->code, address);

	if (!found.first)
		return (struct line_match){ 0 };

	struct sequence *sequence = &self->sequences[found.first->item];
	struct line_match match = { .is_covered = true, .opening = opening_of(self, found.first) };
	uint64_t distance = address - found.first->start;

	match.is_folded = found.first->start != found.last->start ||
			  !source_line_equal(match.opening, opening_of(self, found.last));
	if (!sequence->rows)
		read_rows(self, sequence, found.first->start);

	size_t after = bisect(sequence->rows, sequence->count, sizeof(*sequence->rows), &distance,
			      starts_by);

	if (after)
		match.line = line_table_line(self, sequence->rows[after - 1].file,
					     sequence->rows[after - 1].line);
	return match;
}

#endif
