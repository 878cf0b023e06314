"""The live list of functions."""
import os
import signal

import pytest

from support.common import PMTOP, WORK, built_with, descriptors_of, needs_perf, rings_of, until
from support.exact import stop
from support.sampling import cpu_clock_of, sampled_share, split_of
from support.terminal import ESCAPE, Terminal

pytestmark = [needs_perf, pytest.mark.skipif(not built_with("LIBDW"), reason="no libdw")]


def samples_a_cpu_second(terminal, pid):
    def reading():
        """The process stands still, so both are of one moment however late the screen is."""
        stop(pid)
        terminal.settle()
        for _ in range(2):
            status = terminal.lines[0]
            terminal.wait(lambda: terminal.lines[0] != status)
        found = terminal.samples(), cpu_clock_of(pid)
        os.kill(pid, signal.SIGCONT)
        return found

    before = reading()
    terminal.wait(lambda: cpu_clock_of(pid) > before[1] + 3)
    after = reading()
    return (after[0] - before[0]) / (after[1] - before[1])


@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.parametrize("inherited", [False, True])
def test_halving_the_period_doubles_the_rate_and_keeps_the_shares(spawn, inherited):
    work = spawn(WORK, *(["later", 3] if inherited else ["split", 3, 0]), ready=True)
    with Terminal(PMTOP, "-e", "cpu-clock", "--period", 1000000, "-d", 0.1, "-p",
                  work.pid) as terminal:
        terminal.wait(" ran, ")
        descriptors = descriptors_of(terminal.process.pid)
        terminal.send("p").wait(" samples")
        if inherited:
            work.send_signal(signal.SIGUSR1)
        terminal.wait("one_quarter")
        slow = samples_a_cpu_second(terminal, work.pid)
        terminal.send("+").wait("period 500000")
        assert samples_a_cpu_second(terminal, work.pid) == pytest.approx(2 * slow, rel=0.1)
        share, samples = split_of({
            name: terminal.samples() * float(terminal.line_with(name).split()[0]) / 100
            for name in ("three_quarters", "one_quarter")})
        # Samples from before the change weigh double, so the effective count is at least 8/9.
        assert share == sampled_share(0.75, samples * 8 / 9)
        terminal.send(ESCAPE).wait("COMMAND")
        until(lambda: not rings_of(terminal.process.pid)
              and descriptors_of(terminal.process.pid) == descriptors)


def test_the_list_outlasts_its_target(spawn):
    work = spawn(WORK, "split", 1, 0, ready=True)
    with Terminal(PMTOP, "-d", 0.1, "-p", work.pid) as terminal:
        terminal.wait(" work")
        terminal.send("p").wait("three_quarters")
        work.kill()
        terminal.wait("exited")
        terminal.send("+->").wait("three_quarters")
