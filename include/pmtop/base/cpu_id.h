/* A CPU's id, such as GenuineIntel-6-55-4 or 0x41-0xd49-r0p3, as events/pmu/cpu.h gives it. */
#ifndef PMTOP_BASE_CPU_ID_H
#define PMTOP_BASE_CPU_ID_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Matches leading fields with an extended regular expression. Returns false if that is not valid.
 */
bool cpu_id_match(const char *pattern, const char *id, bool *matches);

/* An Arm CPU's MIDR register; 0 for another's id. */
uint32_t cpu_id_midr(const char *id);
#define MIDR_REVISION_BITS UINT32_C(0x00f0000f)

/* The generation of an AMD Zen; 0 for another CPU. One newer than Zen 5 counts as 6. */
int cpu_id_zen(const char *id);

#endif
