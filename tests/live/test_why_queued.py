"""pmtop why says why a runnable thread has no CPU: a neighbour, or a cgroup's quota."""
import os

import pytest

from support.cgroups import Cgroups, mount_of
from support.calls import capable_pmtop
from support.common import AS_USER, PMTOP, needs_root
from support.wakeups import WAKEUPS, linked_by, needs_bpf, notes_of, start, why_in_namespace
from support.why import as_both, first, why

pytestmark = needs_root

CPU = max(os.sched_getaffinity(0))
CROWD = """
import signal, threading
for _ in range(1000):
    threading.Thread(target=threading.Event().wait).start()
print("ready", flush=True)
signal.pause()
"""


def pinned(nice):
    """A prefix that gives a program this weight on CPU, with or without autogroups."""
    script = f'echo {nice} 2>/dev/null >/proc/self/autogroup; exec nice -n "$(({nice} - $(nice)))"'
    return ["setsid", "sh", "-c", f'{script} "$@"', "sh", "taskset", "-c", CPU]


GREEDY, MODEST = pinned(-12), pinned(0)


@pytest.fixture(autouse=True)
def off_that_cpu():
    """Keeps pmtop from being one of the queued."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed - {CPU} or allowed)
    yield
    os.sched_setaffinity(0, allowed)


def queued(answer):
    finding = first(answer)
    assert (finding["kind"], finding.get("object")) == ("queued", str(CPU)), answer
    return finding


def in_own_namespace(pmtop, owner, threads):
    return why_in_namespace(pmtop, [*MODEST, *owner, WAKEUPS, "spin", threads])


@pytest.mark.alone
@as_both
def test_a_pinned_neighbour_is_named(spawn, who):
    hog, _ = start(spawn, "spin", 1, prefix=GREEDY)
    pid, _ = start(spawn, "spin", 1, prefix=[*MODEST, *who])
    (step,) = queued(why(pid, prefix=who))["chain"]
    assert (step["pid"], step["link"], step["kind"]) == (hog, "neighbour", "running")


@pytest.mark.alone
@as_both
def test_its_own_threads_can_be_the_neighbours(spawn, who):
    pid, _ = start(spawn, "spin", 3, prefix=[*GREEDY, *who])
    finding = queued(why(pid, prefix=who))
    (step,) = finding["chain"]
    assert finding["threads"] == 3 and step["pid"] == pid and step["tid"] != finding["tid"]


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("who, note", [pytest.param([], "outside", marks=needs_bpf),
                                       (AS_USER, "BPF")], ids=["self", "user"])
def test_a_small_neighbour_is_not_blamed_for_one_that_cannot_be_seen(spawn, who, note):
    start(spawn, "spin", 1, prefix=GREEDY)
    answer = in_own_namespace([*who, PMTOP], owner=who, threads=2)
    assert "chain" not in queued(answer) and note in notes_of(answer)


@needs_bpf
@pytest.mark.alone
@pytest.mark.slow
def test_file_capabilities_watch_no_task_of_another_user(spawn, home):
    """Only BPF can tell that the neighbour is outside the namespace."""
    start(spawn, "spin", 1, prefix=GREEDY)
    capable = capable_pmtop(home)
    for owner, is_watched in (AS_USER, True), ([], False):
        answer = in_own_namespace(capable, owner, threads=1)
        assert "chain" not in queued(answer) and ("outside" in notes_of(answer)) == is_watched


@as_both
@pytest.mark.parametrize("below", ["", "inner"], ids=["own", "parent"])
def test_a_quota_is_named_with_its_cgroup(spawn, who, below):
    v1 = mount_of("cpu")
    with Cgroups("cpu" if v1 else None) as cgroups:
        (folder,) = cgroups.folders("")
        limit = folder / ("cpu.cfs_quota_us" if v1 else "cpu.max")
        if not limit.exists():
            pytest.skip("the cpu controller is not enabled here")
        limit.write_text("2000")
        pid, _ = start(spawn, "spin", 1, prefix=who)
        cgroups.move(pid, below)
        answer = why(pid, prefix=who, duration=1)
    finding = first(answer)
    assert (finding["kind"], finding.get("object")) == ("throttled", cgroups.top), answer
    assert "2% of a CPU" in finding["text"] and "chain" not in finding


@pytest.mark.alone
@pytest.mark.slow
@as_both
def test_pmtop_is_no_neighbour(spawn, who):
    """A thousand threads to look at keep pmtop on the CPU, which it takes from the target."""
    crowd = spawn(*who, "/usr/bin/python3", "-c", CROWD, ready=True)
    pid, _ = start(spawn, "spin", 1, prefix=[*pinned(19), *who])
    answer = why(pid, crowd.pid, prefix=[*GREEDY, *who], duration=1)
    assert "pmtop" not in {step["command"] for step in linked_by(answer, "neighbour")}, answer
    assert "queued" in {finding["kind"] for finding in answer["findings"]}, answer
