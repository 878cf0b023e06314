"""A recording has the tasks that did not run, though it lists them only now and then."""
import pytest

from support.common import PMTOP, lines_of, run
from support.recordings import read_lines, write_lines
from support.scripted import Kernel

INTERVALS = 70


def machine(home):
    kernel = Kernel(home).task(10, "ld", share=0.5, wakes=1, sleeps=2).task(11, "busy", share=0.1)
    kernel.task(12, "ld", share=0.2, wakes=30.5, sleeps=31.5, exits=40.5)
    for pid in range(20, 120):
        kernel.task(pid, "ld" if pid % 2 else f"name{pid % 10}", sleeps=-5)
    return kernel.task(200, "late", born=10.2, sleeps=10.4)


@pytest.fixture
def recording(home):
    machine(home).json("-S", "wait", "-w", home / "r", count=INTERVALS)
    return home / "r"


def replay(path, *flags):
    done = run([PMTOP, "-j", "-r", path, *flags])
    assert not done.stderr
    return lines_of(done.stdout)


@pytest.mark.parametrize("flags", [["--idle"], ["--total"], ["--by", "command"],
                                   ["--idle", "--by", "command"], ["--total", "--by", "user"]],
                         ids=" ".join)
def test_any_view_replays_as_it_would_have_been_printed(home, recording, flags):
    assert replay(recording, *flags) == machine(home).json("-S", "wait", *flags, count=INTERVALS)


def test_most_lines_list_only_the_sleepers_that_changed(recording):
    listed = [len(line["sleepers"]) for line in read_lines(recording)[1:]]
    assert listed[0] > 100 and sum(listed) < 5 * listed[0]
    assert max(len(line["rows"]) for line in read_lines(recording)[1:]) <= 3


def test_a_seek_and_an_excerpt_find_the_line_that_lists_them(home, recording):
    whole = replay(recording, "--idle")
    part = replay(recording, "--idle", "--from", "50%")
    assert 0 < len(part) < len(whole) and part == whole[-len(part):]
    run([PMTOP, "-r", recording, "--from", "50%", "-w", home / "part"])
    assert replay(home / "part", "--idle") == part


def test_without_that_line_their_sums_are_lower_bounds(home, recording):
    header, _, *rest = read_lines(recording)
    write_lines(home / "cut", [header, *rest])
    sums = [row for line in replay(home / "cut", "--by", "command") for row in line["rows"]
            if row["command"] == "busy"]
    assert sums[0]["lacks_sleepers"] and sums[0]["events"]["blocked-time"]["bound"] == "lower"
    assert "lacks_sleepers" not in sums[-1]
    table = run([PMTOP, "-b", "-r", home / "cut", "--by", "command", "-n1"]).stdout
    assert ">11M" in table


@pytest.mark.parametrize("key, value", [("sleepers_dropped", [3, 1]), ("sleepers_from_ns", "x"),
                                        ("sleepers", [1])])
def test_a_malformed_list_loses_only_its_line(home, recording, key, value):
    lines = read_lines(recording)
    lines[5][key] = value
    write_lines(home / "edited", lines)
    done = run([PMTOP, "-j", "-r", home / "edited"])
    assert "skipped a line" in done.stderr and len(lines_of(done.stdout)) == INTERVALS - 1
