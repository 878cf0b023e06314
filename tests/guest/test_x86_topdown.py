"""Top-down on Intel's drivers."""
import pytest

from support.common import counts
from support.x86 import Guest, coverage, workload_rows

SHARES = "topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"
SLEEPER = "taskset 1 compute 2 1 2137 8311 memory 9 1 2137 8311 &"


@pytest.mark.parametrize("cpu, options", [
    ("icelake", []), ("sapphirerapids", []), ("alderlake", []),
    ("sapphirerapids", ["--no-perf-metrics"])], ids=str)
def test_topdown_follows_a_task_that_sleeps_at_full_coverage(cpu, options):
    guest = Guest(cpu, f"{SLEEPER} pmtop -j -n 4 -S topdown -p $!", *options)
    first, *_, last = guest.reports[0]
    assert not guest.truth.faults_in(first, 1) + guest.truth.faults_in(last, 1)
    (row,) = last["rows"]
    assert row["metrics"]["bottleneck"]["text"] == "back end" and coverage(row) > 0.999
    assert set(row["events"]) == {*SHARES.split(","), "uop_dropping", *["clears"] * (
        cpu == "icelake"), *["slots"] * (cpu != "alderlake")}


def test_the_four_events_by_name_share_counters_and_stay_true():
    guest = Guest("icelake", f"{SLEEPER} pmtop -j -n 4 -e {SHARES},slots -p $!")
    last = guest.reports[0][-1]
    assert not guest.truth.faults_in(last, 1) and coverage(last["rows"][0]) == 1
    assert sum(counts(last["rows"], name) for name in SHARES.split(",")) == pytest.approx(
        counts(last["rows"], "slots"), rel=1e-4)


def test_each_event_of_a_group_keeps_its_own_mode():
    guest = Guest("sapphirerapids", """
        pmtop -j -e '{topdown-retiring:u,topdown-be-bound:k}' -- memory 0.3; section
        pmtop -j -e '{topdown-heavy-ops:u,topdown-mem-bound:k}' -- memory 0.3; section
        pmtop -j -e topdown-heavy-ops,topdown-mem-bound -- memory 0.3""")
    one, two, together = (reports[-1] for reports in guest.reports)
    user, kernel, heavy, memory = (guest.truth.rates[0, "memory", mode][share] for mode, share in [
        ("user", "retiring"), ("kernel", "backend_bound"), ("user", "heavy_operations"),
        ("kernel", "memory_bound")])
    for summary, rates, tolerance in (one, [user, kernel], 0.02), (two, [heavy, memory], 0.1):
        assert [cell["count"] / summary["cpu_seconds"] for cell in summary["events"].values()] == (
            pytest.approx(rates, rel=tolerance))
    assert coverage(together) == 1
    assert "8-bit" in together["events"]["topdown-mem-bound"]["reason"]


@pytest.mark.parametrize("cpu, options", [
    ("skylake", ["--smt"]), ("broadwell", ["--smt"]), ("broadwell", [])], ids=str)
def test_a_thread_is_measured_against_its_own_slots(cpu, options):
    guest = Guest(cpu, "compute 9 & frontend 9 & pmtop -j -n 1 -S topdown", *options)
    (interval,) = guest.reports[0]
    assert not guest.truth.faults_in(interval, 2)
    assert {row["command"]: row["metrics"]["bottleneck"]["text"]
            for row in workload_rows(interval)} == {"compute": "retiring", "frontend": "front end"}


def test_topdown_can_be_sampled():
    guest = Guest("sapphirerapids", "pmtop -j --profile -S topdown -- memory 1")
    metrics = guest.reports[0][0]["functions"][0]["metrics"]
    assert metrics["bottleneck"]["value"] == 3
    # The share comes from about 1,000 samples, nearly all in the hottest function.
    assert metrics["backend_bound_percent"]["value"] == pytest.approx(
        guest.truth.metric("memory", "backend_bound_percent").expected, abs=3)
