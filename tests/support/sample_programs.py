"""Compiles the programs in tests/samples."""
import hashlib
import os

from support.common import PUBLIC, SOURCE, need, run


def built(command, name):
    """Where any user can run it. Tests that ask for the same share it."""
    words = command.split()
    need(words[0])
    folder = PUBLIC / hashlib.sha256(f"{command} {name}".encode()).hexdigest()[:12]
    program = folder / name.partition(".")[0]
    if not program.exists():
        folder.mkdir(mode=0o755, exist_ok=True)
        draft = folder / os.urandom(6).hex()
        run([*words, "-o", draft, SOURCE / "tests/samples" / name])
        draft.chmod(0o755)
        try:
            os.link(draft, program)
        except FileExistsError:
            pass
    return program
