/* What calls.bpf.c and call_counter.c share. */
#ifndef PMTOP_LINUX_BPF_CALLS_ABI_H
#define PMTOP_LINUX_BPF_CALLS_ABI_H

#include <linux/types.h>

#define CALLS_NUMBERS 512

/* How a call uses one of its first three arguments. */
struct calls_use {
	__u8 descriptor; /* the argument's place, counting from 1; or 0 for none */
	__u8 reads, writes;
	__u8 unused;
};

struct calls_settings {
	__u32 files;   /* add up by file, and not by call */
	__u32 threads; /* start times are those of threads, and not of processes */
	__u32 everyone, descendants;
	__u32 held;	/* a process that is counted only from its exec */
	__u32 uid, gid; /* unless the uid is 0, only tasks with these ids are counted */
	struct calls_use uses[CALLS_NUMBERS][2];
};

/* The values of the map `wanted`, by PID. */
enum calls_wish {
	CALLS_UNWANTED,
	CALLS_WANTED,
	CALLS_REFUSED /* pmtop's caller may not look into it */
};

/* The entries of the map `counters`. */
enum calls_counter {
	CALLS_GENERATION, /* pmtop raises it, so that older sums come to rest and can be deleted */
	CALLS_ADDED,	  /* sums */
	CALLS_LOST,	  /* calls and threads that found a map full */
	CALLS_MISSING,	  /* those of them that go on */
	CALLS_COUNTERS
};

/* What a sum is of: a call's number, perhaps with the first of these, or a hash of a file. */
#define CALLS_COMPAT (1ULL << 32)
#define CALLS_EARLIER (~0ULL)	  /* whatever the thread was doing when it was first watched */
#define CALLS_DENIED (~0ULL - 1)  /* the time for which it was another user's */
#define CALLS_UNKNOWN (~0ULL - 2) /* files that the program can't tell */

/* Each sum is one thread's, so nothing else writes to it. */
struct calls_key {
	__u64 start_ns, what;
	__u32 pid, tid;
	__u32 generation;
	__u32 side; /* which of a call's two files */
};

struct calls_sums {
	/*
	 * Twice the times at which calls ended, less twice those at which they began, plus 1 while
	 * one is in progress. As it is one word, pmtop never reads half of a change.
	 */
	__u64 time;
	__u64 calls, errors;
	__u64 what; /* as in the key, until CALLS_EARLIER turns out to be a call */
};

#define CALLS_PATH_BYTES 512
#define CALLS_NAME_BYTES 256

enum calls_path {
	CALLS_PATH_CUT,
	CALLS_PATH_WHOLE,
	CALLS_PATH_NONE /* it is in no folder, like a pipe */
};

struct calls_file_sums {
	struct calls_sums sums;
	__u64 read_bytes, written_bytes;
	__u64 inode;
	__u32 magic; /* of its file system */
	__u32 path, deleted;
	__u32 length;
	char names[CALLS_PATH_BYTES + CALLS_NAME_BYTES]; /* from the file up, each with its 0 */
};

#endif
