"""Rows add up to a launched tree and to a cgroup, checked against the kernel's own accounts."""
import json
import os
import shutil
import signal
import subprocess

import pytest

from support.cgroups import Cgroups, mount_of
from support.common import (AS_USER, PMTOP, WORK, built_with, counts, follow, lines_of,
                            needs_paranoid_2, needs_perf, needs_root, pmtop, run, until)
from support.exact import read_up_to_now, rows_with, run_for, stop, until_counting
from support.why import threads_of

pytestmark = needs_perf
FAULTS = ["-e", "page-faults"]
SHORT_JOBS = [WORK, "spawn", 300, WORK, "touch", 500]


def cpu_seconds(intervals, wanted=lambda row: True):
    return sum((row["cpu_percent"] or 0) / 100 * interval["seconds"]
               for interval in intervals for row in interval["rows"] if wanted(row))


@pytest.mark.parametrize("by", ["process", "command", *(
    pytest.param(by, marks=pytest.mark.slow) for by in ("thread", "user", "cgroup"))])
@pytest.mark.parametrize("prefix", [[], pytest.param(AS_USER, marks=needs_paranoid_2)],
                         ids=["root", "user"])
def test_short_jobs_are_in_the_remainder(prefix, by):
    *intervals, summary = pmtop(*FAULTS, "-d", 0.1, "--by", by, "--", *SHORT_JOBS, prefix=prefix)
    rows = [row for interval in intervals for row in interval["rows"]]
    remainders = [row for row in rows if row.get("kind") == "remainder"]
    assert counts(rows, "page-faults") == counts([summary], "page-faults") > 150000
    assert counts(remainders, "page-faults") > 100000
    # /proc gives the time of reaped children in ticks, for user and for kernel mode.
    assert cpu_seconds(intervals) == pytest.approx(summary["cpu_seconds"], abs=0.021)
    assert any("--profile --by command" in note for line in intervals for note in line["notes"])


def test_the_header_does_not_say_all_counted_above_a_remainder():
    tables = run([PMTOP, "-d", 0.1, "--by", "command", "--", *SHORT_JOBS]).stdout.split("\npmtop ")
    assert any("[remainder]" in table for table in tables)
    assert not any("all counted" in table for table in tables if "[remainder]" in table)


@pytest.mark.parametrize("workload", [["threads", 10000], ["spawn", 1500]], ids=lambda w: w[0])
def test_a_summary_has_the_cpu_time_of_getrusage_and_of_its_intervals(home, workload):
    """Counters see neither the start nor the end of a task."""
    done = run([PMTOP, "-j", "-S", "sched", "-d", 0.1, "-o", home / "out", "--", "bash", "-c",
                'TIMEFORMAT="%3U %3S"; time "$@"', "bash", WORK, *workload])
    *intervals, summary = lines_of((home / "out").read_text())
    assert sum(map(float, done.stderr.split())) <= summary["cpu_seconds"] + 0.002
    assert cpu_seconds(intervals) == pytest.approx(summary["cpu_seconds"], abs=0.021)


def measure(spawn, cgroups, name, works, *flags):
    """Lets the workloads run for a stretch that pmtop sees from end to end.

    Returns its intervals, those in which they ran throughout, and the cgroup's CPU time in it.
    """
    def pause():
        for work in works:
            stop(work.pid)
            until(lambda: {state for _, state in threads_of(work.pid).values()} <= set("TZ"))
        return cgroups.cpu_seconds(name)[0]

    before = pause()
    monitor = spawn(PMTOP, "-j", *FAULTS, "-d", 0.4, *flags)
    intervals = map(json.loads, monitor.stdout)
    until_counting(monitor.pid)
    for work in works:
        work.send_signal(signal.SIGCONT)
    first, whole = read_up_to_now(intervals), [next(intervals) for _ in range(4)]
    used = pause() - before
    rest = read_up_to_now(intervals)
    monitor.terminate()
    monitor.wait()
    return first + whole + rest, whole, used


def start_jobs(spawn, cgroups, name):
    """Returns once the process is in the cgroup."""
    jobs = spawn(*cgroups.prefix(name), WORK, "spawn", 10**9, WORK, "touch", 500)
    until(lambda: len(threads_of(jobs.pid)) > 1)
    return jobs


@needs_root
@pytest.mark.parametrize("hierarchy", [None, "cpuacct"])
def test_a_cgroups_row_has_the_cgroups_cpu_time_and_its_true_coverage(spawn, home, hierarchy):
    with Cgroups(hierarchy) as cgroups:
        jobs = start_jobs(spawn, cgroups, "db.service")
        spawn(*cgroups.prefix("calm.service"), WORK, "faults", 10000, 1, ready=True)
        intervals, whole, truth = measure(spawn, cgroups, "db.service", [jobs], "--by", "cgroup",
                                          "-w", home / "r")
    assert cpu_seconds(intervals, lambda row: row["label"] == "db.service") == pytest.approx(
        truth, rel=0.05)
    for interval in whole:
        cells = {row["label"]: row["events"]["page-faults"] for row in interval["rows"]}
        assert cells["db.service"]["coverage"] < 0.5 and cells["db.service"]["approximate"]
        assert cells["calm.service"]["coverage"] > 0.8
    assert pmtop("-r", home / "r")[:len(intervals)] == intervals


@needs_root
@pytest.mark.parametrize("by", ["process", "command", "cgroup"])
def test_rows_add_up_to_the_cgroup_of_g_and_those_below_it(spawn, by):
    with Cgroups(None) as cgroups:
        works = [spawn(*cgroups.prefix(""), WORK, "faults", 50000, 1, ready=True),
                 start_jobs(spawn, cgroups, "a/b")]
        intervals, whole, truth = measure(spawn, cgroups, "", works, "--by", by, "-G", cgroups.top)
    assert cpu_seconds(intervals) == pytest.approx(truth, rel=0.05)
    remainders = [row for row in whole[0]["rows"] if row.get("kind") == "remainder"]
    assert [row["events"]["page-faults"]["status"] for row in remainders] == (
        [] if by == "cgroup" else ["unseen"])


@needs_root
@pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=pytest.mark.skipif(
    not built_with("BPF"), reason="built without libbpf"))])
def test_a_cgroups_memory_counts_shared_pages_once_and_a_sum_is_marked(spawn, home, flags):
    v1 = mount_of("memory")
    if not v1 and "memory" not in (mount_of(None) / "cgroup.subtree_control").read_text():
        pytest.skip("new cgroups get no memory controller here")
    shutil.copy(WORK, home / "sharer")
    with Cgroups(None, *["memory"] * bool(v1)) as cgroups:
        work = spawn(*cgroups.prefix(""), home / "sharer", "share", 5, stdin=subprocess.DEVNULL)
        for _ in range(5):
            work.stdout.readline()
        (own,), (summed,) = (
            pmtop(*flags, "-n1", "-d", 0.1, "--by", by, "-G", cgroups.top)[0]["rows"][:1]
            for by in ("cgroup", "command"))
        table = run([PMTOP, *flags, "-n1", "-d", 0.1, "--by", "command", "--filter", "sharer"])
    assert 32 << 20 <= own["rss_bytes"] < 40 << 20 and "rss_approximate" not in own
    assert 32 << 20 <= own["memory_bytes"] < 48 << 20
    assert summed["rss_bytes"] > 160 << 20 and summed["rss_approximate"]
    assert table.stdout.splitlines()[-1].startswith("<16")


def test_threads_that_come_and_go_between_refreshes_are_noted(spawn):
    work = spawn(WORK, "churn", 20000, ready=True)
    (interval,) = pmtop("-H", "-n1", "-p", work.pid)
    assert interval["unseen_cpu_seconds"] > 0.01


def cpu_by_cgroup(cgroups, *flags):
    rows = pmtop("--by", "cgroup", "-n1", "-d", 0.5, *flags)[0]["rows"]
    return {row["cgroup"][len(cgroups.top):]: row["cpu_percent"] for row in rows
            if row["cgroup"].startswith(cgroups.top) and row["cpu_percent"] > 5}


@needs_root
def test_a_process_whose_threads_are_in_other_cgroups_is_in_one_row(spawn):
    """libvirt lays a virtual machine out so."""
    work = spawn(WORK, "split", 1, 0, ready=True)
    (thread,) = set(os.listdir(f"/proc/{work.pid}/task")) - {str(work.pid)}
    with Cgroups("cpuacct") as cgroups:
        cgroups.move(work.pid, "vm/emulator")
        cgroups.make("vm/vcpu0")
        (cgroups.folders("vm/vcpu0")[0] / "tasks").write_text(thread)
        for flags in [], ["-G", cgroups.top]:
            assert list(cpu_by_cgroup(cgroups, *flags)) == ["/vm/emulator"]


@needs_root
def test_a_container_in_v1_is_not_counted_again_in_its_runtimes_v2_cgroup(spawn):
    container = "docker/" + "a" * 64
    with Cgroups(None) as v2, Cgroups("cpuacct") as v1:
        spawn(*v2.prefix("containerd.service"), WORK, "naps", 10, 1, ready=True)
        spawn(*v2.prefix("containerd.service"), *v1.prefix(container), WORK, "spin", ready=True)
        assert list(cpu_by_cgroup(v1)) == [f"/{container}"] and not cpu_by_cgroup(v2)


@needs_root
def test_g_uses_the_hierarchy_that_has_the_tasks(spawn):
    with Cgroups(None) as v2, Cgroups("cpuacct", top=v2.top) as v1:
        v2.make("a")
        spawn(*v1.prefix("a"), WORK, "spin", ready=True)
        assert list(cpu_by_cgroup(v1, "-G", v1.top)) == ["/a"]


@needs_root
def test_the_cpu_time_of_a_cgroup_that_was_made_again_is_a_lower_bound(spawn):
    with Cgroups(None) as cgroups:
        work = spawn(*cgroups.prefix("r.service"), WORK, "spin", ready=True)
        monitor = spawn(PMTOP, "-j", "--by", "cgroup", "--filter", "r.service", "-n2")
        monitor.stdout.readline()
        stop(monitor.pid)  # so that all of this falls in one interval
        stop(work.pid)
        cgroups.move(work.pid, "")
        cgroups.remove("r.service")
        cgroups.move(work.pid, "r.service")
        run_for(work.pid, 0.02)
        monitor.send_signal(signal.SIGCONT)
        interval = json.loads(monitor.stdout.readline())
        used, _ = cgroups.cpu_seconds("r.service")
    (row,) = interval["rows"]
    assert row["cpu_approximate"] and cpu_seconds([interval]) >= used > 0.02


@needs_root
@pytest.mark.parametrize("flags", [["-u", "root"], ["--filter", "work"]], ids=" ".join)
def test_some_of_a_cgroups_tasks_are_a_lower_bound_if_time_went_unseen(spawn, home, flags):
    with Cgroups(None) as cgroups:
        start_jobs(spawn, cgroups, "db.service")
        spawn(*cgroups.prefix("calm.service"), WORK, "naps", 100, 1, ready=True)
        spawn(*cgroups.prefix("calm.service"), *AS_USER, "sh", "-c",
              "echo ready; while :; do :; done", ready=True)
        intervals = pmtop(*FAULTS, "--by", "cgroup", "-n1", "-d", 0.5, "-w", home / "r", *flags)
    assert pmtop("-r", home / "r") == intervals
    marks = {row["label"]: "cpu_approximate" in row for row in intervals[0]["rows"]}
    assert (marks["db.service"], marks["calm.service"]) == (True, False)


@needs_root
def test_a_total_goes_on_when_a_process_returns_to_the_cgroup(spawn):
    with Cgroups(None) as cgroups:
        work = spawn(*cgroups.prefix("in"), WORK, "faults", 5000, 1, ready=True)
        intervals = follow(spawn, *FAULTS, "-d", 0.1, "-G", cgroups.path("in"))
        lines = []
        for place, listed in (None, True), ("out", False), ("in", True):
            place and cgroups.move(work.pid, place)
            lines += read_up_to_now(intervals) + [next(intervals) for _ in range(3)]
            assert bool(rows_with(lines[-1:], "pid", work.pid)) == listed
    totals = [row["events"]["page-faults"].get("total") for line in lines for row in line["rows"]
              if row["pid"] == work.pid]
    totals = [total for total in totals if total is not None]
    assert totals == sorted(totals) and len(totals) > 5
