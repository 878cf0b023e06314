#include "pmtop/view/profile/annotation.h"

#include <inttypes.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"

#define GUTTER_WIDTH_MAX 5 /* deeper loops have only their first row */
#define OBJECT_VDSO_NAME "[vdso]"

bool annotation_is_wanted(const struct profile *profile, const struct profile_function *function)
{
	for (size_t i = 0; *function->object && i < profile->layout->slot_count; i++)
		if (function->counts[i].samples)
			return true;
	return false;
}

static const char *problem_of_name(const struct profile_function *function)
{
	const char *object = function->object;

	if (text_equal(object, OBJECT_JIT_NAME))
		return "JIT code is in no file, and may have changed since it ran";
	if (*object != '/' && !text_equal(object, OBJECT_VDSO_NAME))
		return text_equal(function->symbol, SYMBOL_UNKNOWN) &&
				       !text_equal(object, OBJECT_KERNEL_NAME)
			       ? "the code is in no file"
			       : "pmtop doesn't read the kernel's code; use perf annotate";
	return text_equal(function->symbol, SYMBOL_UNKNOWN)
		       ? "no symbol or unwind table says where the function starts"
		       : NULL;
}

/* A sum of intervals may have samples of a build whose instructions were not recorded. */
static bool is_of_sampled_build(const struct profile *profile, const struct listing *listing)
{
	for (size_t i = 0; listing->build_id && i < profile->object_count; i++)
		if (text_equal(profile->objects[i].path, listing->object))
			return text_equal(profile->objects[i].build_id, listing->build_id);
	return true;
}

static const char *problem_of_listings(const struct profile *profile,
				       struct listing *const *listings, size_t count)
{
	bool has_code = false;

	for (size_t i = 0; i < count; i++) {
		if (listings[i]->version != listings[0]->version ||
		    !is_of_sampled_build(profile, listings[i]))
			return SEVERAL_VERSIONS;
		has_code |= !listings[i]->problem;
	}
	return has_code ? NULL : listings[0]->problem;
}

static void add_counts(struct profile_count **sum, const struct profile_count *more, size_t length)
{
	*sum = *sum ? *sum : xcalloc(length, sizeof(**sum));
	for (size_t i = 0; i < length; i++) {
		(*sum)[i].samples = add_capped((*sum)[i].samples, more[i].samples);
		(*sum)[i].weight = add_capped((*sum)[i].weight, more[i].weight);
	}
}

static bool is_before(const void *item, const void *address)
{
	return ((const struct profile_address *)item)->address < *(const uint64_t *)address;
}

static void add_loop_rows(struct annotation *self, struct annotated_row row, size_t *loop_rows)
{
	const struct listed_loop *loop = &row.listing->loops[row.loop];
	struct annotated_row outer = row;

	if (!row.loop || row.instruction != &row.listing->instructions[loop->first])
		return;
	outer.loop = loop->parent;
	add_loop_rows(self, outer, loop_rows);
	loop_rows[row.loop] = self->count;
	self->gutter_width = MAX(self->gutter_width, (int)MIN(loop->depth, GUTTER_WIDTH_MAX));
	APPEND(self->rows, self->count, row);
}

static void add_listing(struct annotation *self, const struct listing *listing,
			const struct profile_function *function, size_t length)
{
	AUTO_FREE size_t *loop_rows = xcalloc(listing->loop_count, sizeof(*loop_rows));
	size_t next = bisect(function->addresses, function->address_count,
			     sizeof(*function->addresses), &listing->start, is_before);

	self->address_width = MAX(self->address_width, snprintf(NULL, 0, "%" PRIx64, listing->end));
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed_instruction *at = &listing->instructions[i];
		struct annotated_row row = { ANNOTATED_OVERLOAD, listing, .instruction = at };

		if (!i && self->count)
			APPEND(self->rows, self->count, row);
		row.kind = ANNOTATED_LOOP;
		row.loop = at->loop;
		add_loop_rows(self, row, loop_rows);
		row.kind = ANNOTATED_LINE;
		if (at->line && (!i || at->line != at[-1].line))
			APPEND(self->rows, self->count, row);
		row.kind = ANNOTATED_INSTRUCTION;
		/* A jump can skip a prefix, so a sample may be inside an instruction. */
		for (; next < function->address_count &&
		       function->addresses[next].address < at->address + at->length;
		     next++)
			add_counts(&row.counts, function->addresses[next].counts, length);
		for (uint32_t loop = at->loop; loop && row.counts;
		     loop = listing->loops[loop].parent)
			add_counts(&self->rows[loop_rows[loop]].counts, row.counts, length);
		APPEND(self->rows, self->count, row);
	}
}

static void add_rest(struct annotation *self, const struct profile_function *function,
		     size_t length)
{
	struct profile_count *rest = xmemdup(function->counts, length * sizeof(*rest));
	bool any = false;

	for (const struct annotated_row *row = self->rows; row < self->rows + self->count; row++) {
		for (size_t i = 0; row->kind == ANNOTATED_INSTRUCTION && row->counts && i < length;
		     i++) {
			rest[i].samples = subtract_capped(rest[i].samples, row->counts[i].samples);
			rest[i].weight = subtract_capped(rest[i].weight, row->counts[i].weight);
		}
	}
	for (size_t i = 0; i < length; i++)
		any |= rest[i].samples != 0;
	if (any)
		APPEND(self->rows, self->count,
		       (struct annotated_row){ ANNOTATED_REST, .counts = rest });
	else
		free(rest);
}

struct annotation annotation_of(const struct profile *profile,
				const struct profile_function *function)
{
	size_t length = profile_counts_length(profile->layout);
	struct listing *const *listings;
	size_t count =
		listings_of(profile->listings, function->symbol, function->object, &listings);
	struct annotation self = { .problem = problem_of_name(function) };
	uint64_t end = 0;

	self.is_absent = !self.problem && !count;
	if (self.is_absent)
		self.problem = profile->listings ? "the recording has lost them"
						 : "the recording has none; record with --asm";
	if (self.problem || (self.problem = problem_of_listings(profile, listings, count)))
		return self;
	for (size_t i = 0; i < count; i++) {
		if (listings[i]->count && listings[i]->start >= end) {
			add_listing(&self, listings[i], function, length);
			end = listings[i]->end;
		}
	}
	if (self.count)
		add_rest(&self, function, length);
	else
		self.problem = "the function is empty";
	return self;
}

void annotation_free(struct annotation *self)
{
	for (size_t i = 0; i < self->count; i++)
		free(self->rows[i].counts);
	free(self->rows);
}

const char *annotation_gutter(const struct annotation *self, const struct annotated_row *row,
			      char out[GUTTER_TEXT])
{
	const char *marks[LOOP_DEPTH_MAX] = { 0 };
	bool unicode = text_unicode();

	for (uint32_t at = row->loop; at; at = row->listing->loops[at].parent) {
		const struct listed_loop *loop = &row->listing->loops[at];
		const char **mark = &marks[loop->depth - 1];

		if (row->kind == ANNOTATED_LOOP && at == row->loop)
			*mark = unicode ? "┌" : "/";
		else if (row->kind == ANNOTATED_INSTRUCTION &&
			 row->instruction == &row->listing->instructions[loop->last])
			*mark = unicode ? "└" : "\\";
		else
			*mark = unicode ? "│" : "|";
	}
	*out = '\0';
	for (int i = 0; i < self->gutter_width; i++)
		text_append(out, GUTTER_TEXT, "%s", marks[i] ? marks[i] : " ");
	return out;
}

const char *annotation_source(const struct listed_line *line)
{
	const char *text = line->source && line->line && line->line <= line->source->line_count
				   ? line->source->lines[line->line - 1]
				   : "";

	return text + strspn(text, " ");
}

/* The modifiers come last, as in cycles:upp and cpu/event=0xd1/pp. */
static bool is_precise(const char *spec)
{
	size_t at = strlen(spec);

	while (at && strchr("ukhHGIp", spec[at - 1]))
		at--;
	return at && strchr(":/", spec[at - 1]) && strstr(spec + at, "pp");
}

const char *annotation_skid(const struct profile *profile, size_t event)
{
	const char *spec = profile->layout->set->events[event].spec;
	const struct generic_event *generic = generic_find(spec);

	if (generic_is_clock(spec))
		return "Skid: a slow instruction's samples mostly land on the one that runs next.";
	if (profile->layout->events[event].hardware)
		return is_precise(spec)
			       ? "Skid: little or none, as the event is precise."
			       : "Skid: a sample can land dozens of instructions late, even past a "
				 "jump. Try :pp.";
	return generic && text_ends(generic->name, "-faults")
		       ? "Skid: none; a fault's sample is at the instruction that caused it."
		       : "Skid: a sample may be at an instruction after its cause.";
}
