"""A program does not notice the heap library, and the library's figures are a peer's."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, WORKLOADS, evprof, need, need_namespaces, need_root, record, run
from heaps import MB, by_site, event_of, history, near, sites
from recording import hear, recorder
from test_python import DEBIANS, VERSIONS, installed

LIBRARY = BUILD / "bin/libevprof-heap.so"
HOOKS = """malloc calloc realloc reallocarray free free_sized free_aligned_sized memalign valloc
    pvalloc posix_memalign aligned_alloc mallocx rallocx xallocx dallocx sdallocx mmap mmap64 munmap
    mremap execve execv execvp execvpe fexecve execl execlp execle posix_spawn posix_spawnp
    __asan_default_options""".split()


@pytest.fixture
def heap(build):
    return build("heap.c", "-g")


def test_the_library_exports_only_hooks_and_needs_no_version_of_glibc():
    names = run("nm", "-D", "--defined-only", "-j", LIBRARY).stdout.split()
    assert {name for name in names if not re.match("_Z(nw|na|dl|da)", name)} == set(HOOKS)
    assert "@" not in run("nm", "-D", "--undefined-only", LIBRARY).stdout


def test_output_status_descriptors_and_preloads_are_unchanged(build):
    own = build("heap.c", "-DPRELOADED", "-shared", "-fPIC")
    script = "ls /proc/self/fd; env -i B=2 env; env -i LD_PRELOAD=libm.so.6 env; exit 7"
    command = ["env", f"LD_PRELOAD={own}", "sh", "-c", script]
    alone = run(*command, status=7)
    under = evprof("record", "-q", "--heap", "--", *command, status=7)
    assert (under.stdout, under.stderr) == (alone.stdout, alone.stderr)
    assert "preloaded" in alone.stderr
    given = {**os.environ, "LD_PRELOAD": "libm.so.6"}
    assert "libm." in evprof("record", "--heap", "cat", "/proc/self/maps", env=given).stdout


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
@pytest.mark.parametrize("option", ["--heap", "--heap=all"])
def test_signals_forks_and_fibers(build, compiler, option):
    path = record(option, "--", build("heap.c", "-g", compiler=compiler), "storm")
    live = by_site(path, "heap-live")
    assert "on_alarm" not in live and "churn" not in live
    if compiler == "gcc":
        assert sites(path, "heap-live", "--focus", "on_fiber")["leak"]["period"] == near(MB)


def test_it_goes_on_when_the_recorder_dies(heap):
    with recorder("--heap=all", "--", heap, "steps", MB, 1000, 10_000 * MB) as process:
        hear(process.stdout, "loaded")
        process.send_signal(signal.SIGKILL)
        process.wait()
        process.stdin.write("xx")
        process.stdin.flush()
        hear(process.stdout, "leaked")


def test_a_program_that_starts_after_the_recorder_has_ended():
    script = "(read x <fifo; ls fifo; echo done) >out 2>&1 &"
    os.mkfifo("fifo")
    record("--heap", "--", "sh", "-c", script, capture_output=False)
    with open("fifo", "w") as fifo:
        print(file=fifo)
    run("sh", "-c", "until grep -q done out; do sleep 0.01; done")
    assert Path("out").read_text() == "fifo\ndone\n"


@pytest.mark.parametrize("seed", [1, 2])
def test_a_program_that_writes_over_the_shared_memory(heap, seed):
    path = record("--heap", "--", heap, "scribble", seed)
    assert "load" not in by_site(path, "heap-live")
    evprof("verify", path)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_with_a_sanitizer(build, sanitizer):
    program = build("heap.c", "-g", f"-fsanitize={sanitizer}")
    command = ["env", "ASAN_OPTIONS=detect_leaks=0", program, "shape", MB, 1000, 0]
    if run(*command, status=None).returncode:
        pytest.skip("the sanitizer does not run here")
    assert by_site(record("--heap=all", "--", *command), "heap-live")["leak"] == 100_000


def test_a_new_pid_namespace(heap):
    need_namespaces()
    path = record("--heap=all", "--", "unshare", "-pf", heap, "children")
    assert by_site(path, "heap-live")["in_child"] == 4 * MB


def test_a_chroot_that_lacks_the_library_prints_nothing(heap):
    need_root()
    for needed in [heap, *re.findall(r"(/\S+) \(", run("ldd", heap).stdout)]:
        os.makedirs(f"root{Path(needed).parent}", exist_ok=True)
        shutil.copy(needed, f"root{needed}")
    assert evprof("record", "-q", "--heap", "chroot", "root", heap, "family").stderr == ""
    assert "did not load" in history("evprof.evp")["unseen"][0]


def test_a_tree_whose_path_has_a_space(heap, here):
    launcher = shutil.copytree(BUILD / "bin", here / "a b") / "evprof"
    environment = {**os.environ, "TMPDIR": str(here)}
    done = run(launcher, "record", "-q", "--heap=all", heap, "family", env=environment)
    assert not done.stderr and by_site("evprof.evp", "heap-live")["by_malloc"] == 1001


@pytest.mark.parametrize("version", [DEBIANS, *VERSIONS])
def test_python_by_line(version):
    script = WORKLOADS / "heap_objects.py"
    done = evprof("record", "--heap", "--", installed(version), "-I", script)
    rows = event_of("evprof.evp", "heap-peak", "--sort", "srcline")["rows"]
    found = {row["srcline"]: row["total_period"] for row in rows}
    lines = script.read_text().splitlines()
    for name, size in map(str.split, done.stdout.splitlines()):
        (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"# {name}"))
        assert found[f"{script}:{number}"] == near(int(size), 0.15)
    folded = evprof("report", "-e", "heap-peak", "--format", "folded").stdout
    assert re.search(r";<module>[^;]*;main;(\S+;)?compress;(\S+;)*deflateInit2_\S* \d+", folded)


def heaptrack(*command):
    """Its counts of allocations, and of the bytes at the peak and at the end."""
    run("heaptrack", "-o", "peer", *command)
    (file,) = Path().glob("peer.*")
    figures = []
    for cost in "allocations", "peak", "leaked":
        options = ("--disable-builtin-suppressions", "--flamegraph-cost-type", cost, "-F", "stacks")
        run("heaptrack_print", file, *options, errors="replace")
        lines = Path("stacks").read_text(errors="replace").splitlines()
        figures.append(sum(int(line.rpartition(" ")[2]) for line in lines))
    return figures


def test_all_blocks_equal_heaptracks():
    need("heaptrack", "heaptrack_print", "sqlite3")
    command = ["sqlite3", "-cmd", ".param set @rows 10000", ":memory:"]
    command.append(f".read {WORKLOADS}/orders.sql")
    allocations, peak, _ = heaptrack(*command)
    path = record("--heap=all", "--", *command)
    # heaptrack brings the C++ library along, which allocates one block for emergencies.
    assert event_of(path, "heap-allocated")["blocks"] == allocations - 1
    assert 0 <= peak - event_of(path, "heap-peak")["period"] < 75_000


def test_a_pandas_job_agrees_with_memray():
    python = Path(os.environ.get("EVPROF_MEMRAY_PYTHON", ROOT / "build/memray/bin/python"))
    if not python.exists():
        pytest.skip("needs a Python with memray and pandas; .ci/run install makes one")
    job = [WORKLOADS / "sales.py", 100_000]
    run(python, "-m", "memray", "run", "--aggregate", "--trace-python-allocators", "-o", "m", *job)
    script = """if 1:
        import memray
        for block in memray.FileReader("m").get_high_watermark_allocation_records():
            lines = [line for function, _, line in block.stack_trace() if function == "main"]
            print(lines[0] if lines else 0, block.size)"""
    theirs = {}
    for line, size in map(str.split, run(python, "-c", script).stdout.splitlines()):
        theirs[f"{job[0]}:{line}"] = theirs.get(f"{job[0]}:{line}", 0) + int(size)
    rows = event_of(record("--heap", "--", python, *job), "heap-peak", "-s", "srcline")["rows"]
    large = [row for row in rows if theirs.get(row["srcline"], 0) > 5 * MB]
    assert len(large) >= 3
    for row in large:
        print(row["srcline"], row["total_period"], theirs[row["srcline"]], file=sys.stderr)
        allowed = 2 * row["total_error"] + 0.05 * row["total_period"]
        assert row["total_period"] == pytest.approx(theirs[row["srcline"]], abs=allowed)
