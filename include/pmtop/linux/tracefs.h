/* A way into tracefs where the machine has not mounted it. */
#ifndef PMTOP_LINUX_TRACEFS_H
#define PMTOP_LINUX_TRACEFS_H

/*
 * The path of a read-only mount that is attached nowhere, and ends with pmtop. NULL if the kernel
 * refuses one, as it does without CAP_SYS_ADMIN. Any thread may call it.
 */
const char *tracefs_detached(void);

#endif
