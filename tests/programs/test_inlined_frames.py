"""Inlined functions, beside addr2line's and perf's."""
import pathlib
import random
import re

import pytest

from support.common import PMTOP, need, needs_root, run
from support.frames import addr2line, frames_at, own_libc, symbols_of, without_folders
from support.sample_programs import built
from support.sampling import folded, needs_libdw, sampled, sampled_share, share_of

pytestmark = [needs_root, needs_libdw]
RUSTC = "/usr/bin/rustc -O -g"


def addresses_in(file):
    functions = sorted({(address, size) for _, address, size in symbols_of(file) if size})
    return random.Random(1).sample(
        [at for start, size in functions for at in range(start, start + size)], 10000)


def test_the_c_library_agrees_with_addr2line():
    """Its debug file is separate, and compressed."""
    libc = own_libc()
    first, rest = re.search(r"Build ID: (..)(\w+)", run(["readelf", "-n", libc]).stdout).groups()
    debug = f"/usr/lib/debug/.build-id/{first}/{rest}.debug"
    assert pathlib.Path(debug).exists(), "libc6-dbg is not installed; run ./bootstrap check-all"
    addresses = addresses_in(debug)
    (ours, notes), theirs = frames_at(libc, addresses), addr2line(debug, addresses)
    assert not notes and sum(len(frames) > 1 for frames in ours.values()) > 1000
    for address in addresses:
        mine, other = without_folders(ours[address]), without_folders(theirs[address])
        assert [line for *_, line in mine] == [line for *_, line in other], hex(address)
        for (name, *_), (label, *_) in zip(mine, other):
            # addr2line gives the labels that glibc calls itself by, such as __GI_memchr.
            assert name == label or label.startswith("__"), hex(address)
        # For DWARF 5, addr2line 2.40 starts each sequence in file 0 instead of file 1.
        assert [file for _, file, _ in mine[1:]] == [file for _, file, _ in other[1:]], hex(address)


def test_rusts_standard_library_agrees_with_addr2line():
    program = built(RUSTC, "tally.rs")
    addresses = addresses_in(program)
    (ours, notes), theirs = frames_at(program, addresses), addr2line(program, addresses)
    assert not notes and sum(len(frames) > 3 for frames in ours.values()) > 1000
    for address in addresses:
        assert without_folders(ours[address]) == without_folders(theirs[address]), hex(address)


@pytest.mark.parametrize("compiler, source", [
    ("g++ -O2 -g", "tally.cc"), (RUSTC, "tally.rs")], ids=["C++", "Rust"])
def test_inclusive_shares_agree_with_perf(home, compiler, source):
    need("perf")
    program = built(compiler, source)
    stacks = sampled(folded(run([
        PMTOP, "--profile", "-g", "-e", "cpu-clock", "--format", "folded", "--filter", "tally",
        "--", "perf", "record", "-qN", "--no-bpf-event", "-e", "cpu-clock", "-F", 1009, "-m", "16M",
        "--call-graph", "dwarf", "-o", home / "data", program]).stdout))
    report = run(["perf", "report", "-i", home / "data", "--children", "--inline", "-g", "none",
                  "-qn", "-s", "sym"]).stdout
    rows = re.findall(r"([\d.]+)% +[\d.]+% +(\d+) +\[.\] (.*\S)", report)
    names = [name.removesuffix(" (inlined)") for _, _, name in rows]
    samples = sum(weight for _, weight in stacks) * 997 // 10**9, sum(int(row[1]) for row in rows)
    # perf lists a function once for each that it is inlined into, and glibc's by their labels.
    theirs = {name: float(row[0]) / 100 for name, row in zip(names, rows)
              if names.count(name) == 1 and "::" in name and float(row[0]) > 10}
    print(samples, {name: (share, share_of(stacks, name)) for name, share in theirs.items()})
    assert len(theirs) >= 5 and "tally::lookup" in theirs
    for name, share in theirs.items():
        # Near 1, chance would allow less than the few stacks that either tool cuts.
        error = sampled_share(min(share, 0.95), *samples).tolerance
        assert share_of(stacks, name) == pytest.approx(share, abs=error), name
