"""--syscalls: counted by BPF as strace -c counts them, and sampled without privilege."""
import csv
import io
import itertools
import os
import platform
import shutil
import signal
import subprocess

import pytest

from support.calls import (CALLS, added_up, await_sleep, capable_pmtop, named, needs_bpf, rows_of,
                           watch_work)
from support.common import (AS_USER, PMTOP, SOURCE, follow, lines_of, need, needs_root, open_files,
                            pmtop, row_of, run, until)

pytestmark = needs_root


def counted(row):
    return {item["name"]: (item["calls"], item["errors"]) for item in row["syscalls"]}


def traced(home, *command):
    run(["strace", "-c", "-f", "-U", "name,calls,errors", "-o", home / "strace", *command],
        cwd=home)
    lines = [line.split() + [0] for line in (home / "strace").read_text().splitlines()[2:-2]]
    return {words[0]: (int(words[1]), int(words[2])) for words in lines}


@needs_bpf
@pytest.mark.parametrize("command, racy", [
    # Threads that meet need a futex or not.
    ([CALLS, "mixture", 30], {"futex"}),
    (["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=2000", "status=none"], set()),
    (["find", SOURCE / "include", "-name", "none"], set()),
    # Two SIGCHLDs may arrive as one. The FIFO keeps the first from restarting a later fork.
    (["sh", "-c", "echo a b <fifo | tr a-z A-Z | wc -c 3>fifo; ls /none; true"],
     {"rt_sigreturn", "wait4"}),
], ids=["workload", "dd", "find", "pipeline"])
def test_counts_and_errors_are_those_of_strace(command, racy, home):
    need("strace")
    os.mkfifo(home / "fifo")
    *intervals, summary = pmtop("--syscalls", "-d", 0.05, "--", *command, cwd=home)
    ours, theirs = counted(summary), traced(home, *command)
    assert len(theirs) > 15 and summary["syscalls_accuracy"] == {"status": "ok", "source": "bpf"}
    assert ({name: ours[name] for name in ours.keys() - racy} ==
            {name: theirs[name] for name in theirs.keys() - racy})
    assert added_up(rows_of(intervals), "calls") == added_up([summary], "calls")
    times = [item["seconds"] for item in summary["syscalls"]]
    assert times == sorted(times, reverse=True)


@needs_bpf
@pytest.mark.parametrize("flags", [["--by", "process"], ["-H"], ["--by", "command"], ["-a"],
                                   ["--by", "process", "--total"]], ids=" ".join)
def test_the_rows_of_a_tree_have_its_short_lived_tasks(flags):
    *intervals, summary = pmtop("--syscalls", "-d", 0.05, *flags, "--", CALLS, "mixture", 30)
    for calls in added_up(rows_of(intervals), "calls"), added_up([summary], "calls"):
        assert (calls["getpgid"], calls["getppid"]) == (210, 1500)


@needs_bpf
@pytest.mark.slow
def test_more_processes_in_an_interval_than_the_map_would_hold():
    *_, summary = pmtop("--syscalls", "-d", 600, "--", CALLS, "mixture", 25000)
    assert counted(summary)["getpgid"] == (175000, 175000)
    assert summary["syscalls_accuracy"]["status"] == "ok"


@needs_bpf
@pytest.mark.slow
def test_a_full_map_is_marked():
    """The command holds pmtop up, so that nothing is taken out of the map."""
    *_, summary = pmtop("--syscalls", "-d", 600, "--", "sh", "-c",
                        f"kill -STOP $PPID; {CALLS} mixture 25000; kill -CONT $PPID")
    assert 0 < counted(summary)["getpgid"][0] < 175000
    assert named(summary)["getpgid"]["bound"] == "lower"
    assert summary["syscalls_accuracy"]["status"] == "lower-bound"


@needs_bpf
def test_each_thread_of_a_running_process_has_its_own(spawn):
    work = spawn(CALLS, "threads", ready=True, stdin=subprocess.PIPE)
    rows = rows_of(watch_work(spawn, work, [PMTOP], "--syscalls", "-H"))
    tids = sorted({row["tid"] for row in rows})
    assert [added_up([row for row in rows if row["tid"] == tid], "calls")["getppid"]
            for tid in tids] == [0, 100, 200, 300]


@needs_bpf
def test_a_thread_that_calls_exec_is_still_counted():
    *_, summary = pmtop("--syscalls", "-H", "--", CALLS, "exec", CALLS, "mixture", 1)
    assert (counted(summary)["execve"], counted(summary)["getppid"]) == ((2, 0), (1500, 0))


@needs_bpf
def test_unknown_and_32_bit_calls_are_not_misnamed():
    if run([CALLS, "odd"], status=None).returncode:
        pytest.skip("this kernel runs no 32-bit calls")
    calls = counted(pmtop("--syscalls", "--", CALLS, "odd")[-1])
    assert calls["syscall_999"] == (3, 3) and "writev" not in calls
    assert ("compat_getpid" in calls) == (platform.machine() == "x86_64")


@needs_bpf
def test_time_is_that_of_the_sleeps():
    done = run([PMTOP, "-j", "--syscalls", "-d", 0.07, "--", CALLS, "naps", 3, 100])
    *intervals, summary = lines_of(done.stdout)
    sleeps = named(summary)["clock_nanosleep"]
    assert sleeps["calls"] == 3 and 0.3 <= sleeps["seconds"] <= float(done.stderr) + 1e-6
    assert added_up(rows_of(intervals), "seconds")["clock_nanosleep"] == pytest.approx(
        sleeps["seconds"])


@pytest.mark.quiet
@pytest.mark.parametrize("prefix", [pytest.param([], marks=needs_bpf), AS_USER],
                         ids=["root", "user"])
def test_a_call_that_began_earlier_has_its_time_in_each_interval(prefix, spawn):
    sleeper = spawn(*AS_USER, "sh", "-c", "echo ready; exec sleep 100", ready=True)
    until(lambda: "sleep" in os.readlink(f"/proc/{sleeper.pid}/exe"))
    await_sleep(sleeper.pid)
    for interval in pmtop("--syscalls", "-n3", "-d", 0.3, "-p", sleeper.pid, prefix=prefix):
        (call,) = row_of(interval, sleeper.pid)["syscalls"]
        assert (call["name"], call["calls"]) == ("clock_nanosleep", None if prefix else 0)
        assert call["seconds"] == pytest.approx(interval["seconds"], rel=0.2)


@needs_bpf
def test_a_call_that_began_earlier_is_counted_when_it_returns(spawn):
    work = spawn(CALLS, "threads", ready=True, stdin=subprocess.PIPE)
    calls = added_up(rows_of(watch_work(spawn, work, [PMTOP], "--syscalls")), "calls")
    assert (calls["read"], calls["write"]) == (5, 4)


@pytest.mark.parametrize("prefix", [[], AS_USER], ids=["root", "user"])
def test_a_stopped_process_is_in_no_call(prefix, spawn):
    work = spawn(*AS_USER, CALLS, "threads", ready=True, stdin=subprocess.PIPE)
    work.send_signal(signal.SIGSTOP)
    os.waitpid(work.pid, os.WUNTRACED)
    (interval,) = pmtop("--syscalls", "-n1", "-d", 0.1, "-p", work.pid, prefix=prefix)
    assert row_of(interval, work.pid)["syscalls"] == []


@pytest.mark.quiet
def test_an_ordinary_user_gets_samples_that_are_marked():
    command = ["--syscalls", "-d", 10, "--", "sh", "-c", f"{CALLS} naps 40 20; true"]
    done = run([*AS_USER, PMTOP, "-j", *command])
    summary = lines_of(done.stdout)[-1]
    assert summary["syscalls_accuracy"]["source"] == "proc"
    for name in "clock_nanosleep", "wait4":
        call = named(summary)[name]
        assert (call["calls"], call["errors"], call["approximate"]) == (None, None, True)
        assert call["seconds"] == pytest.approx(float(done.stderr), rel=0.25)


def test_text_and_csv_mark_samples_and_denials(spawn):
    own, other = (spawn(*prefix, CALLS, "threads", ready=True, stdin=subprocess.PIPE)
                  for prefix in (AS_USER, []))
    await_sleep(own.pid)
    command = [*AS_USER, PMTOP, "--syscalls", "-n1", "-d", 0.1, "-p", f"{own.pid},{other.pid}"]
    text = run(command).stdout
    assert f"calls ({own.pid}): sampled" in text and f"calls ({other.pid}): denied" in text
    (line,) = [line.split() for line in text.splitlines() if line.endswith("  read")]
    assert line[0].startswith("~") and line[2:5] == ["unseen"] * 3
    cells = {(int(line["pid"]), line["name"]): (line["value"], line["status"])
             for line in csv.DictReader(io.StringIO(run([*command, "--format", "csv"]).stdout))}
    assert cells[own.pid, "syscall_seconds:read"][1] == "approximate"
    assert cells[own.pid, "syscall_calls:read"] == ("", "unseen")
    assert cells[other.pid, "syscalls"] == ("", "denied")
    row = row_of(lines_of(run([*command, "-j"]).stdout)[0], other.pid)
    assert (row["syscalls"], row["syscalls_accuracy"]["status"]) == (None, "denied")


@pytest.mark.parametrize("prefix", [[], AS_USER], ids=["root", "user"])
def test_a_recording_replays_the_same(prefix, home):
    need("zstd")
    script = f"{CALLS} mixture 5; until zstd -dc r | grep -q 'wait[4]'; do sleep 0.2; done"
    live = pmtop("--syscalls", "-d", 0.05, "--by", "process", "-w", "r", "--", "sh", "-c", script,
                 prefix=prefix, cwd=home)
    replayed = pmtop("-r", home / "r")

    def lists(lines):
        return [[(row["syscalls"], row["syscalls_accuracy"]) for row in line.get("rows", [line])]
                for line in lines]

    assert lists(replayed) == lists(live) and live[-1]["syscalls"]
    total, _ = pmtop("-r", home / "r", "--total", "--by", "tree")
    assert added_up(total["rows"], "seconds") == pytest.approx(added_up([live[-1]], "seconds"))


@pytest.mark.parametrize("counted_set", ["sched", "wait"])
def test_a_recording_has_the_calls_of_sleepers(counted_set, spawn, home):
    work = spawn(CALLS, "threads", ready=True, stdin=subprocess.PIPE)
    await_sleep(work.pid)
    (live,) = pmtop("--syscalls", "-S", counted_set, "-n3", "-d", 0.05, "--total", "--by",
                    "command", "-w", home / "r")
    (replayed,) = pmtop("-r", home / "r", "--total", "--by", "process", "-p", work.pid)
    assert named(row_of(replayed, work.pid))["read"]["seconds"] > live["seconds"] / 2


def test_the_flag_is_refused_where_it_would_show_nothing(home):
    pmtop("-n1", "-d", 0.05, "-w", home / "r")
    for flags in (["--format", "prometheus", "-n1"], ["--profile", "-n1", "-p", 1],
                  ["-r", home / "r"]):
        assert "system calls" in run([PMTOP, "--syscalls", *flags], status=2).stderr


@needs_bpf
def test_the_program_is_loaded_only_on_demand(spawn):
    def programs(*flags):
        watcher = spawn(PMTOP, "-j", "-S", "io", "-d", 0.05, *flags)
        watcher.stdout.readline()
        return sum("bpf-prog" in target for target in open_files(watcher.pid))

    assert programs("--syscalls") >= programs() + 6


@needs_bpf
def test_file_capabilities_count_only_the_callers_own(spawn, home):
    own, other = (spawn(*prefix, "sh", "-c", "echo ready; while :; do sleep 0.02; done", ready=True)
                  for prefix in (AS_USER, []))
    capable = capable_pmtop(home)
    for flags in [], ["-p", f"{own.pid},{other.pid}"], ["-a"]:
        intervals = map(lines_of, spawn(*capable, "-j", "--syscalls", "-d", 0.1, *flags).stdout)
        next(intervals)  # the call that was in progress at the start may have ended unnamed
        # A shell that waits for a CPU, or in vfork for its child to get one, makes no other call.
        for (interval,) in itertools.islice(intervals, 200):
            rows = {row["pid"]: row for row in interval["rows"]}
            if {own.pid, other.pid} <= rows.keys() and "wait4" in str(rows[own.pid]["syscalls"]):
                break
        assert rows[own.pid]["syscalls_accuracy"] == {"status": "ok", "source": "bpf"}
        assert "wait4" in named(rows[own.pid])
        assert rows[other.pid]["syscalls_accuracy"]["status"] == "denied"
        assert not any(row.get("syscalls") for row in rows.values() if row.get("user") == "root")


@needs_bpf
def test_file_capabilities_leave_out_a_process_that_was_roots(spawn, home):
    former = spawn("python3", "-uc", """if True:
        import os, time
        os.setgid(65534); os.setuid(65534); print("ready")
        while True: time.sleep(0.01)""", ready=True)
    rows = rows_of(lines_of(run([*capable_pmtop(home), "-j", "--syscalls", "-n1", "-d",
                                 0.1]).stdout))
    assert [row["syscalls_accuracy"]["status"] for row in rows
            if row["pid"] == former.pid] == ["denied"]


@needs_bpf
def test_file_capabilities_stop_at_a_setuid_program(home):
    shutil.copy(CALLS, home)
    (home / "calls").chmod(0o4755)
    summary = lines_of(run([*capable_pmtop(home), "-j", "--syscalls", "--", "sh", "-c",
                            f"{home}/calls mixture 2; true"]).stdout)[-1]
    assert summary["syscalls_accuracy"]["status"] == "lower-bound"
    assert "wait4" in named(summary) and "getpgid" not in named(summary)


@needs_bpf
def test_tasks_outside_the_namespace_are_not_counted(spawn):
    intervals = follow(spawn, "--syscalls", "-a", "-d", 0.1,
                       prefix=["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"])
    seen = [next(intervals)]
    run([CALLS, "mixture", 2])
    seen += [next(intervals) for _ in range(3)]
    calls = added_up([row for row in rows_of(seen) if "syscalls" in row], "calls")
    assert calls["bpf"] and not calls["getpgid"]
