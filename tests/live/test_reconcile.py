"""Work that counters miss, and work that the kernel's accounts miss."""
import csv
import io
import itertools
import pathlib
import re
import subprocess

import pytest

from support.common import (AS_USER, PMTOP, WORK, counts, follow, lines_of, needs_paranoid_2,
                            needs_private, needs_root, pmtop, row_of, run)
from support.exact import until_counting
from support.family import Family, stolen_ns

EVENTS = ["-e", "task-clock,page-faults"]
either_user = pytest.mark.parametrize("as_user", [False, True], ids=["root", "user"])


def stat(family, *flags):
    return lines_of(run([*family.prefix, PMTOP, "stat", "-j", *flags, *family.command]).stderr)


def is_right(cell, bounds):
    return cell["status"] == "ok" and "approximate" not in cell and (
        bounds[0] <= cell["count"] <= bounds[1])


@needs_paranoid_2
def test_a_setuid_command_has_its_cpu_time_and_no_false_zero(home):
    family = Family(home, "w100", as_user=True)
    family.command[0] = family.command[2]
    (summary,) = stat(family, *EVENTS)
    assert is_right(summary["events"]["task-clock"], family.used()["task-clock"])
    assert (summary["events"]["page-faults"]["status"], summary["events"]["page-faults"]["count"]
            ) == ("lost", None)


@needs_root
def test_faults_in_every_mode_come_from_the_kernels_account(home):
    family = Family(home, "w50 s100", as_user=False)
    (summary,) = stat(family, "-e", "task-clock,page-faults,page-faults:u")
    stolen = (stolen_ns() - family.stolen) / 150e6  # which the counters took for the task's time
    assert is_right(summary["events"]["page-faults"], family.used()["page-faults"])
    bound = summary["events"]["page-faults:u"]
    assert bound["bound"] == "lower" and -0.1 <= bound["coverage"] - 1 / 3 <= 0.1 + stolen


@needs_paranoid_2
def test_no_interval_of_a_setuid_child_reads_zero(home):
    intervals = stat(Family(home, "s400", as_user=True), *EVENTS, "-I", "100")
    so_far = [0, *itertools.accumulate(counts([line], "task-clock") for line in intervals)]
    # These begin after the exec, and end before the child does and its parent wakes.
    inner = [line for line, before, after in zip(intervals, so_far, so_far[1:])
             if before > 20e6 and after < 390e6]
    assert inner
    for line in inner:
        assert line["events"]["page-faults"]["status"] == "lost"
        assert line["events"]["task-clock"]["count"] > 1e6


@needs_paranoid_2
def test_equal_work_after_a_setuid_exec_compares_as_equal(home):
    plain = Family(home, "w60", as_user=True)
    (line,) = pmtop("compare", "--runs", 2, *EVENTS, " ".join(plain.command),
                    " ".join([plain.command[2], *plain.command[1:]]), prefix=plain.prefix)
    measures = line["commands"][1]["measures"]
    assert measures["task-clock"]["mean"] > 57e6
    assert measures["page-faults"]["status"] == "lost" and "ratio" not in measures["page-faults"]


@needs_root
@pytest.mark.parametrize("step", ["o100", "z100"], ids=["orphan", "zombie"])
def test_user_time_has_descendants_that_the_command_does_not_wait_for(home, step):
    family = Family(home, step, as_user=False)
    command = " ".join(family.command)
    (line,) = pmtop("compare", "--runs", 2, "--warmup", 0, command, command)
    measures = line["commands"][0]["measures"]
    assert measures["user_time"]["mean"] + measures["system_time"]["mean"] > 95e6
    assert "approximate" not in measures["user_time"]
    report = run([PMTOP, "stat", *family.command]).stderr
    assert sum(map(float, re.findall(r"([\d.]+) seconds (?:user|sys)", report))) > 0.095


@needs_paranoid_2
@either_user
def test_children_that_the_kernel_reaps_make_its_accounts_lower_bounds(home, as_user):
    family = Family(home, "u200", as_user)
    command = " ".join(family.command)
    (line,) = pmtop("compare", "--runs", 2, "--warmup", 0, *EVENTS, command, command,
                    prefix=family.prefix)
    measures = line["commands"][1]["measures"]
    assert measures["user_time"]["bound"] == "lower" and "ratio" not in measures["user_time"]
    assert measures["task-clock"]["mean"] > 190e6
    report = run([*family.prefix, PMTOP, "stat", *family.command]).stderr
    assert "# user sys: a lower bound" in report
    # With only these events, no counter would be open. A refresh may see the child before it ends.
    for interval in 60, 0.13:
        summary = pmtop("-e", "user_time,voluntary-switches", "-d", interval, "--",
                        *family.command, prefix=family.prefix)[-1]
        assert summary["cpu_seconds"] > 0.19
        assert {cell.get("bound") for cell in summary["events"].values()} == {"lower"}, summary


@needs_paranoid_2
@either_user
@pytest.mark.parametrize("command", [["true"], [WORK, "spawn", 300], [WORK, "threads", 1000],
                                     [WORK, "spawn", 100, "/bin/true"]],
                         ids=["true", "forks", "threads", "execs"])
def test_the_ends_of_tasks_are_no_reason_for_a_mark(home, as_user, command):
    family = Family(home, "", as_user)
    family.command = command
    for summary in (stat(family, *EVENTS)[0],
                    pmtop(*EVENTS, "--", *command, prefix=family.prefix)[-1]):
        assert [(cell["status"], cell.get("approximate")) for cell in summary["events"].values()
                ] == [("ok", None)] * 2


@needs_root
def test_task_clock_has_the_ends_of_short_processes():
    report = run([PMTOP, "stat", "-e", "task-clock", WORK, "spawn", 1000]).stderr
    accounted = sum(map(float, re.findall(r"([\d.]+) seconds (?:user|sys)", report)))
    clock = float(re.search(r"([\d,.]+) msec", report)[1].replace(",", "")) / 1e3
    assert clock > 0.95 * accounted


@needs_root
def test_every_format_says_that_a_count_is_a_lower_bound(home):
    family = Family(home, "t100", as_user=False)
    run([PMTOP, "-e", "voluntary-switches", "-w", home / "r", "--", *family.command])

    def replay(*flags):
        return run([PMTOP, "-r", home / "r", "-b", *flags]).stdout

    (line,) = [line for line in csv.DictReader(io.StringIO(replay("--total", "--format", "csv")))
               if line["name"] == "voluntary-switches"]
    assert (line["status"], line["coverage"]) == ("lower-bound", "")
    assert lines_of(replay("-j"))[0]["rows"][0]["events"]["voluntary-switches"]["bound"] == "lower"
    series = replay("--format", "prometheus")
    assert 'event="voluntary-switches",status="lower-bound"} 1' in series
    assert "\npmtop_coverage_ratio" not in series
    assert "all counted" not in replay()


@needs_root
def test_no_summary_is_fully_counted_and_a_lower_bound():
    report = run([PMTOP, "-a", "-S", "wait", "--", WORK, "spawn", 20]).stdout
    assert "a lower bound" in report
    assert not re.search(r"100% counted\n.*a lower bound", report)


@needs_private
def test_rss_is_exact(spawn):
    """Its last pages are within the kernel's batch, which /proc/PID/stat may leave out."""
    sleeper = spawn(WORK, "burst", 1, ready=True)
    intervals = pmtop("-n", 3, "-d", 0.05, "-S", "sched", "-p", sleeper.pid)
    status = pathlib.Path(f"/proc/{sleeper.pid}/status").read_text()
    assert row_of(intervals[-1], sleeper.pid)["rss_bytes"] == 1024 * int(
        re.search(r"VmRSS:\s*(\d+)", status)[1])


@pytest.mark.alone
@needs_root
def test_a_short_setuid_step_shows_in_its_page_faults(home):
    family = Family(home, "w400 s8", as_user=False)
    (summary,) = stat(family, "-e", "page-faults,page-faults:u")
    if "bound" not in summary["events"]["page-faults:u"] and stolen_ns() > family.stolen:
        pytest.skip("time that was stolen from the command can hide so short a step")
    assert summary["events"]["page-faults:u"]["bound"] == "lower"
    assert is_right(summary["events"]["page-faults"], family.used()["page-faults"])


def reaped_at_once(spawn, family, script):
    """Starts a shell whose parent waits for it. Returns its id, and the pipe that lets it go on."""
    parent = spawn("sh", "-c", '"$@"; true', "sh", *family.prefix, "sh", "-c",
                   f"echo $$; {script}", "sh", *family.command, stdin=subprocess.PIPE)
    return int(parent.stdout.readline()), parent.stdin


@needs_paranoid_2
@pytest.mark.parametrize("script", ['read x; exec "$@"', 'cat & sleep 0.3; read x; "$@"'],
                         ids=["itself", "a child, after an older one"])
def test_stat_sees_the_setuid_exec_of_a_process_that_is_gone_at_the_end(home, spawn, script):
    family = Family(home, "S500", as_user=True)
    pid, go = reaped_at_once(spawn, family, script)
    counting = spawn(*AS_USER, PMTOP, "stat", "-j", *EVENTS, "-p", pid, stderr=subprocess.PIPE)
    until_counting(counting.pid)
    go.close()
    events = lines_of(counting.stderr.read())[-1]["events"]
    assert events["task-clock"]["bound"] == "lower" and events["task-clock"]["count"] > 2e8
    assert events["page-faults"]["status"] == "lost" or events["page-faults"]["bound"] == "lower"


@needs_paranoid_2
def test_so_does_the_row_of_a_named_process(home, spawn):
    pid, go = reaped_at_once(spawn, Family(home, "S300", as_user=True), 'read x; exec "$@"')
    intervals = follow(spawn, *EVENTS, "-p", pid, prefix=AS_USER)
    next(intervals)
    go.close()
    row = row_of(next(intervals), pid)
    assert row["cpu_percent"] > 5 and row["events"]["page-faults"].get("bound") == "lower"


@needs_paranoid_2
@pytest.mark.parametrize("flags, event, prefix", [(["-e", "page-faults"], "page-faults", AS_USER),
                                                  (["--off-cpu"], "off-cpu", [])],
                         ids=["page faults", "off the CPU"])
def test_a_profile_says_that_it_lacks_a_setuid_program(home, flags, event, prefix):
    for name, steps in ("plain", "w20 e20 f5"), ("setuid", "w20 s20 f5"):
        family = Family(home, steps, as_user=bool(prefix))
        (profile,) = pmtop("--profile", *flags, "-w", home / f"{name}.zst", "--", *family.command,
                           prefix=prefix)
        assert any("setuid" in note for note in profile["notes"]) == (name == "setuid")
    (line,) = pmtop("diff", home / "plain.zst", home / "setuid.zst")
    assert line["all"][event]["ratio"] is None
