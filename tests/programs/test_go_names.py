"""Go's functions, lines and inlined calls come from its own table, stripped or not."""
import os
import re
import shutil

import pytest

from support.common import AS_USER, BIN, PMTOP, need, needs_perf, needs_root, pmtop, run
from support.sample_programs import GO_ENVIRONMENT, SAMPLES, built, line_of
from support.sampling import folded, needs_libdw, sampled_share

pytestmark = [needs_perf, needs_libdw]
SAMPLE = SAMPLES / "shares.go"
CLOCK = "--profile", "-e", "cpu-clock"
ROOT_FRAMES = ["runtime.goexit", "runtime.main", "main.main"]


def go(*words, **options):
    need("go")
    return run(["go", *words], env={**os.environ, **GO_ENVIRONMENT}, **options).stdout


def build(link="-s -w"):
    return built(f"go build -ldflags='{link}'", SAMPLE.name)


@needs_root
@pytest.mark.parametrize("link", ["", "-s -w", "-s -w -linkmode=external"])
def test_stacks_are_exact_in_leaves_and_prologues(link):
    text = run([*AS_USER, PMTOP, *CLOCK, "--format", "folded", "--", build(link), 400]).stdout
    stacks = [frames[1:] for frames, _ in folded(text)]
    calls = ROOT_FRAMES + ["main.calls", "main.middle", "main.leaf"]
    ending_there = {tuple(frames) for frames in stacks if frames and frames[-1] in calls[3:]}
    assert tuple(calls[:5]) in ending_there
    assert all(list(frames) == calls[:len(frames)] for frames in ending_there)
    assert ROOT_FRAMES + ["main.round", "main.threeQuarters", "main.churn", "main.mix"] in stacks
    assert ".abi0" not in text


def test_a_stripped_program_has_lines():
    (profile,) = pmtop(*CLOCK, "--lines", "--", build(), 200)
    (function,) = (f for f in profile["functions"] if f["symbol"] == "main.round")
    assert (str(SAMPLE), line_of(SAMPLE, "the line of mix")) in {
        (at["file"], at["line"]) for at in function["lines"]}


def test_inclusive_shares_agree_with_gos_own_profiler(home):
    stacks = folded(run([PMTOP, *CLOCK, "--period", 1000003, "--format", "folded", "--", build(),
                         6500, home / "own"]).stdout)
    top = go("tool", "pprof", "-top", "-sample_index=samples", home / "own")
    theirs = {name: int(count) for count, name in re.findall(r"(\d+) +\S+% +(main\.\w+)", top)}
    ours = {name: sum(weight for frames, weight in stacks if name in frames) / 1000003
            for name in theirs}
    for name in "round", "threeQuarters", "oneQuarter", "churn", "mix", "calls":
        share = ours[f"main.{name}"] / ours["main.main"]
        assert theirs[f"main.{name}"] / theirs["main.main"] == sampled_share(
            share, ours["main.main"], theirs["main.main"]), name


def test_lines_of_a_large_program_agree_with_gos_addr2line():
    need("go", "readelf")
    program = os.path.realpath(shutil.which("go"))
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
