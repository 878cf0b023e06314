"""What a container changes: the files of /proc, and the clocks."""
import json
import subprocess

import pytest

from support.common import (PMTOP, WORK, built_with, counts, mounted, needs_root, pmtop, row_of)
from support.exact import read_up_to_now

pytestmark = needs_root


def in_time_namespace(seconds):
    prefix = ["unshare", "--time", f"--monotonic={seconds}", f"--boottime={seconds}", "--fork"]
    if subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("no time namespace can be made here")
    return prefix


@pytest.mark.parametrize("hidden", ["", "mount -t tmpfs none /proc/sys"],
                         ids=["ns_last_pid", "no ns_last_pid"])
def test_new_processes_are_found_when_loadavg_is_the_hosts(spawn, home, hidden):
    (home / "loadavg").write_text("0.50 0.40 0.30 2/900 3999999\n")
    monitor = spawn(*mounted(f"mount --bind {home}/loadavg /proc/loadavg; {hidden or ':'}"),
                    PMTOP, "-j", "-d", 0.2)
    intervals = map(json.loads, monitor.stdout)
    next(intervals)
    work = spawn(WORK, "naps", 100, 1, ready=True)
    read_up_to_now(intervals)
    assert row_of(next(intervals), work.pid)


@pytest.mark.parametrize("seconds", [-20, 100000])
def test_a_profile_has_samples_in_a_time_namespace(spawn, seconds):
    work = spawn(WORK, "spin", ready=True)
    (profile,) = pmtop("--profile", "-e", "cpu-clock", "-n1", "-d", 0.5, "-p", work.pid,
                       prefix=in_time_namespace(seconds))
    assert profile["events"]["cpu-clock"]["samples"] > 500 * profile["cpu_seconds"] > 0


@pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
@pytest.mark.parametrize("seconds", [-20, 100000])
def test_a_task_keeps_its_identity_to_its_exit_in_a_time_namespace(seconds):
    *intervals, _ = pmtop("-a", "-e", "page-faults", "-d", 0.1, "--filter", "work", "--",
                          "timeout", "--preserve-status", 0.5, WORK, "faults", 10000, 1,
                          prefix=in_time_namespace(seconds), status=143)
    rows = [row for interval in intervals for row in interval["rows"]]
    assert len({row["started"] for row in rows}) == 1 and rows[-1]["exited"]
    assert rows[-1]["events"]["page-faults"]["total"] == counts(rows, "page-faults") > 1000
