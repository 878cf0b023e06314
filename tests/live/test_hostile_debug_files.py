"""Neither a debug file nor the caller of the fetcher gets more work or rights than it should."""
import os
import re
import shutil
import struct

import pytest

from support.common import AS_USER, PMTOP, SANITIZED, needs_private, needs_root, run
from support.debuginfod import needs_debuginfod
from support.frames import frames_at
from support.sampling import needs_libdw

SHF_COMPRESSED, ELFCOMPRESS_ZSTD = 0x800, 2
ZSTD_HEADER = bytes.fromhex("28b52ffd0000")


@needs_libdw
@needs_private
def test_a_zstd_section_of_endless_empty_blocks_is_refused(home):
    program, hole = home / "p", 1 << 36
    run(["gcc", "-g", "-xc", "-", "-o", program], input="int main(void) { return 0; }")
    index = int(re.search(r"(\d+)\] \.debug_info", run(["readelf", "-SW", program]).stdout)[1])
    image = bytearray(program.read_bytes())
    (sections,) = struct.unpack_from("Q", image, 40)
    struct.pack_into("4Q", image, sections + 64 * index + 8, SHF_COMPRESSED, 0, len(image), hole)
    program.write_bytes(image + struct.pack("IIQQ", ELFCOMPRESS_ZSTD, 0, 1000, 1) + ZSTD_HEADER)
    os.truncate(program, len(image) + hole)
    assert frames_at(program, [0x1000]) == (
        {0x1000: []}, [f"{program} was not read: over the limit of size"])


@needs_debuginfod
@needs_root
@pytest.mark.skipif(SANITIZED, reason="the leak checker can't trace such a program")
def test_a_setuid_fetcher_makes_no_cache(home):
    shutil.copy(PMTOP, home)
    for mode, makes_cache in (0o4755, False), (0o755, True):
        (home / "pmtop").chmod(mode)
        run([*AS_USER, "env", "-i", f"DEBUGINFOD_CACHE_PATH={home}/fetched", "/bin/bash", "-c",
             f"exec -a pmtop-fetch {home}/pmtop abcd"], input="")
        assert (home / "fetched").exists() == makes_cache
