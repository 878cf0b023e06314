/* The list of processes, kept up to date without reading /proc for those that are known. */
#ifndef PMTOP_COLLECT_CENSUS_H
#define PMTOP_COLLECT_CENSUS_H

#include "pmtop/collect/watch.h"
#include "pmtop/model/source.h"

struct census {
	struct watch **items; /* by id */
	size_t count;
	struct proc_machine machine;
	bool births; /* an id has been given out in this interval */
	bool unsure; /* any id may have been reused, so all who ran need checking */
	/* Private. */
	struct selection selection;
	bool cmdline, cgroup, follow_cgroup, listed;
	pid_t root, reaper;
	struct pids recheck;  /* ids to look at once more */
	struct pids doubtful; /* processes whose user, command line or cgroup to read again */
	size_t rounds, turn;
	uint64_t interval_start_ns; /* since boot */
};

/* With a root, only that process and its descendants are ever selected. */
void census_init(struct census *census, pid_t root);
void census_free(struct census *census);

/* Lists the processes, the first time, and selects among them. */
bool census_configure(struct census *census, const struct request *request, struct error *error);

/* Adds the processes born since the last call. */
void census_discover(struct census *census);

/* Reads a task's details again. What needs libproc2 is left for census_settle(). */
void census_refresh(struct census *census, struct watch *watch);
void census_settle(struct census *census);

/* Checks a few processes in turn: parent, memory and cgroup can change in their sleep. */
void census_patrol(struct census *census);

/* Processes found from now on are newborn only if they started after this. */
void census_end_interval(struct census *census, uint64_t since_boot_ns);

/* Frees the processes that are gone and have been reported. */
void census_sweep(struct census *census);

/* The process that has this id now, or NULL. */
struct watch *census_find(const struct census *census, pid_t pid);

/* The process that had this id and start, even if it is gone; or else the last to have the id. */
struct watch *census_find_started(const struct census *census, pid_t pid, uint64_t start_ns);

#endif
