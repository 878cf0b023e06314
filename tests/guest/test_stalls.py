"""Idle waits and stalls, on kernels that name them differently or not at all."""
import functools

import pytest

from support import x86
from support.common import lines_of, run
from support.guest import add_module, guest, sections
from support.stalls import misjudged, sleepers_of, verdict

LOOK = """
cat >/tmp/look <<'END'
sleepers >/tmp/ready-$$ &
until [ -s /tmp/ready-$$ ]; do sleep 0.1; done
pmtop -j -S wait -H --idle -n2 -d 0.3 -p $! | tail -n1
kill $!
END
"""
DISKS = LOOK + """
sh /tmp/look
section

for module in loop md-mod raid1; do insmod $module.ko; done
echo md0 >/sys/module/md_mod/parameters/new_array
cd /sys/block/md0/md
echo none >metadata_version; echo raid1 >level; echo 2 >raid_disks; echo 1024 >component_size
for n in 0 1; do
    dd if=/dev/zero of=/tmp/disk$n bs=64k count=16 2>/dev/null
    losetup /dev/loop$n /tmp/disk$n
    echo 7:$n >new_dev; echo $n >dev-loop$n/slot
done
echo none >resync_start; echo active >array_state
pmtop -j -S wait --idle -n2 -d 0.3 -p $(pidof md0_raid1) | tail -n1
section

waits aio /dev/nvme0n1 >/dev/null &
pmtop -j -S wait -n2 -d 1 -p $! | tail -n1
"""
SLOW_DISK = "-blockdev null-co,node-name=d,latency-ns=100000000 -device nvme,drive=d,serial=1"
NO_WCHAN = LOOK + """
doctor() { su $1 -c "$PWD/pmtop doctor" | grep -e 'wait reasons' -e 'contended locks'; }
as_user() { su lab -c "PATH=$PATH; $1"; }
cat /proc/1/wchan; section
sh /tmp/look; doctor root; section
as_user 'sh /tmp/look'; doctor lab; section
echo 1 >/proc/sys/kernel/yama/ptrace_scope
as_user 'sh /tmp/look'; doctor lab; section
as_user 'pmtop -j -S wait -d 0.3 -- sleepers stuck 2>&1' | {
    while read -r line && [ "$line" != ready ]; do :; done
    lines 3 | tail -n1; kill $(pidof sleepers); cat >/dev/null
}
"""
on_arm = pytest.mark.parametrize("kernel", ["5.10", "6.12"])


@functools.cache
def with_disks(kernel):
    for module in "loop", "md-mod", "raid1":
        add_module(module, kernel)
    output = guest(DISKS, "--shift", "off", kernel=kernel, devices=SLOW_DISK)
    return [lines_of(section)[0] for section in sections(output)]


@functools.cache
def without_wchan():
    wchan, *parts = sections(
        run(x86.lab_command("skylake", NO_WCHAN, "--stock", "bullseye"), timeout=900).stdout)
    assert wchan == "0"
    return [(lines_of(part)[0], part.splitlines()[1:]) for part in parts]


@on_arm
def test_each_wait_is_judged_rightly(kernel):
    interval = with_disks(kernel)[0]
    assert "idle-aio" in sleepers_of(interval) and misjudged(interval) == {}


@on_arm
def test_a_raid_array_with_no_requests_is_idle(kernel):
    (row,) = with_disks(kernel)[1]["rows"]
    assert (row["waits"][0]["kernel"], row["waits"][0]["reason"]) == ("md_thread", "other")
    assert verdict(row) == "idle" and "disk" not in row["cause"]


@on_arm
def test_a_thread_that_awaits_its_reads_of_a_slow_disk_is_stalled(kernel):
    (row,) = with_disks(kernel)[2]["rows"]
    assert row["metrics"]["load_percent"]["value"] > 80
    assert row["cause"].startswith("Blocked on a disk")


@pytest.mark.parametrize("part, source, function", [
    (0, "kernel stacks", "futex_wait_queue_me"), (1, "system calls", "sys_futex")])
def test_without_wchan_there_are_still_reasons(part, source, function):
    interval, (reasons, locks) = without_wchan()[part]
    assert misjudged(interval) == {}
    assert sleepers_of(interval)["stuck-mutex"]["waits"][0]["kernel"] == function
    assert reasons.startswith("ok") and reasons.endswith(source) and locks.startswith("ok")


def test_without_wchan_and_under_yama_reasons_are_denied():
    interval, doctor = without_wchan()[2]
    for row in sleepers_of(interval).values():
        assert verdict(row) == "either" and row["waits"][0]["denied"]
    assert [line[:2] for line in doctor] == ["NO", "NO"]


def test_yama_leaves_the_stalls_of_a_launched_command():
    (row,) = without_wchan()[3][0]["rows"]
    assert row["metrics"]["load_percent"]["value"] == pytest.approx(1100, abs=10)
