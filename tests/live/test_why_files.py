"""pmtop why on pipes, terminals, files and file locks."""
import os
import pty
import socket
import subprocess
import sys
import time

import pytest

from support.common import AS_USER, PMTOP, needs_private, needs_root, run
from support.peers import (PEERS, assert_behind, assert_nobody_named, cases, connection,
                           last_answer, let_sample, look, start, until_resting)
from support.why import assert_idle, first, kinds, named, root_of

pytestmark = needs_private


def pipe_of(kind, home):
    """The end to read, the end to write, and the name."""
    if kind == "pipe":
        reading, writing = os.pipe()
        return reading, writing, f"pipe:[{os.fstat(reading).st_ino}]"
    os.mkfifo(home / "fifo")
    reading = os.open(home / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reading, True)
    return reading, os.open(home / "fifo", os.O_WRONLY), home / "fifo"


@pytest.mark.parametrize("who, kind, wait, doing", cases(
    [("pipe", "read", "sleep"), ("fifo", "epoll", "stop")],
    [("pipe", "poll", "spin"), ("pipe", "select", "stop"), ("fifo", "read", "sleep")]))
def test_a_reader_waits_for_the_writer(spawn, home, who, kind, wait, doing):
    reading, writing, name = pipe_of(kind, home)
    start(spawn, who, "sleep", os.dup(reading))
    writer = start(spawn, who, doing, writing)
    assert_behind(look(who, start(spawn, who, wait + ":{}", reading)), "peer", name, writer, doing)


@pytest.mark.parametrize("who, kind, wait", cases(
    [("pipe", "fill:{}")], [("fifo", "poll:{}w"), ("pipe", "epoll:{}w")]))
def test_a_writer_waits_for_the_reader(spawn, home, who, kind, wait):
    reading, writing, name = pipe_of(kind, home)
    reader = start(spawn, who, "sleep", reading)
    answer = look(who, start(spawn, who, wait, writing))
    assert_behind(answer, "peer", name, reader)
    assert "room to write" in first(answer)["text"]


@pytest.mark.parametrize("who, mode", cases([], ["w", "r"]))
def test_opening_a_fifo_waits_for_nobody_in_particular(spawn, home, who, mode):
    os.mkfifo(home / "fifo")
    os.chmod(home / "fifo", 0o666)
    assert_nobody_named(look(who, start(spawn, who, f"open:{mode}:{home}/fifo")), "peer",
                        home / "fifo")


@pytest.mark.parametrize("who", cases([()]))
def test_the_shell_that_passed_a_pipe_on_is_not_named(spawn, who):
    shell = spawn(*who, "sh", "-c", f"({PEERS} sleep; true) | cat")
    reader, writer = named(shell.pid, "cat"), named(shell.pid, "peers")
    for pid in shell.pid, reader, writer:
        until_resting(pid)
    assert_behind(look(who, reader), "peer", os.readlink(f"/proc/{reader}/fd/0"), writer)


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_pipe_that_only_wakes_its_own_process_is_idle(spawn, who):
    reading, writing = os.pipe()
    start(spawn, who, "sleep", os.dup(writing))
    assert_idle(look(who, start(spawn, who, "poll:{},{}", reading, os.eventfd(0), writing)))


@pytest.mark.parametrize("who", cases([()]))
def test_a_workers_line_to_its_parent_is_idle(spawn, who):
    reading, writing, event = *os.pipe(), os.eventfd(0)
    parent = spawn(*who, "bash", "-c", f"{PEERS} epoll:{reading},{event} {writing}>&- & "
                   "exec sleep 1000", pass_fds=[reading, writing, event])
    for fd in reading, writing, event:
        os.close(fd)
    worker = named(parent.pid, "peers")
    named(parent.pid, "sleep")
    until_resting(worker)
    assert_idle(look(who, worker))


@pytest.mark.parametrize("who, side", cases([], ["socket-in", "socket-out", "pipe-in", "pipe-out"]))
def test_splice_waits_for_the_side_that_holds_it_up(spawn, home, who, side):
    near, far, socket_name = connection("tcp", home)
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    reading, writing, pipe_name = pipe_of("pipe", home)
    from_socket = side in ("socket-in", "pipe-out")
    server = start(spawn, who, "fill:{}" if side == "pipe-out" else "sleep", far)
    piped = start(spawn, who, "fill:{}" if side == "socket-out" else "sleep",
                  reading if from_socket else writing)
    ends = (near, writing) if from_socket else (reading, near)
    copier = start(spawn, who, "splice:{}:{}", *ends)
    assert_behind(look(who, copier), "peer",
                  *((socket_name, server) if "socket" in side else (pipe_name, piped)))


@pytest.mark.parametrize("who", cases([], [()]))
def test_sendfile_waits_for_room(spawn, home, who):
    near, far, name = connection("unix", home)
    (home / "file").write_bytes(bytes(1 << 16))
    reader = start(spawn, who, "sleep", far)
    sender = start(spawn, who, "sendfile:{}:{}", os.open(home / "file", os.O_RDONLY), near)
    assert_behind(look(who, sender), "peer", name, reader)


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_terminals_reader_is_idle_and_its_writer_waits(spawn, who):
    other_master, other_slave = pty.openpty()
    start(spawn, who, "sleep", other_master, other_slave)
    master, slave = pty.openpty()
    name = os.ttyname(slave)
    emulator = start(spawn, who, "sleep", master)
    answer = look(who, start(spawn, who, "read:{}", os.dup(slave)))
    assert_idle(answer)
    assert first(answer)["object"] == name
    assert_behind(look(who, start(spawn, who, "fill:{}", slave)), "peer", name, emulator)


@pytest.mark.parametrize("who, wait, kind", cases(
    [], [("read:{}", "idle"), ("timer", "sleep"), ("epoll:{}", "idle"), ("poll:", "idle")]))
def test_events_and_timers(spawn, who, wait, kind):
    assert kinds(first(look(who, start(spawn, who, wait, os.eventfd(0))))) == [kind]


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_pidfd_leads_to_its_process(spawn, who):
    awaited = start(spawn, who, "sleep")
    finding = first(look(who, start(spawn, who, "poll:{}", os.pidfd_open(awaited.pid))))
    assert kinds(finding) == ["peer", "sleep"] and root_of(finding)["pid"] == awaited.pid


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_pidfd_leads_to_a_child(spawn, who):
    script = ("import os, select, time; child = os.fork() or time.sleep(1000);"
              "print(child, flush=True); select.select([os.pidfd_open(child)], [], [])")
    parent = spawn(*who, sys.executable, "-c", script)
    child = int(parent.stdout.readline())
    for pid in parent.pid, child:
        until_resting(pid)
    assert_behind(look(who, parent), "child", child, child)


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_descriptor_that_is_reused_leads_to_its_new_peer(spawn, home, who):
    old, old_writing, old_name = pipe_of("pipe", home)
    new, new_writing, new_name = pipe_of("pipe", home)
    writers = [start(spawn, who, "sleep", end) for end in (os.dup(old_writing), new_writing)]
    reader = spawn(*who, PEERS, f"read:{old}", f"move:{new}:{old}", f"read:{old}",
                   pass_fds=[old, new])
    until_resting(reader.pid)
    began = time.monotonic()
    watcher = spawn(*who, PMTOP, "why", "-j", "--duration", 600, reader.pid)
    let_sample(watcher, 10)
    os.write(old_writing, b"?")
    until_resting(reader.pid)
    # Waits on one descriptor are one finding, which tells of the longer.
    time.sleep(2 * (time.monotonic() - began))
    answer = last_answer(watcher)
    for fd in old, old_writing, new:
        os.close(fd)
    found = {finding["object"]: root_of(finding)["pid"] for finding in answer["findings"]
             if finding["kind"] == "peer"}
    assert found.pop(new_name) == writers[1].pid
    assert found in ({}, {old_name: writers[0].pid})


def opened(path):
    return os.open(path, os.O_RDWR | os.O_CREAT)


@pytest.mark.parametrize("who, held, wanted, doing", cases(
    [("flock:{}:w", "flock:{}:r", "sleep"), ("posix:{}:w:10:10", "lockf:{}:19:5", "stop"),
     ("ofd:{}:r:10:10", "ofd:{}:w:15:-3", "sleep")],
    [("flock:{}:r", "flock:{}:w", "spin"), ("ofd:{}:w:10:10", "posix:{}:r:10:1", "stop"),
     ("posix:{}:r:10:10", "ofd:{}:w:12:1", "sleep")]))
def test_a_file_lock_leads_to_its_holder(spawn, home, who, held, wanted, doing):
    """The others have the file open, or locked in ways that don't conflict."""
    path = home / "a\x1b[2J\nb"
    for script in ["sleep", "posix:{}:w:0:10 sleep", "ofd:{}:w:24:0 sleep",
                   ("posix:{}:w:10:10" if "flock" in held else "flock:{}:w") + " sleep"]:
        start(spawn, who, script, opened(path))
    holder = start(spawn, who, f"{held} {doing}", opened(path))
    answer = look(who, start(spawn, who, wanted, opened(path)))
    assert_behind(answer, "lock", home / "a?[2J?b", holder, doing)


@pytest.mark.parametrize("start_of_name", ["", "a"])
def test_a_sentence_that_is_cut_within_a_character_stays_in_the_json(spawn, home, start_of_name):
    """With one of the two, at least, the cut is not between characters."""
    path = home.joinpath(start_of_name + "\u20ac", *["\u20ac" * 80] * 8)
    path.parent.mkdir(parents=True)
    holder = start(spawn, [], "flock:{}:w sleep", opened(path))
    assert_behind(look([], start(spawn, [], "flock:{}:w", opened(path))), "lock", path, holder)


@pytest.mark.parametrize("who", cases([()]))
def test_a_flock_outlives_the_process_that_took_it(spawn, home, who):
    taker = start(spawn, who, "flock:{}:w leave sleep", opened(home / "lock"))
    heir = int(taker.stdout.readline())
    taker.wait()
    until_resting(heir)
    assert_behind(look(who, start(spawn, who, "flock:{}:w", opened(home / "lock"))), "lock",
                  home / "lock", heir)


@pytest.mark.parametrize("who, kind", cases([], ["ofd", "posix"]))
def test_an_upgrade_waits_for_the_other_reader(spawn, home, who, kind):
    own = opened(home / "lock")
    start(spawn, who, "sleep", own, keep=True)
    other = start(spawn, who, kind + ":{}:r:0:0 sleep", opened(home / "lock"))
    waiter = start(spawn, who, f"{kind}:{{0}}:r:0:0 {kind}:{{0}}:w:0:0", own)
    assert_behind(look(who, waiter), "lock", home / "lock", other)


@pytest.mark.parametrize("who", cases([], [()]))
def test_file_locks_can_deadlock(spawn, home, who):
    both = []
    for mine, other in "ab", "ba":
        fds = [opened(home / mine), opened(home / other)]
        both.append(spawn(*who, PEERS, f"flock:{fds[0]}:w", "ready", "read:0", f"flock:{fds[1]}:w",
                          pass_fds=fds, stdin=subprocess.PIPE, ready=True))
        for fd in fds:
            os.close(fd)
    for process in both:
        print(file=process.stdin, flush=True)
    for process in both:
        until_resting(process.pid)
    finding = first(look(who, both[0]))
    assert finding["kind"] == "deadlock"
    assert both[1].pid in [step["pid"] for step in finding["chain"]]


@needs_root
@pytest.mark.parametrize("lock", ["flock:{}:w", "posix:{}:w:0:0"])
def test_another_users_lock_is_named_only_on_evidence(spawn, home, lock):
    holder = start(spawn, [], lock + " sleep", opened(home / "lock"))
    finding = first(look(AS_USER, start(spawn, AS_USER, lock, opened(home / "lock"))))
    assert (finding["kind"], finding["object"]) == ("lock", str(home / "lock"))
    assert [step["pid"] for step in finding.get("chain", [])] == [holder.pid] * ("posix" in lock)


@pytest.mark.quiet
@pytest.mark.parametrize("who, call", cases([], ["fsync", "fdatasync", "sync_file_range", "msync"]))
def test_a_wait_for_the_disk_names_the_file(spawn, home, who, call):
    if run(["stat", "-fc%T", home]).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the folder for temporary files is on no disk")
    answer = look(who, start(spawn, who, call + ":{}", opened(home / "log")), duration=0.5)
    assert str(home / "log") in [finding.get("object") for finding in answer["findings"]
                                 if finding["kind"] == "disk"], answer
