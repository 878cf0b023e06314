"""--profile -H: each stack starts with the name that its thread had at the time."""
import subprocess

import pytest

from support.common import AS_USER, PMTOP, needs_paranoid_2, needs_perf, needs_root, run
from support.sample_programs import built
from support.sampling import finish_sampling, folded, needs_libdw, start_sampling

pytestmark = [needs_perf, needs_libdw]
FOLDED = ["--profile", "--format", "folded"]
# A ring holds a quarter of a second of these. A phase gets 17 on average, and so has none less than
# once in 10,000,000 runs, however it shares its CPU.
CLOCK = ["-e", "cpu-clock", "-F", 241]
NAMES = {"as_early": {"early"}, "as_renamed": {"renamed"}, "as_renamed_heir": {"renamed"},
         "as_renamed_child": {"renamed"}, "as_given": {"given"}, "as_leader": {"leader"}}


@pytest.fixture(scope="module")
def program():
    return built("cc -O1 -pthread", "named_threads.c")


def roots_by_phase(text):
    roots = {}
    for frames, _ in folded(text):
        for phase in NAMES.keys() & frames:
            roots.setdefault(phase, set()).add(frames[0])
    return roots


@pytest.mark.parametrize("prefix, flags", [
    ([], ["-H", *CLOCK]),
    pytest.param(AS_USER, ["--by", "thread", *CLOCK], marks=needs_paranoid_2),
    pytest.param([], ["-H", "--off-cpu", "--period", 1], marks=needs_root),
], ids=["as it is", "an ordinary user", "off the CPU"])
def test_threads_of_a_command_have_the_names_of_the_moment(program, prefix, flags):
    assert roots_by_phase(run([*prefix, PMTOP, *FOLDED, *flags, "--", program]).stdout) == NAMES


@pytest.mark.parametrize("whole_machine", [False, pytest.param(True, marks=needs_root)],
                         ids=["-p", "-a"])
def test_a_thread_from_before_keeps_the_name_that_it_had(spawn, program, whole_machine):
    work = spawn(program, ready=True, stdin=subprocess.PIPE)
    profiler = start_sampling(spawn, PMTOP, *FOLDED, *CLOCK, "-H",
                              *(["-a"] if whole_machine else ["-p", work.pid]))
    work.stdin.close()
    work.wait()
    roots = roots_by_phase(finish_sampling(profiler) if whole_machine else profiler.stdout.read())
    assert roots == {phase: names for phase, names in NAMES.items()
                     if whole_machine or phase != "as_renamed_child"}


def test_without_the_flag_all_threads_are_their_command(program):
    roots = roots_by_phase(run([PMTOP, *FOLDED, *CLOCK, "--", program]).stdout)
    assert roots["as_early"] == roots["as_given"] == {"leader"}
