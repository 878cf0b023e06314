"""Go's functions, lines and inlined calls come from its own table, stripped or not."""
import os
import re
import shutil

import pytest

from support.common import AS_USER, BIN, PMTOP, SOURCE, need, needs_perf, pmtop, run
from support.sampling import folded, needs_libdw, sampled_share

pytestmark = [needs_perf, needs_libdw]
SAMPLE = SOURCE / "tests/samples/shares.go"
CLOCK = "--profile", "-e", "cpu-clock"
ROOT_FRAMES = ["runtime.goexit", "runtime.main", "main.main"]


@pytest.fixture
def go(tmp_path_factory):
    need("go")
    environment = {**os.environ, "GOCACHE": str(tmp_path_factory.getbasetemp() / "go"),
                   "GO111MODULE": "off", "GOPROXY": "off", "GOFLAGS": ""}
    return lambda *words, **options: run(["go", *words], env=environment, **options).stdout


def line_of(function):
    lines = SAMPLE.read_text().splitlines()
    return 1 + next(at for at, line in enumerate(lines) if line.endswith(f"line of {function}"))


@pytest.mark.parametrize("link", ["", "-s -w", "-s -w -linkmode=external"])
def test_stacks_are_exact_in_leaves_and_prologues(go, home, link):
    go("build", f"-ldflags={link}", "-o", home / "p", SAMPLE)
    text = run([*AS_USER, PMTOP, *CLOCK, "--format", "folded", "--", home / "p", 400]).stdout
    stacks = [frames[1:] for frames, _ in folded(text)]
    calls = ROOT_FRAMES + ["main.calls", "main.middle", "main.leaf"]
    ending_there = {tuple(frames) for frames in stacks if frames and frames[-1] in calls[3:]}
    assert tuple(calls[:5]) in ending_there
    assert all(list(frames) == calls[:len(frames)] for frames in ending_there)
    assert ROOT_FRAMES + ["main.round", "main.threeQuarters", "main.churn", "main.mix"] in stacks
    assert ".abi0" not in text


def test_a_stripped_program_has_lines(go, home):
    go("build", "-ldflags=-s -w", "-o", home / "p", SAMPLE)
    (profile,) = pmtop(*CLOCK, "--lines", "--", home / "p", 200)
    (function,) = (f for f in profile["functions"] if f["symbol"] == "main.round")
    assert (str(SAMPLE), line_of("mix")) in {(at["file"], at["line"]) for at in function["lines"]}


def test_inclusive_shares_agree_with_gos_own_profiler(go, home):
    go("build", "-ldflags=-s -w", "-o", home / "p", SAMPLE)
    stacks = folded(run([PMTOP, *CLOCK, "--period", 1000003, "--format", "folded", "--", home / "p",
                         6500, home / "own"]).stdout)
    top = go("tool", "pprof", "-top", "-sample_index=samples", home / "own")
    theirs = {name: int(count) for count, name in re.findall(r"(\d+) +\S+% +(main\.\w+)", top)}
    ours = {name: sum(weight for frames, weight in stacks if name in frames) / 1000003
            for name in theirs}
    for name in "round", "threeQuarters", "oneQuarter", "churn", "mix", "calls":
        share = ours[f"main.{name}"] / ours["main.main"]
        assert theirs[f"main.{name}"] / theirs["main.main"] == sampled_share(
            share, ours["main.main"], theirs["main.main"]), name


def test_lines_of_a_large_program_agree_with_gos_addr2line(go):
    program = os.path.realpath(shutil.which("go"))
    need("readelf")
    start, size = (int(number, 16) for number in re.search(
        r"\.text +\w+ +(\w+) \w+ (\w+)", run(["readelf", "-SW", program]).stdout).groups())
    addresses = "".join(f"{at:#x}\n" for at in range(start, start + size, size // 5000 // 4 * 4))
    theirs = go("tool", "addr2line", program, input=addresses).splitlines()[1::2]
    ours = [(block.splitlines() + ["\t"])[1].split("\t")[-1] for block in
            run([BIN / "frames-at", program], input=addresses).stdout.split("\n0x")]
    pairs = [(our, their) for our, their in zip(ours, theirs)
             if our or re.search(r"\.(go|s):[1-9]", their)]
    assert len(ours) == len(theirs)
    assert len(pairs) > 4000 and all(our == their for our, their in pairs)
