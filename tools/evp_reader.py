#!/usr/bin/python3
"""Prints all that an .evp file holds, as JSON: evp_reader.py FILE

A second reader, written from docs/format.md and sharing no code with evprof. It shows that the
document is enough, and is made to be read, not to be fast. It needs zstandard and xxhash.
"""

import json
import signal
import struct
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Iterator, NamedTuple

import xxhash
import zstandard

Json = dict[str, Any]

MAGIC = b"\x89EVP\r\n\x1a\n"
SYNC = b"\xe5BLK"
BLOCK_HEADER = struct.Struct("<4sHHIIIIQQII")
MAX_PAYLOAD, MAX_STORED = 16 << 20, 17 << 20
WORD = (1 << 64) - 1
DAMAGED = "[damaged]"
STATES = ["complete", "truncated", "damaged"]
HEAP_RECORD, AT_PEAK, LIVE = 0x4502, 2, 3


class Refused(Exception):
    """The file cannot be read at all."""


class Malformed(Exception):
    """A payload breaks the format."""


# Notation


class Cursor:
    def __init__(self, data: bytes = b"") -> None:
        self.data, self.at, self.highest = data, 0, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        if self.at + size > len(self.data):
            raise Malformed("the bytes end early")
        self.at += size
        return self.data[self.at - size : self.at]

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value & WORD
        raise Malformed("a varint is too long")

    def delta(self, base: int = 0) -> int:
        return (base + unzigzag(self.varint())) & WORD

    def blob(self) -> bytes:
        return self.take(self.varint())

    def reference(self) -> int:
        code = self.varint()
        if code % 2 == 0:
            return code >> 1
        self.highest += (code >> 1) + 1
        return self.highest

    def link(self, number: int) -> int:
        return (self.varint() or number) - 1

    def string(self) -> str:
        end = self.data.find(b"\0", self.at)
        if end < 0:
            raise Malformed("a string has no end")
        return text(self.take(end - self.at + 1)[:-1])


def unzigzag(code: int) -> int:
    return (code >> 1) ^ -(code & 1)


def signed(value: int, bits: int = 64) -> int:
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class Fields:
    def __init__(self, data: bytes) -> None:
        self.all: dict[int, list[bytes]] = defaultdict(list)
        cursor = Cursor(data)
        while cursor:
            tag = cursor.varint()
            self.all[tag].append(cursor.blob())

    def blob(self, tag: int) -> bytes:
        return self.all[tag][-1] if self.all[tag] else b""

    def number(self, tag: int) -> int:
        return Cursor(self.blob(tag) or b"\0").varint()

    def numbers(self, **tags: int) -> Json:
        return {name: self.number(tag) for name, tag in tags.items()}

    def texts(self, **tags: int) -> Json:
        return {name: text(self.blob(tag)) for name, tag in tags.items()}

    def lists(self, **tags: int) -> Json:
        return {name: [text(value) for value in self.all[tag]] for name, tag in tags.items()}


# Container


class Type(IntEnum):
    HEADER = 1
    EVENTS = 2
    DEFINITIONS = 3
    PACKED = 4
    VERBATIM = 5
    COUNTS = 6
    RUN = 7
    END = 8
    SUMS = 10


class Block(NamedTuple):
    type: int
    run: int
    payload: bytes


def is_sealed(data: bytes) -> bool:
    """Whether the last four bytes are the checksum of the others."""
    return bool(xxhash.xxh32_intdigest(data[:-4]) == int.from_bytes(data[-4:], "little"))


def expand(stored: bytes, checksum: int, size: int) -> bytes | None:
    if xxhash.xxh32_intdigest(stored) != checksum:
        return None
    try:
        payload: bytes = zstandard.ZstdDecompressor().stream_reader(stored).read(size + 1)
    except zstandard.ZstdError:
        return None
    return payload if len(payload) == size else None


def read_blocks(data: bytes) -> tuple[list[Block], str]:
    """The sound blocks, and the file's state."""
    if len(data) < 16 or (data[:8] != MAGIC and not is_sealed(MAGIC + data[8:16])):
        raise Refused("not an .evp file")
    damaged = not is_sealed(data[:16])
    if not damaged and (version := Cursor(data[8:]).fixed(4)) != 1:
        raise Refused(f"version {version} is unknown")

    blocks, at, expected, ended = [], 16, 0, False
    while len(header := data[at : at + BLOCK_HEADER.size]) == BLOCK_HEADER.size:
        sync, kind, flags, number, stored, size, run, _, _, check, _ = BLOCK_HEADER.unpack(header)
        if sync != SYNC or not is_sealed(header) or number < expected:
            damaged = True
            found = data.find(SYNC, at + 1)
            at = found if found >= 0 else len(data)
            continue
        if flags & 1 and kind not in list(Type):
            raise Refused(f"block type {kind} is required, and unknown")
        if size > MAX_PAYLOAD or stored > MAX_STORED:
            raise Refused("a block is above the limit")
        start = at + BLOCK_HEADER.size
        if start + stored > len(data):
            break
        payload = expand(data[start : start + stored], check, size)
        damaged |= payload is None or number != expected or ended
        if payload is not None:
            blocks.append(Block(kind, run, payload))
        at, expected, ended = start + stored, number + 1, kind == Type.END
    if damaged or (ended and at < len(data)):
        return blocks, "damaged"
    return blocks, "complete" if ended else "truncated"


# Descriptions


def read_header(payload: bytes) -> Json:
    fields = Fields(payload)
    return {
        **fields.texts(recorder=1, target=4, host=5, kernel=6, machine=7, cpu=8, aggregation=16),
        **fields.texts(sampler=18, typed_command=21),
        **fields.lists(command_line=2, command=3, notes=17),
        **fields.numbers(memory=9, max_stack=10, big_endian=11, start=12, clock_start=13),
        **fields.numbers(only_counts=14, interval=15),
        "cpus": [[signed(c.delta()) for _ in range(5)] for c in map(Cursor, fields.all[64])],
        "clock_steps": [[signed(c.delta()) for _ in range(2)] for c in map(Cursor, fields.all[65])],
    }


def read_event(value: bytes) -> Json:
    fields = Fields(value)
    ids, cursor = [0], Cursor(fields.blob(65))
    while cursor:
        ids.append(cursor.delta(ids[-1]))
    attr = fields.blob(64)
    return {
        **fields.texts(name=1, group=4, pmu=5, unit=6, filter=8, cgroup=9, format=10),
        **fields.numbers(flags=2, leader=3),
        "scale": struct.unpack("<d", fields.blob(7))[0] if len(fields.blob(7)) == 8 else 1.0,
        "attr": attr.hex(),
        "sample_type": int.from_bytes(attr[24:32], "little"),
        "ids": ids[1:],
        **({"measure": read_measure(fields.blob(66))} if fields.all[66] else {}),
    }


def read_measure(value: bytes) -> Json:
    return Fields(value).numbers(
        unit=1, kind=2, precision=3, activity=4, losses_unknown=5, blocks=6
    )


def event_of(events: list[Json], identifier: int) -> int:
    for index, event in enumerate(events):
        if identifier in event["ids"] or identifier == 0 or len(events) == 1:
            return index
    raise Malformed(f"no event has ID {identifier}")


def read_run(payload: bytes) -> Json:
    fields = Fields(payload)
    usage = fields.numbers(wall=4, user=5, system=6, peak_memory=7, used=8, sampled=9)
    extent = fields.numbers(goes_on=10, lacks_start=11, has_gap=12, duration=13)
    return {**fields.numbers(ended=1, has_status=2, status=3), **usage, **extent}


def read_end(payload: bytes) -> Json:
    fields = Fields(payload)
    totals = [Fields(value).numbers(samples=1, period=2, lost=3) for value in fields.all[64]]
    return {"source_state": fields.number(1), "totals": totals}


def read_counts(payload: bytes) -> Json:
    cursor = Cursor(payload)
    reading: Json = {"time": cursor.varint(), "last": cursor.varint(), "counts": []}
    while cursor:
        count: Json = {"event": cursor.varint()}
        count |= {name: signed(cursor.delta()) for name in ("cpu", "tid")}
        count["comm"] = text(cursor.blob())
        count |= {name: cursor.varint() for name in ("value", "enabled", "running")}
        reading["counts"].append(count)
    return reading


# Definitions


class Function(NamedTuple):
    object: int
    name: int
    start: int
    size: int
    parameters: int
    linkage_name: int
    unit: int
    folded: int


class Frame(NamedTuple):
    function: int
    address: int
    is_return: int
    object: int  # As it was before any late name.


class Location(NamedTuple):
    caller: int
    name: int
    file: int
    line: int
    parameters: int
    function_line: int


class Tables:
    """The definitions of one generation."""

    ROOTS = ["complete", "truncated", "broken", "absent", "damaged"]

    def __init__(self) -> None:
        self.strings = {0: ""}
        self.objects: dict[int, Json] = {}
        self.functions: dict[int, Function] = {}
        self.frames: dict[int, Frame] = {}
        self.nodes = {5: (4, 0)}
        self.locations: dict[int, Location] = {}
        self.lines: dict[int, int] = {}
        self.attachments: list[Json] = []

    def string(self, number: int) -> str:
        return self.strings.get(number, DAMAGED)

    def load_section(self, cursor: Cursor) -> None:
        kind, first, count, width = (cursor.varint() for _ in range(4))
        columns = [Cursor(cursor.blob()) for _ in range(width)] + [Cursor()] * 8
        for number in range(first, first + count) if 1 <= kind <= 10 else ():
            previous = self.functions.get(number - 1) if number > first else None
            self.load_entry(kind, number, previous.start if previous else 0, columns)

    def load_entry(self, kind: int, number: int, start: int, columns: list[Cursor]) -> None:
        a, b, c, d, e = columns[:5]
        parameters = e.reference() if kind in (3, 6) and e else 0
        match kind:
            case 1:
                self.strings[number] = a.string()
            case 2:
                self.objects[number] = {
                    "kind": a.varint(),
                    "path": self.string(a.varint()),
                    "name": self.string(a.varint()),
                    "base": a.varint(),
                    "id_kind": a.varint(),
                    "id": a.blob().hex(),
                    "flags": a.varint(),
                    "problem": self.string(a.varint()),
                }
            case 3:
                own = a.varint(), b.reference(), c.delta(start), d.varint()
                f, g, h = (column.reference() if column else 0 for column in columns[5:8])
                self.functions[number] = Function(*own, parameters, f, g, h)
            case 4:
                function, offset, is_return = a.reference(), b.varint(), c.varint()
                owner, _, base = self.functions.get(function, (0, 0, 0))[:3]
                self.frames[number] = Frame(function, (base + offset) & WORD, is_return, owner)
            case 5:
                parent = a.link(number)
                if parent >= number:
                    raise Malformed("a node comes before its parent")
                self.nodes[number] = (parent, b.reference())
            case 6:
                caller, name, file, line = a.link(number), b.reference(), c.reference(), d.varint()
                code = columns[5].varint() if columns[5] else 0
                function_line = (line - (code - 1)) % 2**32 if code else 0
                location = Location(caller, name, file, line, parameters, function_line)
                if location.caller >= number:
                    raise Malformed("a location comes before its caller")
                self.locations[number] = location
            case 7:
                self.lines[number] = a.reference()
            case 8:
                frame, function = a.reference(), b.reference()
                if frame in self.frames:
                    self.frames[frame] = self.frames[frame]._replace(function=function)
            case 9:
                updated = self.objects.get(a.varint(), {})
                updated.update(flags=a.varint(), problem=self.string(a.varint()))
            case 10:
                attachment: Json = {"kind": a.varint()}
                attachment["object"] = self.objects.get(a.varint(), {}).get("name")
                attachment.update(address=a.varint(), path=self.string(a.varint()))
                self.attachments.append({**attachment, "bytes": b.blob().hex()})

    def object_of(self, frame: int) -> int:
        """0 if the frame, its function or its object is damaged."""
        owner = self.frames[frame].object if frame in self.frames else 0
        return owner if owner in self.objects else 0

    def describe_frame(self, number: int) -> Json:
        if number not in self.frames or self.frames[number].function not in self.functions:
            return {"dso": DAMAGED, "symbol": DAMAGED, "address": None, "lines": []}
        frame = self.frames[number]
        function = self.functions[frame.function]
        owner = self.objects.get(function.object, {"name": DAMAGED, "kind": 0})
        unnamed = owner["name"] + (f"+{function.start:#x}" if owner["kind"] else "")
        unnamed = "[unnamed JIT code]" if owner["kind"] == 3 else unnamed
        lines, location = [], self.locations.get(self.lines.get(number, 0))
        while location:
            name, file = self.string(location.name), self.string(location.file)
            lines.append({"inlined": name or None, "file": file, "line": location.line})
            if location.parameters:
                lines[-1]["parameters"] = self.string(location.parameters)
            if location.function_line:
                lines[-1]["function_line"] = location.function_line
            location = self.locations.get(location.caller)
        symbol = self.string(function.name) or unnamed
        described = {
            "dso": owner["name"],
            "symbol": symbol,
            "address": frame.address,
            "lines": lines,
        }
        for detail in ("parameters", "linkage_name", "unit", "folded"):
            if getattr(function, detail):
                described[detail] = self.string(getattr(function, detail))
        return described

    def stack(self, node: int) -> tuple[list[int], str]:
        """A node's frames, innermost first, and its state."""
        frames = []
        node = node if node < 5 or node in self.nodes else 5
        while node >= 5:
            node, frame = self.nodes[node]
            frames.append(frame)
            node = node if node < 5 or node in self.nodes else 4
        return frames, self.ROOTS[node]


# Samples


class Bit(IntEnum):
    """PERF_SAMPLE_ bits."""

    IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = range(11)
    BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION = range(11, 18)
    REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT = range(18, 25)


def has(fields: int, *bits: Bit) -> bool:
    return any(fields >> bit & 1 for bit in bits)


OPTIONAL_FIELDS = [
    (11, "addr", "number", [Bit.ADDR]),
    (12, "weight", "number", [Bit.WEIGHT, Bit.WEIGHT_STRUCT]),
    (13, "data_src", "number", [Bit.DATA_SRC]),
    (14, "transaction", "number", [Bit.TRANSACTION]),
    (15, "phys_addr", "number", [Bit.PHYS_ADDR]),
    (16, "cgroup", "number", [Bit.CGROUP]),
    (17, "data_page_size", "number", [Bit.DATA_PAGE_SIZE]),
    (18, "code_page_size", "number", [Bit.CODE_PAGE_SIZE]),
    (19, "read", "words", [Bit.READ]),
    (20, "branch_hw_idx", "number", [Bit.BRANCH_STACK]),
    (21, "branches", "branches", [Bit.BRANCH_STACK]),
    (22, "branch_counters", "words", [Bit.BRANCH_STACK]),
    (23, "regs_user_abi", "number", [Bit.REGS_USER]),
    (24, "regs_user", "words", [Bit.REGS_USER]),
    (25, "regs_intr_abi", "number", [Bit.REGS_INTR]),
    (26, "regs_intr", "words", [Bit.REGS_INTR]),
    (27, "raw", "blob", [Bit.RAW]),
    (28, "aux", "blob", [Bit.AUX]),
]
CONTEXT = ["id", "stream_id", "fields", "misc", "pid", "tid", "cpu", "lane", "step"]


@dataclass
class Lane:
    """Last values, by column and index."""

    last: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, column: int, change: int, index: int = 0) -> int:
        self.last[column, index] = (self.last.get((column, index), 0) + change) & WORD
        return self.last[column, index]


def read_record(cursor: Cursor) -> tuple[int, int, bytes]:
    """The type, misc and body of a record in the kernel's layout."""
    kind, misc, size = cursor.fixed(4), cursor.fixed(2), cursor.fixed(2)
    if size < 8:
        raise Malformed("a record is smaller than its header")
    return kind, misc, cursor.take(size - 8)


def other_record(kind: int, misc: int, body: bytes) -> Json:
    return {"type": kind, "misc": misc, "body": body.hex()}


class PackedBlock:
    def __init__(self, block: Block, generations: dict[int, Tables]) -> None:
        cursor = Cursor(block.payload)
        self.has_sums = block.type == Type.SUMS
        self.tables, self.count = generations[cursor.varint()], cursor.varint()
        self.columns: dict[int, Cursor] = defaultdict(Cursor)
        while cursor:
            number = cursor.varint()
            self.columns[number] = Cursor(cursor.blob())
        self.contexts: list[Json] = [dict.fromkeys(CONTEXT, 0)]
        self.lanes: dict[int, Lane] = defaultdict(Lane)
        self.biases: dict[tuple[int, int], int] = {}

    def records(self, events: list[Json]) -> Iterator[Json]:
        left = self.count
        while self.columns[8]:
            between = self.columns[8].varint()
            if between > left:
                raise Malformed("a record lies beyond the last sample")
            left -= between
            yield from (self.sample(events) for _ in range(between))
            yield other_record(*read_record(self.columns[9]))
        yield from (self.sample(events) for _ in range(left))

    def context(self) -> Json:
        if number := self.columns[2].varint():
            if number >= len(self.contexts):
                raise Malformed("a context is not defined")
            return self.contexts[number]
        context: Json = {name: self.columns[1].delta(self.contexts[-1][name]) for name in CONTEXT}
        self.contexts.append({**context, "comm": text(self.columns[1].blob())})
        return self.contexts[-1]

    def ip(self, pid: int, frame: int) -> int | None:
        owner = self.tables.object_of(frame)
        if self.columns[7].fixed(1) == 1:
            if not owner:
                self.biases.clear()
            self.biases[pid, owner] = self.columns[7].fixed(8)
        if not owner or (pid, owner) not in self.biases:
            return None
        return (self.tables.frames[frame].address + self.biases[pid, owner]) & WORD

    def optional(self, number: int, coding: str, lane: Lane) -> Any:
        column = self.columns[number]
        if coding == "number":
            return lane.add(number, column.delta())
        if coding == "words":
            return [lane.add(number, column.delta(), i) for i in range(column.varint())]
        if coding == "blob":
            return column.blob().hex()
        branches, words = [], [0, 0, 0]
        for _ in range(column.varint()):
            words = [column.delta(word) for word in words]
            ends = [self.tables.describe_frame(self.columns[10].reference()) for _ in range(2)]
            branches.append({"from": words[0], "to": words[1], "flags": words[2], "ends": ends})
        return branches

    def sample(self, events: list[Json]) -> Json:
        context = self.context()
        lane = self.lanes[context["lane"]]
        frames, state = self.tables.stack(self.columns[3].reference())
        jitter = unzigzag(self.columns[5].fixed(1) | self.columns[6].varint() << 8)
        sample: Json = {
            "type": 9,
            "event": event_of(events, context["id"]),
            **{name: context[name] for name in ("id", "stream_id", "misc", "comm")},
            **{name: signed(context[name], 32) for name in ("pid", "tid", "cpu")},
            "period": lane.add(4, self.columns[4].delta()),
            "time": lane.add(5, context["step"] + jitter),
            "ip": self.ip(context["pid"], frames[0] if frames else 0),
            "stack": [self.tables.describe_frame(frame) for frame in frames],
            "stack_state": state,
        }
        if self.has_sums:
            sample |= {"count": self.columns[29].varint(), "period": signed(sample["period"], 64)}
        for column, name, coding, bits in OPTIONAL_FIELDS:
            if has(context["fields"], *bits):
                sample[name] = self.optional(column, coding, lane)
        return sample


# The words that open a kernel sample. Those of two names hold 32 bits of each.
LEADING_WORDS = [
    (Bit.IDENTIFIER, ["id"]),
    (Bit.IP, ["ip"]),
    (Bit.TID, ["pid", "tid"]),
    (Bit.TIME, ["time"]),
    (Bit.ADDR, ["addr"]),
    (Bit.ID, ["id"]),
    (Bit.STREAM_ID, ["stream_id"]),
    (Bit.CPU, ["cpu", "reserved"]),
    (Bit.PERIOD, ["period"]),
]


def verbatim_sample(misc: int, body: bytes, events: list[Json]) -> Json:
    """The leading words by name; perf_event_open(2) describes the rest."""
    first, identifier = events[0]["sample_type"], 0
    if has(first, Bit.IDENTIFIER, Bit.ID):
        before = [] if has(first, Bit.IDENTIFIER) else [Bit.IP, Bit.TID, Bit.TIME, Bit.ADDR]
        identifier = Cursor(body[8 * sum(has(first, bit) for bit in before) :]).fixed(8)
    sample: Json = {"type": 9, "event": event_of(events, identifier), "misc": misc}
    cursor = Cursor(body)
    for bit, names in LEADING_WORDS:
        if has(events[sample["event"]]["sample_type"], bit):
            sample |= {name: cursor.fixed(8 // len(names)) for name in names}
    sample.pop("reserved", None)
    return {**sample, "rest": body[cursor.at :].hex()}


def verbatim_records(payload: bytes, events: list[Json]) -> Iterator[Json]:
    cursor = Cursor(payload)
    while cursor:
        kind, misc, body = read_record(cursor)
        yield verbatim_sample(misc, body, events) if kind == 9 else other_record(kind, misc, body)


# The whole file


def read_description(block: Block, result: Json, generations: dict[int, Tables]) -> None:
    match block.type:
        case Type.HEADER:
            result["header"] = read_header(block.payload)
        case Type.EVENTS:
            result["events"] = [read_event(value) for value in Fields(block.payload).all[64]]
        case Type.DEFINITIONS:
            cursor = Cursor(block.payload)
            tables = generations[cursor.varint()]
            while cursor:
                tables.load_section(cursor)
        case Type.RUN:
            result["runs"].append({"run": block.run, **read_run(block.payload)})
        case Type.END:
            result["end"] = read_end(block.payload)


def read_data(block: Block, result: Json, generations: dict[int, Tables]) -> None:
    if not result["events"]:
        raise Refused("there is no sound event table")
    records: Iterator[Json] = iter(())
    match block.type:
        case Type.PACKED | Type.SUMS:
            records = PackedBlock(block, generations).records(result["events"])
        case Type.VERBATIM:
            records = verbatim_records(block.payload, result["events"])
        case Type.COUNTS:
            result["readings"].append({"run": block.run, **read_counts(block.payload)})
    result["records"] += [{"run": block.run, **record} for record in records]


def read(data: bytes) -> Json:
    """Descriptions go first, since names, lines and the last event table follow their samples."""
    blocks, state = read_blocks(data)
    result: Json = {"state": state, "header": None, "events": [], "runs": [], "end": None}
    result |= {"records": [], "readings": []}
    generations: dict[int, Tables] = defaultdict(Tables)
    for step in (read_description, read_data):
        for block in blocks:
            try:
                step(block, result, generations)
            except Malformed:
                result["state"] = "damaged"
    if result["end"] and not any(block.type == Type.VERBATIM for block in blocks):
        for event, totals in enumerate(result["end"]["totals"]):
            own = [r for r in result["records"] if r.get("event") == event]
            samples, period = sum(r.get("count", 1) for r in own), sum(r["period"] for r in own)
            if (samples, min(period, WORD) & WORD) != (totals["samples"], totals["period"]):
                result["state"] = "damaged"
    result["objects"] = [o for tables in generations.values() for o in tables.objects.values()]
    result["attachments"] = [a for tables in generations.values() for a in tables.attachments]
    return result


def height_of(blocks: dict[int, Json]) -> float:
    variance = sum(b["period"] * (b["period"] - b["weight"]) for b in blocks.values())
    return float(sum(b["period"] for b in blocks.values()) - 2 * variance**0.5)


def shown_samples(result: Json) -> list[Json]:
    """The samples of a sound file, with the heap's log replaced by its peak and its live blocks."""
    roles = [event.get("measure", {}).get("blocks", 0) for event in result["events"]]
    shown: list[Json] = []
    live: dict[tuple[int, int], dict[int, Json]] = defaultdict(dict)  # By run and process.
    peaks: dict[tuple[int, int], dict[int, Json]] = {}

    def end(process: tuple[int, int]) -> None:
        for role, blocks in (AT_PEAK, peaks.pop(process, {})), (LIVE, live.pop(process, {})):
            shown.extend(block | {"event": roles.index(role)} for block in blocks.values())

    for record in result["records"]:
        if record["type"] == HEAP_RECORD:
            body = Cursor(bytes.fromhex(record["body"]))
            kind, process = body.fixed(4), (record["run"], body.fixed(4))
            if kind == 0:
                end(process)
            for each in [process] if kind == 1 else live if kind in (2, 3) else []:
                live[each] = {}
        if "event" not in record:
            continue
        role = roles[record["event"]] if "addr" in record else 0
        if role != LIVE:
            shown.append(record)
        if not role:
            continue
        process, number = (record["run"], record["pid"]), record["addr"]
        blocks = live[process]
        if number in blocks:
            blocks[number] = blocks[number] | {key: record[key] for key in ("period", "weight")}
        elif record["stack_state"] != "damaged":
            blocks[number] = record
        if role == LIVE and not record["weight"]:
            blocks.pop(number, None)
        if blocks and (process not in peaks or height_of(blocks) > height_of(peaks[process])):
            peaks[process] = dict(blocks)
    for process in list(live):
        end(process)
    return shown


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        with open(sys.argv[1], "rb") as file:
            result = read(file.read())
    except (OSError, Refused) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
    print(json.dumps(result, indent=1))
    return 0 if result["state"] == "complete" else 3


if __name__ == "__main__":
    sys.exit(main())
