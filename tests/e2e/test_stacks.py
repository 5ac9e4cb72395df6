"""Whole stacks, with exactly the right callers, under every kind of frame."""

import functools
import re
import shutil
from pathlib import Path

import pytest
from harness import WORKLOADS, doctor, need, record, run, share, stacks

SECONDS = 0.08
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
FRAME_POINTERS = ("-fno-omit-frame-pointer",)

# Patterns for folded stacks. The C library's inner functions have names only with its debug file.
ANY = r"[^;\[][^;]*"
MAIN = f"_start;{ANY};{ANY};main"
CUT = r"\[truncated\]"
CALLERS = {
    "frame_20k": f"{MAIN};frame_20k",
    "frame_48k": f"{MAIN};frame_48k",
    "frame_100k": f"{CUT};frame_100k",
    "recursion": f"{MAIN};recursion(;descend){{1000}}",
    "realigned": f"{MAIN};realigned;realign",
    "prologue": f"{MAIN};prologue",
    "noreturn": f"{MAIN};noreturn;ends_in_call",
    "hidden_frame": f"{MAIN};hidden_frame;hide_frame",
    "in_signal": f"{MAIN};in_signal;_*kill;[^;]+;handler",
    "altstack": f"{CUT};_*kill;[^;]+;handler",
    "coroutine": ANY,
    "thread": f"{ANY};{ANY};thread_main",
    "jit": f"{MAIN};jit;[^;]+",
}
IN_LIBRARIES = ["in_vdso", "in_memcpy", "in_syscall", "in_loader"]


def profile(*command, **options):
    path = record("-e", "cpu-clock", "-F", "4000", "--no-lines", "--", *command, **options)
    folded = {";".join(stack[1:]): n for stack, n in stacks(path).items()}
    # The command's own execve has no user stack, and would weigh too much in so short a run.
    return {s: n for s, n in folded.items() if "execve" not in s and s != "[unsampled]"}


def assert_callers(folded, function, callers):
    """99% of the stacks that reach the function have exactly these callers."""
    found = {s: n for s, n in folded.items() if re.search(f"(^|;){function}(;|$)", s)}
    assert sum(found.values()) >= 20, folded
    assert share(found, lambda s: re.match(f"{callers};{function}(;|$)", s)) >= 99, found


def assert_case(folded, case, callers=None):
    if case == "frame_100k" and doctor()["sampler"] == "ptrace":
        callers = f"{MAIN};frame_100k"
    if case == "jit" and doctor()["sampler"] == "ptrace":
        # Writable code is noticed only when the maps are next read. Till then, stacks are marked.
        early = "[broken];hot_jit"
        assert share({s: n for s, n in folded.items() if "hot_jit" in s}, early.__eq__) < 25
        folded = {stack: n for stack, n in folded.items() if stack != early}
    assert_callers(folded, "hot_" + case.removeprefix("in_"), callers or CALLERS[case])


def assert_whole(folded):
    marked = {s: n for s, n in folded.items() if s.startswith(("[truncated]", "[broken]"))}
    # One or two may be cut by a page fault on the stack, however few there are in all.
    one = 16 if doctor()["sampler"] == "ptrace" else 1  # A tick counts as so many at 4 kHz.
    assert sum(marked.values()) <= 2 * one + sum(folded.values()) / 100, marked
    assert sum(folded.values()) >= 100


@pytest.fixture(scope="module")
def all_cases(build):
    return functools.cache(lambda: profile(build("stacks.c"), SECONDS, *CALLERS))


@pytest.mark.parametrize("case", CALLERS)
def test_exact_callers(all_cases, case):
    assert_case(all_cases(), case)


@pytest.mark.parametrize("case", IN_LIBRARIES)
def test_samples_in_other_peoples_code_reach_main(build, case):
    folded = profile(build("stacks.c"), 4 * SECONDS, case)
    assert_callers(folded, case, MAIN)
    # A walk that failed below the case's function would not be counted above.
    assert_whole(folded)
    assert share(folded, lambda s: f"main;{case};" in s) > 10, folded


def test_frame_pointers_lead_on_where_the_dump_ends(build):
    folded = profile(build("stacks.c", *FRAME_POINTERS), SECONDS, "frame_100k")
    # The chain can be trusted up to the first function without one, which is in the C library.
    assert_case(folded, "frame_100k", f"({CUT};{ANY};main|{MAIN});frame_100k")


@pytest.mark.parametrize(
    "compiler, flags, cases",
    [
        ("gcc", ("-g", *NO_TABLES), ["realigned", "prologue", "hidden_frame"]),
        ("gcc", NO_TABLES, ["frame_20k", "prologue", "recursion", "noreturn"]),
        ("gcc", NO_TABLES + FRAME_POINTERS, ["frame_20k", "prologue", "noreturn"]),
        ("gcc", ("-static",), ["in_signal", "thread"]),
        ("clang", (), ["realigned", "prologue", "noreturn"]),
    ],
    ids=["debug_frame", "no-tables", "only-frame-pointers", "static", "clang"],
)
def test_other_builds(build, compiler, flags, cases):
    folded = profile(build("stacks.c", *flags, compiler=compiler), SECONDS, *cases)
    for case in cases:
        assert_case(folded, case)


@pytest.mark.parametrize("packing", ["zlib", "zlib-gnu"])
def test_tables_in_a_separate_debug_file(build, packing):
    shutil.copy(build("stacks.c", "-g", *NO_TABLES), "program")
    packed = f"--compress-debug-sections={packing}"
    run("objcopy", "--only-keep-debug", packed, "program", "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
    assert_case(profile("./program", SECONDS, "hidden_frame"), "hidden_frame")


def test_a_frame_with_no_rule_is_marked(build):
    folded = profile(build("stacks.c", *NO_TABLES), SECONDS, "hidden_frame")
    assert_case(folded, "hidden_frame", r"\[(broken|truncated)\];hide_frame")


@pytest.mark.parametrize("flags", [(), ("-s",)], ids=["symbols", "stripped"])
def test_a_long_function_without_tables(build, flags):
    folded = profile(build("long_function.c", *NO_TABLES, *flags))
    assert_whole(folded)
    assert share(folded, lambda s: re.fullmatch(f"({ANY};){{4}}{ANY}", s)) > 80, folded


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_musl(build, flags):
    program = build("stacks.c", *flags, compiler="musl-gcc")
    folded = profile(program, SECONDS, "noreturn", "thread", "in_signal", "in_memcpy")
    assert_case(folded, "noreturn", f"_start;{ANY};main;noreturn;ends_in_call")
    assert_case(folded, "thread")
    assert_case(folded, "in_signal", f"_start;{ANY};main;in_signal;kill;[^;]+;handler")
    assert_callers(folded, "in_memcpy", f"_start;{ANY};main")
    assert_whole(folded)


@pytest.mark.parametrize("lite", [0, 1])
def test_a_program_that_bolt_has_rewritten(build, lite):
    bolt = shutil.which("llvm-bolt") or "llvm-bolt-16"
    need(bolt)
    Path("counts").write_text("no_lbr\n1 hot_noreturn 0 1000\n1 realigned 0 10\n")
    original = build("stacks.c", "-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition")
    run(bolt, original, "-o", "program", "-data=counts", f"-lite={lite}")
    folded = profile("./program", SECONDS, "noreturn", "hidden_frame")
    assert_case(folded, "noreturn")
    assert_case(folded, "hidden_frame")


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_samples_in_a_plt(build, linker):
    need(f"ld.{linker}")
    folded = profile(build("stuck_in_plt.c", "-fno-pie", "-no-pie", f"-fuse-ld={linker}"))
    assert share(folded, lambda s: re.match(f"{MAIN};caller;\\w+@plt", s)) > 80, folded
    assert_whole(folded)


def test_python():
    assert_whole(profile("/usr/bin/python3", WORKLOADS / "parse_source.py", 0.3))


def test_gxx(monkeypatch):
    need("g++")
    monkeypatch.setenv("CCACHE_DISABLE", "1")
    assert_whole(profile("g++", "-fsyntax-only", WORKLOADS / "containers.cc"))


def test_rust():
    need("rustc")
    run("rustc", "-O", "--edition=2021", WORKLOADS / "generics.rs")
    assert_whole(profile("./generics", 0.3))


@pytest.mark.parametrize("flags", ["", "-w"], ids=["default", "no-dwarf"])
def test_go(go_build, flags):
    folded = profile(go_build("goroutines.go", f"-ldflags={flags}"), 0.3)
    # These run on the system stack, and no frame record leads from them to the goroutine.
    cut_off = r"\[\w+\];runtime\.(morestack|gcWriteBarrier)"
    assert_whole({s: n for s, n in folded.items() if not re.match(cut_off, s)})
    assert_callers(folded, "main.hot", r"runtime\.goexit[^;]*(;main\.main[^;]+)?;main\.work")


def remove_perf_map():
    Path(f"/tmp/perf-{Path('pid').read_text()}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_is_stepped_by_frame_pointer(flag):
    need("node")
    script = """
        function hot(n) { let x = 0; while (n--) x = (x * 31 + n) | 0; return x; }
        function outer() { for (let turn = 0; turn < 100; turn++) hot(1e6); }
        outer();
        require("fs").writeFileSync("pid", String(process.pid));
    """
    flags = [flag, "--interpreted-frames-native-stack", "--no-turbo-inlining"]
    folded = profile("node", *flags, "-e", script)
    remove_perf_map()
    assert_callers(folded, "hot", "_start;.*;outer")


def test_java_is_stepped_by_frame_pointer(monkeypatch):
    # Memory that a sanitizer holds back would have the names written out before the map is.
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=8")
    need("java", "javac")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", WORKLOADS / "Callers.java")
    flags = [
        "-XX:+PreserveFramePointer",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit",
    ]
    compiled = ["-Xcomp", "-XX:CompileCommand=compileonly,Callers::*", "-XX:-Inline"]
    folded = profile("java", *flags, *compiled, "Callers")
    remove_perf_map()
    assert_callers(folded, r"[^;]*Callers\.hot[^;]*", rf"{ANY};.*;[^;]*Callers\.outer[^;]*")
