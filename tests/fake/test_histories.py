"""Random histories of tasks: rows add up to the truth, no total falls, and a replay is the same.

Processes fork, start threads, exec, move between cgroups, sleep, exit and linger as zombies. Many
live for less than a refresh. HISTORIES sets how many seeds are tried.
"""
import dataclasses
import os
import random

import pytest

from support.common import PMTOP, lines_of, run, seeds
from support.scripted import NEVER, Kernel

SEEDS = seeds(int(os.environ.get("HISTORIES", 12)), quick=2)
GROUPINGS = ["process", "thread", "command", "user", "cgroup"]
END = 6.3


@dataclasses.dataclass
class Thread:
    share: float
    awake: tuple
    faults_a_second: int
    moves: list  # (time, cgroup), in order

    def seconds(self, start, end, cgroup=None):
        stays = zip(self.moves, [time for time, _ in self.moves[1:]] + [NEVER])
        return self.share * sum(
            max(min(end, self.awake[1], left) - max(start, self.awake[0], came), 0)
            for (came, where), left in stays if cgroup in (None, where))


class History:
    def __init__(self, folder, seed):
        self.random, self.kernel, self.threads = random.Random(seed), Kernel(folder), []
        self.unseen_moves = set()  # the intervals in which a process both moved and exited
        self.plan(parent=None, born=-1, exits=END, depth=0)

    def plan(self, **root):
        """Scripts the tasks in order of birth, as the kernel gives out its ids."""
        waiting, pid = [dict(root)], 100
        while waiting:
            task = min(waiting, key=lambda task: task["born"])
            waiting.remove(task)
            pid += 1
            waiting += self.add(pid, **task)

    def lifetime(self, born, exits):
        start = self.random.uniform(max(born, 0.01), exits)
        length = self.random.choice([0.004, 0.03, 0.3, 1.5, 4]) * self.random.uniform(0.5, 1.5)
        return {"born": start, "exits": min(start + length, (start + 9 * exits) / 10)}

    def add(self, pid, born, exits, depth, parent=None, leader=None, moves=None, uid=0, limit=END):
        choice, chance, uniform = self.random.choice, self.random.random, self.random.uniform
        awake = sorted([uniform(born, exits), uniform(born, exits)]) if chance() < 0.4 and (
            parent or leader) else (max(born, 0), exits)
        if not leader:
            uid = choice([0, 7]) if parent else 0
            moves = [(born, choice([0, 1, 2]))] + [(uniform(born, exits), choice([1, 2, 3]))] * (
                chance() < 0.2)
            for move in moves:
                self.kernel.fact("move", pid, *move)
            self.unseen_moves |= {int(time) for time, _ in moves[1:] if int(time) == int(exits)}
        thread = Thread(choice([0, 0.02, 0.3, 1]), awake, choice([1000, 50000]), moves)
        self.threads.append(thread)
        self.kernel.task(pid, choice(["cc", "ld", "sh"]), {"page-faults": thread.faults_a_second},
                         uid=uid, share=thread.share, born=born, exits=exits, wakes=awake[0],
                         sleeps=awake[1])
        if leader:
            self.kernel.fact("thread", pid, leader)
            return []
        if parent:
            self.kernel.fact("parent", pid, parent)
            self.kernel.fact("reaped", pid, exits if chance() < 0.6 else uniform(exits, limit))
        if chance() < 0.3:
            self.kernel.fact("exec", pid, uniform(born, exits), choice([1, 2]))
        return [*({**self.lifetime(born, exits), "leader": pid, "moves": moves, "uid": uid,
                   "depth": depth} for _ in range(choice([0, 0, 1, 4]))),
                *({**self.lifetime(born, exits), "parent": pid, "depth": depth + 1, "limit": exits}
                  for _ in range([14, choice([0, 3]), 0][depth]))]

    def truth(self, start, end, cgroup=None):
        """CPU seconds, and page faults."""
        seconds = [thread.seconds(start, end, cgroup) for thread in self.threads]
        return sum(seconds), sum(s * t.faults_a_second for s, t in zip(seconds, self.threads))


def timed(lines):
    """Yields each interval, with its start and end in the script's time."""
    start = 0
    for line in lines:
        if line["type"] == "interval":
            yield line, start, start + line["seconds"]
            start += line["seconds"]


def seconds_in(rows, line):
    return sum(row["cpu_percent"] or 0 for row in rows) / 100 * line["seconds"]


def faults_in(rows):
    return sum(row["events"]["page-faults"]["count"] or 0 for row in rows)


def key_of(row, by):
    return row.get("kind") or (row[by] if by in row else (row["pid"], row.get("tid")))


def check_totals_never_fall(lines, by):
    last = {}
    for line, _, _ in timed(lines):
        keys = [key_of(row, by) for row in line["rows"]]
        assert len(keys) == len(set(keys))
        for key, cell in zip(keys, (row["events"]["page-faults"] for row in line["rows"])):
            if "total" in cell:
                assert cell["total"] == last.get(key, 0) + cell["count"], key
                last[key] = cell["total"]


def replay(path, *flags):
    done = run([PMTOP, "-j", "-r", path, *flags])
    assert not done.stderr
    return done.stdout


def record(history, path, by, *flags):
    """Checks what must hold for any run, and returns its lines."""
    text = history.kernel.run("-j", "-e", "page-faults", "--by", by, "-w", path, *flags).stdout
    lines = lines_of(text)
    assert replay(path) == text
    if "--sticky" not in flags:
        assert replay(path, "--from", "+3s").splitlines() == text.splitlines()[3:]
    check_totals_never_fall(lines, by)
    for other in set(GROUPINGS) - {by, "thread"}:
        check_totals_never_fall(lines_of(replay(path, "--by", other)), other)
    return lines


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("by", [*GROUPINGS, "tree"])
def test_rows_add_up_to_a_launched_tree(tmp_path, seed, by):
    history = History(tmp_path, seed)
    history.kernel.fact("command", 101)
    lines = record(history, tmp_path / "r", by, *["--sticky"] * (seed % 2), "--", "command")
    for line, start, end in timed(lines):
        seconds, faults = history.truth(start, end)
        assert seconds_in(line["rows"], line) == pytest.approx(seconds, abs=1e-4)
        assert faults_in(line["rows"]) == pytest.approx(faults, abs=len(history.threads))
        assert any("[remainder]" in note for note in line["notes"]) == any(
            "kind" in row for row in line["rows"])
    assert end == pytest.approx(END, abs=1e-3)
    assert lines[-1]["cpu_seconds"] == pytest.approx(history.truth(0, END)[0], abs=1e-4)


def check_bound(cell, truth, slack):
    """A count is the truth, or else says how it falls short."""
    if cell["count"] is None:
        assert cell["reason"]
    elif "moved" not in cell.get("reason", ""):
        assert cell["count"] <= truth + slack
        assert cell.get("approximate") or cell["count"] >= truth - slack


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("by", GROUPINGS)
def test_rows_add_up_to_a_cgroup(tmp_path, seed, by):
    history = History(tmp_path, seed)
    lines = record(history, tmp_path / "r", by, "-G", "/svc", "-n6", *["--sticky"] * (seed % 2))
    assert len(lines) == 6
    for line, start, end in timed(lines):
        seconds, _ = history.truth(start, end)
        # A tick on each busy CPU could be skew on a real kernel, and is not called unseen.
        tick = min(seconds / 10, 0.01 * (1 + int(seconds))) + 1e-4
        assert seconds - tick * (by != "cgroup") - 1e-4 <= seconds_in(
            line["rows"], line) <= seconds + 1e-4
        for row in line["rows"] if by == "cgroup" else []:
            seconds, faults = history.truth(start, end, int(row["cgroup"][5:] or 0))
            assert seconds_in([row], line) == pytest.approx(seconds, abs=1e-4)
            if round(start) not in history.unseen_moves:
                check_bound(row["events"]["page-faults"], faults, tick * 50000)
