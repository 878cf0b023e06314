"""A metric means the same on every CPU, or has no value there.

The raw codes are those of Arm's common events.
"""
import pytest

from support.machines import AMD, arm_with, x86
from support.scripted import EVENTS, Kernel

GENERIC = {"cycles": 1e9, "instructions": 1e9, "cache-references": 4e8, "cache-misses": 2e7,
           "L1-dcache-loads": 4e8, "L1-dcache-load-misses": 2e7, "dTLB-loads": 4e8,
           "dTLB-load-misses": 8e6, "iTLB-load-misses": 3e6, "branch-misses": 6e6}
RAW = {(8, 0x16): 5e7, (8, 0x17): 5e6, (8, 0x36): 4e6, (8, 0x37): 1e6, (8, 0x34): 2e6,
       (8, 0x35): 5e5, (8, 0x21): 2e8, (8, 0x22): 4e6}
REFILLS = {"l1d_tlb_refill": 0x05}
LEVEL_2 = {"l2d_cache": 0x16, "l2d_cache_refill": 0x17}


def metrics(kernel, *arguments):
    (row,) = kernel.task(10, rates={**GENERIC, **RAW}).json(*arguments)[0]["rows"]
    return {name: cell["value"] for name, cell in row["metrics"].items()}


@pytest.mark.parametrize("events, name, expected", [
    ({}, "cache", {"cache_miss_percent": None, "cache_mpki": None, "l1d_mpki": 20}),
    (LEVEL_2, "cache", {"cache_miss_percent": 10, "cache_mpki": 5, "l1d_mpki": 20}),
    ({**LEVEL_2, "ll_cache_rd": 0x36, "ll_cache_miss_rd": 0x37}, "ipc", {"cache_miss_percent": 25}),
    (REFILLS, "tlb", {"dtlb_mpki": None, "itlb_mpki": None}),
    ({**REFILLS, "dtlb_walk": 0x34, "itlb_walk": 0x35}, "tlb",
     {"dtlb_mpki": 2, "itlb_mpki": 0.5, "dtlb_miss_percent": 0.5}),
    ({"br_retired": 0x21, "br_mis_pred_retired": 0x22}, "branch", {"branch_miss_percent": 2}),
])
def test_arm_metrics_use_the_matching_event_or_have_no_value(tmp_path, events, name, expected):
    found = metrics(Kernel(tmp_path, pmus=arm_with(**events)), "-S", name)
    assert {metric: found[metric] for metric in expected} == expected


def test_arms_generic_cache_events_give_the_level_1_metric(tmp_path):
    kernel = Kernel(tmp_path, pmus=arm_with(**LEVEL_2))
    flags = ["-e", "cache-misses,cache-references"]
    assert metrics(kernel, *flags, "-w", tmp_path / "r") == {"l1d_miss_percent": 5}
    assert list(kernel.json("-r", tmp_path / "r")[0]["rows"][0]["metrics"]) == ["l1d_miss_percent"]
    table = kernel.run("-n1", *flags).stdout
    assert " L1D% " in table and "n/a" not in table


def test_branches_falls_back_to_br_retired_on_neoverse_under_linux_6_1(tmp_path):
    kernel = Kernel(tmp_path, pmus=arm_with(br_retired=0x21)).fact("refuse", *EVENTS["branches"], 2)
    assert metrics(kernel, "-e", "branches,branch-misses")["branch_miss_percent"] == 3


def test_zens_stall_events_are_labelled_as_what_they_count(tmp_path):
    kernel = Kernel(tmp_path, pmus=AMD, cpuinfo=x86("AuthenticAMD", 25, 1))
    assert " ICEMPTY/s " in kernel.run("-n1", "-e", "stalled-cycles-frontend").stdout
    kernel.fact("refuse", 0, 8, 2)
    assert " FESTALL/s " in kernel.run("-n1", "-e", "stalled-cycles-frontend").stdout
