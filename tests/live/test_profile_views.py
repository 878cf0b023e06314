"""Inlined functions, lines and threads, in each printed view of one recording."""
import re
import time

import pytest

from support.common import AS_USER, PMTOP, SOURCE, need, needs_paranoid_2, needs_perf, pmtop, run
from support.own_code import BUILD_ID, CALL, COOL, HOT, LIBRARY, build, read_pprof, record
from support.sampling import folded, needs_libdw, sampled, share_of
from support.why import RUNNABLE, why

pytestmark = [needs_perf, needs_libdw]


def replay(path, *flags):
    return run([PMTOP, "-r", path, *flags]).stdout


def clock(item):
    return item["events"]["cpu-clock"]


def check_json(path):
    (plain,), (profile,) = pmtop("-r", path), pmtop("-r", path, "--lines")
    assert not any("lines" in function for function in plain["functions"])
    functions = {function["symbol"]: function for function in profile["functions"]}
    serve, search = functions["serve"], functions["search"]
    assert "inlined" not in serve and search["inlined"] is True and search["lines"] == []
    assert clock(search)["inclusive_share"] > 0.7 * clock(serve)["inclusive_share"] > 0
    assert sum(clock(f)["share"] for f in profile["functions"]) == pytest.approx(1)
    shares = [clock(line)["share"] for line in serve["lines"] if line["file"]]
    assert shares == sorted(shares, reverse=True)
    assert {key: serve["lines"][0][key] for key in ("file", "own_line", "own_inlined")} == {
        "file": LIBRARY, "own_line": HOT, "own_inlined": "search"}
    return serve


def check_table(path, serve):
    assert "own_code.c" not in replay(path)
    table = replay(path, "--lines")
    within = [line for line in serve["lines"]
              if line.get("inlined") in ("search", "__library_spin")]
    own = re.search(r"\(([\d.]+)\)\?? +[\d.]+\??  search \(inlined\)", table)
    assert float(own[1]) == pytest.approx(100 * sum(clock(at)["share"] for at in within), abs=0.06)
    hottest, part = table.partition("  serve ")[2].splitlines()[1:3]
    assert hottest.endswith(f"own_code.c:{HOT}  inlined search")
    assert float(hottest.split()[0].rstrip("?")) == pytest.approx(100 * sum(
        clock(at)["share"] for at in within if HOT in (at.get("own_line"), at["line"])), abs=0.06)
    assert re.match(rf" *\([\d.]+\)\?? +{LIBRARY}:\d  inlined __library_spin", part)
    assert table.index("search (inlined)") < table.index("start_thread") < table.index(
        "__library_spin (inlined)")


def check_pprof(path, serve, before):
    replay(path, "--format", "pprof", "-o", path.with_name("p"))
    profile = read_pprof(path.with_name("p"))
    program = str(path.with_suffix(""))
    assert before - 1 < profile.time < time.time() - profile.seconds + 1
    assert profile.period_type == ["cpu-clock", "nanoseconds"] and profile.period >= 1e9 // 997
    assert profile.mappings[0] == (program, BUILD_ID)
    addresses = [at.address for at in profile.locations if at.mapping == profile.mappings[0]]
    assert len(set(addresses)) == len(addresses)
    own = [sample for sample in profile.samples if sample.stack[0].lines[-1][0] == "serve"]
    assert sum(sample.values[0] for sample in own) == clock(serve)["samples"]
    hottest = max(own, key=lambda sample: sample.values[0])
    source, leaf = f"{path.parent}/own_code.c", hottest.stack[0]
    assert leaf.lines[0][:2] == ("__library_spin", LIBRARY) and hottest.labels == {"command": "own"}
    assert leaf.lines[1:] in ([("search", source, line), ("serve", source, CALL)]
                              for line in (HOT, COOL))
    need("addr2line")
    assert run(["addr2line", "-fie", program, hex(leaf.address)]).stdout.splitlines()[::2] == [
        function for function, _, _ in leaf.lines]


@pytest.mark.parametrize("prefix", [(), pytest.param(AS_USER, marks=[
    needs_paranoid_2, pytest.mark.slow])])
def test_every_format_leads_to_the_users_own_function_and_line(home, prefix):
    before = time.time()
    path = record(build(home), prefix=prefix)
    serve = check_json(path)
    check_table(path, serve)
    check_pprof(path, serve, before)
    stacks = sampled(folded(replay(path, "--format", "folded")))
    assert share_of(stacks, lambda frames: ";serve;search;__library_spin" in ";".join(frames)) > 0.5

    (flat,) = pmtop("-r", path, "--no-inline")
    assert not any("inlined" in function for function in flat["functions"])
    assert [clock(f) for f in flat["functions"] if f["symbol"] == "serve"] == [clock(serve)]
    assert share_of(folded(replay(path, "--format", "folded", "--no-inline")), "search") == 0
    assert "record with --profile -H" in run([PMTOP, "-r", path, "-H"], status=2).stderr


def test_threads_are_told_apart_by_their_names(home):
    path = record(build(home), "-H", "-F", 307)  # a ring holds the samples of both
    (profile,) = pmtop("-r", path, "--by", "thread")
    for symbol in "serve", "search":
        assert {f["command"] for f in profile["functions"] if f["symbol"] == symbol} >= {
            "reader", "writer"}
    done = run([PMTOP, "-r", path, "-H"])
    assert re.search(r" THREAD +FUNCTION", done.stdout) and not done.stderr
    assert re.search(r"\([1-9][\d.]+\).* writer +search \(inlined\)", done.stdout)
    replay(path, "--format", "pprof", "-o", home / "p")
    assert {sample.labels["command"] for sample in read_pprof(home / "p").samples} >= {
        "reader", "writer"}
    assert "use -H" in run([PMTOP, "-r", path, "--by", "command"], status=2).stderr


def rows_of_diff(*arguments):
    (line,) = pmtop("diff", *arguments)
    return {row["function"]: row for row in line["rows"]}


def test_diff_follows_a_function_that_only_one_build_inlines(home):
    paths = record(build(home, "-DAPART", name="own-apart")), record(build(home))
    rows = rows_of_diff(*paths)
    search = rows["search"]["measures"]["cpu-clock"]
    assert rows["search"]["inlined"] == "after" and "__library_spin" not in rows
    left = rows["serve"]["measures"]["cpu-clock"]["after"] if "serve" in rows else 0
    assert search["before"] and search["after"] > 4 * (left or 0)
    assert "search (inlined before)" in run([PMTOP, "diff", *reversed(paths)]).stdout
    assert rows_of_diff("--no-inline", *paths)["search"]["only"] == "before"


@pytest.mark.slow
def test_diff_matches_offsets_only_within_one_build(home):
    first, same, other = (record(build(home, "-s", name=name, build_id=digit * 40))
                          for name, digit in (("own", "1"), ("own-same", "1"), ("own-other", "2")))

    def hottest(*paths):
        """Several objects may each have a row for code without a name."""
        (line,) = pmtop("diff", *paths)
        return max(line["rows"], key=lambda row: row["function"] != "[unsampled]"
                   and row["measures"]["cpu-clock"]["after"] or 0)

    assert re.fullmatch(r"own-same\+0x\w+", hottest(first, same)["function"])
    assert hottest(first, other)["function"] == "[unknown]"
    assert "only" not in hottest(first, same) and "only" not in hottest(first, other)
    assert "can't be matched between builds" in run([PMTOP, "diff", first, other]).stderr


@pytest.mark.slow
def test_why_names_the_inlined_function(spawn, home):
    pid = spawn(build(home), "endless", ready=True).pid

    def spinning(*flags):
        return next(finding for finding in why(*flags, pid)["findings"]
                    if finding["kind"] in RUNNABLE and "stack" in finding)

    finding, flat = spinning(), spinning("--no-inline")
    assert (finding["function"], finding["line"]) in (("search", HOT), ("search", COOL))
    assert [finding["stack"][i] for i in finding["inlined_frames"]][-2:] == [
        "search", "__library_spin"]
    assert flat["function"] == "serve" and "search" not in flat["stack"]
    assert "serve > search (inlined)" in run([PMTOP, "why", "--duration", 0.5, pid]).stdout


@pytest.mark.parametrize("words, remedy", [
    ("-n1 --asm", "add --profile"), ("-n1 --no-inline", "add --profile -g"),
    ("-n1 --debuginfod", "add --profile"), ("-r r --debuginfod", "record with --debuginfod"),
    ("--profile -p1 --asm --format folded", "use table or json"),
    ("--profile -p1 --lines --format folded", "use table, json or pprof"),
    ("--profile -p1 --asm --off-cpu", "drop --asm"), ("why 1 --asm", "pmtop --profile"),
    ("diff a b --lines", "pmtop -r FILE"),
    ("-r tests/data/version-1.zst --lines", "has no profile")])
def test_a_flag_that_cannot_apply_is_refused_with_a_remedy(words, remedy):
    assert remedy in run([PMTOP, *words.split()], status=2, cwd=SOURCE).stderr
