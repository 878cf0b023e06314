#include "pmtop/symbols/object_listing.h"

#include <elf.h>
#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/symbols/disassembler.h"

#define PROBLEM_TEXT 160

/* Copies of one build are the same version. Their first page has the build id. */
static uint32_t version_of(const struct object *object)
{
	const struct file_version *version = &object->version;
	uint64_t mixed = object->elf.build_id ? 0 : version->modified_ns ^ version->size;

	return version->checksum ^ (uint32_t)(mixed ^ mixed >> 32);
}

struct listing *object_start_listing(const struct object *object, const struct profile_name *name,
				     uint64_t start)
{
	return listing_new(name->symbol, name->object, object->elf.build_id, version_of(object),
			   start);
}

static const char *function_at(void *context, uint64_t address, uint64_t *start)
{
	struct code_range range = object_find_function(context, address);

	*start = range.start;
	return range.size ? object_describe(context, range.start)->name->symbol : NULL;
}

/* A 32-bit program runs on the same kernel, so the machine is the file's own. */
static int read_machine(struct object *object, unsigned *machine)
{
	const struct elf_segment *first = object->elf.segments;
	Elf32_Ehdr header; /* it starts as the other class's does */
	int error = !object->elf.segment_count ? (object->late_at ? -ETIME : -ENOENT)
		    : first->offset
			    ? -ENOEXEC
			    : object_read_code(object, first->address, &header, sizeof(header));

	*machine = error ? EM_NONE : header.e_machine;
	return error;
}

static const char *describe(int error, char out[PROBLEM_TEXT])
{
	if (target_file_is_absent(error) || error == -ESTALE)
		return "the file is gone, or has been replaced since it ran";
	if (error == -ENOEXEC)
		return "the file's header is in none of its segments";
	snprintf(out, PROBLEM_TEXT, "the file can't be read: %s", target_file_problem(error));
	return out;
}

struct listed_code object_list_function(struct object *object, const struct profile_name *name,
					uint64_t address)
{
	struct machine_code code = { .function_at = function_at, .context = object };
	const char *problem = HAVE_LIBDW ? disassembler_problem()
					 : "this pmtop was built without libdw; install its "
					   "headers, and build again";
	int error = problem ? 0 : read_machine(object, &code.machine);
	struct code_range range = problem || error ? (struct code_range){ 0, UINT64_MAX }
						   : object_find_function(object, address);
	char text[PROBLEM_TEXT];

	if (!range.size) {
		range = (struct code_range){ address, 1 };
		problem = "no symbol or unwind table says where the function starts";
	} else if (!problem && !error && range.size > LISTING_CODE_MAX) {
		snprintf(text, sizeof(text),
			 "the function is over the limit of %u KiB; use objdump",
			 (unsigned)(LISTING_CODE_MAX >> 10));
		problem = text;
	}

	struct listing *listing = object_start_listing(object, name, range.start);

	if (!problem && !error) {
		AUTO_FREE unsigned char *bytes = xcalloc((size_t)range.size, 1);

		code.bytes = bytes;
		code.size = (size_t)range.size;
		error = object_read_code(object, range.start, bytes, code.size);
		problem = error ? NULL : disassemble(&code, listing);
	}
	return (struct listed_code){
		range, listing_finish(listing, error ? describe(error, text) : problem),
		error == -ETIME
	};
}
