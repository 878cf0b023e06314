"""pmtop why names a lock's holder, and finds deadlocks."""
import sys

import pytest

from support.common import OWN_NAMESPACE, PUBLIC, SOURCE, need, needs_perf, run, until
from support.why import (CHAINS, HAS_STACKS, as_both, assert_idle, assert_in, first, kinds, named,
                         root_of, steps, threads_of, until_asleep, why)

pytestmark = needs_perf
BRIEF = 0.25
PYTHON_LOCKS = """
import threading
a, b = threading.Lock(), threading.Lock()
a.acquire(), b.acquire()
threading.Thread(target=lambda: a.acquire(timeout=%d)).start()
print("ready", flush=True)
b.acquire()
"""


def plant(spawn, *command):
    """Gives the PID of the process that has the thread `waiter`, or one of them."""
    work = spawn(*command, ready=True)
    if "exits" in command:
        until(lambda: len(threads_of(work.pid)) == 2)
    until_asleep(work.pid, "waiter" if "runs" in command else "")
    if "unshare" in command:
        return min(set(threads_of(work.pid)) - {work.pid})
    return work.pid


@pytest.fixture(scope="module")
def musl(worker_id):
    need("musl-gcc")
    program = PUBLIC / f"musl-{worker_id}"
    run(["musl-gcc", "-D_GNU_SOURCE", "-g", "-O1", "-o", program,
         SOURCE / "tests/workloads/chains.c"])
    return program


def check_holder(pid, who, variable, on="mutex"):
    answer = why(pid, prefix=who, duration=BRIEF)
    finding = first(answer)
    assert kinds(finding) == ["lock", "sleep"], answer
    assert (finding["tid"], finding["on"]) == (named(pid, "waiter"), on)
    assert (root_of(finding)["tid"], root_of(finding)["link"]) == (named(pid, "holder"), "holder")
    assert not (variable and HAS_STACKS) or finding["object"] == variable
    return finding


@as_both
@pytest.mark.parametrize("lock, variable, on", [
    *[(lock, "ledger", "mutex")
      for lock in ("normal", "recursive", "errorcheck", "robust", "inherit", "timed")],
    ("shared", None, "mutex"), ("stream", None, "mutex"),
    ("read", "catalog", "rwlock"), ("write", "catalog", "rwlock")])
def test_each_kind_of_lock_leads_to_its_holder(spawn, who, lock, variable, on):
    pid = plant(spawn, *who, CHAINS, "hold", lock, "sleeps")
    finding = check_holder(pid, who, variable, on)
    assert_in(finding, "want")
    assert_in(root_of(finding), "linger", "doze")


@as_both
@pytest.mark.parametrize("lock", ["recursive", "robust", "inherit", "timed", "shared"])
def test_so_do_those_of_musl(spawn, musl, who, lock):
    pid = plant(spawn, *who, musl, "hold", lock, "sleeps")
    check_holder(pid, who, None if lock == "shared" else "ledger")


@pytest.mark.parametrize("library, lock, on", [
    ("musl", "normal", "mutex"), ("musl", "write", "rwlock"), ("musl", "readers", "futex"),
    ("glibc", "readers", "rwlock")])
def test_a_lock_that_notes_no_owner_blames_nobody(spawn, musl, library, lock, on):
    """In a namespace of their own, threads have ids as low as the numbers that such locks hold."""
    pid = plant(spawn, *OWN_NAMESPACE, "sh", "-c",
                'echo $1 >/proc/sys/kernel/ns_last_pid; shift; exec "$@"', "sh",
                15 if lock == "normal" else 1, musl if library == "musl" else CHAINS, "hold", lock,
                "sleeps")
    finding = first(why(pid, duration=BRIEF))
    assert (kinds(finding), finding["on"]) == (["lock"], on), finding


@as_both
@pytest.mark.parametrize("lock", ["normal", "robust", "write", "shared"])
def test_an_owner_is_found_across_a_pid_namespace(spawn, who, lock):
    pid = plant(spawn, *OWN_NAMESPACE, *who, CHAINS, "hold", lock, "sleeps")
    check_holder(pid, who, None, "rwlock" if lock == "write" else "mutex")


@as_both
@pytest.mark.parametrize("lock, how, kind, function", [
    ("normal", "runs", "running", "crunch"), ("shared", "stops", "stopped", "linger"),
    ("normal", "awaits", "unknown", "await_work")])
def test_the_holder_is_the_root_whatever_it_does(spawn, who, lock, how, kind, function):
    pid = plant(spawn, *who, CHAINS, "hold", lock, how)
    answer = why(pid, prefix=who)
    assert kinds(first(answer)) == ["lock", kind], answer
    assert root_of(first(answer))["tid"] == named(pid, "holder")
    assert_in(root_of(first(answer)), function)
    assert "idle" not in [finding["kind"] for finding in answer["findings"]]


def test_a_holder_that_has_exited_is_said_to_have(spawn):
    pid = plant(spawn, CHAINS, "hold", "normal", "exits")
    answer = why(pid, duration=BRIEF)
    assert kinds(first(answer)) == ["lock"] and "has exited" in answer["notes"][0]


@pytest.mark.alone
@as_both
def test_a_lock_that_changes_hands_leads_to_its_critical_section(spawn, who):
    work = spawn(*who, CHAINS, "contend", 12, ready=True)
    until(lambda: [state for _, state in threads_of(work.pid).values()].count("S") >= 9)
    answer = why(work.pid, prefix=who)
    (finding,) = [finding for finding in answer["findings"] if finding["kind"] == "lock"]
    assert kinds(finding) == ["lock", "running"] and finding["threads"] > 6, answer
    assert_in(root_of(finding), "contend", "crunch")
    assert "deadlock" not in [finding["kind"] for finding in answer["findings"]]


def test_what_a_thread_does_after_letting_go_is_not_blamed(spawn):
    answer = why(spawn(CHAINS, "let-go", 3, ready=True).pid)
    (finding,) = [finding for finding in answer["findings"] if finding["kind"] == "lock"]
    # Under load the lock may lie free, while the waiter that was woken for it has no CPU.
    assert kinds(finding) in (["lock", "running"], ["lock"]), answer
    assert finding.get("chain_share", 1) == 1


def check_cycle(answer, length):
    (finding,) = answer["findings"]
    assert kinds(finding) == ["deadlock"] * (length + 1), answer
    tids = [step["tid"] for step in steps(finding)]
    assert tids[0] == tids[-1] and len(set(tids)) == length
    return finding, set(tids)


@as_both
@pytest.mark.parametrize("length", [
    1, 2, 3, pytest.param(150, marks=[pytest.mark.alone, pytest.mark.slow])])
def test_a_cycle_of_any_length_is_one_deadlock_with_those_behind_it(spawn, who, length):
    pid = plant(spawn, *who, CHAINS, "cycle", length)
    # Of many threads at rest only a few have their turn in a round, and each must have had one.
    finding, tids = check_cycle(why(pid, prefix=who, duration=5 if length > 3 else 0.5), length)
    assert tids == {tid for tid, (name, _) in threads_of(pid).items() if name == "waiter"}
    assert finding["threads"] == length + 1
    for step in steps(finding)[:4]:
        assert_in(step, "transfer")


def test_a_thread_behind_a_cycle_has_the_cycle_as_its_chain(spawn):
    pid = plant(spawn, CHAINS, "cycle", 2)
    behind = named(pid, "waiter-behind")
    (finding,) = why("-t", behind)["findings"]
    tids = [step["tid"] for step in steps(finding)]
    assert kinds(finding) == ["deadlock"] * 4 and tids[0] == behind and tids[1] == tids[3]


@as_both
@pytest.mark.parametrize("mode, on", [("cycle-shared", {"mutex"}), ("cycle-files", {"file-lock"}),
                                      ("cycle-join", {"mutex", "thread"})])
def test_cycles_go_through_processes_files_and_joins(spawn, home, who, mode, on):
    pid = plant(spawn, *who, CHAINS, mode, *[home] * (mode == "cycle-files"))
    finding, tids = check_cycle(why(pid, prefix=who), 2)
    assert tids == set(threads_of(pid)) and {step["on"] for step in steps(finding)} == on


def python_on_locks(spawn, timeout):
    pid = spawn(sys.executable, "-c", PYTHON_LOCKS % timeout, ready=True).pid
    until_asleep(pid)
    return pid


def test_threads_that_only_each_other_can_wake_are_not_idle(spawn):
    pid = python_on_locks(spawn, -1)
    answer = why(pid)
    assert [kinds(finding) for finding in answer["findings"]] == [["unknown"]] * 2, answer
    assert {finding["tid"] for finding in answer["findings"]} == set(threads_of(pid))
    assert "may be stuck" in str(answer["notes"])


@as_both
def test_workers_on_a_condition_variable_are_idle_even_if_nothing_can_wake_them(spawn, who):
    pid = spawn(*who, CHAINS, "bare-pool", 4, ready=True).pid
    until_asleep(pid)
    answer = why(pid, prefix=who)
    assert [kinds(finding) for finding in answer["findings"]] == [["idle"]], answer
    assert "may be stuck" in str(answer["notes"])


def test_a_time_limit_is_a_way_to_get_work(spawn):
    assert_idle(why(python_on_locks(spawn, 1000), duration=BRIEF))


def test_a_join_in_musl_is_followed(spawn, musl):
    pid = plant(spawn, musl, "hold", "recursive", "sleeps")
    finding = first(why("-t", pid, duration=BRIEF))
    assert kinds(finding) == ["child", "lock", "sleep"] and finding["on"] == "thread"
