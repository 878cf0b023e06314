"""The stacks of sleeping threads on arm64, where a leaf keeps its return address in a register."""
import pytest

from support.common import lines_of, run
from support.guest import guest, payload, sections
from support.hangs import HANGS_SOURCE, PLACES, assert_at_every_place, line_of
from support.sampling import folded

BUILDS = {"plain": ["-g"], "signed": ["-mbranch-protection=standard", "-fstack-clash-protection"],
          "bare": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]}


@pytest.fixture(scope="module")
def output():
    for name, flags in BUILDS.items():
        run(["aarch64-linux-gnu-gcc", "-D_GNU_SOURCE", "-pthread", "-O2", *flags, "-o",
             payload() / f"hangs-{name}", HANGS_SOURCE])
    return sections(guest(f"""
        for name in {' '.join(BUILDS)}; do
            hangs-$name {' '.join(PLACES)} >/dev/null & sleep 1
            pmtop --profile --off-cpu --format folded -n1 -d 0.1 -p $! 2>/dev/null; section
        done
        su lab -c '/payload/hangs-plain in_member in_sleep >/dev/null & sleep 1
            /payload/pmtop why -j --duration 1 $!'"""))


@pytest.mark.parametrize("build", range(len(BUILDS)), ids=BUILDS)
def test_every_place_is_reached_from_the_root(output, build):
    assert_at_every_place([frames for frames, _ in folded(output[build])])


def test_a_user_gets_the_lock_and_the_lines(output):
    (answer,) = lines_of(output[-1])
    (finding,) = [finding for finding in answer["findings"] if finding["kind"] == "lock"]
    assert finding["object"] == "accounts+0x28" and finding["function"] == "take"
    assert "go_to in_member take pthread_mutex_lock" in " ".join(finding["stack"])
    assert finding["chain"][0]["line"] == line_of("the sleep")
