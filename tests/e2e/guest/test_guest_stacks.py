"""aarch64 stacks, held to the same callers as the host's."""

import functools
import re

import pytest
from harness import share, stacks
from test_blocked_stacks import assert_whole_stacks
from test_stacks import CALLERS, CUT, IN_LIBRARIES, MAIN, assert_callers, assert_case

SECONDS = 0.01
# Leaving the kernel out saves reading its symbols, which takes longer here than all else.
USER_CLOCK = ("-e", "cpu-clock:u", "-F", 5000, "--no-lines")
# The link register and the frame records show more than on x86-64. JIT code leaves the stack
# pointer unknown, so only a caller with a frame pointer can be unwound from it.
AARCH64_CALLERS = CALLERS | {
    "frame_100k": f"{CUT};main;frame_100k",
    "altstack": f"{CUT};altstack;_*kill;[^;]+;handler",
    "jit": r"\[broken\];jit;[^;]+",
}


def profile(guest, *command, event=USER_CLOCK):
    path = guest.record(*event, "--", *command)
    return {";".join(stack[1:]): n for stack, n in stacks(path).items()}


@pytest.fixture(scope="module")
def all_cases(machine):
    return functools.cache(lambda: profile(machine, "stacks", SECONDS, *CALLERS))


@pytest.mark.parametrize("case", CALLERS)
def test_exact_callers_without_frame_pointers(all_cases, case):
    assert_case(all_cases(), case, AARCH64_CALLERS[case])


@pytest.mark.parametrize(
    "program, cases",
    [
        ("stacks-no-tables", ["frame_20k", "prologue", "recursion"]),
        ("stacks-fp", ["jit", "realigned", "prologue"]),
        ("stacks-static", ["in_signal", "thread"]),
        ("stacks-signed", ["realigned", "prologue", "in_signal"]),
    ],
)
def test_other_builds(guest, program, cases):
    folded = profile(guest, program, SECONDS, *cases)
    for case in cases:
        assert_case(folded, case)


def test_samples_in_the_kernel_and_in_libraries_reach_main(guest):
    event = ("-e", "cycles", "-c", 500_000, "--no-lines")
    folded = profile(guest, "stacks", 2 * SECONDS, *IN_LIBRARIES, event=event)
    for case in IN_LIBRARIES:
        assert_callers(folded, case, MAIN)
    assert any(re.search(";in_syscall;read;el0t_64_sync;.*;vfs_read", s) for s in folded)
    assert any(";in_vdso;clock_gettime;__kernel_clock_gettime" in s for s in folded)
    assert share(folded, lambda s: s.startswith("[") and "execve" not in s) < 1, folded


def test_samples_under_the_lazy_resolver(guest):
    """glibc's table for _dl_runtime_resolve is 16 bytes short."""
    folded = profile(guest, "env", "LD_BIND_NOT=1", "lazy", 10_000)
    assert_callers(folded, "caller", MAIN)
    assert share(folded, lambda s: ";caller;ld-linux" in s) > 50, folded


def test_the_kernels_frame_pointer_chain(guest):
    event = (*USER_CLOCK, "--call-graph", "fp")
    folded = profile(guest, "stacks-fp", SECONDS, "realigned", event=event)
    assert_case(folded, "realigned", ".*;main;realigned;realign")


@pytest.mark.parametrize("program", ["blocked", "blocked-O0"])
def test_threads_that_were_blocked_before(guest, program):
    start = f"mkfifo input; {program} 0<>input & sleep 1"
    attach = "evprof record -e cpu-clock:u --all-user --no-lines --off-cpu -p $! --duration 0.05"
    guest.run("sh", "-c", f"{start}; {attach}; status=$?; kill $!; exit $status")
    assert_whole_stacks(guest.fetch(), program)
