"""The sample hot_loop.c, and what objdump says of machine code."""
import json
import re
import shutil

import pytest

from support.common import PMTOP, built_with, need, run
from support.sample_programs import built, line_of

MANY, ONE = (line_of("hot_loop.c", mark) for mark in ("/* many */", "/* one */"))
PAGES = 256
EVERY_FAULT = ["--profile", "-e", "page-faults", "--period", 1]

needs_capstone = pytest.mark.skipif(not (built_with("CAPSTONE") and built_with("LIBDW")),
                                    reason="built without capstone or libdw")


def build_hot_loop(folder, *flags):
    """A new file each time, which the test may change."""
    program = folder / "hot_loop"
    program.unlink(missing_ok=True)
    return shutil.copy(built(" ".join(["gcc", "-O1", *flags]), "hot_loop.c"), program)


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
