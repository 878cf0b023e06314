"""Code without symbols still has functions."""
import struct

import pytest

from support.common import AS_USER, BIN, SOURCE, need, needs_paranoid_2, needs_perf, pmtop, run
from support.go_tables import FUNCTION_SIZE, MAGIC, go_image
from support.sampling import (needs_libdw, sampled_share, samples_by_function, shares_of_samples,
                              split_of, top_function)

pytestmark = [needs_perf, needs_libdw]
SAMPLE = SOURCE / "tests/samples/unnamed.c"
CLOCK = "--profile", "-e", "cpu-clock"


def build_stripped(path, *flags, keep=()):
    """Returns where its functions start."""
    need("nm", "strip")
    run(["cc", "-O1", "-fno-toplevel-reorder", SAMPLE, "-o", path, *flags])
    symbols = (line.split() for line in run(["nm", "--defined-only", path]).stdout.splitlines())
    starts = {name: int(start, 16) for start, _, name in symbols}
    run(["strip", *keep, path])
    return starts


@needs_paranoid_2
def test_two_stripped_functions_have_their_shares(home):
    starts = build_stripped(home / "libwork.so.1.2.3", "-shared", "-fPIC",
                            "-Wl,-soname,libwork.so.1")
    (home / "libwork.so.1").symlink_to("libwork.so.1.2.3")
    run(["cc", "-xc", "-", "-xnone", home / "libwork.so.1", f"-Wl,-rpath,{home}", "-o", home / "p"],
        input="void work(long); int main(void) { work(600); }")
    (profile,) = pmtop(*CLOCK, "-F", 1999, "--", home / "p", prefix=AS_USER)
    samples = samples_by_function(profile)
    share, count = split_of({name: samples[f"libwork.so.1+{starts[name]:#x}"]
                             for name in ("three_quarters", "one_quarter")})
    assert share == sampled_share(0.75, count)
    assert "sizeless" not in samples
    assert any("libwork.so.1.2.3 is stripped" in note and "debug symbols" in note
               for note in profile["notes"])


@pytest.mark.parametrize("flags, keep, options", [
    (["-DLARGE"], [], []),
    (["-static", "-Wl,--no-eh-frame-hdr"], ["-K", "sizeless"], ["-g"]),
    (["-g", "-fno-asynchronous-unwind-tables", "-rdynamic"], ["--keep-section=.debug_frame"], []),
], ids=["read on demand", "no sorted table", "debug_frame"])
def test_each_kind_of_unwind_table_gives_functions(home, flags, keep, options):
    starts = build_stripped(home / "p", *flags, keep=keep)
    (profile,) = pmtop(*CLOCK, *options, "--", home / "p", 150)
    found = shares_of_samples(profile)
    assert {f"p+{starts[name]:#x}" for name in ("three_quarters", "one_quarter")} <= found.keys()
    assert "sizeless" not in found


def test_code_without_an_unwind_table_is_not_given_to_the_function_before(home):
    build_stripped(home / "p", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    top = top_function(pmtop(*CLOCK, "--", home / "p", 100)[0])
    assert (top["symbol"], top["object"]) == ("[unknown]", str(home / "p"))


@pytest.mark.parametrize("version", MAGIC)
def test_each_format_of_gos_table_gives_lines_and_inlined_calls(home, version):
    """The file has no sections. tests/programs has real ones, but of one version only."""
    base = 0x10000
    image = go_image(version, base)
    headers = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "HHI3QI6H", 2, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    headers += struct.pack("2I6Q", 1, 7, 120, base, base, len(image), len(image), 8)
    (home / "p").write_bytes(headers + image)
    own, inlined, past = (hex(base + 32 + at) for at in (0, 48, 2 * FUNCTION_SIZE))
    printed = run([BIN / "frames-at", home / "p"], input=f"{own}\n{inlined}\n{past}\n").stdout
    assert printed.splitlines() == [own, "\t\t/a.go:10",
                                    inlined, "\tmain.inner\t/a.go:20", "\t\t/a.go:10", past]
