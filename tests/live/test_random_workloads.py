"""Seeded random workloads, through every mode and format.

Each value must be what the kernel accounts to the workload, or be marked. A lower bound must be
one. The bounds come from the workload's own processes; see support/family.py.
"""
import csv
import io
import math
import random
import re
import subprocess

import pytest

from support.common import PMTOP, counts, lines_of, needs_paranoid_2, pmtop, run, seeds
from support.family import Family
from support.sampling import folded, shares_by_function

NAMES = ["task-clock", "page-faults"]
EVENTS = ["-e", ",".join(NAMES)]
A_MILLISECOND = {"task-clock": 1e6, "page-faults": 100}  # of the workload
SEEDS = seeds(6, quick=2)
UNITS = {"k": 1e3, "M": 1e6, "G": 1e9, "": 1}


def steps_of(seed):
    """Work after a setuid exec and unaccounted children cancel out, so a seed has one or other."""
    chance = random.Random(seed)
    hidden = ["s", "u", "S"][seed % 3]
    steps = [chance.choice("wtfeoz") + str(chance.randint(5, 30)) for _ in range(3)]
    steps.insert(chance.randint(0, 3), hidden + str(chance.randint(100, 140)))
    return " ".join(steps)


@pytest.fixture(params=SEEDS, ids=steps_of)
def family(request, home):
    return Family(home, steps_of(request.param), as_user=request.param % 2)


def check(values, used):
    """`values` has, for each event, its value or None, and whether that has a mark."""
    assert set(values) == set(NAMES)
    for name, (value, marked) in values.items():
        least, most = used[name]
        assert (marked if value is None else value <= most and (marked or value >= least)), (
            name, value, marked, used[name])


def of_json(events, key="count"):
    return {name: (events[name][key], events[name]["status"] not in ("ok", "idle")
                   or "approximate" in events[name]) for name in NAMES}


def of_json_rows(rows):
    return {name: (counts(rows, name), any(of_json(row["events"])[name][1] for row in rows))
            for name in NAMES}


def of_csv(text):
    lines = list(csv.DictReader(io.StringIO(text)))
    return {name: (sum(int(line["value"] or 0) for line in lines if line["name"] == name),
                   any(line["status"] not in ("ok", "idle") for line in lines
                       if line["name"] == name)) for name in NAMES}


def of_prometheus(text):
    last = text[text.rindex("# HELP pmtop_events_total"):]
    return {name: (sum(map(float, re.findall(rf'^pmtop_events_total.*"{name}".* (\S+)$', last,
                                             re.M))),
                   bool(re.search(rf'^pmtop_inexact_intervals_total.*"{name}"', last, re.M)))
            for name in NAMES}


def of_text(mark, number, scale=1):
    return (float(number.replace(",", "")) * scale if number else None, bool(mark) or not number)


def of_summary(text):
    found = {name: re.search(rf"^ *(?:([>~]?)([\d,.]+)(?: ms)?|[a-z]+)  {name} ", text, re.M)
             for name in NAMES}
    return {name: of_text(*found[name].groups(), 1e6 if name == "task-clock" else 1)
            for name in NAMES}


def of_total_table(text):
    heading, row = re.search(r"^( *PID .*)\n(.*)", text, re.M).groups()
    cells = {name: row[:heading.index(label) + len(label)].split()[-1]
             for name, label in zip(NAMES, ["TASK-NS", "FAULTS"])}
    found = {name: re.fullmatch(r"([>~]?)([\d.]+)([kMG]?)|[a-z]+", cell)
             for name, cell in cells.items()}
    return {name: of_text(match[1], match[2], UNITS[match[3] or ""])
            for name, match in found.items()}


def of_stat(text, pattern):
    remarked = " ".join(re.findall(r"^# ([^:]*):", text, re.M))
    return {name: of_text(name in remarked, re.search(pattern.format(name), text, re.M)[1],
                          1e6 if name == "task-clock" else 1) for name in NAMES}


@needs_paranoid_2
def test_a_launched_command_and_its_recording(family, home):
    summary = pmtop(*EVENTS, "-d", 0.1, "-w", home / "r", "--", *family.command,
                    prefix=family.prefix)[-1]
    used = family.used()

    def replay(*flags):
        return run([PMTOP, "-r", home / "r", "-b", *flags]).stdout

    check(of_json(summary["events"]), used)
    assert used["task-clock"][0] <= summary["cpu_seconds"] * 1e9 <= used["task-clock"][1]
    check(of_summary(replay()), used)
    check(of_total_table(replay("--total")), used)
    for flags in [], ["--total"]:
        check(of_csv(replay("--format", "csv", *flags)), used)
        check(of_json_rows([row for line in lines_of(replay("-j", *flags))
                            for row in line.get("rows", [])]), used)
    check(of_prometheus(replay("--format", "prometheus", "--by", "tree")), used)


@needs_paranoid_2
def test_the_rows_of_its_processes(family):
    """The tree is read just after its tasks, and what they do in between can be in two rows."""
    lines = pmtop(*EVENTS, "-d", 0.1, "--by", "process", "--total", "--", *family.command,
                  prefix=family.prefix)
    check(of_json_rows(lines[0]["rows"]),
          {name: (least, most + 5 * A_MILLISECOND[name])
           for name, (least, most) in family.used().items()})


@needs_paranoid_2
def test_stat(family):
    def stat(*flags):
        return run([*family.prefix, PMTOP, "stat", *EVENTS, *flags, *family.command]).stderr

    check(of_stat(stat(), r"^ *(?:([\d,.]+)|<not counted>) +(?:msec )?{}"), family.used())
    check(of_stat(stat("-x,"), r"^(?:([\d.]+)|<not counted>),\w*,{}"), family.used())
    check(of_json_rows(lines_of(stat("-j", "-I", 50))), family.used())


@needs_paranoid_2
def test_compare(family):
    command = " ".join(family.command)
    (line,) = pmtop("compare", "--runs", 2, "--warmup", 0, *EVENTS, command, command,
                    prefix=family.prefix)
    used = family.used(runs=4)
    for measures in (command["measures"] for command in line["commands"]):
        check(of_json(measures, "mean"), used)
        times = [measures["user_time"], measures["system_time"]]
        check({**of_json(measures, "mean"),
               "task-clock": (sum(time["mean"] for time in times),
                              all("approximate" in time for time in times))}, used)


@needs_paranoid_2
def test_the_whole_machine(family):
    """Only the workload's processes are called family or exe or setuid."""
    lines = pmtop("-a", *EVENTS, "--total", "--by", "command", "--", *family.prefix,
                  *family.command)
    rows = [row for row in lines[0]["rows"] if row["command"] in ("family", "exe", "setuid")]
    used = family.used()
    least, most = used["page-faults"]
    check(of_json_rows(rows), {**used, "page-faults": (least - 300, most)})  # those of setpriv


@needs_paranoid_2
def test_stat_attached_to_a_running_process(family, spawn):
    process = spawn(*family.prefix, *family.command[:3], "p", *family.command[3:],
                    stdin=subprocess.PIPE, ready=True)
    stat = spawn(*family.prefix, PMTOP, "stat", *EVENTS, "-j", "-I", 50, "-p", process.pid,
                 stderr=subprocess.PIPE)
    first = stat.stderr.readline()
    process.stdin.close()
    check(of_json_rows(lines_of(first + stat.stderr.read())), family.used())


@needs_paranoid_2
def test_a_profile_and_its_recording(family, home):
    (profile,) = pmtop("--profile", "-e", "cpu-clock", "-w", home / "r", "--", *family.command,
                       prefix=family.prefix)
    least, most = family.used()["task-clock"]
    stacks = folded(run([PMTOP, "-r", home / "r", "--format", "folded"]).stdout)
    weight = sum(weight for _, weight in stacks)
    error = 4 * math.sqrt(most * 1e9 / profile["frequency"])
    assert least <= profile["cpu_seconds"] * 1e9 <= most
    assert least - error <= weight <= most + error
    assert sum(function["events"]["cpu-clock"]["share"]
               for function in profile["functions"]) == pytest.approx(1)
    if family.prefix:
        assert shares_by_function(profile)["[unsampled]"] > 0


@needs_paranoid_2
def test_diff(family, home):
    used = {}
    for side in "before", "after":
        run([*family.prefix, PMTOP, *EVENTS, "-w", home / side, "--", *family.command])
        used[side] = family.used()
    (line,) = pmtop("diff", home / "before", home / "after")
    for side in used:
        check(of_json(line["all"], side), used[side])
