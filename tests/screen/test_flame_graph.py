"""The flame graph, callers, source lines and export of a profile, live and replayed."""
import re
import time

import pytest

from support.common import PMTOP, STACKS, WORK, need, needs_perf, pmtop, run
from support.recordings import read_lines, write_lines
from support.sampling import folded, needs_libdw, sampled, share_of
from support.terminal import CLEAR, DOWN, ESCAPE, RIGHT, UP, Terminal

pytestmark = [needs_perf, needs_libdw]


def click(terminal, text):
    line = next(y for y, line in enumerate(terminal.lines[:-3]) if text in line)
    column = terminal.lines[line].index(text)
    terminal.send(f"\x1b[M {chr(33 + column)}{chr(33 + line)}\x1b[M#{chr(33 + column)}"
                  f"{chr(33 + line)}")


def selected_share(terminal):
    return float(terminal.lines[-2].split("%")[0]) / 100


@pytest.fixture
def profiling(spawn):
    work = spawn(STACKS, ready=True)
    with Terminal(PMTOP, "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" stacks")
        terminal.send("p").wait(lambda: terminal.samples() > 800)
        yield terminal


def test_the_flame_graph_opens_where_the_stacks_part_and_zooms(profiling):
    terminal = profiling
    terminal.send("f").wait("three_quarters")
    assert terminal.lines[-3].startswith("work  stacks")
    # The rest of the width is time without samples.
    work, both = selected_share(terminal), terminal.line_with("three_quarters")
    assert (both.index("three_quarters") - both.index("one_quarter")) / work == pytest.approx(
        20, abs=6)
    terminal.send(DOWN).wait(lambda: terminal.lines[-3].startswith("three_quarters"))
    assert selected_share(terminal) / work == pytest.approx(0.75, abs=0.08)
    click(terminal, "one_quarter")
    terminal.wait(lambda: terminal.lines[-3].startswith("one_quarter"))
    terminal.send("z").wait(lambda: "three_quarters" not in terminal.text)
    place, samples = terminal.lines.index(terminal.line_with("one_quarter")), terminal.samples()
    terminal.wait(lambda: terminal.samples() > samples + 300)
    assert "▶one_quarter" in terminal.lines[place], "it stays put while samples come"
    terminal.send(ESCAPE).wait("three_quarters")
    terminal.send(RIGHT + UP + UP).wait(lambda: terminal.lines[-3].startswith("descend"))
    terminal.send("/quarter\n").wait(lambda: re.search(r"\[/quarter\] (99|100)", terminal.text))
    terminal.send("n").wait(lambda: terminal.lines[-3].startswith("three_quarters"))


def test_enter_gives_callers_and_a_gives_the_source(profiling):
    terminal = profiling
    assert re.search(r" leaf +stacks$", terminal.selected())
    terminal.send("\n").wait("CALLERS (2)")
    three, one = (float(terminal.line_with(caller).split()[1])
                  for caller in ("three_quarters", "one_quarter"))
    assert three / (three + one) == pytest.approx(0.75, abs=0.08)
    terminal.send("a").wait("the hot line")
    assert re.search(r"inlined count_down .*stacks\.c", terminal.text)
    terminal.send(ESCAPE).wait("CALLERS (2)")
    terminal.send("\n").wait(lambda: " work " in terminal.text and "CALLERS (1)" in terminal.text)
    terminal.send("p").wait("COMMAND")


def test_a_source_file_that_was_edited_since_the_build_is_marked(spawn, home):
    (home / "p.c").write_text("int main(void)\n{\n\tfor (;;);\n}\n")
    run(["cc", "-g", "p.c", "-o", "p"], cwd=home)
    time.sleep(0.02)
    (home / "p.c").write_text("\ufeff/* new */\r\nint main(void)\r\n{\r\n\tfor (;;);\r\n}")
    with Terminal(PMTOP, "-d", 0.1, "-p", spawn(home / "p").pid) as terminal:
        terminal.wait(" ran, ")
        terminal.send("p").wait(" main ")
        terminal.send("a").wait("p.c (changed since the build)")
        assert terminal.line_with("new").endswith(" 1  /* new */")


def test_the_list_is_searched_sorted_and_exported(profiling, home):
    terminal = profiling
    terminal.send("/desc\n").wait(lambda: " leaf " not in terminal.text)
    own, inclusive = map(float, terminal.selected().split()[:2])
    assert own == 0 and inclusive > 98
    terminal.send(ESCAPE).wait(" leaf ")
    first = terminal.lines.index(terminal.line_with("INCL%")) + 1

    def is_by_inclusive_share():
        found = [re.match(r" *\S+ +([\d.]+) ", line) for line in terminal.lines[first:-1]]
        shares = [float(match[1]) for match in found if match]
        return len(shares) > 5 and shares == sorted(shares, reverse=True)

    # The leaf ties with its callers, until a sample falls outside it.
    terminal.send("i").wait(is_by_inclusive_share)
    (home / "taken").write_text("mine")
    terminal.send(f"x{CLEAR}{home}/taken\n").wait("exists; choose another name")
    terminal.send(f"{CLEAR}{home}/out\n").wait("Wrote")
    assert share_of(sampled(folded((home / "out").read_text())), "leaf") > 0.9
    assert (home / "taken").read_text() == "mine"


def test_a_commands_row_is_profiled_with_the_processes_born_later(spawn):
    first = spawn(STACKS, ready=True)
    spawn(WORK, "split", 1, 0, ready=True)
    with Terminal(PMTOP, "-d", 0.1, "--by", "command", "--filter", "stacks") as terminal:
        terminal.wait(" stacks")
        terminal.send("p").wait(" leaf ")
        first.kill()
        spawn(STACKS, 0, 5000, ready=True)
        terminal.wait("of the stacks are cut")
        assert "split_work" not in terminal.send("/split").text


def test_a_replay_shows_a_moment_or_a_range_with_any_names_at_any_size(home):
    # The first program runs through a whole interval, and the second through the last four.
    need("zstd")
    script = f"""
        lines() {{ zstd -dc {home}/r | grep -c "$1"; }}
        {STACKS} >/dev/null &
        until [ $(lines '"lea[f]"') -ge 2 ]; do sleep 0.2; done; kill $!; wait
        {WORK} split 1 0 >/dev/null & end=$(($(lines .) + 5))
        until [ $(lines .) -ge $end ]; do sleep 0.2; done; kill $!; wait"""
    (whole,) = pmtop("--profile", "-w", home / "r", "-d", 0.2, "--", "sh", "-c", script)
    lines = read_lines(home / "r")
    long = "\x1b[2Jspace::inner::vector<std::pair<int, 日本語>, std::allocator<int> >::emplace_back"
    steps = [i for i, line in enumerate(lines[1:]) if "leaf" in dict(line["names"])][1]
    for line in lines[1:]:
        line["names"] = [[long, "/x"] if name[0] == "leaf" else name for name in line["names"]]
    write_lines(home / "r", lines)
    with Terminal(PMTOP, "-r", home / "r", "-d", 100) as terminal:
        terminal.wait("Profile at ")
        (first,) = pmtop("-r", home / "r", "-n1")
        terminal.wait(lambda: terminal.samples() == first["events"]["cpu-clock"]["samples"])
        terminal.send(" rj100%\n")
        terminal.wait(lambda: terminal.samples() == whole["events"]["cpu-clock"]["samples"])
        assert "vector<>::emplace_back" in terminal.text
        terminal.send("r[[").wait(lambda: "emplace_back" not in terminal.text)
        terminal.send("j0%\n" + "]" * steps + "f/emplace\n")
        # The graph opens where the stacks part, which may be far from the leaf.
        terminal.wait(lambda: "emplace_back" in terminal.send("n").text)
        for keys in "", "\n", ESCAPE, "?", ESCAPE, ESCAPE:
            for size in (3, 2), (20, 6), (80, 24):
                terminal.resize(*size)
                terminal.send(keys if size == (3, 2) else DOWN)
        assert terminal.send("q").finish() == 0
