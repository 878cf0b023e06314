/*
 * A Go program's table of functions, from Go 1.16 on. Its runtime needs that for tracebacks, so
 * stripping leaves it. Nothing in it is trusted.
 */
#ifndef PMTOP_SYMBOLS_RUNTIMES_GO_TABLE_H
#define PMTOP_SYMBOLS_RUNTIMES_GO_TABLE_H

#include "symbols/runtimes/go_module.h"

/* For all the walks that one address needs. */
#define GO_STEPS_MAX (1 << 20)

struct go_table {
	struct go_module module;
	struct go_bytes sections[GO_SECTION_COUNT];
	struct go_bytes trees; /* of inlined calls */
	uint64_t tree_base;
	bool is_for_this_cpu;
};

/* The flags of a function, which Go 1.16 lacks. */
enum {
	GO_TOP_FRAME = 1,
	GO_WRITES_SP = 2
};

struct go_function {
	struct code_range code; /* up to the next function */
	uint32_t name, unit;
	/* Where its values for each address are in GO_VALUES; 0 for those that it lacks. */
	uint32_t frame_sizes, files, lines, inlined_calls;
	bool has_tree;
	uint64_t tree; /* from `tree_base` */
	uint8_t flags;
};

/* A walk over runs of addresses that have the same value. */
struct go_run {
	uint64_t start, end;
	int32_t value;
	size_t next; /* where the run after it is in GO_VALUES; 0 if there is none */
};

/* Returns NULL if the image has none. Files are read only with `lines`. */
struct go_table *go_table_read(struct go_image *image, bool lines);
void go_table_free(struct go_table *self);

/* Gives back the memory of a section, which then reads as empty. */
void go_table_drop(struct go_table *self, enum go_section section);

/* Returns false if the names are too many, or take more than `name_room`. */
bool go_table_add_symbols(const struct go_table *self, struct symtab *symbols, uint64_t name_room);

struct go_function go_table_function(const struct go_table *self, size_t index);

/* `self` may be NULL. */
bool go_table_find(const struct go_table *self, uint64_t address, struct go_function *function);

/* The text at an offset of GO_NAMES or GO_FILES; or NULL. */
const char *go_table_text(const struct go_table *self, enum go_section section, uint64_t offset);

/* The state before the first run of some of a function's values. */
struct go_run go_run_before(const struct go_function *function, uint32_t values);

/* Uses up one of *steps. Returns false at the end. */
bool go_run_next(struct go_run *run, const struct go_table *table, size_t *steps);

/* Moves on to the run that has an address. Returns false if none has. */
bool go_run_seek(struct go_run *run, const struct go_table *table, uint64_t address, size_t *steps);

#endif
