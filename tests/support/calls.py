"""What the tests of rows' system calls and files share."""
import collections
import datetime
import json
import pathlib
import shutil

import pytest

from support.common import AS_USER, PMTOP, PUBLIC, SANITIZED, built_with, need, run, until

CALLS = PUBLIC / "calls"
needs_bpf = pytest.mark.skipif(
    not (built_with("BPF") and pathlib.Path("/sys/kernel/btf/vmlinux").exists()),
    reason="needs libbpf and a kernel with BTF")


def named(row, key="syscalls"):
    return {item["name"]: item for item in row[key]}


def added_up(rows, figure, key="syscalls"):
    sums = collections.Counter()
    for row in rows:
        sums.update({item["name"]: item[figure] or 0 for item in row.get(key) or []})
    return sums


def capable_pmtop(home):
    """A command that runs pmtop as the ordinary user, with file capabilities."""
    if SANITIZED:
        pytest.skip("the leak checker can't trace such a program")
    need("setcap")
    shutil.copy(PMTOP, home)
    run(["setcap", "cap_perfmon,cap_bpf,cap_sys_ptrace=ep", home / "pmtop"])
    return [*AS_USER, home / "pmtop"]


def await_sleep(pid):
    until(lambda: pathlib.Path(f"/proc/{pid}/stat").read_text().split(") ")[1][0] == "S")


def watch_work(spawn, work, watcher, *flags):
    """Returns the intervals from before a workload gets its line of input until it has exited."""
    await_sleep(work.pid)
    watching = spawn(*watcher, "-j", "-d", 0.1, *flags, "-p", work.pid)
    intervals = [json.loads(watching.stdout.readline())]
    work.stdin.write("\n")
    work.stdin.flush()
    assert work.stdout.readline() == "done\n"

    # An interval that has begun since then has seen all of its work.
    done = datetime.datetime.now(datetime.timezone.utc).isoformat()
    while len(intervals) < 2 or intervals[-2]["time"] <= done:
        intervals.append(json.loads(watching.stdout.readline()))
    work.stdin.write("\n")
    work.stdin.flush()
    return intervals + [json.loads(line) for line in watching.stdout]


def rows_of(intervals):
    return [row for interval in intervals for row in interval["rows"]]
