"""pmtop why blames a server's work on it only for the client that the work is for."""
import os
import socket
import time

import pytest

from support.common import need, needs_private, until
from support.peers import assert_behind, assert_nobody_named, cases, connection, look, say, start
from support.why import assert_idle, first, kinds, steps, until_asleep

pytestmark = needs_private

# The kernel's clock tells requests apart that have this many seconds between them.
APART = 0.08
PYTHON = "/usr/bin/python3"
SUBSCRIBED = """
import os, socket, threading
listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=os.read, args=(%d, 1)).start()
print("ready", flush=True)
listener.accept()
"""
BUSY_AT_TIMES = """
import select, time
print("ready", flush=True)
while True:
    time.sleep(0.04)
    select.select([%d, %d], [], [], 0.03)
"""


def passes_on_promptly(client, accepted, upstream, far):
    began = time.monotonic()
    say(client, accepted)
    say(upstream, far)
    return time.monotonic() - began < 0.005


def proxy_of(spawn, home, who, kind, passed_on):
    """An event loop with two clients, each with a server of its own if its request is passed on."""
    members, ends = [], []
    for passes in passed_on:
        client, accepted, _ = connection(kind, home)
        upstream, far, name = connection("tcp", home)
        until(lambda: passes_on_promptly(client, accepted, upstream, far))
        if not passes:
            say(far, upstream)
        time.sleep(APART)
        members += [accepted, upstream]
        ends.append((start(spawn, who, "read:{}", client), name,
                     start(spawn, who, "sleep" if passes else "read:{}", far)))
    return start(spawn, who, "epoll:{},{},{},{}", *members), ends


@pytest.mark.quiet
@pytest.mark.parametrize("who", cases([()]))
def test_each_client_of_a_proxy_leads_to_its_own_server(spawn, home, who):
    proxy, ends = proxy_of(spawn, home, who, "tcp", [True, True])
    for client, name, server in ends:
        _, hop, root = steps(first(look(who, client)))
        assert (hop["pid"], hop["object"], root["pid"]) == (proxy.pid, name, server.pid)


@pytest.mark.parametrize("who", cases([()]))
def test_a_request_that_a_proxy_keeps_is_not_blamed_on_an_earlier_ones_server(spawn, home, who):
    proxy, (_, (client, _, _)) = proxy_of(spawn, home, who, "tcp", [True, False])
    finding = first(look(who, client))
    assert kinds(finding) == ["peer", "unknown"] and steps(finding)[1]["pid"] == proxy.pid, finding
    assert "polls for an unknown event or a timer" in finding["text"]


@pytest.mark.parametrize("who", cases([()]))
def test_no_server_is_named_for_a_request_that_has_no_time(spawn, home, who):
    near, accepted, _ = connection("unix", home)
    upstreams = [connection("tcp", home) for _ in range(2)]
    for upstream, far, _ in upstreams:
        say(upstream, far)
        start(spawn, who, "sleep", far)
    proxy = start(spawn, who, "epoll:{},{},{}", accepted, *(end for end, _, _ in upstreams))
    answer = look(who, start(spawn, who, "read:{}", near))
    _, hop = steps(first(answer))
    assert hop["pid"] == proxy.pid and "object" not in hop, answer
    assert "several servers" in str(answer["notes"])


@pytest.mark.quiet
@pytest.mark.parametrize("who", cases([()]))
def test_a_unix_client_is_idle_while_its_server_works_for_others(spawn, home, who):
    need(PYTHON)
    (near, far, _), (other, other_far, _) = connection("unix", home), connection("unix", home)
    client = start(spawn, who, "poll:{},{}", near, os.eventfd(0))
    start(spawn, who, "read:{}", other)
    fds = far.fileno(), other_far.fileno()
    with far, other_far:
        spawn(*who, PYTHON, "-c", BUSY_AT_TIMES % fds, pass_fds=fds, ready=True)
        assert_idle(look(who, client, duration=0.6))


def stuck_server(spawn, home, who, doing, other_does, kind="unix"):
    """It has read a request from each of two clients. Gives what is said of the answered one."""
    (near, far, name), (other, other_far, _) = connection(kind, home), connection(kind, home)
    say(near, far)
    say(far, near)
    say(other, other_far)
    server = start(spawn, who, doing, far, other_far)
    if other_does == "leave":
        other.close()
    else:
        start(spawn, who, other_does, other)
    return look(who, start(spawn, who, "read:{}", near)), name, server


@pytest.mark.parametrize("who, doing, other_does, kind", cases(
    [("spin", "read:{}", "unix"), ("sleep", "leave", "unix"), ("sleep", "read:{}", "tcp")],
    [("sleep", "epoll:{}", "unix"), ("sleep", "leave", "tcp")]))
def test_a_server_that_may_work_for_another_is_not_blamed(spawn, home, who, doing, other_does,
                                                          kind):
    answer, name, _ = stuck_server(spawn, home, who, doing, other_does, kind)
    assert_nobody_named(answer, "unknown", name)
    assert len(answer["findings"]) == 1 and "another of its clients" in str(answer["notes"]), answer


@pytest.mark.parametrize("who", cases([()]))
def test_a_client_that_does_not_wait_is_no_rival(spawn, home, who):
    answer, name, server = stuck_server(spawn, home, who, "sleep", "sleep")
    assert_behind(answer, "peer", name, server)
    assert "another of its clients" not in str(answer), answer


@pytest.mark.parametrize("who, wait", cases(["read:{}"], ["poll:{}"]))
def test_an_event_loop_may_hold_the_request_of_a_unix_client(spawn, home, who, wait):
    near, far, name = connection("unix", home)
    say(near, far)
    server = start(spawn, who, "epoll:{}", far)
    answer = look(who, start(spawn, who, wait, near))
    assert_nobody_named(answer, "unknown", name)
    assert "holding a request" in str(answer["notes"])
    assert_idle(look(who, server))


@pytest.mark.parametrize("who", cases([()]))
def test_a_server_with_a_thread_that_listens_to_an_event_loop_is_idle(spawn, home, who):
    need(PYTHON)
    near, far, _ = connection("unix", home)
    start(spawn, who, "epoll:{}", far)
    with near:
        server = spawn(*who, PYTHON, "-c", SUBSCRIBED % near.fileno(), pass_fds=[near.fileno()],
                       ready=True)
    until_asleep(server.pid)
    assert_idle(look(who, server))


@pytest.mark.parametrize("who, wait", cases([], ["read:{}", "poll:{}"]))
def test_a_request_that_an_event_loop_holds_on_a_used_connection(spawn, home, who, wait):
    near, far, name = connection("tcp", home)
    near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for _ in range(30):
        say(near, far)
        say(far, near)
    say(near, far)
    server = start(spawn, who, "epoll:{}", far)
    finding = first(look(who, start(spawn, who, wait, near)))
    assert (kinds(finding), finding["object"]) == (["peer", "unknown"], name), finding
    assert steps(finding)[1]["pid"] == server.pid
