"""Recordings that are kept replay to the values in data/replay/NAME.txt.

A line with $ there gives the flags of a replay, and its values follow. After a change that is
meant, run this with UPDATE_VALUES=1 and read the difference. The hybrid recording is of the
scripted kernel; the others are of a real one. All but that of inlined functions are of the
released pmtop.

To keep those files short, an object is written as [A VALUE...], where A stands for its keys, which
a line `keys A` gives. The counts of a row are numbered, and later only that number is written.
Notes and reasons are cut to their first words, so that advice can be reworded.
"""
import csv
import itertools
import json
import os
import re

import pytest

from support.common import PMTOP, SOURCE, lines_of, run

DATA = SOURCE / "tests/data/replay"
NAMES = ["per-task", "threads", "all-cpus", "launched", "hybrid", "waits", "all-cpus-waits",
         "excerpt", "profile", "off-cpu", "inlined"]


class Values:
    """The lines of one file."""

    def __init__(self):
        self.lines, self.keys, self.counts = [], {}, {}

    def text(self, value, key=None):
        if isinstance(value, list):
            return f"({' '.join(self.text(item, key) for item in value)})"
        if isinstance(value, dict):
            items = [self.text(item, name) for name, item in value.items()]
            return f"[{' '.join([self.letter(tuple(value)), *items])}]"
        if isinstance(value, str) and key in ("notes", "reason"):
            value = " ".join(value.split()[:4])
        word = isinstance(value, str) and re.fullmatch(r"(?!null|true|false)[a-z_/][\w/.-]*", value)
        return value if word or isinstance(value, Bare) else json.dumps(value)

    def letter(self, keys):
        if keys not in self.keys:
            self.keys[keys] = chr(ord("A") + len(self.keys) % 26) * (len(self.keys) // 26 + 1)
            self.lines.append(f"keys {self.keys[keys]}: {' '.join(keys)}")
        return self.keys[keys]

    def add_row(self, identity, counts):
        known = counts in self.counts
        number = self.counts.setdefault(counts, len(self.counts) + 1)
        self.lines.append(f"  {identity} #{number}" + ("" if known else f" {counts}"))

    def add_json(self, output):
        for line in lines_of(output):
            rows = line.pop("rows", None) or line.pop("functions", [])
            self.lines.append(self.text(line))
            for row in rows:
                counts = {key: row.pop(key) for key, value in list(row.items())
                          if isinstance(value, (dict, list))}
                self.add_row(self.text(row), self.text(counts))

    def add_csv(self, output):
        header, *lines = csv.reader(output.splitlines())
        self.lines.append(f"columns {self.letter(tuple(header))}")
        for interval, rest in itertools.groupby(lines, lambda line: line[:3]):
            self.lines.append(",".join(interval))
            for row, cells in itertools.groupby(rest, lambda line: line[3:9]):
                self.add_row(",".join(row), self.text(
                    {name: Bare(",".join(cell)) for name, *cell in (line[9:] for line in cells)}))

    def add_prometheus(self, output):
        rows = {}
        for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", output, re.M):
            row, *rest = re.split(r",?(?=\b(?:event|reason|resource)=)", labels, maxsplit=1)
            rows.setdefault(row, {}).setdefault(",".join([name, *rest]), []).append(Bare(value))
        for row, samples in rows.items():
            self.add_row(f"{{{row}}}", self.text(samples))

    def add_folded(self, output):
        for line in output.splitlines():
            self.add_row(*reversed(line.rsplit(" ", 1)))


class Bare(str):
    """Text that needs no quotes."""


def replay(name, *flags):
    done = run([PMTOP, "-r", DATA / f"{name}.zst", *flags],
               env={**os.environ, "TZ": "UTC", "LC_ALL": "C.UTF-8"})
    assert done.stdout and not done.stderr, flags
    return done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_every_format_and_kind_of_row(name):
    path = DATA / f"{name}.txt"
    expected = path.read_text().splitlines()
    replays = [line.split()[1:] for line in expected if line.startswith("$ ")]
    values = Values()
    for flags in replays:
        values.lines.append(" ".join(["$", *flags]))
        getattr(values, f"add_{flags[1]}")(replay(name, *flags))
        if flags[1] == "json":
            replay(name, "--format", "table", *flags[2:])
    if "UPDATE_VALUES" in os.environ:
        path.write_text("\n".join(values.lines) + "\n")
    assert len(replays) >= 6 and values.lines == expected
