"""Code is named wherever it runs from, and whatever happens to its file or its JIT's map."""
import json
import os
import pathlib
import shutil
import subprocess
import sys

import pytest

from support.common import (AS_USER, PMTOP, STACKS, mounted, needs_paranoid_2, needs_perf,
                            needs_root, pmtop, run)
from support.sampling import (cut_share, finish_sampling, needs_libdw, profile_for,
                              shares_of_samples, start_sampling, top_function, until_it_has_run,
                              with_own_tmp)

pytestmark = [needs_perf, needs_libdw]
needs_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="it has x86-64 code")
PRELUDE = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#define SPIN() for (volatile long i = 0; i < 60000000; i++)
static void *anonymous(void *at)
{
    return mmap(at, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}
"""
JIT = """
static char *code, path[64];
static void execute(void)
{
    memcpy(code, "\\xb9\\0\\0\\0\\x01\\xff\\xc9\\x75\\xfc\\xc3", 10);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
        ((void (*)(void))code)();
}
static void name(const char *mode, const char *text)
{
    FILE *map = fopen(path, mode);
    fprintf(map, "%lx 20 %s\\n", (long)code, text);
    fclose(map);
}
int main(void)
{
    code = anonymous(0);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    STEPS;
}
"""


def build(path, source, *flags):
    run(["cc", "-xc", "-", "-o", path, *flags], input=PRELUDE + source)
    return path


def profile_of(*arguments, **options):
    return pmtop("--profile", "-e", "cpu-clock", *arguments, **options)[0]


def shares(*arguments, **options):
    return shares_of_samples(profile_of(*arguments, **options))


def shares_while_running(spawn, work, *flags):
    return shares_of_samples(profile_for(spawn, work.pid, 0.15, "--profile", "-e", "cpu-clock",
                                         *flags))


@needs_x86
def test_assembly_without_a_type_is_named(home):
    program = build(home / "p", r"""
        __asm__(".globl by_hand; by_hand: mov $0x20000000, %ecx; 1: dec %ecx; jnz 1b; ret");
        void by_hand(void);
        int main(void) { by_hand(); }""")
    assert shares("--", program)["by_hand"] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("install", ["cp", "cp -p", "install"])
def test_a_program_that_is_rebuilt_in_place_gets_each_versions_names(home, install):
    for name in "first", "second":
        build(home / name, f"void {name}(void) {{ while (clock() < 500000) SPIN(); }} "
                           f"int main(void) {{ {name}(); }}")
    found = shares("--", "sh", "-c", f"{install} first p; ./p; {install} second p; ./p", cwd=home)
    assert found["first"] > 0.25 and found["second"] > 0.25


def test_a_plt_entry_is_named_and_unwound(home):
    build(home / "libtiny.so", "int tiny(int x) { return x + 1; }", "-O2", "-shared", "-fPIC")
    program = build(home / "p", "int tiny(int); int main(void) { for (int i = 0; i < 300000000;) "
                    "i = tiny(i); }", "-O1", f"-L{home}", "-ltiny", f"-Wl,-rpath,{home}")
    profile = profile_of("-g", "--", program)
    found = shares_of_samples(profile)
    assert found["tiny@plt"] > 0
    assert all(share < 0.02 for name, share in found.items()
               if name == "[unknown]" or "+0x" in name), found
    assert cut_share(profile) < 0.02


MOVED = r"""
    __attribute__((section("moved"), aligned(4096))) void hot(int ever) { do SPIN(); while (ever); }
    __asm__(".pushsection moved,\"ax\",@progbits; .subsection 1; .balign 4096; .popsection");
    int main(int count, char **words)
    {
        static char copy[4096];
        memcpy(copy, (void *)hot, 4096);
        memcpy(anonymous((void *)hot), copy, 4096);
        if (count > 1)
            write(1, "ready\n", 6);
        hot(count > 1);
    }"""


@needs_x86
def test_a_librarys_code_that_was_copied_keeps_its_names(home):
    build(home / "libhot.so", MOVED.replace("void hot", "static void hot").replace("main", "run")
          .replace("hot(count > 1)", "while (clock() < 300000) hot(0)"), "-shared", "-fPIC")
    program = build(home / "p", "int run(int, char **); int main(void) { run(1, 0); }",
                    f"-L{home}", "-lhot", f"-Wl,-rpath,{home}")
    assert shares("--", program)["hot"] > 0.8


@needs_paranoid_2
@pytest.mark.parametrize("change", ["chmod 755 p libhot.so", "mv p q; mv libhot.so old.so",
                                    "cp p q; mv q libhot.so; rm p"])
def test_files_that_change_before_their_first_sample_keep_their_names(spawn, home, change):
    build(home / "libhot.so", "void hot(void) { for (;;) SPIN(); }", "-shared", "-fPIC")
    program = build(home / "p", """void hot(void);
        int main(void) { write(1, "ready\\n", 6); getchar(); hot(); }""",
                    f"-L{home}", "-lhot", f"-Wl,-rpath,{home}")
    work = spawn(*AS_USER, program, ready=True, stdin=subprocess.PIPE)
    process = start_sampling(spawn, *AS_USER, PMTOP, "-j", "--profile", "-g", "-p", work.pid)
    run(["sh", "-ec", change], cwd=home)
    work.stdin.close()
    until_it_has_run(work.pid, 0.2)
    found = shares_of_samples(json.loads(finish_sampling(process)), "inclusive_share")
    assert found["hot"] > 0.9 and found["main"] > 0.9


def test_a_program_that_is_run_from_a_memfd_is_named():
    script = ("import os, sys; fd = os.memfd_create('p', 0); "
              "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['p', '5000'], {})")
    assert shares("--", sys.executable, "-c", script, STACKS)["leaf"] > 0.8


@needs_x86
def test_a_frame_pointer_of_0_in_assembly_does_not_end_a_stack_as_whole(home):
    program = build(home / "p", r"""
        __asm__(".globl middle; middle: push %rbp; xor %ebp, %ebp; call leaf; pop %rbp; ret");
        void leaf(void) { while (clock() < 300000) SPIN(); }
        void middle(void);
        int main(void) { middle(); }""")
    profile = profile_of("-g", "--", program)
    assert cut_share(profile) + shares_of_samples(profile, "inclusive_share").get("main", 0) > 0.9


@needs_x86
def test_code_that_was_copied_to_anonymous_memory_keeps_its_names(spawn, home):
    program = build(home / "p", MOVED)
    assert shares("--", program)["hot"] > 0.8
    assert shares_while_running(spawn, spawn(program, "ever", ready=True))["hot"] > 0.8


def test_a_process_whose_main_thread_has_exited_is_named(spawn, home):
    program = build(home / "p", """
        void *survivor(void *unused) { usleep(50000); write(1, "ready\\n", 6); for (;;) SPIN(); }
        int main(void) { pthread_t t; pthread_create(&t, 0, survivor, 0); pthread_exit(0); }""")
    work = spawn(program, ready=True)
    program.unlink()
    assert shares_while_running(spawn, work, "-g")["survivor"] > 0.8


@pytest.mark.slow
@needs_x86
@needs_root
@pytest.mark.parametrize("steps, names", [
    ('execute(); name("w", "late")', ["late"]),
    ('name("w", "old"); execute(); usleep(300000); name("a", "new"); execute()', ["old", "new"]),
    ('name("w", "old"); execute(); usleep(300000); name("w", "new"); execute()', ["old", "new"]),
    ('name("w", "gone"); execute(); usleep(300000); unlink(path)', ["gone"]),
], ids=["written at exit", "an address used again", "rewritten", "removed"])
def test_jit_code_has_the_name_that_it_had_when_it_ran(home, steps, names):
    program = build(home / "p", JIT.replace("STEPS", steps))
    # The JIT has a /tmp of its own, as in a container.
    command = with_own_tmp(program)
    found = shares("--", *command)
    assert all(found[name] > 0.6 / len(names) for name in names), found


@pytest.mark.slow
@needs_x86
@needs_root
@pytest.mark.parametrize("steps", [
    'for (int i = 0; i < 4; i++) { name("a", "ran"); execute(); name("a", "wrong"); '
    'usleep(70000); }',
    'execute(); munmap(code, 4096); anonymous(code); usleep(300000); name("w", "wrong")',
    'code += 64; name("w", "other"); code -= 64; execute(); sleep(2); '
    'name("a", "wrong")',
    'if (!getenv("AGAIN")) { execute(); code = anonymous((void *)(1L << 40)); name("w", "wrong"); '
    'execle("/proc/self/exe", "p", NULL, (char *[]){ "AGAIN=1", NULL }); } '
    'code = anonymous((void *)(1L << 40)); execute()',
], ids=["replaced at once", "mapped anew", "named long after", "an exec"])
def test_jit_code_never_gets_the_name_of_other_code_at_its_address(home, steps):
    program = build(home / "p", JIT.replace("STEPS", steps))
    command = with_own_tmp(program)
    profile = profile_of("--", *command)
    assert "wrong" not in shares_of_samples(profile)
    assert top_function(profile)["object"] == "[jit]"


@needs_x86
@needs_root
def test_a_map_that_is_written_at_exit_does_not_name_the_code_that_was_replaced(home):
    steps = """execute(); usleep(400000); code[1] = 1; usleep(400000);
        clock_t end = clock() * 3 / 2;
        while (clock() < end) ((void (*)(void))code)(); name("w", "second")"""
    program = build(home / "p", JIT.replace("STEPS", steps))
    command = with_own_tmp(program)
    found = shares("--", *command)
    assert 0.2 < found["second"] < 0.45 and found["[unknown]"] > 0.5, found


# The map is first read once there are samples, and its /tmp goes with the process.
UNTIL_READ = r"""int watch = inotify_init1(IN_NONBLOCK);
    if (inotify_add_watch(watch, path, IN_OPEN) < 0) return 1;
    do execute(); while (read(watch, (char[64]){ 0 }, 64) < 0)"""
BRIEF_JIT = JIT.replace("CLOCKS_PER_SEC / 2", "CLOCKS_PER_SEC / 50")


@needs_x86
@needs_root
@pytest.mark.parametrize("lines, name", [
    ('LINE(0, 32, "discarded"); LINE(-64, 256, "current")', "current"),
    ('LINE(-64, 256, "outer"); LINE(-32, 16, "inner")', "outer"),
    ('LINE(-64, 256, "gone"); LINE(-64, 16, "over_its_entry")', "[unknown]"),
], ids=["covered", "around a newer one", "without its entry"])
def test_the_newest_line_of_a_map_names_what_it_covers(home, lines, name):
    source = '#define LINE(at, size, text) fprintf(map, "%lx %x " text "\\n", code + at, size)\n'
    source += BRIEF_JIT.replace("STEPS", f"""
        FILE *map = fopen(path, "w"); {lines}; fclose(map); usleep(100000); {UNTIL_READ}""")
    functions = profile_of("--", *with_own_tmp(build(home / "p", source)))["functions"]
    assert [function["symbol"] for function in functions if function["object"] == "[jit]"] == [name]


@pytest.mark.slow
@needs_x86
@needs_root
def test_past_the_limit_of_a_map_the_newest_lines_are_kept(home):
    program = build(home / "p", BRIEF_JIT.replace("STEPS", r"""FILE *map = fopen(path, "w");
        for (long i = 0; i < 510000; i++) fprintf(map, "%lx 8 old\n", 4096 + 8 * i);
        fclose(map); name("a", "newest");""" + UNTIL_READ))
    profile = profile_of("--", *with_own_tmp(program))
    assert [f["symbol"] for f in profile["functions"] if f["object"] == "[jit]"] == ["newest"]
    assert any("oldest part of /tmp/perf-" in note and "500,000" in note
               for note in profile["notes"])


BPF = r"""
    #include <linux/bpf.h>
    #include <sys/syscall.h>
    static struct bpf_insn steps[2002];
    static void load_and_run(const char *name)
    {
        static char packet[64];
        union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = 2002,
                                .insns = (unsigned long)steps, .license = (unsigned long)"" };
        strcpy(load.prog_name, name);
        int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
        union bpf_attr test = { .test = { .prog_fd = fd, .data_in = (unsigned long)packet,
                                          .data_size_in = 64, .repeat = 1000 } };
        for (clock_t end = clock() + 200000; clock() < end;)
            if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof(test)))
                exit(77);
        close(fd);
        usleep(100000);
    }
    int main(void)
    {
        steps[0] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
        for (int i = 1; i < 2001; i++)
            steps[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 77 };
        steps[2001] = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
        load_and_run("first");
        load_and_run("second");
        load_and_run("third");
    }"""


@needs_root
def test_bpf_programs_that_come_and_go_during_a_profile_have_their_own_names(home):
    for setting in "bpf_jit_enable", "bpf_jit_kallsyms":
        path = pathlib.Path("/proc/sys/net/core", setting)
        if not path.exists() or int(path.read_text()) == 0:
            pytest.skip(f"{setting} is off")
    done = run([PMTOP, "-j", "--profile", "-e", "cpu-clock", "--", build(home / "p", BPF)],
               status=None)
    if done.returncode == 77:
        pytest.skip("no BPF program can be run here")
    found = {name.rpartition("_")[2]: share for name, share in shares_of_samples(
        json.loads(done.stdout)).items() if name.startswith("bpf_prog_")}
    assert all(found.get(name, 0) > 0.2 for name in ("first", "second", "third")), found


@needs_root
def test_a_module_that_is_loaded_during_a_profile_does_not_take_a_neighbours_name(
        spawn, home, monkeypatch):
    """The kernel's whole code poses as a module, which at first is missing from its lists."""
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # it needs pmtop's own folder in /proc
    symbols = [line.split() for line in pathlib.Path("/proc/kallsyms").read_text().splitlines()]
    code = sorted(int(words[0], 16) for words in symbols if len(words) == 3 and words[1] in "tT")
    if not code[0]:
        pytest.skip("the kernel's addresses are hidden")
    start, fake = code[0], home / "proc"
    fake.mkdir()

    def write(modules):
        (fake / "kallsyms").write_text("1000 T _stext\n2000 T _etext\n" + "".join(
            f"{address:x} t in_{name}\t[{name}]\n" for name, at, size in modules
            for address in range(at, at + size, 32768)))
        (fake / "modules").write_text("".join(
            f"{name} {size} 0 - Live {at:#x}\n" for name, at, size in modules))

    write([("old", start - 64, 64)])
    work = spawn("dd", "if=/dev/urandom", "of=/dev/null", "bs=64k")
    # A kernel without modules has no file to cover, so /proc becomes a folder of links.
    (home / "real").mkdir()
    for name in {*os.listdir("/proc")} - {"kallsyms", "modules"}:
        (fake / name).symlink_to(home / "real" / name)
    process = start_sampling(
        spawn, *mounted(f"mount --rbind /proc {home}/real; mount --bind {fake} /proc"),
        PMTOP, "-j", "--profile", "-e", "cpu-clock", "-p", work.pid)
    until_it_has_run(work.pid, 0.2)
    write([("old", start - 64, 64), ("new", start, code[-1] - start)])
    until_it_has_run(work.pid, 0.5)
    found = shares_of_samples(json.loads(finish_sampling(process)))
    assert found["in_new"] > 0.2 and "in_old" not in found, found


@needs_x86
def test_jit_code_without_names_gets_the_flags_that_give_them(home):
    notes = profile_of("--", build(home / "p", JIT.replace("STEPS", "execute()")))["notes"]
    (note,) = [note for note in notes if "has no samples" not in note]
    assert "--perf-basic-prof" in note and "-X perf" in note and "Compiler.perfmap" in note


@needs_root
def test_a_program_on_overlayfs_is_named(spawn, home):
    for name in "lower", "other", "merged":
        (home / name).mkdir()
    shutil.copy(STACKS, home / "lower")
    mount = f"mount -t overlay none -o lowerdir={home}/lower:{home}/other {home}/merged"
    if run([*mounted(mount), "true"], status=None).returncode:
        pytest.skip("overlayfs can't be mounted here")
    work = spawn(*mounted(mount), home / "merged/stacks", ready=True)
    assert shares_while_running(spawn, work)["leaf"] > 0.8
