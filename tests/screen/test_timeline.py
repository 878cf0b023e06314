"""Finding an incident: a replay's graph, its spikes and ranges, and the live history."""
import re
import shutil

import pytest

from support.common import PMTOP, pmtop
from support.scripted import Kernel
from support.terminal import DOWN, ESCAPE, Terminal


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Longer than the graph has parts. Time 0 is 08:16:40, and each spike lasts one interval."""
    folder = tmp_path_factory.mktemp("night")
    kernel = Kernel(folder).task(10, "steady", {"cycles": 1e9, "instructions": 2e9}, share=0.5)
    kernel.task(11, "backup", {"cycles": 1e9, "instructions": 2e9}, wakes=1000, sleeps=1001)
    kernel.task(12, "stalls", {"cycles": 1e11}, share=0.01, wakes=2000, sleeps=2001)
    kernel.task(13, "report", {"cycles": 1e9, "instructions": 2e9}, wakes=4000, sleeps=4001)
    kernel.run("-e", "cycles,instructions", "-s", "cpu", "-n", 4200, "-w", folder / "r", "-o",
               "/dev/null")
    return folder / "r"


@pytest.fixture
def terminal(night):
    with Terminal(PMTOP, "-r", night, "-d", 3600, width=120, TZ="UTC") as made:
        made.wait("highest", timeout=60)
        yield made


def spikes(terminal):
    return [found.start() for found in re.finditer("█", terminal.lines[1])]


def test_keys_go_from_spike_to_spike_of_the_chosen_figure(terminal):
    assert terminal.lines[1].startswith("CPU%") and len(spikes(terminal)) == 2
    terminal.send("n").wait(lambda: "08:33:21" in terminal.text and "backup" in terminal.text)
    terminal.wait(lambda: terminal.find("●")[0] == spikes(terminal)[0])
    terminal.send("}").wait(lambda: "09:23:21" in terminal.text and "report" in terminal.text)
    terminal.send("n").wait("No spike of CPU% after this")
    terminal.send("GGG").wait(lambda: terminal.lines[2].startswith("lowest"))
    terminal.send("{").wait(lambda: "08:50:01" in terminal.text and "stalls" in terminal.text)
    terminal.send("mcpi = cycles / instructions\rj0%\r").wait(
        lambda: "08:16:41" in terminal.lines[0] and "cpi" in terminal.text)
    terminal.send("G").wait(lambda: re.match("cpi.*\nhighest", "\n".join(terminal.lines[1:])),
                            timeout=60)
    terminal.send("n").wait("pmtop 08:50:01")


def test_a_click_goes_to_the_spike_and_a_drag_adds_up(terminal):
    first, second = spikes(terminal)
    terminal.click(second, 1).wait("pmtop 09:23:21")
    terminal.mouse(0, first + 1, 3).mouse(3, first - 1, 3)
    terminal.wait(lambda: re.search(r"^Total of .* to 08:3\d:\d\d$", terminal.text, re.M))
    terminal.wait(lambda: re.search(r" 1\.000 .* backup", terminal.text))


def test_a_range_has_the_totals_that_are_printed_for_it(terminal, night):
    (printed,) = pmtop("-r", night, "--total", "--from", "+990", "--to", "+20")
    seconds = {row["command"]: f"{row['cpu_seconds']:.3f}" for row in printed["rows"]}
    assert seconds == {"steady": "10.500", "backup": "1.000"}

    def shows_them():
        return "from 08:33:10 to 08:33:31\n" in terminal.text and all(
            f" {value} " in terminal.line_with(name) for name, value in seconds.items())

    terminal.send("j+990\r").wait("pmtop 08:33:11")
    terminal.send("rj+25\r").wait("to 08:33:36\n")
    terminal.send("[" * 5).wait(shows_them)
    terminal.send("g").wait(lambda: "TASKS" in terminal.text and shows_them())
    terminal.send(DOWN + "\r").wait(lambda: re.search(r"^cycles +1,000,000,0", terminal.text, re.M))
    assert "Total of" in terminal.text, "the row did not run in the range's last interval"
    terminal.send(ESCAPE).wait(shows_them)
    terminal.send("r").wait(lambda: "CYCLES/s" in terminal.text and "backup" not in terminal.text)


def test_a_file_that_is_replaced_is_not_mixed_with_its_successor(night, tmp_path):
    shutil.copy(night, tmp_path / "r")
    with Terminal(PMTOP, "-r", tmp_path / "r", "-d", 3600) as terminal:
        terminal.wait("steady")
        Kernel(tmp_path).task(10, "other").run("-n", 2, "-w", tmp_path / "next")
        (tmp_path / "next").rename(tmp_path / "r")
        terminal.send("r]").wait(lambda: " 1.000 " in terminal.line_with("steady"))


def test_the_live_screen_steps_back_through_its_history(tmp_path):
    kernel = Kernel(tmp_path).task(10, "steady").task(11, "brief", born=30.5, exits=33.5)
    with kernel.screen("-s", "cpu", seconds=100) as terminal:
        assert "brief" not in terminal.text
        terminal.send("[" * 68).wait(lambda: "08:17:12" in terminal.text and "100.0" in
                                     terminal.line_with("brief"))
        terminal.send("]" * 5).wait(lambda: "08:17:17" in terminal.text and "brief" not in
                                    terminal.text)
