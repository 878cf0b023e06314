/* Decodes the ring buffer records that the profiler asks the kernel for. */
#ifndef PMTOP_SOURCES_SAMPLER_PERF_RECORD_H
#define PMTOP_SOURCES_SAMPLER_PERF_RECORD_H

#include "pmtop/linux/perf.h"

/* Every event has this sample_type, and sample_id_all. */
#define RECORD_SAMPLE_TYPE                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum record_kind {
	RECORD_SAMPLE,
	RECORD_MAP,
	RECORD_EXEC,
	RECORD_RENAME,
	RECORD_FORK,
	RECORD_THREAD,	      /* the start of one */
	RECORD_THREAD_RENAME, /* these two are of any thread but the main one */
	RECORD_THREAD_EXIT,
	RECORD_EXIT,
	RECORD_KERNEL_LOAD, /* of code such as a BPF program; these two are like a map */
	RECORD_KERNEL_UNLOAD,
	RECORD_LOST,
	RECORD_THROTTLE,
	RECORD_SWITCH_OUT,
	RECORD_SWITCH_IN
};

enum record_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_GUEST /* in a virtual machine that the task runs; the address is the guest's */
};

/* The raw stacks of a sample. It is one allocation. */
struct sample_stacks {
	const uint64_t *kernel; /* addresses, from the leaf outwards */
	size_t kernel_count;
	bool has_user;		   /* the task has a user mode */
	const uint64_t *registers; /* see registers_load(); NULL if they are of another word size */
	const char *bytes;	   /* from the stack pointer up */
	size_t size;
	bool is_full;	    /* no more could have been copied */
	size_t chain_count; /* see sample_stacks_chain() */
	uint64_t words[];
};

/* The user's addresses that the kernel found by frame pointers, from the leaf outwards. */
static inline const uint64_t *sample_stacks_chain(const struct sample_stacks *stacks)
{
	return (const uint64_t *)(const void *)(stacks->bytes + stacks->size);
}

struct perf_record {
	enum record_kind kind;
	uint64_t time;
	pid_t pid, parent;
	pid_t tid;		 /* of a fork: the thread that forked */
	pid_t creator;		 /* of a new thread: the thread that started it */
	enum record_mode mode;	 /* of a sample */
	uint64_t id;		 /* of a sample */
	uint64_t address;	 /* of a sample or a map */
	uint64_t length, offset; /* of a map */
	uint64_t device, inode;
	uint64_t lost;
	char *path;		      /* of a map */
	struct sample_stacks *stacks; /* of a sample, or NULL */
	char command[16];	      /* after an exec or a rename */
};

/* Returns false for a record that is of no interest, or too short. */
bool perf_record_decode(const struct perf_event_header *header, bool has_stacks,
			struct perf_record *record);
void perf_record_free(struct perf_record *record);

/* The caller frees the copy. */
struct perf_record perf_record_copy_sample(const struct perf_record *record);

struct record_batch {
	struct perf_record *records;
	size_t count;
	size_t bytes;	  /* about how much memory they take */
	bool filled;	  /* a ring was found full */
	uint64_t damaged; /* times that unreadable data was skipped */
};

/*
 * Hands over the records up to a time of clock_now(), in order and with their wall times, and keeps
 * the rest. The mmap record that a sample needs may be in another CPU's ring, so every ring must
 * have been read past that time.
 */
void record_batch_apply(struct record_batch *batch, uint64_t until,
			void (*apply)(void *context, const struct perf_record *record,
				      uint64_t wall_ns),
			void *context);
void record_batch_free(struct record_batch *batch);

#endif
