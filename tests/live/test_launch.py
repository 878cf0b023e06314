"""pmtop -- COMMAND, and how pmtop ends."""
import json
import os
import signal
import subprocess

import pytest

from support.common import (AS_USER, PMTOP, WORK, counts, lines_of, needs_paranoid_2, needs_perf,
                            needs_private, pmtop, run)
from support.exact import read_up_to_now, rows_with
from support.terminal import Terminal

pytestmark = needs_private
TREE = ["--", "sh", "-c", f"{WORK} touch 20000; sleep 0.3; {WORK} touch 30000; true"]


@needs_perf
def test_the_whole_tree_is_counted():
    *intervals, summary = pmtop("-e", "{task-clock,minor-faults,page-faults}", "-d", 0.1, *TREE)
    count = summary["events"]["page-faults"]["count"]
    assert count == pytest.approx(50000, rel=0.03)
    assert count == sum(i["rows"][0]["events"]["page-faults"]["count"] for i in intervals)
    assert all(len(i["rows"]) == 1 and i["rows"][0]["tree"] for i in intervals)
    assert intervals[-1]["rows"][0]["exited"] and summary["exit_status"] == 0
    assert {interval["uncounted"] for interval in intervals} == {0}


@needs_paranoid_2
def test_an_ordinary_users_summary_counts_context_switches():
    summary = pmtop("-S", "sched", "--", "sh", "-c", "for i in 1 2 3 4 5; do sleep 0.01; done",
                    prefix=AS_USER)[-1]
    assert summary["events"]["context-switches"]["count"] >= 10
    assert summary["events"]["cpu-migrations"]["approximate"]


@needs_paranoid_2
def test_a_summary_is_no_less_than_its_intervals():
    *intervals, summary = pmtop("-S", "sched", "-d", 0.2, "--", "sh", "-c",
                                f"{WORK} naps 200 1 >/dev/null 2>&1 & sleep 0.7",
                                prefix=AS_USER)
    seen = sum(i["rows"][0]["events"]["context-switches"]["count"] or 0 for i in intervals)
    cell = summary["events"]["context-switches"]
    assert cell["count"] >= seen > 50 and cell["approximate"]


@needs_perf
def test_process_rows_include_orphans_and_nothing_else(spawn):
    spawn(WORK, "spin", ready=True)
    script = f"({WORK} last 3000 >&2 &); read _"
    process = spawn(PMTOP, "-j", "-S", "sched", "-d", 0.1, "--by", "process", "--", "sh", "-c",
                    script, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    intervals = map(json.loads, process.stdout)
    assert process.stderr.readline() == "ready\n"
    (orphan,) = {row["pid"] for row in rows_with(read_up_to_now(intervals), "command", "work")}
    read_up_to_now(intervals)
    os.kill(orphan, signal.SIGUSR1)
    rows = []
    while not any(row["exited"] for row in rows):
        rows += rows_with([next(intervals)], "command", "work")
    process.stdin.close()
    assert {row["pid"] for row in rows} == {orphan}
    assert counts(rows, "page-faults") == pytest.approx(3000, rel=0.01)


@pytest.mark.parametrize("command, status", [
    (["true"], 0), (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -SEGV $$"], 139),
    (["/etc/passwd"], 126), (["no-such-command"], 127)])
def test_the_commands_exit_status_is_passed_on(command, status):
    done = run([PMTOP, "--", *command], status=status)
    errors = [line for line in done.stderr.splitlines() if "use -o FILE" not in line]
    assert ("Summary" in done.stdout) == (status not in (126, 127)) == (not errors)


@pytest.mark.parametrize("flags", [["--nope"], ["-e", "nope"], ["-o", "/no/such/file"], ["-p1"]])
def test_own_failure_is_125_and_runs_nothing(flags, home):
    assert run([PMTOP, *flags, "--", "touch", home / "ran"], status=125).stderr
    assert not (home / "ran").exists()


def test_the_command_does_not_inherit_pmtops_descriptors_limits_or_signal_state():
    probe = ["sh", "-c", "ls /proc/$$/fd; ulimit -Sn; exec grep ^Sig[BI] /proc/self/status"]
    outer = ["prlimit", "--nofile=500:", "env", "--block-signal=USR2", "--ignore-signal=HUP"]
    assert run([*outer, PMTOP, "-o", "/dev/null", "--", *probe]).stdout == run(
        [*outer, *probe]).stdout


def test_the_commands_output_goes_to_stderr_only_with_json():
    done = run([PMTOP, "-j", "--", "cat"], input="hello\n")
    assert done.stderr == "hello\n" and [json.loads(line) for line in done.stdout.splitlines()]
    assert "hello\n" in run([PMTOP, "--", "cat"], input="hello\n").stdout


def test_after_n_refreshes_only_the_summary_is_printed():
    lines = pmtop("-n", 1, "-d", 0.05, "--", "sh", "-c", "sleep 0.4; exit 4", status=4)
    assert [line["type"] for line in lines] == ["interval", "summary"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_signals_pass_through(spawn, number):
    for command, status in ([], -number), (["--", "sleep", 60], 128 + number):
        process = spawn("env", "--default-signal", PMTOP, "-j", "-d", 0.05, *command)
        process.stdout.readline()
        process.send_signal(number)
        rest = lines_of(process.stdout.read())
        assert process.wait() == status
        assert not command or rest[-1]["exit_status"] == status


@pytest.mark.parametrize("flags, status, words", [
    (["--nope"], 2, "--nope is not a valid option"), (["-Z"], 2, "-Z"), (["-d"], 2, "needs a"),
    (["-d", "0"], 2, "0.05"), (["-d", "nan"], 2, "0.05"), (["-n", "-1"], 2, "whole number"),
    (["-p", "1,x"], 2, "'x' is no PID"), (["-u", "no such"], 2, "no user"),
    (["-S", "nope"], 2, "choose from ipc"), (["-e", "cycels"], 2, "cycels"),
    (["-e", "{cs"], 2, "not closed"), (["-s", "nope"], 2, "sort by one of"),
    (["--by", "tree"], 2, "needs a command"), (["--format", "xml"], 2, "json"),
    (["ls"], 2, "pmtop -- ls"), (["--"], 2, "no command"),
    (["-p", "4000000"], 1, "no running process has PID 4000000"),
    (["-n1", "-d.05", "-o", "/dev/full"], 1, "No space left"),
])
def test_bad_arguments_are_explained_on_stderr(flags, status, words):
    done = run([PMTOP, *flags], status=status)
    assert words in done.stderr and not done.stdout


@pytest.mark.parametrize("name", ["dumb", "", "no-such-terminal"])
def test_a_command_runs_in_batch_on_a_terminal_that_cannot_show_the_screen(name):
    with Terminal(PMTOP, "--", "sh", "-c", "echo it ran; exit 3", TERM=name) as terminal:
        assert terminal.finish() == 3
        assert "it ran" in terminal.text and "Summary of sh" in terminal.text


def test_a_closed_pipe_ends_it_quietly(spawn):
    process = spawn(PMTOP, "-d", 0.05, stderr=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, "")
