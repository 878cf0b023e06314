"""pmtop diff, on recordings whose differences are known."""
import pytest

from support.common import PMTOP, pmtop, run
from support.scripted import Kernel


def record(home, name, count, tasks, *flags, **options):
    (home / f"{name}.kernel").mkdir()
    kernel = Kernel(home / f"{name}.kernel", **options)
    for pid, (command, share, instructions) in enumerate(tasks, 10 * count):
        kernel.task(pid, command, {"cycles": 1000, "instructions": instructions}, share=share,
                    uid=options.get("uid", 0))
    kernel.run("-n", count, "-w", home / name, *flags)
    return home / name


@pytest.fixture
def pair(home):
    return (record(home, "a", 2, [("steady", 0.5, 1000), ("db", 0.2, 2000), ("old", 0.1, 500)]),
            record(home, "b", 5, [("db", 0.6, 1000), ("steady", 0.5, 1000), ("young", 0.25, 10)]))


def test_rows_are_matched_by_command_with_the_largest_change_first(pair):
    (line,) = pmtop("diff", *pair)
    assert (line["per_second"], line["seconds_before"], line["seconds_after"]) == (True, 2, 5)
    assert [(row["command"], row.get("only")) for row in line["rows"]] == [
        ("db", None), ("young", "after"), ("old", "before"), ("steady", None)]
    ratios = {name: found["ratio"] for name, found in line["rows"][0]["measures"].items()}
    assert [ratios[name] for name in ("cpu_seconds", "cycles", "instructions", "ipc")] == (
        pytest.approx([3, 3, 1.5, 0.5]))
    assert line["rows"][1]["measures"]["cycles"]["before"] is None
    assert line["all"]["cpu_seconds"]["ratio"] == pytest.approx(1.35 / 0.8)


def test_the_table_is_sorted_by_any_measure(pair):
    text = run([PMTOP, "diff", "-m", "x=instructions/cycles", "-s", "x", *pair]).stdout
    lines = text.splitlines()
    assert lines[2].endswith("[all]")
    assert lines[3].split()[:3] == ["2.00", "1.00", "-50.0%"] and lines[3].endswith(" db")


def test_counts_of_different_modes_are_not_compared(pair, home):
    user = record(home, "user", 2, [("db", 0.2, 2000)], uid=1000)
    assert not {"cycles", "ipc"} & set(pmtop("diff", pair[0], user)[0]["all"])
    assert "same modes: cycles, " in run([PMTOP, "diff", pair[0], user]).stderr
    assert run([PMTOP, "diff", *pair]).stderr == ""
    assert "same modes" in run([PMTOP, "diff", "-s", "cycles", pair[0], user], status=2).stderr


@pytest.mark.parametrize("flags, cause", [
    (["-H"], "--by command"), (["--from", "+1s"], "cut them"),
    (["-e", "cs"], "no use for --events"), (["more"], "two record"),
    (["--fail-above", "cycles=1"], "no use for --fail-above")])
def test_what_it_cannot_do_is_refused(pair, flags, cause):
    assert cause in run([PMTOP, "diff", *pair, *flags], status=2).stderr


def test_the_output_never_replaces_a_recording(pair):
    assert "overwrite" in run([PMTOP, "diff", *pair, "-o", pair[1]], status=2).stderr
    assert pmtop("diff", *pair)
