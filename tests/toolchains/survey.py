"""Records one shape, outer() calling hot(), from each compiler and runtime that is installed.

Prints the table in docs/runtimes.md, and fails if a result is worse than the one expected here.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>
<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
<UseAppHost>false</UseAppHost></PropertyGroup></Project>"""
NO_SOURCES = "<configuration><packageSources><clear/></packageSources></configuration>"
DOTNET = "DOTNET_PerfMapEnabled=3"
ALL = ("named", "caller", "whole")
# The language, the command that builds it, the one that runs it, and what must reach 90%.
TOOLCHAINS = [
    ("Ada", "gnatmake -q -O2 -g shape.adb", "./shape", ALL),
    ("D", "ldc2 -O2 -release -g shape.d", "./shape", ALL),
    ("Fortran", "gfortran -O2 -g -fno-inline shape.f90 -o shape", "./shape", ALL),
    ("Go, with cgo", "go build -ldflags=-s shape.go", "./shape", ALL),
    ("Haskell", "ghc -O2 -g shape.hs", "./shape", ("named",)),
    ("Nim", "nim c -d:release --nimcache:. shape.nim", "./shape", ALL),
    ("OCaml", "ocamlopt -O3 -g shape.ml -o shape", "./shape", ALL),
    ("Pascal", "fpc -O2 -g shape.pas", "./shape", ("named", "caller")),
    ("Zig", "zig build-exe -O ReleaseFast shape.zig", "./shape", ALL),
    ("C#", "dotnet build -c Release -o out", f"{DOTNET} dotnet out/shape.dll", ALL),
    ("Julia", "", "ENABLE_JITPROFILING=1 julia shape.jl", ALL),
    ("Lua", "", "luajit shape.lua", ()),
    ("Python", "", "python3.12 -X perf shape.py", ALL),
]


def shell(command, **options):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def measure(evprof, command):
    """Percentages: of all samples, those under hot(); of those, the ones that have outer() too,
    and the ones that are whole. Start-up counts for neither, where hot() has a name."""
    shell(f"{evprof} record -- env {command}")
    lines = shell(f"{evprof} report --format folded").splitlines()
    stacks = [(stack.lower(), int(n)) for stack, n in (line.rsplit(" ", 1) for line in lines)]

    def having(pattern, among):
        return [(stack, n) for stack, n in among if re.search(pattern, stack)]

    def percent(part, whole):
        return round(100 * sum(n for _, n in part) / sum(n for _, n in whole))

    hot = having(r"(\b|_|w)hot(\b|_)", stacks)
    by_process = json.loads(shell(f"{evprof} report --sort pid --format json"))
    for process in by_process["events"][0]["rows"]:
        Path(f"/tmp/perf-{process['pid']}.map").unlink(missing_ok=True)
    return {
        "named": percent(hot, stacks),
        "caller": percent(having(r"(\b|_)outer(\b|_)", hot), hot or stacks),
        "whole": 100 - percent(having(r";\[(broken|truncated)\]", hot or stacks), hot or stacks),
    }


def main(evprof):
    failures = []
    print("| language | command | in `hot` | its caller | whole |\n|---|---|---|---|---|")
    for language, build, command, promised in TOOLCHAINS:
        tool = next(word for word in (build or command).split() if "=" not in word)
        if not shutil.which(tool):
            print(f"skipped {language}: {tool} is not installed", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(shutil.copytree(HERE, folder, dirs_exist_ok=True))
            Path("shape.csproj").write_text(PROJECT)
            Path("nuget.config").write_text(NO_SOURCES)
            shell(build, env={**os.environ, "DOTNET_CLI_TELEMETRY_OPTOUT": "1"})
            found = measure(evprof, command)
        shown = build if command == "./shape" else command
        print(f"| {language} | `{shown}` | " + " | ".join(f"{found[key]}%" for key in ALL) + " |")
        least = {"named": 60, "caller": 90, "whole": 90}  # A runtime takes a while to start.
        failures += [f"{language}: {key}" for key in promised if found[key] < least[key]]
        if found["whole"] > 10 and found["caller"] < 10:
            failures.append(f"{language}: stacks that lack a caller are called whole")
    if failures:
        sys.exit("worse than expected: " + ", ".join(failures))


main(os.path.abspath(sys.argv[1]))
