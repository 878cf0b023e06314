"""What older and managed servers have: Linux 5.10, and systemd."""
import re

import pytest

from support.common import SOURCE, counts, lines_of
from support.guest import guest, payload, sections

EVENT = "instructions:u"


def test_linux_5_10_counts_the_whole_machine_and_its_waits():
    release, counted, waits = sections(guest(f"""
        uname -r; section
        pmtop -a -j -e {EVENT} --by command -d 60 -- work spawn 10 ./known-loop 5000000; section
        spinner; spinner; pmtop -a -j -n1 -d 0.5 -S wait -p $!""", kernel="5.10"))
    (row,) = [row for row in lines_of(counted)[0]["rows"] if row["command"] == "known-loop"]
    assert release.startswith("5.10.") and row["tasks"] == 10
    assert counts([row], EVENT) == pytest.approx(5e7, rel=0.01)
    assert "mostly behind" in lines_of(waits)[0]["rows"][0]["cause"]


@pytest.mark.parametrize("who", [[], ["--user", "--paranoid", 2]], ids=["root", "user"])
def test_linux_5_10_profiles_the_threads_that_start_later(who):
    """They inherit no events there. Root samples the CPUs instead, and so misses none of them."""
    (profile,) = lines_of(guest("""
        work later 1 >/dev/null & work=$!
        (sleep 1; kill -USR1 $work) &
        pmtop --profile -j -e cpu-clock -n4 -p $work""", *who, kernel="5.10"))
    sampled = profile["events"]["cpu-clock"]["samples"] / profile["frequency"]
    assert sampled > 1
    assert sampled + profile.get("unsampled_cpu_seconds", 0) == pytest.approx(
        profile["cpu_seconds"], rel=0.05)
    assert any("found only after they started" in note for note in profile["notes"]) == bool(who)


@pytest.mark.parametrize("kernel", ["5.10", "6.1"])
def test_the_unit_counts_under_systemd(kernel):
    unit = (SOURCE / "build-aux/pmtop.service.in").read_text()
    (payload() / "pmtop.service").write_text(unit.replace("@bindir@", "/payload"))
    status, metrics = sections(guest("""
        cp pmtop.service /etc/systemd/system
        systemctl daemon-reload
        systemctl start pmtop
        sleep 5; known-loop 100000000; sleep 15
        grep -E '^(Uid|CapEff|Seccomp):' /proc/$(systemctl show -P MainPID pmtop)/status; section
        cat /run/pmtop/pmtop.prom""", "--systemd", "--paranoid", 2, kernel=kernel))
    assert re.match(r"Uid:\s+6\d{4}\s.*\nCapEff:\s+[0c]+\nSeccomp:\s+2", status)
    (line,) = [line for line in metrics.splitlines()
               if "lab.service" in line and 'event="instructions"' in line and "total{" in line]
    assert float(line.split()[-1]) == pytest.approx(1e8, rel=0.2)
