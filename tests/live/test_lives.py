"""Each event in a task's life, in each kind of row: nothing reads a false 0, no total falls."""
import json
import signal
import subprocess

import pytest

from support.common import (AS_USER, PMTOP, WORK, built_with, counts, follow, lines_of,
                            needs_paranoid_2, needs_root, pmtop, run)
from support.exact import faults_of as faults_so_far, read_up_to_now
from support.terminal import Terminal
from support.why import until_asleep

pytestmark = needs_root
needs_bpf = pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
MODES = [[], ["-H"], *(pytest.param(flags, marks=needs_bpf) for flags in (["-a"], ["-a", "-H"]))]
FAULTS = ["-e", "page-faults"]


def faults_of(row):
    return row["events"]["page-faults"]


def is_marked(row):
    return row["partial"] or faults_of(row).get("approximate") or faults_of(row)["count"] is None


@pytest.mark.parametrize("flags", MODES, ids=" ".join)
@pytest.mark.parametrize("event", ["exec-leader", "exec-thread", "exec-new-thread", "leader-exits",
                                   "leader-exits-exec"])
def test_counting_goes_on(spawn, flags, event):
    work = spawn(WORK, event, ready=True)
    intervals = follow(spawn, *FAULTS, *flags, "-d", 0.1, "-p", work.pid)
    next(intervals)
    seen = []
    for _ in range(2):
        work.send_signal(signal.SIGUSR1)
        assert work.stdout.readline() == "ready\n"
        # Counters are opened after the refresh that finds a thread, and before the next.
        seen += read_up_to_now(intervals) + [next(intervals)]
    work.send_signal(signal.SIGUSR1)
    # The kernel frees its memory before it is a zombie.
    exiting = [row for interval in intervals for row in interval["rows"]]
    rows = [row for interval in seen for row in interval["rows"]] + exiting
    # Thread rows start at the refresh that finds the thread.
    assert (14000 if flags == ["-H"] else 20000) <= counts(rows, "page-faults") < 20500
    assert counts(rows, "page-faults") >= 20000 or any(map(is_marked, rows))
    totals = {}
    for row in rows:
        key = row.get("tid")
        assert row["cpu_percent"] is None or row["cpu_percent"] < 105
        assert row["exited"] or row in exiting or (row["rss_bytes"] > 0 and row["state"] != "Z")
        assert faults_of(row)["status"] != "idle" or not row["cpu_percent"]
        assert faults_of(row).get("total", 1 << 60) >= totals.get(key, 0)
        totals[key] = 0 if row["exited"] else faults_of(row).get("total", totals.get(key, 0))


def test_a_thread_that_is_on_a_cpu_while_its_counters_are_replaced_is_marked(spawn):
    """Its clock stands still between two ticks, as if it had done nothing."""
    shell = spawn("nice", "-n-20", "sh", "-c", f"echo ready; read x; exec {WORK} touch 100000",
                  stdin=subprocess.PIPE, ready=True)
    until_asleep(shell.pid)
    intervals = follow(spawn, *FAULTS, "-H", "-d", 0.05, "-p", shell.pid)
    next(intervals)
    before = faults_so_far(shell.pid)
    shell.stdin.close()
    rows = [row for interval in intervals for row in interval["rows"]]
    # The kernel takes a few for it in the exec, which only its account has.
    assert any(map(is_marked, rows)) or counts(rows, "page-faults") == pytest.approx(
        faults_so_far(shell.pid) - before, abs=8)


def test_a_process_whose_leader_has_exited_keeps_its_command_line_and_memory(spawn):
    work = spawn(WORK, "leader-exits", ready=True)
    work.send_signal(signal.SIGUSR1)
    work.stdout.readline()
    for flags in [], ["-H"]:
        (row,) = pmtop("-n1", "-d", 0.05, "-c", "-p", work.pid, *flags)[0]["rows"]
        assert row["cmdline"] == f"{WORK} leader-exits" and row["rss_bytes"] > 0


@needs_bpf
@pytest.mark.parametrize("flags", [[], ["-H"]])
def test_zombies_keep_their_totals_and_are_recorded_once(home, flags):
    live = run([PMTOP, "-a", "-j", *FAULTS, *flags, "--sticky", "--filter", "job", "-d", 0.05, "-w",
                home / "r", "--", WORK, "zombies", 300]).stdout
    rows = lines_of(live)[-2]["rows"]
    assert len(rows) == len({row["pid"] for row in rows}) == 300
    assert all(faults_of(row)["total"] >= 200 for row in rows)
    assert run([PMTOP, "-j", "-r", home / "r"]).stdout == live
    assert run(["zstd", "-dc", home / "r"]).stdout.count('"command":"job"') < 400


@needs_paranoid_2
def test_the_cpu_time_of_a_process_that_exits_uncounted_is_not_0_in_its_group(spawn):
    spinner = spawn(WORK, "spin", ready=True)
    flags = ["-j", "-n2", "-d", 0.4, "--by", "command", "--filter", "work"]
    for others in 0, 1:
        monitor = spawn(*AS_USER, PMTOP, *flags)
        monitor.stdout.readline()
        spinner.kill()
        spinner.wait()
        (row,) = json.loads(monitor.stdout.readline())["rows"]
        assert row["cpu_approximate"] if others else row["cpu_percent"] is None
        spinner = spawn(WORK, "spin", ready=True)
        spawn(WORK, "naps", 100, 1, ready=True)


def test_a_long_command_line_in_many_threads_does_not_end_a_recording(spawn, home):
    work = spawn(WORK, "naps", 20, 700, "x" * 120000, ready=True)
    run([PMTOP, "-H", "-n3", "-d", 0.1, "-p", work.pid, "-w", home / "r", "-o", "/dev/null"])
    intervals = pmtop("-r", home / "r", "-c")
    assert [len(interval["rows"]) for interval in intervals] == [701] * 3
    cmdline = intervals[0]["rows"][0]["cmdline"]
    assert cmdline.startswith(f"{WORK} naps 20 700 xxx") and cmdline.endswith("x...")


def test_a_groups_total_outlasts_other_views_and_a_step_back(spawn, home):
    gone, stays = (spawn(WORK, "last", pages, ready=True) for pages in (30000, 1))
    with Terminal(PMTOP, *FAULTS, "-d", 0.05, "--by", "command", "--filter", "work", "-w",
                  home / "r", height=50) as terminal:
        terminal.wait(" ran, ")
        gone.send_signal(signal.SIGUSR1)
        gone.wait()
        for heading in " USER", " CGROUP", " PID", " TASKS":
            terminal.send("g").wait(heading)
            terminal.pump(0.2)
        terminal.send("\r").wait(" 30.0k")
        terminal.wait(lambda: len(pmtop("-r", home / "r")) > 80)
    with Terminal(PMTOP, "-r", home / "r", "--from", "100%", "--filter", "work") as terminal:
        terminal.wait("work")
        terminal.send("[\r").wait(" 30.0k")
    assert stays.poll() is None
