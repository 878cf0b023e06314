"""Recordings of the released pmtop replay to known text, byte for byte.

Each data/replay/NAME.zst has a NAME.expected.zst: a JSON object of outputs, keyed by their flags.
They are what the released pmtop printed, except where that was wrong or lacked a mark or unit.
The hybrid recording is of the scripted kernel; the others are of a real one.
"""
import json
import os
import subprocess

import pytest

from support.common import PMTOP, ROOT, SOURCE, need, run

DATA = SOURCE / "tests/data/replay"


@pytest.mark.parametrize("name, outputs", [
    ("per-task", 24), ("threads", 24), ("all-cpus", 24), ("launched", 24), ("hybrid", 24),
    ("waits", 23), ("all-cpus-waits", 23), ("excerpt", 23), ("profile", 9), ("off-cpu", 9)])
def test_every_format_and_kind_of_row(name, outputs):
    need("zstd")
    expected = json.loads(subprocess.check_output(["zstd", "-dc", DATA / f"{name}.expected.zst"]))
    assert len(expected) >= outputs
    for flags, text in expected.items():
        done = run([PMTOP, "-r", DATA / f"{name}.zst", *flags.split()],
                   env={**os.environ, "TZ": "UTC", "LC_ALL": "C.UTF-8"})
        text = text.replace("sudo pmtop", "pmtop") if ROOT else text
        assert (done.stdout, done.stderr) == (text, ""), flags
