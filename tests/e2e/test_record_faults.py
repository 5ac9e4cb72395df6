"""Whatever befalls the recorder, it harms neither the command nor an earlier recording."""

import concurrent.futures
import os
import random
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, EVPROF, evprof, need_root, record, run, samples_by
from recording import EVERY_FAULT, await_start, finish, hear, recorder, running, state, step, until
from recording import in_own_mounts

EARLIER = b"an earlier recording"


def test_a_kill_loses_at_most_two_seconds(build):
    with recorder(*EVERY_FAULT, "--", build("steps.c")) as process:
        step(process, 1, 1000)
        time.sleep(2)
        process.kill()
        process.wait()
        step(process, 2, 10)
    assert state("evprof.evp") == "truncated"
    assert samples_by("symbol", "evprof.evp", status=3)["first"] == 1000


def assert_nothing_was_harmed(folder, output):
    """The command ran wholly or not at all, and the earlier recording is under one of its names."""
    assert output in ("", "began\nended\n")
    path, old = folder / "evprof.evp", folder / "evprof.evp.old"
    assert (old if old.exists() else path).read_bytes() == EARLIER
    if not old.exists() or not path.exists():
        return "not begun"
    assert output
    return state(path)


def folder_with_earlier_recording(name):
    folder = Path(name)
    folder.mkdir()
    (folder / "evprof.evp").write_bytes(EARLIER)
    return folder


BRIEF = ("--no-lines", "--all-user", "-m", 64, "--", "sh", "-c", "echo began;sleep .02;echo ended")


def test_a_hundred_kills_at_random_moments():
    def kill_after(number, seconds):
        folder = folder_with_earlier_recording(str(number))
        with recorder(*BRIEF, cwd=folder) as process:
            started = time.monotonic()
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                process.kill()
            output, _ = process.communicate()
            return time.monotonic() - started, assert_nothing_was_harmed(folder, output)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        whole = max(took for took, _ in pool.map(kill_after, "abcd", [60] * 4))
        seeded = random.Random(1)
        moments = [whole * seeded.random() ** 2 for _ in range(100)]
        endings = {ending for _, ending in pool.map(kill_after, range(100), moments)}
    assert {"not begun", "truncated"} <= endings <= {"not begun", "truncated", "complete"}


def fail_writing(process, cause):
    """Feeds `steps` until the recorder says that it cannot write, and sees the command run on."""
    step(process, 1, 100)
    for _ in range(3):
        step(process, 2, 20000)
    assert "cannot write" in hear(process.stderr, cause)
    hear(process.stderr, "sampling has stopped; waiting for")
    step(process, 3, 100)
    assert process.poll() is None


def test_a_limit_on_file_size(build):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16384, 16384))

    with recorder(*EVERY_FAULT, "--", build("steps.c"), preexec_fn=limit) as process:
        fail_writing(process, "ulimit -f")
        finish(process, 125)
    assert state("evprof.evp") == "truncated"


@pytest.mark.usefixtures("perf_events")
def test_a_full_disk(build):
    os.mkdir("disk")
    small_disk = in_own_mounts("mount -t tmpfs -o size=16k none disk")
    script = '"$@"; status=$?; cp disk/evprof.evp .; exit $status'
    argv = (EVPROF, "record", "-o", "disk/evprof.evp", *EVERY_FAULT, "--", build("steps.c"))
    with running(*small_disk, "sh", "-c", script, "sh", *argv) as process:
        fail_writing(process, "No space left on device; free some space")
        finish(process, 125)
    assert state("evprof.evp") == "truncated"


def test_a_pipe_that_closes(build):
    os.mkfifo("fifo")
    with recorder("-o", "fifo", *EVERY_FAULT, "--", build("steps.c")) as process:
        with open("fifo", "rb"):
            hear(process.stdout, "ready")
        fail_writing(process, "the program that read it has ended")
        finish(process, 125)


def test_a_pipe_that_nobody_reads_can_be_given_up(build):
    os.mkfifo("fifo")
    with recorder("-o", "fifo", *EVERY_FAULT, "--", build("steps.c")) as process:
        with open("fifo", "rb"):
            for _ in range(10):
                step(process, 1, 20000)
            until(lambda: process.terminate() or process.poll() is not None)
        assert "leaving the recording unfinished" in finish(process, 128 + signal.SIGTERM)[1]


def test_an_output_that_cannot_be_begun_stops_the_command_from_starting():
    done = evprof("record", "-o", "/dev/full", "--", "touch", "ran", status=125)
    assert "No space left" in done.stderr and os.listdir() == []


@pytest.fixture
def record_with_faults(build):
    library = build("recorder_faults.c", "-shared", "-fPIC")
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    env = {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer}

    def run_recorder(folder, **faults):
        # Not through the launcher, which would take the library for itself.
        return run(BUILD / "bin" / "record", *BRIEF, cwd=folder, env=env | faults, status=None)

    return run_recorder


def test_a_close_that_fails(record_with_faults):
    done = record_with_faults(".", FAIL_CLOSE="1")
    assert done.returncode == 125
    assert "cannot write evprof.evp: Input/output error" in done.stderr.splitlines()[-1]


def test_allocations_that_fail(record_with_faults):
    if b"__asan_init" in (BUILD / "bin" / "record").read_bytes():
        pytest.skip("the sanitizer's allocator comes before the one that fails")
    endings, calls = set(), 1
    while "complete" not in endings:
        folder = folder_with_earlier_recording(str(calls))
        done = record_with_faults(folder, FAIL_ALLOCATION=str(calls))
        ending = assert_nothing_was_harmed(folder, done.stdout)
        assert (done.returncode, "out of memory" in done.stderr) == (125, True) or (
            done.returncode == 0 and ending == "complete"
        )
        endings.add(ending)
        calls += 1 + calls // 6
    assert endings == {"not begun", "truncated", "complete"}


def test_a_second_recorder_on_the_same_output_is_refused(here):
    Path("evprof.evp").write_bytes(EARLIER)
    with recorder("--", "cat") as first:
        await_start("evprof.evp.old")
        done = evprof("record", "-o", here / "evprof.evp", "--", "touch", "ran", status=125)
        assert "another recorder is writing" in done.stderr
        record("--", "true", output="other.evp")
        finish(first)
    assert sorted(os.listdir()) == ["evprof.evp", "evprof.evp.old", "other.evp"]
    assert state("evprof.evp") == "complete" and Path("evprof.evp.old").read_bytes() == EARLIER


def test_of_two_recorders_that_start_at_once_one_records():
    with recorder("--", "cat") as one, recorder("--", "cat") as other:
        refused = until(lambda: [each for each in (one, other) if each.poll() is not None])[0]
        assert "another recorder is writing" in finish(refused, 125)[1]
        finish(other if refused is one else one)
    assert os.listdir() == ["evprof.evp"] and state("evprof.evp") == "complete"


@pytest.mark.parametrize("target", ["victim", "absent"])
def test_planted_links_are_not_followed(target):
    Path("victim").write_text("precious")
    os.symlink(target, "evprof.evp")
    os.symlink(target, "evprof.evp.old")
    evprof("record", "--", "true")
    assert Path("victim").read_text() == "precious" and not Path("absent").exists()
    assert not Path("evprof.evp").is_symlink() and state("evprof.evp") == "complete"


def test_anothers_link_to_a_device_is_not_followed():
    need_root()
    os.symlink("/dev/full", "evprof.evp")
    os.lchown("evprof.evp", 65534, 65534)
    evprof("record", "--", "true")
    assert state("evprof.evp") == "complete"


def test_a_socket_is_not_replaced():
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("evprof.evp")
        assert "socket" in evprof("record", "--", "true", status=125).stderr
    assert Path("evprof.evp").is_socket()


def test_a_recording_that_cannot_take_its_place_is_kept_beside_it():
    Path("evprof.evp").write_bytes(EARLIER)
    os.mkdir("evprof.evp.old")
    done = evprof("record", "--", "true", status=125)
    assert Path("evprof.evp").read_bytes() == EARLIER
    assert state(done.stderr.split("this recording is in ")[1].split()[0]) == "complete"
