"""A path inside a recording may name a FIFO or a device, and no command waits for it."""

import os
import socket
from pathlib import Path

import pytest

import evp_writer as evp
from evp_writer import File, references, section, strings, varints
from harness import evprof
from perf_data_writer import Writer

COMMANDS = ["report -g", "info", "verify", "script", "annotate", "symbolize -o out.evp"]
COMMANDS += ["convert -o out.evp", "convert -o out.data", "report -o out.html", "diff input"]
W = Writer()


@pytest.fixture(params=["fifo", "terminal"])
def plant(request, here):
    """plant(name) makes that path one that blocks when it is opened or read."""
    master, terminal = os.openpty()

    def plant_at(name):
        path = here / name
        path.parent.mkdir(exist_ok=True)
        os.mkfifo(path) if request.param == "fifo" else path.symlink_to(os.ttyname(terminal))
        return str(path)

    yield plant_at
    os.close(master)
    os.close(terminal)


def run_every_command(*options):
    """Returns all that they said. `annotate` may fail, since it has no code to show."""
    done = [
        evprof(*words.split(), *options, "input", status=None, timeout=60) for words in COMMANDS
    ]
    for words, each in zip(COMMANDS, done):
        assert each.returncode in ((0, 1) if words == "annotate" else (0,)), each.stderr
    return "".join(each.stdout + each.stderr for each in done)


def test_the_binary_and_the_source_of_a_packed_recording(plant):
    lines = varints(0) + strings(4, plant("app.c"))
    lines += section(evp.LOCATIONS, 1, 1, b"\1", references(0), references(4), varints(1))
    lines += section(evp.LINES, 1, 1, references(1))
    file = File().define(evp.program("busy", path=plant("app"))).sample([6] * 3).define(lines)
    Path("input").write_bytes(bytes(file.end_run().end()))
    assert "busy" in run_every_command()


@pytest.mark.parametrize("under_symfs", [False, True])
def test_the_binary_jitdump_and_perf_map_of_a_perf_data_file(plant, under_symfs):
    paths = [plant("app"), plant("jit-7.dump"), "//anon"]
    if under_symfs:
        plant("tmp/perf-7.map")
        paths[:2] = "/app", "/jit-7.dump"
    records = [W.mmap(7, n << 12, 4096, path) for n, path in enumerate(paths, 1)]
    records += [W.sample(7, 1, 0x1010), W.sample(7, 2, 0x3010)]
    Path("input").write_bytes(W.file([W.attr()], records, {3: W.string(socket.gethostname())}))
    assert "not a regular file" in run_every_command(*["--symfs", "."] * under_symfs)


def test_the_parts_of_a_perf_data_directory(plant):
    plant("input/data")
    assert "no recording in it" in evprof("report", "input", status=1, timeout=60).stderr
    os.remove("input/data")
    records = [
        W.kernel_mmap(2**63, 4096, "[kernel.kallsyms]_text"),
        W.sample(7, 1, 2**63, misc=1),
    ]
    Path("input/data").write_bytes(W.file([W.attr()], records, {24: W.words(1)}))
    plant("input/kcore_dir/kallsyms")
    assert "1 sample" in evprof("report", "input", status=3, timeout=60).stdout
    plant("input/data.0")
    assert "data.0 is not a regular" in evprof("report", "input", status=1, timeout=60).stderr
