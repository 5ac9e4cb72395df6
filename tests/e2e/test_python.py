"""Python's functions, files and lines among the native frames."""

import functools
import json
import re
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    ROOT,
    WORKLOADS,
    evprof,
    need,
    need_perf_events,
    need_ptrace,
    record,
    report,
    run,
    share,
    stacks,
)
from recording import hear, running

SHAPES = WORKLOADS / "shapes.py"
# It has its file's name if another module was sampled too.
MODULE = r";<module>( \([^;]*\))?"
DEBIANS = "/usr/bin/python3"
VERSIONS = ["3.9", "3.10", "3.12", "3.13", "3.14", "3.14t"]
PYTHON = ("--runtime", "python")
each_python = pytest.mark.parametrize("python", [DEBIANS, *VERSIONS], indirect=True)


def installed(version):
    path = Path(version) if version == DEBIANS else ROOT / "build/pythons" / version / "bin/python3"
    if not path.exists():
        pytest.skip(f"Python {version} is not installed; .ci/run install does that")
    return path


@pytest.fixture
def python(request):
    need_ptrace()
    return installed(getattr(request, "param", DEBIANS))


@functools.cache
def minor(python):
    return int(run(python, "-c", "import sys; print(sys.version_info[1])").stdout)


def profile(python, shape, seconds=0.3, *options):
    """At the default rate, a busy machine would leave too few samples."""
    return record(*PYTHON, "-F", 4000, *options, "--", python, SHAPES, shape, seconds)


def spinning(path, *options):
    """The time in each stack under spin(), as text. A name loses the file that it gets if a
    namesake happens to be sampled too."""
    times = Counter()
    for stack, time in stacks(path, "--weight", "period", *options).items():
        if "spin" in stack:
            times[re.sub(r" \([^;]*\.py[^;]*\)", "", ";".join(stack))] += time
    return times


def assert_mostly(counts, pattern):
    assert share(counts, lambda stack: re.search(pattern, stack)) > 93, counts


def line_of(text):
    return next(i for i, line in enumerate(SHAPES.read_text().splitlines(), 1) if text in line)


@each_python
def test_shares_names_and_lines(python):
    init = "Tenth.__init__" if minor(python) >= 11 else "__init__"
    path = profile(python, "shares", 3)
    times = spinning(path)
    shares = [
        share(times, lambda stack: re.search(f"{MODULE};shares;{name};spin", stack))
        for name in ("sixty", "thirty", init)
    ]
    assert shares == pytest.approx([60, 30, 10], abs=4)
    assert not any("PyEval" in stack for stack in times)
    assert_mostly(spinning(path, "--interpreter-frames"), r"sixty|thirty|init.*;_PyEval_EvalFrame")
    script = evprof("script", "-F", "ip,sym,dso,srcline", path).stdout
    callers = re.findall(r" sixty \(.*\n.*\n.* shares \((.*)\)\n\s*(.*)\n", script)
    assert set(callers) == {(str(SHAPES), f"shapes.py:{line_of('The line of sixty')}")}


@pytest.mark.parametrize(
    "shape, pattern",
    [
        ("generator", MODULE + ";generator;produce;spin"),
        ("coroutine", r";coroutine;run;.*_run_once;.*;outer;inner;spin"),
        ("recursion", MODULE + ";recursion(;descend){701};spin"),
        ("callback", MODULE + ";callback;.*(qsort|msort).*;compare;spin"),
        ("unicode", ";unicode;größe;计算;𠀀;spin"),
        ("threads", r"_bootstrap_inner;(Thread\.)?run;work;spin"),
        ("forks", r";forks;in_parallel;.*_launch;.*run;work;spin"),
        ("child", MODULE + ";generator;produce;spin"),
    ],
    ids=lambda value: value if value.isalpha() else "",
)
@each_python
def test_shape(python, shape, pattern):
    assert_mostly(spinning(profile(python, shape, 0.2)), r"^[^[]*" + pattern)


@each_python
def test_code_that_takes_the_place_of_freed_code(python):
    seen = re.findall(r"f(\d+);(even|odd);", "\n".join(spinning(profile(python, "made", 0.4))))
    assert len(set(seen)) > 10
    assert all(("even", "odd")[int(number) % 2] == kind for number, kind in seen)


@each_python
def test_a_frame_that_does_not_check_out_is_marked(python):
    assert_mostly(spinning(profile(python, "damaged")), r";\[broken\];\[unreadable frame\];spin")


@each_python
def test_waiting_for_the_gil(python):
    path = profile(python, "threads", 0.4, "--off-cpu")
    waits = stacks(path, "-e", "off-cpu")
    for_gil = [stack for stack in waits if stack[-1] == "[waiting for the GIL]"]
    assert any("work" in stack for stack in for_gil) != ("3.14t" in str(python))
    joining = {stack: n for stack, n in waits.items() if any(f.endswith("join") for f in stack)}
    assert share(joining, lambda stack: stack in for_gil) < 50


@pytest.mark.parametrize("python", [DEBIANS, "3.9", "3.14"], indirect=True)
def test_attaching(python):
    with running(python, SHAPES, "attached", 60) as job:
        hear(job.stdout, "ready")
        path = record(*PYTHON, "-p", job.pid, "--duration", 0.4)
    assert_mostly(spinning(path), "run;work;spin")


def test_in_a_virtual_environment(python):
    run(python, "-m", "venv", "--without-pip", "--copies", "env")
    assert_mostly(spinning(profile("env/bin/python", "generator")), "generator;produce;spin")


@pytest.mark.parametrize("python", ["3.12"], indirect=True)
def test_embedded(python, build):
    home = python.resolve().parents[1]
    library = home / "lib/libpython3.12.so"
    host = build("embeds_python.c", "-Wl,--no-as-needed", library, f"-Wl,-rpath,{home}/lib")
    code = "def spin():\n for _ in range(8000000): pass\nspin()"
    path = record(*PYTHON, "--", "env", f"PYTHONHOME={home}", host, code)
    assert_mostly(spinning(path), f";main;host{MODULE};spin")


def test_an_unknown_version_has_native_frames_and_one_line():
    need_ptrace()
    need("cc")
    Path("future.c").write_text(
        "const unsigned long Py_Version = 0x032800f0; char _PyRuntime[4096] = { 1 };"
        "int main(void) { for (volatile int i = 0; i < 200000000; i++); }"
    )
    run("cc", "future.c", "-o", "future")
    said = evprof("record", *PYTHON, "--", "sh", "-c", "./future; ./future").stderr
    assert said.count("has native frames only") == 1
    assert share(stacks("evprof.evp"), lambda stack: stack[-1] == "main") > 80


def test_lines_reach_every_view_and_values_none(python):
    shutil.copy(SHAPES, "job.py")
    path = record(*PYTHON, "--embed-source", "--", python, "job.py", "shares", 0.5)
    bare = record(*PYTHON, "--", python, "job.py", "generator", 0.2, output="bare.evp")
    assert "sum(i * i for" in evprof("annotate", "spin", "-i", bare).stdout
    Path("job.py").unlink()
    assert re.search(r"\d%.*sum\(i \* i for", evprof("annotate", "spin", "-i", path).stdout)
    rows = report(path, "--sort", "dso,symbol,srcline")[0]["rows"]
    assert rows[0]["srcline"] == f"{Path.cwd()}/job.py:{line_of('sum(i * i')}"
    evprof("convert", path, "-o", "copy.evp")
    assert stacks("copy.evp", "--interpreter-frames") == stacks(path, "--interpreter-frames")
    evprof("convert", path, "-o", "perf.data")
    assert "_PyEval_EvalFrameDefault" in evprof("report", "perf.data").stdout
    for kind in ("speedscope", "firefox", "stacks", "folded"):
        text = evprof("convert", path, "--format", kind, "-o", "-").stdout
        assert "thirty" in text and "value-of" not in text
    assert "spin.<locals>.<genexpr>" in evprof("diff", path, "copy.evp").stdout


def test_it_is_on_under_ptrace_unless_turned_off(python):
    command = ("--sampler", "ptrace", "--", python, SHAPES, "generator", 0.2)
    assert spinning(record(*command))
    assert not spinning(record("--runtime", "None", *command))


def test_the_last_line_gives_the_command(python):
    need_perf_events()
    said = evprof("record", "-o", "a b.evp", "--", python, SHAPES, "generator", 0.3).stderr
    words = shlex.split(said.splitlines()[-1].partition("run: ")[2])
    assert "--runtime" not in run(EVPROF, *words[1:]).stderr
    assert spinning("a b.evp")
    said = evprof("record", "-e", "cpu-clock,faults", "--", python, SHAPES, "generator", 0.3).stderr
    assert f"run: evprof record --runtime python -- {python} " in said


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--sampler", "perf"], "--sampler perf"),
        (["--raw"], "--raw"),
        (["-e", "faults"], "leave out --runtime"),
        (["--runtime", "cobol"], "choose from python"),
    ],
)
def test_refusals(options, cause):
    need_ptrace()
    done = evprof("record", *PYTHON, *options, "--", "true", status=None)
    assert done.returncode and cause in done.stderr


@pytest.mark.parametrize(
    "table, options, versions",
    [
        ("python_offsets.h", [], ["3.9", "3.10", DEBIANS, "3.12"]),
        ("python_words.h", ["--words"], ["3.13", "3.14"]),
        ("python_words.h", ["--words"], ["3.13", "3.14t"]),
    ],
)
def test_the_tables_are_those_of_the_headers(table, options, versions):
    pythons = [installed(version) for version in versions]
    if DEBIANS in versions and not Path("/usr/include/python3.11/Python.h").exists():
        pytest.skip("the headers of Debian's Python 3.11 are not installed")
    made = run(sys.executable, ROOT / "tools/python_offsets.py", *options, *pythons).stdout
    kept = (ROOT / "lib/runtime" / table).read_text()
    assert re.findall(r"\w+", made) == re.findall(r"\w+", kept)


def test_json_names_the_file_as_the_object(python):
    text = evprof("report", "--format", "json", profile(python, "generator")).stdout
    rows = json.loads(text)["events"][0]["rows"]
    assert ("shapes.py", "spin.<locals>.<genexpr>") in {(r["dso"], r["symbol"]) for r in rows}
