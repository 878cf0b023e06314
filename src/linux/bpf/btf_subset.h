/*
 * libbpf reads all of the kernel's BTF to find a few offsets, and holds it twice while it does:
 * more memory than the rest of pmtop. This reads it as a stream, and gives libbpf only the types it
 * needs.
 */
#ifndef PMTOP_LINUX_BPF_BTF_SUBSET_H
#define PMTOP_LINUX_BPF_BTF_SUBSET_H

#include <stdbool.h>

struct btf;

/*
 * Writes, as raw BTF, the structs and enums of the file at `path` that have the name of one in
 * `wanted`, with all that they contain. Pointers become pointers to void. Returns false if the file
 * can't be read, or has a kind of type that is unknown.
 */
bool btf_subset_write(const char *path, const struct btf *wanted, int fd);

#endif
