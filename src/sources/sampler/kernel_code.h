/*
 * The names of the kernel's code. /proc/kallsyms has neither sizes nor times, so a name from it is
 * given to code outside the kernel's image only if nothing can have been loaded there unseen.
 */
#ifndef PMTOP_SOURCES_SAMPLER_KERNEL_CODE_H
#define PMTOP_SOURCES_SAMPLER_KERNEL_CODE_H

#include "pmtop/model/stack_frame.h"
#include "sources/sampler/perf_record.h"

struct kernel_code;

/* `frames` must outlive it. */
struct kernel_code *kernel_code_new(struct stack_frames *frames);
void kernel_code_free(struct kernel_code *self);

/* From that time on, records tell of all BPF programs and other generated code. */
void kernel_code_expect_records(struct kernel_code *self, uint64_t since);

/* Takes each record as soon as it is read, in any order. */
void kernel_code_note(struct kernel_code *self, const struct perf_record *record);

/* Reads the symbols now, instead of at the first sample that needs them. */
void kernel_code_load(struct kernel_code *self);

/* Starts to read them in the background, if need be. Returns whether they are there. */
bool kernel_code_prepare(struct kernel_code *self);

/* As object_collect(). */
bool kernel_code_collect(struct kernel_code *self, bool waits);

/* What ran at an address at a time of clock_now(). The reference is kept until the next call. */
struct stack_frame *kernel_code_name(struct kernel_code *self, uint64_t address, uint64_t time);

/* The same for a symbol that the kernel has given. The caller gets the reference. */
struct stack_frame *kernel_code_name_symbol(const struct kernel_code *self, const char *symbol);

#endif
