"""The size of a recording's web page, and how long Chromium takes to draw it and to zoom."""

import json
import shutil
import subprocess
from pathlib import Path

from measure import print_row, spread
from workloads import SOURCES, Workloads, run

DRIVER = SOURCES.parent / "e2e" / "browser.mjs"
# The milliseconds from START until the browser has painted what ACTION did.
PAINTED = """(async () => {
  const start = START; ACTION;
  for (const frame of [1, 2]) await new Promise(requestAnimationFrame);
  return performance.now() - start;
})()"""
ENTER = (
    "document.querySelector('#flame').dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'}))"
)
ZOOM_DEPTH = 5


def has_browser() -> bool:
    modules = SOURCES.parent / "node_modules" / "playwright-core"
    return bool(shutil.which("chromium") and shutil.which("node") and modules.exists())


def draw_and_zoom(page: Path) -> tuple[float, float]:
    calls = [
        ["goto", page.as_uri()],
        ["waitForSelector", "body[data-ready]"],
        ["evaluate", PAINTED.replace("START", "0").replace("ACTION", "")],
        *[["press", "#flame", "ArrowDown"]] * ZOOM_DEPTH,
        ["evaluate", PAINTED.replace("START", "performance.now()").replace("ACTION", ENTER)],
        ["evaluate", "location.hash"],
    ]
    script = "".join(json.dumps(call) + "\n" for call in calls)
    command = ["node", str(DRIVER), str(shutil.which("chromium"))]
    output = subprocess.check_output(command, input=script, text=True)
    answers = [json.loads(line) for line in output.splitlines()]
    if any(answer["faults"] for answer in answers) or "zoom" not in answers[-1]["result"]:
        raise RuntimeError(f"the page did not zoom:\n{output}")
    return answers[2]["result"], answers[-2]["result"]


def print_page_costs(work: Workloads, name: str, recording: Path, rounds: int) -> None:
    page = work.folder / "page.html"
    run([work.evprof, "report", "-o", page, recording])
    draws, zooms = zip(*(draw_and_zoom(page) for _ in range(rounds)))
    size = f"{page.stat().st_size / 1e6:.1f} MB"
    print_row(name, size, spread(draws, " ms", 0), spread(zooms, " ms", 0))
