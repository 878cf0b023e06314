"""Rows have the right name and cgroup, and a filter finds them by it."""
import json
import os
import shutil
import subprocess

import pytest

from support.cgroups import Cgroups
from support.common import (PMTOP, WORK, built_with, lines_of, mounted, needs_root, pmtop, row_of,
                            run)
from support.exact import read_up_to_now
from support.terminal import Terminal

pytestmark = needs_root
needs_bpf = pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
ID, OUTER = "0123456789ab" + "c" * 52, "f" * 64
POD = "kubepods-burstable-pod7d3e_41c2.slice"
SHORT = ID[:12]

LAYOUTS = {
    "Docker, systemd": (f"0::/system.slice/docker-{ID}.scope", SHORT),
    "Docker, cgroupfs": (f"0::/docker/{ID}", SHORT),
    "Docker, rootless": (f"0::/user.slice/user@1000.service/user.slice/docker-{ID}.scope", SHORT),
    "Docker, v1": (f"4:memory:/docker/{ID}\n3:cpu,cpuacct:/docker/{ID}", SHORT),
    "Docker, mixed": (f"3:cpu,cpuacct:/docker/{ID}\n0::/system.slice/containerd.service", SHORT),
    "containerd, systemd": (f"0::/kubepods.slice/{POD}/cri-containerd-{ID}.scope", SHORT),
    "containerd, cgroupfs": (f"0::/kubepods/burstable/pod7d3e-41c2/{ID}", SHORT),
    "containerd, colons": (f"0::/system.slice/containerd.service/{POD}:cri-containerd:{ID}", SHORT),
    "containerd, colons in v1": (
        f"3:cpu,cpuacct:/{POD}:cri-containerd:{ID}\n1:name=systemd:/system.slice/k3s.service",
        SHORT),
    "kind": (f"0::/docker/{OUTER}/kubelet.slice/{POD}/cri-containerd-{ID}.scope", SHORT),
    "CRI-O, systemd": (f"0::/kubepods.slice/{POD}/crio-{ID}.scope/container", SHORT),
    "CRI-O, cgroupfs": (f"0::/kubepods/burstable/pod7d3e-41c2/crio-{ID}", SHORT),
    "CRI-O's conmon": (f"0::/kubepods.slice/{POD}/crio-conmon-{ID}.scope", f"conmon-{SHORT}"),
    "podman, systemd": (f"0::/machine.slice/libpod-{ID}.scope/container", SHORT),
    "podman, cgroupfs": (f"0::/libpod_parent/libpod-{ID}", SHORT),
    "podman, as a service": (f"0::/system.slice/web.service/libpod-payload-{ID}", SHORT),
    "podman's conmon": (f"0::/machine.slice/libpod-conmon-{ID}.scope", f"conmon-{SHORT}"),
    "podman's health check": (f"0::/system.slice/{ID}.service", f"{ID}.service"),
    "systemd in a container": (f"0::/machine.slice/libpod-{ID}.scope/init.scope", SHORT),
    "a service, v1": ("3:cpu,cpuacct:/system.slice\n1:name=systemd:/system.slice/db.service",
                      "db.service"),
    "a service, mixed": ("3:cpu,cpuacct:/\n0::/system.slice/db.service", "db.service"),
    "a removed service": ("0::/system.slice/db.service (deleted)", "db.service"),
    "by hand": ("3:cpu,cpuacct:/jobs/7\n1:name=systemd:/init.scope\n0::/", "/jobs/7"),
}


def replacing(pid, name, path):
    return mounted(f"mount --bind {path} /proc/{pid}/{name}")


@pytest.mark.parametrize("lines, label", LAYOUTS.values(), ids=LAYOUTS)
def test_a_cgroup_is_shown_and_found_by_its_container_or_unit(spawn, home, lines, label):
    work = spawn(WORK, "burst", 1, ready=True)
    (home / "cgroup").write_text(lines + "\n")
    (interval,) = pmtop("--by", "cgroup", "--idle", "-n1", "-d", 0.05, "--filter", label,
                        prefix=replacing(work.pid, "cgroup", home / "cgroup"))
    assert [row["label"] for row in interval["rows"]] == [label]


def test_the_filter_key_finds_a_user_by_name(spawn):
    spawn("setpriv", "--reuid=65534", WORK, "naps", 100, 1, ready=True)
    with Terminal(PMTOP, "-d", 0.2, "--by", "user") as terminal:
        terminal.wait(lambda: terminal.line_with(" root"))
        terminal.send("/nobo\r").wait(
            lambda: terminal.line_with(" nobody") and not terminal.line_with(" root"))


@pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=needs_bpf)])
def test_a_filter_takes_a_name_over_15_bytes(spawn, home, flags):
    pids = {}
    for name in ("inventory-service-prod", "inventory-service-test", "überwachung-für-alles",
                 "my long program name"):
        shutil.copy(WORK, home / name)
        pids[name] = spawn(home / name, "naps", 100, 1, ready=True).pid
    for text, name in [*zip(pids, pids), ("SERVICE-PROD", "inventory-service-prod")]:
        (interval,) = pmtop(*flags, "--idle", "-n1", "-d", 0.1, "--filter", text)
        assert [row["pid"] for row in interval["rows"]] == [pids[name]]


@pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=needs_bpf)])
@pytest.mark.parametrize("hierarchy", [None, "cpuacct"])
def test_a_recording_follows_a_process_to_its_new_cgroup(spawn, home, flags, hierarchy):
    for _ in range(30):
        spawn("sleep", 60)
    work = spawn(WORK, "naps", 100, 1, ready=True)
    with Cgroups(hierarchy) as cgroups:
        cgroups.move(work.pid, "old")
        monitor = spawn(PMTOP, *flags, "-j", "-d", 0.2, "-w", home / "r")
        intervals = map(json.loads, monitor.stdout)
        before = [next(intervals) for _ in range(3)]
        cgroups.move(work.pid, "new")
        after = len(before + read_up_to_now(intervals) + [next(intervals)])
        monitor.terminate()
        monitor.wait()
    replayed = pmtop("-r", home / "r", "--by", "cgroup", "-p", work.pid)
    paths = [interval["rows"][0]["cgroup"] for interval in replayed]
    assert paths[:3] == [cgroups.path("old")] * 3
    assert set(paths[after - 2:]) == {cgroups.path("new")}


@needs_bpf
@pytest.mark.parametrize("hierarchy", [None, "cpuacct"])
def test_a_cgroup_that_lives_between_two_refreshes_keeps_its_name(spawn, hierarchy):
    with Cgroups(hierarchy) as cgroups:
        monitor = spawn(PMTOP, "-a", "-j", "-e", "page-faults", "--by", "cgroup", "-d", 600, "--",
                        "sh", "-c", "echo ready >&2; read x; true",
                        stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        monitor.stderr.readline()
        run([*cgroups.prefix("jobs/short.service"), WORK, "touch", 5000])
        cgroups.remove("jobs")
        rows = {row["cgroup"]: row for row in lines_of(monitor.communicate()[0])[0]["rows"]}
    row = rows[cgroups.path("jobs/short.service")]
    assert row["label"] == "short.service" and row["events"]["page-faults"]["count"] > 5000
    assert "[unknown]" not in rows


def test_a_command_line_that_blocks_costs_only_itself(spawn, home):
    """A pipe with no writer stands in for the mmap lock of a process on a hung file system."""
    stuck, other = (spawn(WORK, "naps", 100, threads, ready=True) for threads in (1, 2))
    os.mkfifo(home / "pipe")
    monitor = spawn(*replacing(stuck.pid, "cmdline", home / "pipe"), PMTOP, "-jc", "-d", 0.05,
                    "-n", 20, "--idle")
    intervals = list(map(json.loads, monitor.communicate(timeout=60)[0].splitlines()))
    assert len(intervals) == 20 and monitor.returncode == 0
    assert row_of(intervals[-1], stuck.pid)["cmdline"] == "work"
    assert row_of(intervals[0], other.pid)["cmdline"] == f"{WORK} naps 100 2"
