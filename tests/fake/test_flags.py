"""No flag is taken for another, or ignored in silence."""
import pytest

from support.scripted import Kernel


@pytest.fixture
def kernel(home):
    return Kernel(home).task(10, "cc", {"cycles": 3000, "instructions": 6000})


@pytest.mark.parametrize("words, cause", [
    ("stat -r 3 --table sleep 1", "stat has no --table; for the spread"),
    ("stat --interval 100", "if you mean --interval-print or --interval-count"),
    ("stat --all true", "stat has no --all;"), ("stat --metric-only true", "no --metric-only"),
    ("-n1 --interval=100", "if you mean --interval-ms"), ("-n1 --command", "--command-line"),
    ("compare --run 2 a b", "--runs"), ("list sets --conf x", "--config"),
    ("-n1 -output", "write --output"), ("-n1 -u 0 -u 1", "'0' and '1'"),
    ("-n1 --filter a --filter b", "--filter takes one value"),
    ("stat -o a -o b true", "--output takes one value"),
    ("explain --format csv cycles", "explain has no format csv"),
    ("list sets -j", "list has no use for --json"), ("list sets -n1", "no use for --iterations"),
    ("doctor -- true", "doctor has no use for -- COMMAND"), ("compare -- a b", "in quotes"),
    ("compare -n2 a b", "use --runs"), ("-n1 --runs 3", "is for: pmtop compare"),
    ("-n1 --to 50%", "add -r FILE"), ("-r 3 -e cycles -- true", "pmtop stat -r N"),
    ("-r r -a", "counts nothing"), ("-r r -w cut --total", "copies whole intervals"),
    ("-a stat", "stat comes before its flags")])
def test_a_flag_is_refused_by_its_own_name(kernel, home, words, cause):
    done = kernel.run(*words.split(), status=None, cwd=home)
    assert done.returncode in (2, 125) and cause in done.stderr


def test_a_value_may_look_like_a_flag_and_an_alias_may_be_overridden(kernel):
    (line,) = kernel.json("--filter", "--tab", "--event", "cycles", "-d", 5, "--delay=2",
                          "-u0", "-u0")
    assert (line["seconds"], line["rows"]) == (2, [])


@pytest.mark.parametrize("words, unused", [
    ("-n1 -F 99", ["frequency"]), ("-r r -d 2 --period 9", ["delay", "period"]),
    ("-r r -w cut --idle -s cpu", ["idle", "sort"]), ("-r r -s cpu --idle", []),
    ("stat -p 10 --timeout 10 --append -x, -B", ["append", "big-num"])])
def test_a_flag_that_changes_nothing_is_warned_of(kernel, home, words, unused):
    kernel.run("-n1", "-w", "r", cwd=home)
    warnings = [line for line in kernel.run(*words.split(), cwd=home).stderr.splitlines()
                if "has no use for" in line]
    assert [word[2:].rstrip(";") for line in warnings
            for word in line.split("no use for")[1].split() if word.startswith("--")] == unused
