"""Inlined functions and lines are right, however their debug information was built."""
import functools
import os
import random
import re
import shlex
import shutil

import pytest

from support.common import AS_USER, need, needs_paranoid_2, needs_private, needs_root, pmtop, run
from support.frames import frames_at, symbols_of
from support.sample_programs import SAMPLES, line_of
from support.sampling import needs_libdw, shares_of_samples

pytestmark = [needs_libdw, needs_private]
slow = functools.partial(pytest.param, marks=pytest.mark.slow)


def shell(home, script):
    run(["sh", "-ec", script], cwd=home)
    return home / "p"


def build(home, compiler, then=":"):
    need(compiler.split()[0])
    source = shlex.quote(str(SAMPLES / "marked.c"))
    return shell(home, f"{compiler} -O2 -c {source} -o a.o; "
                       f"{compiler} -O2 -c {source} -o b.o -DSECOND; "
                       f"{compiler} -O2 a.o b.o -o p; {then}")


def marks_of(program):
    return {address: name.split("_")[1] for name, address, _ in symbols_of(program)
            if name.startswith("mark_")}


def frames_at_marks(program, marks=None):
    marks = marks or marks_of(program)
    found, notes = frames_at(program, marks)
    return sorted((marks[address], frames) for address, frames in found.items()), notes


def frame(function, text, name="marked.c"):
    """With the line that has the text."""
    return function, str(SAMPLES / name), line_of(name, text)


def expected(across=None):
    callers = [frame("", "in first"), frame("", "in second")]
    leaf = [frame("leaf", "MARK(leaf)", "marks.h"), frame("middle", "in middle")]
    return sorted([("own", [frame("", "MARK(own)")]),
                   ("across", across or [frame("", "MARK(across)")]),
                   *(("leaf", [*leaf, caller]) for caller in callers),
                   *(("rare", [frame("middle", "MARK(rare)"), caller]) for caller in callers)])


def only_lines():
    return sorted((mark, [("", *frames[0][1:])]) for mark, frames in expected())


DWZ = "cp p q; dwz -m shared -M $PWD/shared p q"
FORMS = [
    ("gcc -g", ":"),
    ("gcc -gdwarf-4 -ffunction-sections", ":"),
    ("gcc -g", "objcopy --compress-debug-sections=zlib p"),
    ("gcc -g", "objcopy --compress-debug-sections=zlib-gnu p"),
    ("gcc -g", DWZ),
    ("gcc -gdwarf-5 -gsplit-dwarf", ":"),
    ("gcc -gdwarf-4 -gsplit-dwarf", "dwp -e p; rm *.dwo"),
    ("clang -gdwarf-5 -ffunction-sections", ":"),
    slow("gcc -gdwarf-2", ":"),
    slow("gcc -gdwarf-3", ":"),
    slow("gcc -g1", ":"),
    slow("gcc -g", "objcopy --remove-section .debug_aranges p"),
    slow("gcc -gdwarf-4 -gsplit-dwarf -gz", ":"),
    slow("gcc -gdwarf-5 -gsplit-dwarf -fdebug-types-section -ffunction-sections", ":"),
    slow("clang -gdwarf-2", ":"),
    slow("clang -gdwarf-4", ":"),
    slow("clang -gdwarf-5 -gdwarf64", ":"),
    slow("clang -gline-tables-only", ":"),
    slow("clang -gdwarf-4 -gsplit-dwarf", ":"),
    slow("clang -gdwarf-5 -gsplit-dwarf", ":"),
    slow("clang -gdwarf-5 -gsplit-dwarf=single", ":"),
    slow("clang -gdwarf-5 -gsplit-dwarf -ffunction-sections", "llvm-dwp -e p -o p.dwp; rm *.dwo"),
]


@pytest.mark.parametrize("compiler, then", FORMS)
def test_each_form_gives_the_frames_of_the_source(home, compiler, then):
    need(*re.findall(r"dwz|[\w-]*dwp(?= -e)", then))
    assert frames_at_marks(build(home, compiler, then)) == (expected(), [])


def needs_zstd():
    if "zstd" not in run(["objcopy", "--help"]).stdout:
        pytest.skip("this objcopy has no zstd")


def test_zstd_is_unpacked(home):
    needs_zstd()
    program = build(home, "gcc -g", "objcopy --compress-debug-sections=zstd p")
    assert "ZSTD" in run(["readelf", "-t", program]).stdout
    assert frames_at_marks(program) == (expected(), [])


def profile_of_spinner(home, flags, then, prefix=()):
    """`padding` makes its unwind table long enough to be worth packing."""
    (home / "p.c").write_text("""#include <time.h>
        #include "marks.h"
        static INLINE void spin(void) { for (volatile int i = 0; i < 999999; i++); }
        REAL void hot(void) { spin(); }
        int main(void) { while (clock() < 150000) hot(); }
        """ + "".join(f"void padding{i}(void) {{}}" for i in range(40)))
    program = shell(home, f"gcc -O1 -g -I {shlex.quote(str(SAMPLES))} {flags} -c p.c; "
                          f"gcc p.o -o p; {then}")
    profile = pmtop("--profile", "-g", "-e", "cpu-clock", "--", program, prefix=prefix)[-1]
    return shares_of_samples(profile, "inclusive_share"), profile["notes"]


@needs_root
def test_stacks_are_unwound_by_a_table_that_is_packed_with_zstd(home):
    needs_zstd()
    shares, _ = profile_of_spinner(home, "-fno-asynchronous-unwind-tables",
                                   "objcopy --compress-debug-sections=zstd p")
    assert re.search(r"\.debug_frame .* C ", run(["readelf", "-SW", home / "p"]).stdout)
    assert shares["main"] > 0.5 and shares["spin"] > 0.5


@needs_paranoid_2
@pytest.mark.parametrize("mode", [644, 600])
def test_a_user_gets_inlined_functions_from_the_split_files_that_they_may_read(home, mode):
    shares, notes = profile_of_spinner(home, "-gsplit-dwarf", f"chmod {mode} p.dwo", AS_USER)
    assert shares["hot"] > 0.5 and (shares.get("spin", 0) > 0.5) == (mode == 644)
    assert any(note.startswith(f"{home}/p.dwo") for note in notes) == (mode == 600)


def test_a_separate_debug_file_may_be_split_too(home):
    program = build(home, "gcc -g -gsplit-dwarf")
    marks = marks_of(program)
    shell(home, "objcopy --only-keep-debug p p.debug; strip p; "
                "objcopy --add-gnu-debuglink=p.debug p")
    assert frames_at_marks(program, marks) == (expected(), [])


def test_a_function_is_inlined_from_another_unit(home):
    across = [frame("across", "MARK(across)"), frame("", "in main")]
    assert frames_at_marks(build(home, "gcc -g -flto")) == (expected(across), [])


def test_split_files_are_found_beside_a_program_that_was_moved(home):
    (home / "built").mkdir()
    build(home / "built", "gcc -g -gsplit-dwarf", "mv p *.dwo ..")
    assert frames_at_marks(home / "p") == (expected(), [])


@pytest.mark.parametrize("then, why", [
    ("rm *.dwo", "not found"),
    ("mv a.dwo c; mv b.dwo a.dwo; mv c b.dwo", "it is of another build")])
def test_without_its_own_split_file_a_unit_has_only_lines(home, then, why):
    found, notes = frames_at_marks(build(home, "gcc -g -gsplit-dwarf", then))
    assert found == only_lines()
    assert sorted(notes) == [f"{home}/{name}.dwo, for {home}/p, was not read: {why}"
                             for name in "ab"]


def test_without_what_dwz_has_moved_there_are_no_names(home):
    need("dwz")
    found, notes = frames_at_marks(build(home, "gcc -g", f"{DWZ}; rm shared"))
    assert found == only_lines()
    assert notes == [f"{home}/shared, for {home}/p, was not read: not found"]


def section_of(program, name):
    """Its offset and size."""
    found = re.search(rf"\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                      run(["readelf", "-SW", program]).stdout)
    return int(found[1], 16), int(found[2], 16)


@pytest.mark.parametrize("flag, offset, why", [
    ("", 4, "it is in a form that pmtop can't read"),  # the version of the first unit
    ("-gz", 0, "it is in a form that pmtop can't read"),  # the kind of compression
    ("", 3, "it is damaged")])  # its length
def test_a_note_says_what_could_not_be_read(home, flag, offset, why):
    program = build(home, f"gcc -g {flag}")
    with program.open("r+b") as file:
        file.seek(section_of(program, ".debug_info")[0] + offset)
        file.write(b"\x63")
    found, notes = frames_at_marks(program)
    assert ("own", []) in found
    assert notes == [f"Some debug information, for {program}, was not read: {why}"]


@pytest.mark.parametrize("compiler, then", [FORMS[0], FORMS[2], FORMS[6]])
def test_damage_anywhere_is_survived(home, compiler, then):
    program = build(home, compiler, then)
    marks, victim = marks_of(program), home / "p.dwp" if "dwp" in then else program
    names = re.findall(r"\.debug_[\w.]+", run(["readelf", "-SW", victim]).stdout)
    sections, whole = [section_of(victim, name) for name in names], victim.read_bytes()
    chance, differed = random.Random(1), 0
    for _ in range(int(os.environ.get("DAMAGE_ROUNDS", 12))):
        damaged = bytearray(whole)
        for offset, size in chance.choices(sections, k=4):
            damaged[offset + chance.randrange(size)] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        victim.write_bytes(damaged)
        differed += frames_at_marks(program, marks)[0] != expected()
    assert differed


@pytest.mark.parametrize("compiler", [
    "gcc -gdwarf-5", slow("gcc -gdwarf-4"), slow("gcc -g -fuse-ld=gold"), slow("clang -g")])
def test_dropped_code_has_no_lines(home, compiler):
    """Its lines stay at address 0, and reach over the live code."""
    (home / "dropped.h").write_text("void dropped(void)\n{\n" +
                                    '__asm__ volatile(".fill 64");\n' * 400 + "}\n")
    program = build(home, f"{compiler} -include dropped.h -fPIE -pie -ffunction-sections "
                          "-Wl,--gc-sections,--allow-multiple-definition")
    assert max(marks_of(program)) < 64 * 400
    assert frames_at_marks(program) == (expected(), [])
    found, _ = frames_at(program, range(64 * 400))
    assert {os.path.basename(file) for frames in found.values() for _, file, _ in frames} <= {
        "marked.c", "marks.h", ""}


@pytest.mark.parametrize("units", [1, 2])
def test_functions_that_were_folded_have_no_lines(home, units):
    if not shutil.which("ld.gold"):
        pytest.skip("there is no gold, whose folded functions all keep their lines")
    twins = [f"int {name}(int n) {{ return n * 7 + 1; }}\n" for name in ("one", "two")]
    (home / "a.c").write_text(twins[0] + twins[1] * (units == 1) +
                              "int two(int); int main(int n) { return one(n) + two(n); }")
    (home / "b.c").write_text(twins[1] * (units == 2))
    program = shell(home, "gcc -g -ffunction-sections -fuse-ld=gold -Wl,--icf=all a.c b.c -o p")
    at = {name: address for name, address, _ in symbols_of(program)}
    found, _ = frames_at(program, [at["one"], at["main"]])
    assert at["one"] == at["two"] and not found[at["one"]] and found[at["main"]]


@pytest.mark.parametrize("packing", ["none", "zlib", "zstd"])
def test_large_sections_are_read_in_any_order(home, packing):
    """Each unit starts with a long name, so that they lie many blocks apart."""
    if packing == "zstd":
        needs_zstd()
    filler = random.Random(1).randbytes(300000).hex()
    (home / "far.h").write_text(f"__attribute__((weak)) enum {{ x{filler} }} filler;\n")
    program = build(home, "gcc -g -fno-merge-debug-strings -include far.h",
                    f"objcopy --compress-debug-sections={packing} p")
    marks = marks_of(program)
    for order in sorted(marks), sorted(marks, reverse=True):
        assert frames_at_marks(program, {at: marks[at] for at in order}) == (expected(), [])


def test_of_too_many_frames_the_outer_ones_are_kept(home):
    (home / "p.c").write_text(
        '#include "marks.h"\nstatic INLINE void f0(void) { MARK(deep); }\n' +
        "".join(f"static INLINE void f{i + 1}(void) {{ f{i}(); }}\n" for i in range(99)) +
        "int main(void) { f99(); }\n")
    run(["gcc", "-g", "-O1", "-I", SAMPLES, "p.c", "-o", "p"], cwd=home)
    ((_, frames),), _ = frames_at_marks(home / "p")
    assert [(name, line) for name, _, line in frames] == [
        *((f"f{i}", i + 2) for i in range(37, 100)), ("", 102)]


@pytest.mark.slow
@pytest.mark.parametrize("compiler, then, closure", [
    ("g++ -g", ":", "{lambda}"), ("g++ -g -flto", ":", "{lambda}"), ("g++ -g", DWZ, "{lambda}"),
    ("g++ -g -gsplit-dwarf -fdebug-types-section", ":", "{lambda}"), ("clang++ -g", ":", "$_0")])
def test_a_function_is_named_as_its_symbol_would_be(home, compiler, then, closure):
    need(compiler.split()[0], "dwz")
    source = shlex.quote(str(SAMPLES / "marked.cc"))
    found, notes = frames_at_marks(shell(home, f"{compiler} -O2 {source} -o p; {then}"))
    assert not notes
    assert {mark: [name for name, _, _ in frames] for mark, frames in found} == {
        "member": ["shop::Box<int>::put", ""], "local": ["shop::local", ""],
        "plain": ["plain", ""], "hidden": ["shop::(anonymous namespace)::Hidden::Inner::run", ""],
        "lambda": [f"main::{closure}::operator()", ""], "leaf": ["leaf", ""]}
