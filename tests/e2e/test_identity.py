"""One identity for a function, in report, diff, trend and the exports."""

import json
import os
import sys
from pathlib import Path

import pytest
from exports import READERS, convert
from harness import evprof, need, need_ptrace, need_root, record, report, run, stacks

SPIN = "def get():\n    for i in range({}):\n        i * i\n"


def write(directory, files):
    for name, text in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def as_json(command, *argv):
    return json.loads(evprof(command, "--format", "json", *argv).stdout)


def compared(command, *argv):
    rows = as_json(command, *argv)["events"][0]["rows"]
    return {(row["dso"], row["symbol"]): row for row in rows}


def reported(*argv, of="period"):
    rows = as_json("report", "--sort", "dso,symbol", *argv)["events"][0]["rows"]
    return {(row["dso"], row["symbol"]): row[of] for row in rows if row[of]}


def record_python(checkout, files):
    need_ptrace()
    write(checkout, files)
    main = Path(checkout, "main.py").resolve()
    return record("--runtime", "python", "--", sys.executable, main, output=f"{checkout}.evp")


def shop(comment=""):
    lambdas = (
        "a = lambda: [*map(abs, range(3_000_000))]\nb = lambda: [*map(abs, range(1_000_000))]\n"
    )
    return {
        "billing/views.py": comment + SPIN.format(6_000_000),
        "search/views.py": SPIN.format(2_000_000),
        "main.py": f"{comment}{lambdas}import billing.views, search.views\n"
        "billing.views.get(); search.views.get(); a(); b()\n",
    }


def test_python_namesakes_are_rows_of_their_own_in_every_checkout():
    base, new = record_python("base", shop()), record_python("new", shop("# A comment.\n"))
    evprof("convert", base, new, "-o", "both.evp")
    gets = {("billing/views.py", "get"), ("search/views.py", "get")}
    lambdas = {("main.py", "<lambda>(main.py:2)"), ("main.py", "<lambda>(main.py:3)")}

    def own(rows):
        return {
            key for key in rows if key[0].endswith(("views.py", "main.py")) and "<m" not in key[1]
        }

    assert own(reported(new)) == own(reported(base, new)) == gets | lambdas
    assert own(reported("both.evp")) == gets | lambdas
    rows = compared("diff", base, new)
    assert own(rows) == gets | lambdas
    assert all(rows[key]["base"] and rows[key]["new"] for key in gets | lambdas)
    rows = compared("trend", "--min-share", 0.1, base, new)
    assert own(rows) == gets | lambdas and all(all(rows[key]["costs"]) for key in own(rows))
    assert own(compared("trend", "--min-share", 0.1, "both.evp")) == gets | lambdas

    for output, read in READERS.items():
        names = {name for stack in read(convert(new, output), "cpu-clock") for name in stack}
        assert {"get (billing/views.py)", "get (search/views.py)"} <= names, output
    for option in (("-d", "search/views.py"), ("-S", "get (search/views.py)")):
        assert own(reported(*option, new)) == {("search/views.py", "get")}


def test_unrelated_python_files_are_not_paired():
    for name in ("orders", "users"):
        main = f"import {name}; {name}.get()"
        record_python(name, {f"{name}.py": SPIN.format(3_000_000), "main.py": main})
    assert "taken to be" not in evprof("diff", "orders.evp", "users.evp").stderr
    rows = compared("diff", "orders.evp", "users.evp")
    assert rows["orders.py", "get"]["new"] == rows["users.py", "get"]["base"] == 0


def test_a_javascript_function_is_one_row_in_all_processes_and_after_an_edit():
    need("node")
    source = (
        "let t = 0;\n[1].forEach(n => { for (let i = 0; i < 2e7; i++) t = (t * 31 + i) % 1009 });"
    )
    for side, text in (("base", source), ("new", "// A comment.\n" + source)):
        write(side, {"app.js": text})
        record(
            "--runtime", "node", "--repeat", 2, "--", "node", f"{side}/app.js", output=side + ".evp"
        )
    rows = [row for row in report("new.evp")[0]["rows"] if "anonymous at app.js:3" in row["symbol"]]
    assert [(row["dso"], row["symbol"]) for row in rows] == [("[JIT]", "[anonymous at app.js:3]")]
    rows = compared("diff", "base.evp", "new.evp")
    (row,) = (row for key, row in rows.items() if "app.js:2" in key[1] or "app.js:3" in key[1])
    assert row["base"] > 0 and row["new"] > 0


TOUCH = """#include <sys/mman.h>
__attribute__((noipa)) static void NAME(int pages) {
    volatile char *p = mmap(0, pages * 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < pages; i++) p[i * 4096] = 1;
}
void ENTRY(int pages) { NAME(pages); }
"""
FAULTS = ("-e", "page-faults:u", "-c", 1)


def build_namesakes(checkout, pages, copy):
    """touch() is in two files, and parse() is a compiler's copy."""
    need("gcc")
    files = {
        f"{entry}.c": TOUCH.replace("NAME", name).replace("ENTRY", entry)
        for entry, name in (("a", "touch"), ("b", "touch"), ("c", "parse"))
    }
    files["c.c"] = f'static void parse(int) asm("parse.constprop.{copy}");\n' + files["c.c"]
    files["main.c"] = f"void a(int), b(int), c(int);\nint main() {{ a(300); b({pages}); c(50); }}"
    write(checkout, files)
    run("gcc", "-O1", "-g", "-o", "app", *files, cwd=checkout)
    return f"{checkout}/app"


@pytest.mark.parametrize("raw", [(), ("--raw",)])
def test_static_namesakes_are_apart_and_a_compilers_copies_are_one(raw):
    base = record(*FAULTS, *raw, "--", build_namesakes("base", 100, 0), output="base.evp")
    new = record(*FAULTS, *raw, "--", build_namesakes("new", 112, 1), output="new.evp")
    names = ("touch(a.c)", "touch(b.c)", "parse")
    rows = reported(base, new)
    assert [rows["app", name] for name in names] == [600, 212, 100]
    rows = compared("diff", base, new)
    assert [rows["app", name]["new"] for name in names] == [300, 112, 50]
    assert [rows["app", name]["verdict"] for name in names] == ["unclear", "slower", "unclear"]
    assert rows["app", "touch(b.c)"]["interval"] == pytest.approx([0.12, 0.12])
    assert (
        "touch(b.c) (+12.0%)" in evprof("diff", "--fail-above", "10%", base, new, status=4).stdout
    )
    rows = compared("trend", base, new)
    assert [rows["app", name]["costs"] for name in names] == [[300, 300], [100, 112], [50, 50]]
    assert (
        "touch(b.c) (+12.0%" in evprof("trend", "--fail-above", "10%", base, new, status=4).stdout
    )
    assert reported("-S", "parse.constprop.1", new) == {("app", "parse"): 50}
    assert "parse.constprop.1+0x" in evprof("script", new).stdout


def test_a_lambda_is_followed_through_builds_but_never_within_one():
    need("g++")
    source = """#include <sys/mman.h>
#define LAMBDA [](int n) __attribute__((noipa)) { \\
    auto p = (volatile char *)mmap(0, n * 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \\
    while (n--) p[n * 4096] = 1; }
int main(int argc, char **) { ADDED; auto a = LAMBDA; auto b = LAMBDA; argc > 1 ? a(90) : b(30); }
"""
    for side, added in (("base", ""), ("new", "auto unused = LAMBDA")):
        write(side, {"app.cc": source.replace("ADDED", added)})
        run("g++", "-O1", "-Wl,--build-id", "-o", "app", "app.cc", cwd=side)
        record(*FAULTS, "--", f"{side}/app", "a", output=f"{side}.evp")
    record(*FAULTS, "--", "base/app", output="other.evp")

    def lambdas(*paths):
        rows = compared("diff", *paths).items()
        return sorted((row["base"], row["new"]) for key, row in rows if "lambda" in key[1])

    assert lambdas("base.evp", "new.evp") == [(90, 90)]
    assert lambdas("base.evp", "other.evp") == [(0, 30), (90, 0)]


def test_a_side_without_lines_is_compared_by_name():
    program = build_namesakes("base", 100, 0)
    run("strip", "--strip-debug", program)  # That takes the names of its files too.
    base = record(*FAULTS, "--", program, output="base.evp")
    new = record(*FAULTS, "--", build_namesakes("new", 100, 0), output="new.evp")
    row = compared("diff", base, new)["app", "touch"]
    assert (row["base"], row["new"]) == (400, 400)


def test_folded_stacks_tell_the_libraries_of_namesakes():
    need("gcc")
    for name in "ab":
        write(".", {f"{name}.c": TOUCH.replace("NAME", "touch").replace("ENTRY", name)})
        run("gcc", "-O1", "-shared", "-fPIC", "-o", f"lib{name}.so", f"{name}.c")
    write(".", {"main.c": "void a(int), b(int);\nint main() { a(30); b(10); }"})
    run("gcc", "-o", "app", "main.c", "-L.", "-la", "-lb", f"-Wl,-rpath,{os.getcwd()}")
    counts = {s[-1]: n for s, n in stacks(record(*FAULTS, "--", "./app")).items()}
    assert (counts["touch (liba.so)"], counts["touch (libb.so)"]) == (30, 10)


def test_folded_stacks_are_compared_by_name_where_one_side_has_no_objects():
    both = "get (a/v.py) 30\nget (b/v.py) 10\n"
    write(".", {"base": f"{both}f 900\n", "new": f"{both}f (job.py) 899\nf (site.py) 1\n"})
    rows = compared("diff", "--fail-above", "10%", "base", "new")
    assert {key: (row["base"], row["new"]) for key, row in rows.items()} == {
        ("[unknown]", "f"): (900, 900),
        ("a/v.py", "get"): (30, 30),
        ("b/v.py", "get"): (10, 10),
    }


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_waits_are_compared_by_the_rows_of_their_report(sampler):
    need("gcc")
    need_root() if sampler == "perf" else need_ptrace()
    source = """#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((noipa)) void flush(int us) { usleep(us); poll(0, 0, 50); }
int main(int argc, char **argv) { flush(atoi(argv[1])); }"""
    write(".", {"app.c": source})
    run("gcc", "-O1", "-o", "app", "app.c")
    for name, us in (("base", 50_000), ("new", 400_000)):
        record("--sampler", sampler, "--off-cpu", "--", "./app", us, output=name)
    for command in ("diff", "trend"):
        rows = as_json(command, "-e", "off-cpu", "base", "new")["events"][0]["rows"]
        calls = {row["blocked_in"] for row in rows if row["symbol"] == "flush"}
        assert calls == {"clock_nanosleep", "poll"}
    text = evprof("diff", "-e", "off-cpu", "base", "new").stdout
    assert "slower   flush in clock_nanosleep" in text and "schedule" not in text


def closures(path, costs, name="main.run.func{}"):
    Path(path).write_text("".join(f"{name.format(n)} {cost}\n" for n, cost in costs.items()))
    return path


@pytest.mark.parametrize(
    "name, family",
    [
        ("main.run.func{}", "main.run.func*"),
        ("main::{{lambda()#{}}}::operator()", "main::{lambda()#*}::operator()"),
        ("[anonymous at app.js:{}]", "[anonymous at app.js:*]"),
        ("<genexpr>(app.py:{})", "<genexpr>(app.py:*)"),
    ],
)
def test_lambdas_that_an_edit_may_have_shifted_are_compared_together(name, family):
    two = closures("two", {1: 2000, 2: 8000}, name)
    three = closures("three", {1: 100, 2: 2000, 3: 8000}, name)
    for paths, costs in ((two, three), [10000, 10100]), ((three, two), [10100, 10000]):
        ((key, row),) = compared("diff", "--fail-above", 10, *paths).items()
        assert (key[1], [row["base"], row["new"]]) == (family, costs)
        ((key, row),) = compared("trend", "--fail-above", 10, *paths).items()
        assert (key[1], row["costs"]) == (family, costs)


def test_a_new_lambda_is_the_only_new_row_where_the_others_are_sure():
    name = "[anonymous at app.js:{}]"
    base = closures("base", {10: 2000, 30: 8000}, name)
    new = closures("new", {10: 2000, 20: 100, 30: 8000}, name)
    rows = compared("diff", base, new).values()
    assert sorted((r["base"], r["new"]) for r in rows) == [(0, 100), (2000, 2000), (8000, 8000)]
