"""Where a task's wall time goes, on this machine's kernel."""
import os
import pathlib
import time

import pytest

from support.common import (AS_USER, OWN_NAMESPACE, PMTOP, WAITS, WORK, built_with, counts, follow,
                            lines_of, needs_private, needs_root, pmtop, row_of, run)
from support.exact import rows_with, stop, stretch, switches_of
from support.why import until_asleep

pytestmark = needs_private
ON_ONE_CPU = ["taskset", "-c", max(os.sched_getaffinity(0))]
TIMES = ["user_time", "system_time", "queued-time", "blocked-time"]


def value(row, metric):
    return row["metrics"][metric]["value"]


def wait_set(*arguments, interval=1, count=1, **options):
    return pmtop("-S", "wait", "-d", interval, "-n", count, *arguments, **options)


@pytest.mark.slow
@pytest.mark.alone
@needs_root
@pytest.mark.parametrize("prefix, flags", [(AS_USER, []), ([], ["-a"])], ids=["user", "-a"])
def test_four_spinners_on_one_cpu_are_queued_three_quarters_of_the_time(spawn, prefix, flags):
    if flags and not built_with("BPF"):
        pytest.skip("built without libbpf")
    # At this priority, the machine's other tasks take next to none of their CPU.
    pids = [spawn("nice", "-n-20", *prefix, *ON_ONE_CPU, WORK, "spin", ready=True).pid
            for _ in range(4)]
    (interval,) = wait_set(*flags, interval=2, prefix=prefix)
    for pid in pids:
        row = row_of(interval, pid)
        assert value(row, "queued_percent") == pytest.approx(75, abs=3)
        assert value(row, "blocked_percent") < 1
        assert row["cause"].startswith("Queued for a CPU 7")
        assert ("preempted_by" in row) == bool(flags)
        if flags:
            blamed = {item["pid"]: item["seconds"] for item in row["preempted_by"][:3]}
            assert blamed == pytest.approx({other: 0.5 for other in pids if other != pid}, rel=0.2)


def test_each_threads_times_add_up_to_the_wall_time(spawn):
    pids = [spawn(*command, ready=True).pid for command in (
        [WAITS, "turns"], [WAITS, "pingpong"], [WAITS, "pool", 3], [WORK, "spin"],
        [WORK, "faults", 50000, 2])]
    for interval in wait_set("-H", "-p", ",".join(map(str, pids)), interval=0.5, count=3):
        assert len(interval["rows"]) == 12
        for row in interval["rows"]:
            assert sum(row["events"][name]["count"] for name in TIMES) / 1e9 == pytest.approx(
                interval["seconds"], rel=0.02), row


@pytest.mark.quiet
@pytest.mark.parametrize("prefix", [[], pytest.param(AS_USER, marks=needs_root)])
def test_a_futex_and_a_timer_in_turn_have_the_lock_first(spawn, prefix):
    work = spawn(*prefix, WAITS, "turns", ready=True)
    (interval,) = wait_set("-p", work.pid, interval=2, prefix=prefix)
    row = row_of(interval, work.pid)
    lock, sleep = row["waits"][:2]
    assert (lock["reason"], sleep["reason"], lock["approximate"]) == ("lock", "sleep", True)
    assert "futex" in lock["kernel"]
    # 200 samples leave a share of 0.75 a standard error of 0.03.
    assert lock["seconds"] / interval["seconds"] == pytest.approx(0.75, abs=0.12)
    assert row["cause"].startswith("Blocked on a lock")


@needs_root
def test_idle_threads_do_not_drown_out_the_one_on_a_mutex(spawn):
    work = spawn(WAITS, "pool", 40, ready=True)
    until_asleep(work.pid)
    (interval,) = wait_set(interval=0.3)
    row = row_of(interval, work.pid)
    lock, poll = row["waits"]
    assert (lock["reason"], lock["seconds"]) == ("lock", pytest.approx(interval["seconds"]))
    assert (poll["reason"], poll["seconds"]) == ("poll", 0)
    assert poll["idle_seconds"] == pytest.approx(41 * lock["seconds"])
    assert "100% of the time" in row["cause"] and "held-up" in row["cause"]


def test_tasks_that_never_run_are_listed_if_they_are_stuck(spawn):
    deadlocked = spawn(WAITS, "deadlock", ready=True)
    stopped = spawn(WORK, "spin", ready=True)
    asleep = spawn(WORK, "burst", 1, ready=True)
    stop(stopped.pid)
    until_asleep(deadlocked.pid)
    until_asleep(asleep.pid)
    for interval in wait_set(interval=0.1, count=4):
        assert row_of(interval, deadlocked.pid)["waits"][0]["reason"] == "lock"
        assert row_of(interval, stopped.pid)["waits"][0]["reason"] == "stopped"
        assert asleep.pid not in [row["pid"] for row in interval["rows"]]


@needs_root
def test_another_users_task_has_its_times_but_no_reason(spawn):
    work = spawn("nice", "-n-20", WAITS, "turns", ready=True)
    (interval,) = wait_set("-p", work.pid, interval=0.5, prefix=AS_USER)
    row = row_of(interval, work.pid)
    queued_ns = int(pathlib.Path(f"/proc/{work.pid}/schedstat").read_text().split()[1])
    assert value(row, "blocked_percent") > 90 - 100 * queued_ns / 1e9 / interval["seconds"]
    assert [(wait["kernel"], wait["denied"]) for wait in row["waits"]] == [(None, True)]
    assert row["cause"] is None
    row = row_of(pmtop("-S", "io", "-n1", "-d", 0.2, "-p", work.pid, prefix=AS_USER)[0], work.pid)
    assert row["events"]["write-bytes"]["status"] == "denied"


def test_switches_agree_with_proc_and_work_in_a_formula(spawn):
    work = spawn(WORK, "naps", 200, 3, ready=True)
    intervals, (switches,) = stretch(
        follow(spawn, "-e", "voluntary-switches,involuntary-switches,page-faults", "-d", 0.2,
               "-m", "hertz=voluntary-switches/duration_time*1e9", "-p", work.pid),
        [work.pid], lambda: [switches_of(work.pid, ["voluntary"])])
    rows = rows_with(intervals, "pid", work.pid)
    assert counts(rows, "voluntary-switches") == switches
    for row, interval in zip(rows, intervals):
        assert value(row, "hertz") == pytest.approx(
            counts([row], "voluntary-switches") / interval["seconds"])
    assert rows[1]["events"]["voluntary-switches"]["source"] == "proc"


@pytest.mark.quiet
def test_the_memory_set_has_the_trend_of_rss(spawn):
    work = spawn(WAITS, "grow", 32, ready=True)
    (interval,) = pmtop("-S", "memory", "-n1", "-p", work.pid)
    assert value(row_of(interval, work.pid), "rss_mib_per_second") == pytest.approx(32, rel=0.1)


@pytest.mark.quiet
def test_the_summary_of_a_command_has_its_whole_wall_time():
    summary = wait_set("--", "sleep", 0.5, count=100)[-1]
    assert summary["type"] == "summary"
    assert summary["events"]["blocked-time"]["count"] / 1e9 == pytest.approx(0.5, abs=0.05)
    assert "approximate" not in summary["events"]["blocked-time"]


@pytest.mark.parametrize("by", ["process", "thread", "command", "user", "cgroup"])
def test_a_replay_gives_what_was_printed_live(spawn, home, by):
    pids = [spawn(WAITS, *mode, ready=True).pid for mode in (["turns"], ["pool", 3])]
    live = wait_set("--by", by, "-p", ",".join(map(str, pids)), "-w", home / "r", interval=0.2,
                    count=4)
    assert all(row["waits"] for interval in live for row in interval["rows"])
    assert pmtop("-r", home / "r") == live


@needs_root
def test_the_machines_pressure_agrees_with_the_kernel(spawn):
    source = pathlib.Path("/proc/pressure/cpu")
    if run(["cat", source], status=None).returncode:
        pytest.skip("this kernel has no pressure stall information")
    for _ in range(2):
        spawn(*ON_ONE_CPU, WORK, "spin", ready=True)

    def stalled():
        return int(source.read_text().split("total=")[1].split()[0]) / 1e6

    intervals = follow(spawn, "-S", "wait")
    next(intervals)
    before, started = stalled(), time.monotonic()
    assert next(intervals)["pressure"]["cpu_percent"] == pytest.approx(
        100 * (stalled() - before) / (time.monotonic() - started), abs=5)


@needs_root
def test_with_a_tasks_outside_the_namespace_are_blamed_as_one(spawn):
    if not built_with("BPF"):
        pytest.skip("built without libbpf")
    spawn(*ON_ONE_CPU, WORK, "spin", ready=True)
    script = f"taskset -c {ON_ONE_CPU[2]} {WORK} spin >&2 & {PMTOP} -a -j -S wait -n2 -p $!"
    (row,) = [row for row in lines_of(run([*OWN_NAMESPACE, "sh", "-c", script]).stdout)[1]["rows"]
              if row["command"] == "work"]
    assert (row["preempted_by"][0]["pid"], row["preempted_by"][0]["cgroup"]) == (0, None)
    assert row["cause"].endswith("mostly behind tasks outside this PID namespace")


def test_a_tree_of_short_lived_processes_is_not_said_to_wait_for_them():
    intervals = wait_set("--", WORK, "spawn", 3000, interval=0.2, count=2)[:2]
    for (row,) in (interval["rows"] for interval in intervals):
        assert not (row["cause"] or "").startswith("Blocked")
        assert row["events"]["user_time"]["coverage"] < 0.9


@needs_root
def test_another_users_stalls_are_a_lower_bound(spawn):
    work = spawn(WAITS, "deadlock", ready=True)
    until_asleep(work.pid)
    table = run([*AS_USER, PMTOP, "-S", "wait", "-n1", "-d", 0.2, "-p", work.pid]).stdout
    assert table.splitlines()[2].split()[10:12] == [">0.0", "denied"]
