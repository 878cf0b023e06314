"""Alder Lake, whose first CPU is a P-core and whose second is an E-core."""
import pytest

from support.x86 import Guest, coverage, workload_rows

BOTH = "taskset 1 branchy 0.6 taskset 2 branchy 0.6"
# Ten events for general counters, of which a P-core has eight and an E-core six.
MANY = ("branches,branch-misses,cache-references,cache-misses,L1-dcache-loads,dTLB-load-misses,"
        "L1-icache-load-misses,iTLB-load-misses,rc5,rc4")


def test_a_ratio_uses_only_the_core_types_that_count_all_its_events():
    guest = Guest("alderlake", f"""
        pmtop -j -d 10 -S cache -- {BOTH}; section
        pmtop -j -d 10 -S cache -a -- {BOTH}; section
        pmtop -j --profile -S cache -- {BOTH}""")
    (_, summary), (interval, _), (profile,) = guest.reports
    for row in summary, workload_rows(interval)[0]:
        metrics = row["metrics"]
        assert metrics["l1d_mpki"]["value"] == guest.truth.metric("branchy", "l1d_mpki")
        assert metrics["l1i_mpki"]["value"] == guest.truth.metric("branchy", "l1i_mpki", [0, 1])
        assert "core types" in metrics["l1d_mpki"]["reason"] and "reason" not in metrics["l1i_mpki"]
        above, below = metrics["l1d_mpki"]["inputs"].values()
        assert 1000 * above / below == pytest.approx(metrics["l1d_mpki"]["value"])
    cell = profile["functions"][0]["metrics"]["l1d_mpki"]
    assert cell["value"] == guest.truth.metric("branchy", "l1d_mpki") and cell["approximate"]


@pytest.mark.parametrize("flags", ["", "-a"])
def test_each_core_type_is_scaled_by_itself(flags):
    guest = Guest("alderlake", f"pmtop -j -d 10 {flags} -e {MANY} -- {BOTH}")
    interval = guest.reports[0][0]
    assert not guest.truth.faults_in(interval, 1, cores=[0, 1])
    cores = workload_rows(interval)[0]["events"]["branches"]["cores"]
    assert cores["cpu_core"]["seconds"] != pytest.approx(cores["cpu_atom"]["seconds"], rel=0.1)


def test_topdown_adds_both_core_types_and_corrects_only_the_p_cores():
    guest = Guest("alderlake", f"pmtop -j -d 10 -S topdown -- {BOTH}")
    summary = guest.reports[0][1]
    assert not guest.truth.faults(summary, workload="branchy", cores=[0, 1])
    assert coverage(summary) > 0.99


@pytest.mark.parametrize("flags", ["", "-a", "-- sh late"])
def test_e_cores_that_come_online_later_are_counted(flags):
    guest = Guest("alderlake", f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 'sleep 0.3; echo 1 >/sys/devices/system/cpu/cpu1/online
              exec taskset 2 memory 3' >late
        [ '{flags}' = '-- sh late' ] || sh late &
        pmtop -j -S ipc -d 0.5 -n 4 {flags}""")
    assert not guest.truth.faults_in(guest.reports[0][3], 1, cores=[1])
