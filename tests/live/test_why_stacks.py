"""The stacks, lines and names of variables that pmtop why gives."""
import os
import pathlib
import platform
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.calls import capable_pmtop
from support.common import (AS_USER, OWN_NAMESPACE, PMTOP, lines_of, need, needs_paranoid_2,
                            needs_root, run, until)
from support.hangs import (HANGS, WITH_FRAME_POINTERS, agree, build_hangs,
                           gdb_stacks, line_of, own_part, slow, start_hanging)
from support.sampling import needs_libdw
from support.why import RUNNABLE, as_both, first, named, root_of, threads_of, until_asleep, why

pytestmark = [needs_root, needs_libdw]
BOTH = [[], AS_USER]


def finding_of(answer, function):
    (finding,) = [finding for finding in answer["findings"] if function in finding.get("stack", [])]
    return finding


def look(pid, who=(), *flags):
    """A thread that is asleep takes no time to see."""
    return why(*flags, pid, prefix=who, duration=0.2)


def look_as_gdb(pid, who):
    """See gdb_stacks(), which has no inlined functions."""
    return look(pid, who, "--no-inline")


@pytest.mark.parametrize("build", [
    None, slow(f"cc {WITH_FRAME_POINTERS}"), slow("cc -O0"), slow(f"clang {WITH_FRAME_POINTERS}"),
    slow("cc -static"), slow(f"cc -static {WITH_FRAME_POINTERS}"), slow("cc -s"),
    slow(f"cc -static -s {WITH_FRAME_POINTERS}")])
def test_a_waiter_and_a_holder_have_the_stacks_and_lines_that_gdb_gives(spawn, home, build):
    work = start_hanging(spawn, *AS_USER, build_hangs(home, build), "in_member", "in_sleep")
    answers = [look_as_gdb(work.pid, who) for who in BOTH]
    theirs = gdb_stacks(work.pid)
    for answer in answers:
        assert {finding["tid"] for finding in answer["findings"]} == set(theirs)
        for finding in answer["findings"]:
            frames = theirs[finding["tid"]]
            assert agree(finding["stack"], frames), (finding["stack"], frames)
            if "-s" not in (build or "").split():
                assert finding["function"] in ("take", "in_sleep")
                assert finding["file"].endswith("tests/workloads/hangs.c")
                assert finding["line"] == dict(frames)[finding["function"]]


@pytest.mark.parametrize("build", ["musl-gcc", f"musl-gcc -static {WITH_FRAME_POINTERS}"])
@pytest.mark.slow
def test_stacks_go_through_musl_which_has_no_unwind_tables(spawn, home, build):
    """gdb gets lost there."""
    work = start_hanging(spawn, *AS_USER, build_hangs(home, build), "in_member", "in_sleep")
    for who in BOTH:
        answer = look(work.pid, who)
        waiter, sleeper = finding_of(answer, "take")["stack"], finding_of(answer, "in_sleep")
        assert "[cut]" not in waiter + sleeper["stack"] and sleeper["line"] == line_of("the sleep")
        assert "go_to in_member take pthread_mutex_timedlock" in " ".join(waiter)
        assert "main go_to in_sleep sleep nanosleep clock_nanosleep" in " ".join(sleeper["stack"])
        assert "memset" not in waiter + sleeper["stack"], "nameless code follows it in the file"


@as_both
@pytest.mark.parametrize("command, function", [
    (["sleep", 1000], "clock_nanosleep"),
    slow(["bash", "-c", "f() { echo; read -r line; }; for i in 1; do f; done"], "execute_command"),
    slow(["/usr/bin/python3", "-c", "import time; print(flush=True); list(map(time.sleep, [999]))"],
         "Py_BytesMain")], ids=["sleep", "bash", "python3"])
def test_a_real_program_has_the_stack_that_gdb_gives(spawn, who, command, function):
    work = spawn(*who, *command, stdin=subprocess.PIPE)
    if command[0] != "sleep":
        work.stdout.readline()
    until(lambda: threads_of(work.pid)[work.pid][0] in str(command[0]))
    until_asleep(work.pid)
    stack = first(look_as_gdb(work.pid, who))["stack"]
    frames = gdb_stacks(work.pid)[work.pid]
    assert function in stack and agree(stack, frames), (stack, frames)


@as_both
@pytest.mark.slow
def test_a_thread_that_is_stopped_in_its_own_code_has_its_stack(spawn, who):
    work = spawn(*who, HANGS, "counting", ready=True)
    schedstat = f"/proc/{work.pid}/schedstat"
    until(lambda: int(open(schedstat).read().split()[0]) > 20e6)
    work.send_signal(signal.SIGSTOP)
    until(lambda: threads_of(work.pid)[work.pid][1] == "T")
    finding = first(look_as_gdb(work.pid, who))
    frames = gdb_stacks(work.pid)[work.pid]
    assert finding["kind"] == "stopped" and "counting" in finding["stack"]
    assert agree(finding["stack"], frames) and finding["line"] == frames[-1][1]


@as_both
def test_a_thread_that_sleeps_in_a_page_fault_has_its_stack(spawn, who):
    work = spawn(*who, HANGS, "in_fault", ready=True)
    until(lambda: work.poll() or threads_of(work.pid)[work.pid][1] in "SD")
    if work.poll():
        pytest.skip("no userfaultfd can be had here")
    finding = first(look(work.pid, who))
    assert finding["stack"][0] == "_start" and finding["line"] == line_of("the fault")
    assert finding["stack"][-3:] == ["main", "go_to", "in_fault"]


@as_both
def test_the_copy_of_a_stack_pages_in_nothing_beyond_it(spawn, who):
    work = start_hanging(spawn, *who, HANGS, "below_shared")
    assert any("in_sleep" in finding["stack"] for finding in look(work.pid, who)["findings"])
    smaps = pathlib.Path(f"/proc/{work.pid}/smaps").read_text()
    assert re.findall(r" r--s [^\n]*/dev/zero.*?\nRss: +(\d+)", smaps, re.S) == ["0"]


@as_both
@pytest.mark.slow
def test_a_program_in_a_container_is_named_from_its_own_files(spawn, home, who):
    """Another program has its path outside."""
    shutil.copy(shutil.which("sleep"), home / "hangs")
    work = spawn(*OWN_NAMESPACE, "sh", "-ec",
                 f'mount -t tmpfs -o mode=755 none {home}; cp {HANGS} {home}; exec "$@"', "sh",
                 *who, home / "hangs", "in_variable", "in_sleep", ready=True)
    until_asleep(work.pid)
    pid = min(tid for tid, (name, _) in threads_of(work.pid).items() if name == "hangs")
    finding = finding_of(look(pid, who), "take")
    assert own_part(finding["stack"]) == ["go_to", "in_variable", "take"]
    assert finding["object"] == "journal_lock" and root_of(finding)["line"] == line_of("the sleep")


@as_both
def test_a_lock_is_named_by_its_variable_unless_it_is_on_the_heap(spawn, who):
    work = start_hanging(spawn, *who, HANGS, "in_member", "in_variable", "in_heap", "in_sleep")
    answer = look(work.pid, who)
    assert finding_of(answer, "in_member")["object"] == "accounts+0x28"
    assert finding_of(answer, "in_variable")["object"] == "journal_lock"
    assert finding_of(answer, "in_heap")["object"].startswith("0x")


@pytest.mark.slow
def test_a_lock_in_a_library_is_demangled_and_has_the_line_that_took_it(spawn, home):
    """The call is in a system header, which is inlined."""
    need("g++")
    (home / "bank.cc").write_text("""#include <mutex>
        namespace bank { static std::mutex ledger; }
        extern "C" int post() {
            std::lock_guard<std::mutex> guard(bank::ledger);
            std::lock_guard<std::mutex> again(bank::ledger);
            return 1; }""")
    run(["g++", "-O2", "-g", "-shared", "-fPIC", "-o", home / "libbank.so", home / "bank.cc"])
    run(["cc", "-o", home / "teller", "-xc", "-", "-xnone", home / "libbank.so"], input="""
        #include <stdio.h>
        int post(void);
        int main(void) { puts("ready"); fflush(stdout); return post(); }""")
    work = start_hanging(spawn, *AS_USER, home / "teller")
    for who in BOTH:
        finding = first(look(work.pid, who))
        assert finding["object"] == "bank::ledger"
        assert (finding["function"], finding["file"], finding["line"]) == (
            "post", str(home / "bank.cc"), 5)


@pytest.mark.slow
def test_the_lines_of_a_large_program_come_during_the_watch(spawn, home):
    """Nothing waits for these to be read."""
    need("objcopy")
    (home / "padding").write_bytes(bytes(range(256)) * (1 << 18))
    run(["objcopy", "--add-section", f".debug_ranges={home}/padding",
         build_hangs(home, "cc -gdwarf-5"), home / "large"])
    work = start_hanging(spawn, home / "large", "in_sleep")
    assert first(why(work.pid, duration=2))["line"] == line_of("the sleep")


def sleeps_of(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.M)[1])


@pytest.mark.slow
def test_after_an_exec_the_stack_is_of_the_new_program(spawn, home):
    """Both are at the same addresses, so nothing in the stack itself tells."""
    for name in "before", "after":
        run(["cc", "-static", "-o", home / name, "-xc", "-"], input=f"""
            #include <signal.h>
            #include <unistd.h>
            void wake(int number) {{}}
            void {name}(void) {{ sleep(1000); }}
            int main(int count, char **words) {{
                signal(SIGUSR1, wake);
                {name}();
                return count > 1 && execv(words[1], words + 1); }}""")
    start = time.monotonic()
    watcher = spawn(PMTOP, "why", "-j", "--", "timeout", 1000, home / "before", home / "after")
    for name in "before", "after":
        pid = named(watcher.pid, name)
        until(lambda: "nanosleep" in pathlib.Path(f"/proc/{pid}/wchan").read_text())
        # The answer tells of the program that slept longest.
        end = time.monotonic() + 2 * (time.monotonic() - start) * (name == "after")
        for _ in range(30):
            before = sleeps_of(watcher.pid)
            until(lambda: sleeps_of(watcher.pid) > before and time.monotonic() > end, pause=0.01)
        os.kill(pid, signal.SIGUSR1)
    (answer,) = lines_of(watcher.stdout.read())
    assert any("after" in root_of(finding).get("stack", []) for finding in answer["findings"])


def running_step(answer):
    (step,) = [step for step in answer["findings"] if step["kind"] in RUNNABLE][:1]
    return step


@needs_paranoid_2
@as_both
@pytest.mark.parametrize("place, function, comment", [
    ("counting", "count", "the hot line"), slow("copying", "copying", "the copy")])
def test_the_hottest_path_leads_to_the_programs_own_line(spawn, who, place, function, comment):
    work = spawn(*who, HANGS, place, ready=True)
    step = running_step(why(work.pid, prefix=who))
    assert step["stack"][0] == "_start" and own_part(step["stack"])[:3] == ["main", "go_to", place]
    assert (step["function"], step["line"]) == (function, line_of(comment))
    assert ("mem" in step["stack"][-1]) == (place == "copying")


@needs_paranoid_2
@pytest.mark.slow
def test_time_in_the_kernel_leads_to_the_call_or_is_said_to_lack_samples(spawn):
    work = spawn(*AS_USER, HANGS, "zeroing", ready=True)
    step = running_step(why(work.pid))
    assert step["line"] == line_of("the read of zeros") and "vfs_read" in step["stack"]
    assert any("kernel" in note for note in why(work.pid, prefix=AS_USER, duration=1)["notes"])


@needs_paranoid_2
@pytest.mark.slow
def test_the_one_thread_that_runs_among_many_is_sampled(spawn):
    """The ordinary user's events are on threads, and there are too many to have them all."""
    work = spawn(*AS_USER, HANGS, "counting", *["in_poll"] * 1500, ready=True)
    step = running_step(why(work.pid, prefix=AS_USER, duration=1))
    assert step["line"] == line_of("the hot line")


@needs_paranoid_2
@as_both
@pytest.mark.slow
def test_a_command_that_has_called_exec_and_exited_has_its_hottest_line(who):
    answer = why("--", "sh", "-c", f"ulimit -t 1; exec {HANGS} counting", prefix=who, duration=None,
                 status=None)
    assert answer["exited"] and running_step(answer)["line"] == line_of("the hot line")


@needs_paranoid_2
@pytest.mark.parametrize("capable", [False, True])
@pytest.mark.slow
def test_a_setuid_program_has_neither_its_own_stack_nor_that_of_the_one_before(home, capable):
    for name in "before", "after":
        run(["cc", "-o", home / name, "-xc", "-"], input=f"""
            #include <time.h>
            #include <unistd.h>
            void {name}(void) {{
                for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
                    for (int i = 0; i < 100000; i++) continue; }}
            int main(int count, char **words) {{
                {name}();
                return count > 1 && execv(words[1], words + 1); }}""")
    (home / "after").chmod(0o4755)
    watcher = capable_pmtop(home) if capable else [*AS_USER, PMTOP]
    (answer,) = lines_of(run([*watcher, "why", "-j", "--", home / "before", home / "after"]).stdout)
    assert answer["exit_status"] == 0 and "stack" not in running_step(answer)
    assert any("setuid exec" in note for note in answer["notes"]), answer


@needs_paranoid_2
@pytest.mark.parametrize("place", ["in_sleep", "counting"])
def test_a_process_that_may_not_be_traced_has_no_stack_and_says_why(spawn, home, place):
    """A program that can't be read is not dumpable, though it is the user's own process."""
    shutil.copy(HANGS, home)
    (home / "hangs").chmod(0o711)
    work = spawn(*AS_USER, "env", home / "hangs", "in_member", place, ready=True)
    answer = why(work.pid, prefix=AS_USER)
    assert not any({"stack", "object"} & set(finding) for finding in answer["findings"]), answer
    notes = " ".join(answer["notes"])
    assert "right to trace" in notes and "paranoid" not in notes and "Another" not in notes, answer


@needs_paranoid_2
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
@pytest.mark.slow
def test_the_watch_ends_though_each_sample_needs_a_long_search(spawn, home):
    """The function has no unwind table, is too long to follow, and has many return addresses in
    its frame. To search for the frames of every sample would take longer than they take to come."""
    run(["cc", "-o", home / "maze", "-xassembler", "-"], input=r"""
        .globl main; .type main, @function
        main: sub $4096, %rsp
        .set place, 0
        .rept 60
            jmp 2f
            3: jmp again
            2: jmp 4f
            call 3b
            4: lea 4b(%rip), %rax
            mov %rax, place(%rsp)
            .set place, place + 8
        .endr
        again: .rept 40000
            test %eax, %eax; jz 1f; inc %ecx; 1:
        .endr
        jmp again
        .size main, . - main
        .section .note.GNU-stack, "", @progbits
        """)
    assert running_step(why(spawn(home / "maze").pid, duration=1))["function"] == "main"
