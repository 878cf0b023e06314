"""Vendors' names, filtered events, guests and sampling."""
import pytest

from support.common import counts
from support.x86 import Guest, workload_rows


def test_vendor_names_count_what_the_vendor_says():
    names = {"cpu_clk_unhalted.thread": "cycles", "inst_retired.any": "instructions",
             "topdown.backend_bound_slots": "backend_bound", "topdown.slots": "slots"}
    guest = Guest("sapphirerapids",
                  f"pmtop -j -e {','.join(names)},topdown.bad_spec_slots -- branchy 0.3")
    summary = guest.reports[0][-1]
    for name, quantity in names.items():
        assert counts([summary], name) == pytest.approx(
            guest.truth.rate("branchy", quantity) * summary["cpu_seconds"], rel=0.02)
    # The event leaves out the 2% of slots that are dropped uops.
    assert 2 + 100 * counts([summary], "topdown.bad_spec_slots") / counts(
        [summary], "topdown.slots") == guest.truth.metric("branchy", "bad_speculation_percent")


def test_a_partial_pmu_gives_no_false_zero():
    guest = Guest("skylake", """
        memory 9 & for set in ipc topdown cache tlb; do pmtop -j -n 1 -d 0.3 -S $set -p $!; done
        pmtop -j -n 1 -d 0.1 -e r01c2,r00c4 -p $!; section; pmtop doctor""", "--filter", "all")
    ipc, topdown, cache, tlb, raw = guest.reports[0]
    assert not guest.truth.faults_in(ipc, 1)
    assert {cell["value"] for interval in (topdown, tlb)
            for cell in interval["rows"][0]["metrics"].values()
            if "cycles" not in cell.get("inputs", ())} == {None}
    assert topdown["rows"][0]["metrics"]["backend_bound_percent"]["value"] is None
    assert not guest.truth.faults_in(cache, 1, absent=[
        "L1-dcache-loads", "L1-dcache-load-misses", "L1-icache-load-misses", "l1d_mpki",
        "l1i_mpki", "l1d_miss_percent"])
    events = raw["rows"][0]["events"]
    assert [cell["status"] for cell in events.values()] == ["unsupported", "ok"]
    assert "hypervisor" in events["r01c2"]["reason"] and "NO  top-down" in guest.sections[1]


@pytest.mark.parametrize("cpu, code, metric", [
    ("skylake", "0x019c", "frontend_bound_percent"),
    ("zen4", "0x100001ea0", "backend_bound_percent")])
def test_one_filtered_event_spoils_only_its_own_shares(cpu, code, metric):
    guest = Guest(cpu, "memory 9 & pmtop -j -n 1 -d 0.3 -S topdown -p $!", "--filter", code)
    assert not guest.truth.faults_in(guest.reports[0][0], 1,
                                     absent=[metric, "backend_bound_percent"])


def test_filtered_last_level_misses_are_not_shown_as_zero():
    guest = Guest("skylake", "memory 9 & pmtop -j -n 1 -d 0.3 -S cache -p $!", "--filter", "0x412e")
    absent = ["cache-misses", "cache_miss_percent", "cache_mpki"]
    (interval,) = guest.reports[0]
    assert not guest.truth.faults_in(interval, 1, absent=absent)
    assert interval["rows"][0]["metrics"]["cache_mpki"]["value"] is None


@pytest.mark.parametrize("cpu", ["skylake", "zen4"])
def test_a_guests_work_is_counted(cpu):
    guest = Guest(cpu, """
        vcpu 9 & for flags in '' -a; do pmtop $flags -j -n 1 -d 0.3 -S branch; done
        pmtop -j -n 1 -d 0.1 -e cycles:H""")
    *intervals, host = guest.reports[0]
    assert [guest.truth.faults_in(interval, 1) for interval in intervals] == [[], []]
    assert counts(workload_rows(host), "cycles:H") == 0


def test_a_rare_event_is_sampled_as_often_as_a_common_one():
    guest = Guest("sapphirerapids", """
        pmtop -j --profile -e '{branches,branch-misses}' -- compute 0.7; section
        for set in ipc branch; do pmtop --profile -S $set -- compute 0.05; done""")
    (profile,) = guest.reports[0]
    for cell in profile["events"].values():
        assert cell["samples"] == pytest.approx(997 * profile["cpu_seconds"], rel=0.15)
    headings = [line.split() for line in guest.sections[1].splitlines() if "FUNCTION" in line]
    assert len(headings) == 2 and all(len(set(words)) == len(words) for words in headings)
