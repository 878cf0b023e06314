/*
 * Follows a process's machine code through its branches, to learn the layout of a stack frame where
 * no table or register tells it. What it learns is kept, so it must not outlive the mappings.
 */
#ifndef PMTOP_SYMBOLS_CODE_FLOW_H
#define PMTOP_SYMBOLS_CODE_FLOW_H

#include "pmtop/base/util.h"

#define NOT_ON_STACK INT64_MIN
#define ANY_SLACK INT64_MAX
#define LAYOUTS_MAX 4

/* A frame at one instruction. The places are distances from the stack pointer. */
struct frame_layout {
	uint64_t address;
	int64_t cfa;		  /* the caller's stack pointer */
	int64_t return_at, fp_at; /* or NOT_ON_STACK */
	int64_t slack;		  /* all three may be this much further; or ANY_SLACK */
	bool keeps_fp;		  /* the frame pointer is known to point to `fp_at` */
};

/* What the paths from one instruction lead to. */
struct code_paths {
	/* A path that goes on after a call that never returns gives a false one. */
	struct frame_layout layouts[LAYOUTS_MAX];
	size_t count;
	bool uses_fp;	 /* some path takes its stack pointer from the frame pointer */
	bool incomplete; /* some path could not be followed */
	bool unseen;	 /* that is as its code could not be read, or was too long */
};

/* What the code before an address can be read as. On x86 there may be several ways. */
struct call_site {
	uint64_t target; /* of a direct call; or 0 */
	bool indirect;
	uint64_t pointed; /* where an indirect call would go now; or 0 */
	bool of_signal;	  /* the address is where the kernel has a signal handler return to */
	bool unseen;	  /* the code could not be read */
};

struct code_flow;

struct code_flow *code_flow_new(void);
void code_flow_free(struct code_flow *self);

/* Fills in what it can of bytes that are zeros. Returns false if it can't read the first page. */
typedef bool code_reader(void *context, uint64_t address, void *bytes, size_t size);

/* The rest are called between these two. */
void code_flow_open(struct code_flow *self, code_reader *reader, void *context);

/* Returns the work that was done since the opening, in instructions decoded. */
size_t code_flow_close(struct code_flow *self);

struct call_site code_flow_call_before(struct code_flow *self, uint64_t address);

/* The frame at `address`, from the ways in which its function returns. */
struct code_paths code_flow_to_return(struct code_flow *self, uint64_t address, bool after_call);

/*
 * The frame at `address`, from the ways to it from a place that has no frame yet. Tail calls are
 * followed. So are tables of jumps, if the two are known to be `in_one_function`.
 */
struct code_paths code_flow_from_entry(struct code_flow *self, uint64_t entry, uint64_t address,
				       bool in_one_function);

/* The frames of the function at `entry`, after each call by which it gets to `address`. */
struct code_paths code_flow_to_calls(struct code_flow *self, uint64_t entry, uint64_t address);

#endif
