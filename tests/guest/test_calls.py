"""The program of --syscalls and of the io set's files, with arm64's numbers and registers."""
import pytest

from support.calls import named
from support.common import lines_of
from support.guest import KERNELS, guest, sections


@pytest.mark.parametrize("kernel", KERNELS)
def test_calls_and_files_are_counted_and_named(kernel):
    launched, waiting = map(lines_of, sections(guest("""
        pmtop -j -S io --syscalls -d 60 -- dd if=/dev/zero of=/payload/out bs=10 count=77; section
        sleep 100 & sleep 0.1; pmtop -j --syscalls -n1 -d 0.2 -p $!""", kernel=kernel)))
    summary = launched[-1]
    calls, files = named(summary), named(summary, "files")
    assert summary["syscalls_accuracy"] == {"status": "ok", "source": "bpf"}
    assert calls["execve"]["calls"] == 1 and calls["openat"]["calls"] >= 2
    assert calls["write"]["calls"] - files["/payload/out"]["calls"] in (0, 1, 2)
    assert (files["/dev/zero"]["calls"], files["/dev/zero"]["read_bytes"]) == (77, 770)
    assert files["/payload/out"]["written_bytes"] == 770
    (sleep,) = waiting[0]["rows"][0]["syscalls"]
    assert sleep["name"].endswith("nanosleep") and sleep["calls"] == 0
    assert sleep["seconds"] == pytest.approx(waiting[0]["seconds"], rel=0.1)
