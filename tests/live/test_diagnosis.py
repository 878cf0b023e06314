"""Tracepoints, and what doctor says in situations that a namespace can set up."""
import glob
import re

import pytest

from support.common import (AS_USER, CROWD, PMTOP, WORK, mounted, need, needs_paranoid_2,
                            needs_root, pmtop, run)

pytestmark = needs_root
TRACEFS = mounted("mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing")


def complaints(*prefix, flags=()):
    text = run([*prefix, PMTOP, "doctor", *flags]).stdout
    return dict(re.findall(r"^NO  (.+?) {2,}(.*(?:\n +fix.*)?)", text, re.M))


def test_system_calls_are_counted_exactly():
    event = "syscalls:sys_enter_getppid"
    summary = pmtop("-e", event, "--", WORK, "calls", 12345, prefix=TRACEFS)[-1]
    assert summary["events"][event]["count"] == 12345
    assert f"did you mean {event}" in run(
        [*TRACEFS, PMTOP, "explain", "syscalls:sys_enter_getpppid"], status=2).stderr


def test_root_gets_at_tracepoints_without_a_mount_and_leaves_none():
    event = "syscalls:sys_enter_getppid"
    hidden = mounted("mount -t tmpfs none /sys/kernel")
    summary = pmtop("-e", "syscalls:*ter_getppid", "--", WORK, "calls", 321, prefix=hidden)[-1]
    assert summary["events"][event]["count"] == 321
    assert pmtop("explain", event, prefix=hidden)[0]["status"] == "ok"
    assert re.match(f"{event} +ok ", run([*hidden, PMTOP, "list", "events", event]).stdout)
    assert "tracepoints" not in complaints(*hidden)
    look = "cat /proc/self/mountinfo; ls /proc/self/fd; echo end"
    before, during, _ = run([*hidden, "sh", "-c", f"{look}; {PMTOP} stat -e {event} sh -c '{look}'"]
                            ).stdout.split("end\n")
    assert during == before


def test_a_missing_or_unreadable_tracefs_is_explained():
    hidden = mounted("mount -t tmpfs none /sys/kernel")
    explain = [PMTOP, "explain", "sched:sched_switch"]
    assert "run: mount -t tracefs" in run(
        [*hidden, "setpriv", "--bounding-set=-sys_admin", *explain]).stdout
    assert "run: sudo pmtop" in run([*hidden, *AS_USER, *explain]).stdout
    assert "only root may read tracefs" in complaints(*TRACEFS, *AS_USER)["tracepoints"]


def test_root_has_no_complaint_about_permission():
    assert not {"perf_event", "kernel mode", "other users", "/proc", "tracepoints",
                "locked memory"} & set(complaints(*TRACEFS))


def test_doctor_reports_a_missing_pmu():
    if glob.glob("/sys/bus/event_source/devices/cpu*") + glob.glob("/sys/devices/armv*"):
        pytest.skip("this machine has a PMU")
    assert "no PMU" in complaints()["hardware events"]


def test_doctor_reports_a_seccomp_filter():
    assert "--cap-add PERFMON" in complaints(WORK, "confine")["perf_event"]


@needs_paranoid_2
def test_doctor_reports_a_missing_capability():
    assert "CAP_PERFMON" in complaints("setpriv", "--bounding-set=-all")["kernel mode"]
    assert "setcap cap_perfmon" in complaints(*AS_USER)["other users"]
    granted = complaints(*AS_USER, "--inh-caps=+perfmon", "--ambient-caps=+perfmon")
    assert not {"kernel mode", "other users"} & set(granted)


@needs_paranoid_2
def test_doctor_reports_another_users_task(spawn):
    work = spawn(WORK, "burst", ready=True)
    found = complaints(*AS_USER, flags=["-p", work.pid])[f"process {work.pid}"]
    assert "another user's task" in found and f"sudo pmtop -p {work.pid}" in found


def test_doctor_reports_hidepid():
    hiding = [*mounted("mount -t proc -o hidepid=2 proc /proc"), *AS_USER]
    assert "remount,hidepid=0" in complaints(*hiding)["/proc"]
    assert "hidepid" in run([*hiding, PMTOP, "-p", 1], status=1).stderr


def test_doctor_reports_a_low_descriptor_limit(spawn):
    spawn(CROWD, 20, 5, 0, ready=True)
    assert "--nofile=" in complaints("prlimit", "--nofile=300:300")["descriptors"]


WRITE = "syscalls:sys_enter_write"
WRITES = ["--", "sh", "-c", "dd if=/dev/zero of=/dev/null count=30 status=none bs=7; "
          "dd if=/dev/zero of=/dev/null count=11 status=none bs=9"]


def test_a_filter_counts_only_what_it_matches():
    summary = pmtop("-e", WRITE, "--event-filter", "count == 7", "--event", WRITE, "-e", WRITE,
                    "--event-filter", "fd==1 && count>8", *WRITES, prefix=TRACEFS)[-1]
    assert {name: event["count"] for name, event in summary["events"].items()} == {
        WRITE: 41, f"{WRITE}.2": 30, f"{WRITE}.3": 11}


def test_a_filter_can_be_in_a_set(home):
    (home / "conf").write_text(f"[set a]\nevent short = {WRITE} if count < 8\n")
    summary = pmtop("--config", home / "conf", "-S", "a", *WRITES, prefix=TRACEFS)[-1]
    assert summary["events"]["short"]["count"] == 30


def test_a_filter_that_the_kernel_refuses_counts_nothing():
    summary = pmtop("-e", WRITE, "--event-filter", "df==1", *WRITES, prefix=TRACEFS)[-1]
    event = summary["events"][WRITE]
    assert event["count"] is None and "refuses its filter" in event["reason"]


@pytest.mark.parametrize("flags, cause", [
    (["-e", WRITE, "--filter", "fd==1"], "use --event-filter"),
    (["-e", WRITE, "--filter", "(count > 1)"], "use --event-filter"),
    (["--event-filter", "fd==1", "-e", WRITE], "follows its own -e"),
    (["-e", "cs", "--event-filter", "fd==1"], "only a tracepoint")])
def test_a_filter_in_the_wrong_place_is_refused(flags, cause):
    assert cause in run([PMTOP, "-n1", *flags], status=2).stderr


def test_wildcards_terms_and_named_groups_count_as_in_perf(home):
    need("perf")
    events = (f"io{{syscalls:sys_e*_write,{WRITE}v}},syscalls:sys_enter_dup?:u,"
              "major-faults/period=9,name=major/u")
    summary = pmtop("-e", events, *WRITES, prefix=TRACEFS)[-1]
    lines = run([*TRACEFS, "perf", "stat", "-x,", "-e", events, *WRITES]).stderr.splitlines()
    theirs = {line.split(",")[2]: int(line.split(",")[0]) for line in lines if "," in line}
    assert theirs["syscalls:sys_exit_write"] == 41 and len(theirs) == 6
    assert {name.removesuffix(":u"): event["count"] for name, event in summary["events"].items()
            } == {name.removesuffix(":u"): count for name, count in theirs.items()}


@pytest.mark.parametrize("event, cause", [
    ("syscalls:nothing*", "no tracepoint matches"), ("syscalls:*", "narrow it"),
    ("cs/umask=1/", "only terms such as"), ("mem:0x10/3x", "no breakpoint")])
def test_a_wrong_event_is_explained(event, cause):
    assert cause in run([*TRACEFS, PMTOP, "-n1", "-e", event], status=2).stderr


def test_an_ordinary_user_is_told_why_a_wildcard_is_not_counted():
    events = pmtop("-e", "sched:*", "--", "true", prefix=[*TRACEFS, *AS_USER])[-1]["events"]
    assert events["sched:*"]["status"] == "denied"


def test_a_breakpoint_counts_the_writes_to_an_address(home):
    need("cc")
    (home / "a.c").write_text("volatile long n;\nint main(void) { while (n < 321) n = n + 1; }\n")
    run(["cc", "-no-pie", "-o", home / "a", home / "a.c"])
    address = re.search(r"(\w+) B n\n", run(["nm", home / "a"]).stdout)[1]
    event = f"mem:0x{address}/8:w:u"
    found = pmtop("-e", f"{event},cs", "--", home / "a")[-1]["events"][event]
    if found["status"] == "unsupported":
        pytest.skip(found["reason"])
    assert found["count"] == 321
