/* The installed header, with the form that PIDS_VAL has had since libproc2 4.0.5. */
#include_next <libproc2/pids.h>

#undef PIDS_VAL
#define PIDS_VAL(index, type, stack) (stack)->head[index].result.type
