"""The CPU time of `evprof top` and of `perf top -g`, each in a terminal of its own."""

import contextlib
import os
import pty
import select
import subprocess
import time
from functools import partial

from compare_rates import machine
from measure import Command, compare, in_turn
from workloads import Workloads

SECONDS = 15


def cpu_ms(command: Command) -> float:
    ours, theirs = pty.openpty()
    words = ["setsid", "--ctty", "--wait", *map(str, command)]
    environment = {**os.environ, "TERM": "xterm"}
    process = subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    end = time.monotonic() + SECONDS
    with contextlib.suppress(OSError):  # Reading fails once it has left.
        while True:
            if select.select([ours], [], [], 0.5)[0]:
                os.read(ours, 1 << 16)
            if time.monotonic() > end:
                os.write(ours, b"q")
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    os.close(ours)
    if time.monotonic() < end:
        raise RuntimeError(f"{command[0]} ended early")
    return float(1000 * (usage.ru_utime + usage.ru_stime))


def print_top_costs(work: Workloads, rounds: int) -> None:
    ours: Command = [work.evprof, "top"]
    peers: dict[str, Command] = {
        "`perf top -g`": ["perf", "top", "-g"],
        "the same at 999 Hz": ["perf", "top", "-g", "-F", 999],
    }
    with machine(work, True):
        costs = in_turn(rounds, *(partial(cpu_ms, c) for c in (ours, *peers.values())))
    for name, theirs in zip(peers, costs[1:]):
        compare("`top`", costs[0], theirs, name, "ms")
