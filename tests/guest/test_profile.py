"""Sampling on a real PMU driver."""
import pytest

from support.common import lines_of
from support.guest import add_module, guest, guest_json, sections
from support.sampling import (check_known_stacks, folded, perf_samples, sampled_share,
                              samples_by_function, share_of, split_of)


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_a_known_split_of_cycles_agrees_with_perf_report(kernel):
    ours, theirs = sections(guest("""
        pmtop -j --profile -e cycles:u,instructions:u --period 499979 -- work split 20 30; section
        perf record -q -N -e cycles:u -c 499979 work split 20 30; perf report -nq -s sym | cat""",
                                  "--tools", kernel=kernel))
    (profile,) = lines_of(ours)
    share, samples = split_of(samples_by_function(profile, "cycles:u"))
    perf_share, perf_count = split_of(perf_samples(theirs))
    assert share == sampled_share(0.75, samples)
    assert share == sampled_share(perf_share, samples, perf_count)
    assert profile["functions"][0]["metrics"]["ipc"]["value"] == pytest.approx(0.5, rel=0.15)


def test_two_groups_too_big_to_fit_together_both_take_samples():
    events = "{cycles,r01,r02,r03,r04},{r11,r05,r06,r07,r09}"
    (profile,) = guest_json(
        f"pmtop -j --profile -e '{events}' --period 500000 -- known-loop 500000000")
    first, second = profile["events"]["cycles"], profile["events"]["r11"]
    assert first["samples"] == pytest.approx(second["samples"], rel=0.1) and first["samples"] > 500
    assert [first["coverage"], second["coverage"]] == pytest.approx([0.5, 0.5], abs=0.05)


def test_locked_memory_limits_and_throttling_are_handled():
    small, none, throttled = sections(guest("""
        sysctl -qw kernel.perf_event_paranoid=2 kernel.perf_event_mlock_kb=20
        profile='ulimit -l 0; /payload/pmtop -j --profile -- /payload/known-loop'
        su lab -c "$profile"; section
        sysctl -qw kernel.perf_event_mlock_kb=0; su lab -c "$profile" || echo status $?; section
        sysctl -qw kernel.perf_event_max_sample_rate=1000
        pmtop -j --profile -e cycles --period 100000 -- known-loop 600000000"""))
    assert lines_of(small)[0]["events"]["cycles"]["samples"] > 50, "a smaller ring serves"
    assert "perf_event_mlock_kb" in none and "ulimit -l" in none and "status 125" in none
    (profile,) = lines_of(throttled)
    assert profile["throttled"] and profile["period"] > 100000


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_stacks_are_unwound_for_a_user_and_through_the_kernel(kernel):
    known, faults, users_faults = sections(guest("""
        sysctl -qw kernel.perf_event_paranoid=2
        su lab -c '/payload/pmtop --profile --format folded -e cycles:u --period 999983 -- \\
            /payload/stacks 3000' 2>/dev/null
        section
        pmtop --profile --format folded -e cycles -- work touch 20000 2>/dev/null
        section
        su lab -c '/payload/pmtop --profile --format folded -e cycles -- \\
            /payload/work touch 20000' 2>/dev/null""",
                                                 kernel=kernel))
    check_known_stacks(folded(known))
    assert share_of(folded(faults), lambda frames: {"main", "handle_mm_fault"} <= {*frames}) > 0.3
    assert share_of(folded(users_faults), "[unsampled]") > 0.3


def test_a_program_on_overlayfs_is_named_though_its_mapping_has_another_inode():
    add_module("overlay", "6.1")
    inodes, stacks = sections(guest("""
        insmod overlay.ko; mkdir /o; mount -t tmpfs none /o; cd /o; mkdir lower upper work merged
        cp /payload/stacks lower
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged
        touch merged/stacks; merged/stacks >/dev/null & sleep 0.5
        ls -i merged/stacks; awk '/r-xp.*stacks/ { print $5 }' /proc/$!/maps; section
        pmtop --profile --format folded -e cycles -n1 -d 0.5 -p $! 2>/dev/null"""))
    assert inodes.split()[0] != inodes.split()[-1]
    assert share_of(folded(stacks), "leaf") > 0.9
