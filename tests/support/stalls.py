"""What pmtop -H -S wait made of each thread of the `sleepers` workload."""

REASONS = {"idle-timer": "sleep", "idle-pipe": "pipe", "idle-socket": "network",
           "idle-poll": "poll", "idle-aio": "poll", "idle-io_uring": "poll"}
OPTIONAL = {"idle-aio", "idle-io_uring"}  # a kernel may lack or forbid them
THREADS = 27  # without those


def verdict(row):
    """For a thread that slept throughout: idle, stuck, or either if its stalls are marked."""
    load, stalled = row["metrics"]["load_percent"]["value"], row["events"]["stalled-time"]
    if stalled.get("approximate"):
        return "either" if load < 1 and stalled["reason"].startswith("a lower bound") else stalled
    return "idle" if load < 1 else "stuck" if load > 99 else load


def sleepers_of(interval):
    rows = {row["command"]: row for row in interval["rows"]
            if row["command"].split("-")[0] in ("idle", "stuck", "either")}
    assert len(set(rows) - OPTIONAL) == THREADS
    return rows


def misjudged(interval):
    """The threads whose verdict or reason is not the one that goes with their name."""
    found = {name: (verdict(row), row["waits"][0]["reason"])
             for name, row in sleepers_of(interval).items()}
    return {name: pair for name, pair in found.items()
            if pair != (name.split("-")[0], REASONS.get(name, "lock"))}
