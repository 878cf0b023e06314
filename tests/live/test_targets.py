"""-t and -C, and the calls of a function."""
import os
import shutil

import pytest

from support.common import (AS_USER, PMTOP, WORK, built_with, counts, lines_of, needs_paranoid_2,
                            needs_root, pmtop, row_of, run)
from support.sampling import needs_libdw

pytestmark = needs_root
needs_two_cpus = pytest.mark.skipif(os.cpu_count() < 2 or not built_with("BPF"),
                                    reason="needs two CPUs, and libbpf")
needs_uprobes = pytest.mark.skipif(not os.path.exists("/sys/bus/event_source/devices/uprobe"),
                                   reason="this kernel has no uprobe PMU")


def threads_of(process):
    return sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))


@pytest.mark.quiet
def test_only_the_threads_of_t_are_shown_and_recorded(spawn, home):
    work = spawn(WORK, "faults", 30000, 3, ready=True)
    leader, first, _, _ = threads_of(work)
    (live,) = pmtop("-t", f"{leader},{first}", "-e", "faults", "-n1", "-w", home / "r")
    assert [row["tid"] for row in live["rows"]] == [first, leader]
    assert counts(live["rows"], "faults") == pytest.approx(10000, rel=0.1)
    assert pmtop("-r", home / "r")[0]["rows"] == live["rows"]
    assert pmtop("-r", home / "r", "-t", first)[0]["rows"] == live["rows"][:1]


@pytest.mark.quiet
def test_a_profile_of_t_is_of_that_thread(spawn):
    work = spawn(WORK, "faults", 30000, 3, ready=True)
    (profile,) = pmtop("--profile", "-t", threads_of(work)[1], "-e", "faults", "--period", 100,
                       "-n1")
    assert profile["events"]["faults"]["samples"] == pytest.approx(100, rel=0.1)


@pytest.mark.alone
@needs_two_cpus
def test_only_the_cpus_of_c_are_counted(spawn, home):
    here, there = (spawn("taskset", "-c", cpu, WORK, "faults", 10000, 1, ready=True).pid
                   for cpu in (0, 1))
    (live,) = pmtop("-C", 1, "-e", "faults,task-clock,queued-time", "-n1", "-w", home / "r")
    assert counts([row_of(live, there)], "faults") == pytest.approx(10000, rel=0.1)
    assert here not in [row["pid"] for row in live["rows"]]
    assert counts(live["rows"], "task-clock") == pytest.approx(live["seconds"] * 1e9, rel=0.02)
    assert "without -C" in row_of(live, there)["events"]["queued-time"]["reason"]
    (replayed,) = pmtop("-r", home / "r", "--by", "cpu")
    assert [row["cpu"] for row in replayed["rows"]] == [1] and "-C" in replayed["notes"][0]


@pytest.mark.parametrize("arguments, words", [
    ("-t 1 -p 1", "exclude each other"), ("-t 1 --by user", "rows of -t are threads"),
    ("-t 4000000", "no running thread"), ("-C x", "such as 0-3,8"), ("-C 0,", "such as 0-3,8"),
    ("-C 0 --profile", "drop -C")])
def test_a_mistake_names_its_remedy(arguments, words):
    done = run([PMTOP, *arguments.split()], status=None)
    assert done.returncode in (1, 2) and words in done.stderr


@pytest.fixture
def calls(home):
    """A program that calls `up` 1,000 times, and with an argument 100 more in a child."""
    run(["cc", "-xc", "-", "-o", home / "calls"], input="""
        #include <sys/wait.h>
        #include <unistd.h>
        void up(void) {}
        int main(int argc, char **argv) {
            for (int i = 0; i < 1000; i++) up();
            int child = argc > 1 ? fork() : 1;
            for (int i = 0; !child && i < 100; i++) up();
            wait(0);
            return child < 0;
        }""")
    return home / "calls"


@needs_uprobes
@needs_libdw
def test_a_functions_calls_are_counted_by_name(calls):
    event = f"uprobe:{calls}:up"
    for line in (pmtop("-e", f"{event},cs", "--", calls)[-1],
                 lines_of(run([PMTOP, "stat", "-j", "-e", event, calls]).stderr)[0]):
        assert line["events"][event]["count"] == 1000 and "approximate" not in line["events"][event]
    assert " up/s" in run([PMTOP, "-e", event, "--", calls]).stdout


@needs_uprobes
@needs_libdw
def test_a_uprobe_lets_a_fork_succeed_and_says_that_it_missed_the_child(calls):
    event = f"uprobe:{calls}:up"
    cell = pmtop("-e", event, "--", calls, "fork")[-1]["events"][event]
    assert cell["count"] == 1000 and cell["approximate"] and "-a" in cell["reason"]
    assert "lower bound" in run([PMTOP, "stat", "-x,", "-e", event, calls, "fork"]).stderr
    assert run([PMTOP, "stat", "-x,", "-a", "-e", event, calls, "fork"]).stderr.startswith("1100,")


@needs_uprobes
@needs_libdw
def test_a_uprobe_counts_every_thread_of_a_running_process(spawn, home):
    shutil.copy(WORK, home / "work")
    work = spawn(home / "work", "split", 3, 0, ready=True)
    names = run(["nm", home / "work"]).stdout.split()
    event = f"uprobe:{home}/work:{next(name for name in names if 'quarter' in name)}"
    (interval,) = pmtop("-e", event, "-p", work.pid, "-n1")
    cell = row_of(interval, work.pid)["events"][event]
    assert cell["count"] > 0 and "approximate" not in cell


@needs_uprobes
@needs_libdw
@needs_paranoid_2
def test_an_ordinary_user_is_told_that_a_uprobe_needs_root(calls):
    cell = pmtop("-e", f"uprobe:{calls}:up", "--", calls, prefix=AS_USER)[-1]["events"].popitem()[1]
    assert (cell["count"], cell["status"]) == (None, "denied") and "sudo" in cell["reason"]


@needs_libdw
@pytest.mark.parametrize("event, words", [
    ("uprobe:sh:no_such_function", "defines no function"), ("uprobe:sh", "uprobe:FILE:FUNCTION"),
    ("uprobe:/no/such/file:f", "No such file"), ("uprobe:/dev/zero:f", "no regular file"),
    ("uprobe:/etc/passwd:f", "defines no function")])
def test_a_bad_uprobe_is_refused(event, words):
    assert words in run([PMTOP, "-e", event, "-n1"], status=2).stderr
