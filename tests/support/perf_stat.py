"""Command lines of perf-stat(1), and the comparison of two reports of one."""
import re

import pytest

# {a} and {b} are events that {run} and {poke} cause a known number of. {poke} makes the process
# {pid} work. All of that happens on CPU 0, in the cgroup {cgroup}.
COMMAND_LINES = [
    "{run}",
    "-x, -- {run}",
    "-e {a} {run}",
    "-x, -e {a},{b} {run}",
    "-x';' --event={a} --event {b} {run}",
    "-x, -e {a}:u,{b} {run}",
    "-x, -e '{{{a},{b}}}' {run}",
    "-x, -e {a}/name=mine/,duration_time {run}",
    "-x, -e {a} sh -c '{run}; {run}'",
    "-x, -r 3 -e {a} {run}",
    "--repeat=2 -e {a},{b} {run}",
    "-x, -d {run}",
    "-x, -e {a} -p {pid} {poke}",
    "-x, -e {a} -t {pid} {poke}",
    "-x, -a -e {b} {run}",
    "-x, -a -A -e {b} {run}",
    "-x, -C 0 -e {b} {run}",
    "-x, -a -e {b} -G {cgroup} {run}",
    "-x, -I 60000 -e {a},{b} {run}",
    "-x, -D 500 -e {b} sh -c '{run}; sleep 1; {run}'",
    "-x, -o report -e {a} {run} && cat report >&2",
    "-x, --log-fd 3 -e {a} {run} 3>&2",
    "-x '\\t' -i -e {b} {run}",
]


def parse(text, line):
    """The counts by (CPU, event), each with the shape of its line."""
    found = re.search(r"-x ?'?(\\t|.)", line)
    separator = found and found[1].replace("\\t", "\t")
    report = {}
    for row in text.splitlines():
        if row.startswith("#") or "seconds" in row:
            continue
        fields = row.split(separator) if separator else re.split(
            r"(?<!<not) +", row.split("#")[0].split("(")[0].strip())
        at = next((i for i, field in enumerate(fields[:3])
                   if re.fullmatch(r"\d+|\d+\.\d\d|<not .*>", field)), None)
        if at is None:
            continue
        unit, name = fields[at + 1:at + 3] if separator else ("", fields[-1])
        cpu = [field for field in fields[:at] if field.startswith("CPU")]
        count = None if fields[at].startswith("<") else float(fields[at])
        shape = [re.sub(r"[\d.]+", "N", field) for field in fields[:-2]]
        report[(*cpu, name)] = count, (shape, len(fields)) if separator else unit
    return report


def check_same(line, ours, theirs, steady, **tolerance):
    """`steady` names the events whose counts don't change from run to run."""
    ours, theirs = parse(ours, line), parse(theirs, line)
    assert list(ours) == list(theirs), line
    assert any(key[-1].split(":u")[0] in steady and theirs[key][0] for key in theirs), line
    for key, (count, shape) in theirs.items():
        assert ours[key][1] == shape, (line, key)
        if key[-1].split(":u")[0] in steady and key[0] != "CPU1":
            assert ours[key][0] == pytest.approx(count, **tolerance), (line, key)
