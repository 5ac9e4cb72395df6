"""Drives a recorder that is still running, for the tests of `evprof record`."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import EVPROF, TIMEOUT, evprof, need, need_perf_events, need_root, run, samples_by

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
EVERY_FAULT = ("-e", "page-faults/period=1/")
FOLD = ("report", "--format", "folded")
SUMMARY = re.compile(r"evprof: ([\d,]+) samples?, ([\d,]+) lost, (.*), ([\d.]+ \w+) in (.*)")


@contextlib.contextmanager
def running(*argv, **options):
    """Starts a program in a session of its own, none of which outlives the block."""
    options = {**PIPES, "text": True, "bufsize": 1, "start_new_session": True, **options}
    with subprocess.Popen([str(word) for word in argv], **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def recorder(*argv, **options):
    if {"-e", "-a", "-m", "--overwrite"} & set(argv):
        need_perf_events()
    return running(EVPROF, "record", *argv, **options)


def finish(process, status=0):
    """Ends its input and waits for it. Returns its stdout and stderr."""
    output, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status, errors
    return output, errors


def until(condition, seconds=60):
    """Waits for the condition to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


def hear(stream, words):
    """Reads lines up to one that holds the words, and returns it."""
    heard = []
    for line in stream:
        if words in line:
            return line
        heard.append(line)
    raise AssertionError(f"{words!r} is not in {heard}")


def await_start(path="evprof.evp"):
    """The file takes its name once the events are enabled."""
    until(Path(path).exists)


def flush(process, path="evprof.evp"):
    """Has the recorder write what it has, which must be something."""
    await_start(path)
    before = os.path.getsize(path)
    process.send_signal(signal.SIGUSR2)
    until(lambda: os.path.getsize(path) > before)


def await_samples(process, symbol, path="evprof.evp"):
    """Waits until the unfinished file has a sample in a function whose name ends so."""

    def has_sample():
        process.send_signal(signal.SIGUSR2)
        return re.search(rf"{symbol} \d+$", evprof(*FOLD, path, status=None).stdout, re.MULTILINE)

    await_start(path)
    until(has_sample)


@contextlib.contextmanager
def stopped(process):
    """Stops a recorder for the block, once its workload has said "ready"."""
    hear(process.stdout, "ready")
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    yield
    process.send_signal(signal.SIGCONT)


def step(process, number, pages):
    """Has the `steps` workload take that many faults in its function of that number."""
    process.stdin.write(f"{number} {pages}\n")
    hear(process.stdout, "done")


def steps_in(path, *argv):
    """The samples in each of that workload's functions."""
    counts = samples_by("symbol", path, *argv)
    return [counts.get(name, 0) for name in ("first", "second", "third")]


def on_one_cpu():
    """For preexec_fn. Each CPU has a ring of its own, and counts towards its own period."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def summary(stderr):
    """The samples and the losses that the recorder's last line gives."""
    lines = [line for line in stderr.splitlines() if "run: evprof record --runtime" not in line]
    match = SUMMARY.fullmatch(lines[-1])
    assert match, stderr
    return tuple(int(number.replace(",", "")) for number in match.groups()[:2])


def state(path):
    """`complete`, `truncated` or `damaged`, which the exit status must agree with."""
    done = evprof("info", "--format", "json", path, status=None)
    found = re.search(r'"state": "(\w+)"', done.stdout)
    assert found, done.stderr
    assert done.returncode == (0 if found[1] == "complete" else 3)
    return found[1]


def in_own_mounts(script):
    """Words to put before a command, so that it runs after the script, in a mount namespace."""
    need_root()
    need("unshare", "mount")
    words = ("unshare", "-m", "sh", "-c", f'{script} && exec "$@"', "sh")
    if run(*words, "true", status=None).returncode:
        pytest.skip(f"cannot run '{script}' in a private namespace")
    return words


@functools.cache
def with_tracefs():
    folder = "/sys/kernel/tracing"
    return in_own_mounts(f"{{ test -d {folder}/events || mount -t tracefs nodev {folder}; }}")
