"""The io set names the files of the rows that the user named."""
import os
import shutil
import subprocess

import pytest

from support.calls import (CALLS, added_up, await_sleep, capable_pmtop, named, needs_bpf, rows_of,
                           watch_work)
from support.common import AS_USER, PMTOP, lines_of, mounted, needs_root, pmtop, row_of, run

pytestmark = needs_root
MIB = 1 << 20


def files_of(*command, prefix=()):
    return named(pmtop("-S", "io", "--", *command, prefix=prefix)[-1], "files")


@pytest.fixture
def work(spawn, home):
    """It writes 1 MiB to out, reads the 300,000 bytes of in, and only seeks in skipped."""
    for name in "in", "skipped":
        (home / name).write_bytes(bytes(300000))
    return spawn(*AS_USER, CALLS, "files", home / "out", home / "in", home / "skipped",
                 ready=True, stdin=subprocess.PIPE)


@pytest.mark.parametrize("who", [pytest.param("root", marks=needs_bpf), "user",
                                 pytest.param("capable", marks=needs_bpf)])
def test_bytes_and_waits_of_a_running_process(who, work, spawn, home):
    watcher = capable_pmtop(home) if who == "capable" else [*AS_USER * (who == "user"), PMTOP]
    pipe = os.readlink(f"/proc/{work.pid}/fd/0")
    rows = rows_of(watch_work(spawn, work, watcher, "-S", "io"))
    read, written = (added_up(rows, figure, "files") for figure in ("read_bytes", "written_bytes"))
    assert {name: count for name, count in read.items() if count > 9} == {f"{home}/in": 300000}
    assert {name: count for name, count in written.items() if count > 9} == {f"{home}/out": MIB}
    assert f"{home}/skipped" not in read

    (waiting,) = rows[0]["files"]
    assert waiting["name"] == pipe and waiting["seconds"] > 0.05
    assert waiting.get("approximate", False) == (who == "user")
    assert waiting["read_bytes"] == (None if who == "user" else 0)


@needs_bpf
def test_files_that_are_closed_at_once(home):
    files = files_of("sh", "-c", f"""
        cd {home}; dd if=/dev/zero of=a bs=1000 count=7 conv=fsync status=none
        cp --reflink=never --sparse=never a b; cat a >c; exec 3<c; rm c; wc -l <&3""")
    assert {name.replace(f"{home}/", ""): (file["read_bytes"], file["written_bytes"])
            for name, file in files.items() if str(home) in name or name == "/dev/zero"} == {
        "/dev/zero": (7000, 0), "a": (14000, 7000), "b": (0, 7000), "c": (0, 7000),
        "c (deleted)": (7000, 0)}


@needs_bpf
def test_paths_cross_mounts_and_are_cleaned_or_cut(home):
    deep = "/".join(["d"] * 40)
    files = files_of("sh", "-c", f"""
        cd {home}; mkdir -p {deep}; echo 1 >{deep}/end; echo 22 >"$(printf 'a\\033[2Jb')" """,
                     prefix=mounted(f"mount -t tmpfs none {home}"))
    assert files[f"{home}/a?[2Jb"]["written_bytes"] == 3
    (cut,) = [name for name in files if name.endswith("/d/end")]
    assert cut.startswith(".../d/")


@needs_bpf
def test_the_least_used_of_many_files_are_added_up(home):
    summary = pmtop("-S", "io", "--", "sh", "-c", f"""
        cd {home}; for i in $(seq 700); do echo >$i; done; head -c 9000000 /dev/zero >large""")[-1]
    files = named(summary, "files")
    assert files[f"{home}/large"]["written_bytes"] == 9000000 and len(files) <= 513
    assert files["[other]"]["calls"] >= 700 - 512
    assert summary["files_accuracy"]["status"] == "lower-bound"


def test_only_named_rows_have_files_and_only_in_the_io_set(work, home):
    await_sleep(work.pid)
    for number, (flags, wanted) in enumerate([
            (["-S", "io", "-p", work.pid], True), (["-S", "io", "-t", work.pid], True),
            (["-S", "io", "--idle"], False),
            (["-S", "wait", "--syscalls", "-p", work.pid], False)]):
        (live,) = pmtop("-n1", "-d", 0.05, "-w", home / f"r{number}", *flags)
        (replayed,) = pmtop("-r", home / f"r{number}")
        assert ("files" in row_of(live, work.pid)) == wanted
        assert row_of(replayed, work.pid).get("files") == row_of(live, work.pid).get("files")
    assert f"Files of calls ({work.pid})" in run([PMTOP, "-r", home / "r0"]).stdout


@needs_bpf
def test_file_capabilities_show_no_file_of_another_user(spawn, home):
    capable = capable_pmtop(home)
    (home / "secret").touch(0o600)
    other = spawn("sh", "-c", f"echo ready; while :; do echo >{home}/secret; sleep 0.01; done",
                  ready=True)
    # It has the caller's ids, but still holds a file that it opened as root.
    former = spawn("python3", "-uc", f"""if True:
        import os, time
        file = os.open("{home}/secret", os.O_WRONLY)
        os.setgid(65534); os.setuid(65534); print("ready")
        while os.write(file, b"x"): time.sleep(0.01)""", ready=True)
    text = run([*capable, "-j", "-S", "io", "-n2", "-d", 0.1, "-p",
                f"{other.pid},{former.pid}"]).stdout
    assert [row["files_accuracy"]["status"] for row in rows_of(lines_of(text))] == ["denied"] * 4

    shutil.copy(shutil.which("head"), home)
    (home / "head").chmod(0o4755)
    summary = lines_of(run([*capable, "-j", "-S", "io", "--", "sh", "-c",
                            f"cat /etc/passwd; {home}/head {home}/secret"]).stdout)[-1]
    assert "/etc/passwd" in named(summary, "files")
    assert f"{home}/secret" not in named(summary, "files")
