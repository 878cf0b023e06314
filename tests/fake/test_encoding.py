"""perf's event syntax, on synthetic sysfs folders."""
import json
import os
import re

import pytest

from support.common import need, run
from support.machines import AMD, ARM, HYBRID, INTEL, intel, pmu, x86
from support.scripted import Kernel

CASES = [(INTEL, spec) for spec in [
    "cycles", "cs", "faults:u", "branch-instructions:k", "instructions:uk", "r01c2", "r1a8:u",
    "L1-dcache-load-misses", "LLC-stores", "dTLB-load-misses:u", "l1i-load-miss",
    "cpu/event=0x3c/u", "cpu/event=0xa3,umask=0x14,cmask=20,inv,edge=0/", "cpu/mem-loads/",
    "cpu/mem-loads,ldlat=31/", "cpu/event=0xd1,umask=0x2f01/k", "cpu/config=0x1234,config1=7/",
    "cpu/event=0xb7,umask=1,offcore_rsp=0x3fbc008fff,name=x/", "power/energy-pkg/", "mem-loads"]]
CASES += [(AMD, spec) for spec in [
    "cpu/event=0x1a0,umask=0x1e/", "cpu/event=0xfff/", "r1000001a0"]]
CASES += [(HYBRID, spec) for spec in [
    "cycles", "LLC-loads", "instructions:u", "r3c",
    "cpu_atom/event=0x71/", "cpu_core/event=0xc0/u"]]
CASES += [(ARM, spec) for spec in [
    "armv8_pmuv3_0/inst_retired,long/", "armv8_pmuv3_0/event=0x4005/u", "inst_retired", "r3f",
    "cs_etm/cycacc,sinkid=64/"]]


def explain(kernel, spec):
    return json.loads(kernel.run("explain", "-j", spec).stdout)


def pmtop_attrs(report):
    return {(a["type"], int(a["config"], 16), int(a["config1"], 16), int(a["config2"], 16),
             a["exclude_user"], a["exclude_kernel"]) for a in report["attrs"]}


def perf_attrs(kernel, spec):
    """The attributes that perf first tries."""
    text = run(["perf", "stat", "-vv", "-e", spec, "true"], status=None,
               env={**os.environ, "SYSFS_PATH": str(kernel.root / "sys")}).stderr
    found = {}
    for block in text.split("perf_event_attr:")[1:]:
        fields = {name: int(value, 0) for name, value in re.findall(
            r"(\w+)(?: })? +(0x\w+|\d+)", block.split("---")[0])}
        key = tuple(fields.get(name, 0) for name in ("type", "config", "config1", "config2"))
        found.setdefault(key, (bool(fields.get("exclude_user")),
                               bool(fields.get("exclude_kernel"))))
    return {key + scope for key, scope in found.items()}


@pytest.mark.parametrize("pmus, spec", CASES, ids=[case[1] for case in CASES])
def test_events_are_encoded_as_perf_encodes_them(tmp_path, pmus, spec):
    need("perf")
    kernel = Kernel(tmp_path, pmus=pmus)
    assert pmtop_attrs(explain(kernel, spec)) == perf_attrs(kernel, spec) != set()


def test_a_term_overrides_an_alias_in_either_order(tmp_path):
    """Not compared with perf 6.1, which ORs the two values."""
    for spec in "cpu/ldlat=4,mem-loads,umask=2/", "cpu/MEM-LOADS,umask=2,ldlat=4/":
        assert pmtop_attrs(explain(Kernel(tmp_path, pmus=INTEL), spec)) == {
            (4, 0x2cd, 4, 0, False, False)}


def test_coresight_sinks_and_config3_are_encoded(tmp_path):
    kernel = Kernel(tmp_path, pmus=ARM)
    report = explain(kernel, "cs_etm/@tmc_etr0,cycacc/")
    assert pmtop_attrs(report) == {(9, 0x1000, 0, 0x1a2b3c4d, False, False)}
    assert report["status"] == "unsupported" and "can't count per task" in report["reason"]
    assert explain(kernel, "arm_spe_0/inv_event_filter=6/")["attrs"][0]["config3"] == "0x6"


def test_uncore_events_are_explained_as_not_per_task(tmp_path):
    kernel = Kernel(tmp_path, pmus=INTEL)
    energy = explain(kernel, "power/energy-pkg/")
    assert (energy["scale"], energy["unit"]) == (2 ** -32, "Joules")
    assert energy["status"] == "unsupported" and "not per task" in energy["reason"]
    assert [a["type"] for a in explain(kernel, "uncore_imc/cas_count_read/")["attrs"]] == [21, 22]


def test_scale_and_unit_reach_the_output(tmp_path):
    events = {"lines": "event=1", "lines.scale": "0.5", "lines.unit": "MiB"}
    kernel = Kernel(tmp_path, pmus=pmu("cpu", 4, {"event": "config:0-7"}, events))
    kernel.task(10, rates={(4, 1): 600})
    (row,) = kernel.json("-e", "cpu/lines,name=x/", "-m", "twice=2*x")[0]["rows"]
    assert [row["events"]["x"][key] for key in ("count", "value", "unit")] == [600, 300, "MiB"]
    assert row["metrics"]["twice"]["value"] == 600
    assert re.search(r"lines MiB/s.*\n.* 300 ", kernel.run("-n1", "-e", "lines").stdout)


@pytest.mark.parametrize("spec, config", [
    ("skl::INST_RETIRED.ANY_P", 0xc0), ("skl::uops_issued:any:u", 0x10e),
    ("amd64_fam19h_zen4::retired_ops", 0xc1),
    # libpfm 4.13 has most of these wrong. The codes are from Intel's perfmon tables.
    ("spr::cpu_clk_unhalted.thread", 0x3c), ("icx::topdown.backend_bound_slots", 0x2a4),
    ("spr::topdown.bad_spec_slots:u", 0x4a4), ("spr::topdown.memory_bound_slots", 0x10a4),
    ("spr::arith.int_divider_active", 0x10008b0), ("spr::arith.idiv_active:c=2", 0x20008b0),
    ("skx::uops_retired.stall_cycles", 0x18002c2), ("bdw_ep::l2_rqsts.rfo_hit", 0xc224),
    ("skl::l2_rqsts.rfo_hit", 0xc224), ("hsw::uops_retired.stall_cycles", 0x18001c2)])
def test_vendor_names_give_the_published_codes(tmp_path, monkeypatch, spec, config):
    if os.uname().machine != "x86_64":
        pytest.skip("only an x86 libpfm4 has these tables")
    monkeypatch.setenv("LIBPFM_ENCODE_INACTIVE", "1")
    (attr,) = explain(Kernel(tmp_path, pmus=INTEL), spec)["attrs"]
    assert int(attr["config"], 16) & 0xff84ffff == config
    assert attr["exclude_kernel"] == spec.endswith(":u")


@pytest.mark.parametrize("spec, words", [
    ("cs_etm/@nope/", "its sinks: tmc_etf0, tmc_etr0"), ("cs_etm/@../", "no sink"),
    ("armv8_pmuv3_0/evnt=1/", "its terms: event, long"), ("armv8_pmuv3_0/event=x/", "a number"),
    ("armv8_pmuv3_0/event=0x10000/", "largest value is 0xffff"), ("cpu/event=1", "closing slash"),
    ("nope/event=1/", "it has: armv8_pmuv3_0"), ("cycles:z", "modifier"),
    ("instrcutions", "did you mean instructions"), ("cache_miss", "cache-misses")])
def test_a_bad_event_is_refused_with_suggestions(tmp_path, spec, words):
    assert words in Kernel(tmp_path, pmus=ARM).run("-n1", "-e", spec, status=2).stderr


@pytest.mark.parametrize("pmus, cpuinfo, label", [
    (INTEL, intel(0x55), "LLC%"), (AMD, x86("AuthenticAMD", 25, 0x11), "L2%"), (ARM, "", "L1D%")])
def test_generic_events_are_labelled_for_the_cpu(tmp_path, pmus, cpuinfo, label):
    assert f" {label} " in Kernel(tmp_path, pmus=pmus, cpuinfo=cpuinfo).run(
        "-n1", "-e", "cache-references,cache-misses").stdout


def test_hybrid_counts_are_added_before_scaling(tmp_path):
    kernel = Kernel(tmp_path, counters=1, pmus=HYBRID).fact("core-share", 10, 4, 0.3)
    kernel.fact("core-share", 10, 10, 0.7)
    kernel.task(10, rates={(0, 4 << 32 | 1): 3e9, (0, 10 << 32 | 1): 1e9, (4, 0xc0): 3e9})

    def cell(events):
        return kernel.json("-e", events)[0]["rows"][0]["events"][events.split(",")[0]]

    alone, shared = cell("instructions"), cell("instructions,branches")
    assert [alone["count"], alone["coverage"]] == pytest.approx([1.6e9, 1])
    assert [shared["count"], shared["coverage"]] == pytest.approx([1.6e9, 0.5])
    assert alone["cores"]["cpu_atom"]["raw"] == pytest.approx(0.7e9)
    one_type = cell("cpu_core/instructions/")
    assert one_type["count"] == pytest.approx(0.9e9) and one_type["approximate"]


def test_list_shows_events_sets_and_columns(tmp_path):
    kernel = Kernel(tmp_path, pmus=INTEL).fact("refuse", 0, 3, 2)
    listed = {line.split()[0]: line.split()[1]
              for line in kernel.run("list", "events").stdout.splitlines()}
    assert [listed[name] for name in ("cycles", "cache-misses", "power/energy-pkg/")] == [
        "ok", "unsupported", "unsupported"]
    assert "topdown" in kernel.run("list", "sets").stdout
    assert kernel.run("list", "columns", "resident").stdout.split()[0] == "rss"
    kernel.run("list", status=2)
