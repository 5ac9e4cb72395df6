"""Under evprof, a program gets the signals and the input that it would get alone."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from harness import EVPROF, evprof, info, need, need_namespaces, need_ptrace, record, run
from recording import hear, in_own_mounts, running, until

TOOLS = ["record", "record --sampler ptrace", "stat", "top", "top --sampler ptrace"]
REPEATERS = ["record --repeat 3", "record --repeat 3 --sampler ptrace", "stat -r 3"]
CONTAINER = ("unshare", "--pid", "--fork", "--mount-proc")


def under(tool):
    if "ptrace" in tool:
        need_ptrace()
    return (EVPROF, *tool.split(), "--")


COUNT_SIGNALS = """
import os, signal, sys
number = int(sys.argv[1])
if sys.argv[2:]:
    os.setsid()
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
open("ready", "w")
count = bool(signal.sigtimedwait([number], 60))
open("heard", "w")
while signal.sigtimedwait([number], 0.4):
    count += 1
open("count", "w").write(str(int(count)))
"""


def signals_heard(words, send, number=signal.SIGTERM, argv=()):
    with running(*words, sys.executable, "-c", COUNT_SIGNALS, int(number), *argv) as process:
        until(Path("ready").exists)
        send(process.pid, number)
        process.communicate(timeout=120)
    return int(Path("count").read_text())


def to_group(pid, number):
    """evprof is held back, so that a second signal could not merge with the first."""
    os.kill(pid, signal.SIGSTOP)
    os.killpg(pid, number)
    until(Path("heard").exists)
    os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("send", [to_group, os.kill])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_signal_reaches_the_command_once(tool, send):
    assert signals_heard(under(tool), send) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGQUIT])
def test_so_does_each_signal_that_asks_for_an_end(number):
    assert signals_heard(under("record"), to_group, number) == 1


@pytest.mark.parametrize("send", [to_group, os.kill])
def test_and_under_compare(send):
    Path("count.py").write_text(COUNT_SIGNALS)
    with running(EVPROF, "compare", *2 * [f"{sys.executable} count.py 15"]) as process:
        until(Path("ready").exists)
        send(process.pid, signal.SIGTERM)
        assert process.wait(120) == 128 + signal.SIGTERM
    assert Path("count").read_text() == "1"


def test_timeout_signals_evprof_and_then_the_group_and_that_is_once():
    need("timeout")
    assert signals_heard(("timeout", 600, *under("record")), os.kill) == 1


def test_a_command_in_a_group_of_its_own_still_hears():
    assert signals_heard(under("record"), os.killpg, argv=["setsid"]) == 1


def test_a_signal_by_evprofs_name_is_not_taken_for_the_groups():
    def by_name(pid, number):
        for other in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
            if bytes(EVPROF.parent) in Path(f"/proc/{other}/cmdline").read_bytes():
                os.kill(int(other), number)

    assert signals_heard(under("stat"), by_name) == 1


STOP_A_DAEMON = """
(sleep 600 & echo $! >daemon)
kill $(cat daemon)
while kill -0 $(cat daemon) 2>/dev/null; do sleep 0.01; done
exit 7
"""


@pytest.mark.parametrize("tool", TOOLS)
def test_as_process_1_it_reaps_orphans(tool):
    need_namespaces()
    with running(*CONTAINER, *under(tool), "sh", "-c", STOP_A_DAEMON) as process:
        assert process.wait(30) == 7


@pytest.mark.parametrize("whole_group", [False, True])
def test_as_process_1_it_passes_a_signal_on_once(whole_group):
    def send(pid, number):
        first = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        (to_group if whole_group else os.kill)(first, number)

    need_namespaces()
    need("setsid")
    assert signals_heard((*CONTAINER, "setsid", *under("record")), send) == 1


@pytest.mark.parametrize("tool", REPEATERS)
def test_every_run_gets_the_same_input(tool):
    text = "".join(f"{number}\n" for number in range(200_000))
    Path("input").write_text("skipped" + text)
    expected = 3 * run("cksum", input=text).stdout
    with open("input", "rb", buffering=0) as file:
        file.seek(len("skipped"))
        assert run(*under(tool), "cksum", stdin=file).stdout == expected
    assert run(*under(tool), "cksum", input=text).stdout == expected


@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer adds memory")
def test_the_recorders_own_growth_hides_no_runs_peak_memory():
    path = record("--repeat", 3, "--", "sh", "-c", "seq 3000000 | md5sum")
    peaks = [each["peak_memory_bytes"] for each in info(path)["runs"]]
    assert len(peaks) == 3 and all(peaks) and max(peaks) < 1.5 * min(peaks)


def test_a_later_run_may_read_further_into_an_endless_input():
    script = "echo >>runs; head -c $(($(wc -l <runs) * 300000)) | cksum"
    with running("seq", "inf") as source:
        done = run(*under("stat -r 3"), "sh", "-c", script, stdin=source.stdout)
    expected = "for n in 3 6 9; do seq inf | head -c ${n}00000 | cksum; done"
    assert done.stdout == run("sh", "-c", expected).stdout


def test_a_socket_is_repeated_too():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"line\n")
        ours.shutdown(socket.SHUT_WR)
        assert run(*under("stat -r 3"), "cat", stdin=theirs).stdout == 3 * "line\n"


def test_input_that_the_command_does_not_read_is_left_for_others():
    script = '"$@" sleep 0.05; cat'
    assert run("sh", "-c", script, "sh", *under("stat -r 2"), input="kept").stdout == "kept"


def test_input_that_cannot_be_kept_ends_the_repeats():
    os.mkdir("small")
    words = (*in_own_mounts("mount -t tmpfs -o size=16k none small"), "env", "TMPDIR=small")
    done = run(*words, *under("stat -r 3"), "wc", "-c", input=200_000 * "x", status=125)
    assert done.stdout == "200000\n" and "No space left on device; set TMPDIR" in done.stderr


@pytest.mark.parametrize("mistake", ["--sort symbl", "--runtime python --call-graph none"])
def test_top_finds_mistakes_before_it_starts_the_command(mistake):
    evprof("top", *mistake.split(), "--", "touch", "started", status=125)
    assert not os.listdir()


def test_top_gives_the_command_its_input():
    assert "through" in evprof("top", "--", "cat", input="through").stderr


JOB = ("sh", "-c", "touch started; read line; touch finished; exit 7")


@pytest.mark.parametrize("tool", TOOLS[-2:])
def test_top_waits_for_the_command_when_its_reader_goes(tool):
    with running(*under(f"{tool} --interval 0.05"), *JOB) as process:
        process.stdout.close()
        hear(process.stderr, "waiting for sh to end")
        process.stdin.close()
        assert process.wait(60) == 7


@pytest.mark.parametrize("victim", ["top", "record"])
def test_the_command_outlives_top_and_its_recorder(victim):
    with running(*under("top --interval 0.05"), *JOB) as process:
        until(Path("started").exists)
        hear(process.stdout, "samples")
        pid = process.pid
        for other in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
            if Path(f"/proc/{other}/comm").read_text() == victim + "\n":
                os.kill(int(other), signal.SIGKILL)
                break
        hear(process.stderr, "recorder died" if victim == "record" else "sampling has stopped")
        assert process.wait(60) == (125 if victim == "record" else -signal.SIGKILL)
        process.stdin.close()
        until(Path("finished").exists)
