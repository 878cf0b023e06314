"""pmtop stat, beside perf stat."""
import gzip
import json
import os
import re
import signal
import subprocess

import pytest

from support.cgroups import Cgroups, mount_of
from support.common import (AS_USER, PMTOP, SANITIZED, WORK, lines_of, need, needs_paranoid_2,
                            needs_root, run)
from support.exact import until_counting
from support.perf_stat import COMMAND_LINES, check_same

pytestmark = needs_root
CALLS = "syscalls:sys_enter_getppid"
needs_tracepoints = pytest.mark.skipif(
    not os.path.exists("/sys/kernel/tracing/events/syscalls"), reason="tracefs is not mounted")


def stat(*arguments, prefix=(), **options):
    return run([*prefix, PMTOP, "stat", *arguments], **options)


def columns(*arguments, **options):
    return [line.split(",") for line in stat("-x,", *arguments, **options).stderr.splitlines()
            if not line.startswith("#")]


@pytest.fixture
def cgroups():
    with Cgroups("perf_event" if mount_of("perf_event") else None) as made:
        yield made


def in_its_lane(line):
    """Another test's calls would be counted on the CPUs, and some lines allow half a second."""
    return pytest.param(line, marks=(
        pytest.mark.alone if re.search(r" -[aC] (?!.*-G)", line)
        else pytest.mark.quiet if re.search(r"{poke}| -D ", line) else ()))


@needs_tracepoints
@pytest.mark.parametrize("line", [
    *map(in_its_lane, COMMAND_LINES),
    "-x, -e 'syscalls:sys_enter_getpp*' {run}",
    "-x, -e {b} -e syscalls:sys_enter_write --filter 'fd == 2' sh -c '{run}; echo; echo >&2'",
])
def test_a_command_line_gives_what_perf_gives(line, spawn, home, cgroups):
    need("perf")
    pid = spawn(WORK, "burst", 5000, ready=True).pid
    (home / "run").write_text(f"{WORK} touch 5000; exec {WORK} calls 100000\n")
    line = line.format(a="page-faults", b=CALLS, run="sh run", pid=pid, cgroup=cgroups.top[1:],
                       poke=f"sh -c 'kill -USR1 {pid}; sleep 0.5'")
    ours, theirs = (run([*cgroups.prefix(""), "taskset", "-c", 0, "sh", "-c",
                         f"{tool} stat {line}"], cwd=home).stderr for tool in (PMTOP, "perf"))
    check_same(line, ours, theirs, {"page-faults", "mine", CALLS, "syscalls:sys_enter_write"},
               rel=0.01)


def test_the_commands_output_is_left_alone(home):
    (home / "f").write_bytes(os.urandom(100000))
    with open(home / "z.gz", "wb") as file:
        done = stat("gzip", "-c", home / "f", stdout=file)
    assert gzip.decompress((home / "z.gz").read_bytes()) == (home / "f").read_bytes()
    assert f"Performance counter stats for 'gzip -c {home}/f':" in done.stderr
    assert stat("-j", "echo", "-x", "hello").stdout == "-x hello\n"


def test_plain_pmtop_warns_when_its_report_shares_a_redirected_output(home):
    with open(home / "out", "w") as file:
        assert "pmtop stat" in run([PMTOP, "--", "echo", "hello"], stdout=file).stderr
    assert re.match("hello\n.*Summary of echo", (home / "out").read_text(), re.S)
    assert not run([PMTOP, "-o", home / "report", "--", "echo"]).stderr
    assert not run([PMTOP, "--", "echo"], stdout=subprocess.DEVNULL).stderr
    assert run([PMTOP, "-j", "--", "echo"]).stderr == "\n"


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], 143), (["no-such-program"], 127),
    (["-r2", "false"], 1), (["--timeout", 50, "sleep", 100], 0),
    (["-I", 10, "--interval-count", 2, "sleep", 100], 0)])
def test_the_exit_status_is_the_commands(command, status):
    stat(*command, status=status)


def test_json_is_the_summary_line():
    (ours,) = lines_of(stat("-j", "-e", "page-faults", WORK, "touch", 1000).stderr)
    plain = lines_of(run([PMTOP, "-j", "-e", "page-faults", "--", WORK, "touch", 1000]).stdout)[-1]
    assert ours.keys() == plain.keys() and ours["type"] == "summary"
    assert ours["events"]["page-faults"] == pytest.approx(plain["events"]["page-faults"], abs=10)
    by_cpu = lines_of(stat("-j", "-aA", "-e", "cpu-clock", "true").stderr)
    assert [line["cpu"] for line in by_cpu] == list(range(os.cpu_count()))
    assert by_cpu[0]["cpu_seconds"] is None


def test_repeats_give_the_mean_and_its_standard_error(home):
    (home / "n").write_text("10000")
    script = f"read n < {home}/n; echo $((n + 10000)) > {home}/n; exec {WORK} touch $n"
    (line,) = lines_of(stat("-j", "-r3", "-e", "page-faults", "sh", "-c", script).stderr)
    faults = line["events"]["page-faults"]
    assert line["runs"] == 3 and faults["count"] == pytest.approx(20100, abs=100)
    assert faults["error_percent"] == pytest.approx(100 * 10000 / 3 ** 0.5 / 20100, rel=0.01)


def test_every_run_gets_the_signals_and_limits_that_pmtop_got():
    """The signals above 28 are left out, as libc keeps some of them for itself."""
    show = ["sh", "-c", "ulimit -n; ls /proc/self/fd; "
            "exec sed -En 's/^Sig[BI].*(.{7})$/\\1/p' /proc/self/status"]
    limited = ["prlimit", "--nofile=100:1000"]
    assert stat("-r3", *show, prefix=limited).stdout == 3 * run([*limited, *show]).stdout


def test_intervals_add_up_to_the_summary():
    *intervals, total = columns("-I", 20, "--summary", "-e", "page-faults", WORK, "touch", 100000)
    assert len(intervals) > 2 and sum(int(line[1]) for line in intervals) == int(total[0])


def test_a_process_is_counted_with_the_children_that_it_starts(spawn):
    shell = spawn("sh", "-c", f"read x; {WORK} touch 5000; true", stdin=subprocess.PIPE)
    both = [spawn(PMTOP, "stat", "-x,", *flags, "-e", "page-faults,queued-time", "-p", shell.pid,
                  "-I", 50, "--summary", stderr=subprocess.PIPE) for flags in ([], ["-i"])]
    assert all(process.stderr.readline() for process in both)
    shell.stdin.close()
    reports = [process.stderr.read() for process in both]
    inherited, alone = (int(re.search(r"^(\d+),,page-faults", text, re.M)[1]) for text in reports)
    assert inherited - alone == pytest.approx(5060, abs=60) and alone < 100


def test_ctrl_c_ends_counting_and_prints_the_report(spawn):
    process = spawn(PMTOP, "stat", "-e", "cpu-clock", stderr=subprocess.PIPE)
    until_counting(process.pid)
    process.send_signal(signal.SIGINT)
    assert "'system wide'" in process.stderr.read() and process.wait() == 0


def test_each_event_is_counted_in_its_own_cgroup(cgroups):
    script = "; ".join(subprocess.list2cmdline(
        [*cgroups.prefix(name), str(WORK), "touch", count]).replace("$", "\\$")
        for name, count in [("a", "10000"), ("b", "20000")])
    lines = columns("-a", "-e", "faults,faults", "-G", f"{cgroups.top}/a,{cgroups.top}/b",
                    "sh", "-c", script)
    assert [line[3] for line in lines] == [cgroups.path("a"), cgroups.path("b")]
    assert [int(line[0]) for line in lines] == pytest.approx([10050, 20050], abs=50)


def test_metrics_stand_beside_their_events():
    first, more, second = columns("-e", "faults,cs", "-m", "twice=2*faults", "-m", "half=faults/2",
                                  "true")
    assert first[-2:] == [f"{2 * int(first[0])}.00", "twice"] and second[2] == "cs"
    assert more == [""] * 5 + [f"{int(first[0]) / 2:.2f}", "half"]


def test_a_file_is_appended_to_on_request(home):
    for flags in [], ["--append"], ["--append"]:
        stat("-o", home / "report", *flags, "-x,", "-e", "cs", "true")
    assert (home / "report").read_text().count(",cs,") == 3
    assert "No space left" in stat("-o", "/dev/full", "true", status=125).stderr


@needs_paranoid_2
def test_an_ordinary_user_gets_true_switches_where_perf_gives_0():
    switches, faults = columns("-e", "cs,faults", "sh", "-c", "sleep 0.01; sleep 0.01",
                               prefix=AS_USER)
    assert int(switches[0]) >= 4 and (switches[2], faults[2]) == ("cs", "faults:u")
    assert "CAP_PERFMON" in stat("-a", "true", prefix=AS_USER, status=125).stderr
    assert "sudo pmtop" in stat("-p", os.getpid(), prefix=AS_USER, status=1).stderr


@pytest.mark.skipif(SANITIZED, reason="the leak checker can't run under a seccomp filter")
def test_without_perf_event_it_counts_what_proc_has():
    done = stat("-j", "-e", "task-clock,faults,alignment-faults", WORK, "touch", 5000,
                prefix=[WORK, "confine"])
    events = json.loads(done.stderr)["events"]
    assert events["faults"]["count"] == pytest.approx(5100, abs=100)
    assert (events["alignment-faults"]["count"], events["faults"]["source"]) == (None, "proc")


@pytest.mark.parametrize("arguments, words", [
    ("-A true", "add -a"), ("-e cs -G a true", "add -a"), ("-r 2 -a", "needs a command"),
    ("-r x true", "whole number"), ("-I 0 true", "milliseconds"), ("-x, -j true", "exclude"),
    ("--filter fd==1 true", "give that first"), ("-a -p 1", "one kind"), ("-C 9999", "not online"),
    ("-C 1-0", "such as 0-3,8"), ("-a -e cs -G /,/ true", "once for each"),
    ("-a -e cs -G nowhere true", "no cgroup called /nowhere"), ("-t 4000000", "no running thread"),
    ("--per-thread true", "use -H"), ("-e", "needs a value"), ("-e nothing true", "no event"),
    ("--log-fd 77 true", "77>FILE"), ("-e cs --filter a==1 true", "only a tracepoint")])
def test_a_mistake_names_its_remedy(arguments, words):
    done = stat(*arguments.split(), status=None)
    assert done.returncode in (1, 2, 125) and words in done.stderr and "stats" not in done.stderr


@pytest.mark.parametrize("arguments, words", [
    ("-x, -- true", "pmtop stat -x"), ("-a -A", "--by cpu"), ("-r 5 -- true", "pmtop stat -r"),
    ("-r 5 true", "pmtop stat"), ("-d true", "pmtop stat -d"), ("-d -- true", "pmtop stat -d"),
    ("-D 5 -- true", "pmtop stat -D"), ("--repeat=3 -- true", "pmtop compare"),
    ("-p 1 -- sleep 1", "pmtop stat"), ("--per-thread", "-H"), ("record true", "--profile -w"),
    ("-e cs stat true", "pmtop stat OPTION")])
def test_plain_pmtop_names_the_equivalent_of_a_flag_of_perf(arguments, words):
    done = run([PMTOP, *arguments.split()], status=None)
    assert done.returncode in (2, 125) and words in done.stderr
