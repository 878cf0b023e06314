"""A long run, a terminal that goes away, and a PID that is reused."""
import os
import pathlib
import random
import select
import signal
import time

import pytest

from support.common import (CROWD, PMTOP, ROOT, SANITIZED, WORK, built_with, descriptors_of,
                            needs_perf, needs_root, open_files, until)
from support.terminal import CLEAR, DOWN, END, ESCAPE, F3, F6, HOME, LEFT, RIGHT, UP, Terminal

pytestmark = needs_perf
modes = pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=pytest.mark.skipif(
    not (ROOT and built_with("BPF")), reason="-a needs root and libbpf"))],
    ids=["per task", "whole machine"])
SECONDS = float(os.environ.get("SOAK_SECONDS", 6))  # of the soak; also the number of tours
# Every key but those that quit or send a signal.
KEYS = [*"1234567<>IPMNRHtgicSK []pp+-?oWej/um\r\r\t#!xG.,abwy", F3, F6, UP, DOWN, DOWN, LEFT,
        RIGHT, DOWN + DOWN + "\r", HOME, END, ESCAPE, ESCAPE, ESCAPE, "mx=cs/faults\r", "é語",
        "\x1b[M %%"]


def discard(terminal, seconds):
    end = time.monotonic() + seconds
    while select.select([terminal.master], [], [], max(end - time.monotonic(), 0))[0]:
        terminal.raw = terminal.raw[-20000:] + os.read(terminal.master, 65536)
        if time.monotonic() > end:
            break
    assert terminal.process.poll() is None, terminal.raw.decode(errors="replace")


def descriptors(terminal):
    assert len(open_files(terminal.process.pid)) < 1000
    return descriptors_of(terminal.process.pid)


def resident_mib(terminal):
    status = pathlib.Path(f"/proc/{terminal.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def tour(terminal):
    """Goes through the screens and sets that use the most resources, and ends where it began."""
    for keys, shown in [("7", "[7 memory]"), ("H", " TID "), ("H6", "[6 sched]"),
                        ("", " ran, "), ("\r", ") over "), ("p", " sample"), ("p\r", ") over "),
                        ("y", "System calls of"), ("", " over "), (ESCAPE, "COMMAND"),
                        ("e", "task-clock"), (ESCAPE, "COMMAND")]:
        terminal.send(keys).wait(shown)


@pytest.mark.slow
@modes
def test_going_round_the_screens_takes_no_more_each_time(spawn, flags):
    spawn(CROWD, 30, 5, 100, ready=True)
    with Terminal(PMTOP, *flags, "-S", "sched", "-d", 0.05, "--filter", "crowd") as terminal:
        at_rest = terminal.wait(lambda: " ran, " in terminal.text and descriptors(terminal))
        at_rest += 2 * 4  # the counters on two more threads of its own
        memory = []
        while len(memory) < SECONDS:
            tour(terminal)
            memory.append(resident_mib(terminal))
        terminal.wait(lambda: descriptors(terminal) <= at_rest)
    # After two tours, only the history may still grow, a little. Sanitizers look for leaks
    # themselves, and hold on to what is freed.
    assert SANITIZED or max(memory[2:]) < max(memory[:2]) + 4, memory


@pytest.mark.slow
def test_going_round_a_chain_out_of_the_table(spawn):
    """Each step starts three side engines, one of which counts as the table does."""
    sleeper = spawn("sleep", 600)
    reader = spawn("cat", stdin=sleeper.stdout)
    sleeper.stdout.close()
    with Terminal(PMTOP, "-S", "wait", "-d", 0.05, "-p", reader.pid) as terminal:
        at_rest = terminal.wait(lambda: " ran, " in terminal.text and descriptors(terminal))
        for _ in range(int(SECONDS)):
            terminal.send("\r").wait(f"sleep ({sleeper.pid})")
            terminal.send(DOWN + DOWN + "\r").wait(f"sleep  PID {sleeper.pid}")
            terminal.send("6").send("8").send("y").wait("System calls of sleep")
            terminal.send(ESCAPE).wait("COMMAND")
        terminal.wait(lambda: descriptors(terminal) <= at_rest)
        assert terminal.send("q").finish() == 0


@pytest.mark.slow
@modes
def test_soak(spawn, home, flags):
    """Random keys and resizes, under fork and thread storms."""
    chance = random.Random(1)
    storms = [spawn(*storm, ready=True)
              for storm in ([WORK, "births", 200], [WORK, "churn", 1000], [CROWD, 30, 5, 10])]
    with Terminal(PMTOP, *flags, "-S", "sched", "-d", 0.1, "-w", home / "r", "--max-size", "1M",
                  ASAN_OPTIONS="quarantine_size_mb=4") as terminal:
        terminal.wait(" ran, ")
        at_start = descriptors(terminal)
        # A round takes 0.43 s on average. A fixed number of them always gives the same keys.
        for _ in range(round(SECONDS / 0.43)):
            for _ in range(10):
                os.write(terminal.master, chance.choice(KEYS).encode())
                discard(terminal, chance.choice([0, 0.03, 0.1]))
            terminal.resize(chance.randint(1, 200), chance.randint(1, 60))
        for storm in storms:
            storm.kill()
        # How deep the keys have led depends on which answers had come by then.
        for _ in range(3):
            os.write(terminal.master, ESCAPE.encode() * 10)
            discard(terminal, 0.3)
        # What the storms, profiles and other sets took is given back.
        until(lambda: discard(terminal, 0.1) or descriptors(terminal) <= at_start)
        assert terminal.send(CLEAR + "q").finish() == 0


@pytest.mark.parametrize("controlling", [True, False])
@pytest.mark.parametrize("command", [[], ["--", "sleep", 600]], ids=["alone", "with a command"])
def test_a_terminal_that_hangs_up_ends_it(controlling, command):
    with Terminal("env", "--default-signal", PMTOP, *command, controlling=controlling) as terminal:
        terminal.wait("COMMAND")
        terminal.hang_up()
        assert terminal.process.wait(20) == (128 + signal.SIGHUP if command else -signal.SIGHUP)


@needs_root
def test_k_spares_a_process_that_reuses_the_pid(spawn):
    victim = spawn(WORK, "burst", ready=True)
    with Terminal(PMTOP, "-p", victim.pid) as terminal:
        terminal.wait(" work")
        terminal.send("kkill\r").wait("[y/N]")
        victim.kill()
        victim.wait()
        heir = spawn(WORK, "reuse", victim.pid, ready=True)
        terminal.send("y").wait("nothing was sent")
        assert heir.poll() is None and os.path.exists(f"/proc/{victim.pid}")
        os.kill(victim.pid, signal.SIGKILL)
        until(lambda: heir.poll() is not None)
