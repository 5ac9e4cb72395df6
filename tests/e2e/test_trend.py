"""trend, on page faults, which are exact, and on constructed files."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from harness import HOSTILE, evprof, record
from perf_data_writer import Writer
from pprof_writer import write_pprof


def trend(*argv, status=0):
    return json.loads(evprof("trend", "--format", "json", *argv, status=status).stdout)


def changes(result, kind="changes"):
    rows = result["events"][0]["rows"]
    return {r["symbol"]: [(c["at"], c["change"]) for c in r[kind]] for r in rows if r[kind]}


@pytest.fixture
def commits(build):
    def recordings(*pages):
        for number, render in enumerate(pages):
            argv = ("-e", "page-faults:u", "-c", 1, "--repeat", 2, "--label", f"commit=c{number}")
            program = (build("regress.c"), "faults", 500, render, 200)
            yield record(*argv, *program, output=f"{random.getrandbits(32)}.evp")

    return lambda *pages: sorted(recordings(*pages))


def test_a_change_and_its_revert_are_placed_in_the_order_of_recording(commits):
    files = commits(300, 300, 300, 375, 375, 375, 300, 300)
    result = trend("--by", "commit", *files)
    assert [(p["label"], p["runs"]) for p in result["points"]] == [(f"c{n}", 2) for n in range(8)]
    assert changes(result) == {"render": [("c3", pytest.approx(0.25)), ("c6", pytest.approx(-0.2))]}
    assert result["events"][0]["rows"][0]["costs"] == [300] * 3 + [375] * 3 + [300] * 2
    evprof("convert", *files, "-o", "all.evp")
    assert trend("all.evp") == result
    assert re.search(r"▆▆▆███▆▆ +render +regress\n +\+25.0% at c3", evprof("trend", *files).stdout)


def test_the_gate_looks_at_the_newest_point(commits):
    files = commits(300, 300, 300, 375)
    assert "render (+25.0% at c3)" in evprof("trend", "--fail-above", 10, *files, status=4).stdout
    assert trend("--fail-above", 40, *files)["gate"]["conclusive"]
    earlier = ("--labels", "commit=c0", "--labels", "commit=c1", "--labels", "commit=c2")
    assert trend("--fail-above", 10, *earlier, *files)["gate"]["passed"]


def clock_files(*points):
    """Each is (host, samples), of one function."""
    w = Writer()
    for number, (host, count) in enumerate(points):
        records = [w.comm(1, "app"), w.mmap(1, 4096, 4096, "/absent/app")]
        records += [w.sample(1, 10, 4096, 10**6)] * (count + number % 3)
        Path(f"p{number}").write_bytes(w.file([w.attr(1, 0)], records, {3: w.string(host)}))
        yield f"p{number}"


def test_a_new_host_is_flagged_and_not_blamed():
    files = list(clock_files(*[("old", 500)] * 6, *[("new", 900)] * 6))
    result = trend(*files)
    assert [p["label"] for p in result["points"] if p["host_changed"]] == ["p6"]
    assert changes(result) == {} and changes(result, "host_changes")["[unknown]"][0][0] == "p6"
    assert not trend("--fail-above", 10, *files[:7], status=4)["gate"]["conclusive"]
    assert trend("--fail-above", 10, *files)["gate"]["passed"]


@pytest.mark.parametrize("newest, outcome", [(5000, "Passed"), (9000, "Failed")])
def test_hosts_that_take_turns_are_each_compared_with_themselves(newest, outcome):
    files = clock_files(*[("fast", 5000)] * 5, *[("slow", 9000)] * 2, ("fast", newest))
    result = trend("--fail-above", 10, *files, status=4 * (outcome == "Failed"))
    assert result["outcome"].startswith(outcome)


def test_a_step_in_the_whole_program_is_a_change():
    files = list(clock_files(*[("ci", 1000)] * 5, *[("ci", 1080)] * 5))
    assert "total cpu-clock (+8.0% at p5)" in trend(*files)["outcome"]
    assert trend("--fail-above", 5, *files[:6], status=4)["outcome"].startswith("Failed")


def test_names_of_hosts_that_always_change_hide_nothing():
    files = clock_files(*((f"runner{n}", 500 if n < 6 else 900) for n in range(12)))
    assert changes(trend(*files))["[unknown]"][0][0] == "p6"


def test_counts_are_followed_too(build):
    for number, pages in enumerate([100, 100, 100, 900]):
        argv = ("-r", 2, "-o", f"{number}.evp", "-e", "page-faults", build("regress.c"))
        evprof("stat", "record", *argv, "faults", pages, 0, 0)
    (event,) = trend("-e", "page-faults", *sorted(os.listdir()))["events"]
    assert [change["at"] for change in event["total"]["changes"]] == ["3.evp"]


def test_a_run_without_the_label_is_named(commits):
    assert "has no label 'tag'" in evprof("trend", "--by", "tag", *commits(1), status=1).stderr


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_names_stay_text(hostile, name):
    for number in range(2):
        label = f"commit={number}{os.fsdecode(HOSTILE)}"
        evprof("convert", hostile, "--label", label, "-o", f"{number}.evp")
    text = evprof("trend", "--format", name, "0.evp", "1.evp").stdout
    assert "onerror" in text and "\x1b" not in text
    assert name == "text" or not re.search(r"(?<!\\)<(img|/script)", text)
    assert name != "html" or (text.count("<svg") >= 2 and "http:" not in text)


def heap_files(*samples):
    """As Go writes them, with so many samples of small blocks."""
    for number, count in enumerate(samples):
        rows = [("leak", [count * 2**19 // 64, count * 2**19])]
        types = "inuse_objects/count inuse_space/bytes"
        yield write_pprof(f"h{number}", types, rows, ("space/bytes", 2**19))


@pytest.mark.parametrize("before", [1, 3, 7])
def test_a_total_is_no_surer_than_its_samples(before):
    gate = ("--fail-above", 10, "-e", "inuse_space")
    assert not trend(*gate, *heap_files(*[67] * before, 76))["gate"]["conclusive"]
    trend(*gate, *heap_files(*[67] * before, 200), status=4)


@pytest.mark.parametrize(
    "base, new, options, status",
    [
        ("f 40", "f 76", (), 0),
        ("f 40", "f 300", (), 4),
        ("f 5000\ng 5000", "f 6000\ng 4000", ("--normalize",), 0),
        ("f 5000", "f 7000", ("--drift", 0), 4),
        ("f 100.5", "f 100.5\nstray 3.5", (), 0),
        ("f 100.5", "f 100.5\nlarge 30.5", (), 4),
    ],
)
def test_single_runs_are_gated_as_in_diff(base, new, options, status):
    Path("a").write_text(base)
    Path("b").write_text(new)
    for command in "diff", "trend":
        evprof(command, "--fail-above", 10, *options, "a", "b", status=status)


def test_a_difference_of_profiles_is_named():
    paths = [write_pprof(f"p{n}", "space/bytes", [("f", [n])]) for n in (5, -3, 6)]
    assert "negative values in p-3" in evprof("trend", *paths, status=1).stderr
