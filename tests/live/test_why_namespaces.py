"""pmtop why on peers in other namespaces, of other users, and on other machines."""
import os
import re
import socket

import pytest

from support.common import AS_USER, OWN_NAMESPACE, PMTOP, lines_of, need, needs_root, run, until
from support.peers import (PEERS, assert_behind, assert_nobody_named, cases, connection,
                           connection_over, listener_of, look, say, start, until_resting, wired)
from support.why import assert_idle, first, named

pytestmark = needs_root
FAR = "10.9.0.2:80"


@pytest.fixture
def networks():
    need("ip", "ss", "nsenter")
    with wired() as pair:
        yield pair


def is_remote(answer):
    return "another machine" in first(answer)["text"]


@pytest.mark.parametrize("who, kind", cases(["unix"], ["tcp"]))
def test_a_server_in_a_container(spawn, home, who, kind):
    near, far, name = connection(kind, home)
    say(near, far)
    container = start(spawn, [*OWN_NAMESPACE, "sh", "-c", '"$@" & wait', "sh", *who], "sleep", far)
    server = named(container.pid, "peers")
    until_resting(server)
    assert_behind(look(who, start(spawn, who, "read:{}", near)), "peer", name, server)


@pytest.mark.parametrize("who, inside", cases([False], [True]))
def test_a_server_behind_a_veth(spawn, networks, who, inside):
    """pmtop is in the client's namespace, or in a third."""
    client_end, server_end = connection_over(*networks)
    say(client_end, server_end)
    server = start(spawn, [*networks[1].prefix, *who], "sleep", server_end)
    client = start(spawn, [*networks[0].prefix, *who], "poll:{}", client_end)
    assert_behind(look([*networks[0].prefix * inside, *who], client), "peer", FAR, server)


@pytest.mark.parametrize("who", cases([], [()]))
def test_an_idle_server_in_another_namespace(spawn, networks, who):
    client_end, server_end = connection_over(*networks)
    say(client_end, server_end)
    say(server_end, client_end)
    start(spawn, [*networks[0].prefix, *who], "sleep", client_end)
    assert_idle(look(who, start(spawn, [*networks[1].prefix, *who], "epoll:{}", server_end)))


@pytest.mark.parametrize("accepted", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_unix_socket_across_network_namespaces(spawn, home, networks, accepted):
    with networks[1]:
        listener, unused, path = listener_of("unix", home)
    with networks[0]:
        near = socket.socket(socket.AF_UNIX)
    unused.close()
    near.connect(path)
    far = listener.accept()[0] if accepted else listener
    server = start(spawn, networks[1].prefix, "sleep", far)
    listener.close()
    assert_behind(look([], start(spawn, networks[0].prefix, "read:{}", near)), "peer", path, server)


@pytest.mark.parametrize("who, requests", cases([2], [1]))
def test_equal_addresses_give_no_wrong_name(spawn, networks, who, requests):
    """Only sock_diag's counts tell the two connections apart, and only if they differ."""
    with wired() as twins:
        ends = [connection_over(*pair) for pair in (twins, networks)]
        for pair in ends[0], *[ends[1]] * requests:
            say(*pair)
        for pair, (client_end, server_end) in zip((twins, networks), ends):
            server = start(spawn, [*pair[1].prefix, *who], "sleep", server_end)
            client = start(spawn, [*pair[0].prefix, *who], "read:{}", client_end)
        answer = look(who, client)
    named_pids = [step["pid"] for step in first(answer).get("chain", [])]
    assert named_pids in ([[]] if who else [[server.pid]] + [[]] * (requests == 1)), answer
    assert first(answer)["kind"] == "peer" and not is_remote(answer)


@pytest.mark.parametrize("who, wait", cases(["read"], ["epoll"]))
def test_a_peer_on_another_machine_ends_the_chain(spawn, networks, who, wait):
    """No process is in the far namespace, so pmtop has no way to it."""
    client_end, server_end = connection_over(*networks)
    with server_end:
        say(client_end, server_end)
        inside = [*networks[0].prefix, *who]
        answer = look(inside, start(spawn, inside, wait + ":{}", client_end))
    assert_nobody_named(answer, "peer", FAR)
    assert is_remote(answer) and "0 retransmissions" in first(answer)["text"]


@pytest.mark.parametrize("who", cases([], [()]))
def test_a_machine_that_does_not_answer_shows_retransmissions(spawn, networks, who):
    networks[0].ip("neighbour add 10.9.0.3 lladdr 02:00:00:00:00:03 dev wire")
    inside = [*networks[0].prefix, *who]
    with networks[0]:
        near = socket.socket()
    near.setblocking(False)
    near.connect_ex(("10.9.0.3", 80))
    client = start(spawn, inside, "poll:{}w", near)
    until(lambda: "retrans:" in run([*inside, "ss", "-tni"]).stdout, pause=0.5)
    answer = look(inside, client)
    assert_nobody_named(answer, "peer", "10.9.0.3:80")
    assert re.search(r"another machine.* [1-9] retransmission", first(answer)["text"])


@pytest.mark.parametrize("kind", [
    "veth", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("tcp", "unix"))])
def test_another_users_server_is_a_gap(spawn, home, networks, kind):
    is_wired = kind == "veth"
    near, far, name = (*connection_over(*networks), FAR) if is_wired else connection(kind, home)
    say(near, far)
    start(spawn, networks[1].prefix * is_wired, "sleep", far)
    inside = [*networks[0].prefix * is_wired, *AS_USER]
    answer = look(inside, start(spawn, inside, "read:{}", near))
    assert_nobody_named(answer, "peer", name)
    assert not is_remote(answer) and "Another user's" in str(answer)


@pytest.mark.parametrize("kind", ["tcp", pytest.param("pipe", marks=pytest.mark.slow)])
def test_a_peer_outside_the_pid_namespace_is_a_gap(spawn, home, kind):
    if kind == "pipe":
        near, far = (os.fdopen(fd) for fd in os.pipe())
        name = f"pipe:[{os.fstat(near.fileno()).st_ino}]"
    else:
        near, far, name = connection(kind, home)
        say(near, far)
    script = (f"{PEERS} read:{near.fileno()} & until grep -q '(peers) S' /proc/$!/stat; "
              f"do :; done; {PMTOP} why -j --duration 0.3 $!")
    with near, far:
        (answer,) = lines_of(run([*OWN_NAMESPACE, "sh", "-c", script],
                                 pass_fds=[near.fileno()]).stdout)
    assert_nobody_named(answer, "peer", name)
    assert not is_remote(answer) and "outside this PID namespace" in str(answer)
