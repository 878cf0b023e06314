"""The manual, the completions and the layers keep up with the code."""
import graphlib
import os
import re

import pytest

from support.common import PMTOP, PUBLIC, SOURCE, need, run
from support.terminal import Terminal


def tags(page):
    """The heads of a manual's list items, as written."""
    lines = re.findall(r"^\.It (.*)", (SOURCE / "doc" / page).read_text(), re.M)
    return [line.replace("\\&", "") for line in lines]


def names(kind):
    return re.findall(r"^(\S+)", run([PMTOP, "list", kind]).stdout, re.M)


def test_the_manual_has_every_option():
    options = re.findall(r"^ +(?:-(\w), )?--([\w-]+)", run([PMTOP, "--help"]).stdout, re.M)
    assert len(options) > 30
    for letter, name in options:
        wanted = f"Fl {letter} , Fl -{name}" if letter else f"Fl -{name}"
        assert any(f"{tag} ".startswith(f"{wanted} ") for tag in tags("pmtop.1")), name


def test_the_manual_has_every_option_of_stat():
    section = (SOURCE / "doc/pmtop.1").read_text().split(".Sh PERF STAT")[1].split(".Sh ")[0]
    documented = set(" ".join(re.findall(r"^\.It (.*)", section, re.M)).split())
    options = re.findall(r"^ +(?:-(\w), )?-(-[\w-]+)", run([PMTOP, "stat", "-h"]).stdout, re.M)
    assert len(options) > 20
    assert [name for letter, name in options if not {letter, name} & documented] == ["-help"]


def test_the_manual_has_every_key():
    labels = re.findall(r'\{ [A-Z]+, "([^"]+)", ', (SOURCE / "src/tui/keys.c").read_text())
    settings = re.findall(r"\.key = '(.)'", (SOURCE / "src/settings/setting.c").read_text())
    assert len(labels) > 30 and settings and set(settings) <= {label[0] for label in labels}
    assert not {f"Ic {label}" for label in labels} - set(tags("pmtop.1"))


def test_the_manual_has_every_column_and_set():
    documented = {word for tag in tags("pmtop.1") if tag.startswith("Cm ") for word in tag.split()}
    assert not {*names("columns"), *names("sets")} - documented


def test_the_manual_has_every_configuration_key():
    keys = re.findall(r'\{ "([a-z-]+)", (?:true|false)',
                      (SOURCE / "src/config/set_section.c").read_text())
    keys += re.findall(r'config_key = "(.*?)"', (SOURCE / "src/settings/setting.c").read_text())
    assert len(keys) > 20
    assert not set(keys) - {word for tag in tags("pmtop.conf.5") for word in tag.split()}


def test_the_manuals_are_well_formed():
    need("mandoc")
    assert not run(["mandoc", "-Tlint", "pmtop.1", "pmtop.conf.5"], cwd=SOURCE / "doc").stdout


def test_the_readme_lists_every_page():
    for page in (SOURCE / "doc").iterdir():
        assert f"(doc/{page.name})" in (SOURCE / "README.md").read_text()


def test_includes_run_as_the_architecture_says():
    table = re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$",
                       (SOURCE / "doc/architecture.md").read_text().split("## Threads")[0], re.M)
    allowed = {layer: {layer, *re.findall(r"`(\w+)`", rest)} for layer, rest in table}
    assert set(allowed) == {path.name for path in (SOURCE / "src").iterdir()}
    allowed["app"] = set(allowed)
    for path in [*SOURCE.glob("src/*/*.c"), *SOURCE.glob("include/pmtop/*/*.h")]:
        text = path.read_text()
        assert set(re.findall(r'#include "pmtop/(\w+)/', text)) <= allowed[path.parent.name], path
        assert "curses.h" not in text or path.parent.name == "tui"


def test_no_modules_include_each_other():
    """A module is a header with its source file."""
    includes = {}
    for path in [*SOURCE.glob("src/*/*.c"), *SOURCE.glob("include/pmtop/*/*.h")]:
        module = f"{path.parent.name}/{path.stem}"
        includes.setdefault(module, set()).update(
            set(re.findall(r'#include "pmtop/(.*)\.h"', path.read_text())) - {module})
    assert len(includes) > 100
    graphlib.TopologicalSorter(includes).prepare()  # raises an error that names a cycle


@pytest.mark.parametrize("shell, setup", [
    (["bash", "--norc"], f". {SOURCE}/build-aux/pmtop.bash"),
    (["zsh", "-f"], f"fpath+={SOURCE}/build-aux; autoload -U compinit; compinit -uD"),
], ids=["bash", "zsh"])
def test_completion(shell, setup, home):
    need(shell[0])
    with Terminal(*shell, width=200, HOME=str(home),
                  PATH=f"{PUBLIC}:{os.environ['PATH']}") as terminal:
        terminal.send(f"{setup}; echo re''ady\r").wait("ready")
        for typed, whole in [("--rev", "--reverse"), ("-S topd", "-S topdown"),
                             ("-s cover", "-s coverage"), ("--by cg", "--by cgroup"),
                             ("-e cs,minor", "-e cs,minor-faults"), ("list ev", "list events"),
                             ("-M ipc,queued_p", "-M ipc,queued_percent"),
                             ("stat --rep", "stat --repeat"),
                             ("stat -e minor", "stat -e minor-faults")]:
            terminal.send(f"\x15pmtop {typed}\t").wait(f"pmtop {whole}")
