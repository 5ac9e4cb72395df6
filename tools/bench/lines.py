"""Times the search for names, lines and inlined calls against one run of llvm-symbolizer."""

import os
import resource
import shutil
from functools import partial
from pathlib import Path

import addresses
from measure import Command, compare, in_turn, measure
from workloads import SOURCES, Workloads, run


def cpu_milliseconds(command: Command, stdin: Path) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    with stdin.open() as stream:
        measure(command, stdin=stream)
    return 1000 * (used() - before)


def binaries(work: Workloads) -> dict[str, Path]:
    found = {"gcc, libasan": Path(run(["gcc", "-print-file-name=libasan.so"]).strip())}
    if shutil.which("clang++"):
        clang: Command = ["clang++", "-O2", "-g", "-shared", "-fPIC", SOURCES / "big.cc"]
        found["clang, `<regex>`"] = work.made("big-clang.so", clang)
    if shutil.which("rustc"):
        found["rustc"] = Path(str(work.rust()[0]))
    if large := os.environ.get("EVPROF_LARGE_BINARY"):
        found[Path(large).name] = Path(large)
    return found


def measure_lines(work: Workloads, rounds: int) -> None:
    """EVPROF_LARGE_BINARY may name one more file, with its debug information inside it."""
    recording, listing = work.folder / "addresses.data", work.folder / "addresses.txt"
    for name, binary in binaries(work).items():
        chosen = addresses.choose(binary)
        addresses.write_recording(recording, binary, chosen)
        listing.write_text("".join(f"{address:#x}\n" for address in chosen))
        commands: list[Command] = [
            [work.evprof, "symbolize", recording, "-o", "-"],
            ["llvm-symbolizer", "--inlines", "--obj", binary],
        ]
        ours, theirs = in_turn(rounds, *(partial(cpu_milliseconds, c, listing) for c in commands))
        compare(name, ours, theirs, "llvm-symbolizer", "ms")
