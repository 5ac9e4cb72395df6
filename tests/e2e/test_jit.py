"""Names for code that is made at run time, from perf maps and jitdump files."""

import os
import platform
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import evprof, need_namespaces, need_root, stacks
from naming import EACH_FAULT, FILE, assert_faults, await_open, record_faults
from recording import finish, hear, recorder, until

UNNAMED = r"main;\[unnamed JIT code\]"
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64")


@pytest.fixture
def compiles(build):
    return build("compiles.c")


@pytest.fixture
def map_of():
    """Gives the path of a process's perf map, and removes it afterwards."""
    paths = []
    yield lambda pid: paths.append(Path(f"/tmp/perf-{int(pid)}.map")) or paths[-1]
    for path in paths:
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("steps", ["map NAME first", "first sleep map NAME"], ids=["early", "late"])
def test_perf_map(compiles, map_of, steps):
    words = [word.replace("NAME", "Lua:*f @Scope/a b.js") for word in steps.split()]
    map_of(record_faults(compiles, *words).stdout).unlink()
    assert_faults(r"main;Lua:\*f @Scope/a b\.js;first")


@pytest.mark.parametrize("options", [[], ["--raw"]], ids=["packed", "raw"])
@pytest.mark.parametrize(
    "steps",
    ["dump old first dump new second", "later old first sleep later new second"],
    ids=["unbuffered", "buffered"],
)
def test_jitdump_tells_apart_the_code_that_had_one_address(compiles, steps, options):
    assert "missing" not in record_faults(compiles, *steps.split(), options=options).stderr
    assert_faults("main;old;first", "main;new;second")
    script = evprof("script", "-F", "ip,sym", FILE).stdout
    assert len(set(re.findall(r"(\w+) (?:old|new)$", script, re.M))) == 1


@only_x86
@pytest.mark.parametrize("options", [[], ["--raw"]], ids=["packed", "raw"])
@pytest.mark.parametrize("table", ["table", "header-first"])
def test_a_jitdumps_unwind_table_serves_the_next_load_only(compiles, table, options):
    steps = f"frameless {table} dump old first dump new second"
    record_faults(compiles, *steps.split(), options=options)
    assert_faults("main;old;first")
    assert_faults("second", root=r"\[(broken|truncated)\]")


@only_x86
def test_cpythons_trampoline_is_known_by_its_name(compiles, map_of):
    map_of(record_faults(compiles, *"frameless map py::f:a.py first".split()).stdout)
    assert_faults(r"main;py::f:a\.py;first")


@only_x86
def test_cpythons_trampoline_is_known_by_its_callee_while_the_jitdump_is_buffered(compiles):
    steps = "frameless later py::f:a.py interpreter wait".split()
    with recorder(*EACH_FAULT, compiles, *steps) as job:
        hear(job.stdout, "ready")
        until(lambda: "_PyEval" in evprof("report", FILE, status=None).stdout)
        finish(job)
    assert_faults(r"main;py::f:a\.py;_PyEval_EvalFrameDefault")


def test_one_callchain_has_the_names_of_its_time(build):
    compiles = build("compiles.c", "-fno-omit-frame-pointer")
    steps = "dump old first dump new first".split()
    record_faults(compiles, *steps, options=["--call-graph", "fp"])
    assert_faults("main;old;first", "main;new;first", root=".*")


def test_a_lagging_jitdump_gives_the_right_name_or_none(compiles):
    with recorder(*EACH_FAULT, compiles, *"later old first later new second wait".split()) as job:
        hear(job.stdout, "ready")
        until(lambda: "second" in evprof("report", FILE, status=None).stdout)
        finish(job)
    assert_faults(f"(main;old|{UNNAMED});first", f"(main;new|{UNNAMED});second")


@pytest.mark.parametrize("kind, opened", [("map", "/tmp\n"), ("dump", "jit-1.dump")])
def test_inside_a_pid_namespace_with_its_own_tmp(compiles, kind, opened):
    need_namespaces()
    script = f"exec 3<{compiles}; mount -t tmpfs none /tmp && cd /tmp && exec /proc/self/fd/3 $*"
    inside = ["unshare", "-mpf", "--mount-proc", "sh", "-c", script, "sh"]
    steps = (
        ["first", "wait", "map", "inside"] if kind == "map" else "dump inside first wait".split()
    )
    with recorder(*EACH_FAULT, *inside, *steps) as process:
        assert process.stdout.readline() == "1\n"
        await_open(process, opened)
        finish(process)
    assert_faults("main;inside;first")


EVERYTHING = b"0 7fffffffffffffff planted\n"


def plant_link(path):
    Path("secret").write_bytes(EVERYTHING)
    path.symlink_to(Path("secret").resolve())


def plant_hard_link(path):
    path.write_bytes(EVERYTHING)
    os.link(path, "secret")


def plant_old_map(path):
    path.write_bytes(EVERYTHING)
    os.utime(path, (0, 0))


def plant_strangers_map(path):
    need_root()
    path.write_bytes(EVERYTHING)
    os.chown(path, 1, 1)


def record_with_map(compiles, map_of, write):
    """Has `write` make the perf map of a process that is being recorded. Returns the warnings."""
    with recorder(*EACH_FAULT, compiles, "first", "wait") as process:
        path = map_of(process.stdout.readline())
        path.unlink(missing_ok=True)
        draft = path.with_suffix(".draft")  # The recorder must not see it half made.
        write(draft)
        if os.path.lexists(draft):
            draft.rename(path)
        return finish(process)[1]


@pytest.mark.parametrize(
    "plant, warning",
    [
        (plant_link, "is a symbolic link"),
        (plant_hard_link, "is a hard link"),
        (plant_old_map, "left over from an earlier process"),
        (plant_strangers_map, "belongs to another user"),
        (os.mkfifo, "is not a regular file"),
        (lambda path: None, "wrote no perf map or jitdump"),
    ],
    ids=["link", "hard link", "stale", "foreign", "fifo", "none"],
)
def test_what_is_no_perf_map_is_not_read(compiles, map_of, plant, warning):
    assert warning in record_with_map(compiles, map_of, plant)
    assert_faults(f"{UNNAMED};first")


@pytest.mark.parametrize(
    "plant, warning",
    [(plant_old_map, "left over from an earlier"), (plant_strangers_map, "ended too soon to tell")],
)
def test_a_map_is_checked_though_its_process_is_gone(compiles, map_of, plant, warning):
    script = f"sh -c 'echo $$; read go; exec {compiles} first >/dev/null'; echo gone"
    with recorder(*EACH_FAULT, "sh", "-c", script) as process:
        plant(map_of(process.stdout.readline()))
        process.send_signal(signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        hear(process.stdout, "gone")
        process.send_signal(signal.SIGCONT)
        assert warning in finish(process)[1]
    assert_faults(f"{UNNAMED};first")


def test_a_damaged_perf_map_costs_only_its_bad_lines(compiles, map_of):
    contents = b"\x00\xff junk\n\n0 7fffffffffffffff kept\r\n12 zz bad"
    warnings = record_with_map(compiles, map_of, lambda path: path.write_bytes(contents))
    assert "has lines that are not" in warnings
    assert_faults("main;kept;first")


def test_a_damaged_jitdump_costs_only_what_follows(compiles):
    warnings = record_faults(compiles, "dump", "kept", "first", "junk").stderr
    assert ".dump has a record of impossible size" in warnings
    assert_faults("main;kept;first")


def test_a_raw_recording_takes_its_perf_map_on_trust_and_says_so(compiles, map_of):
    map_of(record_faults(compiles, "map", "named", "first", options=["--raw"]).stdout)
    assert "unchecked" in evprof("report", FILE).stderr
    assert_faults("main;named;first")


def test_code_in_a_named_memfd(build, map_of):
    compiles = build("compiles.c", '-DCODE_FILE=memfd_create("arena", 0)')
    map_of(record_faults(compiles, "map", "named", "first").stdout)
    assert_faults("main;named;first")


def test_code_in_a_precompiled_dotnet_library(build, map_of):
    compiles = build("compiles.c", '-DCODE_FILE=open("App.dll", O_RDWR | O_CREAT, 0700)')
    done = record_faults(compiles, "map", "named", "first")
    map_of(done.stdout)
    assert "missing" not in done.stderr
    assert_faults("main;named;first")


@pytest.mark.parametrize(
    "library, advice",
    [("libjvm.so", "run java with"), ("libcoreclr.so", "DOTNET_"), ("other.so", "its runtime")],
)
def test_the_advice_is_for_the_runtime(build, compiles, library, advice):
    shutil.copy(build("named.c", "-shared", "-fPIC"), library)
    warnings = record_faults("env", f"LD_PRELOAD=./{library}", compiles, "first").stderr
    assert advice in warnings and "node" not in warnings


@pytest.mark.parametrize("options", [[], ["--raw"]], ids=["packed", "raw"])
@pytest.mark.parametrize("pause", ["", "sleep"], ids=["at-once", "slowly"])
def test_a_perf_map_never_gives_an_address_the_name_of_other_code(compiles, map_of, pause, options):
    steps = f"map old {pause} first {pause} map new {pause} second".split()
    map_of(record_faults(compiles, *steps, options=options).stdout)
    callers = {stack[-1]: stack[-2] for stack in stacks(FILE) if stack[-1] in ("first", "second")}
    assert callers["first"] in ("old", "[unnamed JIT code]")
    assert callers["second"] in ("new", "[unnamed JIT code]")
    assert options or not pause or callers == {"first": "old", "second": "new"}
