"""What -a does to the PMU at a context switch, and that reading less loses no count."""
import pytest

from support.common import counts
from support.x86 import TOLERANCE, Guest


def test_counters_are_read_only_at_a_switch_between_rows():
    cases = [("pingpong", ""), ("forked-pingpong", "--by cgroup"),
             ("pingpong", "-H"), ("forked-pingpong", "")]
    guest = Guest("sapphirerapids", """
        counts() { echo $(cat /proc/pmu-accesses) $(sed -n 's/^ctxt//p' /proc/stat); }
    """ + "".join(f"""
        work timed 3000 {mode} >out & work=$!
        pmtop -a -j -d 0.5 -e instructions,cycles {flags} >first & ours=$!
        until [ -s first ]; do sleep 0.1; done
        counts; kill -USR1 $work; wait $work; counts
        kill $ours; wait $ours || true; rm first; section""" for mode, flags in cases))
    marks = [[*map(int, text.split()[:4])] for text in guest.sections[:len(cases)]]
    each = [(accesses - accessed) / (switches - switched)
            for accessed, switched, accesses, switches in marks]
    assert each == pytest.approx([0, 0, 2, 2], abs=0.1)


@pytest.mark.parametrize("cpu", ["zen4", "alderlake"])
def test_cgroups_get_their_own_counts_when_a_task_moves(cpu):
    """Four tasks share a CPU, so a task often runs after another of its own cgroup."""
    guest = Guest(cpu, """
        top=/sys/fs/cgroup; mkdir $top/a $top/b
        taskset 1 memory 60 & echo $! >$top/b/cgroup.procs
        for _ in 1 2 3; do taskset 1 compute 60 & echo $! >$top/a/cgroup.procs; done
        mover=$!; sleep 0.5
        pmtop -a -j -n 3 -S ipc --by cgroup | (
            lines 1; sleep 0.5; kill -STOP $mover; sleep 0.1
            echo $mover >$top/b/cgroup.procs; cat)""")
    assert len(guest.reports[0]) == 3
    for interval in guest.reports[0]:
        rows = {row.get("cgroup"): row for row in interval["rows"]}
        for path, workload in ("/a", "compute"), ("/b", "memory"):
            assert rows[path]["metrics"]["ipc"]["value"] == guest.truth.metric(workload, "ipc")
            seconds = rows[path]["cpu_percent"] / 100 * interval["seconds"]
            assert counts([rows[path]], "instructions") == pytest.approx(
                guest.truth.rate(workload, "instructions") * seconds, rel=TOLERANCE)
    assert [row["tasks"] for row in guest.reports[0][0]["rows"] if row["cgroup"] == "/a"] == [3]


def test_threads_that_take_turns_lose_no_count():
    guest = Guest("zen4", "compute 60 3 & memory 60 2 & sleep 0.5; pmtop -a -j -n 2 -S ipc")
    assert [guest.truth.faults_in(interval, 2) for interval in guest.reports[0]] == [[], []]
