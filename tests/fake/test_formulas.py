"""perf's metric language, in formulas that users write."""
import pytest

from support.common import lines_of, write_tree
from support.machines import ARM, SKYLAKE, arm, intel
from support.scripted import Kernel


@pytest.fixture
def kernel(home):
    made = Kernel(home, pmus=SKYLAKE, cpuinfo=intel(85))
    topology = {f"cpu{cpu}/topology/{name}_siblings_list": "0-1" for cpu in (0, 1)
                for name in ("thread", "core")}
    write_tree(made.root / "sys/devices/system/cpu", {
        "smt/active": 1, "present": "0-3", **topology})
    return made.task(10, "task", {"cycles": 2000, "instructions": 3000, (4, 0x010001c2): 50})


def row_with(kernel, formula, *more):
    return kernel.json("-e", "cycles", "-m", f"m={formula}", *more)[0]["rows"][0]


@pytest.mark.parametrize("formula, value", [
    ("1 + 2 * 3 - 8 / 4 % 3", 5), ("7.9 % 2.9", 1), ("-2 * -3", 6), ("1 + 1 > 1", 1),
    ("2 < 1 | 3 > 2", 1), ("1 | 1 ^ 1", 1), ("1 ^ 1 & 0", 1), ("4 & 2", 1), ("2 ^ 3", 0),
    ("2 >= 2 & 2 <= 1", 0), ("1 if 0 else 2 if 0 else 3", 3), ("1 + 2 if 0 else 3 + 4", 7),
    ("min(cycles if instructions > cycles else 1, 2500)", 2000), ("1e3 + 5e-1", 1000.5),
    ("d_ratio(instructions, cycles)", 1.5), (r"cpu@event\=0xc2\,umask\=1\,cmask\=1@", 50),
    ("#SMT_on + 10 * #core_wide", 1), ("#num_cpus * 10 + #num_cpus_online", 42),
    ("#num_cores + #num_dies + #num_packages + #has_pmem", 3),
    ("has_event(cycles) + 2 * has_event(no.such_event)", 1), ("source_count(cycles)", 1),
    (r"strcmp_cpuid_str(GenuineIntel\-6\-55)", 1),
    ("d_ratio(cycles, 0)", None), ("cycles % 0", None), ("cycles / 0 > 1", None), ("NaN | 1", None),
    ("1 if cycles / 0 else 2", None), ("#slots * cycles", None),
    ("cycles / 0 if cycles < 1 else 4", 4)])
def test_values(kernel, formula, value):
    assert row_with(kernel, formula)["metrics"]["m"]["value"] == pytest.approx(value)


def test_a_branch_that_a_constant_rules_out_brings_no_event(kernel):
    row = row_with(kernel, "no.such_event if has_event(no.such_event) else 0 * instructions")
    assert set(row["events"]) == {"cycles", "instructions"}


@pytest.mark.parametrize("revision, value", [(2, 0), (3, 1), (4, 1)])
def test_on_arm_a_cpu_matches_from_that_revision_on(home, revision, value):
    kernel = Kernel(home, pmus=ARM, cpuinfo=arm(0xd49, revision)).task(10)
    assert row_with(kernel, "strcmp_cpuid_str(0x410fd493)")["metrics"]["m"]["value"] == value


def test_a_replay_keeps_the_constants_of_the_machine_that_was_recorded(kernel, home):
    row_with(kernel, "cycles / (#num_cpus - 1) if #smt_on else 1", "-w", home / "r")
    write_tree(kernel.root / "sys/devices/system/cpu", {"smt/active": 0})
    (interval,) = lines_of(kernel.run("-j", "-r", home / "r").stdout)
    assert interval["rows"][0]["metrics"]["m"]["value"] == pytest.approx(2000 / 3)
    assert "not known in a replay" in kernel.run("-r", home / "r", "-m", "n=#smt_on",
                                                 status=2).stderr


@pytest.mark.parametrize("formula, message", [
    ("1 if 2", "character 9: expected 'else'"), ("#threads", "no constant is called '#threads'"),
    ("d_ratio(1)", "two arguments"), ("has_event()", "expected one name"),
    ("sqrt(2)", "no function 'sqrt'"), ("1 if 1 else " * 100 + "1", "nested over 64"),
    ("1+" * 5000 + "1", "over 8192 terms")], ids=lambda text: text[:20])
def test_mistakes(kernel, formula, message):
    assert message in kernel.run("-n1", "-m", f"m={formula}", status=2).stderr
