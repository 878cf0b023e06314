"""Shares of samples, and how far chance can take them from the truth."""
import math
import re

import pytest

STANDARD_ERRORS = 4.5  # chance alone goes past this in one run of 150,000
SAMPLES_MIN = 500  # with fewer, the tolerance would let too much pass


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
