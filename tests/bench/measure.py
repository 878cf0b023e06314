"""Runs monitors and populations, and reads what they cost."""
import contextlib
import fcntl
import os
import pathlib
import select
import struct
import subprocess
import tempfile
import termios
import time

BUILD = pathlib.Path(os.environ["PMTOP_BUILD"])
HOME = pathlib.Path(tempfile.mkdtemp(prefix="pmtop-bench-"))
PMTOP, WORK, CROWD = HOME / "pmtop", HOME / "work", HOME / "crowd"
ENVIRONMENT = {"PATH": os.environ["PATH"], "HOME": str(HOME), "TERM": "xterm-256color",
               "LANG": "C.UTF-8"}
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
LIMITED = ["prlimit", "--nofile=20000"]


@contextlib.contextmanager
def running(*command, ready=False):
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True,
                               stderr=subprocess.DEVNULL, env=ENVIRONMENT)
    try:
        if ready and process.stdout.readline() != "ready\n":
            raise RuntimeError(f"{command} did not start")
        yield process
    finally:
        process.terminate()
        process.wait()


class Monitor:
    """A program on a 160x57 terminal whose output is read and thrown away."""

    def __init__(self, *command):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 57, 160, 0, 0))
        self.started = time.monotonic()
        self.process = subprocess.Popen(["setsid", "--ctty", *LIMITED, *map(str, command)],
                                        stdin=slave, stdout=slave, stderr=slave, env=ENVIRONMENT)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def fileno(self):
        return self.master

    def cpu_seconds(self):
        """The sum over all its threads."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def peak_mib(self):
        status = pathlib.Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def wait_for(self, text):
        """Returns the time at which it was drawn."""
        seen = b""
        while text not in seen:
            seen += os.read(self.master, 65536)
        return time.monotonic()


def family_of(pid):
    yield pid
    for path in pathlib.Path(f"/proc/{pid}/task").glob("*/children"):
        for child in path.read_text().split():
            yield from family_of(int(child))


def usage_with_helpers(*command, output):
    """CPU seconds and peak MiB of a command and all that it starts, also if it never waits for
    them. It looks every 20 ms."""
    seconds, peaks = {}, {}
    with open(output, "w") as file:
        process = subprocess.Popen([*map(str, command)], stdout=file, env=ENVIRONMENT)
    while True:
        has_ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        with contextlib.suppress(OSError):
            for pid in family_of(process.pid):
                seconds[pid] = time.clock_gettime(~pid << 3 | 2)
                status = pathlib.Path(f"/proc/{pid}/status").read_text()
                if "VmHWM:" in status:
                    peaks[pid] = int(status.split("VmHWM:")[1].split()[0]) / 1024
        if has_ended:
            break
        time.sleep(0.02)
    if process.wait():
        raise RuntimeError(f"{command} failed")
    return sum(seconds.values()), sum(peaks.values())


def drain(monitors, seconds):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        for monitor in select.select(monitors, [], [], left)[0]:
            os.read(monitor.master, 65536)
