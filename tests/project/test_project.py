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
    settings = re.findall(r"\.key = '(.)'", (SOURCE / "src/model/setting.c").read_text())
    assert len(labels) > 30 and settings and set(settings) <= {label[0] for label in labels}
    assert not {f"Ic {label}" for label in labels} - set(tags("pmtop.1"))


def test_the_manual_has_every_column_and_set():
    documented = {word for tag in tags("pmtop.1") if tag.startswith("Cm ") for word in tag.split()}
    assert not {*names("columns"), *names("sets")} - documented


def test_the_manual_has_every_configuration_key():
    keys = re.findall(r'\{ "([a-z-]+)", (?:true|false)',
                      (SOURCE / "src/commands/config/set_section.c").read_text())
    keys += re.findall(r'config_key = "(.*?)"', (SOURCE / "src/model/setting.c").read_text())
    assert len(keys) > 20
    assert not set(keys) - {word for tag in tags("pmtop.conf.5") for word in tag.split()}


def test_the_manuals_are_well_formed():
    need("mandoc")
    assert not run(["mandoc", "-Tlint", "pmtop.1", "pmtop.conf.5"], cwd=SOURCE / "doc").stdout


def test_the_readme_lists_every_page():
    for page in (SOURCE / "doc").iterdir():
        assert f"(doc/{page.name})" in (SOURCE / "README.md").read_text()


def includes():
    """The project's headers that each file includes. All are named from src/ or include/pmtop/."""
    return {(path.relative_to(top).as_posix(), top.name == "pmtop"):
            set(re.findall(r'#include "(?:pmtop/)?(\w+/.*)"', path.read_text()))
            for top in (SOURCE / "src", SOURCE / "include/pmtop") for path in top.rglob("*.[ch]")}


def test_includes_run_as_the_architecture_says():
    table = re.findall(r"^\| `([\w/]+)` \|[^|]*\|([^|]*)\|$",
                       (SOURCE / "doc/architecture.md").read_text().split("## Threads")[0], re.M)
    allowed = {folder: {folder, *re.findall(r"`([\w/]+)`", rest)} for folder, rest in table}
    assert {folder.split("/")[0] for folder in allowed} == {
        path.name for path in (SOURCE / "src").iterdir()}
    allowed["commands"] = set(allowed)

    def folder_of(name):
        return max((folder for folder in allowed if name.startswith(f"{folder}/")), key=len)

    for (name, _), headers in includes().items():
        assert set(map(folder_of, headers)) <= allowed[folder_of(name)], name


def test_only_the_screen_sees_curses():
    users = [path for path in [*SOURCE.glob("src/**/*.[ch]"), *SOURCE.glob("include/**/*.h")]
             if "curses.h" in path.read_text()]
    assert users and all("tui" in path.parts for path in users)


def test_a_header_is_public_only_if_another_folder_needs_it():
    files = includes()
    public = {name for name, is_public in files if is_public}
    needed = {header for (name, is_public), headers in files.items() for header in headers
              if is_public or header.split("/")[0] != name.split("/")[0]}
    assert public == needed


def test_no_modules_include_each_other():
    """A module is a header with its source file."""
    modules = {}
    for (name, _), headers in includes().items():
        modules.setdefault(name[:-2], set()).update({name[:-2] for name in headers} - {name[:-2]})
    assert len(modules) > 100
    graphlib.TopologicalSorter(modules).prepare()  # raises an error that names a cycle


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
