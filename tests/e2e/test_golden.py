"""The golden files never change, and evprof and the Python reader get the same from them."""

import hashlib
import json
import re
import struct
import sys
from collections import Counter
from pathlib import Path

import pytest

import evp_writer  # noqa: F401 (skips this file if the reader's modules are missing)
from harness import ROOT, evprof, info, record, run
from heaps import by_site
from naming import bare

sys.path.append(str(ROOT / "tools"))
import evp_reader  # noqa: E402

GOLDEN = ROOT / "tests" / "golden"
EXPECTED = json.loads((GOLDEN / "expected.json").read_text())
READABLE = [name for name in EXPECTED if "state" in EXPECTED[name]]
PACKED = [name for name in READABLE if "stacks" in EXPECTED[name]]


def golden(name):
    return GOLDEN / f"{name}.evp"


def status_of(name):
    return 0 if EXPECTED[name]["state"] == "complete" else 3


def second_reading(path):
    return evp_reader.read(Path(path).read_bytes())


def samples_of(reading):
    return evp_reader.shown_samples(reading)


def rows_of(path, status=0):
    done = evprof("convert", "--format", "jsonl", "--interpreter-frames", path, status=status)
    lines = done.stdout.splitlines()
    return [json.loads(line) for line in lines]


def as_row(reading, sample):
    """What the second reader says that `convert --format jsonl` must give."""
    names = []
    for frame in sample["stack"]:
        names += [line["inlined"] for line in frame["lines"] if line["inlined"]] + [frame["symbol"]]
    if sample["stack_state"] in ("truncated", "broken"):
        names.append(f"[{sample['stack_state']}]")
    leaf = sample["stack"][0]
    place = leaf["lines"][0] if leaf["lines"] else {}
    return {
        "run": sample["run"] + 1,
        "event": reading["events"][sample["event"]]["name"],
        "comm": sample["comm"].encode(errors="surrogateescape").decode(errors="backslashreplace"),
        **{key: sample[key] for key in ("time", "period")},
        **{key: None if sample[key] == -1 else sample[key] for key in ("pid", "tid")},
        **{key: leaf[key] for key in ("dso", "symbol")},
        **{key: place.get(key) or None for key in ("file", "line")},
        **{key: hex(sample[key]) for key in ("ip", "addr") if sample.get(key)},
        "stack": names[::-1],
    }


def without_identity(row):
    """The second reader gives names as they are stored: with a compiler's suffix, and without what
    tells namesakes apart."""
    dso = re.sub(r"^\[JIT\].*", "[JIT]", row["dso"]).rpartition("/")[2]
    return {**row, "dso": dso, "symbol": bare(row["symbol"]), "stack": [*map(bare, row["stack"])]}


def assert_same_samples(path, status=0):
    reading, ours = second_reading(path), rows_of(path, status)
    theirs = [as_row(reading, sample) for sample in samples_of(reading)]
    assert len(ours) == len(theirs) > 0
    ours = [{key: row[key] for key in other} for row, other in zip(ours, theirs)]
    assert [*map(without_identity, ours)] == [*map(without_identity, theirs)]


def test_no_file_has_changed_or_lacks_an_expected_result():
    sums = [f"{hashlib.sha256(golden(n).read_bytes()).hexdigest()}  {n}.evp" for n in EXPECTED]
    assert sorted(sums) == sorted((GOLDEN / "SHA256SUMS").read_text().splitlines())
    assert {path.stem for path in GOLDEN.glob("*.evp")} == set(EXPECTED)


def test_every_block_type_is_there():
    blocks = [b for name in READABLE for b in evp_reader.read_blocks(golden(name).read_bytes())[0]]
    assert {block.type for block in blocks} == {*range(1, 11), 200, 65535}


@pytest.mark.parametrize("name", READABLE)
def test_both_readers_give_the_expected_state_and_description(name):
    ours, theirs = info(golden(name), status=status_of(name)), second_reading(golden(name))
    assert ours["state"] == theirs["state"] == EXPECTED[name]["state"]
    events = [sample["event"] for sample in samples_of(theirs)]
    counts = [events.count(index) for index in range(len(theirs["events"]))]
    assert [event["samples"] for event in ours["events"]] == counts == EXPECTED[name]["samples"]
    for key in ("name", "ids", "leader", "scale"):
        assert [event[key] for event in ours["events"]] == [e[key] for e in theirs["events"]]
    assert ours["command"] == [w.replace("\n", r"\x0a") for w in theirs["header"]["command"]]
    assert ours["host"]["name"] == theirs["header"]["host"] == "example"
    ends = [(each["exit_status"], each["wall_ns"]) for each in ours["runs"] if "wall_ns" in each]
    assert ends == [(each["status"], each["wall"]) for each in theirs["runs"]]


@pytest.mark.parametrize("name", PACKED)
def test_both_readers_give_the_expected_samples(name):
    folded = evprof("report", "--format", "folded", golden(name), status=status_of(name)).stdout
    assert sorted(folded.splitlines()) == sorted(EXPECTED[name]["stacks"])
    assert_same_samples(golden(name), status_of(name))


@pytest.mark.parametrize(
    "name", ["every-definition", "every-field", "recorded-packed", "recorded-heap", "counts"]
)
def test_converting_keeps_all_that_the_second_reader_sees(name):
    evprof("convert", golden(name), "-o", "copy.evp")
    before, after = second_reading(golden(name)), second_reading("copy.evp")
    for part in ("records", "readings", "runs", "attachments", "end"):
        assert after[part] == before[part]


def test_both_readers_give_the_expected_heap():
    reading = second_reading(golden("recorded-heap"))
    for name, expected in EXPECTED["recorded-heap"]["heap"].items():
        theirs = Counter()
        for sample in samples_of(reading):
            if reading["events"][sample["event"]]["name"] == name:
                theirs[sample["stack"][0]["symbol"]] += sample["period"]
        assert by_site(golden("recorded-heap"), name) == theirs == expected


def test_both_readers_find_each_optional_field():
    first, renaming, second, _ = second_reading(golden("every-field"))["records"]
    numbers = [name for column, name, *_ in evp_reader.OPTIONAL_FIELDS if column < 19]
    assert [second[name] for name in numbers] == [999 * column for column in range(11, 19)]
    assert (second["read"], second["regs_user"], second["regs_intr"]) == ([525], [1, 24], [])
    assert [branch["to"] for branch in first["branches"]] == [0x400204, 0x400104]
    assert b"renamed".hex() in renaming["body"]

    evprof("convert", golden("every-field"), "-o", "perf.data")
    # In the kernel's order: weight, data_src, transaction, the registers' ABI and values,
    # phys_addr, cgroup and the two page sizes.
    tail = struct.pack("<10Q", 12000, 13000, 14000, 2, 26, 27, 15000, 16000, 17000, 18000)
    assert tail in Path("perf.data").read_bytes()


def test_both_readers_give_the_same_verbatim_samples():
    keys = ("time", "pid", "tid", "cpu", "period")
    theirs = samples_of(second_reading(golden("recorded-raw")))
    assert [
        [row[key] for key in keys] + [row["ip"]] for row in rows_of(golden("recorded-raw"))
    ] == [[sample[key] for key in keys] + [hex(sample["ip"])] for sample in theirs]


def test_both_readers_give_the_same_counts():
    readings = second_reading(golden("counts"))["readings"]
    cycles = [reading["counts"][1] for reading in readings]
    assert [count["value"] * count["enabled"] // count["running"] for count in cycles] == [
        600,
        1200,
    ]
    lines = evprof("stat", "report", "-x,", golden("counts")).stderr.splitlines()
    assert [line.split(",")[1] for line in lines if ",cycles," in line] == ["600", "600"]

    faults = [
        r["counts"][0]["value"] for r in second_reading(golden("recorded-counts"))["readings"]
    ]
    lines = evprof("stat", "report", "-x,", golden("recorded-counts")).stderr.splitlines()
    assert len(faults) == 2 and abs(int(lines[0].split(",")[0]) - sum(faults) / 2) <= 0.5


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in READABLE])
def test_both_readers_refuse_what_a_later_version_requires(name):
    ours = evprof("report", golden(name), status=1)
    theirs = run(sys.executable, ROOT / "tools" / "evp_reader.py", golden(name), status=1)
    assert EXPECTED[name]["refusal"] in ours.stderr and "upgrade" in ours.stderr
    assert EXPECTED[name]["refusal"] in theirs.stderr
    assert ours.stdout == theirs.stdout == ""


def test_the_readers_agree_on_a_fresh_recording():
    assert_same_samples(record("-g", "-d", "-e", "page-faults/period=1/", "sh", "-c", "ls; ls"))


def test_labels_command_lines_waits_and_python_lines():
    def view(*argv):
        return json.loads(evprof("report", "--format", "json", *argv, golden("merged")).stdout)

    assert [each["labels"] for each in info(golden("merged"))["runs"]] == [{"commit": "4f2a"}, {}]
    assert view("--processes")["processes"][0]["argv"][:2] == ["/usr/bin/python3", "-Sc"]
    (wait,) = view("--waits", "--focus", "nap")["waits"]
    assert (wait["blocked_in"], round(wait["duration"], -8)) == ("clock_nanosleep", 200_000_000)
    rows = view("--sort", "symbol,srcline", "-S", "work")["events"][0]["rows"]
    assert rows[0]["srcline"] == "<string>:2"
