"""Whole-machine mode (-a) on a real PMU driver."""
import pytest

from support.common import counts, lines_of, perf_counts
from support.guest import guest, guest_json, sections

EVENT = "instructions:u"
TWELVE = f"{EVENT},r01,r02,r03,r04,r05,r06,r07,r09,r0a,r0b,r0c"
kernels = pytest.mark.parametrize("kernel", ["6.1", "6.12"])


def keyed(interval, key):
    return {row[key]: row for row in interval["rows"]}


@kernels
def test_100_short_processes_are_all_counted(kernel):
    spawner = "--by command -d 60 -- work spawn 100 ./known-loop 500000"
    one, alone, shared = sections(guest(f"""
        perf stat -x, -e {EVENT} ./known-loop 500000; section
        pmtop -a -j -e {EVENT} {spawner}; section
        pmtop -a -j -e {TWELVE} {spawner}""", "--tools", kernel=kernel))
    for output, tolerance in (alone, 0.01), (shared, 0.03):
        interval, summary = lines_of(output)
        row = keyed(interval, "command")["known-loop"]
        assert row["tasks"] == 100
        assert counts([row], EVENT) == pytest.approx(100 * perf_counts(one)[EVENT], rel=tolerance)
        assert counts(interval["rows"], EVENT, "raw") == counts([summary], EVENT, "raw")


@kernels
def test_a_spinner_agrees_with_the_default_mode(kernel):
    flags = "-j -n 4 -d 0.25 -e instructions:u,cycles:u -p $!"
    ours, default = map(lines_of, sections(guest(
        f"spinner; pmtop -a {flags}; section; pmtop {flags}", kernel=kernel)))
    assert len(ours) == len(default) == 4
    for a, b in zip(ours, default):
        # Compare by CPU time: with one CPU, the kernel's own work takes some of the wall time.
        a_rate, b_rate = (counts(i["rows"], EVENT) / i["seconds"] / i["rows"][0]["cpu_percent"]
                          for i in (a, b))
        assert a_rate == pytest.approx(b_rate, rel=0.01)
        assert a["rows"][0]["metrics"]["ipc"]["value"] == pytest.approx(
            b["rows"][0]["metrics"]["ipc"]["value"], rel=0.01)


@pytest.mark.parametrize("mount", ["", "umount $top; mount -t cgroup -o cpuacct none $top"],
                         ids=["v2", "v1"])
def test_counts_are_split_correctly_between_two_cgroups(mount):
    container = "docker-" + "0123456789abcdef" * 4 + ".scope"
    whole, subtree = map(lines_of, sections(guest(f"""
        top=/sys/fs/cgroup; {mount}
        mkdir -p $top/system.slice/web.service $top/box/{container}
        cat >load <<END
        echo 0 >$top/system.slice/web.service/cgroup.procs; known-loop 30000000
        echo 0 >$top/box/{container}/cgroup.procs; known-loop 70000000; echo 0 >$top/cgroup.procs
END
        pmtop -a -j -d 60 -e {EVENT} --by cgroup -- sh load; section
        echo 0 >$top/system.slice/web.service/cgroup.procs; spinner; echo 0 >$top/cgroup.procs
        pmtop -j -n1 -d 0.1 -e {EVENT} --by cgroup -G $top/system.slice/""")))
    interval, summary = whole
    rows = keyed(interval, "label")
    assert counts([rows["web.service"]], EVENT) == pytest.approx(3e7, rel=0.01)
    assert counts([rows["0123456789ab"]], EVENT) == pytest.approx(7e7, rel=0.01)
    assert counts(interval["rows"], EVENT) == pytest.approx(counts([summary], EVENT), rel=0.005)
    assert list(keyed(subtree[0], "cgroup")) == ["/system.slice/web.service"]


@kernels
def test_two_core_types_add_up(kernel):
    interval, summary = guest_json(
        f"pmtop -a -j -d 60 -e {EVENT} -- work hop 300000000 700000000", "--hybrid", kernel=kernel)
    cell = keyed(interval, "command")["work"]["events"][EVENT]
    assert cell["count"] == pytest.approx(1e9, rel=0.005) and cell["coverage"] > 0.99
    assert counts(interval["rows"], EVENT) == pytest.approx(counts([summary], EVENT), rel=0.005)


@kernels
@pytest.mark.parametrize("away", [0, 2], ids=["within an interval", "over several"])
def test_a_cpu_that_comes_back_online_is_counted_again(kernel, away):
    """The loop runs after one refresh has ended and before the next, so only its CPU is busy."""
    *_, last = guest_json(f"""
        online=/sys/devices/system/cpu/cpu1/online
        pmtop -a -j -n {4 + away} -e {EVENT} --filter known-loop | (
            lines 1; echo 0 >$online; lines {away}; echo 1 >$online; lines 2
            sleep 0.1; taskset 2 known-loop 100000000; cat)""", "--smp", 2, kernel=kernel)
    assert counts(last["rows"], EVENT) == pytest.approx(1e8, rel=0.005)
