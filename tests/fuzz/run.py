"""Runs fuzz targets from their seeds and saved inputs, and prints how far each got.

run.py DIRECTORY TARGET... (--runs N | --seconds N) [--recordings FILE...]
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds

HERE = Path(__file__).resolve().parent
GOLDEN = HERE.parent / "golden"
LIMITS = ["-timeout=60", "-rss_limit_mb=1024", "-max_len=32768"]
# A larger allocation fails. That ends the run if it is ours, while libdw and zstd just say so.
SETTINGS = {
    "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=64"
    ":detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "DEBUGINFOD_URLS": "",
}


def make_machine(root):
    """The files from which events are looked up: two kinds of core, an uncore PMU, tracepoints."""
    files = {"proc/mounts": "none /tracing tracefs rw 0 0"}
    for number, (pmu, cpus) in enumerate(
        [("cpu_core", "cpus"), ("cpu_atom", "cpus"), ("uncore_imc_0", "cpumask")], 4
    ):
        for name, text in {
            "type": number,
            cpus: number % 2,
            "format/event": "config:0-7,32-35",
            "format/umask": "config:8-15",
            "format/ldlat": "config1:0-15",
            "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
            "events/reads": "event=0x4,umask=?",
            "events/reads.scale": "6.1e-5",
            "events/reads.unit": "MiB",
        }.items():
            files[f"sys/bus/event_source/devices/{pmu}/{name}"] = text
    for number, name in enumerate(["sched_switch", "sched_wakeup"], 300):
        files[f"tracing/events/sched/{name}/id"] = number
        files[f"tracing/events/sched/{name}/format"] = f"name: {name}\nID: {number}\nformat:"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def prepare(here, target, recordings):
    make_machine(here / "machine")
    (here / "symfs").mkdir()
    (here / "seeds").mkdir()
    for number, data in enumerate(getattr(seeds, target)(recordings)):
        (here / "seeds" / str(number)).write_bytes(data)
    for saved in (HERE / "saved" / target).glob("*"):
        shutil.copy(saved, here / "seeds")


def children_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fuzz(target, options):
    """A counted run starts afresh with a fixed seed. A timed one keeps what it learns."""
    program, log = options.directory / target, options.directory / f"{target}.log"
    recordings = [path.read_bytes() for path in sorted(GOLDEN.glob("*.evp")) + options.recordings]
    with tempfile.TemporaryDirectory(prefix="evprof-fuzz-") as here, log.open("w") as output:
        prepare(Path(here), target, recordings)
        flags = [f"-runs={options.runs}", "-seed=1"]
        if options.seconds:
            corpus = options.directory / f"{target}.corpus"
            corpus.mkdir(exist_ok=True)
            flags = [f"-max_total_time={options.seconds}", corpus]
        flags += [*LIMITS, "-close_fd_mask=3", f"-artifact_prefix={program}-", "seeds"]
        before = children_cpu_seconds()
        done = subprocess.run([program, *flags], cwd=here, env=os.environ | SETTINGS, stderr=output)
    text = log.read_text(errors="replace")
    runs, edges = ([("0", "0")] + re.findall(r"^#(\d+)\s.*? cov: (\d+)", text, re.M))[-1]
    spent = children_cpu_seconds() - before
    print(f"{target}: {int(runs):,} executions, {spent:.0f} s of CPU, {edges} edges", flush=True)
    if done.returncode:
        print(*[line for line in text.splitlines() if line[:1] != "#"][-80:], sep="\n")
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=lambda path: Path(path).resolve())
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--runs", type=int, default=0)
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--recordings", type=Path, nargs="*", default=[], help="more seeds")
    options = parser.parse_args()
    return 0 if all([fuzz(target, options) for target in options.targets]) else 1


if __name__ == "__main__":
    sys.exit(main())
