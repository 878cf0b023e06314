"""Real cgroups, made for one test."""
import os
import pathlib
import time

import pytest

from support.common import until


def mount_of(controller):
    """The folder of a v1 controller, or for None of the v2 hierarchy."""
    for line in pathlib.Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind, options = line.split()[:4]
        if kind == "cgroup" and controller in options.split(",") or (
                kind == "cgroup2" and not controller):
            return pathlib.Path(folder)
    return None


class Cgroups:
    """Cgroups below one of its own, in each of some hierarchies."""

    def __init__(self, *controllers, top=None):
        self.mounts = [mount for mount in map(mount_of, controllers) if mount]
        self.top = top or f"/pmtop-test-{os.urandom(4).hex()}"
        if not mount_of(controllers[0]) or not all(os.access(m, os.W_OK) for m in self.mounts):
            pytest.skip(f"no cgroup can be made in the {controllers[0] or 'v2'} hierarchy here")

    def __enter__(self):
        self.make("")
        return self

    def __exit__(self, *_):
        self.remove("")

    def path(self, name):
        return f"{self.top}/{name}".rstrip("/")

    def folders(self, name):
        return [mount / self.path(name)[1:] for mount in self.mounts]

    def make(self, name):
        for folder in self.folders(name):
            folder.mkdir(parents=True, exist_ok=True)

    def move(self, pid, name):
        self.make(name)
        for folder in self.folders(name):
            (folder / "cgroup.procs").write_text(str(pid))

    def prefix(self, name):
        """Runs a program in that cgroup."""
        self.make(name)
        joins = "".join(f"echo $$ > '{folder}/cgroup.procs'; " for folder in self.folders(name))
        return ["sh", "-ec", f'{joins}exec "$@"', "sh"]

    def cpu_seconds(self, name):
        """The kernel's own account, and the time at which it was read."""
        folder = self.folders(name)[0]
        if (folder / "cpuacct.usage").exists():
            return int((folder / "cpuacct.usage").read_text()) / 1e9, time.monotonic()
        return int((folder / "cpu.stat").read_text().split()[1]) / 1e6, time.monotonic()

    def remove(self, name):
        def emptied(folder):
            for pid in (folder / "cgroup.procs").read_text().split():
                try:
                    assert int(pid) > 0
                    os.kill(int(pid), 9)
                except ProcessLookupError:
                    pass
            try:
                folder.rmdir()
            except OSError:
                return False
            return True

        for top in self.folders(name):
            for folder, _, _ in os.walk(top, topdown=False):
                until(lambda: emptied(pathlib.Path(folder)))
