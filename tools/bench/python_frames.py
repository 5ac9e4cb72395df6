"""What Python's frames cost, and whether their shares are right, beside py-spy."""

import sys
from functools import partial
from pathlib import Path

from measure import Command, in_turn, measure, print_row
from slowdown import median_and_interval, stretch
from workloads import PARSE, Workloads, run

SHAPES = Path(__file__).resolve().parents[2] / "tests/workloads/shapes.py"
# The program times itself, as py-spy follows only the process that it starts.
TIMED = (
    "import sys, time\nstart = time.perf_counter()\n{}\n"
    "print('took', time.perf_counter() - start, file=sys.stderr)"
)
# As gaps.c, 30 calls deep. The machine's changing speed does not disturb it.
GAPS = """import sys, time
def gaps(depth):
    if depth:
        return gaps(depth - 1)
    lost, last = 0.0, time.perf_counter()
    end = last + 1
    while last < end:
        now = time.perf_counter()
        lost += now - last if now - last > 5e-6 else 0
        last = now
    return lost
print("lost", gaps(30), file=sys.stderr)"""


def seconds(recorder: Command) -> float:
    program: Command = [sys.executable, "-c", TIMED.format(PARSE.format(30))]
    return float(measure([*recorder, *program]).stderr.split("took ")[1].split()[0])


def spinning(recorder: Command) -> float:
    return stretch(recorder, [sys.executable, "-c", GAPS])


def shares(folded: str) -> str:
    pairs = [line.rsplit(" ", 1) for line in folded.splitlines()]
    parts = [
        sum(int(count) for stack, count in pairs if name in stack and "spin" in stack)
        for name in (";sixty", ";thirty", "__init__")
    ]
    return " : ".join(f"{100 * part / sum(parts):.1f}" for part in parts)


def print_python_costs(work: Workloads, ours: Command, output: Path, rounds: int) -> None:
    # It ends with an error if the program has gone before it waits.
    spy: Command = ["sh", "-c", '"$@"; true', "sh", "py-spy", "record", "--native"]
    theirs = output.with_suffix(".txt")
    spy = [*spy, "--format", "raw", "--output", theirs, "--"]
    for name, cost in ("slowdown, spinning", spinning), ("slowdown, parsing", seconds):
        alone, *under = in_turn(6 * rounds, *(partial(cost, r) for r in ([], ours, spy)))
        changes = ([100 * (b / a - 1) for a, b in zip(alone, costs)] for costs in under)
        print_row(name, *map(median_and_interval, changes))

    program: Command = [sys.executable, SHAPES, "shares", 10]
    run([*ours, *program])
    found = run([work.evprof, "report", "--format", "folded", "--weight", "period", output])
    run([*spy, *program])
    print_row("shares of 60 : 30 : 10, over 10 s", shares(found), shares(theirs.read_text()))
