"""Vendor tables from each source. All of them here are made up, in the vendors' formats."""
import json
import os

import pytest

from support.common import lines_of, write_tree
from support.machines import AMD, HYBRID, INTEL, intel, x86
from support.scripted import Kernel

EVENTS = [{"EventName": "STALLS.LOAD", "EventCode": "0x47", "UMask": "0x9",
           "BriefDescription": "Cycles stalled on \x1b[2Jloads"},
          {"EventName": "CPU_CLK_UNHALTED.THREAD", "UMask": "0x2"},
          {"EventName": "UOPS_ISSUED.ANY", "EventCode": "0x77", "UMask": "0x1"}]
METRICS = [
    {"MetricName": "tma_load_bound", "MetricExpr": "STALLS.LOAD/clks", "ScaleUnit": "100%",
     "MetricGroup": "Mem;tma_memory_bound_group", "BriefDescription": "Stalled on loads",
     "MetricThreshold": "tma_load_bound > 0.1 & tma_memory_bound > 0.2"},
    {"MetricName": "clks", "MetricExpr": "CPU_CLK_UNHALTED.THREAD"},
    {"MetricName": "rate", "MetricExpr": "clks / duration_time", "ScaleUnit": "1e-3kHz",
     "MetricGroup": "Mem"},
    {"MetricName": "bandwidth", "MetricExpr": "64 * UNC_M_CAS_COUNT.RD", "MetricGroup": "Mem"},
    {"MetricName": "utilization", "MetricExpr": "clks / #num_cpus_online"}]
LINUX = {"mapfile.csv": "Family-model,Version,Filename,EventType\nGenuineIntel-6-8F,v1,made,core\n"
                        "AuthenticAMD-26-[[:xdigit:]]+,v1,amdzen5,core",
         "made/events.json": json.dumps(EVENTS, indent=1), "made/metrics.json": json.dumps(METRICS),
         "made/uncore-memory.json": json.dumps([{"EventName": "UNC_M_CAS_COUNT.RD", "Unit": "iMC",
                                                 "EventCode": "0x5", "UMask": "0xcf"}]),
         "amdzen5/events.json": json.dumps(EVENTS)}
PERFMON = {
    "mapfile.csv": "GenuineIntel-6-8F,V1,/M/core.json,core,,,\n"
                   "GenuineIntel-6-8F,V1,/M/metrics.json,metrics,,,",
    "M/core.json": json.dumps({"Events": EVENTS}),
    "M/metrics.json": json.dumps({"Metrics": [
        {"MetricName": "Load_Bound", "UnitOfMeasure": "percent", "ResolutionLevels": "THREAD, CORE",
         "Formula": "100 * ( a_b / ( b / 2 if smt_on else b ) )",
         "Events": [{"Name": "STALLS.LOAD:c0:USER", "Alias": "a_b"},
                    {"Name": "CPU_CLK_UNHALTED.THREAD", "Alias": "b"}],
         "Constants": [{"Name": "HYPERTHREADING_ON", "Alias": "smt_on"}]},
        {"MetricName": "Sockets", "Formula": "1", "ResolutionLevels": "SOCKET, SYSTEM"}]})}
PERF_JSON = json.dumps([
    {"Topic": "x", "EventName": "stalls.load", "Encoding": "cpu/event=0x47,period=0x9,umask=0x9/"},
    {"Topic": "x", "EventName": "cpu_clk_unhalted.thread", "Encoding": "cpu/event=0x3c/"},
    *METRICS, METRICS[0]])
PERF_TEXT = """
pipeline:
  stalls.load
       [Cycles stalled
        on loads]
        cpu/event=0x47,period=0x9,umask=0x9/
  cpu_clk_unhalted.thread
       [Cycles]
        cpu/event=0x3c/

Metric Groups:

Mem:
  tma_load_bound
       [Stalled on loads]
       [STALLS.LOAD / CPU_CLK_UNHALTED.THREAD]
"""


@pytest.fixture
def kernel(home):
    return Kernel(home, pmus=INTEL, cpuinfo=intel(143)).task(
        10, "task", {(4, 0x3c): 4000, (4, 0x947): 1000})


@pytest.fixture
def perf(home, monkeypatch):
    """Installs a script in place of perf. Returns the file in which it notes each run."""
    def install(script):
        write_tree(home, {"bin/perf": f"#!/bin/sh\necho $PERF_CPUID $(grep NoNewPrivs "
                                      f"/proc/$$/status) >>{home}/runs\n{script}"})
        (home / "bin/perf").chmod(0o755)
        monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
        return home / "runs"

    return install


def tables(home, files=LINUX, **changes):
    write_tree(home / "tables", {**files, **changes})
    return "--tables", home / "tables"


def metrics(kernel, *arguments):
    return kernel.json(*arguments)[0]["rows"][0]["metrics"]


def config_of(kernel, event, *arguments):
    (line,) = lines_of(kernel.run(*arguments, "explain", "-j", event).stdout)
    return [int(attr["config"], 16) for attr in line["attrs"]]


def test_a_group_gives_its_metrics_in_their_own_units(kernel, home):
    shown = metrics(kernel, *tables(home), "-M", "mem, utilization")
    assert {name: (cell["value"], cell.get("unit")) for name, cell in shown.items()} == {
        "tma_load_bound": (25, "%"), "rate": (4, "kHz"), "bandwidth": (None, None),
        "utilization": (None, None)}
    assert "uncore" in shown["bandwidth"]["reason"]
    assert "nothing for one task" in shown["utilization"]["reason"]
    text = kernel.run(*tables(home), "-n1", "-M", "rate,bandwidth").stdout
    assert "rate kHz" in text and "bandwidth: it needs uncore events" in text


def test_perfmon_is_read_too(kernel, home):
    shown = metrics(kernel, *tables(home, PERFMON), "-M", "tma_load_bound,Sockets")
    assert (shown["tma_load_bound"]["value"], shown["tma_load_bound"]["unit"]) == (25, "percent")
    assert list(shown["tma_load_bound"]["inputs"])[0] == "cpu/stalls.load,cmask=0/u"
    assert "nothing for one task" in shown["Sockets"]["reason"]


@pytest.mark.parametrize("script", [
    f"cat <<'END'\n{PERF_JSON}\nEND", f"[ $2 != -j ] || exit 129\ncat <<'END'\n{PERF_TEXT}\nEND"],
    ids=["json", "text"])
def test_the_installed_perf_is_asked_only_when_a_name_needs_it(kernel, perf, script):
    runs = perf(script)
    kernel.json("-e", "cycles,cs,cpu/event=0x47,edge/,slots", "-M", "ipc,topdown2")
    assert not runs.exists()
    assert metrics(kernel, "-M", "Mem")["tma_load_bound"]["value"] == 25
    assert set(runs.read_text().splitlines()) == {"GenuineIntel-6-8F-1 NoNewPrivs: 1"}
    assert "from the installed perf" in kernel.run("doctor").stdout


def test_tables_for_an_earlier_zen_are_not_used(home, perf):
    perf(f"cat <<'END'\n{PERF_JSON}\nEND")
    zen4 = Kernel(home, pmus=AMD, cpuinfo=x86("AuthenticAMD", 25, 17))
    assert "perf has no tables for Zen 4" in zen4.run("-M", "rate", status=2).stderr
    assert "fix: give as --tables" in zen4.run("doctor").stdout
    for model, status in (0x02, 0), (0x50, 2):
        Kernel(home, pmus=AMD, cpuinfo=x86("AuthenticAMD", 26, model)).run(
            *tables(home), "explain", "stalls.load", status=status)


def test_perf_s_metrics_are_not_used_if_it_mixes_up_core_types(home, perf):
    twice = json.dumps([{"MetricName": "m", "MetricExpr": text} for text in ("cycles", "2")])
    perf(f"echo '{twice}'")
    Kernel(home, pmus=HYBRID, cpuinfo=intel(151)).run("-M", "m", status=2)


def test_a_table_outranks_libpfm4_and_has_uncore_events_too(kernel, home, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "spr")
    for name in "uops_issued.any", "UOPS_ISSUED:ANY:u", "cpu/uops_issued.any/":
        assert config_of(kernel, name, *tables(home)) == [0x177]
    assert config_of(kernel, "cpu/stalls.load,cmask=2/", *tables(home)) == [0x2000947]
    assert config_of(kernel, "unc_m_cas_count.rd", *tables(home)) == [0xcf05] * 2


def test_lists_have_descriptions_and_the_cost_in_coverage(home):
    kernel = Kernel(home, counters=2, pmus=INTEL, cpuinfo=intel(143))
    wide = {"MetricName": "wide", "MetricExpr": "clks + STALLS.LOAD + UOPS_ISSUED.ANY"}
    flags = tables(home, **{"made/more.json": json.dumps([wide])})
    assert kernel.run(*flags, "list", "metrics", "tma_load").stdout.split() == (
        "tma_load_bound 2 events, 100% metric Stalled on loads".split())
    assert "3 events, >=50%" in kernel.run(*flags, "list", "metrics", "wide").stdout
    assert "stalled on ?[2Jloads" in kernel.run(*flags, "list", "events", "stalls.load").stdout
    assert "did you mean tma_load_bound?" in kernel.run(*flags, "-M", "tma_lod_bound",
                                                        status=2).stderr


def test_the_configuration_can_name_them_after_a_set_that_needs_them(kernel, home):
    (home / "conf").write_text(f"[set a]\nevents = stalls.load\n[settings]\nset = a\n"
                               f"tables = {tables(home)[1]}\n")
    (row,) = kernel.json("--config", home / "conf")[0]["rows"]
    assert row["events"]["stalls.load"]["count"] == 1000
    (home / "conf").write_text("[settings]\ntables = here\n")
    assert "relative path" in kernel.run("--config", home / "conf", status=2).stderr


def test_a_recording_needs_no_tables(kernel, home):
    live = kernel.json(*tables(home), "-M", "Mem", "-w", home / "r")
    assert lines_of(kernel.run("-j", "-r", home / "r").stdout) == live


def test_files_as_windows_saves_them_give_the_same(kernel, home):
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in LINUX.items()}
    assert metrics(kernel, *tables(home, saved), "-M", "rate")["rate"]["value"] == 4


def chain(length, formula):
    return json.dumps([{"MetricName": f"m{i}", "MetricExpr": formula.format(f"m{i + 1}")}
                       for i in range(length)] + [{"MetricName": f"m{length}", "MetricExpr": "cs"}])


@pytest.mark.parametrize("text, cause", [
    (json.dumps(METRICS)[:200], "bad.json:1: "), (" " * (9 << 20), "over 8 MiB"),
    ("[" + "[]," * 400000 + "[]]", "over 300000 values"), ("[" * 100000, "depth"),
    ("[1]", "item 1 is no event"), (chain(100, "{}"), "nested over 32"),
    (chain(2, "m0 + {}"), "is circular"),
    ('[{"EventName": "a.b", "EventCode": "OxC0"}]', "a.b has no number as its EventCode"),
    ('[{"EventName": "a.b", "UMask": "0x1O"}]', "a.b has no number as its UMask"),
    ('[{"EventName": "a.b"}]', "a.b has no number as its EventCode"),
], ids=["truncated", "huge", "many", "nested", "wrong", "chain", "circular", "code", "umask",
        "no code"])
def test_a_damaged_table_is_refused_by_name(kernel, home, text, cause):
    flags = tables(home, **{"made/bad.json": text})
    for arguments in ["-M", "m0"], ["list", "metrics"]:
        message = kernel.run(*flags, *arguments, status=1).stderr
        assert "made/bad.json" in message and cause in message
    kernel.json(*flags, "-S", "ipc")


@pytest.mark.parametrize("text", [chain(30, "{0} + {0}"), chain(1, "(" * 1000), chain(1, "1 +")],
                         ids=["exponential", "brackets", "syntax"])
def test_a_formula_that_is_no_good_costs_only_its_own_metric(kernel, home, text):
    shown = metrics(kernel, *tables(home, **{"made/bad.json": text}), "-M", "m0,rate")
    assert "made/bad.json" in shown["m0"]["reason"] and shown["rate"]["value"] == 4


def test_a_folder_without_tables_is_refused_at_once(kernel, home):
    assert "has no mapfile.csv" in kernel.run("--tables", home, "-n1", status=1).stderr


def with_metrics(home, **formulas):
    return tables(home, **{"made/more.json": json.dumps(
        [{"MetricName": name, "MetricExpr": text} for name, text in formulas.items()])})


def test_the_tsc_runs_on_while_a_task_sleeps(home):
    kernel = Kernel(home, pmus=INTEL, cpuinfo=intel(143) + "\nbogomips\t: 0.08\n").task(
        10, "task", {(4, 0x3c): 4000})
    shown = metrics(kernel, *with_metrics(home, a="clks / TSC", b="clks / msr@tsc@"), "-M", "a,b")
    assert [cell["value"] for cell in shown.values()] == pytest.approx([0.1, 0.1])


def test_a_metric_of_what_the_machine_lacks_is_not_0(kernel, home):
    flags = with_metrics(home, tsx=r"cycles\-t / cycles if has_event(cycles\-t) else 0")
    cell = metrics(kernel, *flags, "-M", "tsx")["tsx"]
    assert cell["value"] is None and "does not apply" in cell["reason"]


def test_no_two_metrics_have_one_heading(kernel, home):
    names = [f"instructions_per_vector_operation_{bits}" for bits in (128, 256)]
    flags = with_metrics(home, **dict.fromkeys(names, "clks"))
    assert set(names) < set(kernel.run(*flags, "-n1", "-M", ",".join(names)).stdout.split())
    assert kernel.run("-n1", "-M", "cache,branch").stdout.split().count("MPKI") < 2


def test_tables_that_have_moved_stop_only_the_sets_that_need_them(kernel, home):
    (home / "conf").write_text(f"[set a]\nevents = stalls.load\n[settings]\ntables = {home}/old\n")
    assert kernel.json("--config", home / "conf", "-S", "ipc")[0]["rows"]
    assert "has no mapfile.csv" in kernel.run("--config", home / "conf", "-S", "a", status=1).stderr


def test_a_metric_of_the_efficient_cores_alone_says_so(home):
    text = json.dumps([{"MetricName": name, "MetricExpr": "cycles", "Unit": unit}
                       for name, unit in (("big", "cpu_core"), ("small", "cpu_atom"))])
    listed = Kernel(home, pmus=HYBRID, cpuinfo=intel(143)).run(
        *tables(home, **{"made/metrics.json": text}), "list", "metrics").stdout.split()
    assert {"big", "small.cpu_atom"} < set(listed)
