#!/usr/bin/env python3
"""Fails if the includes of the given C files go in a circle, or against the layers.

A module is NAME.c with NAME.h and NAME_private.h. No files, modules or folders may include each
other in a circle.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

# What each top folder may include besides itself.
LAYERS: dict[str, set[str]] = {
    "lib": set(),
    "format": {"lib"},
    "record": {"lib", "format"},
    "report": {"lib", "format"},
}

# In these, the header with the entry points also has the types that all the folder's files share.
ONE_MODULE = {Path("record/source/ptrace/emitter"), Path("record/source/ptrace/tracer")}

Include = tuple[Path, Path]


def includes_of(paths: list[str]) -> Iterator[Include]:
    for path in map(Path, paths):
        for name in re.findall(r'^#\s*include "(.*/.*)"', path.read_text(), re.MULTILINE):
            if Path(name).exists():  # The others are generated.
                yield path, Path(name)


def module_of(path: Path) -> Path:
    if path.parent in ONE_MODULE:
        return path.parent
    return path.with_name(path.stem.removesuffix("_private"))


def folder_of(path: Path) -> Path:
    # A command's file is a program of its own, and nothing includes it.
    return path if path.name.startswith("cmd_") else path.parent


def find_circle(includes: list[Include], group: Callable[[Path], Path]) -> list[Include]:
    """One include for each step of a circle between groups; empty if there is none."""
    steps: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for source, header in includes:
        if group(source) != group(header):
            steps[group(source)][group(header)] = source, header
    try:
        graphlib.TopologicalSorter(steps).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        return [steps[a][b] for a, b in zip(circle, circle[1:])]
    return []


def is_upward(source: Path, header: Path) -> bool:
    top = source.parts[0]
    return top in LAYERS and header.parts[0] not in LAYERS[top] | {top}


def main() -> int:
    includes = list(includes_of(sys.argv[1:]))
    faults = {
        "files include each other in a circle": find_circle(includes, Path),
        "modules include each other in a circle": find_circle(includes, module_of),
        "folders include each other in a circle": find_circle(includes, folder_of),
        "these go against the layers": [each for each in includes if is_upward(*each)],
    }
    for fault, found in faults.items():
        if found:
            print(f"{fault}:", *(f"{a} includes {b}" for a, b in found), sep="\n  ")
    return any(faults.values())


if __name__ == "__main__":
    sys.exit(main())
