"""Ratios, statuses and order, against the scripted kernel."""
import errno

import pytest

from support.common import row_of
from support.scripted import EVENTS, Kernel

RATES = {"cycles": 2e9, "instructions": 3e9, "cache-references": 1e8, "cache-misses": 25e6,
         "branches": 5e8, "branch-misses": 1e7, "L1-dcache-loads": 1e9, "page-faults": 1000,
         "L1-dcache-load-misses": 6e7, "L1-icache-load-misses": 3e6, "dTLB-loads": 1e9,
         "dTLB-load-misses": 6e6, "iTLB-load-misses": 3e5}


def statuses(intervals, pid, event="cycles"):
    return [row_of(interval, pid)["events"][event]["status"] for interval in intervals]


@pytest.mark.parametrize("counters", [8, 4, 2])
@pytest.mark.parametrize("name, needed, expected", [
    ("ipc", {8: 6, 4: 6, 2: 6}, {"ipc": 1.5, "cache_miss_percent": 25, "branch_miss_percent": 2}),
    ("cache", {8: 6, 4: 8, 2: 10},
     {"cache_mpki": 25 / 3, "l1d_mpki": 20, "l1i_mpki": 1, "l1d_miss_percent": 6}),
    ("branch", {8: 4, 4: 4, 2: 6}, {"branch_miss_percent": 2, "branch_mpki": 10 / 3, "ipc": 1.5}),
    ("tlb", {8: 4, 4: 4, 2: 6}, {"dtlb_mpki": 2, "itlb_mpki": 0.1, "dtlb_miss_percent": 0.6}),
])
def test_miss_rates_hold_under_multiplexing(tmp_path, counters, name, needed, expected):
    """`needed` maps the PMU's number of counters to how many the set's groups then use in all."""
    (interval,) = Kernel(tmp_path, counters).task(10, rates=RATES, share=0.5).json("-S", name)
    (row,) = interval["rows"]
    for metric, value in expected.items():
        assert row["metrics"][metric]["value"] == pytest.approx(value, rel=1e-4)
    for event, cell in row["events"].items():
        assert cell["count"] == pytest.approx(RATES[event] / 2, rel=1e-4)
        assert cell["raw"] == pytest.approx(cell["count"] * cell["coverage"], rel=1e-4)
        assert cell["coverage"] == pytest.approx(min(1, counters / needed[counters]), rel=1e-4)


def test_a_scaled_count_is_marked_with_a_tilde(tmp_path):
    assert " 2.00G " in Kernel(tmp_path, 8).task(10, rates=RATES).run("-n1").stdout
    assert " ~2.00G " in Kernel(tmp_path, 4).task(10, rates=RATES).run("-n1").stdout


@pytest.mark.parametrize("share, running, status", [
    (1, 0.01, "starved"), (1, 0.03, "ok"), (0.1, 0.08, "starved"), (0.1, 0.12, "ok")])
def test_too_little_running_time_gives_starved_and_no_value(tmp_path, share, running, status):
    kernel = Kernel(tmp_path).task(10, rates=RATES, share=share).fact("running-share", 10, running)
    (row,) = kernel.json()[0]["rows"]
    assert row["events"]["cycles"]["status"] == status
    assert row["metrics"]["ipc"]["value"] == (pytest.approx(1.5) if status == "ok" else None)


def test_a_pmu_that_cannot_count_guests_still_counts(tmp_path):
    kernel = Kernel(tmp_path).fact("host-only", 1).task(10, rates=RATES)
    assert kernel.json()[0]["rows"][0]["metrics"]["ipc"]["value"] == pytest.approx(1.5)


def test_cycles_that_never_count_are_unsupported(tmp_path):
    (interval,) = Kernel(tmp_path).fact("filter", *EVENTS["cycles"]).task(10, rates=RATES).json()
    assert interval["set"] == "sched" and "hypervisor" in interval["notes"][0]


def test_sorting_by_ipc(tmp_path):
    kernel = Kernel(tmp_path).task(10, share=0).task(15, rates=RATES).fact("starve", 15)
    for pid, ipc, share in [(11, 0.5, 1), (12, 3, 0.1), (13, 9, 0.0001), (14, 1, 0.5)]:
        kernel.task(pid, rates={"cycles": 1e9, "instructions": ipc * 1e9}, share=share)

    def order(*flags):
        return [row["pid"] for row in kernel.json("--idle", *flags)[0]["rows"]]

    assert order() == order("-s", "ipc") == [12, 14, 11, 13, 15, 10]
    assert order("--reverse") == [11, 14, 12, 13, 15, 10]
    assert order("-s", "cpu") == [11, 15, 14, 12, 13, 10]
    assert order("-s", "pid") == [10, 11, 12, 13, 14, 15] == order("-s", "rss")[::-1]


def test_a_group_that_the_watchdog_blocks_is_split(tmp_path):
    kernel = Kernel(tmp_path, 4).fact("watchdog", 1).task(10, rates=RATES)
    (interval,) = kernel.json("-e", "{cycles,instructions,branches,branch-misses}")
    for event, cell in interval["rows"][0]["events"].items():
        assert cell["count"] == pytest.approx(RATES[event], rel=1e-4)


@pytest.mark.parametrize("cause, status, words", [
    ("ENOENT", "unsupported", "no such event"), ("ENODEV", "unsupported", "offline"),
    ("EOPNOTSUPP", "unsupported", "lacks a feature"), ("EINVAL", "unsupported", "rejects"),
    ("ENOSPC", "unsupported", "no slot"), ("EBUSY", "unsupported", "exclusively"),
    ("E2BIG", "unsupported", "too old"), ("EACCES", "denied", "lockdown"),
    ("EPERM", "denied", "lockdown"), ("EMFILE", "over-budget", "ulimit"),
    ("ENOMEM", "lost", "dmesg"),
])
def test_a_refused_event_says_why_and_its_group_still_counts(tmp_path, cause, status, words):
    kernel = Kernel(tmp_path).task(10, rates=RATES)
    kernel.fact("refuse", *EVENTS["branches"], getattr(errno, cause))
    (row,) = kernel.json("-e", "{branches,branch-misses,cycles,instructions}")[0]["rows"]
    assert (row["events"]["branches"]["status"], row["events"]["branches"]["count"]) == (
        status, None)
    assert words in row["events"]["branches"]["reason"]
    assert row["metrics"]["branch_miss_percent"] == {"value": None}
    assert row["metrics"]["ipc"]["value"] == pytest.approx(1.5)


@pytest.mark.parametrize("cause, status", [
    ("EACCES", "denied"), ("EPERM", "denied"), ("EMFILE", "over-budget"), ("ESRCH", "pending"),
    ("ENOMEM", "lost"), ("EINVAL", "lost")])
def test_a_refused_task_is_uncounted(tmp_path, cause, status):
    kernel = Kernel(tmp_path).task(10, rates=RATES).task(11, rates=RATES)
    intervals = kernel.fact("open-error", 11, getattr(errno, cause)).json()
    assert statuses(intervals, 10) + statuses(intervals, 11) == ["ok", status]
    assert intervals[0]["uncounted"] == 1


def test_a_task_goes_from_pending_to_ok_to_idle_to_exited(tmp_path):
    kernel = Kernel(tmp_path).task(10).task(11, rates=RATES, born=0.5, sleeps=2, exits=4.5)
    kernel.task(12, rates=RATES, exits=1.25)
    intervals = kernel.json("--idle", count=6)
    assert statuses(intervals[:5], 11) == ["pending", "ok", "idle", "idle", "idle"]
    assert [interval["uncounted"] for interval in intervals[:2]] == [1, 0]
    idle = row_of(intervals[3], 11)
    assert (idle["events"]["cycles"]["count"], idle["metrics"]["ipc"]["value"]) == (0, None)
    assert idle["events"]["cycles"]["total"] == pytest.approx(2e9, rel=1e-3)
    last = row_of(intervals[1], 12)
    assert last["exited"] and last["cpu_percent"] == pytest.approx(25, rel=1e-3)
    assert last["events"]["cycles"]["count"] == pytest.approx(5e8, rel=1e-3)
    assert [row["pid"] for row in intervals[5]["rows"]] == [10]
    assert len(kernel.json("--sticky", count=6)[5]["rows"]) == 3


def test_a_denied_sticky_row_stays_denied_after_it_exits(tmp_path):
    kernel = Kernel(tmp_path, uid=7).task(10, rates=RATES, exits=0.5)
    assert statuses(kernel.json("--sticky", count=3), 10) == ["denied"] * 3


def test_a_reused_pid_is_another_task(tmp_path):
    kernel = Kernel(tmp_path).task(10, "old", RATES, born=-0.1, share=0.1, exits=1.2)
    intervals = kernel.task(10, "new", born=1.3).task(11, born=1.4).json(count=3)
    rows = {row["command"]: row for row in intervals[1]["rows"]}
    assert rows["old"]["exited"] and rows["old"]["cpu_percent"] == pytest.approx(2, rel=0.01)
    (new,) = [row for row in intervals[2]["rows"] if row["pid"] == 10]
    assert new["command"] == "new" and new["started"] > rows["old"]["started"]


def test_starved_and_lost_counters_are_reported_and_lost_ones_recover(tmp_path):
    kernel = Kernel(tmp_path)
    for pid in range(10, 14):
        kernel.task(pid, rates=RATES)
    kernel.fact("starve", 10).fact("read-error", 11, errno.ECHILD, 1.5, 2.5).fact("detach", 12, 1)
    intervals = kernel.fact("read-error", 13, errno.ECHILD, 0.99, 1.003).json(count=3)
    assert statuses(intervals, 10) == ["starved"] * 3
    assert statuses(intervals, 11) == statuses(intervals, 12) == ["ok", "lost", "ok"]
    assert statuses(intervals, 13) == ["ok"] * 3, "a short failure is retried"
    assert row_of(intervals[2], 11)["events"]["cycles"]["count"] <= 2.001e9, "no spike follows"


def test_busy_tasks_take_descriptors_from_sleepers(tmp_path):
    kernel = Kernel(tmp_path).fact("nofile", 60)
    for pid in range(10, 100):
        kernel.task(pid, rates=RATES, wakes=-5 if pid < 14 else 1.5 if pid < 17 else 99)
    intervals = kernel.json(count=3)
    assert [interval["uncounted"] for interval in intervals] == [0, 3, 0]
    assert statuses(intervals[1:], 15) == ["over-budget", "ok"]
    assert "3 left out" in intervals[1]["notes"][0]


def test_without_a_pmu_it_starts_in_a_software_set(tmp_path):
    (interval,) = Kernel(tmp_path, counters=0).task(10, rates=RATES).json()
    assert interval["set"] == "sched" and "no PMU" in interval["notes"][0]
    assert interval["rows"][0]["events"]["page-faults"]["count"] == 1000


def test_a_missing_pmu_is_reported_before_a_missing_permission(tmp_path):
    kernel = Kernel(tmp_path, counters=0, paranoid=3, uid=7).task(10, rates=RATES, uid=7)
    intervals = kernel.task(11).json("-e", "cycles,page-faults")
    assert statuses(intervals, 10) == ["unsupported"]
    assert statuses(intervals, 11, "page-faults") == ["denied"]
    assert row_of(intervals[0], 10)["events"]["page-faults"]["count"] == 1000
    assert "perf_event_paranoid=2" in intervals[0]["notes"][0]


def test_a_kernel_without_inherit_thread_still_counts(tmp_path):
    (interval,) = Kernel(tmp_path).fact("before-5.13", 1).task(10, rates=RATES).json()
    assert interval["rows"][0]["metrics"]["ipc"]["value"] == pytest.approx(1.5)


def test_a_ring_that_cannot_be_mapped_names_the_limits(tmp_path):
    kernel = Kernel(tmp_path).task(10).fact("largest-ring", 0)
    assert "ulimit -v" in kernel.run("--profile", "-p", 10, status=1).stderr
