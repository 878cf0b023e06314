"""What a person sees and types."""
import os
import re
import shutil
import signal
from unittest.mock import ANY

import pytest

from support.common import (AS_USER, CROWD, PMTOP, WORK, needs_paranoid_2, needs_perf,
                            needs_root, run)
from support.exact import stop
from support.terminal import CLEAR, DOWN, END, ESCAPE, HOME, LEFT, RIGHT, Terminal

pytestmark = needs_perf
FAST = [PMTOP, "-S", "sched", "-d", 0.2]


def pids(terminal):
    return [int(line.split()[0]) for line in terminal.lines[4:-2] if re.match(r" *\d+ ", line)]


def column(terminal, name, label):
    """The cell under a right-aligned heading, in the row of that name."""
    end = re.search(re.escape(label) + "[▼▲]?", terminal.line_with("COMMAND"))
    cells = terminal.line_with(f" {name}")[:end.end()].split() if end else []
    return cells[-1] if cells else ""


def test_the_default_screen_is_complete_at_80x24(spawn):
    spawn(WORK, "spin", ready=True)
    with Terminal(PMTOP, "-S", "ipc") as terminal:
        terminal.wait(" ran, ")
        assert re.match(r"pmtop \d\d:\d\d:\d\d .* processes, \d+ ran", terminal.lines[0])
        assert terminal.lines[1].startswith("[1 ipc] 2 cache  3 branch")
        assert terminal.line_with("COMMAND").split() == (
            "PID USER CPU% CYCLES/s INSTR/s IPC▼".split() + [ANY, "BRANCH%", "COV%", "COMMAND"])
        assert terminal.line_with(" work") and terminal.lines[23].endswith("q quit")
        assert terminal.send("q").finish() == 0 and terminal.restored()


def test_sorting_and_selecting(spawn):
    work = spawn(WORK, "spin", ready=True)
    with Terminal(*FAST) as terminal:
        terminal.wait(" ran, ")
        terminal.wait(lambda: " work" in terminal.send(DOWN + HOME).selected()
                      and pids(terminal)[0] == work.pid)
        terminal.send("N").wait("PID▲")
        assert pids(terminal) == sorted(pids(terminal))
        assert " work" in terminal.selected(), "the selection follows the task"
        terminal.send("R").wait("PID▼")
        assert pids(terminal) == sorted(pids(terminal), reverse=True)
        terminal.send(END).wait(lambda: terminal.selected().split()[:1] == ["1"])
        for keys, heading in [("M", "RSS▼"), (">", "THR▼"), (">", "CPU%▼"), (">", "CSW/s▼"),
                              ("P<<", "RSS▼")]:
            terminal.send(keys).wait(heading)
        terminal.send("I").wait("no ipc column")
        y = terminal.lines.index(terminal.line_with("COMMAND"))
        x = terminal.lines[y].index("FAULTS")
        terminal.send(f"\x1b[M {chr(33 + x)}{chr(33 + y)}").wait("FAULTS/s▼")


@needs_root
def test_changing_set_or_scope_shows_no_spike_and_nothing_stale(spawn):
    def cell():
        return column(terminal, "work", "FAULTS/s")

    work = spawn(WORK, "faults", 50000, 1, ready=True)
    with Terminal(PMTOP, "-S", "sched", "-d", 0.3, "-p", work.pid) as terminal:
        terminal.wait(" ran, ")
        for keys, mark in [(RIGHT, "memory]"), (LEFT, "sched]"), ("K", "user only"),
                           ("K", "user+kernel"), ("\t", "memory]")]:
            terminal.wait(lambda: re.fullmatch(r"[45]\d\.\dk", cell()))
            stop(work.pid)
            terminal.send(keys).wait(mark)
            # Its counts before the change must not show up now.
            assert not re.search("[1-9]", terminal.wait(lambda: cell() != "…" and cell()))
            work.send_signal(signal.SIGCONT)
        before = len(terminal.raw)
        terminal.send("K").wait("user only")
        assert "…".encode() in terminal.raw[before:]


def test_filters_threads_and_tree(spawn):
    work = spawn(WORK, "naps", 100, 2, ready=True)
    sleeper = spawn("sleep", 1234)
    with Terminal(*FAST, width=120) as terminal:
        terminal.wait(lambda: sleeper.pid in pids(terminal))
        terminal.send("t").wait("─sleep")
        terminal.send("tc").wait("sleep 1234")
        terminal.send("i").wait(lambda: sleeper.pid not in pids(terminal))
        terminal.send("ic/WORK\r").wait(lambda: pids(terminal) == [work.pid])
        terminal.send("H").wait(lambda: pids(terminal) == [work.pid] * 3)
        terminal.send("H" + ESCAPE).wait(lambda: sleeper.pid in pids(terminal))
        terminal.send("uno such\r").wait("no user is called")
        terminal.send(CLEAR + "54321\r").wait("No task to show")
        terminal.send("u\rS").wait(lambda: sleeper.pid in pids(terminal))
        sleeper.kill()
        terminal.wait("sleep (exited)")
        clock = terminal.lines[0][:14]
        terminal.wait(lambda: terminal.lines[0][:14] != clock)
        assert "sleep (exited)" in terminal.text


def test_details_help_interval_and_pause(spawn):
    work = spawn(WORK, "faults", 50000, 1, ready=True)
    with Terminal(*FAST, "-p", work.pid, height=50) as terminal:
        terminal.wait(" work")
        terminal.send("\r").wait(lambda: re.search(r"page-faults .* 100 [▁-█]{3}", terminal.text))
        terminal.send(ESCAPE).send("?").wait("send a signal")
        terminal.send(ESCAPE).send("d9999\r").wait("0.05 to 3600")
        terminal.send(CLEAR + "0.1\r").wait("0.1s")
        terminal.send(" ").wait("PAUSED")
        frozen = terminal.text
        terminal.pump(0.5)
        assert terminal.text == frozen
        terminal.send(" ").wait(lambda: "PAUSED" not in terminal.text)


def test_a_signal_needs_confirming(spawn):
    work = spawn(WORK, "spin", ready=True)
    with Terminal(*FAST, "-p", work.pid) as terminal:
        terminal.wait(" work")
        terminal.send("k\r").wait(f"Send SIGTERM to {work.pid} (work)?")
        terminal.send("nkkill\ry").wait("Sent SIGKILL")
        assert work.wait() == -signal.SIGKILL


@needs_paranoid_2
def test_an_ordinary_user_sees_why(spawn):
    spawn(WORK, "spin", ready=True)
    with Terminal(*AS_USER, *FAST) as terminal:
        terminal.wait("sudo pmtop")
        assert column(terminal, "work", "FAULTS/s") == "denied" and "user only" in terminal.text
        terminal.send("K").wait("perf_event_paranoid=1")


def test_wide_characters_line_up(spawn, home):
    shutil.copy(WORK, home / "日本語です")
    work = spawn(home / "日本語です", "naps", 10, 1, "語" * 60, ready=True)
    with Terminal(*FAST, "-c", "-p", f"{work.pid},{os.getpid()}", "-s", "pid", "--reverse",
                  width=161) as terminal:
        terminal.wait("語語")
        assert pids(terminal) == [work.pid, os.getpid()], "a long name is cut, not wrapped"
        terminal.send("c").wait("日本語です")
        assert terminal.line_with("日本").index("日") == terminal.line_with("PID").index("COMMAND")


@pytest.mark.parametrize("environment, colour, unicode", [
    ({}, True, True), ({"NO_COLOR": "1"}, False, True), ({"TERM": "vt100"}, False, True),
    ({"LC_ALL": "C"}, True, False), ({"TERM": "screen"}, True, True)])
def test_plainer_terminals(environment, colour, unicode):
    with Terminal(*FAST, height=60, **environment) as terminal:
        terminal.wait(" ran, ")
        terminal.send("t\r").wait("HISTORY")
        assert bool(re.search(rb"\x1b\[3[0-8][\d;]*m", terminal.raw)) == colour
        assert terminal.raw.isascii() != unicode


def test_any_size_is_survived():
    with Terminal(*FAST, width=1, height=1) as terminal:
        terminal.wait(lambda: b"\x1b[?2004h" in terminal.raw)  # the terminal's modes are set
        for size in (1, 1), (2, 30), (200, 1), (7, 3), (20, 8), (400, 120), (1, 2):
            terminal.resize(*size)
            for keys in "\r", "?", "?/x", ESCAPE, END + "t>":
                terminal.send(keys)
        terminal.resize(80, 24)
        terminal.wait(lambda: terminal.lines[23].endswith("q quit"))
        assert terminal.send("q").finish() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_restored_on_a_signal(number):
    with Terminal("env", "--default-signal", *FAST) as terminal:
        terminal.wait(" ran, ")
        assert not terminal.restored()
        terminal.process.send_signal(number)
        assert terminal.finish() == -number and terminal.restored()


def test_suspend_and_resume():
    with Terminal("env", "--default-signal", "sh", "-i", PS1="ready>") as terminal:
        terminal.wait("ready>")
        terminal.send(f"{PMTOP}\r").wait(" ran, ")
        terminal.send("\x1a").wait(terminal.restored)
        terminal.send("fg\r").wait(lambda: not terminal.restored())
        terminal.send("?").wait("this help")
        terminal.send("?q").wait(terminal.restored)


@pytest.mark.parametrize("name", ["no-such-terminal", "dumb", ""])
def test_an_unusable_terminal(name):
    with Terminal(PMTOP, TERM=name, width=200) as terminal:
        assert terminal.finish() == 1 and "-b" in terminal.text


def test_the_thread_that_reads_keys_does_not_attach_to_a_crowd(spawn):
    def cpu_ns():
        """Of the main thread, and of the others."""
        pid = terminal.process.pid
        times = {int(tid): int(terminal.proc(f"task/{tid}/schedstat").partition(" ")[0] or 0)
                 for tid in os.listdir(f"/proc/{pid}/task")}
        return times.pop(pid), sum(times.values())

    spawn(CROWD, 300, 10, 0, ready=True)
    with Terminal(PMTOP, "-S", "sched") as terminal:
        terminal.wait("COMMAND")
        before = cpu_ns()
        assert "this help" in terminal.send("\t?").text
        terminal.send("?").wait(lambda: "MINFLT" in terminal.text and " ran, " in terminal.text)
        main, others = (now - then for now, then in zip(cpu_ns(), before))
        assert main < others


def test_a_launched_command():
    script = f"echo noise; {WORK} touch 40000; {WORK} spin & {WORK} naps 50 1"
    with Terminal(*FAST, "--", "sh", "-c", script) as terminal:
        terminal.wait(lambda: terminal.text.count("100 work") == 2)
        assert "noise" not in terminal.text
        assert terminal.lines[terminal.lines.index(terminal.line_with("PID")) + 1].split()[0] == (
            "tree")
        terminal.send("o").wait("noise")
        terminal.send("o\t").wait(lambda: "MINFLT" in terminal.text and " ran, " in terminal.text)
        terminal.send("1").wait(lambda: "CYCLES" in terminal.text and " ran, " in terminal.text)
        terminal.send("q").wait("End the command")
        assert terminal.send("nqy").finish() == 128 + signal.SIGTERM
        summary = terminal.raw[terminal.raw.rfind(b"\x1b[?1049l"):].decode()
        faults = re.search(r"([\d,]+)  page-faults", summary).group(1)
        assert int(faults.replace(",", "")) == pytest.approx(40000, rel=0.03)
        assert "noise" in summary and "context-switches" in summary


def test_t_says_why_there_is_no_tree_without_slots(spawn):
    if "No top-down" not in run([PMTOP, "list", "sets", "topdown"]).stdout.split("topdown2")[0]:
        pytest.skip("this machine has a top-down tree; the x86 guest tests it")
    work = spawn(WORK, "spin", ready=True)
    with Terminal(PMTOP, "-S", "sched", "-p", work.pid) as terminal:
        terminal.wait(lambda: " work" in terminal.selected())
        terminal.send("T").wait("No top-down")
        assert "COMMAND" in terminal.text
