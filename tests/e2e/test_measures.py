"""Every view and export takes unit, sign and weight from the event's measure."""

import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evp_writer as ew
from harness import ROOT, evprof, info, report, run

MIB = 2**20
MS = 10**6
MAIN, FILL, FREE = range(ew.FIRST_NODE, ew.FIRST_NODE + 3)
CLOCK = {"kind": 1, "config": 0}


def sums(measure, *rows):
    """A file with one sum for each (node, samples, value)."""
    file = ew.File(ew.event("heap", more={66: ew.fields(measure)}))
    file.define(ew.program("main", "fill", "free"))
    for node, samples, value in rows:
        file.add(ew.SUMS, ew.packed([node], ew.SECOND, value, more={29: ew.varints(samples)}), True)
    totals = sum(row[1] for row in rows), sum(row[2] for row in rows) % 2**64
    Path("sums.evp").write_bytes(bytes(file.end_run().end([totals])))
    return "sums.evp"


@pytest.fixture
def heap():
    """Bytes, a change of level, unknown precision and unknown losses."""
    return sums({1: 2, 2: 2, 3: 2, 5: 1}, (FILL, 1, 16 * MIB), (FREE, 1, -48 * MIB))


def text(*argv):
    return evprof(*argv).stdout


def test_text_shows_bytes_and_signed_shares(heap):
    shown = text("report", "--sort", "symbol", "--show-total-period", "-g", heap)
    assert "heap: -32.0 MiB\nlosses unknown; stacks may be cut" in shown
    rows = [line.split() for line in shown.splitlines() if line.endswith(("fill", "free"))]
    assert rows == [
        ["-75.00%", "-75.00%", "-48.0", "MiB", "free"],
        ["25.00%", "25.00%", "16.0", "MiB", "fill"],
    ]
    assert "-75.00% main" in shown
    assert "| -48.0 MiB |" in text("report", "--format", "markdown", "--show-total-period", heap)
    assert f",{-48 * MIB}," in text("report", "-t", ",", "--show-total-period", heap)


def test_a_limit_goes_by_size(heap):
    (event,) = report(heap, "--sort", "symbol", "--percent-limit", 50)
    assert [(row["symbol"], row["period"]) for row in event["rows"]] == [("free", -48 * MIB)]


def test_json_has_the_measure_and_no_invented_losses(heap):
    for event in report(heap)[0], info(heap)["events"][0]:
        facts = [event[key] for key in ("unit", "kind", "precision", "lost", "period")]
        assert facts == ["bytes", "change", "unknown", None, -32 * MIB]
    done = evprof("verify", "--max-lost", "1%", heap, status=4)
    assert "FAIL  lost samples: an unknown share" in done.stdout


def test_a_conversion_keeps_measure_sums_and_signs(heap):
    evprof("convert", heap, "-o", "copy.evp")
    assert report("copy.evp") == report(heap)
    evprof("convert", heap, "copy.evp", "-o", "both.evp")
    assert report("both.evp") == report(heap, heap)


def test_exports_have_the_unit_and_the_sign(heap):
    def export(name):
        return text("convert", heap, "--format", name)

    assert export("folded") == f"app;main;fill {16 * MIB}\napp;main;free {-48 * MIB}\n"
    for name in "jsonl", "stacks":
        rows = [json.loads(line) for line in export(name).splitlines()]
        assert [(row["unit"], row["period"]) for row in rows] == [
            ("bytes", 16 * MIB),
            ("bytes", -48 * MIB),
        ]
    profiles = json.loads(export("speedscope"))["profiles"]
    assert [(p["unit"], p["weights"], "negative" in p["name"]) for p in profiles] == [
        ("bytes", [16 * MIB], False),
        ("bytes", [48 * MIB], True),
    ]
    samples = [thread["samples"] for thread in json.loads(export("firefox"))["threads"]]
    assert [(s["weightType"], s["weight"]) for s in samples] == [
        ("bytes", [16 * MIB]),
        ("bytes", [-48 * MIB]),
    ]
    assert f" {-48 * MIB} heap:" in text("script", heap)
    assert "negative" in evprof("convert", heap, "-o", "x.data", status=1).stderr


def test_the_picture_gives_negative_values_room(heap):
    picture = ElementTree.fromstring(text("report", "--format", "svg", heap))
    widths = {
        box.find("{*}title").text: float(box.find("{*}rect").get("width"))
        for box in picture.findall("{*}g")
    }
    assert widths["free (-48.0 MiB, -75.00%)"] == pytest.approx(
        3 * widths["fill (16.0 MiB, 25.00%)"], rel=0.01
    )


def test_a_sum_counts_as_its_samples():
    path = sums({1: 1}, (FILL, 3 * 10**12, 3 * 10**15), (FREE, 10**12, 10**15))
    assert report(path)[0]["samples"] == 4 * 10**12
    assert text("convert", path, "--format", "folded").split()[1::2] == [
        str(3 * 10**12),
        str(10**12),
    ]


def test_events_of_one_name_in_different_units_are_not_summed(heap):
    Path(heap).rename("bytes.evp")
    events = report(sums({1: 1}, (FILL, 1, 5)), "bytes.evp")
    assert [(event["unit"], event["period"]) for event in events] == [
        ("bytes", -32 * MIB),
        ("ns", 5),
    ]


def test_sums_cannot_wrap():
    path = sums({1: 2}, (FILL, 1, 2**63 - 1), (FREE, 1, 1 - 2**63), (MAIN, 1, 0))
    for row in report(path, "--sort", "symbol")[0]["rows"]:
        assert row["total_period"] * {"free": -1}.get(row["symbol"], 1) >= 0


def test_samples_of_unequal_periods_give_shares_by_weight():
    file = ew.File(ew.event("cpu-clock", **CLOCK)).define(ew.program("main", "fill", "free"))
    file.sample([FILL] * 30, period=4 * MS).sample([FREE] * 10, 2 * ew.SECOND, period=36 * MS)
    Path("a.evp").write_bytes(bytes(file.end_run().end()))
    assert text("report", "--format", "folded", "a.evp") == "app;main;fill 30\napp;main;free 90\n"
    (thread,) = json.loads(text("convert", "a.evp", "--format", "firefox"))["threads"]
    assert thread["samples"]["weight"] == [4] * 30 + [36] * 10
    assert re.search(r"free \(10 samples, 75.00%\)", text("report", "--format", "svg", "a.evp"))


@pytest.fixture
def one_wait():
    """From 1 s to 5 s, in a file as the first releases wrote it: with a flag, and no measure."""
    file = ew.File(ew.event("off-cpu", more={2: 4}), header={13: ew.SECOND})
    file.define(ew.program("main", "nap")).sample([FILL], 5 * ew.SECOND, 4 * ew.SECOND)
    Path("wait.evp").write_bytes(bytes(file.end_run().end()))
    return "wait.evp"


def test_a_wait_counts_once_in_buckets_of_time(one_wait):
    (event,) = report(one_wait, "--sort", "time", "--time-quantum", "1s")
    assert (event["unit"], event["kind"], event["samples"]) == ("ns", "interval", 1)
    assert [(row["samples"], row["period"]) for row in event["rows"]] == [
        (count, ew.SECOND) for count in (1, 0, 0, 0)
    ]


def test_a_wait_counts_once_in_several_ranges(one_wait):
    ranges = ("--time", "+0s,+1s +2s,+3s")
    (event,) = report(one_wait, *ranges)
    assert (event["samples"], event["period"]) == (1, 2 * ew.SECOND)
    waits = json.loads(text("report", "--waits", "--format", "json", *ranges, one_wait))["waits"]
    assert [wait["duration"] for wait in waits] == [2 * ew.SECOND]
    evprof("convert", one_wait, *ranges, "-o", "cut.evp")
    assert report("cut.evp")[0]["samples"] == 1


@pytest.mark.parametrize("sampler, precision", [("pprof", "unknown"), ("folded", "sampled")])
def test_imports_that_a_release_converted_have_unknown_losses(sampler, precision):
    file = ew.File(header={18: sampler}).define(ew.program("main")).sample([MAIN])
    Path("old.evp").write_bytes(bytes(file.end_run().end()))
    (event,) = report("old.evp")
    assert (event["lost"], event["precision"]) == (None, precision)


def test_markdown_mentions_nobody():
    Path("a.folded").write_text("@octocat;#12 1\n")
    table = text("report", "--format", "markdown", "a.folded")
    assert r"\@&#8203;octocat" in table and r"\#&#8203;12" in table


def test_files_with_and_without_decimals_are_summed():
    for name, lines in ("a", "f 3\n"), ("b", "f 1.5\ng 2.25\n"):
        Path(f"{name}.folded").write_text(lines)
    evprof("convert", "a.folded", "b.folded", "-o", "both.evp")
    for paths in ["a.folded", "b.folded"], ["b.folded", "a.folded"], ["both.evp"]:
        (event,) = report(*paths)
        values = {row["symbol"]: row["period"] * event["scale"] for row in event["rows"]}
        assert values == pytest.approx({"f": 4.5, "g": 2.25})
        assert event["precision"] == "unknown"


def test_a_sum_of_exact_and_sampled_values_is_sampled():
    Path(sums({3: 1}, (FILL, 5, 5))).rename("exact.evp")
    sampled = sums({3: 0}, (FILL, 1, 100))
    assert report("exact.evp")[0]["precision"] == "exact"
    assert report(sampled, "exact.evp")[0]["precision"] == "sampled"


def test_annotate_has_signed_values(heap):
    (event,) = json.loads(text("annotate", "--format", "json", "free", heap))["events"]
    assert (event["unit"], event["functions"][0]["period"]) == ("bytes", -48 * MIB)
    assert "-75.00% of heap itself" in text("annotate", "free", heap)


def test_the_second_reader_agrees(heap):
    evprof("convert", heap, "-o", "copy.evp")
    reading = json.loads(run(sys.executable, ROOT / "tools" / "evp_reader.py", "copy.evp").stdout)
    assert [(r["count"], r["period"]) for r in reading["records"]] == [
        (1, 16 * MIB),
        (1, -48 * MIB),
    ]
    assert reading["events"][0]["measure"]["unit"] == 2
