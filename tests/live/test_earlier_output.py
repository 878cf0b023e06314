"""A run that fails leaves the earlier file of -o or -w as it was; one that works replaces it."""
import os

import pytest

from support.common import PMTOP, lines_of, mounted, needs_perf, needs_root, pmtop, run, until

pytestmark = needs_perf
EARLIER = "earlier\n" * 2000


@pytest.fixture
def out(home):
    (home / "out").write_text(EARLIER)
    return home / "out"


@pytest.mark.parametrize("words, status", [
    ("-o out -- ./missing", 127), ("-o out --total -j -- ./missing", 127),
    ("-o out --profile -- ./missing", 127), ("stat -o out ./missing", 127),
    ("stat --append -o out ./missing", 127), ("compare --runs 2 -o out true false", 1)])
def test_a_run_without_a_result_leaves_the_file(out, words, status):
    run([PMTOP, *words.split()], status=status, cwd=out.parent)
    assert out.read_text() == EARLIER


def test_so_does_a_run_that_is_ended_early(spawn, out):
    process = spawn(PMTOP, "compare", "-o", out, f"touch {out}.started", "sleep 0.1")
    until(out.with_suffix(".started").exists)
    process.terminate()
    assert process.wait() and out.read_text() == EARLIER


def test_so_does_a_result_past_the_limit_on_file_size(out):
    done = run(["prlimit", "--fsize=100", PMTOP, "stat", "-o", out, "true"], status=125)
    assert "too large" in done.stderr and out.read_text() == EARLIER


@needs_root
def test_so_does_a_result_that_the_disk_has_no_room_for(home):
    done = run([*mounted(f"mount -t tmpfs -o size=4k none {home}; cd {home}"), "sh", "-c",
                f"echo earlier > out; {PMTOP} stat -o out true {'x' * 9000}; cat out"])
    assert "No space left" in done.stderr and done.stdout == "earlier\n"


def test_a_result_replaces_all_of_the_file_under_each_of_its_names(out, tmp_path):
    path = tmp_path / "out"
    path.write_text(EARLIER)
    os.link(path, tmp_path / "link")
    run([PMTOP, "-j", "-n3", "-d", 0.05, "-p", os.getpid(), "-o", path])
    text = (tmp_path / "link").read_text()
    assert len(lines_of(text)) == len(text.splitlines()) == 3
    run([PMTOP, "stat", "-o", out, "true"])
    assert out.read_text().startswith("# started on") and "earlier" not in out.read_text()


def test_an_empty_result_replaces_it_too(out, home):
    pmtop("-n2", "-d", 0.1, "-p", os.getpid(), "-w", home / "r")
    run([PMTOP, "-r", home / "r", "--from", "40%", "--to", "60%", "-o", out])
    assert out.read_text() == ""


def test_a_log_behind_a_descriptor_is_added_to(out):
    with out.open("a") as log:
        run([PMTOP, "stat", "-o", "/dev/stdout", "true"], stdout=log)
    assert out.read_text().startswith(EARLIER + "# started on")


def test_a_failed_run_adds_nothing_to_a_recording(home):
    pmtop("-w", home / "r", "--", "true")
    before = (home / "r").read_bytes()
    run([PMTOP, "-j", "--append", "-w", home / "r", "--", home / "missing"], status=127)
    assert (home / "r").read_bytes() == before
