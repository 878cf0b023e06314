"""Which names a user's metric may have, and the templates that a user's file may name."""
import pytest

from support.scripted import Kernel


@pytest.fixture
def kernel(tmp_path):
    return Kernel(tmp_path).task(10, rates={"cycles": 2e9, "instructions": 1e9})


@pytest.mark.parametrize("name, heading", [("rss", "RSS"), ("threads", "THR"), ("state", "S")])
def test_a_metric_takes_the_place_of_the_column_of_its_name(kernel, name, heading):
    def table(*flags):
        lines = kernel.run("-n1", "-e", "cycles", *flags).stdout.splitlines()
        return [line.split() for line in lines if "COMMAND" in line or "root" in line]

    headings, _ = table()
    replaced, row = table("-m", f"{name} = 77")
    assert len(replaced) == len(headings) and row[headings.index(heading)] != "77.00"
    assert row[-3] == "77.00"


@pytest.mark.parametrize("name", ["cpu", "CPU_percent", "seconds", "cpu_seconds", "cycles"])
def test_a_name_that_would_have_two_meanings_is_refused(kernel, name):
    done = kernel.run("-n1", "-e", "cycles", "-m", f"{name} = 1", status=2)
    assert "choose another name" in done.stderr


@pytest.mark.parametrize("template", ["hidden-ipc", "hidden-stalls"])
def test_a_template_that_no_built_in_set_uses_still_loads(kernel, tmp_path, template):
    (tmp_path / "c").write_text(f"[set mine]\nevents = cycles\nuse = {template}\nsort = ipc\n")
    (row,) = kernel.json("--config", tmp_path / "c", "-S", "mine")[0]["rows"]
    assert row["metrics"]["ipc"]["value"] == 0.5
