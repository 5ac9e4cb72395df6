"""Attaching finds a process's binaries, whatever has become of them and of it."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import EVPROF, WORKLOADS, as_nobody, need_namespaces, need_root
from naming import EACH_FAULT, assert_faults, await_open, replace
from recording import await_start, finish, hear, running, until

pytestmark = pytest.mark.usefixtures("perf_events")
FROM_MEMORY = """import os
file = os.memfd_create("program")
os.write(file, open("program", "rb").read())
os.execve(file, ["program", "wait"], {})"""


def attach(command, change=lambda process: None, evprof=EVPROF, **options):
    with running(*command, **options) as process:
        hear(process.stdout, "ready")
        change(process)
        with running(evprof, "record", *EACH_FAULT, "-p", process.pid, **options) as recorder:
            await_start()
            await_open(recorder, "program")
            finish(process)
            recorder.wait()
            assert "program:" not in finish(recorder)[1]
    assert_faults("entry;hot;middle;inner", root=r"[^\[;]+")


@pytest.fixture(params=["sha1", "none"])
def program(build, request):
    flags = ("named.c", "-g", f"-Wl,--build-id={request.param}")
    shutil.copy(build(*flags), "program")
    return lambda *more: build(*flags, *more)


@pytest.mark.parametrize("plain_user", [False, True])
@pytest.mark.parametrize("fate", ["deleted", "renamed", "replaced"])
def test_a_changed_file(program, public_evprof, fate, plain_user):
    changes = {
        "deleted": lambda process: os.unlink("program"),
        "renamed": lambda process: os.rename("program", "program\nmoved (deleted)"),
        "replaced": lambda process: replace("program", program("-DHOT=wrong")),
    }
    attach(["./program", "wait"], changes[fate], public_evprof, **as_nobody() if plain_user else {})


def test_a_program_that_was_run_from_memory(program):
    attach([sys.executable, "-c", FROM_MEMORY])


def test_in_a_chroot(program):
    need_root()
    os.mkdir("jail")
    os.unlink("program")
    shutil.copy(program("-static"), "jail/program")
    attach(["chroot", "jail", "/program", "wait"])


def test_in_another_mount_namespace(program):
    need_namespaces()
    os.mkdir("bin")
    shutil.copy(program("-DHOT=wrong"), "bin/program")
    script = "mount -t tmpfs none bin && cp program bin/ && exec bin/program wait"
    attach(["unshare", "-m", "sh", "-c", script])


@pytest.mark.parametrize("deleted", [False, True])
def test_after_the_main_thread_has_ended(program, deleted):
    replace("program", program(WORKLOADS / "leader_exits.c", "-Wl,--wrap=main"))

    def await_zombie(process):
        until(lambda: "zombie" in Path(f"/proc/{process.pid}/status").read_text())
        if deleted:
            os.unlink("program")

    attach(["./program", "wait"], await_zombie)
