"""Two kinds of core, and what doctor says where sysctls can be changed."""
import pytest

from support.common import lines_of
from support.guest import guest, sections


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_two_core_types_add_up(kernel):
    """Uses one interval, as the emulator would add a refresh on CPU 0 to the count on CPU 1."""
    summary = lines_of(guest(
        "pmtop -j -d 60 -e instructions:u,cycles:u -- work hop 300000000 700000000",
        "--hybrid", kernel=kernel))[-1]
    cell = summary["events"]["instructions:u"]
    assert cell["count"] == pytest.approx(1e9, rel=0.005) and cell["coverage"] > 0.99
    assert sorted(core["raw"] for core in cell["cores"].values()) == pytest.approx(
        [3e8, 7e8], rel=0.02)


def test_doctor_tells_the_paranoid_levels_and_locked_memory_apart():
    three, two, one, locked, _ = sections(guest("""
        for level in 3 2 1; do
            sysctl -qw kernel.perf_event_paranoid=$level; su lab -c '/payload/pmtop doctor'; section
        done
        sysctl -qw kernel.perf_event_mlock_kb=0; su lab -c 'ulimit -l 0; /payload/pmtop doctor'
        section"""))
    assert "NO  perf_event        perf_event_paranoid is 3" in three
    assert "NO  kernel mode       perf_event_paranoid is 2" in two and "ok  hardware" in two
    assert "ok  kernel mode" in one and "NO  other users" in one and "ok  locked memory" in one
    assert "NO  locked memory" in locked and "perf_event_mlock_kb=516" in locked
