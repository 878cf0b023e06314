"""Recordings, CSV and Prometheus text, from the scripted kernel."""
import csv
import io
import json
import re

import pytest

from support.common import PMTOP, SOURCE, lines_of, run
from support.machines import HYBRID
from support.recordings import compress, unpack
from support.scripted import Kernel

RATES = {"cycles": 2e9, "instructions": 3e9, "branches": 1e8, "page-faults": 1000}


@pytest.fixture
def kernel(tmp_path):
    kernel = Kernel(tmp_path, counters=4).task(10, "alpha", RATES).task(11, "beta", share=0)
    kernel.task(12, "alpha", RATES, share=0.5, exits=2.5).task(13, "=late", RATES, born=1.5)
    return kernel.task(14, "starved", RATES, uid=5).fact("starve", 14)


@pytest.fixture
def recording(kernel, tmp_path):
    """The path of a recording, and the lines that the live run printed."""
    live = kernel.run("-j", "-n4", "-e", "cycles", "-w", tmp_path / "r.zst").stdout
    return tmp_path / "r.zst", live.splitlines()


def replay(path, *flags, status=0):
    return run([PMTOP, "-r", path, *flags], status=status)


@pytest.mark.parametrize("form", ["json", "csv", "table", "prometheus"])
@pytest.mark.parametrize("flags", [
    [], ["--idle", "-c", "-s", "cpu", "--reverse"], ["--by", "command"], ["-H", "--sticky"],
    ["-p", "10,11", "-m", "x=cycles/seconds"]], ids=" ".join)
def test_replay_prints_what_the_live_run_did(kernel, tmp_path, form, flags):
    live = kernel.run("--format", form, "-n4", "-w", tmp_path / "r", *flags).stdout
    again = ["-H"] if form == "prometheus" and "-H" in flags else []
    assert replay(tmp_path / "r", "--format", form, *again).stdout == live
    assert (tmp_path / "r").stat().st_mode & 0o777 == 0o600


def test_core_types_are_recorded(tmp_path):
    kernel = Kernel(tmp_path, pmus=HYBRID).task(10, rates={(0, 4 << 32): 1e9})
    kernel.fact("core-share", 10, 4, 0.5).fact("core-share", 10, 10, 0.5)
    live = kernel.run("-j", "-n1", "-w", tmp_path / "r").stdout
    assert replay(tmp_path / "r", "-j").stdout == live and "cpu_atom" in live


def test_a_replay_takes_new_views_and_formulas(recording):
    path, _ = recording
    (interval,) = lines_of(replay(path, "-j", "--by", "command", "--filter", "alp", "--from", "+1s",
                                  "-n1", "-m", "ghz=cycles/seconds/1e9", "-m", "no=cs").stdout)
    (row,) = interval["rows"]
    assert (row["tasks"], row["metrics"]["ghz"]["value"]) == (2, pytest.approx(3))
    assert "not in this part" in row["events"]["cs"]["reason"]
    assert interval["time"] == json.loads(recording[1][1])["time"]
    assert replay(path, "-j", "--from", interval["time"]).stdout.splitlines() == recording[1][1:]
    for flags in ["-m", "x=cylces"], ["-H"], ["-S", "ipc"], ["--from", "noon"], ["-s", "nope"], [
            "--from", "+5m"]:
        replay(path, *flags, status=2)


@pytest.mark.parametrize("version", [1])
def test_each_format_version_still_replays_in_full(version):
    data = SOURCE / "tests/data"
    theirs = lines_of((data / f"version-{version}.jsonl").read_text())
    ours = lines_of(replay(data / f"version-{version}.zst", "-j").stdout)

    def within(old, new):
        if isinstance(old, dict):
            return all(key == "reason" or within(old[key], new[key]) for key in old)
        if isinstance(old, list):
            return len(old) == len(new) and all(map(within, old, new))
        return old == new

    assert within([{**line, "notes": []} for line in theirs],
                  [{**line, "notes": []} for line in ours]) and len(ours) > 2


def frame_starts(data):
    return [match.start() for match in re.finditer(rb"\x28\xb5\x2f\xfd", data)] + [len(data)]


@pytest.mark.slow
def test_truncation_at_every_byte_keeps_the_complete_frames(recording, tmp_path):
    path, live = recording
    data = path.read_bytes()
    starts = frame_starts(data)
    assert len(starts) == 6
    for size in range(starts[3], len(data)):
        (tmp_path / "cut").write_bytes(data[:size])
        done = replay(tmp_path / "cut", "-j")
        assert done.stdout.splitlines() == live[:sum(end <= size for end in starts[2:])]
        assert ("torn or damaged" in done.stderr) == (size not in starts)


@pytest.mark.slow
def test_a_flipped_byte_loses_only_its_frame(recording, tmp_path):
    path, live = recording
    data = path.read_bytes()
    starts = frame_starts(data)
    for at in [*range(0, starts[2], 23), *range(starts[2], starts[2] + 16),
               *range(starts[2], len(data), 7)]:
        (tmp_path / "bad").write_bytes(data[:at] + bytes([data[at] ^ 0xff]) + data[at + 1:])
        done = replay(tmp_path / "bad", "-j")
        lost = sum(start <= at for start in starts) - 2
        intact = [line for i, line in enumerate(live) if i != lost]
        assert done.stdout.splitlines() in (intact, live)
        assert "skipped" in done.stderr or done.stdout.splitlines() == live


def test_replay_refusals_say_what_is_wrong_with_the_file(recording, tmp_path):
    path, live = recording
    text = unpack(path)
    assert json.loads(text.splitlines()[0])["machine"]["kernel"]
    for content, words in [
            (b"", "not a pmtop recording"), (b"hello" * 99, "not a pmtop recording"),
            (compress(b'{"a":1}\n'), "not a pmtop recording"),
            (compress(b" " * (65 << 20)), "64 MiB"),
            (compress(text.replace(b'"version":1', b'"version":2')), "version 2, newer")]:
        (tmp_path / "other").write_bytes(content)
        assert words in replay(tmp_path / "other", status=1).stderr
    (tmp_path / "other").write_bytes(compress(text))
    assert replay(tmp_path / "other", "-j", "--from", "+2s").stdout.splitlines() == live[2:]


def test_nothing_is_overwritten_and_rotation_caps_the_size(kernel, recording, tmp_path):
    path, live = recording
    assert "exists already" in kernel.run("-n1", "-w", path, status=1).stderr
    kernel.run("-n1", "-r", path, "-o", path, status=2)
    kernel.run("-n1", "-w", path, "--append")
    assert replay(path, "-j").stdout.splitlines()[:-1] == live
    (tmp_path / "notes").write_text("mine")
    kernel.run("-n1", "-w", tmp_path / "notes", "--append", status=1)
    assert (tmp_path / "notes").read_text() == "mine"
    rotating = ["-j", "-n100", "-w", tmp_path / "log", "--max-size", "16K", "--keep", 2]
    printed = kernel.run(*rotating).stdout
    files = sorted(tmp_path.glob("log*"), reverse=True)
    assert len(files) == 3 and all(file.stat().st_size <= 16384 for file in files)
    assert printed.endswith("".join(replay(file, "-j").stdout for file in files))
    files[-1].unlink()
    assert "log.1 exists" in kernel.run(*rotating, status=1).stderr


def test_csv_has_a_line_for_each_value_with_its_status(kernel):
    text = kernel.run("--format", "csv", "-n2", "-e", "cycles,instructions").stdout
    assert text.startswith(
        "time,seconds,set,pid,tid,user,command,cgroup,cpu,name,value,coverage,status\n")
    cells = {(row["command"], row["pid"], row["name"]): (row["value"], row["status"])
             for row in csv.DictReader(io.StringIO(text))}
    assert cells["alpha", "10", "cycles"] == ("2000000000", "ok")
    assert cells["alpha", "12", "cpu_percent"] == ("50", "ok")
    assert cells["starved", "14", "ipc"] == ("", "starved")
    assert cells["'=late", "13", "cycles"] == ("", "pending")


def series(text):
    return [dict(line.rsplit(" ", 1) for line in part.splitlines() if line.startswith("pmtop"))
            for part in text.split("# HELP pmtop_events_total")[1:]]


def test_prometheus_counters_only_rise_and_series_are_bounded(kernel):
    for pid in range(100, 400):
        kernel.task(pid, f"name{pid}", {"page-faults": 100}, share=0.01)
    refreshes = series(kernel.run("--format", "prometheus", "-n4", "-e", "page-faults").stdout)
    for before, after in zip(refreshes, refreshes[1:]):
        assert all(float(after[name]) >= float(value)
                   for name, value in before.items() if "_total" in name)
    last = refreshes[-1]
    faults = {name.split('"')[1]: float(value) for name, value in last.items()
              if name.startswith("pmtop_events_total")}
    assert len(faults) == 201 and faults["alpha"] == pytest.approx(5250, abs=1)
    assert sum(faults.values()) == pytest.approx(5250 + 4000 + 2000 + 1200, abs=5)
    assert refreshes[1]["pmtop_uncounted_processes"] == "1"
    assert last['pmtop_coverage_ratio{command="other",event="page-faults"}'] == "1"


@pytest.mark.parametrize("by", ["command", "process"])
def test_prometheus_gives_up_dead_keys_and_keeps_sleeping_ones(tmp_path, by):
    faults = {"page-faults": 1000}
    kernel = Kernel(tmp_path).task(10, "sleeper", faults, sleeps=1000)
    for pid in range(100, 299):
        kernel.task(pid, f"job{pid}", faults, share=0.01, exits=10000)
    kernel.task(500, "newcomer", faults, born=14000).task(501, "job100", faults, born=17000)
    refreshes = series(kernel.run("--format", "prometheus", "--by", by, "-n7", "-d", 3000,
                                  "-e", "page-faults").stdout)
    seconds = {name.split('command="')[1].split('"')[0]: float(value)
               for name, value in refreshes[-1].items() if name.startswith("pmtop_cpu")}
    assert len(seconds) == 200 and "other" not in seconds
    assert (seconds["sleeper"], seconds["newcomer"]) == pytest.approx((1000, 7000), abs=1)
    assert seconds["job100"] == pytest.approx(4100 if by == "command" else 4000, abs=1)


def test_a_metric_follows_a_later_redefinition_live_and_in_the_replay(kernel, tmp_path):
    live = kernel.run("-j", "-n1", "-e", "page-faults", "-p", 10, "-w", tmp_path / "r", "-m",
                      "a=page-faults", "-m", "b=2*a", "-m", "c=b+1", "-m", "a=1000*page-faults")
    (row,) = lines_of(live.stdout)[0]["rows"]
    assert [row["metrics"][name]["value"] for name in "abc"] == [1e6, 2e6, 2e6 + 1]
    assert replay(tmp_path / "r", "-j").stdout == live.stdout
    (row,) = lines_of(replay(tmp_path / "r", "-j", "-m", "a=5").stdout)[0]["rows"]
    assert [row["metrics"][name]["value"] for name in "abc"] == [5, 10, 11]
