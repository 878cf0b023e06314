"""Stacks that no one copy holds, or no table describes, reach their root or are marked as cut."""
import pathlib
import re

import pytest

from support.common import AS_USER, PMTOP, needs_paranoid_2, needs_perf, needs_root, pmtop, run
from support.sample_programs import built
from support.sampling import folded, needs_libdw, sampled, share_of
from support.why import until_asleep, why

pytestmark = [needs_perf, needs_libdw]
CLOCK = ["--profile", "--no-inline", "-e", "cpu-clock:u"]
WITH_POINTERS = "-O2 -fno-omit-frame-pointer -fno-stack-clash-protection"
GCC = f"cc {WITH_POINTERS}"
WITHOUT_TABLES = f"musl-gcc {WITH_POINTERS} -fno-asynchronous-unwind-tables"
CHAIN_MAX = int(pathlib.Path("/proc/sys/kernel/perf_event_max_stack").read_text())
# The callers of leaf(), by the argument of tests/samples/roots.c. One that has no name is any.
CALLERS = {"large": "large", "untouched": "untouched", "switched": "on_stack",
           "sigaltstack": "interrupted;spin;[^;]+;handler", "60": "descend(;descend){59}"}


def stacks_of(*command, prefix=()):
    return sampled(folded(run([*prefix, PMTOP, *CLOCK, "--format", "folded", "--",
                               *command]).stdout))


def paths_to(ending, stacks):
    """The stacks that end so, as text, without their command."""
    paths = {";".join(frames[1:]) for frames, _ in stacks}
    found = {path for path in paths if path.endswith(ending)}
    assert found, paths
    return found


def assert_whole(path, shape):
    assert re.search(f";main;outer;{CALLERS[shape]};leaf(;|$)", path) and "[cut]" not in path, path


@pytest.mark.skipif(CHAIN_MAX < 70, reason="kernel.perf_event_max_stack has been lowered")
@pytest.mark.parametrize("shape", CALLERS)
@pytest.mark.parametrize("build, prefix", [
    (GCC, []), pytest.param(GCC, AS_USER, marks=[needs_paranoid_2, pytest.mark.slow]),
    pytest.param(f"clang {WITH_POINTERS}", [], marks=pytest.mark.slow),
    pytest.param(WITHOUT_TABLES, [], marks=pytest.mark.slow),
], ids=["gcc", "an ordinary user", "clang", "no tables"])
def test_frame_pointers_lead_on_where_the_copy_ends(build, prefix, shape):
    stacks = stacks_of(built(build, "roots.c"), shape, "spin", prefix=prefix)
    for path in paths_to("leaf;spin", stacks):
        assert_whole(path, shape)


@pytest.mark.skipif(CHAIN_MAX > 900, reason="kernel.perf_event_max_stack has been raised")
def test_a_chain_that_the_kernel_has_cut_is_marked():
    stacks = stacks_of(built(GCC, "roots.c"), CHAIN_MAX + 40, "spin")
    for path in paths_to("leaf;spin", stacks):
        assert re.fullmatch(r"\[cut\](;descend)+;leaf;spin", path)


@pytest.mark.parametrize("build", [GCC, pytest.param(WITHOUT_TABLES, marks=pytest.mark.slow)])
def test_what_only_looks_like_a_chain_is_not_followed(build):
    stacks = stacks_of(built(build, "roots.c"), "decoy", "spin")
    assert paths_to("leaf;spin", stacks) == {"[cut];with_decoy;leaf;spin"}


def test_a_coroutine_is_not_called_by_what_made_it():
    for path in paths_to("leaf;spin", stacks_of(built(GCC, "roots.c"), "context", "spin")):
        assert path.count(";") == 2 and "[cut]" not in path and "in_context" not in path


@needs_root
@pytest.mark.parametrize("shape", ["sigaltstack", "switched"])
def test_a_sleeping_stack_goes_on_to_the_other_stack(spawn, shape):
    work = spawn(built(GCC, "roots.c"), shape, "sleep", ready=True)
    until_asleep(work.pid)
    (finding,) = why(work.pid, duration=0.1)["findings"]
    assert_whole(";".join(finding["stack"]), shape)


@pytest.mark.parametrize("build, prefix", [
    ("musl-gcc", []), pytest.param("musl-gcc", AS_USER, marks=[needs_paranoid_2, pytest.mark.slow]),
    pytest.param("musl-gcc -static", [], marks=pytest.mark.slow),
], ids=["shared", "an ordinary user", "static"])
def test_stacks_go_through_musl_which_has_no_unwind_tables(build, prefix):
    stacks = stacks_of(built(f"{build} -O2 -fno-builtin", "in_libc.c"), prefix=prefix)
    callers = {"snprintf": "printer", "qsort_r": "sorter", "compare": "sorter", "strcmp": "sorter"}
    for frames, _ in stacks:
        assert not any("setjmp" in name for name in frames), "nameless code follows it in the file"
        if "work" in frames:
            assert all(callers[name] in frames for name in callers.keys() & frames), frames
    assert paths_to("main;work;copier;memcpy", stacks)
    assert share_of(stacks, lambda frames: "work" in frames and "[cut]" not in frames) > 0.9


def test_nameless_code_in_musl_is_not_named_after_what_comes_before_it():
    (profile,) = pmtop(*CLOCK, "--", built("musl-gcc -O2 -fno-builtin", "in_libc.c"))
    names = [function["symbol"] for function in profile["functions"]]
    assert "memcpy" in names and not any("setjmp" in name for name in names)
