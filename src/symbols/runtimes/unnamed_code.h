/*
 * Generated code that was sampled before its JIT named it. Each address has a placeholder. A map
 * that is written late tells only what is there by then, so the code is watched until then, and
 * samples of code that was replaced stay without a name.
 */
#ifndef PMTOP_SYMBOLS_RUNTIMES_UNNAMED_CODE_H
#define PMTOP_SYMBOLS_RUNTIMES_UNNAMED_CODE_H

#include "pmtop/linux/target_rights.h"
#include "pmtop/model/stack_frame.h"

struct awaited {
	uint64_t address;
	uint64_t until;	     /* when a name comes too late; UINT64_MAX while the code is watched */
	uint64_t changed_at; /* when other code was last found there, or 0 */
	uint64_t digest;     /* of the code; 0 if that is not known */
	bool was_read;
	struct stack_frame *placeholder;
	UT_hash_handle hh;
};

/* Set the first two, and zero the rest. Times are those of clock_now(). */
struct unnamed_code {
	struct stack_frame *unknown;
	int memory; /* from code_digest_open(), even if that failed */
	struct awaited *by_address;
	uint64_t check_all_at;
};

void unnamed_code_free(struct unnamed_code *self);

/* The name for a sample. The table keeps the reference. */
struct stack_frame *unnamed_code_add(struct unnamed_code *self, uint64_t address, uint64_t time,
				     uint64_t until);
void unnamed_code_remove(struct unnamed_code *self, struct awaited *awaited);

/* Looks at new addresses, and at the others when that is due or with `all`. Returns 0 or -errno. */
int unnamed_code_check(struct unnamed_code *self, const struct target_rights *rights, bool all);

#endif
