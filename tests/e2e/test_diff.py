"""diff, on page faults, which are exact, and on constructed files."""

import json
import re
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from harness import evprof, record
from perf_data_writer import Writer

HOSTNAME = 3


@pytest.fixture(scope="module")
def faults(build, scratch):
    """faults(A, B, C) is a recording in which parse, render and save touch that many pages."""
    made = {}

    def recording(*pages, runs=3, flags=(), options=()):
        key = (pages, runs, flags, options)
        if key not in made:
            made[key] = record(
                *("-e", "page-faults:u", "-c", 1, "--repeat", runs, *options, "--"),
                *(build("regress.c", *flags), "faults", *pages),
                output=scratch / f"regress-{len(made)}.evp",
            )
        return made[key]

    return recording


def clock_file(name, samples, period=1_000_000, config=0, host="ci", lost=0):
    """One run of cpu-clock, with {object: samples}. Each object is one nameless function."""
    w = Writer()
    records = [w.comm(1, "app")]
    for n, (dso, count) in enumerate(samples.items(), 1):
        records.append(w.mmap(1, n << 20, 4096, f"/absent/{dso}"))
        records += [w.sample(1, 10, n << 20, period)] * count
    if lost:
        records.append(w.kernel_record(2, w.words(1, lost), 1, 20))
    Path(name).write_bytes(w.file([w.attr(1, config)], records, {HOSTNAME: w.string(host)}))
    return name


def clock_side(option, *runs):
    return [option, *(clock_file(f"{option[2:]}{n}", run) for n, run in enumerate(runs))]


def diff(*argv, status=0):
    return json.loads(evprof("diff", "--format", "json", *argv, status=status).stdout)


def rows(result, key="symbol"):
    return {row[key]: row for row in result["events"][0]["rows"]}


def verdicts(result, key="symbol"):
    return {
        name: row["verdict"]
        for name, row in rows(result, key).items()
        if row["verdict"] != "unclear" and row["share"] >= 0.02
    }


def test_the_function_that_got_slower_is_named_alone(faults):
    result = diff(faults(500, 300, 200), faults(500, 375, 200))
    assert verdicts(result) == {"render": "slower"}
    render = result["events"][0]["rows"][0]
    assert (render["dso"], render["base"], render["new"]) == ("regress", 300, 375)
    assert render["change"] == 0.25
    assert render["interval"] == pytest.approx([0.25, 0.25])  # Each run has the same faults.
    assert result["events"][0]["runs"] == [3, 3] and not result["sampling_error_only"]
    assert verdicts(diff(faults(500, 375, 200), faults(500, 300, 200))) == {"render": "faster"}


@pytest.mark.parametrize(
    "options, status",
    [
        (["--fail-above", "10%"], 4),
        (["--fail-above", " 24.9 "], 4),
        (["--fail-above", "25%"], 0),
        (["--fail-above", "10%", "--min-share", "50%"], 0),
        (["--fail-above", "10%", "--symbols", "parse"], 0),
        ([], 0),
    ],
)
def test_the_gate_needs_both_the_change_and_the_share(faults, options, status):
    done = evprof("diff", *options, faults(500, 300, 200), faults(500, 375, 200), status=status)
    assert ("Failed the" in done.stdout) == (status == 4)


def test_a_recording_passes_against_itself(faults):
    result = diff("--fail-above", "0", faults(500, 300, 200), faults(500, 300, 200))
    assert (result["gate"]["threshold"], result["gate"]["passed"]) == (0, True)
    assert {row["change"] for row in rows(result).values()} == {0}
    assert result["warnings"] == []


def test_everything_twice_as_slow_shows_unless_shares_are_compared(faults):
    files = faults(500, 300, 200), faults(1000, 600, 400)
    only = ("--symbols", "parse,render,save", "--fail-above", "10")
    result = diff(*only, *files, status=4)
    assert verdicts(result) == dict.fromkeys(["parse", "render", "save"], "slower")
    assert result["events"][0]["total"]["change"] == 1
    shares = diff("--normalize", *only, *files)
    assert verdicts(shares) == {}
    assert rows(shares)["render"]["base"] == rows(shares)["render"]["new"] == pytest.approx(0.3)


def test_functions_are_matched_across_a_rebuild(faults):
    result = diff(faults(500, 300, 200), faults(500, 300, 200, flags=("-DREBUILT",)))
    assert verdicts(result) == {"save": "faster", "store": "slower"}
    found = rows(result)
    assert (found["parse"]["new"], found["render"]["new"]) == (500, 300)
    assert (found["save"]["new"], found["save"]["change"]) == (0, -1)
    assert (found["store"]["base"], found["store"]["change"]) == (0, None)
    assert found["store"]["interval"][0] > 1 and found["store"]["interval"][1] is None


def test_a_program_is_followed_to_another_name(faults, build):
    shutil.copy(build("regress.c"), "patched")
    new = record(
        "-e", "page-faults:u", "-c", 1, "--repeat", 2, "./patched", "faults", 500, 375, 200
    )
    result = diff(faults(500, 300, 200), new)
    assert verdicts(result) == {"render": "slower"}
    assert rows(result)["render"]["dso"] == "patched"
    assert "regress in the base is taken to be patched" in result["warnings"]


def test_totals_include_what_was_called(faults):
    stacks = {"options": ("--call-graph", "dwarf,1024")}
    files = faults(50, 30, 20, **stacks), faults(50, 90, 20, **stacks)
    main = rows(diff("--total", *files))["main"]
    assert main["verdict"] == "slower" and main["new"] - main["base"] == pytest.approx(60, abs=2)
    assert "main" not in verdicts(diff(*files))


def test_runs_come_from_several_files_and_a_missing_function_is_zero(faults):
    one, other, new = faults(500, 300, 200), faults(500, 0, 200, runs=1), faults(500, 375, 200)
    listed = diff("--base", one, other, "--new", new)
    assert listed["events"][0]["runs"] == [4, 3]
    assert (rows(listed)["render"]["base"], rows(listed)["render"]["verdict"]) == (225, "unclear")
    assert listed == diff(f"--base={one}", "--new", new, "--base", other)


def test_without_files_the_last_two_recordings_are_compared(faults):
    shutil.copy(faults(500, 300, 200), "evprof.evp.old")
    shutil.copy(faults(500, 375, 200), "evprof.evp")
    assert verdicts(diff()) == {"render": "slower"}


def test_a_cut_file_loses_its_unfinished_run_and_exits_3(faults):
    data = faults(500, 300, 200, runs=12).read_bytes()
    Path("cut.evp").write_bytes(data[: len(data) * 3 // 4])
    result = diff("--fail-above", "10", "cut.evp", faults(500, 375, 200), status=3)
    assert 0 < result["events"][0]["runs"][0] < 12
    assert rows(result)["render"]["base"] == 300
    assert any("truncated" in warning for warning in result["warnings"])


def test_one_run_a_side_knows_only_sampling_error():
    files = clock_file("a", {"x": 100, "y": 100}), clock_file("b", {"x": 115, "y": 200})
    result = diff(*files)
    assert result["sampling_error_only"] and verdicts(result, "dso") == {"y": "slower"}
    assert (rows(result, "dso")["y"]["base"], result["events"][0]["unit"]) == (1e8, "ns")
    for form in ("text", "markdown"):
        assert "only sampling error is known" in evprof("diff", "--format", form, *files).stdout


def test_costs_do_not_depend_on_the_rate():
    result = diff(clock_file("a", {"x": 100}), clock_file("b", {"x": 400}, period=250_000))
    assert rows(result, "dso")["x"]["change"] == 0


def test_noise_between_runs_hides_what_sampling_error_would_not():
    def side(option, *counts):
        return clock_side(option, *({"x": count, "y": 3000} for count in counts))

    steady = diff(*side("--base", 990, 1000, 1010), *side("--new", 1290, 1300, 1310))
    assert verdicts(steady, "dso") == {"x": "slower"}
    noisy = diff(*side("--base", 700, 1000, 1300), *side("--new", 1000, 1300, 1600))
    assert verdicts(noisy, "dso") == {}


def test_a_small_change_of_everything_may_be_the_machines():
    files = *clock_side("--base", *[{"x": 1000}] * 4), *clock_side("--new", *[{"x": 1020}] * 4)
    result = diff(*files)
    assert result["events"][0]["drift"] == pytest.approx(0.02)
    assert verdicts(result, "dso") == {}
    assert verdicts(diff("--drift", "0", *files), "dso") == {"x": "slower"}


def test_differences_of_circumstance_are_warned_of(faults):
    done = evprof("diff", clock_file("a", {"x": 9}), clock_file("b", {"x": 9}, host="pc", lost=1))
    assert "the hosts differ: 'ci' in a, and 'pc' in b" in done.stderr
    assert "the new side lost 10.0% of its samples" in done.stderr
    both = faults(500, 375, 200, options=("-e", "minor-faults:u"))
    warnings = evprof("diff", faults(500, 300, 200), both).stderr
    assert "the commands differ" in warnings and "only the new side has minor-faults:u" in warnings


def test_files_with_nothing_to_compare_say_why():
    clock, empty = clock_file("clock", {"x": 9}), clock_file("empty", {})
    done = evprof("diff", clock, clock_file("faults", {"x": 9}, config=2), status=1)
    assert "no event in common (clock has cpu-clock; faults has page-faults)" in done.stderr
    assert done.stdout == ""
    assert "base side (empty) has no samples" in evprof("diff", empty, clock, status=1).stderr
    assert "new side (empty) has no samples" in evprof("diff", clock, empty, status=1).stderr
    assert "check the filters" in evprof("diff", "--comms", "z", clock, clock, status=1).stderr


@pytest.mark.parametrize(
    "argv, message",
    [
        (["a"], "the new side has no recording"),
        (["a", "b", "c"], "which side is 'c' on?"),
        (["--new", "a", "b"], "the base side has no recording"),
        (["-", "-"], "only once"),
        (["--confidence", "100", "a", "b"], "must be from"),
        (["--fail-above", "lots", "a", "b"], "lots"),
    ],
)
def test_wrong_usage_is_explained(argv, message):
    assert message in evprof("diff", *argv, status=2).stderr


def test_text_fits_the_terminal(faults, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = evprof("diff", faults(500, 300, 200), faults(500, 375, 200)).stdout
    assert re.search(r"300 +375 +\+25\.0% +\+2\S+% to \+2\S+% +slower +render +regress\n", text)
    assert max(map(len, text.splitlines())) <= 80


def test_names_stay_text():
    name = "<b>|`@me\x1b[31m\n*"
    files = clock_file("a", {name: 100}), clock_file("b", {name: 300})
    assert "<b>|`@me\\x1b[31m\\x0a*" in evprof("diff", *files).stdout
    done = evprof("diff", "--format", "markdown", "--fail-above", 10, *files, status=4)
    assert done.stdout.startswith("### Failed the 10% gate") and "Failed the" in done.stderr
    assert r"| \<b\>\|\`\@&#8203;me\\x1b\[31m\\x0a\* | 100.00 ms | 300.00 ms |" in done.stdout


def test_the_picture_shows_both_sides(faults):
    files = faults(500, 300, 200), faults(500, 600, 200, runs=2, flags=("-DREBUILT",))
    picture = ElementTree.fromstring(evprof("diff", "--format", "svg", *files).stdout)
    boxes = {box.find("{*}title").text: box.find("{*}rect") for box in picture.findall("{*}g")}

    def hue(title):
        red, _, blue = bytes.fromhex(boxes[title].get("fill")[1:])
        return "grey" if abs(red - blue) < 10 else "red" if red > blue else "blue"

    assert (hue("parse (+0.0%)"), hue("render (+100.0%)")) == ("grey", "red")
    assert (hue("save (only in the base)"), hue("store (only in the new side)")) == ("blue", "red")
    widths = [
        float(boxes[box].get("width")) for box in ("parse (+0.0%)", "save (only in the base)")
    ]
    assert widths[0] / widths[1] == pytest.approx(5, rel=0.01)


@pytest.mark.usefixtures("perf_events")
def test_counts_are_compared_event_by_event(build, faults):
    def counted(name, pages, runs, events="page-faults:u,task-clock:u,duration_time"):
        options = "-o", name, "-r", runs, "-e", events
        evprof("stat", "record", *options, "--", build("regress.c"), "faults", pages, 0, 0)
        return name

    base, new = counted("base", 1000, 5), counted("new", 2000, 5)
    events = diff("--fail-above", 10, base, new, status=4)["events"]
    pages, clock, wall = (event["rows"][0] for event in events)
    assert (events[0]["runs"], pages["verdict"]) == ([5, 5], "slower")
    assert pages["new"] - pages["base"] == pytest.approx(1000, abs=5)
    assert events[1]["unit"] == events[2]["unit"] == "ns" and min(clock["base"], wall["base"]) > 1e5
    assert re.search(r"slower +page-faults:u\n", evprof("diff", base, new).stdout)
    assert "| page-faults:u |" in evprof("diff", "--format", "markdown", base, new).stdout

    events = diff(counted("a", 1000, 1), counted("b", 2000, 1))["events"]
    pages, clock, _ = (event["total"] for event in events)
    assert (pages["verdict"], clock["verdict"]) == ("slower", "unclear")
    assert clock["interval"] == [-1, None]

    other = counted("other", 1, 1, "minor-faults:u")
    assert "no event in common" in evprof("diff", base, other, status=1).stderr
    assert "base holds counts" in evprof("diff", base, faults(500, 300, 200), status=1).stderr
    assert "no stacks" in evprof("diff", "--format", "html", base, new, status=2).stderr


def test_the_output_never_replaces_a_recording():
    files = clock_file("a", {"x": 9}), clock_file("b", {"x": 9})
    for name in files:
        assert "would replace" in evprof("diff", "-o", name, *files, status=2).stderr


def test_a_gate_that_cannot_tell_says_so_and_fails_only_if_strict():
    base = clock_side("--base", {"app": 900}, {"app": 1100}, {"app": 1000})
    new = clock_side("--new", {"app": 1150}, {"app": 950}, {"app": 1050})
    gate = diff("--fail-above", "10%", *base, *new)["gate"]
    assert (gate["passed"], gate["conclusive"]) == (True, False) and 10 <= gate["runs_needed"] < 100
    text = evprof("diff", "--fail-above", "10%", "--strict", *base, *new, status=4).stdout
    assert f"About {gate['runs_needed']} runs" in text and "Passed" not in text
    assert diff("--fail-above", "100%", "--strict", *base, *new)["gate"]["conclusive"]


def test_one_run_a_side_fails_the_gate_only_past_a_machines_noise():
    base, slower, twice = (clock_file(f"{n}.data", {"app": n}) for n in (5000, 6500, 10_000))
    assert not diff("--fail-above", "10%", base, slower)["gate"]["conclusive"]
    diff("--fail-above", "10%", "--drift", 0, base, slower, status=4)
    diff("--fail-above", "10%", base, twice, status=4)


@pytest.fixture
def helpers(build):
    def recording(name, *pages, flags=()):
        argv = ("-e", "page-faults:u", "-c", 1, "--repeat", 2, build("helpers.c", "-g", *flags))
        return record(*argv, *pages, output=name)

    return recording


@pytest.mark.parametrize("options", [[], ["--inlines"]])
def test_inlining_moves_no_cost(helpers, options):
    files = helpers("a.evp", 100, 300, 50), helpers("b.evp", 100, 300, 50, flags=["-DCALLED"])
    found = diff(*options, *files)
    assert verdicts(found) == {} and rows(found)["large"]["base"] == 300
    trend = evprof("trend", *options, "--fail-above", 10, "--format", "json", *files)
    (event,) = json.loads(trend.stdout)["events"]  # Its total differs by the loader's faults.
    changes = {row["symbol"]: row["changes"] for row in event["rows"]}
    assert changes["large"] == changes["job"] == [] and not changes.get("small")


def test_a_slower_row_names_the_inlined_function_or_the_line(helpers):
    base = helpers("base.evp", 100, 300, 50)
    new = helpers("new.evp", 270, 300, 50)
    assert rows(diff(base, new))["job"]["cause"] == {"inlined": "small", "base": 100, "new": 270}
    assert "job is slower mostly in the inlined small" in evprof("diff", base, new).stdout
    new = helpers("new.evp", 100, 300, 150, flags=["-DMOVED"])
    assert rows(diff(base, new))["job"]["cause"] == {
        "lines": "helpers.c:138",
        "base": 50,
        "new": 150,
    }
