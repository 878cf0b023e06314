"""Every command goes through the pipeline: from a source, by way of the engine, to a sink."""
import re

from support.common import SOURCE


def files_with(pattern):
    """Those whose code has the pattern, named from src/ or include/pmtop/."""
    return {path.relative_to(top).as_posix()
            for top in (SOURCE / "src", SOURCE / "include/pmtop") for path in top.rglob("*.[ch]")
            if re.search(pattern, re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S))}


def outside(names, *folders):
    assert names, "the pattern is out of date"
    return {name for name in names if not name.startswith(folders)}


def test_only_its_own_folder_reads_a_recording():
    folder = "sources/recording/"
    assert not outside(files_with(r"\bdecode_(frame|line)\("), folder)
    assert outside(files_with(r"\bZSTD_"), folder) == {"symbols/elf_section.c"}
    assert not outside(files_with(rf'#include "(pmtop/)?{folder}(?!recorder\.h|reader\.h)'), folder)
    assert outside(files_with(r"\breader_(open|check)\b"), folder) == {"sources/file_formats.c"}


def test_only_the_engine_calls_a_source():
    """Two sources have another inside: that of a fixed target, for the events that are read from
    /proc, and that of why, for the counts of a running process."""
    header = (SOURCE / "include/pmtop/model/source.h").read_text()
    calls = "|".join(re.findall(r"\(\*(\w+)\)\(", header))
    callers = files_with(rf"(?:->|\.)(?:{calls})\((?:\w+->|\w+\.|&)*\w*source\b")
    assert outside(callers, "engine/") == {"sources/fixed/proc_events.c",
                                           "sources/why/running_counts.c"}


def test_one_loop_feeds_the_sinks():
    assert outside(files_with(r"\bengine_wait\("), "engine/") == {"commands/run.c"}
    assert outside(files_with(r"\bengine_next\("), "engine/", "commands/interactive/") == {
        "commands/run.c"}
