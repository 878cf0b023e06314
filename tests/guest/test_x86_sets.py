"""Every built-in set against the model's true values: per task, launched, and with -a.

Each model is run once, in one of the four modes. With $X86_ALL_MODES it is run in all of them.
"""
import itertools
import os

import pytest

from support.x86 import SHARES, Guest, workload_rows

SETS = ["ipc", "cache", "branch", "tlb", "topdown"]
LEVEL_1 = [f"{name}_percent" for name in SHARES[:4]]
MODES = {
    "skylake": ("root", 1), "icelake": ("user", 0), "sapphirerapids": ("root", 0),
    "alderlake": ("root", 1), "zen3": ("user", 1), "zen4": ("root", 1), "zen5": ("user", 0),
}
CASES = [(cpu, *mode) for cpu in MODES for mode in itertools.product(["root", "user"], [0, 1])
         if mode == MODES[cpu] or "X86_ALL_MODES" in os.environ]

# With two CPUs, compute and branchy get the first. On Alder Lake that is the P-core.
SCRIPT = f"""
last=$(($(nproc) - 1))
for set in {" ".join(SETS)}; do pmtop -j -S $set -- taskset -c $last memory 0.7; done
pmtop why -j -- taskset -c $last memory 0.7; section
for name in compute branchy; do taskset -c 0 $name 1000 & done
for name in memory frontend; do taskset -c $last $name 1000 & done
for set in {" ".join(SETS)}; do
    pmtop -j -n 1 -S $set
    [ "$(id -u)" != 0 ] || pmtop -j -n 1 -S $set -a
done
"""
# Linux maps no event to L1-dcache-load-misses on the E-cores.
NOT_ON_E_CORES = ["L1-dcache-load-misses", "l1d_mpki", "l1d_miss_percent"]


@pytest.mark.parametrize("cpu, who, watchdog", CASES)
def test_every_number_is_right(cpu, who, watchdog):
    guest = Guest(cpu, SCRIPT, "--watchdog", watchdog, *["--user"] * (who == "user"))
    last = {"cores": [1], "absent": NOT_ON_E_CORES} if cpu == "alderlake" else {}
    summaries = [report for report in guest.reports[0] if report["type"] == "summary"]
    faults = [fault for summary in summaries
              for fault in guest.truth.faults(summary, workload="memory", **last)]
    for interval in guest.reports[1]:
        rows = workload_rows(interval)
        assert len(rows) == 4
        for row in rows:
            faults += guest.truth.faults(
                interval, row, **last if row["command"] in ("memory", "frontend") else {})
    (why,) = [report for report in guest.reports[0] if report["type"] == "why"]
    shown = {name: cell["value"] for name, cell in why["findings"][0]["metrics"].items()}
    assert set(shown) == {"ipc", *(["frontend_stall_percent"] if cpu == "zen3" else LEVEL_1)}
    assert shown == {name: guest.truth.metric("memory", name, last.get("cores", [0]))
                     for name in shown}
    assert [len(summaries), len(guest.reports[1])] == [5, 10 if who == "root" else 5]
    assert not faults
