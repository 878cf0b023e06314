"""Fixtures that every level of test shares."""
import contextlib
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile

import pytest

from support import common

pytest.register_assert_rewrite("support.scripted", "support.terminal", "support.guest",
                               "support.cgroups", "support.sampling", "support.x86",
                               "support.stalls")
pytest_plugins = ["support.lanes"]


def is_worker(config):
    return hasattr(config, "workerinput")


def pytest_configure(config):
    # A shell's background job ignores SIGINT, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if is_worker(config):
        return
    # The programs are copied to where the ordinary user can run them.
    common.PUBLIC.mkdir(mode=0o755)
    config.add_cleanup(lambda: shutil.rmtree(common.PUBLIC))
    for program in [common.BUILD / "pmtop", *common.BIN.glob("*")]:
        shutil.copy(program, common.PUBLIC)


@pytest.fixture(autouse=True)
def environment(monkeypatch, home):
    """Keeps the user's own configuration, locale and debuginfod servers out."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


def other_processes():
    return {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1, os.getpid()}


@pytest.fixture(autouse=True)
def empty_namespace():
    """Ends a test's orphans, so that the next test has the PID namespace to itself."""
    def all_ended():
        orphans = other_processes()
        for pid in orphans:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        return not orphans

    yield
    if common.PRIVATE and os.getppid() == 1:
        common.until(all_ended)


@pytest.fixture
def home():
    """A folder that the ordinary user may write too."""
    with tempfile.TemporaryDirectory(prefix="pmtop-") as path:
        os.chmod(path, 0o777)
        yield pathlib.Path(path)


@pytest.fixture
def spawn():
    """Starts processes, and ends them after the test."""
    started = []

    def start(*command, ready=False, **options):
        options.setdefault("stdout", subprocess.PIPE)
        process = subprocess.Popen([str(word) for word in command], text=True, **options)
        started.append(process)
        if ready:
            assert process.stdout.readline() == "ready\n"
        return process

    yield start
    for process in reversed(started):
        process.kill()
        process.wait()


def pytest_terminal_summary(terminalreporter, config):
    if is_worker(config):
        return
    counts = [sum(len(terminalreporter.stats.get(kind, [])) for kind in kinds)
              for kinds in (["passed"], ["failed", "error"], ["skipped"])]
    with open(os.environ.get("PMTOP_TEST_COUNTS", os.devnull), "a") as file:
        print(*counts, file=file)
