"""--runtime node, java and dotnet, and the names and lines of generated code."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, evprof, need, record, report, run, samples_by, share
from naming import FILE, assert_faults, record_faults
from recording import finish, hear, recorder, running, until

SCRIPT = WORKLOADS / "shapes.js"
# Compiled, these would be inlined into their caller.
NODE = ("node", "--no-turbo-inlining", "--no-maglev", SCRIPT)
JAVA = ("java", "-XX:-Inline", "Shapes")


@pytest.fixture
def java():
    need("java", "javac")
    run("javac", "-d", ".", ROOT / "docs/examples/Shapes.java")


def maps_of(path):
    return [pid for pid in samples_by("pid", path) if Path(f"/tmp/perf-{pid}.map").exists()]


def assert_quarters(path, three, one):
    counts = samples_by("symbol", path, "-S", f"{three},{one}")
    assert set(counts) == {three, one}
    assert share(counts, lambda name: name == three) == pytest.approx(75, abs=10)


def test_node():
    need("node")
    own = {**os.environ, "NODE_OPTIONS": "--no-warnings"}
    command = ("sh", "-c", '"$@"; true', "sh", *NODE)
    done = evprof("record", "--runtime", "node", "--", *command, env=own)
    assert "added to the command's NODE_OPTIONS: --perf-prof" in done.stderr
    assert done.stdout.endswith("-stack --no-warnings\n")
    assert os.listdir() == ["evprof.evp"]
    assert_quarters("evprof.evp", "heavy", "light")
    rows = report("evprof.evp", "--sort", "symbol,srcline", "-S", "heavy")[0]["rows"]
    assert rows[0]["srcline"] == f"{SCRIPT}:4"
    listing = evprof("annotate", "heavy").stdout
    assert listing.count("heavy in ") == 1 and re.search(r"\d%.*for \(let i = 0", listing)


def test_node_keeps_the_files_that_the_user_asked_for():
    need("node")
    record("--runtime", "node", "--", "node", "--perf-prof", SCRIPT)
    assert list(Path().glob("jit-*.dump"))


def test_without_the_flag_the_environment_stays_and_the_last_line_has_it():
    need("node")
    done = evprof("record", "--", *NODE)
    assert done.stdout == "true undefined\n"
    assert "run: evprof record --runtime node -- node --no-turbo" in done.stderr.splitlines()[-1]
    rows = report("evprof.evp")[0]["rows"]
    assert [row["symbol"] for row in rows if "JIT" in row["dso"]] == ["[unnamed JIT code]"]


def test_java(java):
    own = {**os.environ, "JAVA_TOOL_OPTIONS": "-Down=kept"}
    assert "ready kept" in evprof("record", "--runtime", "java", "--", *JAVA, 1000, env=own).stdout
    assert_quarters("evprof.evp", "Shapes.work(int)", "Shapes.work(int, java.lang.String)")
    assert "Interpreter [hides a Java method]" in evprof("report", "--format", "folded").stdout
    assert not maps_of("evprof.evp")


def test_a_running_jvm_is_asked_for_its_map(java):
    need("jcmd")
    with running(*JAVA, 60000) as job:
        hear(job.stdout, "ready")
        path = record("--runtime", "java", "-p", job.pid, "--duration", 1)
        assert job.poll() is None
    assert_quarters(path, "Shapes.work(int)", "Shapes.work(int, java.lang.String)")
    assert not maps_of(path)


def held_jcmd():
    """An environment whose jcmd makes the file `asked`, and runs only once there is a file `go`."""
    need("jcmd")
    jcmd = Path("bin/jcmd")
    jcmd.parent.mkdir()
    hold = "touch asked; until test -e go; do sleep 0.02; done"
    jcmd.write_text(f'#!/bin/sh\n{hold}\nexec {shutil.which("jcmd")} "$@"\n')
    jcmd.chmod(0o755)
    return {**os.environ, "PATH": f"{jcmd.parent.resolve()}:{os.environ['PATH']}"}


def samples_so_far():
    text = evprof("report", "--format", "folded", "evprof.evp", status=None).stdout
    return sum(int(line.split()[-1]) for line in text.splitlines())


@pytest.mark.parametrize("cause", ["--switch-output=signal", "--table-limit=1"])
def test_samples_are_stored_while_a_jvm_is_slow_to_answer(java, cause):
    with running(*JAVA, 600000) as job:
        hear(job.stdout, "ready")
        with recorder("--runtime", "java", cause, "-p", job.pid, env=held_jcmd()) as process:
            until(lambda: Path("asked").exists() or samples_so_far())
            process.send_signal(signal.SIGUSR2)
            until(Path("asked").exists)
            before = samples_so_far()
            until(lambda: samples_so_far() > before + 1000)
            Path("go").touch()
            if "switch" in cause:
                hear(process.stderr, "finished evprof.evp.")
            process.send_signal(signal.SIGINT)
            assert "could not be asked" not in finish(process)[1]
    assert "Shapes.work(int)" in samples_by("symbol", min(Path().glob("evprof.evp*")))


def test_dotnet():
    need("dotnet")
    path = record("--runtime", "dotnet", "--", "dotnet", "msbuild", "-version")
    assert re.search(r";System\.[\w.]+::\w+[; ]", evprof("report", "--format", "folded").stdout)
    assert not maps_of(path)


def test_a_running_node_cannot_be_told():
    done = evprof("record", "--runtime", "node", "-p", os.getpid(), status=125)
    assert "give the command" in done.stderr


@pytest.mark.parametrize(
    "raw, clean",
    [
        ("JS:*f /a b/c.js:3:15", "f"),
        ("LazyCompile:~get x node:fs:1", "get x"),
        ("JS:^ file:///a/c.mjs:7:1", "[anonymous at c.mjs:7]"),
        ("Eval:~ /a/c.js:1:1", "[top level of c.js]"),
        ("Builtin:ArrayForEach", "Builtin:ArrayForEach"),
        ("int[] a.B.c(int, a.D[])", "a.B.c"),
        ("void a.B$$Lambda$1/0x00007f01.run()", "a.B$$Lambda.run"),
        ("instance int32[] [App] N.C`1[int32]::M(string[])[OptimizedTier1]", "N.C`1[int32]::M"),
        ("void n::f(int)", "void n::f(int)"),
    ],
)
def test_clean_names(build, raw, clean):
    pid = int(record_faults(build("compiles.c"), "map", raw, "first").stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert_faults(f"main;{re.escape(clean)};first")


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_symbolize_adds_names_from_a_file_that_came_later(build, kind):
    """A recording that is converted while the file is out of reach has no names."""
    steps = (kind, "JS:*late /a.js:1:1", "first")
    pid = int(record_faults(build("compiles.c"), *steps, options=["--raw"]).stdout)
    Path("kept").mkdir()
    shutil.move(f"/tmp/perf-{pid}.map" if kind == "map" else f"jit-{pid}.dump", "kept")
    evprof("convert", FILE, "-o", "packed.evp")
    Path("packed.evp").replace(FILE)
    assert f"no perf-{pid}.map or jit-{pid}.dump" in evprof("symbolize", FILE).stderr
    assert_faults(r"main;\[unnamed JIT code\];first")
    assert "unchecked" in evprof("symbolize", "--debug-dir", "kept", FILE).stderr
    assert_faults("main;late;first")
