"""Measures evprof beside perf and samply, and prints the tables of docs/performance.md."""

import argparse
import os
import pwd
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from compare_rates import print_rates
from diff_rates import print_diff_rates
from heap import print_heap_costs
from lines import measure_lines
from measure import Command, Cost, compare, in_turn, measure, measure_recorder, print_row, spread
from page import has_browser, print_page_costs
from python_frames import print_python_costs
from slowdown import print_idle_cost, print_slowdowns
from sweep import copies, print_sweep
from top import print_top_costs
from workloads import CORES, PERF_RECORD, Workloads, run

MIB = 1 << 20
PASSES_IN_A_SECOND = 20
PERF_REPORT = ["perf", "report", "--stdio"]
PERF_FLAT = [*PERF_REPORT, "--no-inline", "--no-children", "-g", "none"]
COMPARISON = ("", "evprof", "peer", "times less")


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def milliseconds(costs: list[Cost]) -> list[float]:
    return [1000 * cost.wall for cost in costs]


@dataclass
class Bench:
    work: Workloads
    rounds: int

    @property
    def output(self) -> Path:
        return self.work.folder / "output"

    def record(self, *options: str | int) -> Command:
        return [self.work.evprof, "record", "-o", self.output, *options, "--"]

    def perf_record(self, *options: str | int) -> Command:
        return [*PERF_RECORD, "-o", self.output, *options, "--"]

    def samply(self, perf_data: Path) -> Command:
        return ["samply", "import", "--save-only", "-o", f"{self.output}.json.gz", perf_data]

    def programs(self) -> dict[str, Command]:
        work = self.work
        programs = {"Python": work.python(), "g++": work.gxx(), "600 processes": work.build()}
        if shutil.which("rustc"):
            programs["Rust"] = work.rust()
        return programs | {"64 threads": work.threads()}

    def recorded(self, recorder: Command, program: Command) -> tuple[float, float]:
        """Bytes, and microseconds of the recorder's CPU, for each sample."""
        cost = measure_recorder([*recorder, *program])
        samples, _ = self.work.counts(self.output)
        return self.output.stat().st_size / samples, 1e6 * cost.own_cpu / samples

    def recording(self) -> None:
        heading("Recording at 4 kHz, per sample", *COMPARISON)
        ours = self.record("-F", 4000)
        perf = self.perf_record("-F", 4000, "--call-graph", "dwarf", "-z")
        for name, program in self.programs().items():
            results = in_turn(
                self.rounds, *(partial(self.recorded, r, program) for r in (ours, perf))
            )
            (our_size, our_cpu), (perf_size, perf_cpu) = (zip(*result) for result in results)
            has_samply_row = name in ("Python", "g++")
            compare(f"{name}: file", our_size, perf_size, "perf", "B")
            if has_samply_row and shutil.which("samply"):
                perf_data = self.work.dwarf_perf_data(name, program)
                run(self.samply(perf_data))
                size = (
                    Path(f"{self.output}.json.gz").stat().st_size / self.work.counts(perf_data)[0]
                )
                compare(f"{name}: file", our_size, [size] * self.rounds, "samply", "B")
            compare(f"{name}: recorder's CPU", our_cpu, perf_cpu, "perf", "µs")

    def race(self, what: str, ours: Command, *peers: tuple[str, Command]) -> list[list[Cost]]:
        peers = tuple(peer for peer in peers if shutil.which(str(peer[1][0])))
        commands = [ours, *(command for _, command in peers)]
        costs = in_turn(self.rounds, *(partial(measure, command) for command in commands))
        for (name, _), theirs in zip(peers, costs[1:]):
            compare(what, milliseconds(costs[0]), milliseconds(theirs), name, "ms")
        return costs

    def start(self) -> None:
        heading("Starting", *COMPARISON)
        self.race(
            "`record -- true`",
            [*self.record(), "true"],
            (
                "perf `--no-bpf-event`",
                ["perf", "record", "--no-bpf-event", "-o", self.output, "true"],
            ),
            ("perf's defaults", ["perf", "record", "-o", self.output, "true"]),
        )

    def reading(self) -> None:
        heading("Reading a million frame-pointer samples", *COMPARISON)
        evprof = self.work.evprof
        for name in self.work.millions():
            packed, data = self.work.million(name), self.work.million_as_perf_data(name)
            flat: Command = [*PERF_FLAT, "-i", data]
            script: Command = ["perf", "script", "--no-inline", "-i", data]
            self.race(f"{name}: `report`, .evp", [evprof, "report", packed], ("flat perf", flat))
            self.race(f"{name}: `report`, perf.data", [evprof, "report", data], ("flat perf", flat))
            self.race(f"{name}: `script`, perf.data", [evprof, "script", data], ("perf", script))

    def cores(self) -> None:
        heading(f"`report` on {CORES} cores and on one", *COMPARISON)
        work = self.work
        inputs: dict[str, Command] = {"1,000 files": self.thousand_files()[1]}
        for name in work.millions():
            inputs[f"{name}, .evp"] = [work.million(name)]
            inputs[f"{name}, perf.data"] = [work.million_as_perf_data(name)]
        for name, paths in inputs.items():
            report: Command = [work.evprof, "report", *paths]
            alone: Command = ["taskset", "-c", min(os.sched_getaffinity(0)), *report]
            if run(report) != run(alone):
                raise RuntimeError(f"the report of {name} depends on the number of cores")
            self.race(name, report, ("one core", alone))

    def graphs(self) -> None:
        heading("Call graphs of those samples", *COMPARISON)
        for name in self.work.millions():
            perf: Command = [
                *PERF_REPORT,
                "--no-inline",
                "-i",
                self.work.million_as_perf_data(name),
            ]
            ours: Command = [self.work.evprof, "report", "-g", "-i", self.work.million(name)]
            costs = self.race(f"{name}: `report -g`, .evp", ours, ("perf", perf))
            peaks = [[cost.peak_bytes / MIB for cost in each] for each in costs]
            compare(f"{name}: its memory", peaks[0], peaks[1], "perf", "MiB")

    def page(self) -> None:
        if not has_browser():
            print("\nThe web page is skipped: it needs chromium, node and `npm ci --prefix tests`.")
            return
        heading("The web page of those samples", "", "size", "first drawn after", "the first zoom")
        few = self.work.made("few.evp", [self.work.evprof, "record"], self.work.maze(1, 0.1))
        print_page_costs(self.work, "100 samples, for comparison", few, self.rounds)
        for name in self.work.millions():
            print_page_costs(self.work, name, self.work.million(name), self.rounds)

    def dwarf(self) -> None:
        heading("Reading a dwarf perf.data, function names only", *COMPARISON)
        for name, program in (("Python", self.work.python()), ("g++", self.work.gxx())):
            data = self.work.dwarf_perf_data(name, program)
            self.race(
                f"{name}: `report`",
                [self.work.evprof, "report", data],
                ("samply", self.samply(data)),
                (
                    "perf `--no-inline -g none`",
                    [*PERF_REPORT, "--no-inline", "-g", "none", "-i", data],
                ),
            )
            perf: Command = ["perf", "script", "--no-inline", "-i", data]
            ours: Command = [self.work.evprof, "script", "--no-inline", data]
            self.race(f"{name}: `script`", ours, ("perf `--no-inline`", perf))

    def lines(self) -> None:
        heading("Names, lines and inlined calls of 10,000 addresses, CPU time", *COMPARISON)
        measure_lines(self.work, self.rounds)

    def slowdown(self) -> None:
        peers = "perf, dwarf at 999 Hz", "the same with 64 KiB dumps"
        heading("The workload's slowdown at default settings", "", "evprof", *peers)
        recorders = [
            self.record(),
            self.perf_record("-F", 999, "--call-graph", "dwarf"),
            self.perf_record("-F", 999, "--call-graph", "dwarf,65528", "-m", "4M"),
        ]
        print_slowdowns(self.work, recorders, 6 * self.rounds)

    def ptrace(self) -> None:
        heading("The workload's slowdown under ptrace", "", "evprof", "perf, dwarf at 999 Hz")
        ours = self.record("--sampler", "ptrace")
        peer = self.perf_record("-F", 999, "--call-graph", "dwarf")
        print_slowdowns(self.work, [ours, peer], 6 * self.rounds)
        print_idle_cost(self.work, [ours, peer], self.rounds)

    def python(self) -> None:
        if not shutil.which("py-spy"):
            print("\nPython's frames are skipped: they need py-spy.")
            return
        heading("Python's frames among the native ones", "", "evprof", "py-spy `--native`, 100 Hz")
        print_python_costs(self.work, self.record("--runtime", "python"), self.output, self.rounds)

    def heap(self) -> None:
        print_heap_costs(self.work, self.output, self.rounds, heading)

    def top(self) -> None:
        heading("Watching a busy machine for 15 s, CPU time", *COMPARISON)
        print_top_costs(self.work, self.rounds)

    def sizes(self) -> None:
        heading("Bytes a sample at default settings, over 10 s", "", "evprof")
        repeated = ["timeout", "10", "sh", "-c", 'while "$@"; do :; done', "sh"]
        for_ten_seconds = ["sh", "-c", '"$@"; test $? = 124', "sh", *repeated]
        for name, program in ("Python", self.work.python(passes=10_000)), ("g++", self.work.gxx()):
            size, _ = self.recorded(self.record(), [*for_ten_seconds, *program])
            print_row(name, f"{size:.1f} B")

    def loss(self) -> None:
        heading(
            f"Samples lost with all {CORES} cores busy, over all rounds",
            "",
            "64 threads",
            "600 processes",
        )
        settings: list[tuple[str, Command, dict[str, Any]]] = [("default settings", [], {})]
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            settings.append(("unprivileged", [], {"user": nobody.pw_uid, "group": nobody.pw_gid}))
            settings.append(("10 kHz as root", ["-F", 10000], {}))
        with tempfile.TemporaryDirectory() as public:
            os.chmod(public, 0o777)
            evprof = shutil.copytree(self.work.evprof.parent, Path(public, "bin")) / "evprof"
            output = Path(public, "loss.evp")
            for name, options, user in settings:
                cells = []
                for program in (self.work.threads(), self.work.build()):
                    counts = []
                    for _ in range(self.rounds):
                        measure([evprof, "record", "-o", output, *options, "--", *program], **user)
                        counts.append(self.work.counts(output))
                    kept, lost = map(sum, zip(*counts))
                    cells.append(f"{lost:,} of {kept + lost:,}")
                print_row(name, *cells)

    def scaling(self) -> None:
        heading("Ten times the work", "", "once", "tenfold", "times the time", "memory")
        work = self.work

        def row(what: str, trial: Callable[[Command], Cost], *sizes: Command) -> None:
            costs = in_turn(self.rounds, *(partial(trial, size) for size in sizes))
            once, tenfold = (
                [1000 * (cost.own_cpu or cost.wall) for cost in each] for each in costs
            )
            peaks = (max(cost.peak_bytes for cost in each) / MIB for each in costs)
            print_row(
                what,
                *(f"{statistics.median(times):,.0f} ms" for times in (once, tenfold)),
                spread([b / a for a, b in zip(once, tenfold)], "x"),
                "{:.0f} to {:.0f} MiB".format(*peaks),
            )

        def recording(program: Command) -> Cost:
            return measure_recorder([*self.record(), *program])

        reports: list[Command] = [
            [work.evprof, "report", path] for path in (work.million("maze"), work.ten_million())
        ]
        row("`report`, 1 million samples", measure, *reports)
        row("recorder's CPU, 1 s of samples", recording, work.maze(CORES, 1), work.maze(CORES, 10))
        row("recorder's CPU, 150 processes", recording, work.build(50), work.build(500))
        row("recorder's CPU, 32 threads", recording, work.threads(32), work.threads(320))
        row(
            "recorder's CPU, 6,000 mappings",
            recording,
            *(work.maze("mappings", n) for n in (6000, 60000)),
        )
        row(
            "the same with `--switch-output`",
            lambda program: measure_recorder([*self.record("--switch-output=1h"), *program]),
            *(work.maze("mappings", n) for n in (6000, 60000)),
        )

    def diff(self) -> None:
        heading("`diff`, with 10 runs of 0.5 s a side", "", "trials")
        print_diff_rates(self.work, 4 * self.rounds)

    def compare(self) -> None:
        heading("`compare`", "", "idle machine", "loaded machine")
        print_rates(self.work, False, 4 * self.rounds)

    def trend(self) -> None:
        heading("`trend`", "", "idle machine", "loaded machine")
        print_rates(self.work, True, 20 * self.rounds)

    def sweep(self) -> None:
        heading(
            "Every reader on ten times the input", "more", "grows most", "takes", "times the time"
        )
        print_sweep(self.work)

    def thousand_files(self) -> tuple[list[Path], list[Path]]:
        """100 recordings, and ten copies of each."""
        work = self.work
        program = work.python(passes=PASSES_IN_A_SECOND)
        distinct = [
            work.made(f"second-{n}.evp", [work.evprof, "record"], program) for n in range(100)
        ]
        return distinct, [copy for path in distinct for copy in copies(path, 10)]

    def files(self) -> None:
        heading("1,000 recordings of Python, 1 s each", "", "time", "memory")
        work = self.work
        distinct, paths = self.thousand_files()
        for command in "report", "trend":
            costs = [measure([work.evprof, command, *paths]) for _ in range(self.rounds)]
            peak = max(cost.peak_bytes for cost in costs) / MIB
            print_row(
                f"`{command}`", spread([cost.wall for cost in costs], " s"), f"{peak:.0f} MiB"
            )
        run([work.evprof, "convert", "--format", "evp", "-o", self.output, *distinct])
        share = self.output.stat().st_size / sum(path.stat().st_size for path in distinct)
        print(f"\nThe 100 distinct ones, merged, take {share:.0%} of their separate sizes.")


TABLES = (
    "recording",
    "start",
    "slowdown",
    "ptrace",
    "python",
    "heap",
    "top",
    "sizes",
    "loss",
    "reading",
    "cores",
    "graphs",
    "page",
    "dwarf",
    "lines",
    "scaling",
    "sweep",
    "files",
    "diff",
    "compare",
    "trend",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder; inputs are kept in its bench/")
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_intermixed_args()
    if set(arguments.tables) - set(TABLES) or arguments.rounds < 1:
        parser.error(f"the tables are {', '.join(TABLES)}, and each needs a round or more")
    for program, package in (("perf", "linux-perf"), ("time", "time"), ("llvm-symbolizer", "llvm")):
        if not shutil.which(program):
            sys.exit(f"The benchmark needs {program}: install the package {package}.")
    for program in ("samply", "rustc"):
        if not shutil.which(program):
            print(f"{program} is not installed: its rows are skipped.")

    os.environ.pop("MAKEFLAGS", None)
    build = arguments.build.resolve()
    (build / "bench").mkdir(exist_ok=True)
    bench = Bench(Workloads(build / "bin" / "evprof", build / "bench"), arguments.rounds)
    for table in arguments.tables or TABLES:
        getattr(bench, table)()


if __name__ == "__main__":
    main()
