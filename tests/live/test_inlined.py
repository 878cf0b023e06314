"""Inlined functions are frames of profiles, recordings and why."""
import json
import re

import pytest

from support.common import AS_USER, PMTOP, SOURCE, needs_perf, needs_root, pmtop, run
from support.recordings import read_lines, write_lines
from support.sample_programs import SAMPLES, built, line_of
from support.sampling import folded, needs_libdw, sampled, share_of, top_function
from support.why import RUNNABLE, as_both, first, until_asleep, why

pytestmark = needs_libdw
SAMPLE = SAMPLES / "inlined.c"
USERS_LINE, SLEEP_LINE = (line_of(SAMPLE, mark) for mark in ("the user's line", "the sleep"))
KEPT = SOURCE / "tests/data/replay/inlined.zst"
EVENT = "cpu-clock:u"  # an interrupt's work would count in a function's inclusive share alone
CLOCK = ["--profile", "-e", EVENT]
PLACE_KEYS = ["texts", "places", "node_places", "correction_places", "inlined_corrections"]


def build(compiler="cc"):
    return built(f"{compiler} -O2 -g -Wl,--build-id=0xfeedc0de00112233", SAMPLE.name)


def stacks_of(*flags, prefix=()):
    """From main on."""
    text = run([*prefix, PMTOP, "--format", "folded", *flags]).stdout
    return [(frames[frames.index("main"):] if "main" in frames else frames, weight)
            for frames, weight in sampled(folded(text))]


def texts_of(stacks):
    return {";".join(frames) for frames, _ in stacks}


def entries_of(profile):
    return {(f["symbol"], f.get("inlined", False)): f["events"][EVENT]
            for f in profile["functions"]}


@needs_perf
@pytest.mark.parametrize("compiler, who", [
    ("cc", []), pytest.param("clang", AS_USER, marks=needs_root)])
def test_a_librarys_inlined_code_leads_back_to_the_users_function_and_line(compiler, who):
    (profile,) = pmtop(*CLOCK, "-g", "--lines", "--", build(compiler), 300, prefix=who)
    entries = entries_of(profile)
    inlined, called, library = (entries[key]["inclusive_share"] for key in [
        ("lookup", True), ("lookup", False), ("in_library", True)])
    assert inlined > called > 0 and library == pytest.approx(inlined + called, abs=0.05)
    assert entries["wrapper", True]["inclusive_share"] >= entries["leaf", False]["share"] > 0

    real = top_function(profile)
    assert real["symbol"] == "work" and not real.get("inlined")
    assert real["events"][EVENT]["share"] >= inlined - 0.05
    hottest = real["lines"][0]
    assert (hottest["file"], hottest["inlined"]) == ("/usr/include/library.h", "in_library")
    assert (hottest["own_file"], hottest["own_line"]) == (str(SAMPLE), USERS_LINE)
    shares = [line["events"][EVENT]["share"] for line in real["lines"]]
    assert shares == sorted(shares, reverse=True)


@needs_perf
def test_callers_have_their_inlined_functions_unless_those_are_left_out():
    program = build()
    assert {"main;work;lookup;in_library", "main;work;wrapper;leaf"} <= texts_of(
        stacks_of(*CLOCK, "--", program, 300))
    plain = texts_of(stacks_of(*CLOCK, "--no-inline", "--", program, 300))
    assert {"main;work", "main;work;lookup", "main;work;leaf"} <= plain
    assert not any(re.search("in_library|wrapper", stack) for stack in plain)


@needs_perf
def test_every_interval_of_a_recording_has_them_and_the_build_id(home):
    program = build()
    (live,) = pmtop(*CLOCK, "-g", "--lines", "-d", 0.05, "-w", home / "r", "--", program, 200)
    assert live.pop("exit_status") == 0 and pmtop("-r", home / "r", "-g", "--lines") == [live]
    in_program = 0
    for line in read_lines(home / "r")[1:]:
        places = [place for place in line.get("places", []) if line["names"][place[0]][0] == "work"]
        in_program += bool(places)
        assert not places or [str(program), "feedc0de00112233"] in line["objects"]
        assert all(len(place) >= 4 and line["texts"][place[2] - 1] == str(SAMPLE)
                   for place in places)
    assert in_program and entries_of(live)["in_library", True]["inclusive_share"] > 0


def test_an_excerpt_keeps_all_of_it(home):
    run([PMTOP, "-r", KEPT, "-w", home / "copy"])
    for flags in ["-j", "-g", "--lines"], ["--format", "folded"]:
        assert run([PMTOP, "-r", home / "copy", *flags]).stdout == run(
            [PMTOP, "-r", KEPT, *flags]).stdout
    for copied, line in zip(read_lines(home / "copy")[1:], read_lines(KEPT)[1:], strict=True):
        assert (copied["places"], copied["objects"]) == (line["places"], line["objects"])


def test_a_reader_that_knows_no_places_gets_the_real_functions(home):
    write_lines(home / "r", [{key: value for key, value in line.items() if key not in PLACE_KEYS}
                             for line in read_lines(KEPT)])
    assert pmtop("-r", home / "r", "-g") == pmtop("-r", KEPT, "-g", "--no-inline")
    assert stacks_of("-r", home / "r") == stacks_of("-r", KEPT, "--no-inline")
    assert share_of(stacks_of("-r", KEPT), "in_library") > 0.5


@pytest.mark.parametrize("change", [
    {"texts": [1]}, {"texts": []}, {"places": [[99999, 1]]}, {"places": [[1]]},
    {"places": [[1, 1, 1]]}, {"places": [[1, 1, 1, 0]]}, {"places": [[1, 1, 1, 1, 0, 1, 1]]},
    {"places": [[1, 1, 1, 1, *[1] * 3000]]}, {"node_places": [99999]}, {"node_places": [-1]},
    {"correction_places": ["x"]}, {"inlined_corrections": [[0, 0, 1, 1, 1, 1, 1]]},
    {"objects": [[]]}, {"objects": [["/x", "\x1b[2J"]]}], ids=lambda change: str(change)[:40])
def test_an_interval_with_malformed_places_is_skipped(home, change):
    header, line, *rest = read_lines(KEPT)
    write_lines(home / "r", [header, {**line, "node_places": [], **change}, *rest])
    done = run([PMTOP, "-r", home / "r", "-j"])
    assert "skipped a line" in done.stderr and json.loads(done.stdout)["functions"]


@needs_root
def test_a_sleepers_stack_has_them_off_the_cpu(spawn):
    sleeper = spawn(build(), ready=True)
    until_asleep(sleeper.pid)
    stacks = stacks_of("--profile", "--off-cpu", "--duration", 0.1, "-p", sleeper.pid)
    assert stacks and all(frames[:2] == ["main", "rest"] for frames, _ in stacks)


@as_both
def test_why_names_the_inlined_function_that_sleeps_with_its_own_line(spawn, who):
    sleeper = spawn(*who, build(), ready=True)
    until_asleep(sleeper.pid)
    for flags, function in ([], "rest"), (["--no-inline"], "main"):
        step = first(why(*flags, sleeper.pid, prefix=who, duration=0.1))
        assert (step["function"], step["file"], step["line"]) == (
            function, str(SAMPLE), SLEEP_LINE)
        assert ("rest" in step["stack"]) == (not flags)


@needs_perf
def test_why_leads_from_a_librarys_running_code_to_the_users():
    answer = why("--", build(), 400, duration=None)
    step = next(step for step in answer["findings"] if step["kind"] in RUNNABLE and "stack" in step)
    assert step["stack"][-3:] == ["work", "lookup", "in_library"]
    assert (step["function"], step["file"], step["line"]) == (
        "lookup", str(SAMPLE), USERS_LINE)
