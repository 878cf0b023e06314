"""Makes descriptors and network namespaces, and hands them to the workload peers."""
import contextlib
import ctypes
import os
import pathlib
import re
import signal
import socket

import pytest

from support.common import AS_USER, PUBLIC, ROOT, lines_of, run, until
from support.why import first, kinds, root_of, why

PEERS = PUBLIC / "peers"
CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)
STEP_KINDS = {"spin": "running", "sleep": "sleep", "stop": "stopped"}


def cases(quick, slow=()):
    """Parameters with a prefix `who` first. check runs the quick ones, as each user in turn."""
    found = []
    for number, case in enumerate([*quick, *slow]):
        values = case if isinstance(case, tuple) else (case,)
        for turn, (name, who) in enumerate([("self", []), ("user", AS_USER)]):
            marks = [pytest.mark.skipif(bool(who) and not ROOT, reason="needs root")]
            marks += [pytest.mark.slow] * (number >= len(quick) or number % 2 == turn)
            found.append(pytest.param(who, *values, marks=marks,
                                      id="-".join(map(str, [name, *values]))))
    return found


def state_of(pid):
    return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def until_resting(pid):
    """Waits until a process has slept, or been stopped, through a moment."""
    def turns():
        return state_of(pid) in "ST" and pathlib.Path(f"/proc/{pid}/schedstat").read_text()

    def rests():
        seen.append(turns())
        return seen[-1] and seen[-1] == seen[-2]

    seen = [None]
    until(rests)


def let_sample(watcher, rounds=40):
    """Waits while pmtop why takes samples, until it has been seen in so many pauses between rounds.

    Within a round it waits too, mostly on a futex, for the threads that read for it.
    """
    def has_paused_enough():
        status = (folder / "status").read_text()
        if "\nState:\tS" in status and "futex" not in (folder / "wchan").read_text():
            pauses.add(re.search(r"\nvoluntary_ctxt_switches:.*", status)[0])
        return len(pauses) >= rounds

    folder, pauses = pathlib.Path(f"/proc/{watcher.pid}"), set()
    until(has_paused_enough)


def last_answer(watcher):
    """Ends the watch of pmtop why -j, once that has seen how things are now."""
    let_sample(watcher)
    watcher.send_signal(signal.SIGINT)
    (answer,) = lines_of(watcher.communicate()[0])
    return answer


def start(spawn, who, script, *files, rests=True, keep=False):
    """Starts peers with those steps, in which {} is a file. The test's own copies are closed."""
    fds = [file if isinstance(file, int) else file.fileno() for file in files]
    *early, last = script.format(*fds).split(" ")
    process = spawn(*who, PEERS, *early, "ready", last, pass_fds=fds, ready="leave" not in early)
    for file in [] if keep else files:
        os.close(file) if isinstance(file, int) else file.close()
    if rests and not re.match("spin|stream|ask|answer|.*sync", last) and "leave" not in early:
        until_resting(process.pid)
    return process


def look(who, process, duration=0.3):
    return why(getattr(process, "pid", process), prefix=who, duration=duration)


def assert_behind(answer, kind, name, process, doing="sleep"):
    """The first finding is a wait on that object, and leads straight to that process."""
    finding = first(answer)
    assert kinds(finding) == [kind, STEP_KINDS[doing]], answer
    assert finding["object"] == str(name), answer
    assert root_of(finding)["pid"] == getattr(process, "pid", process), answer


def assert_nobody_named(answer, kind, name):
    finding = first(answer)
    assert (finding["kind"], finding["object"]) == (kind, str(name)), answer
    assert "chain" not in finding, answer


def name_of(address):
    """A socket's address as pmtop prints it."""
    if isinstance(address, tuple):
        host = address[0].removeprefix("::ffff:")
        return f"[{host}]:{address[1]}" if ":" in host else f"{host}:{address[1]}"
    return address if isinstance(address, str) else "@" + address[1:].decode()


def listener_of(kind, home, backlog=8):
    """A bound socket of a kind, one that has yet to connect to it, and the address for that."""
    ipv4, ipv6, unix = socket.AF_INET, socket.AF_INET6, socket.AF_UNIX
    stream, datagrams = socket.SOCK_STREAM, socket.SOCK_DGRAM
    path = str(home / os.urandom(4).hex())
    family, style, address = {
        "tcp": (ipv4, stream, ("127.0.0.1", 0)), "tcp6": (ipv6, stream, ("::1", 0)),
        "mptcp": (ipv4, stream, ("127.0.0.1", 0)),
        "mapped": (ipv6, stream, ("::ffff:127.0.0.1", 0)),
        "udp": (ipv4, datagrams, ("127.0.0.1", 0)), "udp6": (ipv6, datagrams, ("::1", 0)),
        "unix": (unix, stream, path), "abstract": (unix, stream, "\0" + path),
        "seqpacket": (unix, socket.SOCK_SEQPACKET, path), "datagram": (unix, datagrams, path),
    }[kind]
    try:
        bound = socket.socket(family, style, socket.IPPROTO_MPTCP * (kind == "mptcp"))
        bound.bind(address)
    except OSError as error:
        pytest.skip(f"no socket of that kind can be bound here: {error}")
    if address == path:
        os.chmod(path, 0o777)
    if style != datagrams:
        bound.listen(backlog)
    if kind == "mapped":
        return bound, socket.socket(), ("127.0.0.1", bound.getsockname()[1])
    return bound, socket.socket(family, style), bound.getsockname()


def connection(kind, home):
    """The client's end, the server's, and the name that the client's wait has."""
    if kind == "pair":
        client, server = socket.socketpair()
        return client, server, f"socket:[{os.fstat(client.fileno()).st_ino}]"
    bound, client, address = listener_of(kind, home)
    client.connect(address)
    if bound.type == socket.SOCK_DGRAM:
        return client, bound, name_of(address)
    with bound:
        return client, bound.accept()[0], name_of(address)


def say(speaker, hearer):
    speaker.send(b"?")
    assert hearer.recv(1)


class Network:
    """A network namespace. Within `with`, the test makes its sockets there."""

    def __init__(self):
        self.home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        assert not LIBC.unshare(CLONE_NEWNET), os.strerror(ctypes.get_errno())
        self.fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.__exit__()
        self.path = f"/proc/{os.getpid()}/fd/{self.fd}"
        self.prefix = ["nsenter", f"--net={self.path}"]
        self.ip("link set lo up")

    def __enter__(self):
        assert not LIBC.setns(self.fd, CLONE_NEWNET)

    def __exit__(self, *_):
        assert not LIBC.setns(self.home, CLONE_NEWNET)

    def close(self):
        os.close(self.fd)
        os.close(self.home)

    def ip(self, *commands):
        with self:
            run(["ip", "-batch", "-"], input="\n".join(commands) + "\n")


@contextlib.contextmanager
def wired():
    """Two new namespaces with a veth between them, at 10.9.0.1 and 10.9.0.2."""
    with contextlib.closing(Network()) as near, contextlib.closing(Network()) as far:
        near.ip(f"link add name wire type veth peer name wire netns {far.path}")
        for number, network in enumerate([near, far], 1):
            network.ip(f"address add 10.9.0.{number}/24 dev wire", "link set wire up")
        yield near, far


def connection_over(near, far):
    """The two ends of a connection. Each pair of namespaces gives it the same ports."""
    with far, socket.create_server(("10.9.0.2", 80)) as listener, near:
        return (socket.create_connection(("10.9.0.2", 80), source_address=("10.9.0.1", 40000)),
                listener.accept()[0])
