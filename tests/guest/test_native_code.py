"""Stacks past their copy, and assembly, on arm64."""
import pathlib
import re
import shutil

import pytest

from support.assembly import MANY, ONE, PAGES, function_of, objdump, plain, sampled_instructions
from support.common import SOURCE, lines_of, run
from support.guest import LAB, guest, payload, sections
from support.sampling import folded

CALLERS = {"large": "large", "untouched": "untouched", "60": "descend(;descend){59}"}
STACKS = "pmtop --profile --no-inline --format folded -e cycles:u --period 2000003"


@pytest.fixture(scope="module")
def output():
    for name, flags in ("roots", ["-O2", "-fno-omit-frame-pointer"]), ("hot_loop", ["-O1", "-g"]):
        run(["aarch64-linux-gnu-gcc", *flags, "-o", payload() / name,
             SOURCE / f"tests/samples/{name}.c"])
    # The other guests would only boot slower with it.
    sysroot = pathlib.Path(run([LAB, "sysroot"]).stdout.strip())
    capstone = shutil.copy(next(sysroot.glob("usr/lib/*/libcapstone.so.?")), payload())
    try:
        return sections(guest(f"""
            for shape in {' '.join(CALLERS)} decoy; do
                {STACKS} -- roots $shape spin 2>/dev/null; section
            done
            LD_LIBRARY_PATH=/payload pmtop -j --profile --asm -e page-faults --period 1 -- hot_loop
            """))
    finally:
        pathlib.Path(capstone).unlink()


def paths_to_spin(text):
    paths = {";".join(frames[1:]) for frames, _ in folded(text) if frames[-2:] == ["leaf", "spin"]}
    assert paths, text
    return paths


@pytest.mark.parametrize("index, shape", enumerate(CALLERS))
def test_frame_pointers_lead_on_where_the_copy_ends(output, index, shape):
    for path in paths_to_spin(output[index]):
        assert re.search(f";main;outer;{CALLERS[shape]};leaf;spin$", path) and "[cut]" not in path


def test_what_only_looks_like_a_chain_is_not_followed(output):
    assert paths_to_spin(output[-2]) == {"[cut];with_decoy;leaf;spin"}


def test_each_fault_is_at_its_instruction_and_line(output):
    (profile,) = lines_of(output[-1])
    touch = function_of(profile, "touch")
    assert {int(at["address"], 16): plain(at["text"]) for at in touch["instructions"]} == objdump(
        payload() / "hot_loop", "--disassemble=touch", program="aarch64-linux-gnu-objdump")
    assert [(at["line"], at["events"]["page-faults"]["samples"], at.get("loop"))
            for at in sampled_instructions(touch)] == [(MANY, PAGES - 1, 0), (ONE, 1, None)]
