"""pmtop why names the program's own code."""
import pytest

from support.common import PMTOP, need, needs_perf, run
from support.why import HAS_STACKS, first, until_asleep, why

pytestmark = needs_perf

NAP = """
#include <stdio.h>
#include <unistd.h>
void nap(void) { puts("ready"); fflush(stdout); sleep(60); }
int main(void) { nap(); }
"""
LAMBDA = """#include <cstdio>
#include <thread>
#include <unistd.h>
int main() { std::thread([] { puts("ready"); fflush(stdout); for (;;) sleep(60); }).join(); }
"""


@pytest.mark.slow
@pytest.mark.skipif(not HAS_STACKS, reason="needs libdw")
@pytest.mark.parametrize("build, name, source, place", [
    (["cc", "-static"], "p.c", NAP, ", in nap"),
    (["c++", "-O2", "-g", "-pthread"], "p.cc", LAMBDA, " at p.cc:4")], ids=["static", "lambda"])
def test_the_place_is_the_programs_own(spawn, home, build, name, source, place):
    need(build[0])
    (home / name).write_text(source)
    run([*build, "-o", home / "p", home / name])
    pid = spawn(home / "p", ready=True).pid
    until_asleep(pid)
    assert first(why(pid))["text"].endswith(place)
    assert "> sleep" in run([PMTOP, "why", "--duration", 0.3, pid]).stdout
