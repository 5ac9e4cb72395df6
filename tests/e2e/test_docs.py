"""The manual's examples run, and its links lead somewhere."""

import os
import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, need, need_ptrace, run, run_workflow_step, workflow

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


RECIPES = {
    "Where does the time go?": r"Callers of \S*strcmp.*\n.*% find\n(?s:.*)words.c:\d+ .*strcmp",
    "Why did it stall?": r"futex +request\n(?s:.*)ms at \+.*: request in futex",
    "Where does the memory go?": r"heap-peak(?s:.*)load_items +catalog.c:16(?s:.*)Short-lived",
    "Why is the build slow?": r"cc1 .*stalls\.c",
    "What is this server doing now?": r"% +busy-server ",
    "Did my change help?": r"-\d\d.*faster +wall",
    "When did it regress?": r"Changed: .* at c5",
    "Which Python line is it?": r"job\.py +words\n(?s:.*)job\.py:\d+ +counts\[word\]",
    "What is a running JVM doing?": r"% +Shapes\.work\(int\)",
    "How do I record inside a container?": r"ptrace",
    "How do I read it on another machine?": r"words.c:\d+ .*strcmp",
    "Can the compiler or the linker use it?": r" t find\n",
}


def recipes():
    _, *parts = re.split(r"^## (.*)\n", (ROOT / "docs/recipes.md").read_text(), flags=re.M)
    return dict(zip(parts[::2], parts[1::2]))


@pytest.mark.parametrize("question", recipes())
def test_recipe(checkout, question):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", recipes()[question], re.S | re.M))
    if "java" in script:
        need("javac", "jcmd")
    if "lld" in script:
        need("ld.lld")
    if "ptrace" in script or "python" in script:
        need_ptrace()
    assert re.search(RECIPES[question], run("sh", "-ec", script, env=WITH_EVPROF).stdout)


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
    run_workflow_step("Summary", settings)
    summary = Path("summary").read_text()
    assert re.search(r"\| render \|", summary) and "Failed the 10% gate" in summary
    assert Path("profiles/diff.html").stat().st_size


def test_the_ci_workflow_can_fail_at_night(build):
    os.mkdir("new")
    Path("new/Makefile").write_text("all:\n\tchmod +x app\n")
    work = f"{build('regress.c')} turns 20000 0 0"

    def night(commit, script, status):
        Path("new/app").write_text(f"#!/bin/sh\n{script}\n")
        run_id = str(len(list(Path().glob("history/*"))))
        settings = {**WITH_EVPROF, "GITHUB_SHA": commit * 40, "GITHUB_RUN_ID": run_id}
        run_workflow_step("Trend", settings, status)
        return Path("profiles/trend.md").read_text()

    night("1", work, 0)
    night("1", work, 0)
    assert "Cannot judge" in night("2", f"{work}; kill -ABRT $$", 4)
    assert "Failed the 10% gate" in night("3", f"{build('regress.c')} turns 20000 300000 0", 4)
    assert Path("profiles/trend.html").stat().st_size
    assert not re.search(r"continue-on-error|vars\.|secrets\.", workflow())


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
