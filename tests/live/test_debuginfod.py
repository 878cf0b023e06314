"""Debug files from a server: only when asked for, and at no cost but those names if it fails."""
import json
import os
import re
import shutil
import signal
import socket

import pytest

from support.common import (AS_USER, PMTOP, SANITIZED, USER_ID, mounted, need, needs_paranoid_2,
                            needs_perf, needs_root, pmtop, run, until)
from support.debuginfod import (build_id_of, build_stripped, built_fixture, fetchers,  # noqa: F401
                                needs_debuginfod, program_fixture, server_fixture)
from support.sampling import finish_sampling, start_sampling, until_it_has_run
from support.terminal import ESCAPE, Terminal

pytestmark = [needs_perf, needs_debuginfod]

HOT = "three_quarters"
MILLISECONDS = 60


def profile_of(program, *flags, prefix=()):
    (profile,) = pmtop("--profile", "-e", "cpu-clock:u", "-F", 3001, *flags, "--", program.path,
                       MILLISECONDS, prefix=prefix)
    return profile


def names_in(profile):
    return {function["symbol"] for function in profile["functions"]}


def note_of(profile):
    """Checks that only the names are missing."""
    assert HOT not in names_in(profile)
    assert any(f["object"].endswith("stripped") for f in profile["functions"] if f["object"])
    (note,) = [note for note in profile["notes"] if "debug file" in note and "stripped" in note]
    return note


@pytest.mark.parametrize("prefix", [
    pytest.param([], marks=pytest.mark.slow), pytest.param(AS_USER, marks=needs_paranoid_2),
], ids=["self", "user"])
def test_a_server_gives_names_and_lines_and_then_the_cache_does(server, program, prefix):
    server.answers[program.id] = program.content
    for _ in range(2):
        profile = profile_of(program, "--debuginfod", "--lines", prefix=prefix)
        (hot,) = [function for function in profile["functions"] if function["symbol"] == HOT]
        assert any(line["file"].endswith("fetched.c") for line in hot["lines"] if line["file"])
        assert not [name for name in names_in(profile) if name.startswith("stripped+")]
        assert server.asked.count(program.id) == 1


def test_nothing_connects_unless_it_is_asked_for(server, program, home):
    server.answers[program.id] = program.content
    profile = profile_of(program, "-g", "--lines")
    assert HOT not in names_in(profile) and "--debuginfod" in " ".join(profile["notes"])
    run([PMTOP, "why", "--", program.path, MILLISECONDS])
    assert "no use for --debuginfod" in run([PMTOP, "why", "--debuginfod", 1], status=2).stderr
    (home / "pmtop").mkdir()
    (home / "pmtop/pmtop.conf").write_text("[settings]\ndebuginfod = yes\n")
    run([PMTOP, "why", "--", program.path, MILLISECONDS])
    assert server.url in run([PMTOP, "doctor"]).stdout
    assert not server.connections and not server.cache.exists()
    assert HOT in names_in(profile_of(program)) and server.connections


@pytest.mark.slow
def test_only_hot_objects_are_asked_for(server, program, home):
    cold = build_stripped(home, "cold", "-O1")
    server.answers[program.id] = program.content
    script = f"{program.path} 600; {cold.path} 1"
    (profile,) = pmtop("--profile", "--debuginfod", "-e", "cpu-clock", "-F", 3001, "--", "sh", "-c",
                       script)
    assert HOT in names_in(profile) and cold.id not in server.asked


@pytest.mark.slow
def test_the_part_that_dwz_has_moved_is_fetched_too(server, home):
    need("dwz")
    one, other = build_stripped(home, "one"), build_stripped(home, "other", "-Wl,-z,now")
    shared = home / "served/shared.debug"
    run(["dwz", "-m", shared, "-M", "/nonexistent/shared.debug", one.debug, other.debug])
    assert b"inlined_loop" not in one.debug.read_bytes()
    server.answers = {one.id: one.debug.read_bytes(), build_id_of(shared): shared.read_bytes()}
    assert {HOT, "inlined_loop"} <= names_in(profile_of(one, "--debuginfod", "-g"))

    shutil.rmtree(server.cache)
    del server.answers[build_id_of(shared)]
    profile = profile_of(one, "--debuginfod", "-g")
    assert HOT in names_in(profile)
    assert "dwz file was fetched for one: no server has it" in " ".join(profile["notes"])


def endless(handler):
    handler.begin()
    for _ in range(1000):
        handler.wfile.write(bytes(65536))


@pytest.mark.parametrize("answer, cause", [
    (lambda program: program.content.replace(bytes.fromhex(program.id), bytes(20)), "wrong"),
    *(pytest.param(*case, marks=pytest.mark.slow) for case in [
        (lambda _: None, "no server has it"),
        (lambda program: program.content[:-2000], "damaged"),
        (lambda program: program.path.read_bytes(), "wrong"),
        (lambda _: b"<html>Please log in</html>", "wrong"),
        (lambda _: endless, "DEBUGINFOD_MAXSIZE")]),
], ids=["another build", "unknown", "cut short", "stripped", "no ELF", "endless"])
def test_a_bad_answer_costs_only_names_and_is_not_kept(server, program, monkeypatch, answer, cause):
    monkeypatch.setenv("DEBUGINFOD_MAXSIZE", "1000000")
    server.answers[program.id] = answer(program)
    assert cause in note_of(profile_of(program, "--debuginfod"))
    assert program.id in server.asked and not server.cached()


@pytest.mark.slow
def test_a_huge_file_is_refused_by_its_announced_size(server, program):
    def huge(handler):
        handler.begin(3 << 30)
        handler.wfile.write(program.content)
        server.released.wait()

    server.answers[program.id] = huge
    assert "over 2 GiB" in note_of(profile_of(program, "--debuginfod")) and not server.cached()


@pytest.mark.slow
def test_a_bad_file_in_the_cache_is_replaced(server, program):
    (server.cache / program.id).mkdir(parents=True)
    (server.cache / program.id / "debuginfo").write_text("left by another program")
    server.answers[program.id] = program.content
    assert HOT in names_in(profile_of(program, "--debuginfod"))


def test_no_server_costs_only_names(server, program, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://me:secret@{address}")
        note = note_of(profile_of(program, "--debuginfod"))
    assert f"cannot reach http://{address}: Connection refused" in note
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert "set DEBUGINFOD_URLS" in note_of(profile_of(program, "--debuginfod"))
    assert "NO  debuginfod" in run([PMTOP, "doctor"]).stdout


@needs_root
@pytest.mark.slow
def test_a_missing_library_costs_only_its_feature(server, program):
    libraries = re.findall(r"=> (\S*/lib(?:debuginfod|capstone)\.so\.\d+)$",
                           run(["/sbin/ldconfig", "-p"]).stdout, re.M)
    without = mounted("; ".join(f"mount --bind /dev/null {path}" for path in libraries))
    assert "libdebuginfod is not installed" in note_of(
        profile_of(program, "--debuginfod", prefix=without))
    text = run([*without, PMTOP, "doctor"]).stdout
    assert re.search(r"^NO  debuginfod +libdebuginfod is not installed.*\n +fix", text, re.M)
    assert re.search(r"^NO  assembly .*capstone.*\n +fix", text, re.M)


def test_a_printed_profile_waits_only_so_long(server, program, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_MAXTIME", "1")
    server.answers[program.id] = server.stalling(program.content)
    assert "too slow" in note_of(profile_of(program, "--debuginfod"))
    until(lambda: not fetchers() and not server.cached())


@pytest.mark.slow
def test_ctrl_c_ends_the_wait_and_prints_the_profile(server, program, monkeypatch, home):
    monkeypatch.setenv("DEBUGINFOD_MAXTIME", "1000")
    server.answers[program.id] = server.stalling(program.content)
    with Terminal(PMTOP, "--profile", "--debuginfod", "-j", "-o", home / "out", "--", program.path,
                  MILLISECONDS, width=120) as terminal:
        terminal.wait(" bytes; Ctrl-C")
        assert terminal.send("\x03").finish() == 0 and "fetching" not in terminal.text
    assert "told to end" in note_of(json.loads((home / "out").read_text()))
    until(lambda: not fetchers() and not server.cached())
    server.answers[program.id] = program.content
    assert HOT in names_in(profile_of(program, "--debuginfod"))


def start_stalled(server, program, spawn, *command, target=()):
    """Returns pmtop, once half of the file is in the cache."""
    server.answers[program.id] = server.stalling(program.content)
    work = spawn(*target, program.path, 0, ready=True)
    process = start_sampling(spawn, *command, "--profile", "--debuginfod", "-j", "-p", work.pid)
    until(server.cached)
    return process, work


def test_a_signal_ends_the_profile_whatever_the_server_does(server, program, spawn, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_MAXTIME", "1000")
    process, _ = start_stalled(server, program, spawn, PMTOP)
    assert "told to end" in note_of(json.loads(finish_sampling(process)))


@pytest.mark.slow
def test_the_fetch_ends_with_a_killed_pmtop(server, program, spawn):
    process, _ = start_stalled(server, program, spawn, PMTOP)
    process.send_signal(signal.SIGKILL)
    until(lambda: not fetchers() and not server.cached())


@pytest.mark.slow
def test_a_recording_goes_on_while_the_server_stalls(server, program, home, monkeypatch, spawn):
    monkeypatch.setenv("DEBUGINFOD_MAXTIME", "1000")
    recording = home / "recording"
    process, _ = start_stalled(server, program, spawn, PMTOP, "-d", 0.05, "-w", recording)
    for _ in range(3):
        size = recording.stat().st_size
        until(lambda: recording.stat().st_size > size)
    server.released.set()
    until(lambda: HOT in run([PMTOP, "-b", "-r", recording], status=None).stdout, pause=0.2)
    assert "lack its names" in " ".join(json.loads(finish_sampling(process))["notes"])


def check_fetcher(server, process, work, uid):
    """Whoever runs it, it has no capability, and all that it leaves is one user's."""
    for status in until(fetchers):
        assert set(status["Uid"].split()) == {str(uid)} and status["NoNewPrivs"] == "1"
        assert not any(int(status[key], 16) for key in ("CapPrm", "CapEff", "CapInh", "CapAmb"))
    until_it_has_run(work.pid, 0.03)
    server.released.set()
    work.kill()
    assert HOT in names_in(json.loads(process.stdout.read()))
    assert {path.stat().st_uid for path in [server.cache, *server.cache.rglob("*")]} == {uid}


@needs_root
@pytest.mark.slow
def test_root_fetches_without_capabilities_for_another_users_process(server, program, spawn):
    check_fetcher(server, *start_stalled(server, program, spawn, PMTOP, target=AS_USER), 0)


@needs_root
def test_root_leaves_none_of_its_files_in_a_users_home(server, program, spawn, home, monkeypatch):
    (home / "user").mkdir()
    os.chown(home / "user", USER_ID, USER_ID)
    monkeypatch.setenv("HOME", str(home / "user"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("DEBUGINFOD_CACHE_PATH")
    server.cache = home / "user/.cache/debuginfod_client"
    check_fetcher(server, *start_stalled(server, program, spawn, PMTOP), USER_ID)


@needs_paranoid_2
@pytest.mark.skipif(SANITIZED, reason="the leak checker can't trace such a program")
@pytest.mark.slow
def test_file_capabilities_are_not_used_to_fetch(server, program, spawn, home, monkeypatch):
    need("setcap")
    capable = shutil.copy(PMTOP, home / "capable")
    run(["setcap", "cap_perfmon,cap_sys_ptrace,cap_dac_override=ep", capable])
    server.answers[program.id] = server.stalling(program.content)
    work = spawn(*AS_USER, program.path, 0, ready=True)
    command = [*AS_USER, capable, "--profile", "--debuginfod", "-j"]
    process = spawn(*command, "-p", work.pid)
    until(server.cached)
    check_fetcher(server, process, work, USER_ID)

    (home / "closed").mkdir(mode=0o755)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(home / "closed"))
    profile = json.loads(run([*command, "--", program.path, MILLISECONDS]).stdout)
    assert "cache can't be written" in note_of(profile) and not any((home / "closed").iterdir())


@pytest.mark.slow
def test_the_key_asks_first_and_its_answer_is_for_one_profile(server, program, spawn, home):
    server.answers[program.id] = server.stalling(program.content)
    work = spawn(program.path, 0, ready=True)
    with Terminal(PMTOP, "-d", 0.1, "-p", work.pid, width=100) as terminal:
        terminal.wait(" stripped")
        terminal.send("p").wait("--debuginfod")
        terminal.send("F").wait("[y/N]")
        assert server.url in terminal.text
        terminal.send("n")
        samples = terminal.samples()
        terminal.wait(lambda: terminal.samples() > samples + 300)
        assert not server.connections

        terminal.send("Fy").wait(" bytes")
        samples = terminal.samples()
        terminal.wait(lambda: terminal.samples() > samples)
        server.released.set()
        terminal.wait(HOT)
        terminal.wait(lambda: "fetching" not in terminal.text and "stripped+" not in terminal.text)

        terminal.send(ESCAPE).wait("COMMAND")
        terminal.send("W").wait(lambda: (home / "pmtop/pmtop.conf").exists())
        assert "debuginfod" not in (home / "pmtop/pmtop.conf").read_text()
        terminal.send("p").wait("--debuginfod")
        terminal.send("F").wait("[y/N]")


@pytest.mark.parametrize("before", ["", "debuginfod = no\n", "debuginfod = yes\n"])
@pytest.mark.slow
def test_saving_leaves_the_setting_as_the_user_wrote_it(server, home, before):
    config = home / "pmtop.conf"
    config.write_text(f"[settings]\n{before}")
    with Terminal(PMTOP, "--config", config, "--debuginfod", "-p", os.getpid()) as terminal:
        terminal.wait("COMMAND")
        terminal.send("W").wait(lambda: "interval" in config.read_text())
    assert "".join(line for line in config.open() if "debuginfod" in line) == before


@pytest.mark.slow
def test_q_quits_whatever_the_server_does(server, program, spawn):
    server.answers[program.id] = server.stalling(program.content)
    work = spawn(program.path, 0, ready=True)
    with Terminal(PMTOP, "--debuginfod", "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" stripped")
        terminal.send("p").wait(server.cached)
        assert terminal.send("q").finish() == 0
    until(lambda: not fetchers() and not server.cached())
