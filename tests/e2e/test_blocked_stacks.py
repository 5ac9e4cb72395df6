"""Threads that were blocked before evprof attached have stacks, which are read from /proc."""

import json
from pathlib import Path

import pytest
from harness import (
    as_nobody,
    evprof,
    need_perf_events,
    need_ptrace,
    need_root,
    record,
    run,
    stacks,
)
from recording import hear, running, until

CALLS = {
    "in_lock": "futex",
    "in_raw_call": "futex",
    "in_alloca": "read",
    "in_aligned": "read",
    "in_switch": "read",
    "over_old_frames": "read",
    "in_vfork": "clone",
}
UNPROVEN = {"call_pointer": "call_pointer;by_pointer", "after_stdio": "after_stdio"}
MARKS = ("[broken]", "[truncated]")
BUILDS = [
    ("gcc", "-O2"),
    ("gcc", "-O0"),
    ("gcc", "-O2 -fno-omit-frame-pointer"),
    ("gcc", "-O2 -fno-omit-frame-pointer -static"),
    ("gcc", "-O0 -fno-asynchronous-unwind-tables"),
    ("clang", "-O0"),
    ("clang", "-O2 -fno-omit-frame-pointer"),
]


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request):
    need_ptrace()  # /proc shows a thread's call only to those who may trace it.
    if request.param == "perf":
        need_perf_events()
    return "--sampler", request.param


def states(pid):
    files = Path(f"/proc/{pid}/task").glob("*/stat")
    return "".join(sorted(file.read_text().rpartition(") ")[2][0] for file in files))


def attach(program, *argv, settled=lambda found: found == "D" + 9 * "S", recorder=None, **options):
    with running(program, **options) as process:
        hear(process.stdout, "ready")
        until(lambda: settled(states(process.pid)))
        words = (*argv, "--off-cpu", "-p", process.pid, "--duration", 0.1)
        if not recorder:
            return record(*words)
        run(recorder, "record", *words, **options)
        return Path("evprof.evp")


def assert_whole_stacks(path, program="blocked"):
    found = {stack[0]: stack[1:] for stack in stacks(path, "-e", "off-cpu")}
    for name in CALLS:
        assert f";start_{name};outer_{name};{name};" in ";".join(found[name]), found[name]
        assert found[name][0] not in MARKS, found[name]
    assert found[program][0] == "_start" and found[program].count("main") == 1
    for name, callers in UNPROVEN.items():  # Whole and right, or else marked.
        stack = ";".join(found[name])
        assert f";outer_{name};{callers};" in stack or stack.startswith(
            f"[broken];{callers.split(';')[-1]};"
        )
        assert stack.split(";").count(name) <= 1


@pytest.mark.parametrize(("compiler", "flags"), BUILDS)
def test_every_shape_of_frame_has_its_callers(build, sampler, compiler, flags):
    assert_whole_stacks(attach(build("blocked.c", *flags.split(), compiler=compiler), *sampler))


def test_root_gets_the_call_from_the_kernel(build):
    need_root()
    need_perf_events()
    path = attach(build("blocked.c"), "--sampler", "perf")
    waits = json.loads(evprof("report", "--waits", "--format", "json", path).stdout)["waits"]
    found = {wait["comm"]: (wait["function"], wait["blocked_in"]) for wait in waits}
    assert {name: found[name] for name in CALLS} == {name: (name, CALLS[name]) for name in CALLS}


def test_a_plain_user_gets_them_too(build, sampler, public_evprof):
    program = build("blocked.c", "-O0")
    assert_whole_stacks(attach(program, *sampler, recorder=public_evprof, **as_nobody()))


def test_after_a_delay(build, sampler):
    assert_whole_stacks(attach(build("blocked.c", "-O0"), *sampler, "--delay", 100))


def test_go(go_build, sampler):
    path = attach(go_build("blocked.go"), *sampler, settled=lambda found: set(found) == {"S"})
    found = stacks(path, "-e", "off-cpu")
    assert any("main.waitForInput" in stack for stack in found)
    assert not [stack for stack in found if stack[1] in MARKS]
