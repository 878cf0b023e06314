"""A pmtop with file capabilities counts for its caller, and does nothing else for them."""
import shutil

import pytest

from support.common import (AS_USER, PMTOP, SANITIZED, WORK, built_with, lines_of, need,
                            needs_paranoid_2, run)

pytestmark = [needs_paranoid_2,
              pytest.mark.skipif(SANITIZED, reason="the leak checker can't trace such a program")]


@pytest.fixture
def capable(home):
    need("setcap")
    shutil.copy(PMTOP, home)
    run(["setcap", "cap_perfmon,cap_bpf,cap_sys_ptrace,cap_dac_override=ep", home / "pmtop"])
    return [*AS_USER, home / "pmtop"]


def test_it_counts_other_users_and_the_kernel(capable, spawn):
    work = spawn(WORK, "naps", 1000, 1, ready=True)
    for flags in [], *[["-a"]] * built_with("BPF"):
        (interval,) = lines_of(run([*capable, *flags, "-j", "-n1", "-d", 0.2, "-e", "cs", "-p",
                                    work.pid]).stdout)
        cell = interval["rows"][0]["events"]["cs"]
        assert (cell["status"], cell["source"]) == ("ok", "perf") and cell["count"] > 10


def test_a_command_gets_no_capability(capable):
    text = run([*capable, "--", "grep", "^Cap[PEIA]", "/proc/self/status"]).stdout
    assert text.count("\t0000000000000000\n") == 4 and "user+kernel" in text


def test_no_file_is_read_or_written_with_the_capabilities(capable, home):
    secret = home / "closed/secret"
    secret.parent.mkdir(mode=0o755)
    run([PMTOP, "-n1", "-d", 0.05, "-w", secret])
    before = secret.read_bytes()
    for flags in (["-r", secret], ["--config", secret], ["--config", "/proc/1/maps"],
                  ["-o", secret], ["-w", secret, "--append"], ["-w", f"{secret}2"],
                  ["--format", "prometheus", "-o", secret]):
        assert "Permission denied" in run([*capable, "-n1", "-d", 0.05, *flags], status=1).stderr
    assert secret.read_bytes() == before


def test_setuid_is_refused(home):
    shutil.copy(PMTOP, home)
    (home / "pmtop").chmod(0o4755)
    assert "must not be setuid" in run([*AS_USER, home / "pmtop", "-n1"], status=1).stderr
