"""The files that a profiled program names are read in its root, with its rights, within limits."""
import ctypes
import json
import lzma
import os
import select
import shutil
import struct
import subprocess
import sys
import zlib

import pytest

from support.common import (AS_USER, PMTOP, ROOT, USER_ID, mounted, need, needs_paranoid_2,
                            needs_perf, needs_root, pmtop, run)
from support.sampling import needs_libdw, profile_for, shares_of_samples, top_function
from support.terminal import Terminal

pytestmark = [needs_perf, needs_libdw]
PROGRAM = r"""
long write(int, const void *, unsigned long), clock(void);
static inline __attribute__((always_inline)) void inner(void)
{ for (volatile int i = 0; i < 999999; i++); }
__attribute__((noinline)) void hot(void) { inner(); }
int main(int count, char **words)
{
    write(1, "ready\n", 6);
    while (count > 1 || clock() < 150000)
        hot();
}
"""
DENIED = "its process may not read it"
TOO_LARGE = "over the limit of size"
IN_USER_NAMESPACE = [*AS_USER, "unshare", "--user", "--map-root-user"]

# Mounts a file system that takes every request after the first, and answers none.
SILENT_FILE_SYSTEM = """
import ctypes, os, struct, sys
fd = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={fd},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
assert ctypes.CDLL(None).mount(b"none", sys.argv[1].encode(), b"fuse", 0, options) == 0
(unique,) = struct.unpack_from("=Q", os.read(fd, 1 << 20), 8)
os.write(fd, struct.pack("=IiQII16x", 40, 0, unique, 7, 22))
print("ready", flush=True)
while os.read(fd, 1 << 20):
    print("asked", flush=True)
"""


def build(home, *flags, source=PROGRAM):
    (home / "p.c").write_text(source)
    run(["cc", "-O1", "-g", "p.c", "-o", "p", *flags], cwd=home)
    return home / "p"


def build_with_debug_file(home, *flags):
    build(home, *flags)
    run(["sh", "-ec", "objcopy --only-keep-debug p p.debug; strip p; "
                      "objcopy --add-gnu-debuglink=p.debug p"], cwd=home)
    return home / "p"


def add_section(program, name, content):
    (program.parent / "section").write_bytes(content)
    run(["objcopy", "--remove-section", name, "--add-section", f"{name}=section", program],
        cwd=program.parent)


def profile_of(*arguments, **options):
    return pmtop("--profile", "-e", "cpu-clock", *arguments, timeout=20, **options)[-1]


def profile_running(spawn, work, *flags, **options):
    return profile_for(spawn, work.pid, 0.05, "--profile", "-e", "cpu-clock", *flags, **options)


def refusal(profile, path):
    """The reason that the notes give for not reading a file, or None."""
    return next((note.partition(" was not read: ")[2] for note in profile["notes"]
                 if note.startswith(str(path))), None)


def hottest_line(profile):
    return max(top_function(profile)["lines"], key=lambda at: at["events"]["cpu-clock"]["share"])


@needs_root
@pytest.mark.parametrize("prefix, mode, is_read", [
    ([], 0o600, True), (AS_USER, 0o600, False), (AS_USER, 0o640, False), (AS_USER, 0o644, True),
    ([*AS_USER[:-1], "--groups=77"], 0o640, True), (IN_USER_NAMESPACE, 0o600, False),
    (["setpriv", "--bounding-set=-dac_override,-dac_read_search"], 0o600, False),
], ids=["root", "user", "another group", "public", "its group", "own namespace", "no capability"])
def test_a_debug_file_is_read_only_if_the_process_could(spawn, home, prefix, mode, is_read):
    if run([*prefix, "true"], status=None).returncode:
        pytest.skip("no user namespace can be made here")
    program = build_with_debug_file(home)
    os.chown(home / "p.debug", 76, 77)
    (home / "p.debug").chmod(mode)
    profile = profile_running(spawn, spawn(*prefix, program, "ever", ready=True))
    assert ("hot" in shares_of_samples(profile)) == is_read
    assert (DENIED in (refusal(profile, home / "p.debug") or "")) != is_read


@needs_paranoid_2
def test_a_user_with_capabilities_lends_another_none_of_their_own_files(spawn, home):
    program = build_with_debug_file(home)
    os.chown(home / "p.debug", USER_ID, USER_ID)
    (home / "p.debug").chmod(0o600)
    capable = [*AS_USER, "--inh-caps=+perfmon,+sys_ptrace", "--ambient-caps=+perfmon,+sys_ptrace"]
    profile = profile_running(spawn, spawn("setpriv", "--reuid=76", program, "ever", ready=True),
                              prefix=capable)
    assert DENIED in refusal(profile, home / "p.debug")


@needs_root
def test_a_process_that_is_gone_before_it_is_seen_does_not_get_roots_rights(home):
    program = build_with_debug_file(home)
    os.chown(program, USER_ID, USER_ID)
    (home / "p.debug").chmod(0o600)
    script = f'kill -STOP $PPID; {" ".join(AS_USER)} {program} >/dev/null; kill -CONT $PPID'
    profile = profile_of("--", "sh", "-c", script)
    assert "hot" not in shares_of_samples(profile) and DENIED in refusal(profile, home / "p.debug")


@needs_root
@pytest.mark.parametrize("link", ["{home}/p.debug", "../../../../../..{home}/p.debug", "/inside"])
def test_a_link_is_followed_in_the_processs_own_root(spawn, home, link):
    root = home / "root"
    root.mkdir()
    shutil.copy(build_with_debug_file(home, "-static"), root)
    shutil.copy(home / "p.debug", root / "inside")
    (root / "p.debug").symlink_to(link.format(home=home))
    profile = profile_running(spawn, spawn("chroot", root, "/p", "ever", ready=True))
    assert ("hot" in shares_of_samples(profile)) == (link == "/inside")


@needs_root
@pytest.mark.parametrize("mode, exits", [(0o600, False), (0o600, True), (0o644, True)])
def test_source_is_shown_only_if_the_process_could_read_it(spawn, home, mode, exits):
    (home / "text").write_text("its text\n" * 9)
    (home / "text").chmod(mode)
    work = spawn(*AS_USER, build(home, source=f'#line 1 "{home}/text"{PROGRAM}'), "x", ready=True)
    with Terminal(PMTOP, "-d", 0.1, "-p", work.pid, width=140) as terminal:
        terminal.wait(" ran, ")
        terminal.send("p").wait(" hot ")
        if exits:
            work.kill()
            work.wait()
            terminal.wait("exited")
        terminal.send("a").wait("SOURCE")
        assert ("its text" in terminal.text) == (mode == 0o644)
        assert (f"text ({DENIED}" in terminal.text) == (mode == 0o600)


class OpenWatch:
    """Tells whether a file has been opened in a way that reaches its driver or its writer."""

    def __init__(self, path):
        os.mkfifo(path)
        self.writer = subprocess.Popen(["sh", "-c", f'echo; exec 3>"{path}"; echo'], bufsize=0,
                                       stdout=subprocess.PIPE)
        self.writer.stdout.readline()

    def finish(self):
        was_opened = bool(select.select([self.writer.stdout], [], [], 0.05)[0])
        self.writer.kill()
        self.writer.communicate()
        return was_opened


@pytest.mark.parametrize("kind", ["debug link", "alt link", "split"])
def test_a_fifo_is_never_opened(home, kind):
    if kind == "debug link":
        program, path = build_with_debug_file(home), home / "p.debug"
    elif kind == "split":
        program, (path,) = build(home, "-gsplit-dwarf"), list(home.glob("*.dwo"))
    else:
        program, path = build_with_dwz(home), home / "shared"
    path.unlink()
    watch = OpenWatch(path)
    try:
        profile = profile_of("-g", "--lines", "--", program)
    finally:
        assert not watch.finish()
    assert kind == "split" or refusal(profile, path) == "not a regular file"
    assert kind == "debug link" or hottest_line(profile)["line"] == 4


@pytest.mark.parametrize("target", ["/dev/zero", "/proc/self/status", "/sys/kernel/notes"])
def test_devices_and_the_kernels_files_are_not_read(home, target):
    program = build_with_debug_file(home, "-Wl,--build-id=none")
    (home / "p.debug").unlink()
    (home / "p.debug").symlink_to(target)
    assert refusal(profile_of("--", program), home / "p.debug") == "not a regular file"


def build_with_dwz(home):
    need("dwz")
    shutil.copy(build(home), home / "q")
    run(["dwz", "-m", "shared", "-M", home / "shared", "p", "q"], cwd=home)
    return home / "p"


def test_what_dwz_has_moved_is_found(home):
    assert hottest_line(profile_of("--lines", "--", build_with_dwz(home)))["inlined"] == "inner"


def test_a_sparse_debug_file_is_refused_and_a_recording_says_so(spawn, home):
    program = build_with_debug_file(home, "-Wl,--build-id=none")
    assert shares_of_samples(profile_of("--", program))["hot"] > 0.5
    os.truncate(home / "p.debug", 1 << 40)
    live = profile_running(spawn, spawn(program, "ever", ready=True), "-w", home / "recording")
    assert refusal(live, home / "p.debug") == TOO_LARGE
    assert refusal(pmtop("-r", home / "recording")[-1], home / "p.debug") == TOO_LARGE


@pytest.mark.parametrize("name, flag, is_needed", [
    (".zdebug_frame", "-g", True), (".zdebug_ranges", "--lines", True),
    (".zdebug_macro", "--lines", False), (".gnu_debugdata", "-g", True),
    (".zdebug_line", "--lines", True)])
def test_a_section_that_unpacks_out_of_all_proportion_is_refused(home, name, flag, is_needed):
    program, zeros = build(home), bytes(1 << 19 if name == ".zdebug_line" else 8 << 20)
    if name == ".gnu_debugdata":
        run(["strip", program])
        add_section(program, name, lzma.compress(zeros, preset=0))
    else:
        add_section(program, name, b"ZLIB" + struct.pack(">Q", len(zeros)) + zlib.compress(zeros))
    assert refusal(profile_of(flag, "--", program), program) == (TOO_LARGE if is_needed else None)


def test_packed_symbols_and_packed_lines_are_read(home):
    program = build(home, "-gz")
    assert hottest_line(profile_of("--lines", "--", program))["line"] == 4
    run(["sh", "-ec", "objcopy --only-keep-debug p symbols; strip p"], cwd=home)
    add_section(program, ".gnu_debugdata", lzma.compress((home / "symbols").read_bytes()))
    assert shares_of_samples(profile_of("--", program))["hot"] > 0.5


def test_a_program_without_a_table_of_sections_has_its_exported_names(home):
    program = build(home, "-rdynamic")
    with program.open("r+b") as file:
        file.seek(40 if ctypes.sizeof(ctypes.c_void_p) == 8 else 32)
        file.write(bytes(ctypes.sizeof(ctypes.c_void_p)))
        file.seek(12, os.SEEK_CUR)
        file.write(bytes(4))
    found = shares_of_samples(profile_of("-g", "--", program), "inclusive_share")
    assert found["hot"] > 0.5 and found["main"] > 0.5


def test_a_name_that_doubles_as_it_is_demangled_is_cut(home):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1fI1AIiiE" + "".join(f"S0_IS{at}_S{at}_E" for at in digits[1:]) + "Evv"
    profile = profile_of("--", build(home, f"-Dhot={name}"))
    assert top_function(profile)["symbol"].startswith(("f<A<int, int>, A<A<int", name))


def test_a_sparse_jit_map_is_refused():
    if os.uname().machine != "x86_64":
        pytest.skip("it has x86-64 code")
    script = """if True:
        import ctypes, mmap, os, time
        path, code = f"/tmp/perf-{os.getpid()}.map", mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7)
        code.write(bytes.fromhex("b900000001ffc975fcc3"))
        with open(path, "w") as file:
            file.truncate(1 << 29)
        end = time.process_time() + 0.4
        while time.process_time() < end:
            ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
        print(path)"""
    # A test in another namespace may have the same PID.
    own_tmp = mounted("mount -t tmpfs none /tmp") if ROOT else []
    done = run([PMTOP, "-j", "--profile", "-e", "cpu-clock", "--", *own_tmp, sys.executable, "-c",
                script])
    path = done.stderr.splitlines()[0]
    if not own_tmp:
        os.unlink(path)
    assert refusal(json.loads(done.stdout), path) == TOO_LARGE


@pytest.mark.slow
@needs_root
def test_a_file_system_that_never_answers_loses_no_samples_and_holds_nothing_up(spawn, home):
    if not os.path.exists("/dev/fuse"):
        pytest.skip("there is no /dev/fuse")
    program = build_with_debug_file(home)
    (home / "silent").mkdir()
    (home / "p.debug").rename(home / "kept")
    (home / "p.debug").symlink_to("silent/p.debug")
    server = spawn(*mounted(":"), sys.executable, "-c", SILENT_FILE_SYSTEM, home / "silent",
                   ready=True)
    work = spawn("nsenter", "--mount", "--target", server.pid, program, "ever", ready=True)
    process = spawn(PMTOP, "-j", "--profile", "-g", "-e", "cpu-clock", "-n1", "-d", 4, "-p",
                    work.pid)
    assert server.stdout.readline() == "asked\n"
    (home / "kept").rename(home / "p.debug")
    try:
        profile = json.loads(process.communicate(timeout=20)[0])
    finally:
        server.kill()
    assert process.returncode == 0
    assert refusal(profile, home / "p.debug") == "its file system is too slow"
    assert profile["lost"] == 0
    assert profile["events"]["cpu-clock"]["samples"] > 800 * profile["cpu_seconds"]
    # The file was tried again.
    assert shares_of_samples(profile)["hot"] > 0
