"""Profiles of the time that threads spend off the CPU."""
import gzip
import signal
import subprocess
import time

import pytest

from support.common import (AS_USER, PMTOP, WAITS, WORK, needs_paranoid_2, needs_root, pmtop,
                            rings_of, run, until)
from support.sampling import folded, needs_libdw, share_of

pytestmark = [needs_root, needs_libdw]
OFF_CPU = ["--profile", "--off-cpu"]


def stacks_of(*arguments):
    return folded(run([PMTOP, *OFF_CPU, "--format", "folded", *arguments]).stdout)


def seconds_in(stacks):
    return sum(weight for _, weight in stacks) / 1e9


@pytest.mark.parametrize("target", [
    pytest.param("-p", marks=pytest.mark.quiet),
    pytest.param("--filter", marks=[pytest.mark.alone, pytest.mark.slow]),
    pytest.param("-a", marks=pytest.mark.alone)])
def test_a_futex_and_a_timer_in_turn_are_75_and_25(spawn, target):
    work = spawn(WAITS, "turns", ready=True)
    chosen = {"-p": ["-p", work.pid], "--filter": ["--filter", "waits"], "-a": ["-a"]}[target]
    stacks = [stack for stack in stacks_of("-n2", "-F", 5000, *chosen) if stack[0][0] == "waits"]
    assert share_of(stacks, "on_futex") == pytest.approx(0.75, abs=0.03)
    assert share_of(stacks, "on_timer") == pytest.approx(0.25, abs=0.03)
    assert seconds_in(stacks) == pytest.approx(2, rel=0.05)
    assert not [frames for frames, _ in stacks if frames[-1] in ("schedule", "__schedule")]


@pytest.mark.quiet
def test_a_wait_that_outlasts_the_profile_counts_until_its_end(spawn):
    work = spawn("sh", "-c", "read -r line; exec sleep 100", stdin=subprocess.PIPE)
    process = spawn(PMTOP, *OFF_CPU, "--format", "folded", "-p", work.pid)
    until(lambda: rings_of(process.pid))
    time.sleep(0.5)
    started = time.monotonic()
    work.stdin.close()
    time.sleep(1.5)
    process.send_signal(signal.SIGINT)
    waited = time.monotonic() - started
    assert seconds_in(folded(process.stdout.read())) == pytest.approx(waited, abs=0.2)


@pytest.mark.quiet
def test_a_command_that_has_exited_waits_no_more():
    stacks = stacks_of("-a", "--", "sh", "-c", f"{WORK} touch 1; sleep 1")
    assert seconds_in([stack for stack in stacks if stack[0][0] == "work"]) < 0.1
    assert seconds_in([stack for stack in stacks if stack[0][0] == "sleep"]) == pytest.approx(
        1, abs=0.1)


@pytest.mark.alone
@pytest.mark.slow
def test_a_task_that_switches_all_the_time_is_sampled_at_a_bounded_rate(spawn):
    work = spawn("taskset", "-c", 0, WAITS, "pingpong", ready=True)
    (profile,) = pmtop(*OFF_CPU, "-n3", "-p", work.pid)
    assert profile["period"] > 20
    assert profile["events"]["off-cpu"]["samples"] < 15000
    # Of two threads on one CPU, one is always off it, and during a switch both are.
    assert 0.95 < profile["off_cpu_seconds"] / profile["seconds"] < 2


def test_a_thread_that_sleeps_throughout_is_said_to_have_no_stack(spawn):
    work = spawn(WAITS, "deadlock", ready=True)
    time.sleep(0.1)
    (profile,) = pmtop(*OFF_CPU, "-n1", "-d", 0.3, "-p", work.pid)
    assert not profile["functions"] and "slept from before" in profile["notes"][0]


@pytest.mark.quiet
def test_it_is_recorded_and_exported_in_nanoseconds(spawn, home):
    work = spawn(WAITS, "turns", ready=True)
    pmtop(*OFF_CPU, "-n4", "-d", 0.25, "-p", work.pid, "-w", home / "r")
    (profile,) = pmtop("--profile", "-r", home / "r")
    assert profile["off_cpu_seconds"] == pytest.approx(1, abs=0.1)
    run([PMTOP, "--profile", "-r", home / "r", "--format", "pprof", "-o", home / "p"])
    assert b"nanoseconds" in gzip.decompress((home / "p").read_bytes())


@needs_paranoid_2
def test_without_the_permission_it_says_what_is_needed():
    done = run([*AS_USER, PMTOP, *OFF_CPU, "--", "true"], status=None)
    assert done.returncode and "perf_event_paranoid=1" in done.stderr


@pytest.mark.parametrize("flags, remedy", [(["--off-cpu"], "add --profile"),
                                           ([*OFF_CPU, "-e", "cs", "-p", 1], "drop -e"),
                                           ([*OFF_CPU, "-r", "file"], "drop --off-cpu")])
def test_flags_that_contradict_it_are_refused(flags, remedy):
    assert remedy in run([PMTOP, *flags], status=2).stderr
