"""Shares of samples, and how far chance can take them from the truth."""
import math
import re

import pytest

from support.common import built_with

STANDARD_ERRORS = 4.5  # chance alone goes past this in one run of 150,000
SAMPLES_MIN = 500  # with fewer, the tolerance would let too much pass

needs_libdw = pytest.mark.skipif(not built_with("LIBDW"), reason="built without libdw")


def folded(text):
    """Each line of folded stacks, as its frames and its weight."""
    lines = (line.rpartition(" ") for line in text.splitlines())
    return [(stack.split(";"), int(weight)) for stack, _, weight in lines]


def share_of(stacks, wanted):
    """The share of the weight in stacks that have a frame, or for which a function is true."""
    has = wanted if callable(wanted) else lambda frames: wanted in frames
    return sum(weight for frames, weight in stacks if has(frames)) / sum(w for _, w in stacks)


def check_known_stacks(stacks):
    """For the workload `stacks`, at its default depth."""
    stacks = [(frames, weight) for frames, weight in stacks if frames != ["[unsampled]"]]
    in_leaf = [(frames, weight) for frames, weight in stacks if "leaf" in frames]
    assert share_of(stacks, "main") > 0.98 and share_of(stacks, "leaf") > 0.9
    for caller, share in ("three_quarters", 0.75), ("one_quarter", 0.25):
        whole = ";".join(["main", "with_room", *["descend"] * 40, "work", caller, "leaf"])
        assert share_of(in_leaf, lambda frames: whole in ";".join(frames)) == pytest.approx(
            share, abs=0.03)


def shares_by_function(profile, key="share", event="cpu-clock"):
    return {f["symbol"]: f["events"][event][key] for f in reversed(profile["functions"])}


def samples_by_function(profile, event="cpu-clock"):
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
