"""Inlined functions and their lines, on the screens of a profile."""
import re

from support.common import PMTOP, needs_perf
from support.own_code import HOT, build, read_pprof, record
from support.sampling import needs_libdw
from support.terminal import ESCAPE, Terminal

pytestmark = [needs_perf, needs_libdw]


def share_at_hot_line(terminal):
    found = re.search(rf"^ *([\d.]+) +{HOT}\b", terminal.text, re.M)
    return float(found[1]) if found else 0


def test_a_live_profile_has_an_inlined_functions_callers_source_and_export(spawn, home):
    work = spawn(build(home), "endless", ready=True)
    with Terminal(PMTOP, "-e", "task-clock", "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" ran, ")
        terminal.send("p").wait(lambda: terminal.samples() > 50)
        terminal.wait("search (inlined)")
        assert re.match(r" *\([\d.]+\)", terminal.line_with("search (inlined)"))
        terminal.send("x\x15" + f"{home}/p.pb.gz\r").wait("in the format pprof.")
        assert any(line[::2] == ("search", HOT) for location in read_pprof(
            home / "p.pb.gz").locations for line in location.lines)
        terminal.send("/search\r\r").wait("CALLERS (1)")
        assert " serve " in terminal.text and "__library_spin (inlined)" in terminal.text
        terminal.send("a").wait("the hot line")
        terminal.wait(lambda: share_at_hot_line(terminal) > 50)
        assert "library.h" not in terminal.text


def test_a_replay_has_lines_without_their_text(home):
    """Some of the kernel's functions have "search" in their names."""
    path = record(build(home), "-d", 100, event="cpu-clock:u")
    with Terminal(PMTOP, "-r", path) as terminal:
        terminal.wait("search (inlined)")
        terminal.send("f").wait(lambda: re.search(r"search \(inlined\)", terminal.text))
        terminal.send(ESCAPE).send("/serve\ra").wait("a replay reads no source files")
        assert share_at_hot_line(terminal) > 50 and "inlined search" in terminal.text
        assert "the hot line" not in terminal.text
    with Terminal(PMTOP, "-r", path, "--no-inline") as terminal:
        terminal.wait(" serve ")
        terminal.send("/search\r").wait("No function matches")
