"""The top-down tree's task, and the summary of a command."""
import errno
import os

import pytest

from support.common import BIN, lines_of, run
from support.scripted import Kernel

RATES = {"cycles": 1000}


def seconds_of(kernel, pid, tid=0, count=4, **options):
    return run([BIN / "one-task", pid, tid, count],
               env={**os.environ, "PMTOP_SCRIPT": kernel.write()}, **options).stdout.split()


@pytest.fixture
def family(home):
    return (Kernel(home).task(10, "parent", RATES)
            .task(11, "thread", {"cycles": 200}, born=1).fact("thread", 11, 10)
            .task(12, "child", {"cycles": 30}, born=1).fact("parent", 12, 10))


def test_a_process_has_its_new_threads_but_not_its_children(family):
    assert seconds_of(family, 10)[2:] == ["ok,1200,,"] * 2


def test_a_thread_is_counted_alone(family):
    assert seconds_of(family, 10, 10) == ["ok,1000,,"] * 4


def test_threads_that_cannot_inherit_are_marked_and_then_counted(family):
    seconds = seconds_of(family.fact("before-5.13", 1), 10)
    assert any(second.startswith("ok,1000,") and second != "ok,1000,," for second in seconds)
    assert seconds[-1] == "ok,1200,,"


def test_counters_that_stop_are_marked_and_opened_again(home):
    kernel = Kernel(home).task(10, "su", RATES).fact("detach", 10, 1.25)
    assert seconds_of(kernel, 10) == ["ok,1000,,", "ok,250,detached,", "ok,1000,,", "ok,1000,,"]


def test_a_refusal_is_a_status(home):
    kernel = Kernel(home).task(10, "other", RATES).fact("open-error", 10, errno.EACCES)
    assert seconds_of(kernel, 10) == ["denied,0,,"] * 4


def test_an_exit_is_told(home):
    kernel = Kernel(home).task(10, "brief", RATES, exits=1.5).task(11, "gone", exits=-1)
    assert seconds_of(kernel, 10)[1:3] == ["ok,500,,", "idle,0,,exited"]
    assert not seconds_of(kernel, 11, status=1)


def test_a_read_that_fails_once_costs_the_summary_nothing(home):
    kernel = Kernel(home).task(10, "command", RATES, born=0, exits=3.5).fact("command", 10)
    kernel.fact("read-error", 10, errno.EIO, 1.5, 2.5)
    *intervals, summary = lines_of(kernel.run("-j", "-e", "cycles", "--", "command").stdout)
    assert intervals[1]["rows"][0]["events"]["cycles"]["status"] == "lost"
    assert summary["events"]["cycles"]["count"] == pytest.approx(3500, abs=2)
    assert "reason" not in summary["events"]["cycles"]
