"""The sample hot_loop.c, and what objdump says of machine code."""
import json
import re

import pytest

from support.common import PMTOP, SOURCE, built_with, need, run

HOT_LOOP = SOURCE / "tests/samples/hot_loop.c"
PAGES = 256
EVERY_FAULT = ["--profile", "-e", "page-faults", "--period", 1]

needs_capstone = pytest.mark.skipif(not (built_with("CAPSTONE") and built_with("LIBDW")),
                                    reason="built without capstone or libdw")


def build_hot_loop(folder, *flags):
    need("gcc")
    run(["gcc", "-O1", *flags, HOT_LOOP, "-o", folder / "hot_loop"])
    return folder / "hot_loop"


def line_marked(mark):
    return next(number for number, line in enumerate(HOT_LOOP.read_text().splitlines(), 1)
                if f"/* {mark} */" in line)


def plain(text):
    """Without the spacing and comments, which differ between versions of objdump."""
    return " ".join(re.sub(r"\s(# |//).*", "", text).split())


def instructions_in(listing):
    return {int(address, 16): plain(text)
            for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.M)}


def objdump(path, *flags, program="objdump"):
    need(program)
    return instructions_in(run([program, "-dz", "--no-show-raw-insn", *flags, path]).stdout)


def profile_of(*arguments, prefix=(), **options):
    return json.loads(run([*prefix, PMTOP, "-j", "--asm", *arguments], **options).stdout)


def function_of(profile, symbol):
    (function,) = [function for function in profile["functions"] if function["symbol"] == symbol]
    return function


def sampled_instructions(function, event="page-faults"):
    """Hottest first."""
    return sorted((at for at in function["instructions"] if at["events"][event]["samples"]),
                  key=lambda at: -at["events"][event]["samples"])
