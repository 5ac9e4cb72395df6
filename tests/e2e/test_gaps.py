"""A stack that may lack a caller gets that caller back, or a mark."""

import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from harness import EVPROF, evprof, record, run, share, stacks
from naming import EACH_FAULT, FAULTS, FILE, assert_faults, record_faults
from recording import until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64")
CASES = ["on_entry", "after_push", "on_exit", "no_record", "no_record_in_caller"]
JIT = r"\[unnamed JIT code\]"


@pytest.mark.parametrize("named", [["named"], []], ids=["named", "unnamed"])
def test_generated_code_is_read_from_its_process(build, perf_events, named):
    program = build("frameless.c")
    script = "".join(f"{program} {case} {' '.join(named)} wait <&3 &" for case in CASES)
    command = [EVPROF, "record", *EACH_FAULT, "--", "sh", "-c", f"exec 3<&0; {script} wait"]

    def written():
        folded = evprof("report", "--format", "folded", FILE, status=None).stdout
        return sum(map(int, re.findall(r";main;.*(?:leaf|code\]) (\d+)$", folded, re.M)))

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        until(lambda: written() >= len(CASES) * FAULTS)
        for path in recorder.communicate()[0].split():
            Path(path.decode()).unlink(missing_ok=True)
    whole = "_start;.*;main;" + ("outer;middle;leaf" if named else f"{JIT};{JIT};{JIT}")
    found = {";".join(stack[1:]): n for stack, n in stacks(FILE).items()}
    assert sum(n for s, n in found.items() if re.fullmatch(whole, s)) == len(CASES) * FAULTS, found


@pytest.mark.parametrize(
    "case, callers",
    [
        ("usual", "outer;middle;leaf"),
        ("on_entry", "outer;middle;leaf"),
        ("after_push", r"outer;\[unknown\];leaf"),
        ("on_exit", r"outer;\[unknown\];leaf"),
        ("no_record", r"outer;\[unknown\];leaf"),
        ("no_record_in_caller", r"main;\[unknown\];middle;leaf"),
    ],
)
def test_without_the_code_a_gap_is_marked(build, perf_events, case, callers):
    done = record_faults(build("frameless.c"), case, "named", options=["--raw"])
    try:
        assert_faults(callers, root=r"\[broken\];_start" if "unknown" in callers else "_start")
    finally:
        os.unlink(done.stdout.strip())


BRIDGE = r"""
#include "touch.h"
KEEP void hot(void) { char *memory = fresh_memory(); TOUCH(memory); }
void bridge(void (*)(void));
__asm__(".text; .type bridge, @function; bridge:" MOVE "; push %rbp; mov %rsp, %rbp; call *%rdi;"
        "leave; mov $2, %edx; pop %rcx; lea (%rsp,%rdx,8), %rsp; push %rcx; ret;"
        ".size bridge, . - bridge");
KEEP void outer(void) { bridge(hot); __asm__(""); }
int main(void) { outer(); return 0; }
"""


@pytest.mark.parametrize(
    "move",
    [
        "pop %rax; push $1; push $2; push %rax",
        "sub $16, %rsp; mov 16(%rsp), %rax; mov %rax, (%rsp); movq $1, 16(%rsp)",
        "push $1; push 8(%rsp); mov %rdi, 16(%rsp)",
    ],
    ids=["popped", "copied", "replaced-by-code"],
)
def test_a_moved_return_address(build, move):
    Path("bridge.c").write_text(BRIDGE.replace("MOVE", f'"{move}"'))
    headers = f"-I{Path(__file__).parents[1] / 'workloads'}"
    record_faults(build(Path("bridge.c").resolve(), headers, "-fno-omit-frame-pointer"))
    assert_faults("main;outer;bridge;hot")


CHAIN = """#include "touch.h"
KEEP void hot(char *memory) { TOUCH(memory); }
KEEP void outer(void) { hot(fresh_memory()); __asm__(""); }
int main(void) { outer(); return 0; }
"""


@pytest.mark.parametrize("flag", ["-O0", "-momit-leaf-frame-pointer"])
def test_a_frame_pointer_chain_that_skips_a_caller_is_marked(build, perf_events, flag):
    Path("chain.c").write_text(CHAIN)
    headers = f"-I{Path(__file__).parents[1] / 'workloads'}"
    program = build(Path("chain.c").resolve(), headers, "-fno-omit-frame-pointer", flag)
    record("-e", "page-faults/period=1/u", "--call-graph", "fp", "--", program)
    if flag == "-O0":
        assert_faults("main;outer;hot", root=r"[^;\[]+")
    else:
        assert_faults("main;hot", root=r"\[broken\]")


def test_gos_system_stack_leads_to_its_goroutine(go_build):
    found = stacks(record("-F", "4000", "--", go_build("system_stack.go")))
    found = {";".join(s): n for s, n in found.items()}
    found = {s: n for s, n in found.items() if "runtime.Stack.func1" in s}
    callers = r"[^\[]*;main\.main;main\.dump;runtime\.Stack;runtime\.systemstack[^;]*;"
    assert share(found, lambda s: re.match(callers, s)) > 90, found
    assert all(re.match(callers, s) or re.search(r";\[(broken|truncated)\]", s) for s in found)


NARROW = """static char memory[50 << 17];
__attribute__((noinline)) void hot(void) { for (int i = 0; i < 50; i++) memory[i << 17] = 1; }
__attribute__((noinline)) void outer(void) { hot(); }
void _start(void) { outer(); __asm__("int $0x80" : : "a"(1), "b"(0)); }
"""


def test_a_32_bit_process_gets_its_chain_and_a_mark(build, perf_events):
    Path("narrow.c").write_text(NARROW)
    flags = ["-m32", "-O0", "-fno-omit-frame-pointer", "-fno-pie", "-nostdlib", "-static"]
    program = build(Path("narrow.c").resolve(), *flags)
    try:
        run(program)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    record_faults(program)
    found = stacks(FILE)
    assert max(found, key=found.get)[1:] == ("[broken]", "_start", "outer", "hot"), found
