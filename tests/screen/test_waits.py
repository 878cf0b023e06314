"""The waits of a row, its sentence, and off-CPU stacks, on the screen."""
import os
import re

import pytest

from support.common import (AS_USER, PMTOP, WAITS, WORK, built_with, needs_paranoid_2,
                            needs_private, needs_root, pmtop)
from support.sampling import needs_libdw
from support.terminal import ESCAPE, Terminal
from support.why import until_asleep

pytestmark = needs_private


def test_w_shows_waits_by_reason_and_thread_in_any_set(spawn):
    work = spawn(WAITS, "deadlock", ready=True)
    until_asleep(work.pid)
    with Terminal(PMTOP, "-S", "sched", "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" waits")
        terminal.send("w").wait("BLOCKED ON")
        assert re.search(r"^lock +200\.0 +\w*futex", terminal.text, re.M)
        assert re.match(r"  held-up \(\d+\) +100\.0", terminal.line_with("  held-up"))
        terminal.send(" \n").wait("HISTORY")
        assert terminal.lines[4].startswith("Blocked on a lock or condition 100% of the time")
        terminal.send(ESCAPE).wait("COMMAND")


@pytest.mark.alone
@needs_root
def test_with_a_the_neighbour_is_named(spawn):
    cpu = max(os.sched_getaffinity(0))
    victim, neighbour = (spawn("taskset", "-c", cpu, WORK, "spin", ready=True) for _ in range(2))
    with Terminal(PMTOP, "-a", "-S", "wait", "-d", 0.3, "-p", victim.pid) as terminal:
        terminal.wait(lambda: " work" in terminal.selected())
        terminal.send("w").wait(lambda: re.search(r"Queued for a CPU [45]\d%", terminal.text))
        if built_with("BPF"):
            terminal.wait(f"mostly behind work ({neighbour.pid})")
            assert "QUEUED BEHIND" in terminal.text


def test_a_replay_has_the_same_screen(spawn, home):
    work = spawn(WAITS, "turns", ready=True)
    pmtop("-S", "wait", "-n1", "-p", work.pid, "-w", home / "r")
    with Terminal(PMTOP, "-r", home / "r") as terminal:
        terminal.wait("~lock")
        terminal.send("w").wait("BLOCKED ON")
        assert re.match(r"sleep +~\d", terminal.line_with("nanosleep"))


@needs_root
@needs_libdw
def test_o_turns_a_profile_to_off_cpu_time_and_back(spawn):
    work = spawn(WAITS, "turns", ready=True)
    with Terminal(PMTOP, "-d", 0.1, "-p", work.pid, height=40) as terminal:
        terminal.wait(lambda: " waits" in terminal.selected())
        terminal.send("p").wait("Profile of waits")
        terminal.send("O").wait(lambda: "on_futex" in terminal.text and "on_timer" in terminal.text)
        assert terminal.lines[0].startswith("Off-CPU time of waits")
        terminal.send("O").wait("Profile of waits")


@needs_paranoid_2
def test_o_says_what_permission_it_needs(spawn):
    work = spawn(*AS_USER, WAITS, "turns", ready=True)
    with Terminal(*AS_USER, PMTOP, "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(lambda: " waits" in terminal.selected())
        terminal.send("O").wait("perf_event_paranoid=1")
