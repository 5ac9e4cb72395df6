"""Makes a recording of chosen addresses, so that evprof and llvm-symbolizer get the same job."""

import random
import re
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path

COUNT = 10_000
LOADED_AT = 1 << 40
IP_AND_TID = 3
MMAP, SAMPLE, ATTR, USER = 1, 9, 64, 2


def text_section(binary: Path) -> tuple[int, int, int]:
    """Its address, file offset and size."""
    table = subprocess.check_output(["readelf", "-SW", binary], text=True)
    found = re.search(r" \.text +PROGBITS +(\w+) (\w+) (\w+)", table)
    if not found:
        raise ValueError(f"{binary} has no code")
    return int(found[1], 16), int(found[2], 16), int(found[3], 16)


def choose(binary: Path) -> list[int]:
    """From all over its code, and the same each time."""
    start, _, size = text_section(binary)
    return sorted(random.Random(1).sample(range(start, start + size), COUNT))


def record(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, USER, 8 + len(body)) + body


def write_recording(path: Path, binary: Path, addresses: Sequence[int]) -> None:
    """A perf.data file in which thread n + 1 has one sample, at the nth address."""
    start, offset, size = text_section(binary)
    attr = struct.pack("<IIQQQ", 1, 64, 0, 1, IP_AND_TID).ljust(64, b"\0")
    mapping = struct.pack("<IIQQQ", 1, 1, LOADED_AT, size, offset)
    records = [record(ATTR, attr), record(MMAP, mapping + bytes(binary.resolve()) + b"\0")]
    for tid, address in enumerate(addresses, 1):
        records.append(record(SAMPLE, struct.pack("<QII", LOADED_AT + address - start, 1, tid)))
    path.write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + b"".join(records))
