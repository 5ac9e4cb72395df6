import functools
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "syscall_table")
from harness import BUILD, HOSTILE, WORKLOADS, need, need_perf_events, record, run  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def no_ignored_signals():
    """Started with & or nohup, the tests would pass these on, ignored, to what they signal."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def scratch():
    """A directory that an unprivileged user can enter too, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="evprof-e2e-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(autouse=True)
def here(scratch, monkeypatch):
    """Every test runs in an empty directory of its own, with no settings from outside."""
    directory = Path(tempfile.mkdtemp(dir=scratch))
    directory.chmod(0o777)
    monkeypatch.chdir(directory)
    for name in ("COLUMNS", "DEBUGINFOD_URLS", "NO_COLOR", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EVPROF_PAGER", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(scratch / "cache"))
    yield directory
    shutil.rmtree(directory, ignore_errors=True)


@pytest.fixture
def perf_events():
    need_perf_events()


@pytest.fixture(scope="session")
def build(scratch):
    """build("split.c", "-g") compiles a workload, once, and returns the program's path."""

    @functools.cache
    def build_workload(source, *flags, compiler=None):
        compiler = compiler or ("g++" if str(source).endswith(".cc") else "gcc")
        need(compiler)
        directory = Path(tempfile.mkdtemp(dir=scratch))
        directory.chmod(0o755)
        program = directory / Path(source).stem
        common = ["-O2", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE"]
        run(compiler, *common, WORKLOADS / source, *flags, "-o", program)
        return program

    return build_workload


@pytest.fixture(scope="session")
def go_build(scratch):
    """go_build("named.go") compiles a Go workload here, and returns the program's path."""

    def build_workload(source, *flags):
        need("go")
        environment = {**os.environ, "GOCACHE": str(scratch / "go-cache"), "CGO_ENABLED": "0"}
        run("go", "build", *flags, WORKLOADS / source, env=environment)
        return Path(source).with_suffix("").resolve()

    return build_workload


@pytest.fixture(scope="session")
def public_evprof(scratch):
    """A copy of the launcher and its programs that any user can run."""
    return shutil.copytree(BUILD / "bin", scratch / "bin") / "evprof"


@pytest.fixture(scope="session")
def perf_data_folder():
    folder = os.environ.get("EVPROF_PERF_DATA")
    if not folder:
        pytest.skip("EVPROF_PERF_DATA does not name a folder of perf.data files")
    return Path(folder)


def record_faults(program, *argv):
    path = program.parent / "faults.evp"
    command = ["-e", "page-faults:u/period=1/", "--call-graph", "dwarf,4096", "-m", "1024"]
    return record(*command, "--embed-source", "--", program, *argv, output=path)


@pytest.fixture(scope="session")
def three_to_one(build):
    """A recording in which work() takes 300 page faults for heavy(), and 100 for light()."""
    return record_faults(build("callers.c", "-g", "-Wl,-z,now"))


@pytest.fixture(scope="session")
def hostile(scratch):
    """The same, with HOSTILE in the names of its program, source file, thread and work()."""
    directory = Path(tempfile.mkdtemp(dir=scratch))
    name = os.fsdecode(HOSTILE)
    source = shutil.copy(WORKLOADS / "callers.c", directory / (name.replace("/", "") + ".c"))
    program = directory / name.replace("/", "")
    run("gcc", "-O2", "-g", source, "-o", program, errors="replace")
    run("objcopy", "--redefine-sym", "work=" + name.lstrip("="), program, errors="replace")
    return record_faults(program, name[:2] + name[-12:])
