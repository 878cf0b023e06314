"""pmtop stat beside perf stat, and compare and diff, with hardware events."""
import pytest

from support.perf_stat import COMMAND_LINES, check_same, parse
from support.x86 import Guest

# A workload's counts follow its CPU time, which differs a little from run to run.
WORDS = {"a": "instructions", "b": "branches", "run": "compute 0.2", "pid": "$!", "cgroup": "work",
         "poke": 'sh -c "kill -CONT $!; sleep 0.4; kill -STOP $!"'}


@pytest.mark.parametrize("cpu", ["skylake", "zen4"])
def test_command_lines_give_what_perf_gives(cpu):
    lines = [line.format(**WORDS) for line in COMMAND_LINES]
    guest = Guest(cpu, """
        PATH=$PWD:$PATH; mkdir /tmp/cgroup; mount -t cgroup -o perf_event none /tmp/cgroup; cd /tmp
        mkdir cgroup/work; echo $$ > cgroup/work/cgroup.procs
        compute 9999 & sleep 0.1; kill -STOP $!
        """ + "".join(f"{{ {tool} stat {line}; }} 2>&1; section\n"
                      for line in lines for tool in ("pmtop", "perf")), "--tools")
    for line, ours, theirs in zip(lines, guest.sections[::2], guest.sections[1::2]):
        check_same(line, ours, theirs, {"instructions", "branches", "cycles", "mine"}, rel=0.05)


def test_ratios_and_metrics_are_the_true_ones():
    guest = Guest("sapphirerapids", """
        pmtop stat -x, branchy 0.3 2>&1; section; pmtop stat -x, -M topdown memory 0.3 2>&1""")
    ratios, metrics = ({line.split(",")[-1]: line.split(",")[-2] for line in text.splitlines()
                        if "," in line} for text in guest.sections)
    assert float(ratios["insn per cycle"]) == guest.truth.metric("branchy", "ipc")
    assert float(ratios["of all branches"]) == guest.truth.metric("branchy", "branch_miss_percent")
    assert float(metrics["backend_bound_percent"]) == guest.truth.metric(
        "memory", "backend_bound_percent")


def test_each_cpu_of_a_hybrid_is_counted_with_its_own_pmu():
    guest = Guest("alderlake", """
        for cpu in 0 1; do
            pmtop stat -x, -aA -e instructions,cycles taskset -c $cpu compute 0.3 2>&1; section
        done""")
    for cpu in 0, 1:
        report = parse(guest.sections[cpu], "-x,")
        ipc = report[f"CPU{cpu}", "instructions"][0] / report[f"CPU{cpu}", "cycles"][0]
        assert ipc == guest.truth.metric("compute", "ipc", cores=[cpu])


def test_compare_and_diff_find_the_true_ratio_of_ipc():
    guest = Guest("zen4", """
        pmtop compare -j --runs 3 'memory 0.1' 'compute 0.1'
        for name in memory compute; do pmtop -w /tmp/$name -o /dev/null -- $name 0.2; done
        pmtop diff -j /tmp/memory /tmp/compute""")
    comparison, difference = guest.reports[0]
    true = guest.truth.metric("compute", "ipc").expected / guest.truth.metric("memory",
                                                                              "ipc").expected
    assert comparison["commands"][1]["measures"]["ipc"]["ratio"] == pytest.approx(true, rel=0.02)
    assert difference["all"]["ipc"]["ratio"] == pytest.approx(true, rel=0.02)
