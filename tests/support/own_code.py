"""The program tests/samples/own_code.c, and a reader of pprof's format."""
import collections
import gzip
import io
import shutil
import types

from support.common import PMTOP, need, run
from support.sample_programs import SAMPLES, line_of

SAMPLE = SAMPLES / "own_code.c"
LIBRARY = "/usr/include/library.h"
BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
HOT, COOL, CALL = (line_of(SAMPLE, mark) for mark in ("the hot line", "the cool line", "the call"))


def build(home, *flags, name="own", build_id=BUILD_ID):
    """It is static, as the C library's debug information takes longer to read than it runs."""
    need("cc")
    shutil.copy(SAMPLE, home)
    run(["cc", "-O2", "-g", "-pthread", "-static", f"-Wl,--build-id=0x{build_id}", *flags,
         SAMPLE.name, "-o", name], cwd=home)
    return home / name


def record(program, *flags, prefix=(), event="cpu-clock"):
    path = program.with_suffix(".zst")
    run([*prefix, PMTOP, "--profile", "-e", event, "-w", path, "-o", "/dev/null", *flags,
         "--", program])
    return path


def varint(stream):
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 127) << shift
        shift += 7
        if byte[0] < 128:
            return value
    return None


def fields(message):
    """The values of each field, by its number."""
    stream, found = io.BytesIO(message), collections.defaultdict(list)
    while key := varint(stream):
        value = varint(stream)
        found[key >> 3].append(stream.read(value) if key & 7 == 2 else value)
    return found


def packed(message):
    stream = io.BytesIO(message)
    return list(iter(lambda: varint(stream), None))


def read_pprof(path):
    """A location's lines are (function, file, line), and like stacks start with the innermost."""
    whole = fields(gzip.decompress(path.read_bytes()))
    text = [string.decode() for string in whole[6]]
    functions = {f[1][0]: (text[f[2][0]], text[f[4][0]]) for f in map(fields, whole[5])}
    mappings = {m[1][0]: (text[m[5][0]], text[m[6][0]]) for m in map(fields, whole[3])}
    locations = {at[1][0]: types.SimpleNamespace(
        mapping=mappings[at[2][0]] if at[2] else None, address=at[3][0],
        lines=[(*functions[line[1][0]], line[2][0]) for line in map(fields, at[4])])
        for at in map(fields, whole[4])}
    samples = [types.SimpleNamespace(
        stack=[locations[number] for number in packed(sample[1][0])], values=packed(sample[2][0]),
        labels={text[label[1][0]]: text[label[2][0]] for label in map(fields, sample[3])})
        for sample in map(fields, whole[2])]
    return types.SimpleNamespace(
        samples=samples, locations=list(locations.values()), mappings=list(mappings.values()),
        time=whole[9][0] / 1e9, seconds=whole[10][0] / 1e9, period=whole[12][0],
        period_type=[text[fields(whole[11][0])[number][0]] for number in (1, 2)])
