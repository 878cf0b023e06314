/* The names of signals, without their SIG. Only a recent glibc has a function for that. */
#ifndef PMTOP_BASE_SIGNAL_NAME_H
#define PMTOP_BASE_SIGNAL_NAME_H

/* NULL for a number that has none. */
const char *signal_name(int number);

#endif
