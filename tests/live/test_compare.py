"""pmtop compare, on commands whose differences are known."""
import json
import re

import pytest

from support.common import AS_USER, PMTOP, WORK, needs_perf, needs_root, pmtop, run
from support.sampling import needs_libdw
from support.terminal import Terminal

pytestmark = needs_perf
SMALL, LARGE = f"{WORK} touch 20000", f"{WORK} touch 30000"


def measures(*arguments, **options):
    (line,) = pmtop("compare", *arguments, **options)
    assert (line["type"], line["schema"]) == ("comparison", 1)
    return [command["measures"] for command in line["commands"]]


@pytest.mark.parametrize("prefix", [[], pytest.param(AS_USER, marks=needs_root)], ids=str)
def test_a_known_ratio_of_faults_is_found_within_1_percent(prefix):
    small, large = measures("-e", "page-faults", "-m", "twice=2*page-faults", "--runs", 4,
                            SMALL, LARGE, prefix=prefix)
    assert "ratio" not in small["page-faults"]
    assert small["page-faults"]["mean"] == pytest.approx(20000, rel=0.02)
    for name in "page-faults", "twice":
        found = large[name]
        assert found["ratio"] == pytest.approx(1.5, rel=0.01) and found["significant"]
        assert found["ratio_low"] <= found["ratio"] <= found["ratio_high"]
        assert found["min"] <= found["mean"] <= found["max"]


def test_each_command_has_its_own_peak_rss():
    large, small, tiny = (found["peak_rss_bytes"] for found in measures(
        "--runs", 2, *(f"dd if=/dev/zero count=1 bs={size}M" for size in (300, 200)), "true"))
    assert large["mean"] - small["mean"] == pytest.approx(100 << 20, rel=0.02)
    assert small["significant"] and "approximate" not in small
    assert tiny["approximate"] and "ratio" not in tiny


def test_runs_are_interleaved_after_the_warm_up(home):
    commands = [f"printf {name} >>{home}/log" for name in "abc"]
    (line,) = pmtop("compare", "--runs", 2, "--warmup", 1, *commands)
    assert (home / "log").read_text() == "abc" "bca" "cab"
    assert line["shell"] and [command["runs"] for command in line["commands"]] == [2, 2, 2]


def test_quotes_are_kept_without_a_shell(home):
    (line,) = pmtop("compare", "--runs", 2, f"touch '{home}/a b'", "echo noise")
    assert not line["shell"] and (home / "a b").exists()


def test_what_was_not_counted_has_no_mean_and_fails_a_gate():
    _, other = measures("-e", "queued-time", "--runs", 2, "true", "true")
    assert other["queued-time"]["mean"] is None and "ratio" not in other["queued-time"]
    done = run([PMTOP, "compare", "-e", "queued-time", "--runs", 2, "--fail-above", "queued-time=1",
                "true", "true"], status=1)
    assert "can't judge queued-time" in done.stderr


@pytest.mark.parametrize("limit, commands, status", [
    ("page-faults=40", [SMALL, LARGE], 3), ("page-faults = 60 %", [SMALL, LARGE], 0),
    ("page-faults=0", [LARGE, SMALL], 0)])
def test_the_gate_closes_only_past_its_limit(home, limit, commands, status):
    done = run([PMTOP, "compare", "-e", "page-faults", "--runs", 3, "--fail-above", limit, "-j",
                "-o", home / "out", *commands], status=status)
    assert ("% more page-faults" in done.stderr) == bool(status)
    assert json.loads((home / "out").read_text())["type"] == "comparison"


def test_an_outlier_is_warned_of(home):
    slow_once = f"mkdir {home}/once && sleep 1.5 || true"
    done = run([PMTOP, "compare", "--warmup", 0, "--runs", 7, "true", slow_once])
    assert re.search(r"\d of the 7 runs of 'mkdir", done.stderr)


@pytest.mark.parametrize("arguments, status, cause", [
    (["true", "false"], 1, "'false' failed with exit status 1"),
    (["true", "kill -9 $$"], 1, "status 137"), (["true", "no-such-program"], 1, "not found"),
    (["true"], 2, "two commands"), (["true", " "], 2, "command 2 is empty"),
    (["--runs", 1, "true", "true"], 2, "from 2"), (["-a", "true", "true"], 2, "--all-cpus"),
    (["-u", "root", "true", "true"], 2, "no use for --user"),
    (["--fail-above", "cycels=2", "true", "true"], 2, "choose from duration_time"),
    (["--fail-above", "duration_time=2,5", "true", "true"], 2, "is no limit"),
    (["--format", "csv", "true", "true"], 2, "use table or json")])
def test_it_stops_with_the_cause(arguments, status, cause):
    done = run([PMTOP, "compare", *arguments], status=status)
    assert cause in done.stderr and not done.stdout


def test_a_terminal_gets_a_progress_bar_and_then_the_table():
    with Terminal(PMTOP, "compare", "-e", "page-faults", "--runs", 3, "sleep 0.2",
                  f"{SMALL} \x1b[2J") as terminal:
        terminal.wait(lambda: re.search(r"\[#+ +\] run \d of 8", terminal.text))
        assert terminal.finish() == 0
        assert " of 8" not in terminal.text and "(baseline)" in terminal.text
        assert re.search(r"page-faults .* to .* differs", terminal.text)


def test_diff_compares_the_whole_runs_of_launched_commands(home):
    for name, command in ("a", SMALL), ("b", LARGE):
        run([PMTOP, "-b", "-e", "page-faults", "-w", home / name, "--", *command.split()])
    (line,) = pmtop("diff", home / "a", home / "b")
    assert not line["per_second"]
    assert line["all"]["page-faults"]["ratio"] == pytest.approx(1.5, rel=0.01)


@pytest.mark.slow
@needs_libdw
def test_diff_matches_the_functions_of_profiles(home):
    for name, rounds in ("a", 2000), ("b", 7000):
        run([PMTOP, "--profile", "-e", "cpu-clock", "-w", home / name, "--", WORK, "split", 1,
             rounds])
    (line,) = pmtop("diff", home / "a", home / "b")
    first = line["rows"][0]
    assert (line["per_second"], first["function"]) == (False, "three_quarters")
    change, whole = ((found["cpu-clock"]["after"] - found["cpu-clock"]["before"])
                     for found in (first["measures"], line["all"]))
    assert change / whole == pytest.approx(0.75, abs=0.1)
    run([PMTOP, "-b", "-w", home / "counts", "--", "true"])
    assert "only one" in run([PMTOP, "diff", home / "a", home / "counts"], status=2).stderr


def test_a_builtin_of_the_shell_is_a_command_too():
    assert pmtop("compare", "--runs", 2, "true", "cd /")[0]["shell"]


def test_an_orphans_time_is_not_given_to_the_next_command():
    done = run([PMTOP, "compare", "-j", "--runs", 2, "sleep 0.4",
                f"timeout 0.2 {WORK} split 1 0 &"])
    assert json.loads(done.stdout)["commands"][0]["measures"]["user_time"]["max"] < 0.05e9
    assert "split 1 0 &' left processes running" in done.stderr


def test_diff_does_not_take_the_end_of_a_run_for_all_of_it(home):
    for name, flags in ("counts", ["-b"]), ("samples", ["--profile"]):
        run([PMTOP, *flags, "-d", 0.1, "-w", home / name, "--", "sleep", 0.5])
        run([PMTOP, "-r", home / name, "--from", "50%", "-w", home / f"{name}.end"])
        assert not pmtop("diff", home / name, home / name)[0]["per_second"]
        assert pmtop("diff", home / name, home / f"{name}.end")[0]["per_second"]
