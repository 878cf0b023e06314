"""-r with -w cuts an excerpt, which replays as that range of the original."""
import pathlib

import pytest

from support.common import PMTOP, run
from support.recordings import read_lines, write_lines
from support.scripted import Kernel

RELEASED = sorted((pathlib.Path(__file__).parent.parent / "data/replay").glob("*.zst"))


@pytest.fixture
def original(home):
    Kernel(home).task(10, "a", {"cycles": 9}).task(11, "b", {"cycles": 5}, exits=3.5).run(
        "-n8", "-w", home / "whole")
    return home / "whole"


def replay(path, *flags):
    return run([PMTOP, "-j", "-r", path, *flags]).stdout


@pytest.mark.parametrize("view", [[], ["--by", "command"], ["--total"]], ids=str)
def test_it_replays_as_that_range(original, home, view):
    part = ["--from", "+2.5s", "--to", "+3s"]
    assert run([PMTOP, "-r", original, *part, "-w", home / "part"]).stdout == ""
    assert len(read_lines(home / "part")) == 4
    assert replay(home / "part", *view) == replay(original, *part, *view)
    assert replay(home / "part", "--from", "-1s", *view) == replay(
        original, "--from", "+3.5s", "-n2", *view)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_recording_is_copied_whole(path, home):
    run([PMTOP, "-r", path, "-w", home / "copy"])
    assert replay(home / "copy") == replay(path) != ""


def test_it_names_the_machine_of_the_original(original, home):
    header, *frames = read_lines(original)
    header["machine"]["host"] = "elsewhere"
    write_lines(home / "moved", [header, *frames])
    run([PMTOP, "-r", home / "moved", "-n1", "-w", home / "part"])
    assert read_lines(home / "part")[0]["machine"] == header["machine"]


@pytest.mark.parametrize("flags, cause", [
    (["-p", 10], "whole intervals"), (["-j"], "prints nothing"),
    (["--from", "+1.2s", "--to", "+0.1s"], "no interval")])
def test_what_it_cannot_do_is_refused_and_leaves_no_file(original, home, flags, cause):
    assert cause in run([PMTOP, "-r", original, "-w", home / "part", *flags], status=2).stderr
    assert not (home / "part").exists()


def test_the_original_is_never_written_to(original):
    before = original.read_bytes()
    assert "being read" in run([PMTOP, "-r", original, "-w", original, "--append"], status=2).stderr
    assert original.read_bytes() == before
