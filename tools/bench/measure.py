"""Runs programs in turn, and turns what they cost into ratios."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Command = Sequence[str | Path | int | float]
T = TypeVar("T")


@dataclass(frozen=True)
class Cost:
    wall: float
    own_cpu: float  # Without its children: for a recorder, without the workload.
    peak_bytes: int
    stderr: str


def own_cpu_seconds(pid: int) -> float:
    """Of a process that has ended and was not yet waited for, over all the threads it had."""
    process_cpu_clock = (~pid << 3) | 2  # As clock_getcpuclockid() makes it.
    return time.clock_gettime(process_cpu_clock)


def measure(command: Command, **options: Any) -> Cost:
    """Runs it under GNU time, whose own small size keeps Python's out of the peak."""
    with tempfile.TemporaryFile("w+") as stderr, tempfile.NamedTemporaryFile("r") as peak:
        os.chmod(peak.name, 0o666)
        words = ["time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=stderr, **options)
        wall = time.perf_counter() - start
        stderr.seek(0)
        if done.returncode:
            raise RuntimeError(f"{' '.join(words[5:])} failed:\n{stderr.read()}")
        return Cost(wall, 0, int(peak.read()) * 1024, stderr.read())


def measure_recorder(command: Command, **options: Any) -> Cost:
    """Also tells the recorder's CPU time and peak memory from those of what it ran."""
    with tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        words = list(map(str, command))
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=stderr, **options)
        peak = 0
        while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]) * 1024)
            time.sleep(0.05)
        wall, cpu = time.perf_counter() - start, own_cpu_seconds(child.pid)
        stderr.seek(0)
        if child.wait():
            raise RuntimeError(f"{' '.join(words)} failed:\n{stderr.read()}")
        return Cost(wall, cpu, peak, stderr.read())


def in_turn(rounds: int, *trials: Callable[[], T]) -> list[list[T]]:
    """The results of each trial. They alternate, so that a change of load hits all alike."""
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [list(column) for column in zip(*results)]


def spread(values: Sequence[float], unit: str, digits: int = 1) -> str:
    """The median, and the least and the most."""
    middle, least, most = (
        f"{value:,.{digits}f}" for value in (statistics.median(values), min(values), max(values))
    )
    return f"{middle}{unit}" + (f" ({least} to {most})" if least != most else "")


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def compare(
    what: str,
    ours: Sequence[float],
    theirs: Sequence[float],
    peer: str,
    unit: str,
) -> None:
    """Prints how many times less evprof took than the peer, round by round."""
    ratios = [b / a for a, b in zip(ours, theirs)]
    print_row(
        what,
        f"{statistics.median(ours):,.1f} {unit}",
        f"{statistics.median(theirs):,.1f} {unit}, {peer}",
        spread(ratios, "x", 2 if statistics.median(ratios) < 3 else 1),
    )
