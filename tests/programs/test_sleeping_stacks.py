"""The stacks of large programs that are asleep, beside gdb's."""
import glob
import re
import signal
import subprocess

from support.common import AS_USER, need, needs_root, run, until
from support.hangs import agree, gdb_stacks
from support.sampling import needs_libdw
from support.why import first, threads_of, until_asleep, why

pytestmark = [needs_root, needs_libdw]
NODE_SECONDS = 2  # a watch doesn't wait for so large a program's symbols


def stacks_of(pid, seconds=0.5):
    """As root and as the ordinary user."""
    return [first(why("--no-inline", "-t", pid, duration=seconds, prefix=who))["stack"]
            for who in ([], AS_USER)]


def start_node(spawn, wait):
    need("node")
    work = spawn(*AS_USER, "node", "-e", f"require('fs').writeSync(1, 'ready\\n'); {wait}",
                 ready=True, cwd="/")
    until_asleep(work.pid)
    return work.pid


def test_node_in_its_loop(spawn):
    pid = start_node(spawn, "setTimeout(() => {}, 1e6)")
    stacks = stacks_of(pid, NODE_SECONDS)
    frames = gdb_stacks(pid)[pid]
    for stack in stacks:
        assert "uv_run" in stack and agree(stack, frames), (stack, frames)


def test_node_under_javascript(spawn):
    """gdb gets lost in the interpreter, which has no unwind tables."""
    pid = start_node(spawn, "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)")
    for stack in stacks_of(pid, NODE_SECONDS):
        assert re.match("_start .*node::Start .*v8::Script::Run .*AtomicsWait .*pthread_cond",
                        " ".join(stack)), stack


def test_postgres_and_its_backend(spawn, home):
    folder = max(glob.glob("/usr/lib/postgresql/*/bin"), default="/usr/lib/postgresql")
    need(f"{folder}/postgres")
    run([*AS_USER, f"{folder}/initdb", "-N", "-D", home / "db", "-U", "u"], cwd=home)
    server = spawn(*AS_USER, f"{folder}/postgres", "-D", home / "db", "-k", home, "-h", "", "-F",
                   cwd=home)
    psql = [f"{folder}/psql", "-XAt", "-h", home, "-U", "u", "postgres"]
    until(lambda: not run([*psql, "-c", ""], status=None).returncode, pause=0.2)
    spawn(*psql, "-c", "select pg_sleep(1000)", stderr=subprocess.DEVNULL)
    backend = int(until(lambda: run(
        [*psql, "-c", "select pid from pg_stat_activity where wait_event = 'PgSleep'"]).stdout))
    for pid, function in (backend, "pg_sleep"), (server.pid, "PostmasterMain"):
        until(lambda: threads_of(pid)[pid][1] == "S")
        stacks = stacks_of(pid)
        frames = gdb_stacks(pid)[pid]
        for stack in stacks:
            assert function in stack and agree(stack, frames), (stack, frames)
    server.send_signal(signal.SIGQUIT)
    server.wait()
