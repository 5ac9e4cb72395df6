"""The first inputs of each fuzz target, made from our own files. Each target's source says what
its input is."""

import gzip
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tools"), str(ROOT / "tests" / "e2e")]
import evp_reader  # noqa: E402
import perf_data_writer as perf  # noqa: E402

COMMANDS = (Path(__file__).parent / "commands.c").read_text().count("\t{ ")


def for_each_command(files):
    return [bytes([choice]) + data for data in files for choice in range(COMMANDS)]


def blocks_of(recordings):
    for data in recordings:
        try:
            blocks, state = evp_reader.read_blocks(data)
        except evp_reader.Refused:
            continue
        if state == "complete":
            yield blocks


def evp(recordings):
    bare = [
        b"".join(evp_reader.SYNC + bytes([b.type % 256, b.run]) + b.payload for b in blocks)
        for blocks in blocks_of(recordings)
    ]
    whole = [b"\0" + data for data in recordings if data.startswith(evp_reader.MAGIC)]
    return for_each_command(bare) + whole


def constructed_perf_data(order):
    w = perf.Writer(order)
    attrs = [w.attr(), w.attr(1, 2, perf.USUAL | perf.CALLCHAIN | perf.RAW | perf.BRANCH_STACK)]
    rest = w.words(3, perf.CONTEXT_USER, 0x1010, 0x1020) + w.pack("II", 4, 0) + w.words(1, 1, 2, 3)
    records = [
        w.comm(7, "main"),
        w.mmap(7, 0x1000, 0x1000, "/opt/demo/sieve"),
        w.kernel_mmap(2**63, 0x1000, "[kernel.kallsyms]_text"),
        w.sample(7, 10, 0x1010),
        w.record(68),
        w.sample(7, 20, 0x1010, event=2, rest=rest),
    ]
    features = {
        2: w.build_id("/opt/demo/sieve", bytes(range(20))),
        3: w.string("example"),
        6: w.string("x86_64"),
        7: w.pack("II", 2, 2),
        11: w.strings("perf", "record", "--", "sieve"),
        13: w.strings("0-1") + w.strings("0", "1") + w.pack("4I", 0, 0, 1, 0),
    }
    compressed = [w.record(81, piece) for piece in perf.zstd_stream(*records)]
    for body in (records, compressed):
        yield w.file(attrs, body, features)
        yield w.pipe(attrs, body, features)


def perf_data(recordings):
    files = [*constructed_perf_data("<"), *constructed_perf_data(">")]
    files += [data for data in recordings if data.startswith(b"PERFILE2")]
    return for_each_command(files[:1] + files[8:]) + [b"\0" + data for data in files]


def sample(recordings):
    every_field = (1 << 24) - 1
    record = struct.pack("<IHH", 9, 2, 520) + struct.pack("<Q", 1) * 64
    inputs = [struct.pack("<6Q", every_field >> n, 31, 1 << 17, 3, 3, 1) + record for n in range(9)]
    for blocks in blocks_of(recordings):
        table = next(b.payload for b in blocks if b.type == evp_reader.Type.EVENTS)
        attr = evp_reader.Fields(evp_reader.Fields(table).all[64][0]).blob(64).ljust(104, b"\0")
        layout = attr[24:40] + attr[72:88] + attr[96:104] + struct.pack("<Q", 1)
        inputs += [layout + b.payload[:4096] for b in blocks if b.type == evp_reader.Type.VERBATIM]
    return inputs


def command_line(recordings):
    return [
        b"TOKEN=$HOME app --password 'a b' -Dkey=\\ c postgres://me:p@ss@db:1/?sig=d&e",
        b"""sh -c "curl -H 'Cookie: a' -d '{\\"secret\\": 1}'" """,
    ]


def event_syntax(recordings):
    lines = """cycles:ppu,instructions:k
        name{cpu-clock,faults/period=1,call-graph=dwarf,stack-size=8192/}:S
        {cycles,cpu_core/mem-loads,ldlat=30/P}:W,duration_time
        cpu_atom/event=0x3c,umask=1,name='a,b',freq=99/u
        uncore_imc/reads/,uncore_imc_0/event=4/,r1a8:uH
        L1-dcache-load-misses,dTLB-stores:D,cpu_core/LLC-loads,percore/
        mem:0x1000/8:rw:u,mem:4096:x
        sched:sched_switch,sched:*/max-stack=3,no-inherit,time=0/
        cycles/config=1,config1=2,branch_type=any,overwrite/"""
    return [line.strip().encode() for line in lines.splitlines()]


def unwind(recordings):
    x86_64 = [
        (b"\x41\x0e\x10\x86\x02\x43\x0d\x06", b"\x55\x48\x89\xe5\xe8\0\0\0\0\x5d\xc3"),
        (b"\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22\x10\x06\x02\x77\x10", b""),
        (b"", b"\x53\x48\x83\xec\x10\xff\xd0\x48\x83\xc4\x10\x5b\xc3"),
        (b"", b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
    ]
    aarch64 = [
        (b"\x44\x2d\x0e\x10\x9d\x02\x9e\x01", b""),
        (b"", struct.pack("<5I", 0xA9BF7BFD, 0x910003FD, 0x94000000, 0xA8C17BFD, 0xD65F03C0)),
        (b"", struct.pack("<2I", 0xD2801168, 0xD4000001)),
        (b"\x07\x1e", b""),
    ]
    for flags, functions in enumerate([x86_64, aarch64]):
        start = bytes([flags])
        start += b"".join(bytes([0, len(cfi), *cfi, len(code), *code]) for cfi, code in functions)
        stack = b"".join(bytes([2, 2 * n + 2, 1, 64 * (n % 4) + 8]) for n in range(8))
        for pc in range(0, 256, 32):
            yield start + bytes(
                [1, pc + 4 * (pc % 64 == 0)]
            ) + b"\2\2" * 32 + b"\1\x09\0\0\0" + stack


def imports(recordings):
    folded = b"\xef\xbb\xbfapp;[broken];main;parse 3\r\n\n# note\nmain;a b 4"
    spy = b"<module> (a.py:4);<lambda> (b/a.py:3) 7 0.5\n 5 -1e3\nread_[k] 1 2"
    maps = b"@ns[\n    read+7\n    0x4010\n, \n    asm_exc+1\n, app]: 12\n"
    return for_each_command([folded, gzip.compress(folded), spy, maps, small_pprof()])


def perf_script(recordings):
    stacks = (
        b"# hostname : a\nmy app  42/43 [001]  1.000250:     250000 cpu-clock:pppH: \n"
        b"\tffffffff81000010 read+0x10 ([kernel.kallsyms])\n\t1185 mix+0x1c\n"
        b"  w.cc:4 (inlined)\n"
        b"\t1185 f(int)+0x1c (/w (deleted))\n  w[1185]\n"
        b"\t7f10 JS:*f /a.js:1:2 (/tmp/perf-7.map)\n\n"
    )
    flat = b"   app  42  2.5: sched:sched_switch: prev_comm=a      4010 [unknown] ([unknown])\n"
    return for_each_command([stacks, stacks + flat, b"app 42 \n\t1185 main\n"])


def small_pprof():
    def field(number, value):
        if isinstance(value, int):
            return bytes([number << 3, value])
        return bytes([number << 3 | 2, len(value)]) + value

    def message(number, *fields):
        return field(number, b"".join(field(*each) for each in fields))

    strings = [b"", b"samples", b"cpu", b"nanoseconds", b"main", b"a.c", b"/bin/app", b"ab12"]
    label = field(1, 4) + field(2, 5)
    lines = [(4, field(1, 1) + field(2, number)) for number in (7, 9)]
    parts = [
        message(1, (1, 1)) + message(1, (1, 2), (2, 3)),
        message(2, (1, b"\1\2\1"), (2, b"\2\x14"), (3, label)),
        message(3, (1, 1), (5, 6), (6, 7)),
        message(4, (1, 1), (2, 1), (3, 64), *lines) + message(4, (1, 2), (2, 1), (3, 80)),
        message(5, (1, 1), (2, 4), (4, 5)),
    ]
    return b"".join(parts + [field(6, text) for text in strings])


def perf_map(recordings):
    return [
        b"\3" + b"1000 40 first\n0x1020 0x10000 a longer name\r\n\n7f0000001000 8 _Z1fv\n1000 4"
    ]


def runtimes(recordings):
    names = [b"JS:*f /a b/c.js:3:15", b"void a.B$1/0x7f.run(int)", b"void [A] N.C::M(int32)[Tier]"]
    return [*names, b"\2" + b"".join(n.to_bytes(8, "little") for n in range(512, 4096, 8))]


def heap_ring(recordings):
    w = perf.Writer("<")
    maps = b"1000-9000 r-xp 00000000 08:01 7 /program\n".ljust(48)
    code = w.pack("6IQ", 12, 1, 1, 1, 4, 2, 2) + b"f".ljust(8) + b"a\0b\0".ljust(8) + bytes(8)
    sample = w.pack("4I8Q", 4096, 16, 1, 0, 0, 0, 0x7000, 0x2000, 0, 0, 0, 0) + bytes(16)
    sample += w.pack("QQiI", 0x40, 0x7008, 2, 1)
    messages = [  # Kind, address, value and body.
        (0, 1, 1, b""),
        (6, 0, len(maps), maps),
        (7, 0x40, 0, code),
        (1, 0x100, 24, sample),
        (2, 0x10000, 0x4000, sample),
        (5, 0x100, 0x202, b""),
        (4, 0x11000, 0x1000, b""),
        (3, 0x202, 0, b""),
    ]
    yield b"".join(
        w.pack("BH4I4Q", n % 3, 48 + len(body), 48 + len(body), kind, 7, 7, n, 5, address, value)
        + body
        for n, (kind, address, value, body) in enumerate(messages)
    )


def jitdump(recordings):
    for w in map(perf.Writer, "<>"):
        header = w.pack("6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 1, 0)
        load = w.pack("II4Q", 7, 7, 0x1000, 0x1000, 2, 1) + b"first\0\x90\xc3"
        move = w.pack("II5Q", 7, 7, 0x2000, 0x1000, 0x2000, 2, 1)
        lines = w.pack("3QII", 0x1000, 1, 0x1000, 7, 0) + b"a.js\0"
        records = enumerate([(0, load), (1, move), (2, lines), (0, load), (3, b"")], 10)
        yield b"\3" + header + b"".join(
            w.pack("IIQ", kind, 16 + len(body), time) + body for time, (kind, body) in records
        )


def frame_table(recordings):
    w = perf.Writer("<")
    program = bytes([0x41, 0x0E, 16, 0x86, 2, 0x0A, 0x60, 0x0F, 2, 0x77, 8, 0x60, 0x0B])
    common = bytes([1, 0x78, 16, 0x0C, 7, 8, 0x90, 1])
    eh_cie = w.pack("I", 0) + b"\1zR\0" + common[:3] + b"\1\3" + common[3:]
    eh_frame = [eh_cie, w.pack("III", len(eh_cie) + 8, 1, 200) + b"\0" + program]
    debug_frame = [b"\xff" * 4 + b"\4\0\x08\0" + common, w.pack("IQQ", 0, 1, 200) + program]
    for start, entries in (
        (b"\0\0", eh_frame),
        (b"\4\x08" + w.pack("II", 1, len(eh_cie) + 4), eh_frame),
        (b"\2\0", debug_frame),
    ):
        yield start + b"".join(w.pack("I", len(entry)) + entry for entry in entries)


def line_table(recordings):
    opcodes = bytes([1, 1, 1, 0xFB, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
    lists = {
        4: b"src\0\0a.c\0\1\0\0\0",
        5: b"\1\1\x08\1/src\0" + b"\3\1\x1f\2\x0b\5\x1e\1" + bytes(21),
    }
    for big_endian, w in enumerate(map(perf.Writer, "<>")):
        program = b"\0\x09\2" + w.pack("Q", 0x1000) + b"\3\x7f\1\x4b\x08\4\1\2\4\0\1\1"
        for version, files in lists.items():
            header = w.pack("I", len(opcodes + files)) + opcodes + files
            unit = w.pack("H", version) + b"\x08\0" * (version == 5) + header + program
            yield bytes([big_endian]) + w.pack("I", len(unit)) + unit


def demangle(recordings):
    yield from (b"_ZNH5Wheel4spinERS_", b"_Z3sumITkSt8integraliET_S0_", b"__parts_MOD_hot")
    yield from (b"_ZN2ns3sumIiQsr3stdE8integralIT_EEES1_S1_", b"_QMpartsFouterPhot")
    yield from (b"camlList__$2b_48", b"_ZN1a28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE")


def go_sections():
    """Assembly for Go's table of one function with an inlined call, and for its moduledata."""
    return """
        .section .gopclntab, "a"
        t: .long 0xfffffff1; .byte 0, 0, 1, 8; .quad 1, 1, 4096, n - t, u - t, f - t, p - t, i - t
        n: .asciz "main.f"; .asciz "main.g"; u: .long 0; f: .asciz "a.go"
        p: .byte 0, 2, 32, 0,  0, 8, 2, 24, 0
        i: .long 0, 12, 32,  0, 0, 0, 0, 1, 1, 1, 3, 0, 7
        .byte 0, 0, 0, 4; .long 0, 0, 4, 0, 0, 0, 0
        d: .long 0, 7, 2, 9
        .section .go.module, "a"
        .quad 0x8000; .fill 19, 8; .quad 4096, 4128, 4096; .fill 17, 8; .quad 0x8000 + d - t
    """


def elf(recordings):
    source = "int g(void); static int s(void) { return g(); } int f(void) { return s(); }"
    link = ["gcc", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16", "-o"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "seed")
        for language, text, flag in (
            ("c", source, "--hash-style=gnu"),
            ("c", source, "--hash-style=sysv"),
            ("assembler", go_sections(), "--section-start=.gopclntab=0x8000"),
        ):
            command = [*link, str(path), f"-Wl,{flag}", "-x", language, "-"]
            subprocess.run(command, input=text.encode(), check=True)
            data = path.read_bytes()
            yield from (data, data[:0x28] + bytes(8) + data[0x30:0x3C] + bytes(4) + data[0x40:])
