"""The web page, in a real browser, and the static picture."""

import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

import browser
from harness import evprof, record, report, samples_by

# Of callers.c: all, its command, _start, two frames of libc, main, and then its callees.
CALLER_DEPTH = 6


@pytest.fixture(scope="module")
def page():
    if not browser.is_available():
        pytest.skip("needs chromium, node and `npm ci --prefix tests`")
    opened = browser.Browser()
    yield opened
    opened.close()


def show(page, recording, *argv, fragment=""):
    evprof("report", *argv, "-o", "run.html", recording)
    page.open("run.html", fragment)


def test_the_flame_graph_zooms_and_keeps_its_view_in_the_url(page, three_to_one):
    show(page, three_to_one, "--symbols", "work")
    assert page.point_at_box(0.5, CALLER_DEPTH)[1].startswith("75.00% · 300 · heavy")
    place, light = page.point_at_box(0.9, CALLER_DEPTH)
    assert light.startswith("25.00% · 100 · light")
    page.call("mouse.click", *place)
    assert page.point_at_box(0.1, CALLER_DEPTH)[1] == light

    fragment = page.call("evaluate", "location.hash")
    page.open("run.html", fragment)
    assert page.point_at_box(0.1, CALLER_DEPTH)[1] == light
    page.call("press", "#flame", "Escape")
    assert "heavy" in page.point_at_box(0.1, CALLER_DEPTH)[1]

    page.call("check", "#inverted")
    assert "· 400 · work" in page.point_at_box(0.5, 1)[1]
    assert "· 300 · middle" in page.point_at_box(0.5, 2)[1]


def test_search_tables_and_theme_work_by_keyboard(page, three_to_one):
    show(page, three_to_one, "--symbols", "work")
    page.call("keyboard.press", "/")
    page.call("keyboard.type", "^LIGHT$")
    assert page.text("#matched") == "25.00% of the stacks match"
    page.call("fill", "#search", "")

    for _ in range(CALLER_DEPTH):
        page.call("press", "#flame", "ArrowDown")
    page.call("keyboard.press", "ArrowRight")
    assert "light" in page.text("#status")

    page.call("press", "[value=functions]", "Enter")
    totals = {row[3]: row[1] for row in page.rows("#functions")}
    assert (totals["heavy"], totals["light"], totals["main"]) == ("75.00%", "25.00%", "100.00%")
    page.call("press", "#functions tbody tr", "Enter")
    assert page.rows("#detail")[:2] == [["75.00%", "heavy"], ["25.00%", "light"]]
    page.call("press", "#sort-Function", "Enter")
    names = [row[3] for row in page.rows("#functions")]
    assert names == sorted(names)

    page.call("press", "[value=lines]", "Enter")
    assert page.rows("#lines")[0][3].strip() == "memory[i * size] = 1;"
    colours = "getComputedStyle(document.body).backgroundColor"
    before = page.call("evaluate", colours)
    page.call("press", "#theme", "Enter")
    assert page.call("evaluate", colours) != before


def test_a_range_a_thread_and_an_event_filter_the_rest(page, build):
    events = ["-e", "cpu-clock,page-faults/period=1/"]
    recording = record(*events, "--", build("split.c"), "0.1", "threads")
    show(page, recording, fragment="#tab=functions")
    clock, faults = report(recording)[:2]
    assert page.text("#selected").startswith(f"{clock['samples']:,} samples")

    page.drag(".track canvas", 0.1, 0.4)
    start, end = (page.call("inputValue", name) for name in ("#from", "#to"))
    within = report(recording, "--time", f"+{start},+{end}")[0]
    assert 0 < within["samples"] < clock["samples"]
    assert page.text("#selected").startswith(f"{within['samples']:,} samples")
    phases, listed = {"sixty", "thirty", "ten"}, {row[3] for row in page.rows("#functions")}
    assert phases & listed == phases & {row["symbol"] for row in within["rows"]}

    page.call("click", "#everything")
    page.call("click", ".track:nth-child(2) button")
    tid = int(page.text(".track:nth-child(2) button").split()[-1])
    assert page.text("#selected").startswith(f"{samples_by('tid', recording)[tid]:,} samples")

    page.call("click", "#everything")
    page.call("selectOption", "#event", "1")
    assert page.text("#selected").startswith(f"{faults['samples']:,} samples")


def test_hostile_names_stay_text(page, hostile):
    show(page, hostile)
    assert "</script><img src=x" in page.point_at_box(0.5, CALLER_DEPTH + 2)[1]
    for tab in ("functions", "lines", "run"):
        page.call("click", f"[value={tab}]")
        assert "script><img src=x onerror=alert(1)>" in page.text(f"#{tab}")
    assert page.call("evaluate", "document.querySelectorAll('img, b').length") == 0

    evprof("report", "-o", "run.svg", hostile)
    page.open("run.svg")
    assert page.call("evaluate", "document.querySelectorAll('img, script').length") == 0


def test_a_recording_without_samples_says_so(page, three_to_one):
    show(page, three_to_one, "--symbols", "absent")
    assert page.text("#summary") == "No samples."


def test_the_page_names_nothing_on_the_network(three_to_one):
    evprof("report", "--format", "html", "-o", "page", three_to_one)
    assert not re.search(r"https?://", Path("page").read_text())


def test_the_picture_gives_the_callers_their_widths(three_to_one, hostile):
    picture = evprof("report", "--format", "svg", "--symbols", "work", three_to_one).stdout
    widths = {
        group.find("{*}title").text.split()[0]: float(group.find("{*}rect").get("width"))
        for group in ElementTree.fromstring(picture).findall(".//{*}g")
        if group.find("{*}title") is not None
    }
    assert widths["heavy"] / widths["light"] == pytest.approx(3, rel=0.01)
    names = ElementTree.fromstring(evprof("report", "--format", "svg", hostile).stdout)
    assert any("</script><img" in text for text in names.itertext())


def test_a_diff_shows_what_grew_and_what_was_removed(page, build):
    for name, runs, pages in (("base", 2, (500, 300, 200)), ("new", 3, (500, 600, 0))):
        options = "-e", "page-faults:u", "-c", 1, "--repeat", runs
        record(*options, "--", build("regress.c"), "faults", *pages, output=name)
    only = "--symbols", "parse,render,save"
    evprof("diff", *only, "--format", "html", "-o", "diff.html", "base", "new")
    page.open("diff.html")
    assert page.text("#outcome").endswith("render (+100%). Faster: save (gone).")
    assert page.point_at_box(0.2, 1)[1].startswith("+0.0% · 500 → 500 · parse")
    assert page.point_at_box(0.7, 1)[1].startswith("+100.0% · 300 → 600 · render")
    assert page.point_at_box(0.95, 1)[1].startswith("only in the base · 200 → 0 · save")
    page.call("click", "[value=functions]")
    assert [(row[0], row[1], row[5]) for row in page.rows("#functions")] == [
        ("slower", "+100.0%", "render"),
        ("faster", "gone", "save"),
        ("unclear", "+0.0%", "parse"),
    ]
