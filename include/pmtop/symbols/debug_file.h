/*
 * Finds the files that an ELF file names: its separate debug file, by build id or by debug link,
 * and the file that dwz has moved shared parts to. Never on the network, but among those that
 * symbols/download.h has fetched for the object.
 */
#ifndef PMTOP_SYMBOLS_DEBUG_FILE_H
#define PMTOP_SYMBOLS_DEBUG_FILE_H

#include "pmtop/symbols/elf_copy.h"
#include "pmtop/symbols/refusals.h"

/* One object's files, while they are being read. */
struct object_files {
	struct elf_source source;
	const char *path;
	const char *fetched;	      /* as in struct object */
	struct target_rights *rights; /* for what it names; NULL if it may name nothing */
	struct refusals *refusals;
	bool is_late;		   /* a file system was too slow */
	char debug_path[PATH_MAX]; /* of the debug file that was found on this machine, or "" */
};

/* Notes an error of linux/target_file.h. */
void object_files_refuse(struct object_files *files, const char *path, int error);

/* Each of these notes why it fails, unless there is no such file. Free the copy either way. */
bool object_files_copy(struct object_files *files, enum elf_part part, struct elf_copy *copy);
bool debug_file_copy(struct object_files *files, const struct elf_copy *object, enum elf_part part,
		     struct elf_copy *copy);
bool debug_file_copy_alt(struct object_files *files, const struct elf_bytes *link,
			 struct elf_copy *copy);

#endif
