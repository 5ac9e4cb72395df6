"""Reads each export back as {(comm, outermost, ..., innermost): samples}, for one event."""

import collections
import csv
import gzip
import json
import re
from pathlib import Path

from harness import evprof, need, run


def convert(path, output, *argv, **options):
    evprof("convert", path, "-o", output, *argv, **options)
    return Path(output)


def text_of(path):
    data = Path(path).read_bytes()
    return (gzip.decompress(data) if str(path).endswith(".gz") else data).decode()


def unfolded(names):
    return tuple(name.replace(r"\x3b", ";") for name in names)


def read_folded(path, event):
    pairs = (line.rsplit(" ", 1) for line in text_of(path).splitlines())
    return {unfolded(stack.split(";")): int(count) for stack, count in pairs}


def csv_rows(path):
    return list(csv.DictReader(text_of(path).splitlines(), strict=True))


def read_csv(path, event):
    rows = (row for row in csv_rows(path) if row["event"] == event)
    return collections.Counter(
        (row["comm"].removeprefix("'"), *unfolded(row["stack"].removeprefix("'").split(";")))
        for row in rows
    )


def json_rows(path):
    return [json.loads(line) for line in text_of(path).splitlines()]


def read_json_lines(path, event):
    rows = (row for row in json_rows(path) if row["event"] == event)
    return collections.Counter((row["comm"], *row["stack"]) for row in rows)


def speedscope_thread(profile):
    """Its command and its event."""
    return re.fullmatch(r"(.*) -?\d+/-?\d+, (.*)", profile["name"]).groups()


def read_speedscope(path, event):
    document, counts = json.loads(text_of(path)), collections.Counter()
    names = [frame["name"] for frame in document["shared"]["frames"]]
    for profile in document["profiles"]:
        comm, its_event = speedscope_thread(profile)
        assert len(profile["weights"]) == len(profile["samples"])
        assert sum(profile["weights"]) == profile["endValue"]
        if its_event == event:
            counts.update((comm, *(names[n] for n in stack)) for stack in profile["samples"])
    return counts


def firefox_stack(thread, row):
    names = []
    while row is not None:
        function = thread["frameTable"]["func"][thread["stackTable"]["frame"][row]]
        names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
        prefix = thread["stackTable"]["prefix"][row]
        assert prefix is None or prefix < row
        row = prefix
    return names[::-1]


def read_firefox(path, event):
    threads, counts = json.loads(text_of(path))["threads"], collections.Counter()
    assert len({thread["tid"] for thread in threads}) == len(threads)
    of_event = [thread for thread in threads if thread["name"].endswith(f" ({event})")]
    for thread in of_event or threads:
        for table in (value for value in thread.values() if isinstance(value, dict)):
            assert {len(v) for v in table.values() if isinstance(v, list)} == {table["length"]}
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
        comm = thread["name"].removesuffix(f" ({event})")
        for row, count in collections.Counter(thread["samples"]["stack"]).items():
            counts[(comm, *firefox_stack(thread, row))] += count
    return counts


def pprof(path, *argv):
    need("go")
    done = run("go", "tool", "pprof", *argv, path)
    assert done.stderr == ""
    return done.stdout


def read_pprof(path, event):
    """As `go tool pprof` prints it."""
    measure = "samples" if f"{event}_samples" not in text_of_pprof(path) else f"{event}_samples"
    counts = collections.Counter()
    for trace in re.split(r"^-+\+-+\n", pprof(path, "-traces", "-sample_index", measure), 0, re.M):
        found = re.search(r"^ +comm:  (.*)\n(?: +[pt]id: .*\n)* *(\d+)   ((?s:.*))", trace, re.M)
        if found and int(found[2]):
            names = [line.strip().removesuffix(" (inline)") for line in found[3].splitlines()]
            counts[(found[1], *reversed(names))] += int(found[2])
    return counts


def text_of_pprof(path):
    return gzip.decompress(Path(path).read_bytes()).decode(errors="replace")


READERS = {
    "out.pb.gz": read_pprof,
    "out.folded": read_folded,
    "out.speedscope.json": read_speedscope,
    "out.json.gz": read_firefox,
    "out.csv": read_csv,
    "out.jsonl": read_json_lines,
}
