"""--from finds the time asked for, whatever the clock did and however files were joined."""
import datetime
import os
import random

import pytest

from support.common import PMTOP, lines_of, run
from support.recordings import read_lines, write_lines
from support.scripted import Kernel
from support.terminal import Terminal

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


def seconds(text):
    return int(datetime.datetime.fromisoformat(text + "+00:00").timestamp())


@pytest.fixture
def make(tmp_path):
    """Writes a recording with intervals that end at these times, as the released pmtop would."""
    Kernel(tmp_path).task(10).run("-n1", "-w", tmp_path / "seed")
    header, frame = read_lines(tmp_path / "seed")
    frame = {key: value for key, value in frame.items() if not key.startswith("ordered")}

    def write(*files, span=1, padding=0, **options):
        write_lines(tmp_path / "r", [line for times in files for line in [header] + [
            {**frame, "time_ns": time * 10**9, "span_ns": span * 10**9,
             "padding": os.urandom(padding).hex()} for time in times]], **options)
        return tmp_path / "r"

    return write


def replay(path, start, *flags, zone="UTC0", status=0):
    return run([PMTOP, "-j", "-r", path, "--from", start, *flags], status=status,
               env={**os.environ, "TZ": zone})


def times_from(path, start, *flags, **options):
    done = replay(path, start, *flags, **options)
    assert not done.stderr
    return [line["time"][:19] for line in lines_of(done.stdout)]


@pytest.fixture
def night(make):
    """Every ten minutes from 22:00 UTC on 24 December to 02:00."""
    first = seconds("2026-12-24T22:00:00")
    return make(range(first, first + 4 * 3600 + 1, 600), span=600)


@pytest.mark.parametrize("text, found", [
    ("2026-12-25", "24T23:00"), ("2026-12-25Z", "25T00:00"), ("00:30", "24T23:30"),
    ("2026-12-25T02:00:00+02:00", "25T00:00"), ("2026-12-24 20:00 -0500", "25T01:00"),
    ("05:30+05:30", "25T00:00"), ("01:00 UTC", "25T01:00"), (" 23:05:00,5Z ", "24T23:10"),
    (f"@{seconds('2026-12-25T01:00:00')}", "25T01:00"), ("-5m", "25T02:00"), ("-1h", "25T01:00"),
    ("-1,5h", "25T00:30"), ("+90min", "24T23:30"), ("-9d", "24T22:00"), ("25%", "24T23:00"),
    ("22:00", "24T22:00"), ("2020-01-01", "24T22:00")])
def test_times_as_people_write_them(night, text, found):
    assert times_from(night, text, "-n1", zone=BERLIN) == [f"2026-12-{found}:00"]


@pytest.mark.parametrize("text, words", [
    ("2026-11-31", "no such time"), ("2026-02-29 03:00", "no such time"),
    ("2026-03-29 02:30", "no such time"), ("23:59:61", "no such time"), ("25:00", "is no time"),
    ("26-12-25", "is no time"), ("@12x", "is no time"), ("03:00+25:00", "is no time"),
    ("04:00", "ends before"),
    ("@99999999999999999999", "ends before"), ("101%", "ends before")])
def test_impossible_times_are_refused(night, text, words):
    assert words in replay(night, text, zone=BERLIN, status=2).stderr


@pytest.mark.parametrize("first, text, found", [
    ("2026-03-28T20:00:00", "04:00", "2026-03-29T02:00:00"),  # the night is an hour short
    ("2026-10-24T20:00:00", "04:00", "2026-10-25T03:00:00"),  # and an hour long
    ("2026-10-24T20:00:00", "02:30", "2026-10-25T00:30:00"),  # it has this time twice
    ("2026-10-25T01:00:00", "02:30", "2026-10-25T01:30:00"),  # only the second is recorded
])
def test_a_time_of_day_across_a_change_of_summer_time(make, first, text, found):
    path = make(range(seconds(first), seconds(first) + 9 * 3600, 600), span=600)
    assert times_from(path, text, "-n1", zone=BERLIN) == [found]


@pytest.mark.parametrize("frame_each", [True, False], ids=["frames", "one frame"])
def test_a_clock_that_was_set_back(make, frame_each):
    noon = seconds("2026-01-10T12:00:00")
    path = make([*range(noon + 1, noon + 6), *range(noon - 3600, noon - 3595)],
                frame_each=frame_each)
    every = times_from(path, "0%")
    assert [time[11:] for time in every[4:6]] == ["12:00:05", "11:00:00"] and len(every) == 10
    for start, index in (("12:00:03", 2), ("11:00:02", 7), ("-1s", 8), ("+6s", 6), ("11:30", 0),
                         ("2026-01-10", 0)):
        assert times_from(path, start) == every[index:]


def test_the_screen_steps_back_across_a_clock_that_was_set_back(make):
    noon = seconds("2026-01-10T12:00:00")
    path = make([noon, noon + 1, noon + 2, noon + 1, noon + 2, noon + 3])
    with Terminal(PMTOP, "-r", path, "--from", "100%", "-d", 3600, TZ="UTC0") as terminal:
        terminal.wait("pmtop 12:00:03")
        for second in 2, 1, 2, 1, 0:
            terminal.send("[").wait(f"pmtop 12:00:0{second}")


def test_a_large_old_recording_of_files_joined_out_of_order(make):
    start = seconds("2026-01-10T12:00:00")
    files = [range(start + 300 * i, start + 300 * (i + 1)) for i in (1, 3, 0, 2, 4)]
    path = make(*files, padding=1000)
    assert path.stat().st_size > 2 << 20
    every = times_from(path, "0%")
    assert every == sorted(every) and len(every) == 1500
    for index in 1, 299, 300, 750, 1499:
        assert times_from(path, every[index] + "Z", "-n1") == [every[index]]


@pytest.mark.parametrize("seed", range(3))
def test_rotated_files_joined_in_any_order_replay_as_the_live_run(tmp_path, seed):
    live = Kernel(tmp_path).task(10).run("-j", "-n200", "-w", tmp_path / "log", "--max-size", "12K",
                                         "--keep", 100).stdout.splitlines()
    files = sorted(tmp_path.glob("log*"))
    random.Random(seed).shuffle(files)
    (tmp_path / "all").write_bytes(b"".join(file.read_bytes() for file in files))
    assert len(files) > 10
    for start, index in ("0%", 0), ("50%", 100), ("-10s", 189), (lines_of(live[37])[0]["time"], 37):
        assert replay(tmp_path / "all", start).stdout.splitlines() == live[index:]


def test_the_recorder_notes_a_clock_that_is_set_back(tmp_path):
    kernel = Kernel(tmp_path).task(10).fact("clock-step", 100.5, -3.5)
    live = kernel.run("-j", "-n200", "-w", tmp_path / "r").stdout.splitlines()
    twice = lines_of(live[98])[0]["time"]
    assert replay(tmp_path / "r", twice).stdout.splitlines() == live[98:]
    assert replay(tmp_path / "r", "+150s").stdout.splitlines() == live[150:]
