"""Reads and writes the lines of recordings."""
import json
import subprocess

from support.common import need


def compress(text):
    need("zstd")
    return subprocess.run(["zstd", "--check"], input=text, stdout=subprocess.PIPE,
                          check=True).stdout


def unpack(path):
    need("zstd")
    return subprocess.run(["zstd", "-dc", path], stdout=subprocess.PIPE, check=True).stdout


def read_lines(path):
    return [json.loads(line) for line in unpack(path).splitlines()]


def write_lines(path, lines, frame_each=True):
    """Writes a zstd frame for each line, as pmtop does, or else one for all."""
    texts = [json.dumps(line).encode() + b"\n" for line in lines]
    if not frame_each:
        path.write_bytes(compress(b"".join(texts)))
        return
    need("zstd")
    parts = [path.with_name(f"{path.name}.part{i}") for i in range(len(texts))]
    for part, text in zip(parts, texts):
        part.write_bytes(text)
    path.write_bytes(subprocess.run(["zstd", "-c", "--check", *parts], stdout=subprocess.PIPE,
                                    check=True).stdout)
    for part in parts:
        part.unlink()
