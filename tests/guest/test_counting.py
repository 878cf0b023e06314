"""Counts on a real PMU driver, where instructions are exact and IPC is 2^-shift."""
import pytest

from support.common import lines_of, perf_counts
from support.guest import guest, guest_json, sections

LOOP = 400_000_000
FILLERS = ["r01", "r02", "r03", "r04", "r05", "r06", "r07", "r09", "r0a", "r0b", "r0c"]


@pytest.mark.parametrize("shift", [1, 2])
@pytest.mark.parametrize("who, scope", [([], "all"), (["--user", "--paranoid", 2], "user")])
def test_ipc_matches_the_emulators(shift, who, scope):
    intervals = guest_json("spinner; pmtop -j -n 2 -d 0.2 -p $!", "--shift", shift, *who)
    assert len(intervals) == 2
    for interval in intervals:
        (row,) = interval["rows"]
        assert interval["set"] == "ipc"
        assert row["metrics"]["ipc"]["value"] == pytest.approx(2 ** -shift, rel=0.005)
        assert row["events"]["instructions"]["scope"] == scope
        assert row["events"]["instructions"]["coverage"] == 1
        # This PMU lacks this event, which must not stop the others in the set from counting.
        assert row["events"]["branch-misses"]["status"] == "unsupported"


def test_paranoid_3_denies_and_names_the_remedy():
    asked, default = guest_json(
        "spinner; pmtop -j -n 1 -d 0.1 -S ipc -p $!; pmtop -j -d 0.1 -- work touch 500 | tail -n 1",
        "--user", "--paranoid", 3)
    cell = asked["rows"][0]["events"]["instructions"]
    assert (cell["status"], cell["count"]) == ("denied", None)
    assert "sudo sysctl kernel.perf_event_paranoid=2" in cell["reason"]
    assert "sudo sysctl kernel.perf_event_paranoid=2" in default["notes"][0]
    assert default["events"]["page-faults"]["source"] == "proc"
    assert 500 <= default["events"]["page-faults"]["count"] < 700


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_launched_tree_agrees_with_perf_stat(kernel):
    tree = "sh -c 'known-loop 200000000; known-loop 300000000; true'"
    ours, theirs = sections(guest(
        f"pmtop -j -d 0.2 -e '{{cycles:u,instructions:u}}' -- {tree}; section\n"
        f"perf stat -x, -e instructions:u {tree}", "--tools", kernel=kernel))
    *intervals, summary = lines_of(ours)
    count = summary["events"]["instructions:u"]["count"]
    assert count == pytest.approx(perf_counts(theirs)["instructions:u"], rel=1e-4)
    assert count == pytest.approx(500_000_000, rel=0.005)
    assert count == sum(i["rows"][0]["events"]["instructions:u"]["count"] for i in intervals)
    assert summary["metrics"]["ipc"]["value"] == pytest.approx(0.5, rel=0.005)


@pytest.mark.parametrize("events", [
    "instructions:u," + ",".join(FILLERS),
    "{instructions:u,%s,%s},{%s,%s,%s},{%s,%s,%s},{%s,%s,%s}" % tuple(FILLERS),
    "{instructions:u,%s}" % ",".join(FILLERS),
], ids=["singly", "in groups", "in a group that must be split"])
def test_twelve_events_on_seven_counters_are_scaled_correctly(events):
    summary = guest_json(f"pmtop -j -e '{events}' -- known-loop {LOOP}")[-1]
    assert len(summary["events"]) == 12
    for cell in summary["events"].values():
        assert cell["coverage"] == pytest.approx(0.5, abs=0.06)
    cell = summary["events"]["instructions:u"]
    assert cell["count"] == pytest.approx(LOOP, rel=0.01)
    assert cell["raw"] < 0.6 * LOOP


def test_a_single_process_command_keeps_full_coverage_with_process_rows():
    events = "{instructions:u,%s}" % ",".join(FILLERS[:4])
    *intervals, summary = guest_json(
        f"pmtop -j -d 0.2 --by process -e '{events}' -- known-loop {LOOP}")
    cells = [interval["rows"][0]["events"]["instructions:u"] for interval in intervals]
    assert {cell["coverage"] for cell in cells} == {1}
    assert cells[-1]["total"] == summary["events"]["instructions:u"]["count"]
