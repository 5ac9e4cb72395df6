"""How much longer a program takes under a recorder. Small effects on a noisy machine need many
short runs, and a measure that the noise does not reach."""

import math
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from measure import Command, in_turn, measure, own_cpu_seconds, print_row, spread
from workloads import CORES, SOURCES, Workloads


def seconds(recorder: Command, program: Command) -> float:
    clock = 'start=$(date +%s%N); "$@"; echo >&2 took $(($(date +%s%N) - start))'
    stderr = measure([*recorder, "sh", "-c", clock, "sh", *program]).stderr
    return int(stderr.split("took ")[1].split()[0]) / 1e9


def stretch(recorder: Command, program: Command) -> float:
    """The time that gaps.c takes for each second that it is left to run."""
    return 1 / (1 - float(measure([*recorder, *program]).stderr.split("lost ")[1].split()[0]))


def median_and_interval(percentages: list[float]) -> str:
    """A 95% interval from the ranks alone, by the normal approximation to the binomial."""
    ranked = sorted(percentages)
    outside = max(0, round(len(ranked) / 2 - 0.98 * math.sqrt(len(ranked))) - 1)
    return f"{statistics.median(ranked):.1f}% ({ranked[outside]:.1f} to {ranked[-1 - outside]:.1f})"


def print_slowdowns(work: Workloads, recorders: Sequence[Command], runs: int) -> None:
    gaps = work.made("gaps", ["gcc", "-O2", "-pthread", SOURCES / "gaps.c"])
    cases: list[tuple[str, Callable[[Command, Command], float], Command, int]] = [
        ("a spinning thread, 1 s", stretch, [gaps, 1, 1], runs),
        ("one on every core, 1 s", stretch, [gaps, CORES, 1], runs),
        ("one on every core, 10 s", stretch, [gaps, CORES, 10], runs // 5),
        ("Python", seconds, work.python(passes=20), runs),
        ("150 processes, on every core", seconds, work.build(50), runs),
    ]
    for name, cost, program, count in cases:
        alone, *under = in_turn(count, *(partial(cost, r, program) for r in ([], *recorders)))
        changes = ([100 * (b / a - 1) for a, b in zip(alone, costs)] for costs in under)
        print_row(name, *map(median_and_interval, changes))


def idle_percent(recorder: Command, crowd: Path) -> float:
    """The share of a core that a recorder and its children take while 1,000 threads sleep."""
    words = [*map(str, recorder), str(crowd), "1000", "0"]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=nowhere) as process:
        assert process.stdout
        process.stdout.readline()
        time.sleep(1)
        children = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()
        pids = [process.pid, *map(int, children)]
        before = sum(map(own_cpu_seconds, pids))
        time.sleep(2)
        return 100 * (sum(map(own_cpu_seconds, pids)) - before) / 2


def print_idle_cost(work: Workloads, recorders: Sequence[Command], rounds: int) -> None:
    crowd = work.made("crowd", ["gcc", "-O2", "-pthread", "-D_GNU_SOURCE", SOURCES / "crowd.c"])
    costs = in_turn(rounds, *(partial(idle_percent, recorder, crowd) for recorder in recorders))
    print_row(
        "1,000 idle threads: the recorder's share of a core", *(spread(c, "%") for c in costs)
    )
