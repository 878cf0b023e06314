"""--total on this machine's kernel."""
import json
import re
import signal
import time

import pytest

from support.common import PMTOP, WORK, needs_perf, needs_root, pmtop, run
from support.exact import until_counting

pytestmark = needs_perf


@needs_root
def test_the_commands_of_a_build_are_told_apart():
    script = f"for i in 1 2 3 4 5; do {WORK} touch 4000; sleep 0.1; done"
    total, summary = pmtop("-a", "--by", "command", "--total", "-d", 0.1, "-e", "page-faults",
                           "--", "sh", "-c", script)
    rows = {row["command"]: row for row in total["rows"]}
    assert (rows["work"]["tasks"], rows["sleep"]["tasks"]) == (5, 5)
    assert rows["work"]["events"]["page-faults"]["count"] == pytest.approx(5 * 4000, rel=0.05)
    assert (total["type"], summary["type"]) == ("total", "summary")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_ends_it_with_the_last_part_of_an_interval(spawn, number, status):
    work = spawn(WORK, "faults", 5000, 1, ready=True)
    process = spawn(PMTOP, "-j", "--total", "-d", 100, "-e", "page-faults", "-p", work.pid)
    until_counting(process.pid)
    time.sleep(0.5)
    process.send_signal(number)
    total = json.loads(process.stdout.read())
    assert total["seconds"] > 0.4 and total["rows"][0]["events"]["page-faults"]["count"] > 0
    assert process.wait() == status


def test_times_are_printed_with_their_unit():
    text = run([PMTOP, "-e", "task-clock,duration_time,cpu-clock", "--", "sleep", 0.2]).stdout
    assert "CLOCK ns/s" in text
    assert re.search(r"\d\.\d{3} ms  task-clock +[\d.]+ [mu]s/s", text)
    milliseconds = re.search(r"([\d,.]+) ms  duration_time +1.00 s/s", text).group(1)
    assert float(milliseconds.replace(",", "")) >= 200


def test_a_summary_names_the_command_also_with_threads():
    assert "Summary of true:" in run([PMTOP, "--total", "-H", "--", "true"]).stdout
