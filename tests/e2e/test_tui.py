"""The terminal browser, in tmux."""

import re
import shlex
import time
from pathlib import Path

import pytest

from harness import EVPROF, TIMEOUT, need, record, run


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *argv, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *argv, **options).stdout

    def start(self, *argv, stdin="/dev/tty"):
        """Runs the browser in a shell that then says how it ended and how the terminal is set."""
        browser = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *map(str, argv)])
        script = f"trap : INT; stty -g >before; echo shell; {browser} <{stdin}; echo status $?; "
        script += "stty -g >after; echo done; read line"
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", script)

    def browse(self, *argv, **options):
        self.start(EVPROF, "report", "--tui", *argv, **options)
        return self.expect(r"\? help")

    def expect(self, pattern):
        deadline = time.monotonic() + TIMEOUT / 10
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.MULTILINE):
            assert time.monotonic() < deadline, f"{pattern!r} is not in:\n{screen}"
            time.sleep(0.01)
        return self.tmux("capture-pane", "-p")

    def press(self, keys, then):
        self.tmux("send-keys", *keys.split())
        return self.expect(then)

    def assert_restored(self, status):
        screen = self.expect("^done")
        assert screen.startswith("shell") and f"status {status}" in screen
        assert Path("before").read_text() == Path("after").read_text()
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"


@pytest.fixture
def terminal(here):
    need("tmux")
    opened = Terminal(here / "socket")
    yield opened
    opened.tmux("kill-server", status=None)


def test_callers_and_callees_open_and_close(terminal, three_to_one):
    assert re.search(r"\+ 100.00% +100.00% .* work", terminal.browse("-S", "work", three_to_one))
    screen = terminal.press("Enter", r"└─\+ 25.00% light")
    assert "├─+ 75.00% middle (inlined)" in screen
    terminal.press("Down Right", r"│ +75.00% heavy\n.*75.00% main")
    terminal.press("Left Home Left", r"work\n\+")
    terminal.press("/ m a i n Enter", r"\[/main\](?s:.*)Function\n.* main\n")
    screen = terminal.press("r e", r"75.00% work")
    assert re.search(r"25.00% light \(recursive\)\n.*25.00% work", screen)
    terminal.press("C Escape", r"Function\n.* work\n")
    terminal.press("?", "switch between callers and callees")
    terminal.press("q i", r"Command +\S+callers")
    terminal.press("q a", r"75.00% +\d+ +heavy\(300\);")
    terminal.press("?", "switch between source and instructions")
    terminal.press("q s", r"75.00% .* call.* heavy")
    terminal.press("q q", "^done")
    terminal.assert_restored(0)


def test_zooming_and_switching_events(terminal, build):
    events = "cpu-clock,page-faults/period=1/"
    terminal.browse(record("-e", events, "--", build("split.c"), "0.1", "threads"))
    assert "libc" not in terminal.press("d", r"\[split\]").split("\n")[3]
    terminal.press("t", r"\[thread \d+\] \[split\]")
    terminal.press("Left", r"^ \[thread \d+\] none")
    terminal.press("Left T", r"Threads\n\n( +[\d.]+% +\d+ +split\n){3}")
    terminal.press("?", "choose this line")
    terminal.press("q Down Enter", r"\[thread \d+\]")
    terminal.press("t Tab", r"page-faults.*\n none lost")


def test_resizing(terminal, three_to_one):
    terminal.browse("-i", "-", stdin=three_to_one)
    terminal.press("E", "heavy")
    for width, height in ((3, 2), (45, 8)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.tmux("send-keys", "End", "PPage", "Home")
    terminal.expect(r"\A(.*\n){7} \? help")
    terminal.tmux("resize-window", "-x", 140, "-y", 50)
    terminal.expect(r"\A(.*\n){49} \? help.*Tab event")


@pytest.mark.parametrize("signal, status", [("INT", 130), ("TERM", 143), ("SEGV", 139)])
def test_a_signal_restores_the_terminal(terminal, three_to_one, signal, status):
    terminal.browse(three_to_one)
    run("sh", "-c", f"kill -{signal} $(cat pid)")
    terminal.assert_restored(status)


def test_hostile_names_stay_text(terminal, hostile):
    terminal.browse("--sort", "symbol", hostile)
    terminal.expect(re.escape("</script><img src=x onerror=alert(1)>|<b>'\",;\\x0a\\x1b[2J\\xff"))
    assert "\\x1b[2J" in terminal.press("T", "Threads")


def test_counts_are_printed_as_there_is_nothing_to_browse(terminal):
    run(EVPROF, "stat", "record", "-e", "page-faults", "-o", "counts.evp", "true")
    terminal.start(EVPROF, "report", "--tui", "counts.evp")
    assert re.search(r"\d +page-faults(?s:.*)status 0", terminal.expect("^done"))
