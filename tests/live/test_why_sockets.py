"""pmtop why on sockets: who is at the other end, and whether an answer is awaited."""
import json
import os
import pathlib
import resource
import signal
import socket
import subprocess

import pytest

from support.common import PMTOP, needs_private, until
from support.peers import (assert_behind, assert_nobody_named, cases, connection, listener_of, look,
                           name_of, say, start, state_of, until_resting)
from support.why import assert_idle, first, kinds, root_of

pytestmark = needs_private


@pytest.mark.parametrize("who, kind, wait, doing", cases(
    [("tcp", "read", "spin"), ("tcp6", "poll", "sleep"), ("mapped", "select", "stop"),
     ("unix", "epoll", "sleep"), ("udp", "read", "sleep")],
    [("pair", "nested", "stop"), ("tcp", "edge", "sleep"),
     ("tcp", "nested", "stop"), ("udp6", "ppoll", "stop"),
     ("unix", "read", "spin"), ("abstract", "pselect", "stop"), ("seqpacket", "read", "sleep"),
     ("datagram", "read", "sleep")]))
def test_a_client_waits_for_its_server(spawn, home, who, kind, wait, doing):
    near, far, name = connection(kind, home)
    say(near, far)
    server = start(spawn, who, doing, far)
    answer = look(who, start(spawn, who, wait + ":{}", near))
    assert_behind(answer, "peer", name, server, doing)
    assert ("take" if wait == "read" else "wait_in_set") in first(answer)["stack"]


@pytest.mark.parametrize("who, kind, wait", cases(
    [("tcp", "edge:{}w"), ("unix", "fill:{}")],
    [("tcp6", "fill:{}"), ("tcp", "poll:{}w"), ("pair", "edge:{}w"), ("seqpacket", "select:{}w"),
     ("datagram", "fill:{}")]))
def test_a_writer_waits_for_room(spawn, home, who, kind, wait):
    near, far, name = connection(kind, home)
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 17)
    reader = start(spawn, who, "sleep", far)
    answer = look(who, start(spawn, who, wait, near))
    assert_behind(answer, "peer", name, reader)
    assert "room to write" in first(answer)["text"]


@pytest.mark.parametrize("who, kind", cases(["tcp"], ["unix", "mapped"]))
def test_a_connection_waits_in_the_accept_queue(spawn, home, who, kind):
    listener, near, address = listener_of(kind, home)
    near.connect(address)
    server = start(spawn, who, "sleep", listener)
    assert_behind(look(who, start(spawn, who, "read:{}", near)), "peer", name_of(address), server)


@pytest.mark.parametrize("who, kind", cases(["unix"], ["tcp", "abstract"]))
def test_connect_waits_for_a_full_queue(spawn, home, who, kind):
    listener, near, address = listener_of(kind, home, backlog=0)
    with socket.socket(near.family) as earlier:
        earlier.connect(address)
        server = start(spawn, who, "stop", listener)
        target = address[1] if kind == "tcp" else name_of(address)
        client = start(spawn, who, f"connect:{{}}:{target}", near)
        assert_behind(look(who, client), "peer", name_of(address), server, "stop")


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_datagram_waits_for_the_socket_that_it_is_sent_to(spawn, home, who):
    bound, near, path = listener_of("datagram", home)
    server = start(spawn, who, "sleep", bound)
    assert_behind(look(who, start(spawn, who, f"sendto:{{}}:{path}", near)), "peer", path, server)


def event_loop(spawn, home, who, kind, wait, asks):
    """A proxy with a listener, a kept-alive client, and two pooled connections."""
    listener, unused, _ = listener_of(kind, home)
    unused.close()
    client, accepted, _ = connection(kind, home)
    pooled, pooled_far, _ = connection(kind, home)
    upstream, far, name = connection(kind, home)
    for asker, answerer in (client, accepted), (pooled, pooled_far), (upstream, far):
        say(asker, answerer)
        say(answerer, asker)
    if asks:
        say(client, accepted)
        say(upstream, far)
    # The server of a pooled Unix socket must be idle: nothing else shows that it owes nothing.
    start(spawn, who, "sleep" if "tcp" in kind else "read:{}", pooled_far)
    backend = start(spawn, who, "sleep" if asks or "tcp" in kind else "read:{}", far)
    start(spawn, who, "read:{}" if asks else "sleep", client)
    return start(spawn, who, wait + ":{},{},{},{}", listener, accepted, pooled, upstream), \
        name, backend


@pytest.mark.parametrize("who, kind, wait", cases(
    [("tcp", "edge"), ("unix", "epoll")], [("tcp", "poll"), ("mptcp", "epoll")]))
def test_an_event_loop_waits_for_its_upstream(spawn, home, who, kind, wait):
    proxy, name, backend = event_loop(spawn, home, who, kind, wait, asks=True)
    assert_behind(look(who, proxy), "peer", name, backend)


@pytest.mark.parametrize("who, kind, wait", cases(
    [("unix", "edge"), ("tcp", "epoll")], [("tcp", "select"), ("mptcp", "edge")]))
def test_an_event_loop_with_nothing_outstanding_is_idle(spawn, home, who, kind, wait):
    assert_idle(look(who, event_loop(spawn, home, who, kind, wait, asks=False)[0]))


@pytest.mark.parametrize("who", cases([], [()]))
def test_an_event_loop_waits_for_the_rest_of_an_answer(spawn, home, who):
    client, accepted, _ = connection("tcp", home)
    upstream, far, name = connection("tcp", home)
    for speaker, hearer in (client, accepted), (upstream, far), (far, upstream):
        say(speaker, hearer)
    start(spawn, who, "read:{}", client)
    backend = start(spawn, who, "sleep", far)
    assert_behind(look(who, start(spawn, who, "edge:{},{}", accepted, upstream)), "peer", name,
                  backend)


@pytest.mark.parametrize("who, kind", cases([], ["tcp", "unix", "pair"]))
def test_a_kept_alive_connection_is_idle_on_both_sides(spawn, home, who, kind):
    near, far, _ = connection(kind, home)
    say(near, far)
    say(far, near)
    for side in [start(spawn, who, "read:{}", end) for end in (near, far)]:
        assert_idle(look(who, side))


@pytest.mark.parametrize("who, kind, wait", cases(
    [], [("tcp", "accept"), ("unix", "accept"), ("udp", "read"), ("datagram", "read")]))
def test_a_server_without_clients_is_idle(spawn, home, who, kind, wait):
    bound, unused, address = listener_of(kind, home)
    unused.close()
    answer = look(who, start(spawn, who, wait + ":{}", bound))
    assert_idle(answer)
    assert first(answer)["object"] == name_of(address)


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_server_that_speaks_first(spawn, home, who):
    near, far, name = connection("tcp", home)
    late = start(spawn, who, "sleep", far)
    assert_behind(look(who, start(spawn, who, "poll:{}", near)), "peer", name, late)

    near, far, _ = connection("tcp", home)
    say(far, near)
    start(spawn, who, "sleep", near)
    assert_idle(look(who, start(spawn, who, "read:{}", far)))


def bytes_read(pid):
    return int(pathlib.Path(f"/proc/{pid}/io").read_text().split()[1])


@pytest.mark.quiet
@pytest.mark.parametrize("who, server, wait", cases(
    [("answer:{}", "ask:{}")], [("stream:{}", "epoll:{},{}"), ("stream:{}", "poll:{}")]))
def test_a_slow_server_holds_its_client_up_throughout(spawn, home, who, server, wait):
    """One streams its answer. The other gets each request in the clock tick of its last answer."""
    near, far, name = connection("tcp", home)
    if "stream" in server:
        say(near, far)
    client = start(spawn, who, wait, near, os.eventfd(0))
    enough = bytes_read(client.pid) + (10 if "stream" in server else 2)
    server = start(spawn, who, server, far)
    until(lambda: bytes_read(client.pid) >= enough)
    answer = look(who, client, duration=0.6)
    finding = first(answer)
    assert (finding["kind"], finding.get("object")) == ("peer", name), answer
    assert root_of(finding)["pid"] == server.pid


@pytest.mark.parametrize("who, kind", cases(["unix"], ["tcp"]))
def test_a_server_that_has_turned_away_from_its_client_is_not_idle(spawn, home, who, kind):
    near, far, name = connection(kind, home)
    for speaker, hearer in (near, far), (far, near), (near, far):
        say(speaker, hearer)
    client = start(spawn, who, "poll:{}", near)
    server = start(spawn, who, "away", far)
    assert kinds(first(look(who, server))) == ["unknown"]
    finding = first(look(who, client))
    assert (finding["kind"], finding["object"]) == ("peer", name)
    assert root_of(finding)["pid"] == server.pid


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_poll_that_was_stopped_and_continued(spawn, home, who):
    near, far, name = connection("tcp", home)
    say(near, far)
    server, client = start(spawn, who, "sleep", far), start(spawn, who, "poll:{}", near)
    client.send_signal(signal.SIGSTOP)
    until(lambda: state_of(client.pid) == "T")
    client.send_signal(signal.SIGCONT)
    until_resting(client.pid)
    assert_behind(look(who, client), "peer", name, server)


@pytest.mark.parametrize("who", cases([()]))
def test_a_hostile_name_is_cleaned(spawn, who):
    mark = os.urandom(4).hex()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(b"\0\x1b[2J\n\0\xff" + mark.encode() + b"x" * 92)
        listener.listen()
        near = socket.socket(socket.AF_UNIX)
        near.connect(listener.getsockname())
        server = start(spawn, who, "sleep", listener.accept()[0])
    assert_behind(look(who, start(spawn, who, "read:{}", near)), "peer",
                  "@?[2J?@?" + mark + "x" * 92, server)


@pytest.mark.parametrize("who", cases([], [()]))
def test_pmtop_does_not_name_itself(spawn, home, who):
    near, far, name = connection("tcp", home)
    say(near, far)
    client = start(spawn, who, "read:{}", near)
    with far:
        held = spawn(*who, "sh", "-c", 'read go; exec "$@"', "sh", PMTOP, "why", "-j",
                     "--duration", 0.3, client.pid, stdin=subprocess.PIPE, pass_fds=[far.fileno()])
    assert_nobody_named(json.loads(held.communicate("\n")[0]), "peer", name)


@pytest.mark.quiet
@pytest.mark.parametrize("who, kind, wait", cases([], [("tcp", "epoll"), ("unix", "poll")]))
def test_one_request_among_thousands_of_idle_clients(spawn, home, who, kind, wait):
    count, limits = 3000, resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 3 * count:
        pytest.skip("the limit on descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (3 * count, limits[1]))
    try:
        listener, client, address = listener_of(kind, home)
        clients, accepted = [], []
        for _ in range(count):
            clients.append(socket.socket(client.family))
            clients[-1].connect(address)
            accepted.append(listener.accept()[0])
            say(accepted[-1], clients[-1])
        upstream, far, name = connection("tcp", home)
        say(upstream, far)
        start(spawn, who, "sleep", client, *clients)
        backend = start(spawn, who, "sleep", far)
        members = [listener, *accepted, upstream]
        proxy = start(spawn, who, wait + ":" + ",".join(["{}"] * len(members)), *members)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert_behind(look(who, proxy, duration=1.5), "peer", name, backend)
