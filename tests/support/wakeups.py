"""For the tests of what pmtop why learns from BPF."""
import shlex

import pytest

from support.common import OWN_NAMESPACE, PUBLIC, built_with, lines_of, run

WAKEUPS = PUBLIC / "wakeups"

needs_bpf = pytest.mark.skipif(not built_with("BPF"), reason="pmtop was built without libbpf")


def start(spawn, *arguments, prefix=(), **options):
    """Returns the PIDs of the workload and of its waker."""
    work = spawn(*prefix, WAKEUPS, *arguments, ready=True, **options)
    return work.pid, int(work.stdout.readline())


def why_by(command, pid, duration=2):
    (answer,) = lines_of(run([*command, "why", "-j", "--duration", duration, pid]).stdout)
    return answer


def why_in_namespace(command, workload, **options):
    """Runs both in a new PID namespace, from which the caller's other tasks can't be seen."""
    command, workload = (shlex.join(map(str, words)) for words in (command, workload))
    script = f"""{workload} | {{
        read -r _; {command} why -j --duration 2 wakeups; kill $(pidof wakeups); }}"""
    (answer,) = lines_of(run([*OWN_NAMESPACE, "sh", "-c", script], **options).stdout)
    return answer


def linked_by(answer, link):
    """The steps of all chains that rest on this kind of evidence."""
    return [step for finding in answer["findings"] for step in finding.get("chain", [])
            if step["link"] == link]


def notes_of(answer):
    return " ".join(answer.get("notes", []))
