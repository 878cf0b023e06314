/* One version of a file that holds code, as processes with the same rights see it; or the vDSO. */
#ifndef PMTOP_SYMBOLS_OBJECT_H
#define PMTOP_SYMBOLS_OBJECT_H

#include "pmtop/model/stack_frame.h"
#include "pmtop/symbols/elf.h"
#include "pmtop/symbols/mapped_file.h"
#include "pmtop/symbols/source_lines.h"
#include "pmtop/symbols/unwind.h"

struct object {
	struct mapped_file file;
	struct file_user user;	      /* the latest */
	struct file_version version;  /* all zeros if the file could not be opened */
	uint64_t checked_ns;	      /* wall time at which the file still had that version */
	struct target_rights *rights; /* of those processes */
	struct target_rights *rights_for_names; /* for the files that it names; or NULL */
	struct refusals *refusals;
	int error;		  /* why the file could not be opened */
	struct target_file *held; /* from its mapping until it is loaded, in case it is replaced */
	uint64_t late_at;	  /* when a file system was too slow for it, by clock_now(); or 0 */
	size_t mappings;	  /* how many refer to it */
	uint64_t unmapped_at;	  /* when it was last seen mapped, by clock_now() */
	bool reads_variables, loads_in_background;
	char *fetched; /* the path of a debug file from a server; or NULL. Unload it after a change
			*/
	/* Private. */
	size_t references;
	struct stack_frames *frames;
	bool unwinds, loaded, has_read_cfi, has_read_lines, has_read_go_lines;
	struct job_thread *loader; /* while it is being loaded; or NULL */
	struct elf_file elf;
	struct cfi *cfi;
	struct source_lines *lines;
	struct go_table *go_lines;
	struct code_site *sites; /* a hash table of the addresses that have been looked up */
	size_t site_count, site_room;
};

/* What is at one address. */
struct code_site {
	uint64_t address;
	struct stack_frame *name;
	struct unwind_rule rule;
};

/* `frames` must outlive it. With `unwinds`, it also reads call frame information. */
struct object *object_new(const struct mapped_file *file, struct stack_frames *frames,
			  bool unwinds);
struct object *object_ref(struct object *object);
void object_unref(struct object *object);

/* Takes in what mapped_file_open() has found, but not the file itself. */
void object_identify(struct object *object, const struct target_file *file, bool still_mapped);

/* Reads the symbols of one that is not loaded; or, with `loads_in_background`, starts to. */
void object_load(struct object *object);

/*
 * Takes in what has been loaded in the background, and returns whether there was any. With `waits`,
 * it first waits for that, though not long for a large file.
 */
bool object_collect(struct object *object, bool waits);

void object_close_file(struct object *object);

/* These free the debug information, and all that can be read again. */
void object_unload_lines(struct object *object);
void object_unload(struct object *object);

/* The object must be loaded. The result is valid until the next call. */
const struct code_site *object_describe(struct object *object, uint64_t address);

/*
 * The bounds of the function at an address, by its symbol or else its unwind table. The size is 0
 * if neither has it. The object must be loaded.
 */
struct code_range object_find_function(struct object *object, uint64_t address);

/* As "name" or "name+0x28", which the caller frees; or NULL. The object must be loaded. */
char *object_name_variable(const struct object *object, uint64_t address);

/* A copy in which another thread can read. It shares nothing that may change. */
struct object *object_copy(const struct object *object, struct refusals *refusals);

/* As source_lines_frames(), or from Go's table. The first call reads the debug information, which
 * can take long. */
struct source_frames object_find_frames(struct object *object, uint64_t address);

/* Reads the bytes at an address of one that is loaded. Returns 0, or an error of target_file.h. */
int object_read_code(struct object *object, uint64_t address, void *bytes, size_t size);

#endif
