/*
 * Loads a BPF object that is built into pmtop, and reads its maps. Each call raises privilege for
 * itself. An int is 0 or a descriptor, or a negative errno. A pmtop without libbpf has all of these
 * functions and opens no program, so their callers need no #if.
 */
#ifndef PMTOP_LINUX_BPF_PROGRAM_H
#define PMTOP_LINUX_BPF_PROGRAM_H

#include "pmtop/base/util.h"

/* PROGRAM_DECLARE(x); at file scope, and then PROGRAM_OPEN(x), open x.bpf.c. */
#define PROGRAM_DECLARE(name)                                                                      \
	extern const char name##_object[];                                                         \
	extern const unsigned long name##_object_size
#if HAVE_BPF
#define PROGRAM_OPEN(name) program_open(name##_object, name##_object_size)
#else
#define PROGRAM_OPEN(name) program_open(NULL, 0)
#endif

struct program;

/* 0; or -ENOSYS if pmtop was built without libbpf, or -ENOENT if the kernel has no BTF. */
int program_support(void);

/* Whether pmtop has the capabilities to load one. That is far cheaper to ask than to try. */
bool program_permitted(void);

/* Returns NULL, with errno set, on failure. */
struct program *program_open(const void *image, size_t size);

/* Detaches it, the last attachment first, and unloads it. It takes NULL. */
void program_free(struct program *self);

/* These come before program_load(). A `value_size` of 0 keeps the map's own. */
void program_size_map(struct program *self, const char *map, size_t entries, size_t value_size);
void program_leave_out(struct program *self, const char *function);

/* `constants`, unless NULL, replaces all of its read-only data. */
int program_load(struct program *self, const void *constants, size_t size);

/* Attaches a function to the place that its section names. One that was left out gives 0. */
int program_attach(struct program *self, const char *function);

/* Attaches a function of the section "raw_tp". Gives -ENOENT if there is no such tracepoint. */
int program_attach_to(struct program *self, const char *function, const char *tracepoint);

/* Returns a descriptor from which one pass of an attached iterator is read. */
int program_iterate(const struct program *self, const char *function);

/*
 * Runs a function of the section "raw_tp" on a CPU, or on the caller's if `cpu` is -1. Gives -EIO
 * if it doesn't return 0.
 */
int program_run(const struct program *self, const char *function, int cpu,
		const uint64_t *arguments, size_t count);

/* The descriptor of a map, for the functions below. It stays the program's. */
int program_map(const struct program *self, const char *map);

int program_map_lookup(int map, const void *key, void *value);
int program_map_update(int map, const void *key, const void *value);
int program_map_delete(int map, const void *key);

/*
 * Reads up to *count entries of a hash map, and with `take` deletes them. *position is 0 at first.
 * Gives -ENOENT with the last of them.
 */
int program_map_batch(int map, bool take, uint64_t *position, void *keys, void *values,
		      uint32_t *count);

#endif
