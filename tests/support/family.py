"""Runs tests/workloads/family.c, and knows what the kernel says that it used."""
import os
import pathlib
import shutil

from support.common import AS_USER, PUBLIC, USER_ID


def stolen_ns():
    """The machine's time in interrupts and with its hypervisor, in which counters run too."""
    ticks = pathlib.Path("/proc/stat").read_text().split()[6:9]
    return sum(map(int, ticks)) * 1e9 / os.sysconf("SC_CLK_TCK")


class Family:
    def __init__(self, home, steps, as_user):
        self.prefix = AS_USER if as_user else []
        self.log, copy = home / "log", home / "setuid"
        shutil.copy(PUBLIC / "family", copy)
        os.chown(copy, 0 if as_user else USER_ID, 0)
        copy.chmod(0o4755)
        self.log.touch()
        self.log.chmod(0o666)
        self.command = [str(PUBLIC / "family"), str(self.log), str(copy), *steps.split()]
        self.stolen = stolen_ns()

    def used(self, runs=1):
        """For each event, the least and the most that a run since the last call can have had."""
        reports = [list(map(int, line.split())) for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        before, self.stolen = self.stolen, stolen_ns()
        ns, faults = (sum(column) / runs for column in zip(*reports))
        processes = len(reports) / runs
        # A process reports before its exit, and its account starts before the counters do.
        return {"task-clock": (0.95 * ns - 3e6,
                               1.05 * ns + 1e6 * processes + self.stolen - before + 2e7),
                "page-faults": (0.95 * faults - 100, faults + 30 * processes)}
