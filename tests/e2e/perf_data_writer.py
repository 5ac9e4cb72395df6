"""Builds perf.data files byte by byte, for what no perf on this machine would write."""

import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
RAW, BRANCH_STACK, IDENTIFIER = 1 << 10, 1 << 11, 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | PERIOD
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = (2**64 - n for n in (128, 512, 640))
# Bit-fields of an attr, as (first bit, width):
EXCLUDE_KERNEL, PRECISE_IP, SAMPLE_ID_ALL = (5, 1), (15, 2), (18, 1)


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def zstd_stream(*pieces):
    """One frame that never ends, as perf writes it, in uncompressed blocks: one for each piece."""
    blocks = [(len(piece) << 3).to_bytes(3, "little") + piece for piece in pieces]
    return [b"\x28\xb5\x2f\xfd\x00\x58" + blocks[0], *blocks[1:]]


class Writer:
    """Records are laid out for events with the USUAL fields first. order is "<" or ">"."""

    def __init__(self, order="<"):
        self.order = order

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def bit_fields(self, values):
        """A big-endian compiler fills a word from its top."""
        word = 0
        for (bit, width), value in values.items():
            word |= value << (bit if self.order == "<" else 64 - bit - width)
        return word

    def string(self, text):
        data = padded(text.encode() + b"\0", 64)
        return self.pack("I", len(data)) + data

    def strings(self, *texts):
        return self.pack("I", len(texts)) + b"".join(map(self.string, texts))

    def attr(self, kind=0, config=0, fields=USUAL, size=128, flags=None, read_format=0):
        word = self.bit_fields({SAMPLE_ID_ALL: 1, **(flags or {})})
        start = self.pack("II5Q", kind, size, config, 1000, fields, read_format, word)
        return start.ljust(size, b"\0")

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def kernel_record(self, kind, body, pid, time, misc=0):
        return self.record(kind, padded(body) + self.pack("IIQQ", pid, pid, time, 0), misc)

    def comm(self, pid, name, time=0):
        return self.kernel_record(3, self.pack("II", pid, pid) + name.encode() + b"\0", pid, time)

    def mmap(self, pid, start, length, path, time=0, offset=0, protection=5, inode=b""):
        body = self.pack("II3Q24sII", pid, pid, start, length, offset, inode, protection, 2)
        return self.kernel_record(10, body + path.encode() + b"\0", pid, time, USER)

    def kernel_mmap(self, start, length, path):
        body = self.pack("iI3Q", -1, 0, start, length, start) + path.encode() + b"\0"
        return self.kernel_record(1, body, 0, 0, KERNEL)

    def sample(self, pid, time, ip, period=1, event=1, rest=b"", misc=USER):
        return self.record(9, self.pack("QQIIQQ", event, ip, pid, pid, time, period) + rest, misc)

    def build_id(self, path, build_id, misc=USER | 1 << 15):
        body = self.pack("i20sB3x", -1, build_id, len(build_id))
        return self.record(67, body + padded(path.encode() + b"\0", 64), misc)

    def magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def pipe(self, attrs, records, features=None):
        """Event n has the ID n + 1."""
        start = [self.record(64, attr + self.words(n + 1)) for n, attr in enumerate(attrs)]
        start += [self.record(80, self.words(n) + data) for n, data in (features or {}).items()]
        return self.magic() + self.words(16) + b"".join(start + records)

    def file(self, attrs, records, features=None, long_bits=64):
        features = dict(sorted((features or {}).items()))
        ids = self.words(*range(1, len(attrs) + 1))
        table = b"".join(attr + self.words(104 + 8 * n, 8) for n, attr in enumerate(attrs))
        data = b"".join(records)
        data_offset = 104 + len(ids) + len(table)
        bits = sum(1 << feature for feature in features)
        longs = [bits >> n & (1 << long_bits) - 1 for n in range(0, 256, long_bits)]
        header = self.words(104, len(attrs[0]) + 16, 104 + len(ids), len(table))
        header += self.words(data_offset, len(data), 0, 0)
        header += self.pack("4Q" if long_bits == 64 else "8I", *longs)
        offset, sections = data_offset + len(data) + 16 * len(features), b""
        for payload in features.values():
            sections += self.words(offset, len(payload))
            offset += len(payload)
        return self.magic() + header + ids + table + data + sections + b"".join(features.values())
