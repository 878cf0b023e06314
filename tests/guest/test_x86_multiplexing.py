"""Sharing the counters: with the scheduler, the NMI watchdog and other programs."""
import pytest

from support.common import counts
from support.x86 import Guest, coverage, workload_rows

FOUR = "-e '{branches,branch-misses,cache-references,cache-misses}'"
WITH_CYCLES = "-e '{cycles,branches,branch-misses,cache-references,cache-misses}'"
# No -p, so that pmtop counts itself too. Those counters must not disturb its trial runs.
ALL_TASKS = "-j -d 0.5"
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"


def coverages(intervals):
    return [coverage(workload_rows(interval)[0]) for interval in intervals]


@pytest.mark.parametrize("tasks", [2, 4])
def test_whole_machine_rotation_is_out_of_step_with_the_scheduler(tasks):
    guest = Guest("skylake", f"""
        for _ in $(seq {tasks // 2}); do compute 9 & memory 9 & done
        pmtop -a -j -S topdown -n 2""")
    for interval in guest.reports[0]:
        assert not guest.truth.faults_in(interval, tasks)
        assert min(map(coverage, workload_rows(interval))) > 0.3


def test_the_rotation_changes_when_tasks_fall_into_step_with_it():
    guest = Guest("skylake", "for _ in $(seq 7); do memory 9 & done; pmtop -a -j -S topdown -n 3")
    assert not guest.truth.faults_in(guest.reports[0][-1], 7)


def test_a_change_of_set_plans_as_a_fresh_start_does():
    guest = Guest("skylake", """
        compute 9 & pmtop -j -S topdown -n 1 -d 0.5; section
        pmtop -j -S tlb -n 3 -d 0.5 & sleep 0.2; kill -USR1 $!; wait $!""")
    (fresh,), (*_, changed) = guest.reports
    assert changed["set"] == "topdown"
    assert coverages([changed]) == pytest.approx(coverages([fresh]), abs=0.03)
    assert not changed["notes"]


@pytest.mark.parametrize("flags, pinned", [("", ""), ("", "pinned"), ("-a", "pinned")])
def test_split_groups_are_rejoined_when_another_program_ends(flags, pinned):
    guest = Guest("skylake", f"""
        compute 9 & holder=$(hold 2 9 {pinned})
        pmtop {flags} {ALL_TASKS} {FOUR} -n 4 | (lines 1; kill $holder; cat)""")
    first, *_, last = intervals = guest.reports[0]
    assert not guest.truth.faults_in(first, 1) + guest.truth.faults_in(last, 1)
    assert coverages([first])[0] < 0.6 and coverages([last])[0] > 0.999
    assert "another program" in workload_rows(first)[0]["events"]["branches"]["reason"]
    assert "Another program" in first["notes"][0] and not last["notes"]
    assert counts(workload_rows(last), "branches", "total") == sum(
        counts(workload_rows(interval), "branches") for interval in intervals)


def test_groups_make_way_for_a_program_that_starts_later():
    guest = Guest("skylake", f"""
        compute 9 & pmtop {ALL_TASKS} {FOUR} -n 5 | (lines 1; hold 2 9 >/dev/null; cat)""")
    _, _, starved, _, last = guest.reports[0]
    assert "another program's CPU-wide" in workload_rows(starved)[0]["events"]["branches"]["reason"]
    assert not guest.truth.faults_in(last, 1)


@pytest.mark.parametrize("flags", ["", "-a"])
def test_counts_stay_right_as_the_watchdog_is_turned_on_and_off(flags):
    guest = Guest("skylake", f"""
        compute 9 & pmtop {flags} {ALL_TASKS} {WITH_CYCLES} -n 7 |
            (lines 1; echo 1 >{WATCHDOG}; lines 3; echo 0 >{WATCHDOG}; cat)""", "--watchdog", 0)
    # Each change takes two intervals: one to notice it, and a partial one as counters reopen.
    before, _, _, during, _, _, after = guest.reports[0]
    assert not any(workload_rows(each)[0]["partial"] for each in (before, during, after))
    assert [guest.truth.faults_in(each, 1) for each in (before, during, after)] == [[], [], []]
    assert coverages([before, during, after]) == pytest.approx([1, 0.5, 1], abs=0.1)
    assert not during["notes"]


def test_a_launched_tree_is_planned_again_and_loses_nothing():
    events = WITH_CYCLES + ",page-faults,task-clock"
    guest = Guest("skylake", f"""
        pmtop -j {events} -d 0.5 -- sh -c 'compute 1 2 & compute 1; compute 1; wait' |
            (lines 1; echo 1 >{WATCHDOG}; cat)""", "--watchdog", 0)
    *intervals, summary = guest.reports[0]
    assert not guest.truth.faults(summary, workload="compute")
    assert coverage(intervals[-2]["rows"][0]) == pytest.approx(0.5, abs=0.1)
    assert counts([summary], "task-clock") == pytest.approx(summary["seconds"] * 1e9, rel=0.01)


def test_a_program_that_holds_every_counter_is_named():
    guest = Guest("zen4", """
        pmtop doctor; section
        compute 9 & hold 6 9 >/dev/null; pmtop -j -n 1 -d 0.3; section
        pmtop doctor; section
        pmtop -a -j -n 1 -d 0.6""")
    free, _, held, _ = guest.sections
    assert "ok  other programs" in free and "CPU-wide events hold 5 hardware counters" in held
    for cell in workload_rows(guest.reports[1][0])[0]["events"].values():
        assert cell["count"] is None and "another program's CPU-wide" in cell["reason"]
    assert not guest.truth.faults_in(guest.reports[3][0], 1), "-a takes turns with it"
