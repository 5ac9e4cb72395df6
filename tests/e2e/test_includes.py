"""The check, in `make lint`, that includes point one way."""

import sys
from pathlib import Path

import pytest
from harness import ROOT, run


@pytest.mark.parametrize(
    "includes, fault",
    [
        ("lib/a.c>lib/a_private.h lib/a_private.h>lib/a.h format/b.c>lib/a.h", ""),
        ("lib/a.h>lib/b.h lib/b.h>lib/c.h lib/c.h>lib/a.h", "files include each other"),
        ("lib/a.c>lib/b.h lib/b.c>lib/c.h lib/c.h>lib/a.h", "modules include each other"),
        ("lib/x/a.c>lib/y/b.h lib/y/c.c>lib/x/d.h", "folders include each other"),
        ("report/a.c>record/b.h", "against the layers"),
    ],
)
def test_circles_are_found(includes, fault):
    pairs = [word.split(">") for word in includes.split()]
    names = {name for pair in pairs for name in pair}
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("".join(f'#include "{b}"\n' for a, b in pairs if a == name))
    check = ROOT / "tools/check_includes.py"
    said = run(sys.executable, check, *names, status=int(bool(fault))).stdout
    assert fault in said
    assert not fault or all(f"{a} includes {b}" in said for a, b in pairs)
