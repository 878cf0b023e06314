#include "pmtop/symbols/registers.h"

#include <string.h>

void registers_load(struct registers *registers, const uint64_t *sampled)
{
#if defined(__x86_64__)
	/* perf_event's order is ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15. */
	static const unsigned char places[REGISTER_COUNT] = { 0,  3,  2,  1,  4,  5,  6,  7, 9,
							      10, 11, 12, 13, 14, 15, 16, 8 };

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers->values[i] = sampled[places[i]];
	registers->pc = registers->values[REGISTER_RETURN];
#else
	memcpy(registers->values, sampled, sizeof(registers->values));
	registers->pc = sampled[REGISTER_COUNT];
#endif
	registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
}
