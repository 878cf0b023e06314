"""Files are written through a symbolic link only where the kernel would follow it."""
import pytest

from support.common import PMTOP, mounted, needs_root, run
from support.terminal import Terminal

EXPORT = ["-S", "sched", "-n1", "-d", 0.05, "--format", "prometheus", "-o"]
PRECIOUS = "# precious\n"


@pytest.fixture
def target(home):
    (home / "secret").mkdir()
    (home / "secret/file").write_text(PRECIOUS)
    return home / "secret/file"


@pytest.fixture
def refusing(home, target):
    """A command prefix that makes shared/file and shared/folder links that the kernel refuses."""
    (home / "shared").mkdir()
    return mounted(f"mount -t tmpfs -o nosymfollow none {home}/shared; "
                   f"ln -s {target} {home}/shared/file; ln -s {target.parent} {home}/shared/folder")


@needs_root
@pytest.mark.parametrize("path", ["shared/file", "shared/folder/file", "shared/folder/new"])
def test_the_exporter_leaves_a_refused_link_alone(home, target, refusing, path):
    assert "symbolic links" in run([*refusing, PMTOP, *EXPORT, home / path], status=1).stderr
    assert [file.read_text() for file in target.parent.iterdir()] == [PRECIOUS]


@needs_root
def test_saving_leaves_a_refused_link_alone(home, target):
    """The link appears after the configuration was read."""
    (home / "shared").mkdir()
    with Terminal(*mounted(f"mount -t tmpfs -o nosymfollow none {home}/shared"), PMTOP,
                  "--config", home / "shared/file", width=200) as terminal:
        terminal.wait("COMMAND")
        run(["nsenter", "--mount", "--target", terminal.process.pid,
             "ln", "-s", target, home / "shared/file"])
        terminal.send("W").wait("Not saved")
    assert target.read_text() == PRECIOUS


def test_an_allowed_link_stays_a_link(home, target):
    (home / "link").symlink_to("secret/file")
    target.chmod(0o640)
    run([PMTOP, *EXPORT, home / "link"])
    assert (home / "link").is_symlink() and target.read_text().startswith("# HELP")
    assert target.stat().st_mode & 0o777 == 0o640
