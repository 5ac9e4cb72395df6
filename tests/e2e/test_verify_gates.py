"""verify's gates, on files whose shares are known."""

import json
from pathlib import Path

import pytest
from harness import evprof, record
from perf_data_writer import Writer


def gates(*argv, status):
    result = json.loads(evprof("verify", "--format", "json", *argv, status=status).stdout)
    return {gate["name"]: (gate["value"], gate["passed"]) for gate in result["gates"]}


@pytest.fixture
def nameless():
    """98 samples without names or stacks, and 2 that were lost."""
    w = Writer()
    records = [w.sample(1, 10, 0x1000)] * 98 + [w.kernel_record(2, w.words(1, 2), 1, 20)]
    Path("perf.data").write_bytes(w.file([w.attr(1)], records))
    return "perf.data"


def test_a_limit_that_is_just_met_passes(nameless):
    assert gates("--max-lost", "2%", nameless, status=0) == {"max-lost": (2, True)}
    assert gates("--max-lost", "1.9", nameless, status=4) == {"max-lost": (2, False)}


def test_each_gate_is_judged_and_no_stacks_are_not_whole_stacks(nameless):
    argv = ("--min-complete-stacks", "95%", "--min-named", "95%", "--max-lost", "5%", nameless)
    assert gates(*argv, status=4) == {
        "min-complete-stacks": (0, False),
        "min-named": (0, False),
        "max-lost": (2, True),
    }
    assert evprof("verify", *argv, status=4).stdout.count("FAIL") == 2


def test_a_good_recording_passes_until_it_is_cut(build):
    path = record("-e", "page-faults:u", "-c", 20, "-g", "--", build("faults.c"), 2000)
    argv = ("--min-complete-stacks", "90%", "--min-named", "90%")
    assert [passed for _, passed in gates(*argv, path, status=0).values()] == [True, True]
    path.write_bytes(path.read_bytes()[:-10])
    gates(*argv, path, status=3)


def test_a_share_over_the_whole_is_refused(nameless):
    assert "100%" in evprof("verify", "--min-named", "101%", nameless, status=2).stderr
