"""Paths of the built programs, helpers that run them, and markers that skip tests."""
import contextlib
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import time

import pytest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ["PMTOP_BUILD"])
BIN = BUILD / "tests/bin"
# The workers inherit this name, and so share one copy of the programs.
PUBLIC = pathlib.Path(os.environ.setdefault(
    "PMTOP_PUBLIC", f"{tempfile.gettempdir()}/pmtop-programs-{os.urandom(6).hex()}"))
PMTOP, WORK, CROWD = PUBLIC / "pmtop", PUBLIC / "work", PUBLIC / "crowd"
STACKS = PUBLIC / "stacks"
WAITS = PUBLIC / "waits"
USER_ID = 65534
AS_USER = ["setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups"]
OWN_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
PARANOID = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())
SANITIZED = "-fsanitize" in (BUILD / "Makefile").read_text().split("\nCFLAGS =")[1].split("\n")[0]
PRIVATE = "PMTOP_PRIVATE" in os.environ
ROOT = os.geteuid() == 0

needs_private = pytest.mark.skipif(not PRIVATE, reason="no private PID namespace can be made here")
needs_root = pytest.mark.skipif(not (ROOT and PRIVATE), reason="needs root and a PID namespace")
needs_perf = pytest.mark.skipif(
    not PRIVATE or (not ROOT and PARANOID > 2), reason="needs perf_event and a PID namespace")
needs_paranoid_2 = pytest.mark.skipif(
    not (ROOT and PRIVATE) or PARANOID != 2,
    reason="needs root on a machine with perf_event_paranoid 2; the guest covers other levels")


def seeds(count, quick):
    """The parameters of a sweep. Only check-all runs more than the first few."""
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= quick)) for seed in range(count)]


def need(*programs):
    """Skips the test if a program is missing, or fails if ./bootstrap should have installed it."""
    missing = [name for name in programs if not shutil.which(name)]
    assert not (missing and "PMTOP_COMPLETE" in os.environ), f"{missing} not installed"
    if missing:
        pytest.skip(f"{', '.join(missing)} not installed; run ./bootstrap check")


def run(command, status=0, timeout=120, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([str(word) for word in command], stderr=subprocess.PIPE, text=True,
                          timeout=timeout, **options)
    assert status is None or done.returncode == status, (
        f"status {done.returncode}\n{(done.stdout or '')[-3000:]}\n{done.stderr[-3000:]}")
    return done


def lines_of(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def pmtop(*arguments, prefix=(), **options):
    """Runs pmtop -j, and returns its parsed JSON lines."""
    return lines_of(run([*prefix, PMTOP, "-j", *arguments], **options).stdout)


def row_of(interval, pid):
    (row,) = [row for row in interval["rows"] if row.get("pid") == pid]
    return row


def perf_counts(text):
    """The counts in the output of perf stat -x,"""
    fields = [line.split(",") for line in text.splitlines()]
    return {f[2]: int(f[0]) for f in fields if len(f) > 3 and f[0].isdigit()}


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


def mounted(command):
    """A prefix that runs a program in a mount namespace of its own, after this command."""
    return ["unshare", "--mount", "sh", "-ec", f'{command}; exec "$@"', "sh"]


def built_with(feature):
    return f"#define HAVE_{feature} 1" in (BUILD / "config.h").read_text()


def until(condition, timeout=20, pause=0.01):
    limit = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < limit, "it never happened"
        time.sleep(pause)
    return found


def rings_of(pid):
    return pathlib.Path(f"/proc/{pid}/maps").read_text().count("[perf_event]")


def counts(rows, event, key="count"):
    return sum(row["events"][event].get(key) or 0 for row in rows)


def open_files(pid):
    """What each of a process's descriptors is open on."""
    targets = []
    for link in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def descriptors_of(pid):
    """Leaves out the files in /proc, which are kept open for as long as their tasks run."""
    return sum(not target.startswith("/proc/") for target in open_files(pid))


def follow(spawn, *arguments, prefix=()):
    """Starts pmtop, and yields its intervals as they come."""
    return map(json.loads, spawn(*prefix, PMTOP, "-j", *arguments).stdout)
