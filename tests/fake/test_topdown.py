"""Worked examples for each family. Rates are keyed by the vendors' published codes, so a wrong
code in topdown.ini reads 0. Sources: intel/perfmon, ARM-software/data, and Linux's AMD tables."""
import pytest

from support.machines import AMD, ARM, HYBRID, INTEL, SKYLAKE, arm, intel, x86
from support.scripted import Kernel

NAMES = ["retiring", "bad_speculation", "frontend_bound", "backend_bound"]


def code(event, umask=0, cmask=0, edge=0):
    return 4, event & 0xff | umask << 8 | edge << 18 | cmask << 24 | event >> 8 << 32


SHARES = {code(0xa4, 1): 1000, code(0xc2, 2): 300, code(0x9c, 1): 200, code(0xa4, 2): 400}
FOUR_WIDE = {"cycles": 100, code(0x9c, 1): 40, code(0xc2, 2): 100, code(0x0e, 1): 220}
ZEN = {code(0x76): 100, code(0xc1): 120, code(0xaa, 7): 144, code(0x1a0, 1): 264,
       code(0x1a0, 0x1e): 168, code(0x1a0, 0x60): 24}


def neoverse(stalled, front, back):
    return {"cycles": 100, (4, 0x3a): 90, (4, 0x3b): 100, (4, 0x10): 1, (4, 0x3f): stalled,
            (4, 0x3e): front, (4, 0x3d): back, (4, 0x8162): 2}


@pytest.mark.parametrize("counters", [8, 5])
@pytest.mark.parametrize("pmus, cpuinfo, rates, shares, bottleneck", [
    (SKYLAKE, intel(0x3f), {**FOUR_WIDE, code(0x0d, 3, 1): 10}, [25, 40, 10, 25],
     "bad speculation"),
    (SKYLAKE, intel(0x55), {**FOUR_WIDE, code(0x0d, 1): 10}, [25, 40, 10, 25], "bad speculation"),
    (INTEL, intel(0x6a), {**SHARES, code(0x0d, 0x10): 20, code(0x0d, 1, 1, 1): 2},
     [30, 11, 18, 41], "back end"),
    (INTEL, intel(0x8f), {**SHARES, code(0xad, 0x10): 30}, [30, 13, 17, 40], "back end"),
    (INTEL, intel(0xfe), SHARES, [30, 10, 20, 40], "back end"),
    (AMD, x86("AuthenticAMD", 25, 0x11), ZEN, [20, 4, 44, 28], "front end"),
    (AMD, x86("AuthenticAMD", 26, 2), ZEN, [15, 3, 33, 21], "front end"),
    (ARM, arm(0xd40), neoverse(400, 160, 240), [45, 9, 16, 30], "retiring"),
    (ARM, arm(0xd4f), neoverse(400, 160, 240), [45, 9, 19, 27], "retiring"),
    (ARM, arm(0xd49, 3), neoverse(400, 100, 300), [18, 6, 19, 57], "back end"),
    (ARM, arm(0xd49, 0), neoverse(500, 200, 300), [18, 6, 19, 57], "back end"),
    (ARM, arm(0xd49, 0, 0x6d), neoverse(500, 200, 300), [18, 6, 19, 57], "back end"),
    (ARM, arm(0xd8e), neoverse(250, 100, 150), [45, 7, 18, 30], "retiring"),
    (ARM, arm(0xd84), neoverse(800, 300, 500), [18, 4, 28, 50], "back end"),
], ids=["Haswell", "Skylake", "Ice Lake", "Sapphire Rapids", "later Intel", "Zen 4", "Zen 5",
        "V1", "V2", "N2 r0p3", "N2 r0p0", "Cobalt 100", "N3", "V3"])
def test_level_1_shares_are_right(tmp_path, counters, pmus, cpuinfo, rates, shares, bottleneck):
    kernel = Kernel(tmp_path, counters, pmus=pmus, cpuinfo=cpuinfo).fact("slots-lead", 4)
    kernel.task(10, rates={event: rate * 1e7 for event, rate in rates.items()})
    metrics = kernel.json("-S", "topdown")[0]["rows"][0]["metrics"]
    assert [metrics[f"{name}_percent"]["value"] for name in NAMES] == pytest.approx(shares, 1e-4)
    assert metrics["bottleneck"]["text"] == bottleneck


@pytest.mark.parametrize("pmus, cpuinfo", [
    (SKYLAKE, intel(0x3f)), (ARM, arm(0xd49, 0, 0x6d)), (ARM, arm(0xd8e)), (ARM, arm(0xd84)),
], ids=["Haswell", "Cobalt 100", "N3", "V3"])
def test_no_counter_goes_to_what_top_down_does_not_need(tmp_path, pmus, cpuinfo):
    kernel = Kernel(tmp_path, pmus=pmus, cpuinfo=cpuinfo).task(10, rates={"cycles": 1e9})
    (row,) = kernel.json("-S", "topdown")[0]["rows"]
    assert "cycles" in row["events"] and "bottleneck" in row["metrics"]
    assert not {"instructions", "stalled-cycles-frontend"} & set(row["events"])


def test_a_hybrid_adds_the_slots_of_both_core_types(tmp_path):
    kernel = Kernel(tmp_path, pmus=HYBRID, cpuinfo=intel(0x97)).fact("slots-lead", 4)
    kernel.fact("core-share", 10, 4, 0.5).fact("core-share", 10, 10, 0.5)
    kernel.task(10, rates={**SHARES, code(0xad, 0x10): 40,
                           (10, 0xc2): 700, (10, 0x73): 100, (10, 0x71): 200})
    metrics = kernel.json("-S", "topdown")[0]["rows"][0]["metrics"]
    assert [metrics[f"{name}_percent"]["value"] for name in NAMES] == [50, 12, 18, 20]


@pytest.mark.parametrize("pmus, cpuinfo, front, back", [
    (ARM, arm(0xd0c), 20, 30), (AMD, x86("AuthenticAMD", 25, 1), 5, None),
    (AMD, x86("AuthenticAMD", 23, 0x31), 5, None), (AMD, x86("AuthenticAMD", 23, 1), None, None),
], ids=["N1", "Zen 3", "Zen 2", "Zen 1"])
def test_cpus_without_topdown_show_stall_ratios(tmp_path, pmus, cpuinfo, front, back):
    """As under Linux 6.1, both generic events open on Zen, and count something else there."""
    kernel = Kernel(tmp_path, pmus=pmus, cpuinfo=cpuinfo)
    kernel.task(10, rates={"cycles": 1e9, (0, 7): 2e8, (0, 8): 3e8, code(0xa9): 5e7})
    (interval,) = kernel.json("-S", "topdown")
    assert [interval["rows"][0]["metrics"][f"{end}_stall_percent"]["value"]
            for end in ("frontend", "backend")] == [front, back]
    assert "No top-down" in interval["notes"][0]


def test_perf_metrics_are_used_where_ordinary_events_are_filtered(tmp_path):
    kernel = Kernel(tmp_path, pmus=INTEL, cpuinfo=intel(0x8f)).fact("slots-lead", 4)
    kernel.fact("filter", *code(0xc2, 2)).task(10, rates={code(0, 0x80): 3e9})
    cell = kernel.json("-e", "topdown-retiring")[0]["rows"][0]["events"]["topdown-retiring"]
    assert cell["count"] == pytest.approx(3e9) and "8-bit" in cell["reason"]


def test_a_note_says_when_there_are_no_slot_or_stall_events(tmp_path):
    (interval,) = Kernel(tmp_path).fact("refuse", 0, 7, 2).json("-S", "topdown")
    assert "no slot or stall events" in interval["notes"][0]
