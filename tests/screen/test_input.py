"""htop's keys, the mouse, other terminals' escape sequences, and pasted text."""
import os
import time

import pytest

from support.common import PMTOP, WORK, needs_perf, until
from support.scripted import Kernel
from support.terminal import CLEAR, ESCAPE, F3, F4, F5, F9, Terminal, is_readable

PASTE = "\x1b[200~{}\x1b[201~"


@pytest.fixture
def terminal(tmp_path, request):
    kernel = Kernel(tmp_path)
    for pid, name in enumerate(["alpha", "beta", "gamma", "delta", "betamax"], 10):
        kernel.task(pid, name, {"cycles": 1e9, "instructions": (20 - pid) * 1e8})
    with kernel.fact("parent", 11, 10).screen(**getattr(request, "param", {})) as made:
        yield made


def selects(terminal, name):
    return terminal.wait(lambda: terminal.selected().endswith(f" {name}"))


def test_f3_searches_f4_filters_and_f5_shows_the_tree(terminal):
    selects(terminal.send(F3 + "BET"), "beta")
    selects(terminal.send(F3), "betamax")
    terminal.send("x").wait("No row matches")
    assert "alpha" in terminal.send("\r").text
    terminal.send(F5).wait("─beta")
    terminal.send(F4 + "gam\r").wait(lambda: "alpha" not in terminal.text)


@needs_perf
def test_f9_asks_for_a_signal(spawn):
    work = spawn(WORK, "spin", ready=True)
    with Terminal(PMTOP, "-p", work.pid) as terminal:
        terminal.wait(" work")
        terminal.send(F9).wait(f"Signal for {work.pid} ")


def test_the_mouse_on_rows_headings_and_tabs(terminal):
    selects(terminal.click(*terminal.find("delta")), "delta")
    selects(terminal.mouse(64, 0, 0), "alpha")
    x, y = terminal.find("gamma")
    selects(terminal.send(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m"), "gamma")
    terminal.click(*terminal.find("COMMAND")).wait("COMMAND▲")
    terminal.click(*terminal.find("COMMAND")).wait("COMMAND▼")
    terminal.click(*terminal.find("branch")).wait("[3 branch]")
    terminal.send("\r").wait("HISTORY")
    terminal.click(*terminal.find("sched")).wait("[6 sched]")


@pytest.mark.parametrize("terminal", [{"TERM": "xterm"}], indirect=True)
def test_the_keys_of_putty_rxvt_and_the_console_work_under_any_term(terminal):
    for end, home, f1 in ("[4~", "[1~", "[11~"), ("[8~", "[7~", "[[A"), ("[F", "[H", "OP"):
        selects(terminal.send(ESCAPE + end), "betamax")
        selects(terminal.send(ESCAPE + home), "alpha")
        terminal.send(ESCAPE + f1).wait("this help")
        terminal.send("?").wait("[1 ipc]")


def test_an_unknown_sequence_is_swallowed_whole(terminal):
    before = terminal.text
    for sequence in ["[1;7P", "[27;5;113~", "[?64;1;2c", "[113;5u", "[3$", "O2q", "q", "[I",
                     "]11;rgb:2222/2222/2222\a", "P>|tmux 3.3\x1b\\", "[" + "1" * 500 + "q"]:
        terminal.send(ESCAPE + sequence)
    terminal.send("?").wait("this help")
    terminal.send("?").wait(lambda: terminal.text == before)


def test_alt_with_a_key_takes_no_further_keys(terminal):
    def has_slept():
        """For longer than it waits after Alt with a key, and less than within a sequence."""
        before = terminal.state() == "S" and terminal.proc("schedstat")
        time.sleep(0.2)
        return terminal.state() == "S" and terminal.proc("schedstat") == before

    for key in "PO]":
        os.write(terminal.master, (ESCAPE + key).encode())  # send() would wait for either
        until(lambda: not is_readable(terminal.slave))
        time.sleep(0.04)
        until(has_slept)
        terminal.send("?").wait("this help")
        terminal.send("?").wait("COMMAND")


def test_pasted_text_is_never_taken_for_keys(terminal):
    assert b"\x1b[?2004h" in terminal.raw
    terminal.send(PASTE.format("kill -9 1\ry\x1b[Bq2")).wait("Pasted text is ignored")
    assert "[1 ipc]" in terminal.text and selects(terminal, "alpha")
    terminal.send("/" + PASTE.format("gam\x15ma\r")).wait("Filter: gamma")
    terminal.send(CLEAR + "\r").wait("alpha")
    assert terminal.send("q").finish() == 0
    assert terminal.raw.rfind(b"\x1b[?2004l") > terminal.raw.rfind(b"\x1b[?2004h")


@needs_perf
def test_a_paste_does_not_confirm_a_signal(spawn):
    work = spawn(WORK, "spin", ready=True)
    with Terminal(PMTOP, "-p", work.pid) as terminal:
        terminal.wait(" work")
        terminal.send("k\r" + PASTE.format("yes")).wait("Pasted text is ignored")
        assert "[y/N]" in terminal.text and work.poll() is None
