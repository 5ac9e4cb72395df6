"""The programs and recordings that the benchmark works on. Each is made once, and kept."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import Command

SOURCES = Path(__file__).resolve().parents[2] / "tests" / "workloads"
PARSE = "import ast, argparse, inspect\ns = inspect.getsource(argparse)\n"
PARSE += "for _ in range({}): ast.dump(ast.parse(s))"
PERF_RECORD = ["perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock"]
DENSE_PERIOD_NS = 50_000
CORES = len(os.sched_getaffinity(0))


def run(command: Command) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


@dataclass
class Workloads:
    evprof: Path
    folder: Path

    def made(self, name: str, before: Command, after: Command = ()) -> Path:
        """The file that BEFORE -o FILE AFTER writes."""
        path = self.folder / name
        if not path.exists():
            print(f"making {name}", file=sys.stderr)
            partial = self.folder / f"partial-{name}"
            run([*before, "-o", partial, *after])
            partial.rename(path)
        return path

    def python(self, passes: int = 70) -> Command:
        return [sys.executable, "-c", PARSE.format(passes)]

    def gxx(self) -> Command:
        return ["g++", "-O2", "-c", SOURCES / "big.cc", "-o", os.devnull]

    def rust(self, seconds: float = 2, frame_pointers: str = "no") -> Command:
        rustc: Command = ["rustc", "-O", "-g", f"-Cforce-frame-pointers={frame_pointers}"]
        return [self.made(f"generics-{frame_pointers}", [*rustc, SOURCES / "generics.rs"]), seconds]

    def maze(self, *arguments: str | float) -> Command:
        flags = ["-O2", "-g", "-fno-omit-frame-pointer", "-pthread"]
        return [self.made("maze", ["gcc", *flags, SOURCES / "maze.c"]), *arguments]

    def threads(self, count: int = 64) -> Command:
        return self.maze(count, 0.06)

    def build(self, files: int = 200) -> Command:
        """Three processes for each file: gcc, cc1 and as."""
        makefile = self.folder / f"build-{files}.mk"
        targets = " ".join(f"unit{n}" for n in range(files))
        source = SOURCES / "faults.c"
        makefile.write_text(f"all: {targets}\n{targets}:\n\t@gcc -O2 -c {source} -o {os.devnull}\n")
        return ["make", "-f", makefile, f"-j{CORES}"]

    def busy_for(self, samples: int) -> Command:
        return self.maze(CORES, samples * DENSE_PERIOD_NS / 1e9 / CORES)

    def millions(self) -> list[str]:
        """The programs that there are a million samples of."""
        return ["Rust", "maze"] if shutil.which("rustc") else ["maze"]

    def million_as_perf_data(self, name: str) -> Path:
        options: Command = ["-g", "-m", "16M", "-c", DENSE_PERIOD_NS]
        samples = 1_000_000
        if name == "Rust":
            program = self.rust(samples * DENSE_PERIOD_NS / 1e9, frame_pointers="yes")
        else:
            program = self.busy_for(samples)
        return self.made(f"{name}-1m.data", [*PERF_RECORD, *options], program)

    def million(self, name: str) -> Path:
        data = self.million_as_perf_data(name)
        return self.made(f"{name}-1m.evp", [self.evprof, "convert", data])

    def ten_million(self) -> Path:
        options: Command = ["-e", "cpu-clock", "--call-graph", "fp", "-c", DENSE_PERIOD_NS]
        return self.made(
            "maze-10m.evp", [self.evprof, "record", *options], self.busy_for(10_000_000)
        )

    def dwarf_perf_data(self, name: str, command: Command) -> Path:
        options: Command = ["-F", 4000, "-m", "16M", "--call-graph", "dwarf"]
        return self.made(f"{name}.data", [*PERF_RECORD, *options], command)

    def counts(self, recording: Path) -> tuple[int, int]:
        """Samples kept and lost."""
        events = json.loads(run([self.evprof, "info", "--format", "json", recording]))["events"]
        return sum(event["samples"] for event in events), sum(event["lost"] for event in events)
