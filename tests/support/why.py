"""Runs pmtop why, and reads its findings."""
import contextlib
import pathlib

import pytest

from support.common import AS_USER, PUBLIC, ROOT, built_with, pmtop, until

CHAINS = PUBLIC / "chains"
# On a loaded machine, a thread that never sleeps may spend most of its time waiting for a CPU.
RUNNABLE = ("running", "queued")

as_both = pytest.mark.parametrize("who", [
    pytest.param([], id="self"),
    pytest.param(AS_USER, id="user", marks=pytest.mark.skipif(not ROOT, reason="needs root"))])

HAS_STACKS = built_with("LIBDW")


def why(*target, prefix=(), duration=0.5, **options):
    """The answer of pmtop why -j. With a duration of None, a command is watched to its end."""
    limit = ["--duration", duration] if duration else []
    (answer,) = pmtop("why", *limit, *target, prefix=prefix, **options)
    assert answer["type"] == "why" and answer["findings"]
    return answer


def first(answer):
    return answer["findings"][0]


def steps(finding):
    """The finding's own step and its chain, without a neighbour that the machine's load added."""
    return [finding, *(step for step in finding.get("chain", []) if step["link"] != "neighbour")]


def root_of(finding):
    return steps(finding)[-1]


def kinds(finding):
    """Those of its steps, with "running" for any that is runnable."""
    return ["running" if step["kind"] in RUNNABLE else step["kind"] for step in steps(finding)]


def assert_in(step, *functions):
    """Its stack has these functions, where stacks can be read at all."""
    # A thread that never got a CPU has no samples.
    if step["kind"] == "queued" and "stack" not in step:
        return
    assert not HAS_STACKS or set(functions) <= set(step.get("stack", [])), step


def share_of(answer, *wanted):
    return sum(finding["share"] for finding in answer["findings"] if finding["kind"] in wanted)


def assert_idle(answer):
    assert [finding["kind"] for finding in answer["findings"]] == ["idle"], answer
    assert "chain" not in first(answer), answer


def threads_of(pid):
    """The name and state of each thread of a process and of its descendants, by id."""
    found = {}
    for folder in pathlib.Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            name, _, rest = (folder / "stat").read_text().partition("(")[2].rpartition(")")
            found[int(folder.name)] = (name, rest.split()[0])
            for child in (folder / "children").read_text().split():
                found.update(threads_of(child))
    return found


def named(pid, name):
    """The id of the one thread of that name, among a process and its descendants."""
    (tid,) = until(lambda: [tid for tid, (own, _) in threads_of(pid).items() if own == name])
    return tid


def until_asleep(pid, prefix=""):
    """Waits until the threads whose names start so have all slept through a moment."""
    def switches():
        threads = {tid: state for tid, (name, state) in threads_of(pid).items()
                   if name.startswith(prefix)}
        return "R" not in threads.values() and {
            tid: pathlib.Path(f"/proc/{tid}/schedstat").read_text() for tid in threads}

    until(lambda: (before := switches()) and before == switches())
