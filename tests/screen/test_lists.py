"""Selection, scrolling and the mouse, on the screens over the table. On the scripted kernel."""
import pytest

from support.machines import INTEL, intel
from support.scripted import Kernel
from support.terminal import DOWN, END, HOME, UP

WHEEL_DOWN = 65


@pytest.fixture
def kernel(tmp_path):
    made = Kernel(tmp_path, pmus=INTEL, cpuinfo=intel(0xfe)).fact("slots-lead", 4)
    return made.task(10, "encoder", {"cycles": 2e9, "instructions": 3e9})


def selects(terminal, text):
    terminal.wait(lambda: text in terminal.selected())


def test_the_top_down_tree_scrolls_to_its_selection(kernel):
    with kernel.screen("-S", "topdown", height=11) as terminal:
        terminal.wait("encoder")
        terminal.send("T").wait("SHARE%")
        first, second = (line[2:22].strip() for line in terminal.lines[3:5])
        selects(terminal.click(5, 4), second)
        terminal.send(END).wait(lambda: first not in terminal.lines[3])
        assert terminal.selected() == terminal.lines[4]
        selects(terminal.send(UP + UP), second)
        selects(terminal.send(HOME), first)


def test_a_click_selects_an_event(kernel):
    with kernel.screen("-e", "cycles,instructions") as terminal:
        terminal.wait("encoder")
        selects(terminal.send("e"), "[x] cycles")
        selects(terminal.click(*terminal.find("[x] instructions")), "[x] instructions")
        terminal.send("\r").wait("Removed instructions")


def test_text_scrolls_no_further_than_its_last_line(kernel):
    with kernel.screen() as terminal:
        terminal.wait("encoder")
        terminal.send("?").wait("Find a row")
        lines = terminal.lines
        terminal.mouse(WHEEL_DOWN, 0, 0).wait(lambda: terminal.lines[0] == lines[3])
        terminal.send(END + DOWN).wait(lambda: terminal.lines[-2].startswith("green"))
        terminal.send(UP).wait(lambda: terminal.lines[-2].startswith("yellow"))
