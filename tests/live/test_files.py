"""Trouble with a file or a reader is survived and told, and root writes only for itself."""
import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from support.common import (PMTOP, USER_ID, WORK, lines_of, mounted, needs_root, pmtop, run, until)
from support.exact import stop
from support.terminal import Terminal

pytestmark = needs_root
QUICK = ["-S", "sched", "-d", 0.05]
PRECIOUS = "# precious\n"


def intervals_in(path):
    return lines_of(run([PMTOP, "-j", "-r", path], status=None).stdout)


def await_more(path, count=3):
    before = len(intervals_in(path))
    until(lambda: len(intervals_in(path)) >= before + count)


def end(process):
    process.terminate()
    errors = process.communicate()[1]
    assert process.returncode == -signal.SIGTERM
    return errors


@pytest.fixture
def small_disk(spawn, home):
    """Starts pmtop in a folder of its own with 1 MiB of space. Returns it, and that folder."""
    def start(*flags):
        process = spawn(*mounted(f"mount -t tmpfs -o size=1m none {home}; cd {home}; echo ready"),
                        PMTOP, *QUICK, *flags, stderr=subprocess.PIPE, ready=True)
        return process, pathlib.Path(f"/proc/{process.pid}/cwd")

    return start


def fill_for_a_while(process, folder):
    run(["sh", "-c", f"cat /dev/zero > {folder}/filler"], status=1)
    assert "No space left" in process.stderr.readline()
    (folder / "filler").unlink()


def test_a_recording_goes_on_after_a_full_disk_and_marks_the_gap(small_disk, home):
    process, folder = small_disk("-w", "r", "-o", "/dev/null")
    await_more(folder / "r")
    fill_for_a_while(process, folder)
    missed = int(process.stderr.readline().split("after a gap of ")[1].split()[0])
    shutil.copy(folder / "r", home / "copy")
    assert "lost: cannot record" in end(process)
    done = run([PMTOP, "-j", "-r", home / "copy"])
    (marked,) = [line for line in lines_of(done.stdout) if "missed_intervals" in line]
    assert marked["missed_intervals"] == missed and "could not be recorded" in marked["notes"][0]
    assert "could not be recorded" in done.stderr


def test_a_run_that_lost_intervals_fails_and_leaves_a_valid_recording(home):
    done = run([*mounted(f"mount -t tmpfs -o size=8k none {home}"), "sh", "-c",
                f"{PMTOP} -j -d 0.05 -n 30 -w {home}/r; echo status $?; {PMTOP} -j -r {home}/r"])
    live, replayed = done.stdout.split("status 1\n")
    assert "No space left" in done.stderr and "skipped" not in done.stderr
    assert len(live.splitlines()) == 30 and live.startswith(replayed.splitlines()[0])


def test_the_exporter_goes_on_after_a_full_disk(small_disk):
    process, folder = small_disk("--format", "prometheus", "-o", "p")
    until((folder / "p").exists)
    process.send_signal(signal.SIGSTOP)  # or the filler could end while a temporary file exists
    run(["sh", "-c", f"rm -f {folder}/p.*.tmp; cat /dev/zero > {folder}/first"], status=1)
    process.send_signal(signal.SIGCONT)
    assert "cannot write p" in process.stderr.readline()
    (folder / "first").unlink()
    until(lambda: "\npmtop_missed_writes_total " in (folder / "p").read_text())
    assert "writing p again" in end(process)


def test_output_beside_a_recording_keeps_whole_lines_through_a_full_disk(small_disk, tmp_path):
    process, folder = small_disk("-j", "-o", "out", "-w", tmp_path / "r")
    await_more(tmp_path / "r")
    fill_for_a_while(process, folder)
    until(lambda: "missed_intervals" in (folder / "out").read_text())
    assert lines_of((folder / "out").read_text().rpartition("\n")[0])
    assert "replay the recording" in end(process)


@pytest.mark.parametrize("trouble, words", [
    ("rm r", "removed or renamed"), ("mv r old", "removed or renamed"), (": > r", "truncated"),
    (": > new; mv new r", "removed or renamed")])
def test_a_recording_goes_on_when_its_file_is_taken(spawn, tmp_path, trouble, words):
    process = spawn(PMTOP, *QUICK, "-w", tmp_path / "r", "-o", "/dev/null", stderr=subprocess.PIPE)
    await_more(tmp_path / "r")
    run(["sh", "-c", trouble], cwd=tmp_path)
    assert words in process.stderr.readline()
    await_more(tmp_path / "r")
    assert not end(process) and not run([PMTOP, "-r", tmp_path / "r"]).stderr


def test_a_recording_follows_its_folder_and_leaves_a_stranger_alone(spawn, tmp_path):
    (tmp_path / "logs").mkdir()
    process = spawn(PMTOP, *QUICK, "-w", tmp_path / "logs/r", "-o", "/dev/null",
                    stderr=subprocess.PIPE)
    await_more(tmp_path / "logs/r")
    (tmp_path / "logs").rename(tmp_path / "moved")
    assert "under its new name" in process.stderr.readline()
    (tmp_path / "other").mkdir()
    (tmp_path / "other/r").write_text(PRECIOUS)
    (tmp_path / "other").rename(tmp_path / "logs")
    await_more(tmp_path / "moved/r")
    assert not end(process) and (tmp_path / "logs/r").read_text() == PRECIOUS


def test_the_exporter_says_when_its_file_was_taken(spawn, tmp_path):
    process = spawn(PMTOP, "-d", 0.3, "--format", "prometheus", "-o", tmp_path / "p",
                    stderr=subprocess.PIPE)
    until((tmp_path / "p").exists)
    subprocess.run(["sleep", "0.05"])
    (tmp_path / "p").unlink()
    assert "removed or replaced" in process.stderr.readline() and (tmp_path / "p").exists()


@pytest.mark.parametrize("path", ["/dev/null", "/dev/stdout"])
def test_the_exporter_writes_to_a_device(path):
    text = run([PMTOP, *QUICK, "-n2", "--format", "prometheus", "-o", path]).stdout
    assert text.count("# HELP pmtop_events_total") == (2 if path == "/dev/stdout" else 0)


@pytest.mark.parametrize("form", ["json", "prometheus"])
def test_output_never_replaces_a_recording(tmp_path, form):
    pmtop(*QUICK, "-n2", "-w", tmp_path / "r")
    for flags in ["-o", "r"], ["-w", "./s", "-o", "s"]:
        assert "holds a recording" in run([PMTOP, *QUICK, "-n1", "--format", form, *flags],
                                          status=1, cwd=tmp_path).stderr
    assert len(intervals_in(tmp_path / "r")) == 2


def test_rotation_never_replaces_the_output(tmp_path):
    done = run([PMTOP, *QUICK, "-j", "-n20", "-w", "r", "--max-size", "4K", "-o", "r.1"],
               cwd=tmp_path)
    assert "rotation would replace it" in done.stderr
    assert lines_of((tmp_path / "r.1").read_text()) == intervals_in(tmp_path / "r")


@pytest.mark.parametrize("trouble", [": > r.1", "echo > r"])
def test_rotation_goes_on_after_a_file_was_emptied(spawn, tmp_path, trouble):
    process = spawn(PMTOP, *QUICK, "-n40", "-w", tmp_path / "r", "--max-size", "4KB", "-o",
                    "/dev/null", stderr=subprocess.PIPE)
    until((tmp_path / "r.1").exists)
    run(["sh", "-c", trouble], cwd=tmp_path)
    assert "max-size" not in process.communicate()[1] and process.returncode == 0


def test_append_goes_on_after_a_torn_header(tmp_path):
    pmtop(*QUICK, "-n1", "-w", tmp_path / "r")
    os.truncate(tmp_path / "r", 50)
    assert pmtop(*QUICK, "-n2", "-w", tmp_path / "r", "--append") == intervals_in(tmp_path / "r")


def test_a_recording_outlasts_output_that_never_works(tmp_path):
    run([PMTOP, *QUICK, "-n5", "-w", tmp_path / "r", "-o", "/dev/full"], status=1)
    assert len(intervals_in(tmp_path / "r")) == 5


def test_a_removed_output_file_is_told_of(spawn, tmp_path):
    process = spawn(PMTOP, *QUICK, "-o", tmp_path / "out", stderr=subprocess.PIPE)
    until((tmp_path / "out").exists)
    (tmp_path / "out").unlink()
    assert "was removed" in process.stderr.readline()


def test_the_screen_keeps_saying_that_recording_fails(tmp_path):
    (tmp_path / "logs").mkdir()
    with Terminal(PMTOP, *QUICK, "-w", tmp_path / "logs/r", width=200) as terminal:
        terminal.wait("COMMAND")
        stop(terminal.process.pid)  # or it could make a new file just before the folder goes
        (tmp_path / "logs").rename(tmp_path / "gone")
        shutil.rmtree(tmp_path / "gone")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.wait("trying again")
        terminal.send("R").wait(lambda: "▲" in terminal.text and "trying again" in terminal.text)


def stop_reading(spawn, *flags, **options):
    """Starts pmtop with a pipe that nobody reads, and enough rows to fill it at once."""
    spawn(WORK, "naps", 10, 200, ready=True)
    return spawn("env", "--default-signal", PMTOP, *QUICK, "-jH", "--idle", *flags, **options)


def is_blocked(process):
    return any("pipe_w" in path.read_text()
               for path in pathlib.Path(f"/proc/{process.pid}/task").glob("*/wchan"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_while_its_reader_is_blocked(spawn, number):
    process = stop_reading(spawn)
    until(lambda: is_blocked(process))
    process.send_signal(number)
    assert process.wait(timeout=30) == -number


def test_sigterm_reaches_the_command_while_the_reader_is_blocked(spawn):
    process = stop_reading(spawn, "--", "sh", "-c", f"exec {WORK} naps 10 200 2>/dev/null >&2")
    until(lambda: is_blocked(process))
    command = int(pathlib.Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    process.terminate()
    assert process.wait(timeout=30) == -signal.SIGTERM
    until(lambda: not os.path.exists(f"/proc/{command}"))


def test_sigterm_ends_the_screen_on_a_stopped_terminal():
    with Terminal(PMTOP, *QUICK) as terminal:
        terminal.wait("COMMAND")
        terminal.send("\x13?").pump(0.3)
        terminal.process.terminate()
        assert terminal.process.wait(timeout=30) == -signal.SIGTERM


@pytest.mark.slow
def test_a_blocked_reader_does_not_stall_a_recording(spawn, tmp_path):
    process = stop_reading(spawn, "-w", tmp_path / "r", "-n", 40)
    until(lambda: len(intervals_in(tmp_path / "r")) == 40, timeout=60, pause=0.5)
    printed = lines_of(process.communicate()[0])
    assert 0 < len(printed) < 40 and process.returncode == 1
    assert printed == intervals_in(tmp_path / "r")[:len(printed)]
    process = stop_reading(spawn, "-w", tmp_path / "s", stderr=subprocess.STDOUT)
    until(lambda: is_blocked(process))
    (tmp_path / "s").unlink()  # which it warns of
    await_more(tmp_path / "s")
    process.terminate()
    assert process.wait(timeout=30) == -signal.SIGTERM


def test_a_signal_that_the_command_survives_does_not_cut_the_output_short(spawn, tmp_path):
    process = stop_reading(spawn, "-w", tmp_path / "r", "--", "sh", "-c",
                           f"trap '' HUP; timeout -s KILL 1 {WORK} naps 10 200 >/dev/null; exit 7",
                           stderr=subprocess.DEVNULL)
    until(lambda: is_blocked(process))
    process.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(timeout=3)
    assert lines_of(process.communicate()[0])[-1]["exit_status"] == 7


def give_away(path):
    os.chown(path, USER_ID, USER_ID, follow_symlinks=False)


def plant(kind, home):
    """Lays another user's trap. Returns the path that root is given, and a file that must last."""
    (home / "secret").mkdir(mode=0o700)
    victim, path = home / "secret/out", home / "out"
    pmtop(*QUICK, "-n1", "-w", victim)
    if kind == "link":
        path.symlink_to(victim)
    elif kind == "folder link":
        path.symlink_to(victim.parent)
    elif kind == "file":
        victim = victim.rename(path)
    elif kind == "pipe":
        os.mkfifo(path)
    give_away(path)
    return path / "out" if kind == "folder link" else path, victim


@pytest.mark.parametrize("kind", ["link", "folder link", "file", "pipe"])
@pytest.mark.parametrize("flags", [["-o"], ["--format", "prometheus", "-o"], ["--append", "-w"]],
                         ids=" ".join)
def test_root_refuses_what_another_user_has_put_in_its_way(home, kind, flags):
    path, victim = plant(kind, home)
    if "-o" in flags:
        victim.write_text(PRECIOUS)
    before = victim.read_bytes()
    assert "another user" in run([PMTOP, *QUICK, "-n1", *flags, path], status=1).stderr
    assert victim.read_bytes() == before


def test_root_makes_no_file_through_another_users_link(home):
    path, victim = plant("folder link", home)
    (home / "dangling").symlink_to(victim.parent / "new")
    give_away(home / "dangling")
    for flags in ["-w", path.parent / "new"], ["-o", home / "dangling"]:
        run([PMTOP, *QUICK, "-n1", *flags], status=1)
    assert list(victim.parent.iterdir()) == [victim]


def test_root_does_not_write_through_a_hard_link_in_a_shared_folder(home):
    (home / "victim").write_text(PRECIOUS)
    os.link(home / "victim", home / "out")
    assert "hard link" in run([PMTOP, *QUICK, "-n1", "-o", home / "out"], status=1).stderr
    assert (home / "victim").read_text() == PRECIOUS


def test_roots_rotation_leaves_another_users_recording_alone(home):
    pmtop(*QUICK, "-n1", "-w", home / "r.1")
    give_away(home / "r.1")
    assert "another user" in run([PMTOP, "-w", home / "r", "--append", "--max-size", "4K"],
                                 status=1).stderr


def test_rotation_does_not_follow_a_folder_that_became_a_link(spawn, home):
    (home / "logs").mkdir()
    (home / "secret").mkdir()
    (home / "secret/r").write_text(PRECIOUS)
    process = spawn(PMTOP, *QUICK, "-w", home / "logs/r", "--max-size", "4K", "-o", "/dev/null",
                    stderr=subprocess.PIPE)
    until((home / "logs/r.1").exists)
    (home / "link").symlink_to("secret")
    give_away(home / "link")
    (home / "logs").rename(home / "moved")
    (home / "link").rename(home / "logs")
    assert "was moved" in process.stderr.readline()
    await_more(home / "moved/r", 6)
    assert [file.read_text() for file in (home / "secret").iterdir()] == [PRECIOUS]


def test_root_makes_new_files_in_a_users_folder_but_saves_no_configuration_there(home):
    give_away(home)
    run([PMTOP, *QUICK, "-n1", "-w", home / "r", "-o", home / "out"])
    assert [(file.stat().st_uid, file.stat().st_mode & 0o77) for file in home.glob("r")] == [(0, 0)]
    with Terminal(PMTOP, width=200) as terminal:
        terminal.wait("COMMAND")
        terminal.send("W").wait("belongs to another user")
    assert not (home / "pmtop").exists()
