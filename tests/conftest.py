"""Fixtures that every level of test shares."""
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


def pytest_configure():
    """A shell's background job ignores SIGINT, and the programs under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def environment(monkeypatch, home):
    """Keeps the user's own configuration and locale out."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def home():
    """A folder that the ordinary user may write too."""
    with tempfile.TemporaryDirectory(prefix="pmtop-") as path:
        os.chmod(path, 0o777)
        yield pathlib.Path(path)


@pytest.fixture(scope="session", autouse=True)
def public_programs():
    """Copies the programs to where the ordinary user can run them."""
    common.PUBLIC.mkdir(mode=0o755)
    for program in [common.BUILD / "pmtop", *common.BIN.glob("*")]:
        shutil.copy(program, common.PUBLIC)
    yield
    shutil.rmtree(common.PUBLIC)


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


def pytest_terminal_summary(terminalreporter):
    counts = [sum(len(terminalreporter.stats.get(kind, [])) for kind in kinds)
              for kinds in (["passed"], ["failed", "error"], ["skipped"])]
    with open(os.environ.get("PMTOP_TEST_COUNTS", os.devnull), "a") as file:
        print(*counts, file=file)
