"""The manual's examples run, and its links lead somewhere."""

import os
import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run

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
    assert (checkout / "run.html").stat().st_size and (checkout / "new.evp").stat().st_size


@pytest.mark.usefixtures("perf_events")
def test_getting_started(checkout):
    output = run("sh", "-ec", examples("docs/getting-started.md"), env=WITH_EVPROF).stdout
    assert re.search(r"Callers of \S*strcmp.*\n.*% find\n", output)
    assert (checkout / "words.html").stat().st_size


def test_the_ci_script_fails_a_slower_program(build):
    Path("compare.sh").write_text(examples("docs/ci.md").split("evprof record --repeat")[0])
    for name, render in (("base", 10_000), ("new", 100_000)):
        Path(name).write_text(f"#!/bin/sh\nexec {build('regress.c')} turns 20000 {render} 0\n")
        Path(name).chmod(0o755)
    run("sh", "compare.sh", "./base", "./new", env=WITH_EVPROF, status=4)
    assert re.search(r"\| render \|.*slower", Path("profiles/diff.md").read_text())
    assert Path("profiles/diff.html").stat().st_size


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
