"""A recording that other tools have rewritten is read right, or refused, in bounded memory."""
import json
import os
import subprocess

import pytest

from support.common import PMTOP, SANITIZED, lines_of, need, run
from support.recordings import compress, read_lines, unpack, write_lines
from support.scripted import Kernel


@pytest.fixture
def recording(tmp_path):
    """Its path, and what the live run printed."""
    kernel = Kernel(tmp_path).task(10, 'a"]},\\', {"page-faults": 1000})
    return tmp_path / "r", kernel.run("-j", "-n2", "-e", "page-faults", "-w", tmp_path / "r").stdout


def through_jq(path, program, *flags):
    need("jq")
    text = subprocess.run(["jq", *flags, program], input=unpack(path), stdout=subprocess.PIPE,
                          check=True).stdout
    path.with_name("edited").write_bytes(compress(text))
    return run([PMTOP, "-j", "-r", path.with_name("edited")], status=None)


def without_times(text):
    """jq 1.6 rounds nanoseconds since the epoch, which can change the last digit shown."""
    return [{**line, "time": None} for line in lines_of(text)]


def test_keys_in_any_order(recording):
    done = through_jq(recording[0], ".", "-cS")
    assert without_times(done.stdout) == without_times(recording[1]) and not done.stderr


@pytest.mark.parametrize("edit, count", [("+= 0.4", 1000), ("*= 1e15", 10**18), ("/= 3", 333)])
def test_a_count_that_arithmetic_made_a_real_is_read(recording, edit, count):
    done = through_jq(recording[0], f"if .rows then .rows[].counts[0][2] {edit} else . end", "-c")
    assert [line["rows"][0]["events"]["page-faults"]["count"]
            for line in lines_of(done.stdout)] == [count] * 2


@pytest.mark.parametrize("edit, key", [
    (".rows[].counts[0][2] |= tostring", "counts"), (".rows[].counts[0][2] = null", "counts"),
    (".rows[].counts[0][2] *= -1", "counts"), (".rows[].counts[0][2] *= 1e30", "counts"),
    ("del(.rows[].counts)", "counts"), (".rows[].cpu_ns |= tostring", "cpu_ns"),
    (".rows[].ran = 1", "ran"), (".span_ns |= tostring", "span_ns"), (".rows = 7", "rows")])
def test_a_value_of_the_wrong_kind_is_refused_by_name(recording, edit, key):
    done = through_jq(recording[0], f"if .rows then {edit} else . end", "-c")
    assert (done.returncode, done.stdout) == (1, "") and f'"{key}"' in done.stderr


def test_other_shapes_are_refused_with_the_remedy(recording, tmp_path):
    assert "jq -c" in through_jq(recording[0], ".").stderr
    (tmp_path / "plain").write_bytes(unpack(recording[0]))
    assert "compress it" in run([PMTOP, "-r", tmp_path / "plain"], status=1).stderr


def test_a_windows_editors_habits_change_nothing(recording, tmp_path):
    text = b"\xef\xbb\xbf" + unpack(recording[0]).replace(b"\n", b"\r\n\r\n")
    (tmp_path / "saved").write_bytes(compress(text))
    done = run([PMTOP, "-j", "-r", tmp_path / "saved"])
    assert (done.stdout, done.stderr) == (recording[1], "")


def peak_mib(path):
    """The peak memory of a replay, and its warnings. A shell keeps Python's own out of it."""
    if SANITIZED:
        pytest.skip("sanitizers hold on to freed memory")
    need("time")
    done = run(["time", "-f", "%M", "-o", path.with_name("peak"), PMTOP, "-r", path, "--filter",
                "nothing"], stdout=subprocess.DEVNULL)
    return int(path.with_name("peak").read_text()) >> 10, done.stderr


@pytest.mark.parametrize("shape", ["array", "member", "row", "rows"])
def test_a_few_kilobytes_cannot_claim_much_memory(recording, shape):
    path, _ = recording
    frame = read_lines(path)[1]
    many = [{}] * 1200000
    line = {"array": many, "member": {**frame, "more": many},
            "row": {**frame, "rows": [{**frame["rows"][0], "more": many}]},
            "rows": {**frame, "rows": [{"counts": [["ok"]]}] * 700000}}[shape]
    path.write_bytes(path.read_bytes() + compress(json.dumps(line).encode()))
    peak, warnings = peak_mib(path)
    assert path.stat().st_size < 8000 and peak < 64 and "skipped a line" in warnings


def test_a_large_frame_takes_about_its_own_size(recording):
    path, _ = recording
    header, frame, _ = read_lines(path)
    rows = [{**frame["rows"][0], "pid": pid, "command": os.urandom(4).hex()}
            for pid in range(1, 30001)]
    base, _ = peak_mib(path)
    write_lines(path, [header, {**frame, "rows": rows}])
    peak, warnings = peak_mib(path)
    assert not warnings and peak - base <= 30000 * 1000 >> 20
