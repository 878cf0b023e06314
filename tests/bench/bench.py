"""make bench: pmtop beside top, htop and perf stat. Arguments choose cases by name."""
import contextlib
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import time
from statistics import median

from measure import (AS_USER, BUILD, CROWD, ENVIRONMENT, HOME, LIMITED, PMTOP, WORK, Monitor,
                     drain, running, usage_with_helpers)

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
REFRESHES = 3
MISSED = []
OURS = [PMTOP, "-S", "sched"]
PYTHON = ["/usr/bin/python3", "-c", "import json\nfor i in range(1500000): json.dumps([i, str(i)])"]
JAVA = ["java", "-Xcomp", "-XX:-TieredCompilation", "-XX:+UseSerialGC", "-version"]
TOP, HTOP = ["top", "-d", 1], ["htop", "-d", 10]
PERF = ["perf", "stat", "-e", "context-switches,cpu-migrations,page-faults,task-clock"]


def figure(value):
    """Three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):g}"


def report(case, ours, theirs, unit, peer, goal=None):
    if goal is not None and ours / theirs > goal:
        MISSED.append(case)
    outcome = "" if goal is None else f"{goal:g}, {'met' if ours / theirs <= goal else 'MISSED'}"
    print(f"| {case} | {figure(ours)} {unit} | {peer} {figure(theirs)} {unit} "
          f"| {ours / theirs:.3f} | {outcome} |", flush=True)


def costs(**commands):
    """Milliseconds of CPU a refresh, and peak MiB, of monitors that run side by side."""
    with contextlib.ExitStack() as stack:
        monitors = {}
        for name, command in commands.items():
            monitors[name] = stack.enter_context(Monitor(*command))
            drain(list(monitors.values()), 0.23)
        drain(list(monitors.values()), 3)
        rounds = []
        for _ in range(ROUNDS):
            before = {name: monitor.cpu_seconds() for name, monitor in monitors.items()}
            drain(list(monitors.values()), REFRESHES)
            rounds.append({name: monitor.cpu_seconds() - before[name]
                           for name, monitor in monitors.items()})
        return ({name: median(r[name] for r in rounds) * 1000 / REFRESHES for name in monitors},
                {name: monitor.peak_mib() for name, monitor in monitors.items()})


def uncounted():
    lines = subprocess.run([*LIMITED, *OURS, "-j", "-n2", "--filter", "crowd"], check=True,
                           stdout=subprocess.PIPE, env=ENVIRONMENT).stdout.splitlines()
    return max(json.loads(line)["uncounted"] for line in lines)


def children_of(pid):
    return pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def quiet():
    case = "2,000 processes, 2% active"
    with running(CROWD, 2000, 1, 2, ready=True) as crowd:
        pids = children_of(crowd.pid)
        cpu, peak = costs(ours=OURS, top=TOP, perf=[*PERF, "-I", 1000, "-p", ",".join(pids)])
        report(f"{case} ({uncounted()} uncounted)", cpu["ours"], cpu["top"], "ms", "top", 0.07)
        report(case, cpu["ours"], cpu["perf"], "ms", "perf stat -I", 0.5)
        report("Peak resident memory, the same", peak["ours"], peak["top"], "MiB", "top", 2)


def history():
    """It takes over ten minutes, so it runs only when it is named."""
    with running(CROWD, 2000, 1, 2, ready=True), Monitor(*OURS) as ours, Monitor(*TOP) as top:
        drain([ours, top], 630)
        report("Peak resident memory, with ten minutes of history", ours.peak_mib(),
               top.peak_mib(), "MiB", "top", 2)


def whole():
    with running(CROWD, 2000, 1, 2, ready=True):
        cpu, peak = costs(ours=[*OURS, "-a"], top=TOP)
        report("2,000 processes, 2% active, `-a`", cpu["ours"], cpu["top"], "ms", "top", 0.03)
        report("Peak resident memory, `-a`", peak["ours"], peak["top"], "MiB", "top", 2)


def default():
    """With no flags, a machine that has no PMU starts in the `wait` set."""
    flags = ["-S", "wait"] if has_pmu() else []
    for case, crowd, prefix, more, goal in [
            ("2,000 processes, 2% active", (2000, 1, 2), [], [], 0.1),
            ("2,000 processes, all active", (2000, 1, 100), [], [], 0.35),
            ("the same as an ordinary user", (2000, 1, 100), AS_USER, [], 0.5),
            ("1,000 processes of 10 threads, 2% active", (1000, 10, 2), [], [], 0.25),
            ("2,000 processes, all active, `-a`", (2000, 1, 100), [], ["-a"], 0.25)]:
        with running(*prefix, CROWD, *crowd, ready=True):
            cpu, _ = costs(ours=[*prefix, PMTOP, *flags, *more], top=[*prefix, *TOP])
            report(f"Default screen, {case}", cpu["ours"], cpu["top"], "ms", "top", goal)


def has_pmu():
    return not subprocess.run(["perf", "stat", "-x,", "-e", "cycles", "true"], text=True,
                              capture_output=True).stderr.startswith("<not supported>")


def busy():
    with running(CROWD, 2000, 1, 100, ready=True):
        cpu, _ = costs(ours=OURS, top=TOP)
        report(f"2,000 processes, all active ({uncounted()} uncounted)", cpu["ours"], cpu["top"],
               "ms", "top", 0.2)


def threads():
    case = "1,000 processes of 10 threads, 2% active"
    with running(CROWD, 1000, 10, 2, ready=True):
        cpu, _ = costs(ours=OURS, top=TOP, htop=HTOP)
        report(f"{case} ({uncounted()} uncounted)", cpu["ours"], cpu["top"], "ms", "top", 0.35)
        report(case, cpu["ours"], cpu["htop"], "ms", "htop", 0.04)


def births():
    with running(CROWD, 2000, 1, 0, ready=True), running(WORK, "births", 200, ready=True):
        cpu, _ = costs(ours=OURS, top=TOP)
        report("2,000 sleepers, 200 born a second", cpu["ours"], cpu["top"], "ms", "top", 1)


def user():
    for percent, goal in (2, 0.15), (100, 0.5):
        with running(*AS_USER, CROWD, 2000, 1, percent, ready=True):
            cpu, _ = costs(ours=[*AS_USER, *OURS], top=[*AS_USER, *TOP])
            report(f"Ordinary user, 2,000 processes, {percent}% active", cpu["ours"], cpu["top"],
                   "ms", "top", goal)


def start():
    def first_frame(command):
        with Monitor(*command) as monitor:
            return (monitor.wait_for(b"crowd") - monitor.started) * 1000

    with running(CROWD, 2000, 1, 2, ready=True):
        ours, top = (median(first_frame(command) for _ in range(ROUNDS)) for command in (OURS, TOP))
        report("First frame, 2,000 processes", ours, top, "ms", "top", 1)


def tables():
    """With the tables of $BENCH_TABLES, or else of the installed perf."""
    def took(*flags):
        began = time.monotonic()
        subprocess.run([PMTOP, *source, *flags, "--", "true"], stdout=subprocess.DEVNULL,
                       check=True)
        return (time.monotonic() - began) * 1000

    source = ["--tables", os.environ["BENCH_TABLES"]] if "BENCH_TABLES" in os.environ else []
    plain, named = (median(took("-m", f"m={formula}") for _ in range(4 * ROUNDS))
                    for formula in ("1", "has_event(some.name)"))
    report("Start-up: what loading vendor tables adds", named - plain, 100, "ms", "limit", 1)


def compare():
    """What each tool takes for a run of true, and what it says that the run took."""
    def run(*command):
        began = time.monotonic()
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return (time.monotonic() - began) * 1e6 / runs, done

    runs, ours, theirs = 1000, [], []
    for _ in range(ROUNDS):
        took, done = run(PMTOP, "compare", "-j", "-e", PERF[-1], "--warmup", "0", "--runs",
                         str(runs // 2), "true", "true")
        ours.append((took, json.loads(done.stdout)["commands"][0]["measures"]["duration_time"][
            "mean"] / 1e3))
        took, done = run(*PERF, "-r", str(runs), "true")
        theirs.append((took, float(re.search(r"([\d.]+) \+- .* elapsed", done.stderr)[1]) * 1e6))
    for index, case in enumerate(["a run of true, in all", "the time that it reports"]):
        report(f"`compare`: {case}", median(pair[index] for pair in ours),
               median(pair[index] for pair in theirs), "µs", "perf stat -r", 1)


def keys():
    """Every third key changes set, so that it is attaching all the while."""
    delays = []
    with running(CROWD, 1000, 10, 2, ready=True), Monitor(*OURS) as monitor:
        monitor.wait_for(b"crowd")
        for round_ in range(100):
            for key, drawn in ((b"?", b"this help"), (b"?", b"COMMAND"),
                               [(b"7", b"INFLT"), (b"6", b"CSW")][round_ % 2]):
                sent = time.monotonic()
                os.write(monitor.master, key)
                delays.append((monitor.wait_for(drawn) - sent) * 1000)
                drain([monitor], 0.015)
    report("Key to paint, attaching to 10,000 threads, 99th percentile",
           sorted(delays)[len(delays) * 99 // 100], 50, "ms", "limit", 1)


def scale():
    found = []
    for processes in 200, 2000:
        with running(CROWD, processes, 10, 2, ready=True):
            found.append(costs(ours=OURS))
    for index, name, unit in (0, "CPU", "ms"), (1, "Memory", "MiB"):
        report(f"{name} at 20,000 threads, past the descriptor limit", found[1][index]["ours"],
               found[0][index]["ours"], unit, "at 2,000", 10)


def slowdown():
    def timed(mode, count, watcher):
        with running("taskset", "-c", 0, WORK, "timed", count, mode, ready=True) as work:
            with running(*[word or work.pid for word in watcher]):
                time.sleep(0.25)
                work.send_signal(signal.SIGUSR1)
                return float(work.stdout.readline()) / count * 1e6

    watchers = {"ours": [*OURS, "-p", None], "perf": [*PERF, "-I", 1000, "-p", None],
                "wait": [PMTOP, "-S", "wait", "-p", None], "none": ["true"],
                "-a -S sched": [*OURS, "-a"], "-a -S wait": [PMTOP, "-S", "wait", "-a"]}
    for name, mode, count in [("Pipe ping-pong", "pingpong", 20000), ("Fork loop", "spawn", 600),
                              ("Thread loop", "threads", 3000),
                              ("Ping-pong of two processes", "forked-pingpong", 20000)]:
        # Only -a watches the second process.
        keys = [key for key in watchers if "forked" not in mode or None not in watchers[key]]
        rounds = [{key: timed(mode, count, watchers[key]) for key in keys}
                  for _ in range(5 * ROUNDS)]
        took = {key: median(r[key] for r in rounds) for key in keys}
        if "ours" in took:
            report(f"{name}, watched", took["ours"], took["perf"], "µs", "under perf stat", 1.05)
            report(f"{name}, watched", took["ours"], took["none"], "µs", "unwatched")
            report(f"{name}, set `wait`", took["wait"], took["none"], "µs", "unwatched")
        for key, goal in ("-a -S sched", 1.15), ("-a -S wait", 1.25):
            report(f"{name}, under `{key}`", took[key], took["none"], "µs", "unwatched",
                   goal if "pingpong" in mode else None)


def why():
    def late(prefix, pid):
        began = time.monotonic()
        done = subprocess.run([*LIMITED, *prefix, PMTOP, "why", "-j", "--duration", "1", pid],
                              stdout=subprocess.PIPE, check=True, env=ENVIRONMENT)
        took = time.monotonic() - began
        if not json.loads(done.stdout)["findings"][0].get("chain"):
            sys.exit(f"pmtop why did not find the peer: {done.stdout}")
        return (took - 1) * 1000

    def round_trip(prefix, watched):
        """It lasts for many of the samples that why takes."""
        count = 100000
        with running(*prefix, "taskset", "-c", 0, WORK, "timed", count, "pingpong",
                     ready=True) as work:
            with running(*prefix, *([PMTOP, "why", "--duration", 60, work.pid] if watched
                                    else ["true"])):
                time.sleep(0.25)
                work.send_signal(signal.SIGUSR1)
                return float(work.stdout.readline()) / count * 1e6

    for who, prefix in ("as root", []), ("as an ordinary user", AS_USER):
        with running(*prefix, CROWD, 1000, 10, 2, ready=True), running(
                *LIMITED, *prefix, WORK, "sockets", 10000, ready=True) as server:
            (client,) = children_of(server.pid)
            report(f"`why` past its duration, 10,000 threads and 10,000 sockets, {who}",
                   median(late(prefix, client) for _ in range(ROUNDS)), 300, "ms", "limit", 1)
        rounds = [[round_trip(prefix, watched) for watched in (True, False)] for _ in range(ROUNDS)]
        report(f"Pipe ping-pong, under `why` {who}",
               *(median(r[side] for r in rounds) for side in (0, 1)), "µs", "unwatched", 1.25)


def accesses():
    """Reads and writes of the PMU's registers for each context switch, in the x86 guest."""
    events = "cycles,instructions,cache-references,cache-misses,branches,branch-misses"
    ours, perf = "./pmtop -b -d 60 -S ipc", f"perf stat -e {events}"
    cases = [("`-p`", "pingpong", f"{ours} -p $work", f"{perf} -p $work", "perf stat -p"),
             *((case, mode, f"{ours} -a {flags}", f"{perf} -a", "perf stat -a")
               for case, mode, flags in [("`-a`, between processes", "forked-pingpong", ""),
                                         ("`-a`, within a process", "pingpong", ""),
                                         ("`-a --by cgroup`, within a cgroup", "forked-pingpong",
                                          "--by cgroup")])]
    script = "".join(f"""
        ./work timed 5000 {mode} >out & work=$!
        {watcher} >/dev/null 2>&1 & sleep 1
        counts; kill -USR1 $work; until [ $(wc -l <out) = 2 ]; do sleep 0.02; done; counts
        kill $! $work 2>/dev/null; wait""" for _, mode, *pair, _ in cases for watcher in pair)
    payload = HOME / "payload"
    payload.mkdir()
    for program in PMTOP, WORK:
        shutil.copy(program, payload)
    for cpu in "sapphirerapids", "zen4":
        numbers = subprocess.run(
            [pathlib.Path(__file__).parents[1] / "guest/x86-lab", "run", "--tools", "--cpu", cpu,
             "--watchdog", "0", payload, "sh", "-c",
             "counts() { echo $(cat /proc/pmu-accesses) $(sed -n 's/^ctxt//p' /proc/stat); }"
             + script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout
        marks = [[*map(int, line)] for line in re.findall(rb"^(\d+) (\d+)$", numbers, re.M)]
        each = [(after[0] - before[0]) / (after[1] - before[1])
                for before, after in zip(marks[::2], marks[1::2])]
        for (case, *_, peer), mine, theirs in zip(cases, each[::2], each[1::2]):
            print(f"| PMU accesses a switch, {cpu}, {case} | {mine:.2f} | {peer} {theirs:.2f} "
                  "| | |")


def recording():
    def run(*command):
        """Milliseconds, and peak MiB."""
        began = time.monotonic()
        peak = subprocess.run(["time", "-f", "%M", *map(str, command)], stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, check=True).stderr
        return (time.monotonic() - began) * 1000, int(peak) / 1024

    day, hour = BUILD / "bench-day.zst", HOME / "hour.zst"
    for path, frames in (day, 86400), (hour, 3600):
        if not path.exists():
            subprocess.run([BUILD / "tests/bin/day", path, str(frames)], check=True)
    long, short = ([run(PMTOP, "-r", path, "--from", "73%", "-n1") for _ in range(ROUNDS)]
                   for path in (day, hour))
    unpacking = run("zstd", "-qt", day)[0]
    report("Open and seek in a day's recording", median(ms for ms, _ in long), unpacking, "ms",
           "zstd -t")
    report("Memory for that", long[0][1], short[0][1], "MiB", "for an hour's")

    def opened():
        with Monitor(PMTOP, "-r", day) as monitor:
            return (monitor.wait_for(b"worker") - monitor.started) * 1000

    with Monitor(PMTOP, "-r", day, "-d", 3600) as monitor:
        whole_graph = monitor.wait_for(b"highest") - monitor.started
    report("First screen of a day's recording", median(opened() for _ in range(ROUNDS)), 1000, "ms",
           "limit", 1)
    report("Reading all of it for the timeline", whole_graph * 1000, unpacking, "ms", "zstd -t")
    print(f"| Bytes a recorded row | {day.stat().st_size / 8640000:.1f} | | | |")


def usage_of(*command):
    """CPU seconds, and peak MiB. A child of this process would start with this one's peak."""
    process = subprocess.Popen(["time", "-f", "%M", "-o", HOME / "peak", *map(str, command)],
                               stdout=subprocess.DEVNULL, env=ENVIRONMENT)
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, int((HOME / "peak").read_text().split()[-1]) / 1024


def stacks():
    data = HOME / "perf.data"
    ours = [PMTOP, "--profile", "-g", "-e", "cpu-clock"]
    perf = ["perf", "record", "-qN", "-e", "cpu-clock", "-F", 997, "--call-graph", "dwarf", "-o",
            data]

    def profiled(command, watcher):
        """The watcher's CPU seconds and peak MiB, and the CPU seconds of its target."""
        with running(*command) as target:
            os.kill(target.pid, signal.SIGSTOP)
            with running("sh", "-c", f"sleep 1; kill -CONT {target.pid}"):
                seconds, peak = usage_of(*watcher, "-p", target.pid)
            usage = os.wait4(target.pid, 0)[2]
        if watcher is perf:
            report_seconds, report_peak = usage_of("perf", "report", "--no-inline", "--stdio", "-i",
                                                   data)
            seconds, peak = seconds + report_seconds, max(peak, report_peak)
        return seconds, peak, usage.ru_utime + usage.ru_stime

    for name, command in ("cc1plus", compiler()), ("python3", PYTHON):
        rounds = [[profiled(command, watcher) for watcher in (ours, perf)] for _ in range(ROUNDS)]
        for index, (what, unit, goal) in enumerate(
                [("CPU", "s", 0.2), ("peak memory", "MiB", 0.5), ("its own CPU time", "s", None)]):
            report(f"Stacks of {name}: {what}", *(median(r[side][index] for r in rounds)
                                                  for side in (0, 1)), unit, "perf", goal)


def inlining():
    """The JVM's compiler, in libjvm. Debian's debug file for that unpacks to 350 MB."""
    data, output = HOME / "perf.data", HOME / "output"
    ours = [PMTOP, "--profile", "-g", "-e", "cpu-clock"]
    perf = ["perf", "record", "-qN", "-e", "cpu-clock", "-F", 997, "--call-graph", "dwarf", "-o",
            data]

    def profiled(watcher):
        with running(*JAVA) as target:
            os.kill(target.pid, signal.SIGSTOP)
            with running("sh", "-c", f"sleep 1; kill -CONT {target.pid}"):
                seconds, peak = usage_with_helpers(*watcher, "-p", target.pid, output=output)
        if watcher is perf:
            more = usage_with_helpers("perf", "report", "--inline", "--stdio", "-i", data,
                                      output=output)
            seconds, peak = seconds + more[0], max(peak, more[1])
        if "inlined" not in output.read_text():
            sys.exit("no function of libjvm was inlined; it needs the package openjdk-*-dbg")
        return seconds, peak

    def first_graph():
        with running(*JAVA) as target, Monitor(*OURS, "-p", target.pid) as monitor:
            monitor.wait_for(b"java")
            sent = time.monotonic()
            os.write(monitor.master, b"pf")
            return (monitor.wait_for(b"% inclusive") - sent) * 1000

    # perf's report takes minutes, so it is made once.
    rounds, theirs = [profiled(ours) for _ in range(ROUNDS)], profiled(perf)
    for index, (what, unit, goal) in enumerate([("CPU", "s", 0.1), ("peak memory", "MiB", 0.5)]):
        report(f"Inlined stacks of libjvm: {what}", median(r[index] for r in rounds), theirs[index],
               unit, "perf", goal)
    report("First flame graph of libjvm", median(first_graph() for _ in range(ROUNDS)), 1000, "ms",
           "limit", 1)


def off_cpu():
    def profiled(*watcher):
        """The watcher's CPU seconds, and the microseconds of a round trip."""
        with running("taskset", "-c", 0, WORK, "timed", 300000, "pingpong", ready=True) as work:
            with running("sh", "-c", f"sleep 1; kill -USR1 {work.pid}"):
                seconds, _ = usage_of(*watcher, "-p", work.pid)
            return seconds, float(work.stdout.readline()) / 300000 * 1e6

    perf = ["perf", "record", "-qN", "-e", "context-switches", "-c", 1, "--switch-events", "-g",
            "-o", HOME / "perf.data"]
    rounds = [[profiled(PMTOP, "--profile", "--off-cpu"), profiled(*perf)] for _ in range(ROUNDS)]
    for index, (what, unit) in enumerate([("CPU", "s"), ("its round trip", "µs")]):
        report(f"Off-CPU stacks of a pipe ping-pong: {what}",
               *(median(r[side][index] for r in rounds) for side in (0, 1)), unit, "perf")


def compiler():
    """The command line of cc1plus itself, on a file that is already preprocessed."""
    source = pathlib.Path(__file__).parents[1] / "programs/regex.cc"
    subprocess.run(["g++", "-E", source, "-o", HOME / "regex.ii"], check=True)
    path = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [path, "-quiet", "-fpreprocessed", "-O2", HOME / "regex.ii", "-o", os.devnull]


def unwinding():
    """All that the profiler's main thread does for a sample, which includes unwinding it."""
    def thread_seconds(pid):
        return int(pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9

    with running(HOME / "stacks", 0, 24, ready=True) as work, running(
            PMTOP, "--profile", "-g", "-e", "cpu-clock", "-p", work.pid) as profiler:
        rounds = []
        for _ in range(ROUNDS + 1):
            before = thread_seconds(profiler.pid), thread_seconds(work.pid)
            time.sleep(2)
            rounds.append((thread_seconds(profiler.pid) - before[0])
                          / (thread_seconds(work.pid) - before[1]) / 997 * 1e6)
    report("A sample of 32 frames", median(rounds[1:]), 5, "µs", "limit", 1)


def flame():
    def first_graph(command):
        with running(*command) as target, Monitor(*OURS, "-p", target.pid) as monitor:
            monitor.wait_for(b"cc1plus")
            sent = time.monotonic()
            os.write(monitor.master, b"pf")
            return (monitor.wait_for(b"% inclusive") - sent) * 1000

    report("First flame graph of cc1plus", median(first_graph(compiler()) for _ in range(ROUNDS)),
           1000, "ms", "limit", 1)


CASES = [default, quiet, busy, threads, whole, births, user, start, tables, keys, scale, slowdown,
         why, accesses, compare, recording, stacks, inlining, off_cpu, unwinding, flame, history]


def main():
    if os.geteuid() or "PMTOP_PRIVATE" not in os.environ:
        sys.exit("make bench needs root, for a private PID namespace")
    missing = [tool for tool in ("top", "htop", "perf", "zstd", "time", "g++", "java")
               if not shutil.which(tool)]
    if missing:
        sys.exit(f"make bench needs {', '.join(missing)}; run ./bootstrap bench")
    HOME.chmod(0o755)
    for program in "pmtop", "tests/bin/work", "tests/bin/crowd", "tests/bin/stacks":
        shutil.copy(BUILD / program, HOME)
    unknown = set(sys.argv[1:]) - {case.__name__ for case in CASES}
    if unknown:
        sys.exit(f"no case is called {unknown.pop()}; there are "
                 + ", ".join(case.__name__ for case in CASES))
    print("| Case | pmtop | Peer | Ratio | Goal |\n|---|---|---|---|---|")
    for case in CASES:
        if case.__name__ in sys.argv[1:] or (len(sys.argv) == 1 and case is not history):
            case()
    if MISSED:
        sys.exit(f"missed the goal: {'; '.join(MISSED)}")


try:
    main()
finally:
    shutil.rmtree(HOME)
