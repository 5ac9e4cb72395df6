"""`evprof symbolize`: names and lines that are added later, and only from the right files."""

import os
import resource
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest
from harness import EVPROF, evprof, info, need, need_namespaces, run, samples_by
from naming import (
    EACH_FAULT,
    FAULTS,
    FILE,
    LINES,
    NAMES,
    assert_faults,
    assert_line,
    assert_nameless,
    build_id,
    record_faults,
    split,
)
from recording import hear, recorder, running, until


@pytest.fixture
def stripped(build):
    """A recording of a stripped program that has gone. Its debug file is deep in store/."""
    program = build("named.c", "-g")
    split(program, debug_file="store/a/b/any-name")
    record_faults("./program")
    os.unlink("program")
    assert_nameless()
    return program


def test_from_a_debug_directory_and_twice(stripped):
    before = info(FILE)
    os.chmod(FILE, 0o640)
    os.symlink(FILE, "latest.evp")
    evprof("symbolize", "--debug-dir", "store", "latest.evp")
    assert_faults(LINES)
    assert_line("named.c")
    after = info(FILE)
    assert after["unnamed_samples"] <= before["unnamed_samples"] - FAULTS
    for key in ("state", "command", "exit_status", "stacks"):
        assert after[key] == before[key]
    assert after["events"][0]["samples"] == before["events"][0]["samples"]
    assert os.stat(FILE).st_mode & 0o777 == 0o640 and os.path.islink("latest.evp")
    assert sorted(os.listdir()) == [FILE, "latest.evp", "store"]

    again = evprof("symbolize").stderr
    assert again.count("(0 new)") == 2 and "program" not in again
    assert_faults(LINES)


def test_from_symfs_to_another_file(stripped, here):
    Path(f"image/{here}").mkdir(parents=True)
    shutil.copy(stripped, f"image/{here}/program")
    original = Path(FILE).read_bytes()
    evprof("symbolize", "--symfs", "image", "--no-lines", "-o", "named.evp")
    assert_faults(NAMES, path="named.evp")
    assert Path(FILE).read_bytes() == original

    piped = evprof("symbolize", "--symfs", "image", "-", input=original, text=False).stdout
    Path("piped.evp").write_bytes(piped)
    assert_faults(LINES, path="piped.evp")


def test_another_build_is_never_used(stripped, build):
    os.mkdir("others")
    for path in ("program", "others/program", "others/program.debug"):
        shutil.copy(build("named.c", "-g", "-DHOT=wrong"), path)
    warnings = evprof("symbolize", "--debug-dir", "others", "--symfs", "others").stderr
    assert f"program (build ID {build_id(stripped)}): the file at that path is not" in warnings
    assert_nameless()


def test_a_failed_write_leaves_the_recording_as_it_was(stripped):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    original = Path(FILE).read_bytes()
    done = evprof("symbolize", "--debug-dir", "store", preexec_fn=limit, status=1)
    assert "cannot write" in done.stderr
    assert Path(FILE).read_bytes() == original and sorted(os.listdir()) == [FILE, "store"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_binary_that_was_missing_when_the_recording_was_packed(build, linker):
    need(f"ld.{linker}")
    split(build("named.c", "-g", f"-fuse-ld={linker}", "-no-pie"), debug_file="store/debug")
    record_faults("./program", options=["--raw"])
    os.unlink("program")
    evprof("convert", FILE, "-o", "packed.evp")
    assert_nameless("packed.evp")
    evprof("symbolize", "--debug-dir", "store", "packed.evp")
    assert samples_by("symbol", "packed.evp")["hot"] == FAULTS
    assert_line("named.c", "packed.evp")


def test_a_killed_recording(build):
    script = f"{build('named.c', '-g')}; echo done; read line"
    with recorder(*EACH_FAULT, "sh", "-c", script) as process:
        hear(process.stdout, "done")
        until(lambda: samples_by("symbol", FILE, status=3).get("hot") == FAULTS)
        process.send_signal(signal.SIGKILL)
    assert_faults(NAMES, status=3)
    evprof("symbolize", status=3)
    assert_faults(LINES)


def test_a_raw_recording_is_packed_and_kept(build):
    split(build("named.c", "-g"), debug_file="store/debug")
    record_faults("./program", options=["--raw"])
    original = Path(FILE).read_bytes()
    evprof("symbolize", "--debug-dir", "store")
    shutil.rmtree("store")
    assert_faults(LINES)
    assert Path(f"{FILE}.orig").read_bytes() == original


def test_perf_data_is_not_replaced(stripped):
    evprof("convert", FILE, "-o", "perf.data")
    assert "with -o" in evprof("symbolize", "perf.data", status=2).stderr
    evprof("symbolize", "--debug-dir", "store", "perf.data", "-o", "named.evp")
    assert samples_by("symbol", "named.evp")["hot"] == FAULTS


def client_environment(url):
    unproxied = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    return {**unproxied, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache")}


def uncached(environment):
    return {**environment, "DEBUGINFOD_CACHE_PATH": tempfile.mkdtemp(dir=os.getcwd())}


def test_debuginfod(stripped):
    """The server listens on every interface, so it gets a network that has only loopback."""
    need("debuginfod", "ip", "nsenter")
    need_namespaces()
    serve = "ip link set lo up && exec debuginfod -d :memory: -p 8002 -F store"
    environment = client_environment("http://127.0.0.1:8002")
    with open("log", "w") as log, running("unshare", "-n", "sh", "-c", serve, stderr=log) as server:
        until(lambda: "started http server" in Path("log").read_text())
        beside = ("nsenter", "--net", "--target", server.pid)
        ask = (*beside, "debuginfod-find", "debuginfo", build_id(stripped))
        until(lambda: run(*ask, env=uncached(environment), status=None).returncode == 0)
        run(*beside, EVPROF, "report", FILE, env=environment)
        assert not Path("cache").exists(), "only symbolize may download"
        run(*beside, EVPROF, "symbolize", env=environment)
    assert_faults(LINES)


def test_a_debuginfod_server_that_is_down(stripped):
    need("debuginfod")
    with socket.socket() as refuser:
        refuser.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refuser.getsockname()[1]}"
        assert (
            f"cannot download from {url}" in evprof("symbolize", env=client_environment(url)).stderr
        )
    assert_nameless()


def test_a_silent_debuginfod_server_is_asked_once(stripped):
    need("debuginfod")
    record_faults("sh", "-c", f"ls; {Path(stripped).resolve()}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment = client_environment(f"http://127.0.0.1:{server.getsockname()[1]}")
        done = evprof("symbolize", env={**environment, "DEBUGINFOD_TIMEOUT": "1"})
        assert "did not answer in time" in done.stderr
        server.setblocking(False)
        server.accept()[0].close()
        pytest.raises(BlockingIOError, server.accept)
