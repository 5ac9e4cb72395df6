"""Rows, call graphs and formats of `evprof report`."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import evprof, need_perf, record, report, run, samples_by, share, stacks

ONLY_WORK = ("--symbols", "work")


def text(*argv, **options):
    return evprof("report", *argv, **options).stdout


def body(output):
    """The lines after the heading, without their padding."""
    lines = output.split("\n\n", 2)[2].splitlines()
    return [" ".join(line.split()) for line in lines if line]


def shape(branches, side):
    """A graph as {name: (samples, graph)}."""
    return {b["symbol"]: (b["samples"], shape(b[side], side)) for b in branches}


@pytest.mark.parametrize("mode", ["", "threads", "forks"])
def test_shares_known_by_construction(build, mode):
    recording = record("--", build("split.c"), "0.5", mode)
    rows = report(recording, "--sort", "symbol")[0]["rows"]
    totals = {row["symbol"]: row["total_period"] for row in rows}
    for name, expected in (("sixty", 60), ("thirty", 30), ("ten", 10)):
        assert 100 * totals[name] / totals["work"] == pytest.approx(expected, abs=3)
    assert share(stacks(recording), lambda stack: "main" in stack or "start_thread" in stack) >= 99


def test_the_report_needs_only_the_file(build, here):
    program = shutil.copy(build("callers.c", "-g"), here)
    recording = record("-e", "page-faults", "-c", "1", "-g", "--", program)
    views = [(), ("-g",), ("--sort", "srcline"), ("--format", "folded"), ("--format", "html")]
    before = [text(*view, recording) for view in views]
    Path(program).unlink()
    assert [text(*view, recording, env={"HOME": "/nonexistent"}) for view in views] == before


def test_every_view_shows_three_to_one(three_to_one):
    rows = report(three_to_one, "--sort", "symbol", *ONLY_WORK)[0]["rows"]
    totals = {row["symbol"]: (row["samples"], row["total_samples"]) for row in rows}
    # light() is in each of its stacks six times.
    assert [totals[name] for name in ("work", "heavy", "light")] == [(400, 400), (0, 300), (0, 100)]

    folded = stacks(three_to_one, *ONLY_WORK)
    assert sorted(folded.values()) == [100, 300]
    assert max(folded, key=folded.get)[-4:] == ("main", "heavy", "middle", "work")

    lines = body(text("--sort", "symbol", *ONLY_WORK, three_to_one))
    assert lines[:2] == ["Self Total Function", "100.00% 100.00% work"]
    assert lines[-2:] == ["0.00% 75.00% heavy", "0.00% 25.00% light"]

    table = csv.DictReader(io.StringIO(text("--format", "CSV", *ONLY_WORK, three_to_one)))
    assert {r["symbol"]: (int(r["samples"]), int(r["total_samples"])) for r in table} == totals
    markdown = text("--format", "markdown", "--sort", "symbol", *ONLY_WORK, three_to_one)
    assert "| 0.00% | 75.00% | heavy |\n| 0.00% | 25.00% | light |" in markdown


def test_callee_first_graph(three_to_one):
    lines = body(text("-g", "--sort", "symbol", "--max-stack", "2", *ONLY_WORK, three_to_one))
    assert lines[1:8] == [
        "100.00% 100.00% work",
        "├─ 75.00% middle (inlined)",
        "│ heavy",
        "│ …",
        "└─ 25.00% light (recursive)",
        "main",
        "…",
    ]
    pruned = text("-gcallee,30", "--no-inline", "--no-children", *ONLY_WORK, three_to_one)
    assert "75.00% heavy" in pruned and "light" not in pruned and "middle" not in pruned


def test_caller_first_graphs(three_to_one):
    below_main = {
        "heavy": (300, {"middle": (300, {"work": (300, {})})}),
        "light": (100, {"work": (100, {})}),
    }
    paths = report(three_to_one, "-g", "caller", *ONLY_WORK)[0]["rows"][0]["paths"]
    assert paths[0]["symbol"] == "_start"
    while paths[0]["symbol"] != "main":
        paths = paths[0]["callees"]
    assert shape(paths[0]["callees"], "callees") == below_main

    rows = report(three_to_one, "-g", "--children", *ONLY_WORK)[0]["rows"]
    assert [row["total_samples"] for row in rows] == [400] * 5 + [300, 100]
    main = next(row for row in rows if row["symbol"] == "main")
    assert shape(main["callees"], "callees") == below_main


def test_callers_and_callees_of_one_function(three_to_one):
    options = ["--callers", "middle", "--callees", "LIGH", "--max-stack", "1", *ONLY_WORK]
    middle, light = report(three_to_one, *options)[0]["functions"]
    assert (middle["inlined"], shape(middle["callers"], "callers")) == (True, {"heavy": (300, {})})
    assert (light["recursive"], shape(light["callees"], "callees")) == (True, {"work": (100, {})})
    assert (
        "no sampled function matches 'nil'"
        in evprof("report", "--callers=nil", three_to_one).stderr
    )


def test_graphs_agree_with_folded_stacks_in_a_tangled_program(build):
    """An independent count of each row's direct callers and callees."""
    recording = record("-F", "4000", "--", build("maze.c", "-g"), "1", "0.1")
    folded = {stack[1:]: n for stack, n in stacks(recording).items()}
    options = ["--sort", "inline", "--children", "--max-stack", "1"]
    for side, step in (("callees", 1), ("callers", -1)):
        order = "caller" if side == "callees" else "callee"
        rows = report(recording, f"-g{order},0", *options)[0]["rows"]
        for row in rows[:25]:
            expected, total = {}, 0
            for stack, samples in folded.items():
                if row["inline"] in stack:
                    total += samples
                    onward = stack[stack.index(row["inline"]) :: step]
                    name = next((name for name in onward if name != row["inline"]), None)
                    expected[name] = expected.get(name, 0) + samples
            expected.pop(None, None)
            assert row["total_samples"] == total
            assert {b["symbol"]: b["samples"] for b in row[side]} == expected


def test_hierarchy_counts_each_level_once(three_to_one):
    (command,) = report(three_to_one, "--hierarchy", *ONLY_WORK)[0]["rows"]
    objects = {row["dso"]: row for row in command["rows"]}
    assert [row["total_samples"] for row in (command, *objects.values())] == [400] * 3
    assert [row["symbol"] for row in objects["callers"]["rows"]][-2:] == ["heavy", "light"]
    lines = text("--hierarchy", "--no-children", *ONLY_WORK, three_to_one).splitlines()
    assert lines[-3:] == ["100.00%  callers", "100.00%    callers", "100.00%      work"]


def test_a_group_stands_side_by_side(build):
    events = "{page-faults/period=1/,minor-faults/period=4/}:u"
    recording = record("-e", events, "--", build("callers.c"))
    output = text("--group", "-F", "period,symbol", *ONLY_WORK, "--no-children", recording)
    assert "[2] minor-faults" in output
    titles, work = body(output)
    assert titles == "Period[1] Period[2] Function"
    assert [int(cell) for cell in work.split()[:2]] == pytest.approx([400, 400], abs=8)


def test_perfs_options(three_to_one):
    output = text("--stdio", "-F", "sample,Overhead,sym", "-t", ",", *ONLY_WORK, three_to_one)
    rows = [line for line in output.splitlines() if line and not line.startswith("#")]
    assert rows[0] == "400,100.00%,work"
    facts = evprof("info", three_to_one).stdout
    assert text("--header-only", three_to_one) == facts
    assert text("--header", three_to_one) == facts + "\n" + text(three_to_one)
    samples = report(three_to_one)[0]["samples"]
    assert re.search(rf"\b{samples} +[\d.]+% +SAMPLE\n", text("--stats", three_to_one))


def test_several_files_are_summed(three_to_one):
    assert samples_by("run", three_to_one, three_to_one, *ONLY_WORK) == {1: 400, 2: 400}
    assert samples_by("symbol", three_to_one, three_to_one)["work"] == 800


@pytest.mark.parametrize("width", [40, 80])
def test_text_fits_the_terminal(hostile, width):
    for view in ((), ("-g",), ("--hierarchy",), ("--callers", "script"), ("-n", "-s", "srcline")):
        lines = text(*view, hostile, env={"COLUMNS": str(width)}).splitlines()
        assert max(map(len, lines)) <= width


def test_in_a_pipe_a_long_name_is_whole_and_widens_only_its_own_line(build):
    name = "w" * 500
    run("objcopy", f"--redefine-sym=work={name}", build("callers.c"), "callers")
    record("-e", "page-faults:u/period=1/", "--", "./callers")
    lines = text("--sort", "symbol,dso").splitlines()
    assert [name in line for line in lines if len(line) > 140] == [True]


def test_a_report_without_names_says_how_to_get_them(build, three_to_one):
    run("strip", build("callers.c"), "-o", "callers")
    record("-e", "page-faults:u/period=1/", "--", "./callers")
    assert "evprof symbolize" in evprof("report").stderr
    assert not evprof("report", three_to_one).stderr


def test_hostile_names_stay_text(hostile):
    escaped = "</script><img src=x onerror=alert(1)>|<b>'\",;\\x0a\\x1b[2J\\xff"
    keys = ("--sort", "comm,dso,symbol,srcfile")
    for view in ((), ("-g",), ("--hierarchy",), ("-t", ";"), ("--header",), ("--format", "folded")):
        output = text(*keys, *view, hostile)
        assert "onerror" in output and not re.search(r"[\x00-\x09\x0b-\x1f]", output)
    assert report(hostile, *keys)[0]["rows"][0]["symbol"] == escaped
    assert {line.count(";") for line in body(text(*keys, "-t", ";", hostile))} == {5}
    assert {len(stack) for stack in stacks(hostile, "--focus", "heavy")} & {8}

    row = next(csv.DictReader(io.StringIO(text(*keys, "--format", "csv", hostile))))
    assert row["symbol"] == escaped and row["comm"].startswith("'=") and row["dso"][:2] == "'="
    markdown = text(*keys, "--format", "markdown", hostile)
    assert not re.search(r"(?<!\\)<", markdown)
    rows = [line for line in markdown.splitlines() if line.startswith("| ")]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in rows} == {7}


def test_top_functions_agree_with_perf(build):
    need_perf()
    recorder = ["perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock", "-o", "perf.data"]
    run(*recorder, "--", build("split.c"), "0.3")
    lines = run(
        "perf", "report", "-i", "perf.data", "-F", "sample,sym", "-t", ",", "-q"
    ).stdout.splitlines()
    perfs = [line.split("]")[1].strip() for line in lines if line.strip()][:3]
    assert list(samples_by("symbol", record("--", build("split.c"), "0.3")))[:3] == perfs


@pytest.mark.parametrize(
    "argv, status, message",
    [
        (["missing.evp"], 1, "cannot open missing.evp: No such file"),
        (["empty"], 1, "empty is empty"),
        (["foreign"], 1, "foreign is not an evprof recording"),
        (["--sort", "sybmol", "run.evp"], 2, "'sybmol' is not a sort key"),
        (["-g", "fractal", "run.evp"], 2, "'fractal' is not understood"),
        (["-g", "--format", "csv", "run.evp"], 2, "cannot show -g"),
        (["-o", "run.evp", "run.evp"], 2, "would replace the recording"),
        (["--tui", "run.evp"], 2, "needs a terminal"),
    ],
)
def test_mistakes_get_one_line(three_to_one, argv, status, message):
    Path("empty").touch()
    Path("foreign").write_text("neither of the two formats")
    shutil.copy(three_to_one, "run.evp")
    done = evprof("report", *argv, status=status)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
    assert json.loads(text("--format", "json", "run.evp"))["state"] == "complete"
