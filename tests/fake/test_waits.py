"""Waits and their sentence, against the scripted kernel, where every figure is exact."""
import csv

import pytest

from support.common import lines_of, row_of
from support.recordings import read_lines, write_lines
from support.scripted import Kernel

FUTEX, DISK, POLL, SEMAPHORE = 1, 2, 3, 4


@pytest.fixture
def kernel(home):
    """A busy task, a queued one, one on a disk, one that polls, and one that sleeps."""
    made = Kernel(home)
    made.task(10, "busy", {"cycles": 2e9, "instructions": 1e9})
    made.task(11, "queued", share=0.25).fact("queued", 11, 2)
    made.task(12, "writer", share=0.1).fact("sleeps-in", 12, DISK).fact("writes", 12, 10 << 20)
    made.task(13, "server", share=0.2).fact("sleeps-in", 13, POLL)
    return made.task(14, "asleep", share=0)


def causes(kernel, *arguments):
    (interval,) = kernel.json("-S", "wait", *arguments)
    return {row["command"]: row["cause"] for row in interval["rows"]}


def test_the_states_add_up_and_the_busiest_comes_first(kernel):
    (interval,) = kernel.json("-S", "wait")
    assert [(row["command"], [round(row["metrics"][f"{name}_percent"]["value"])
                              for name in ("queued", "blocked", "load")])
            for row in interval["rows"]] == [
        ("busy", [0, 0, 100]), ("writer", [0, 90, 100]), ("queued", [50, 25, 75]),
        ("server", [0, 80, 20])]


def test_each_gets_its_own_sentence(kernel):
    assert causes(kernel) == {
        "busy": "Running, at 100% CPU, 100% in user mode",
        "queued": "Queued for a CPU 50% of the time",
        "writer": "Blocked on a disk 90% of the time, in io_schedule",
        "server": "Blocked waiting for input or a wake-up 80% of the time, in ep_poll"}


def test_weak_evidence_gets_no_sentence(home):
    kernel = Kernel(home).task(10, "mixed", share=0.45).fact("queued", 10, 0.3)
    assert causes(kernel) == {"mixed": None}
    assert causes(kernel.task(11, "busy"), "-d", 0.05)["busy"] is None


def test_they_work_in_a_formula_beside_hardware_counters(kernel):
    (interval,) = kernel.json("-e", "cycles,instructions,queued-time",
                              "-m", "ghz=cycles/(duration_time - queued-time)")
    row = row_of(interval, 10)
    assert row["metrics"]["ghz"]["value"] == pytest.approx(2)
    assert row["cause"] == "Running, at only 0.5 instructions per cycle"


def test_the_io_set_has_the_bytes(kernel):
    top = kernel.json("-S", "io")[0]["rows"][0]
    assert (top["command"], top["events"]["write-bytes"]["count"]) == ("writer", 1 << 20)


@pytest.mark.parametrize("by, seconds", [("process", 1), ("command", 1), ("user", 2.95)])
def test_the_total_of_a_sleeper_grows_though_it_never_runs(kernel, by, seconds):
    intervals = kernel.json("-S", "wait", "--idle", "--by", by, count=5)
    totals = [interval["rows"][-1]["events"]["blocked-time"]["total"] for interval in intervals]
    assert totals == pytest.approx([seconds * 1e9 * n for n in range(1, 6)], rel=1e-3)


def test_prometheus_counts_the_time_after_a_task_falls_asleep(home):
    kernel = Kernel(home).task(10, "brief", sleeps=1)
    kernel.run("-S", "wait", "-n5", "--format", "prometheus", "-o", home / "out")
    (line,) = [line for line in (home / "out").read_text().splitlines()
               if line.startswith("pmtop_events_total") and "blocked-time" in line]
    assert float(line.split()[-1]) == pytest.approx(4e9, rel=0.01)


def test_csv_has_the_seconds_of_each_reason(kernel):
    rows = csv.DictReader(kernel.run("-S", "wait", "-n1", "--format", "csv").stdout.splitlines())
    assert {row["name"]: float(row["value"]) for row in rows if row["command"] == "writer"
            and row["name"].startswith("wait_")} == {"wait_disk_seconds": pytest.approx(0.9)}


def test_a_kernel_without_schedstat_gives_no_zeros(kernel):
    row = row_of(kernel.fact("no-schedstat", 1).json("-S", "wait")[0], 11)
    assert row["events"]["queued-time"]["status"] == "unsupported"
    assert row["metrics"]["queued_percent"]["value"] is None and "waits" not in row


def test_a_users_rules_go_first_and_replace_or_remove_others(kernel, home):
    (home / "rules").write_text(
        "[cause idle-server]\nwhen = Blocked > 75%, blocked<85\n"
        "say = Mostly idle[ behind {neighbour}][ at {cpu}%]\n"
        "[cause queued]\nwhen = queued > running\nsay = Starved\n[cause running]\nsay =\n")
    assert causes(kernel, "--config", home / "rules") == {
        "busy": None, "queued": "Starved", "server": "Mostly idle at 20%",
        "writer": "Blocked on a disk 90% of the time, in io_schedule"}


@pytest.mark.parametrize("text, message", [
    ("when = queued\nsay = x", ":2: 'queued' is no list of conditions"),
    ("when = queued >= 5\nsay = x", "is no list of conditions"),
    ("say = {queued", "stray brace"), ("say = [a [b]]", "stray brace"), ("say = {}", "stray brace"),
    ("when = queued > 5", "has no sentence"), ("if = 1", "has no key 'if'")])
def test_a_wrong_rule_is_refused(kernel, home, text, message):
    (home / "rules").write_text(f"[cause mine]\n{text}\n")
    assert message in kernel.run("--config", home / "rules", "-n1", status=2).stderr


def test_a_recordings_waits_are_not_trusted(kernel, home):
    kernel.json("-S", "wait", "-w", home / "r")
    lines = read_lines(home / "r")
    (writer,) = [row for row in lines[-1]["rows"] if row["command"] == "writer"]
    writer["waits"]["blocked"][0][1] = "\x1b[2J" + "é" * 100
    write_lines(home / "r", lines)
    row = row_of(lines_of(kernel.run("-j", "-r", home / "r").stdout)[0], 12)
    assert row["waits"][0]["kernel"].startswith("?[2Jé")
    writer["waits"]["blocked"][0][6] = -1
    write_lines(home / "r", lines)
    assert '"waits"' in kernel.run("-j", "-r", home / "r", status=None).stderr


def test_a_process_that_idles_on_a_semaphore_is_not_stuck(kernel):
    kernel.task(20, "alone", share=0).fact("sleeps-in", 20, FUTEX)
    kernel.task(21, "worker", share=0).fact("sleeps-in", 21, SEMAPHORE)
    assert {"alone", "worker"} & set(causes(kernel)) == {"alone"}


@pytest.mark.parametrize("fact, reason", [(("yama", 1), "may not be read"),
                                          (("futex-value", 20, 2), "either idle or stalled")])
def test_a_futex_that_may_be_a_lock_makes_the_load_a_lower_bound(kernel, fact, reason):
    kernel.task(20, "unsure", share=0.1).fact("sleeps-in", 20, FUTEX).fact(*fact)
    (interval,) = kernel.json("-S", "wait")
    load = row_of(interval, 20)["metrics"]["load_percent"]
    assert load["value"] == pytest.approx(10)
    assert load["reason"].startswith("a lower bound") and reason in load["reason"]
    assert not row_of(interval, 13)["metrics"]["load_percent"]["reason"].startswith("a lower bound")
