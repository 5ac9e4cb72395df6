"""Builds .evp files byte by byte, for what no evprof would write. See docs/format.md."""

import struct

import pytest

from perf_data_writer import USER, USUAL, Writer

xxhash = pytest.importorskip("xxhash")
zstandard = pytest.importorskip("zstandard")

HEADER, EVENTS, DEFINITIONS, PACKED, VERBATIM, COUNTS, RUN, END, PADDING, SUMS = range(1, 11)
STRINGS, OBJECTS, FUNCTIONS, FRAMES, NODES, LOCATIONS, LINES = range(1, 8)
LATE_NAMES, OBJECT_UPDATES, ATTACHMENTS = range(8, 11)
FIRST_NODE = 6
SECOND = 10**9


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 0x7F:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def zigzag(number):
    return (number << 1 ^ -(number >> 63 & 1)) % 2**64


def deltas(*numbers):
    return varints(*map(zigzag, numbers))


def references(*numbers):
    return varints(*(2 * number for number in numbers))


def links(*numbers):
    return varints(*(number + 1 for number in numbers))


def blob(data):
    return varints(len(data)) + data


def fields(values):
    """From {tag: a number, a text, bytes, or a list of those}."""
    out = []
    for tag, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            item = item.encode() if isinstance(item, str) else item
            out.append(varints(tag) + blob(varints(item) if isinstance(item, int) else item))
    return b"".join(out)


def event(name, ids=(1,), more=None, **attr):
    steps = [b - a for a, b in zip((0, *ids), ids)]
    return fields({1: name, 64: Writer().attr(**attr), 65: deltas(*steps), **(more or {})})


def section(kind, first, count, *columns):
    return varints(kind, first, count, len(columns)) + b"".join(map(blob, columns))


def strings(first, *texts):
    return section(STRINGS, first, len(texts), b"".join(text.encode() + b"\0" for text in texts))


def file_object(path, name, build_id=b"", kind=1):
    return varints(kind, path, name, 0, bool(build_id)) + blob(build_id) + varints(0, 0)


def program(*names, path="/opt/demo/app", generation=0):
    """Definitions in which name n, from 0, is function and frame n + 1 and the complete stack
    FIRST_NODE + n. The first calls all the others."""
    count, numbers = len(names), range(1, len(names) + 1)
    return (
        varints(generation)
        + strings(1, path, path.split("/")[-1], *names)
        + section(OBJECTS, 1, 1, file_object(1, 2, bytes(range(20))))
        + section(
            FUNCTIONS,
            1,
            count,
            varints(1) * count,
            references(*(n + 2 for n in numbers)),
            deltas(0x100) * count,
            varints(0x80) * count,
        )
        + section(FRAMES, 1, count, references(*numbers), varints(4) * count, bytes(count))
        + section(
            NODES,
            FIRST_NODE,
            count,
            links(0) + links(FIRST_NODE) * (count - 1),
            references(*numbers),
        )
    )


def context(identifier=1, recorded=USUAL, pid=7, step=1000, comm=b"app"):
    """The first of a block."""
    return deltas(identifier, 0, recorded, USER, pid, pid, 0, 0, step) + blob(comm)


def packed(nodes, start, period=1, generation=0, more=None):
    """One sample for each node, a microsecond apart. `more` adds or replaces columns."""
    others, first_time = len(nodes) - 1, zigzag(start - 1000)
    columns = {
        1: context(),
        2: b"\0" + b"\1" * others,
        3: references(*nodes),
        4: deltas(period) + bytes(others),
        5: bytes([first_time & 0xFF]) + bytes(others),
        6: varints(first_time >> 8) + bytes(others),
        7: b"\1" + struct.pack("<Q", 0x400000) + bytes(others),
        **(more or {}),
    }
    return varints(generation, len(nodes)) + fields(columns)


def sealed(data):
    return data + struct.pack("<I", xxhash.xxh32_intdigest(data))


class File:
    """parts[0] is the file's start, and parts[n + 1] is block n. Methods return the file."""

    def __init__(self, *events, header=None, version=1):
        self.parts = [sealed(b"\x89EVP\r\n\x1a\n" + struct.pack("<I", version))]
        self.header = fields({1: "by hand", 3: "app", 5: "example", 7: "x86_64", **(header or {})})
        self.events = fields({64: list(events) or event("cycles")})
        self.run = self.samples = self.period = 0
        self.describe()

    def add(self, kind, payload, required=False, times=(0, 0), size=None, stored_size=None):
        stored = zstandard.ZstdCompressor(level=1).compress(payload)
        header = struct.pack(
            "<4sHHIIIIQQI",
            *(b"\xe5BLK", kind, required, len(self.parts) - 1),
            *(stored_size or len(stored), size or len(payload), self.run, *times),
            xxhash.xxh32_intdigest(stored),
        )
        self.parts.append(sealed(header) + stored)
        return self

    def describe(self):
        return self.add(HEADER, self.header).add(EVENTS, self.events)

    def define(self, payload):
        return self.add(DEFINITIONS, payload)

    def sample(self, nodes, start=SECOND, period=1, **options):
        self.samples += len(nodes)
        self.period += len(nodes) * period
        times = (start, start + 1000 * (len(nodes) - 1))
        return self.add(PACKED, packed(nodes, start, period, **options), times=times)

    def end_run(self, status=0):
        self.add(RUN, fields({1: 1, 2: 1, 3: status, 4: 5 * SECOND, 5: 4000, 6: 300, 7: 1 << 20}))
        self.run += 1
        return self

    def end(self, totals=None, lost=0, more=None):
        """totals has the samples and the period of each event."""
        totals = totals or [(self.samples, self.period)]
        each = [fields({1: samples, 2: period, 3: lost}) for samples, period in totals]
        return self.describe().add(END, fields({64: each, **(more or {})}))

    def offset(self, block):
        return sum(map(len, self.parts[: block + 1]))

    def __bytes__(self):
        return b"".join(self.parts)


def flipped(data, offset, bit=0):
    changed = bytearray(bytes(data))
    changed[offset] ^= 1 << bit
    return bytes(changed)


def three_seconds():
    """main calls first, second and late: 10, 20 and 30 samples at 1, 2 and 3 s, in blocks 3, 4
    and 6. Block 5 defines late, and block 2 the others."""
    late = varints(0) + strings(6, "late")
    late += section(FUNCTIONS, 4, 1, varints(1), references(6), deltas(0x400), varints(0x80))
    late += section(FRAMES, 4, 1, references(4), varints(4), varints(0))
    late += section(NODES, 9, 1, links(FIRST_NODE), references(4))
    file = File().define(program("main", "first", "second"))
    file.sample([7] * 10, SECOND).sample([8] * 20, 2 * SECOND)
    return file.define(late).sample([9] * 30, 3 * SECOND).end_run().end()
