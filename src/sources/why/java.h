/* The JVM parks a thread that is blocked on a monitor as it does an idle one. Its stack tells. */
#ifndef PMTOP_SOURCES_WHY_JAVA_H
#define PMTOP_SOURCES_WHY_JAVA_H

#include "sources/why/watched.h"

bool java_is_jvm(const struct watched_process *process);

/* For a thread that sleeps on a futex: whether it waits to enter a synchronized block. */
bool java_awaits_monitor(struct watch *watch, struct watched_thread *thread);

/* Whether it is one of the threads that every JVM has, which bring the program no work. */
bool java_is_service_thread(const struct watched_thread *thread);

#endif
