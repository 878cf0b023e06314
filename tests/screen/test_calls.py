"""A row's system calls, and the files in the details of the io set."""
import re
import sys

import pytest

from support.common import (AS_USER, PMTOP, built_with, needs_paranoid_2, needs_perf, needs_root,
                            pmtop)
from support.terminal import ESCAPE, Terminal

pytestmark = needs_perf
needs_bpf = pytest.mark.skipif(not built_with("BPF"), reason="needs libbpf")
# Each round has one call that fails, one write and one sleep.
CALLER = """
import os, time
open("/proc/self/comm", "w").write("caller")
fd = os.open("a-journal", os.O_WRONLY | os.O_CREAT)
print("ready", flush=True)
while True:
    os.access("nothing", os.R_OK)
    os.write(fd, bytes(100))
    time.sleep(0.02)
"""
FAILING = re.compile(r" (\d+) +\1 +\S+ \S*s  (f?access\w*)")


def start(spawn, home, prefix=()):
    return spawn(*prefix, sys.executable, "-c", CALLER, ready=True, cwd=home)


def first_call(terminal):
    heading = terminal.line_with("SYSCALL")
    return terminal.lines[terminal.lines.index(heading) + 1] if heading else ""


@needs_root
@needs_bpf
@pytest.mark.parametrize("by", ["process", "thread", "command"])
def test_y_counts_calls_and_errors(spawn, home, by):
    work = start(spawn, home)
    with Terminal(PMTOP, "-d", 0.2, "--by", by, "-p", work.pid) as terminal:
        terminal.wait(lambda: "caller" in terminal.selected())
        terminal.send("y").wait(lambda: FAILING.search(terminal.text)
                                and "sleep" in first_call(terminal))
        assert "~" not in first_call(terminal)
        assert terminal.line_with("System calls of caller")
        terminal.send("y").wait("COMMAND")


@needs_paranoid_2
def test_an_ordinary_user_gets_samples_or_the_reason(spawn, home):
    own, theirs = start(spawn, home, AS_USER), start(spawn, home)
    with Terminal(*AS_USER, PMTOP, "-d", 0.2, "-p", own.pid) as terminal:
        terminal.wait(lambda: "caller" in terminal.selected())
        terminal.send("\r").wait(f"PID {own.pid}")
        terminal.send("y").wait(lambda: re.match(r" +~\d.*sleep", first_call(terminal)))
        assert terminal.line_with("sampled")
    with Terminal(*AS_USER, PMTOP, "-d", 0.2, "-p", theirs.pid) as terminal:
        terminal.wait(lambda: "caller" in terminal.selected())
        terminal.send("y").wait("denied: ")
        assert "SYSCALL" not in terminal.text


@needs_root
@needs_bpf
def test_with_the_flag_earlier_intervals_and_replays_have_them(spawn, home):
    work = start(spawn, home)
    with Terminal(PMTOP, "--syscalls", "-d", 0.2, "-p", work.pid, "-w", home / "r") as terminal:
        terminal.wait(lambda: "caller" in terminal.selected() and " ran, " in terminal.text)
        terminal.refresh().send("[y")
        assert "PAUSED" in terminal.text
        # It makes no calls in an interval in which it gets no CPU.
        while not FAILING.search(terminal.text):
            assert "oldest interval" not in terminal.send("[").text
        assert terminal.send("q").finish() == 0
    # The first interval lacks the call that was in progress, and has only lower bounds.
    steps = ["access" in str(line["rows"]) for line in pmtop("-r", home / "r")].index(True, 1)
    with Terminal(PMTOP, "-r", home / "r", "-d", 3600) as terminal:
        terminal.wait("caller")
        terminal.send("y" + "]" * steps).wait(lambda: FAILING.search(terminal.text))


def test_a_replay_without_them_says_so(spawn, home):
    pmtop("-d", 0.1, "-n", 1, "-p", start(spawn, home).pid, "-w", home / "r")
    with Terminal(PMTOP, "-r", home / "r") as terminal:
        terminal.wait("caller")
        terminal.send("y").wait("record with --syscalls")
        terminal.send(ESCAPE).wait("COMMAND")


@pytest.mark.parametrize("prefix", [[], pytest.param(AS_USER, marks=needs_paranoid_2)],
                         ids=["as it is", "as the user"])
def test_the_details_of_io_name_the_files(spawn, home, prefix):
    folder = home / ("a-folder-with-a-long-name-" * 2)
    folder.mkdir()
    folder.chmod(0o777)
    work = start(spawn, folder, prefix)
    with Terminal(*prefix, PMTOP, "-S", "io", "-d", 0.2, "-p", work.pid, height=40) as terminal:
        terminal.wait(lambda: "caller" in terminal.selected())
        terminal.send("\r").wait(lambda: re.search(r"\d\S*  ….*/a-journal$", terminal.text, re.M))
        assert terminal.line_with("WRITTEN  FILE")
        terminal.send("6").wait(lambda: "WRITTEN  FILE" not in terminal.text)
