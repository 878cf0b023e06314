"""The screen, on four workloads whose IPCs and bottlenecks differ."""
import re

import pytest

from support.terminal import RIGHT, Terminal
from support.x86 import WORKLOADS, Guest, lab_command

COLUMNS = {
    "ipc": {"IPC": "ipc", "LLC%": "cache_miss_percent", "BRANCH%": "branch_miss_percent"},
    "cache": {"LLC%": "cache_miss_percent", "MPKI": "cache_mpki", "L1D/KI": "l1d_mpki",
              "L1I/KI": "l1i_mpki", "L1D%": "l1d_miss_percent"},
    "branch": {"BRANCH%": "branch_miss_percent", "MPKI": "branch_mpki", "IPC": "ipc"},
    "tlb": {"DTLB/KI": "dtlb_mpki", "ITLB/KI": "itlb_mpki", "DTLB%": "dtlb_miss_percent"},
    "topdown": {"RET%": "retiring_percent", "BAD%": "bad_speculation_percent",
                "FE%": "frontend_bound_percent", "BE%": "backend_bound_percent"},
}
BOTTLENECKS = {"compute": "retiring", "memory": "back end", "branchy": "bad speculation",
               "frontend": "front end"}


def table(terminal, name, heading):
    """Each workload's cells by heading, in the screen's order, once all four have numbers."""
    terminal.pump(0.3)  # a serial line takes a while to send the whole screen
    headings = re.sub("[▼▲]", "", terminal.line_with("COMMAND")).split("COV%")[0].split()
    rows = {workload: dict(zip(headings, words)) for words in map(str.split, terminal.lines)
            for workload in WORKLOADS if words and words[0].isdigit() and workload in words}
    ready = f" {name}]" in terminal.text and heading in headings and len(rows) == 4
    return rows if ready and all(row[heading][-1].isdigit() for row in rows.values()) else None


def test_every_set_shows_true_values_and_ipc_sorts_the_rows():
    truth = Guest("sapphirerapids", "").truth
    script = "for name in " + " ".join(WORKLOADS) + "; do $name 10000 & done; exec pmtop"
    with Terminal(*lab_command("sapphirerapids", script), width=130, TERM="screen") as terminal:
        for name, columns in COLUMNS.items():
            rows = terminal.wait(lambda: table(terminal, name, next(iter(columns))), timeout=200)
            for workload, row in rows.items():
                for heading, metric in columns.items():
                    true = truth.metric(workload, metric)
                    last_digit = 10 ** -len(row[heading].partition(".")[2])
                    assert float(row[heading]) == pytest.approx(
                        true.expected, abs=true.tolerance + last_digit / 2), terminal.text
            if name == "ipc":
                assert list(rows) == ["compute", "branchy", "frontend", "memory"], terminal.text
            for workload in rows if name == "topdown" else []:
                assert re.search(f"{BOTTLENECKS[workload]} +100 .* {workload}", terminal.text)
            terminal.send(RIGHT)
        for name, heading in ("sched", "CSW/s"), ("memory", "FAULTS/s"):
            rows = terminal.wait(lambda: table(terminal, name, heading), timeout=200)
            assert [float(row["CPU%"]) for row in rows.values()] == pytest.approx([25] * 4, abs=3)
            terminal.send(RIGHT)
        assert terminal.send("q").finish() == 0
