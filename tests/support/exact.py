"""Compares pmtop with the kernel's own accounts, over exactly the same stretch of a workload.

A rate over wall time would be off whenever the machine stalls across a refresh.
"""
import contextlib
import datetime
import os
import pathlib
import signal

from support.common import open_files, until


def faults_of(pid, tid=None):
    path = pathlib.Path(f"/proc/{pid}/task/{tid}/stat" if tid else f"/proc/{pid}/stat")
    fields = path.read_text().rpartition(")")[2].split()
    return int(fields[7]) + int(fields[9])


def switches_of(pid, kinds=("voluntary", "nonvoluntary")):
    return sum(int(path.read_text().split(f"\n{kind}_ctxt_switches:")[1].split()[0])
               for path in pathlib.Path(f"/proc/{pid}/task").glob("*/status") for kind in kinds)


def stop(pid):
    """Returns once every thread has stopped and left its CPU."""
    def stopped():
        # A thread that was about to exit may be gone by now.
        with contextlib.suppress(OSError):
            return all(") T " in (task / "stat").read_text() and (task / "wchan").read_text() != "0"
                       for task in pathlib.Path(f"/proc/{pid}/task").iterdir())

    os.kill(pid, signal.SIGSTOP)
    until(stopped)


def until_counting(pid):
    """Waits until pmtop has begun. Its first counters are only trials, on itself."""
    until(lambda: "anon_inode:[perf_event]" in open_files(pid)
          and "poll" in pathlib.Path(f"/proc/{pid}/wchan").read_text())


def cpu_seconds_of(pid):
    return sum(int(path.read_text().split()[0])
               for path in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def childrens_seconds(pid):
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def run_for(pid, seconds):
    """Lets a stopped process use at least this much CPU time. Returns what it used."""
    before = cpu_seconds_of(pid)
    os.kill(pid, signal.SIGCONT)
    until(lambda: cpu_seconds_of(pid) > before + seconds)
    stop(pid)
    return cpu_seconds_of(pid) - before


def read_up_to_now(intervals):
    now = datetime.datetime.now(datetime.timezone.utc)
    seen = [next(intervals)]
    while datetime.datetime.fromisoformat(seen[-1]["time"].replace("Z", "+00:00")) <= now:
        seen.append(next(intervals))
    return seen


def stretch(intervals, pids, account):
    """pmtop attaches while the processes run. They are then stopped at both ends of a stretch.

    Returns its intervals, and how much each number in the list from account() rose in it.
    """
    def pause():
        for pid in pids:
            stop(pid)
        return account(), read_up_to_now(intervals)

    next(intervals)
    before, _ = pause()
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    seen = read_up_to_now(intervals) + [next(intervals)]
    after, rest = pause()
    gains = [new - old for old, new in zip(before, after)]
    assert any(gains)
    return seen + rest, gains


def rows_with(intervals, key, value):
    return [row for interval in intervals for row in interval["rows"] if row.get(key) == value]
