"""stat on a PMU with a cycle counter and six others."""

import json

import pytest
from harness import evprof
from machine import NS_PER_INSTRUCTION

COUNTERS = 6
WORK = ("--", "split", 0.25)


def count(guest, events, *flags):
    """Each event's count, and the percentage of the time that it was on the PMU."""
    shown = guest.evprof("stat", "-j", "-o", "-", "-e", events, *flags, *WORK).stdout
    rows = [json.loads(line) for line in shown.splitlines() if line.startswith("{")]
    return [(float(row["counter-value"]), row["pcnt-running"]) for row in rows]


def instructions(times):
    return ",".join(["instructions"] * times)


def assert_all_alike(rows, clock, running, part=1):
    # Turns last 4 ms, and some events get a few more than others.
    slack = 0.01 if running == 100 else 0.1
    expected = part * clock[0] * 1e6 / NS_PER_INSTRUCTION
    assert [value for value, _ in rows] == pytest.approx([expected] * len(rows), rel=slack)
    assert [percent for _, percent in rows] == pytest.approx([running] * len(rows), rel=slack)


def test_a_group_that_fills_the_pmu_counts_all_the_time(guest):
    clock, cycles, *rows = count(guest, f"task-clock,{{cycles,{instructions(COUNTERS)}}}")
    assert cycles == (pytest.approx(clock[0] * 1e6, rel=0.01), 100)
    assert len(rows) == COUNTERS
    assert_all_alike(rows, clock, running=100)


@pytest.mark.parametrize("flags, part", [((), 1), (("--no-scale",), 0.5)], ids=["scaled", "raw"])
def test_twice_as_many_events_as_counters_take_turns(guest, flags, part):
    clock, *rows = count(guest, f"task-clock,{instructions(2 * COUNTERS)}", *flags)
    assert len(rows) == 2 * COUNTERS
    assert_all_alike(rows, clock, running=50, part=part)


def test_groups_take_turns_as_wholes(guest):
    group = f"{{{instructions(4)}}}"
    clock, *rows = count(guest, f"task-clock,{group},{group}")
    assert_all_alike(rows, clock, running=50)
    assert len({percent for _, percent in rows[:4]}) == 1


def test_a_pinned_event_keeps_its_counter(guest):
    clock, pinned, *rows = count(guest, f"task-clock,instructions:D,{instructions(10)}")
    assert_all_alike([pinned], clock, running=100)
    assert_all_alike(rows, clock, running=50)


def test_a_weak_group_that_does_not_fit_is_split(guest):
    group = f"{{{instructions(2 * COUNTERS)}}}"
    assert ":W" in guest.evprof("stat", "-e", group, "--", "true", status=None).stderr
    clock, *rows = count(guest, f"task-clock,{group}:W")
    assert len(rows) == 2 * COUNTERS
    assert_all_alike(rows, clock, running=50)


def test_the_default_counts_read_the_same_on_the_host(guest):
    guest.evprof("stat", "record", "-o", "counts.evp", "--", "split", 0.05)
    theirs = guest.evprof("stat", "report", "counts.evp")
    ours = evprof("stat", "report", guest.fetch("counts.evp").name)
    assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
    shown = " ".join((ours.stdout + ours.stderr).split())
    assert "0.25 insn per cycle" in shown and "<not supported> branch-misses" in shown


def test_list_knows_what_opens(guest):
    events = json.loads(guest.evprof("list", "--format", "json", "hardware").stdout)["events"]
    refused = {event["name"] for event in events if event["state"] == "refused"}
    assert {event["name"] for event in events} - refused == {"cycles", "instructions"}
