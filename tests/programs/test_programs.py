"""Stacks of programs that we didn't write, beside perf's; and pprof's own reader."""
import glob
import json
import os
import re
import signal
import time

import pytest

from support.cgroups import Cgroups
from support.common import (AS_USER, PMTOP, SOURCE, STACKS, mounted, need, needs_root, pmtop,
                            rings_of, run, until)
from support.sampling import (finish_sampling, folded, needs_libdw, sampled,
                              sampled_share, share_of, shares_by_function, shares_of_samples,
                              start_sampling)

pytestmark = [needs_root, needs_libdw]
CLOCK = ["--profile", "-g", "-e", "cpu-clock"]
PERF = ["perf", "record", "-qN", "-e", "cpu-clock", "-F", 1009, "-m", "16M", "--call-graph",
        "dwarf,32768"]


def check_against_perf(profile, data, program):
    """Compares the ten highest inclusive shares among a program's named functions. perf's are
    shares of its samples, and leave out what has none, such as the start of each wakeup."""
    report = run(["perf", "report", "-i", data, "--children", "--no-inline", "-g", "none", "-qn",
                  "-s", "dso,sym", "--max-stack", 1024], timeout=600).stdout
    rows = re.findall(r"([\d.]+)% +[\d.]+% +(\d+) +(\S+) +\[.\] (.*\S)", report)
    samples = profile["events"]["cpu-clock"]["samples"], sum(int(row[1]) for row in rows)
    ours = shares_of_samples(profile, "inclusive_share")
    theirs = [(name, float(share) / 100) for share, _, file, name in rows
              if file.startswith(program) and not name.startswith("0x")][:10]
    print(*(f"{name}: {ours.get(name, 0):.3f}, perf {share:.3f}" for name, share in theirs),
          sep="\n")
    assert len(theirs) == 10
    for name, share in theirs:
        # Near 1, chance would allow less than the few stacks that either tool cuts.
        error = sampled_share(min(share, 0.95), *samples).tolerance
        assert ours[name] == pytest.approx(share, abs=error), name


def sample_with_both(home, program):
    """A prefix under which both sample the same run, and both by task."""
    need("perf")
    return [*CLOCK, "--filter", program, "--", *PERF, "-o", home / "data"]


def test_python_agrees_with_perf(home):
    (profile,) = pmtop(*sample_with_both(home, "python3"), "/usr/bin/python3", "-c", """if True:
        import json, re
        for i in range(300000):
            re.sub("[0-9]", "x", json.dumps(sorted(str(i))))""")
    check_against_perf(profile, home / "data", "python3")


def test_the_compiler_agrees_with_perf(home):
    """It is run directly: after an exec, perf 6.1 often can't unwind out of libc."""
    need("g++")
    run(["g++", "-E", SOURCE / "tests/programs/regex.cc", "-o", home / "regex.ii"])
    cc1plus = run(["g++", "-print-prog-name=cc1plus"]).stdout.strip()
    (profile,) = pmtop(*sample_with_both(home, "cc1plus"), cc1plus, "-quiet", "-fpreprocessed",
                       "-O2", home / "regex.ii", "-o", os.devnull)
    check_against_perf(profile, home / "data", "cc1plus")


@pytest.fixture
def postgres(spawn, home):
    """A server in a cgroup of its own, on a socket of its own. Gives pgbench's command too."""
    folder = max(glob.glob("/usr/lib/postgresql/*/bin"), default="/usr/lib/postgresql")
    need("perf", f"{folder}/postgres")
    pgbench = [f"{folder}/pgbench", "-h", home, "-U", "u", "postgres"]
    run([*AS_USER, f"{folder}/initdb", "-N", "-D", home / "db", "-U", "u"], cwd=home)
    with Cgroups(None) as cgroups:
        server = spawn(*cgroups.prefix("pg"), *AS_USER, f"{folder}/postgres", "-D", home / "db",
                       "-k", home, "-h", "", "-F", cwd=home)
        until(lambda: not run([*pgbench, "-i"], status=None).returncode, pause=0.2)
        yield server, cgroups, pgbench
        server.send_signal(signal.SIGINT)
        server.wait()


def test_postgres_with_short_connections_is_all_there(spawn, postgres):
    _, cgroups, pgbench = postgres
    ours = start_sampling(spawn, PMTOP, *CLOCK, "--format", "folded", "-G", cgroups.path("pg"))
    before, _ = cgroups.cpu_seconds("pg")
    run([*pgbench, "-C", "-S", "-T", 4])
    used = cgroups.cpu_seconds("pg")[0] - before
    stacks = sampled(folded(finish_sampling(ours)))
    print("used", used)
    assert sum(weight for _, weight in stacks) / 1e9 == pytest.approx(used, rel=0.1)
    assert share_of(stacks, "[cut]") < 0.05


def test_postgres_agrees_with_perf(spawn, home, postgres):
    """Both sample by CPU. A clock that is switched with its task gives other shares."""
    _, cgroups, pgbench = postgres
    perf = spawn(*PERF, "-o", home / "data", "-a", "-G", cgroups.path("pg"))
    ours = spawn(PMTOP, "-j", *CLOCK, "-G", cgroups.path("pg"))
    until(lambda: rings_of(perf.pid) and rings_of(ours.pid))
    time.sleep(0.5)
    run([*pgbench, "-T", 4])
    for process in perf, ours:
        process.send_signal(signal.SIGINT)
    profile = json.loads(ours.stdout.read())
    perf.wait()
    check_against_perf(profile, home / "data", "postgres")


def jit_stacks(home, *command):
    """The runtime gets a /tmp of its own for its map file."""
    private = mounted(f"cd {home}; mount -t tmpfs none /tmp")
    return sampled(folded(
        run([PMTOP, *CLOCK, "--format", "folded", "--", *private, *command]).stdout))


def calls(*names):
    return lambda frames: re.search(".*".join(names), ";".join(frames))


def test_node_has_named_stacks(home):
    need("node")
    stacks = jit_stacks(home, "node", "--perf-basic-prof", "--no-turbo-inlining",
                        "--interpreted-frames-native-stack", "-e", """
        function inner(n) { let x = 0; while (n--) x = (x * 31 + n) % 1009; return x; }
        function outer() { return inner(100000) + 1; }
        for (const end = Date.now() + 2000; Date.now() < end;) outer();""")
    assert share_of(stacks, calls("node::Start", "outer", "inner")) > 0.7


def test_java_with_frame_pointers_has_named_stacks(home):
    need("javac")
    (home / "Hot.java").write_text("""class Hot {
        static int inner(int n) { int x = 0; while (n-- > 0) x = (x * 31 + n) % 1009; return x; }
        static int outer() { return inner(100000) + 1; }
        static int sum;
        public static void main(String[] words) {
            for (long end = System.nanoTime() + 2000000000L; System.nanoTime() < end;)
                sum += outer();
        }}""")
    run(["javac", home / "Hot.java"])
    stacks = jit_stacks(home, "java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                        "-XX:+PreserveFramePointer", "-XX:-Inline", "-XX:-UsePerfData", "-cp",
                        "/proc/self/cwd", "Hot")
    assert share_of(stacks, calls("JavaCalls::call", "Hot.inner")) > 0.7
    assert share_of(stacks, calls("Hot.outer", "Hot.inner")) > 0.5


def test_go_keeps_the_caller_of_a_leaf_without_a_frame(home):
    need("go")
    (home / "p.go").write_text("""package main
        //go:noinline
        func leaf(n int) (x int) { for ; n > 0; n-- { x = x*31 + n }; return }
        //go:noinline
        func most() int { return leaf(300009) + 1 }
        //go:noinline
        func rest() int { return leaf(100003) + 1 }
        func main() { for i := 0; i < 8000; i++ { most(); rest() } }""".replace("        ", ""))
    run(["go", "build", "p.go"], cwd=home, env={**os.environ, "HOME": str(home)})
    stacks = sampled(folded(run([PMTOP, *CLOCK, "--format", "folded", "--", home / "p"]).stdout))
    assert share_of(stacks, calls("runtime.main;main.main;main.most;main.leaf")) > 0.65
    assert share_of(stacks, "[cut]") < 0.05


def test_pprof_reads_the_export_and_gives_the_same_shares(home):
    need("go")
    (profile,) = pmtop("--profile", "-w", home / "r", "--", STACKS, 5000)
    run([PMTOP, "-r", home / "r", "--format", "pprof", "-o", home / "p.pb.gz"])

    def pprof(*flags):
        return run(["go", "tool", "pprof", *flags, home / "p.pb.gz"], cwd=SOURCE / "tests",
                   env={**os.environ, "HOME": str(home)}).stdout

    assert "count_down (inline)" in pprof("-top")
    assert "the hot line" in pprof("-list", "count_down")
    report = pprof("-top", "-noinlines")
    rows = {name: (float(own), float(inclusive)) for own, inclusive, name in
            re.findall(r"([\d.]+)% +[\d.]+% +\S+ +([\d.]+)%  (\S+)", report)}
    for name in "leaf", "three_quarters", "one_quarter", "descend", "main":
        assert rows[name] == pytest.approx([100 * shares_by_function(profile, key)[name]
                                            for key in ("share", "inclusive_share")], abs=0.06)


def test_postgres_gets_a_true_sentence_under_row_locks_and_when_cpu_bound(spawn, home, postgres):
    _, cgroups, pgbench = postgres

    def busiest_backend(script, clients):
        (home / "script").write_text(script)
        load = spawn(*pgbench, "-n", "-f", home / "script", "-c", clients, "-T", 4)
        time.sleep(1)
        (interval,) = pmtop("-S", "wait", "-n1", "-d", 2, "-c", "-G", cgroups.path("pg"))
        load.wait()
        return max((row for row in interval["rows"] if "[local]" in row.get("cmdline", "")),
                   key=lambda row: row["cpu_percent"])

    locked = busiest_backend("begin; update pgbench_branches set bbalance = 1 where bid = 1;\n"
                             "\\sleep 5 ms\ncommit;\n", 8)
    assert locked["cause"].startswith("Blocked") and locked["cpu_percent"] < 20
    computing = busiest_backend("select sum(abalance * aid) from pgbench_accounts;\n", 1)
    assert computing["cause"].startswith("Running") and computing["cpu_percent"] > 80
