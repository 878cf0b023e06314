"""--duration ends whatever -n does."""
import pytest

from support.common import lines_of
from support.scripted import Kernel


@pytest.fixture
def kernel(home):
    return Kernel(home).task(10, "cc", {"cycles": 3000, "instructions": 6000})


def seconds(done):
    return [round(line["seconds"], 3) for line in lines_of(done.stdout)]


@pytest.mark.parametrize("duration, intervals", [
    ("3", [1, 1, 1]), ("2.5", [1, 1, 0.5]), ("2,5", [1, 1, 0.5]), ("250ms", [0.25]),
    ("2.02", [1, 1.02]), (" 0.05m ", [1, 1, 1])])
def test_the_last_interval_ends_with_the_duration(kernel, duration, intervals):
    assert seconds(kernel.run("-j", "-d", 1, "--duration", duration)) == intervals


def test_whichever_limit_comes_first_ends_the_run(kernel):
    assert seconds(kernel.run("-j", "-d", 1, "--duration", 9, "-n", 2)) == [1, 1]
    assert seconds(kernel.run("-j", "-d", 1, "--duration", 1, "-n", 9)) == [1]


def test_a_total_is_of_the_duration(kernel):
    (total,) = lines_of(kernel.run("-j", "-d", 1, "--total", "--duration", 2.5).stdout)
    assert total["rows"][0]["events"]["cycles"]["count"] == 7500


def test_a_replay_and_an_excerpt_take_recorded_time(kernel, home):
    kernel.run("-d", 1, "-n", 9, "-w", home / "all.zst", "-o", "/dev/null")
    assert seconds(kernel.run("-j", "-r", home / "all.zst", "--duration", 3)) == [1] * 3
    kernel.run("-r", home / "all.zst", "--from", "+4.5s", "--duration", 2, "-w", home / "cut.zst")
    assert seconds(kernel.run("-j", "-r", home / "cut.zst")) == [1] * 2


@pytest.mark.parametrize("duration", ["0", "-1", "soon", "1,000", "1e30", ""])
def test_a_bad_duration_is_refused(kernel, duration):
    assert "is no duration" in kernel.run("-b", "--duration", duration, status=2).stderr
