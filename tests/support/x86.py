"""Linux's x86 PMU drivers over modelled counters, and the model's true values."""
import functools
import os
import pathlib
import shutil

import pytest

from support.common import BUILD, SANITIZED, SOURCE, lines_of, need, run

LAB = SOURCE / "tests/guest/x86-lab"
WORKLOADS = ["compute", "memory", "branchy", "frontend"]
TOLERANCE = 0.02  # of the true value
SHARE_TOLERANCE = 1.0  # percentage points

EVENTS = {
    "cycles": "cycles", "instructions": "instructions",
    "branches": "branches", "branch-misses": "branch_misses",
    "cache-references": "cache_references", "cache-misses": "cache_misses",
    "L1-dcache-loads": "loads", "L1-dcache-load-misses": "l1d_misses",
    "L1-icache-load-misses": "l1i_misses", "dTLB-loads": "loads",
    "dTLB-load-misses": "dtlb_misses", "iTLB-load-misses": "itlb_misses", "slots": "slots",
    "topdown-retiring": "retiring",
}
SHARES = ["retiring", "bad_speculation", "frontend_bound", "backend_bound", "smt_contention",
          "fetch_latency", "fetch_bandwidth", "mispredicts", "machine_clears", "memory_bound",
          "core_bound", "heavy_operations", "light_operations"]
# Each share of level 1, its part that the model lists, and the rest.
LEVEL_2 = [("frontend_bound", "fetch_latency", "fetch_bandwidth"),
           ("bad_speculation", "mispredicts", "machine_clears"),
           ("backend_bound", "memory_bound", "core_bound"),
           ("retiring", "heavy_operations", "light_operations")]
METRICS = {
    "ipc": (1, "instructions", "cycles"),
    "cache_miss_percent": (100, "cache_misses", "cache_references"),
    "branch_miss_percent": (100, "branch_misses", "branches"),
    "l1d_miss_percent": (100, "l1d_misses", "loads"),
    "dtlb_miss_percent": (100, "dtlb_misses", "loads"),
    "frontend_stall_percent": (100, "frontend_stalls", "cycles"),
    **{f"{name}_mpki": (1000, f"{name}_misses", "instructions")
       for name in ("cache", "branch", "l1d", "l1i", "dtlb", "itlb")},
    **{f"{name}_percent": (100, name, "slots") for name in SHARES},
}


@functools.cache
def payload():
    if SANITIZED:
        pytest.skip("the guest has too little memory for sanitizers")
    if os.uname().machine != "x86_64":
        pytest.skip("the x86 lab runs this machine's own build of pmtop")
    need("qemu-system-x86_64", "cpio", "flex", "bison", "bc", "pahole", "xz", "apt-get")
    run([LAB, "setup"], timeout=3000, env={key: value for key, value in os.environ.items()
                                           if not key.startswith(("MAKE", "MFLAGS"))})
    folder = BUILD / "guest/x86-payload"
    folder.mkdir(parents=True, exist_ok=True)
    run(["strip", "-g", "-o", folder / "pmtop", os.environ.get("PMTOP_X86", BUILD / "pmtop")])
    for program in "stacks", "work", "sleepers":
        shutil.copy(BUILD / "tests/bin" / program, folder)
    shutil.copy(SOURCE / "tests/guest/helpers.sh", folder)
    return folder


def linux_tables():
    """Linux's own pmu-events/arch folder, from the source that the lab is built from."""
    payload()
    return pathlib.Path(run([LAB, "source"]).stdout.strip()) / "tools/perf/pmu-events/arch"


@functools.cache
def add_tables():
    """Puts in the payload, as `tables`, the core events and metrics of five of the lab's CPUs."""
    folder = payload() / "tables"
    for name in "skylakex", "icelakex", "sapphirerapids", "amdzen4", "amdzen5":
        shutil.copytree(linux_tables() / "x86" / name, folder / name, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("uncore*"))
    shutil.copy(linux_tables() / "x86/mapfile.csv", folder)


def lab_command(cpu, script, *options):
    return [LAB, "run", "--cpu", cpu, "--timeout", 600, *options, payload(),
            "sh", "-ec", f". ./helpers.sh\n{script}"]


class Guest:
    """One boot. `sections` is the script's output, split where it called `section`."""

    def __init__(self, cpu, script, *options):
        model, *self.sections = run(
            lab_command(cpu, f"cat /proc/pmu-model; section\n{script}", *options),
            timeout=900).stdout.split("=====\n")
        print(*self.sections, sep="=====\n")  # shown if the test fails
        self.reports = [lines_of(text) for text in self.sections]
        self.truth = Truth(model, user_only="--user" in options)


class Truth:
    def __init__(self, model, user_only=False):
        names, *lines = (line.split() for line in model.strip().splitlines())
        self.rates = {(int(core), workload, mode): dict(zip(names[4:], map(int, rates)))
                      for core, workload, mode, _, *rates in lines}
        for rates in self.rates.values():
            rates.update({rest: rates[whole] - rates[part] for whole, part, rest in LEVEL_2})
        self.modes = ["user"] if user_only else ["user", "kernel"]

    def rate(self, workload, quantity, cores=(0,)):
        """Events per CPU second, for a task that spends equal time on each of these core types."""
        return sum(self.rates[core, workload, mode][quantity] for core in cores
                   for mode in self.modes) / len(cores)

    def metric(self, workload, name, cores=(0,)):
        """The true value, with its tolerance."""
        factor, above, below = METRICS[name]
        value = factor * self.rate(workload, above, cores) / self.rate(workload, below, cores)
        return pytest.approx(value, abs=SHARE_TOLERANCE if above in SHARES else TOLERANCE * value)

    def faults(self, report, row=None, workload=None, cores=(0,), absent=()):
        """Lists the wrong figures of a row or a summary. Those in `absent` must be null."""
        seconds = row["cpu_percent"] / 100 * report["seconds"] if row else report["cpu_seconds"]
        row, workload = row or report, workload or row["command"]
        pairs = {name: (cell["count"], pytest.approx(
            self.rate(workload, EVENTS[name], cores) * seconds_of(cell, seconds), rel=TOLERANCE))
            for name, cell in row["events"].items() if name in EVENTS}
        pairs.update({name: (cell["value"], self.metric(workload, name, cores))
                      for name, cell in row["metrics"].items() if name in METRICS})
        assert pairs, "nothing to compare"
        return [f"{report['set']}, {workload}: {name} is {shown}, not {true}"
                for name, (shown, true) in pairs.items()
                if (shown is not None if name in absent else shown is None or shown != true)]

    def faults_in(self, interval, count, **options):
        """Lists the wrong figures of all workloads in an interval, which must have `count`."""
        rows = workload_rows(interval)
        assert len(rows) == count
        return [fault for row in rows for fault in self.faults(interval, row, **options)]


def seconds_of(cell, row_seconds):
    """The CPU time that a count covers. The emulator runs two CPUs in turns, so on a hybrid a
    task's clock and its groups are read milliseconds apart, and only their own times agree."""
    if "cores" not in cell:
        return row_seconds
    seconds = sum(core["seconds"] for core in cell["cores"].values()) / cell["coverage"]
    assert seconds == pytest.approx(row_seconds, abs=0.1)
    return seconds


def workload_rows(interval):
    return [row for row in interval["rows"] if row["command"] in [*WORKLOADS, "vcpu"]]


def coverage(row):
    """The lowest coverage among the row's events."""
    return min(cell["coverage"] for cell in row["events"].values() if "coverage" in cell)
