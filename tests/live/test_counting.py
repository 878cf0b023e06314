"""Workloads of known rate, on this machine's kernel."""
import os
import pathlib
import re
import shutil
import signal
import subprocess

import pytest

from support.common import (AS_USER, CROWD, PMTOP, WORK, counts, follow, lines_of, need,
                            needs_paranoid_2, needs_perf, needs_root, open_files, perf_counts,
                            pmtop, row_of, run, until)
from support.exact import faults_of, read_up_to_now, rows_with, stretch, switches_of
from support.why import until_asleep

pytestmark = needs_perf
FAULTS = ["-e", "page-faults", "-d", 0.5]
QUICK = ["-e", "page-faults", "-d", 0.2]


@pytest.mark.parametrize("workload", [("faults", 20000, 4), ("churn", 20000)])
def test_every_thread_is_counted_once(spawn, workload):
    work = spawn(WORK, *workload, ready=True)
    intervals, (faults,) = stretch(follow(spawn, *QUICK, "-p", work.pid), [work.pid],
                                   lambda: [faults_of(work.pid)])
    cells = [interval["rows"][0]["events"]["page-faults"] for interval in intervals]
    assert sum(cell["count"] for cell in cells) == pytest.approx(faults, rel=0.005)
    assert cells[-1]["total"] - cells[0]["total"] == sum(cell["count"] for cell in cells[1:])
    assert not any("approximate" in cell for cell in cells)


def test_each_thread_row_has_its_own_count(spawn):
    work = spawn(WORK, "faults", 20000, 4, ready=True)
    tids = sorted(map(int, os.listdir(f"/proc/{work.pid}/task")))
    intervals, faults = stretch(follow(spawn, *QUICK, "-H", "-p", work.pid), [work.pid],
                                lambda: [faults_of(work.pid, tid) for tid in tids])
    assert [counts(rows_with(intervals, "tid", tid), "page-faults") for tid in tids] == faults
    assert len(faults) == 5 and faults[0] == 0 < min(faults[1:])


@pytest.mark.parametrize("mode, exits", [("burst", False), ("last", True)])
def test_a_sleeping_tasks_burst_is_counted_in_full(spawn, mode, exits):
    work = spawn(WORK, mode, 10000, ready=True)
    until_asleep(work.pid)
    intervals = follow(spawn, *QUICK, "-p", work.pid)
    assert next(intervals)["rows"][0]["events"]["page-faults"]["status"] == "idle"
    work.send_signal(signal.SIGUSR1)
    if not exits:
        assert work.stdout.readline() == "ready\n"
        until_asleep(work.pid)
        intervals = read_up_to_now(intervals) + [next(intervals)]
    rows = [interval["rows"][0] for interval in intervals]
    assert sum(row["events"]["page-faults"]["count"] for row in rows) == pytest.approx(
        10000, rel=0.03)
    assert rows[-1]["exited"] == exits


def test_a_sleeping_threads_burst_is_counted_beside_a_busy_thread(spawn):
    work = spawn(WORK, "one-busy", 3000, ready=True)
    intervals = follow(spawn, *QUICK, "-p", work.pid)
    for _ in range(4):
        next(intervals)
    work.send_signal(signal.SIGUSR1)
    assert work.stdout.readline() == "ready\n"
    found = [interval["rows"][0]["events"]["page-faults"]["count"]
             for interval in read_up_to_now(intervals) + [next(intervals), next(intervals)]]
    assert sum(found[:-2]) == pytest.approx(3000, rel=0.03) and found[-2:] == [0, 0]


def test_a_parent_and_its_child_are_each_counted_once(spawn):
    parent = spawn(WORK, "family", 10000, 30000, ready=True)
    intervals = follow(spawn, *FAULTS, "--filter", "work")
    next(intervals)
    parent.send_signal(signal.SIGUSR1)
    until(pathlib.Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text)
    first = next(interval for interval in read_up_to_now(intervals)
                 if rows_with([interval], "ppid", parent.pid))
    (child,) = [row for row in first["rows"] if row["ppid"] == parent.pid]
    assert child["events"]["page-faults"]["status"] == "pending" and first["uncounted"] == 1
    pids = [parent.pid, child["pid"]]
    later, faults = stretch(intervals, pids, lambda: [faults_of(pid) for pid in pids])
    assert [counts(rows_with(later, "pid", pid), "page-faults") for pid in pids] == faults


@needs_root
def test_tasks_beyond_the_descriptor_limit_are_reported_as_left_out(spawn):
    spawn(CROWD, 60, 1, 100, ready=True)
    limited = ["prlimit", "--nofile=48:48"]
    for interval in pmtop("-S", "sched", "-n", 2, "-d", 0.3, "--filter", "crowd", prefix=limited):
        found = [row["events"]["page-faults"]["status"] for row in interval["rows"]]
        assert found.count("ok") >= 4
        assert found.count("over-budget") == interval["uncounted"] == 60 - found.count("ok")
    text = run([*limited, PMTOP, "-S", "sched", "-n1", "-d", 0.3]).stdout
    assert re.search(r"\d+ left out: .*ulimit", text) and "no-fd" in text
    raised = pmtop("-n", 1, "-d", 0.3, prefix=["prlimit", "--nofile=48:4096"])
    assert raised[0]["uncounted"] == 0


@needs_paranoid_2
def test_proc_files_stay_open_while_their_tasks_run_and_counters_come_first(spawn):
    def kept():
        return sum(target.endswith("/sched") for target in open_files(process.pid))

    crowd = spawn(*AS_USER, CROWD, 60, 1, 100, ready=True)
    flags = ["-S", "sched", "-d", 0.25, "--filter", "crowd"]
    # Two events on each, and what pmtop keeps spare, leave few over.
    for interval in pmtop(*flags, "-n", 3, prefix=["prlimit", "--nofile=160:160", *AS_USER])[1:]:
        assert interval["uncounted"] == 0
        assert {row["events"]["context-switches"]["status"] for row in interval["rows"]} == {"ok"}
    process = spawn(*AS_USER, PMTOP, "-j", *flags, stdout=subprocess.DEVNULL)
    until(lambda: kept() >= 60)
    for pid in pathlib.Path(f"/proc/{crowd.pid}/task/{crowd.pid}/children").read_text().split():
        os.kill(int(pid), signal.SIGSTOP)
    until(lambda: kept() == 0)


@needs_paranoid_2
def test_an_ordinary_user_counts_only_their_own_tasks(spawn):
    steady = spawn(*AS_USER, WORK, "naps", 100, 3, ready=True)
    churning = spawn(*AS_USER, WORK, "churn", 20000, ready=True)
    foreign = spawn(WORK, "burst", 1, ready=True)
    intervals, (switches, faults) = stretch(
        follow(spawn, "-S", "sched", "-d", 0.2, "--idle", prefix=AS_USER),
        [steady.pid, churning.pid], lambda: [switches_of(steady.pid), faults_of(churning.pid)])
    intervals = [interval for interval in intervals
                 if any(row_of(interval, work.pid)["cpu_percent"] for work in (steady, churning))]
    events = row_of(intervals[1], steady.pid)["events"]
    assert events["page-faults"]["scope"] == "user"
    assert " user only " in run([*AS_USER, PMTOP, "-n1", "-d", 0.05, "-e", "cs:k"]).stdout
    assert events["context-switches"]["source"] == "proc"
    assert "approximate" not in events["context-switches"]
    assert counts(rows_with(intervals, "pid", steady.pid), "context-switches") == switches
    assert counts(rows_with(intervals, "pid", churning.pid), "page-faults") == pytest.approx(
        faults, rel=0.03)
    bound = row_of(intervals[1], churning.pid)["events"]["context-switches"]
    assert bound["approximate"] and "lower bound" in bound["reason"]
    assert {cell["status"] for cell in row_of(intervals[1], foreign.pid)["events"].values()} == {
        "denied"}


@needs_paranoid_2
def test_a_setuid_exec_is_never_a_false_zero(spawn, home):
    shutil.copy(WORK, home / "setuid")
    (home / "setuid").chmod(0o4755)
    shell = spawn(*AS_USER, "sh", "-c", f"echo ready; read x; exec {home}/setuid faults 20000 1",
                  stdin=-1, ready=True)
    intervals = follow(spawn, *FAULTS, "-p", shell.pid)
    next(intervals)
    shell.stdin.close()
    assert shell.stdout.readline() == "ready\n"
    hit = rows_with(read_up_to_now(intervals), "command", "setuid")[0]
    cell = hit["events"]["page-faults"]
    assert cell["status"] == "lost" or cell.get("approximate")
    later, (faults,) = stretch(intervals, [shell.pid], lambda: [faults_of(shell.pid)])
    assert counts(rows_with(later, "pid", shell.pid), "page-faults") == faults


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_control_characters_in_a_name_are_replaced(spawn, home, locale, monkeypatch):
    shutil.copy(WORK, home / "a) \x1b[2J\n\"é")
    work = spawn(home / "a) \x1b[2J\n\"é", "spin", ready=True)
    monkeypatch.setenv("LC_ALL", locale)
    (row,) = pmtop("-n1", "-d", 0.1, "-c", "-p", work.pid)[0]["rows"]
    assert row["command"] == "a) ?[2J?\"é" and row["cmdline"].endswith("\"é spin")
    assert "\x1b" not in run([PMTOP, "-n1", "-d", 0.1, "-c", "-p", work.pid]).stdout


def test_physical_counters_agree_with_perf_stat():
    need("perf")
    names = ["cycles:u", "instructions:u", "branch-misses:u", "cache-misses:u"]
    command = ["-e", "{%s}" % ",".join(names), "--", WORK, "chase", 20_000_000]
    theirs = perf_counts(run(["perf", "stat", "-x,", *command], status=None).stderr)
    if not all(theirs.get(name) for name in names):
        pytest.skip("perf stat counts no cycles, instructions and misses on this machine")
    summary = lines_of(run([PMTOP, "-j", *command]).stdout)[-1]
    for name, tolerance in zip(names, [0.25, 0.001, 0.1, 0.25]):
        assert summary["events"][name]["count"] == pytest.approx(theirs[name], rel=tolerance)
    assert summary["metrics"]["ipc"]["value"] == pytest.approx(
        theirs["instructions:u"] / theirs["cycles:u"], rel=0.25)
