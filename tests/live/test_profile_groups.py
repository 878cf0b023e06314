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
                            mounted, needs_paranoid_2, needs_root, pmtop, run, until)
from support.exact import childrens_seconds, run_for, stop
from support.sampling import (finish_sampling, folded, needs_libdw, print_omissions, sampled,
                              share_of, start_sampling, stolen_seconds)

pytestmark = [needs_root, needs_libdw]
# With stacks a ring holds few samples, and a loss lowers the rate that sampled_seconds() goes by.
CLOCK = ["--profile", "--by", "command", "-e", "cpu-clock"]
SHORT_RUNS = f"echo ready; while :; do {STACKS} 100; done"
everyone = pytest.mark.parametrize(
    "prefix", [[], pytest.param(AS_USER, marks=needs_paranoid_2)], ids=["root", "a user"])


def sampled_seconds(profile, command=None):
    return sum(function["events"]["cpu-clock"]["samples"] for function in profile["functions"]
               if command in (None, function["command"])) / profile["frequency"]


def finish(process):
    profile = json.loads(finish_sampling(process))
    print_omissions(profile)
    return profile


@everyone
def test_a_cgroups_profile_has_its_short_processes_and_no_others(spawn, prefix):
    spawn(*AS_USER, WORK, "split", 1, 0, ready=True)
    with Cgroups(None) as cgroups:
        spawn(*cgroups.prefix("a"), *AS_USER, "sh", "-c", SHORT_RUNS, ready=True)
        before = cgroups.cpu_seconds("a")[0] + stolen_seconds()
        process = start_sampling(spawn, *prefix, PMTOP, "--profile", "-e", "cpu-clock", "--format",
                                 "folded", "-G", cgroups.path("a"))
        started, _ = cgroups.cpu_seconds("a")
        until(lambda: cgroups.cpu_seconds("a")[0] > started + 1, timeout=60)
        least = cgroups.cpu_seconds("a")[0] - started
        stacks = sampled(folded(finish_sampling(process)))
        most = cgroups.cpu_seconds("a")[0] + stolen_seconds() - before
    assert {frames[0] for frames, _ in stacks} <= {"sh", "stacks"}
    assert 0.7 * least < sum(weight for _, weight in stacks) / 1e9 < 1.02 * most
    assert share_of(stacks, "with_room") > 0.7


@pytest.mark.alone
@pytest.mark.slow
@everyone
@pytest.mark.parametrize("choice", [["-u", USER_ID], ["--filter", "later"]], ids=["-u", "--filter"])
def test_a_process_born_later_is_sampled_once(spawn, home, prefix, choice):
    shutil.copy(STACKS, home / "later")
    spawn(WORK, "split", 1, 0, ready=True)
    process = start_sampling(spawn, *prefix, PMTOP, "-j", *CLOCK, *choice)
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
        process = start_sampling(spawn, *AS_USER, PMTOP, "-j", *CLOCK, "-G", cgroups.path("a"))
        roots, own = (run_for(work.pid, 0.3) for work in works)
        profile = finish(process)
    assert (profile["unsampled_cpu_seconds"], sampled_seconds(profile)) == pytest.approx(
        (roots, own), rel=0.2)
    assert any("of CPU time has no samples" in note for note in profile["notes"])


@needs_paranoid_2
def test_an_ordinary_user_is_told_of_time_in_the_kernel_and_refused_the_machine():
    (profile,) = pmtop(*CLOCK, "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000",
                       prefix=AS_USER)
    assert "kernel mode is not sampled" in profile["notes"][0]
    assert profile["events"]["cpu-clock"]["scope"] == "user"
    assert "needs privilege" in run([*AS_USER, PMTOP, *CLOCK, "-a"], status=1).stderr


def test_one_process_stays_one_and_says_that_its_children_do_the_work(spawn):
    work = spawn("sh", "-c", SHORT_RUNS, ready=True)
    # The last interval is cut short, and must count too.
    process = start_sampling(spawn, PMTOP, "-j", *CLOCK, "-d", 0.3, "-p", work.pid)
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
        run(["nsenter", "--mount", f"--wd={home}", "--target", process.pid, *AS_USER, "sh", "-c",
             f"for i in $(seq {count}); do rm -f p; cp {STACKS} p; ./p 20; "
             f"{WORK} spawn 10 /bin/true; done"])
        time.sleep(0.8)
        return usage()

    # The C library stays, and chance decides when each part of its debug file is first needed.
    hidden = mounted("[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug")
    process = start_sampling(spawn, *hidden, *prefix, PMTOP, "-j", *CLOCK, "-g", "-u", USER_ID)
    (before, descriptors), (after, descriptors_after) = churn(150), churn(450)
    assert after - before < 6 and descriptors_after <= descriptors + 2
    assert sampled_seconds(finish(process), "p") > 0.2


def test_a_process_that_ends_before_its_first_sample_is_handled_has_its_name(spawn):
    work = spawn(STACKS, ready=True)
    stop(work.pid)
    process = start_sampling(spawn, PMTOP, "-j", *CLOCK, "-a")
    stop(process.pid)
    run_for(work.pid, 0.05)
    work.kill()
    work.wait()
    process.send_signal(signal.SIGCONT)
    assert sampled_seconds(finish(process), "stacks") > 0
