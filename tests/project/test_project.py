"""The completions and the layers keep up with the code."""
import graphlib
import os
import re

import pytest

from support.common import PUBLIC, SOURCE, need
from support.terminal import Terminal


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
