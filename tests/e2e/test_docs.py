"""The manual's examples run, and its links lead somewhere."""

import os
import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, need, run, run_workflow_step, workflow

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EVPROF = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}


def examples(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M))


@pytest.fixture
def checkout(here):
    """As much of one, after `make demo`, as the examples use."""
    (here / "build" / "demo").mkdir(parents=True)
    (here / "build" / "bin").symlink_to(BUILD / "bin")
    (here / "docs").symlink_to(ROOT / "docs")
    run("gcc", "-O2", "-g", "docs/examples/words.c", "-o", "build/demo/words")
    return here


def test_the_readme(checkout):
    output = run("sh", "-ec", examples("README.md")).stdout
    assert "Callers of find" in output and "strcmp(" in output
    assert (checkout / "run.html").stat().st_size and (checkout / "results/new.evp").stat().st_size


@pytest.mark.usefixtures("perf_events")
def test_getting_started(checkout):
    output = run("sh", "-ec", examples("docs/getting-started.md"), env=WITH_EVPROF).stdout
    assert re.search(r"Callers of \S*strcmp.*\n.*% find\n", output)
    assert (checkout / "words.html").stat().st_size


def test_the_ci_workflow_is_valid():
    need("actionlint")
    run("actionlint", "-", input=workflow())


def test_the_ci_workflows_steps_fail_a_slower_program(build):
    for name, render in (("base", 10_000), ("new", 100_000)):
        os.mkdir(name)
        Path(name, "app").write_text(
            f"#!/bin/sh\nexec {build('regress.c')} turns 20000 {render} 0\n"
        )
        Path(name, "Makefile").write_text("all:\n\tchmod +x app\n")
    settings = {**WITH_EVPROF, "GITHUB_STEP_SUMMARY": "summary"}
    run_workflow_step("Compare", settings, status=4)
    for night in "1", "2":
        run_workflow_step(
            "Trend", {**settings, "GITHUB_SHA": night * 40, "GITHUB_RUN_ID": night}, None
        )
    run_workflow_step("Summary", settings)
    summary = Path("summary").read_text()
    assert re.search(r"\| render \|", summary) and "Failed the 10% gate" in summary
    assert "2 points by commit" in summary
    assert Path("profiles/diff.html").stat().st_size and Path("profiles/trend.html").stat().st_size


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    linked = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
            linked |= {target} if page == PAGES[0] else set()
    assert linked >= set(PAGES[1:])
