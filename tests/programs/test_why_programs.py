"""pmtop why on servers that we didn't write: idle, and with a planted cause."""
import contextlib
import glob
import os
import pathlib
import signal
import socket
import subprocess
import time

import pytest

from support.common import AS_USER, PMTOP, USER_ID, built_with, need, needs_root, run, until
from support.peers import last_answer, let_sample
from support.why import (as_both, assert_idle, assert_in, first, kinds, root_of, steps, threads_of,
                         until_asleep, why)

pytestmark = needs_root

NGINX = """
daemon off; worker_processes 2; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port};
        location = /ping {{ return 200; }}
        location / {{ proxy_pass http://127.0.0.1:{backend}; }}
    }}
}}
"""
BACKEND = r"""
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((noinline)) void render(void) { for (;;) __asm__ volatile(""); }
int main(int argc, char **argv)
{
    struct sockaddr_in at = { AF_INET, htons(atoi(argv[1])), { htonl(INADDR_LOOPBACK) } };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    char request[4096];
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (bind(listener, (void *)&at, sizeof(at)) || listen(listener, 1) ||
        write(1, "ready\n", 6) < 0)
        return 1;
    if (read(accept(listener, NULL, NULL), request, sizeof(request)) > 0 &&
        write(1, "asked\n", 6) > 0)
        render();
}
"""
NODE = """
setInterval(() => {}, 100);
require("http").createServer().listen(0, "127.0.0.1", () => console.log("ready"));
"""
JAVA = """
import java.net.*;
import java.util.concurrent.*;
public class Idle {
    public static void main(String[] words) throws Exception {
        Executors.newScheduledThreadPool(4).scheduleAtFixedRate(() -> {}, 0, 100,
                                                                TimeUnit.MILLISECONDS);
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        System.out.println("ready");
        listener.accept();
    }
}
"""
JAVA_MONITOR = """
public class Blocked {
    static synchronized void enter() {}
    public static void main(String[] words) throws Exception {
        Thread blocked = new Thread(Blocked::enter, "blocked");
        synchronized (Blocked.class) {
            blocked.start();
            while (blocked.getState() != Thread.State.BLOCKED)
                Thread.sleep(1);
            System.out.println("ready");
            blocked.join();
        }
    }
}
"""
JAVA_LOCKS = """
import java.util.concurrent.locks.*;
public class Crossed {
    public static void main(String[] words) {
        ReentrantLock one = new ReentrantLock(), other = new ReentrantLock();
        one.lock();
        new Thread(() -> { other.lock(); one.lock(); }, "crossed").start();
        while (!one.hasQueuedThreads())
            Thread.yield();
        System.out.println("ready");
        other.lock();
    }
}
"""
JAVA_POOL = """
import java.util.concurrent.*;
public class Pool {
    public static void main(String[] words) throws Exception {
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(4)).prestartAllCoreThreads();
        System.out.println("ready");
        Thread.sleep(1000000);
    }
}
"""


@pytest.fixture
def free_port():
    """Gives ports that stay bound, so that only a server that asks for one by number gets it."""
    def reserve():
        holder = holders.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    with contextlib.ExitStack() as holders:
        yield reserve


def succeeds(*command):
    return not run(command, status=None).returncode


def until_calm(pid):
    """Waits until a server has done starting: it then runs for under 1% of the time."""
    def used():
        return sum(int(pathlib.Path(f"/proc/{tid}/schedstat").read_text().split()[0])
                   for tid in threads_of(pid))

    def is_calm():
        before = used()
        time.sleep(0.3)
        return used() - before < 3e6

    until(is_calm, timeout=60)


@pytest.fixture
def nginx(spawn, home, free_port):
    need("nginx", "curl")
    port, backend = free_port(), free_port()
    (home / "nginx.conf").write_text(NGINX.format(port=port, backend=backend))
    server = spawn(*AS_USER, "nginx", "-p", home, "-e", home / "error.log", "-c", "nginx.conf")
    until(lambda: succeeds("curl", "-sf", "--noproxy", "*", f"127.0.0.1:{port}/ping"))
    until(lambda: len(threads_of(server.pid)) == 3)
    return server, port, backend


@as_both
def test_nginx_is_idle_with_a_connection_kept_alive(nginx, who):
    server, port, _ = nginx
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /ping HTTP/1.1\r\nHost: here\r\n\r\n")
        assert b"200 OK" in client.recv(4096)
        until_asleep(server.pid)
        for target in "nginx", server.pid:
            assert_idle(why(target, prefix=who))


@as_both
def test_curl_through_nginx_ends_at_the_backends_hot_function(spawn, home, nginx, who):
    server, port, backend_port = nginx
    run(["cc", "-g", "-O1", "-o", home / "backend", "-xc", "-"], input=BACKEND)
    backend = spawn(*AS_USER, home / "backend", backend_port, ready=True)
    curl = spawn(*AS_USER, "curl", "-s", "--noproxy", "*", f"127.0.0.1:{port}/")
    assert backend.stdout.readline() == "asked\n"
    for pid in curl.pid, server.pid:
        until_asleep(pid)
    finding = first(why(curl.pid, prefix=who, duration=1))
    assert kinds(finding) == ["peer", "peer", "running"], finding
    own, proxy, root = steps(finding)
    assert (own["object"], proxy["object"]) == (f"127.0.0.1:{port}", f"127.0.0.1:{backend_port}")
    assert proxy["pid"] in set(threads_of(server.pid)) - {server.pid} and root["pid"] == backend.pid
    assert_in(root, "main", "render")


@pytest.fixture(params=["tcp", "unix"])
def redis(request, spawn, home, free_port):
    """The server, and the command of a client."""
    need("redis-server", "redis-cli")
    port = free_port()
    server = spawn(*AS_USER, "redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "",
                   "--unixsocket", home / "socket", "--lua-time-limit", 600000, cwd=home,
                   stdout=subprocess.DEVNULL)
    address = ["-h", "127.0.0.1", "-p", port] if request.param == "tcp" else ["-s", home / "socket"]
    client = [*AS_USER, "redis-cli", *address]
    until(lambda: succeeds(*client, "ping"))
    return server, client


@as_both
def test_a_request_that_redis_holds_is_not_idle(spawn, redis, who):
    server, client = redis
    held = spawn(*client, "blpop", "x", 0)
    until(lambda: "blocked_clients:1" in run([*client, "info", "clients"]).stdout)
    until_asleep(held.pid)
    finding = first(why(held.pid, prefix=who))
    assert kinds(finding) == (["unknown"] if "-s" in client else ["peer", "unknown"]), finding
    assert_idle(why(server.pid, prefix=who, duration=1))


def test_a_subscriber_does_not_wait_for_anothers_slow_command(spawn, redis):
    server, client = redis
    subscriber = spawn(*client, "subscribe", "news")
    assert subscriber.stdout.readline() == "subscribe\n"
    until_asleep(subscriber.pid)
    start_slow_command(spawn, server, client)
    answer = why(subscriber.pid)
    assert [kinds(finding) for finding in answer["findings"]] == [["unknown"]], answer


def start_slow_command(spawn, server, client):
    def used():
        return int(pathlib.Path(f"/proc/{server.pid}/schedstat").read_text().split()[0])

    before = used()
    slow = spawn(*client, "eval", "while true do end", 0)
    until(lambda: used() > before + 1e8)
    until_asleep(slow.pid)
    return slow


@as_both
def test_redis_is_idle_until_a_client_sends_a_slow_command(spawn, redis, who):
    server, client = redis
    assert_idle(why(server.pid, prefix=who, duration=1))

    slow = start_slow_command(spawn, server, client)
    finding = first(why(slow.pid, prefix=who, duration=1))
    assert kinds(finding) == ["peer", "running"] and root_of(finding)["tid"] == server.pid, finding
    assert_in(root_of(finding), "processCommand", "evalGenericCommand")


@pytest.mark.parametrize("runtime", ["node", "java"])
def test_a_runtime_that_ticks_is_idle(spawn, home, runtime):
    need(runtime)
    (home / "Idle.java").write_text(JAVA)
    server = spawn(runtime, *(["-e", NODE] if runtime == "node" else
                              ["-XX:-UsePerfData", home / "Idle.java"]), ready=True)
    until_calm(server.pid)
    assert_idle(why(server.pid, duration=1))


@pytest.mark.skipif(not built_with("LIBDW"), reason="needs libdw")
def test_a_java_thread_that_is_blocked_on_a_monitor_is_not_idle(spawn, home):
    finding = first(why(start_java(spawn, home, JAVA_MONITOR), duration=1))
    assert (finding["kind"], finding.get("thread"), finding["threads"]) == ("lock", "blocked", 1)


def start_java(spawn, home, source):
    need("java")
    (home / "Main.java").write_text(source)
    pid = spawn("java", "-XX:-UsePerfData", home / "Main.java", ready=True).pid
    until_calm(pid)
    return pid


def test_a_deadlock_of_javas_own_locks_is_not_idle(spawn, home):
    answer = why(start_java(spawn, home, JAVA_LOCKS), duration=1)
    stuck = [finding for finding in answer["findings"] if finding["kind"] == "unknown"]
    assert sorted(finding.get("thread", "java") for finding in stuck) == ["crossed", "java"], answer
    assert "may be stuck" in str(answer["notes"])


def test_a_java_pool_is_idle(spawn, home):
    assert_idle(why(start_java(spawn, home, JAVA_POOL), duration=1))


class Postgres:
    def __init__(self, spawn, folder, data):
        self.spawn, self.data = spawn, data
        self.psql = [*AS_USER, f"{folder}/psql", "-XAtq", "-h", data, "-U", "u", "postgres"]
        run([*AS_USER, f"{folder}/initdb", "-N", "-D", data / "db", "-U", "u"], cwd=data)
        self.server = spawn(*AS_USER, f"{folder}/postgres", "-D", data / "db", "-k", data, "-h", "",
                            "-c", "autovacuum=off", cwd=data, stderr=subprocess.DEVNULL)
        until(lambda: succeeds(*self.psql, "-c", "create table t as select 1 as n"), pause=0.1)

    def connect(self):
        """Gives a client, and the PID of its backend."""
        client = self.spawn(*self.psql, stdin=subprocess.PIPE, cwd=self.data)
        return client, int(ask(client, "select pg_backend_pid();"))


def tell(client, statements):
    print(statements, file=client.stdin, flush=True)


def ask(client, statements):
    tell(client, statements)
    return client.stdout.readline().strip()


@pytest.fixture
def postgres(spawn, home):
    folder = max(glob.glob("/usr/lib/postgresql/*/bin"), default="/usr/lib/postgresql")
    need(f"{folder}/postgres")
    os.chown(home, USER_ID, USER_ID)
    database = Postgres(spawn, folder, home)
    yield database
    database.server.send_signal(signal.SIGQUIT)
    database.server.wait()


def has_bpf_link(pid):
    for link in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link) in ("anon_inode:bpf_link", "anon_inode:bpf-link"):
                return True
    return False


def test_a_backend_on_a_row_lock_is_told_from_an_idle_one(spawn, postgres):
    (holder, holder_pid), (waiter, waiter_pid) = postgres.connect(), postgres.connect()
    until_calm(postgres.server.pid)
    for who in [], AS_USER:
        assert_idle(why("postgres", prefix=who, duration=1))

    ask(holder, "begin; update t set n = 2; select 1;")
    tell(waiter, "update t set n = 3;")
    until(lambda: ask(holder, "select count(*) from pg_locks where not granted;") == "1")
    for who in [], AS_USER:
        assert_idle(why(holder_pid, prefix=who))
        finding = first(why(waiter_pid, prefix=who))
        assert kinds(finding) == ["unknown"], finding
        assert_in(finding, "XactLockTableWait")
        assert [step["pid"] for step in steps(first(why(waiter.pid, prefix=who)))] == [
            waiter.pid, waiter_pid]

    if not built_with("BPF"):
        return
    watcher = spawn(PMTOP, "why", "-j", waiter_pid, "--duration", 600)
    until(lambda: has_bpf_link(watcher.pid))
    let_sample(watcher, 100)
    tell(holder, "commit;")
    assert ask(waiter, "select n from t;") == "3"
    finding = first(last_answer(watcher))
    assert (root_of(finding)["pid"], root_of(finding).get("link")) == (holder_pid, "waker"), finding


def test_a_backend_that_waits_for_fsync_names_the_wal_file(postgres):
    if run(["stat", "-fc", "%T", postgres.data]).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the temporary folder is on no disk")
    client, pid = postgres.connect()
    tell(client, "do $$ begin loop insert into t values (1); commit; end loop; end $$;")
    until(lambda: threads_of(pid)[pid][1] != "S")
    for who in [], AS_USER:
        answer = why(pid, prefix=who, duration=1)
        finding = next(finding for finding in answer["findings"] if finding["kind"] == "disk")
        assert finding["object"].startswith(f"{postgres.data}/db/pg_wal/0000"), answer
        assert_in(finding, "XLogFlush")
