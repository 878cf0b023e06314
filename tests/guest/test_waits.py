"""Quotas, neighbours and disks, on kernels whose cgroups and devices the tests may change."""
import functools

import pytest

from support.common import lines_of
from support.guest import add_module, guest, sections

pytestmark = pytest.mark.parametrize("kernel", ["6.1", "6.12"])
SCRIPT = """
cd /sys/fs/cgroup
grep -q cgroup2 /proc/mounts || { mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup; }
echo +cpu +io >cgroup.subtree_control
mkdir limited victim noisy slow
inside() { sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' "$@" >/dev/null; }

echo 20000 100000 >limited/cpu.max
inside limited work spin & sleep 1
pmtop -j -a -S wait -n1 -d 3 -w /tmp/r; pmtop -j -r /tmp/r --by cgroup
echo 1 >limited/cgroup.kill
section

echo 300 >noisy/cpu.weight
inside victim work spin & inside noisy known-loop 1000000000000 & sleep 1
pmtop -j -a -S wait -n1 -d 3
echo 1 >victim/cgroup.kill; echo 1 >noisy/cgroup.kill
section

insmod /payload/loop.ko
dd if=/dev/zero of=/tmp/disk bs=64k count=4 2>/dev/null
losetup /dev/loop0 /tmp/disk
echo 7:0 wiops=50 >slow/io.max
echo $$ >slow/cgroup.procs
pmtop -j -S io -d 1 -- waits write /dev/loop0 150 2>/dev/null
"""


@functools.cache
def results(kernel):
    add_module("loop", kernel)
    output = guest(SCRIPT, "--shift", "off", kernel=kernel)
    return [lines_of(section) for section in sections(output)]


def row_with(interval, key, value):
    (row,) = [row for row in interval["rows"] if row.get(key) == value]
    return row


def test_a_quota_reads_as_throttled_and_blames_no_neighbour(kernel):
    by_process, by_cgroup = results(kernel)[0]
    cgroup = row_with(by_cgroup, "cgroup", "/limited")
    for row in row_with(by_process, "command", "work"), cgroup:
        assert row["metrics"]["throttled_percent"]["value"] == pytest.approx(80, abs=5)
        assert row["throttled_by"] == {"cgroup": "/limited", "quota_us": 20000, "period_us": 100000}
        assert sum(item["seconds"] for item in row["preempted_by"]) < 0.05 * by_process["seconds"]
        assert row["cause"].startswith("Throttled") and "quota of 20% of a CPU" in row["cause"]
    assert cgroup["cpu_pressure_percent"] > 50


def test_a_neighbour_in_another_cgroup_is_named(kernel):
    (interval,) = results(kernel)[1]
    row, neighbour = (row_with(interval, "command", name) for name in ("work", "known-loop"))
    assert row["preempted_by"][0] == {
        "pid": neighbour["pid"], "command": "known-loop", "cgroup": "/noisy",
        "seconds": pytest.approx(0.75 * interval["seconds"], rel=0.1)}
    assert row["events"]["throttled-time"]["count"] == 0
    assert row["cause"].endswith(f"mostly behind known-loop ({neighbour['pid']})")


def test_direct_writes_read_as_disk_with_the_right_bytes(kernel):
    *intervals, summary = results(kernel)[2]
    (row,) = intervals[1]["rows"]
    assert row["waits"][0]["reason"] == "disk" and row["cause"].startswith("Blocked on a disk")
    assert summary["events"]["write-bytes"]["count"] == 150 * 65536
