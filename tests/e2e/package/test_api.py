"""libevprof as it is installed, against what the commands say."""

import collections
import os
import re
import shlex
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, evprof, info, need, record, run, stacks
from naming import bare

STRICT = ("-Wall", "-Wextra", "-Werror")
MARKS = {"1": ("[truncated]",), "2": ("[broken]",)}


@pytest.fixture(scope="module")
def compile_with_library(prefix):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "evprof", env=environment).stdout)

    def compile_program(compiler, *argv, output):
        run(compiler, *STRICT, *argv, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", output)
        return Path(output).resolve()

    return compile_program


@pytest.fixture(scope="module")
def dump(compile_with_library, scratch):
    """Runs api_dump, with leaks as failures. Returns its lines' fields by kind."""
    source = WORKLOADS / "api_dump.c"
    program = compile_with_library("gcc", "-fsanitize=address", source, output=scratch / "dump")

    def run_dump(*argv, **options):
        rows = collections.defaultdict(list)
        for line in run(program, *argv, **options).stdout.splitlines():
            kind, *fields = line.split("\t")
            rows[kind].append(fields)
        return rows

    return run_dump


def test_the_example(prefix, compile_with_library, build):
    source = prefix / "share/doc/evprof/docs/examples/hottest_stack.c"
    example = compile_with_library("gcc", "-std=c99", "-pedantic", source, output="example")
    (event,) = info(record("--", build("split.c", "-g"), 0.2))["events"]
    lines = run(example).stdout.splitlines()
    assert lines[0] == f"{event['name']}: {event['samples']} samples"
    assert re.fullmatch(r"  sixty in split at .*split\.c:\d+", lines[1])
    assert [line.split()[0] for line in lines[2:4]] == ["work", "main"]
    assert "not an evprof recording" in run(example, source, status=1).stderr


def test_the_header_suits_cxx(compile_with_library):
    need("g++")
    Path("version.cc").write_text(
        "#include <evprof.h>\n#include <cstdio>\nint main() { std::puts(evprof_version()); }\n"
    )
    program = compile_with_library("g++", "-pedantic", "version.cc", output="version")
    assert "evprof " + run(program).stdout == evprof("--version").stdout


def test_exports_are_what_the_header_declares(prefix):
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "format/api/evprof.h").read_text(), flags=re.DOTALL)
    symbols = run("nm", "--dynamic", "--defined-only", prefix / "lib/libevprof.so").stdout
    exported = re.findall(r" [^A] (\w+)(@@EVPROF_)?", symbols)
    assert set(exported) == {(name, "@@EVPROF_") for name in re.findall(r"(evprof_\w+)\(", header)}


@pytest.mark.parametrize("kind", ["packed", "raw", "perf.data"])
def test_samples_add_up_to_the_report(dump, build, kind):
    program = build("split.c", "-g")
    path = record(*["--raw"] * (kind == "raw"), "-F", 4000, "--", program, 0.05, "threads")
    if kind == "perf.data":
        evprof("convert", "-o", "perf.data", path)
        path = "perf.data"
    rows = dump(path)
    assert rows["file"] == [["0", kind if kind == "perf.data" else "evp", str(program)]]
    events = info(path)["events"]
    assert rows["event"] == [[e["name"], str(e["samples"]), str(e["period"])] for e in events]
    times = [int(sample[0]) for sample in rows["sample"]]
    assert times == sorted(times)
    seen = [(comm, *MARKS.get(state, ()), *frames) for _, state, comm, *frames in rows["sample"]]
    reported = collections.Counter(stacks(path, "--weight", "samples")).elements()
    assert sorted([*map(bare, s)] for s in seen) == sorted([*map(bare, s)] for s in reported)


def test_a_cut_file_and_a_missing_binary_are_told(dump, build):
    run("cp", build("split.c"), "gone")
    path = record("--raw", "--", "./gone", 0.05)
    os.remove("gone")
    os.truncate(path, path.stat().st_size - 1)
    rows = dump(path)
    assert rows["sample"] and rows["file"][0][0] == "1"
    assert any("gone" in note for note, in rows["note"])


def test_errors_and_options_of_other_versions(dump):
    path = record("--", "true")
    argument, not_found, unsupported = "2", "3", "6"
    assert dump("absent", status=1)["error"][0][0] == not_found
    assert dump(path, 0, status=1)["error"][0][0] == argument
    assert dump(path, -24, status=1)["error"][0][0] == unsupported
    assert dump(path, 24)["file"]
