"""Filters and sort keys, on a recording whose every sample is known."""

import sys
from pathlib import Path

import pytest

import perf_data_writer as perf
from harness import EVPROF, evprof, report, run, samples_by
from recording import with_tracefs

WEIGHT, DATA_SRC, CGROUP = 1 << 14, 1 << 15, 1 << 21
SECOND = 10**9
START = 5000 * SECOND
L1_HIT, REMOTE_RAM_HIT, L3_MISS_BY_NUMBER = 0x0A << 5, 0x102 << 5, 0x04 << 5 | 3 << 33
SOURCES = [L1_HIT] * 6 + [REMOTE_RAM_HIT] * 3 + [L3_MISS_BY_NUMBER]
MISPREDICTED, PREDICTED = 1, 2


@pytest.fixture
def known():
    """Sample n is taken n seconds in: the first six in pid 1 and one.so, the others in pid 2."""
    w = perf.Writer()
    fields = perf.USUAL | perf.ADDR | perf.CPU | perf.BRANCH_STACK | WEIGHT | DATA_SRC | CGROUP
    records = []

    def add(kind, body, pid, misc=0):
        records.append(w.record(kind, perf.padded(body) + w.pack("IIQQQ", pid, pid, 0, 0, 0), misc))

    for pid, name in ((1, b"first"), (2, b"second")):
        add(3, w.pack("II", pid, pid) + name + b"\0", pid)
        add(19, w.words(pid) + b"/jobs/" + name + b"\0", pid)
        for start, path in ((0x1000, b"/none/one.so\0"), (0x2000, b"/none/two.so\0")):
            add(1, w.pack("II3Q", pid, pid, start, 0x1000, 0) + path, pid, perf.USER)
    for n in range(10):
        pid = 1 if n < 6 else 2
        head = w.pack("QQII", 1, 0x1000 * pid, pid, pid)
        middle = w.words(START + n * SECOND, 0x7000 + 16 * n, n % 3, 1)
        branches = w.words(2, 0x1010, 0x2010, PREDICTED if n else MISPREDICTED, 0x2020, 0x2030, 2)
        tail = w.words(40 if n < 9 else 900, SOURCES[n], pid)
        records.append(w.record(9, head + middle + branches + tail, perf.USER))
    Path("known.data").write_bytes(w.file([w.attr(fields=fields)], records))
    return "known.data"


@pytest.mark.parametrize("converted", [False, True])
def test_sort_keys(known, converted):
    if converted:
        evprof("convert", known, "-o", known := "known.evp")
    assert samples_by("cpu", known) == {0: 4, 1: 3, 2: 3}
    assert samples_by("cgroup", known) == {"/jobs/first": 6, "/jobs/second": 4}
    assert samples_by("dcacheline", known) == {"0x7000": 4, "0x7040": 4, "0x7080": 2}
    assert list(samples_by("daddr", known)) == [hex(0x7000 + 16 * n) for n in range(10)]
    assert samples_by("weight", known) == {40: 9, 900: 1}
    assert samples_by("mem", known) == {"L1 hit": 6, "remote RAM hit": 3, "L3 miss": 1}
    buckets = samples_by("time", known, "--time-quantum", "4s")
    assert list(buckets.items()) == [(0, 4), (4, 4), (8, 2)]
    rows = report(known, "--sort", "dso_from,dso_to,mispredict")[0]["rows"]
    assert [(r["dso_from"], r["dso_to"], r["mispredict"], r["samples"]) for r in rows] == [
        ("two.so", "two.so", "no", 10),
        ("one.so", "two.so", "no", 9),
        ("one.so", "two.so", "yes", 1),
    ]
    assert "20 branches, of 10 samples" in evprof("report", "-b", known).stdout
    assert "record them with --phys-data" in evprof("report", "-s", "phys_daddr", known).stderr


@pytest.mark.parametrize(
    "argv, kept",
    [
        (["--comms", " second , nobody"], [6, 7, 8, 9]),
        (["--pid", "1", "--cpu", "1-2"], [1, 2, 4, 5]),
        (["--tid", "2,7"], [6, 7, 8, 9]),
        (["--dsos", "one.so", "-C", "0"], [0, 3]),
        (["--dsos", "/none/two.so"], [6, 7, 8, 9]),
        (["--event", "CYCLES"], list(range(10))),
        (["--time", "5001,5003.000000000"], [1, 2, 3]),
        (["--time", "5008.5,"], [9]),
        (["--time", ",5000.5 5008, 5009"], [0, 8, 9]),
        (["--time", "+1s,+3000ms"], [1, 2]),
        (["--time", "0%-50%"], [0, 1, 2, 3, 4]),
        (["--time", "25%/1, 25%/4"], [0, 1, 2, 7, 8, 9]),
        (["--focus", r"two\.so"], [6, 7, 8, 9]),
        (["--ignore", "two", "--ignore", "three"], [0, 1, 2, 3, 4, 5]),
    ],
)
def test_filters(known, argv, kept):
    assert list(samples_by("daddr", known, *argv)) == [hex(0x7000 + 16 * n) for n in kept]


@pytest.mark.parametrize(
    "argv, status, message",
    [
        (["--comms", "third"], 0, "matches --comms; 'evprof report --sort comm'"),
        (["--event", "faults"], 0, "matches --event; it has samples of cycles"),
        (["--time", "1,2"], 0, "they lie from 5000.000000 to 5009.000000"),
        (["--ignore", "."], 0, "is left by --ignore"),
        (["--pid", "1", "--comms", "second"], 0, "matches all the filters at once"),
        (["--time", "3,2"], 2, "ends before it starts"),
        (["--time", "soon"], 2, "not a range of time"),
        (["--focus", "("], 2, "not a regular expression"),
        (["--pid", "init"], 2, "--pid"),
    ],
)
def test_a_filter_that_cannot_match_says_why(known, argv, status, message):
    assert message in evprof("report", *argv, known, status=status).stderr


def test_focus_sees_callers_and_inlined_calls(three_to_one):
    assert samples_by("symbol", three_to_one, "--focus", "^middle$")["work"] == 300
    assert samples_by("symbol", three_to_one, "--ignore", "heavy")["work"] == 100
    assert "chosen from" in evprof("report", "--focus", "light", three_to_one).stdout


def test_a_tracepoints_field_is_a_sort_key():
    writes = "import os; [os.write(fd, bytes(n)) for fd, n in [(2, 7)] * 30 + [(2, 9)] * 10]"
    recorder = [EVPROF, "record", "-e", "syscalls:sys_enter_write", "--", sys.executable, "-c"]
    run(*with_tracefs(), *recorder, writes)
    assert {int(n, 0): k for n, k in samples_by("count", "evprof.evp").items()} == {7: 30, 9: 10}
