"""The workload `hangs` in each of its builds, and what gdb says of sleeping threads."""
import re

import pytest

from support.common import PUBLIC, SOURCE, lines_of, need, run
from support.why import until_asleep

HANGS = PUBLIC / "hangs"
HANGS_SOURCE = SOURCE / "tests/workloads/hangs.c"
WITH_FRAME_POINTERS = "-fno-omit-frame-pointer -fstack-clash-protection"

# The functions of each place, from below go_to to the last that is the program's own.
PLACES = {"in_read": ["in_read", "await_byte"], "in_poll": ["in_poll"],
          "in_member": ["in_member", "take"], "in_library": ["in_library"],
          "in_condition": ["in_condition"],
          "in_depth": ["in_depth", *["descend"] * 101, "await_byte"],
          "in_large_frame": ["in_large_frame"], "in_aligned_frame": ["in_aligned_frame"],
          "in_switch": ["in_switch"], "over_old_frames": ["over_old_frames", "with_room"],
          "in_callback": ["in_callback", "compare", "await_byte"],
          "in_handler": ["in_handler", "handle"], "in_sleep": ["in_sleep"]}
OWN_FUNCTIONS = {"main", "go_to", *re.findall(r"^FRAME static \w+ (\w+)", HANGS_SOURCE.read_text(),
                                              re.M)}

PRINT_STACKS = """import json
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, frames = gdb.newest_frame(), []
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            frames.insert(0, (frame.name(), frame.find_sal().line))
        frame = frame.older()
    stacks[thread.ptid[1]] = frames
print(json.dumps(stacks))"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def build_hangs(folder, command):
    """`command` is a compiler with its flags, or None for the build that make has made."""
    if not command:
        return HANGS
    compiler, *flags = command.split()
    need(compiler)
    run([compiler, "-D_GNU_SOURCE", "-pthread", "-O2", "-g", *flags, "-o", folder / "hangs",
         HANGS_SOURCE])
    return folder / "hangs"


def start_hanging(spawn, *command):
    work = spawn(*command, ready=True)
    until_asleep(work.pid)
    return work


def line_of(comment):
    (number,) = [number for number, line in enumerate(HANGS_SOURCE.read_text().splitlines(), 1)
                 if line.endswith(f"/* {comment} */")]
    return number


def own_part(frames):
    return [name for name in frames if name in OWN_FUNCTIONS]


def assert_at_every_place(stacks):
    """For `hangs` with all of PLACES."""
    assert not [frames for frames in stacks if "[cut]" in frames], stacks
    expected = [["main"] * (place == "in_sleep") + ["go_to", *functions]
                for place, functions in PLACES.items()]
    assert sorted(map(own_part, stacks)) == sorted(expected), stacks


def gdb_stacks(pid):
    """The names and lines of each thread's frames, root first. It stops the process for a moment.
    It reads no debug files, which is slow, so some of the C library's frames have no names."""
    need("gdb")
    settings = ["auto-load off", "debuginfod enabled off", "debug-file-directory /nonexistent",
                "backtrace past-main on", "backtrace past-entry on"]
    output = run(["gdb", "-nx", "-batch", *(f"-iex=set {setting}" for setting in settings), "-p",
                  pid, "-ex", f"python exec({PRINT_STACKS!r})"]).stdout
    (stacks,) = lines_of(output)
    return {int(tid): frames for tid, frames in stacks.items()}


def plain_name(name):
    """Without what tells one alias of a function from another, and without its parameters."""
    return re.sub(r"^(_|GI_|libc_|new_)+|_impl$|64$|[(@.].*", "", name).replace("::_", "::")


def is_unnamed(name):
    return name.startswith("[") or "+0x" in name


def agree(ours, theirs):
    """Whether both have the same frames, with the same names where both have a name."""
    return len(ours) == len(theirs) and all(
        not their or is_unnamed(our) or plain_name(our) == plain_name(their)
        for our, (their, _) in zip(ours, theirs))
