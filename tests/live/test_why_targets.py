"""pmtop why on children, stops, idle programs and each kind of target; and its shares."""
import os
import pathlib
import platform
import shutil
import signal
import time

import pytest

from support.cgroups import Cgroups
from support.common import (AS_USER, OWN_NAMESPACE, PMTOP, SANITIZED, built_with, lines_of, need,
                            needs_paranoid_2, needs_perf, needs_root, run, until)
from support.why import (CHAINS, RUNNABLE, as_both, assert_idle, assert_in, first, kinds, named,
                         root_of, share_of, steps, threads_of, until_asleep, why)

pytestmark = needs_perf
needs_bpf = pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
BRIEF = 0.25

# It sleeps in call 162, which to a 64-bit program is sync().
NARROW = """
.globl _start
_start: mov $162, %eax; mov $time, %ebx; xor %ecx, %ecx; int $0x80; jmp _start
time: .long 1000, 0
"""


def asleep(spawn, *command, name="sleep"):
    work = spawn(*command)
    named(work.pid, name)
    until_asleep(work.pid)
    return work


@as_both
@pytest.mark.parametrize("call, how, kind", [
    ("wait4", "sleeps", "sleep"), ("waitid", "stops", "stopped"), ("pidfd", "sleeps", "sleep"),
    ("vfork", "sleeps", "sleep"), ("any", "runs", "running")])
def test_a_parent_leads_to_the_child_that_matters(spawn, who, call, how, kind):
    work = spawn(*who, CHAINS, "child", call, how, ready=True)
    named(work.pid, "bystander")
    until_asleep(work.pid, "waiter" if how == "runs" else "")
    finding = first(why(work.pid, prefix=who, duration=0.5 if how == "runs" else BRIEF))
    child = named(work.pid, "awaited")
    assert kinds(finding) == ["child", kind], finding
    assert (finding["object"], root_of(finding)["pid"]) == (str(child), child)
    assert_in(root_of(finding), "linger")


def test_a_child_is_found_across_a_pid_namespace(spawn):
    work = spawn(*OWN_NAMESPACE, CHAINS, "child", "wait4", "sleeps", ready=True)
    named(work.pid, "bystander")
    until_asleep(work.pid)
    finding = first(why(work.pid, duration=BRIEF))
    assert kinds(finding) == ["child", "child", "sleep"]
    assert root_of(finding)["pid"] == named(work.pid, "awaited")


@as_both
@pytest.mark.parametrize("command",
                         [["sh", "-c", "sleep 100 & wait"], ["timeout", 100, "sleep", 100]])
def test_a_wait_for_a_signal_leads_to_a_child_that_has_work(spawn, who, command):
    work = asleep(spawn, *who, *command)
    assert kinds(first(why(work.pid, prefix=who, duration=BRIEF))) == ["child", "sleep"]


@as_both
def test_a_sleep_is_no_idleness_and_a_stop_is_no_sleep(spawn, who):
    work = asleep(spawn, *who, "sleep", 100)
    (finding,) = why(work.pid, prefix=who, duration=BRIEF)["findings"]
    assert (kinds(finding), finding["share"]) == (["sleep"], 1)
    work.send_signal(signal.SIGSTOP)
    until(lambda: threads_of(work.pid)[work.pid][1] == "T")
    assert kinds(first(why(work.pid, prefix=who, duration=BRIEF))) == ["stopped"]


def test_a_traced_stop_names_the_tracer(spawn):
    need("strace")
    tracer = spawn("strace", "-o", os.devnull, "-e", "inject=clock_nanosleep:delay_enter=100s",
                   "sleep", 100)
    pid = named(tracer.pid, "sleep")
    until(lambda: pathlib.Path(f"/proc/{pid}/syscall").read_text().split()[0] in ("230", "115"))
    until_asleep(tracer.pid)
    finding = first(why(pid, duration=BRIEF))
    assert finding["kind"] == "stopped"
    assert (finding["chain"][0]["pid"], finding["chain"][0]["link"]) == (tracer.pid, "tracer")
    assert len(finding["chain"]) == 1


@needs_root
@pytest.mark.parametrize("controller, file, on, off", [
    (None, "cgroup.freeze", "1", "0"), ("freezer", "freezer.state", "FROZEN", "THAWED")])
def test_a_frozen_process_names_its_cgroup(spawn, controller, file, on, off):
    with Cgroups(controller) as cgroups:
        work = asleep(spawn, *cgroups.prefix("cold"), "sleep", 100)
        switch = cgroups.folders("cold")[0] / file
        switch.write_text(on)
        try:
            until_asleep(work.pid)
            finding = first(why(work.pid, duration=BRIEF))
        finally:
            switch.write_text(off)
    assert (finding["kind"], finding["object"]) == ("stopped", cgroups.path("cold"))


@pytest.mark.quiet
@as_both
def test_a_pool_is_idle_though_its_timers_tick(spawn, who):
    work = spawn(*who, CHAINS, "pool", 8, ready=True)
    until_asleep(work.pid)
    answer = why(work.pid, prefix=who)
    assert_idle(answer)
    assert answer["threads"] == 11


def test_one_stuck_thread_is_found_among_a_thousand_idle_ones(spawn):
    work = spawn(CHAINS, "needle", 1000, ready=True)
    until_asleep(work.pid, "waiter")
    finding = first(why(work.pid, duration=1.5))
    assert kinds(finding) == ["lock", "sleep"] and finding["tid"] == named(work.pid, "waiter")


@as_both
def test_two_processes_that_await_each_others_input_are_idle(spawn, who):
    work = spawn(*who, CHAINS, "chat", ready=True)
    until_asleep(work.pid)
    assert_idle(why(work.pid, prefix=who))


@pytest.mark.quiet
@as_both
def test_a_wait_that_has_no_holder_gets_its_waker_or_says_what_would_show_it(spawn, who):
    work = spawn(*who, CHAINS, "semaphore", ready=True)
    answer = why(work.pid, prefix=who, duration=1)
    (finding,) = [finding for finding in answer["findings"] if finding.get("on") == "futex"]
    if who or os.geteuid() or not built_with("BPF"):
        assert kinds(finding) == ["unknown"] and "BPF" in finding["text"]
    else:
        assert (root_of(finding)["pid"], root_of(finding)["link"]) == (
            named(work.pid, "poster"), "waker")


@pytest.mark.slow
@pytest.mark.alone
@needs_root
@needs_bpf
def test_of_a_peers_threads_the_one_that_answers_is_blamed_and_not_the_busiest(spawn):
    work = spawn(CHAINS, "rivals", ready=True)
    named(work.pid, "grinder")
    (finding,) = [finding for finding in why(work.pid, duration=1.5)["findings"]
                  if finding["kind"] == "peer"]
    assert kinds(finding) == ["peer", "sleep"], finding
    assert root_of(finding)["tid"] == named(work.pid, "server")


def accounts_of(pid):
    running, queued, _ = pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()
    return int(running) / 1e9, int(queued) / 1e9, time.monotonic()


@pytest.mark.slow
@pytest.mark.alone
@as_both
def test_times_agree_with_the_kernels_accounts(spawn, who):
    """The watch lies between two readings, so it has their times less a part of what is outside."""
    work = spawn(*who, CHAINS, "duty", ready=True)
    before = accounts_of(work.pid)
    answer = why(work.pid, prefix=who, duration=1)
    running, queued, elapsed = (b - a for a, b in zip(before, accounts_of(work.pid)))
    outside = elapsed - answer["seconds"]
    for kind, seconds in ("running", running), ("sleep", elapsed - running - queued):
        found = sum(finding["seconds"] for finding in answer["findings"] if finding["kind"] == kind)
        assert seconds - outside - 0.03 <= found <= seconds + 0.03, (kind, answer)
    assert share_of(answer, "sleep", *RUNNABLE) == pytest.approx(1, abs=0.005)


@pytest.mark.alone
def test_threads_too_brief_to_be_sampled_still_run(spawn):
    answer = why(spawn(CHAINS, "brief", ready=True).pid)
    running = [finding for finding in answer["findings"] if finding["kind"] == "running"]
    assert share_of(answer, *RUNNABLE) > 0.9, answer
    assert_in(running[0], "work_briefly")


def test_processes_of_one_name_are_taken_together(spawn, home):
    shutil.copy(shutil.which("sleep"), home / "twin")
    stopped, _ = [asleep(spawn, home / "twin", 100, name="twin") for _ in range(2)]
    stopped.send_signal(signal.SIGSTOP)
    until(lambda: threads_of(stopped.pid)[stopped.pid][1] == "T")
    answer = why("twin", duration=BRIEF)
    assert [finding["kind"] for finding in answer["findings"]] == ["stopped", "sleep"]
    assert first(answer)["pid"] == stopped.pid and answer["processes"] == 2
    assert first(answer)["share"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.quiet
def test_a_build_leads_to_its_jobs(home):
    need("make")
    (home / "Makefile").write_text("all: a b c d\na b c d:\n\t@sleep 0.3\n")
    answer = why("--", "env", "MAKEFLAGS=", "make", "-sj2", "-C", home, duration=None)
    (finding,) = [finding for finding in answer["findings"] if finding["kind"] == "child"]
    assert root_of(finding)["command"] == "sleep" and finding["seconds"] > 0.5, answer


@as_both
def test_a_parent_that_leaves_its_childs_pipe_full_is_shown_the_cycle(spawn, who):
    work = spawn(*who, CHAINS, "unread", ready=True)
    until_asleep(work.pid)
    finding = first(why(work.pid, prefix=who, duration=1))
    assert kinds(finding) == ["child", "peer", "child"] and finding["chain"][0]["writes"], finding
    assert root_of(finding)["pid"] == work.pid


@needs_root
def test_a_page_that_never_comes_is_a_wait_for_memory(spawn):
    work = spawn(CHAINS, "fault")
    if not work.stdout.readline():
        pytest.skip("this kernel has no userfaultfd")
    until_asleep(work.pid)
    finding = first(why(work.pid, duration=BRIEF))
    assert (finding["kind"], finding["wchan"]) == ("memory", "handle_userfault")


@as_both
def test_a_command_that_ends_at_once_has_only_run(who):
    answer = why("--", "true", prefix=who, duration=None)
    assert (answer["command"], answer["exited"], answer["exit_status"]) == ("true", True, 0)
    assert first(answer)["kind"] in (*RUNNABLE, "disk"), answer


@pytest.mark.alone
@as_both
def test_a_command_is_followed_through_exec_and_its_many_children(who):
    script = "exec sh -c 'for i in 1 2 3 4 5 6 7 8; do sleep 0.08; done; exit 3'"
    answer = why("--", "env", "sh", "-c", script, prefix=who, duration=None, status=3)
    (finding,) = [finding for finding in answer["findings"] if finding["kind"] == "child"]
    assert len(steps(finding)) == 2 and root_of(finding)["command"] == "sleep", answer
    assert (answer["command"], answer["exit_status"]) == ("sh", 3)
    assert finding["seconds"] > 0.6


def test_a_pipeline_leads_to_the_stage_that_holds_it_up(spawn):
    work = asleep(spawn, "sh", "-c", "sleep 100 | cat | cat")
    until(lambda: [name for name, _ in threads_of(work.pid).values()].count("cat") == 2)
    until_asleep(work.pid)
    for pid in work.pid, max(threads_of(work.pid)):
        assert root_of(first(why(pid)))["pid"] == named(work.pid, "sleep")


@pytest.mark.parametrize("reused", [False, pytest.param(True, marks=needs_root)])
def test_the_watch_ends_when_the_target_does(spawn, reused):
    """The watcher is stopped meanwhile, or it could see the exit wait for a CPU for longer."""
    work = asleep(spawn, "sleep", 100)
    time.sleep(0.02)  # /proc tells two processes apart by the clock tick in which they started
    watcher = spawn(PMTOP, "why", "-j", "--duration", 1000, work.pid)
    until(lambda: int(pathlib.Path(f"/proc/{watcher.pid}/schedstat").read_text().split()[2]) > 10
          and len(threads_of(watcher.pid)) > 1 and "poll" in
          pathlib.Path(f"/proc/{watcher.pid}/wchan").read_text())
    watcher.send_signal(signal.SIGSTOP)
    until(lambda: threads_of(watcher.pid)[watcher.pid][1] == "T")
    work.kill()
    work.wait()
    if reused:
        pathlib.Path("/proc/sys/kernel/ns_last_pid").write_text(str(work.pid - 1))
        assert spawn(CHAINS, "duty", ready=True).pid == work.pid
    watcher.send_signal(signal.SIGCONT)
    (answer,) = lines_of(watcher.communicate(timeout=60)[0])
    assert answer["exited"] and "exit_status" not in answer and first(answer)["kind"] == "sleep"
    assert {answer["command"], *(finding["command"] for finding in answer["findings"])} == {"sleep"}


@needs_root
@pytest.mark.parametrize("capable", [False, pytest.param(True, marks=[
    needs_paranoid_2, pytest.mark.skipif(SANITIZED, reason="the leak checker can't trace it")])])
def test_another_users_locks_and_stacks_stay_hidden(spawn, home, capable):
    shutil.copy(PMTOP, home)
    if capable:
        need("setcap")
        run(["setcap", "cap_perfmon,cap_bpf,cap_sys_ptrace=ep", home / "pmtop"])
    work = spawn(CHAINS, "hold", "normal", "sleeps", ready=True)
    until_asleep(work.pid)
    (answer,) = lines_of(run([*AS_USER, home / "pmtop", "why", "-j", "--duration", BRIEF,
                              work.pid]).stdout)
    (finding,) = answer["findings"]
    assert finding["kind"] == "unknown" and "Another user" in finding["text"]
    assert not {"object", "stack", "chain", "wchan"} & set(finding)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
def test_a_32_bit_programs_call_is_not_taken_for_another(spawn, home):
    run(["cc", "-m32", "-nostdlib", "-static", "-xassembler", "-o", home / "narrow", "-"],
        input=NARROW)
    try:
        work = asleep(spawn, home / "narrow", name="narrow")
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert kinds(first(why(work.pid, duration=BRIEF))) == ["sleep"]
