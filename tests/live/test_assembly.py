"""--asm: the instructions of functions, live and in recordings."""
import json
import pathlib
import re
import shutil

import pytest

from support.assembly import (EVERY_FAULT, MANY, ONE, PAGES, build_hot_loop, function_of,
                              instructions_in, needs_capstone, objdump, plain, profile_of,
                              sampled_instructions)
from support.common import AS_USER, BIN, PMTOP, lines_of, need, needs_perf, needs_root, run, until
from support.frames import own_libc
from support.sampling import finish_sampling, start_sampling, until_it_has_run

pytestmark = [needs_perf, needs_capstone]

ARM64_LIBC = pathlib.Path("/usr/aarch64-linux-gnu/lib/libc.so.6")


@pytest.mark.parametrize("foreign", [False, pytest.param(True, marks=pytest.mark.slow)],
                         ids=["native", "arm64"])
def test_the_text_is_that_of_objdump(foreign):
    program = "aarch64-linux-gnu-objdump" if foreign else "objdump"
    if foreign and not (shutil.which(program) and ARM64_LIBC.exists()):
        pytest.skip("needs the cross tools for arm64; run ./bootstrap guest")
    need(program)
    path = ARM64_LIBC if foreign else own_libc()
    address, offset = (int(word, 16) for word in re.search(
        r"\.text +\w+ +(\w+) +\w+ +(\w+)", run([program, "-h", path]).stdout).groups())
    theirs = objdump(path, "-j.text", f"--stop-address={address + (128 << 10)}", program=program)
    end = max(theirs)
    ours = instructions_in(run([BIN / "disassembly", path, offset, address, end - address]).stdout)
    assert list(ours) == list(theirs)[:-1] and len(ours) > 20000
    others = [(ours[at], theirs[at]) for at in ours if ours[at] != theirs[at].split(" <")[0]]
    print(others[:50])
    assert len(others) < 0.01 * len(ours)


@pytest.mark.parametrize("prefix", [
    [], pytest.param(AS_USER, marks=[needs_root, pytest.mark.slow])], ids=["self", "user"])
def test_each_fault_is_at_its_instruction_and_line(home, prefix):
    program = build_hot_loop(home, "-g")
    profile = profile_of(*EVERY_FAULT, "--", program, prefix=prefix)
    touch = function_of(profile, "touch")
    assert {int(at["address"], 16): plain(at["text"]) for at in touch["instructions"]} == objdump(
        program, "--disassemble=touch")
    many, one = sampled_instructions(touch)
    assert [(at["line"], at["events"]["page-faults"]["samples"], at.get("loop"))
            for at in (many, one)] == [(MANY, PAGES - 1, 0), (ONE, 1, None)]
    assert many["events"]["page-faults"]["share"] == pytest.approx(
        touch["events"]["page-faults"]["share"] * (PAGES - 1) / PAGES)
    assert [loop["events"] for loop in touch["loops"]] == [many["events"]]
    assert "none" in profile["events"]["page-faults"]["skid"]


def test_a_stripped_function_has_its_instructions(home):
    program = build_hot_loop(home)
    addresses = list(objdump(program, "--disassemble=touch"))
    run(["strip", program])
    touch = function_of(profile_of(*EVERY_FAULT, "--", program), f"hot_loop+{addresses[0]:#x}")
    assert [int(at["address"], 16) for at in touch["instructions"]] == addresses
    assert [(at["line"], at["events"]["page-faults"]["samples"])
            for at in sampled_instructions(touch)] == [(None, PAGES - 1), (None, 1)]


def test_the_table_has_source_lines_and_loops(home):
    text = run([PMTOP, *EVERY_FAULT, "--asm", "--", build_hot_loop(home, "-g")]).stdout
    listing = re.search(r"\ntouch in .*?(\n\n|$)", text, re.S)[0]
    assert "Skid: " in text and re.search(r"[┌/] loop: \d", listing)
    assert re.search(rf"[│|] hot_loop.c:{MANY}  memory\[page.*\n"
                     r"(.*\n)? +[\d.]+ +[0-9a-f]+ [│|]   (mov|str)", listing)


@pytest.mark.slow
def test_the_hot_instruction_is_in_the_loop_that_perf_shows(home):
    need("perf")
    program = build_hot_loop(home)
    run(["perf", "record", "--no-bpf-event", "-Ne", "cpu-clock:u", "-o", home / "perf.data",
         program, 40])
    annotated = run(["perf", "annotate", "--stdio", "-i", home / "perf.data", "-s", "spin"]).stdout
    shares = {int(address, 16): float(share) for share, address in re.findall(
        r"^ +(\d+\.\d+) +: +([0-9a-f]+):", annotated, re.M)}
    spin = function_of(profile_of("--profile", "-e", "cpu-clock", "--", program, 40), "spin")
    loop = spin["loops"][sampled_instructions(spin, "cpu-clock")[0]["loop"]]
    inside = range(int(loop["first"], 16), int(loop["last"], 16) + 1)
    assert loop["parent"] == 0 and len(spin["loops"]) == 2
    assert sum(share for address, share in shares.items() if address in inside) > 90
    assert loop["events"]["cpu-clock"]["share"] > 0.9 * spin["events"]["cpu-clock"]["share"]


def reason_of(function):
    assert function["instructions"] == []
    return function["instructions_reason"]


@pytest.mark.slow
def test_a_function_that_is_too_large_says_so(home):
    profile = profile_of(*EVERY_FAULT, "--", build_hot_loop(home, "-DTOO_LARGE"))
    assert "over the limit" in reason_of(function_of(profile, "touch"))


@pytest.mark.slow
@needs_root
def test_the_kernel_says_why_it_has_none():
    profile = profile_of(*EVERY_FAULT, "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                         "count=1")
    reasons = {reason_of(function) for function in profile["functions"]
               if function["object"] == "[kernel]"}
    assert reasons == {"pmtop doesn't read the kernel's code; use perf annotate"}


@pytest.mark.slow
def test_without_the_library_it_names_the_remedy(home, monkeypatch):
    for major in 4, 5, 6:
        (home / f"libcapstone.so.{major}").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(home))
    profile = profile_of(*EVERY_FAULT, "--", build_hot_loop(home))
    assert "install capstone" in reason_of(function_of(profile, "touch"))


def test_a_file_that_was_replaced_shows_nothing_of_the_new_one(home, spawn):
    program = build_hot_loop(home)
    work, sleeper = spawn(program, 0), spawn("sleep", 600)
    until_it_has_run(work.pid, 0.01)
    process = start_sampling(spawn, PMTOP, "-j", "--asm", "--profile", "-p",
                             f"{work.pid},{sleeper.pid}")
    until_it_has_run(work.pid, 0.05)
    work.kill()
    work.wait()
    build_hot_loop(home, "-O0")
    functions = [function for function in json.loads(finish_sampling(process))["functions"]
                 if function["object"] == str(program)]
    assert functions
    for function in functions:
        assert function["symbol"] == "[unknown]" or "replaced" in reason_of(function)


def record(spawn, path, program, *flags):
    """Returns the lines of the intervals that have samples of spin(), which are several."""
    def lines():
        text = run(["zstdcat", path], status=None).stdout.rpartition("\n")[0]
        return [line for line in lines_of(text)
                if ["spin", str(program)] in [name[:2] for name in line.get("names", [])]]

    work = spawn(program, 0)
    process = start_sampling(spawn, PMTOP, "--profile", "-d", 0.05, "-w", path, *flags, "-p",
                             work.pid)
    until(lambda: len(lines()) > 1, pause=0.05)
    finish_sampling(process)
    work.kill()
    work.wait()
    return lines()


def texts_of(profile):
    return [(at["address"], at["text"], at["line"], at.get("loop"))
            for at in function_of(profile, "spin")["instructions"]]


def test_a_recording_keeps_instructions_once(home, spawn):
    need("zstd")
    program, path = build_hot_loop(home, "-g"), home / "asm.zst"
    lines = record(spawn, path, program, "--asm")
    expected = texts_of(profile_of("--profile", "--", program, 5))
    program.unlink()
    assert sum(
        isinstance(item, dict) and item.get("symbol") == "spin"
        for line in lines for item in line["listings"]) == 1
    assert texts_of(profile_of("-r", path)) == expected
    late = ["--from", f"@{lines[-1]['time_ns'] // 1000 / 1e6:.6f}"]
    assert texts_of(profile_of("-r", path, *late)) == expected
    run([PMTOP, "-r", path, *late, "-w", home / "excerpt.zst"])
    assert texts_of(profile_of("-r", home / "excerpt.zst")) == expected

    def reason_with(*kept):
        with open(home / "edited.zst", "w") as file:
            run(["zstd"], input="".join(json.dumps(line) + "\n" for line in kept), stdout=file)
        return reason_of(function_of(profile_of("-r", home / "edited.zst"), "spin"))

    assert "lost" in reason_with(lines[-1])
    assert "record with --asm" in reason_with(
        {key: value for key, value in lines[0].items() if key != "listings"})
    assert "lost" in reason_with({**lines[0], "listings": [
        [item[0], 99] if isinstance(item, list) else item for item in lines[0]["listings"]]})


@pytest.mark.slow
def test_two_builds_in_one_replay_are_not_mixed(home, spawn):
    need("zstd")
    record(spawn, home / "1.zst", build_hot_loop(home), "--asm")
    record(spawn, home / "2.zst", build_hot_loop(home, "-O2"))
    (home / "both.zst").write_bytes((home / "1.zst").read_bytes() + (home / "2.zst").read_bytes())
    assert "several versions" in reason_of(function_of(profile_of("-r", home / "both.zst"), "spin"))
