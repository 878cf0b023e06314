"""With BPF, pmtop why follows a wait that has no holder to the task that ends it."""
import contextlib
import os
import pathlib
import signal
import sys
import time

import pytest

from support.calls import capable_pmtop
from support.common import AS_USER, PMTOP, lines_of, mounted, needs_root, until
from support.peers import connection, say, start as start_peer, state_of
from support.wakeups import (WAKEUPS, linked_by, needs_bpf, notes_of, start, why_by,
                             why_in_namespace)
from support.why import named, steps, until_asleep, why

# A waker shows only in the samples after BPF has loaded, and a starved watch has too few.
pytestmark = [needs_root, needs_bpf, pytest.mark.quiet]

OWN_NETWORK = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
KNOCK = "import os, time\nwhile True: time.sleep(0.02); os.eventfd_write(0, 1)"
ANSWER_WHEN_TOLD = """
import os, time
print("ready", flush=True)
os.eventfd_read(0)
os.write(%d, b"!")
time.sleep(60)
"""


@pytest.fixture
def knocked(spawn):
    """An eventfd, and the process of root's that keeps writing to it."""
    fd = os.eventfd(0)
    yield fd, spawn(sys.executable, "-c", KNOCK, stdin=fd).pid
    os.close(fd)


def hooks_of(pid):
    """The tracepoints to which a process has attached BPF programs."""
    text = ""
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").glob("*"):
        with contextlib.suppress(OSError):
            text += path.read_text()
    return {line.split()[1] for line in text.splitlines() if line.startswith("tp_name:")}


def watch_with_bpf(spawn, pid):
    """Returns a watcher once BPF has seen half of its time, whatever the load."""
    def sleeps():
        """Between two samples, a text that differs for each such sleep."""
        folder = pathlib.Path(f"/proc/{watcher.pid}")
        return "poll" in (folder / "wchan").read_text() and (folder / "schedstat").read_text()

    started = time.monotonic()
    watcher, seen = spawn(PMTOP, "why", "-j", "--duration", 60, pid), set()
    until(lambda: "sched_waking" in hooks_of(watcher.pid))
    # It has yet to attach the other programs, and to tell them which threads to watch.
    until(lambda: seen.add(sleeps()) or len(seen - {False}) > 3)
    time.sleep(time.monotonic() - started)
    return watcher


def ends_at_waiter(answer):
    """Whether the main thread's chain reaches the thread that waits, and no waker is named."""
    holders = {step["thread"] for step in linked_by(answer, "holder")}
    return holders == {"waiter"} and not linked_by(answer, "waker")


@pytest.mark.parametrize("way", ["condition", "semaphore", "eventfd", "signal", "datagram"])
def test_the_chain_goes_on_to_the_waker(spawn, way):
    pid, waker = start(spawn, way, prefix=OWN_NETWORK * (way == "datagram"))
    answer = why(pid, duration=2)
    assert [(pid, None), (named(pid, "waiter"), "holder"), (waker, "waker")] in [
        [(step["tid"], step.get("link")) for step in steps(finding)]
        for finding in answer["findings"]], answer
    assert {step["command"] for step in linked_by(answer, "waker")} == {"waker"}


def test_the_other_end_of_a_pipe_needs_no_waker(spawn):
    pid, waker = start(spawn, "pipe")
    answer = why(pid, duration=2)
    assert {step["pid"] for step in linked_by(answer, "peer")} == {waker}, answer
    assert not linked_by(answer, "waker")


@pytest.mark.alone
def test_a_timer_is_not_blamed_on_the_task_that_it_interrupts(spawn):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    start(spawn, "spin", 1, prefix=pinned)
    pid, _ = start(spawn, "timer", prefix=pinned)
    answer = why(pid, duration=2)
    assert ends_at_waiter(answer)
    assert "outside" not in notes_of(answer) and "BPF" not in notes_of(answer)


def test_a_wait_that_began_before_the_watch_gets_its_waker(spawn):
    fd = os.eventfd(0)
    pid, _ = start(spawn, "given", stdin=fd)
    until_asleep(pid)
    watcher = watch_with_bpf(spawn, pid)
    os.eventfd_write(fd, 1)
    until_asleep(pid)
    watcher.send_signal(signal.SIGINT)
    (answer,) = lines_of(watcher.stdout.read())
    os.close(fd)
    assert {step["pid"] for step in linked_by(answer, "waker")} == {os.getpid()}, answer


def test_a_server_keeps_its_waker_when_the_target_exits_on_its_answer(spawn, home):
    near, far, _ = connection("tcp", home)
    say(near, far)
    fd = os.eventfd(0)
    server = spawn(sys.executable, "-c", ANSWER_WHEN_TOLD % far.fileno(), stdin=fd, ready=True,
                   pass_fds=[far.fileno()])
    far.close()
    until_asleep(server.pid)
    client = start_peer(spawn, [], "read:{}", near)
    watcher = watch_with_bpf(spawn, client.pid)
    # So that no sample finds the client still waiting after its server has been woken.
    until(lambda: watcher.send_signal(signal.SIGSTOP) or state_of(watcher.pid) == "T")
    os.eventfd_write(fd, 1)
    client.wait()
    watcher.send_signal(signal.SIGCONT)
    (answer,) = lines_of(watcher.stdout.read())
    os.close(fd)
    assert [step["pid"] for step in steps(answer["findings"][0])] == [
        client.pid, server.pid, os.getpid()], answer


def test_a_waker_outside_the_namespace_has_no_name(knocked):
    answer = why_in_namespace([PMTOP], [WAKEUPS, "given"], stdin=knocked[0])
    assert ends_at_waiter(answer) and "outside this PID namespace" in notes_of(answer)


def test_an_ordinary_user_is_told_what_would_name_the_waker(spawn):
    pid, _ = start(spawn, "semaphore", prefix=AS_USER)
    answer = why(pid, prefix=AS_USER)
    assert ends_at_waiter(answer) and "BPF" in notes_of(answer)


def test_bpf_is_loaded_only_for_a_wait_that_needs_it(spawn):
    watcher, seen = spawn(PMTOP, "why", "--duration", 1, spawn("sleep", 60).pid), set()
    until(lambda: seen.update(hooks_of(watcher.pid)) or watcher.poll() is not None)
    assert watcher.returncode == 0 and not seen

    fd = os.eventfd(0)
    watcher = spawn(PMTOP, "why", "--duration", 60, start(spawn, "given", stdin=fd)[0])
    until(lambda: "sched_waking" in hooks_of(watcher.pid))
    os.close(fd)


def test_file_capabilities_name_a_waker_only_as_proc_does(spawn, home, knocked):
    fd, knocker = knocked
    capable = capable_pmtop(home)
    pid, _ = start(spawn, "given", prefix=AS_USER, stdin=fd)
    assert {step["pid"] for step in linked_by(why_by(capable, pid), "waker")} == {knocker}
    answer = why_by([*mounted("mount -t proc -o hidepid=2 proc /proc"), *capable], pid)
    assert ends_at_waiter(answer) and "python" not in str(answer)
    assert "Another user" in notes_of(answer)
