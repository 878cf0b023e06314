"""b shows the change from a baseline, in the table and in the flame graph."""
import re
import signal

from support.common import PMTOP, STACKS, needs_perf
from support.recordings import read_lines, write_lines
from support.sampling import needs_libdw
from support.scripted import Kernel
from support.terminal import Terminal


def test_cells_show_their_change_in_any_grouping(home):
    for name, share, instructions in ("a", 0.2, 2000), ("b", 0.3, 1000):
        (home / name).mkdir()
        kernel = Kernel(home / name).task(10, "db", {"cycles": 1000, "instructions": instructions},
                                          share=share)
        if name == "b":
            kernel.task(11, "young", {"cycles": 1000}, share=0.1)
        kernel.run("-n1", "-w", home / name / "r")
    (header, before), (_, after) = read_lines(home / "a/r"), read_lines(home / "b/r")
    write_lines(home / "r", [header, before, {**after, "time_ns": before["time_ns"] + 10**9}])
    with Terminal(PMTOP, "-r", home / "r", "-d", 100, width=120) as terminal:
        terminal.wait(" db")
        terminal.send("b").wait("[change from the 1.0 s to ")
        assert "+" not in terminal.line_with(" db") and " 0% " in terminal.line_with(" db")
        terminal.send("]").wait(" young")
        for _ in "process", "command":
            assert re.search(r"\+50% +\+50% +-25% .*-50% ", terminal.line_with(" db"))
            assert " new " in terminal.line_with(" young")
            terminal.send("" if "TASKS" in terminal.text else "g").wait("TASKS")
        terminal.send("b").wait(lambda: not re.search(r"\[change|\+50%", terminal.text))


@needs_perf
def test_another_set_drops_it():
    with Terminal(PMTOP, "-d", 0.1, "-S", "sched") as terminal:
        terminal.wait(" ran, ")
        terminal.send("b").wait("[change from")
        terminal.send("7").wait("The baseline was of other events")


@needs_perf
@needs_libdw
def test_the_flame_graph_is_coloured_by_change(spawn):
    def colour_of(text):
        line = next(y for y, line in enumerate(terminal.lines) if text in line)
        return terminal.screen.buffer[line][terminal.lines[line].index(text)].fg

    work = spawn(STACKS, ready=True)
    with Terminal(PMTOP, "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" stacks")
        terminal.send("p").wait(lambda: terminal.samples() > 400)
        terminal.send("f").wait("three_quarters")
        terminal.send("b").wait("change from the baseline")
        work.send_signal(signal.SIGSTOP)
        terminal.wait(lambda: colour_of("three_quarters") == colour_of("less"))
        assert colour_of("less") != colour_of("alike")
        terminal.send("b").wait("kernel")
