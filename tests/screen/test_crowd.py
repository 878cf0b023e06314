"""With many active processes, the screen reads less of each. It must still miss no stall."""
import os
import pathlib
import re
import shutil
import signal
import time

import pytest

from support.common import (AS_USER, CROWD, PMTOP, SANITIZED, WORK, built_with, need,
                            needs_private, needs_root, open_files, run, until)
from support.terminal import END, UP, Terminal

pytestmark = [needs_private, needs_root]
HAS_ITERATOR = built_with("BPF") and [*map(int, re.findall(r"\d+", os.uname().release))] >= [5, 14]


def watch(*command, interval):
    return Terminal(*command, "-S", "wait", "-d", interval, width=160, height=40, TZ="UTC")


def rows(terminal):
    """By PID, in the order of the screen: each row's cells by their headings, up to WAIT."""
    heading = terminal.line_with("QUEUE%")
    names = re.findall(r"[A-Za-z%]+", heading)
    lines = terminal.lines[terminal.lines.index(heading) + 1:] if heading else []
    return {int(line.split()[0]): dict(zip(names, line.split())) for line in lines
            if re.match(r" *\d+ ", line) and "F1" not in line}


def load(row):
    return float(row["LOAD%"].lstrip("~>"))


def wait_for_refresh_after(moment, *terminals):
    later = {time.strftime("%T", time.gmtime(moment + seconds)) for seconds in range(1, 30)}
    for terminal in terminals:
        terminal.wait(lambda: later & set(terminal.lines[0].split()))


def wait_for_crowd(terminal, count):
    terminal.wait(lambda: (ran := re.search(r"(\d+) ran", terminal.lines[0]))
                  and int(ran[1]) >= count)


def threads_on_futex(pid):
    return sum("futex" in (task / "wchan").read_text()
               for task in pathlib.Path(f"/proc/{pid}/task").iterdir())


def uses_bpf(terminal):
    return any("bpf" in target for target in open_files(terminal.process.pid))


@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.parametrize("prefix, flags", [([], []), (AS_USER, []), ([], ["-a"])],
                         ids=["root", "user", "-a"])
def test_new_stalls_among_thousands_are_found_at_once_and_come_first(spawn, prefix, flags):
    if flags and not built_with("BPF"):
        pytest.skip("built without libbpf")
    spawn(*prefix, CROWD, 2000, 1, 100, ready=True)
    pool, same_pace, stopped = (spawn(*prefix, WORK, "stalls", threads, ready=True)
                                for threads in (4, 0, 0))
    stalled = {pool.pid: "lock", same_pace.pid: "lock", stopped.pid: "stopped"}
    # How the other two rank by load depends on how long the crowd is queued.
    by_stalls = ["-m", "stalls=stalled-time/1e7/seconds", "--sort", "stalls"]
    with watch(*prefix, PMTOP, *flags, interval=1) as default, watch(
            *prefix, PMTOP, *flags, *by_stalls, interval=1) as terminal:
        wait_for_crowd(terminal, 2000)
        wait_for_refresh_after(time.time() + 1, default, terminal)
        assert uses_bpf(terminal) == bool(flags or (HAS_ITERATOR and not prefix))
        pool.send_signal(signal.SIGUSR1)
        same_pace.send_signal(signal.SIGUSR1)
        stopped.send_signal(signal.SIGSTOP)
        until(lambda: threads_on_futex(pool.pid) == 4 and threads_on_futex(same_pace.pid))
        wait_for_refresh_after(time.time(), default, terminal)
        assert set([*rows(terminal)][:3]) == set(stalled), terminal.text

        wait_for_refresh_after(time.time(), default, terminal)
        found = rows(terminal)
        assert [*rows(default)][0] == [*found][0] == pool.pid, default.text
        assert {pid: found[pid]["WAIT"].lstrip("~") for pid in stalled} == stalled
        assert load(found[pool.pid]) > 390 and load(found[stopped.pid]) == 100
        assert load(found[same_pace.pid]) > 75


def test_rows_that_scroll_into_view_are_read_and_an_exit_is_noticed(spawn):
    spawn(CROWD, 100, 1, 100, ready=True)
    work = spawn(WORK, "stalls", 0, ready=True)
    with watch(PMTOP, "--sort", "pid", interval=0.3) as terminal:
        wait_for_crowd(terminal, 100)
        assert not uses_bpf(terminal)
        terminal.send(END)
        terminal.wait(lambda: rows(terminal).get(work.pid, {}).get("S") == "S")
        assert rows(terminal)[work.pid]["SYS%"].startswith("~")
        terminal.send("S")  # keeps the rows of tasks that exit
        work.kill()
        terminal.wait("work (exited)")


@pytest.mark.parametrize("name", ["wait", "sched"])
def test_the_waits_of_a_row_name_its_sleeping_threads(spawn, name):
    spawn(CROWD, 100, 1, 100, ready=True)
    work = spawn(WORK, "stalls", 2, ready=True)
    sleeper = max(map(int, os.listdir(f"/proc/{work.pid}/task")))
    with Terminal(PMTOP, "-S", name, "--sort", "pid", "-d", 0.6, width=160, height=40) as terminal:
        wait_for_crowd(terminal, 100)
        terminal.wait(lambda: " work" in terminal.send(END + UP).selected())
        terminal.send("w").wait(f"work ({sleeper})")


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the leak checker can't trace such a program")
def test_file_capabilities_do_not_show_what_another_users_crowd_sleeps_in(spawn, home):
    need("setcap")
    shutil.copy(PMTOP, home)
    run(["setcap", "cap_perfmon,cap_bpf,cap_sys_ptrace=ep", home / "pmtop"])
    spawn(CROWD, 600, 1, 100, ready=True)
    with watch(*AS_USER, home / "pmtop", interval=0.5) as terminal:
        wait_for_crowd(terminal, 600)
        wait_for_refresh_after(time.time() + 1, terminal)
        assert not uses_bpf(terminal)
        assert {row["WAIT"] for row in rows(terminal).values() if row["USER"] == "root"} <= {
            "denied"}
        assert "denied" in terminal.line_with("crowd")


@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
def test_in_a_crowd_a_neighbour_is_named_and_its_time_is_whole_once_it_is_asked_for(spawn):
    def time_behind_neighbour():
        found = re.search(rf"^work \({neighbour}\) +(>?)([\d.]+)", terminal.text, re.M)
        return found and (found[1], float(found[2]))

    cpu = max(os.sched_getaffinity(0))
    spawn(CROWD, 600, 1, 100, ready=True)
    pair = {str(spawn("taskset", "-c", cpu, WORK, "spin", ready=True).pid) for _ in range(2)}
    # Only these two run long, and [outside] has no such time.
    with watch(PMTOP, "-a", "--sort", "user_percent", interval=0.5) as terminal:
        wait_for_crowd(terminal, 600)
        wait_for_refresh_after(time.time() + 2, terminal)
        terminal.wait(lambda: terminal.selected().split()[0] in pair)
        (neighbour,) = pair - {terminal.selected().split()[0]}
        terminal.send(" w").wait(time_behind_neighbour)  # paused, on an interval of the table's
        mark, percent = time_behind_neighbour()
        assert mark == ">" and percent > 0, terminal.text
        terminal.send(" ").wait(lambda: (now := time_behind_neighbour()) and not now[0])
