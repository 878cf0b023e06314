"""The table uses the width, keeps still, and explains its columns."""
import re
import sys

import pytest

from support.common import PMTOP, WORK, needs_perf
from support.recordings import read_lines, write_lines
from support.scripted import Kernel
from support.terminal import DOWN, ESCAPE, F6, Terminal


def ipc(value):
    return {"cycles": 1e9, "instructions": value * 1e9}


def names(terminal):
    return re.findall(r"^ +\d+ .* (\w+)$", terminal.text, re.M)


@pytest.fixture
def kernel(tmp_path):
    return Kernel(tmp_path).task(10, "slow", ipc(0.5)).task(11, "fair", ipc(1.5)).task(
        12, "fast", ipc(2.5)).task(13, "fastest", ipc(3))


@pytest.mark.parametrize("width", [80, 200])
def test_the_heading_and_the_selection_span_the_screen(kernel, width):
    with kernel.screen(width=width) as terminal:
        y = terminal.find("COMMAND")[1]
        assert all(terminal.screen.buffer[y][x].underscore for x in range(width))
        assert all(terminal.screen.buffer[y + 1][x].reverse for x in range(width))


@pytest.mark.parametrize("environment, warn, good", [
    ({}, "af8700", "5f8700"), ({"TERM": "screen"}, "brown", "green"),
    ({"NO_COLOR": "1"}, "default", "default")], ids=["256 colours", "8 colours", "none"])
def test_thresholds_have_colours_and_a_warning_shows_without_them(kernel, environment, warn, good):
    with kernel.screen(**environment) as terminal:
        cells = [terminal.style_of(value, name) for value, name in
                 [("0.50 ", "slow"), ("1.50 ", "fair"), ("2.50 ", "fast")]]
        assert [cell.fg for cell in cells] == [warn, "default", good]
        assert [cell.bold for cell in cells] == [warn == "default", False, False]


@pytest.mark.parametrize("environment", [{"TERM": "linux"}, {"LC_ALL": "C"}])
def test_the_console_and_ascii_get_pictures_that_they_can_show(kernel, environment):
    with kernel.fact("cpus", 2).screen("-S", "wait", width=200, **environment) as terminal:
        assert terminal.text.isascii()
        assert "#RUN +QUEUE -BLOCK" in terminal.text and "#" * 18 in terminal.line_with("slow")


def test_no_column_moves_when_the_sort_does(kernel):
    def ends():
        return [terminal.line_with(" slow").index(value) for value in ("100.0", "0.50", "slow")]

    with kernel.screen() as terminal:
        before = ends()
        for heading in "INSTR/s▼", "CYCLES/s▼", "CPU%▼":
            terminal.send("<").wait(heading)
            assert ends() == before


def test_nearly_equal_rows_keep_their_order_and_a_clear_lead_does_not(tmp_path):
    Kernel(tmp_path).task(10, "one").task(11, "two").run("-n", 4, "-w", tmp_path / "r")
    lines = read_lines(tmp_path / "r")

    def order_at_the_end(*percents):
        for line, shares in zip(lines[1:], percents):
            for row, share in zip(line["rows"], shares):
                row["cpu_ns"] = int(share * 1e7)
        write_lines(tmp_path / "r", lines)
        with Terminal(PMTOP, "-r", tmp_path / "r", "-s", "cpu", "-d", 0.05) as terminal:
            terminal.wait("PAUSED")
            return terminal.wait(lambda: terminal.lines[-1].startswith("? help  Space play")
                                 and names(terminal))

    assert order_at_the_end((50, 49), (49, 50), (50, 49), (49, 51)) == ["one", "two"]
    assert order_at_the_end((50, 49), (49, 50), (50, 49), (47, 51)) == ["two", "one"]


def test_a_row_with_a_lost_number_has_no_coverage(tmp_path):
    Kernel(tmp_path).task(10, "clockless", ipc(1)).task(11, "unread", ipc(1)).run(
        "-n1", "-w", tmp_path / "r")
    header, line = read_lines(tmp_path / "r")
    line["rows"][0]["cpu_unknown"] = True
    line["rows"][1]["counts"][0] = ["lost"]
    write_lines(tmp_path / "r", [header, line])
    with Terminal(PMTOP, "-r", tmp_path / "r") as terminal:
        terminal.wait(" lost clockless")
        terminal.wait(" lost unread")


def test_a_columns_meaning_is_a_key_away(kernel):
    with kernel.screen(width=200) as terminal:
        terminal.send("x").wait("ipc = instructions / cycles. Yellow below 1. Green above 2.")
        terminal.send(F6 + DOWN).wait("cache_miss_percent = 100 * cache-misses")
        terminal.send("\r").wait("CACHE%▼")
        terminal.send(F6).wait("Sort by")
        terminal.click(*terminal.find("Resident memory")).wait("RSS▼")


def test_a_rows_history_is_of_the_sort_column(tmp_path):
    kernel = Kernel(tmp_path).task(10, "steady", ipc(1))
    with kernel.task(11, "burst", ipc(2), wakes=14.45, sleeps=16.45).screen(width=160) as terminal:
        assert "PAST IPC" in terminal.text and " ▇▇▇    burst" in terminal.text
        terminal.send("P").wait("▁▁▆▇▂▁▁▁ burst")
        terminal.send("g").wait("TASKS")
        terminal.wait("▁▁▆▇▂▁▁▁ burst")


@needs_perf
def test_a_command_line_is_shown_if_there_is_room_and_else_scrolled(spawn):
    words = [f"word{number}" for number in range(30)]
    work = spawn(WORK, "naps", 10, 1, *words, ready=True)
    with Terminal(PMTOP, "-S", "sched", "-p", work.pid, width=200) as terminal:
        terminal.wait("naps 10 1 word0")
        terminal.resize(80, 24)
        terminal.wait(lambda: terminal.selected().endswith(" work"))
        terminal.send("." * 50).wait(lambda: terminal.selected().endswith("word29"))
        assert terminal.selected().split()[0] == str(work.pid) and "word25" in terminal.text
        terminal.send("," * 50).wait(lambda: terminal.selected().endswith(" work"))


THREADS = """
import pathlib, threading, time
def run(name, busy):
    pathlib.Path("/proc/thread-self/comm").write_text(name)
    started.wait()
    while busy:
        pass
    time.sleep(600)
started = threading.Barrier(10)
for number in range(9):
    threading.Thread(target=run, args=(f"pool-{number}", number == 7)).start()
started.wait()
print("ready", flush=True)
"""


@needs_perf
def test_details_list_the_threads_with_the_busiest_first(spawn):
    pool = spawn(sys.executable, "-c", THREADS, ready=True)
    with Terminal(PMTOP, "-e", "page-faults", "-d", 0.2, "-p", pool.pid, width=200,
                  height=44) as terminal:
        terminal.wait(" ran, ")
        terminal.send("\r")
        terminal.wait(lambda: re.search(r"THREAD\n +\d+ R +[\d.]+ pool-7", terminal.text))
        terminal.wait("and 3 more")
        terminal.send("a").wait(lambda: len(re.findall(r"\d pool-", terminal.text)) == 9)
        terminal.send(ESCAPE).wait("COMMAND")
