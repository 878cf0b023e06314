"""What pmtop why says, live at the top of a row's details, and the way along its chains."""
import os
import pathlib
import re
import sys
import termios
import time

import pytest

from support.common import (AS_USER, PMTOP, WAITS, WORK, descriptors_of, needs_paranoid_2,
                            needs_perf, open_files, rings_of, until)
from support.terminal import CLEAR, DOWN, ESCAPE, STDOUT, Terminal
from support.why import until_asleep

pytestmark = needs_perf
users = pytest.mark.parametrize(
    "prefix", [[], pytest.param(AS_USER, marks=needs_paranoid_2)], ids=["as it is", "as the user"])
FAST = [PMTOP, "-S", "sched", "-d", 0.2]
# NAME HELD [AWAITED]: locks one file, and then waits for another, or sleeps.
LOCKER = """
import fcntl, sys, time
open("/proc/self/comm", "w").write(sys.argv[1])
files = [open(path, "w") for path in sys.argv[2:]]
fcntl.flock(files[0], fcntl.LOCK_EX)
print("ready", flush=True)
fcntl.flock(files[1], fcntl.LOCK_EX) if files[1:] else time.sleep(600)
"""


def plant_chain(spawn, home, prefix=()):
    """A client that waits for a proxy, which waits for a backend, which sleeps."""
    chain = [spawn(*prefix, sys.executable, "-c", LOCKER, *words, ready=True, cwd=home)
             for words in ("backend b".split(), "proxy p b".split(), "client c p".split())]
    for process in chain:
        until_asleep(process.pid)
    return chain[::-1]


def select(terminal, text):
    """Goes down the answer to a line."""
    terminal.wait(text)
    while text not in (before := terminal.selected()):
        terminal.send(DOWN).wait(lambda: terminal.selected() != before)
    return terminal


def open_details(terminal, name):
    terminal.wait(lambda: name in terminal.selected())
    return terminal.send("\r")


@users
def test_a_chain_is_followed_to_a_task_that_the_table_leaves_out(spawn, home, prefix):
    client, proxy, backend = plant_chain(spawn, home, prefix)
    with Terminal(*prefix, *FAST, "-p", client.pid, width=160, height=45) as terminal:
        select(open_details(terminal, "client"), f"held by backend ({backend.pid})")
        assert terminal.line_with(f"{home}/p").startswith("100%")
        assert f"{home}/b" in terminal.line_with(f"held by proxy ({proxy.pid})")
        assert "Blocked on" not in terminal.text
        heading = terminal.line_with(") over ")
        terminal.wait(lambda: terminal.line_with(") over ") != heading)
        assert "held by backend" in terminal.selected(), "it stays as the answer refreshes"

        terminal.send("\r").wait(f"backend ({backend.pid}) over")
        terminal.wait(lambda: f"backend  PID {backend.pid}" in terminal.text)
        assert "sleeps" in terminal.line_with("100%") and terminal.line_with("page-faults")
        terminal.send(ESCAPE).wait(lambda: "held by backend" in terminal.selected())
        terminal.send("\r").wait(f"backend  PID {backend.pid}")
        terminal.send("w").wait(lambda: re.search(r"^sleep +~?100", terminal.text, re.M))
        terminal.send(ESCAPE).wait("COMMAND")
        assert "backend" not in terminal.text


def test_a_target_that_exits_keeps_its_last_answer(spawn, home):
    client, proxy, backend = plant_chain(spawn, home)
    with Terminal(*FAST, "-p", proxy.pid) as terminal:
        select(open_details(terminal, "proxy"), "held by backend")
        proxy.terminate()
        terminal.wait("until it exited")
        terminal.wait("This row is gone")
        terminal.wait(lambda: not rings_of(terminal.process.pid))
        terminal.send("\r").wait(f"backend ({backend.pid}) over")
        terminal.send(ESCAPE).wait("This row is gone")
        assert terminal.send("q").finish() == 0


@users
@pytest.mark.parametrize("flags", [[], ["-H"]], ids=["process", "thread"])
def test_a_deadlock(spawn, prefix, flags):
    work = spawn(*prefix, WAITS, "deadlock", ready=True)
    with Terminal(*prefix, *FAST, *flags, "-s", "pid", "-p", work.pid, width=160) as terminal:
        terminal.wait(" ran, ")
        terminal.send("/waits\r" if flags else "")
        open_details(terminal, " waits").wait("closes the cycle")
        assert terminal.style_of("deadlocked").bold and "mutexes" in terminal.text
        (other,) = set(os.listdir(f"/proc/{work.pid}/task")) - {str(work.pid)}
        select(terminal, f"thread held-up ({other})").send("\r").wait(f"Thread {other} of waits")
        terminal.wait("held by the main thread")
        terminal.send("/" + CLEAR + "\r" if flags else "H").wait(f"PID {work.pid}  TID {other}")


def test_a_pause_that_comes_together_with_a_frame_holds_the_answer(spawn, home):
    client, *_ = plant_chain(spawn, home)
    with Terminal(*FAST, "-p", client.pid) as terminal:
        open_details(terminal, "client").wait("held by proxy")
        termios.tcflow(terminal.slave, termios.TCOOFF)
        until(lambda: terminal.proc("syscall").split()[1:2] == [STDOUT])
        time.sleep(0.5)  # while the main thread can't go on, the worker makes more frames
        terminal.send(" ")
        termios.tcflow(terminal.slave, termios.TCOON)
        terminal.wait("PAUSED")
        assert "held by proxy" in terminal.text


def test_a_launched_command(spawn, home):
    *_, backend = plant_chain(spawn, home)
    with Terminal(*FAST, "--", "flock", home / "b", "true", width=160) as terminal:
        select(open_details(terminal, "flock"), f"held by backend ({backend.pid})")
        terminal.send("\r").wait(f"backend  PID {backend.pid}")


def test_an_aggregate_is_its_processes_together(spawn):
    first = [spawn(WAITS, "deadlock", ready=True) for _ in range(2)]
    with Terminal(*FAST, "--by", "command", "--idle", "--filter", "waits", width=160) as terminal:
        open_details(terminal, "waits").wait(f"waits ({first[0].pid}) and 1 more")
        heir = spawn(WAITS, "deadlock", ready=True)
        for work in first:
            work.kill()
            work.wait()
        terminal.wait(f"waits ({heir.pid}) over")


def threads_of(terminal):
    return len(list(pathlib.Path(f"/proc/{terminal.process.pid}/task").iterdir()))


def test_closing_gives_everything_back(spawn):
    work = spawn(WORK, "naps", 200, 2, ready=True)
    with Terminal(*FAST, "-p", work.pid) as terminal:
        pid = terminal.process.pid
        terminal.wait(" ran, ")
        open_details(terminal, " work").wait(") over ")
        terminal.send("y").wait("SYSCALL")
        terminal.send("y").wait("COMMAND")
        terminal.wait(lambda: not rings_of(pid) and not any("bpf" in f for f in open_files(pid)))
        # What has been started once and stays, such as the memory reader, is in these.
        descriptors, threads = descriptors_of(pid), threads_of(terminal)
        for _ in range(10):
            terminal.send("\r").send("\r").send("\r\r\r").send("y").send("y")
        terminal.wait("COMMAND")
        terminal.wait(lambda: descriptors_of(pid) <= descriptors)
        terminal.wait(lambda: threads_of(terminal) <= threads)
        assert terminal.send("q").finish() == 0
