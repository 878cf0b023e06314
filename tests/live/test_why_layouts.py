"""A lock is known for one wherever the linker has put it."""
import pytest

from support.common import need, needs_perf, pmtop, run
from support.why import first, named, root_of, until_asleep, why

TWO_LOCKS = """
#include <pthread.h>
#include <stdio.h>
pthread_mutex_t locks[2];
pthread_barrier_t *both_held;
void *take(void *first)
{
    pthread_mutex_lock(&locks[!!first]);
    pthread_barrier_wait(both_held);
    pthread_mutex_lock(&locks[!first]);
    return 0;
}
int main(void)
{
    pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(both_held = &barrier, 0, 2);
    pthread_create(&thread, 0, take, &thread);
    puts("ready");
    fflush(stdout);
    take(0);
}
"""
# A variable that holds its own address, as __dso_handle does, and as musl's threads start.
AFTER_OWN_ADDRESS = """
struct { void *self; char gap[%d]; pthread_mutex_t all[2]; } data = { &data };
#define locks data.all
"""
# The lock of a FILE has its owner's address where a mutex has its owner's id and its users.
LOW_STACK = """
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
pthread_barrier_t held;
void *hold(void *unused)
{
    prctl(PR_SET_NAME, "holder");
    flockfile(stderr);
    pthread_barrier_wait(&held);
    sleep(1000);
    return unused;
}
int main(void)
{
    pthread_attr_t own;
    pthread_t thread;
    pthread_barrier_init(&held, 0, 2);
    pthread_attr_init(&own);
    pthread_attr_setstack(&own, mmap((void *)0x600000000000, 1 << 20, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
    pthread_create(&thread, &own, hold, 0);
    pthread_barrier_wait(&held);
    puts("ready");
    fflush(stdout);
    flockfile(stderr);
}
"""


def start(spawn, home, source):
    need("cc")
    (home / "p.c").write_text(source)
    run(["cc", "-pthread", "-o", home / "p", home / "p.c"])
    pid = spawn(home / "p", ready=True).pid
    until_asleep(pid)
    return pid


@needs_perf
def test_a_streams_owner_whose_address_ends_like_an_id_is_found(spawn, home):
    pid = start(spawn, home, LOW_STACK)
    assert root_of(first(why(pid, duration=0.3)))["tid"] == named(pid, "holder")


@needs_perf
@pytest.mark.parametrize("distance", [40, 56])
def test_a_mutex_after_a_pointer_to_itself_is_no_join(spawn, home, distance):
    pid = start(spawn, home, TWO_LOCKS.replace("pthread_mutex_t locks[2];",
                                               AFTER_OWN_ADDRESS % (distance - 8)))
    assert first(why(pid, duration=0.3))["kind"] == "deadlock"
    (row,) = pmtop("-S", "wait", "-n", 1, "-d", 0.1, "-p", pid)[0]["rows"]
    assert [(wait["reason"], wait["idle_seconds"]) for wait in row["waits"]] == [("lock", 0)]
