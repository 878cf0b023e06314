"""Moving through time, live and in a recording."""
import time

from support.common import PMTOP, WORK, needs_perf, pmtop
from support.scripted import Kernel
from support.terminal import CLEAR, ESCAPE, Terminal


def test_play_pause_step_and_jump(tmp_path):
    kernel = Kernel(tmp_path).task(10, "steady", {"cycles": 2e9, "instructions": 1e9})
    kernel.task(11, "night-job", {"cycles": 1e9, "instructions": 3e9}, wakes=100, sleeps=110)
    kernel.run("-n", 200, "-w", tmp_path / "r", "-o", "/dev/null")
    with Terminal(PMTOP, "-r", tmp_path / "r", "-d", 3600, TZ="UTC") as terminal:
        terminal.wait("08:16:41")
        assert terminal.line_with("●").split()[-1] == "08:20:00"
        start = terminal.find("●")[0]
        terminal.send("]]]").wait("pmtop 08:16:44  PAUSED")
        terminal.send("[").wait("pmtop 08:16:43")
        terminal.send("jnoon\r").wait("is no time")
        terminal.send(CLEAR + "08:18:25\r").wait("night-job")
        assert terminal.find("●")[0] > start + 10
        terminal.send("mcpi = cycles / instructions\r").wait(" 2.00 ")
        terminal.send("\r").wait("HISTORY")
        terminal.send(ESCAPE).send("/ste\rg").wait("TASKS")
        assert "night-job" not in terminal.text
        terminal.send("k").wait("not in a replay")
        terminal.send("j98%\rd0.05\r ").wait("pmtop 08:20:00  PAUSED")
        assert terminal.send("q").finish() == 0


@needs_perf
def test_the_live_screen_steps_back_and_records_a_change_of_set(spawn, home):
    work = spawn(WORK, "faults", 5000, 1, ready=True)
    with Terminal(PMTOP, "-S", "sched", "-d", 0.1, "-p", work.pid, "-w", home / "r") as terminal:
        terminal.wait(" ran, ")
        terminal.send("\t").wait(lambda: "MINFLT" in terminal.text and " ran, " in terminal.text)
        terminal.send("[" * 400).wait("CSW/s")
        assert "PAUSED" in terminal.text and "[6 sched]" in terminal.text
        time.sleep(0.2)
        terminal.send("]" * 400).wait(lambda: "PAUSED" not in terminal.text)
        assert "MINFLT" in terminal.text and terminal.send("q").finish() == 0
    assert {line["set"] for line in pmtop("-r", home / "r")} == {"sched", "memory"}
