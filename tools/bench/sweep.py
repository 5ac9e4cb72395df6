"""Runs every command and view on an input and on one ten times its size, for each kind of size."""

import os
import random
from collections.abc import Callable
from pathlib import Path

from measure import Command, measure, print_row
from workloads import Workloads

# Each takes its input last. FILE stands for one more copy of it.
ONE_FILE = [
    *("info", "verify --min-named 0", "symbolize -o -", "annotate --no-source", "report --stats"),
    *("script", "script --show-mmap-events --show-task-events", "script -D", "diff FILE"),
    *("diff --inlines --total --format html FILE", "diff --normalize --format svg FILE"),
]
MANY_FILES = [
    *("report", "report -g", "report -g caller --children", "report --hierarchy", "report --group"),
    *(
        "report --callers main",
        "report --callees main",
        "report --focus a --ignore z --time 1%-99%",
    ),
    *(f"report --sort {keys}" for keys in ("pid,tid,cpu,run", "inline,srcline", "time,symbol")),
    *(f"report --format {name}" for name in ("json", "csv", "markdown", "folded", "html", "svg")),
    *(f"convert --format {name}" for name in ("evp", "perf", "pprof", "speedscope", "firefox")),
    *("convert --format csv", "convert --format stacks", "trend", "trend --min-share 0 --total"),
]


def samples(work: Workloads, size: int) -> list[Path]:
    cut: Command = [work.evprof, "convert", "--time", f"0%-{2 * size}%", work.million("maze")]
    return [work.made(f"sweep-samples-{size}.evp", cut)]


def functions(work: Workloads, size: int) -> list[Path]:
    """As many distinct stacks as functions."""
    folded, chance = work.folder / f"sweep-{size}.folded", random.Random(1)
    count = 5000 * size
    stacks = (";".join(f"f{chance.randrange(count)}" for _ in range(6)) for _ in range(count))
    folded.write_text("".join(f"main;{stack} 2\n" for stack in stacks))
    return [work.made(f"sweep-functions-{size}.evp", [work.evprof, "convert", folded])]


def mappings(work: Workloads, size: int) -> list[Path]:
    recorder: Command = [work.evprof, "record", "--raw"]
    return [work.made(f"sweep-mappings-{size}.evp", recorder, work.maze("mappings", 5000 * size))]


def threads(work: Workloads, size: int) -> list[Path]:
    recorder: Command = [work.evprof, "record", "-F", 9999]
    return [work.made(f"sweep-threads-{size}.evp", recorder, work.maze(200 * size, 0.001))]


def copies(original: Path, count: int) -> list[Path]:
    paths = [original.with_name(f"copy-{number}-{original.name}") for number in range(count)]
    for path in paths:
        if not path.exists():
            os.link(original, path)
    return paths


def files(work: Workloads, size: int) -> list[Path]:
    return copies(work.made("sweep-one.evp", [work.evprof, "record"], work.maze(1, 0.2)), 30 * size)


def runs(work: Workloads, size: int) -> list[Path]:
    return [work.made(f"sweep-runs-{size}.evp", [work.evprof, "convert", *files(work, size)])]


def seconds(work: Workloads, line: str, paths: list[Path]) -> float:
    words = [str(paths[0]) if word == "FILE" else word for word in line.split()]
    return measure([work.evprof, *words, *paths]).wall


def print_sweep(work: Workloads) -> None:
    makers: list[Callable[[Workloads, int], list[Path]]]
    makers = [samples, functions, mappings, threads, files, runs]
    for make in makers:
        inputs = [make(work, size) for size in (1, 10)]
        lines = MANY_FILES + (ONE_FILE if len(inputs[0]) == 1 else [])
        times = {line: [seconds(work, line, paths) for paths in inputs] for line in lines}
        worst = max(times, key=lambda line: times[line][1] / times[line][0])
        once, tenfold = times[worst]
        print_row(
            make.__name__, f"`{worst}`", f"{1000 * tenfold:,.0f} ms", f"{tenfold / once:.1f}x"
        )
