"""pmtop why on older kernels, and with Arm's counters."""
import pytest

from support.common import lines_of
from support.guest import guest
from support.wakeups import linked_by

SCRIPT = """
watch_it() { sleep 0.1; pmtop why -j --duration 2 "$1"; }
ip link set lo up
wakeups datagram >/dev/null & watch_it $!; kill $!
spinner; spinner=$!; watch_it $spinner
wakeups timer >/dev/null & watch_it $!
"""


@pytest.mark.parametrize("kernel", ["5.10", "6.12"])
def test_it_names_wakers_and_counts_ipc(kernel):
    sent, running, timed = lines_of(guest(SCRIPT, kernel=kernel))
    assert {step["command"] for step in linked_by(sent, "waker")} == {"waker"}
    assert running["findings"][0]["metrics"]["ipc"]["value"] == pytest.approx(0.5, rel=0.01)
    assert linked_by(timed, "holder") and not linked_by(timed, "waker")
    assert "BPF" not in str(timed["notes"])
