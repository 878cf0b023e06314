"""Runs tests side by side, without letting one disturb what another measures.

The tests are sorted into three lanes, which run one after another:

- most tests hold under any load, and share the CPUs;
- `quiet` tests time sleeps or pace their work, and run only beside each other;
- `alone` tests need whole CPUs, and run one at a time.

A worker holds a shared lock on each lane until it has left that lane behind.
"""
import fcntl
import functools

import pytest

from support.common import PUBLIC

LOADED, QUIET, ALONE = range(3)
ALONE_FOLDERS = {"programs", "guest", "fuzz"}


def lane_of(item):
    if item.get_closest_marker("alone") or item.path.parent.name in ALONE_FOLDERS:
        return ALONE
    return QUIET if item.get_closest_marker("quiet") else LOADED


@functools.cache
def lock_of(lane):
    return open(PUBLIC / f"lane-{lane}", "w")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """No test is handed out until every worker has come this far."""
    items.sort(key=lane_of)
    for lane in LOADED, QUIET:
        fcntl.flock(lock_of(lane), fcntl.LOCK_SH)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    lane = lane_of(item)
    for earlier in range(lane):
        fcntl.flock(lock_of(earlier), fcntl.LOCK_UN)
    for earlier in range(lane):
        fcntl.flock(lock_of(earlier), fcntl.LOCK_EX)
        fcntl.flock(lock_of(earlier), fcntl.LOCK_UN)
    fcntl.flock(lock_of(ALONE), fcntl.LOCK_EX if lane == ALONE else fcntl.LOCK_SH)
    yield
    fcntl.flock(lock_of(ALONE), fcntl.LOCK_UN)


def pytest_sessionfinish():
    """A worker that has no more tests lives on until the others are done."""
    for lane in LOADED, QUIET:
        fcntl.flock(lock_of(lane), fcntl.LOCK_UN)
