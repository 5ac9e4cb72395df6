"""Writes pprof files, as other profilers do."""

import gzip
from pathlib import Path


def varint(n):
    n &= 2**64 - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_pprof(path, types, samples, period=None, texts=None):
    """`types` is "cpu/nanoseconds ...", and `period` ("space/bytes", 4096). A sample is a function,
    its values, and maybe {key: text or (number, unit)}. A function may be (name, file, line).
    `texts` has the profile's other strings, by field."""
    strings = {"": 0}

    def string(number, text):
        return field(number, strings.setdefault(text, len(strings)))

    def value_type(text):
        name, unit = text.split("/")
        return string(1, name) + string(2, unit)

    def label(key, value):
        rest = (
            string(2, value) if isinstance(value, str) else field(3, value[0]) + string(4, value[1])
        )
        return field(3, string(1, key) + rest)

    out = b"".join(field(1, value_type(text)) for text in types.split())
    for n, (function, values, *labels) in enumerate(samples, 1):
        name, file, line = (function, "", 0) if isinstance(function, str) else function
        tags = b"".join(label(*each) for each in dict(*labels).items())
        out += field(2, field(1, n) + b"".join(field(2, value) for value in values) + tags)
        out += field(4, field(1, n) + field(4, field(1, n) + field(2, line)))
        out += field(5, field(1, n) + string(2, name) + string(4, file) + field(5, line))
    out += b"".join(string(number, text) for number, text in (texts or {}).items())
    if period:
        out += field(11, value_type(period[0])) + field(12, period[1])
    Path(path).write_bytes(gzip.compress(out + b"".join(field(6, s.encode()) for s in strings)))
    return path
