"""How the golden files that were not recorded were made. It writes only those that are missing."""

import struct
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "e2e"))
import evp_writer as evp  # noqa: E402
from evp_writer import SECOND, File, blob, deltas, event, fields, flipped, links  # noqa: E402
from evp_writer import references, section, strings, three_seconds, varints  # noqa: E402
from perf_data_writer import USUAL, Writer  # noqa: E402


def every_definition():
    """Each kind of section and each root, in the first of two generations and runs."""
    file = File().define(evp.program("main", "work", "caf\u00e9<int>"))
    file.define(
        varints(0)
        + strings(6, "[unknown]", "[JIT] tid 7")
        + section(evp.OBJECTS, 2, 2, evp.file_object(0, 6, kind=0) + evp.file_object(0, 7, kind=3))
        + section(evp.FUNCTIONS, 4, 3, varints(1, 2, 3), bytes(3), deltas(0x900, -1, 1), bytes(3))
        # Odd references rise from the highest: to 4, 5 and 6.
        + section(evp.FRAMES, 4, 3, varints(7, 1, 1), varints(0, 1, 2), varints(1, 0, 0))
        + section(evp.NODES, 9, 5, links(1, 2, 3, 6) + b"\0", references(2, 2, 5, 4, 6))
    )
    file.sample([7, 7, 8, 9, 10, 11, 12, 13], more={7: (b"\1" + struct.pack("<Q", 0x400000)) * 8})
    file.define(
        varints(0)
        + strings(8, "app.c", "inlined", "compiled_late", "its file has changed")
        + section(evp.LOCATIONS, 1, 2, b"\1\0", references(0, 9), references(8, 8), varints(2, 1))
        + section(evp.LINES, 2, 1, references(2))
        + section(evp.FUNCTIONS, 7, 1, varints(3), references(10), deltas(0x900), varints(16))
        + section(evp.LATE_NAMES, 1, 1, references(6), references(7))
        + section(evp.OBJECT_UPDATES, 1, 1, varints(1, 2, 11))
        + section(
            evp.ATTACHMENTS,
            1,
            2,
            varints(0, 1, 0x200, 0) + varints(1, 0, 0, 8),
            blob(b"\x90" * 7 + b"\xc3") + blob(b"int inlined;\nint work;\n"),
        )
    )
    file.end_run(1).add(evp.PADDING, b"noise").define(evp.program("main", "again", generation=1))
    return file.sample([7] * 3, 2 * SECOND, generation=1).end_run().end(lost=5)


def every_field():
    """Two samples with each optional column, and a record between them; then another event's."""
    recorded = USUAL | sum(1 << bit for bit in (3, 4, 7, 9, 10, 11, 12, 14, 15, *range(17, 24)))
    attr = bytearray(Writer().attr(fields=recorded))
    struct.pack_into("<QQ8xQ", attr, 72, 1 << 17 | 1 << 19, 0b11, 0b101)
    columns = {number: deltas(1000 * number, -number) for number in (*range(11, 19), 20)}
    columns |= {
        1: evp.context(2, recorded),
        8: varints(1),
        9: Writer().comm(7, "renamed", SECOND + 500),
        10: references(1, 2, 2, 1, 1, 2),
        19: varints(1) + deltas(500) + varints(1) + deltas(25),
        21: varints(2)
        + deltas(0x400104, 0x400204, 2, 0x100, -0x100, -1)
        + varints(1)
        + deltas(0x400104, 0x400204, 1),
        22: varints(2) + deltas(3, 4) + varints(1) + deltas(2),
        23: deltas(2, 0),
        24: varints(2) + deltas(-1, 24) + varints(2) + deltas(2, 0),
        25: deltas(2, -2),
        26: varints(2) + deltas(26, 27) + varints(0),
        27: blob(b"raw!") + blob(b"once more..."),
        28: blob(b"aux data") + blob(b""),
    }
    file = File(event("loads", (1, 2), {2: 2, 64: bytes(attr)}), event("stores", (9,), {3: 1}))
    file.define(evp.program("main", "work")).sample([7, 6], period=2**40, more=columns)
    file.sample([7], 2 * SECOND, more={1: evp.context(9, pid=-1, comm=b"not \xff UTF-8")})
    return file.end_run().end([(2, 2**41), (1, 1)])


def counts():
    clock = event("task-clock", (1,), {6: "msec", 7: struct.pack("<d", 1e-6)}, kind=1, config=1)
    file = File(clock, event("cycles", (2,), {3: 1}), header={14: 1, 15: SECOND})
    for second in (1, 2):
        time, anywhere = second * SECOND, deltas(-1, -1) + blob(b"")
        reading = varints(time, second == 2, 0) + anywhere + varints(time, time, time)
        file.add(
            evp.COUNTS, reading + varints(1) + anywhere + varints(300 * second, time, time // 2)
        )
    return file.end_run().end([(0, 0), (0, 0)])


def from_a_later_version():
    """An unknown block, tag, section and column wherever one may stand."""
    news = {1000: "news"}
    file = File(event("cycles", more=news, size=256), header=news)
    file.events += fields(news)
    file.add(200, b"news").define(evp.program("main", "work") + section(99, 1, 2**40, b"news"))
    file.define(varints(0) + section(evp.NODES, 8, 1, b"\0", references(2), *[b"news"] * 4))
    return file.sample([7, 8], more=news).end_run().add(65535, b"").end(more=news)


def files():
    sound = three_seconds()
    return {
        "sound": sound,
        "every-definition": every_definition(),
        "every-field": every_field(),
        "counts": counts(),
        "unknown-ignorable": from_a_later_version(),
        "unknown-required": File().add(200, b"news", required=True).end(),
        "newer-version": File(version=2).end(),
        "truncated": bytes(sound)[: sound.offset(6) + 60],
        "damaged-start": flipped(sound, 8, 1),
        "damaged-event-table": flipped(sound, sound.offset(1) + 60),
        "damaged-block-header": flipped(sound, sound.offset(4) + 13),
        "damaged-samples": flipped(sound, sound.offset(4) + 60),
        "damaged-definitions": flipped(sound, sound.offset(5) + 60),
    }


if __name__ == "__main__":
    for name, contents in files().items():
        if not (path := HERE / f"{name}.evp").exists():
            path.write_bytes(bytes(contents))
