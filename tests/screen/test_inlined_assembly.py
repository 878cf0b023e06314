"""The key A on a function that was inlined."""
from support.assembly import function_of, needs_capstone, profile_of
from support.common import PMTOP, SOURCE, need, needs_perf, run
from support.terminal import Terminal

pytestmark = [needs_perf, needs_capstone]


def test_it_opens_in_the_inlined_function_though_its_host_is_hotter_elsewhere(home):
    need("gcc")
    run(["gcc", "-O1", "-g", SOURCE / "tests/samples/inlined_loops.c", "-o", home / "loops"])
    run([PMTOP, "--profile", "-g", "--asm", "-e", "cpu-clock:u", "-d", 100, "-w", home / "r", "--",
         home / "loops"])
    sampled = [at for at in function_of(profile_of("-r", home / "r"), "main")["instructions"]
               if at["events"]["cpu-clock:u"]["samples"]]
    for name in "major", "minor":
        hottest = max((at for at in sampled if at.get("inlined") == name),
                      key=lambda at: at["events"]["cpu-clock:u"]["share"])["address"][2:]
        with Terminal(PMTOP, "-r", home / "r") as terminal:
            terminal.wait(" samples")
            terminal.send(f"/{name}\r").wait(lambda: f"{name} (inlined)" in terminal.selected())
            terminal.send("A").wait(lambda: terminal.selected().split()[1:2] == [hottest])
