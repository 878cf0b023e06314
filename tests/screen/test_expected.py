"""Each view, at two sizes, is as in data/screens/. Nearly all are of the scripted kernel.

After a change that is meant, write them anew with UPDATE_SCREENS=1, and read the difference.
"""
import os
import re

import pytest

from support.common import PMTOP, SOURCE, need, needs_perf, run, write_tree
from support.machines import INTEL, intel
from support.recordings import read_lines, write_lines
from support.sampling import needs_libdw
from support.scripted import Kernel
from support.terminal import DOWN, ESCAPE, F6, Terminal

SLOTS, RETIRING, FRONT_END, BACK_END = (4, 0x1a4), (4, 0x2c2), (4, 0x19c), (4, 0x2a4)
FUTEX = 1


@pytest.fixture(params=[(80, 24), (160, 45)], ids=["80x24", "160x45"])
def size(request):
    return dict(zip(["width", "height"], request.param))


def rates(ipc, misses, retiring, front_end, back_end):
    return {"cycles": 2e9, "instructions": 2e9 * ipc, "cache-references": 4e7,
            "cache-misses": 4e7 * misses, "branches": 3e8, "branch-misses": 3e6,
            SLOTS: 1e10, RETIRING: 1e8 * retiring, FRONT_END: 1e8 * front_end,
            BACK_END: 1e8 * back_end}


@pytest.fixture
def kernel(tmp_path):
    made = Kernel(tmp_path, pmus=INTEL, cpuinfo=intel(0xfe)).fact("slots-lead", 4).fact("cpus", 4)
    write_tree(made.root, {"proc/meminfo": "MemTotal: 16777216 kB\nMemAvailable: 12582912 kB",
                           **{f"proc/pressure/{name}": "some avg10=0.00 total=0"
                              for name in ("cpu", "memory", "io")}})
    made.task(10, "encoder", rates(2.5, 0.1, 75, 10, 10))
    made.task(11, "database", rates(0.5, 0.6, 10, 10, 75), share=0.4).fact("queued", 11, 0.5)
    made.task(12, "worker", rates(0.5, 0.6, 10, 10, 75), share=0.2).fact("thread", 12, 11)
    made.fact("sleeps-in", 11, FUTEX).fact("sleeps-in", 12, FUTEX)
    made.task(13, "backup", rates(1.2, 0.3, 30, 40, 20), share=0.8, wakes=8.45, sleeps=12.45)
    return made.task(14, "cron", share=0)


def expect(terminal, name, mask=str):
    """Waits for the whole screen, as a paint can arrive in parts."""
    path = SOURCE / f"tests/data/screens/{name}-{terminal.screen.columns}x{terminal.screen.lines}"
    if "UPDATE_SCREENS" in os.environ:
        terminal.pump(1.5)
        terminal.pump(0.5)
        path.with_suffix(".txt").write_text(mask(terminal.text) + "\n")
    expected = path.with_suffix(".txt").read_text()
    try:
        terminal.wait(lambda: mask(terminal.text) + "\n" == expected)
    except AssertionError:
        assert mask(terminal.text) + "\n" == expected


def test_the_table_and_the_screens_over_it(kernel, size):
    with kernel.screen(**size) as terminal:
        expect(terminal, "table")
        expect(terminal.send("g"), "by-command")
        for keys, name in [("\r", "details-of-a-command"), ("?", "help"), (F6, "sort-menu"),
                           ("e" + "task-clock", "events")]:
            expect(terminal.send(keys), name, lambda text: re.sub(r"pmtop \d+\.\S+:", ":", text))
            terminal.send(ESCAPE).wait("COMMAND")


def test_top_down(kernel, size):
    with kernel.screen("-S", "topdown", **size) as terminal:
        expect(terminal, "topdown")
        expect(terminal.send("T"), "topdown-tree")


def test_waits(kernel, size):
    with kernel.screen("-S", "wait", **size) as terminal:
        expect(terminal, "wait-set")
        expect(terminal.send(DOWN + "w"), "waits")


def test_the_answer_and_the_task_behind_it(kernel, size):
    kernel.fact("held-by", 11, 12).fact("held-by", 12, 10)
    with kernel.screen(**size) as terminal:
        terminal.wait("database")
        expect(terminal.send(DOWN + "\r"), "answer")
        terminal.send(DOWN * 3).wait(lambda: "encoder" in terminal.selected())
        expect(terminal.send("\r"), "answer-of-the-holder")


def rename_machine(path):
    header, *intervals = read_lines(path)
    header["machine"].update(host="db1", kernel="6.1.0")
    return [header, *intervals]


def test_a_replay(kernel, size, tmp_path):
    kernel.run("-H", "-S", "ipc", "-n", 60, "-w", tmp_path / "r", "-o", "/dev/null")
    write_lines(tmp_path / "r", rename_machine(tmp_path / "r"))
    with Terminal(PMTOP, "-r", tmp_path / "r", "--by", "process", "-s", "cpu", "-d", 3600,
                  TZ="UTC", **size) as terminal:
        terminal.wait("highest")
        terminal.send(" ]]]]]]]]]]").wait("pmtop 08:16:51")
        expect(terminal, "replay")
        expect(terminal.send(DOWN + DOWN + "\r"), "details")
        terminal.send(ESCAPE).send("r").wait("Total of")
        expect(terminal.send("j+30s\r"), "range")


def test_system_calls_and_files(kernel, size, tmp_path):
    kernel.fact("calls", 10, 2000).fact("writes", 10, 2000 * 4096)
    kernel.run("-S", "io", "--syscalls", "-p", 10, "-n", 9, "-w", tmp_path / "r", "-o", "/dev/null")
    write_lines(tmp_path / "r", rename_machine(tmp_path / "r"))
    with Terminal(PMTOP, "-r", tmp_path / "r", "-d", 3600, TZ="UTC", **size) as terminal:
        terminal.wait("highest")
        expect(terminal.send(" ]]y"), "syscalls")
        expect(terminal.send("\r"), "files")


def test_a_profile(kernel, size, tmp_path):
    kernel.run("-e", "cycles", "-n", 20, "-w", tmp_path / "r", "-o", "/dev/null")
    header, *intervals = rename_machine(tmp_path / "r")
    for number, line in enumerate(intervals):
        samples = 900 if number == 12 else 300
        line.update(rows=[], aggregate_totals=[], profile={
            "lead": 0, "frequency": 997, "cpu_ns": (samples + 100) * 10 ** 6,
            "sampled_ns": (samples + 100) * 10 ** 6},
            names=[["server", ""], *([name, "/bin/server"] for name in ["main", "parse", "send"]),
                   ["memcpy", "/lib/libc.so.6"]],
            nodes=[[1, 0], [2, 1], [3, 2, 20, 20000], [4, 4, samples, samples * 1000], [3, 3],
                   [4, 4, 80, 80000]])
    write_lines(tmp_path / "r", [header, *intervals])
    with Terminal(PMTOP, "-r", tmp_path / "r", "-d", 3600, TZ="UTC", **size) as terminal:
        terminal.wait("highest")
        expect(terminal.send("n"), "profile")
        expect(terminal.send("\r"), "callers")
        expect(terminal.send(ESCAPE).send("f"), "flame-graph")


@needs_perf
@needs_libdw
def test_source_lines(spawn, home, size):
    need("cc")
    (home / "p.c").write_text("int main(void)\n{\n\tfor (;;);\n}\n")
    run(["cc", "-g", "p.c", "-o", "p"], cwd=home)
    with Terminal(PMTOP, "-e", "task-clock", "-d", 0.1, "-p", spawn(home / "p").pid,
                  **size) as terminal:
        terminal.wait(" ran, ")
        terminal.send("p").wait(" main ")
        expect(terminal.send("a"), "source", lambda text: "\n".join(
            line.replace(str(home), "") for line in text.splitlines()
            if re.search(r"p\.c|[{};]|main\(|SOURCE|Esc back", line) and ": " not in line))


@needs_perf
def test_a_commands_output(size):
    with Terminal(PMTOP, "--", "sh", "-c", "seq 30; exec sleep 600", **size) as terminal:
        terminal.wait("COMMAND")
        expect(terminal.send("o"), "output")
