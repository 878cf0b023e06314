"""Makes each system call fail in turn. The scripted kernel aborts on a leaked event."""
import errno

import pytest

from support.common import SANITIZED, lines_of
from support.scripted import Kernel

RATES = {"cycles": 2e9, "instructions": 3e9, "branches": 1e8, "page-faults": 1e5}
CAUSES = [errno.EIO, errno.EMFILE, errno.EACCES, errno.EINTR, errno.ENOMEM]
COUNTING = ["-n3", "-e", "cycles,instructions,branches,page-faults,cs"]


def check_row(row, seconds):
    """Both tasks run all the time, so every figure is known."""
    assert row["cpu_percent"] in (None, pytest.approx(100, rel=0.01))
    for event, cell in row["events"].items():
        truth = RATES.get(event, 100 * (cell.get("source") == "proc")) * seconds
        if cell["status"] != "ok":
            assert cell["count"] is None and cell["reason"]
        elif row["partial"] or cell.get("approximate"):
            assert cell["count"] <= 1.01 * truth + 1
        else:
            assert cell["count"] == pytest.approx(truth, rel=0.01, abs=1)
    assert row["metrics"]["ipc"]["value"] in (None, pytest.approx(1.5, rel=0.01))


@pytest.mark.slow
@pytest.mark.parametrize("uid, flags", [
    (0, COUNTING), (7, COUNTING), (0, [*COUNTING, "-H"]),
    (0, ["--profile", "-n1", "-d", 0.05, "-p", 10, "-e", "cycles"]),
], ids=["root", "user", "threads", "profile"])
def test_a_failed_call_causes_no_crash_leak_or_wrong_number(tmp_path, uid, flags):
    kernel = Kernel(tmp_path, counters=2, uid=uid)
    kernel.task(10, rates=RATES, uid=uid).task(11, rates=RATES, uid=uid)
    calls = int(kernel.run("-j", *flags, more=["report-calls 1"]).stderr.split("calls=")[1])
    outcomes = set()
    for call in range(1, calls + 1):
        for cause in [CAUSES[call % len(CAUSES)]] if SANITIZED else CAUSES[:3]:
            done = kernel.run("-j", *flags, more=[f"fail-call {call} {cause}"], status=None)
            assert done.returncode == 0 or (done.returncode == 1 and "; " in done.stderr), (
                call, done.stderr)
            assert "Sanitizer" not in done.stderr
            outcomes.add(done.stdout)
            for line in lines_of(done.stdout):
                for row in line.get("rows", []):
                    try:
                        check_row(row, line["seconds"])
                    except AssertionError as failure:
                        raise AssertionError(f"call {call}, errno {cause}: {row}") from failure
    assert len(outcomes) > 3, "the faults must reach pmtop"
