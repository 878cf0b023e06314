"""An emulated arm64 machine with a real PMU driver, and pmtop cross-compiled for it."""
import functools
import os
import shutil

import pytest

from support.common import BUILD, SANITIZED, SOURCE, lines_of, need, run

LAB = SOURCE / "tests/guest/pmu-lab"
KERNELS = {"5.10": {"PMU_LAB_SUITE": "bullseye"}, "6.1": {},
           "6.12": {"PMU_LAB_KERNEL": "linux-image-6.12-cloud-arm64"}}


@functools.cache
def payload():
    if SANITIZED:
        pytest.skip("the guest's build is the same with or without sanitizers here")
    need("qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio", "fdtput", "apt-get")
    sysroot = run([LAB, "sysroot"], timeout=1200).stdout.strip()
    top = BUILD / "guest"
    clean = {key: value for key, value in os.environ.items()
             if not key.startswith(("MAKE", "MFLAGS"))}
    for name in ("build", "payload"):
        (top / name).mkdir(parents=True, exist_ok=True)
    # Build from a copy, as sources that were configured in place can't be configured again.
    run(["make", "-C", BUILD, "distdir", "distdir=guest/source"], env=clean)
    if not (top / "build/Makefile").exists():
        folders = [f"{sysroot}/usr/lib/aarch64-linux-gnu", f"{sysroot}/lib/aarch64-linux-gnu"]
        run(["../source/configure", "--host=aarch64-linux-gnu", "--enable-werror",
             f"CC=aarch64-linux-gnu-gcc --sysroot={sysroot}",
             f"CPPFLAGS=-isystem {sysroot}/usr/include/aarch64-linux-gnu "
             f"-isystem {sysroot}/usr/include",
             "LDFLAGS=" + " ".join(f"-L{path} -Wl,-rpath-link,{path}" for path in folders),
             f"PKG_CONFIG_LIBDIR={folders[0]}/pkgconfig:{sysroot}/usr/share/pkgconfig",
             f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={sysroot} pkg-config"],
            cwd=top / "build", env=clean)
    programs = ["pmtop", "tests/bin/work", "tests/bin/known-loop", "tests/bin/stacks",
                "tests/bin/waits", "tests/bin/sleepers", "tests/bin/wakeups"]
    run(["make", f"-j{os.cpu_count()}", *programs], cwd=top / "build", env=clean, timeout=900)
    for program in programs:
        run(["aarch64-linux-gnu-strip", "-g", "-o", top / "payload" / os.path.basename(program),
             top / "build" / program])
    shutil.copy(SOURCE / "tests/guest/helpers.sh", top / "payload")
    return top / "payload"


def add_module(name, kernel):
    """Puts one of that kernel's modules in the payload."""
    path = run([LAB, "module", name], env={**os.environ, **KERNELS[kernel]},
               timeout=1200).stdout.strip()
    shutil.copy(path, payload() / f"{name}.ko")


def guest(script, *options, kernel="6.1", devices=None):
    """Runs a shell script in a fresh guest, and returns its output. `devices` is for QEMU."""
    machine = {**KERNELS[kernel], **({"PMU_LAB_QEMU": devices} if devices else {})}
    return run([LAB, "run", "--timeout", 300, *options, payload(),
                "sh", "-ec", f". ./helpers.sh\n{script}"],
               env={**os.environ, **machine}, timeout=900).stdout


def guest_json(script, *options, **more):
    return lines_of(guest(script, *options, **more))


def sections(output):
    """Splits output at the lines that the guest's `section` prints."""
    return output.split("=====\n")
