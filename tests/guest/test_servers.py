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


def test_the_unit_counts_under_systemd():
    unit = (SOURCE / "build-aux/pmtop.service.in").read_text()
    (payload() / "pmtop.service").write_text(unit.replace("@bindir@", "/payload"))
    status, metrics = sections(guest("""
        cp pmtop.service /etc/systemd/system
        systemctl daemon-reload
        systemctl start pmtop
        sleep 5; known-loop 100000000; sleep 15
        grep -E '^(Uid|CapEff|Seccomp):' /proc/$(systemctl show -P MainPID pmtop)/status; section
        cat /run/pmtop/pmtop.prom""", "--systemd", "--paranoid", 2))
    assert re.match(r"Uid:\s+6\d{4}\s.*\nCapEff:\s+[0c]+\nSeccomp:\s+2", status)
    print(metrics)
    (line,) = [line for line in metrics.splitlines()
               if "lab.service" in line and 'event="instructions"' in line and "total{" in line]
    assert float(line.split()[-1]) == pytest.approx(1e8, rel=0.2)
