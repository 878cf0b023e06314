"""Names from elfutils' own debuginfod server."""
import subprocess

from support.common import need, needs_root, pmtop, run, until
from support.debuginfod import build_stripped, needs_debuginfod, use_only
from support.sampling import sampled_share, samples_by_function, split_of

pytestmark = [needs_root, needs_debuginfod]
URL = "http://127.0.0.1:8002"


def test_a_stripped_program_gets_its_functions(home, spawn, monkeypatch):
    """The server listens on every address, so it has a network of its own, with only loopback."""
    need("debuginfod", "ip", "nsenter", "curl")
    program = build_stripped(home, "stripped")
    use_only(monkeypatch, URL, home)
    server = spawn("unshare", "--net", "sh", "-ec", 'ip link set lo up; echo ready; exec "$@" >&2',
                   "sh", "env", "-u", "DEBUGINFOD_URLS", "debuginfod", "-d", home / "index", "-p",
                   8002, "-F", home / "served", ready=True, stderr=subprocess.DEVNULL)
    inside = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
    ask = [*inside, "curl", "-sfo", "/dev/null", f"{URL}/buildid/{program.id}/debuginfo"]
    until(lambda: run(ask, status=None).returncode == 0, timeout=60, pause=0.1)
    (profile,) = pmtop("--profile", "--debuginfod", "-e", "cpu-clock", "-F", 1999, "--",
                       program.path, 600, prefix=inside)
    share, samples = split_of(samples_by_function(profile))
    assert share == sampled_share(0.75, samples)
