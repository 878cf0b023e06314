"""Configuration files, and formulas on the command line."""
import pytest

from support.common import write_tree
from support.scripted import Kernel

CLEAN = """[settings]
set = mine
interval = 2
[set mine]
event work = instructions
events = {cycles, work}, page-faults
metric cpi = cycles / work
metric double = 2 * cpi
"""


@pytest.fixture
def kernel(tmp_path):
    return Kernel(tmp_path).task(10, rates={"cycles": 3e9, "instructions": 1e9, "branches": 1e8})


def load(kernel, content, status=0):
    path = kernel.root / "test.conf"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return kernel.run("-j", "-n1", "--config", path, status=status)


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r"),
    lambda text: "\ufeff" + text, lambda text: "\ufeff\ufeff# a = b\n" + text,
    lambda text: text.rstrip(),
    lambda text: text.replace("[set ", "[ SET ").replace("metric", "Metric").replace(
        "set = mine", "Set = MINE"),
    lambda text: text.replace("\n", "  \n\n \t").replace(" = ", "\t=\u00a0 "),
    lambda text: text.replace("interval = 2", 'interval = "2"'),
    lambda text: "; top\n" + text.replace("\n", " # why\n"),
    lambda text: "#" * 5000 + "\n" + text.replace("cycles / work", "cycles" + " " * 5000 + "/work"),
], ids=["CRLF", "CR", "BOM", "two BOMs", "no last newline", "case", "spaces", "quotes", "comments",
        "long lines"])
def test_line_endings_case_spacing_and_comments_change_nothing(kernel, change):
    clean = load(kernel, CLEAN).stdout
    assert '"double":{"value":6.0' in clean and '"seconds":2.0' in clean
    assert load(kernel, change(CLEAN)).stdout == clean


@pytest.mark.parametrize("content, words", [
    ("x = 1", ":1: this key is outside"), ("[settings]\n\nintervall = 1", ":3: [settings] has no"),
    ("[settings]\ninterval = 1,500", ":2: '1,500' is no interval"),
    ("[sets a]", ":1: [sets a] is no"),
    ("[set a]\nevents = cylces", ":2: no event is called 'cylces'; did you mean cycles"),
    ("[set a]\n[set b]\nevents = cs", ":1: set 'a' has no events"), ("[set a", ":1: expected ']'"),
    ("[set a]\nevents cs", ":2: expected KEY = VALUE"), ("[set a]\nuse = b", ":2: no [template b]"),
    ("[set a]\nmetric m = (cs", ":2: expected ')'"), ("[set a]\ncpu = (", ":2: '(' is no pattern"),
    ("[set a]\nmetric m = " + "(" * 100000, ":2: the formula is nested over 64"),
    ("[set a]\nevents = " + ",".join(f"r{i}" for i in range(129)), ":2: a set holds at most 128"),
    ("[set a]\nmetric m0 = cs\n" + "".join(f"metric m{i + 1} = m{i}+m{i}\n" for i in range(50)),
     "over 8192 terms"),
    ("#\n" * 600000, "over 1 MiB"), (CLEAN.encode("utf-16"), "UTF-16"),
], ids=range(16))
def test_a_bad_file_is_refused_with_its_name_and_the_mistake(kernel, content, words):
    message = load(kernel, content, status=2).stderr
    assert "test.conf" in message and words in message


def test_the_default_file_is_found_only_through_an_absolute_path(kernel, home, monkeypatch):
    write_tree(home, {"pmtop/pmtop.conf": CLEAN, "pmtop.conf": CLEAN})
    assert kernel.json()[0]["set"] == "mine"
    assert kernel.json("-d", 1)[0]["seconds"] == 1
    monkeypatch.chdir(home)
    monkeypatch.setenv("XDG_CONFIG_HOME", ".")
    monkeypatch.setenv("HOME", "")
    assert kernel.json()[0]["set"] == "ipc"
    assert "No such file" in kernel.run("--config", "missing", status=1).stderr


def test_a_formulas_events_are_added_and_grouped(tmp_path):
    kernel = Kernel(tmp_path, 2).task(10, rates={"cycles": 4e9, "instructions": 1e9, (0, 4): 1e8})
    (row,) = kernel.json("-e", "cycles", "-m", "bpki = 1000*branches/instructions", "-m",
                         "ghz=cycles/cpu_seconds/1e9", "-s", "bpki")[0]["rows"]
    assert row["metrics"]["bpki"]["value"] == pytest.approx(100)
    assert row["metrics"]["ghz"]["value"] == pytest.approx(4)
    assert set(row["metrics"]["bpki"]["inputs"]) == {"branches", "instructions"}
    assert "at character 10" in kernel.run("-m", "x=cycles+*2", status=2).stderr


def test_an_alias_in_a_formula_reuses_the_event_already_in_the_set(kernel):
    (row,) = kernel.json("-e", "cycles", "-m", "x=cpu-cycles/1e9")[0]["rows"]
    assert list(row["events"]) == ["cycles"] and row["metrics"]["x"]["value"] == 3


def test_doctor_names_the_watchdog(kernel):
    write_tree(kernel.root, {"proc/sys/kernel/nmi_watchdog": 1})
    assert "run: sysctl kernel.nmi_watchdog=0" in kernel.run("doctor").stdout


def test_a_constant_in_a_formula_is_no_comment(tmp_path):
    (tmp_path / "conf").write_text("[set mine]\nevents = cycles\n"
                                   "metric x = 3 * #num_cpus_online #num_cpus, once\n")
    (interval,) = Kernel(tmp_path).task(10).json("--config", tmp_path / "conf", "-S", "mine")
    assert interval["rows"][0]["metrics"]["x"]["value"] == 6


def test_an_event_with_a_colon_can_be_labelled(kernel, home):
    (home / "c").write_text("[set a]\nevents = cycles:u\nlabel cycles:u = MINE\n")
    assert " MINE" in kernel.run("-n1", "-S", "a", "--config", home / "c").stdout
    assert "expected KEY = VALUE" in load(kernel, "[set a]\nevents: cpu/a=1/", status=2).stderr


def test_a_set_without_metrics_is_refused_after_one_with_some(kernel, home):
    (home / "c").write_text("[set bare]\nevents = cycles\n")
    assert "set bare has no metrics" in kernel.run(
        "-n1", "-M", "slice_us,bare", "--config", home / "c", status=2).stderr


@pytest.mark.parametrize("words", [["list", "sets"], ["explain", "cycles"], ["doctor"]])
def test_a_subcommand_refuses_a_flag_that_it_has_no_use_for(kernel, home, words):
    plain, flagged = kernel.run(*words), kernel.run(*words, "-o", home / "out", status=2)
    assert plain.stderr == "" and "has no use for --output" in flagged.stderr
    assert plain.stdout and not flagged.stdout


def test_sort_outranks_a_saved_tree(home):
    kernel = Kernel(home).task(10, share=0.1).task(11, share=0.9).fact("parent", 11, 10)
    (home / "c").write_text("[settings]\ntree = yes\n")
    assert [[row["pid"] for row in kernel.json("--config", home / "c", *flags)[0]["rows"]]
            for flags in ([], ["-s", "cpu"])] == [[10, 11], [11, 10]]
