"""The web page, in a real browser, and the static picture."""

import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

import browser
import evp_writer as ew
from harness import WORKLOADS, evprof, record, report, run, samples_by
from heaps import history, near
from pprof_writer import write_pprof

# Of callers.c: all, its command, _start, two frames of libc, main, and then its callees.
CALLER_DEPTH = 6


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def page(request):
    if not browser.is_available(request.param):
        pytest.skip(f"needs {request.param}, node and `npm ci --prefix tests`")
    opened = browser.Browser(request.param)
    yield opened
    opened.close()


def show(page, recording, *argv, fragment=""):
    evprof("report", *argv, "-o", "run.html", recording)
    page.open("run.html", fragment)


def test_the_flame_graph_zooms_and_keeps_its_view_in_the_url(page, three_to_one):
    show(page, three_to_one, "--symbols", "work")
    assert page.point_at_box(0.5, CALLER_DEPTH)[1].startswith("75.00% · 300 events · heavy")
    place, light = page.point_at_box(0.9, CALLER_DEPTH)
    assert light.startswith("25.00% · 100 events · light")
    page.call("mouse.click", *place)
    assert page.point_at_box(0.1, CALLER_DEPTH)[1] == light

    fragment = page.call("evaluate", "location.hash")
    page.open("run.html", fragment)
    assert page.point_at_box(0.1, CALLER_DEPTH)[1] == light
    page.call("press", "#flame", "Escape")
    assert "heavy" in page.point_at_box(0.1, CALLER_DEPTH)[1]

    page.call("check", "#inverted")
    assert "· 400 events · work" in page.point_at_box(0.5, 1)[1]
    assert "· 300 events · middle" in page.point_at_box(0.5, 2)[1]


def test_bytes_and_negative_values(page):
    file = ew.File(ew.event("heap", more={66: ew.fields({1: 2, 2: 2, 3: 2})}))
    file.define(ew.program("main", "fill", "free"))
    for node, value in (7, 16 << 20), (8, -48 << 20):
        file.add(ew.SUMS, ew.packed([node], ew.SECOND, value, more={29: ew.varints(1)}))
    Path("heap.evp").write_bytes(bytes(file.end_run().end([(2, 2**64 - (32 << 20))])))
    show(page, "heap.evp")
    assert page.text("#selected").startswith("\u221232.0 MiB")
    assert page.point_at_box(0.2, 3)[1].startswith("25.00% · 16.0 MiB · fill")
    assert page.point_at_box(0.3, 3)[1].startswith("-75.00% · \u221248.0 MiB · free")


def test_the_timeline_counts_from_the_recordings_start(page):
    file = ew.File(header={12: 86400 * ew.SECOND, 13: 10 * ew.SECOND})
    file.define(ew.program("main", "early", "late"))
    file.sample([7], 12 * ew.SECOND).sample([8] * 3, 14 * ew.SECOND)
    Path("late.evp").write_bytes(bytes(file.end_run().end()))
    show(page, "late.evp", "--time", "+1s,")
    assert page.call("evaluate", "document.querySelector('#from').value") == "1"
    assert re.match(r"\d\d:\d\d:01 \S+ to ", page.text("#time-of-day"))
    page.call("press", "#from", "Control+a")
    page.call("keyboard.type", "3\n")
    assert page.text("#selected").startswith("3 samples")


def test_search_tables_and_theme_work_by_keyboard(page, three_to_one):
    show(page, three_to_one, "--symbols", "work")
    page.call("keyboard.press", "/")
    page.call("keyboard.type", "^LIGHT$")
    assert page.text("#matched") == "0.00% of the stacks match"
    page.call("check", "#pattern")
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
    assert page.point_at_box(0.2, 1)[1].startswith("+0.0% · 500 events → 500 events · parse")
    assert page.point_at_box(0.7, 1)[1].startswith("+100.0% · 300 events → 600 events · render")
    assert page.point_at_box(0.95, 1)[1].startswith(
        "only in the base · 200 events → 0 events · save"
    )
    page.call("click", "[value=functions]")
    assert [(row[0], row[1], row[5]) for row in page.rows("#functions")] == [
        ("slower", "+100.0%", "render"),
        ("faster", "gone", "save"),
        ("unclear", "+0.0%", "parse"),
    ]
    page.call("fill", "#search", "save")
    assert page.text("#matched") == "20.00% of the base and 0.00% of the new match"
    assert [row[5] for row in page.rows("#functions")] == ["save"]
    page.call("setViewportSize", {"width": 420, "height": 800})
    assert page.call("evaluate", "document.querySelector('td:has(.parts)').clientWidth") > 200
    page.call("setViewportSize", {"width": 1200, "height": 800})
    page.call("click", "[value=run]")
    assert len(re.findall(r"(Base|New): page-faults.*?none lost", page.text("#run"))) == 2
    assert not page.accessibility_faults()


LONG = "lib::detail::Table<" + ", ".join(["std::basic_string<char, std::allocator<char> >"] * 9)
LONG += ">::rehash"


@pytest.fixture
def named():
    """A profile with awkward names, of which `helper` has 40 callers."""
    lines = ["main;vec::operator[] 25", "main;cc1+0xbed990 20", f"main;{LONG} 15"]
    lines += [f"main;caller{n};helper 1" for n in range(40)]
    Path("named.folded").write_text("\n".join(lines) + "\n")
    return "named.folded"


@pytest.mark.parametrize(
    "typed, share", [("operator[]", 25), ("CC1+0xbed990", 20), ("Table<…>::re", 15), ("c.1", 0)]
)
def test_search_is_for_plain_text(page, named, typed, share):
    show(page, named)
    page.call("fill", "#search", typed)
    assert page.text("#matched") == f"{share:.2f}% of the stacks match"


def test_search_finds_inlined_functions_and_no_commands(page, three_to_one):
    show(page, three_to_one, "--symbols", "work", fragment="#tab=lines")
    assert "Made with --symbols work" in page.text("#filters")
    page.call("fill", "#search", "callers")
    assert page.text("#matched").startswith("0.00%")
    page.call("fill", "#search", "middle (inlined)")
    page.call("click", "[value=functions]")
    assert [row[1:4:2] for row in page.rows("#functions")] == [["75.00%", "middle (inlined)"]]
    assert "inlined functions have their own Self" in page.text("#filters")


@pytest.mark.parametrize("width", [1200, 420])
def test_a_long_name_keeps_its_own_part(page, named, width):
    page.call("setViewportSize", {"width": width, "height": 800})
    show(page, named, fragment="#tab=functions&search=rehash")
    own = "document.querySelector('td .parts span + span')"
    seen = page.call("evaluate", f"[{own}.textContent, {own}.scrollWidth <= {own}.clientWidth]")
    page.call("click", "#functions tbody tr")
    heading = page.text("h2")
    page.call("setViewportSize", {"width": 1200, "height": 800})
    assert (seen, heading) == (["rehash", True], "lib::detail::Table<…>::rehash")


def test_a_narrow_page_keeps_line_numbers_and_the_chosen_function_in_sight(page, three_to_one):
    page.call("setViewportSize", {"width": 300, "height": 600})
    show(page, three_to_one, "--symbols", "work", fragment="#tab=lines")
    cell = "document.querySelector('#lines td:nth-child(2)')"
    last = f"{cell}.querySelector('span + span')"
    fits = f"{last}.getBoundingClientRect().right <= {cell}.getBoundingClientRect().right"
    number = page.call("evaluate", f"{fits} ? {last}.textContent : ''")
    page.call("evaluate", "document.querySelector('#lines tbody tr').click()")
    heading_end = page.call(
        "evaluate", "document.querySelector('h2').getBoundingClientRect().bottom"
    )
    page.call("setViewportSize", {"width": 1200, "height": 800})
    assert re.fullmatch(r":\d+", number) and heading_end < 600


def test_every_caller_can_be_reached_and_focus_stays(page, named):
    show(page, named, fragment="#tab=functions")
    page.call("press", "#functions tbody tr", "ArrowDown")
    page.call("keyboard.press", "Home")
    page.call("keyboard.press", "Enter")
    assert "helper" in page.focused()
    page.call("press", "#detail table + .more", "Enter")
    assert sum(row[1].startswith("caller") for row in page.rows("#detail")) == 40
    page.call("keyboard.press", "Enter")
    assert page.text("h2").startswith("caller")
    assert page.call("evaluate", "document.activeElement.closest('#detail') !== null")


def test_one_step_leads_to_a_functions_lines_and_their_source(page, build):
    recording = record("-e", "page-faults:u", "-c", 1, "-g", "--", build("callers.c", "-g"))
    show(page, recording, "--source-dir", WORKLOADS, fragment="#tab=functions")
    page.call("click", "#functions tbody tr")
    assert "memory[i * size] = 1;" in page.text("#detail pre")
    page.call("click", "#its-lines")
    assert {row[2] for row in page.rows("#lines")} == {"work"}
    assert "lines of work" in page.text("#filters")


def test_back_undoes_a_typed_range_but_not_the_theme(page, build):
    show(page, record("--", build("split.c"), "0.3"))
    whole = page.text("#selected")
    for name, text in ("#to", "0.1"), ("#from", "0.2"):
        page.call("press", name, "Control+a")
        page.call("keyboard.type", f"{text}\n")
    assert "must end after it starts" in page.text("#refusal")
    assert "0 to 0.1 s" in page.text("#filters") and page.text("#selected") != whole
    page.call("click", "#theme")
    page.back()
    assert page.text("#selected") == whole
    assert page.call("evaluate", "document.documentElement.dataset.theme") == "dark"


def test_any_thread_command_or_process_of_a_build_can_be_chosen(page, build):
    script = 'for n in $(seq 90); do "$0" 5; done; "$0" 100000; true'
    events = "-e", "page-faults:u", "-c", 1, "--argv"
    recording = record(*events, "--", "sh", "-c", script, build("faults.c"))
    show(page, recording)
    stops = "document.querySelectorAll('#tracks button:not([tabindex=\"-1\"])').length"
    assert page.call("evaluate", stops) == 1
    by_tid, by_comm = samples_by("tid", recording), samples_by("comm", recording)
    quietest = min(by_tid, key=by_tid.get)
    page.call("fill", "#find-thread", f" {quietest}")
    page.call("press", "#tracks button", "Enter")
    assert page.text("#selected").startswith(f"{by_tid[quietest]:,} samples")
    assert page.focused().endswith(str(quietest))
    page.call("fill", "#find-thread", "faults")
    page.call("click", "#tracks button")
    assert "command faults" in page.text("#filters")
    assert int(page.text("#selected").split()[0].replace(",", "")) >= by_comm["faults"]

    page.call("mouse.click", *page.place("#lives", 0.9, 24))
    by_pid = samples_by("pid", recording)
    assert f"process {max(by_pid, key=by_pid.get)} faults" in page.text("#filters")
    assert not page.accessibility_faults()


def test_the_run_tab_says_what_has_no_name(page, build):
    run("strip", build("split.c"), "-o", "stripped")
    show(page, record("--", "./stripped", "0.1"), fragment="#tab=run")
    assert re.search(r"% of the samples are in stripped without a name", page.text("#run"))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_view_passes_the_accessibility_check(page, three_to_one, theme):
    show(page, three_to_one, fragment=f"#theme={theme}&tab=functions")
    page.call("click", "#functions tbody tr")
    for tab in "flame", "functions", "lines", "run":
        page.call("click", f"[value={tab}]")
        assert not page.accessibility_faults()


def test_a_click_on_the_heap_shows_what_was_live_then(page, build):
    path = record("--heap", "--", build("heap.c", "-g"), "pauses")
    show(page, path, fragment="#tab=functions")
    assert re.fullmatch(r"Heap \d.\d MiB, resident \d+.\d MiB", page.text("#memory-sizes"))
    sizes = history(path)["over_time"]["heap"]
    for name, size in ("load", 8e6), ("leak", 2e6):
        steps = [step for step, level in enumerate(sizes) if level == near(size, 0.05)]
        middle = steps[len(steps) // 2] / len(sizes)
        page.call("mouse.click", *page.place("#memory-curves", middle, 20))
        assert re.fullmatch(r"\d.\d MiB live at [\d.]+ s", page.text("#selected"))
        names = {cell for row in page.rows("#functions") for cell in row}
        assert names & {"load", "leak"} == {name}
    assert not page.accessibility_faults()


def test_a_pprof_file_opens_on_its_default_type_and_has_no_timeline(page):
    write_pprof("heap", "objects/count space/bytes", [("fill", [3, 4096])])
    assert not evprof("report", "-o", "run.html", "heap").stderr
    page.open("run.html")
    assert page.text("#selected").startswith("4.0") and "Drag" not in page.text("#selected")
    assert not page.call("isVisible", "#tracks") and not page.call("isVisible", "#from")
    page.open("run.html", "#event=0")
    assert page.text("#summary").startswith("3;")
