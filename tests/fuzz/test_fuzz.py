"""Runs each libFuzzer target for $FUZZ_SECONDS, from seeds of our own. See `make fuzz`."""
import os
import struct
import subprocess

import pytest

from support.common import BIN, BUILD, SOURCE, run, write_tree
from support.frames import dwarf_seeds
from support.go_tables import MAGIC, go_image
from support.machines import ARM, HYBRID, INTEL
from support.scripted import Kernel


def record(kind, *words, tail=b""):
    body = struct.pack(f"{len(words)}Q", *words) + tail
    return struct.pack("IHH", kind, 2, 8 + len(body)) + body


def seeds(target):
    recording = (SOURCE / "tests/data/version-1.zst").read_bytes()
    return {
        "events": [b"cycles:u,{cs,r01c2}:k,L1-dcache-load-misses", b"cs_etm/@tmc_etr0,cycacc/u",
                   b"cpu/mem-loads,ldlat=0x1f,name='x'/,uncore_imc/cas_count_read/,a:b"],
        "formula": [b'a=1e3*cache-misses/(x:u - "cpu/e=1/")\nb = argmax(a,-seconds,min(1,2))',
                    rb"a=d_ratio(cpu@x\,y\=1@u,z%3) if #smt_on>0|has_event(x)^y<=2&1 else NaN"],
        "tables": [b'[{"EventName":"A.B","EventCode":"0x1","UMask":"2","MSRIndex":"0x1a6"},'
                   b'{"MetricName":"m","MetricExpr":"n/cycles","MetricThreshold":"m>1&n<2",'
                   b'"ScaleUnit":"100%","MetricGroup":"n_group;G","Unit":"cpu_atom"},'
                   b'{"MetricName":"n","MetricExpr":"duration_time*topdown\\\\-fetch\\\\-lat"}]',
                   b'{"Metrics":[{"MetricName":"M","LegacyName":"l","Formula":"a/b","Level":2,'
                   b'"ParentCategory":"P","LocateWith":"E_PS","Events":[{"Name":"E:c1:SUP",'
                   b'"Alias":"a"}],"Constants":[{"Name":"SOCKET_COUNT","Alias":"b"}],"Threshold":'
                   b'{"Formula":"a>1","ThresholdMetrics":[{"Alias":"a","Value":"l"}]}}]}'],
        "config": [b"[settings]\r\nby = user ; x\r\nidle=no\n[set a]\nevents={a,b}\nsort=a",
                   *(SOURCE / "src/events/topdown.ini").read_bytes().split(b"# Ice")[:1],
                   (SOURCE / "src/events/labels.ini").read_bytes()],
        "recording": [recording, *subprocess.run(["zstd", "-d"], input=recording, check=True,
                                                 stdout=subprocess.PIPE).stdout.splitlines()],
        "ring": [record(9, 1, 2, 3, 4, 5) + record(7, 9 << 32 | 5, 6, 7, 0, 0, 0)
                 + record(10, 9, 4096, 4096, 0, 0, 7, 0, 0, tail=b"/bin/x\0\0" + bytes(24))],
        "gopclntab": [go_image(version, 0x10000, word) for version in MAGIC for word in (4, 8)],
        "mapfile": [b"1000 10 hot\n1004 4 inner\nffc 6 over\nffff0 T start\t[module]\n",
                    b"1000-2000 r-xp 00001000 fe:00 77 /bin/x (deleted)\n"],
        "unwind": [struct.pack("200Q", *[1 << 63] * 8, *(
            1 << 62 | file << 32 | offset * 7919 for offset in range(192))) for file in range(16)],
    }[target]


@pytest.mark.parametrize("target", ["events", "formula", "config", "recording", "ring", "mapfile",
                                    "unwind", "tables", "gopclntab", "dwarf"])
def test_fuzz(tmp_path, target):
    kernel = Kernel(tmp_path, pmus={**INTEL, **HYBRID, **ARM})
    write_tree(tmp_path, {"script": "\n".join(kernel.lines)})
    (tmp_path / "corpus").mkdir()
    for number, seed in enumerate(dwarf_seeds(tmp_path) if target == "dwarf" else seeds(target)):
        (tmp_path / "corpus" / str(number)).write_bytes(seed)
    seconds = int(os.environ.get("FUZZ_SECONDS", 3))
    done = run([BIN / f"fuzz-{target}", tmp_path / "corpus", f"-max_total_time={seconds}",
                "-timeout=60", "-seed=1", f"-artifact_prefix={BUILD}/{target}-"],
               timeout=seconds + 200, env={**os.environ, "PMTOP_SCRIPT": str(tmp_path / "script")})
    print(done.stderr.splitlines()[-1])
    assert " runs in " in done.stderr
