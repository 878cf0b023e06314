"""Profiles of the time that threads spend off the CPU."""
import contextlib
import gzip
import platform
import shutil
import signal
import subprocess
import time

import pytest

from support.cgroups import Cgroups
from support.common import (AS_USER, PMTOP, SANITIZED, USER_ID, WAITS, WORK, lines_of, need,
                            needs_paranoid_2, needs_root, pmtop, rings_of, run, until)
from support.hangs import (HANGS, PLACES, WITH_FRAME_POINTERS, agree, assert_at_every_place,
                           build_hangs, gdb_stacks, slow, start_hanging)
from support.sampling import folded, needs_libdw, share_of, shares_by_function, stolen_seconds
from support.terminal import Terminal
from support.why import threads_of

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
    stolen = stolen_seconds()
    # So few waits need a sample each. With -a, reading debug files would add a burst of switches.
    stacks = [stack for stack in stacks_of("-n2", "-F", 5000, "--no-inline", *chosen)
              if stack[0][0] == "waits"]
    stolen = stolen_seconds() - stolen  # it may lengthen either wait, or the profile
    assert share_of(stacks, "on_futex") == pytest.approx(0.75, abs=0.03 + stolen / 2)
    assert share_of(stacks, "on_timer") == pytest.approx(0.25, abs=0.03 + stolen / 2)
    assert seconds_in(stacks) == pytest.approx(2, abs=0.1 + stolen)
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
    stacks = folded(process.stdout.read())
    assert seconds_in([stack for stack in stacks if stack[0][0] == "sleep"]) == pytest.approx(
        waited, abs=0.2)
    assert seconds_in([stack for stack in stacks if "read" in stack[0]]) == pytest.approx(
        0.5, abs=0.2), "the wait that began before the profile counts until it ended"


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


def inclusive_seconds(profile, function):
    shares = shares_by_function(profile, "inclusive_share", "off-cpu")
    return shares.get(function, 0) * profile["off_cpu_seconds"]


@pytest.mark.parametrize("target", ["-p", slow("-t"), "-u", slow("-G"), slow("-a")])
def test_threads_that_slept_from_before_have_all_their_time_and_their_stacks(spawn, target):
    """The others, which are no part of the target, must have none."""
    with Cgroups(None) if target == "-G" else contextlib.nullcontext() as cgroups:
        others = start_hanging(spawn, HANGS, "in_poll")
        work = start_hanging(spawn, *(cgroups.prefix("in") if cgroups else []), *AS_USER, HANGS,
                             *["in_member"] * 9, "in_sleep")
        chosen = {"-p": [work.pid], "-t": [max(threads_of(work.pid))], "-u": [USER_ID],
                  "-G": [cgroups and cgroups.path("in")], "-a": []}[target]
        (profile,) = pmtop(*OFF_CPU, "-n1", "-d", 0.2, target, *chosen)
        for process in others, work:
            process.kill()
            process.wait()
    threads = {"in_member": 1 if target == "-t" else 9, "in_sleep": int(target != "-t"),
               "in_poll": int(target == "-a")}
    for place, count in threads.items():
        assert inclusive_seconds(profile, place) == pytest.approx(count * profile["seconds"],
                                                                  rel=0.001)


def test_a_napping_thread_is_a_tenth_beside_nine_that_are_stuck(spawn):
    work = spawn(HANGS, *["in_member"] * 9, "napping", ready=True)
    until(lambda: [state for _, state in threads_of(work.pid).values()] == ["S"] * 10)
    stacks = stacks_of("-n1", "-d", 0.5, "-p", work.pid)
    assert share_of(stacks, "in_member") == pytest.approx(0.9, abs=0.03)
    assert share_of(stacks, "napping") > 0


def test_each_interval_of_a_recording_has_its_part_of_a_hang(spawn, home):
    work = start_hanging(spawn, HANGS, "in_member", "in_sleep")
    pmtop(*OFF_CPU, "-n3", "-d", 0.1, "-p", work.pid, "-w", home / "r")
    (whole,) = pmtop("--profile", "-r", home / "r")
    (last,) = pmtop("--profile", "-r", home / "r", "--from", "-0.001")
    assert last["seconds"] < whole["seconds"]
    for profile in whole, last:
        assert inclusive_seconds(profile, "in_member") == pytest.approx(profile["seconds"],
                                                                        rel=0.001)


def test_a_hang_is_no_empty_screen(spawn):
    work = start_hanging(spawn, HANGS, "in_member", "in_sleep")
    with Terminal(PMTOP, "--idle", "-d", 0.1, "-p", work.pid, width=160, height=40) as terminal:
        terminal.wait(lambda: " hangs" in terminal.selected())
        terminal.send("p").wait("Profile of hangs")
        terminal.send("O").wait("in_member")
        terminal.wait("in_sleep")


@pytest.mark.quiet
def test_long_waits_whose_switches_had_no_sample_have_their_stacks_once(spawn):
    """At this period the thread that dozes has a sample once in minutes."""
    work = spawn(HANGS, "dozing", "fidgeting", ready=True)
    (profile,) = pmtop(*OFF_CPU, "--period", 300, "-n1", "-d", 1.5, "-p", work.pid)
    assert inclusive_seconds(profile, "dozing") == pytest.approx(profile["seconds"], rel=0.02)


@pytest.mark.quiet
def test_a_command_has_the_stack_of_a_long_wait_that_had_no_sample():
    stolen = stolen_seconds()
    stacks = stacks_of("--period", 1000, "--", "sleep", 0.5)
    slept = seconds_in([stack for stack in stacks if "nanosleep" in stack[0]])
    assert 0.45 < slept < 0.55 + stolen_seconds() - stolen


@needs_paranoid_2
@pytest.mark.skipif(SANITIZED, reason="the leak checker can't trace such a program")
def test_a_stack_that_may_not_be_read_has_its_time_under_a_mark(spawn, home):
    """pmtop's file capabilities let it time another user's threads, and not read their memory."""
    need("setcap")
    shutil.copy(PMTOP, home)
    run(["setcap", "cap_perfmon,cap_sys_ptrace=ep", home / "pmtop"])
    work = start_hanging(spawn, HANGS, "in_member", "in_sleep")
    command = [*AS_USER, home / "pmtop", *OFF_CPU, "-n1", "-d", 0.2, "-p", work.pid]
    assert [frames for frames, _ in folded(run([*command, "--format", "folded"]).stdout)] == [
        ["hangs", "[unreadable]"]]
    (profile,) = lines_of(run([*command, "-j"]).stdout)
    assert profile["off_cpu_seconds"] == pytest.approx(2 * profile["seconds"], rel=0.001)
    assert "may not be read" in profile["notes"][0]


def stack_at_each_place(spawn, program, places):
    work = start_hanging(spawn, program, *places)
    stacks = [frames[1:] for frames, _ in stacks_of("--no-inline", "-n1", "-d", 0.1, "-p",
                                                    work.pid)]
    assert len(stacks) == len(places)
    return work, stacks


@pytest.mark.parametrize("build", [
    slow(None), f"cc {WITH_FRAME_POINTERS}", slow("cc -O0"), slow(f"clang {WITH_FRAME_POINTERS}"),
    slow(f"cc -static {WITH_FRAME_POINTERS}")])
def test_the_stacks_of_frames_of_every_shape_agree_with_gdb(spawn, home, build):
    work, stacks = stack_at_each_place(spawn, build_hangs(home, build), PLACES)
    theirs = gdb_stacks(work.pid).values()
    for place in PLACES:
        (ours,) = [frames for frames in stacks if place in frames]
        (frames,) = [frames for frames in theirs if place in dict(frames)]
        assert agree(ours[:len(frames)], frames), f"{ours}\n{frames}"
        assert "do_syscall_64" in ours[len(frames):] or platform.machine() != "x86_64"


@pytest.mark.parametrize("build", [
    slow("musl-gcc"), f"musl-gcc -static {WITH_FRAME_POINTERS}",
    slow("cc -g0 -fno-asynchronous-unwind-tables")])
def test_code_without_unwind_tables_is_followed(spawn, home, build):
    _, stacks = stack_at_each_place(spawn, build_hangs(home, build), PLACES)
    assert_at_every_place(stacks)


def test_a_stack_is_cut_where_the_frames_of_an_earlier_call_would_fit_as_well(spawn):
    _, (frames,) = stack_at_each_place(spawn, HANGS, ["over_old_frames_by_pointer"])
    assert frames[:2] == ["[cut]", "with_room"]


@pytest.mark.quiet
def test_it_is_recorded_and_exported_in_nanoseconds(spawn, home):
    work = spawn(WAITS, "turns", ready=True)
    pmtop(*OFF_CPU, "-n4", "-d", 0.25, "-p", work.pid, "-w", home / "r")
    (profile,) = pmtop("--profile", "-r", home / "r")
    # An interval that waits for debug information is longer.
    assert profile["seconds"] > 0.9
    assert profile["off_cpu_seconds"] == pytest.approx(profile["seconds"], rel=0.1)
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
