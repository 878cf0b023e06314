"""Runs the cmocka programs."""
import pytest

from support.assembly import needs_capstone
from support.common import BIN, run


@pytest.mark.parametrize("name", [
    "model", "properties", "ring", "profile", "statistics", "history", "contract",
    "contract-scripted", "total", "answer", pytest.param("disassembly", marks=needs_capstone)])
def test_program(name):
    done = run([BIN / name])
    if "SKIPPED" in done.stdout + done.stderr:
        pytest.skip("perf_event is forbidden to this user")
    assert "PASSED" in done.stderr
