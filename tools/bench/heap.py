"""What `record --heap` costs beyond a CPU recording, beside heaptrack and memray."""

import json
import os
import shutil
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import Command, in_turn, measure, measure_recorder, print_row, spread
from slowdown import median_and_interval, seconds
from workloads import CORES, SOURCES, Workloads, run

MIB = 1 << 20
LIBRARY = "libevprof-heap.so"
Heading = Callable[..., None]
# A Python that has memray and pandas.
PYTHON = Path(
    os.environ.get("EVPROF_MEMRAY_PYTHON", SOURCES.parents[1] / "build/memray/bin/python")
)


def sqlite(rows: int) -> Command:
    return [
        "sqlite3",
        "-cmd",
        f".param set @rows {rows}",
        ":memory:",
        f".read {SOURCES}/orders.sql",
    ]


def programs(work: Workloads) -> dict[str, Command]:
    found: dict[str, Command] = {
        "SQLite": sqlite(300_000),
        "clang": ["clang++", "-std=c++17", "-O2", "-c", SOURCES / "big.cc", "-o", os.devnull],
        "Python": [PYTHON, *work.python(passes=40)[1:]],
        "pandas": [PYTHON, SOURCES / "sales.py", 300_000],
    }
    chosen = os.environ.get("EVPROF_HEAP_PROGRAMS", ",".join(found)).split(",")
    return {name: found[name] for name in chosen if shutil.which(str(found[name][0]))}


class Recorders:
    def __init__(self, work: Workloads, output: Path):
        self.output = output
        self.cpu: Command = [work.evprof, "record", "-o", output, "--"]
        self.heap: Command = [work.evprof, "record", "-o", output, "--heap", "--"]

    def peer(self, program: Command) -> tuple[str, Command, Path]:
        """Its name, the program under it, and its file. Each sees the blocks that evprof sees."""
        if program[0] != PYTHON:
            return (
                "heaptrack",
                ["heaptrack", "-o", self.output, *program],
                Path(f"{self.output}.zst"),
            )
        memray: Command = [PYTHON, "-m", "memray", "run", "-qf", "--native"]
        options: Command = ["--trace-python-allocators", "-o", self.output]
        return "memray", [*memray, *options, *program[1:]], self.output


def percentages(base: list[float], other: list[float]) -> list[float]:
    return [100 * (b / a - 1) for a, b in zip(base, other)]


def library_share(work: Workloads, recording: Path) -> float:
    """The percentage of the program's CPU time in the library, with the page faults that it takes.
    Unlike a time, it does not depend on how fast the machine is at that moment."""
    stacks = ["report", "--format", "json", "--event", "cpu-clock", "--sort", "dso,symbol"]
    event = json.loads(run([work.evprof, *stacks, recording]))["events"][0]
    hooks = json.loads(run([work.evprof, *stacks, "--ignore", "^sample_block$", recording]))
    fast = sum(row["period"] for row in hooks["events"][0]["rows"] if row["dso"] == LIBRARY)
    return float(100 * (fast + event["period"] - hooks["events"][0]["period"]) / event["period"])


def print_slowdowns(work: Workloads, recorders: Recorders, rounds: int) -> None:
    for name, program in programs(work).items():
        trials = (partial(seconds, r, program) for r in (recorders.cpu, recorders.heap))
        cpu, heap = in_turn(4 * rounds, *trials)
        size = recorders.output.stat().st_size
        share = f"{library_share(work, recorders.output):.1f}%"
        peer, command, file = recorders.peer(program)
        cells = ["", ""]
        if shutil.which(str(command[0])):
            alone, under = in_turn(
                (rounds + 1) // 2, partial(seconds, [], program), partial(seconds, [], command)
            )
            cells[0] = f"{statistics.median(percentages(alone, under)):,.0f}%, {peer}"
            cells[1] = f", {file.stat().st_size / MIB:.1f} MiB"
        ours = median_and_interval(percentages(cpu, heap))
        print_row(name, ours, share, cells[0], f"{size / MIB:.2f} MiB{cells[1]}")


def print_threads(heap: Path, recorders: Recorders, rounds: int) -> None:
    """Each thread does the same work, so with a core for each, the times should be equal."""
    for threads in 1, CORES:
        program: Command = [heap, "busy", threads, 100_000_000]
        trials = (partial(seconds, r, program) for r in (recorders.cpu, recorders.heap))
        added = [10 * (b - a) for a, b in zip(*in_turn(rounds, *trials))]
        print_row(f"{threads} at once", spread(added, " ns"))


def print_minutes(work: Workloads, recorders: Recorders) -> None:
    """Each program is run again and again."""
    again = ["sh", "-c", 'end=$(($(date +%s) + 60)); while [ $(date +%s) -lt $end ]; do "$@"; done']
    for name, program in programs(work).items():
        run([*recorders.heap, *again, "sh", *program])
        facts = json.loads(run([work.evprof, "info", "--format", "json", recorders.output]))
        size = recorders.output.stat().st_size * 60e9 / facts["runs"][0]["wall_ns"]
        print_row(name, f"{size / 1e6:.2f} MB")


def print_memory(work: Workloads, heap: Path, recorders: Recorders) -> None:
    for option, churn in ("--heap", 10**10), ("--heap=all", 10**8):
        peaks = []
        for times in 1, 10:
            program: Command = [heap, "shape", 10**8, 1000, times * churn]
            recorder = measure_recorder([*recorders.heap[:-2], option, "--", *program])
            report = measure([work.evprof, "report", recorders.output])
            peaks.append([cost.peak_bytes / MIB for cost in (recorder, report)])
        cells = (f"{once:.0f} to {tenfold:.0f} MiB" for once, tenfold in zip(*peaks))
        print_row(f"`{option}`, {churn // 200:,} blocks", *cells)


def print_heap_costs(work: Workloads, output: Path, rounds: int, heading: Heading) -> None:
    recorders = Recorders(work, output)
    heap = work.made("heap", ["gcc", "-O2", "-pthread", "-D_GNU_SOURCE", SOURCES / "heap.c"])
    heading(
        "The heap's slowdown",
        "",
        "beyond a CPU recording",
        "in the library",
        "peer",
        "file, and the peer's",
    )
    print_slowdowns(work, recorders, rounds)
    heading("Threads that only allocate and free", "", "added to each pair of calls")
    print_threads(heap, recorders, rounds)
    heading("A minute of the heap and the CPU", "", "file")
    print_minutes(work, recorders)
    heading("Ten times the allocations, for the same live set", "", "recorder", "`report`")
    print_memory(work, heap, recorders)
