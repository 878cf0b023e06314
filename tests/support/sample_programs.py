"""Compiles the programs in tests/samples, and finds their lines."""
import hashlib
import os
import shlex

from support.common import PUBLIC, SOURCE, need, run

SAMPLES = SOURCE / "tests/samples"
GO_ENVIRONMENT = {"GOCACHE": str(PUBLIC / "go-cache"), "GO111MODULE": "off", "GOPROXY": "off",
                  "GOFLAGS": "", "CGO_ENABLED": "1", "CGO_CFLAGS": "-O2 -fno-omit-frame-pointer"}


def line_of(name, text):
    """The number of the first line that has the text."""
    lines = (SAMPLES / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def built(command, name):
    """Where any user can run it. Tests that ask for the same share it."""
    words = shlex.split(command)
    need(words[0])
    folder = PUBLIC / hashlib.sha256(f"{command} {name}".encode()).hexdigest()[:12]
    program = folder / name.partition(".")[0]
    if not program.exists():
        folder.mkdir(mode=0o755, exist_ok=True)
        draft = folder / os.urandom(6).hex() / program.name  # rustc names the crate after it
        draft.parent.mkdir()
        run([*words, "-o", draft, SAMPLES / name], env={**os.environ, **GO_ENVIRONMENT})
        draft.chmod(0o755)
        try:
            os.link(draft, program)
        except FileExistsError:
            pass
    return program
