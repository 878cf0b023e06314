"""What the engine keeps and records does not depend on what the screen shows."""
import re
import resource
import signal
import sys
import time

from support.common import AS_USER, CROWD, PMTOP, WORK, needs_perf, needs_root, pmtop
from support.terminal import ESCAPE, HOME, Terminal

pytestmark = needs_perf
FAST = [PMTOP, "-S", "sched", "-d", 0.1]
LARGE_AND_QUIET = """
import sys, time
memory = b"x" * int(sys.argv[1])
print("ready", flush=True)
while True:
    time.sleep(0.1)
"""


def let_refresh(terminal, seconds):
    end = time.monotonic() + seconds
    terminal.wait(lambda: time.monotonic() > end)


def test_a_sets_own_sort_by_memory_sees_every_process(spawn, home):
    (home / "conf").write_text("[set big]\nevents = page-faults\nsort = rss\n")
    spawn(CROWD, 100, 1, 100, ready=True)
    for _ in range(8):  # busier than the large one, and enough to fill the screen
        spawn(WORK, "naps", 500, 1, ready=True)
    own_size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10  # this is a row too
    large = spawn(sys.executable, "-c", LARGE_AND_QUIET, max(own_size + (20 << 20), 200 << 20),
                  ready=True)
    with Terminal(PMTOP, "--config", home / "conf", "-S", "big", "-d", 0.3, height=12) as terminal:
        terminal.wait(" ran, ")
        let_refresh(terminal, 0.7)
        first = terminal.lines[terminal.lines.index(terminal.line_with("COMMAND")) + 1]
        assert first.split()[0] == str(large.pid), terminal.text


@needs_root
def test_filtering_the_screen_leaves_the_recording_whole(spawn, home):
    ours = spawn(WORK, "naps", 200, 1, ready=True)
    theirs = spawn(*AS_USER, WORK, "naps", 200, 1, ready=True)
    # Either may get no CPU in an interval.
    with Terminal(*FAST, "--idle", "-w", home / "r") as terminal:
        terminal.wait(lambda: " ran, " in terminal.text and " nobody " in terminal.text)
        assert " nobody " not in terminal.send("uroot\r").text
        terminal.send("/nothing\r")
        recorded = len(pmtop("-r", home / "r"))
        terminal.wait(lambda: len(pmtop("-r", home / "r")) > recorded + 3)
        assert terminal.send("q").finish() == 0
    intervals = pmtop("-r", home / "r")
    assert len(intervals) > 3
    assert all({ours.pid, theirs.pid} <= {row["pid"] for row in interval["rows"]}
               for interval in intervals)


def test_k_on_a_profile_is_about_its_process_even_after_that_exits(spawn):
    target, other = (spawn(WORK, *mode, ready=True) for mode in (["spin"], ["naps", 100, 1]))
    with Terminal(*FAST, "-p", f"{target.pid},{other.pid}") as terminal:
        terminal.wait(" ran, ")
        # A row that a key has selected stays so when the order changes.
        terminal.wait(lambda: terminal.send(HOME).selected().split()[0] == str(target.pid))
        terminal.send("p").wait(" sample")
        terminal.send("?").wait(": keys")
        terminal.send("k").wait(f"Signal for {target.pid} ")
        terminal.send(ESCAPE).send(ESCAPE).wait(f"Profile of work ({target.pid})")
        target.kill()
        target.wait()
        terminal.wait(", exited")
        let_refresh(terminal, 0.4)
        terminal.send("k").wait(f"Process {target.pid} (work) has exited")
        assert "Signal for" not in terminal.text


def total_on(terminal):
    line = terminal.line_with("page-faults")
    return line[:terminal.line_with("TOTAL").index("TOTAL") + 5].split()[-1] if line else None


def test_an_aggregates_total_outlasts_its_members(spawn, home):
    stays = spawn(WORK, "burst", 1, ready=True)
    leaves = spawn(WORK, "burst", 500, ready=True)
    with Terminal(PMTOP, "-e", "page-faults", "-d", 0.1, "--by", "command", "-w", home / "r",
                  "-p", f"{stays.pid},{leaves.pid}", height=50) as terminal:
        terminal.wait(" ran, ")
        terminal.send("\r").wait("TOTAL")
        leaves.send_signal(signal.SIGUSR1)
        terminal.wait(lambda: int(total_on(terminal) or 0) >= 500)
        member = re.compile(rf"^ *{leaves.pid} .* work", re.M)
        terminal.wait(lambda: member.search(terminal.text))
        leaves.kill()
        leaves.wait()
        terminal.wait(lambda: not member.search(terminal.text))
        shown = int(total_on(terminal.refresh()))
        assert terminal.send("q").finish() == 0
    (row,) = pmtop("-r", home / "r", "--idle")[-1]["rows"]
    assert shown == row["events"]["page-faults"]["total"] >= 500


def test_a_new_aggregate_starts_with_the_exited_rows_that_are_kept(spawn):
    stays = spawn(WORK, "burst", 1, ready=True)
    leaves = spawn(WORK, "last", 500, ready=True)
    with Terminal(PMTOP, "-e", "page-faults", "-d", 0.1, "--sticky", "-p",
                  f"{stays.pid},{leaves.pid}", height=50) as terminal:
        terminal.wait(" ran, ")
        leaves.send_signal(signal.SIGUSR1)
        terminal.wait("(exited)")
        let_refresh(terminal, 0.3)
        terminal.send("g\r").wait("TOTAL")
        assert int(total_on(terminal.refresh())) >= 500


def test_rows_on_the_screen_have_their_details_when_many_ran(spawn):
    spawn(CROWD, 100, 1, 100, ready=True)
    with Terminal(PMTOP, "-S", "sched", "-d", 0.3, width=120) as terminal:
        for keys, rising in [("", False), ("N", True), ("R", False)]:
            terminal.send(keys).wait(" ran, ")
            terminal.refresh()
            first = terminal.lines.index(terminal.line_with("COMMAND")) + 1
            rows = terminal.lines[first:-2]
            assert rows and not any("…" in row for row in rows), terminal.text
            pids = [int(row.split()[0]) for row in rows]
            assert not keys or pids == sorted(pids, reverse=not rising)
