"""The exports that compilers and linkers take, each through to a finished build."""

import os
import re
import shutil
from pathlib import Path

import pytest
from exports import convert
from harness import WORKLOADS, evprof, need, need_perf, run
from naming import FAULTS, FILE, record_faults


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["dwarf", "stripped"])
def test_pprof_has_the_lines_that_go_needs(go_build, flags):
    record_faults(go_build("named.go", *flags))
    convert(convert(FILE, "first.pprof"), "cpu.pprof")
    lines = (WORKLOADS / "named.go").read_text().splitlines()
    start = 1 + lines.index("func hot(memory []byte) {")
    for path in ("first.pprof", "cpu.pprof"):
        assert re.search(
            rf"main\.hot \S+ s={start}\b", run("go", "tool", "pprof", "-raw", path).stdout
        )


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_bolt_takes_the_perf_data(build, kind):
    need_perf()
    tools = (
        Path(shutil.which("llvm-bolt") or shutil.which("llvm-bolt-16") or "bolt").resolve().parent
    )
    need(str(tools / "perf2bolt"))
    program = build("named.c", kind, "-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition")
    record_faults(program)
    assert "--callchains yes" in evprof("convert", FILE, "-o", "perf.data").stderr
    run(tools / "perf2bolt", "-nl", "-p", "perf.data", "-o", "counts", program)
    assert re.search(rf"^1 hot\S* \w+ {FAULTS}$", Path("counts").read_text(), re.M)
    run(tools / "llvm-bolt", program, "-data=counts", "-reorder-blocks=ext-tsp", "-o", "better")
    run("./better")
    convert(FILE, "stacks.data", "--callchains", "yes")
    assert "entry" in run("perf", "script", "-F", "ip,sym", "-i", "stacks.data").stdout


ORDERED = """#include "touch.h"
#define BODY { char *memory = fresh_memory(); TOUCH(memory); }
KEEP void never() BODY
KEEP static void once(int) BODY
extern "C" KEEP void twice() BODY
namespace deep { template <class T> KEEP void thrice(T) BODY }
int main(int n, char **) {
    once(1); twice(); twice();
    for (int i = 0; i < 3; i++) deep::thrice(1.0);
    if (n > 1) never();
    return 0;
}
"""


def test_lld_takes_the_symbol_order():
    need("g++", "ld.lld")
    Path("app.cc").write_text(ORDERED)
    link = ["g++", "-O1", f"-I{WORKLOADS}", "-ffunction-sections", "-fuse-ld=lld", "app.cc"]
    run(*link, "-o", "app")
    record_faults("./app")
    os.unlink("app")
    order = convert(FILE, "app.order").read_text().split()
    hottest = ["_ZN4deep6thriceIdEEvT_", "twice", "_ZL4oncei"]
    assert order[:3] == hottest and "main" in order and "_Z5neverv" not in order
    run(*link, "-Wl,--symbol-ordering-file=app.order,--fatal-warnings", "-o", "app")
    linked = re.findall(r" [tTW] (\S+)", run("nm", "-n", "app").stdout)
    assert linked[:3] == hottest
    library = evprof("convert", FILE, "--format", "symbol-order", "--dso", "libc.so.6", status=None)
    assert "twice" not in library.stdout


def test_a_stripped_program_has_no_symbol_order(build):
    record_faults(build("named.c", "-s"))
    assert "not stripped" in evprof("convert", FILE, "-o", "app.order", status=1).stderr
    assert not Path("app.order").exists()
