"""The recorded command runs as it would by itself, and signals end a recording well."""

import fcntl
import os
import pty
import re
import resource
import signal
import sys
import termios
from pathlib import Path

import pytest
from harness import evprof, info, record, run, samples_by
from recording import await_samples, finish, hear, recorder, state, summary, until


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -ABRT $$", 134)])
def test_passes_on_the_exit_status(script, status):
    assert info(record("--", "sh", "-c", script, status=status))["exit_status"] == status


@pytest.mark.parametrize(
    "command, status, words",
    [
        ("no-such-program", 127, "check the name and PATH"),
        ("plain", 127, "put ./ before its name"),
        ("./plain", 126, "execute permission"),
        ("./orphan", 127, "its interpreter or loader is not"),
    ],
)
def test_a_command_that_cannot_start_leaves_the_earlier_recording(command, status, words):
    Path("plain").touch()
    Path("orphan").write_text("#!/no/such/interpreter\n")
    os.chmod("orphan", 0o755)
    Path("evprof.evp").write_text("earlier")
    assert words in evprof("record", "--", command, status=status).stderr
    assert Path("evprof.evp").read_text() == "earlier"
    assert sorted(os.listdir()) == ["evprof.evp", "orphan", "plain"]


def test_keeps_the_earlier_recording_as_old():
    earlier = record("--", "true").read_bytes()
    record("--", "false", status=1)
    assert Path("evprof.evp.old").read_bytes() == earlier


def test_leaves_the_streams_alone():
    done = evprof("record", "-q", "--", "sh", "-c", "cat; echo aside >&2", input="through")
    assert (done.stdout, done.stderr) == ("through", "aside\n")


# The C library takes signal 33 for itself in any program that starts a thread.
HIGH_SIGNALS = re.compile(r"(?<=SigIgn:\t)\w{8}")


def unusual_state():
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    for limit, soft in ((resource.RLIMIT_NOFILE, 200), (resource.RLIMIT_MEMLOCK, 0)):
        resource.setrlimit(limit, (soft, resource.getrlimit(limit)[1]))
    os.nice(3)


@pytest.mark.parametrize("prepare", [None, unusual_state])
def test_every_run_inherits_what_evprof_was_given(prepare):
    files = [f"/proc/self/{name}" for name in ("status", "limits", "sched")]
    show = ("grep", "-shE", "^(Sig(Blk|Ign)|Umask|Max|prio|se.slice)", *files)
    for command in (show, ("ls", "/proc/self/fd"), ("env",)):
        alone = run(*command, preexec_fn=prepare, status=None)
        argv = ("record", "-m", 16, "--repeat", 2, "--", *command)
        recorded = evprof(*argv, preexec_fn=prepare, status=alone.returncode)
        assert alone.stdout
        assert HIGH_SIGNALS.sub("", recorded.stdout) == 2 * HIGH_SIGNALS.sub("", alone.stdout)


def test_closed_streams_stay_closed():
    script = "for fd in 0 1 2; do test -e /proc/$$/fd/$fd && exit 1; done; exit 0"
    path = record("--", "sh", "-c", script, preexec_fn=lambda: os.closerange(0, 3))
    assert state(path) == "complete"


def test_ends_with_the_command_though_its_children_live():
    with recorder("--", "sh", "-c", "sleep 600 &") as process:
        assert process.wait(60) == 0
    assert state("evprof.evp") == "complete"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_goes_on_to_the_command(build, number):
    with recorder("--", build("split.c"), 600) as process:
        await_samples(process, "sixty")
        process.send_signal(number)
        _, errors = finish(process, 128 + number)
    assert summary(errors)[0] > 0
    assert state("evprof.evp") == "complete"
    assert "sixty" in samples_by("symbol", "evprof.evp")


def is_pending(pid, number):
    mask = re.search(r"ShdPnd:\s+(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def test_under_nohup_a_hangup_changes_nothing():
    """The command listens again, so it would hear a hangup that was passed on."""
    script = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL); print('ready'); input()"
    with recorder("--", sys.executable, "-uc", script, preexec_fn=unusual_state) as process:
        hear(process.stdout, "ready")
        for _ in range(2):  # Once it has taken the second, it has acted on the first.
            process.send_signal(signal.SIGHUP)
            until(lambda: not is_pending(process.pid, signal.SIGHUP))
        process.stdin.write("\n")
        finish(process)
    assert info("evprof.evp")["exit_status"] == 0


COUNT_INTERRUPTS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
count = bool(signal.sigwaitinfo([signal.SIGINT]))
while signal.sigtimedwait([signal.SIGINT], 0.2):
    count += 1
exit(count)
"""


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def test_ctrl_c_reaches_the_command_once():
    keyboard, terminal = pty.openpty()
    argv = ("--", sys.executable, "-c", COUNT_INTERRUPTS)
    with recorder(*argv, stdin=terminal, preexec_fn=take_terminal) as process:
        hear(process.stdout, "ready")
        process.send_signal(signal.SIGSTOP)  # So that a second one could not merge with the first.
        os.write(keyboard, b"\x03")
        until(lambda: is_pending(process.pid, signal.SIGINT))
        process.send_signal(signal.SIGCONT)
        finish(process, 1)
    os.close(keyboard)
    os.close(terminal)
    assert state("evprof.evp") == "complete"


def test_a_command_that_will_not_end_is_left_to_run():
    with recorder("--", "sh", "-c", "trap '' TERM; echo ready; exec cat") as process:
        hear(process.stdout, "ready")
        process.terminate()
        hear(process.stderr, "the recording is complete; waiting for sh to end")
        assert state("evprof.evp") == "complete"
        process.terminate()
        hear(process.stderr, "leaving sh running")
        assert process.wait(60) == 128 + signal.SIGTERM
        process.stdin.write("still there\n")
        hear(process.stdout, "still there")


def test_will_not_write_to_a_terminal():
    keyboard, terminal = pty.openpty()
    with recorder("-o", "-", "--", "touch", "ran", stdout=terminal) as process:
        assert "terminal" in finish(process, 125)[1]
    os.close(keyboard)
    os.close(terminal)
    assert os.listdir() == []
