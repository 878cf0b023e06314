"""The frames at addresses of a file, as pmtop finds them and as addr2line does."""
import os
import pathlib
import re

from support.common import BIN, run
from support.sample_programs import SAMPLES


def frames_at(program, addresses):
    """For each address, (function, file, line) from the innermost; and then the notes."""
    done = run([BIN / "frames-at", program], input="".join(f"{at:x}\n" for at in addresses))
    found = {}
    for line in done.stdout.splitlines():
        if line.startswith("\t"):
            _, function, place = line.split("\t")
            file, _, number = place.rpartition(":")
            found[next(reversed(found))].append((function, file, int(number or 0)))
        else:
            found[int(line, 16)] = []
    return found, done.stderr.splitlines()


def addr2line(program, addresses, tool="addr2line"):
    """The same, so the real function has no name."""
    text = run([tool, "-aifC", "-e", program],
               input="".join(f"{at:#x}\n" for at in addresses)).stdout
    found = {}
    for address, lines in re.findall(r"^0x(\w+)\n((?:(?!0x).*\n)*)", text, re.M):
        frames = [(function, file if number.strip("?0") else "", int(number.strip("?") or 0))
                  for function, file, number in re.findall(r"(.*)\n(.*):(\d+|\?).*\n", lines)]
        frames[-1] = ("", *frames[-1][1:])
        found[int(address, 16)] = [] if frames == [("", "", 0)] else frames
    return found


def without_folders(frames):
    return [(function, os.path.basename(file), line) for function, file, line in frames]


def own_libc():
    return re.search(r"/\S+/libc[.-]\S*so\S*", pathlib.Path("/proc/self/maps").read_text())[0]


def symbols_of(program):
    """The name, address and size of each symbol of code."""
    return [(name, int(address, 16), int(size or "0", 16)) for address, size, name in re.findall(
        r"^(\w+) (?:(\w+) )?[tTwWi] (.*)", run(["nm", "-S", program]).stdout, re.M)]


def dwarf_seeds(home):
    """Small programs with their code where tests/fuzz/dwarf.c looks for it."""
    for compiler in "gcc -gdwarf-5", "gcc -gdwarf-3 -gz", "clang -gdwarf-5 -ffunction-sections":
        run([*compiler.split(), "-O2", "-nostdlib", "-static", SAMPLES / "marked.c",
             "-Wl,-N,-Ttext=0x1000,--unresolved-symbols=ignore-all", "-o", home / "seed"])
        yield (home / "seed").read_bytes()
