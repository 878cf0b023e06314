#ifndef PMTOP_TESTS_UNEVEN_H
#define PMTOP_TESTS_UNEVEN_H

/*
 * About 100,000 iterations for the next round. On some CPU, rounds of one length would keep step
 * with the sampling clock, and the samples would then be further off than chance allows.
 */
static inline __attribute__((always_inline)) long uneven_count(unsigned *state)
{
	*state = *state * 1664525 + 1013904223;
	return 67232 + (*state >> 16);
}

#endif
