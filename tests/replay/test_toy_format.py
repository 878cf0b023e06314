"""A file format that is one file and one row of a table works wherever a recording does."""
import re

import pytest

from support.common import BIN, PMTOP, lines_of, run
from support.terminal import Terminal

TOY = BIN / "pmtop-toy"


@pytest.fixture
def toy(home):
    (home / "a").write_text("toy\n10 cc 100 200\n11 ld 900 100\n10 cc 300 200\n12 as 10 10\n")
    return home / "a"


def cycles(*arguments, program=TOY):
    """For each table, the count of each command."""
    return [{row["command"]: row["events"]["cycles"]["count"] for row in table["rows"]}
            for table in lines_of(run([program, "-j", *arguments]).stdout)]


def test_it_replays_whole_or_in_part(toy):
    assert cycles("-r", toy) == [{"cc": 100}, {"ld": 900}, {"cc": 300}, {"as": 10}]
    assert cycles("-r", toy, "--from", "+1s", "-n2") == [{"ld": 900}, {"cc": 300}]
    assert "is not a pmtop recording" in run([PMTOP, "-r", toy], status=1).stderr


def test_it_adds_up(toy):
    assert cycles("-r", toy, "--total") == [{"cc": 400, "ld": 900, "as": 10}]


def test_an_excerpt_of_it_is_a_recording(toy, home):
    run([TOY, "-r", toy, "--from", "+2s", "-w", home / "part"])
    assert cycles("-r", home / "part", program=PMTOP) == [{"cc": 300}, {"as": 10}]


def test_two_are_compared_by_a_new_formula(toy, home):
    (home / "b").write_text("toy\n10 cc 100 300\n")
    (found,) = lines_of(run([TOY, "diff", "-j", "-m", "x=instructions/cycles", toy,
                             home / "b"]).stdout)
    (measure,) = [row["measures"]["x"] for row in found["rows"] if row["command"] == "cc"]
    assert (measure["before"], measure["after"]) == (1, 3)


def test_the_timeline_finds_its_spike_and_adds_up_a_range(home):
    lines = ["11 ld 900 100" if second == 20 else "10 cc 100 200" for second in range(1, 41)]
    (home / "a").write_text("\n".join(["toy", *lines]))
    with Terminal(TOY, "-r", home / "a", "-d", 3600, width=120, TZ="UTC") as terminal:
        terminal.wait("a toy")
        terminal.send("G").wait(lambda: re.match("cpi.*\nhighest", "\n".join(terminal.lines[1:])))
        terminal.send("n").wait(lambda: "pmtop 08:00:20" in terminal.text and
                                " 9.00 " in terminal.line_with(" ld"))
        terminal.send("r]]").wait(lambda: "to 08:00:22\n" in terminal.text and
                                  " 1.000 " in terminal.line_with(" cc"))
