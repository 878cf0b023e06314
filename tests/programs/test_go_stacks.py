"""Go's runtime works for a goroutine on another stack, and so does the C that it calls."""
import pytest

from support.common import PMTOP, needs_perf, needs_root, run
from support.sample_programs import built
from support.sampling import folded, needs_libdw, sampled, share_of
from support.why import until_asleep

pytestmark = [needs_perf, needs_libdw]
ROOT = "runtime.goexit;runtime.main;main.main"
INTO_C = f"{ROOT};main.callsC;main._Cfunc_%s;runtime.cgocall;runtime.asmcgocall;"


@pytest.fixture
def program():
    return built("go build", "system_stack.go")


def test_work_on_the_system_stack_is_the_goroutines(program):
    """Each part has some 150 samples or more, of which about 1 in 100 is cut, in duffzero."""
    stacks = sampled(folded(run([PMTOP, "--profile", "--no-inline", "-e", "cpu-clock:u",
                                 "--format", "folded", "--", program]).stdout))
    for function, callers in {
            "runtime.callers.func1": f"{ROOT};main.asksForCaller;runtime.Caller;runtime.callers;"
                                     "runtime.systemstack;runtime.callers.func1",
            # Nothing names the function that a goroutine starts in, where that is skipped.
            "runtime.gcBgMarkWorker.func2": "runtime.goexit;[unknown];runtime.systemstack;",
            "time.Now": f"{ROOT};main.asksForTime;time.Now",
            "spin_in_c": INTO_C % "spin_in_c"}.items():
        below = [(frames, weight) for frames, weight in stacks if function in frames]
        assert share_of(below, lambda frames: callers in ";".join(frames)) > 0.9, below
        assert not any("runtime.newproc" in frames for frames, _ in below)
    assert share_of(stacks, "[cut]") < 0.05


@needs_root
def test_a_sleep_in_c_is_the_goroutines(spawn, program):
    work = spawn(program, "sleep", ready=True)
    until_asleep(work.pid)
    stacks = folded(run([PMTOP, "--profile", "--off-cpu", "--no-inline", "--format", "folded",
                         "--duration", 0.2, "-p", work.pid]).stdout)
    assert any(INTO_C % "sleep_in_c" in ";".join(frames) for frames, _ in stacks), stacks
