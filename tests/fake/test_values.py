"""Intervals, sizes and lists of PIDs, as people type them."""
import pytest

from support.scripted import Kernel


@pytest.fixture
def kernel(tmp_path):
    return Kernel(tmp_path).task(10).task(11).task(12)


@pytest.mark.parametrize("flag, text, seconds", [
    ("-d", "100ms", 0.1), ("-d", "0.1s", 0.1), ("-d", "0,1", 0.1), ("-d", " 0,250 s ", 0.25),
    ("-d", "2m", 120), ("-d", "1e-1", 0.1), ("-I", "250", 0.25), ("-I", "2s", 2)])
def test_intervals(kernel, flag, text, seconds):
    assert kernel.json(flag, text)[0]["seconds"] == pytest.approx(seconds)


def test_the_configuration_takes_the_same_intervals(kernel, tmp_path):
    (tmp_path / "conf").write_text("[settings]\ninterval = 250ms\n")
    assert kernel.json("--config", tmp_path / "conf")[0]["seconds"] == pytest.approx(0.25)


@pytest.mark.parametrize("text, size", [
    ("100K", 102400), ("100KiB", 102400), ("100 kB", 100000), ("0,1MB", 100000),
    ("0.1mib", 104857), ("100000B", 100000)])
def test_a_file_is_filled_up_to_the_size(kernel, tmp_path, text, size):
    kernel.run("-n", 200, "-w", tmp_path / "r", "--max-size", text, "-o", "/dev/null")
    assert size - 1200 < (tmp_path / "r.1").stat().st_size <= size


@pytest.mark.parametrize("text", ["10 12", "10\n12\n", "12, 10", "10,12,"])
def test_pids_as_pidof_and_pgrep_print_them(kernel, text):
    assert [row["pid"] for row in kernel.json("-p", text)[0]["rows"]] == [10, 12]


@pytest.mark.parametrize("flags, words", [
    (["-I", "1,000"], "separate thousands"), (["-d", "5 weeks"], "no interval"),
    (["-d", "10ms"], "0.05 to 3600"), (["--max-size", "5MM"], "no size"),
    (["--max-size", "1,024K"], "separate thousands"), (["-p", "\n"], "pidof"),
    (["-p", "10", "12"], "quote them")])
def test_refusals(kernel, flags, words):
    assert words in kernel.run(*flags, status=2).stderr
