"""The command line of pmtop why, and what it prints. The other test_why files plant causes."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from support.common import PMTOP, WORK, lines_of, needs_private, open_files, pmtop, run, until
from support.terminal import Terminal

BRIEFLY = ["--duration", "0.3"]


def why(*arguments, **options):
    return run([PMTOP, "why", *arguments], **options)


@pytest.fixture
def sleeper(spawn, home):
    def start(name):
        if not (home / name).exists():
            shutil.copy(shutil.which("sleep"), home / name)
        process = spawn(home / name, 100)
        until(lambda: "nanosleep" in open(f"/proc/{process.pid}/wchan").read())
        return process
    return start


@needs_private
@pytest.mark.parametrize("name", ["napper", "a nap", "a-name-of-more-than-15-bytes", "7z"])
def test_a_name_stands_for_the_processes_of_exactly_that_name(sleeper, name):
    first, _, _ = sleeper(name), sleeper(name), sleeper("napper2")
    sleeper("a-name-of-more-than-you-think")
    (answer,) = lines_of(why("-j", *BRIEFLY, name).stdout)
    assert (answer["type"], answer["schema"], answer["pid"], answer["processes"]) == (
        "why", 1, first.pid, 2)
    assert [(found["kind"], found["threads"]) for found in answer["findings"]] == [("sleep", 2)]


@needs_private
@pytest.mark.parametrize("words, status, cause", [
    ([], 2, "why needs a process"), (["Napp"], 1, "did you mean 'napper'?"),
    (["make"], 1, "put -- before it"), (["4000000"], 1, "no running process has PID"),
    (["1", "--", "true"], 125, "not both"), (["1", "-n", "3"], 2, "use --duration"),
    (["1", "--format", "csv"], 2, "use table or json"), (["0"], 2, "is no PID"),
    (["--", "no-such-program"], 127, "no-such-program")])
def test_a_mistake_is_named_with_its_remedy(sleeper, words, status, cause):
    sleeper("napper")
    assert cause in why(*words, status=status).stderr


def test_a_command_keeps_its_status_and_stays_out_of_the_json():
    done = why("-j", "--", "sh", "-c", "echo own; sleep 0.3; exit 3", status=3)
    (answer,) = lines_of(done.stdout)
    assert done.stderr == "own\n" and (answer["exited"], answer["exit_status"]) == (True, 3)


def test_a_command_outlives_the_duration(home):
    os.mkfifo(home / "go")
    with subprocess.Popen([PMTOP, "why", "-j", *BRIEFLY, "--", "cat", home / "go"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        (answer,) = lines_of(watcher.stdout.readline())
        (home / "go").write_text("went on")
        assert watcher.stderr.read() == "went on"
    assert (watcher.returncode, answer["exited"]) == (0, False)


def test_ctrl_c_ends_the_watch_and_prints_the_answer(spawn, sleeper):
    watcher = spawn(PMTOP, "why", "--duration", "1h", sleeper("napper").pid)
    until(lambda: any("signalfd" in name for name in open_files(watcher.pid)))
    watcher.send_signal(signal.SIGINT)
    assert "sleeps on a timer" in watcher.stdout.read() and watcher.wait() == 0


def test_a_name_stays_text(sleeper):
    done = why(*BRIEFLY, sleeper("a\x1b[2Jb\nc").pid)
    assert done.stdout.startswith("a?[2Jb?c (")


def test_lines_are_broken_at_a_terminals_edge(sleeper):
    with Terminal("sh", "-c", f"{PMTOP} why --duration 0.3 {sleeper('napper').pid}; echo end; cat",
                  width=24) as terminal:
        terminal.wait("end")
        assert re.search(r"^100%  sleeps on a timer", "\n".join(terminal.lines), re.M)
        assert {"timer", "timer,"} & set(" ".join(terminal.lines).split())


def test_a_profile_and_a_screen_end_with_the_duration(spawn):
    worker = spawn(WORK, "spin", ready=True)
    (profile,) = pmtop("--profile", "--duration", 0.3, "-p", worker.pid)
    assert profile["seconds"] >= 0.29
    with Terminal(PMTOP, "--duration", 0.5, "-p", worker.pid) as terminal:
        assert terminal.finish() == 0
