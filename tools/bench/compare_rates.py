"""How often `compare` and `trend` cry wolf, and how often they find a real regression."""

import contextlib
import json
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from measure import Command, measure, print_row
from workloads import CORES, SOURCES, Workloads, run

GATE_FAILED = 4
POINTS, RUNS_A_POINT = 100, 3


@contextlib.contextmanager
def machine(work: Workloads, loaded: bool) -> Iterator[None]:
    """Under load, other programs want every core."""
    words = list(map(str, work.maze(CORES, 1e6))) if loaded else ["true"]
    with subprocess.Popen(words) as load:
        try:
            yield
        finally:
            load.kill()


def regress(work: Workloads) -> Path:
    return work.made("regress", ["gcc", "-O2", SOURCES / "regress.c"])


def turns_a_second(work: Workloads) -> float:
    return 100_000 / min(measure([regress(work), "turns", 100_000, 0, 0]).wall for _ in range(3))


def program(work: Workloads, turns: float, shares: Sequence[float]) -> list[str]:
    return [str(regress(work)), "turns", *(str(round(turns * share)) for share in shares)]


def ask(command: Command) -> Any:
    done = subprocess.run([*map(str, command), "--format", "json"], capture_output=True)
    if done.returncode not in (0, GATE_FAILED):
        raise RuntimeError(f"{command[1]} failed:\n{done.stderr.decode()}")
    return json.loads(done.stdout)


def compare_rates(work: Workloads, turns: float, trials: int) -> list[str]:
    base = " ".join(program(work, turns / 2, (0.5, 0.3, 0.2)))
    slowed = " ".join(program(work, turns / 2, (0.5, 0.33, 0.2)))
    alarms = named = 0
    start = time.monotonic()
    for _ in range(trials):
        rows = ask([work.evprof, "compare", base, slowed])["events"][0]["rows"]
        named += [row["symbol"] for row in rows if row["verdict"] == "slower"] == ["render"]
    seconds = (time.monotonic() - start) / trials
    brief = " ".join(program(work, turns / 50, (0.5, 0.3, 0.2)))
    for _ in range(5 * trials):
        gate = ask([work.evprof, "compare", "--fail-above=5", "--max-time=3", brief, brief])["gate"]
        alarms += not gate["passed"]
    return [f"{alarms} of {5 * trials}", f"{named} of {trials}, in {seconds:.0f} s"]


def trend_rates(work: Workloads, turns: float, trials: int) -> list[str]:
    """Both versions are recorded in turns, and each series is a window on those recordings."""
    folder = work.folder / "points"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    count = POINTS + trials
    for point in range(count):
        for name, share in ("base", 0.1), ("slow", 0.12):
            options: Command = ["-e", "cpu-clock:u", "-F", 9999, "--repeat", RUNS_A_POINT]
            words = program(work, turns / 20, (0.6, share, 0.3))
            run([work.evprof, "record", *options, "-o", folder / f"{name}-{point}", *words])

    def changes(first: int, step: int) -> list[tuple[str, str]]:
        paths = (f"{'base' if n < step else 'slow'}-{n}" for n in range(first, first + POINTS))
        (event,) = ask([work.evprof, "trend", *(folder / path for path in paths)])["events"]
        return [
            (row["symbol"], change.get("at", ""))
            for row in (event["total"], *event["rows"])
            for change in row["changes"] + row["gradual_changes"]
        ]

    alarms = found = 0
    for first in range(trials):
        step = first + 10 + 80 * first // trials
        alarms += bool(changes(first, count))
        places = [
            int(at.split("-")[-1] or 0) for name, at in changes(first, step) if name == "render"
        ]
        found += len(places) == 1 and abs(places[0] - step) <= 1
    return [f"{alarms} of {trials}", f"{found} of {trials}"]


def print_rates(work: Workloads, of_trend: bool, trials: int) -> None:
    turns = turns_a_second(work)
    columns = []
    for loaded in False, True:
        with machine(work, loaded):
            columns.append((trend_rates if of_trend else compare_rates)(work, turns, trials))
    titles = (
        (
            "100 points without a change: any is reported",
            "a 20% step in a 10% function is placed within one point",
        )
        if of_trend
        else ("the same program fails a 5% gate", "a 30% function made 10% slower is named, alone")
    )
    for row in zip(titles, *columns):
        print_row(*row)
