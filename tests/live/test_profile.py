"""--profile, on software events."""
import json
import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from support.common import (AS_USER, PMTOP, WORK, built_with, descriptors_of, mounted, need,
                            needs_paranoid_2, needs_perf, needs_root, open_files, pmtop, rings_of,
                            run, until)
from support.exact import faults_of, stop
from support.sampling import (UNSAMPLED, cpu_clock_of, finish_sampling, is_in_main_loop,
                              needs_libdw, perf_samples, print_omissions, profile_for, sample_for,
                              sampled_part, sampled_share, samples_by_function, split_of,
                              start_sampling, stolen_seconds, top_function, until_it_has_run,
                              with_own_tmp)

pytestmark = needs_perf
CLOCK = ["--profile", "-e", "cpu-clock"]


def hottest(spawn, pid, prefix=()):
    """Of 150 samples, a function with a quarter of the time gets half once in 10 ** 10 runs."""
    return top_function(profile_for(spawn, pid, 0.15, *CLOCK, prefix=prefix))


def start(spawn, *arguments):
    return start_sampling(spawn, PMTOP, "-j", *arguments)


@pytest.mark.alone
@pytest.mark.slow
@needs_libdw
def test_a_known_split_agrees_with_perf_report(home):
    need("perf")
    command = ["--", WORK, "split", 40, 400]
    (profile,) = pmtop(*CLOCK, "-F", 4001, *command)
    run(["perf", "record", "-N", "-e", "cpu-clock", "-F", 4001, "-o", home / "data", *command])
    theirs = perf_samples(run(["perf", "report", "-i", home / "data", "-nq", "-s", "sym"]).stdout)
    ours, samples = split_of(samples_by_function(profile))
    assert ours == sampled_share(0.75, samples)
    assert ours == sampled_share(split_of(theirs)[0], samples, split_of(theirs)[1])
    assert (profile["exit_status"], profile["lost"]) == (0, 0)


@pytest.mark.alone
@pytest.mark.slow
@needs_libdw
@needs_paranoid_2
def test_an_ordinary_user_profiles_200_threads_with_one_ring_per_cpu(spawn):
    work = spawn(*AS_USER, WORK, "split", 200, 0, ready=True)
    process = spawn("nice", "-n-20", "prlimit", "--memlock=0", *AS_USER, PMTOP, "-j", "--profile",
                    "-S", "sched", "-n2", "-p", work.pid)
    until(lambda: rings_of(process.pid) == os.cpu_count())
    profile = json.loads(process.stdout.read())
    assert profile["rings"] == os.cpu_count()
    share, samples = split_of(samples_by_function(profile))
    assert share == sampled_share(0.75, samples)
    assert profile["events"]["context-switches"]["status"] == "denied"


@needs_libdw
def test_new_threads_are_sampled_until_the_target_exits(spawn):
    work = spawn(WORK, "later", 4, ready=True)
    process = start(spawn, *CLOCK, "-p", work.pid)
    before, stolen = cpu_clock_of(work.pid), stolen_seconds()
    work.send_signal(signal.SIGUSR1)
    until_it_has_run(work.pid, 0.5)
    work.kill()
    profile = json.loads(process.stdout.read())
    used, stolen = cpu_clock_of(work.pid) - before, stolen_seconds() - stolen
    assert top_function(profile)["symbol"] == "three_quarters" and process.wait() == 0
    for seconds in profile["events"]["cpu-clock"]["samples"] / 997, profile["cpu_seconds"]:
        assert 0.9 * used < seconds < 1.1 * used + stolen


@needs_root
def test_nothing_is_sampled_twice_while_events_move_from_threads_to_cpus(spawn):
    """That follows the first new thread. strace holds pmtop up once one CPU has its events."""
    need("strace")
    work = spawn(WORK, "later", 1, ready=True)
    process = start(spawn, *CLOCK, "-p", work.pid)
    tracer = spawn("strace", "-o", os.devnull, "-e", "trace=perf_event_open", "-e",
                   "inject=perf_event_open:delay_exit=300000:when=3", "-p", process.pid,
                   stderr=subprocess.PIPE)
    assert "attached" in tracer.stderr.readline()
    stolen, descriptors = stolen_seconds(), descriptors_of(process.pid)
    os.sched_setaffinity(work.pid, [0])
    work.send_signal(signal.SIGUSR1)
    until(lambda: descriptors_of(process.pid) >= descriptors + 2)
    until_it_has_run(work.pid, 0.3)
    stop(work.pid)
    tracer.terminate()
    tracer.wait()
    profile = json.loads(finish_sampling(process))
    print_omissions(profile)
    assert profile["events"]["cpu-clock"]["samples"] / 997 < (
        1.1 * cpu_clock_of(work.pid) + stolen_seconds() - stolen)


def test_a_steady_program_lacks_samples_only_for_what_the_host_stole(spawn):
    """Other tests take shares of the samples, and would not see an entry that is made up."""
    work = spawn(WORK, "split", 1, 0, ready=True)
    stolen = stolen_seconds()
    profile = profile_for(spawn, work.pid, 0.3, *CLOCK)
    unsampled = (1 - sampled_part(profile)) * profile["cpu_seconds"]
    assert unsampled <= stolen_seconds() - stolen + 0.02  # it is read in hundredths


@needs_libdw
def test_page_faults_and_their_ratio_are_given_by_function():
    (profile,) = pmtop("--profile", "-e", "page-faults:u,minor-faults:u", "--period", 50, "-m",
                       "one=page-faults:u/minor-faults:u", "--", WORK, "touch", 50000)
    top = profile["functions"][0]
    assert top["symbol"].startswith("touch_pages")
    assert top["events"]["page-faults:u"]["samples"] == pytest.approx(1000, rel=0.01)
    assert top["metrics"]["one"] == {"value": pytest.approx(1, rel=0.02), "few_samples": False}


def test_lost_samples_are_reported_and_lower_the_rate(spawn):
    work = spawn(WORK, "faults", 100000, 1, ready=True)
    process = start(spawn, "--profile", "-e", "page-faults", "--period", 1, "-n2", "-p", work.pid)
    stop(process.pid)
    # A ring holds some 11,000 samples.
    enough = faults_of(work.pid) + 15000 * (len(os.sched_getaffinity(0)) + 1)
    until(lambda: faults_of(work.pid) > enough, timeout=60)
    process.send_signal(signal.SIGCONT)
    profile = json.loads(process.stdout.read())
    assert profile["lost"] > 10000 and profile["backoffs"] >= 1 and profile["period"] >= 2


@needs_libdw
@pytest.mark.skipif(not built_with("DEMANGLER"), reason="built without libiberty")
@pytest.mark.parametrize("mangled, name", [
    ("_ZN5space3hotEi", "space::hot"), ("_RNvCs1234_5crate3hot", "crate::hot"),
    ("_ZN5crate3hot17h0123456789abcdefE", "crate::hot")])
def test_a_library_loaded_later_gets_demangled_symbols(spawn, home, mangled, name):
    run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", home / "late.so"],
        input=f"void {mangled}(void) {{ for (;;); }}")
    work = spawn(WORK, "plugin", home / "late.so", mangled, ready=True)
    process = start(spawn, *CLOCK, "-p", work.pid)
    work.send_signal(signal.SIGUSR1)
    until_it_has_run(work.pid, 0.1)
    top = top_function(json.loads(finish_sampling(process)))
    assert (top["symbol"], top["object"]) == (name, str(home / "late.so"))


@needs_libdw
def test_a_debug_file_is_used_unless_stale_or_malformed(spawn, home):
    run(["objcopy", "--only-keep-debug", WORK, home / "work.debug"])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={home}/work.debug", WORK, home / "work"])
    work = spawn(home / "work", "split", 1, 0, ready=True)
    assert hottest(spawn, work.pid)["symbol"] == "three_quarters"
    for content in PMTOP.read_bytes(), (home / "work.debug").read_bytes()[:2000]:
        (home / "work.debug").write_bytes(content)
        profile = profile_for(spawn, work.pid, 0.3, *CLOCK)
        top = top_function(profile)
        assert top["symbol"].startswith("work+0x") and top["object"] == str(home / "work")
        assert sum(f["events"]["cpu-clock"]["share"] for f in profile["functions"]
                   if f["symbol"].startswith("work+0x")) > 0.9 * sampled_part(profile)


@needs_libdw
@needs_paranoid_2
def test_symbols_are_found_for_a_binary_deleted_or_in_another_namespace(spawn, home):
    shutil.copy(WORK, home / "gone")
    deleted = spawn(*AS_USER, home / "gone", "split", 1, 0, ready=True)
    (home / "gone").unlink()
    contained = spawn(*mounted(f"mount -t tmpfs none {home}; cp {WORK} {home}/inner"), *AS_USER,
                      home / "inner", "split", 1, 0, ready=True)
    for work in deleted, contained:
        assert hottest(spawn, work.pid, AS_USER)["symbol"] == "three_quarters"


@needs_libdw
@needs_root
def test_vdso_and_kernel_functions_are_named(spawn):
    top = hottest(spawn, spawn(WORK, "time", ready=True).pid)
    functions = pmtop(*CLOCK, "-n1", "-d", 0.3, "--", "timeout", 0.3, WORK, "time",
                      status=124)[0]["functions"]
    assert any("clock_getres" in f["symbol"] for f in [top, *functions] if f["object"] == "[vdso]")
    functions = pmtop(*CLOCK, "--", WORK, "touch", 200000)[0]["functions"]
    top = next(function for function in functions if function["object"] == "[kernel]")
    assert f" {top['symbol']}\n" in pathlib.Path("/proc/kallsyms").read_text()


def test_jit_functions_are_named_from_the_perf_map_file(spawn):
    """The map names the address twice, so the later name holds only from when it was read."""
    work = spawn(*with_own_tmp(WORK), "jit", ready=True)
    try:
        process = start(spawn, *CLOCK, "-p", work.pid)
        # pmtop opens the memory as it first reads the map.
        until(lambda: f"/proc/{work.pid}/mem" in open_files(process.pid)
              and is_in_main_loop(process.pid))
        until_it_has_run(work.pid, cpu_clock_of(work.pid) + 0.1)
        top = top_function(json.loads(finish_sampling(process)))
        assert top["symbol"] == "LazyCompile:*hot ?[2J"
    finally:
        os.unlink(f"/proc/{work.pid}/root/tmp/perf-{work.pid}.map")


def test_the_table_lists_share_function_and_object(spawn):
    work = spawn(WORK, "split", 1, 0, ready=True)
    lines = [line for line in sample_for(spawn, work.pid, 0.15, *CLOCK).splitlines()
             if UNSAMPLED not in line and "has no samples" not in line]
    assert lines[1].split() == ["CLOCK%", "FUNCTION", "OBJECT"] and lines[2].endswith("/work")
    assert lines[2].split()[1].startswith("three_quarters" if built_with("LIBDW") else "+0x")
    assert "needs a target" in run([PMTOP, "--profile"], status=2).stderr


@needs_libdw
@pytest.mark.parametrize("flags, key, descending", [
    (["-s", "page-faults"], lambda function: function["events"]["page-faults"]["share"], True),
    (["-s", "cpu", "--reverse"], lambda function: function["events"]["cpu-clock"]["share"], False),
], ids=["an event", "reversed"])
def test_functions_come_in_the_order_asked_for(flags, key, descending):
    (profile,) = pmtop("--profile", "-e", "cpu-clock,page-faults", *flags, "--", "sh", "-c",
                       f"{WORK} split 1 100; {WORK} touch 20000")
    shares = [key(function) for function in profile["functions"]]
    assert len(set(shares)) > 1 and shares == sorted(shares, reverse=descending)


def test_a_column_that_functions_lack_is_refused():
    done = run([PMTOP, *CLOCK, "-s", "rss", "--", "true"], status=125)
    assert "no column 'rss'; sort by one of cpu, cpu-clock" in done.stderr


def test_a_profile_by_command_names_short_lived_processes(home):
    for name in "large", "small":
        shutil.copy(WORK, home / name)
    script = (f"{WORK} spawn 30 {home}/large touch 3000; {WORK} spawn 30 {home}/small touch 1000")
    flags = ["--profile", "--by", "command", "-e", "page-faults", "--period", 10, "--"]
    (profile,) = pmtop(*flags, "sh", "-c", script)
    samples = {f["command"]: f["events"]["page-faults"]["samples"] for f in profile["functions"]
               if f["events"]["page-faults"]["share"] > 0.15}
    assert samples == pytest.approx({"large": 9000, "small": 3000}, rel=0.02)
    assert " large " in run([PMTOP, *flags, home / "large", "touch", 100]).stdout
