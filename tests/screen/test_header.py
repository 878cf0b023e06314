"""The machine in the header, its notices, and the sets that can't be counted."""
import re

import pytest

from support.common import PMTOP, WORK, needs_perf, write_tree
from support.machines import HYBRID, intel
from support.recordings import read_lines, write_lines
from support.scripted import Kernel
from support.terminal import LEFT, RIGHT, Terminal

BUSY = {"cycles": 2e9, "instructions": 1e9}


def test_cpus_time_and_memory_are_the_kernels(tmp_path):
    kernel = Kernel(tmp_path).fact("cpus", 3).task(10, rates=BUSY)
    write_tree(kernel.root, {"proc/meminfo": "MemTotal: 8388608 kB\nMemFree: 1 kB\n"
                                             "MemAvailable: 6291456 kB"})
    with kernel.screen(width=120, height=35) as terminal:
        assert re.findall(r"(\d) [■▪·]+ +(\d+)%", terminal.text) == [
            ("0", "70"), ("1", "10"), ("2", "40")]
        assert re.search(r"user 30\.0% +▪system 10\.0%", terminal.text)
        assert "2.0G of 8.0G" in terminal.line_with("Memory")
        assert "n/a" in terminal.line_with("Pressure"), "this kernel has none, which is not 0"
        assert "IPC 0.50" in terminal.text and "0.5┤" in terminal.text


@pytest.mark.parametrize("width, height, cpus", [(80, 24, 256), (200, 55, 256), (80, 24, 20),
                                                 (120, 35, 64)])
def test_every_cpu_of_many_has_a_meter(tmp_path, width, height, cpus):
    with Kernel(tmp_path).fact("cpus", cpus).task(10).screen(width=width,
                                                             height=height) as terminal:
        meters = [re.match(r"CPU \d+ +((?:[▁-█]+ ?)+)", line) for line in terminal.lines]
        assert "".join(found[1] for found in meters if found).replace(" ", "") == (
            "▅▂▃" * cpus)[:cpus]
        assert terminal.find("COMMAND")[1] <= 10


def test_core_types_have_their_own_lines(tmp_path):
    pmus = {**HYBRID, "cpu_core/cpus": "0-1", "cpu_atom/cpus": "2-5"}
    kernel = Kernel(tmp_path, pmus=pmus, cpuinfo=intel(0x97)).fact("cpus", 6).task(10)
    with kernel.screen() as shown:
        assert [re.findall(r"(\d) [■▪·]", shown.line_with(name)) for name in ("P-core", "E-core")
                ] == [["0", "1"], ["2", "3", "4", "5"]]


def test_it_folds_by_a_key_and_on_a_small_terminal(tmp_path):
    with Kernel(tmp_path).fact("cpus", 2).task(10, rates=BUSY).screen() as terminal:
        assert "Memory" in terminal.text
        terminal.send("#").wait(lambda: "Memory" not in terminal.text)
        assert re.match(r"CPU% 100.0 +IPC 0.50 +▇+ last 40s", terminal.lines[2])
        terminal.send("#G").wait("CACHE% ")
        terminal.wait("Memory")
        terminal.resize(80, 20)
        terminal.send("\f").wait(lambda: "Memory" not in terminal.text)


def test_a_replay_has_the_machine_unless_that_is_malformed(tmp_path):
    Kernel(tmp_path).fact("cpus", 2).task(10).run("-n", 2, "-w", tmp_path / "r")
    lines = read_lines(tmp_path / "r")
    lines[2]["usage"]["by_cpu"][0][2] = "much"
    write_lines(tmp_path / "r", lines)
    with Terminal(PMTOP, "-r", tmp_path / "r", "-d", 3600, height=35) as terminal:
        terminal.wait("user 30.0%")
        terminal.send("]").wait(lambda: "All CPUs" not in terminal.text)
        assert " task" in terminal.selected()


@needs_perf
def test_a_busy_cpu_of_this_machine_shows(spawn):
    spawn("taskset", "-c", 0, WORK, "spin", ready=True)
    with Terminal(PMTOP, "-d", 0.3, width=400, height=120) as terminal:
        terminal.wait(lambda: re.search(r" 0 [■▪×]+ +100%|CPU 0 +▇", terminal.text))


@pytest.mark.parametrize("seconds, notice", [(3, "No IPC: "), (20, "! No IPC\n")])
def test_a_standing_notice_shrinks(tmp_path, seconds, notice):
    with Kernel(tmp_path, counters=0).task(10).screen(seconds=seconds) as terminal:
        assert notice in terminal.text
        terminal.send("!").wait("No IPC: ")


def test_sets_that_cannot_count_are_dim_and_the_arrows_skip_them(tmp_path):
    with Kernel(tmp_path, counters=0).task(10).screen("-S", "sched", width=100) as terminal:
        assert [terminal.style_of(tab).italics for tab in ("1 ipc", "5 topdown", "7 memory")] == [
            True, True, False]
        terminal.send(LEFT).wait("[9 io]")
        terminal.send(RIGHT).wait("[6 sched]")
        terminal.send("1").wait("[1 ipc]")


@pytest.mark.parametrize("uid, advice", [(0, "see: pmtop -a"), (1000, "see: sudo pmtop -a")])
def test_root_is_not_told_to_use_sudo(tmp_path, uid, advice):
    kernel = Kernel(tmp_path, uid=uid).task(10, born=0.2, exits=0.8, uid=uid).task(11, uid=uid)
    assert kernel.json()[0]["notes"][-1].endswith(advice)
