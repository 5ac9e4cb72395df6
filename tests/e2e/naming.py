"""What the tests of names share: workloads that take a known number of faults in one function."""

import os
import re
import shutil
from pathlib import Path

from harness import WORKLOADS, evprof, run, samples_by, stacks
from recording import until

FAULTS = 50
EACH_FAULT = ("-e", "page-faults/period=1/u", "--call-graph", "dwarf,2048")
FILE = "evprof.evp"
NAMES = "main;entry;hot"
LINES = "main;entry;hot;middle;inner"


def bare(name):
    """Without a compiler's suffix, and without the file or object that tells namesakes apart."""
    return re.sub(r"(\.(constprop|isra|part|cold|lto_priv)\b.*| ?\([^()]*[./][^()]*\))+$", "", name)


def record_faults(*command, options=()):
    """Returns the finished recorder."""
    return evprof("record", *EACH_FAULT, *options, "--", *command)


def assert_faults(*patterns, path=FILE, options=(), root="_start", status=0):
    """The workload's faults are all in whole stacks that end as the patterns say, one each."""
    found = stacks(path, *options, status=status)
    folded = [(";".join(stack[1:]), n) for stack, n in found.items()]
    for pattern in patterns:
        whole = re.compile(f"({root})(;[^;]+)*;{pattern}")
        assert sum(n for stack, n in folded if whole.fullmatch(stack)) == FAULTS, (pattern, folded)


def assert_nameless(path=FILE, options=()):
    """The faults are in one row, which has only an address."""
    rows = samples_by("symbol", path, *options)
    assert re.fullmatch(r".+\+0x[0-9a-f]+", max(rows, key=rows.get)), rows
    assert max(rows.values()) == FAULTS


def assert_line(source, path=FILE):
    lines = (WORKLOADS / source).read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "Line of the faults" in line)
    rows = samples_by("srcline", path)
    assert [n for row, n in rows.items() if row.endswith(f"{source}:{number}")] == [FAULTS], rows


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path, status=None).stdout)[1]


def split(program, name="program", debug_file="program.debug", link=False):
    """Copies a program as a stripped one and its debug file."""
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, program, name)


def replace(path, source):
    """As a linker or a package manager does: the path gets a new file."""
    os.unlink(path)
    shutil.copy(source, path)


def await_open(process, name):
    """Waits until a recorder holds a file whose path has that in it."""

    def is_open():
        links = run("ls", "-l", f"/proc/{process.pid}/fd/", status=None).stdout
        return name in links

    until(is_open)


def overwrite_section(path, name, byte=b"\xff"):
    table = run("readelf", "-SW", path, status=None).stdout
    offset, size = re.search(rf"{re.escape(name)} +\w+ +\w+ (\w+) (\w+)", table).groups()
    with open(path, "r+b") as file:
        file.seek(int(offset, 16))
        file.write(byte * int(size, 16))
