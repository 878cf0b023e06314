"""The scripted kernel is all that pmtop-scripted sees of tasks."""
import os
import re

import pytest

from support.common import BIN, SANITIZED, need, run
from support.scripted import Kernel


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer can't run under strace")
@pytest.mark.parametrize("uid", [0, 1000])
@pytest.mark.parametrize("words", ["-b -n2 -S wait", "-b -n2 -S io --syscalls -p 1", "why 1"])
def test_no_real_task_is_looked_at(tmp_path, uid, words):
    need("strace")
    kernel = Kernel(tmp_path, uid=uid)
    for pid in range(1, 300):
        kernel.task(pid, uid=uid)
    trace = run(["strace", "-fe", "%file,bpf,perf_event_open,process_vm_readv",
                 BIN / "pmtop-scripted", *words.split()],
                env={**os.environ, "PMTOP_SCRIPT": kernel.write()}).stderr
    assert f'"{kernel.root}/proc/' in trace
    assert not re.findall(r'.*(?:"/proc/\d|\b(?:bpf|perf_event_open|process_vm_readv)\().*', trace)
