"""Whole-machine mode (-a) on software events, in the tests' PID namespace, and summed rows."""
import contextlib
import ctypes
import json
import os
import pathlib
import shutil
import signal
import struct
import subprocess

import pytest

from support.common import (AS_USER, CROWD, PMTOP, ROOT, USER_ID, WORK, built_with, counts,
                            descriptors_of, follow, lines_of, mounted, needs_root, open_files,
                            pmtop, run, until, write_tree)
from support.exact import faults_of, rows_with, stretch
from support.terminal import LEFT, RIGHT, Terminal

pytestmark = needs_root
needs_bpf = pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
FAULTS = ["-e", "page-faults,task-clock"]


def keyed(interval, key):
    return {row[key]: row for row in interval["rows"]}


@needs_bpf
def test_short_processes_are_counted_under_the_name_they_ran_as(home):
    shutil.copy(WORK, home / "brief")
    interval, summary = pmtop("-a", *FAULTS, "-d", 60, "--by", "command", "--",
                              WORK, "spawn", 100, home / "brief", "touch", 1000)
    row = keyed(interval, "command")["brief"]
    assert row["tasks"] == 100 and "pid" not in row
    one = pmtop(*FAULTS, "--", home / "brief", "touch", 1000)[-1]["events"]["page-faults"]["count"]
    assert counts([row], "page-faults") == pytest.approx(100 * one, rel=0.03)
    # The summary comes from the CPUs' own counters.
    for event in "page-faults", "task-clock":
        assert counts(interval["rows"], event) == pytest.approx(counts([summary], event), rel=0.005)
    assert counts([summary], "task-clock") == pytest.approx(
        os.cpu_count() * interval["seconds"] * 1e9, rel=0.02)


@needs_bpf
def test_the_soft_descriptor_limit_is_raised_and_a_command_gets_the_old_one(home):
    low = ["prlimit", "--nofile=16:4096"]
    summary = pmtop("-a", "-S", "sched", "--", "sh", "-c", f"ulimit -n >{home}/limit",
                    prefix=low)[-1]
    assert summary["events"]["page-faults"]["count"] > 0
    assert (home / "limit").read_text() == "16\n"


@needs_bpf
def test_the_stat_file_of_a_busy_task_stays_open(spawn):
    spinner = spawn(WORK, "spin", ready=True)
    process = spawn(PMTOP, "-j", "-a", *FAULTS, "-d", 0.1, stdout=subprocess.DEVNULL)
    until(lambda: all(f"/proc/{spinner.pid}/stat" in open_files(process.pid) for _ in range(50)))


@pytest.mark.alone
@needs_bpf
def test_rates_agree_and_a_spinner_is_up_to_date(spawn):
    spinner = spawn("nice", "-n-20", "taskset", "-c", os.cpu_count() - 1, WORK, "spin", ready=True)
    work = spawn("nice", "-n-20", "taskset", "-c", 0, WORK, "churn", 20000, ready=True)
    intervals, (faults,) = stretch(follow(spawn, "-a", *FAULTS, "-d", 0.4), [work.pid],
                                   lambda: [faults_of(work.pid)])
    assert counts(rows_with(intervals, "pid", work.pid), "page-faults") == pytest.approx(
        faults, rel=0.005)
    for interval in intervals:
        assert keyed(interval, "pid")[spinner.pid]["cpu_percent"] == pytest.approx(100, abs=5)
        assert interval["uncounted"] == 0


@needs_bpf
def test_each_short_thread_has_a_row(spawn):
    work = spawn(WORK, "churn", 20000, ready=True)
    intervals, (faults,) = stretch(follow(spawn, "-a", *FAULTS, "-d", 0.2, "-H", "-p", work.pid),
                                   [work.pid], lambda: [faults_of(work.pid)])
    threads = rows_with(intervals, "pid", work.pid)
    assert len({row["tid"] for row in threads}) == pytest.approx(faults / 40, rel=0.1)
    assert counts(threads, "page-faults") == pytest.approx(faults, rel=0.005)


@needs_bpf
def test_tasks_outside_the_namespace_are_one_anonymous_row(spawn):
    spawn(WORK, "faults", 20000, 2, ready=True)
    (interval,) = pmtop("-a", *FAULTS, "-n1", "--idle",
                        prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    rows = keyed(interval, "command")
    assert set(rows) - {"[idle]"} == {"pmtop", "[outside]"}
    assert rows["[outside]"]["kind"] == "outside"
    assert counts([rows["[outside]"]], "page-faults") > 19000


@pytest.mark.alone
@pytest.mark.slow
@needs_bpf
def test_a_full_map_is_reported_and_nothing_is_dropped():
    interval, summary = pmtop("-a", *FAULTS, "-d", 600, "--by", "command", "--", WORK, "spawn",
                              17000)
    assert "[remainder]" in interval["notes"][0]
    assert counts([keyed(interval, "command")["[remainder]"]], "page-faults") > 600
    assert counts(interval["rows"], "page-faults") == counts([summary], "page-faults")


@needs_bpf
def test_tasks_need_no_descriptors(spawn):
    spawn(CROWD, 200, 1, 100, ready=True)
    few = ["prlimit", f"--nofile={32 + 2 * os.cpu_count()}"]
    for interval in pmtop("-a", *FAULTS, "-d", 0.3, "-n", 4, "--filter", "crowd", prefix=few):
        assert sum(row["rss_bytes"] > 0 and row["events"]["task-clock"]["count"] > 0
                   for row in interval["rows"]) >= 200


@needs_bpf
def test_rows_by_cpu_have_every_task_and_sigkill_unloads_bpf(spawn):
    spawn(CROWD, 200, 1, 100, ready=True)
    process = spawn(PMTOP, "-a", "-j", *FAULTS, "-d", 0.2, "--by", "cpu")
    cpus = json.loads(process.stdout.readline())["rows"]
    assert sorted(row["cpu"] for row in cpus) == list(range(os.cpu_count()))
    assert sum(row["tasks"] for row in cpus) >= 200
    assert descriptors_of(process.pid) < 27 + 2 * os.cpu_count()
    infos = []
    for path in pathlib.Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a file of /proc that was closed just now
            infos.append(path.read_text())
    programs = {info.split("prog_id:")[1].split()[0] for info in infos if "prog_id:" in info}
    assert len(programs) == 4
    run([WORK, "loaded", min(programs)])
    process.send_signal(signal.SIGKILL)
    until(lambda: all(run([WORK, "loaded", id], status=None).returncode for id in programs))


@needs_bpf
def test_machine_wide_events_show_in_the_header(home):
    """A synthetic energy PMU that is really the software clock: 1e9 counts a second."""
    folder = "/sys/bus/event_source/devices"
    fake = mounted(f"mount -t tmpfs none {folder}; cd {folder}; mkdir -p power/events;"
                   "echo 0 > power/cpumask; cd power/events;"
                   f"echo {pathlib.Path(folder, 'software/type').read_text().strip()} > ../type;"
                   "echo config=0 > pkg; echo 5e-9 > pkg.scale; echo Joules > pkg.unit")
    flags = ["-a", "-e", "power/pkg/,cs", "-n1", "-d", 0.3]
    (interval,) = pmtop(*flags, prefix=fake)
    energy = interval["machine"]["power/pkg/"]
    assert energy["value"] == pytest.approx(5 * interval["seconds"], rel=0.03)
    assert interval["rows"][0]["events"]["power/pkg/"]["status"] == "unsupported"
    assert " Joules/s" in run([*fake, PMTOP, *flags]).stdout


def test_refusals_of_whole_machine_options_give_a_remedy():
    for prefix, words in (AS_USER, "sudo pmtop -a"), (
            mounted("mount -t tmpfs none /sys/kernel/btf"), "CONFIG_DEBUG_INFO_BTF"):
        words = words if built_with("BPF") else "libbpf-dev"
        assert words in run([*prefix, PMTOP, "-a"], status=1).stderr
        assert words in run([*prefix, PMTOP, "doctor"]).stdout
    assert "add -a" in run([PMTOP, "--by", "cpu"], status=2).stderr
    assert "no cgroup" in run([PMTOP, "-G", "no/such"], status=1).stderr


@pytest.mark.parametrize("by, key, tasks", [("command", "work", 3), ("user", "nobody", 2)])
def test_rows_sum_by_command_and_user_in_per_task_mode(spawn, by, key, tasks):
    works = [spawn(*prefix, WORK, "faults", 10000, 2, ready=True)
             for prefix in (AS_USER, AS_USER, [])]
    intervals, faults = stretch(follow(spawn, *FAULTS, "-d", 0.2, "--by", by),
                                [work.pid for work in works],
                                lambda: [faults_of(work.pid) for work in works[:tasks]])
    rows = rows_with(intervals, by, key)
    assert {row.get("uid", USER_ID) for row in rows} == {USER_ID}
    assert max(row["tasks"] for row in rows) == tasks
    assert counts(rows, "page-faults") == sum(faults)
    assert counts(rows[1:], "page-faults") == counts(rows[-1:], "page-faults", "total") - counts(
        rows[:1], "page-faults", "total")


def test_per_task_mode_suggests_whole_machine_mode_for_unseen_time(spawn):
    spawn(WORK, "spawn", 10**9, "/bin/true")
    (interval,) = lines_of(run([PMTOP, "-j", "-n1"]).stdout)
    assert interval["unseen_cpu_seconds"] > 0.3 and interval["notes"][-1].endswith(
        "see: pmtop -a" if ROOT else "see: sudo pmtop -a")


@pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=needs_bpf)])
def test_the_g_key_sums_rows_and_enter_lists_their_tasks(spawn, flags):
    members = [spawn(WORK, "naps", 100, 1, ready=True).pid for _ in range(2)]
    with Terminal(PMTOP, *flags, "-S", "sched", "-d", 0.2, "--filter", "work",
                  height=60) as terminal:
        terminal.wait(" ran, ")
        terminal.send("g").wait(lambda: terminal.line_with(" work").split()[:1] == ["2"]
                                or " 2 " in terminal.line_with(" work"))
        terminal.send("\r").wait(lambda: all(f" {pid} " in terminal.text for pid in members))
        for heading in " USER", " CGROUP", "cpu0" if flags else " PID":
            terminal.send("g").wait(heading)
        terminal.send("\tH").wait(lambda: terminal.text.count("100 work") == 2)


@needs_bpf
def test_the_set_can_be_changed_while_a_command_runs():
    with Terminal(PMTOP, "-a", "-d", 0.1, "-S", "sched", "--", "sleep", 600) as terminal:
        terminal.wait(" ran, ")
        for heading in "FAULTS/s", "CSW/s":
            terminal.send(RIGHT if heading == "FAULTS/s" else LEFT).wait(" ran, ")
            terminal.pump(0.4)
            assert heading in terminal.text
        assert terminal.send("qy").finish() == 128 + signal.SIGTERM
        assert "context-switches" in terminal.text


@needs_bpf
@pytest.mark.parametrize("mode", ["pingpong", "forked-pingpong"])
def test_context_switches_are_those_that_the_kernel_gives_the_tasks(spawn, mode):
    work = spawn("taskset", "-c", 0, WORK, "timed", 20000, mode, ready=True)
    watcher = spawn(PMTOP, "-j", "-a", "-S", "sched", "-d", 0.2, "--filter", "work")
    watcher.stdout.readline()
    work.send_signal(signal.SIGUSR1)
    work.stdout.readline()
    usage = os.wait4(work.pid, 0)[2]
    rows = []
    while not any(row["pid"] == work.pid and row.get("exited") for row in rows):
        rows += [row for row in json.loads(watcher.stdout.readline())["rows"]
                 if row["pid"] == work.pid]
    assert counts(rows, "context-switches") == pytest.approx(usage.ru_nvcsw + usage.ru_nivcsw,
                                                             rel=0.005)


@needs_bpf
def test_a_change_of_set_reads_each_pmu_once_however_many_cpus_there_are(spawn, home):
    """The sets open no events, so the CPUs that don't exist are only found to be offline."""
    write_tree(home, {"possible": "0-255",
                      "pmtop/pmtop.conf": "[set one]\nevents = queued-time\n"
                                          "[set two]\nevents = blocked-time",
                      **{f"pmus/uncore_{number}/{name}": 100 + number if name == "type" else 0
                         for number in range(200) for name in ("type", "cpumask")}})
    process = spawn(*mounted(f"mount --bind {home}/pmus /sys/bus/event_source/devices;"
                             f"mount --bind {home}/possible /sys/devices/system/cpu/possible"),
                    PMTOP, "-a", "-j", "-S", "one", "-d", 0.1)
    sets = (json.loads(line)["set"] for line in process.stdout)
    assert next(sets) == "one"
    libc, opened, closed = ctypes.CDLL(None), 0x20, 0x10
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as notices:
        # Closes are asked for too, or inotify would merge the opens.
        libc.inotify_add_watch(notices.fileno(), bytes(home / "pmus/uncore_7/type"),
                               opened | closed)
        process.send_signal(signal.SIGUSR1)
        assert "two" in sets and next(sets) == "two"
        masks = [mask for _, mask, _, _ in struct.iter_unpack("iIII", notices.read(1 << 16))]
    assert masks.count(opened) == 1
