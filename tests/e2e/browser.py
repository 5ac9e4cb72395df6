"""A page in a browser. Any console error, dialog or network request fails the call at hand."""

import json
import shutil
import subprocess
from pathlib import Path

DRIVER = Path(__file__).with_name("browser.mjs")
MODULES = DRIVER.parents[1] / "node_modules"
FLAME_ROW = 18


def is_available(program):
    return shutil.which(program) and shutil.which("node") and MODULES.exists()


class Browser:
    def __init__(self, program):
        command = ["node", str(DRIVER), shutil.which(program)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def close(self):
        self.process.communicate()

    def call(self, *words):
        print(json.dumps(words), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert not answer["faults"]
        return answer.get("result")

    def open(self, path, fragment=""):
        self.call("goto", "about:blank")
        self.call("goto", Path(path).resolve().as_uri() + fragment)
        if str(path).endswith(".html"):
            self.call("waitForSelector", "body[data-ready]")

    def text(self, selector):
        return self.call("textContent", selector)

    def rows(self, selector):
        rows = f"document.querySelectorAll('{selector} tbody tr')"
        return self.call("evaluate", f"[...{rows}].map(r => [...r.cells].map(c => c.textContent))")

    def place(self, selector, across, down):
        """The point at a fraction of an element's width, and some pixels below its top."""
        box = f"document.querySelector('{selector}').getBoundingClientRect().toJSON()"
        box = self.call("evaluate", box)
        return box["left"] + across * box["width"], box["top"] + down

    def point_at_box(self, across, depth):
        """Moves the pointer into the flame graph. Returns its place, and what the page says."""
        place = self.place("#flame-canvas", across, (depth + 0.5) * FLAME_ROW)
        self.call("mouse.move", *place)
        return place, self.text("#status")

    def focused(self):
        return self.call("evaluate", "document.activeElement.textContent")

    def back(self):
        script = "new Promise((r) => { addEventListener('popstate', () => r()); history.back(); })"
        self.call("evaluate", script)

    def accessibility_faults(self):
        self.call("evaluate", f"(() => {{ {(MODULES / 'axe-core/axe.min.js').read_text()} }})()")
        script = "axe.run().then((r) => r.violations.map((v) => [v.id, v.nodes[0].html]))"
        return self.call("evaluate", script)

    def drag(self, selector, start, end):
        self.call("mouse.move", *self.place(selector, start, 5))
        self.call("mouse.down")
        self.call("mouse.move", *self.place(selector, end, 5))
        self.call("mouse.up")
