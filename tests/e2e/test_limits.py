"""Small files that ask for much, and paths that would block. See docs/limits.md."""

import json
import os
import struct

import pytest

import evp_writer as evp
import perf_data_writer as perf
from evp_writer import FIRST_NODE, File, deltas, fields, references, section, varints, zstandard
from harness import EVPROF, run

MIB = 1 << 20
MEMORY_CAP, CPU_SECONDS_CAP, SMALL = 256 * MIB, 5, 64 << 10
W = perf.Writer()


def capped(data, *argv, status):
    """Runs a command on a small file. Past a cap it is killed, which no status here allows."""
    assert len(bytes(data)) < SMALL
    with open("input", "wb") as file:
        file.write(bytes(data))
    limits, settings = [f"--as={MEMORY_CAP}", f"--cpu={CPU_SECONDS_CAP}"], {}
    if b"__asan_init" in EVPROF.read_bytes():
        limits = [f"--cpu={20 * CPU_SECONDS_CAP}"]
        settings = {
            "ASAN_OPTIONS": f"quarantine_size_mb=8:hard_rss_limit_mb={4 * MEMORY_CAP // MIB}"
        }
    done = run("prlimit", *limits, EVPROF, *argv, "input", status=status, env=os.environ | settings)
    assert "out of memory" not in done.stderr
    return done


def many(kind, payload, count):
    file = File().define(evp.program("main"))
    for _ in range(count):
        file.add(kind, payload)
    return file.end()


def far_run():
    file = File()
    file.run = 2**31
    return file.end_run().end()


REFUSED = {
    "block": (lambda: File().add(evp.PACKED, b"", size=2**32 - 1), "limit of 16 MiB"),
    "stored": (lambda: File().add(evp.PACKED, b"", stored_size=2**32 - 1), "limit of 16 MiB"),
    "run": (far_run, "impossible run number"),
    "definitions": (lambda: File().define(bytes(16 * MIB)).end(), "64 times its own size"),
    "records": (lambda: many(evp.VERBATIM, W.record(5) * 2 * MIB, 20), "times its own size"),
    "samples": (lambda: many(evp.PACKED, evp.packed([6] * 65536, 1), 300), "times its own size"),
    "padding": (lambda: many(evp.PADDING, bytes(16 * MIB), 50), "times its own size"),
    "events": (lambda: File(*[b""] * 16385).end(), "no sound event table"),
    "ids": (lambda: File(fields({65: deltas(0) * (MIB + 1)})).end(), "no sound event table"),
}


@pytest.mark.parametrize("claim", REFUSED)
def test_an_evp_file_past_a_limit_is_refused(claim):
    make, words = REFUSED[claim]
    assert words in capped(make(), "report", status=1).stderr


def chain(depth, leaves=0):
    """Nodes that each call the next, then leaves under the last."""
    count, last = depth + leaves, FIRST_NODE + depth
    parents = bytes(depth) + evp.links(last) * leaves
    return varints(0) + section(evp.NODES, FIRST_NODE + 1, count, parents, references(1) * count)


def definitions(kind, first, count, *columns):
    return evp.DEFINITIONS, varints(0) + section(kind, first, count, *columns)


DAMAGED = {
    "sample count": (evp.PACKED, varints(0, 2**60)),
    "column size": (evp.PACKED, varints(0, 1, 3, 2**60)),
    "words": (
        evp.PACKED,
        evp.packed([6], 1, more={1: evp.context(recorded=perf.READ), 19: varints(2**40)}),
    ),
    "lane": (evp.PACKED, evp.packed([6], 1, more={1: deltas(*[1] * 7, 2**31, 0) + b"\0"})),
    "column count": (evp.DEFINITIONS, varints(0, evp.STRINGS, 9, 1, 2**60)),
    "string": definitions(evp.STRINGS, 9, 1, b"x" * (65536 + 1) + b"\0"),
    "depth": (evp.DEFINITIONS, chain(32768)),
    "inlining": definitions(evp.LOCATIONS, 1, 513, bytes(513), *[references(1) * 513] * 3),
    "counts": (evp.COUNTS, varints(0, 0) + bytes(7) * (MIB + 1)),
    "arguments": (evp.HEADER, fields({3: ""}) * (MIB + 1)),
    **{f"entries of kind {kind}": definitions(kind, 9, 2**31) for kind in range(1, 11)},
}


@pytest.mark.parametrize("claim", DAMAGED)
def test_a_payload_past_a_limit_costs_only_itself(claim):
    file = File().define(evp.program("main")).sample([FIRST_NODE] * 5)
    file.add(*DAMAGED[claim]).add(evp.END, b"")
    verdict = json.loads(capped(file, "verify", "--format", "json", status=3).stdout)
    assert verdict["samples"] == 5
    assert [damage["offset"] for damage in verdict["damage"]] == [file.offset(4)]


@pytest.mark.parametrize("command", [["verify"], ["report"], ["report", "--focus", "main"]])
def test_many_stacks_of_the_greatest_depth_are_not_each_walked(command):
    depth, leaves = 32766, 65536
    file = File().define(evp.program("main")).define(chain(depth, leaves))
    rising = varints(2 * (FIRST_NODE + depth) + 1) + b"\1" * (leaves - 1)
    file.sample([0] * leaves, more={3: rising}).end()
    assert "65,536 samples" in capped(file, *command, status=0).stdout


def compressed(records):
    data = zstandard.ZstdCompressor(level=3).compress(b"".join(records))
    return W.pipe([W.attr()], [W.record(81, data)])


def patched(offset, value):
    data = bytearray(W.file([W.attr()], [W.sample(7, 1, 0x10)]))
    struct.pack_into("<Q", data, offset, value)
    return data


def with_feature(number, payload):
    return W.file([W.attr()], [W.sample(7, 1, 0x10)], {number: payload})


HUGE = 2**32 - 1
PERF_DATA = {
    "attr size": (lambda: patched(16, 2**40), 1),
    "attr table": (lambda: patched(32, 144 * 2**40), 1),
    "ids": (lambda: patched(104 + 8 + 128 + 8, 2**40), 1),
    "data": (lambda: patched(48, 2**60), 3),
    "arguments": (lambda: with_feature(11, W.pack("I", HUGE)), 0),
    "event descriptions": (lambda: with_feature(12, W.pack("II", HUGE, HUGE)), 0),
    "cpus": (lambda: with_feature(7, W.pack("II", HUGE, HUGE)), 0),
    "nodes": (lambda: with_feature(14, W.pack("I", HUGE)), 0),
    "aux data": (lambda: W.pipe([W.attr()], [W.record(71, W.words(2**60, 0, 0, 0, 0))]), 3),
    "tracing data": (lambda: W.pipe([W.attr()], [W.record(66, W.pack("II", HUGE, 0))]), 3),
    "threads": (lambda: W.pipe([W.attr()], [W.record(73, W.words(2**60))]), 0),
    "samples": (lambda: compressed([W.sample(7, 1, 0x10) * 2 * MIB]), 3),
    "attrs": (lambda: compressed([W.record(64, W.attr() + W.words(1)) * 200_000]), 0),
    "long paths": (
        lambda: compressed(W.mmap(7, 0, 4096, f"/{n}" + "x" * 65000) for n in range(3000)),
        0,
    ),
    "inherited names": (
        lambda: compressed(
            [W.comm(1, "x" * 65000)]
            + [W.kernel_record(7, W.pack("4IQ", 1, 1, n, 1, 0), 1, 0) for n in range(2, 6000)]
        ),
        0,
    ),
}


@pytest.mark.parametrize("claim", PERF_DATA)
def test_a_perf_data_file_gets_no_more_than_it_holds(claim):
    make, status = PERF_DATA[claim]
    capped(make(), "report", status=status)
