"""A program that is sampled by ptrace behaves as it would alone."""

import os
import pty
import re
import select
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    WORKLOADS,
    as_plain_user,
    evprof,
    info,
    need,
    need_ptrace,
    need_root,
    run,
    samples_by,
)
from recording import await_samples, finish, hear, recorder, running, state, until

PTRACE = ("--sampler", "ptrace")
UNDISTURBED = "0 failed, 0 short, 0 wrong, 0 early, 0 late\n"
CALLS = ["write", "writev", "sendmsg", "sendfile", "pipe", "devices", "waits", "ignored", "alarms"]


@pytest.fixture(autouse=True)
def ptrace_works():
    need_ptrace()


def status_of(pid, key):
    return re.search(rf"^{key}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]


def assert_as_alone(*command, flags=(), **options):
    alone = run(*command, status=None, **options)
    traced = evprof("record", *PTRACE, *flags, "--", *command, status=alone.returncode, **options)
    assert traced.stdout == alone.stdout
    return traced


@pytest.mark.parametrize("flags", [("-F", 5000), ("--off-cpu",)], ids=["fast", "off-cpu"])
@pytest.mark.parametrize("kind", CALLS)
def test_no_call_fails_or_comes_back_short(build, kind, flags):
    done = evprof("record", *PTRACE, *flags, "--", build("blocking_calls.c"), kind)
    assert done.stdout == UNDISTURBED
    assert sum(event["samples"] for event in info("evprof.evp")["events"]) > 0


@pytest.mark.parametrize("kind", ["signals", "job", "vfork", "exec", "orphan"])
def test_signals_and_lifetimes(build, kind):
    done = assert_as_alone(build("lifecycle.c"), kind, flags=("-F", 4000))
    assert done.returncode == 7 and done.stdout and "it ran on" not in done.stdout
    if kind in ("exec", "orphan"):
        assert samples_by("symbol", "evprof.evp")["toil"] > 50


def test_ctrl_z_and_fg(build):
    need("bash")
    master, slave = pty.openpty()
    heard = bytearray()

    def await_text(text):
        def has_come():
            if select.select([master], [], [], 0.05)[0]:
                heard.extend(os.read(master, 4096))
            return re.search(text, heard)

        return until(has_come)

    shell = ("setsid", "--ctty", "--wait", "bash", "--norc", "-i")
    with running(*shell, stdin=slave, stdout=slave, stderr=slave, start_new_session=False):
        script = "echo pid $$; read line; echo got $line"
        os.write(master, f"{EVPROF} record --sampler ptrace -- sh -c '{script}'\n".encode())
        pid = int(await_text(rb"pid (\d+)")[1])
        os.write(master, b"\x1a")
        await_text(b"Stopped")
        until(lambda: status_of(pid, "State") in "tT")
        os.write(master, b"fg\n")
        until(lambda: status_of(pid, "State") == "S")
        os.write(master, b"word\n")
        await_text(b"got word")
        await_text(b"in evprof.evp")
        os.write(master, b"exit\n")
        await_text(b"exit")
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("kind", ["write", "waits"])
def test_a_killed_recorder_leaves_the_program_running_and_unharmed(build, kind):
    script = f"echo $$; while [ ! -e stop ]; do {build('blocking_calls.c')} {kind}; done; echo end"
    with recorder(*PTRACE, "-F", 5000, "--", "sh", "-c", script) as process:
        shell = int(process.stdout.readline())
        await_samples(process, "")
        process.kill()
        until(lambda: status_of(shell, "TracerPid") == "0")
        Path("stop").touch()
        assert set(process.stdout) == {UNDISTURBED, "end\n"}


def test_a_write_that_is_half_done_outlasts_the_recording():
    script = "import os, sys; print(os.getpid(), os.write(1, bytes(1 << 24)), file=sys.stderr)"
    with recorder(*PTRACE, "--off-cpu", "--duration", 2, "python3", "-c", script) as process:
        hear(process.stderr, "waiting for python3 to end")
        output, errors = process.stdout.read(), process.stderr.read()
    assert len(output) == 1 << 24 and f" {1 << 24}\n" in errors


def test_a_killed_tracer_fails_the_recording_and_not_the_program():
    script = "echo $$; while [ ! -e stop ]; do :; done; echo end"
    with recorder(*PTRACE, "-q", "--", "sh", "-c", script) as process:
        shell = int(process.stdout.readline())
        await_samples(process, "")
        os.kill(int(status_of(shell, "TracerPid")), signal.SIGKILL)
        hear(process.stderr, "the recording is incomplete")
        Path("stop").touch()
        assert finish(process, status=125)[0] == "end\n"
    assert state("evprof.evp") == "truncated"
    evprof("verify", "evprof.evp", status=3)


def test_leaving_leaves_no_timer_behind():
    need_root()
    with running("sh", "-c", "while [ ! -e stop ]; do :; done") as target:
        timers = Path(f"/proc/{target.pid}/timers")
        if not timers.exists():
            pytest.skip("this kernel does not list timers")
        with recorder(*PTRACE, "-p", target.pid) as process:
            until(timers.read_text)
            process.send_signal(signal.SIGINT)
            finish(process)
        assert not timers.read_text() and status_of(target.pid, "TracerPid") == "0"


@pytest.mark.parametrize("user", ["root", "plain"])
@pytest.mark.parametrize("threads", ["before", "after"])
def test_a_programs_own_seccomp_filter_meets_no_call_of_evprofs(
    build, public_evprof, threads, user
):
    """Root may read the filter, and a plain user may not."""
    options = as_plain_user() if user == "plain" else need_root() or {}
    command = ("--off-cpu", "-F", 2000, "--", build("sandboxed.c"), threads)
    run(public_evprof, "record", *PTRACE, *command, **options)
    assert samples_by("symbol", "evprof.evp")["toil"] > 20


@pytest.mark.parametrize("form", ["static", "library"])
def test_a_program_that_calls_ptrace_without_importing_it(build, form):
    if form == "static":
        program = build("tracing.c", "-static")
    else:
        program = build(
            "tracing.c", "-DPROGRAM", build("tracing.c", "-DLIBRARY", "-shared", "-fPIC")
        )
    assert assert_as_alone(program).stdout == f"stopped by {signal.SIGSTOP:d}\n"


def test_attaching_and_leaving_wake_nobody(build):
    need_root()
    with running(build("blocking_calls.c"), "waits") as target:
        while target.poll() is None:
            evprof("record", *PTRACE, "-p", target.pid, "--duration", 0.05, status=None)
        assert finish(target)[0] == UNDISTURBED


@pytest.mark.parametrize("mode", [0o4755, 0o4711], ids=["readable", "unreadable"])
def test_setuid_keeps_its_privilege(public_evprof, mode):
    need_root()
    shutil.copy(shutil.which("id"), "id")
    os.chmod("id", mode)
    if run("./id", "-u", **as_plain_user()).stdout != "0\n":
        pytest.skip("setuid has no effect here")
    command = ("sh", "-c", "./id -u; ./id --bad-option; echo $?")
    done = run(public_evprof, "record", *PTRACE, "--", *command, **as_plain_user())
    assert done.stdout == "0\n1\n"
    assert "id gains privilege" in done.stderr and "not sampled" in done.stderr


def test_so_does_one_that_an_unwatched_thread_executes(public_evprof):
    need_root()
    shutil.copy(shutil.which("id"), "id")
    os.chmod("id", 0o4755)
    if run("./id", "-u", **as_plain_user()).stdout != "0\n":
        pytest.skip("setuid has no effect here")
    script = "i=0; while [ $i -lt 2000 ]; do [ -e none ]; i=$((i + 1)); done; exec ./id -u"
    done = run(public_evprof, "record", *PTRACE, "sh", "-c", script, **as_plain_user())
    assert done.stdout == "0\n" and "id gains privilege" in done.stderr


def test_strace():
    need("strace")
    done = assert_as_alone("strace", "-f", "-e", "write", "sh", "-c", "echo hello | cat")
    assert 'write(1, "hello\\n"' in done.stderr and "strace uses ptrace itself" in done.stderr


def test_a_debugger(build):
    need("gdb")
    steps = ("-ex", "break thirty", "-ex", "run", "-ex", "continue")
    done = evprof("record", *PTRACE, "gdb", "-nx", "-batch", *steps, "--args", build("split.c"), 0)
    assert "in thirty" in done.stdout and "exited normally" in done.stdout


def test_leak_sanitizer():
    Path("leak.c").write_text("int main() { void *volatile p = __builtin_malloc(9); p = 0; }")
    run("gcc", "-fsanitize=address", "leak.c", "-o", "leak")
    done = assert_as_alone("./leak", env={**os.environ, "ASAN_OPTIONS": "", "LSAN_OPTIONS": ""})
    assert "9 byte(s) leaked" in done.stderr and "was let go" in done.stderr


REAL = {
    "pipeline": ["sh", "-c", "seq 2000000 | gzip | gunzip | sort -r | sha1sum"],
    "python": [
        "python3",
        "-c",
        "import multiprocessing as m; print(sum(m.Pool(3).map(abs, range(300000), 100)))",
    ],
    "node": [
        "node",
        "-e",
        "let n = 0; const t = setInterval(() => { require('crypto').pbkdf2Sync('a', 'b', 2000, 8, "
        "'sha1'); if (++n == 100) { clearInterval(t); console.log(n); } }, 1)",
    ],
    "java": ["java", WORKLOADS / "Callers.java"],
    "go": ["go", "doc", "fmt.Println"],
}


@pytest.mark.parametrize("name", REAL)
def test_real_programs(name):
    need(REAL[name][0])
    assert assert_as_alone(*REAL[name]).returncode == 0
    assert info("evprof.evp")["events"][0]["samples"] > 0


def test_a_parallel_make():
    need("make")
    rules = "all: $(addsuffix .o,split stacks waits crowd loads shapes)\n\tcat $^ | sha1sum\n"
    Path("Makefile").write_text(f"VPATH = {WORKLOADS}\nCFLAGS = -O2 -D_GNU_SOURCE\n{rules}")
    assert_as_alone("make", "-sBj4", "CC=gcc")
    by_command = samples_by("comm", "evprof.evp")
    assert max(by_command, key=by_command.get) == "cc1" and len(by_command) > 1


def test_redis_under_load():
    need("redis-server", "redis-benchmark", "redis-cli")
    server = ("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "")
    with recorder(*PTRACE, "--", *server) as process:
        until(lambda: socket.socket(socket.AF_UNIX).connect_ex("socket") == 0)
        run("redis-benchmark", "-s", "socket", "-n", 50000, "-q", "INCR", "hits")
        assert run("redis-cli", "-s", "socket", "GET", "hits").stdout == "50000\n"
        process.send_signal(signal.SIGTERM)
        finish(process)
    assert info("evprof.evp")["events"][0]["samples"] > 20


def test_a_busy_program_that_waits_for_every_signal_gets_none():
    script = """import os, signal, time
for _ in range(3000): os.getppid()
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
while time.process_time() < 0.5: pass
print(signal.sigpending(), signal.sigtimedwait(signal.valid_signals(), 0))"""
    done = evprof("record", *PTRACE, "--", sys.executable, "-c", script)
    assert done.stdout == "set() None\n"
    found = samples_by("symbol", "evprof.evp")
    assert sum(found.values()) > 50 and "[unsampled]" not in list(found)[:1]
