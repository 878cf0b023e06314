/*
 * Reading debug information is slow, so a placeholder stands for each address that was sampled. It
 * gets its line and its inlined functions from the background, if they are asked for.
 * Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_SAMPLER_LINE_LOOKUP_H
#define PMTOP_SOURCES_SAMPLER_LINE_LOOKUP_H

#include "pmtop/model/stack_table.h"
#include "sources/sampler/source_files.h"

struct line_lookup {
	struct sampled_address *addresses;
	struct sampled_address **recent;   /* a cache before those, as every frame is looked up */
	struct sampled_address *first_new; /* since line_lookup_ask_new(); or NULL */
	size_t kept;			   /* by the last sweep */
	struct object_lines *readers;
	size_t reader_count;
	struct source_files files;
};

void line_lookup_free(struct line_lookup *self);

/* The placeholder for an address in a function. The reference is kept until the next call. */
struct stack_frame *line_lookup_defer(struct line_lookup *self, struct stack_frame *function,
				      struct object *object, uint64_t address);

/* Asks for one frame, if it is one of these placeholders. Returns whether it lacks its answer. */
bool line_lookup_ask(struct line_lookup *self, struct stack_frame *frame);

/* Asks for the addresses that are new, and have debug information. */
void line_lookup_ask_new(struct line_lookup *self);

/*
 * Asks for all the addresses of an object, or of EVERY_OBJECT; and with `inlined`, for all that
 * have debug information.
 */
void line_lookup_ask_all(struct line_lookup *self, const char *object, bool inlined);

/* Takes in the answers. With `waits`, it first waits for those that are quick. */
void line_lookup_collect(struct line_lookup *self, bool waits);

/* The same, but it waits for about that long. Returns whether it has all the answers. */
bool line_lookup_wait(struct line_lookup *self, uint64_t ns);

/* Whether the first answers for an object, or for any of EVERY_OBJECT, have yet to come. */
bool line_lookup_is_loading(const struct line_lookup *self, const char *object);

/* Frees the debug information that no question waits for. It is read again if need be. */
void line_lookup_close_idle(struct line_lookup *self);

/* Gives the lines of one object their text, and takes it from all others. */
void line_lookup_read_text(struct line_lookup *self, const char *object);

/* Names an object's addresses by the symbols that it has now, also in a table's corrections. */
void line_lookup_rename(struct line_lookup *self, struct object *object, struct stack_table *table);

#endif
