"""--profile -g: call stacks, source lines, and the formats that hold them."""
import gzip
import json
import os

import pytest

from support.common import (AS_USER, PMTOP, SOURCE, STACKS, WORK, need, needs_paranoid_2,
                            needs_perf, needs_root, pmtop, run)
from support.recordings import read_lines, write_lines
from support.sampling import (check_known_stacks, cut_share, folded, needs_libdw,
                              profile_for, sample_for, sampled, share_of, shares_by_function,
                              shares_of_samples, top_function, until_it_has_run)

pytestmark = [needs_perf, needs_libdw]
CLOCK = ["--profile", "-e", "cpu-clock"]
HOSTILE = "a;b \x1b[2J\"\\ \u202e 7"


def stacks_of(*arguments, prefix=(), **options):
    return folded(run([*prefix, PMTOP, "--format", "folded", *arguments], **options).stdout)


def start_in_leaf(spawn, *shape):
    """The workload is ready before it descends."""
    work = spawn(STACKS, 0, *shape, ready=True)
    until_it_has_run(work.pid, 0.02)
    return work


@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.parametrize("prefix", [
    [], pytest.param(["prlimit", "--memlock=65536", *AS_USER], marks=needs_paranoid_2),
], ids=["as it is", "an ordinary user with 64 KiB of locked memory"])
def test_a_leaf_is_split_between_its_callers_without_frame_pointers(spawn, prefix):
    work = spawn(*prefix, STACKS, ready=True)
    check_known_stacks(stacks_of(*CLOCK, "-n5", "-p", work.pid, prefix=prefix))


def test_a_recursive_function_counts_once_in_its_inclusive_share(spawn):
    profile = profile_for(spawn, start_in_leaf(spawn).pid, 0.5, *CLOCK, "-g")
    inclusive, own = shares_of_samples(profile, "inclusive_share"), shares_of_samples(profile)
    assert inclusive["descend"] == pytest.approx(1, abs=0.02) and own["descend"] == 0
    assert inclusive["leaf"] == pytest.approx(inclusive["three_quarters"]
                                              + inclusive["one_quarter"], abs=0.01)
    assert cut_share(profile) < 0.02


def test_a_stack_goes_on_through_a_signal_handler():
    stacks = stacks_of(*CLOCK, "--", STACKS, 2000, env={**os.environ, "STACKS_SIGNAL": "1"})
    assert share_of(sampled(stacks), lambda frames: "leaf" in frames and "main" in frames) > 0.9


def test_a_stack_goes_on_through_lazy_binding(home):
    run(["cc", "-xc", "-", "-fno-builtin", "-Wl,-z,lazy", "-o", home / "p"], input="""
        int abs(int);
        int main(void) { for (int i = 0; i < 3000000; i++) abs(i); }""")
    stacks = stacks_of(*CLOCK, "--", "env", "LD_BIND_NOT=1", home / "p")
    assert share_of(stacks, lambda frames: "main" in frames[:-2]) > 0.05
    assert share_of(sampled(stacks), "main") > 0.97


@pytest.mark.parametrize("shape", [[5000], [2, 100000]], ids=["deep", "a large frame"])
def test_a_stack_that_is_not_all_there_is_marked_as_cut(spawn, shape):
    work = start_in_leaf(spawn, *shape)
    stacks = sampled(folded(sample_for(spawn, work.pid, 0.1, *CLOCK, "--format", "folded")))
    assert stacks and all(frames[1] == "[cut]" and "_start" not in frames for frames, _ in stacks)
    profile = profile_for(spawn, work.pid, 0.1, *CLOCK, "-g")
    assert cut_share(profile) == pytest.approx(1)
    assert any("100% of the stacks are cut" in note for note in profile["notes"])


@needs_root
def test_kernel_frames_hang_below_the_user_code_that_caused_them():
    (profile,) = pmtop(*CLOCK, "-g", "--", WORK, "touch", 200000)
    kernel = {f["symbol"] for f in profile["functions"] if f["object"] == "[kernel]"}
    stacks = sampled(stacks_of(*CLOCK, "--", WORK, "touch", 200000))
    faults = [frames for frames, _ in stacks if "handle_mm_fault" in frames]
    assert "handle_mm_fault" in kernel and share_of(stacks, lambda frames: frames in faults and any(
        name.startswith("touch_pages") for name in frames[:frames.index("handle_mm_fault")])) > 0.3


def test_source_lines_name_the_inlined_function_and_add_up():
    (profile,) = pmtop(*CLOCK, "--lines", "--", STACKS, 3000)
    leaf = top_function(profile)
    hottest = max(leaf["lines"], key=lambda line: line["events"]["cpu-clock"]["samples"])
    text = (SOURCE / "tests/workloads/stacks.c").read_text().splitlines()
    assert "the hot line" in text[hottest["line"] - 1] + text[hottest["line"] - 2]
    assert hottest["file"].endswith("/stacks.c") and hottest["inlined"] == "count_down"
    for function in profile["functions"]:
        assert function["events"]["cpu-clock"]["samples"] == sum(
            line["events"]["cpu-clock"]["samples"] for line in function["lines"])
    assert "  inlined count_down" in run([PMTOP, *CLOCK, "--lines", "--", STACKS, 500]).stdout


def test_a_recording_holds_the_lines(home):
    (live,) = pmtop(*CLOCK, "--lines", "-w", home / "r", "-d", 0.05, "--", STACKS, 1000)
    assert live.pop("exit_status") == 0 and pmtop("-r", home / "r", "--lines") == [live]
    assert "count_down" in [line.get("inlined") for line in top_function(live)["lines"]]


def test_a_recording_says_why_code_has_no_name(home):
    need("strip")
    run(["strip", "-o", home / "bare", STACKS])
    pmtop(*CLOCK, "-w", home / "r", "--", home / "bare", 200)
    line = read_lines(home / "r")[1]
    names = [at for at, (name, _) in enumerate(line["names"]) if name.startswith("bare+0x")]
    assert names and all({"name": at, "unnamed": "no symbol"} in line["frames"] for at in names)


def test_folded_stacks_are_weighted_by_the_sort_event():
    """A clock with this period would overflow the rings, and each CPU keeps part of a period."""
    stacks = stacks_of("--profile", "-e", "major-faults,page-faults", "--period", 100, "-s",
                       "page-faults", "--", WORK, "touch", 1000, prefix=["taskset", "-c", 0])
    assert sum(weight for _, weight in stacks) in range(1000, 1400)


@pytest.mark.slow
@pytest.mark.alone
def test_a_replay_gives_the_live_profile_or_that_of_a_range(home):
    path = home / "r"
    script = f"timeout 1 {STACKS} >/dev/null; timeout 1 {WORK} split 1 0 >/dev/null; true"
    (live,) = pmtop(*CLOCK, "-w", path, "-d", 0.2, "--", "sh", "-c", script)
    (replayed,) = pmtop("-r", path)
    assert live.pop("exit_status") == 0 and replayed == live
    assert share_of(sampled(stacks_of("-r", path, "--to", "30%")), "leaf") > 0.9
    assert share_of(stacks_of("-r", path, "--from", "70%"), "leaf") == 0
    (first,) = pmtop("-r", path, "-n1", "--by", "command")
    assert first["seconds"] == pytest.approx(read_lines(path)[1]["span_ns"] / 1e9)
    assert top_function(first)["command"] == "stacks"


def test_hostile_names_stay_text_in_every_format(home):
    path = home / "r"
    pmtop(*CLOCK, "-w", path, "-d", 0.2, "--", STACKS, 1500)
    lines = read_lines(path)
    for line in lines[1:]:
        line["names"] = [[HOSTILE + "\n", "/x\ny"] if name[0] == "leaf" else name
                         for name in line["names"]]
    write_lines(path, lines)
    clean = 'a;b ?[2J"\\ ??? 7?'
    names = shares_by_function(pmtop("-r", path)[0])
    (shown,) = [name for name in names if name.startswith("a;b")]
    assert shown.replace("?", "") == clean.replace("?", "")
    assert f"{shown:40}  /x?y\n" in run([PMTOP, "-r", path]).stdout
    assert share_of(sampled(stacks_of("-r", path)), shown.replace(";", ":")) > 0.3
    run([PMTOP, "-r", path, "--format", "pprof", "-o", path.with_name("p")])
    assert shown.encode() in gzip.decompress(path.with_name("p").read_bytes())


def test_a_malformed_interval_is_skipped_with_a_warning(spawn, home):
    profile_for(spawn, spawn(STACKS, ready=True).pid, 0.3, *CLOCK, "-w", home / "r", "-d", 0.1)
    header, first, *rest = read_lines(home / "r")
    for change in [{"nodes": [[2, 0]]}, {"nodes": [[1, 999999]]}, {"nodes": [[1, 0, -1, 5]]},
                   {"nodes": [[depth, 0] for depth in range(1, 5000)]}, {"names": [["a"]]},
                   {"profile": {"lead": 9}}, {"profile": {**first["profile"], "rings": "two"}},
                   {"frames": [{"name": 999999}]},
                   {"frames": [{"name": 0, "file": "/x.c"}]}]:
        write_lines(home / "r", [header, {**first, **change}, *rest])
        done = run([PMTOP, "-r", home / "r", "-j"])
        assert "skipped a line" in done.stderr and json.loads(done.stdout)["functions"], change


def test_an_interrupted_recording_keeps_its_last_interval(spawn, home):
    need("zstd")
    work = spawn(STACKS, ready=True)
    profile = profile_for(spawn, work.pid, 0.1, *CLOCK, "-w", home / "r", "-d", 100)
    assert top_function(profile)["symbol"] == "leaf" and profile == pmtop("-r", home / "r")[0]


@pytest.mark.parametrize("flags, message", [
    (["-g"], "add --profile"), (["--format", "folded"], "add --profile"),
    (["--profile", "-a", "--lines", "--format", "folded"], "hold no source lines"),
    (["--profile", "-a", "-s", "inclusive"], "add -g"), (["--to", "50%"], "add -r"),
    (["-r", SOURCE / "tests/data/version-1.zst", "--profile"], "has no profile"),
])
def test_flags_that_make_no_sense_together_are_refused(home, flags, message):
    assert message in run([PMTOP, *flags], status=2, cwd=home).stderr
