"""Writes scripts for the kernel in tests/fake/, and runs pmtop on it."""
import os

from support.common import BIN, lines_of, run, write_tree

EVENTS = {
    "cycles": (0, 0), "instructions": (0, 1), "cache-references": (0, 2), "cache-misses": (0, 3),
    "branches": (0, 4), "branch-misses": (0, 5), "page-faults": (1, 2),
    "L1-dcache-loads": (3, 0), "L1-dcache-load-misses": (3, 0x10000),
    "L1-icache-load-misses": (3, 0x10001), "dTLB-loads": (3, 3),
    "dTLB-load-misses": (3, 0x10003), "iTLB-load-misses": (3, 0x10004),
}
DEVICES = "sys/bus/event_source/devices"
NEVER = 1e9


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

    def run(self, *arguments, more=(), **options):
        script = self.root / "script"
        script.write_text("\n".join([*self.lines, *more]) + "\n")
        return run([BIN / "pmtop-scripted", *arguments],
                   env={**os.environ, "PMTOP_SCRIPT": str(script)}, **options)

    def json(self, *arguments, count=1):
        return lines_of(self.run("-j", "-n", count, *arguments).stdout)
