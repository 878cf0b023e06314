"""Every event and formula in the tables of Debian's Linux 6.12, against the scripted kernel."""
import json
import os
import re

import pytest

from support.common import BIN, run
from support.machines import AMD, ARM, X86, arm, pmu, x86
from support.scripted import Kernel
from support.x86 import linux_tables

FORMATS = {**X86, "any": "config:21", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15",
           "frontend": "config1:0-23"}
SHARES = {f"topdown-{name}": f"event=0,umask={0x80 + number}" for number, name in enumerate(
    ["retiring", "bad-spec", "fe-bound", "be-bound"])}
INTEL = {**pmu("cpu", 4, FORMATS, {"slots": "event=0,umask=4", **SHARES}),
         **pmu("msr", 12, {"event": "config:0-63"}, {"tsc": "event=0", "smi": "event=4",
                                                     "aperf": "event=1"})}
HYBRID = {**pmu("cpu_core", 4, FORMATS, {"slots": "event=0,umask=4", **SHARES}, cpus=0),
          **pmu("cpu_atom", 10, FORMATS, cpus=1)}
CPUS = {
    "broadwellx": (INTEL, x86("GenuineIntel", 6, 79)),
    "skylakex": (INTEL, x86("GenuineIntel", 6, 85)),
    "icelakex": (INTEL, x86("GenuineIntel", 6, 106)),
    "sapphirerapids": (INTEL, x86("GenuineIntel", 6, 143)),
    "alderlake": (HYBRID, x86("GenuineIntel", 6, 151)),
    "amdzen3": (AMD, x86("AuthenticAMD", 25, 1)),
    "amdzen4": (AMD, x86("AuthenticAMD", 25, 17)),
    "amdzen5": (AMD, x86("AuthenticAMD", 26, 2)),
}
# Fixed counters have codes in the tables that the drivers take under other ones.
FIXED = {"inst_retired.any": 0xc0, "inst_retired.any_p": 0xc0, "cpu_clk_unhalted.thread": 0x3c,
         "cpu_clk_unhalted.core": 0x3c, "cpu_clk_unhalted.thread_any": 0x20003c}


def entries(folder):
    for path in sorted(folder.rglob("*.json")):
        content = json.loads(path.read_text())
        yield from content if isinstance(content, list) else []


def answers(kernel, lines, *arguments):
    (kernel.root / "script").write_text("\n".join(kernel.lines) + "\n")
    return run([BIN / "tables", *arguments], input="".join(f"{line}\n" for line in lines),
               env={**os.environ, "PMTOP_SCRIPT": str(kernel.root / "script")}).stdout.splitlines()


def test_every_formula_and_threshold_parses(home):
    found = [entry for name in ("x86", "arm64") for entry in entries(linux_tables() / name)]
    formulas = [entry[key] for entry in found for key in ("MetricExpr", "MetricThreshold")
                if key in entry]
    assert sum("MetricExpr" in entry for entry in found) > 5000
    results = answers(Kernel(home), formulas, "parse")
    assert not [pair for pair in zip(formulas, results, strict=True) if pair[1] != "ok"]


def encoding_of(entry):
    """By the layout of the event select register."""
    def field(key):
        return int(entry.get(key, "0").split(",")[0], 0)

    config = FIXED.get(entry["EventName"].lower()) or (
        field("EventCode") & 0xff | field("EventCode") >> 8 << 32 | field("UMask") << 8
        | field("EdgeDetect") << 18 | field("AnyThread") << 21 | field("Invert") << 23
        | field("CounterMask") << 24)
    return f"{entry.get('Unit', 'cpu')}:{config:x}:{field('MSRValue'):x}"


@pytest.mark.parametrize("cpu", CPUS)
def test_every_core_event_encodes_as_its_table_says(home, cpu):
    pmus, cpuinfo = CPUS[cpu]
    wanted = {}
    for entry in entries(linux_tables() / "x86" / cpu):
        if "EventName" in entry and entry.get("Unit", "cpu").startswith("cpu"):
            wanted.setdefault(entry["EventName"], set()).add(encoding_of(entry))
    results = answers(Kernel(home, pmus=pmus, cpuinfo=cpuinfo), wanted, "encode", linux_tables())
    assert len(wanted) > 190
    assert {name: set(line.split()) for name, line in zip(wanted, results, strict=True)} == wanted


@pytest.mark.parametrize("cpu", [*CPUS, "neoverse-n2"])
def test_every_metric_can_be_counted_or_says_why_a_task_has_none(home, cpu):
    pmus, cpuinfo = CPUS.get(cpu) or (ARM, arm(0xd49))
    text = Kernel(home, pmus=pmus, cpuinfo=cpuinfo).run(
        "--tables", linux_tables(), "list", "metrics").stdout
    assert len(re.findall(r" \d+ events? +metric ", text)) > 25
    assert not [reason for reason in re.findall(r"^    (.*)", text, re.M) if not re.match(
        "it needs uncore|it is of the whole machine|this machine has no events for top-down"
        "|it does not apply|in group .* a set holds at most", reason)]
