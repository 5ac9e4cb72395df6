"""Stored counts, and the layouts and files that `evprof stat` shares with perf."""

import json
import re
import signal
from pathlib import Path

import pytest
from counting import PERF_STAT, STAT, counts, fields, lines, need_cpus, objects, value
from harness import evprof, need_perf, record, run
from recording import finish, hear, running

EVENTS = ("-e", "cpu-clock,faults,software/config=999/")
SPLITS = ["-A", "--per-core", "--per-die", "--per-socket", "--per-node"]
MODES = [[], ["-r", 2], ["-I", 100000], ["-a", "-I", 100000, "--per-core"]]
MODES += [["-a", split] for split in SPLITS]


def shape(row):
    """The fields with each number reduced to its form, and each rate to its unit."""
    forms = (re.sub(r"^ *\d+(?=[.%]|$)", "N", field) for field in row)
    return [re.sub(r"(?<=\.)\d+", lambda m: "d" * len(m[0]), form).lstrip("KMG") for form in forms]


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: " ".join(map(str, mode)))
def test_layouts_are_perfs(mode):
    need_perf()
    if "-a" in mode:
        need_cpus()
    argv = (*mode, *EVENTS, "sleep", 0.01)
    ours, perfs = (fields(run(*tool, "-x;", *argv).stderr) for tool in (STAT, PERF_STAT))
    assert ours and [shape(row) for row in ours] == [shape(row) for row in perfs]

    def form(line):
        labels = ("cpu", "core", "die", "socket", "node", "event", "unit")
        if line["event-runtime"]:  # perf gives an event that did not open one CPU.
            labels += ("aggregate-number",)
        return [(key, item if key in labels else type(item)) for key, item in line.items()]

    assert list(map(form, lines(*argv))) == list(map(form, lines(*argv, tool=PERF_STAT)))


@pytest.mark.parametrize("mode", [[], ["-r", 3, "--table"], ["-I", 5, "--summary"]])
@pytest.mark.parametrize("layout", [[], ["-x;"], ["-j"]])
@pytest.mark.usefixtures("perf_events")
def test_a_report_repeats_what_was_printed(mode, layout):
    events = ("-e", "{task-clock:u,faults:u},duration_time,user_time,software/config=999/u")
    live = evprof("stat", "record", *mode, *layout, *events, "sleep", 0.012).stderr
    shown = [word for word in mode if word in ("--table", "--summary")]
    assert "faults" in live and evprof("stat", "report", *shown, *layout).stderr == live


def test_any_aggregation_afterwards():
    need_cpus()
    total = counts("record", "-a", "-e", "faults", "true")["faults"]
    for split in SPLITS:
        assert sum(map(value, lines("report", split))) == total
        assert evprof("report", split).stdout == evprof("stat", "report", split).stderr
    assert "-p or -t" in evprof("stat", "report", "--per-thread", status=2).stderr


@pytest.mark.usefixtures("perf_events")
def test_report_prints_counts():
    faults = counts("record", "-e", "faults", "true")["faults"]
    assert re.search(rf" {faults:.0f} +faults", evprof("report").stdout)
    (line,) = json.loads(evprof("report", "--format", "json", "--per-thread").stdout)["counts"]
    assert value(line) == faults and line["thread"].startswith("true-")
    assert evprof("report", "--format", "csv").stdout == evprof("stat", "report", "-x,").stderr
    for misuse in ("--format", "folded"), ("--cpu", 0), ("evprof.evp", "evprof.evp"):
        assert "counts" in evprof("report", *misuse, status=2).stderr


@pytest.mark.usefixtures("perf_events")
def test_a_pipe_carries_counts_and_not_the_commands_output():
    done = evprof("stat", "record", "-o", "-", "-e", "faults:u", "echo", "hello", text=False)
    assert done.stderr == b"hello\n"
    for reader in ("stat", "report", "-o", "-", "-"), ("report", "-"):
        assert b"stats for 'echo hello'" in evprof(*reader, input=done.stdout, text=False).stdout


def test_a_kill_leaves_the_intervals_so_far():
    with running(*STAT, "record", "-j", "-I", 5, "-e", "faults", "cat") as stat:
        first = hear(stat.stderr, "interval")
        hear(stat.stderr, "interval")
        stat.kill()
        finish(stat, -signal.SIGKILL)
    errors = evprof("stat", "report", "-j", status=3).stderr
    assert errors.startswith(first) and "truncated" in errors


def test_a_failed_start_keeps_the_earlier_file():
    evprof("stat", "record", "true")
    before = Path("evprof.evp").read_bytes()
    evprof("stat", "record", "./absent", status=127)
    assert Path("evprof.evp").read_bytes() == before


def test_samples_are_not_counts():
    record("true")
    assert "holds samples" in evprof("stat", "report", status=1).stderr


@pytest.mark.parametrize("mode", [[], ["-I", 10], ["-a"], ["-a", "-A"], ["-a", "--per-core"]])
def test_perfs_files_give_perfs_counts(mode):
    need_perf()
    if "-a" in mode:
        need_cpus()
    argv = ("-j", "record", "-o", "perf.data", *mode, "-e", "cpu-clock,faults,cs", "sleep", 0.03)
    perfs = objects(run(*PERF_STAT, *argv).stderr)

    def facts(line):
        return {key: item for key, item in line.items() if not key.startswith("metric")}

    assert perfs and list(map(facts, lines("report"))) == list(map(facts, perfs))
