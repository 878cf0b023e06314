"""Profiles of programs whose shares are easy to get wrong, and the entry for what has no sample."""
import gzip
import json
import os
import shutil

import pytest

from support.common import (AS_USER, BIN, PMTOP, STACKS, USER_ID, WORK, needs_paranoid_2,
                            needs_perf, needs_root, pmtop, run)
from support.recordings import read_lines, write_lines
from support.sampling import (STANDARD_ERRORS, UNSAMPLED, finish_sampling, folded, needs_libdw,
                              profile_for, sampled, sampled_share, share_of, shares_by_function,
                              shares_of_samples, start_sampling)

pytestmark = [needs_perf, needs_libdw]
CLOCK = ["--profile", "-g", "-e", "cpu-clock"]
needs_uprobes = pytest.mark.skipif(not os.path.exists("/sys/bus/event_source/devices/uprobe"),
                                   reason="this kernel has no uprobe PMU")


@pytest.fixture
def program(home):
    home.chmod(0o777)
    return shutil.copy(BIN / "sampling", home)


def profile_of(home, *arguments, prefix=()):
    """The profile, and the numbers that its command printed."""
    done = run([*prefix, PMTOP, "-j", "-o", home / "out", *arguments])
    words = (done.stdout + done.stderr).split()
    return json.loads((home / "out").read_text()), [int(word) for word in words if word.isdigit()]


def inclusive(profile, event="cpu-clock"):
    return shares_by_function(profile, "inclusive_share", event)


def stacks_of(*arguments, prefix=()):
    return folded(run([*prefix, PMTOP, "--format", "folded", *arguments]).stdout)


def samples_in(profile, event="cpu-clock"):
    return profile["events"][event]["samples"]


@pytest.mark.slow
@pytest.mark.parametrize("interval", [100, 0.2], ids=["in one interval", "in their sum"])
def test_callers_keep_their_shares_when_stacks_are_too_many(home, program, interval):
    (live,) = pmtop(*CLOCK, "-F", 2003, "-d", interval, "-w", home / "r", "--", program, "walk",
                    1500)
    assert any("merged" in note for note in live["notes"])
    assert pmtop("-r", home / "r")[0]["functions"] == live["functions"]
    shares = shares_of_samples(live, "inclusive_share")
    callers = shares["three_quarters"] + shares["one_quarter"]
    assert shares["leaf"] <= callers + 1e-6 and shares["leaf"] > 0.8
    assert shares["three_quarters"] / callers == sampled_share(0.75, samples_in(live))
    stacks = sampled(stacks_of("-r", home / "r"))
    assert share_of(stacks, "three_quarters") == pytest.approx(shares["three_quarters"], abs=0.02)

    lines = read_lines(home / "r")
    lines[1]["corrections"] = [[0, 10 ** 6, 1, 1, 1, 1]]
    write_lines(home / "r", lines)
    assert "skipped a line" in run([PMTOP, "-r", home / "r"], status=None).stderr


@pytest.mark.slow
@needs_root
def test_root_samples_threads_that_end_within_a_period_and_no_other_task(spawn, home, program):
    spawn(WORK, "split", 1, 0, ready=True)
    profile, (short, whole) = profile_of(home, *CLOCK, "--by", "command", "--", program, "threads",
                                         500)
    assert shares_of_samples(profile, "inclusive_share")["request"] == sampled_share(
        short / whole, samples_in(profile))
    assert {function["command"] for function in profile["functions"]} <= {"sampling", UNSAMPLED}


@needs_root
def test_root_samples_the_short_threads_of_a_running_process(spawn, program):
    work = spawn(program, "threads", 10 ** 6, ready=True)
    spawn(STACKS, ready=True)
    shares = inclusive(profile_for(spawn, work.pid, 0.7, *CLOCK))
    assert shares["request"] > shares["steady"] / 6 and "with_room" not in shares


@needs_paranoid_2
def test_a_users_short_threads_are_an_entry_in_every_format(home, program):
    profile, (short, whole) = profile_of(home, *CLOCK, "-w", home / "r", "-d", 0.2, "--", program,
                                         "threads", 300, prefix=AS_USER)
    share = shares_by_function(profile)[UNSAMPLED]
    seconds = sum(weight for _, weight in sampled(stacks_of("-r", home / "r"))) / 1e9
    assert profile["backoffs"] or seconds == pytest.approx(samples_in(profile) / 997, rel=0.001)
    assert profile["cpu_seconds"] >= 0.99 * whole / 1e9
    assert share == pytest.approx(1 - seconds / profile["cpu_seconds"], abs=0.01)
    assert share + inclusive(profile).get("request", 0) > 0.9 * short / whole
    assert profile["unsampled_cpu_seconds"] == pytest.approx(share * profile["cpu_seconds"],
                                                             rel=0.02)
    assert share_of(stacks_of("-r", home / "r"), UNSAMPLED) == pytest.approx(share, abs=1e-4)
    assert f" {100 * share:.1f}  {UNSAMPLED}" in run([PMTOP, "-r", home / "r"]).stdout
    run([PMTOP, "-r", home / "r", "--format", "pprof", "-o", home / "p"])
    weight = next(weight for frames, weight in stacks_of("-r", home / "r") if UNSAMPLED in frames)
    varint = bytes(weight >> shift & 127 | (128 if weight >> shift > 127 else 0)
                   for shift in range(0, weight.bit_length(), 7))
    assert varint in gzip.decompress((home / "p").read_bytes())


@needs_paranoid_2
def test_children_that_nobody_waits_for_are_in_the_entry(home, program):
    profile, (_, parent) = profile_of(home, *CLOCK, "--", program, "processes", 300,
                                      prefix=AS_USER)
    assert profile["cpu_seconds"] > parent / 1e9 + 299 * 0.0006
    shares = inclusive(profile)
    assert (shares[UNSAMPLED] + shares.get("request", 0)) * profile["cpu_seconds"] > 290 * 0.0006


@needs_paranoid_2
@pytest.mark.parametrize("prefix, owner, name", [([], USER_ID, "steady"), (AS_USER, 0, UNSAMPLED)],
                         ids=["root samples it", "a user is told its size"])
def test_a_setuid_program_has_its_share(home, program, prefix, owner, name):
    os.chown(program, owner, 0)
    os.chmod(program, 0o4755)
    if os.statvfs(home).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    profile, (_, whole) = profile_of(home, *CLOCK, "--", "sh", "-c",
                                     f"{program} threads 200; true", prefix=prefix)
    assert profile["cpu_seconds"] == pytest.approx(whole / 1e9, abs=0.05)
    shares = shares_by_function if name == UNSAMPLED else shares_of_samples
    assert shares(profile, "inclusive_share")[name] > 0.5


@needs_paranoid_2
def test_a_users_own_profile_has_the_starts_and_ends_of_processes(spawn):
    other = [word.replace(str(USER_ID), str(USER_ID - 1)) for word in AS_USER]
    process = start_sampling(spawn, *other, PMTOP, "-j", *CLOCK, "-u", USER_ID - 1)
    work = spawn(*other, "sh", "-c", f"{WORK} spawn 1000 /bin/true; echo ready; exec sleep 100",
                 ready=True)
    # Only its children: the shell itself began as root.
    with open(f"/proc/{work.pid}/stat") as stat:
        used = sum(map(int, stat.read().split()[15:17])) / os.sysconf("SC_CLK_TCK")
    assert json.loads(finish_sampling(process))["cpu_seconds"] >= used


@pytest.mark.slow
@pytest.mark.parametrize("prefix", [[], pytest.param(AS_USER, marks=needs_paranoid_2)],
                         ids=["as it is", "a user"])
def test_faults_in_bursts_have_the_share_of_as_many_slow_ones(program, prefix):
    (profile,) = pmtop("--profile", "-e", "page-faults", "--", program, "bursts", 8, prefix=prefix)
    shares = shares_by_function(profile, event="page-faults")
    error = STANDARD_ERRORS * 0.5 / samples_in(profile, "page-faults") ** 0.5
    assert error < 0.3
    assert shares["burst"] / (shares["burst"] + shares["trickle"]) == pytest.approx(0.5, abs=error)


@pytest.mark.quiet
@needs_root
@pytest.mark.parametrize("length", [3, 7])
def test_the_off_cpu_period_does_not_lock_onto_a_loop(program, length):
    stacks = [(frames, weight) for frames, weight
              in stacks_of("--profile", "--off-cpu", "--period", length, "--", program, "waits",
                           length)
              if "wait_in_loop" in frames]
    assert share_of(stacks, "first") == pytest.approx(1 / length, abs=0.09)


@pytest.mark.slow
@needs_root
def test_the_waits_of_short_threads_are_not_given_to_another(program):
    stacks = stacks_of("--profile", "--off-cpu", "--period", 4, "--", program, "short-waiters")
    short = sum(weight for frames, weight in stacks if {UNSAMPLED, "wait_once"} & {*frames})
    assert short / 1e9 > 4000 * 0.0001


@needs_root
@needs_uprobes
def test_a_uprobe_is_sampled_with_its_callers_also_in_a_child(home, program):
    event = f"uprobe:{program}:steady"
    flags = ["--profile", "-g", "-e", event]
    profile, _ = profile_of(home, *flags, "--period", 1, "--", program, "processes", 50)
    assert list(profile["events"]) == [event] and samples_in(profile, event) == 50
    assert inclusive(profile, event)["main"] == 1
    profile, _ = profile_of(home, *flags, "--", "sh", "-c", f"{program} threads 300; true")
    assert samples_in(profile, event) > 0 and profile["approximate"]


def test_an_event_that_cannot_be_sampled_is_not_replaced_by_the_clock():
    done = run([PMTOP, "--profile", "-e", "read-bytes", "--period", 1, "--", "true"], status=125)
    assert "cannot sample read-bytes" in done.stderr and "-e cpu-clock" in done.stderr


def test_a_clock_that_is_added_to_a_set_does_not_take_its_period():
    (profile,) = pmtop("--profile", "-S", "sched", "--period", 10, "--", STACKS, 1000)
    assert samples_in(profile) < 2 * 997 * profile["cpu_seconds"]
