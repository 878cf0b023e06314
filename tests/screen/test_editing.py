"""Changing a set while it runs, and saving it."""
import re

from support.common import PMTOP, WORK, needs_perf, run, write_tree
from support.terminal import CLEAR, ESCAPE, Terminal

pytestmark = needs_perf
MINE = """# my notes\r
[Settings]\r
  Interval = 0.2 ; quick\r
set = mine\r
\r
[set other]\r
events = cs\r
[set mine]\r
# why these\r
events = minor-faults, major-faults # both\r
"""


def test_add_an_event_and_a_formula_save_and_find_them_again(spawn, home):
    work = spawn(WORK, "faults", 5000, 1, ready=True)
    write_tree(home, {"pmtop/pmtop.conf": MINE})
    with Terminal(PMTOP, "-p", work.pid) as terminal:
        terminal.wait(" ran, ")
        terminal.send("epage faults").wait(lambda: re.search("page-faults +opens", terminal.text))
        terminal.send(CLEAR + "page-faults\r").wait("3 events, coverage 100% (was 100%)")
        terminal.send(CLEAR + "major-faults\r").wait("Removed major-faults")
        terminal.send(CLEAR + "cycels\r").wait("did you mean cycles")
        terminal.send(ESCAPE).wait("FAULTS/s")
        terminal.send("mthree = 3 * * page-faults\r").wait("expected an event")
        assert terminal.lines[-2].index("v") == terminal.lines[-1].rindex("*")
        terminal.send("\x1b[3~\x05 / minor-faults\r").wait(" 3.00 ")
        terminal.send(">>>").wait("three▼")
        terminal.send("W").wait("Saved set mine")
    saved = (home / "pmtop/pmtop.conf").read_bytes().decode()
    assert saved.startswith(
        "# my notes\r\n[Settings]\r\n  Interval = 0.2 ; quick\r\nset = mine\r\n")
    assert ("[set other]\r\nevents = cs\r\n[set mine]\r\n# why these\r\n"
            "events = minor-faults, page-faults # both\r\n") in saved
    with Terminal(PMTOP, "-p", work.pid) as terminal:
        terminal.wait(" 3.00 ")
        assert "three▼" in terminal.text and "FAULTS/s" in terminal.text
        terminal.send("W").wait("Saved")
    assert (home / "pmtop/pmtop.conf").read_bytes().decode() == saved
    assert [path.name for path in (home / "pmtop").iterdir()] == ["pmtop.conf"]


def test_saving_every_built_in_set_with_a_change_loads_again(home):
    with Terminal(PMTOP, "--config", home / "new/file.conf", width=120) as terminal:
        terminal.wait("COMMAND")
        terminal.send("1W").wait("Saved set ipc")
        assert "[set " not in (home / "new/file.conf").read_text(), "unchanged, so not pinned"
        for number, name in enumerate("ipc cache branch tlb topdown sched memory".split(), 1):
            terminal.send(f"{number}mx=cs\rW").wait(f"Saved set {name}")
    assert (home / "new/file.conf").read_text().count("metric x = cs\n") == 7


def test_a_file_broken_meanwhile_is_not_overwritten(home):
    with Terminal(PMTOP) as terminal:
        terminal.wait("COMMAND")
        write_tree(home, {"pmtop/pmtop.conf": "[oops"})
        terminal.send("W").wait("Not saved")
    assert (home / "pmtop/pmtop.conf").read_text() == "[oops\n"


def test_the_events_that_only_a_formula_names_stay_hidden_when_saved(home):
    (home / "conf").write_text(
        "[set pair]\nevents = {minor-faults, major-faults}\nevent all = page-faults:u\n"
        "metric share = (minor-faults + major-faults) / all\n")
    flags = [PMTOP, "--config", home / "conf", "-p", 1]
    before = run([*flags, "-n1", "-d", 0.05, "-S", "sched", "-M", "share"]).stdout
    with Terminal(*flags, "-S", "sched", "-M", "share") as terminal:
        terminal.wait("COMMAND")
        terminal.send("W").wait("Saved")
    after = run([*flags, "-n1", "-d", 0.05]).stdout
    headings = [next(line for line in text.splitlines() if "COMMAND" in line).split()
                for text in (before, after)]
    assert headings[0] == headings[1] and "share" in headings[0]
