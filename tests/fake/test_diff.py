"""pmtop diff, on recordings whose differences are known."""
import pytest

from support.common import PMTOP, pmtop, run
from support.recordings import read_lines, write_lines
from support.scripted import Kernel


def record(home, name, count, tasks, *flags, **options):
    (home / f"{name}.kernel").mkdir()
    kernel = Kernel(home / f"{name}.kernel", **options).task(1, "init", share=0)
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


TWO = [("one", 0.5, 1000), ("two", 0.25, 500)]


def ratios(line):
    return {found["ratio"] for measures in [line["all"], *(row["measures"] for row in line["rows"])]
            for found in measures.values()}


def edit(path, change):
    lines = read_lines(path)
    for line in lines:
        change(line)
    write_lines(path, lines)
    return path


def as_released(path):
    keys = ["target", "sleepers", "sleepers_from_ns", "sleepers_dropped"]
    return edit(path, lambda line: [line.pop(key, None) for key in keys])


@pytest.mark.parametrize("before, after, words", [
    ([], ["-p", 21], "every process before, and -p 21 (two) after"),
    (["-p", 20], ["-p", 21], "-p 20 (one) before"), (["-p", "21,20"], ["-p", 21], "-p 20,21 ("),
    (["-t", 21], ["-p", 21], "-t 21 (two) before"), ([], ["-u", 0], "-u 0 after"),
    (["--filter", "o"], ["--filter", "two"], "--filter 'two' after")])
def test_other_targets_get_no_ratio(home, before, after, words):
    paths = record(home, "a", 2, TWO, *before), record(home, "b", 2, TWO, *after)
    (line,) = pmtop("diff", *paths)
    assert ratios(line) == {None} and words in line["reason"]
    assert line["all"]["cycles"]["reason"] == line["reason"] and line["all"]["cycles"]["after"]
    done = run([PMTOP, "diff", *paths])
    assert words in done.stdout and words in done.stderr
    assert not {"%", "gone", "new"} & {*done.stdout, *done.stdout.split()}


@pytest.mark.parametrize("before, after", [
    (["-p", 21], ["-p", 31]), (["-p", "20,21"], ["-p", "31,30", "--by", "command"]),
    (["--filter", "TWO"], ["--filter", "two"]), ([], ["--idle", "-c"])])
def test_the_same_target_is_compared_though_it_was_restarted(home, before, after):
    (line,) = pmtop("diff", record(home, "a", 2, TWO, *before), record(home, "b", 3, TWO, *after))
    assert line["all"]["cycles"]["ratio"] == pytest.approx(1) and "reason" not in line


@pytest.mark.parametrize("old, new, alike", [
    ([], [], True), (["-p", 21], ["-p", 21], True), ([], ["-p", 21], False),
    (["--filter", "two"], ["--filter", "two"], True), ([], ["--filter", "two"], False),
    (["-p", 21], [], False)])
def test_a_recording_that_states_no_target_is_judged_by_its_rows(home, old, new, alike):
    done = run([PMTOP, "diff", as_released(record(home, "a", 2, TWO, *old)),
                record(home, "b", 2, TWO, *new)])
    assert ("watched different things" not in done.stdout) == alike
    assert ("a does not say whether" in done.stderr) == alike


def test_an_appended_run_of_another_target_is_left_out(home):
    whole, part = record(home, "a", 2, TWO), record(home, "b", 2, TWO, "-p", 21)
    later = edit(part, lambda line: line.update(time_ns=line.get("time_ns", 0) + 10**10))
    (home / "both").write_bytes(whole.read_bytes() + later.read_bytes())
    assert "left out 2 intervals" in run([PMTOP, "diff", whole, home / "both"]).stderr
    assert pmtop("diff", whole, home / "both")[0]["all"]["cycles"]["ratio"] == 1


@pytest.mark.parametrize("before, after, left_out, words", [
    (["-m", "x=instructions/cycles"], ["-m", "x=cycles/instructions"], {"x"}, "formulas"),
    (["-m", "y=cycles", "-m", "x=2*y"], ["-m", "y=instructions", "-m", "x=2*y"], {"x", "y"},
     "formulas"),
    (["-m", "x=(instructions) / 2"],
     ["-m", "x=instructions/2.0"], set(), ""),
    (["-e", "cpu/config=0,name=n/", "-m", "x=2*n"], ["-e", "cpu/config=1,name=n/", "-m", "x=2*n"],
     {"n", "x"}, "different events")])
def test_a_shared_name_does_not_make_two_measures_the_same(home, before, after, left_out, words):
    paths = record(home, "a", 2, TWO, *before), record(home, "b", 2, TWO, *after)
    (line,) = pmtop("diff", *paths)
    assert set(line.get("left_out", {})) == left_out and not left_out & set(line["all"])
    assert all(words in reason for reason in line.get("left_out", {}).values())
    assert words in run([PMTOP, "diff", *paths]).stdout
    assert words in run([PMTOP, "diff", "-s", "x", *paths], status=2 if left_out else 0).stderr


def test_another_unit_or_cpu_makes_another_measure(home):
    def change(line):
        if line["type"] == "header":
            line["machine"]["cpu"] = "Other-1-2-3"
        else:
            line["set"]["events"][1].update(scale=0.5, unit="MiB")

    flags = ["-e", "cycles,instructions,cache-misses"]
    (line,) = pmtop("diff", record(home, "a", 2, TWO, *flags),
                    edit(record(home, "b", 2, TWO, *flags), change))
    assert "units" in line["left_out"]["instructions"] and "units" in line["left_out"]["ipc"]
    assert "CPUs" in line["left_out"]["cache-misses"] and line["all"]["cycles"]["ratio"] == 1


def test_time_in_no_row_makes_the_rows_of_short_processes_lower_bounds(home):
    def miss_much(line):
        if line["type"] == "interval":
            line["unseen_ns"] = line["span_ns"]
            line["rows"] = [row for row in line["rows"] if row["command"] != "three"]
            line["rows"][1].update(exited=True, start_ns=line["time_ns"] - line["boot_ns"] - 10**8)

    tasks = [*TWO, ("three", 0.1, 1)]
    paths = record(home, "a", 2, tasks), edit(record(home, "b", 2, tasks), miss_much)
    (line,) = pmtop("diff", *paths)
    found = {row["command"]: row["measures"]["cpu_seconds"] for row in line["rows"]}
    assert (found["one"]["ratio"], found["one"]["approximate"]) == (1, True)
    for bound in found["two"], line["all"]["cpu_seconds"]:
        assert bound["ratio"] is None and "lower bound" in bound["reason"]
    assert "too short" in found["three"]["reason"]
    assert "gone" not in run([PMTOP, "diff", *paths]).stdout


def profile(home, name, functions, user_only=False):
    """A recorded profile, from the milliseconds of each (symbol, object)."""
    def change(line):
        if line["type"] == "interval":
            line["set"]["user_only"] = user_only
            line.update(rows=[], aggregate_totals=[], profile={"lead": 0, "ended": True},
                        names=[["app", ""], *functions],
                        nodes=[[1, 0]] + [[2, i, ms, ms * 10**6]
                                          for i, ms in enumerate(functions.values(), 1)])

    return edit(record(home, name, 1, TWO, "-e", "cpu-clock"), change)


def matches(home, before, after):
    (line,) = pmtop("diff", profile(home, "a", before), profile(home, "b", after))
    return {(row["function"], row["object"]):
            row.get("only") or row["measures"]["cpu-clock"]["ratio"] for row in line["rows"]}


def test_a_function_is_matched_whatever_its_suffix_and_its_parts_are_added_up(home):
    pairs = {"a": ("a.isra.0", "a"), "b": ("b.constprop.1.isra.0", "b.llvm.8412345"),
             "c": ("c.lto_priv.0", "c.__uniq.123.llvm.4"),
             "d(int)": ("d(int) [clone .cold]", "d(int)"),
             "m::e": ("m::e::h0123456789abcdef", "m::e::hfedcba9876543210"),
             "_ZN1m1f": ("_ZN1m1f17h0123456789abcdefE", "_ZN1m1f17hfedcba9876543210E.llvm.1"),
             "g._omp_fn.0": ("g._omp_fn.0",) * 2, "g._omp_fn.1": ("g._omp_fn.1",) * 2}
    before = {(names[0], "/v1/app"): 20 for names in pairs.values()} | {("h", "/v1/app"): 20}
    after = {(names[1], "/v2/app"): 10 for names in pairs.values()} | {
        ("h", "/v2/app"): 5, ("h.part.0", "/v2/app"): 3, ("h.cold", "/v2/app"): 2}
    assert matches(home, before, after) == {(name, "/v2/app"): 0.5 for name in [*pairs, "h"]}


def test_the_names_of_go_keep_their_dots(home):
    functions = {(name, "/app"): 10 for name in ("runtime.main", "main.cold", "main.f.func1.2")}
    assert matches(home, functions, functions) == dict.fromkeys(functions, 1)


def test_files_are_paired_by_name_or_by_code_and_unrelated_ones_stay_apart(home):
    before = {("work", "/old"): 100, ("hash", "/l/libz.so.1"): 20, ("hash", "/l/libsum.so"): 8,
              ("init", "/l/libxml.so"): 4, ("[unsampled]", ""): 2, ("main", "/bin/ls"): 1,
              ("JS:~f /v1/a.js:1:5", "[jit]"): 6, ("JS:*f /v1/a.js:1:5", "[jit]"): 6}
    after = {("work", "/bin/new"): 50, ("hash", "/m/libz.so.2"): 40, ("hash", "/m/libsum.so"): 2,
             ("init", "/l/libssl.so"): 4, ("[unsampled]", ""): 6, ("main", "/bin/cat"): 1,
             ("JS:*f /v2/a.js:3:5", "[jit]"): 12}
    assert matches(home, before, after) == {
        ("work", "/bin/new"): 0.5, ("hash", "/m/libz.so.2"): 2, ("hash", "/m/libsum.so"): 0.25,
        ("init", "/l/libxml.so"): "before", ("init", "/l/libssl.so"): "after",
        ("[unsampled]", ""): 3, ("main", "/bin/ls"): "before", ("main", "/bin/cat"): "after",
        ("JS:*f /v2/a.js:3:5", "[jit]"): 1}


def test_a_profile_of_user_mode_is_not_compared_with_one_of_both(home):
    functions = {("work", "/app"): 10}
    (line,) = pmtop("diff", profile(home, "a", functions | {("read", "[kernel]"): 90}),
                    profile(home, "b", functions, user_only=True))
    assert ratios(line) == {None} and "same modes" in line["reason"]
