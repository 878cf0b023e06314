"""Profiles of a cgroup, a user, a name and the whole machine."""
import json
import os
import pathlib
import shutil
import signal
import time

import pytest

from support.cgroups import Cgroups
from support.common import (AS_USER, OWN_NAMESPACE, PMTOP, SANITIZED, STACKS, USER_ID, WORK,
                            needs_paranoid_2, needs_root, pmtop, rings_of, run, until)
from support.exact import childrens_seconds, run_for, stop
from support.sampling import folded, needs_libdw, share_of, shares_by_function

pytestmark = [needs_root, needs_libdw]
CLOCK = ["--profile", "-g", "--by", "command", "-e", "cpu-clock"]
SHORT_RUNS = f"echo ready; while :; do {STACKS} 100; done"
everyone = pytest.mark.parametrize(
    "prefix", [[], pytest.param(AS_USER, marks=needs_paranoid_2)], ids=["root", "a user"])


def sampled_seconds(profile, command=None):
    return sum(function["events"]["cpu-clock"]["samples"] for function in profile["functions"]
               if command in (None, function["command"])) / profile["frequency"]


def start(spawn, *command):
    process = spawn(*command)
    until(lambda: rings_of(process.pid))
    time.sleep(0.2)
    return process


def finish(process):
    process.send_signal(signal.SIGINT)
    return json.loads(process.stdout.read())


@everyone
def test_a_cgroups_profile_has_its_short_processes_and_no_others(spawn, prefix):
    spawn(*AS_USER, WORK, "split", 1, 0, ready=True)
    with Cgroups(None) as cgroups:
        spawn(*cgroups.prefix("a"), *AS_USER, "sh", "-c", SHORT_RUNS, ready=True)
        before, _ = cgroups.cpu_seconds("a")
        (profile,) = pmtop(*CLOCK, "-n2", "-G", cgroups.path("a"), prefix=prefix)
        used = cgroups.cpu_seconds("a")[0] - before
    assert {function["command"] for function in profile["functions"]} <= {
        "sh", "stacks", "[unsampled]"}
    assert 0.7 * used < sampled_seconds(profile) < 1.02 * used
    assert shares_by_function(profile, "inclusive_share")["with_room"] > 0.7


@pytest.mark.alone
@pytest.mark.slow
@everyone
@pytest.mark.parametrize("choice", [["-u", USER_ID], ["--filter", "later"]], ids=["-u", "--filter"])
def test_a_process_born_later_is_sampled_once(spawn, home, prefix, choice):
    shutil.copy(STACKS, home / "later")
    spawn(WORK, "split", 1, 0, ready=True)
    process = start(spawn, *prefix, PMTOP, "-j", *CLOCK, *choice)
    work = spawn(*AS_USER, "sh", "-c", f"sleep 0.6; timeout 2 {home}/later >/dev/null; true")
    used = os.wait4(work.pid, 0)[2].ru_utime
    profile = finish(process)
    assert sampled_seconds(profile, "work") == 0
    assert 0.6 * used < sampled_seconds(profile, "later") < 1.1 * used


@needs_paranoid_2
def test_what_an_ordinary_user_cannot_sample_of_a_cgroup_is_told(spawn):
    with Cgroups(None) as cgroups:
        works = [spawn(*cgroups.prefix("a"), *prefix, STACKS, ready=True)
                 for prefix in ([], AS_USER)]
        for work in works:
            stop(work.pid)
        process = start(spawn, *AS_USER, PMTOP, "-j", *CLOCK, "-G", cgroups.path("a"))
        roots, own = (run_for(work.pid, 0.3) for work in works)
        profile = finish(process)
    assert (profile["unsampled_cpu_seconds"], sampled_seconds(profile)) == pytest.approx(
        (roots, own), rel=0.2)
    assert any("of CPU time has no samples" in note for note in profile["notes"])


@needs_paranoid_2
def test_an_ordinary_user_is_told_of_time_in_the_kernel_and_refused_the_machine():
    (profile,) = pmtop(*CLOCK, "--", "timeout", 0.5, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                       prefix=AS_USER, status=124)
    assert "kernel mode is not sampled" in profile["notes"][0]
    assert profile["events"]["cpu-clock"]["scope"] == "user"
    assert "needs privilege" in run([*AS_USER, PMTOP, *CLOCK, "-a"], status=1).stderr


def test_one_process_stays_one_and_says_that_its_children_do_the_work(spawn):
    work = spawn("sh", "-c", SHORT_RUNS, ready=True)
    process = start(spawn, PMTOP, "-j", *CLOCK, "-p", work.pid)
    before = childrens_seconds(work.pid)
    until(lambda: childrens_seconds(work.pid) > before + 0.35)
    profile = finish(process)
    assert sampled_seconds(profile, "stacks") == 0 and profile["children_cpu_seconds"] > 0.3
    assert any("its child processes used" in note for note in profile["notes"])


def test_tasks_outside_the_pid_namespace_are_one_anonymous_sum(spawn):
    spawn(WORK, "split", 1, 0, ready=True)
    stacks = folded(run([*OWN_NAMESPACE, PMTOP, "--profile", "-a", "-e", "cpu-clock", "--format",
                         "folded", "--", STACKS, 2000]).stdout)
    assert share_of(stacks, ["[outside]"].__eq__) > 0.1
    assert share_of([stack for stack in stacks if stack[0] != ["[outside]"]], "leaf") > 0.3
    assert {frames[0] for frames, _ in stacks if len(frames) > 1} <= {"stacks", "pmtop"}


@pytest.mark.slow
@everyone
@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds on to freed memory")
def test_memory_and_descriptors_stay_flat_while_programs_come_and_go(spawn, home, prefix):
    def usage():
        status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
        return (int(status.split("RssAnon:")[1].split()[0]) / 1024,
                len(os.listdir(f"/proc/{process.pid}/fd")))

    def churn(count):
        # Each round makes a new file, runs it, and forks ten times more.
        run([*AS_USER, "sh", "-c", f"for i in $(seq {count}); do rm -f p; cp {STACKS} p; ./p 20; "
             f"{WORK} spawn 10 /bin/true; done"], cwd=home)
        time.sleep(0.8)
        return usage()

    process = start(spawn, *prefix, PMTOP, "-j", *CLOCK, "-u", USER_ID)
    (before, descriptors), (after, descriptors_after) = churn(150), churn(450)
    assert after - before < 6 and descriptors_after <= descriptors + 2
    assert sampled_seconds(finish(process), "p") > 0.2


def test_a_process_that_ends_before_its_first_sample_is_handled_has_its_name(spawn):
    work = spawn(STACKS, ready=True)
    work.send_signal(signal.SIGSTOP)
    process = start(spawn, PMTOP, "-j", *CLOCK, "-a")
    until(lambda: "poll" in pathlib.Path(f"/proc/{process.pid}/wchan").read_text())
    process.send_signal(signal.SIGSTOP)
    work.send_signal(signal.SIGCONT)
    time.sleep(0.05)
    work.kill()
    work.wait()
    process.send_signal(signal.SIGCONT)
    assert sampled_seconds(finish(process), "stacks") > 0
