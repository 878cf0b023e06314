"""Shares of samples, and how far chance can take them from the truth."""
import json
import math
import os
import pathlib
import re
import signal
import time

import pytest

from support.common import PMTOP, ROOT, built_with, mounted, rings_of, until

STANDARD_ERRORS = 4.5  # chance alone goes past this in one run of 150,000
SAMPLES_MIN = 500  # with fewer, the tolerance would let too much pass
UNSAMPLED = "[unsampled]"

needs_libdw = pytest.mark.skipif(not built_with("LIBDW"), reason="built without libdw")


def stolen_seconds():
    """What a virtual machine's host has taken of all its CPUs so far."""
    return int(pathlib.Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def cpu_clock_of(pid):
    """A process's CPU time, with its ended threads. It leaves out what the host has stolen."""
    return time.clock_gettime(~pid << 3 | 2)


def until_it_has_run(pid, seconds):
    end = cpu_clock_of(pid) + seconds
    until(lambda: cpu_clock_of(pid) >= end, timeout=60)


def with_own_tmp(program):
    """A JIT's map is named after its PID, which a test in another namespace may have too."""
    if not ROOT:
        return [program]
    return [*mounted(f"exec 3<{program}; mount -t tmpfs none /tmp"), "/proc/self/fd/3"]


def is_in_main_loop(pid):
    """Nowhere else does a profile's main thread poll more than one descriptor."""
    call, wchan, call_after = (pathlib.Path(f"/proc/{pid}/{name}").read_text()
                               for name in ("syscall", "wchan", "syscall"))
    words = call.split()
    return "poll" in wchan and call == call_after and len(words) > 3 and int(words[2], 16) > 1


def start_sampling(spawn, *command):
    """Starts pmtop, and returns once it samples. Its rings come before its events."""
    process = spawn(*command)
    until(lambda: rings_of(process.pid) and is_in_main_loop(process.pid))
    return process


def finish_sampling(process):
    """Returns what it prints."""
    process.send_signal(signal.SIGINT)
    text = process.stdout.read()
    assert process.wait() == 0
    return text


def sample_for(spawn, pid, seconds, *flags, prefix=()):
    """What pmtop prints of this much of a process's CPU time. On a busy machine, a stretch of wall
    time may hold any number of samples."""
    process = start_sampling(spawn, *prefix, PMTOP, *flags, "-p", pid)
    until_it_has_run(pid, seconds)
    return finish_sampling(process)


def profile_for(spawn, pid, seconds, *flags, prefix=()):
    return json.loads(sample_for(spawn, pid, seconds, "-j", *flags, prefix=prefix))


def print_omissions(profile):
    """pytest shows this if the test fails."""
    keys = ("seconds", "cpu_seconds", "unsampled_cpu_seconds", "lost", "throttled", "backoffs",
            "truncated", "notes")
    print({key: profile.get(key) for key in keys},
          {name: event["samples"] for name, event in profile["events"].items()})


def folded(text):
    """Each line of folded stacks, as its frames and its weight."""
    lines = (line.rpartition(" ") for line in text.splitlines())
    stacks = [(stack.split(";"), int(weight)) for stack, _, weight in lines]
    print("weight:", sum(weight for _, weight in stacks),
          {mark: sum(weight for frames, weight in stacks if mark in frames)
           for mark in (UNSAMPLED, "[cut]")})
    return stacks


def sampled(stacks):
    """Leaves out the time that has no samples. Any profile may have some, as the host may steal
    the CPU, and a ring may overflow while its reader waits for one."""
    return [(frames, weight) for frames, weight in stacks if frames != [UNSAMPLED]]


def share_of(stacks, wanted):
    """The share of the weight in stacks that have a frame, or for which a function is true."""
    has = wanted if callable(wanted) else lambda frames: wanted in frames
    return sum(weight for frames, weight in stacks if has(frames)) / sum(w for _, w in stacks)


def check_known_stacks(stacks):
    """For the workload `stacks`, at its default depth."""
    stacks = sampled(stacks)
    in_leaf = [(frames, weight) for frames, weight in stacks if "leaf" in frames]
    assert share_of(stacks, "main") > 0.98 and share_of(stacks, "leaf") > 0.9
    for caller, share in ("three_quarters", 0.75), ("one_quarter", 0.25):
        whole = ";".join(["main", "with_room", *["descend"] * 40, "work", caller, "leaf"])
        assert share_of(in_leaf, lambda frames: whole in ";".join(frames)) == pytest.approx(
            share, abs=0.03)


def shares_by_function(profile, key="share", event="cpu-clock"):
    print_omissions(profile)
    return {f["symbol"]: f["events"][event][key] for f in reversed(profile["functions"])}


def sampled_part(profile, event="cpu-clock"):
    return 1 - shares_by_function(profile, event=event).get(UNSAMPLED, 0)


def shares_of_samples(profile, key="share", event="cpu-clock"):
    """Shares of what was sampled, as perf's are. See sampled()."""
    part = sampled_part(profile, event)
    return {f["symbol"]: f["events"][event][key] / part for f in reversed(profile["functions"])
            if f["symbol"] != UNSAMPLED}


def cut_share(profile):
    """Of what was sampled."""
    return profile["truncated"] / sampled_part(profile)


def top_function(profile):
    """Of what was sampled."""
    print_omissions(profile)
    return next(function for function in profile["functions"] if function["symbol"] != UNSAMPLED)


def samples_by_function(profile, event="cpu-clock"):
    print_omissions(profile)
    return {f["symbol"]: f["events"][event]["samples"] for f in profile["functions"]}


def perf_samples(text):
    """The samples of each function, from the output of perf report -n."""
    return {name: int(count) for count, name in re.findall(r"% +(\d+) +\[.\] (\S+)", text)}


def split_of(samples):
    """The larger function's share in `work split`, and the number of samples in both functions.
    Other samples are left out, as a busy machine adds time in the kernel."""
    both = samples["three_quarters"] + samples["one_quarter"]
    return samples["three_quarters"] / both, both


def sampled_share(share, *samples):
    """Matches `share` within the sampling error for that many samples. To compare two profiles,
    pass the number of samples in each."""
    assert min(samples) >= SAMPLES_MIN
    variance = sum(share * (1 - share) / count for count in samples)
    return pytest.approx(share, abs=STANDARD_ERRORS * math.sqrt(variance))
