"""Writes scripts for the kernel in tests/fake/, and runs pmtop on it."""
import contextlib
import os
import time

from support.common import BIN, lines_of, run, write_tree
from support.terminal import Terminal

EVENTS = {
    "cycles": (0, 0), "instructions": (0, 1), "cache-references": (0, 2), "cache-misses": (0, 3),
    "branches": (0, 4), "branch-misses": (0, 5), "page-faults": (1, 2),
    "L1-dcache-loads": (3, 0), "L1-dcache-load-misses": (3, 0x10000),
    "L1-icache-load-misses": (3, 0x10001), "dTLB-loads": (3, 3),
    "dTLB-load-misses": (3, 0x10003), "iTLB-load-misses": (3, 0x10004),
}
DEVICES = "sys/bus/event_source/devices"
NEVER = 1e9
START = 1800001000  # the wall time at the script's time 0: 08:16:40 UTC


class Kernel:
    def __init__(self, folder, counters=8, paranoid=2, uid=0, pmus=None, cpuinfo=""):
        self.root = folder / "root"
        self.lines = [f"root {self.root}"]
        self.fact("counters", counters).fact("paranoid", paranoid).fact("uid", uid)
        write_tree(self.root, {"proc/sys/kernel/perf_event_paranoid": paranoid,
                               "proc/cpuinfo": cpuinfo, "sys/devices/system/cpu/online": "0-1",
                               "proc/self/uid_map": "0 0 4294967295"})
        write_tree(self.root / DEVICES, pmus or ({"cpu/type": 4} if counters else {}))

    def fact(self, word, *numbers):
        self.lines.append(" ".join(map(str, [word, *numbers])))
        return self

    def task(self, pid, name="task", rates=None, uid=0, share=1, born=-10, exits=NEVER,
             wakes=-NEVER, sleeps=NEVER):
        """Rates are events per second of CPU time, keyed by name or by (type, config)."""
        self.fact("task", pid, uid, share, born, exits, wakes, sleeps, name)
        for event, rate in (rates or {}).items():
            self.fact("rate", pid, *EVENTS.get(event, event), rate)
        return self

    def write(self, more=()):
        script = self.root / "script"
        script.write_text("\n".join([*self.lines, *more]) + "\n")
        return str(script)

    def run(self, *arguments, more=(), **options):
        return run([BIN / "pmtop-scripted", *arguments],
                   env={**os.environ, "PMTOP_SCRIPT": self.write(more)}, **options)

    def screen(self, *arguments, seconds=20, **options):
        """The live screen, once that many seconds have passed. Time then stands still."""
        terminal = Terminal(BIN / "pmtop-scripted", *arguments, TZ="UTC",
                            PMTOP_SCRIPT=self.write([f"freezes {seconds}"]), **options)
        with contextlib.ExitStack() as unless_it_comes:
            unless_it_comes.enter_context(terminal)
            terminal.wait(time.strftime("pmtop %H:%M:%S", time.gmtime(START + seconds)))
            terminal.wait(lambda: terminal.lines[-1].endswith("q quit"))
            unless_it_comes.pop_all()
        return terminal

    def json(self, *arguments, count=1):
        return lines_of(self.run("-j", "-n", count, *arguments).stdout)
