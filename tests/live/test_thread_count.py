"""The threads column, which is one row of the field table, in every output."""
import csv
import io

from support.common import PMTOP, WORK, needs_perf, pmtop, run
from support.terminal import Terminal

pytestmark = needs_perf


def start(spawn):
    """Two processes, and the threads that the kernel lists for each."""
    pids = [spawn(WORK, "naps", 100, threads, ready=True).pid for threads in (2, 6)]
    return {pid: int(open(f"/proc/{pid}/status").read().split("Threads:")[1].split()[0])
            for pid in pids}


def watching(threads):
    return ["-S", "sched", "-d", 0.1, "-p", ",".join(map(str, threads))]


def test_it_sorts_sums_and_replays(spawn, home):
    threads = start(spawn)
    (live,) = pmtop(*watching(threads), "-n1", "-s", "threads", "--reverse", "-w", home / "r")
    assert [(row["pid"], row["thread_count"]) for row in live["rows"]] == list(threads.items())
    assert pmtop("-r", home / "r") == [live]
    (row,) = pmtop("-r", home / "r", "--by", "command")[0]["rows"]
    assert row["thread_count"] == sum(threads.values())
    lines = csv.DictReader(io.StringIO(run([PMTOP, "-r", home / "r", "--format", "csv"]).stdout))
    assert {int(line["pid"]): int(line["value"])
            for line in lines if line["name"] == "thread_count"} == threads


def test_a_printed_table_has_it(spawn):
    assert " THR " in run([PMTOP, *watching(start(spawn)), "-n1"]).stdout


def test_a_users_metric_of_the_same_name_keeps_its_meaning(spawn):
    table = run([PMTOP, *watching(start(spawn)), "-n1", "-m", "threads = 77", "-s", "threads"])
    assert " THR " not in table.stdout and table.stdout.count(" 77.00 ") == 2


def test_it_is_on_the_screen(spawn):
    threads = start(spawn)
    with Terminal(PMTOP, *watching(threads), width=120) as terminal:
        terminal.wait(" ran, ")
        column = terminal.line_with("COMMAND").split().index("THR")
        rows = {words[0]: words for words in map(str.split, terminal.lines) if words}
        assert {pid: int(rows[str(pid)][column]) for pid in threads} == threads
