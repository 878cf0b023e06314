"""pmtop diff, on real builds, targets and users."""
import os

import pytest

from support.common import (AS_USER, PMTOP, WORK, need, needs_paranoid_2, needs_perf, needs_root,
                            pmtop, run)
from support.sampling import needs_libdw

pytestmark = needs_perf
PROGRAM = """
    volatile long sum;
    __attribute__((noinline)) static void work(long count, int step) {
        for (long i = 0; i < count; i += step) sum += i;
    }
    int main(void) { work(50000000, 1); }
"""


def record(path, *flags, prefix=()):
    run([*prefix, PMTOP, "-w", path, "-o", "/dev/null", *flags])
    return path


@needs_libdw
def test_two_builds_under_other_names_have_one_line_for_a_function(home):
    need("cc")
    for name, level in ("plain", "-O1"), ("tuned", "-O3"):
        run(["cc", level, "-xc", "-", "-o", home / name], input=PROGRAM)
        record(home / f"{name}.zst", "--profile", "-e", "cpu-clock", "--", home / name)
    (line,) = pmtop("diff", home / "plain.zst", home / "tuned.zst")
    (row,) = [row for row in line["rows"] if row["function"].partition(".")[0] == "work"]
    assert (row["object_before"], row["object"]) == (str(home / "plain"), str(home / "tuned"))
    assert row["function"] == "work" and row["measures"]["cpu-clock"]["ratio"] > 0


@needs_paranoid_2
def test_a_users_profile_gets_no_ratio_to_roots(home):
    flags = ["--profile", "-e", "cpu-clock", "--", WORK, "touch", 20000]
    (line,) = pmtop("diff", record(home / "a", *flags), record(home / "b", *flags, prefix=AS_USER))
    assert line["all"]["cpu-clock"]["ratio"] is None and "same modes" in line["reason"]


@pytest.mark.parametrize("mode", [[], ["--profile"]], ids=str)
def test_a_command_is_not_compared_with_running_processes(spawn, home, mode):
    flags = [*mode, "-e", "cpu-clock", "-d", 0.1, "-n1"]
    work = spawn(WORK, "spin", ready=True)
    (line,) = pmtop("diff", record(home / "a", *flags, "-p", work.pid),
                    record(home / "b", *flags, "--", WORK, "touch", 5000))
    assert f"-p {work.pid} (work) before, and -- COMMAND after" in line["reason"]


@needs_root
def test_some_cpus_are_not_compared_with_others(home):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2 or run([PMTOP, "-a", "-n1", "-d", 0.05], status=None).returncode:
        pytest.skip("needs two CPUs, and -a")
    first, second = (record(home / str(cpu), "-C", cpu, "-n1", "-d", 0.05) for cpu in cpus[:2])
    (line,) = pmtop("diff", first, second)
    assert f"-C {cpus[0]} before, and -C {cpus[1]} after" in line["reason"]
    assert "reason" not in pmtop("diff", first, first)[0]


@needs_root
def test_a_tracepoint_under_another_filter_is_another_event(home):
    event = "syscalls:sys_enter_write"
    paths = [record(home / str(fd), "-e", event, "--event-filter", f"fd=={fd}", "--", "echo")
             for fd in (1, 2)]
    assert "filters" in pmtop("diff", *paths)[0]["left_out"][event]
