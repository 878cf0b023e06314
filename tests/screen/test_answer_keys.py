"""Selecting in the answer at the top of the details, and how it looks. On the scripted kernel."""
import pytest

from support.scripted import Kernel
from support.terminal import DOWN, END, ESCAPE, HOME, UP

WHEEL_DOWN = 65
HOLDER, ROOT_CAUSE = "held by thread flush (12)", "held by backup (13)"


@pytest.fixture
def kernel(tmp_path):
    made = Kernel(tmp_path)
    made.task(11, "database", {"cycles": 2e9, "instructions": 1e9}, share=0.6)
    made.task(12, "flush", share=0.2).fact("thread", 12, 11).task(13, "backup", share=0)
    return made.fact("held-by", 11, 12).fact("held-by", 12, 13)


def open_answer(terminal):
    terminal.wait(lambda: "database" in terminal.selected())
    terminal.send("\r").wait(ROOT_CAUSE)
    return terminal


def selects(terminal, text):
    terminal.wait(lambda: text in terminal.selected() if text else not terminal.selected())


def test_arrows_select_the_steps_and_then_scroll(kernel):
    with kernel.screen() as terminal:
        lines = open_answer(terminal).lines
        for text in "100%", HOLDER, ROOT_CAUSE:
            selects(terminal.send(DOWN), text)
        assert terminal.lines[:-1] == lines[:-1] and "Enter go to it" in terminal.lines[-1]
        terminal.send(DOWN).wait(lambda: terminal.lines[4] == lines[5])
        selects(terminal.send(UP), HOLDER)
        selects(terminal.send(UP + UP), None)
        terminal.wait(lambda: terminal.lines == lines)
        terminal.send("\r").wait("COMMAND")


def test_what_is_scrolled_out_of_sight_is_not_selected(kernel):
    with kernel.screen() as terminal:
        selects(open_answer(terminal).send(DOWN + DOWN), HOLDER)
        terminal.send(END).wait(lambda: HOLDER not in terminal.text)
        terminal.send(HOME).wait(HOLDER)
        assert not terminal.selected()
        terminal.mouse(WHEEL_DOWN, 0, 0).wait(lambda: "100%  waits" not in terminal.text)
        assert not terminal.selected()


def test_a_click_selects_and_a_second_goes_there(kernel):
    with kernel.screen() as terminal:
        place = open_answer(terminal).find(ROOT_CAUSE)
        selects(terminal.click(*place), ROOT_CAUSE)
        terminal.click(*place).wait("backup (13) over")
        selects(terminal.send(ESCAPE), ROOT_CAUSE)
        selects(terminal.click(*terminal.find("HISTORY")), None)


@pytest.mark.parametrize("flags, thread_row", [
    ([], "database  PID 11"), (["--filter", "data"], "database  PID 11"),
    (["--by", "command"], "database  PID 11"), (["-H"], "flush  PID 11  TID 12")], ids=str)
def test_a_step_has_its_figures_whatever_the_rows_are(kernel, flags, thread_row):
    with kernel.screen(*flags) as terminal:
        open_answer(terminal).send(DOWN + DOWN + "\r").wait("Thread 12 of database")
        assert terminal.line_with(thread_row) and terminal.line_with("cycles")
        assert ("of its whole process" in terminal.text) == ("-H" not in flags)
        terminal.send(DOWN + "\r").wait("These are its details already")
        terminal.send(DOWN + "\r").wait("backup (13) over")
        assert terminal.line_with("backup  PID 13")
        terminal.send(ESCAPE).wait("Thread 12 of database")
        selects(terminal.send(ESCAPE), HOLDER)
        terminal.send(ESCAPE).wait("<> sort")


def test_the_answer_is_not_shown_with_an_earlier_interval(kernel):
    kernel.fact("queued", 11, 0.6).fact("queued", 12, 3)
    with kernel.screen("-S", "wait") as terminal:
        assert "Queued for a CPU" not in open_answer(terminal).text, "the answer replaces it"
        terminal.send(" ").wait("PAUSED")
        assert ROOT_CAUSE in terminal.text
        terminal.send("[").wait("Queued for a CPU")
        assert "held by" not in terminal.text
        terminal.send("]").wait(ROOT_CAUSE)


def test_a_users_own_rule_is_said_beside_the_answer(kernel, home):
    (home / "rules").write_text("[cause mine]\nwhen = cpu > 10\nsay = Busier than we like\n")
    with kernel.screen("--config", home / "rules") as terminal:
        assert "Busier than we like" in open_answer(terminal).text


@pytest.mark.parametrize("environment", [{}, {"NO_COLOR": "1", "LC_ALL": "C"}], ids=str)
def test_the_root_cause_stands_out(kernel, environment):
    with kernel.screen(**environment) as terminal:
        cause, step = (open_answer(terminal).style_of(ROOT_CAUSE), terminal.style_of(HOLDER))
        assert cause.bold and not step.bold and step.fg == "default"
        assert (cause.fg == "default") == terminal.raw.isascii() == bool(environment)
        assert ("-> held" if environment else "└→ held") in terminal.text
