"""Every export holds the report's stacks, and the program that it is meant for agrees."""

import collections
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from exports import READERS, convert, csv_rows, json_rows, pprof, speedscope_thread, unfolded
from harness import ROOT, WORKLOADS, evprof, info, need, record, report, run, samples_by, stacks
from perf_data_writer import KERNEL, Writer
from recording import until

NODE_MODULES = ROOT / "tests" / "node_modules"
EVENTS = ["cpu-clock", "page-faults"]
CALLERS = ["[truncated]", "main", "help", "work", "outer", "inner"]
KERNEL_START = 0xFFFFFFFF81000000
# As recorded, and as text:
HOSTILE = {
    b"</script><b>": "</script><b>",
    b'say"it\'s",ok': 'say"it\'s",ok',
    b"a;b": "a;b",
    b"back\\slash\\": "back\\slash\\",
    b"\xc2\x9b31m\x7f": r"\xc2\x9b31m\x7f",
    b"=1+cmd|calc": "=1+cmd|calc",
    b"-2+3": "-2+3",
    b"bad\xff\xc3": r"bad\xff\xc3",
    "größe\u202e".encode(): r"größe\xe2\x80\xae",
}


@pytest.fixture(scope="module")
def program(build):
    return build("inlined.c", "-g")


@pytest.fixture(scope="module")
def ours(scratch, program):
    """Two events in two threads, with inlined calls and some truncated stacks."""
    events = "cpu-clock/freq=4000,name=cpu-clock/,page-faults/period=1,name=page-faults/"
    argv = ["-e", events, "--call-graph", "dwarf,2048", "--", program]
    return record(*argv, output=scratch / "exported.evp")


def expected_stacks(path, event):
    return {unfolded(stack): count for stack, count in stacks(path, "--event", event).items()}


def totals(path):
    return {event["name"]: event for event in info(path)["events"] if event["samples"]}


def test_the_recording_has_what_the_exports_must_carry(ours):
    found = stacks(ours)
    assert any(stack[-3:] == ("work", "outer", "inner") for stack in found)
    assert any(stack[:2] == ("helper", "[truncated]") for stack in found)
    assert list(totals(ours)) == EVENTS


@pytest.mark.parametrize("output", READERS)
def test_every_format_holds_the_reports_stacks(ours, output):
    convert(ours, output)
    for event in EVENTS[:1] if output == "out.folded" else EVENTS:
        found, expected = READERS[output](output, event), expected_stacks(ours, event)
        if output.endswith((".json", ".json.gz")):  # A thread goes by its last name.
            found, expected = without_comm(found), without_comm(expected)
        assert found == expected


def without_comm(counts):
    merged = collections.Counter()
    for stack, count in counts.items():
        merged[stack[1:]] += count
    return merged


@pytest.mark.parametrize("filters", [[], ["--event", "page-faults"], ["--focus", "^inner$"]])
def test_folded_is_the_reports_byte_for_byte(ours, filters):
    converted, reported = (
        evprof(c, "--format", "folded", *filters, ours) for c in ("convert", "report")
    )
    assert converted.stdout and converted.stdout == reported.stdout
    assert converted.stderr == reported.stderr


def test_a_raw_recording_exports_as_its_conversion_does(program):
    raw = record("--raw", "-e", "cpu-clock:u", "--", program)
    packed = convert(raw, "packed.evp")
    for name in ("firefox", "jsonl"):
        from_raw, from_packed = (
            evprof("convert", "--format", name, f).stdout for f in (raw, packed)
        )
        assert "inner" in from_raw
        assert from_raw == from_packed


def hot_line():
    lines = (WORKLOADS / "inlined.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "SPIN(" in line)


def test_pprof_has_periods_lines_build_ids_and_threads(ours, program):
    need("readelf")
    raw = pprof(convert(ours, "out.pb.gz"), "-raw")
    measures = (
        "samples/count cpu-clock/nanoseconds[dflt] page-faults_samples/count page-faults/count"
    )
    assert measures in raw
    values = [map(int, found.split()) for found in re.findall(r"^((?: +\d+){4}):", raw, re.M)]
    expected = [event[key] for event in totals(ours).values() for key in ("samples", "period")]
    assert [sum(column) for column in zip(*values)] == expected
    assert re.search(rf" inner \S+/inlined.c:{hot_line()}\b.*\n +outer .*\n +work ", raw)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    assert re.search(rf"^Mappings\n1: \S+ {program} {build_id} ", raw, re.M)
    assert set(re.findall(r"tid:\[(\d+)\]", raw)) >= set(map(str, samples_by("tid", ours)))


def test_rows_have_each_samples_fields(ours):
    rows = json_rows(convert(ours, "out.jsonl"))
    as_cells = [
        {k: "" if v is None else str(v) for k, v in row.items() if k != "stack"} for row in rows
    ]
    cells = csv_rows(convert(ours, "out.csv"))
    assert [{k: v for k, v in row.items() if k != "stack"} for row in cells] == as_cells
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    keys = ("comm", "pid", "tid", "dso", "symbol")
    for event in report(ours, "--sort", ",".join(keys)):
        periods = collections.Counter()
        for row in (row for row in rows if row["event"] == event["name"]):
            periods[tuple(row[key] for key in keys)] += row["period"]
        assert periods == {
            tuple(r[k] for k in keys): r["period"] for r in event["rows"] if r["samples"]
        }
    places = collections.Counter(
        (row["file"], row["line"]) for row in rows if row["symbol"] == "work"
    )
    assert places.most_common(1)[0][0] == (str(WORKLOADS / "inlined.c"), hot_line())


def need_npm(package):
    need("node")
    if not (NODE_MODULES / package).exists():
        pytest.skip(f"{package} is not installed: run npm ci --prefix tests")


def speedscope_weights(profile, names):
    """speedscope saves a profile as the openings and closings of frames."""
    weights, stack, last = collections.Counter(), [], 0
    for step in profile["events"]:
        weights[tuple(stack)] += step["at"] - last
        last = step["at"]
        stack = stack + [names[step["frame"]]] if step["type"] == "O" else stack[:-1]
    return +weights


def test_speedscope_shows_the_same_weights(ours):
    need("chromium")
    need_npm("speedscope")
    script, exported = Path(__file__).with_name("speedscope.mjs"), convert(
        ours, "a.speedscope.json"
    )
    saved = json.loads(run("node", script, shutil.which("chromium"), exported).stdout)
    names = [frame["name"] for frame in saved["shared"]["frames"]]
    shown, expected = (collections.defaultdict(collections.Counter) for _ in range(2))
    for profile in saved["profiles"]:
        shown[speedscope_thread(profile)[1]] += speedscope_weights(profile, names)
    for row in json_rows(convert(ours, "out.jsonl")):
        expected[row["event"]][tuple(row["stack"])] += row["period"]
    assert shown == expected
    assert [sum(shown[name].values()) for name in EVENTS] == [
        e["period"] for e in totals(ours).values()
    ]


def test_the_firefox_profiler_shows_the_same_samples(ours):
    """Its command-line front end runs the web application's own loader and call tree."""
    need_npm("@firefox-devtools/profiler-cli")
    settings = {
        "PROFILER_CLI_SESSION_DIR": str(Path("session").resolve()),
        "PROFILER_CLI_NO_SYMBOLICATE": "1",
        "PROFILER_CLI_LOAD_TIMEOUT_MS": "200000",
    }

    def profiler(*argv, **options):
        argv = [NODE_MODULES / ".bin/profiler-cli", *argv, "--session", "test"]
        return run(*argv, env={**os.environ, **settings}, **options)

    def threads():
        done = profiler("thread", "list", "--json", status=None)
        return not done.returncode and json.loads(done.stdout)["threads"]

    shown = collections.defaultdict(collections.Counter)
    try:
        # On a busy machine, `load` stops waiting for a daemon that then starts all the same.
        profiler("load", convert(ours, "out.json.gz"), status=None)
        for thread in until(threads, 200):
            event = re.search(r"\((.*)\)", thread["name"])[1]
            argv = ["--thread", thread["threadHandle"], "--limit", 100000, "--json"]
            for function in json.loads(profiler("thread", "functions", *argv).stdout)["functions"]:
                shown[event]["self", function["name"]] += function["selfSamples"]
                if function["name"] in CALLERS:
                    shown[event]["total", function["name"]] += function["totalSamples"]
    finally:
        profiler("stop")
    for event in EVENTS:
        expected = collections.Counter()
        for stack, count in expected_stacks(ours, event).items():
            expected["self", stack[-1]] += count
            expected.update({("total", name): count for name in CALLERS if name in stack})
        assert +shown[event] == +expected


def test_firefox_weighs_waits_by_their_time():
    path = record("--off-cpu", "--", "sleep", 0.05)
    waited = totals(path)["off-cpu"]["period"]
    threads = json.loads(convert(path, "out.json", "--event", "off-cpu").read_text())["threads"]
    assert {thread["samples"]["weightType"] for thread in threads} == {"tracing-ms"}
    assert sum(sum(t["samples"]["weight"]) for t in threads) == pytest.approx(waited / 1e6)


@pytest.fixture
def hostile():
    """A recording in which each name is that of a thread and of the function where it runs."""
    w = Writer()
    records = [w.kernel_mmap(KERNEL_START, 0x10000, "[kernel.kallsyms]_text")]
    symbols = [b"%x T _text\n" % KERNEL_START]
    for n, name in enumerate(HOSTILE, 1):
        comm = w.pack("II", n, n) + name + b"\x1b\n\0"
        records += [
            w.kernel_record(3, comm, n, 0),
            w.sample(n, n, KERNEL_START + n * 256, misc=KERNEL),
        ]
        symbols.append(b"%x T %s\n" % (KERNEL_START + n * 256, name))
    Path("kallsyms").write_bytes(b"".join(symbols) + b"%x T _etext\n" % (KERNEL_START + 0x10000))
    Path("perf.data").write_bytes(w.file([w.attr(kind=1)], records))
    return convert("perf.data", "hostile.evp", "--kallsyms", "kallsyms")


@pytest.mark.parametrize("output", READERS)
def test_hostile_names_stay_text(hostile, output):
    found = READERS[output](convert(hostile, output), "cpu-clock")
    assert found == {(name + r"\x1b\x0a", name): 1 for name in HOSTILE.values()}


def test_no_csv_cell_is_a_formula(hostile):
    cells = [cell for row in csv_rows(convert(hostile, "out.csv")) for cell in row.values()]
    assert "'=1+cmd|calc" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize("output", READERS)
def test_an_export_of_no_samples_is_valid(ours, output):
    assert "matches --pid" in evprof("convert", ours, "--pid", 1, "-o", output).stderr
    assert READERS[output](output, "cpu-clock") == {}


def test_a_long_timeline_passes_through_a_temporary_file():
    w, rounds = Writer(), 120_000
    one_round = b"".join(w.sample(pid, 5, 0x1000, period=pid) for pid in (1, 2, 3))
    records = [
        w.sample(1, 4, 0x1000, period=7),
        one_round * rounds,
        w.sample(1, 6, 0x1000, period=9),
    ]
    Path("perf.data").write_bytes(w.file([w.attr()], records))
    profiles = json.loads(convert("perf.data", "out.speedscope").read_text())["profiles"]
    assert [p["weights"] for p in profiles] == [[7, *[1] * rounds, 9], [2] * rounds, [3] * rounds]
    done = evprof("convert", "-o", "out.json", env={**os.environ, "TMPDIR": "absent"}, status=1)
    assert "TMPDIR" in done.stderr and not Path("out.json").exists()


def test_pprof_refuses_more_events_than_it_can_hold():
    w = Writer()
    samples = [w.sample(7, n, 0x1000, event=n) for n in range(1, 1026)]
    Path("perf.data").write_bytes(w.file([w.attr()] * 1025, samples))
    assert "choose some with --event" in evprof("convert", "-o", "out.pb.gz", status=1).stderr
