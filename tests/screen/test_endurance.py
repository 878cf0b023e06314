"""A long run, a terminal that goes away, and a PID that is reused."""
import os
import pathlib
import random
import select
import signal
import time

import pytest

from support.common import (CROWD, PMTOP, ROOT, SANITIZED, WORK, built_with, needs_perf,
                            needs_root, until)
from support.terminal import CLEAR, DOWN, END, ESCAPE, HOME, LEFT, RIGHT, UP, Terminal

pytestmark = needs_perf
# Every key but those that quit or send a signal.
KEYS = [*"1234567<>IPMNRHtgicSK []pp+-?oWej/um\r\r\t", UP, DOWN, DOWN, LEFT, RIGHT, HOME, END,
        ESCAPE, ESCAPE, ESCAPE, "mx=cs/faults\r", "é語", "\x1b[M %%"]


def discard(terminal, seconds):
    end = time.monotonic() + seconds
    while select.select([terminal.master], [], [], max(end - time.monotonic(), 0))[0]:
        terminal.raw = terminal.raw[-20000:] + os.read(terminal.master, 65536)
        if time.monotonic() > end:
            break
    assert terminal.process.poll() is None, terminal.raw.decode(errors="replace")


def footprint(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) // 1024, len(os.listdir(f"/proc/{pid}/fd"))


@pytest.mark.parametrize("flags", [[], ["-a"]], ids=["per task", "whole machine"])
def test_soak(spawn, home, flags):
    """$SOAK_SECONDS of random keys and resizes, under fork and thread storms."""
    if flags and not (ROOT and built_with("BPF")):
        pytest.skip("-a needs root and libbpf")
    chance = random.Random(1)
    for storm in [WORK, "births", 200], [WORK, "churn", 1000], [CROWD, 30, 5, 10]:
        spawn(*storm, ready=True)
    samples = []
    with Terminal(PMTOP, *flags, "-d", 0.1, "-w", home / "r", "--max-size", "1M",
                  ASAN_OPTIONS="quarantine_size_mb=4") as terminal:
        terminal.wait("COMMAND")
        end = time.monotonic() + float(os.environ.get("SOAK_SECONDS", 6))
        while time.monotonic() < end:
            for _ in range(10):
                os.write(terminal.master, chance.choice(KEYS).encode())
                discard(terminal, chance.choice([0, 0.03, 0.1]))
            terminal.resize(chance.randint(1, 200), chance.randint(1, 60))
            samples.append(footprint(terminal.process.pid))
        for _ in range(3):
            os.write(terminal.master, ESCAPE.encode())
            discard(terminal, 0.3)
        # What profiles and other sets opened is closed: these are the storms' own counters.
        until(lambda: discard(terminal, 0.1) or footprint(terminal.process.pid)[1] < 2000)
        assert terminal.send(CLEAR + "q").finish() == 0
    third = len(samples) // 3
    (memory, descriptors), (memory_later, descriptors_later) = (
        [max(values) for values in zip(*part)] for part in (samples[:2 * third], samples[-third:]))
    print(f"peak MiB {memory} then {memory_later}, descriptors {descriptors} then "
          f"{descriptors_later}, over {len(samples) * 10} keys")
    # A brief run may meet its dearest screen only at the end.
    if len(samples) > 500:
        assert memory_later < 1.2 * memory + (200 if SANITIZED else 30)
        assert descriptors_later < 1.2 * descriptors


@pytest.mark.parametrize("controlling", [True, False])
@pytest.mark.parametrize("command", [[], ["--", "sleep", 600]], ids=["alone", "with a command"])
def test_a_terminal_that_hangs_up_ends_it(controlling, command):
    with Terminal("env", "--default-signal", PMTOP, *command, controlling=controlling) as terminal:
        terminal.wait("COMMAND")
        terminal.hang_up()
        assert terminal.process.wait(20) == (128 + signal.SIGHUP if command else -signal.SIGHUP)


@needs_root
def test_k_spares_a_process_that_reuses_the_pid(spawn):
    victim = spawn(WORK, "burst", ready=True)
    with Terminal(PMTOP, "-p", victim.pid) as terminal:
        terminal.wait(" work")
        terminal.send("kkill\r").wait("[y/N]")
        victim.kill()
        victim.wait()
        heir = spawn(WORK, "reuse", victim.pid, ready=True)
        terminal.send("y").wait("nothing was sent")
        assert heir.poll() is None and os.path.exists(f"/proc/{victim.pid}")
        os.kill(victim.pid, signal.SIGKILL)
        until(lambda: heir.poll() is not None)
