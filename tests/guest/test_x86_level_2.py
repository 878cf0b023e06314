"""Top-down below level 1, and vendors' metrics, on Intel's and AMD's drivers."""
import re
from itertools import chain, pairwise, product

import pytest

from support.terminal import DOWN, ESCAPE, Terminal
from support.x86 import LEVEL_2, WORKLOADS, Guest, add_tables, lab_command, workload_rows

# In percentage points. Groups of different sizes lose different parts of their turns on the
# counters, 0.3% apart, and Skylake's bad speculation is the difference of two large counts.
MULTIPLEXING_ERROR = 0.5
# The vendors' names for the shares in LEVEL_2, in the same order.
INTEL = [("tma_frontend_bound", "tma_fetch_latency", "tma_fetch_bandwidth"),
         ("tma_bad_speculation", "tma_branch_mispredicts", "tma_machine_clears"),
         ("tma_backend_bound", "tma_memory_bound", "tma_core_bound"),
         ("tma_retiring", "tma_heavy_operations", "tma_light_operations")]
ZEN_5 = [("frontend_bound", "frontend_bound_by_latency", "frontend_bound_by_bandwidth"),
         ("bad_speculation", "bad_speculation_from_mispredicts",
          "bad_speculation_from_pipeline_restarts"),
         ("backend_bound", "backend_bound_by_memory", "backend_bound_by_cpu"),
         ("retiring", "retiring_from_microcode", "retiring_from_fastpath")]


@pytest.mark.parametrize("cpu, options", [
    ("skylake", []), ("skylake", ["--smt"]), ("icelake", []), ("sapphirerapids", []),
    ("sapphirerapids", ["--no-perf-metrics"]), ("alderlake", []), ("zen4", []), ("zen5", [])],
    ids=str)
def test_level_2_is_true_and_adds_up_even_for_a_task_that_sleeps(cpu, options):
    guest = Guest(cpu, f"""
        for name in {' '.join(WORKLOADS)}; do taskset 1 $name 5 & done
        pmtop -j -n 1 -d 3 -M topdown,topdown2; wait; section
        taskset 1 compute 2 1 2137 8311 memory 9 1 2137 8311 &
        pmtop -j -n 3 -d 2 -S topdown2 -p $!""", *options)
    (busy,), (*_, sleeper) = guest.reports
    rows = workload_rows(busy) + workload_rows(sleeper)
    assert len(rows) == 5
    for row in rows:
        for shares in LEVEL_2:
            whole, *parts = (row["metrics"][f"{name}_percent"]["value"] for name in shares)
            assert [whole, *parts] == [guest.truth.metric(row["command"], f"{name}_percent")
                                       for name in shares]
            assert sum(parts) == pytest.approx(whole, abs=0.5)


@pytest.mark.parametrize("cpu, options", [
    ("skylake", []), ("skylake", ["--smt"]), ("icelake", []), ("zen5", [])], ids=str)
def test_level_2_is_what_the_vendors_own_formulas_give(cpu, options):
    add_tables()
    names = dict(zip((f"{name}_percent" for name in chain(*LEVEL_2)),
                     chain(*ZEN_5 if cpu == "zen5" else INTEL), strict=True))
    guest = Guest(cpu, f"""
        for name in {' '.join(WORKLOADS)}; do $name 99 & done
        pmtop -j -n 1 -d 2 --tables tables -M topdown,topdown2,{','.join(names.values())}
        """, *options)
    shares = {(row["command"], name): cell["value"] for row in workload_rows(guest.reports[0][0])
              for name, cell in row["metrics"].items()}
    built_in = {key: shares[key] for key in product(WORKLOADS, names)}
    vendors = {(workload, name): shares[workload, names[name]] for workload, name in built_in}
    true = {key: guest.truth.metric(*key) for key in built_in}
    assert vendors == true
    assert built_in == pytest.approx(vendors, abs=MULTIPLEXING_ERROR)
    assert built_in == true
    for whole, part, _ in LEVEL_2:
        splits = sorted(vendors[workload, f"{part}_percent"] / vendors[workload, f"{whole}_percent"]
                        for workload in WORKLOADS)
        assert min(b - a for a, b in pairwise(splits)) > 0.05, "a constant could pass for " + part


def test_the_vendors_metrics_are_true_and_agree_with_perf():
    add_tables()
    guest = Guest("sapphirerapids", """
        pmtop --tables tables -j -M TopdownL2,tma_l3_bound,cpi,tma_info_thread_uoppi -- memory 1
        section; pmtop -j -M tma_l3_bound,cpi -- memory 1
        section; perf stat -M tma_l3_bound,cpi -- memory 1 2>&1
        section; compute 2 1 2137 8311 memory 9 1 2137 8311 &
        pmtop --tables tables -j -n 4 -M tma_memory_bound -p $!""", "--tools")
    from_files, from_perf = (reports[-1]["metrics"] for reports in guest.reports[:2])
    for name in "fetch_latency", "memory_bound", "core_bound", "heavy_operations", "machine_clears":
        assert from_files[f"tma_{name}"]["value"] == guest.truth.metric("memory", f"{name}_percent")
    theirs = {name.lower(): float(value) for value, name in re.findall(
        r"# +([\d.]+)[ %]+(tma_l3_bound|cpi)", guest.sections[2], re.I)}
    assert len(theirs) == 2
    for ours in from_files, from_perf:
        assert {name.lower(): cell["value"] for name, cell in ours.items()
                if name.lower() in theirs} == pytest.approx(theirs, rel=0.02)
    assert guest.reports[3][-1]["rows"][0]["metrics"]["tma_memory_bound"]["value"] == (
        guest.truth.metric("memory", "memory_bound_percent"))


def test_zen_4_takes_linux_s_tables_and_not_those_of_an_older_perf():
    add_tables()
    guest = Guest("zen4", """
        pmtop --tables tables -j -M PipelineL2 -- memory 2; section; pmtop doctor""", "--tools")
    assert guest.reports[0][-1]["metrics"]["backend_bound_memory"]["value"] == (
        guest.truth.metric("memory", "memory_bound_percent"))
    assert "perf has no tables for Zen 4" in guest.sections[1]


def node(terminal, title):
    """Its share, whether it is on the path to the bottleneck, and its coverage; or None."""
    terminal.pump(0.3)  # a serial line takes a while to send the whole screen
    found = re.search(rf"^[ ▸▾]*{title} +~?([\d.]+)(◀?) ?[█·]+ +(\d+) \S", terminal.text, re.M)
    return found and (float(found[1]), bool(found[2]), int(found[3]))


def test_keys_lead_from_a_row_down_the_tree_to_a_function():
    add_tables()
    truth = Guest("sapphirerapids", "").truth
    script = "memory 10000 & compute 10000 & exec pmtop --tables tables -S cache -s command"
    with Terminal(*lab_command("sapphirerapids", script), TERM="screen") as terminal:
        terminal.wait(lambda: re.search(r"\d+ memory", terminal.text), timeout=1000)
        terminal.send("/memory\n").pump(0.5)
        # The coverage is 100 once the row has given up the counters of its own set.
        terminal.send("T").wait(lambda: node(terminal, "Back end bound") == (
            truth.metric("memory", "backend_bound_percent"), True, 100), timeout=100)
        terminal.send(DOWN * 2 + "\n").wait(lambda: node(terminal, "Memory bound") == (
            truth.metric("memory", "memory_bound_percent"), True, 100), timeout=100)
        assert not node(terminal, "Core bound")[1] and not node(terminal, "Retiring")[1]
        terminal.send(DOWN + "\n")
        share, on_path, _ = terminal.wait(lambda: node(terminal, "DRAM bound"), timeout=100)
        true = 100 * truth.rate("memory", "dram_stalls") / truth.rate("memory", "cycles")
        assert on_path and share == pytest.approx(true, abs=1)
        assert re.search("PMM bound +n/a", terminal.text)
        terminal.send(DOWN + "p").wait(lambda: re.search(r"\d  spin ", terminal.text), timeout=100)
        assert "for DRAM bound" in terminal.lines[0] and "mem_load_retired" in terminal.text
        terminal.send(ESCAPE).wait("Top-down of memory")
        terminal.send(ESCAPE).wait(lambda: re.search(r"\d  +\d+ memory", terminal.text), 100)
        terminal.send("etma_l2_bound")
        terminal.wait(lambda: re.search(r"tma_l2_bound +≥?\d+%", terminal.text), timeout=100)
        terminal.send("\n").wait(lambda: "[x] tma_l2_bound" in terminal.text)
        terminal.send("\n").wait("Removed tma_l2_bound")
