"""How often `evprof diff` cries wolf, and how often it names a real regression."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any

from measure import print_row
from workloads import SOURCES, Workloads, run

RUNS = 10
SECONDS = 0.5
SHARES = {"parse": 0.5, "render": 0.3, "save": 0.2}
SLOWED, SLOWDOWN = "render", 1.25
GATE_FAILED = 4


@dataclass
class Trials:
    work: Workloads
    turns: float = 100_000  # In thousands, as the workload counts them.

    def record(self, name: str, factor: float = 1) -> None:
        program = self.work.made("regress", ["gcc", "-O2", SOURCES / "regress.c"])
        amounts = [
            round(self.turns * share * (factor if function == SLOWED else 1))
            for function, share in SHARES.items()
        ]
        options = ["-e", "cpu-clock", "--repeat", str(RUNS), "-o", str(self.work.folder / name)]
        run([self.work.evprof, "record", *options, "--", program, "turns", *amounts])

    def diff(self, base: str, new: str) -> tuple[bool, Any]:
        """Whether the 10% gate failed, and the event's comparison."""
        command = [str(self.work.evprof), "diff", "--fail-above", "10%", "--format", "json"]
        done = subprocess.run([*command, base, new], cwd=self.work.folder, capture_output=True)
        if done.returncode not in (0, GATE_FAILED):
            raise RuntimeError(f"evprof diff failed:\n{done.stderr.decode()}")
        return done.returncode == GATE_FAILED, json.loads(done.stdout)["events"][0]

    def calibrate(self) -> None:
        """The work is fixed from here on, so that a slower machine means a longer run."""
        self.record("base.evp")
        self.turns *= SECONDS * 1e9 / self.diff("base.evp", "base.evp")[1]["total"]["base"]

    def trial(self) -> tuple[bool, bool]:
        """Whether the same program failed the gate, and whether the slowed one was named alone.

        Each side is recorded in one batch, as a CI job would, so drift counts against it."""
        self.record("same.evp")
        self.record("base.evp")
        self.record("slowed.evp", SLOWDOWN)
        false_alarm, _ = self.diff("base.evp", "same.evp")
        failed, event = self.diff("base.evp", "slowed.evp")
        named = [row["symbol"] for row in event["rows"] if row["verdict"] == "slower"]
        return false_alarm, failed and named == [SLOWED]


def print_diff_rates(work: Workloads, count: int) -> None:
    trials = Trials(work)
    trials.calibrate()
    false_alarms, found = map(sum, zip(*(trials.trial() for _ in range(count))))
    print_row("the same program fails the 10% gate", f"{false_alarms} of {count}")
    print_row("a 30% function made 25% slower fails it, alone", f"{found} of {count}")
