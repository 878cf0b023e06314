"""Which waits are stalls, with each C library."""
import datetime
import os
import pathlib
import shutil
import signal

import pytest

from support.common import (AS_USER, CROWD, SOURCE, WORK, built_with, follow, need, needs_private,
                            needs_root, pmtop, row_of, run, until)
from support.stalls import misjudged, verdict

pytestmark = needs_private
SLEEPERS = (SOURCE / "tests/workloads/sleepers.c").read_text()

# Whoever reads the futex's page waits for an answer from the userfaultfd, which never comes.
UNREADABLE = r"""
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
static void *lock(void *mutex) { pthread_mutex_lock(mutex); return NULL; }
int main(void)
{
    size_t size = getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = { { (size_t)page, size }, UFFDIO_REGISTER_MODE_MISSING };
    int fd = syscall(SYS_userfaultfd, 0);
    pthread_t thread;
    pthread_mutex_lock(page);
    pthread_create(&thread, NULL, lock, page);
    while (*(volatile int *)page != 2) usleep(1000);
    usleep(200000);
    if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) ||
        ioctl(fd, UFFDIO_REGISTER, &range) || madvise(page, size, MADV_DONTNEED))
        return 1;
    puts("ready"); fflush(stdout); pause();
}
"""
PROTECTED = r"""
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(void) { prctl(PR_SET_DUMPABLE, 0); puts("ready"); fflush(stdout); pause(); }
"""
RUST = """
use std::sync::{Condvar, Mutex};
static HELD: Mutex<()> = Mutex::new(());
static QUEUE: Mutex<()> = Mutex::new(());
static WORK: Condvar = Condvar::new();
fn start(name: &str, body: fn()) {
    std::thread::Builder::new().name(name.into()).spawn(body).unwrap();
}
fn main() {
    let _held = HELD.lock();
    WORK.notify_all();
    WORK.notify_all();
    start("stuck", || drop(HELD.lock()));
    start("idle", || drop(WORK.wait(QUEUE.lock().unwrap())));
    println!("ready");
    loop { std::thread::park() }
}
"""


def build(home, source, compiler="cc", *flags):
    need(compiler)
    run([compiler, "-D_GNU_SOURCE", "-O1", "-pthread", *flags, "-o", home / "program", "-xc", "-"],
        input=source)
    return home / "program"


def look(work, *flags, prefix=()):
    return pmtop("-S", "wait", "--idle", "-n2", "-d", 0.2, "-p", work.pid, *flags,
                 prefix=prefix)[-1]


@needs_root
@pytest.mark.parametrize("compiler", ["cc", "cc -static", "musl-gcc", "musl-gcc -static"])
def test_locks_are_stalls_and_other_waits_are_idle(spawn, home, compiler):
    work = spawn(build(home, SLEEPERS, *compiler.split()), ready=True)
    assert misjudged(look(work, "-H")) == {}


@needs_root
@pytest.mark.parametrize("kind, load", [("idle", 0), ("stuck", 1100)])
def test_with_a_a_musl_process_has_the_load_of_its_stuck_threads(spawn, home, kind, load):
    if not built_with("BPF"):
        pytest.skip("built without libbpf")
    work = spawn(build(home, SLEEPERS, "musl-gcc"), kind, ready=True)
    cell = row_of(look(work, "-a"), work.pid)["metrics"]["load_percent"]
    assert cell["value"] == pytest.approx(load, abs=1) and "approximate" not in cell


@needs_root
def test_memory_that_cannot_be_read_gets_a_mark_and_does_not_stop_pmtop(spawn, home, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # it would wait to stop the stuck reader
    work = spawn(build(home, UNREADABLE))
    if not work.stdout.readline():
        pytest.skip("this kernel has no userfaultfd")
    assert verdict(row_of(look(work), work.pid)) == "either"


@needs_root
def test_a_users_own_protected_process_has_its_reason_denied(spawn, home):
    work = spawn(*AS_USER, build(home, PROTECTED), ready=True)
    row = row_of(look(work, prefix=AS_USER), work.pid)
    assert verdict(row) == "either" and row["waits"][0]["denied"]


@needs_root
@pytest.mark.skipif(not shutil.which("rustc") or os.uname().machine != "x86_64",
                    reason="needs rustc on x86-64")
def test_rusts_mutex_is_told_from_a_condition_variable_with_the_same_value(spawn, home):
    run(["rustc", "-O", "-o", home / "program", "-"], input=RUST)
    rows = look(spawn(home / "program", ready=True), "-H")["rows"]
    assert {row["command"]: verdict(row) for row in rows} == {
        "program": "idle", "idle": "idle", "stuck": "stuck"}


@needs_root
@pytest.mark.parametrize("prefix", [[], AS_USER], ids=["root", "user"])
def test_sleeping_threads_that_stall_beside_one_that_runs_are_found_at_once(spawn, prefix):
    """Until then the running thread explains the process's clock, and they are not read."""
    spawn(*prefix, CROWD, 100, 1, 0, ready=True)  # so that it is seldom their turn for a recheck
    work = spawn(*prefix, WORK, "stalls", 3, ready=True)
    intervals = follow(spawn, "-S", "wait", "--idle", "-d", 0.3, prefix=prefix)
    for _ in range(3):
        assert row_of(next(intervals), work.pid)["events"]["stalled-time"]["count"] == 0
    work.send_signal(signal.SIGUSR1)
    tasks = list(pathlib.Path(f"/proc/{work.pid}/task").iterdir())
    until(lambda: sum("futex" in (task / "wchan").read_text() for task in tasks) == 3)
    stalled_at = datetime.datetime.now(datetime.timezone.utc).isoformat()
    interval = next(interval for interval in intervals if interval["time"][:23] > stalled_at[:23])
    events = row_of(interval, work.pid)["events"]
    assert (events["stalled-time"]["count"] + events["queued-time"]["count"]) / 1e9 > (
        2 * interval["seconds"]) and events["stalled-time"]["count"]
