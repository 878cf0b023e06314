#include "symbols/runtimes/unnamed_code.h"

#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/code_digest.h"

/* It comes to under 1% of a CPU. */
#define PAUSE_PER_ADDRESS_NS (200 * NS_PER_US)

void unnamed_code_free(struct unnamed_code *self)
{
	for (struct awaited *awaited = self->by_address; awaited; awaited = awaited->hh.next)
		stack_frame_unref(awaited->placeholder);
	HASH_FREE(self->by_address);
	stack_frame_unref(self->unknown);
	close_if_open(&self->memory);
}

struct stack_frame *unnamed_code_add(struct unnamed_code *self, uint64_t address, uint64_t time,
				     uint64_t until)
{
	struct awaited *awaited;

	HASH_FIND(hh, self->by_address, &address, sizeof(address), awaited);
	if (awaited)
		return time >= awaited->changed_at ? awaited->placeholder : self->unknown;
	if (HASH_COUNT(self->by_address) == CODE_DIGESTS_MAX)
		return self->unknown;
	awaited = xcalloc(1, sizeof(*awaited));
	awaited->address = address;
	awaited->until = until;
	awaited->placeholder = stack_frame_placeholder(self->unknown);
	HASH_ADD(hh, self->by_address, address, sizeof(address), awaited);
	return awaited->placeholder;
}

void unnamed_code_remove(struct unnamed_code *self, struct awaited *awaited)
{
	HASH_DEL(self->by_address, awaited); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	stack_frame_unref(awaited->placeholder);
	free(awaited);
}

static void compare(const struct unnamed_code *self, struct awaited *awaited, uint64_t digest)
{
	if (digest && awaited->digest && digest != awaited->digest) {
		stack_frame_unref(awaited->placeholder);
		awaited->placeholder = stack_frame_placeholder(self->unknown);
		awaited->changed_at = clock_now();
	}
	awaited->digest = digest ? digest : awaited->digest;
	awaited->was_read = true;
}

static bool is_due(const struct awaited *awaited, bool all)
{
	return awaited->until == UINT64_MAX && (all || !awaited->was_read);
}

int unnamed_code_check(struct unnamed_code *self, const struct target_rights *rights, bool all)
{
	AUTO_FREE uint64_t *words = NULL;
	uint64_t now = clock_now();
	size_t count = 0, at = 0;

	all |= now >= self->check_all_at;
	for (struct awaited *awaited = self->by_address; awaited; awaited = awaited->hh.next)
		if (is_due(awaited, all))
			APPEND(words, count, awaited->address);
	if (all)
		self->check_all_at = now + count * PAUSE_PER_ADDRESS_NS;

	int error = !count	       ? 0
		    : self->memory < 0 ? self->memory
				       : code_digest_read(self->memory, rights, words, count);

	for (struct awaited *awaited = self->by_address; !error && awaited && at < count;
	     awaited = awaited->hh.next)
		if (is_due(awaited, all))
			compare(self, awaited, words[at++]);
	return error == -ENOENT ? 0 : error;
}
