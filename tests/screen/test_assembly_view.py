"""The screen with a function's instructions."""
import re

from support.assembly import MANY, build_hot_loop, function_of, needs_capstone, profile_of
from support.common import PMTOP, needs_perf, run
from support.terminal import HOME, Terminal

pytestmark = [needs_perf, needs_capstone]


def test_it_opens_on_the_hottest_instruction_with_its_source(home, spawn):
    work = spawn(build_hot_loop(home, "-g"), 0)
    with Terminal(PMTOP, "-e", "page-faults", "--period", 1, "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" ran, ")
        terminal.send("p").wait(" samples")
        terminal.send(">").wait(lambda: "FAULTS%" in terminal.line_with("FUNCTION").split()[:1])
        terminal.wait(lambda: "touch" in terminal.send(HOME).selected())
        terminal.send("A").wait(f"hot_loop.c:{MANY}  memory[page * STRIDE] = 1;")
        # The clock has a share there too, if one of its samples has fallen on it.
        assert re.match(r"( +[\d.]+){1,2} +[0-9a-f]+ │   (mov|str)", terminal.selected())
        assert "┌ loop: " in terminal.text and "Skid: none" in terminal.text
        terminal.send("A").wait("FUNCTION")


def record(home, *flags):
    run([PMTOP, "--profile", "-e", "cpu-clock:u", "-d", 100, *flags, "-w", home / "spin.zst", "--",
         build_hot_loop(home), 20])
    return home / "spin.zst"


def select_spin(terminal):
    """Time that has no samples may come first."""
    terminal.wait(" spin ")
    terminal.send("/spin\r").wait(lambda: " spin " in terminal.selected())


def test_a_replay_goes_from_one_hot_instruction_to_the_next(home):
    path = record(home, "--asm")
    spin = function_of(profile_of("-r", path), "spin")
    shares = {at["address"][2:]: at["events"]["cpu-clock:u"]["share"]
              for at in spin["instructions"]}
    hottest = sorted(filter(shares.get, shares), key=shares.get, reverse=True)
    with Terminal(PMTOP, "-r", path) as terminal:
        select_spin(terminal)
        keys = "A" + "n" * len(hottest) + "N"
        for key, address in zip(keys, [*hottest, hottest[0], hottest[-1]]):
            terminal.send(key).wait(lambda: terminal.selected().split()[1:2] == [address])


def test_a_replay_without_instructions_says_how_to_get_them(home):
    with Terminal(PMTOP, "-r", record(home)) as terminal:
        select_spin(terminal)
        terminal.send("A").wait("No instructions: the recording has none; record with --asm.")
