/* This machine's CPUs: their model, and the switches that matter for counting. */
#ifndef PMTOP_EVENTS_PMU_CPU_H
#define PMTOP_EVENTS_PMU_CPU_H

#include "pmtop/events/pmu/cpu_list.h"

#define CPU_ID_MAX 64

/*
 * Writes the CPU's model, such as GenuineIntel-6-55-4 (the family is decimal, and the model and
 * stepping are hexadecimal), or 0x41-0xd49-r0p3 on Arm.
 */
void cpu_read_id(char out[CPU_ID_MAX]);

/* Whether any core runs two threads. */
bool cpu_smt_active(void);

/* Whether the NMI watchdog is on. It holds a counter on every CPU. */
bool cpu_watchdog_on(void);

#endif
