"""--total is the sum of the intervals, live and replayed."""
import collections
import csv

import pytest

from support.common import PMTOP, SANITIZED, lines_of, pmtop, run
from support.recordings import read_lines, write_lines
from support.scripted import Kernel

KEYS = {"process": "pid", "command": "command", "user": "user"}


@pytest.fixture
def kernel(home):
    return (Kernel(home).task(10, "cc", {"cycles": 3000, "instructions": 6000}, share=0.5)
            .task(11, "cc", {"cycles": 1000, "instructions": 500}, uid=1, exits=2.5)
            .task(12, "ld", {"cycles": 700, "instructions": 700}, share=0.25, wakes=1, sleeps=3)
            .task(13, "asleep", {"cycles": 9}, sleeps=-5))


def sums(intervals, key):
    found = collections.defaultdict(collections.Counter)
    for line in intervals:
        for row in line["rows"]:
            found[row[key]]["cpu"] += row["cpu_percent"] / 100 * line["seconds"]
            for name, event in row["events"].items():
                found[row[key]][name] += event["count"] or 0
    return found


def assert_is_sum(total, intervals, key):
    assert total["type"] == "total"
    assert total["seconds"] == pytest.approx(sum(line["seconds"] for line in intervals))
    assert total["time"] == intervals[-1]["time"]
    wanted = sums(intervals, key)
    assert sorted(row[key] for row in total["rows"]) == sorted(wanted)
    for row in total["rows"]:
        assert row["cpu_seconds"] == pytest.approx(wanted[row[key]].pop("cpu"))
        assert {name: event["count"] or 0 for name, event in row["events"].items()} == dict(
            wanted[row[key]])


@pytest.mark.parametrize("by", KEYS)
@pytest.mark.parametrize("counters", [8, 2], ids=["counted", "multiplexed"])
def test_it_is_the_sum_of_the_intervals(kernel, home, by, counters):
    kernel.fact("counters", counters)
    flags = ["--by", by, "-e", "cycles,instructions,branches"]
    (total,) = kernel.json(*flags, "--total", count=5)
    assert_is_sum(total, kernel.json(*flags, count=5), KEYS[by])


def test_ratios_are_of_the_totals_and_a_process_counts_once(kernel):
    (total,) = kernel.json("--by", "command", "--total", count=5)
    cc, ld = total["rows"]
    assert (cc["tasks"], ld["tasks"], ld["cpu_seconds"]) == (2, 1, 0.5)
    counts = {name: event["count"] for name, event in cc["events"].items()}
    assert cc["metrics"]["ipc"]["value"] == pytest.approx(counts["instructions"] / counts["cycles"])


def test_what_was_never_counted_is_not_0(home):
    kernel = Kernel(home, uid=1000).task(10, "other", {"cycles": 5}, uid=1)
    (row,) = kernel.json("--total", "-S", "ipc", count=3)[0]["rows"]
    assert (row["events"]["cycles"]["status"], row["events"]["cycles"]["count"]) == ("denied", None)
    assert row["cpu_seconds"] == 3


def test_an_interval_without_a_count_makes_it_a_lower_bound(home):
    kernel = Kernel(home).task(10, "late", {"cycles": 1000}, born=0.5)
    intervals = kernel.json("-e", "cycles", count=3)
    assert intervals[0]["rows"][0]["events"]["cycles"]["count"] is None
    cycles = kernel.json("-e", "cycles", "--total", count=3)[0]["rows"][0]["events"]["cycles"]
    assert cycles["count"] == 2000 and "lower bound" in cycles["reason"]


def test_a_replayed_range_is_added_up_in_any_grouping(kernel, home):
    kernel.run("-n5", "-w", home / "r")
    for by, key in KEYS.items():
        flags = [PMTOP, "-j", "-r", home / "r", "--by", by, "--from", "+1.5s", "--to", "+2s"]
        intervals = lines_of(run(flags).stdout)
        (total,) = lines_of(run([*flags, "--total"]).stdout)
        assert 1 < len(intervals) < 5
        assert_is_sum(total, intervals, key)


def test_the_table_and_csv_have_counts_and_cpu_seconds(kernel):
    flags = ["-n4", "--total", "-e", "cycles", "-p", 10]
    heading, row = kernel.run(*flags, "--sort", "cpu_seconds").stdout.splitlines()[-2:]
    cells = dict(zip(heading.split(), row.split(), strict=True))
    assert (cells["TIME(s)"], cells["CYCLES"]) == ("2.000", "6.00k")
    records = csv.DictReader(kernel.run(*flags, "--format", "csv").stdout.splitlines())
    values = {record["name"]: record["value"] for record in records}
    assert (values["cpu_seconds"], values["cycles"]) == ("2", "6000")
    assert "cpu_seconds" not in kernel.json()[0]["rows"][0]


def test_each_set_of_a_recording_has_its_own_total(kernel, home):
    for name in "ipc", "branch":
        kernel.run("-n2", "-S", name, "-w", home / "r", "--append")
    totals = lines_of(run([PMTOP, "-j", "-r", home / "r", "--total"]).stdout)
    assert [(line["set"], line["seconds"]) for line in totals] == [("ipc", 2), ("branch", 2)]


def record_rows(kernel, home, intervals, *flags):
    """A recording whose intervals have these rows of the command cc, each of which ran for 1 ms."""
    kernel.run("-n1", "-e", "cycles", "-w", home / "seed", *flags)
    header, seed = read_lines(home / "seed")
    seed = {key: value for key, value in seed.items() if not key.startswith(("ordered", "aggr"))}
    common = {"command": "cc", "ran": True, "cpu_ns": 10**6, "counts": [["ok", 3, 3]]}
    write_lines(home / "r", [header] + [
        {**seed, "time_ns": seed["time_ns"] + i * 10**9, "rows": [common | row for row in rows]}
        for i, rows in enumerate(intervals)])
    return home / "r"


@pytest.mark.skipif(SANITIZED, reason="the sanitizers can't run under a limit on memory")
def test_exited_processes_cost_a_total_no_memory(kernel, home):
    sleeper = [{"pid": 7, "start_ns": 1}]
    path = record_rows(kernel, home, [sleeper] + [
        [{"pid": 100 + j, "start_ns": 2 + i, "exited": True} for j in range(500)]
        for i in range(200)] + [sleeper])
    (total,) = pmtop("-r", path, "--total", "--by", "command",
                     prefix=["prlimit", "--data=12000000"])
    (row,) = total["rows"]
    assert (row["tasks"], row["events"]["cycles"]["count"]) == (100_001, 3 * 100_002)


def test_a_process_counts_once_in_its_last_moments_and_its_id_counts_again(kernel, home):
    def thread(pid, tid, start_ns, exited=False):
        return {"pid": pid, "tid": tid, "start_ns": start_ns, "exited": exited}

    crowd = [thread(pid, pid, 5, True) for pid in range(100, 2100)]
    path = record_rows(kernel, home, [
        [thread(7, 7, 1, True), thread(7, 8, 2), thread(9, 9, 1, True), *crowd], crowd, [],
        [thread(7, 8, 2), thread(9, 9, 6)]], "-H")
    (row,) = pmtop("-r", path, "--total", "--by", "command")[0]["rows"]
    assert row["tasks"] == len(crowd) + 3
