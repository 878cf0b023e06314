"""Stacks and flame graphs on Linux's x86 PMU drivers."""
from support.sampling import check_known_stacks, folded
from support.terminal import Terminal
from support.x86 import Guest, lab_command


def test_stacks_are_unwound_from_samples_of_cycles():
    guest = Guest("sapphirerapids", """
        stacks >/dev/null & sleep 0.2
        pmtop --profile --format folded -e cycles -n5 -p $! 2>/dev/null""")
    check_known_stacks(folded(guest.sections[0]))


def colour_of(terminal, name):
    for y, line in enumerate(terminal.lines[:-3]):
        if y > 1 and name in line:
            return terminal.screen.buffer[y][line.index(name)].fg
    return None


def test_tasks_with_different_ipc_get_different_colours():
    script = "compute 10000 & memory 10000 & exec pmtop --by user -e cycles,instructions"
    with Terminal(*lab_command("sapphirerapids", script), TERM="screen") as terminal:
        terminal.wait("IPC", timeout=200)
        terminal.wait(" ran, ", timeout=200)
        terminal.send("p").wait(" samples", timeout=200)
        terminal.send("fc").wait("Colour: ipc", timeout=200)
        terminal.wait(lambda: (colour_of(terminal, "compute"), colour_of(terminal, "memory"))
                      == ("green", "red"), timeout=200)
        assert terminal.send("q").finish() == 0
